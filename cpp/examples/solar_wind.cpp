// A global code's use of landau: a packet of Langmuir waves runs ahead of the solar wind into a density
// depletion. The wave keeps its frequency, so kλ_D grows as the density falls, until the electrons absorb
// it. Each step spans thousands of periods.
//
// Prints the final grid as CSV and a summary on standard error. Fails if the summary is not as expected.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

#include <landau.hpp>

namespace {

constexpr std::size_t nx = 200, ny = 100, cell_count = nx * ny;
constexpr double dx = 1e5;  // m
constexpr double dt = 0.036; // s
constexpr int step_count = 440;
constexpr int snapshot_step = 180;
constexpr double wind_speed = 4e5;                      // m/s, along x
constexpr double upstream_density = 6e6;                // 1/m³
constexpr double upstream_wavenumber = 0.014;           // 1/m, along x: kλ_D = 0.14
constexpr double temperature = 11 * 1.602176634e-19;    // J; the heating changes it by under 0.1%
constexpr double peak_field = 0.05;                     // V/m, as in a strong type III burst
constexpr double epsilon0 = 8.8541878188e-12;           // F/m
constexpr double normal_x = 0.8660254, normal_y = 0.5;  // the unit normal of the depletion's edge
constexpr double adiabatic_index = 5.0 / 3;
constexpr double pic_threshold = 0.1;

using Field = std::vector<double>;

struct Velocity {
  Field x, y;
};

double get_x(std::size_t cell) { return (static_cast<double>(cell % nx) + 0.5) * dx; }

double get_y(std::size_t cell) {
  const std::size_t row = cell / nx;
  return (static_cast<double>(row) + 0.5 - 0.5 * ny) * dx;
}

// The wind carries the depletion. The plasma is thus static in the wind's frame, where ω is conserved.
double compute_density(double x, double y, double time) {
  const double distance = (x - 8.5e6 - wind_speed * time) * normal_x + y * normal_y;
  return upstream_density * (0.6 - 0.4 * std::tanh(distance / 1.7e6));
}

double integrate_area(const Field &field) { return std::accumulate(field.begin(), field.end(), 0.0) * dx * dx; }

// Conservative upwind transport, for non-negative velocity components with (x + y) dt ≤ dx. Returns the
// area integral of what left the grid.
double advect(Field &field, const Velocity &velocity) {
  double outflow = 0;
  for (std::size_t cell = cell_count; cell-- > 0;) {
    const double along_x = field[cell] * velocity.x[cell] * (dt / dx);
    const double along_y = field[cell] * velocity.y[cell] * (dt / dx);
    field[cell] -= along_x + along_y;
    (cell % nx + 1 < nx ? field[cell + 1] : outflow) += along_x;
    (cell + nx < cell_count ? field[cell + nx] : outflow) += along_y;
  }
  return outflow * dx * dx;
}

// Deposited heat by density, in the order in which the rays meet the densities.
using HeatByDensity = std::map<double, double, std::greater<>>;

// The density at which `fraction` of all the heat has been deposited, or 0 if there is no heat.
double find_absorption_density(const HeatByDensity &deposits, double fraction) {
  double remaining_heat = 0;
  for (const auto &[density, heat] : deposits) {
    remaining_heat += fraction * heat;
  }
  for (const auto &[density, heat] : deposits) {
    remaining_heat -= heat;
    if (remaining_heat < 0) {
      return density;
    }
  }
  return 0;
}

} // namespace

