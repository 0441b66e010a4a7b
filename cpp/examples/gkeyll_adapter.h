/* The tensor closure for one species of a serial Gkeyll ten-moment run, in C99. Set the species' own k0 to 0.
 *
 * Gkeyll stores ten doubles for each cell, with the last axis fastest and two ghost cells on each side. Before each
 * `gkyl_moment_update(app, dt)` at time t, pass the data of `gkyl_moment_app_get_write_array_species` and t + dt/2
 * to `advance_gkeyll_closure`. Before writing output, pass t. */
#ifndef GKEYLL_ADAPTER_H
#define GKEYLL_ADAPTER_H

#include <landau.h>

enum { GKEYLL_GHOST_COUNT = 2, GKEYLL_MOMENT_COUNT = 10 };

/* Gkeyll's files do not hold `state` or `time`, so the driver checkpoints both. */
typedef struct gkeyll_closure {
  landau_tensor_closure_options options;
  landau_tensor_closure *closure;
  /* `landau_tensor_closure_get_state_length` values, which start at zero. */
  double *state;
  /* The time up to which the heat flux has been applied. */
  double time;
} gkeyll_closure;

/* The interior cells of `data`, which includes the ghost cells. */
static inline landau_moments view_gkeyll_moments(const landau_tensor_closure_options *options, double *data) {
  landau_moments moments = {data, {1, 1, 1}, {0, 0, 0, 1}};
  ptrdiff_t stride = GKEYLL_MOMENT_COUNT;
  for (size_t axis = options->axis_count; axis-- > 0;) {
    moments.data += GKEYLL_GHOST_COUNT * stride;
    moments.shape[axis] = options->shape[axis];
    moments.strides[axis] = stride;
    stride *= (ptrdiff_t)options->shape[axis] + 2 * (ptrdiff_t)GKEYLL_GHOST_COUNT;
  }
  return moments;
}

/* Applies the heat flux up to `end_time`. If Gkeyll shortened its last step, the closure may be past it already. */
static inline landau_status advance_gkeyll_closure(gkeyll_closure *species, double *data, double end_time,
                                                   uint32_t *flags) {
  const double dt = end_time < species->time ? 0 : end_time - species->time;
  const landau_moments moments = view_gkeyll_moments(&species->options, data);
  const landau_status status =
      landau_tensor_closure_advance(species->closure, dt, &moments, species->state,
                                    landau_tensor_closure_get_state_length(species->closure), NULL, flags);
  if (status == LANDAU_OK && dt > 0) {
    species->time = end_time;
  }
  return status;
}

#endif
