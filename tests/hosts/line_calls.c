/* Prints the bits of the line closure's results, as line_calls.rs does, and checks the C interface's errors. */
#include <math.h>
#include <omp.h>

#include "host.h"
#include "line_calls.h"

enum { LINE_STATE_LENGTH = 8 * CELL_COUNT, STATE_LENGTH = 2 * LINE_COUNT * LINE_STATE_LENGTH };
enum { LINE_STRIDE = CELL_COUNT * FIELD_COUNT, BATCH_SIZE = LINE_COUNT * CELL_COUNT };
static const double cell_width = 0.25, collision_rate = 0.5;

/* Everything that a call may write, so that one comparison shows that it wrote nothing. */
static struct {
  double fields[LINE_COUNT][CELL_COUNT][FIELD_COUNT];
  double state[STATE_LENGTH], state_rate[STATE_LENGTH];
  double divergences[2][LINE_COUNT][CELL_COUNT];
  /* The lines are the fastest index. */
  double fluxes[2][CELL_COUNT + 1][LINE_COUNT];
  landau_line_status status;
} host, previous_host;

#define FIELD(index) {&host.fields[0][0][index], FIELD_COUNT, LINE_STRIDE}
#define BATCH_INPUTS                                                                                                   \
  {.line_count = LINE_COUNT,                                                                                           \
   .mass_density = FIELD(DENSITY),                                                                                     \
   .velocity = FIELD(VELOCITY),                                                                                        \
   .pressure = FIELD(PRESSURE),                                                                                        \
   .perpendicular_pressure = FIELD(PERPENDICULAR_PRESSURE),                                                            \
   .magnetic_field = FIELD(MAGNETIC_FIELD),                                                                            \
   .collision_rate = {&collision_rate, 0, 0},                                                                          \
   .area = FIELD(AREA)}
#define LINE_INPUTS                                                                                                    \
  {.line_count = 1, .mass_density = FIELD(DENSITY), .velocity = FIELD(VELOCITY), .pressure = FIELD(PRESSURE)}
#define CHECK_REJECTED(call, cause)                                                                                    \
  do {                                                                                                                 \
    memcpy(&previous_host, &host, sizeof host);                                                                        \
    CHECK_ERROR(call, LANDAU_INPUT_ERROR, cause);                                                                      \
    CHECK(memcmp(&previous_host, &host, sizeof host) == 0);                                                            \
  } while (0)

static const landau_line_closure_inputs batch_inputs = BATCH_INPUTS;
static const landau_line_closure_step_inputs batch_step_inputs = BATCH_INPUTS;
static const landau_line_closure_outputs batch_outputs = {{host.divergences[0][0], 1, CELL_COUNT},
                                                          host.state_rate,
                                                          {host.fluxes[0][0], LINE_COUNT, 1},
                                                          {host.divergences[1][0], 1, CELL_COUNT},
                                                          {host.fluxes[1][0], LINE_COUNT, 1}};

static void reset_host(void) {
  memset(&host, 0, sizeof host);
  for (int i = 0; i < BATCH_SIZE * FIELD_COUNT; i++) {
    const int field = i % FIELD_COUNT, cell = i / FIELD_COUNT % CELL_COUNT, line = i / LINE_STRIDE;
    host.fields[line][cell][field] = compute_input(field, line, cell);
  }
}

static void print_field(int field, int line_count) {
  for (int line = 0; line < line_count; line++) {
    print_bits(&host.fields[line][0][field], CELL_COUNT, FIELD_COUNT);
  }
}

