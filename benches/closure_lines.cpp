// The learned closure's time per cell on short, long and prime-length lines.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <vector>

#include <landau.hpp>

namespace {

/// The minimum processor time of `call` over several batches, in nanoseconds per cell.
template <class Call> double time_per_cell(std::size_t cells, Call call) {
  const std::size_t calls = std::max<std::size_t>(1, 200000 / cells);
  double min_time = 1e300;
  for (int batch = 0; batch < 5; ++batch) {
    const std::clock_t before = std::clock();
    for (std::size_t i = 0; i < calls; ++i) {
      call();
    }
    min_time = std::min(min_time, 1e9 * double(std::clock() - before) / CLOCKS_PER_SEC / double(calls * cells));
  }
  return min_time;
}

} // namespace

int main() try {
  const landau::Closure closure = landau::Closure::learned();
  const double k = 0.35, amplitude = 0.1, age = 20, length = 2 * std::acos(-1) / k;
  std::puts("cells,start_ns,evaluate_ns");
  for (const std::size_t cells : {8, 100, 101, 10000, 10007, 1048576, 1048573}) {
    std::vector<double> n(cells), perturbation(cells), zero(cells), dq(cells), h_rate(cells);
    for (std::size_t i = 0; i < cells; ++i) {
      perturbation[i] = amplitude * std::cos(k * length * double(i) / double(cells));
      n[i] = 1 + perturbation[i];
    }
    const landau::Line line{cells, length, n, zero, n};
    landau::History history;
    landau::Workspace workspace;
    const double start = time_per_cell(cells, [&] { history = closure.start(line); });
    std::printf("%zu,%.1f,%.1f\n", cells, start,
                time_per_cell(cells, [&] { landau::evaluate(history, age, line, zero, {{}, dq, h_rate}, workspace); }));
  }
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
