// A GPU code's query: its cells stay in device memory, and the call is enqueued on its own stream.
//
//   nvcc -std=c++17 device_cells.cu $(pkg-config --cflags --libs landau)
#include <algorithm>
#include <cmath>
#include <cstdio>

#include <landau.hpp>

#include "device_array.hpp"

int main() try {
  constexpr std::size_t CELL_COUNT = 100000;
  // The host's state: n and T, interleaved by cell. Every cell holds the same wave: k, A and age.
  std::vector<double> state(2 * CELL_COUNT);
  for (std::size_t cell = 0; cell < CELL_COUNT; ++cell) {
    state[2 * cell] = 1;
    state[2 * cell + 1] = 0.5 + static_cast<double>(cell) / CELL_COUNT;
  }
  const std::vector<double> wave{0.4, 0.15, 25};

  landau::Options options;
  options.engine = "cuda";
  const landau::Model model("damping", options);
  const Stream stream;
  const DeviceArray device_state(state, stream), device_wave(wave, stream);
  const DeviceArray gamma(std::vector<double>(CELL_COUNT), stream);

  const double *n = device_state.data(), *k = device_wave.data();
  landau::cuda::damping(model, CELL_COUNT, {{n, 2}, {n + 1, 2}, {k, 0}, {k + 1, 0}, {k + 2, 0}}, {gamma.data()},
                        stream.get());
  // A host's own kernels would use gamma here, in the same stream.

  const std::vector<double> rates = gamma.read();
  const landau::Model cpu_model;
  double max_error = 0;
  std::puts("temperature,damping_rate");
  for (std::size_t cell = 0; cell < CELL_COUNT; cell += CELL_COUNT / 10) {
    const double temperature = state[2 * cell + 1];
    std::printf("%.2f,%.6f\n", temperature, rates[cell]);
    const double error =
        std::abs(rates[cell] - cpu_model.damping({1, temperature, wave[0], wave[1], wave[2]}).damping_rate);
    max_error = std::max(std::isnan(error) ? INFINITY : error, max_error);
  }
  std::fprintf(stderr, "the maximum difference from the CPU is %.1e\n", max_error);
  return max_error <= 2e-5 ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
