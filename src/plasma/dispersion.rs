//! The least damped root of the electrostatic dispersion relation of Maxwellian electrons.
//!
//! In Debye units ε(k, ω) = 1 + χ(ζ)/k², with χ = 1 + ζZ(ζ) and ζ = ω/(√2 k).

use std::f64::consts::{FRAC_PI_2, PI, SQRT_2};

use errorfunctions::ComplexErrorFunctions;
use num_complex::Complex64;

use crate::Result;
use crate::error::require;
use crate::host::FpEnvironmentGuard;
use crate::numerics::elementary::{evaluate_polynomial, max, min};

/// Below this kλ_D, γ < 1e-12 and the asymptotic series of Z is exact to rounding.
const WEAK_DAMPING_LIMIT: f64 = 0.125;
/// Above this kλ_D, Z is its residue term to rounding.
const FREE_STREAMING_LIMIT: f64 = 1e7;
/// Below this kλ_D the closed form of dω/dk cancels, and its series is used.
pub(crate) const GROUP_VELOCITY_SERIES_LIMIT: f64 = 1.0 / 64.0;
/// (dω/dk)/k in powers of k², from ω² = 1 + 3k² + 6k⁴ + 24k⁶ + …
pub(crate) const GROUP_VELOCITY_SERIES: [f64; 3] = [3.0, 7.5, 55.125];

/// A Langmuir wave of linear theory, ∝ exp(−iωt − γt), in units of ω_p.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Root {
    /// ω.
    pub frequency: f64,
    /// γ, positive for decay.
    pub damping_rate: f64,
    /// R, the root's residue in the response to a density ripple: δn(t)/δn(0) → 2 Re R exp(−iωt − γt).
    pub(crate) residue: Complex64,
    /// ln γ, which stays finite where γ underflows.
    pub(crate) log_damping_rate: f64,
}

/// The Landau root at kλ_D = |`wavenumber`|, which may be anything from 0 to 1e60.
pub fn find_landau_root(wavenumber: f64) -> Result<Root> {
    let _fp_guard = FpEnvironmentGuard::new();
    require!(
        wavenumber.abs() <= 1e60,
        Input,
        "`wavenumber` must be a number from -1e60 to 1e60, not {wavenumber}"
    );
    Ok(Root::from_wavenumber(wavenumber.abs()))
}

/// The plasma dispersion function, Z = i√π w.
fn evaluate_z_function(zeta: Complex64) -> Complex64 {
    Complex64::i() * PI.sqrt() * zeta.w()
}

/// χ = k²(ε − 1).
pub(crate) fn compute_susceptibility(zeta: Complex64) -> Complex64 {
    1.0 + zeta * evaluate_z_function(zeta)
}

/// dω/dk in units of v_th, from the root's `frequency` and `damping_rate` at kλ_D = `k` ≥ 0.
///
/// Differentiating ε = 0 with Z′ = −2χ gives the real part of z − 2z/(z² − 1 − 1/k²), where
/// z = (ω − iγ)/k.
#[inline(always)]
pub(crate) fn compute_group_velocity(k: f64, frequency: f64, damping_rate: f64) -> f64 {
    let small_k = min(k, GROUP_VELOCITY_SERIES_LIMIT);
    let series = small_k * evaluate_polynomial(small_k * small_k, &GROUP_VELOCITY_SERIES);
    let inverse_k = 1.0 / max(k, GROUP_VELOCITY_SERIES_LIMIT);
    let z = Complex64::new(frequency, -damping_rate) * inverse_k;
    let denominator = z * z - 1.0 - inverse_k * inverse_k;
    let closed_form = z.re - 2.0 * (z * denominator.conj()).re / max(denominator.norm_sqr(), 1e-100);
    if k < GROUP_VELOCITY_SERIES_LIMIT { series } else { closed_form }
}

impl Root {
    pub(crate) fn from_wavenumber(k: f64) -> Self {
        if k < WEAK_DAMPING_LIMIT {
            return Self::solve_weakly_damped(k.max(1e-60));
        }
        let mut zeta = estimate_root(k);
        if k < FREE_STREAMING_LIMIT {
            for _ in 0..12 {
                let z = evaluate_z_function(zeta);
                let chi = 1.0 + zeta * z;
                zeta -= (chi + k * k) / (z - 2.0 * zeta * chi);
            }
        }
        let omega = SQRT_2 * k * zeta;
        Self {
            frequency: omega.re,
            damping_rate: -omega.im,
            residue: (1.0 + k * k) / (2.0 * zeta * zeta - 1.0 - 1.0 / (k * k)),
            log_damping_rate: (-omega.im).ln(),
        }
    }

