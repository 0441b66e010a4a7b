// Queries both engines for the Landau damping of a million different cells, in SI units.
//
// Usage: million_cells KINETIC.csv K A, where the file is `landau solve --mode K:A`'s output.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include <landau.hpp>

namespace {

constexpr std::size_t count = 1000000;
constexpr double charge = 1.602176634e-19, mass = 9.1093837139e-31, epsilon0 = 8.8541878188e-12;

// The host's own layout: one struct for each cell.
struct Cell {
  double density, temperature, wavenumber, amplitude, age;
  double plasma_frequency, initial_energy; // The scales of the outputs, for the comparison.
};
constexpr std::ptrdiff_t stride = sizeof(Cell) / sizeof(double);

std::vector<Cell> sample_cells() {
  std::mt19937_64 engine(1);
  const auto sample_uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(engine);
  };
  std::vector<Cell> cells(count);
  for (Cell &cell : cells) {
    cell.density = std::pow(10, sample_uniform(6, 20));
    cell.temperature = std::pow(10, sample_uniform(0, 4)); // eV
    cell.plasma_frequency = charge * std::sqrt(cell.density / (mass * epsilon0));
    const double debye_length = std::sqrt(cell.temperature * charge / mass) / cell.plasma_frequency;
    const double k = sample_uniform(0.2, 1);
    cell.wavenumber = k / debye_length;
    cell.amplitude = sample_uniform(0, std::min(k, 0.5));
    cell.age = sample_uniform(0, 60) / cell.plasma_frequency;
    cell.initial_energy = std::pow(charge * cell.density * cell.amplitude / cell.wavenumber, 2) / (4 * epsilon0);
  }
  return cells;
}

using Outputs = std::array<std::vector<double>, 5>;

Outputs time_query(const landau::Model &model, const std::vector<Cell> &cells) {
  Outputs out;
  out.fill(std::vector<double>(count));
  std::vector<std::uint8_t> flags(count);

  const auto start = std::chrono::steady_clock::now();
  const Cell &c = cells[0];
  model.damping(count,
                {{&c.density, stride},
                 {&c.temperature, stride},
                 {&c.wavenumber, stride},
                 {&c.amplitude, stride},
                 {&c.age, stride}},
                {out[0], out[1], out[2], out[3], out[4], flags});
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;

  const auto flagged_count = std::count_if(flags.begin(), flags.end(), [](auto flag) { return flag != 0; });
  std::printf("  %-6s %8.1f ns per cell, %td cells flagged\n", model.engine().c_str(), time.count() / count,
              flagged_count);
  return out;
}

// Unlike std::max, this propagates a NaN in either argument.
double max_or_nan(double a, double b) { return std::isnan(a) || a >= b ? a : b; }

// Prints the maximum difference between the engines, relative to each output's maximum value.
bool compare_engines(const std::vector<Cell> &cells, const Outputs &table, const Outputs &ort) {
  const std::array names{"damping_rate", "frequency", "wave_energy", "heating_rate", "field_energy_density"};
  bool agree = true;
  for (std::size_t output = 0; output < names.size(); ++output) {
    double difference = 0, scale = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double rate = cells[i].plasma_frequency, energy = cells[i].initial_energy;
      const double unit = std::array{rate, rate, energy, rate * energy, energy}[output];
      difference = max_or_nan(difference, std::abs(table[output][i] - ort[output][i]) / unit);
      scale = max_or_nan(scale, std::abs(ort[output][i]) / unit);
    }
    std::printf("  %-21s %.1e\n", names[output], difference / scale);
    agree = agree && difference / scale <= 2e-4;
  }
  return agree;
}

// The relative L2 error of the model's W(t).
double measure_kinetic_error(const landau::Model &model, const char *path, double k, double amplitude) {
  std::ifstream file(path);
  std::string header;
  std::getline(file, header);
  std::vector<double> times, kinetic;
  char comma = 0;
  for (double t = 0, w = 0; file >> t >> comma >> w;) {
    times.push_back(t);
    kinetic.push_back(w);
  }
  // Extraction stops early at a value such as `nan`.
  if (times.empty() || !file.eof()) {
    throw std::runtime_error(std::string("no complete kinetic run in ") + path);
  }
  const std::vector<double> actual = model.predict({1, k, amplitude}, times);
  double difference = 0, size = 0;
  for (std::size_t j = 0; j < times.size(); ++j) {
    difference += std::pow(actual[j] - kinetic[j], 2);
    size += std::pow(kinetic[j], 2);
  }
  return std::sqrt(difference / size);
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 4) {
    throw std::runtime_error("usage: million_cells KINETIC.csv K A");
  }
  const std::array models{landau::Model("damping", {"table", "si-ev"}), landau::Model("damping", {"ort", "si-ev"})};
  const std::vector<Cell> cells = sample_cells();
  std::printf("Time for all outputs of %zu scattered cells, on one core:\n", count);
  const Outputs table = time_query(models[0], cells), ort = time_query(models[1], cells);

  std::puts("Agreement: the engines' maximum difference, over each output's scale:");
  bool is_accurate = compare_engines(cells, table, ort);

  std::printf("Error in W(t) against a kinetic run at k = %s, A = %s:\n", argv[2], argv[3]);
  for (const landau::Model &model : models) {
    const double error = measure_kinetic_error(model, argv[1], std::stod(argv[2]), std::stod(argv[3]));
    std::printf("  %-6s %.1e\n", model.engine().c_str(), error);
    is_accurate = is_accurate && error <= 3e-3;
  }
  return is_accurate ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
