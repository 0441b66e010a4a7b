//! The kinetic score: the estimated error of linear theory for a wave.

use super::evaluator::DampingEvaluator;
use super::old_waves::BLEND_DURATION;
use crate::numerics::elementary::{clamp, exp, max, min, smoothstep};

impl DampingEvaluator {
    /// The relative L2 error of linear theory over the trained ages, from the network's `linear_error`.
    #[inline(always)]
    pub fn estimate_early_error(&self, k: f64, linear_error: f32) -> f64 {
        max(f64::from(linear_error), 0.0) * smoothstep(k * (2.0 / self.padded_family.wavenumber[0]) - 1.0)
    }

    /// The relative L2 error of linear theory's U over the ages from 0 to `t`, for a wave that has
    /// ln(U/U0) = `log_energy` at `t`. It is 0 within the trained ages, which the network covers.
    ///
    /// U/U0 is taken as L + plateau·(1 − L), where L = exp(−2γ_L t) is linear theory's value.
    #[inline(always)]
    pub fn estimate_late_error(&self, damping_rate: f64, t: f64, log_energy: f64) -> f64 {
        let exponent = 2.0 * damping_rate * t;
        let difference = exp(min(log_energy, 0.0)) - exp(-exponent);
        // The means below cancel for a smaller exponent, at which L is linear in t.
        let exponent = clamp(exponent, 1e-2, 1e30);
        let linear = exp(-exponent);
        let mean = (1.0 - linear) / exponent;
        let mean_square = 0.5 * mean * (1.0 + linear);
        let plateau = difference / (1.0 - linear);
        let squared_error = plateau * plateau * (1.0 - 2.0 * mean + mean_square);
        let squared_norm = mean_square + 2.0 * plateau * (mean - mean_square) + squared_error;
        smoothstep((t - self.padded_family.t_end) * (1.0 / BLEND_DURATION))
            * (squared_error / squared_norm).sqrt()
    }
}

/// The kinetic score, from the relative L2 `error` of linear theory.
#[inline(always)]
pub fn convert_to_score(error: f64) -> f64 {
    error / error.mul_add(error, 1.0).sqrt()
}
