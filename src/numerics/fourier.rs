//! Real Fourier transforms of one length, planned without aborting when memory runs out.

use std::sync::Arc;

use num_complex::Complex64;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use crate::Result;
use crate::numerics::fallible::{check_available, try_filled};

/// The forward and inverse transforms of a periodic array. Neither is normalised, and each overwrites its input.
pub(crate) struct FourierPlan {
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
    scratch: Vec<Complex64>,
}

/// An upper bound on the bytes that RustFFT allocates while it plans both transforms.
fn bound_plan_size(length: usize) -> usize {
    // Prime factors above 11 need Rader's or Bluestein's algorithm, whose inner transform is up to four
    // times as long as their product.
    let mut large_factors = length;
    for prime in [2, 3, 5, 7, 11] {
        while large_factors.is_multiple_of(prime) {
            large_factors /= prime;
        }
    }
    size_of::<Complex64>() * (8 * length + 24 * large_factors)
}

impl FourierPlan {
    /// For `length` from 1 to 2²⁴.
    pub fn new(length: usize) -> Result<Self> {
        check_available(bound_plan_size(length), "the FFT plans")?;
        let mut planner = RealFftPlanner::new();
        let (forward, inverse) = (planner.plan_fft_forward(length), planner.plan_fft_inverse(length));
        let scratch_length = forward.get_scratch_len().max(inverse.get_scratch_len());
        let scratch = try_filled(Complex64::ZERO, scratch_length, "the FFT scratch array")?;
        Ok(Self { forward, inverse, scratch })
    }

    /// `spectrum` has `cells / 2 + 1` modes.
    pub fn transform_forward(&mut self, field: &mut [f64], spectrum: &mut [Complex64]) {
        self.forward
            .process_with_scratch(field, spectrum, &mut self.scratch)
            .expect("the arrays have the plan's lengths");
    }

    /// The mean and Nyquist modes of `spectrum` must be real.
    pub fn transform_inverse(&mut self, spectrum: &mut [Complex64], field: &mut [f64]) {
        self.inverse
            .process_with_scratch(spectrum, field, &mut self.scratch)
            .expect("the arrays have the plan's lengths, and the mean and Nyquist modes are real");
    }
}

/// Applies an operator that is diagonal in Fourier space to periodic arrays of one length.
#[cfg(feature = "solver")]
pub(crate) struct FourierMultiplier {
    plan: FourierPlan,
    spectrum: Vec<Complex64>,
}

#[cfg(feature = "solver")]
impl FourierMultiplier {
    pub fn new(length: usize) -> Result<Self> {
        let spectrum = try_filled(Complex64::ZERO, length / 2 + 1, "a spectrum")?;
        Ok(Self { plan: FourierPlan::new(length)?, spectrum })
    }

    /// Maps each harmonic of `field` through `update`, with a factor of the length, and clears the Nyquist one.
    pub fn update_spectrum(&mut self, field: &mut [f64], update: impl Fn(usize, Complex64) -> Complex64) {
        self.plan.transform_forward(field, &mut self.spectrum);
        for (harmonic, mode) in self.spectrum.iter_mut().enumerate() {
            *mode = if 2 * harmonic == field.len() { Complex64::ZERO } else { update(harmonic, *mode) };
        }
        self.plan.transform_inverse(&mut self.spectrum, field);
    }

    /// Multiplies harmonic m of `field` by i `get_gain(m)` and the length, and clears the mean.
    pub fn rotate_spectrum(&mut self, field: &mut [f64], get_gain: impl Fn(usize) -> f64) {
        self.update_spectrum(field, |m, mode| {
            if m == 0 { Complex64::ZERO } else { Complex64::new(-mode.im, mode.re) * get_gain(m) }
        });
    }
}
