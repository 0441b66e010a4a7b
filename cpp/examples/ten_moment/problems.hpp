// Initial conditions.
#pragma once

#include "simulation.hpp"

// Electrons with a plasma frequency of 1 and fixed ions, on a grid that holds one wavelength at 45 degrees.
// set_cell(phase, moments, field) fills each cell.
template <class CellSetter>
Plasma create_oblique_wave(std::size_t side_count, double wavenumber, double light_speed, CellSetter set_cell) {
  const Grid grid{side_count, 2 * pi * std::sqrt(2.0) / wavenumber};
  Plasma plasma{grid,
                light_speed,
                {{-1 / light_speed, std::vector<Moments>(grid.get_cell_count())}},
                std::vector<Field>(grid.get_cell_count())};
  for (std::size_t cell = 0; cell < grid.get_cell_count(); ++cell) {
    const double phase = 2 * pi * (grid.get_x(cell) + grid.get_y(cell)) / grid.length;
    set_cell(phase, plasma.species[0].cells[cell], plasma.fields[cell]);
  }
  return plasma;
}

// A Langmuir wave with k lambda_D = 0.4, and the damping rate of its kinetic root.
inline constexpr double langmuir_damping_rate = 0.066128;
inline Problem create_langmuir_wave(std::size_t side_count) {
  constexpr double wavenumber = 0.4;
  constexpr double amplitude = 1e-4;
  constexpr double light_speed = 8;
  const auto set_cell = [](double phase, Moments &moments, Field &field) {
    moments = create_moments(1 + amplitude * std::cos(phase), {}, {1, 0, 0, 1, 0, 1});
    field[0] = field[1] = -light_speed * amplitude * std::sin(phase) / (wavenumber * std::sqrt(2.0));
  };
  return {create_oblique_wave(side_count, wavenumber, light_speed, set_cell), 40, wavenumber};
}

// The Weibel instability with k c / omega_p = 1.25 and an anisotropy of 12, and its kinetic growth rate.
inline constexpr double weibel_growth_rate = 0.027837;
inline Problem create_weibel_instability(std::size_t side_count) {
  constexpr double wavenumber = 1.25;
  constexpr double cold = 0.02 * 0.02 / 2;
  constexpr double hot = 12 * cold;
  const auto set_cell = [](double phase, Moments &moments, Field &field) {
    moments = create_moments(1, {}, {(cold + hot) / 2, (cold - hot) / 2, 0, (cold + hot) / 2, 0, cold});
    field[5] = 1e-9 * std::cos(phase);
  };
  return {create_oblique_wave(side_count, wavenumber, 1, set_cell), 400, wavenumber};
}

// Two Harris sheets at y = L/4 and 3L/4, in units of the ion inertial length and the Alfven speed.
inline Problem create_current_sheets(std::size_t side_count, double mass_ratio, double light_speed, double end_time) {
  constexpr double width = 0.8;
  constexpr double background_density = 0.3;
  constexpr double flux_perturbation = 0.1;
  // Electrons, then ions. Their temperatures sum to B^2 / 2.
  const std::array<double, 2> charges{-1, 1};
  const std::array<double, 2> masses{1 / mass_ratio, 1};
  const std::array<double, 2> temperatures{1.0 / 12, 5.0 / 12};
  const Grid grid{side_count, 16};
  const double wavenumber = 2 * pi / grid.length;
  Plasma plasma{grid, light_speed, {{charges[0] / masses[0], {}}, {charges[1] / masses[1], {}}}, {}};
  for (std::size_t cell = 0; cell < grid.get_cell_count(); ++cell) {
    const double x = grid.get_x(cell);
    const double y = grid.get_y(cell);
    const double lower = std::tanh((y - grid.length / 4) / width);
    const double upper = std::tanh((y - 3 * grid.length / 4) / width);
    // The perturbation is A_z = flux_perturbation cos(k x) sin(k y).
    const double ripple = flux_perturbation * wavenumber;
    const double field_x = lower - upper - 1 + ripple * std::cos(wavenumber * x) * std::cos(wavenumber * y);
    plasma.fields.push_back({0, 0, 0, field_x, ripple * std::sin(wavenumber * x) * std::sin(wavenumber * y), 0});
    const double density = background_density + 2 - lower * lower - upper * upper;
    const double current = (lower * lower - upper * upper) / width +
                           2 * ripple * wavenumber * std::cos(wavenumber * x) * std::sin(wavenumber * y);
    for (std::size_t index = 0; index < 2; ++index) {
      const double drift = 2 * temperatures[index] * current / (charges[index] * density);
      const double variance = temperatures[index] / masses[index];
      plasma.species[index].cells.push_back(
          create_moments(masses[index] * density, {0, 0, drift}, {variance, 0, 0, variance, 0, variance}));
    }
  }
  // The constant-k0 closure gets the inverse electron inertial length.
  return {plasma, end_time, std::sqrt(mass_ratio)};
}

// The magnetic flux between the X point and the O point of the lower sheet.
inline double compute_reconnected_flux(const Plasma &plasma) {
  const std::size_t side_count = plasma.grid.side_count;
  double flux = 0;
  double min_flux = 0;
  double max_flux = 0;
  for (std::size_t row = 0; row < side_count; ++row) {
    const std::size_t cell = row * side_count + side_count / 4;
    flux += 0.5 * (plasma.fields[cell - 1][4] + plasma.fields[cell][4]) * plasma.grid.get_spacing();
    min_flux = std::min(min_flux, flux);
    max_flux = std::max(max_flux, flux);
  }
  return max_flux - min_flux;
}
