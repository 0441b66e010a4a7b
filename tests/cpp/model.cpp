// landau::Model through the public header: conversions, views and exceptions.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include <landau.hpp>

namespace {

int pass_count = 0, failure_count = 0;

void check(bool condition, const char *description) {
  ++(condition ? pass_count : failure_count);
  if (!condition) {
    std::printf("FAILED: %s\n", description);
  }
}

template <class Call> void check_throws(const std::string &cause, Call call) {
  try {
    call();
    check(false, cause.c_str());
  } catch (const landau::Error &error) {
    check(std::string(error.what()).find(cause) != std::string::npos, error.what());
  }
}

void test_array_query_matches_one_cell(const landau::Model &model) {
  const std::vector<double> state{1, 9, 2, 9, 4, 9}, age{5, 10, 20};
  const double temperature = 1.5, k = 0.4, amplitude = 0.1;
  std::vector<double> out(18);
  std::vector<std::uint8_t> flags(3, 9);
  model.damping(3, {{&state[4], -2}, {&temperature, 0}, {&k, 0}, {&amplitude, 0}, age},
                {{&out[0], 6}, {&out[1], 6}, {&out[2], 6}, {&out[3], 6}, {&out[4], 6}, flags, {&out[5], 6}});
  for (std::size_t i = 0; i < 3; ++i) {
    const landau::Damping d = model.damping({state[4 - 2 * i], temperature, k, amplitude, age[i]});
    const std::vector<double> expected{d.damping_rate,         d.frequency,    d.wave_energy, d.heating_rate,
                                       d.field_energy_density, d.kinetic_score};
    check(std::equal(expected.begin(), expected.end(), &out[6 * i]) && flags[i] == d.flags, "strided arrays");
  }
  check(std::abs(model.damping({1, 1, 0.5}).damping_rate - 0.153359466910) < 1e-6, "the Landau root");
  check(model.damping({-1, 1, 0.5}).flags == landau::INVALID, "an invalid cell is flagged");
  check(model.damping({1, 1, 0.38, 0.12, 200}).flags == landau::EXTRAPOLATED,
        "an age beyond the trained range is flagged");
}

void test_advance_matches_query(const landau::Model &model) {
  const double initial_energy = model.damping({1, 1, 0.4, 0.1, 0}).wave_energy, one = 1, k = 0.4;
  landau::WaveState cell_state, array_state;
  const landau::Advanced result = model.advance(25, {1, 1, k, initial_energy}, cell_state);
  check(std::abs(cell_state.energy / model.damping({1, 1, k, 0.1, 25}).wave_energy - 1) < 1e-3, "advance");
  double heat = 0, score = 0;
  model.advance(1, 25, {&one, &one, &k, &initial_energy},
                {&array_state.energy, &array_state.weighted_age, &array_state.weighted_decay}, {&heat, &score});
  check(heat == result.heat && score == result.kinetic_score && array_state.weighted_age == cell_state.weighted_age &&
            array_state.weighted_decay == cell_state.weighted_decay,
        "advance on arrays");

  const double power = 1e-20, steady_energy = power / (2 * model.damping({1, 1, k}).damping_rate);
  landau::WaveState driven;
  model.advance(1e6, {1, 1, k, 0, power}, driven);
  check(std::abs(driven.energy / steady_energy - 1) < 1e-9, "a steady drive gives P/2 gamma");
}

void test_concurrent_queries(const landau::Model &model) {
  const double expected = model.damping({1, 1, 0.4, 0.1, 20}).heating_rate;
  std::vector<int> match_counts(4);
  std::vector<std::thread> threads;
  threads.reserve(match_counts.size());
  for (int &count : match_counts) {
    threads.emplace_back([&] {
      for (int call = 0; call < 100; ++call) {
        count += model.damping({1, 1, 0.4, 0.1, 20}).heating_rate == expected;
      }
    });
  }
  for (std::thread &thread : threads) {
    thread.join();
  }
  check(match_counts == std::vector<int>(4, 100), "threads");
}

void test_errors_throw(const landau::Model &model) {
  std::vector<double> a(4, 1.0), b(4), too_short(2), empty;
  check_throws("no-such-model", [] { const landau::Model missing("no-such-model"); });
  check_throws("`name` contains a NUL", [] { const landau::Model truncated(std::string("damping\0x", 9)); });
  check_throws("unknown engine", [] { const landau::Model invalid("damping", {"\xff"}); });
  check_throws("unknown units", [] { const landau::Model invalid("damping", {"", "furlongs"}); });
  check_throws("mass", [] { const landau::Model invalid("damping", {"", "", 1, -1, 1}); });
  check_throws("not an ONNX file", [] { landau::Model::from_bytes("\xff\xff\xff", 3); });
  check_throws("no damping rates", [] { landau::Model("single-mode").damping({1, 1, 0.3}); });
  check_throws("`temperature` is NULL", [&] { model.damping(4, {a, {}, a}, {b}); });
  check_throws("`damping_rate` has 2 values for 4 cells", [&] { model.damping(4, {a, a, a}, {too_short}); });
  check_throws("`amplitude` has 0 values", [&] { model.damping(4, {a, a, a, empty}, {b}); });
  check_throws("stride 0", [&] { model.damping(4, {a, a, a}, {{b.data(), 0}}); });
  check_throws("overlaps `density`", [&] { model.damping(4, {a, a, a}, {a}); });
  check_throws("overlaps `damping_rate`", [&] { model.damping(4, {a, a, a}, {b, b}); });
  model.damping(0, {empty, empty, empty}, {empty});
}

void test_open_from_memory() {
  std::ifstream file("models/single-mode.onnx", std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const landau::Model model = landau::Model::from_bytes(bytes.data(), bytes.size());
  check(model.hash() == landau::Model("single-mode").hash() && model.hash().size() == 64, "the hash");
  // W(0) = (L/2)(A/k)².
  check(std::abs(model.predict({1.2}, {0.0, 1.0})[0] / 0.18318324510727669 - 1) < 1e-4, "predict");
}

void test_predict_reports_flags(const landau::Model &model) {
  std::uint8_t flags = 255;
  model.predict({1, 0.38, 0.12}, {0.0, 10.0}, &flags);
  check(flags == 0, "predict inside the trained range");
  model.predict({1, 0.38, 0.12}, {0.0, 200.0}, &flags);
  check(flags == landau::EXTRAPOLATED, "predict outside the trained range");
}

void test_find_wavenumber_inverts_frequency(const landau::Model &model) {
  const double frequency = model.damping({2, 3, 0.3}).frequency;
  check(std::abs(model.find_wavenumber(2, 3, frequency) - 0.3) < 1e-6, "find_wavenumber");
  check_throws("frequency", [&] { model.find_wavenumber(2, 3, 1); });
}

void test_positional_initialiser_order() {
  const landau::Damping damping{1, 2, 3, 4, 5, 6, 7};
  const landau::StepCell cell{1, 2, 3, 4};
  check(damping.kinetic_score == 6 && damping.flags == 7 && cell.injected_energy == 4, "positional initialisers");
  check(landau::Case{}.temperature == 1, "the default temperature of a case");
}

long read_peak_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  long size = 0;
  status >> size;
  return size;
}

// This must run before anything else has raised the peak.
void test_default_model_peak_memory() {
  const long before = read_peak_kibibytes();
  const landau::Model model;
  const long added = read_peak_kibibytes() - before;
  std::printf("opening the default model takes %.1f MiB\n", static_cast<double>(added) / 1024);
  check(added > 0 && added < 8L * 1024, "the memory of the default model");
}

} // namespace

int main() {
  test_default_model_peak_memory();
  for (const char *engine : {"table", "ort"}) {
    const landau::Model model("damping", {engine});
    check(model.engine() == engine, "the engine's name");
    test_array_query_matches_one_cell(model);
    test_advance_matches_query(model);
    test_predict_reports_flags(model);
    test_find_wavenumber_inverts_frequency(model);
    test_concurrent_queries(model);
    test_errors_throw(model);
  }
  test_open_from_memory();
  test_positional_initialiser_order();
  std::printf("model: %d passed, %d failed\n", pass_count, failure_count);
  return failure_count == 0 ? 0 : 1;
}
