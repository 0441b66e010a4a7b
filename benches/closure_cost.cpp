// The time of one landau-fluid step under each closure, with five waves.
#include <cstdio>
#include <ctime>

#include "../cpp/fluid/fluid.hpp"

namespace {

/// The minimum processor time of a step, in microseconds, over several batches.
double time_step(ClosureKind closure, std::size_t cells) {
  Case start;
  start.closure = closure;
  start.cell_count = cells;
  start.modes = {{0.4, 0.05}, {0.35, 0.05}, {0.25, 0.025}, {0.5, 0.05}, {0.7, 0.05}};
  // This step is stable on every grid here, so each closure takes the same number.
  start.max_step = 1e-3;
  Fluid fluid(start);
  const double steps = double(std::max<std::size_t>(8, 32768 / cells));
  double min_time = 1e300;
  for (int batch = 0; batch < 15; ++batch) {
    const std::clock_t before = std::clock();
    fluid.advance_to(fluid.get_time() + steps * start.max_step);
    min_time = std::min(min_time, 1e6 * double(std::clock() - before) / CLOCKS_PER_SEC / steps);
  }
  return min_time;
}

} // namespace

int main() try {
  std::puts("cells,hammett_perkins_us,linear_us,learned_us,learned_over_hammett_perkins");
  for (const std::size_t cells : {64, 256, 1024, 4096}) {
    const double baseline = time_step(ClosureKind::hammett_perkins, cells);
    const double learned = time_step(ClosureKind::learned, cells);
    std::printf("%zu,%.1f,%.1f,%.1f,%.2f\n", cells, baseline, time_step(ClosureKind::linear, cells), learned,
                learned / baseline);
  }
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
