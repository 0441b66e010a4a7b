// One line split over MPI ranks: a heat pulse spreads along a flux tube with unequal cells, a density profile
// and collisions. The host supplies the all-gather, so the library links no MPI.
//
//   make build/split_line && mpirun -n 3 build/split_line [periodic|wall|open]
//
// Prints the final pressure in each cell. Fails if it differs from a serial run's by more than rounding.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include <landau.hpp>

namespace {

constexpr int total_cell_count = 200;
constexpr int step_count = 100;
constexpr double dt = 0.002;
constexpr double max_rounding_error = 1e-12;
constexpr double tau = 6.283185307179586;

int get_first_cell(int rank, int rank_count) { return rank * total_cell_count / rank_count; }

void gather_messages(const double *send, double *receive, std::size_t count) {
  const int length = static_cast<int>(count);
  MPI_Allgather(send, length, MPI_DOUBLE, receive, length, MPI_DOUBLE, MPI_COMM_WORLD);
}

/// Returns the final pressure in this rank's cells.
std::vector<double> run_segment(const std::string &boundary, int rank, int rank_count) {
  std::vector<double> widths, density, velocity, pressure, area;
  for (int cell = get_first_cell(rank, rank_count); cell < get_first_cell(rank + 1, rank_count); cell++) {
    const double position = (cell + 0.5) / total_cell_count;
    widths.push_back((1 + 0.3 * std::sin(tau * position)) / total_cell_count);
    density.push_back(1 + 0.5 * std::cos(tau * position));
    velocity.push_back(0.1 * std::sin(tau * position));
    pressure.push_back(density.back() * (1 + 0.02 * std::exp(-std::pow((position - 0.4) / 0.05, 2))));
    area.push_back(1 + 0.2 * std::cos(2 * tau * position));
  }

  // Each rank passes its own cells, and the boundaries of the whole line.
  landau::LineOptions options{widths.size(), widths, boundary};
  options.rank = rank;
  options.rank_count = rank_count;
  const landau::LineClosure closure(options);
  std::vector<double> state = closure.create_state();

  const double collision_rate = 2;
  landau::LineStepInputs inputs{density, velocity, pressure};
  inputs.collision_rate = {&collision_rate, 0};
  inputs.area = area;
  inputs.all_gather = gather_messages;
  for (int step = 0; step < step_count; step++) {
    // A host's own step of the density, velocity and pressure goes between two such calls.
    closure.advance(dt, inputs, state);
  }
  return pressure;
}

/// Returns the whole line on rank 0.
std::vector<double> gather_line(const std::vector<double> &segment, int rank_count) {
  std::vector<int> offsets(rank_count), counts(rank_count);
  for (int rank = 0; rank < rank_count; rank++) {
    offsets[rank] = get_first_cell(rank, rank_count);
    counts[rank] = get_first_cell(rank + 1, rank_count) - offsets[rank];
  }
  std::vector<double> line(total_cell_count);
  MPI_Gatherv(segment.data(), static_cast<int>(segment.size()), MPI_DOUBLE, line.data(), counts.data(), offsets.data(),
              MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return line;
}

/// Prints `pressure`, and returns whether it matches `serial_pressure`.
bool report_result(const std::vector<double> &pressure, const std::vector<double> &serial_pressure) {
  std::vector<double> errors(total_cell_count);
  for (int cell = 0; cell < total_cell_count; cell++) {
    std::printf("%.17g\n", pressure[cell]);
    errors[cell] = std::abs(pressure[cell] / serial_pressure[cell] - 1);
  }
  std::fprintf(stderr, "maximum relative difference from the serial run: %.1e\n",
               *std::max_element(errors.begin(), errors.end()));
  return std::all_of(errors.begin(), errors.end(), [](double error) { return error <= max_rounding_error; });
}

} // namespace

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, rank_count = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  bool is_correct = true;
  try {
    const std::string boundary = argc > 1 ? argv[1] : "wall";
    const std::vector<double> pressure = gather_line(run_segment(boundary, rank, rank_count), rank_count);
    is_correct = rank != 0 || report_result(pressure, run_segment(boundary, 0, 1));
  } catch (const landau::Error &error) {
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return is_correct ? 0 : 1;
}
