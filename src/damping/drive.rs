//! Integrates a step of `advance` under a constant injected power P.
//!
//! Injected energy has no age and has not decayed. With the age a, the decay d = ln(U0/U) and the
//! energy loss rate Γ = 2γ(a, A), the state therefore obeys
//!
//! ```text
//! U′ = P − ΓU,    (Ua)′ = U − Γ Ua,    (Ud)′ = ΓU − Γ Ud.
//! ```
//!
//! For a constant Γ this has a closed form, so a linear wave needs one substep of any length. Where
//! trapping changes Γ, substeps are chosen by an error estimate. Times are in 1/ω_p.

use super::advance::MAX_LOG_DECAY;
use crate::numerics::elementary::{clamp, evaluate_polynomial, exp, max, min};

// The step-size controller's constants are calibrated. `driven_energy_is_independent_of_step_count`
// in `tests/advance.rs` checks the resulting error.

/// The error in ln U that one substep may add.
pub const SUBSTEP_TOLERANCE: f64 = 1e-4;
/// The bounds of the factor between consecutive substep lengths.
pub const SUBSTEP_FACTORS: [f64; 2] = [0.2, 4.0];
/// The fraction of the estimated admissible length that the next substep takes.
pub const SUBSTEP_SAFETY_FACTOR: f64 = 0.85;
/// A rejected substep is shortened to at most this many residence times of its energy.
pub const MAX_RESIDENCE_TIMES: f64 = 4.0;
/// A substep shorter than this fraction of 1/(ω_p + 2γ_L) is always accepted.
pub const MIN_SUBSTEP_FRACTION: f64 = 0.01;
/// That minimum grows by this factor with each attempt, which bounds the number of substeps.
pub const MIN_SUBSTEP_GROWTH: f64 = 1.001;
/// Once its energy has been replaced this many times, a wave is steady for the rest of the step.
pub const MAX_TURNOVERS: f64 = 100.0;
/// Over a smaller change of age, a difference of the single-precision ln U is mostly rounding error.
pub const MIN_SECANT_AGE: f64 = 0.05;
/// The series of ∫₀¹ s exp(−xs) ds, which is used for |x| below [`SERIES_LIMIT`].
pub const MOMENT_SERIES: [f64; 7] =
    [1.0 / 2.0, -1.0 / 3.0, 1.0 / 8.0, -1.0 / 30.0, 1.0 / 144.0, -1.0 / 840.0, 1.0 / 5760.0];
pub const SERIES_LIMIT: f64 = 0.03;

/// A wave's state, without the energy weights.
#[derive(Clone, Copy)]
pub struct Wave {
    /// U.
    pub energy: f64,
    /// ∫ω_p dt.
    pub age: f64,
    /// ln(U0/U).
    pub decay: f64,
}

impl Wave {
    /// U0.
    #[inline(always)]
    pub fn compute_initial_energy(self) -> f64 {
        self.energy * exp(self.decay)
    }
}

/// The damping model's values at one age.
#[derive(Clone, Copy)]
pub struct CurvePoint {
    /// ln(U/U0).
    pub log_energy: f64,
    /// γ.
    pub rate: f64,
    /// As in [`Decay`](super::evaluator::Decay).
    pub old_wave_weight: f64,
}

/// The result of a substep at a constant loss rate.
#[derive(Clone, Copy)]
struct Substep {
    wave: Wave,
    /// The fraction of the final U that was injected during the substep.
    injected_fraction: f64,
    /// −∂ ln U/∂Γ: the mean time that the final U has spent in the substep.
    residence_time: f64,
}

/// One cell's integration. The caller evaluates the damping model at [`Self::get_lookup_point`] and
/// passes the values to [`Self::try_substep`], until that returns `true`.
#[derive(Clone, Copy)]
pub struct Drive {
    /// The state after the accepted substeps.
    pub wave: Wave,
    /// P/ω_p.
    power: f64,
    /// 2γ_L.
    linear_loss_rate: f64,
    min_length: f64,
    remaining_time: f64,
    turnovers: f64,
    /// The length of the next substep.
    length: f64,
    /// The Γ that predicts the next substep's result.
    predicted_loss_rate: f64,
    prediction: Substep,
}

/// The exact solution for `wave` after `length`, at a constant `power` and `loss_rate`.
#[inline(always)]
fn solve_substep(wave: Wave, power: f64, loss_rate: f64, length: f64) -> Substep {
    // U cannot exceed U0, and injected energy has a decay of 0.
    let diluted_decay = wave.decay * wave.energy / max(wave.energy + power * length, 1e-300);
    let exponent = max(loss_rate * length, -diluted_decay);
    let survival = exp(-exponent);
    // The integrals of exp(−exponent·s) and s·exp(−exponent·s) over s from 0 to 1.
    let (mean, moment) = if exponent.abs() < SERIES_LIMIT {
        let moment = evaluate_polynomial(exponent, &MOMENT_SERIES);
        (survival + exponent * moment, moment)
    } else {
        let mean = (1.0 - survival) / exponent;
        (mean, (mean - survival) / exponent)
    };
    let old_energy = wave.energy * survival;
    let new_energy = power * length * mean;
    let energy = old_energy + new_energy;
    let old_fraction = old_energy / max(energy, 1e-300);
    let residence_fraction = old_fraction + power * length * moment / max(energy, 1e-300);
    let residence_time = residence_fraction * length;
    let age = old_fraction * wave.age + residence_time;
    let decay = clamp(old_fraction * wave.decay + residence_fraction * exponent, 0.0, MAX_LOG_DECAY);
    Substep { wave: Wave { energy, age, decay }, injected_fraction: 1.0 - old_fraction, residence_time }
}

