/* The tensor closure from C, in Gkeyll's layout. It prints the same bits as the C++ and Fortran hosts. */
#include <math.h>

#include "../../cpp/examples/gkeyll_adapter.h"
#include "host.h"
#include "tensor_calls.h"

static double cells[X_COUNT + 4][Y_COUNT + 4][10], previous_cells[X_COUNT + 4][Y_COUNT + 4][10];

static void run_tasks(size_t task_count, landau_task task, void *task_context, void *call_count) {
  ++*(int *)call_count;
#pragma omp parallel for num_threads(2)
  for (size_t index = 0; index < task_count; index++) {
    task(index, task_context);
  }
}

static int fail_gather(const double *send, double *receive, size_t count, void *call_count) {
  (void)send, (void)receive, (void)count;
  return ++*(int *)call_count;
}

static void print_results(const double *state, size_t state_length, uint32_t flags) {
  for (int x = 0; x < X_COUNT; x++) {
    print_bits(cells[x + 2][2], 10 * Y_COUNT);
  }
  print_bits(state, state_length);
  printf("%" PRIu32 "\n", flags);
}

static void run_grid_calls(void) {
  gkeyll_closure species = {{2, {X_COUNT, Y_COUNT}, {2, 3}, {NULL, "wall"}, {1, 0, 0}, 3, 0}, NULL, NULL, 0};
  CHECK_OK(landau_tensor_closure_create(&species.options, &species.closure));
  const landau_tensor_closure *closure = species.closure;
  const size_t length = landau_tensor_closure_get_state_length(closure);
  const size_t size = landau_tensor_closure_get_saved_size(closure, length);
  double *state = species.state = calloc(length, sizeof *state), *restored = calloc(length, sizeof *state);
  void *bytes = malloc(size);
  uint32_t flags = 0;
  CHECK_OK(advance_gkeyll_closure(&species, **cells, 0.25, &flags));
  /* The closure is already past this time, so nothing changes. */
  CHECK_OK(advance_gkeyll_closure(&species, **cells, 0.125, &flags));
  CHECK_OK(advance_gkeyll_closure(&species, **cells, 0.375, &flags));
  CHECK_OK(landau_tensor_closure_save_state(closure, state, length, bytes, size));
  CHECK_OK(landau_tensor_closure_load_state(closure, bytes, size, restored, length));

  const landau_moments moments = view_gkeyll_moments(&species.options, **cells);
  const double density = cells[2 + 4][2 + 3][0];
  cells[2 + 4][2 + 3][0] = -1;
  memcpy(previous_cells, cells, sizeof cells);
  CHECK_ERROR(advance_gkeyll_closure(&species, **cells, 1, NULL), LANDAU_INPUT_ERROR, "cell [4, 3, 0]");
  CHECK_ERROR(landau_tensor_closure_advance(closure, 1, NULL, state, length, NULL, NULL), LANDAU_INPUT_ERROR,
              "`moments`");
  CHECK_ERROR(landau_tensor_closure_advance(closure, 1, &moments, moments.data, length, NULL, NULL), LANDAU_INPUT_ERROR,
              "overlaps");
  CHECK(are_bits_equal(cells, previous_cells, sizeof cells) && are_bits_equal(state, restored, length * sizeof *state));
  cells[2 + 4][2 + 3][0] = density;

  int call_count = 0;
  const landau_thread_pool thread_pool = {run_tasks, &call_count};
  CHECK_OK(landau_tensor_closure_advance(closure, 0.5, &moments, restored, length, &thread_pool, &flags));
  CHECK(call_count > 0);
  print_results(restored, length, flags);
  free(bytes);
  free(restored);
  free(state);
  landau_tensor_closure_free(species.closure);
}

/* The fields stand in for their own spectra. The FFTW example checks a real transform. */
static void run_mode_calls(void) {
  const landau_tensor_closure_options options = {.axis_count = 2, .shape = {X_COUNT, Y_COUNT}, .lengths = {2, 3}};
  const landau_moments moments = view_gkeyll_moments(&options, **cells);
  landau_tensor_closure *closure;
  CHECK_OK(landau_tensor_closure_create(&options, &closure));
  enum { FIELDS_LENGTH = 6 * CELL_COUNT };
  const size_t length = landau_tensor_closure_get_mode_state_length(closure, MODE_COUNT);
  double fields[FIELDS_LENGTH], *state = calloc(length, sizeof *state);
  int64_t indices[3 * MODE_COUNT];
  fill_mode_indices(indices);
  landau_tensor_step step;
  uint32_t flags = 0;
  CHECK_OK(landau_tensor_closure_begin_step(closure, 0.25, &moments, fields, FIELDS_LENGTH, NULL, &step));
  CHECK_OK(
      landau_tensor_closure_advance_modes(closure, &step, MODE_COUNT, indices, fields, FIELDS_LENGTH, state, length));
  CHECK_OK(landau_tensor_closure_finish_step(closure, &step, fields, FIELDS_LENGTH, &moments, NULL, &flags));
  print_results(state, length, flags);

  /* A rank with a NULL argument still takes part in the first exchange. */
  int call_count = 0;
  const landau_tensor_ranks ranks = {2, {fail_gather, &call_count}};
  CHECK_ERROR(landau_tensor_closure_begin_step(closure, 1, &moments, NULL, FIELDS_LENGTH, &ranks, &step),
              LANDAU_INPUT_ERROR, "`fields` is NULL");
  CHECK_ERROR(landau_tensor_closure_finish_step(closure, NULL, fields, FIELDS_LENGTH, &moments, &ranks, NULL),
              LANDAU_INPUT_ERROR, "`step` is NULL");
  CHECK(call_count == 2);
  free(state);
  landau_tensor_closure_free(closure);
}

int main(void) {
  /* A NaN in each ghost cell fails any call that reads it. */
  for (int x = -2; x < X_COUNT + 2; x++) {
    for (int y = -2; y < Y_COUNT + 2; y++) {
      const int is_interior = x >= 0 && x < X_COUNT && y >= 0 && y < Y_COUNT;
      for (int component = 0; component < 10; component++) {
        cells[x + 2][y + 2][component] = is_interior ? get_initial_moment(x, y, component) : NAN;
      }
    }
  }
  run_grid_calls();
  run_mode_calls();
  return 0;
}
