// The closures that fluid codes have today, each with one constant C. s is the thermal speed sqrt(p/n).
//
//   Hammett-Perkins   dq/dx = C s |k| (p - n T), with s and T of the equilibrium; fluid.hpp applies it in its own FFT
//   relaxation        dq/dx = C s (p - n T), with the T at which the total energy is conserved
//   conduction        q = -C n s dT/dx, limited harmonically to `flux_limit` p s
#pragma once

#include "field.hpp"

namespace peer {

/// Hammett and Perkins' own C is sqrt(8/pi).
inline double compute_hammett_perkins_speed(double temperature) { return std::sqrt(8 * temperature / pi); }

/// Writes dq/dx, and returns the largest decay rate.
inline double evaluate_relaxation(double coefficient, const Field &density, const Field &pressure, Field &divergence) {
  double pressure_sum = 0, density_sum = 0, max_rate = 0;
  for (std::size_t i = 0; i < density.size(); ++i) {
    const double rate = divergence[i] = coefficient * std::sqrt(pressure[i] / density[i]);
    pressure_sum += rate * pressure[i];
    density_sum += rate * density[i];
    max_rate = std::max(max_rate, rate);
  }
  const double temperature = pressure_sum / density_sum;
  for (std::size_t i = 0; i < density.size(); ++i) {
    divergence[i] *= pressure[i] - density[i] * temperature;
  }
  return max_rate;
}

/// Writes dq/dx on a periodic line from fluxes on faces, and returns the largest decay rate.
inline double evaluate_conduction(double coefficient, double cell_width, const Field &density, const Field &pressure,
                                  Field &divergence) {
  constexpr double flux_limit = 0.2;
  const double inverse_width = 1 / cell_width;
  double max_speed = 0;
  double lower_density = density.back(), lower_temperature = pressure.back() / lower_density;
  // Returns q on the face below `cell`. Calls must be in the order of the cells.
  const auto compute_next_flux = [&](std::size_t cell) {
    const double temperature = pressure[cell] / density[cell];
    const double face_temperature = (lower_temperature + temperature) / 2;
    const double speed = std::sqrt(face_temperature);
    const double drop = coefficient * (lower_temperature - temperature) * inverse_width;
    const double max_drop = flux_limit * face_temperature;
    const double flux = (lower_density + density[cell]) / 2 * speed * drop * max_drop / (max_drop + std::abs(drop));
    max_speed = std::max(max_speed, speed);
    lower_density = density[cell];
    lower_temperature = temperature;
    return flux;
  };
  double lower_flux = compute_next_flux(0);
  for (std::size_t i = 0; i < density.size(); ++i) {
    const double upper_flux = compute_next_flux(i + 1 < density.size() ? i + 1 : 0);
    divergence[i] = (upper_flux - lower_flux) * inverse_width;
    lower_flux = upper_flux;
  }
  return 4 * coefficient * max_speed * inverse_width * inverse_width;
}

} // namespace peer
