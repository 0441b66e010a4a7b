/* Prints the bits of every call's results, as calls.cpp and calls.f90 do. Usage: calls MODEL_OVER_T */
#include <inttypes.h>
#include <math.h>

#include "host.h"

enum { CELLS = 16 };

static void print_bits(size_t count, const double *values) {
  for (size_t i = 0; i < count; i++) {
    int64_t bits;
    memcpy(&bits, &values[i], sizeof bits);
    printf("%" PRId64 "\n", bits);
  }
}
#define PRINT_BITS(...) print_bits(sizeof((double[]){__VA_ARGS__}) / sizeof(double), (double[]){__VA_ARGS__})

static void call_model(const char *name) {
  landau_model *model;
  CHECK_OK(landau_model_open("damping", &(landau_options){.charge = 2, .mass = 3, .permittivity = 5}, &model));
  landau_cell_damping d;
  CHECK_OK(landau_query_cell(model, &(landau_cell){4, 2, 0.5, 0.125, 10}, &d));
  PRINT_BITS(d.damping_rate, d.frequency, d.wave_energy, d.heating_rate, d.field_energy_density, d.kinetic_score,
             d.flags);
  landau_wave_state state = {0.25, 0.5, 0.125};
  landau_step_result step;
  CHECK_OK(landau_advance_cell(
      model, 3, &(landau_step_cell){.density = 4, .temperature = 2, .wavenumber = 0.5, .injected_energy = 0.0625},
      &state, &step));
  PRINT_BITS(state.energy, state.weighted_age, state.weighted_decay, step.heat, step.kinetic_score, step.flags);
  landau_model_free(model);

  model = open_model(name, NULL);
  const landau_case cases[] = {{.temperature = 0.6}, {.temperature = 1.4}};
  double times[] = {0, 8, 20}, energy[6];
  CHECK_OK(landau_predict(model, 2, cases, 3, times, energy, NULL));
  print_bits(6, energy);
  landau_model_free(model);
}

static void call_closure(void) {
  landau_model *model = open_model("closure", NULL);
  landau_closure *closure;
  landau_workspace *workspace;
  CHECK_OK(landau_closure_learned(model, &closure));
  CHECK_OK(landau_workspace_new(&workspace));
  landau_model_free(model);
  double n[CELLS], u[CELLS], p[CELLS], h[CELLS], out[3][CELLS];
  for (int i = 0; i < CELLS; i++) {
    n[i] = 1 + (abs(i - 8) - 4) / 64.0, u[i] = (n[i] - 1) / 128, p[i] = n[i] + u[i], h[i] = i / 1024.0;
  }
  const size_t capacity = landau_max_history_length();
  double *history = malloc(capacity * sizeof(double));
  size_t length;
  const landau_line line = {CELLS, 18, {n, 1}, {u, 1}, {p, 1}, 0.001};
  landau_report report;
  CHECK_OK(landau_closure_start(closure, &line, history, capacity, &length));
  CHECK_OK(landau_closure_evaluate(history, length, 5, &line, (landau_input){h, 1},
                                   &(landau_line_output){{out[0], 1}, {out[1], 1}, {out[2], 1}}, workspace, &report));
  PRINT_BITS((double)length, out[0][3], out[1][3], out[2][3], report.max_rate, report.signal_speed, report.flags);

  const landau_ripple ripple = {0.375, {0.125, 0.0625}, {0.001953125, 0}, {0.1640625, 0.0859375}};
  CHECK_OK(landau_closure_start_from_spectrum(closure, &(landau_spectrum){1.5, 2, 0.015625, 1, &ripple}, history,
                                              capacity, &length));
  landau_coefficients c;
  landau_mode_rates rates;
  CHECK_OK(landau_closure_coefficients(history, length, 20, 1, &ripple.wavenumber, &c, &report));
  CHECK_OK(landau_closure_apply(&c, &(landau_mode){{0.0625, 0}, {0, 0.03125}, {0.25, 0}, {0.015625, 0.5}}, &rates));
  PRINT_BITS(c.temperature, c.heat_flux_gradient[1], c.h_rate[1], c.correction[1], c.limiter[1], report.max_rate);
  PRINT_BITS(rates.heat_flux_gradient.re, rates.heat_flux_gradient.im, rates.h_rate.re, rates.h_rate.im, rates.flags);
  free(history);
  landau_workspace_free(workspace);
  landau_closure_free(closure);
}

