//! Trigonometric interpolation of a real periodic function.

use std::f64::consts::PI;

use num_complex::Complex64;
use realfft::RealFftPlanner;

const BUFFER_SIZES: &str = "the buffers were allocated for this transform";

/// Re Σ cₘ exp(imθ), for θ = 2πx/period.
#[derive(Clone, Debug)]
pub(super) struct FourierSeries {
    /// cₘ from m = 0. It is never empty.
    pub coefficients: Vec<Complex64>,
}

impl FourierSeries {
    pub fn from_constant(value: f64) -> Self {
        Self { coefficients: vec![value.into()] }
    }

    /// Interpolates equally spaced `samples` of one period, of which the first is at θ = `first_angle`.
    pub fn from_samples(planner: &mut RealFftPlanner<f64>, mut samples: Vec<f64>, first_angle: f64) -> Self {
        let count = samples.len();
        let transform = planner.plan_fft_forward(count);
        let mut coefficients = transform.make_output_vec();
        transform.process(&mut samples, &mut coefficients).expect(BUFFER_SIZES);
        for (m, coefficient) in coefficients.iter_mut().enumerate() {
            let multiplicity = if (2 * m).is_multiple_of(count) { 1.0 } else { 2.0 };
            *coefficient *= Complex64::from_polar(multiplicity / count as f64, -(m as f64) * first_angle);
        }
        Self { coefficients }
    }

    /// Interpolates `samples` at the centres of equal cells.
    pub fn from_cell_values(planner: &mut RealFftPlanner<f64>, samples: Vec<f64>) -> Self {
        let first_angle = PI / samples.len() as f64;
        Self::from_samples(planner, samples, first_angle)
    }

    /// Clears the coefficients that are within the rounding error of values as large as `magnitude`.
    pub fn remove_rounding_noise(mut self, magnitude: f64) -> Self {
        for coefficient in &mut self.coefficients {
            if coefficient.norm() <= 4.0 * f64::EPSILON * magnitude {
                *coefficient = Complex64::ZERO;
            }
        }
        let last_index = self.coefficients.iter().rposition(|c| *c != Complex64::ZERO).unwrap_or(0);
        self.coefficients.truncate(last_index + 1);
        self
    }

    pub fn is_constant(&self) -> bool {
        self.coefficients.len() == 1
    }

    pub fn get_mean(&self) -> f64 {
        self.coefficients[0].re
    }

    pub fn get_amplitude(&self, harmonic: usize) -> f64 {
        self.coefficients.get(harmonic).map_or(0.0, |coefficient| coefficient.norm())
    }

    /// The derivative with respect to x = θ/`fundamental`.
    pub fn differentiate(&self, fundamental: f64) -> Self {
        let terms = self.coefficients.iter().enumerate();
        Self { coefficients: terms.map(|(m, c)| c * Complex64::new(0.0, m as f64 * fundamental)).collect() }
    }

    /// The value at the θ for which exp(iθ) = `phasor`.
    pub fn evaluate(&self, phasor: Complex64) -> f64 {
        self.coefficients.iter().rev().fold(Complex64::ZERO, |sum, coefficient| sum * phasor + coefficient).re
    }

    /// The values at the centres of `cell_count` equal cells, which must be an even number.
    pub fn sample_cells(&self, planner: &mut RealFftPlanner<f64>, cell_count: usize) -> Vec<f64> {
        let mut values = vec![self.get_mean(); cell_count];
        if self.is_constant() {
            return values;
        }
        let transform = planner.plan_fft_inverse(cell_count);
        let mut spectrum = transform.make_input_vec();
        for (m, coefficient) in self.coefficients.iter().enumerate() {
            let term = coefficient * Complex64::cis(PI * m as f64 / cell_count as f64);
            match m % cell_count {
                alias if (2 * alias).is_multiple_of(cell_count) => spectrum[alias] += term.re,
                alias if 2 * alias < cell_count => spectrum[alias] += 0.5 * term,
                alias => spectrum[cell_count - alias] += 0.5 * term.conj(),
            }
        }
        transform.process(&mut spectrum, &mut values).expect(BUFFER_SIZES);
        values
    }
}