int main() {
  const landau::Model model("travelling", {"table", "si"});
  const double frequency = model.damping({upstream_density, temperature, upstream_wavenumber}).frequency;
  // Refraction conserves the component of k along the edge.
  const double tangential_wavenumber = -upstream_wavenumber * normal_y;

  Field packet(cell_count);
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    const double exponent = std::pow(get_x(cell) - 3e6, 2) / 4e12 + std::pow(get_y(cell), 2) / 6e12;
    packet[cell] = epsilon0 * std::pow(peak_field * std::exp(-exponent), 2) / 2;
  }

  std::array<Field, 3> wave = {packet, Field(cell_count), Field(cell_count)};
  Field density(cell_count), wavenumber(cell_count), group_velocity(cell_count);
  Field heat(cell_count), score(cell_count), added_pressure(cell_count);
  Field snapshot_density, snapshot_energy, snapshot_score;
  std::vector<std::uint8_t> flags(cell_count);
  const Velocity wind = {Field(cell_count, wind_speed), Field(cell_count)};
  Velocity ray_velocity = wind;
  double wave_outflow = 0, pressure_outflow = 0, max_courant_number = 0;
  HeatByDensity central_heat;
  std::uint8_t all_flags = 0;

  for (int step = 1; step <= step_count; ++step) {
    for (std::size_t cell = 0; cell < cell_count; ++cell) {
      density[cell] = compute_density(get_x(cell), get_y(cell), step * dt);
      wavenumber[cell] = model.find_wavenumber(density[cell], temperature, frequency);
    }
    landau::DampingArrays outputs;
    outputs.group_velocity = group_velocity;
    model.damping(cell_count, {density, {&temperature, 0}, wavenumber}, outputs);
    for (std::size_t cell = 0; cell < cell_count; ++cell) {
      const double sine = tangential_wavenumber / wavenumber[cell];
      const double cosine = std::sqrt(1 - sine * sine);
      ray_velocity.x[cell] = wind_speed + group_velocity[cell] * (cosine * normal_x - sine * normal_y);
      ray_velocity.y[cell] = group_velocity[cell] * std::max(cosine * normal_y + sine * normal_x, 0.0);
      max_courant_number = std::max(max_courant_number, (ray_velocity.x[cell] + ray_velocity.y[cell]) * dt / dx);
    }

    // The three fields of the wave's state are densities that move along the rays.
    wave_outflow += advect(wave[0], ray_velocity);
    advect(wave[1], ray_velocity);
    advect(wave[2], ray_velocity);
    pressure_outflow += advect(added_pressure, wind);
    model.advance(cell_count, dt, {density, {&temperature, 0}, wavenumber}, {wave[0], wave[1], wave[2]},
                  {heat, score, flags});

    for (std::size_t cell = 0; cell < cell_count; ++cell) {
      added_pressure[cell] += (adiabatic_index - 1) * heat[cell];
      all_flags |= flags[cell];
      if (std::abs(get_y(cell)) < dx) {
        central_heat[density[cell]] += heat[cell];
      }
    }
    if (step == snapshot_step) {
      snapshot_density = density;
      snapshot_energy = wave[0];
      snapshot_score = score;
    }
  }

  std::puts("x,y,snapshot_density,initial_wave_energy,snapshot_wave_energy,final_added_pressure,snapshot_score,pic");
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    std::printf("%g,%g,%g,%g,%g,%g,%g,%d\n", get_x(cell), get_y(cell), snapshot_density[cell], packet[cell],
                snapshot_energy[cell], added_pressure[cell], snapshot_score[cell],
                snapshot_score[cell] > pic_threshold);
  }

  const double initial_energy = integrate_area(packet);
  const double absorbed = (integrate_area(added_pressure) + pressure_outflow) / (adiabatic_index - 1) / initial_energy;
  const double energy_error = std::abs(absorbed + (integrate_area(wave[0]) + wave_outflow) / initial_energy - 1);
  const double absorption_density = find_absorption_density(central_heat, 0.9);
  std::fprintf(stderr,
               "the electrons absorbed %.2f%% of the packet, and 90%% of its central ray by %.2f cm⁻³; energy is "
               "conserved to %.0e; Courant number %.2f\n",
               100 * absorbed, 1e-6 * absorption_density, energy_error, max_courant_number);
  const bool is_absorbed = absorbed > 0.999 && std::abs(absorption_density - 4.4e6) < 0.1e6;
  const bool is_valid = energy_error < 1e-12 && max_courant_number < 1 && (all_flags & landau::INVALID) == 0;
  return is_absorbed && is_valid ? 0 : 1;
}
