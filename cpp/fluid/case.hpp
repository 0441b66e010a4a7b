// The problem and the method of one landau-fluid run, with n = e = m = epsilon_0 = 1.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "series.hpp"

enum class ClosureKind : std::uint8_t { adiabatic, hammett_perkins, relaxation, conduction, linear, learned, line };

/// The density perturbation A cos(kx + phase).
struct Mode {
  double wavenumber = 0, amplitude = 0, phase = 0;
};

/// The external field E cos(kx - omega t + phase), times sin^2(pi t / duration) if the duration is finite.
struct Drive {
  double wavenumber = 0, amplitude = 0, frequency = 0;
  double duration = std::numeric_limits<double>::infinity();
  double phase = 0;

  double compute_field(double x, double time) const {
    const double envelope = std::isinf(duration) ? 1
                            : time < duration    ? std::pow(std::sin(pi * time / duration), 2)
                                                 : 0;
    return envelope == 0 ? 0 : envelope * amplitude * std::cos(wavenumber * x - frequency * time + phase);
  }
};

/// One period of the initial state. Its density is `background_density` + `density_perturbation`.
struct Profile {
  double period;
  FourierSeries background_density, density_perturbation, velocity, temperature;
};

struct Case {
  ClosureKind closure = ClosureKind::learned;
  std::optional<std::string> model;
  std::optional<double> coefficient; ///< The constant of a closure in peer_closures.hpp.
  bool is_split = false;             ///< Whether the line closure is stepped by `advance`, not by `evaluate`.

  std::vector<Mode> modes;
  std::vector<Drive> drives;
  std::optional<Profile> profile;
  double temperature = 1;
  double length = 0; ///< 0 for the shortest box that is periodic for every mode and drive.
  bool is_travelling = false;
  bool has_walls = false; ///< At x = 0 and at half the period, about which the state is mirror-symmetric.
  double drift = 0;       ///< The velocity of the electrons relative to the ions.
  double shift = 0;       ///< The velocity of electrons and ions together.

  double temperature_ratio = 0; ///< T_e/T_i if the fluid is ions with Boltzmann electrons, and 0 if it is electrons.
  double ion_mass = 0;          ///< Of cold ions beside an electron fluid; 0 for fixed ions.
  bool is_ion_sound = false;    ///< Whether the cold ions have the ripple too, shielded by the electrons.

  std::size_t cell_count = 0; ///< 0 to choose it from the wavenumbers.
  double max_step = 0.1;

  bool has_ripple_closure() const { return closure == ClosureKind::linear || closure == ClosureKind::learned; }
  bool has_ion_fluid() const { return temperature_ratio > 0; }
  bool has_background() const { return profile && profile->background_density.compute_max_amplitude() > 0; }

  /// `temperature`, or the profile's mean temperature on a uniform background.
  double get_equilibrium_temperature() const {
    return profile && !has_background() ? profile->temperature.get_mean() : temperature;
  }
};
