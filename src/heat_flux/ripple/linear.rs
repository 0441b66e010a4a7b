//! The linear closure, in Debye units.
//!
//! A mode ∝ exp(st) has δp/δn = G(s) = (c₂s² + c₁s + d₀)/(s² + d₁s + d₀). Slow motions are exact
//! because G(0) = 1 and G′(0) = √(π/2)/k. Langmuir waves are exact because the dispersion relation,
//! s² + 1 + k²G = 0, is made to factor as (s² + 2γs + ω² + γ²)(s² + αs + β). That leaves d₀ free.

use std::sync::OnceLock;

use crate::numerics::elementary::max;
use crate::plasma::root_table::{RootTable, WAVENUMBER_RANGE, compute_damping_rate, compute_frequency};

/// kG′(0) = √(π/2).
const STATIC_RESPONSE_SLOPE: f64 = 1.253_314_137_315_500_3;
/// The minimum kλ_D whose rates include the plasma frequency. A host with no shorter mode has cells of over
/// 300 λ_D: it is taken to be quasi-neutral, or to integrate plasma oscillations implicitly.
const MIN_LANGMUIR_WAVENUMBER: f64 = 0.01;
/// Third-order Runge-Kutta methods are stable up to ω dt = √3, so frequencies count this much more than
/// decay rates towards a step of 2/rate.
const FREQUENCY_MARGIN: f64 = 1.2;
/// The fitted d₀/k² is this base plus two terms, each height × x/(x + midpoint), in x = k⁴ and x = k².
/// `stiffness_matches_refit_to_initial_transient`, below, refits d₀ and compares. The `closure` model is
/// trained for these values, so a change needs a new `FEATURES_VERSION`.
const STIFFNESS_BASE: f64 = 5.0;
const STIFFNESS_K4_HEIGHT: f64 = 6.0;
const STIFFNESS_K4_MIDPOINT: f64 = 0.015;
const STIFFNESS_K2_HEIGHT: f64 = 3.0;
const STIFFNESS_K2_MIDPOINT: f64 = 4.0;
/// This lower bound on the passive d₀/k² keeps ion sound isothermal where γ vanishes.
/// `passive_closure_amplifies_no_faster_wave`, below, bounds the growth rate that it causes.
#[cfg(any(test, feature = "tools"))]
const MIN_PASSIVE_STIFFNESS: f64 = 0.3;

/// The Landau root at one k, in the form that the coefficients need.
#[derive(Clone, Copy)]
pub(crate) struct LinearClosure {
    k: f64,
    /// (ω² + γ² − 1)/k².
    thermal: f64,
    /// γ/k.
    damping: f64,
}

/// The closure at one k and d₀. Each row holds the factors of δp − δn, ∂x u and h.
#[derive(Clone, Copy)]
pub(crate) struct ClosureRows {
    /// Gives ∂x q.
    pub heat_flux: [f64; 3],
    /// Gives ∂t h.
    pub h_rate: [f64; 3],
    pub rates: RateBounds,
}

/// Bounds on |s|, for a mode's roots s.
///
/// A host's finite differences multiply each gradient by a factor from 1 down to 0, at the Nyquist
/// wavenumber. The roots then move from those of the dispersion relation to ±i, 0 and −d₁.
#[derive(Clone, Copy, Default)]
pub(crate) struct RateBounds {
    /// For exact gradients only: it covers the four roots and the poles of G.
    pub spectral: f64,
    /// For the real roots, with any factor.
    pub decay: f64,
    /// For the complex roots, with any factor. It includes [`FREQUENCY_MARGIN`].
    pub oscillation: f64,
}

impl RateBounds {
    /// The bound for any host.
    pub fn get_max_rate(self) -> f64 {
        max(self.decay, self.oscillation)
    }

    pub fn scale(self, factor: f64) -> Self {
        let [spectral, decay, oscillation] =
            [self.spectral, self.decay, self.oscillation].map(|x| x * factor);
        Self { spectral, decay, oscillation }
    }

    /// Raises these bounds to cover `other` too.
    pub fn include(&mut self, other: Self) {
        self.spectral = max(self.spectral, other.spectral);
        self.decay = max(self.decay, other.decay);
        self.oscillation = max(self.oscillation, other.oscillation);
    }
}

/// The table that [`LinearClosure::new`] reads, built on first use.
pub(crate) fn get_root_table() -> &'static RootTable {
    static TABLE: OnceLock<RootTable> = OnceLock::new();
    TABLE.get_or_init(RootTable::new)
}

impl LinearClosure {
    /// For k from 1e-12 to 1e12.
    #[inline(always)]
    pub fn new(roots: &RootTable, k: f64) -> Self {
        // Below the table, both ratios have reached their limits.
        let clamped_k = max(k, WAVENUMBER_RANGE[0]);
        let row = roots.interpolate_row(clamped_k);
        let inverse_k = 1.0 / clamped_k;
        let (omega, gamma) = (compute_frequency(&row, clamped_k), compute_damping_rate(&row));
        Self {
            k,
            thermal: (omega * omega + gamma * gamma - 1.0) * inverse_k * inverse_k,
            damping: gamma * inverse_k,
        }
    }

