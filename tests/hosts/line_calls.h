/* What line_calls.c and line_calls.cpp share. Their inputs are those of line_calls.rs. */
#ifndef LINE_CALLS_H
#define LINE_CALLS_H

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CELL_COUNT = 12, LINE_COUNT = 3, RANK_COUNT = 2, SEGMENT_LENGTH = CELL_COUNT / RANK_COUNT };
enum { DENSITY, VELOCITY, PRESSURE, PERPENDICULAR_PRESSURE, MAGNETIC_FIELD, AREA, WIDTH, FIELD_COUNT };

/* Defined in allocation_counter.c. */
#ifdef __cplusplus
extern "C" size_t get_allocation_count(void);
#else
size_t get_allocation_count(void);
#endif

/* The value is exact in any rounding mode. */
static inline double compute_input(int field, int line, int cell) {
  return 1 + (7 * cell + 3 * line + 5 * field) % 11 / 16.0;
}

static inline void print_word(const void *bytes) {
  int64_t word;
  memcpy(&word, bytes, sizeof word);
  printf("%" PRId64 "\n", word);
}

static inline void print_bits(const double *values, size_t count, size_t stride) {
  for (size_t i = 0; i < count; i++) {
    print_word(&values[i * stride]);
  }
}

static inline void print_status(double max_rate, uint32_t flags) {
  const double values[] = {max_rate, (double)flags};
  print_bits(values, 2, 1);
}

/* An all-gather between the threads of an OpenMP team, which stand for ranks. */
static inline void gather_from_threads(int rank, const double *send, double *receive, size_t count) {
  static const double *messages[RANK_COUNT];
  messages[rank] = send;
#pragma omp barrier
  for (size_t source = 0; source < RANK_COUNT; source++) {
    memcpy(receive + source * count, messages[source], count * sizeof(double));
  }
#pragma omp barrier
}

#endif