impl Drive {
    /// Starts a step of `duration` > 0 by proposing all of it, at the Landau `damping_rate`.
    #[inline(always)]
    pub fn new(wave: Wave, power: f64, damping_rate: f64, duration: f64) -> Self {
        let linear_loss_rate = 2.0 * damping_rate;
        Self {
            wave,
            power,
            linear_loss_rate,
            min_length: MIN_SUBSTEP_FRACTION / (1.0 + linear_loss_rate),
            remaining_time: duration,
            turnovers: 0.0,
            length: duration,
            predicted_loss_rate: linear_loss_rate,
            prediction: solve_substep(wave, power, linear_loss_rate, duration),
        }
    }

    /// The mean U0 of the proposed substep, and the ages at its start and end.
    #[inline(always)]
    pub fn get_lookup_point(&self) -> (f64, [f64; 2]) {
        let end = self.prediction.wave;
        (0.5 * (self.wave.compute_initial_energy() + end.compute_initial_energy()), [self.wave.age, end.age])
    }

    /// The mean Γ along the model's curve from `start` to `end`. Without injection the secant is exact.
    #[inline(always)]
    fn compute_curve_loss_rate(&self, start: CurvePoint, end: CurvePoint) -> f64 {
        let age_change = self.prediction.wave.age - self.wave.age;
        if age_change.abs() < MIN_SECANT_AGE {
            start.rate + end.rate
        } else {
            (start.log_energy - end.log_energy) / age_change
        }
    }

    /// The Γ that brings a trapped wave's decay up to the model's, but at most the Landau rate's.
    /// Injection dilutes the decay, so injected energy loses the fraction that goes to trapping.
    #[inline(always)]
    fn compute_relaxation_rate(&self, curve_loss_rate: f64, end: CurvePoint) -> f64 {
        let injected = self.power * self.length;
        let deficit = -end.log_energy * (self.wave.energy + injected) - self.wave.decay * self.wave.energy;
        let exponent = deficit / max(self.wave.energy + 0.5 * injected, 1e-300);
        let max_exponent = end.old_wave_weight * self.linear_loss_rate * self.length;
        clamp(exponent - curve_loss_rate * self.length, 0.0, max_exponent) / self.length
    }

    /// Whether the wave is at the fixed point U = P/Γ, a = 1/Γ, d = 1.
    #[inline(always)]
    fn is_steady(&self, loss_rate: f64) -> bool {
        let Wave { energy, age, decay } = self.wave;
        (loss_rate * energy - self.power).abs() < SUBSTEP_TOLERANCE * self.power
            && (loss_rate * age - 1.0).abs() < SUBSTEP_TOLERANCE
            && (decay - 1.0).abs() < SUBSTEP_TOLERANCE
    }

    /// Accepts or rejects the proposed substep and proposes the next. Returns whether the step is done.
    #[inline(always)]
    pub fn try_substep(&mut self, start: CurvePoint, end: CurvePoint) -> bool {
        let curve_loss_rate = self.compute_curve_loss_rate(start, end);
        let loss_rate = curve_loss_rate + self.compute_relaxation_rate(curve_loss_rate, end);
        let result = solve_substep(self.wave, self.power, loss_rate, self.length);

        // The errors from a wrong prediction, from Γ's change with age, and from its change with U.
        let residence_time = max(result.residence_time, self.prediction.residence_time);
        let injected_fraction = max(result.injected_fraction, self.prediction.injected_fraction);
        let prediction_error = (loss_rate - self.predicted_loss_rate).abs();
        let age_error = (2.0 * end.rate - curve_loss_rate).abs();
        let energy_change =
            (result.wave.energy - self.wave.energy) / max(result.wave.energy + self.wave.energy, 1e-300);
        let energy_error =
            min((loss_rate - self.linear_loss_rate).abs(), loss_rate.abs()) * energy_change * energy_change;
        let error = injected_fraction * residence_time * (prediction_error + age_error + energy_error);

        if error > SUBSTEP_TOLERANCE && self.length > self.min_length {
            // The error saturates for a substep much longer than the energy's lifetime.
            self.length = min(self.length, MAX_RESIDENCE_TIMES * self.prediction.residence_time);
        } else {
            self.wave = result.wave;
            self.remaining_time -= self.length;
            self.turnovers += clamp(loss_rate, 0.0, self.power / max(self.wave.energy, 1e-160)) * self.length;
            if self.remaining_time <= 0.0 || self.turnovers > MAX_TURNOVERS || self.is_steady(loss_rate) {
                return true;
            }
        }
        // The error is of third order in the length. The fourth root is cheaper, and damps oscillation.
        let factor = SUBSTEP_SAFETY_FACTOR * (SUBSTEP_TOLERANCE / max(error, 1e-30)).sqrt().sqrt();
        let length = self.length * clamp(factor, SUBSTEP_FACTORS[0], SUBSTEP_FACTORS[1]);
        self.min_length *= MIN_SUBSTEP_GROWTH;
        self.length = min(max(length, self.min_length), self.remaining_time);
        self.predicted_loss_rate = loss_rate;
        self.prediction = solve_substep(self.wave, self.power, loss_rate, self.length);
        false
    }
}
