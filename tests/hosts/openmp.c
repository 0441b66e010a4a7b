/* A threaded host with interleaved moments, as Gkeyll has them. Usage: openmp ENGINE */
#include <float.h>
#include <omp.h>

#include "host.h"

enum { BLOCK = 101, BLOCKS = 200, COUNT = BLOCK * BLOCKS };
static double in[COUNT][INPUT_COUNT], serial[COUNT][OUTPUT_COUNT], threaded[COUNT][OUTPUT_COUNT];
static uint8_t serial_flags[COUNT], threaded_flags[COUNT];

static int is_flush_to_zero_enabled(void) {
  volatile double min_normal = DBL_MIN, subnormal = min_normal / 4;
  return subnormal == 0;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  const int was_flush_to_zero_enabled = is_flush_to_zero_enabled();
  landau_model *model = open_model("damping", argv[1]);
  for (size_t i = 0; i < COUNT; i++) {
    make_cell(i, in[i]);
  }
  CHECK_OK(query_rows(model, COUNT, in[0], serial[0], serial_flags, 1));
  CHECK(serial[0][1] > 0);
  for (int threads = 2; threads <= 8; threads *= 2) {
    memset(threaded, 0xff, sizeof threaded);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (int first = 0; first < COUNT; first += BLOCK) {
      CHECK(omp_get_num_threads() == threads);
      CHECK_OK(query_rows(model, BLOCK, in[first], threaded[first], &threaded_flags[first], 1));
    }
    CHECK(are_bits_equal(serial, threaded, sizeof serial) && are_bits_equal(serial_flags, threaded_flags, COUNT));
  }
  CHECK(is_flush_to_zero_enabled() == was_flush_to_zero_enabled);
  landau_model_free(model);
  return 0;
}