static void run_single_line(void) {
  const landau_line_closure_options options = {
      .cell_count = CELL_COUNT, .cell_widths = &cell_width, .cell_width_count = 1};
  const landau_line_closure_step_inputs step_inputs = LINE_INPUTS;
  const landau_line_closure_inputs inputs = LINE_INPUTS;
  const landau_line_closure_outputs outputs = {.heat_flux_divergence = batch_outputs.heat_flux_divergence};
  landau_line_closure *closure;
  reset_host();
  CHECK_OK(landau_line_closure_create(&options, &closure));
  CHECK(landau_line_closure_get_cell_count(closure) == CELL_COUNT);
  CHECK(landau_line_closure_get_state_length(closure) == LINE_STATE_LENGTH);
  CHECK_OK(landau_line_closure_advance(closure, 8, &step_inputs, host.state, LINE_STATE_LENGTH, &host.status));
  CHECK(host.status.flags & LANDAU_LINE_ADVECTION_LIMITED);
  print_field(PRESSURE, 1);
  print_bits(host.state, LINE_STATE_LENGTH, 1);
  print_status(host.status.max_rate, host.status.flags);
  CHECK_OK(landau_line_closure_evaluate(closure, &inputs, host.state, LINE_STATE_LENGTH, &outputs, &host.status));
  print_bits(host.divergences[0][0], CELL_COUNT, 1);
  print_status(host.status.max_rate, host.status.flags);
  CHECK_REJECTED(landau_line_closure_evaluate(closure, &inputs, host.state, LINE_STATE_LENGTH, &batch_outputs, NULL),
                 "`perpendicular_heat_flux_divergence` is given, but `is_magnetized` is false");
  landau_line_closure_free(closure);
}

static landau_status advance_batch(const landau_line_closure *closure, const landau_line_closure_step_inputs *inputs) {
  return landau_line_closure_advance(closure, 0.5, inputs, host.state, STATE_LENGTH, &host.status);
}

static landau_status evaluate_batch(const landau_line_closure *closure, const landau_line_closure_outputs *outputs) {
  return landau_line_closure_evaluate(closure, &batch_inputs, host.state, STATE_LENGTH, outputs, &host.status);
}

static void save_and_load_state(const landau_line_closure *closure) {
  const size_t size = landau_line_closure_get_saved_size(closure, LINE_COUNT);
  unsigned char *bytes = malloc(size);
  CHECK_REJECTED(landau_line_closure_save_state(closure, host.state, STATE_LENGTH, bytes, size - 1),
                 "`bytes` has length");
  CHECK_OK(landau_line_closure_save_state(closure, host.state, STATE_LENGTH, bytes, size));
  print_word(bytes + size - 8);
  memset(host.state, 0, sizeof host.state);
  CHECK_REJECTED(landau_line_closure_load_state(closure, bytes, size, host.state, STATE_LENGTH / LINE_COUNT),
                 "`line_count` = 3; expected 1");
  bytes[size / 2] ^= 1;
  CHECK_REJECTED(landau_line_closure_load_state(closure, bytes, size, host.state, STATE_LENGTH), "checksum");
  bytes[size / 2] ^= 1;
  CHECK_OK(landau_line_closure_load_state(closure, bytes, size, host.state, STATE_LENGTH));
  free(bytes);
}

static void check_invalid_values(const landau_line_closure *closure) {
  const struct {
    int field;
    double value;
    const char *message;
  } cases[] = {{DENSITY, 0, "`mass_density[5]` of line 2 is 0.0"},
               {VELOCITY, INFINITY, "`velocity[5]` of line 2 is inf"},
               {PRESSURE, NAN, "`pressure[5]` of line 2 is NaN"},
               {PERPENDICULAR_PRESSURE, -1, "`perpendicular_pressure[5]` of line 2 is -1.0"},
               {MAGNETIC_FIELD, 0, "`magnetic_field[5]` of line 2"},
               {AREA, 1e300, "`area[5]` of line 2"}};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    reset_host();
    host.fields[2][5][cases[i].field] = cases[i].value;
    CHECK_REJECTED(advance_batch(closure, &batch_step_inputs), cases[i].message);
    CHECK_REJECTED(evaluate_batch(closure, &batch_outputs), cases[i].message);
  }
  reset_host();
  CHECK_REJECTED(landau_line_closure_advance(closure, NAN, &batch_step_inputs, host.state, STATE_LENGTH, NULL), "`dt`");
  CHECK_REJECTED(landau_line_closure_advance(closure, 1, &batch_step_inputs, host.state, 7, NULL), "`state` has 7");
  host.state[300] = NAN;
  CHECK_REJECTED(advance_batch(closure, &batch_step_inputs), "`state[300]` is NaN");
}

