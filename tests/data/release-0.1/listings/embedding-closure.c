#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <landau.h>

static void check(landau_status status) {
  if (status != LANDAU_OK) {
    fprintf(stderr, "%s\n", landau_last_error());
    exit(1);
  }
}

int main(void) {
  enum { CELLS = 32 };
  double n[CELLS], u[CELLS] = {0}, p[CELLS], h[CELLS] = {0}, q[CELLS], h_rate[CELLS];
  for (int i = 0; i < CELLS; i++) {
    n[i] = p[i] = 1 + 0.1 * cos(2 * acos(-1) * i / CELLS);
  }
  const landau_line line = {.cells = CELLS, .length = 18, .density = {n, 1}, .velocity = {u, 1}, .pressure = {p, 1}};

  /* Once, at the start of the run. */
  landau_model *model;
  landau_closure *closure;
  size_t capacity = landau_max_history_length(), length;
  double *history = malloc(capacity * sizeof(double));
  check(landau_model_open("closure", NULL, &model));
  check(landau_closure_learned(model, &closure));
  check(landau_closure_start(closure, &line, history, capacity, &length));
  landau_closure_free(closure);
  landau_model_free(model);

  /* In every stage of every step, with a workspace for each thread. */
  landau_workspace *workspace;
  landau_report report;
  const landau_line_output out = {.heat_flux = {q, 1}, .h_rate = {h_rate, 1}};
  check(landau_workspace_new(&workspace));
  check(landau_closure_evaluate(history, length, 0.0, &line, (landau_input){h, 1}, &out, workspace, &report));
  printf("the time step must resolve a rate of %.3f\n", report.max_rate);

  landau_workspace_free(workspace);
  free(history);
  return 0;
}
