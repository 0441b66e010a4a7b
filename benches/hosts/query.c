/* The calls' time from C. compare.py describes the argument, the cells and what is printed. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <landau.h>

enum { MIN_CELL_COUNT = 1000000, FIELD_COUNT = 10, LINE_CELL_COUNT = 1024 };

static void check_status(landau_status status) {
  if (status != LANDAU_OK) {
    fprintf(stderr, "%s\n", landau_last_error());
    exit(1);
  }
}

static void print_time(clock_t start, size_t cells) {
  printf("%g\n", 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / (double)cells);
}

/* Field f of cell i is at i * cell_stride + f * field_stride. */
static void fill_cells(double *values, size_t count, ptrdiff_t cell_stride, ptrdiff_t field_stride) {
  const double low[] = {0.9, 0.9, 0.25, 0, 0}, width[] = {0.2, 0.2, 0.6, 0.2, 55};
  long long seed = 1;
  for (size_t i = 0; i < count; i++) {
    for (int f = 0; f < FIELD_COUNT; f++) {
      seed = seed * 48271 % 2147483647;
      values[i * cell_stride + f * field_stride] = f < 5 ? low[f] + width[f] * (double)seed / 2147483647 : 0;
    }
  }
}

static void time_query(const landau_model *model, double *values, size_t count, size_t batch, ptrdiff_t cell_stride,
                       ptrdiff_t field_stride) {
  fill_cells(values, count, cell_stride, field_stride);
  const clock_t start = clock();
  for (size_t i = 0; i < count; i += batch) {
    double *v = values + i * cell_stride;
    const landau_cells cells = {{v, cell_stride},
                                {v + field_stride, cell_stride},
                                {v + 2 * field_stride, cell_stride},
                                {v + 3 * field_stride, cell_stride},
                                {v + 4 * field_stride, cell_stride}};
    const landau_damping out = {.damping_rate = {v + 5 * field_stride, cell_stride},
                                .frequency = {v + 6 * field_stride, cell_stride},
                                .wave_energy = {v + 7 * field_stride, cell_stride},
                                .heating_rate = {v + 8 * field_stride, cell_stride},
                                .field_energy_density = {v + 9 * field_stride, cell_stride}};
    if (batch == 1) {
      landau_cell_damping one;
      check_status(landau_query_cell(
          model, &(landau_cell){v[0], v[field_stride], v[2 * field_stride], v[3 * field_stride], v[4 * field_stride]},
          &one));
      v[7 * field_stride] = one.wave_energy;
    } else {
      check_status(landau_query_damping(model, batch, &cells, &out));
    }
  }
  print_time(start, count);
}

/* After a contiguous query, whose U becomes that of a new wave. */
static void time_advance(const landau_model *model, double *values, size_t count, size_t batch) {
  for (size_t i = 0; i < count; i++) {
    values[8 * count + i] = values[9 * count + i] = 0;
  }
  const clock_t start = clock();
  for (double *v = values; v < values + count; v += batch) {
    const landau_step_cells cells = {
        .density = {v, 1}, .temperature = {v + count, 1}, .wavenumber = {v + 2 * count, 1}};
    const landau_wave_states states = {{v + 7 * count, 1}, {v + 8 * count, 1}, {v + 9 * count, 1}};
    check_status(landau_advance(model, batch, 20, &cells, &states, &(landau_step_results){.heat = {v + 5 * count, 1}}));
  }
  print_time(start, count);
}

static void time_closure(void) {
  static double n[LINE_CELL_COUNT], u[LINE_CELL_COUNT], h[LINE_CELL_COUNT], dq[LINE_CELL_COUNT],
      h_rate[LINE_CELL_COUNT];
  for (int i = 0; i < LINE_CELL_COUNT; i++) {
    n[i] = 1 + 0.1 * cos(2 * acos(-1) * i / LINE_CELL_COUNT);
  }
  const landau_line line = {
      .cells = LINE_CELL_COUNT, .length = 18, .density = {n, 1}, .velocity = {u, 1}, .pressure = {n, 1}};
  const landau_line_output out = {.heat_flux_gradient = {dq, 1}, .h_rate = {h_rate, 1}};
  size_t length = landau_max_history_length();
  double *history = malloc(length * sizeof(double));
  landau_model *model;
  landau_closure *closure;
  landau_workspace *workspace;
  landau_report bounds;
  check_status(landau_model_open("closure", NULL, &model));
  check_status(landau_closure_learned(model, &closure));
  check_status(landau_closure_start(closure, &line, history, length, &length));
  check_status(landau_workspace_new(&workspace));
  const clock_t start = clock();
  for (int call = 0; call < LINE_CELL_COUNT; call++) {
    check_status(landau_closure_evaluate(history, length, 5, &line, (landau_input){h, 1}, &out, workspace, &bounds));
  }
  print_time(start, (size_t)LINE_CELL_COUNT * LINE_CELL_COUNT);
  landau_workspace_free(workspace);
  landau_closure_free(closure);
  landau_model_free(model);
  free(history);
}

int main(int argc, char **argv) {
  const size_t batch = argc > 1 ? strtoul(argv[1], NULL, 10) : MIN_CELL_COUNT,
               count = batch > MIN_CELL_COUNT ? batch : MIN_CELL_COUNT;
  double *values = malloc(count * FIELD_COUNT * sizeof(double));
  landau_model *model;
  check_status(landau_model_open("damping", NULL, &model));
  time_query(model, values, count, batch, FIELD_COUNT, 1);
  time_query(model, values, count, batch, 1, (ptrdiff_t)count);
  time_advance(model, values, count, batch);
  time_closure();
  landau_model_free(model);
  free(values);
  return 0;
}
