// Trigonometric interpolation of equally spaced samples of one period.
#pragma once

#include "fourier.hpp"

/// The real part of the sum of c_m exp(2 pi i m x / period), from m = 0.
class FourierSeries {
public:
  /// The first sample is at x = `origin` * period. Bluestein's algorithm takes any number of samples.
  FourierSeries(const Field &samples, double origin) {
    const std::size_t count = samples.size();
    std::size_t padded_count = 2;
    while (padded_count < 2 * count) {
      padded_count *= 2;
    }
    const auto get_chirp = [&](std::size_t j) {
      return std::polar(1.0, -pi * double(j * j % (2 * count)) / double(count));
    };
    // Without the mean, rounding errors scale with the perturbation.
    const double mean = compute_mean(samples);
    Field real(padded_count), imaginary(real), kernel_real(real), kernel_imaginary(real);
    for (std::size_t j = 0; j < count; ++j) {
      const std::complex<double> chirp = get_chirp(j);
      const std::size_t negative_index = (padded_count - j) % padded_count;
      real[j] = (samples[j] - mean) * chirp.real();
      imaginary[j] = (samples[j] - mean) * chirp.imag();
      kernel_real[j] = kernel_real[negative_index] = chirp.real();
      kernel_imaginary[j] = kernel_imaginary[negative_index] = -chirp.imag();
    }
    Fourier(padded_count, 1).convolve_with(real, imaginary, kernel_real, kernel_imaginary);
    const double rounding_error = 1e-15 * compute_max_magnitude(samples);
    coefficients_.emplace_back(mean);
    for (std::size_t m = 1; 2 * m <= count; ++m) {
      const auto shift = std::polar((2 * m == count ? 1 : 2) / double(count), -2 * pi * double(m) * origin);
      const auto coefficient = std::complex(real[m], imaginary[m]) * get_chirp(m) * shift;
      coefficients_.push_back(std::abs(coefficient) > rounding_error ? coefficient : 0);
    }
  }

  double get_mean() const { return coefficients_[0].real(); }

  /// The largest m^power |c_m| for m > 0.
  double compute_max_amplitude(int power = 0) const {
    double max = 0;
    for (std::size_t m = 1; m < coefficients_.size(); ++m) {
      max = std::max(max, std::pow(double(m), power) * std::abs(coefficients_[m]));
    }
    return max;
  }

  /// The values at the centres of `cell_count` cells, from the harmonics below their Nyquist limit.
  Field sample_cells(std::size_t cell_count) const {
    Field real(cell_count), imaginary(cell_count);
    real[0] = double(cell_count);
    Fourier(cell_count, 2 * pi).multiply_modes(real, imaginary, [&](double harmonic) {
      const bool is_present = harmonic > 0 && harmonic < double(coefficients_.size());
      return is_present ? coefficients_[std::size_t(harmonic)] * std::polar(1.0, pi * harmonic / double(cell_count))
                        : 0;
    });
    add_scaled(real, get_mean(), Field(cell_count, 1.0));
    return real;
  }

private:
  std::vector<std::complex<double>> coefficients_;
};
