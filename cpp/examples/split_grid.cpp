// The tensor closure on a grid that is split over MPI ranks, with FFTW's distributed transform. FFTW is under the
// GPL, and only this example links it.
//
//   make build/split_grid && mpirun -n 4 build/split_grid
//
// Prints the largest change of a moment, and the largest difference from the serial `advance`. Fails if that
// difference exceeds rounding error.
#define OMPI_SKIP_MPICXX
#include <fftw3-mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include <landau.hpp>

namespace {

// FFTW gives the last of 4 ranks no cells.
constexpr std::ptrdiff_t x_count = 9, y_count = 20;
constexpr std::ptrdiff_t y_mode_count = y_count / 2 + 1;
constexpr std::ptrdiff_t field_count = 6, moment_count = 10;
constexpr int step_count = 20;
constexpr double dt = 0.02;
constexpr double max_rounding_error = 1e-12;

/// FFTW's transform of the closure's six fields. A rank holds a range of x in space, and of k_y in the spectra.
class DistributedTransform {
public:
  std::ptrdiff_t row_count = 0, first_row = 0;
  std::vector<std::int64_t> mode_indices;

  DistributedTransform() {
    const std::ptrdiff_t shape[] = {x_count, y_count}, mode_shape[] = {x_count, y_mode_count};
    const std::ptrdiff_t block = FFTW_MPI_DEFAULT_BLOCK;
    std::ptrdiff_t column_count = 0, first_column = 0;
    const std::ptrdiff_t complex_count = fftw_mpi_local_size_many_transposed(
        2, mode_shape, field_count, block, block, MPI_COMM_WORLD, &row_count, &first_row, &column_count, &first_column);
    buffer_.resize(2 * complex_count);
    auto *spectra = reinterpret_cast<fftw_complex *>(buffer_.data());
    forward_ = fftw_mpi_plan_many_dft_r2c(2, shape, field_count, block, block, buffer_.data(), spectra, MPI_COMM_WORLD,
                                          FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_OUT);
    inverse_ = fftw_mpi_plan_many_dft_c2r(2, shape, field_count, block, block, spectra, buffer_.data(), MPI_COMM_WORLD,
                                          FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_IN);
    for (std::ptrdiff_t y = first_column; y < first_column + column_count; y++) {
      for (std::ptrdiff_t x = 0; x < x_count; x++) {
        mode_indices.insert(mode_indices.end(), {x, y, 0});
      }
    }
  }
  DistributedTransform(const DistributedTransform &) = delete;
  DistributedTransform &operator=(const DistributedTransform &) = delete;
  ~DistributedTransform() {
    fftw_destroy_plan(forward_);
    fftw_destroy_plan(inverse_);
  }

  std::size_t get_mode_count() const { return mode_indices.size() / 3; }

  /// Returns this rank's spectra, which `transform_inverse` then reads.
  landau::Span<double> transform_forward(const std::vector<double> &fields) {
    for (std::ptrdiff_t row = 0; row < row_count; row++) {
      std::copy_n(&fields[row * row_length], row_length, &buffer_[row * padded_row_length]);
    }
    fftw_execute(forward_);
    return {buffer_.data(), 2 * field_count * get_mode_count()};
  }

  void transform_inverse(std::vector<double> &fields) {
    fftw_execute(inverse_);
    for (std::ptrdiff_t row = 0; row < row_count; row++) {
      std::copy_n(&buffer_[row * padded_row_length], row_length, &fields[row * row_length]);
    }
  }

private:
  // FFTW pads each real row to the length of its transform.
  static constexpr std::ptrdiff_t row_length = field_count * y_count;
  static constexpr std::ptrdiff_t padded_row_length = 2 * field_count * y_mode_count;
  std::vector<double> buffer_;
  fftw_plan forward_, inverse_;
};

/// Returns some rows of a flowing, anisotropic plasma with a hot spot.
std::vector<double> create_rows(std::ptrdiff_t first_row, std::ptrdiff_t row_count) {
  std::vector<double> moments;
  for (std::ptrdiff_t row = first_row; row < first_row + row_count; row++) {
    for (std::ptrdiff_t column = 0; column < y_count; column++) {
      const double x = double(row) / x_count - 0.4, y = double(column) / y_count - 0.6;
      const double spot = std::exp(-20 * (x * x + x * y + y * y));
      const double density = 1 + 0.2 * spot, velocity = 0.3, pressure = density * (1 + 0.1 * spot);
      moments.insert(moments.end(), {density, density * velocity, 0, 0, pressure + density * velocity * velocity,
                                     0.05 * spot, 0, 1.5 * pressure, 0, pressure});
    }
  }
  return moments;
}

void gather_messages(const double *send, double *receive, std::size_t count) {
  MPI_Allgather(send, int(count), MPI_DOUBLE, receive, int(count), MPI_DOUBLE, MPI_COMM_WORLD);
}

/// Returns the final moments in this rank's rows.
std::vector<double> run_distributed(const landau::TensorClosure &closure, DistributedTransform &transform) {
  landau::TensorRanks ranks{1, gather_messages};
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.rank_count);
  std::vector<double> values = create_rows(transform.first_row, transform.row_count);
  const landau::Moments moments(values.data(), {std::size_t(transform.row_count), y_count, 1},
                                {moment_count * y_count, moment_count, 0, 1});
  std::vector<double> fields(transform.row_count * y_count * field_count);
  std::vector<double> state(closure.get_mode_state_length(transform.get_mode_count()));
  for (int step_index = 0; step_index < step_count; step_index++) {
    // A host's own update of the moments goes between two such steps.
    landau::TensorStep step = closure.begin_step(dt, moments, fields, ranks);
    closure.advance_modes(step, transform.mode_indices, transform.transform_forward(fields), state);
    transform.transform_inverse(fields);
    closure.finish_step(step, fields, moments, ranks);
  }
  return values;
}

/// The largest difference on any rank between its `rows` and the same cells of `grid`. A NaN counts as infinite.
double compute_max_difference(const std::vector<double> &rows, const std::vector<double> &grid,
                              std::ptrdiff_t first_row) {
  double max_difference = 0;
  for (std::size_t index = 0; index < rows.size(); index++) {
    const double difference = std::abs(rows[index] - grid[first_row * y_count * moment_count + index]);
    max_difference = std::max(max_difference, std::isnan(difference) ? HUGE_VAL : difference);
  }
  MPI_Allreduce(MPI_IN_PLACE, &max_difference, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return max_difference;
}

bool compare_with_serial_run(int rank) {
  // Every rank creates the closure of the whole grid.
  const landau::TensorClosure closure({x_count, y_count}, {2.0, 3.0});
  DistributedTransform transform;
  const std::vector<double> rows = run_distributed(closure, transform);

  std::vector<double> grid = create_rows(0, x_count), state = closure.create_state();
  const double change = compute_max_difference(rows, grid, transform.first_row);
  for (int step_index = 0; step_index < step_count; step_index++) {
    closure.advance(dt, grid, state);
  }
  const double difference = compute_max_difference(rows, grid, transform.first_row);
  if (rank == 0) {
    std::printf("%.3e %.3e\n", change, difference);
  }
  return difference <= max_rounding_error;
}

} // namespace

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  bool is_correct = false;
  try {
    is_correct = compare_with_serial_run(rank);
  } catch (const landau::Error &error) {
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return is_correct ? 0 : 1;
}