    /// Solves ω² = Σ (2n + 1)!! (k/ω)²ⁿ, then takes γ = Im ε/(∂ Re ε/∂ω).
    fn solve_weakly_damped(k: f64) -> Self {
        // thermal = (ω² − 1)/k², stored separately because the residue needs its full precision.
        let (mut thermal, mut slope) = (3.0, 1.0);
        let mut omega2 = 1.0;
        for _ in 0..16 {
            omega2 = 1.0 + thermal * k * k;
            let mut term = 3.0 / omega2;
            (thermal, slope) = (0.0, 1.0);
            for n in 1..=30 {
                thermal += term;
                slope += f64::from(n + 1) * term * k * k;
                term *= f64::from(2 * n + 3) * k * k / omega2;
            }
        }
        let log_damping_rate =
            ((PI / 8.0).sqrt() * omega2 * omega2 / slope).ln() - 3.0 * k.ln() - omega2 / (2.0 * k * k);
        Self {
            frequency: omega2.sqrt(),
            damping_rate: log_damping_rate.exp(),
            residue: ((1.0 + k * k) / (thermal - 1.0)).into(),
            log_damping_rate,
        }
    }
}

/// A ζ from which Newton's method reaches the least damped root.
fn estimate_root(k: f64) -> Complex64 {
    // Rough fits for long waves: ω² ≈ 1 + THERMAL_FACTOR k², γ ≈ DAMPING_FACTOR (k − DAMPING_ONSET)^DAMPING_EXPONENT.
    // They only select the branch, which `root_stays_on_one_branch_up_to_free_streaming` checks.
    const MAX_FITTED_WAVENUMBER: f64 = 0.7;
    const THERMAL_FACTOR: f64 = 3.5;
    const DAMPING_FACTOR: f64 = 1.3;
    const DAMPING_ONSET: f64 = 0.22;
    const DAMPING_EXPONENT: f64 = 1.7;
    if k < MAX_FITTED_WAVENUMBER {
        let damping = DAMPING_FACTOR * (k - DAMPING_ONSET).max(0.0).powf(DAMPING_EXPONENT);
        return Complex64::new((1.0 + THERMAL_FACTOR * k * k).sqrt(), -damping) / (SQRT_2 * k);
    }
    // Far below the real axis χ ≈ 2i√π ζ exp(−ζ²).
    let offset = Complex64::new((2.0 * PI.sqrt()).ln() - 2.0 * k.ln(), -FRAC_PI_2);
    (0..12).fold(Complex64::new(1.0, -1.0), |zeta, _| (zeta.ln() + offset).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_matches_tabulated_values() {
        for (k, omega, gamma) in [
            (0.2, 1.063984340688, 5.510741477e-5),
            (0.3, 1.159846480592, 0.012620368421),
            (0.35, 1.220953506162, 0.034318050858),
            (0.5, 1.415661888605, 0.153359466910),
            (1.0, 2.045904865691, 0.851330458692),
        ] {
            let root = Root::from_wavenumber(k);
            assert!((root.frequency - omega).abs() < 1e-11, "{k}: {root:?}");
            assert!((root.damping_rate / gamma - 1.0).abs() < 1e-9, "{k}: {root:?}");
        }
    }

    #[test]
    fn root_stays_on_one_branch_up_to_free_streaming() {
        let mut previous = Root::from_wavenumber(0.03);
        for step in 1..4500 {
            let k = 0.03 * 1.005_f64.powi(step);
            let root = Root::from_wavenumber(k);
            let growth = root.frequency / previous.frequency;
            assert!((1.0..1.006).contains(&growth), "k = {k}: {root:?}");
            assert!(root.damping_rate > previous.damping_rate, "k = {k}");
            previous = root;
        }
    }

    #[test]
    fn root_is_continuous_between_methods() {
        for k in [WEAK_DAMPING_LIMIT, FREE_STREAMING_LIMIT] {
            let (below, above) = (Root::from_wavenumber(k * (1.0 - 1e-14)), Root::from_wavenumber(k));
            assert!((below.frequency / above.frequency - 1.0).abs() < 1e-11);
            assert!((below.damping_rate / above.damping_rate - 1.0).abs() < 1e-8);
            assert!((below.residue / above.residue - 1.0).norm() < 1e-9);
        }
    }

    #[test]
    fn zero_wavenumber_gives_undamped_plasma_oscillation() {
        let root = find_landau_root(0.0).unwrap();
        assert_eq!((root.frequency, root.damping_rate), (1.0, 0.0));
        assert!(find_landau_root(f64::NAN).is_err());
    }
}
