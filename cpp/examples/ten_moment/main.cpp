// A two-dimensional ten-moment Maxwell code that runs oblique Langmuir damping, the Weibel instability and a
// reconnecting current sheet, with the tensor closure and with the constant-k0 closure.
//
// Usage: ten_moment [--quick] OUTPUT_DIRECTORY
// It writes CSV files, and exits with 1 if a result of the tensor closure fails its check.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>

#include "problems.hpp"

namespace {

using Column = std::vector<double>;

// One run's time series and final state.
struct Run {
  Column times;
  Column values;
  Plasma plasma;
  std::uint32_t flags;
};

struct Comparison {
  Run kinetic;
  Run constant_k0;
};

void write_csv(const std::filesystem::path &path, const std::string &header, const std::vector<Column> &columns) {
  std::ofstream file(path);
  file.precision(9);
  file << header << '\n';
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      file << columns[column][row] << (column + 1 < columns.size() ? ',' : '\n');
    }
  }
  if (!file.flush()) {
    throw std::runtime_error("cannot write " + path.string());
  }
}

// Runs both closures, and writes the series of measure(plasma) to `path`.
template <class Measure>
Comparison compare_closures(const Problem &problem, Measure measure, const std::filesystem::path &path) {
  const auto record_run = [&](ClosureKind kind) {
    Problem copy = problem;
    Run run{};
    run.flags = run_problem(copy, kind, [&](double time, const Plasma &plasma) {
      run.times.push_back(time);
      run.values.push_back(measure(plasma));
    });
    run.plasma = copy.plasma;
    return run;
  };
  Comparison runs{record_run(ClosureKind::kinetic), record_run(ClosureKind::constant_k0)};
  write_csv(path, "time,tensor_closure,constant_k0",
            {runs.kinetic.times, runs.kinetic.values, runs.constant_k0.values});
  return runs;
}

// The growth rate of the amplitude, between two samples of an energy.
double compute_growth_rate(const Run &run, std::size_t first, std::size_t last) {
  return 0.5 * std::log(run.values[last] / run.values[first]) / (run.times[last] - run.times[first]);
}

// The damping rate between the energy's first maximum after a quarter of the run and its last one.
double compute_damping_rate(const Run &run) {
  std::vector<std::size_t> peaks;
  for (std::size_t step = run.values.size() / 4; step + 1 < run.values.size(); ++step) {
    if (run.values[step] > std::max(run.values[step - 1], run.values[step + 1])) {
      peaks.push_back(step);
    }
  }
  return peaks.size() < 2 ? std::nan("") : -compute_growth_rate(run, peaks.front(), peaks.back());
}

bool report_rate(const char *name, double actual, double constant_k0, double expected) {
  const bool is_accurate = std::abs(actual / expected - 1) < 0.01;
  std::printf("%s: kinetic theory %.5f, tensor closure %.5f (%s), constant k0 %.5f\n", name, expected, actual,
              is_accurate ? "within 1%" : "FAILED", constant_k0);
  return is_accurate;
}

bool run_langmuir(bool is_quick, const std::filesystem::path &directory) {
  const auto measure = [](const Plasma &plasma) { return compute_field_energy(plasma, 0); };
  const auto runs = compare_closures(create_langmuir_wave(is_quick ? 24 : 48), measure, directory / "langmuir.csv");
  return report_rate("Langmuir damping rate", compute_damping_rate(runs.kinetic),
                     compute_damping_rate(runs.constant_k0), langmuir_damping_rate);
}

bool run_weibel(bool is_quick, const std::filesystem::path &directory) {
  const auto measure = [](const Plasma &plasma) { return compute_field_energy(plasma, 3); };
  const auto runs = compare_closures(create_weibel_instability(is_quick ? 20 : 32), measure, directory / "weibel.csv");
  const std::size_t last = runs.kinetic.times.size() - 1;
  return report_rate("Weibel growth rate", compute_growth_rate(runs.kinetic, 3 * last / 4, last),
                     compute_growth_rate(runs.constant_k0, 3 * last / 4, last), weibel_growth_rate);
}

bool run_reconnection(bool is_quick, const std::filesystem::path &directory) {
  const Problem problem = is_quick ? create_current_sheets(40, 4, 5, 20) : create_current_sheets(80, 9, 6, 25);
  const auto [kinetic, constant_k0] =
      compare_closures(problem, compute_reconnected_flux, directory / "reconnection.csv");
  const Grid &grid = problem.plasma.grid;
  std::vector<Column> columns(4);
  for (std::size_t cell = 0; cell < grid.get_cell_count(); ++cell) {
    const auto compute_current = [&](const Plasma &plasma) {
      double current = 0;
      for (const Species &species : plasma.species) {
        current += species.charge_to_mass * species.cells[cell][3];
      }
      return current;
    };
    columns[0].push_back(grid.get_x(cell));
    columns[1].push_back(grid.get_y(cell));
    columns[2].push_back(compute_current(kinetic.plasma));
    columns[3].push_back(compute_current(constant_k0.plasma));
  }
  write_csv(directory / "reconnection_current.csv", "x,y,tensor_closure,constant_k0", columns);
  // The solver's dissipation removes a little field energy. The closures conserve energy.
  const double energy_change = compute_total_energy(kinetic.plasma) / compute_total_energy(problem.plasma) - 1;
  const bool is_valid = kinetic.values.back() > 2 * kinetic.values.front() && std::abs(energy_change) < 0.02;
  std::printf(
      "Reconnected flux: initially %.3f, tensor closure %.3f (%s; energy change %.1e, flags %u), constant k0 %.3f\n",
      kinetic.values.front(), kinetic.values.back(), is_valid ? "at least doubled" : "FAILED", energy_change,
      unsigned(kinetic.flags), constant_k0.values.back());
  return is_valid;
}

} // namespace

int main(int argument_count, char **arguments) {
  const bool is_quick = argument_count > 1 && std::string(arguments[1]) == "--quick";
  if (argument_count != (is_quick ? 3 : 2) || arguments[argument_count - 1][0] == '-') {
    std::fputs("usage: ten_moment [--quick] OUTPUT_DIRECTORY\n", stderr);
    return 2;
  }
  try {
    const std::filesystem::path directory = arguments[argument_count - 1];
    std::filesystem::create_directories(directory);
    bool has_passed = true;
    for (const auto run_case : {run_langmuir, run_weibel, run_reconnection}) {
      has_passed = run_case(is_quick, directory) && has_passed;
    }
    return has_passed ? 0 : 1;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "ten_moment: %s\n", error.what());
    return 1;
  }
}
