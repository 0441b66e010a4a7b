// The closure's C++ interface, and what only landau-fluid exercises: moving ions.
#include <cstdio>
#include <functional>

#include <sys/resource.h>

#include "../../cpp/fluid/fluid.hpp"

namespace {

int failure_count = 0;

void expect(bool condition, const char *description, double value = 0) {
  if (!condition) {
    std::fprintf(stderr, "failed: %s (%g)\n", description, value);
    ++failure_count;
  }
}

void expect_error(const char *expected_text, const std::function<void()> &call) {
  std::string message;
  try {
    call();
  } catch (const landau::Error &error) {
    message = error.what();
  }
  expect(message.find(expected_text) != std::string::npos, expected_text);
}

struct RunResult {
  Field energy;
  double energy_drift = 0; ///< The maximum change of the total energy, relative to the initial field energy.
  std::uint8_t flags = 0;
};

RunResult run_fluid(const Case &fluid_case, double t_end, double step = 0.1) {
  Fluid fluid(fluid_case);
  RunResult result{{fluid.compute_field_energy()}};
  const double total = fluid.compute_total_energy();
  while (fluid.get_time() < t_end - 1e-6) {
    result.flags |= fluid.advance_to(fluid.get_time() + step);
    result.energy.push_back(fluid.compute_field_energy());
    // The maxima and minima that the tests take would skip a NaN.
    if (!std::isfinite(fluid.compute_total_energy() / result.energy[0])) {
      throw std::runtime_error("the energy is not finite at t = " + std::to_string(fluid.get_time()));
    }
    result.energy_drift =
        std::max(result.energy_drift, std::abs(fluid.compute_total_energy() - total) / result.energy[0]);
  }
  return result;
}

double compute_relative_error(const RunResult &actual, const RunResult &reference) {
  double difference = 0, size = 0;
  for (std::size_t i = 0; i < reference.energy.size(); ++i) {
    difference += std::pow(actual.energy[i] - reference.energy[i], 2);
    size += std::pow(reference.energy[i], 2);
  }
  return std::sqrt(difference / size);
}

Case create_wave(ClosureKind closure, double k, double amplitude) {
  Case fluid_case;
  fluid_case.closure = closure;
  fluid_case.modes = {{k, amplitude}};
  return fluid_case;
}

void test_evaluate_matches_mode_coefficients() {
  const std::size_t cells = 24;
  const double k = 0.4;
  Field n(cells), u(cells), p(cells), h(cells), q(cells), dq(cells);
  const auto angle = [&](std::size_t i) { return 2 * pi * double(i) / double(cells); };
  for (std::size_t i = 0; i < cells; ++i) {
    n[i] = 1 + 0.1 * std::cos(angle(i));
    p[i] = 1 + 0.2 * std::cos(angle(i));
    h[i] = 0.05 * std::sin(angle(i));
  }
  const landau::History history = landau::Closure::learned().start_from_spectrum({1, 1, {{k, 0.1, 0, 0.1}}});
  const landau::Line line{cells, 2 * pi / k, n, u, p};
  landau::Workspace workspace;
  const landau::Report report = landau::evaluate(history, 20, line, h, {q, dq, {}}, workspace);
  expect(report.flags == 0 && report.max_rate > 12 * k && report.signal_speed >= std::sqrt(3), "the report");

  std::vector<landau::Coefficients> coefficients;
  landau::coefficients(history, 20, {k}, coefficients);
  const landau::ModeRates rates = coefficients[0].apply(0.1, 0, 0.2, {0, -0.05});
  expect(coefficients[0].correction[0] != 0, "the wave has a correction");
  for (std::size_t i = 0; i < cells; ++i) {
    expect(std::abs((rates.heat_flux_gradient * std::polar(1.0, angle(i))).real() - dq[i]) < 1e-12, "dq/dx by mode");
  }

  expect_error("overlaps", [&] { landau::evaluate(history, 1, line, h, {{}, {}, h}, workspace); });
  expect_error("NULL", [&] { landau::evaluate(history, 1, line, {}, {}, workspace); });
  expect_error("damaged", [&] { landau::evaluate({}, 1, line, h, {}, workspace); });
  expect_error("24 values for 25", [&] { landau::Closure::linear().start({25, 1, n, u, p}); });
  expect_error("no heat-flux closure", [] { landau::Closure::learned(landau::Model("single-mode")); });
  p[3] = -1;
  expect_error("`pressure` in cell 3", [&] { landau::Closure::linear().start(line); });
}

void test_ion_sound_speed_matches_kinetic_theory() {
  for (const ClosureKind closure : {ClosureKind::linear, ClosureKind::learned}) {
    for (const double k : {0.1, 0.5}) {
      Case fluid_case = create_wave(closure, k, 1e-3);
      fluid_case.ion_mass = 1836;
      fluid_case.is_ion_sound = true;
      fluid_case.cell_count = 16;
      // The kinetic root for cold ions, to first order in m/M. W vanishes every half period.
      const double half_period = pi * std::sqrt(1836 * (1 + k * k)) / k, step = half_period / 2000;
      const Field energy = run_fluid(fluid_case, 2 * half_period, step).energy;
      const auto find_minimum = [&](int first_index) {
        return std::min_element(&energy[first_index], &energy[first_index + 1990]) - energy.data();
      };
      const double speed = 2000 / double(find_minimum(2000) - find_minimum(0));
      expect(std::abs(speed - 1) < 0.001, "the speed of ion sound over the kinetic one", speed);
      std::printf("ion sound at k = %g: %.4f of the kinetic speed\n", k, speed);
    }
  }
}

void test_hammett_perkins_damping_rate() {
  const Field energy = run_fluid(create_wave(ClosureKind::hammett_perkins, 0.3, 1e-4), 80).energy;
  const auto find_peak = [&](int first_index) {
    return std::max_element(&energy[first_index], &energy[first_index + 30]);
  };
  const double rate = std::log(*find_peak(200) / *find_peak(760)) / (0.2 * double(find_peak(760) - find_peak(200)));
  expect(std::abs(rate - 0.030) < 0.001, "Hammett-Perkins' rate at k = 0.3", rate);
}

void test_energy_conservation() {
  for (const Mode mode : {Mode{0.22, 0.1}, {0.3, 0.15}, {0.35, 0.05}, {0.4, 0.15}, {0.6, 0.15}}) {
    const RunResult line = run_fluid(create_wave(ClosureKind::learned, mode.wavenumber, mode.amplitude), 40);
    expect(line.energy_drift < 1e-4, "the drift in energy", line.energy_drift);
  }
}

void test_galilean_invariance_and_flags() {
  Case shifted = create_wave(ClosureKind::learned, 0.35, 0.1);
  shifted.max_step = 0.02;
  const RunResult at_rest = run_fluid(shifted, 30);
  shifted.shift = 1.5;
  const RunResult moving = run_fluid(shifted, 30);
  const double error = compute_relative_error(moving, at_rest);
  expect(moving.flags == 0 && error < 1e-4, "a Galilean shift", error);
  const auto get_flags = [](const std::function<void(Case &)> &change) {
    Case fluid_case = create_wave(ClosureKind::learned, 0.3, 0.02);
    change(fluid_case);
    return run_fluid(fluid_case, 30).flags;
  };
  expect(get_flags([](Case &) {}) == 0, "no flag");
  expect(get_flags([](Case &fluid_case) { fluid_case.drift = 0.5; }) == landau::DRIFT, "DRIFT");
  expect(get_flags([](Case &fluid_case) { fluid_case.is_travelling = true; }) == landau::TRAVELLING, "TRAVELLING");
  expect((get_flags([](Case &fluid_case) { fluid_case.drives = {{0.3, 0.02, 1.16}}; }) & landau::DRIVEN) != 0,
         "DRIVEN");
  const auto flags = get_flags([](Case &fluid_case) { fluid_case.modes[0].amplitude = 0.8; });
  expect((flags & landau::LARGE_AMPLITUDE) != 0 && (flags & landau::LIMITED) != 0, "LARGE_AMPLITUDE and LIMITED");
}

// On the default grid these need the conduction of the temperature floor. A diverging run throws.
void test_breaking_wave_keeps_pressure_positive() {
  for (const Mode mode : {Mode{0.2049937, 0.6495462}, Mode{0.1702888, 0.6837923}, Mode{0.1923885, 0.686199}}) {
    const RunResult breaking = run_fluid(create_wave(ClosureKind::learned, mode.wavenumber, mode.amplitude), 30);
    expect((breaking.flags & landau::LIMITED) != 0, "a breaking wave is limited");
  }
}

void test_address_space_limit() {
  rlimit original{};
  expect(getrlimit(RLIMIT_AS, &original) == 0, "getrlimit");
  const rlimit limited{rlim_t(1) << 30, original.rlim_max};
  expect(setrlimit(RLIMIT_AS, &limited) == 0, "setrlimit");
  const double one = 1;
  landau::Line line{8, 100, {&one, 0}, {&one, 0}, {&one, 0}};
  const landau::History history = landau::Closure::linear().start(line);
  landau::Workspace workspace;
  // The largest line, and the largest of prime length.
  for (const std::size_t cells : {16777216, 16777213}) {
    line.cells = cells;
    expect_error("out of memory", [&] { landau::Closure::linear().start(line); });
    expect_error("out of memory", [&] { landau::evaluate(history, 0, line, {&one, 0}, {}, workspace); });
  }
  expect(setrlimit(RLIMIT_AS, &original) == 0, "setrlimit");
}

} // namespace

int main() try {
  test_evaluate_matches_mode_coefficients();
  test_ion_sound_speed_matches_kinetic_theory();
  test_hammett_perkins_damping_rate();
  test_energy_conservation();
  test_galilean_invariance_and_flags();
  test_breaking_wave_keeps_pressure_positive();
  test_address_space_limit();
  return failure_count == 0 ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
