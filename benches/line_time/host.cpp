// The time of the line closure from C++, and of two peers. compare.py describes the arguments, the line and the output.
#include <cstdio>
#include <ctime>
#include <string>

#include <landau.hpp>

#include "../../cpp/fluid/peer_closures.hpp"

namespace {

template <class Call> double measure_time(std::size_t cell_count, Call call) {
  const std::size_t call_count = std::max<std::size_t>(1, 4096 / cell_count);
  double min_time = HUGE_VAL;
  for (std::size_t batch = 0; batch < std::max<std::size_t>(3, 1000000 / (call_count * cell_count)); ++batch) {
    const std::clock_t start = std::clock();
    for (std::size_t i = 0; i < call_count; ++i) {
      call();
    }
    min_time = std::min(min_time, double(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return 1e9 * min_time / double(call_count * cell_count);
}

Field create_wave(std::size_t cell_count, double mean, double phase) {
  Field values(cell_count);
  for (std::size_t i = 0; i < cell_count; ++i) {
    values[i] = mean + 0.01 * std::sin(pi * double(i) / 8 + phase);
  }
  return values;
}

void print_times(std::size_t cell_count) {
  const landau::LineClosure closure(cell_count, 1);
  const Field density = create_wave(cell_count, 1, 0);
  const Field velocity = create_wave(cell_count, 0.1, 1);
  const Field initial_pressure = create_wave(cell_count, 1, 2);
  Field pressure = initial_pressure;
  Field divergence(cell_count);
  Field state = closure.create_state();
  Field state_rate = closure.create_state();
  const double advance_time = measure_time(cell_count, [&] {
    pressure = initial_pressure;
    closure.advance(1 / (0.11 + std::sqrt(3)), {density, velocity, pressure}, state);
  });
  const double evaluate_time = measure_time(
      cell_count, [&] { closure.evaluate({density, velocity, pressure}, state, {divergence, state_rate}); });
  // Volatile, so that the peers' calls are neither specialised nor removed.
  volatile double coefficient = 1;
  [[maybe_unused]] volatile double max_rate = 0;
  const double relaxation_time = measure_time(
      cell_count, [&] { max_rate = peer::evaluate_relaxation(coefficient, density, pressure, divergence); });
  const double conduction_time = measure_time(
      cell_count, [&] { max_rate = peer::evaluate_conduction(coefficient, 1, density, pressure, divergence); });
  std::printf("%zu %g %g %g %g\n", cell_count, evaluate_time, advance_time, relaxation_time, conduction_time);
}

} // namespace

int main(int argc, char **argv) try {
  std::puts("ns a cell: cells, evaluate, advance, relaxation, conduction");
  for (int i = 1; i < argc; ++i) {
    print_times(std::stoul(argv[i]));
  }
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