/* Replaces one member of a copy of valid arguments, and expects an error. */
#define CHECK_STEP_REJECTED(member, value, cause)                                                                      \
  do {                                                                                                                 \
    landau_line_closure_step_inputs inputs = batch_step_inputs;                                                        \
    inputs.member = value;                                                                                             \
    CHECK_REJECTED(advance_batch(closure, &inputs), cause);                                                            \
  } while (0)

static void check_invalid_arrays(const landau_line_closure *closure) {
  reset_host();
  CHECK_REJECTED(advance_batch(NULL, &batch_step_inputs), "`closure` is NULL");
  CHECK_REJECTED(advance_batch(closure, NULL), "`inputs` is NULL");
  CHECK_REJECTED(evaluate_batch(closure, NULL), "`outputs` is NULL");
  CHECK_STEP_REJECTED(velocity.data, NULL, "`velocity` is NULL");
  CHECK_STEP_REJECTED(magnetic_field.data, NULL, "`magnetic_field` is missing");
  CHECK_STEP_REJECTED(line_count, 0, "`line_count` = 0");
  CHECK_STEP_REJECTED(line_count, SIZE_MAX, "exceeds the address space");
  CHECK_STEP_REJECTED(pressure.stride, 0, "`pressure` has stride 0");
  CHECK_STEP_REJECTED(pressure.line_stride, 0, "`pressure` has lines that overlap");
  CHECK_STEP_REJECTED(pressure.line_stride, LINE_STRIDE - FIELD_COUNT, "`pressure` has lines that overlap");
  CHECK_STEP_REJECTED(area.data, &host.fields[0][0][PRESSURE], "output `pressure` overlaps `area`");
  CHECK_STEP_REJECTED(collision_rate.data, &host.fields[2][11][PRESSURE], "`pressure` overlaps `collision_rate`");
  CHECK_STEP_REJECTED(collision_rate.data, &host.state[9], "output `state` overlaps `collision_rate`");
  landau_line_closure_outputs outputs = batch_outputs;
  outputs.state_rate = host.state;
  CHECK_REJECTED(evaluate_batch(closure, &outputs), "output `state_rate` overlaps `state`");
}

static void run_magnetized_batch(void) {
  double widths[CELL_COUNT];
  for (int cell = 0; cell < CELL_COUNT; cell++) {
    widths[cell] = compute_input(WIDTH, 0, cell);
  }
  const landau_line_closure_options options = {CELL_COUNT, widths, CELL_COUNT, "wall", "open", 1, 0, 1, NULL};
  landau_line_closure *closure;
  reset_host();
  CHECK_OK(landau_line_closure_create(&options, &closure));
  CHECK_OK(advance_batch(closure, &batch_step_inputs));
  print_field(PRESSURE, LINE_COUNT);
  print_field(PERPENDICULAR_PRESSURE, LINE_COUNT);
  print_bits(host.state, STATE_LENGTH, 1);
  print_status(host.status.max_rate, host.status.flags);
  save_and_load_state(closure);

  const size_t allocation_count = get_allocation_count();
  CHECK_OK(evaluate_batch(closure, &batch_outputs));
  for (int i = 0; i < 2 * LINE_COUNT; i++) {
    print_bits(host.divergences[i / LINE_COUNT][i % LINE_COUNT], CELL_COUNT, 1);
  }
  for (int i = 0; i < 2 * LINE_COUNT; i++) {
    print_bits(&host.fluxes[i / LINE_COUNT][0][i % LINE_COUNT], CELL_COUNT + 1, LINE_COUNT);
  }
  print_bits(host.state_rate, STATE_LENGTH, 1);
  print_status(host.status.max_rate, host.status.flags);
  CHECK_OK(advance_batch(closure, &batch_step_inputs));
  CHECK(get_allocation_count() == allocation_count);

  check_invalid_values(closure);
  check_invalid_arrays(closure);
  landau_line_closure_free(closure);
}

static int gather_messages(const double *send, double *receive, size_t count, void *rank) {
  gather_from_threads(*(int *)rank, send, receive, count);
  return 0;
}

