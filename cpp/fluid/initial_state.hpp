// A case's equilibrium and initial state, at the centres of a grid's cells.
#pragma once

#include <landau.hpp>

#include "grid.hpp"

struct InitialState {
  Field background_density, density, velocity, temperature;
  Field field;            ///< E of an electron fluid.
  Field cold_ion_density; ///< Empty for fixed ions.
  Field static_acceleration;
  std::vector<Drive> drives; ///< With wavenumbers that are harmonics of the period.

  InitialState(const Case &problem, const Grid &grid)
      : background_density(grid.cell_count, 1.0), density(background_density),
        velocity(grid.cell_count, problem.drift + problem.shift), temperature(grid.cell_count, problem.temperature),
        field(grid.cell_count), cold_ion_density(problem.ion_mass > 0 ? grid.cell_count : 0, 1.0),
        static_acceleration(grid.cell_count), drives(problem.drives) {
    if (problem.profile) {
      apply_profile(*problem.profile, problem.temperature, grid);
    }
    add_modes(problem, grid);
    for (Drive &drive : drives) {
      drive.wavenumber = grid.round_wavenumber(drive.wavenumber);
    }
    if (problem.has_walls) {
      require_mirror_symmetry(grid);
    }
  }

private:
  void apply_profile(const Profile &profile, double static_temperature, const Grid &grid) {
    density = background_density = profile.background_density.sample_cells(grid.cell_count);
    require(*std::min_element(density.begin(), density.end()) > 0,
            "the profile's `background_density` is not positive between its samples: smooth it, or add samples");
    field = profile.density_perturbation.sample_cells(grid.cell_count);
    add_scaled(density, 1, field);
    add_scaled(velocity, 1, profile.velocity.sample_cells(grid.cell_count));
    temperature = profile.temperature.sample_cells(grid.cell_count);

    const Fourier fourier(grid.cell_count, grid.period);
    Field imaginary(grid.cell_count);
    fourier.multiply_modes(field, imaginary, [](double k) { return std::complex(0.0, k == 0 ? 0 : 1 / k); });
    static_acceleration = background_density;
    fourier.differentiate_pair(static_acceleration, imaginary, static_temperature);
    for (std::size_t i = 0; i < grid.cell_count; ++i) {
      static_acceleration[i] /= background_density[i];
    }
  }

  /// u/dn of the least damped wave at the wavenumber `k`, in the uniform plasma of the case's mean density.
  static double compute_velocity_per_density(const Case &problem, const landau::Model &model, double k) {
    const double mean_density = problem.profile ? problem.profile->background_density.get_mean() : 1;
    const double temperature = problem.get_equilibrium_temperature();
    if (!problem.has_ion_fluid()) {
      return model.damping({mean_density, temperature, k}).frequency / k / mean_density;
    }
    // Ion sound has the phase speed of the Langmuir wave at this wavenumber and n = 1.
    const double langmuir_wavenumber =
        std::sqrt(k * k / mean_density + 1 / (problem.temperature_ratio * problem.temperature));
    const double phase_speed = model.damping({1, temperature, langmuir_wavenumber}).frequency / langmuir_wavenumber;
    return std::copysign(phase_speed, k) / mean_density;
  }

  void add_modes(const Case &problem, const Grid &grid) {
    const auto model = problem.is_travelling ? std::optional(landau::Model()) : std::nullopt;
    for (const Mode &mode : problem.modes) {
      const double k = grid.round_wavenumber(mode.wavenumber);
      const double velocity_per_density = model ? compute_velocity_per_density(problem, *model, k) : 0;
      const double ion_ratio = problem.is_ion_sound ? 1 + k * k * problem.temperature : 0;
      for (std::size_t i = 0; i < grid.cell_count; ++i) {
        const double angle = k * grid.get_position(i) + mode.phase;
        const double ripple = mode.amplitude * std::cos(angle);
        density[i] += ripple;
        velocity[i] += ripple * velocity_per_density;
        field[i] += (ion_ratio - 1) * mode.amplitude * std::sin(angle) / k;
        if (problem.is_ion_sound) {
          cold_ion_density[i] += ion_ratio * ripple;
        }
      }
    }
  }

  /// Throws unless values(-x) = parity * values(x), to 1e-4 of their range and the rounding error of `scale`.
  static void require_parity(const std::string &name, const Field &values, double parity, double scale) {
    const auto [min, max] = std::minmax_element(values.begin(), values.end());
    Field difference(values.rbegin(), values.rend());
    add_scaled(difference, -parity, values);
    require(compute_max_magnitude(difference) <= 1e-4 * (*max - *min) + 1e-12 * scale,
            "--walls needs a case that is mirror-symmetric about x = 0, but " + name + " is not " +
                (parity > 0 ? "even" : "odd") + " in x");
  }

  void require_mirror_symmetry(const Grid &grid) const {
    Field perturbation = density;
    add_scaled(perturbation, -1, background_density);
    require_parity("the background density", background_density, 1, compute_mean(density));
    require_parity("the density", perturbation, 1, compute_mean(density));
    require_parity("the velocity", velocity, -1, std::sqrt(compute_mean(temperature)));
    require_parity("the temperature", temperature, 1, compute_mean(temperature));
    for (const Drive &sampled_drive : drives) {
      // Two times within this drive's duration, in an irrational ratio so that its field cannot vanish at both.
      for (const double fraction : {0.5, std::sqrt(0.5)}) {
        Field external_field(grid.cell_count);
        for (const Drive &drive : drives) {
          for (std::size_t i = 0; i < grid.cell_count; ++i) {
            external_field[i] +=
                drive.compute_field(grid.get_position(i), fraction * std::min(sampled_drive.duration, 10.0));
          }
        }
        require_parity("the sum of the drives", external_field, -1, std::abs(sampled_drive.amplitude));
      }
    }
  }
};
