// Poisson's equation with Boltzmann electrons: -phi'' = n - n_0 exp(phi/T_e).
#pragma once

#include "fourier.hpp"
#include "messages.hpp"

class BoltzmannElectrons {
public:
  BoltzmannElectrons(double temperature, const Field &background_density)
      : temperature_(temperature), background_density_(background_density), potential_(background_density.size()),
        source_(potential_) {}

  /// Writes E = -phi', by a Richardson iteration that is preconditioned in Fourier space and starts from the last phi.
  void solve_field(const Fourier &fourier, const Field &ion_density, Field &field) {
    constexpr int max_iteration_count = 10000;
    for (int iteration = 0; iteration < max_iteration_count; ++iteration) {
      double max_density = 0;
      for (std::size_t i = 0; i < source_.size(); ++i) {
        const double electron_perturbation = background_density_[i] * std::expm1(potential_[i] / temperature_);
        source_[i] = ion_density[i] - background_density_[i] - electron_perturbation;
        max_density = std::max({max_density, ion_density[i], background_density_[i] + electron_perturbation});
      }
      const double screening = max_density / temperature_;
      add_scaled(source_, screening, potential_);
      std::fill(field.begin(), field.end(), 0.0);
      // The factor 1 + k turns phi into phi - i phi'.
      fourier.multiply_modes(source_, field, [=](double k) { return (1 + k) / (k * k + screening); });
      std::swap(source_, potential_);
      add_scaled(source_, -1, potential_);
      if (compute_max_magnitude(source_) <= 1e-10 * compute_max_magnitude(potential_)) {
        return;
      }
    }
    throw std::runtime_error("the potential of the Boltzmann electrons did not converge");
  }

  /// The mean of n_e (phi - T_e) + n_0 T_e, which completes the conserved energy.
  double compute_free_energy() const {
    double sum = 0;
    for (std::size_t i = 0; i < potential_.size(); ++i) {
      const double exponent = potential_[i] / temperature_;
      sum += background_density_[i] * temperature_ * (exponent * std::exp(exponent) - std::expm1(exponent));
    }
    return sum / double(potential_.size());
  }

private:
  double temperature_;
  Field background_density_, potential_, source_;
};