static int fail_to_gather(const double *send, double *receive, size_t count, void *context) {
  (void)send, (void)receive, (void)count, (void)context;
  return 17;
}

static void run_rank(int rank) {
  const landau_line_closure_options options = {SEGMENT_LENGTH, &cell_width, 1, "wall", NULL, 0, rank, RANK_COUNT, NULL};
  landau_line_closure_step_inputs inputs = LINE_INPUTS;
  inputs.mass_density.data += rank * SEGMENT_LENGTH * FIELD_COUNT;
  inputs.velocity.data += rank * SEGMENT_LENGTH * FIELD_COUNT;
  inputs.pressure.data += rank * SEGMENT_LENGTH * FIELD_COUNT;
  enum { LENGTH = LINE_STATE_LENGTH / RANK_COUNT };
  double state[LENGTH] = {0};
  landau_line_closure *closure;
  CHECK_OK(landau_line_closure_create(&options, &closure));
  CHECK_ERROR(landau_line_closure_advance(closure, 1, &inputs, state, LENGTH, NULL), LANDAU_INPUT_ERROR,
              "`all_gather` is missing");
  inputs.communicator.all_gather = fail_to_gather;
  CHECK_ERROR(landau_line_closure_advance(closure, 1, &inputs, state, LENGTH, NULL), LANDAU_ENGINE_ERROR,
              "`all_gather` returned 17");
  inputs.communicator = (landau_communicator){gather_messages, &rank};
  CHECK_ERROR(landau_line_closure_advance(closure, 1, &inputs, rank == 1 ? NULL : state, LENGTH, NULL),
              LANDAU_INPUT_ERROR, rank == 1 ? "`state` is NULL" : "failed on rank 1");
  CHECK_OK(landau_line_closure_advance(closure, 0.125, &inputs, state, LENGTH, rank == 1 ? &host.status : NULL));
  landau_line_closure_free(closure);
}

static void check_invalid_options(void) {
  landau_model *model;
  CHECK_OK(landau_model_open("closure", NULL, &model));
  const double widths[] = {1, 1, -1, 1};
  const struct {
    landau_line_closure_options options;
    const char *message;
  } cases[] = {{{3, widths, 1, NULL, NULL, 0, 0, 0, NULL}, "`cell_count` is 3"},
               {{4, NULL, 1, NULL, NULL, 0, 0, 0, NULL}, "`cell_widths` is NULL"},
               {{4, widths, 2, NULL, NULL, 0, 0, 0, NULL}, "`cell_widths` has 2 values"},
               {{4, widths, 4, NULL, NULL, 0, 0, 0, NULL}, "`cell_widths[2]` is -1.0"},
               {{4, widths, 1, "wall", "mirror", 0, 0, 0, NULL}, "`upper_boundary` is \"mirror\""},
               {{4, widths, 1, NULL, "open", 0, 0, 0, NULL}, "both or neither must be periodic"},
               {{4, widths, 1, NULL, NULL, 0, -1, 2, NULL}, "`rank` is -1"},
               {{4, widths, 1, NULL, NULL, 0, 2, 2, NULL}, "`rank` is 2"},
               {{4, widths, 1, NULL, NULL, 0, 0, -2, NULL}, "`rank_count` is -2"},
               {{4, widths, 1, NULL, NULL, 0, 0, 0, model}, "`model` is `closure`"}};
  landau_line_closure *closure;
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    const landau_status expected = cases[i].options.model == NULL ? LANDAU_INPUT_ERROR : LANDAU_MODEL_ERROR;
    CHECK_ERROR(landau_line_closure_create(&cases[i].options, &closure), expected, cases[i].message);
    CHECK(closure == NULL);
  }
  CHECK_ERROR(landau_line_closure_create_abi(0, &cases[0].options, &closure), LANDAU_INPUT_ERROR, "ABI 0");
  landau_model_free(model);
}

int main(void) {
  run_single_line();
  run_magnetized_batch();
  reset_host();
#pragma omp parallel num_threads(RANK_COUNT)
  run_rank(omp_get_thread_num());
  print_field(PRESSURE, 1);
  print_status(host.status.max_rate, host.status.flags);
  check_invalid_options();
  return 0;
}
