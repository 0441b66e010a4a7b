// The query's and advance's time per cell from C++, beside ONNX Runtime on the paper's network.
//
// Usage: query [PAPER.onnx]. Every figure is the best of several runs, in CPU time on one core.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include <landau.hpp>

namespace {

template <class Work> double measure_min_time(Work work, int runs = 5) {
  double min_time = std::numeric_limits<double>::max();
  for (int run = 0; run < runs; ++run) {
    const std::clock_t start = std::clock();
    work();
    min_time = std::min(min_time, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return min_time;
}

enum class Kind { scattered, ordered, out_of_range, invalid, linear };
constexpr std::array kind_names{"scattered", "ordered", "out of range", "half invalid", "linear theory"};

struct Grid {
  std::size_t count;
  std::vector<double> n, T, k, A, age;
  std::array<std::vector<double>, 5> out;
  std::array<std::vector<double>, 3> state;
  std::vector<std::uint8_t> flags;
  Kind kind;

  Grid(std::size_t cells, Kind cell_kind) : count(cells), flags(cells), kind(cell_kind) {
    std::mt19937_64 engine(7);
    for (std::size_t i = 0; i < count; ++i) {
      const auto sample = [&](double low, double high, double waves) {
        const double smooth = 0.5 + 0.5 * std::sin(waves * static_cast<double>(i) / static_cast<double>(count));
        return low + (high - low) * (kind == Kind::ordered ? smooth : std::uniform_real_distribution()(engine));
      };
      const bool is_out_of_range = kind == Kind::out_of_range;
      n.push_back(sample(0.1, 10, 5));
      T.push_back(sample(0.1, 10, 7));
      const double debye = is_out_of_range ? std::pow(10, sample(-3, 1, 0)) : sample(0.2, 1, 11);
      k.push_back(debye * std::sqrt(n[i] / T[i]));
      A.push_back(is_out_of_range ? std::pow(10, sample(-6, 0, 0)) : sample(0, std::min(debye, 0.5), 13));
      age.push_back((is_out_of_range ? std::pow(10, sample(0, 6, 0)) : sample(0, 60, 17)) / std::sqrt(n[i]));
      if (kind == Kind::invalid && engine() % 2 == 0) {
        n[i] = std::numeric_limits<double>::quiet_NaN();
      }
    }
    out.fill(std::vector<double>(count));
    state.fill(std::vector<double>(count));
  }

  landau::Cells cells(std::size_t i) const {
    return kind == Kind::linear ? landau::Cells{&n[i], &T[i], &k[i]}
                                : landau::Cells{&n[i], &T[i], &k[i], &A[i], &age[i]};
  }

  // Nanoseconds per cell, when the grid goes through `call` in batches.
  template <class Call> double time(std::size_t batch, Call call) const {
    const auto all = [&] {
      for (std::size_t i = 0; i < count; i += batch) {
        call(i, std::min(batch, count - i));
      }
    };
    return 1e9 * measure_min_time(all) / static_cast<double>(count);
  }
};

struct Times {
  double rate, all, advance;
};

Times measure_grid(const landau::Model &model, Grid grid, std::size_t batch) {
  auto &out = grid.out;
  auto &state = grid.state;
  Times times{};
  times.rate = grid.time(batch, [&](auto i, auto count) { model.damping(count, grid.cells(i), {&out[0][i]}); });
  times.all = grid.time(batch, [&](auto i, auto count) {
    if (batch == 1) {
      out[0][i] = model.damping({grid.n[i], grid.T[i], grid.k[i], grid.A[i], grid.age[i]}).heating_rate;
    } else {
      model.damping(count, grid.cells(i), {&out[0][i], &out[1][i], &out[2][i], &out[3][i], &out[4][i], &grid.flags[i]});
    }
  });
  // The states of the same waves.
  for (std::size_t i = 0; i < grid.count; ++i) {
    const double initial_energy = std::pow(grid.n[i] * grid.A[i] / grid.k[i], 2) / 4;
    const double energy = grid.kind == Kind::linear ? 1e-12 : std::max(out[2][i], 1e-30 * initial_energy);
    state[0][i] = energy;
    state[1][i] = energy * grid.age[i] * std::sqrt(grid.n[i]);
    state[2][i] = grid.kind == Kind::linear ? 0 : energy * std::max(std::log(initial_energy / energy), 0.0);
  }
  times.advance = grid.time(batch, [&](auto i, auto count) {
    model.advance(count, 0.3, {&grid.n[i], &grid.T[i], &grid.k[i]}, {&state[0][i], &state[1][i], &state[2][i]},
                  {&out[0][i], {}, &grid.flags[i]});
  });
  std::printf("%-6s %-14s %9zu %8zu %10.1f %12.1f %9.1f\n", model.engine().c_str(),
              kind_names.at(static_cast<std::size_t>(grid.kind)), grid.count, batch, times.rate, times.all,
              times.advance);
  return times;
}

} // namespace

int main(int argc, char **argv) {
  const auto open_model = [] { const landau::Model model; };
  const double first_open_time = measure_min_time(open_model, 1);
  std::printf("opening the default model: %.1f ms at first, and then %.1f ms\n\n", 1e3 * first_open_time,
              1e3 * measure_min_time(open_model));
  const landau::Model table;
  std::puts("ns per cell\nengine cells              count per call    γ alone  all outputs   advance");
  const Times scattered_times = measure_grid(table, {1000000, Kind::scattered}, 1000000);

  for (const Kind kind : {Kind::ordered, Kind::out_of_range, Kind::invalid, Kind::linear}) {
    measure_grid(table, {1000000, kind}, 1000000);
  }
  if (argc < 2) {
    return 0;
  }
  const Times single_cell_times = measure_grid(table, {200000, Kind::scattered}, 1);
  for (const std::size_t batch : {100, 10000}) {
    measure_grid(table, {1000000, Kind::scattered}, batch);
  }
  measure_grid(table, {200000, Kind::ordered}, 1);
  measure_grid(table, {10000000, Kind::scattered}, 10000000);
  const landau::Model ort("damping", {"ort"});
  for (const std::size_t batch : {1, 100, 10000}) {
    measure_grid(ort, {batch == 1 ? 300UL : 10000UL, Kind::scattered}, batch);
  }
  const landau::Model paper(argv[1], {"ort"});
  const std::vector<double> times(10000, 1.0);
  const double runtime_time =
      1e9 * measure_min_time([&] { paper.predict({1.0}, times); }) / static_cast<double>(times.size());
  std::printf("\nONNX Runtime on the paper's network: %.0f ns per cell\n", runtime_time);
  std::printf("table is %.0f times as fast for γ alone, %.0f times for all outputs, and %.0f times for γ of one cell\n",
              runtime_time / scattered_times.rate, runtime_time / scattered_times.all,
              runtime_time / single_cell_times.rate);
}
