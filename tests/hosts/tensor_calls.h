/* The problem that the C and C++ hosts of the tensor closure share. tensor_calls.f90 repeats it. */
#ifndef TENSOR_CALLS_H
#define TENSOR_CALLS_H

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Large enough for two tasks. */
enum { X_COUNT = 40, Y_COUNT = 30, CELL_COUNT = X_COUNT * Y_COUNT, MODE_COUNT = CELL_COUNT / 2 };

/* Every value is exact, so it is the same in any language and rounding mode. */
static inline double get_initial_moment(int x, int y, int component) {
  static const double means[10] = {1, 0.25, 0, 0, 1.5, 0, 0, 1, 0, 2};
  return means[component] + (double)((7 * x + 3 * y * y + 5 * component) % 11) / 128;
}

static inline void fill_mode_indices(int64_t *mode_indices) {
  for (int64_t mode = 0; mode < MODE_COUNT; mode++) {
    mode_indices[3 * mode] = mode / (Y_COUNT / 2) - X_COUNT / 2;
    mode_indices[3 * mode + 1] = mode % (Y_COUNT / 2);
    mode_indices[3 * mode + 2] = 0;
  }
}

static inline void print_bits(const double *values, size_t count) {
  for (size_t index = 0; index < count; index++) {
    int64_t bits;
    memcpy(&bits, &values[index], sizeof bits);
    printf("%" PRId64 "\n", bits);
  }
}

#endif
