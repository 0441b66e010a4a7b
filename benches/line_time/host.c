/* The line closure's time from C. compare.py describes the arguments, the line and the output. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <landau.h>

static void check_status(landau_status status) {
  if (status != LANDAU_OK) {
    fprintf(stderr, "%s\n", landau_last_error());
    exit(1);
  }
}

static double *create_wave(size_t count, double mean, double phase) {
  double *values = malloc(count * sizeof(double));
  for (size_t i = 0; i < count; i++) {
    values[i] = mean + 0.01 * sin(acos(-1) * (double)i / 8 + phase);
  }
  return values;
}

static void print_times(size_t cell_count) {
  const double cell_width = 1;
  const double cfl_step = 1 / (0.11 + sqrt(3));
  const landau_line_closure_options options = {.cell_count = cell_count,
                                               .cell_widths = &cell_width,
                                               .cell_width_count = 1,
                                               .lower_boundary = "periodic",
                                               .rank_count = 1};
  landau_line_closure *closure;
  check_status(landau_line_closure_create(&options, &closure));
  const size_t state_length = landau_line_closure_get_state_length(closure);
  double *density = create_wave(cell_count, 1, 0);
  double *velocity = create_wave(cell_count, 0.1, 1);
  double *initial_pressure = create_wave(cell_count, 1, 2);
  double *pressure = create_wave(cell_count, 1, 2);
  double *divergence = calloc(cell_count, sizeof(double));
  double *state = calloc(state_length, sizeof(double));
  double *state_rate = calloc(state_length, sizeof(double));
  const landau_line_closure_step_inputs step_inputs = {
      .line_count = 1, .mass_density = {density, 1, 0}, .velocity = {velocity, 1, 0}, .pressure = {pressure, 1, 0}};
  const landau_line_closure_inputs inputs = {
      .line_count = 1, .mass_density = {density, 1, 0}, .velocity = {velocity, 1, 0}, .pressure = {pressure, 1, 0}};
  const landau_line_closure_outputs outputs = {.heat_flux_divergence = {divergence, 1, 0}, .state_rate = state_rate};

  const size_t call_count = cell_count < 4096 ? 4096 / cell_count : 1;
  double min_times[2] = {INFINITY, INFINITY};
  for (int is_advance = 1; is_advance >= 0; is_advance--) {
    for (size_t batch = 0; batch < 3 || batch < 1000000 / (call_count * cell_count); batch++) {
      const clock_t start = clock();
      for (size_t call = 0; call < call_count; call++) {
        if (is_advance) {
          memcpy(pressure, initial_pressure, cell_count * sizeof(double));
          check_status(landau_line_closure_advance(closure, cfl_step, &step_inputs, state, state_length, NULL));
        } else {
          check_status(landau_line_closure_evaluate(closure, &inputs, state, state_length, &outputs, NULL));
        }
      }
      const double time = 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / (double)(call_count * cell_count);
      min_times[is_advance] = fmin(min_times[is_advance], time);
    }
  }
  printf("%zu %g %g\n", cell_count, min_times[0], min_times[1]);
  double *arrays[] = {density, velocity, initial_pressure, pressure, divergence, state, state_rate};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
    free(arrays[i]);
  }
  landau_line_closure_free(closure);
}

int main(int argc, char **argv) {
  puts("ns a cell: cells, evaluate, advance");
  for (int i = 1; i < argc; i++) {
    print_times(strtoul(argv[i], NULL, 10));
  }
  return 0;
}
