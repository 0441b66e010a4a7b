// Prints the bits of every call's results, as calls.c and calls.f90 do. Usage: calls MODEL_OVER_T
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <landau.hpp>

namespace {

template <class... Values> void print_bits(Values... values) {
  for (const double value : {static_cast<double>(values)...}) {
    std::int64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    std::printf("%" PRId64 "\n", bits);
  }
}

template <class Call> void print_failure(Call call) {
  try {
    call();
    print_bits(0);
  } catch (const landau::Error &error) {
    print_bits(std::strlen(error.what()) > 0);
  }
}

void call_model(const char *name) {
  const landau::Model model("damping", {"", "", 2, 3, 5});
  const auto d = model.damping({4, 2, 0.5, 0.125, 10});
  print_bits(d.damping_rate, d.frequency, d.wave_energy, d.heating_rate, d.field_energy_density, d.kinetic_score,
             d.flags);
  landau::WaveState state{0.25, 0.5, 0.125};
  const auto step = model.advance(3, {4, 2, 0.5, 0.0625}, state);
  print_bits(state.energy, state.weighted_age, state.weighted_decay, step.heat, step.kinetic_score, step.flags);
  for (const double temperature : {0.6, 1.4}) {
    const auto energy = landau::Model(name).predict({temperature}, {0, 8, 20});
    print_bits(energy[0], energy[1], energy[2]);
  }
}

void call_closure() {
  constexpr int cells = 16;
  const auto closure = landau::Closure::learned();
  std::vector<double> n(cells), u(cells), p(cells), h(cells), a(cells), b(cells), c(cells);
  for (int i = 0; i < cells; i++) {
    n[i] = 1 + (std::abs(i - 8) - 4) / 64.0, u[i] = (n[i] - 1) / 128, p[i] = n[i] + u[i], h[i] = i / 1024.0;
  }
  const landau::Line line{cells, 18, n, u, p, 0.001};
  landau::Workspace workspace;
  auto history = closure.start(line);
  auto report = landau::evaluate(history, 5, line, h, {a, b, c}, workspace);
  print_bits(history.size(), a[3], b[3], c[3], report.max_rate, report.signal_speed, report.flags);

  history =
      closure.start_from_spectrum({1.5, 2, {{0.375, {0.125, 0.0625}, 0.001953125, {0.1640625, 0.0859375}}}, 0.015625});
  std::vector<landau::Coefficients> modes;
  report = landau::coefficients(history, 20, {0.375}, modes);
  const auto &m = modes.at(0);
  const auto r = m.apply(0.0625, {0, 0.03125}, 0.25, {0.015625, 0.5});
  print_bits(m.temperature, m.heat_flux_gradient[1], m.h_rate[1], m.correction[1], m.limiter[1], report.max_rate);
  print_bits(r.heat_flux_gradient.real(), r.heat_flux_gradient.imag(), r.h_rate.real(), r.h_rate.imag(), r.flags);
}

// Passes `x` to each call that computes. It prints 1 for a call that fails.
void pass_value(const landau::Model &model, double x) {
  const double one = 1, half = 0.5;
  double k = 0, energy = 0, heat = 0, wave[3] = {x}, q[8] = {};
  landau::WaveState state{x};
  const auto d = model.damping({1, 1, 0.5, x, 10});
  const auto step = model.advance(3, {1, 1, 0.5}, state);
  model.damping(1, {&one, &one, &half, &x}, {{}, {}, &energy});
  model.advance(1, 3, {&one, &one, &half}, {wave, wave + 1, wave + 2}, {&heat});
  print_bits(d.wave_energy, d.flags, step.heat, step.flags, energy, heat);
  print_failure([&] { k = model.find_wavenumber(1, x, 1.25); });
  print_failure([&] { energy = model.predict({1, 0.5, x}, {1.0}).at(0); });

  print_failure([&] { landau::Closure::linear({"", "", x, 1, 1}); });
  const auto closure = landau::Closure::linear();
  landau::Line line{8, 18, {&one, 0}, {&half, 0}, {&one, 0}, x};
  print_failure([&] { closure.start(line); });
  print_failure([&] { closure.start_from_spectrum({1, 1, {}, x}); });
  line.ion_velocity = 0;
  const auto history = closure.start(line);
  landau::Workspace workspace;
  std::vector<landau::Coefficients> modes;
  print_failure([&] { landau::evaluate(history, 1, line, {&x, 0}, {{}, {}, q}, workspace); });
  print_failure([&] { landau::coefficients(history, x, {half}, modes); });
  landau::coefficients(history, 1, {half}, modes);
  print_bits(k, energy, q[0], modes.at(0).apply(x, 0, 0, 0).h_rate.real());
}

} // namespace

int main(int argc, char **argv) {
  try {
    const landau::Model absent("absent.onnx");
  } catch (const landau::Error &) {
    call_model(argv[argc - 1]);
    call_closure();
    const landau::Model model;
    for (const double x : {0.125, 0x1p-520, 0x1p-1030, HUGE_VAL, double{NAN}}) {
      pass_value(model, x);
    }
    return 0;
  }
  return 1;
}