/* Passes `x` to each call that computes. It prints 1 for a call that fails. */
static void pass_value(const landau_model *model, double x) {
  landau_cell_damping d;
  landau_step_result step;
  landau_wave_state state = {.energy = x};
  const landau_step_cell plasma = {.density = 1, .temperature = 1, .wavenumber = 0.5};
  const double one = 1, half = 0.5;
  double k = 0, energy = 0, heat = 0, wave[3] = {x}, q[8] = {0}, history[64];
  CHECK_OK(landau_query_cell(model, &(landau_cell){1, 1, 0.5, x, 10}, &d));
  CHECK_OK(landau_advance_cell(model, 3, &plasma, &state, &step));
  CHECK_OK(landau_query_damping(
      model, 1,
      &(landau_cells){.density = {&one, 0}, .temperature = {&one, 0}, .wavenumber = {&half, 0}, .amplitude = {&x, 0}},
      &(landau_damping){.wave_energy = {&energy, 1}}));
  CHECK_OK(landau_advance(
      model, 1, 3, &(landau_step_cells){.density = {&one, 0}, .temperature = {&one, 0}, .wavenumber = {&half, 0}},
      &(landau_wave_states){{wave, 1}, {wave + 1, 1}, {wave + 2, 1}}, &(landau_step_results){.heat = {&heat, 1}}));
  PRINT_BITS(d.wave_energy, d.flags, step.heat, step.flags, energy, heat);
  PRINT_BITS(landau_find_wavenumber(model, 1, x, 1.25, &k) != LANDAU_OK);
  PRINT_BITS(landau_predict(model, 1, &(landau_case){1, 0.5, x}, 1, &one, &energy, NULL) != LANDAU_OK);

  landau_closure *closure;
  landau_workspace *workspace;
  landau_coefficients c;
  landau_mode_rates rates;
  size_t length;
  PRINT_BITS(landau_closure_linear(&(landau_options){.charge = x, .mass = 1, .permittivity = 1}, &closure) !=
             LANDAU_OK);
  landau_closure_free(closure);
  CHECK_OK(landau_closure_linear(NULL, &closure));
  CHECK_OK(landau_workspace_new(&workspace));
  landau_line line = {8, 18, {&one, 0}, {&half, 0}, {&one, 0}, x};
  PRINT_BITS(landau_closure_start(closure, &line, history, 64, &length) != LANDAU_OK);
  PRINT_BITS(landau_closure_start_from_spectrum(closure, &(landau_spectrum){1, 1, x, 0, NULL}, history, 64, &length) !=
             LANDAU_OK);
  line.ion_velocity = 0;
  CHECK_OK(landau_closure_start(closure, &line, history, 64, &length));
  PRINT_BITS(landau_closure_evaluate(history, length, 1, &line, (landau_input){&x, 0},
                                     &(landau_line_output){.h_rate = {q, 1}}, workspace, NULL) != LANDAU_OK);
  PRINT_BITS(landau_closure_coefficients(history, length, x, 1, &half, &c, NULL) != LANDAU_OK);
  CHECK_OK(landau_closure_coefficients(history, length, 1, 1, &half, &c, NULL));
  CHECK_OK(landau_closure_apply(&c, &(landau_mode){.density = {x, 0}}, &rates));
  PRINT_BITS(k, energy, q[0], rates.h_rate.re);
  landau_workspace_free(workspace);
  landau_closure_free(closure);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  call_model(argv[1]);
  call_closure();
  landau_model *model = open_model("damping", NULL);
  const double values[] = {0.125, 0x1p-520, 0x1p-1030, INFINITY, NAN};
  for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
    pass_value(model, values[i]);
  }
  landau_model_free(model);
  return 0;
}
