/* The library's guarantees to a host's process. Usage: host_invariants CHECK ENGINE WAVE_MODEL */
#define _GNU_SOURCE
#include <dirent.h>
#include <fenv.h>
#include <float.h>
#include <link.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

enum { COUNT = 1000, LINE_CELL_COUNT = 32 };
static double in[COUNT][INPUT_COUNT], out[COUNT][OUTPUT_COUNT], repeated_out[COUNT][OUTPUT_COUNT];
static uint8_t flags[COUNT], repeated_flags[COUNT];
static const char *engine, *wave_model;

/* Defined in allocation_counter.c. */
size_t get_allocation_count(void);

static void query_and_advance(const landau_model *model) {
  CHECK_OK(query_rows(model, COUNT, in[0], out[0], flags, 1));
  static double state[COUNT][3], heat[COUNT];
  memset(state, 0, sizeof state);
  const landau_step_cells cells = {.density = {&in[0][0], INPUT_COUNT},
                                   .temperature = {&in[0][1], INPUT_COUNT},
                                   .wavenumber = {&in[0][2], INPUT_COUNT},
                                   .injected_energy = {&in[0][3], INPUT_COUNT}};
  const landau_wave_states states = {{&state[0][0], 3}, {&state[0][1], 3}, {&state[0][2], 3}};
  const landau_step_results results = {.heat = {heat, 1}, .flags = {repeated_flags, 1}};
  const double steps[] = {0, 1e-300, 0.1, 50, 1e6, 1e300};
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
    CHECK_OK(landau_advance(model, COUNT, steps[i], &cells, &states, &results));
  }
  for (size_t i = 0; i < COUNT; i++) {
    const landau_cell cell = {in[i][0], in[i][1], in[i][2], in[i][3], in[i][4]};
    landau_cell_damping cell_result;
    CHECK_OK(landau_query_cell(model, &cell, &cell_result));
    CHECK(are_bits_equal(&cell_result, out[i], sizeof out[i]) && cell_result.flags == flags[i]);
    const landau_step_cell plasma = {.density = 1, .temperature = 1, .wavenumber = 0.4};
    landau_wave_state wave = {in[i][0], in[i][3], in[i][4]};
    landau_step_result result;
    CHECK_OK(landau_advance_cell(model, 1, &plasma, &wave, &result));
  }
}

/* Each call of the closure. The cells' values are also passed to the parameters that may reject them. */
static void call_closure(void) {
  landau_model *model = open_model("closure", NULL);
  landau_closure *closure;
  landau_workspace *workspace;
  CHECK_OK(landau_closure_learned(model, &closure));
  CHECK_OK(landau_workspace_new(&workspace));
  double n[LINE_CELL_COUNT], q[LINE_CELL_COUNT], zero = 0,
                                                 *history = calloc(landau_max_history_length(), sizeof(double));
  size_t length;
  for (size_t i = 0; i < COUNT; i += 7) {
    for (int j = 0; j < LINE_CELL_COUNT; j++) {
      n[j] = 1 + 0.1 * cos(TAU * j / LINE_CELL_COUNT);
    }
    const landau_line line = {LINE_CELL_COUNT, 18, {n, 1}, {&zero, 0}, {n, 1}, 0};
    const landau_line_output fields = {.heat_flux = {q, 1}};
    if (i == 0) {
      CHECK_OK(landau_closure_start(closure, &line, history, landau_max_history_length(), &length));
    }
    CHECK_OK(landau_closure_evaluate(history, length, 3, &line, line.velocity, &fields, workspace, NULL));
    n[3] = in[i][0];
    CHECK(landau_closure_evaluate(history, length, in[i][4], &line, line.velocity, &fields, workspace, NULL) <=
          LANDAU_LIMIT_ERROR);
    landau_coefficients coefficients;
    CHECK(landau_closure_coefficients(history, length, in[i][4], 1, &in[i][2], &coefficients, NULL) <=
          LANDAU_LIMIT_ERROR);
  }
  free(history);
  landau_workspace_free(workspace);
  landau_closure_free(closure);
  landau_model_free(model);
}

