// The calls on device arrays, through C++ and C, against the same engine's calls on host arrays.
#include <cmath>
#include <cstdio>
#include <limits>

#include <landau.h>
#include <landau.hpp>

#include "device_array.hpp"

#define EXPECT(condition) expect(condition, #condition, __LINE__)

namespace {

using Doubles = std::vector<double>;
using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t COUNT = 1000;

void expect(bool condition, const std::string &description, int line) {
  if (!condition) {
    throw std::runtime_error("line " + std::to_string(line) + ": expected " + description);
  }
}

template <class Call> bool throws_error(const char *expected_message, Call call) {
  try {
    call();
  } catch (const landau::Error &error) {
    return std::string(error.what()).find(expected_message) != std::string::npos;
  }
  return false;
}

landau::Model open_on_gpu(const char *name, int device = 0) {
  landau::Options options;
  options.engine = "cuda";
  options.device = device;
  return landau::Model(name, options);
}

struct CModel {
  landau_model *model = nullptr;
  explicit CModel(const char *name) {
    landau_options options{};
    options.engine = "cuda";
    EXPECT(landau_model_open(name, &options, &model) == LANDAU_OK);
  }
  CModel(const CModel &) = delete;
  CModel &operator=(const CModel &) = delete;
  ~CModel() { landau_model_free(model); }
};

// n, T, k, A and age, interleaved, with one invalid cell.
Doubles make_cells() {
  Doubles cells;
  for (std::size_t cell = 0; cell < COUNT; ++cell) {
    const double u = static_cast<double>(cell) / COUNT;
    cells.insert(cells.end(), {1 + u, cell == 7 ? -1 : 2 - u, 0.4, 0.01 + 0.2 * u, 90 * u});
  }
  return cells;
}

template <class Cells> Cells view_cells(const double *p) {
  return {{p, 5}, {p + 1, 5}, {p + 2, 0}, {p + 3, 5}, {p + 4, 5}};
}

// Interleaved with a negative stride. The seventh element of each row must stay unchanged.
template <class Out> Out view_outputs(double *first, std::uint8_t *flags) {
  double *p = first + 7 * (COUNT - 1);
  Out out{};
  for (auto *field : {&out.damping_rate, &out.frequency, &out.wave_energy, &out.heating_rate, &out.field_energy_density,
                      &out.kinetic_score}) {
    *field = {p++, -7};
  }
  out.flags = {flags, 2};
  return out;
}

void test_no_context_is_left_current() {
  EXPECT(open_on_gpu("damping").damping({1, 1, 0.5}).damping_rate > 0.15);
  void *context = &context;
  EXPECT(driver::call("cuCtxGetCurrent", &context) == 0 && context == nullptr);
}

void test_query_matches_host(const landau::Model &model, const CModel &c, const Stream &stream) {
  const Doubles cells = make_cells(), initial_values(7 * COUNT, -1);
  Doubles expected = initial_values;
  Bytes flags(2 * COUNT, 99);
  const DeviceArray in(cells, stream), out(initial_values, stream), c_out(initial_values, stream);
  const DeviceArray out_flags(flags, stream), c_flags(flags, stream);
  model.damping(COUNT, view_cells<landau::Cells>(cells.data()),
                view_outputs<landau::DampingArrays>(expected.data(), flags.data()));
  EXPECT(expected != initial_values && flags[2UL * 7] == landau::INVALID);

  landau::cuda::damping(model, COUNT, view_cells<landau::Cells>(in.data()),
                        view_outputs<landau::DampingArrays>(out.data(), out_flags.data()), stream.get());
  EXPECT(out.read() == expected && out_flags.read() == flags);
  const auto c_cells = view_cells<landau_cells>(in.data());
  const auto c_outputs = view_outputs<landau_damping>(c_out.data(), c_flags.data());
  EXPECT(landau_query_damping_on_device(c.model, COUNT, &c_cells, &c_outputs, stream.get()) == LANDAU_OK);
  EXPECT(c_out.read() == expected && c_flags.read() == flags);
}

template <class States> States view_states(double *p) { return {{p, 4}, {p + 1, 4}, {p + 2, 4}}; }

void test_advance_matches_host(const landau::Model &model, const CModel &c, const Stream &stream) {
  const Doubles cells = make_cells();
  Doubles expected(4 * COUNT);
  const DeviceArray in(cells, stream), state(expected, stream);
  const double *p = cells.data(), *d = in.data();
  for (const double step : {10.0, 70.0}) {
    model.advance(COUNT, step, {{p, 5}, {p + 1, 5}, {p + 2, 0}, {p + 3, 0}},
                  view_states<landau::WaveStates>(expected.data()), {{&expected[3], 4}});
  }
  landau::cuda::advance(model, COUNT, 10, {{d, 5}, {d + 1, 5}, {d + 2, 0}, {d + 3, 0}},
                        view_states<landau::WaveStates>(state.data()), {}, stream.get());
  landau_step_cells c_cells{};
  c_cells.density = {d, 5};
  c_cells.temperature = {d + 1, 5};
  c_cells.wavenumber = {d + 2, 0};
  c_cells.injected_energy = {d + 3, 0};
  const auto c_states = view_states<landau_wave_states>(state.data());
  landau_step_results results{};
  results.heat = {state.data() + 3, 4};
  EXPECT(landau_advance_on_device(c.model, COUNT, 70, &c_cells, &c_states, &results, stream.get()) == LANDAU_OK);
  EXPECT(expected[3] > 0 && state.read() == expected);
  EXPECT(landau_advance_on_device(c.model, COUNT, -1, &c_cells, &c_states, &results, nullptr) == LANDAU_INPUT_ERROR);
}

void test_predict_matches_host(const Stream &stream) {
  const landau::Model model = open_on_gpu("single-mode");
  const Doubles temperatures{0.7, 99}, times{0, 13.7, 1e3, -1, std::numeric_limits<double>::quiet_NaN()};
  const Doubles expected = model.predict({0.7}, {0, 13.7});
  const DeviceArray cases(temperatures, stream), device_times(times, stream), out(Doubles(10), stream),
      c_out(Doubles(10), stream);
  landau::cuda::predict(model, 2, cases.data(), 5, device_times.data(), out.data(), stream.get());
  const CModel c("single-mode");
  EXPECT(landau_predict_on_device(c.model, 2, cases.data(), 5, device_times.data(), c_out.data(), stream.get()) ==
         LANDAU_OK);
  for (const Doubles &actual : {out.read(), c_out.read()}) {
    for (std::size_t j = 0; j < actual.size(); ++j) {
      EXPECT(j < 2 ? actual[j] == expected[j] : std::isnan(actual[j]));
    }
  }
  landau::cuda::predict(model, 0, nullptr, 5, device_times.data(), nullptr);
  EXPECT(
      throws_error("overlaps", [&] { landau::cuda::predict(model, 2, cases.data(), 5, out.data() + 5, out.data()); }));
  EXPECT(throws_error("NULL", [&] { landau::cuda::predict(model, 2, nullptr, 5, device_times.data(), out.data()); }));
  EXPECT(throws_error("no damping rates", [&] { landau::cuda::damping(model, 0, {}, {}); }));
}

void test_invalid_arguments_throw(const landau::Model &model, const Stream &stream) {
  const DeviceArray in(make_cells(), stream), out(Doubles(COUNT), stream);
  const auto cells = view_cells<landau::Cells>(in.data());
  landau::cuda::damping(model, 0, {}, {});
  EXPECT(throws_error("need the `cuda` engine",
                      [&] { landau::cuda::damping(landau::Model(), COUNT, cells, {out.data()}); }));
  EXPECT(throws_error("overlaps", [&] { landau::cuda::damping(model, COUNT, cells, {in.data()}); }));
  EXPECT(throws_error("not over temperature",
                      [&] { landau::cuda::predict(model, 1, in.data(), 1, in.data(), out.data()); }));
  EXPECT(throws_error("no CUDA device 1000", [] { open_on_gpu("damping", 1000); }));

  constexpr int PAGEABLE_MEMORY_ACCESS = 88;
  int reads_host_memory = 0;
  EXPECT(driver::call("cuDeviceGetAttribute", &reads_host_memory, PAGEABLE_MEMORY_ACCESS, 0) == 0);
  if (reads_host_memory == 0) {
    Doubles on_host(COUNT);
    EXPECT(throws_error("`damping_rate` is not all in memory",
                        [&] { landau::cuda::damping(model, COUNT, cells, {on_host}); }));
  }
}

} // namespace

int main() try {
  test_no_context_is_left_current();
  const Stream stream;
  const landau::Model model = open_on_gpu("damping");
  const CModel c("damping");
  test_query_matches_host(model, c, stream);
  test_advance_matches_host(model, c, stream);
  test_predict_matches_host(stream);
  test_invalid_arguments_throw(model, stream);
  std::puts("device arrays: passed");
} catch (const std::exception &error) {
  std::fprintf(stderr, "device arrays: %s\n", error.what());
  return 1;
}
