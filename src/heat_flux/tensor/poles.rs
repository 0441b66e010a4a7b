//! A chain in diagonal form, so that its exponential costs four complex exponentials.
//!
//! The response of h₀ to an initial h₀ = 1 is Σ Re(rⱼ exp(λⱼ τ)) at τ = |k| s t. The sum has one pole λⱼ of
//! each conjugate pair of the generator's eigenvalues, and rⱼ is twice its residue.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use num_complex::Complex64;

use crate::Result;
use crate::error::require;
use crate::heat_flux::chain::{Chain, LEVEL_COUNT};

pub const POLE_COUNT: usize = LEVEL_COUNT / 2;
/// The degree of the Taylor series of exp(λ τ) − 1.
pub const SERIES_DEGREE: usize = 8;
/// The |λ τ| up to which that series is accurate to 2e-14.
const MAX_SERIES_ARGUMENT: f64 = 0.125;
const ROOT_ITERATION_COUNT: usize = 100;

/// A complex number in every SIMD lane, which an instruction can read from memory without a broadcast.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub struct ComplexLanes([[f64; 4]; 2]);

impl ComplexLanes {
    fn new(value: Complex64) -> Self {
        Self([[value.re; 4], [value.im; 4]])
    }

    /// The real and imaginary parts.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> [f64x4<S>; 2] {
        [f64x4::load_array(simd, self.0[0]), f64x4::load_array(simd, self.0[1])]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DiagonalChain {
    /// λⱼⁿ/n! for n from 1, with the poles in ascending order of their positive imaginary parts.
    pub series: [[ComplexLanes; POLE_COUNT]; SERIES_DEGREE],
    /// The largest τ for `series`.
    pub max_series_phase: f64,
    /// The rⱼ. Their real parts sum to 1.
    pub residues: [ComplexLanes; POLE_COUNT],
}

/// Horner's rule, for coefficients in descending order.
fn evaluate_polynomial(coefficients: &[f64], point: Complex64) -> Complex64 {
    coefficients.iter().fold(Complex64::ZERO, |sum, coefficient| sum * point + coefficient)
}

/// Π (root − other) over the other roots.
fn multiply_differences(roots: &[Complex64; LEVEL_COUNT], index: usize) -> Complex64 {
    (0..LEVEL_COUNT).filter(|&other| other != index).map(|other| roots[index] - roots[other]).product()
}

impl DiagonalChain {
    pub fn new(chain: &Chain) -> Result<Self> {
        // The Faddeev-LeVerrier recursion gives (λ − G)⁻¹₀₀ as a ratio of polynomials.
        let generator = chain.build_generator();
        let mut numerator = [0.0; LEVEL_COUNT];
        let mut denominator = [1.0; LEVEL_COUNT + 1];
        let mut matrix = [[0.0; LEVEL_COUNT]; LEVEL_COUNT];
        for order in 0..LEVEL_COUNT {
            (0..LEVEL_COUNT).for_each(|level| matrix[level][level] += denominator[order]);
            numerator[order] = matrix[0][0];
            matrix = generator.map(|row| {
                std::array::from_fn(|column| {
                    (0..LEVEL_COUNT).map(|level| row[level] * matrix[level][column]).sum()
                })
            });
            denominator[order + 1] =
                -(0..LEVEL_COUNT).map(|level| matrix[level][level]).sum::<f64>() / (order + 1) as f64;
        }
        // The Durand-Kerner iteration, from points on a circle that is not symmetric about the real axis.
        let mut roots =
            std::array::from_fn(|index| Complex64::from_polar(chain.max_speed, 0.3 + 0.8 * index as f64));
        for _ in 0..ROOT_ITERATION_COUNT {
            for index in 0..LEVEL_COUNT {
                let correction =
                    evaluate_polynomial(&denominator, roots[index]) / multiply_differences(&roots, index);
                roots[index] -= correction;
            }
        }
        roots.sort_unstable_by(|left, right| left.im.total_cmp(&right.im));
        let poles: [_; POLE_COUNT] = std::array::from_fn(|pole| roots[POLE_COUNT + pole]);
        let residues: [_; POLE_COUNT] = std::array::from_fn(|pole| {
            2.0 * evaluate_polynomial(&numerator, poles[pole])
                / multiply_differences(&roots, POLE_COUNT + pole)
        });
        let sum: f64 = residues.iter().map(|residue| residue.re).sum();
        require!(
            poles[0].im > 1e-3 && (sum - 1.0).abs() < 1e-9,
            Internal,
            "the chain L = {} has the eigenvalues {roots:?}; expected distinct conjugate pairs",
            chain.host_level_count
        );
        let residues = residues.map(|residue| residue / sum);
        let mut series = [poles; SERIES_DEGREE];
        for order in 1..SERIES_DEGREE {
            series[order] =
                std::array::from_fn(|pole| series[order - 1][pole] * poles[pole] / (order + 1) as f64);
        }
        let max_series_phase = MAX_SERIES_ARGUMENT / poles.iter().map(|pole| pole.norm()).fold(0.0, f64::max);
        Ok(Self {
            series: series.map(|row| row.map(ComplexLanes::new)),
            max_series_phase,
            residues: residues.map(ComplexLanes::new),
        })
    }
}