static void call_every_function(void) {
  landau_model *model = open_model(wave_model, engine);
  query_and_advance(model);
  landau_model_free(model);
  model = open_model("single-mode", engine);
  const landau_case start = {.temperature = 1};
  double times[] = {0, 7, 20}, energy[3];
  CHECK_OK(landau_predict(model, 1, &start, 3, times, energy, NULL));
  landau_model_free(model);
  call_closure();
}

static void check_traps(void) {
  const uint64_t signalling = 0x7ff0000000000001u;
  double special_values[] = {0,       NAN,    INFINITY, -INFINITY, 0,     -0.0, -1,   DBL_MAX,
                             DBL_MIN, 5e-324, 1e300,    1e-300,    1e150, 1e40, 1e-40};
  memcpy(special_values, &signalling, sizeof signalling);
  for (size_t i = 0; i < COUNT; i++) {
    for (unsigned field = 0; field < INPUT_COUNT; field++) {
      if (hash_to_unit_interval(i + COUNT, field) < 0.25) {
        memcpy(&in[i][field], &special_values[(int)(15 * hash_to_unit_interval(i + 2 * (size_t)COUNT, field))],
               sizeof(double));
      }
    }
  }
  const int trapped = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  feenableexcept(trapped);
  const int enabled = fegetexcept();
  call_every_function();
  CHECK(fegetexcept() == enabled && fetestexcept(trapped) == 0 && fegetround() == FE_TONEAREST);
  volatile double tiny = DBL_MIN;
  CHECK(tiny / 4 > 0);
  for (size_t i = 0; i < COUNT; i++) {
    for (int field = 0; field < OUTPUT_COUNT; field++) {
      CHECK(isfinite(out[i][field]) && (!(flags[i] & LANDAU_INVALID) || out[i][field] == 0));
    }
  }
}

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (const struct dirent *task; (task = readdir(tasks)) != NULL;) {
    count += task->d_name[0] != '.';
  }
  closedir(tasks);
  return count;
}

static void check_threads_and_fork(void) {
  landau_model *model = open_model(wave_model, engine);
  call_every_function();
  CHECK_OK(query_rows(model, COUNT, in[0], out[0], flags, 1));
  CHECK(count_threads() == 1);
  if (fork() == 0) {
    alarm(60);
    CHECK_OK(query_rows(model, COUNT, in[0], repeated_out[0], repeated_flags, 1));
    landau_model_free(model);
    _exit(!are_bits_equal(out, repeated_out, sizeof out));
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0);
  landau_model_free(model);
}

static int is_runtime(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  const char *name = strrchr(library->dlpi_name, '/');
  return name != NULL && (strstr(name, "onnxruntime") || strstr(name, "cuda") || strstr(name, "hdf5"));
}

static void check_runtimes(void) {
  call_every_function();
  CHECK(dl_iterate_phdr(is_runtime, NULL) == (strcmp(engine, "ort") == 0));
}

static void check_allocation(void) {
  landau_model *model = open_model(wave_model, engine);
  const size_t before = get_allocation_count();
  CHECK(before > 0);
  query_and_advance(model);
  CHECK(get_allocation_count() == before);
  landau_model_free(model);
}

static void check_batches_and_strides(void) {
  landau_model *model = open_model(wave_model, engine);
  CHECK_OK(query_rows(model, COUNT, in[0], out[0], flags, 1));
  const size_t sizes[] = {1, 2, 3, 7, 16, 17, 63, 64, 65, 257, COUNT};
  for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
    for (int direction = -1; direction <= 1; direction += 2) {
      memset(repeated_out, 0xff, sizeof repeated_out);
      memset(repeated_flags, 0xff, sizeof repeated_flags);
      for (size_t start = 0; start < COUNT; start += sizes[s]) {
        const size_t count = start + sizes[s] > COUNT ? COUNT - start : sizes[s];
        const size_t first = direction > 0 ? start : start + count - 1;
        CHECK_OK(query_rows(model, count, in[first], repeated_out[first], &repeated_flags[first], direction));
      }
      CHECK(are_bits_equal(out, repeated_out, sizeof out) && are_bits_equal(flags, repeated_flags, sizeof flags));
    }
  }
  /* A stride for each field, and one output alone. */
  static double n[COUNT], t[COUNT], gamma[3 * COUNT];
  for (size_t i = 0; i < COUNT; i++) {
    n[i] = in[i][0], t[COUNT - 1 - i] = in[i][1], in[i][2] = in[0][2];
  }
  CHECK_OK(query_rows(model, COUNT, in[0], out[0], flags, 1));
  const landau_cells cells = {
      {n, 1}, {&t[COUNT - 1], -1}, {&in[0][2], 0}, {&in[0][3], INPUT_COUNT}, {&in[0][4], INPUT_COUNT}};
  const landau_damping rate = {.damping_rate = {gamma, 3}};
  CHECK_OK(landau_query_damping(model, COUNT, &cells, &rate));
  for (size_t i = 0; i < COUNT; i++) {
    CHECK(are_bits_equal(&gamma[3 * i], &out[i][0], sizeof(double)) && gamma[3 * i + 1] == 0 && gamma[3 * i + 2] == 0);
  }
  landau_model_free(model);
}

