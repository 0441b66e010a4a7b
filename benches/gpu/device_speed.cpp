// The `cuda` engine's speed on device arrays: device_speed CURVE_MODEL T_END [CELLS REPEATS].
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include <landau.hpp>

#include "device_array.hpp"

namespace {

using Doubles = std::vector<double>;

// The median time from a call to the end of its work, after one call to warm up.
template <class Call> double measure_median_time(const Stream &stream, int repeats, Call call) {
  Doubles times;
  for (int repeat = 0; repeat <= repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    call();
    stream.wait();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin() + 1, times.end());
  return times[1 + repeats / 2];
}

Doubles sample_uniform(std::size_t count, double low, double high, unsigned seed) {
  std::mt19937_64 engine(seed);
  Doubles values(count);
  std::generate(values.begin(), values.end(), [&] { return std::uniform_real_distribution(low, high)(engine); });
  return values;
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 3 && argc != 5) {
    throw std::runtime_error("usage: device_speed CURVE_MODEL T_END [CELLS REPEATS]");
  }
  const std::size_t count = argc == 5 ? std::stoul(argv[3]) : 1 << 24;
  const int repeats = argc == 5 ? std::max(std::stoi(argv[4]), 1) : 51;
  landau::Options options;
  options.engine = "cuda";
  const landau::Model waves("damping", options), curves(argv[1], options);
  const Stream stream;

  const DeviceArray n(sample_uniform(count, 0.9, 1.1, 1), stream),
      temperature(sample_uniform(count, 0.9, 1.1, 2), stream);
  const DeviceArray k(sample_uniform(count, 0.25, 0.9, 3), stream), amplitude(sample_uniform(count, 0, 0.2, 4), stream);
  const DeviceArray age(sample_uniform(count, 0, 55, 5), stream), gamma(Doubles(count), stream);
  const landau::Cells cells{n.data(), temperature.data(), k.data(), amplitude.data(), age.data()};
  const double query = measure_median_time(
      stream, repeats, [&] { landau::cuda::damping(waves, count, cells, {gamma.data()}, stream.get()); });
  std::printf("gamma of %zu scattered cells: %.3g cells a second (target: 2e10)\n", count,
              static_cast<double>(count) / query);

  constexpr std::size_t CASES = 100, TIMES = 20001;
  const double t_end = std::stod(argv[2]);
  Doubles times(TIMES);
  for (std::size_t j = 0; j < TIMES; ++j) {
    times[j] = t_end * static_cast<double>(j) / (TIMES - 1);
  }
  const DeviceArray cases(sample_uniform(CASES, 0.5, 1.5, 6), stream), device_times(times, stream),
      out(Doubles(CASES * TIMES), stream);
  const double predict = measure_median_time(stream, repeats, [&] {
    landau::cuda::predict(curves, CASES, cases.data(), TIMES, device_times.data(), out.data(), stream.get());
  });
  const Doubles energy = out.read();
  if (!std::all_of(energy.begin(), energy.end(), [](double w) { return w >= 0; })) {
    throw std::runtime_error("the model does not hold these temperatures and times");
  }
  std::printf("%s, %zu cases x %zu times: %.3g ms (target: 0.15 ms)\n", argv[1], CASES, TIMES, 1e3 * predict);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
