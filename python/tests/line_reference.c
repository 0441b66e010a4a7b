/* The calls of test_line_bits.py through the C API. Python loads this with ctypes. */
#include <landau.h>

/* Runs `evaluate` and then `advance` on contiguous lines. Returns 0 on success. */
int run_line_calls(size_t line_count, size_t cell_count, const double *cell_widths, double dt,
                   const double *mass_density, const double *velocity, double *pressure,
                   double *perpendicular_pressure, const double *magnetic_field, const double *collision_rate,
                   const double *area, double *state, double *heat_flux_divergence, double *heat_flux,
                   double *perpendicular_heat_flux_divergence, double *perpendicular_heat_flux,
                   double *state_rate, double *max_rate) {
#define CELLS(name) .name = {name, 1, (ptrdiff_t)cell_count}
#define FACES(name) .name = {name, 1, (ptrdiff_t)cell_count + 1}
#define FLUID                                                                      \
  .line_count = line_count, CELLS(mass_density), CELLS(velocity), CELLS(pressure), \
  CELLS(perpendicular_pressure), CELLS(magnetic_field), CELLS(collision_rate), CELLS(area)
  const landau_line_closure_options options = {.cell_count = cell_count,
                                               .cell_widths = cell_widths,
                                               .cell_width_count = cell_count,
                                               .lower_boundary = "wall",
                                               .upper_boundary = "open",
                                               .is_magnetized = 1};
  const landau_line_closure_inputs inputs = {FLUID};
  const landau_line_closure_step_inputs step_inputs = {FLUID};
  const landau_line_closure_outputs outputs = {CELLS(heat_flux_divergence), FACES(heat_flux),
                                               CELLS(perpendicular_heat_flux_divergence),
                                               FACES(perpendicular_heat_flux), .state_rate = state_rate};
  landau_line_closure *closure = NULL;
  if (landau_line_closure_create(&options, &closure)) return 1;
  const size_t state_length = line_count * landau_line_closure_get_state_length(closure);
  landau_line_status status = {0};
  const int has_failed = landau_line_closure_evaluate(closure, &inputs, state, state_length, &outputs, &status) ||
                         landau_line_closure_advance(closure, dt, &step_inputs, state, state_length, NULL);
  *max_rate = status.max_rate;
  landau_line_closure_free(closure);
  return has_failed;
}