/* Scans lines through (k, A, t), and bisects each interval towards the largest change of each output. The
 * change of a continuous output tends to 0, and that of a discontinuity does not. */
static void check_continuity(void) {
  enum { STEPS = 500, BISECTION_COUNT = 24 };
  landau_model *model = open_model(wave_model, engine);
  const double low[] = {0.1, 0.001, 0}, high[] = {1.3, 0.9, 130};
  for (size_t scan = 0; scan < 18; scan++) {
    const size_t axis = scan % 3;
    double base_cell[INPUT_COUNT] = {1, 1, 0.2 + 0.5 * hash_to_unit_interval(scan, 0),
                                     0.3 * hash_to_unit_interval(scan, 1), 70 * hash_to_unit_interval(scan, 2)};
    for (int field = 0; field < OUTPUT_COUNT; field++) {
      static double middle[STEPS][INPUT_COUNT], outputs[STEPS][OUTPUT_COUNT];
      double width = (high[axis] - low[axis]) / STEPS, left[STEPS], ends[STEPS][2], scale = 0;
      for (int step = 0; step <= STEPS; step++) {
        memcpy(in[step], base_cell, sizeof base_cell);
        in[step][2 + axis] = low[axis] + step * width;
      }
      CHECK_OK(query_rows(model, STEPS + 1, in[0], out[0], flags, 1));
      for (int step = 0; step < STEPS; step++) {
        left[step] = in[step][2 + axis], ends[step][0] = out[step][field], ends[step][1] = out[step + 1][field];
        scale = fmax(scale, fabs(out[step][field]));
      }
      memcpy(middle, in, sizeof middle);
      for (int bisection = 0; bisection < BISECTION_COUNT; bisection++) {
        width /= 2;
        for (int step = 0; step < STEPS; step++) {
          middle[step][2 + axis] = left[step] + width;
        }
        CHECK_OK(query_rows(model, STEPS, middle[0], outputs[0], flags, 1));
        for (int step = 0; step < STEPS; step++) {
          const double value = outputs[step][field];
          const int right = fabs(ends[step][1] - value) > fabs(value - ends[step][0]);
          left[step] += right * width, ends[step][!right] = value;
        }
      }
      for (int step = 0; step < STEPS; step++) {
        /* The tables hold single precision, and a phase of 100 radians magnifies its rounding. */
        const double jump = fabs(ends[step][1] - ends[step][0]);
        if (!(jump <= 1e-4 * scale + 1e-7)) {
          base_cell[2 + axis] = left[step];
          printf("output %d jumps by %g of %g at k %.9g, A %.9g, t %.9g\n", field, jump, scale, base_cell[2],
                 base_cell[3], base_cell[4]);
          exit(1);
        }
      }
    }
  }
  landau_model_free(model);
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*run)(void);
  } checks[] = {
      {"traps", check_traps},           {"threads", check_threads_and_fork},    {"runtimes", check_runtimes},
      {"allocation", check_allocation}, {"batches", check_batches_and_strides}, {"continuity", check_continuity}};
  CHECK(argc == 4);
  engine = argv[2], wave_model = argv[3];
  for (size_t i = 0; i < COUNT; i++) {
    make_cell(i, in[i]);
  }
  for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
    if (strcmp(argv[1], checks[i].name) == 0) {
      checks[i].run();
      return 0;
    }
  }
  return 2;
}