    /// The d₀/k² that fits the initial transient of a ripple, subject to c₂ ≥ 2.6:
    /// a smaller c₂ would be unstable where the pressure is low.
    #[inline(always)]
    pub fn compute_fitted_stiffness(&self) -> f64 {
        let k2 = self.k * self.k;
        STIFFNESS_BASE
            + STIFFNESS_K4_HEIGHT * k2 * k2 / (k2 * k2 + STIFFNESS_K4_MIDPOINT)
            + STIFFNESS_K2_HEIGHT * k2 / (k2 + STIFFNESS_K2_MIDPOINT)
    }

    /// The d₀/k² of the trainer's auxiliary task. It is as near to the fitted one as d₁c₂ ≥ c₁ allows,
    /// which is the condition that the same coefficients amplify no faster wave.
    #[cfg(any(test, feature = "tools"))]
    #[inline(always)]
    pub fn compute_passive_stiffness(&self) -> f64 {
        let ([c, c_slope], [d, d_slope]) = self.compute_affine_terms();
        // (d₁c₂ − c₁)/k, as a quadratic in d₀/k².
        let square = d_slope * c_slope;
        let slope = d_slope * (c - 1.0) + d * c_slope - STATIC_RESPONSE_SLOPE;
        let constant = d * (c - 1.0);
        let root =
            (slope + max(slope * slope - 4.0 * square * constant, 0.0).sqrt()) / max(-2.0 * square, 1e-200);
        crate::numerics::elementary::clamp(root, MIN_PASSIVE_STIFFNESS, self.compute_fitted_stiffness())
    }

    /// c₂ and d₁/k, each as its value at d₀ = 0 and its slope in d₀/k².
    #[inline(always)]
    fn compute_affine_terms(&self) -> ([f64; 2], [f64; 2]) {
        let Self { k, thermal, damping } = *self;
        let k2 = k * k;
        let twice_damping = 2.0 * damping;
        let inverse_modulus = 1.0 / (1.0 + k2 * thermal);
        let inverse_excess = 1.0 / (thermal - 1.0);
        // α/k.
        let alpha = twice_damping * (1.0 + k2) / k2 * inverse_excess;
        let alpha_slope =
            (STATIC_RESPONSE_SLOPE - twice_damping * (1.0 + k2) * inverse_modulus) * inverse_excess;
        (
            [
                thermal + twice_damping * alpha,
                twice_damping * alpha_slope - k2 * (thermal - 1.0) * inverse_modulus,
            ],
            [twice_damping + alpha, alpha_slope],
        )
    }

