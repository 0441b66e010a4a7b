// The tensor closure from C++, with no ghost cells. It prints the same bits as the C and Fortran hosts.
#include <cstdlib>
#include <cstring>
#include <thread>

#include <landau.hpp>

#include "tensor_calls.h"

namespace {

void check(bool condition, const char *description) {
  if (!condition) {
    std::fprintf(stderr, "failed: %s\n", description);
    std::exit(1);
  }
}

template <class Exception = landau::Error, class Call> void check_error(const char *cause, Call call) {
  try {
    call();
  } catch (const Exception &error) {
    return check(std::strstr(error.what(), cause) != nullptr, error.what());
  }
  check(false, cause);
}

void print_results(const std::vector<double> &cells, const std::vector<double> &state, std::uint32_t flags) {
  print_bits(cells.data(), cells.size());
  print_bits(state.data(), state.size());
  std::printf("%" PRIu32 "\n", flags);
}

void run_grid_calls(std::vector<double> &cells) {
  const landau::TensorClosure closure({{X_COUNT, Y_COUNT}, {2, 3}, {"periodic", "wall"}, {1, 0, 0}, 2});
  std::vector<double> state = closure.create_state(), restored = state;
  closure.advance(0.25, cells, state);
  // The step completes although the parallel loop throws.
  check_error<std::logic_error>("no threads", [&] {
    closure.advance(0.125, cells, state, [](std::size_t, const auto &) { throw std::logic_error("no threads"); });
  });
  closure.load_state(closure.save_state(state), restored);

  std::vector<double> invalid = cells;
  invalid[std::size_t{10} * (4 * Y_COUNT + 3)] = -1;
  const std::vector<double> previous = invalid;
  check_error("cell [4, 3, 0]", [&] { closure.advance(1, invalid, state); });
  check_error("`moments` has 290 values", [&] { closure.advance(1, {cells.data(), 290}, state); });
  check(invalid == previous && state == restored, "a rejected call writes nothing");
  check_error("`lengths` has 1 values", [] { return landau::TensorClosure({4, 4}, {1}); });
  check_error("`boundaries[0]`", [] { return landau::TensorClosure({4}, {1}, "open"); });

  const std::uint32_t flags = closure.advance(0.5, cells, restored, [](std::size_t task_count, const auto &task) {
    check(task_count == 2, "the loop has `task_count` tasks");
    std::thread thread(task, 1);
    task(0);
    thread.join();
  });
  print_results(cells, restored, flags);
}

void run_mode_calls(std::vector<double> &cells) {
  const landau::TensorClosure closure({X_COUNT, Y_COUNT}, {2, 3});
  const landau::Moments moments(cells.data(), {X_COUNT, Y_COUNT, 1}, {std::ptrdiff_t{10} * Y_COUNT, 10, 0, 1});
  std::vector<double> fields(std::size_t{6} * CELL_COUNT), state(closure.get_mode_state_length(MODE_COUNT));
  std::vector<std::int64_t> mode_indices(std::size_t{3} * MODE_COUNT);
  fill_mode_indices(mode_indices.data());
  landau::TensorStep step = closure.begin_step(0.25, moments, fields);
  closure.advance_modes(step, mode_indices, fields, state);
  print_results(cells, state, closure.finish_step(step, fields, moments));

  const landau::TensorRanks ranks{2, [](const double *, double *, std::size_t) { throw std::logic_error("no ranks"); }};
  check_error<std::logic_error>("no ranks", [&] { closure.begin_step(0.25, moments, fields, ranks); });
}

} // namespace

int main() {
  std::vector<double> cells(std::size_t{10} * CELL_COUNT);
  for (int index = 0; index < 10 * CELL_COUNT; index++) {
    cells[index] = get_initial_moment(index / 10 / Y_COUNT, index / 10 % Y_COUNT, index % 10);
  }
  run_grid_calls(cells);
  run_mode_calls(cells);
}
