/* closure start MODEL   prints the history of a line with two waves.
 * closure evaluate      reads a history from standard input, and prints q and dh/dt for each cell at t = 7.5. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <landau.h>

enum { CELL_COUNT = 32, HISTORY_CAPACITY = 2000 };

static int print_history(const char *model_name, const landau_line *line) {
  double history[HISTORY_CAPACITY];
  size_t length;
  landau_model *model;
  landau_closure *closure;
  if (landau_model_open(model_name, NULL, &model) || landau_closure_learned(model, &closure) ||
      landau_closure_start(closure, line, history, HISTORY_CAPACITY, &length)) {
    return 1;
  }
  for (size_t i = 0; i < length; i++) {
    printf("%.17g\n", history[i]);
  }
  landau_closure_free(closure);
  landau_model_free(model);
  return 0;
}

static int print_heat_flux(const landau_line *line, const double *h) {
  double history[HISTORY_CAPACITY], q[CELL_COUNT], h_rate[CELL_COUNT];
  size_t length = 0;
  while (length < HISTORY_CAPACITY && scanf("%lf", &history[length]) == 1) {
    length++;
  }
  landau_workspace *workspace;
  landau_report report;
  const landau_line_output out = {.heat_flux = {q, 1}, .h_rate = {h_rate, 1}};
  if (landau_workspace_new(&workspace) ||
      landau_closure_evaluate(history, length, 7.5, line, (landau_input){h, 1}, &out, workspace, &report)) {
    return 1;
  }
  for (int i = 0; i < CELL_COUNT; i++) {
    printf("%.17g %.17g\n", q[i], h_rate[i]);
  }
  landau_workspace_free(workspace);
  return 0;
}

int main(int argc, char **argv) {
  const int is_start = argc == 3 && strcmp(argv[1], "start") == 0;
  double n[CELL_COUNT], u[CELL_COUNT], p[CELL_COUNT], h[CELL_COUNT];
  for (int i = 0; i < CELL_COUNT; i++) {
    const double x = 2 * acos(-1) * i / CELL_COUNT;
    const double ripple = 0.08 * cos(2 * x) + 0.05 * cos(3 * x + 1);
    n[i] = 1 + (is_start ? 1 : 0.4) * ripple;
    p[i] = 1 + ripple;
    u[i] = is_start ? 0 : 0.03 * sin(2 * x) - 0.02 * sin(3 * x + 1);
    h[i] = 0.01 * cos(2 * x + 0.5);
  }
  const landau_line line = {
      .cells = CELL_COUNT, .length = 35, .density = {n, 1}, .velocity = {u, 1}, .pressure = {p, 1}};
  const int status = is_start ? print_history(argv[2], &line) : print_heat_flux(&line, h);
  if (status != 0) {
    fprintf(stderr, "%s\n", landau_last_error());
  }
  return status;
}
