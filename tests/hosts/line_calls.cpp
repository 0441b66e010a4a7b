// Prints the bits of the line closure's results, as line_calls.rs does, and checks the C++ interface's errors.
#include <cstdlib>
#include <limits>

#include <landau.hpp>

#include "line_calls.h"

namespace {

using Values = std::vector<double>;

void check(bool condition, const char *description) {
  if (!condition) {
    std::fprintf(stderr, "failed: %s\n", description);
    std::exit(1);
  }
}

template <class Exception = landau::Error, class Call> void check_throws(Call call, const std::string &expected) {
  std::string message;
  try {
    call();
  } catch (const Exception &error) {
    message = error.what();
  }
  check(message.find(expected) != std::string::npos, (message + " contains " + expected).c_str());
}

Values create_field(int field, int line_count = 1) {
  Values values(static_cast<std::size_t>(line_count) * CELL_COUNT);
  for (int i = 0; i < line_count * CELL_COUNT; i++) {
    values[i] = compute_input(field, i / CELL_COUNT, i % CELL_COUNT);
  }
  return values;
}

void print_results(std::initializer_list<Values> arrays, landau::LineStatus status) {
  for (const Values &values : arrays) {
    print_bits(values.data(), values.size(), 1);
  }
  print_status(status.max_rate, status.flags);
}

void run_single_line() {
  const landau::LineClosure closure(CELL_COUNT, 0.25);
  const Values density = create_field(DENSITY), velocity = create_field(VELOCITY);
  Values pressure = create_field(PRESSURE), state = closure.create_state(), divergence(closure.get_cell_count());
  landau::LineStatus status = closure.advance(8, {density, velocity, pressure}, state);
  check((status.flags & landau::LINE_ADVECTION_LIMITED) != 0, "a long step sets LINE_ADVECTION_LIMITED");
  print_results({pressure, state}, status);
  status = closure.evaluate({density, velocity, pressure}, state, {divergence});
  print_results({divergence}, status);

  Values empty;
  closure.advance(1, {empty, empty, empty, {}, {}, {}, {}, 0}, empty);
  const Values previous_pressure = pressure, previous_state = state;
  const landau::LineInputs inputs{density, velocity, pressure};
  check_throws([&] { closure.advance(1, {density, empty, pressure}, state); }, "`velocity` has 0 values; expected 12");
  check_throws([&] { closure.advance(1, {pressure, velocity, pressure}, state); }, "overlaps `mass_density`");
  check_throws([&] { closure.advance(1, {density, velocity, pressure}, divergence); }, "`state` has 12 values");
  check_throws([&] { closure.evaluate(inputs, state, {{}, divergence}); }, "`state_rate` has 12 values; expected 96");
  check_throws([&] { closure.evaluate(inputs, state, {{}, {}, divergence}); },
               "`heat_flux` has 12 values; expected 13");
  check_throws([&] { landau::LineClosure(CELL_COUNT, 0.5).load_state(closure.save_state(state), state); },
               "`cell_widths`");
  check_throws([&] { closure.create_state(std::numeric_limits<std::size_t>::max() / 2 + 1); }, "`line_count`");
  divergence.assign(CELL_COUNT, 1);
  divergence[7] = std::numeric_limits<double>::quiet_NaN();
  check_throws([&] { closure.advance(1, {divergence, velocity, pressure}, state); }, "`mass_density[7]` is NaN");
  check(pressure == previous_pressure && state == previous_state, "rejected calls write nothing");
}

void run_magnetized_batch() {
  const landau::LineClosure closure({CELL_COUNT, create_field(WIDTH), "wall", "open", true});
  const Values density = create_field(DENSITY, LINE_COUNT), velocity = create_field(VELOCITY, LINE_COUNT),
               field = create_field(MAGNETIC_FIELD, LINE_COUNT), area = create_field(AREA, LINE_COUNT);
  const Values reversed_area(area.rbegin(), area.rend());
  const double collision_rate = 0.5;
  Values pressure = create_field(PRESSURE, LINE_COUNT), state = closure.create_state(LINE_COUNT),
         perpendicular_pressure = create_field(PERPENDICULAR_PRESSURE, LINE_COUNT);
  const landau::LineStepInputs step_inputs{
      density,   velocity, pressure, perpendicular_pressure, field, {&collision_rate, 0}, {&reversed_area.back(), -1},
      LINE_COUNT};
  landau::LineStatus status = closure.advance(0.5, step_inputs, state);
  print_results({pressure, perpendicular_pressure, state}, status);
  const std::vector<std::uint8_t> bytes = closure.save_state(state);
  print_word(&bytes[bytes.size() - 8]);
  state = closure.create_state(LINE_COUNT);
  closure.load_state(bytes, state);

  Values divergence(area.size()), flux(area.size() + LINE_COUNT), state_rate(state.size());
  Values perpendicular_divergence = divergence, perpendicular_flux = flux;
  const landau::LineInputs inputs{
      density,   velocity, pressure, perpendicular_pressure, field, {&collision_rate, 0}, {area.data(), 1, CELL_COUNT},
      LINE_COUNT};
  const std::size_t allocation_count = get_allocation_count();
  status = closure.evaluate(inputs, {state.data(), state.size()},
                            {divergence, state_rate, flux, perpendicular_divergence, perpendicular_flux.data()});
  closure.advance(0.5, step_inputs, state);
  check(get_allocation_count() == allocation_count, "the calls allocate nothing");
  print_results({divergence, perpendicular_divergence, flux, perpendicular_flux, state_rate}, status);
}

landau::LineStatus run_rank(int rank, Values &pressure) {
  const landau::LineClosure closure({SEGMENT_LENGTH, {0.25}, "wall", "", false, rank, RANK_COUNT});
  const Values density = create_field(DENSITY), velocity = create_field(VELOCITY);
  const int offset = rank * SEGMENT_LENGTH;
  Values state = closure.create_state();
  landau::LineStepInputs inputs{&density[offset], &velocity[offset], &pressure[offset]};
  inputs.all_gather = [](const double *, double *, std::size_t) { throw std::logic_error("the host's exception"); };
  check_throws<std::logic_error>([&] { closure.advance(1, inputs, state); }, "the host's exception");
  inputs.all_gather = [rank](const double *send, double *receive, std::size_t count) {
    gather_from_threads(rank, send, receive, count);
  };
  landau::LineStepInputs invalid_inputs = inputs;
  if (rank == 1) {
    invalid_inputs.velocity = velocity;
  }
  check_throws([&] { closure.advance(1, invalid_inputs, state); }, rank == 1 ? "`velocity` has 12" : "on rank 1");
  return closure.advance(0.125, inputs, state);
}

} // namespace

int main() {
  run_single_line();
  run_magnetized_batch();
  Values pressure = create_field(PRESSURE);
  landau::LineStatus statuses[RANK_COUNT];
  int next_rank = 0;
#pragma omp parallel num_threads(RANK_COUNT)
  {
    int rank = 0;
#pragma omp atomic capture
    rank = next_rank++;
    statuses[rank] = run_rank(rank, pressure);
  }
  print_results({pressure}, statuses[1]);

  landau::LineOptions options{CELL_COUNT, {1}};
  options.model = landau::Model("closure");
  check_throws([&] { return landau::LineClosure(options); }, "`model` is `closure`");
  check_throws([] { return landau::LineClosure(CELL_COUNT, 1, "walls"); }, "`lower_boundary` is \"walls\"");
}