    /// The closure with d₀ = `stiffness` k².
    #[inline(always)]
    pub fn compute_rows(&self, stiffness: f64) -> ClosureRows {
        let k = self.k;
        let ([c, c_slope], [d, d_slope]) = self.compute_affine_terms();
        let c2 = c + c_slope * stiffness;
        let d1 = k * (d + d_slope * stiffness);
        let d0 = stiffness * k * k;
        let c1 = d1 + STATIC_RESPONSE_SLOPE * stiffness * k;
        let plasma_term = if k >= MIN_LANGMUIR_WAVENUMBER { 1.0 } else { 0.0 };
        let modulus = plasma_term + k * k * self.thermal;
        // α and the real pole bound the real roots; β is under d₀.
        let real_root_bound =
            max(d1 - 2.0 * k * self.damping, 0.5 * d1 + max(0.25 * d1 * d1 - d0, 0.0).sqrt());
        ClosureRows {
            heat_flux: [0.0, c2 - 3.0, -1.0],
            h_rate: [-d0, d1 * c2 - c1, -d1],
            rates: RateBounds {
                spectral: max(max(modulus, d0).sqrt(), real_root_bound),
                // The roots sum to −d₁, and their products in pairs sum to at most 1 + c₂k² + d₀.
                decay: d1,
                oscillation: FREQUENCY_MARGIN * (plasma_term + c2 * k * k + d0).sqrt(),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;

    use super::*;
    use crate::plasma::response::Response;
    use crate::plasma::{Root, Wave, relative_error};

    fn sample_wavenumbers() -> impl Iterator<Item = f64> {
        (0..1500).map(|i| 1e-3 * 1.0131_f64.powi(i))
    }

    /// G(s).
    fn evaluate_response(rows: ClosureRows, s: Complex64) -> Complex64 {
        let [d0, d1, c2] = [-rows.h_rate[0], -rows.h_rate[2], rows.heat_flux[1] + 3.0];
        (c2 * s * s + (d1 * c2 - rows.h_rate[1]) * s + d0) / (s * s + d1 * s + d0)
    }

    #[test]
    fn response_matches_landau_root_and_static_limit() {
        for k in sample_wavenumbers() {
            let linear = LinearClosure::new(get_root_table(), k);
            let root = Root::from_wavenumber(k);
            for rows in [linear.compute_fitted_stiffness(), linear.compute_passive_stiffness()]
                .map(|stiffness| linear.compute_rows(stiffness))
            {
                let s = Complex64::new(-root.damping_rate, root.frequency);
                let shift = (s * s + 1.0 + k * k * evaluate_response(rows, s)) / (2.0 * s);
                assert!(shift.norm() < 1e-7 * s.norm(), "k = {k}: {shift}");
                assert!(shift.re.abs() < 1e-11 + 1e-3 * root.damping_rate, "k = {k}: {shift}");
                let slow = evaluate_response(rows, Complex64::new(0.0, 1e-6 * k));
                assert!(
                    (slow - Complex64::new(1.0, 1e-6 * STATIC_RESPONSE_SLOPE)).norm() < 1e-9,
                    "k = {k}: {slow}"
                );
            }
        }
    }

    #[test]
    fn non_langmuir_roots_decay() {
        for k in sample_wavenumbers() {
            let linear = LinearClosure::new(get_root_table(), k);
            for stiffness in [linear.compute_fitted_stiffness(), linear.compute_passive_stiffness()] {
                assert!(
                    -linear.compute_rows(stiffness).h_rate[2] > 2.0 * Root::from_wavenumber(k).damping_rate,
                    "k = {k}"
                );
            }
        }
    }

    #[test]
    fn passive_closure_amplifies_no_faster_wave() {
        for k in sample_wavenumbers() {
            let linear = LinearClosure::new(get_root_table(), k);
            let rows = linear.compute_rows(linear.compute_passive_stiffness());
            let growth = -rows.h_rate[1] / (2.0 * (rows.heat_flux[1] + 3.0));
            assert!(growth < 1.5e-4, "k = {k}: {growth}");
        }
    }

    /// δn(t)/δn(0) of an isothermal ripple at rest under `rows`, at t = 0, `step`, 2 `step`, …
    fn integrate_ripple(k: f64, rows: ClosureRows, step: f64, count: usize) -> Vec<f64> {
        let compute_rates = |[n, compression, theta, h]: [f64; 4]| {
            let apply_row = |row: [f64; 3]| row[0] * theta + row[1] * compression + row[2] * h;
            let theta_rate = -2.0 * compression - apply_row(rows.heat_flux);
            [-compression, n + k * k * (n + theta), theta_rate, apply_row(rows.h_rate)]
        };
        // For a linear system, the classical Runge-Kutta step is the Taylor polynomial of order 4.
        let take_step = |state: &[f64; 4]| {
            Some([4.0, 3.0, 2.0, 1.0].into_iter().fold(*state, |stage, order| {
                let rates = compute_rates(stage);
                std::array::from_fn(|i| state[i] + step / order * rates[i])
            }))
        };
        std::iter::successors(Some([1.0, 0.0, 0.0, 0.0]), take_step)
            .take(count)
            .map(|state| state[0])
            .collect()
    }

    /// Minimises the L2 error in δn against the exact linear response, up to k v_th t = 8.
    #[test]
    fn stiffness_matches_refit_to_initial_transient() {
        const SAMPLE_COUNT: usize = 400;
        const MIN_C2: f64 = 2.6;
        for k in [0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 1.0] {
            let step = 8.0 / (k * SAMPLE_COUNT as f64);
            let response = Response::new(k);
            let expected: Vec<f64> = (0..SAMPLE_COUNT)
                .map(|index| index as f64 * step)
                .map(|t| {
                    response.compute_undamped_amplitude(Wave::Standing, t).re
                        * (-response.root.damping_rate * t).exp()
                })
                .collect();
            let linear = LinearClosure::new(get_root_table(), k);
            let measure_error = |stiffness: f64| {
                relative_error(
                    &integrate_ripple(k, linear.compute_rows(stiffness), step, SAMPLE_COUNT),
                    &expected,
                )
            };
            let (min_error, refit) = (10..300)
                .map(|tenths| 0.1 * f64::from(tenths))
                .filter(|&stiffness| linear.compute_rows(stiffness).heat_flux[1] + 3.0 >= MIN_C2)
                .map(|stiffness| (measure_error(stiffness), stiffness))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap();
            let stiffness = linear.compute_fitted_stiffness();
            let error = measure_error(stiffness);
            println!(
                "k = {k}: d₀/k² = {stiffness:.1} gives {error:.4}; the refit {refit:.1} gives {min_error:.4}"
            );
            assert!((stiffness / refit - 1.0).abs() < 0.2 && error < 1.3 * min_error, "k = {k}");
        }
    }
}
