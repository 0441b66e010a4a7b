/* Assertions and a deterministic set of cells for the C hosts. */
#ifndef HOST_H
#define HOST_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <landau.h>

static inline void check(int condition, const char *description, const char *file, int line) {
  if (!condition) {
    fprintf(stderr, "%s:%d: failed: %s (last error: %s)\n", file, line, description, landau_last_error());
    exit(1);
  }
}

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define CHECK_OK(call) CHECK((call) == LANDAU_OK)
#define CHECK_ERROR(call, status, cause) CHECK((call) == (status) && strstr(landau_last_error(), cause) != NULL)

enum { INPUT_COUNT = 5, OUTPUT_COUNT = 6 };
#define TAU 6.283185307179586

/* A number in [0, 1) that depends only on its arguments. */
static inline double hash_to_unit_interval(size_t cell, unsigned field) {
  uint64_t x = (cell * 8 + field + 1) * 0x9e3779b97f4a7c15u;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
  x = (x ^ x >> 27) * 0x94d049bb133111ebu;
  return (double)(x >> 11) / 9007199254740992.0;
}

/* Cells inside the trained range and past each of its edges. One in 97 is invalid. */
static inline void make_cell(size_t i, double cell[INPUT_COUNT]) {
  cell[0] = i % 97 == 5 ? -1 : 0.5 + hash_to_unit_interval(i, 0);
  cell[1] = 0.5 + hash_to_unit_interval(i, 1);
  cell[2] = 0.1 + 1.1 * hash_to_unit_interval(i, 2);
  cell[3] = i % 7 == 0 ? 0 : 0.6 * hash_to_unit_interval(i, 3);
  cell[4] = 90 * hash_to_unit_interval(i, 4);
}

/* Queries rows of inputs into rows of outputs. A `direction` of -1 uses negative strides from `in` and `out`. */
static inline landau_status query_rows(const landau_model *model, size_t count, const double *in, double *out,
                                       uint8_t *flags, ptrdiff_t direction) {
  const ptrdiff_t i = direction * INPUT_COUNT, o = direction * OUTPUT_COUNT;
  const landau_cells cells = {{in, i}, {in + 1, i}, {in + 2, i}, {in + 3, i}, {in + 4, i}};
  const landau_damping outputs = {.damping_rate = {out, o},
                                  .frequency = {out + 1, o},
                                  .wave_energy = {out + 2, o},
                                  .heating_rate = {out + 3, o},
                                  .field_energy_density = {out + 4, o},
                                  .kinetic_score = {out + 5, o},
                                  .flags = {flags, direction}};
  return landau_query_damping(model, count, &cells, &outputs);
}

static inline landau_model *open_model(const char *name, const char *engine) {
  const landau_options options = {.engine = engine};
  landau_model *model;
  CHECK_OK(landau_model_open(name, &options, &model));
  return model;
}

/* Compares bit patterns, so 0 and -0 differ. */
static inline int are_bits_equal(const void *a, const void *b, size_t size) { return memcmp(a, b, size) == 0; }

#endif
