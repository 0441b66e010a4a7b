/* Invalid arguments give a status and a cause, with nothing printed, written or leaked. */
#include <pthread.h>

#include "host.h"

static void *fail_on_another_thread(void *unused) {
  CHECK(landau_last_error()[0] == '\0');
  CHECK_ERROR(landau_query_cell(NULL, NULL, NULL), LANDAU_INPUT_ERROR, "NULL");
  return unused;
}

static void check_open_arguments(landau_model *valid_model) {
  landau_model *model = valid_model;
  CHECK_ERROR(landau_model_open("absent.onnx", NULL, &model), LANDAU_FILE_ERROR, "absent.onnx");
  CHECK(model == NULL);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, fail_on_another_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(strstr(landau_last_error(), "absent.onnx") != NULL);

  CHECK_ERROR(landau_model_open(NULL, NULL, NULL), LANDAU_INPUT_ERROR, "`model`");
  CHECK_ERROR(landau_model_open(NULL, &(landau_options){.engine = "tpu"}, &model), LANDAU_INPUT_ERROR, "tpu");
  CHECK_ERROR(landau_model_open(NULL, &(landau_options){.units = "imperial"}, &model), LANDAU_INPUT_ERROR, "imperial");
  size_t size;
  const void *bytes = landau_model_bytes(valid_model, &size);
  CHECK_ERROR(landau_model_from_bytes(bytes, size / 2, NULL, &model), LANDAU_MODEL_ERROR, "truncated");
  CHECK_ERROR(landau_model_from_bytes(bytes, (size_t)-1, NULL, &model), LANDAU_LIMIT_ERROR, "too large");
  CHECK_ERROR(landau_model_from_bytes(NULL, size, NULL, &model), LANDAU_INPUT_ERROR, "`bytes`");
  landau_model_free(NULL);
  CHECK(landau_model_hash(NULL)[0] == '\0' && strlen(landau_model_hash(valid_model)) == 64);
}

static void check_query_arguments(const landau_model *model) {
  double x[4] = {1, 1, 1, 1}, y[4] = {7, 7, 7, 7};
  landau_cells cells = {.density = {x, 1}, .temperature = {x, 1}};
  const landau_damping out = {.frequency = {y, 1}};
  CHECK_ERROR(landau_query_damping(model, 4, &cells, &out), LANDAU_INPUT_ERROR, "`wavenumber`");
  CHECK_ERROR(landau_query_damping(model, 0, &cells, &out), LANDAU_MODEL_ERROR, "no damping rates");
  cells.wavenumber = cells.density;
  CHECK_ERROR(landau_query_damping(NULL, 4, &cells, &out), LANDAU_INPUT_ERROR, "`model`");
  CHECK_ERROR(landau_query_damping(model, 4, &cells, &(landau_damping){.frequency = {y, 0}}), LANDAU_INPUT_ERROR,
              "stride 0");
  CHECK_ERROR(landau_query_damping(model, 2, &cells, &(landau_damping){.frequency = {x + 1, 1}}), LANDAU_INPUT_ERROR,
              "overlaps");
  CHECK_ERROR(landau_query_damping(model, (size_t)-1, &cells, &out), LANDAU_INPUT_ERROR, "address space");
  const landau_case start = {1, 0.4, 0.1};
  CHECK_ERROR(landau_predict(model, 1, &start, 4, y, y, NULL), LANDAU_INPUT_ERROR, "overlaps");
  CHECK_ERROR(landau_predict(model, 1, &start, 4, NULL, y, NULL), LANDAU_INPUT_ERROR, "`times`");
  CHECK_ERROR(landau_find_wavenumber(model, 1, 1, 2, NULL), LANDAU_INPUT_ERROR, "`wavenumber`");
  CHECK(x[1] == 1 && y[0] == 7);
}

/* Arrays of one cell have their own validation. `model` has no damping rates, so valid arrays give a model error. */
static void check_single_cell_arguments(const landau_model *model) {
  double x[5] = {1, 0, 0, 0, 0};
  const landau_cells cells = {{x, 0}, {x, 1}, {x, -1}, {NULL, 0}, {NULL, 0}};
  const struct {
    landau_damping out;
    const char *cause;
  } cases[] = {
      {{.frequency = {x, 1}}, "overlaps `density`"},
      {{.damping_rate = {x + 1, 1}, .group_velocity = {x + 1, 1}}, "overlaps `damping_rate`"},
      {{.flags = {(uint8_t *)x + 7, 1}}, "overlaps `density`"},
      {{.frequency = {x + 1, 0}}, "stride 0"},
      {{.frequency = {x + 1, PTRDIFF_MAX}}, "address space"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    CHECK_ERROR(landau_query_damping(model, 1, &cells, &cases[i].out), LANDAU_INPUT_ERROR, cases[i].cause);
  }
  const landau_damping out = {.frequency = {x + 1, 1}};
  CHECK_ERROR(landau_query_damping(model, 1, &cells, &out), LANDAU_MODEL_ERROR, "no damping rates");
  CHECK_ERROR(landau_query_damping(model, 1, &(landau_cells){.density = {x, 1}}, &out), LANDAU_INPUT_ERROR, "NULL");

  const landau_step_cells step_cells = {.density = {x, 1}, .temperature = {x, 1}, .wavenumber = {x, 1}};
  for (int state = 0; state < 5; state++) {
    for (int heat = 0; heat < 5; heat++) {
      const landau_wave_states states = {{x + 1, 1}, {x + 2, 1}, {x + state, 1}};
      const int is_valid = state > 2 && heat > 2 && state != heat;
      CHECK_ERROR(landau_advance(model, 1, 1, &step_cells, &states, &(landau_step_results){.heat = {x + heat, 1}}),
                  is_valid ? LANDAU_MODEL_ERROR : LANDAU_INPUT_ERROR, is_valid ? "no damping rates" : "overlaps");
    }
  }
}

static void check_closure_arguments(const landau_model *model) {
  landau_closure *closure;
  landau_workspace *workspace;
  CHECK_ERROR(landau_closure_learned(model, &closure), LANDAU_MODEL_ERROR, "no heat-flux closure");
  CHECK_OK(landau_closure_linear(NULL, &closure));
  CHECK_OK(landau_workspace_new(&workspace));
  double one = 1, history[64], q[8];
  size_t required_length, length;
  const landau_line line = {8, 10, {&one, 0}, {&one, 0}, {&one, 0}, 0};
  CHECK_ERROR(landau_closure_start(closure, &line, NULL, 0, &required_length), LANDAU_INPUT_ERROR, "`capacity`");
  CHECK(required_length <= 64);
  CHECK_OK(landau_closure_start(closure, &line, history, required_length, &length));
  landau_line_output out = {.heat_flux = {q, 1}};
  CHECK_OK(landau_closure_evaluate(history, length, 0, &line, line.density, &out, workspace, NULL));
  CHECK_ERROR(landau_closure_evaluate(history, length - 1, 0, &line, line.density, &out, workspace, NULL),
              LANDAU_INPUT_ERROR, "truncated");
  out.heat_flux.data = history + 1;
  CHECK_ERROR(landau_closure_evaluate(history, length, 0, &line, line.density, &out, workspace, NULL),
              LANDAU_INPUT_ERROR, "overlaps `history`");
  landau_workspace_free(workspace);
  landau_closure_free(closure);
}

int main(void) {
  landau_model *model = open_model("single-mode", NULL);
  check_open_arguments(model);
  check_query_arguments(model);
  check_single_cell_arguments(model);
  check_closure_arguments(model);
  landau_model_free(model);
  return 0;
}
