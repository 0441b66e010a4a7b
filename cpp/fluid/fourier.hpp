// Fourier multipliers on a periodic line, by a radix-2 FFT.
#pragma once

#include <complex>
#include <cstddef>

#include "field.hpp"

/// Transforms complex arrays that are stored as a real and an imaginary `Field`.
class Fourier {
public:
  /// `cell_count` is a power of two.
  Fourier(std::size_t cell_count, double length) : wavenumbers_(cell_count), cosines_(cell_count), sines_(cell_count) {
    for (std::size_t stride = 1; stride < cell_count; stride *= 2) {
      for (std::size_t j = 0; j < stride; ++j) {
        cosines_[stride + j] = std::cos(pi * double(j) / double(stride));
        sines_[stride + j] = std::sin(pi * double(j) / double(stride));
      }
    }
    // Spectra stay in the bit-reversed order of the forward transform's output.
    for (std::size_t i = 0; i < cell_count; ++i) {
      std::size_t harmonic = 0;
      for (std::size_t bit = 1; bit < cell_count; bit *= 2) {
        harmonic = 2 * harmonic + ((i & bit) != 0 ? 1 : 0);
      }
      wavenumbers_[i] = 2 * pi / length * (double(harmonic) - (2 * harmonic < cell_count ? 0 : double(cell_count)));
    }
  }

  /// Multiplies each mode by the real or complex `get_multiplier(k)`, and clears the Nyquist mode.
  /// An operator that maps real arrays to real arrays, such as d/dx, thus acts on both arguments at once.
  template <class Multiplier> void multiply_modes(Field &real, Field &imaginary, Multiplier get_multiplier) const {
    transform_forward(real, imaginary);
    scale_spectrum(real, imaginary, [&](std::size_t index) { return get_multiplier(wavenumbers_[index]); });
    real[1] = imaginary[1] = 0;
    transform_backward(real, imaginary);
  }

  /// Replaces both arrays by `factor` times their derivatives.
  void differentiate_pair(Field &first, Field &second, double factor) const {
    multiply_modes(first, second, [=](double k) { return std::complex(0.0, factor * k); });
  }

  /// Replaces the array by its circular convolution with the kernel.
  void convolve_with(Field &real, Field &imaginary, Field kernel_real, Field kernel_imaginary) const {
    transform_forward(real, imaginary);
    transform_forward(kernel_real, kernel_imaginary);
    scale_spectrum(real, imaginary,
                   [&](std::size_t index) { return std::complex(kernel_real[index], kernel_imaginary[index]); });
    transform_backward(real, imaginary);
  }

private:
  void transform_forward(Field &real, Field &imaginary) const {
    for (std::size_t stride = real.size() / 2; stride > 0; stride /= 2) {
      apply_butterflies(real, imaginary, stride,
                        [](double &ar, double &ai, double &br, double &bi, double c, double s) {
                          const double re = ar - br, im = ai - bi;
                          ar += br, ai += bi, br = re * c + im * s, bi = im * c - re * s;
                        });
    }
  }

  void transform_backward(Field &real, Field &imaginary) const {
    for (std::size_t stride = 1; stride < real.size(); stride *= 2) {
      apply_butterflies(real, imaginary, stride,
                        [](double &ar, double &ai, double &br, double &bi, double c, double s) {
                          const double re = br * c - bi * s, im = bi * c + br * s;
                          br = ar - re, bi = ai - im, ar += re, ai += im;
                        });
    }
  }

  /// Multiplies each entry by `get_factor(index)`, and by the backward transform's normalisation.
  template <class Factor> static void scale_spectrum(Field &real, Field &imaginary, Factor get_factor) {
    const double normalisation = 1 / double(real.size());
    for (std::size_t i = 0; i < real.size(); ++i) {
      const std::complex<double> factor = get_factor(i);
      const double re = real[i] * normalisation, im = imaginary[i] * normalisation;
      real[i] = re * factor.real() - im * factor.imag();
      imaginary[i] = re * factor.imag() + im * factor.real();
    }
  }

  template <class Butterfly>
  void apply_butterflies(Field &real, Field &imaginary, std::size_t stride, Butterfly butterfly) const {
    for (std::size_t start = 0; start < real.size(); start += 2 * stride) {
      for (std::size_t i = start, j = stride; j < 2 * stride; ++i, ++j) {
        butterfly(real[i], imaginary[i], real[i + stride], imaginary[i + stride], cosines_[j], sines_[j]);
      }
    }
  }

  Field wavenumbers_, cosines_, sines_;
};
