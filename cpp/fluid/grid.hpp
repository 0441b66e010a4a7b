// The period of a case, and the cells that span it.
#pragma once

#include "case.hpp"
#include "messages.hpp"

struct Grid {
  double period;
  std::size_t cell_count;

  explicit Grid(const Case &problem) {
    const Field wavenumbers = list_wavenumbers(problem);
    period = find_period(problem, wavenumbers);
    cell_count = choose_cell_count(problem, compute_max_magnitude(wavenumbers));
  }

  double get_cell_width() const { return period / double(cell_count); }
  double get_position(std::size_t cell) const { return (double(cell) + 0.5) * period / double(cell_count); }
  double get_nyquist_wavenumber() const { return pi * double(cell_count) / period; }

  /// The harmonic of the period that is nearest to `wavenumber`.
  double round_wavenumber(double wavenumber) const {
    return std::round(wavenumber * period / (2 * pi)) * 2 * pi / period;
  }

private:
  static constexpr std::size_t max_cell_count = 1 << 20;

  static Field list_wavenumbers(const Case &problem) {
    Field wavenumbers;
    for (const Mode &mode : problem.modes) {
      wavenumbers.push_back(std::abs(mode.wavenumber));
    }
    for (const Drive &drive : problem.drives) {
      if (drive.amplitude != 0 || problem.modes.empty()) {
        wavenumbers.push_back(std::abs(drive.wavenumber));
      }
    }
    return wavenumbers;
  }

  static double find_period(const Case &problem, const Field &wavenumbers) {
    const double length = problem.profile ? problem.profile->period : problem.length;
    // A typed length has about five significant digits.
    const double tolerance = length > 0 ? 5e-5 : 1e-9;
    const auto find_aperiodic_wave = [&](double candidate) {
      return std::find_if(wavenumbers.begin(), wavenumbers.end(), [&](double k) {
        const double wavelength_count = k * candidate / (2 * pi);
        return std::abs(wavelength_count - std::round(wavelength_count)) > tolerance * wavelength_count;
      });
    };
    if (const auto wave = find_aperiodic_wave(length); wave != wavenumbers.end()) {
      throw std::runtime_error("the box's length " + format_number(length) +
                               " is not a whole number of wavelengths of k = " + format_number(*wave));
    }
    if (problem.profile) {
      require(compute_max_magnitude(wavenumbers) * length / (2 * pi) <= 2048.5,
              "the profile's period is over the limit of 2048 wavelengths of a mode or drive");
      return length;
    }
    const auto [min, max] = std::minmax_element(wavenumbers.begin(), wavenumbers.end());
    for (int count = 1; count * *max / *min <= 2048.5; ++count) {
      if (find_aperiodic_wave(count * 2 * pi / *min) == wavenumbers.end()) {
        return count * 2 * pi / *min;
      }
    }
    throw std::runtime_error("no box of at most 2048 wavelengths is periodic for every mode: round the wavenumbers");
  }

  /// The wavenumber of a single wave that has the profile's second-order discretisation error.
  static double compute_effective_wavenumber(const Profile &profile, double temperature) {
    const auto compute_amplitude = [&](int power) {
      return std::max(
          {profile.density_perturbation.compute_max_amplitude(power) / profile.background_density.get_mean(),
           profile.velocity.compute_max_amplitude(power) / std::sqrt(temperature),
           profile.temperature.compute_max_amplitude(power) / temperature});
    };
    const auto divide_or_zero = [](double dividend, double divisor) { return divisor > 0 ? dividend / divisor : 0; };
    const FourierSeries &background = profile.background_density;
    const double squared_harmonic =
        std::max(divide_or_zero(compute_amplitude(2), compute_amplitude(0)),
                 divide_or_zero(background.compute_max_amplitude(2), background.compute_max_amplitude()));
    return 2 * pi / profile.period * std::sqrt(squared_harmonic);
  }

  std::size_t choose_cell_count(const Case &problem, double max_wavenumber) const {
    const double temperature = problem.get_equilibrium_temperature();
    const double profile_wavenumber = problem.profile ? compute_effective_wavenumber(*problem.profile, temperature) : 0;
    const double wavenumber = std::max(max_wavenumber, profile_wavenumber);
    if (problem.cell_count > 0) {
      require(pi * double(problem.cell_count) / period >= 1.5 * wavenumber,
              "--cells " + std::to_string(problem.cell_count) +
                  " gives under 3 cells to a wavelength of k = " + format_number(wavenumber));
      return problem.cell_count;
    }
    // Strong waves steepen until Landau damping stops them, near the Debye length.
    double min_nyquist_wavenumber = std::max(5 * wavenumber, std::min(3 / std::sqrt(temperature), 32 * wavenumber));
    // Profiles, and closures of second order, get 32 cells to a wavelength.
    if (problem.profile || problem.closure == ClosureKind::line || problem.closure == ClosureKind::conduction) {
      min_nyquist_wavenumber = std::max(min_nyquist_wavenumber, 16 * (1 - 1e-4) * wavenumber);
    }
    std::size_t count = 16;
    while (pi * double(count) / period < min_nyquist_wavenumber && count < max_cell_count) {
      count *= 2;
    }
    return count;
  }
};
