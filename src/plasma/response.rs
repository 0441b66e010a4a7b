//! The exact linear response to a density ripple, initial transient included.
//!
//! With s = δn(t)/δn(0), the van Kampen spectrum gives s = ε(k, 0) ∫ M(v) e^(−ikvt)/|ε(k, kv)|² dv.
//! Moving the contour below the Landau root leaves that root's term and a remainder that decays faster,
//! so s keeps its relative accuracy however far it has decayed.

use std::f64::consts::{SQRT_2, TAU};

use num_complex::Complex64;

use super::Wave;
use super::dispersion::{Root, compute_susceptibility};

/// The largest kλ_D for which the contour passes between the first two roots.
pub(crate) const MAX_WAVENUMBER: f64 = 64.0;
/// Distance of the contour from the Landau root, in v_th.
const CONTOUR_OFFSET: f64 = 0.25;
/// The trapezoid rule's error is exp(−2π CONTOUR_OFFSET/NODE_SPACING) = 2e-10 of the root's term.
const NODE_SPACING: f64 = 0.07;
const NODE_COUNT: usize = 150;
/// Past this kv_th t the remainder is under 1e-8 of the root's term.
const TRANSIENT_END: f64 = 30.0;

/// The linear response at one kλ_D, in Debye units.
pub(crate) struct Response {
    k: f64,
    pub root: Root,
    /// Depth of the contour below the real v axis.
    depth: f64,
    /// The integrand times its weight, at Re v = (j + ½) NODE_SPACING.
    spectrum: Vec<Complex64>,
}

impl Response {
    pub fn new(k: f64) -> Self {
        let root = Root::from_wavenumber(k);
        let depth = root.damping_rate / k + CONTOUR_OFFSET;
        let scale = 2.0 * NODE_SPACING * k * k * (1.0 + k * k) / TAU.sqrt();
        let spectrum = (0..NODE_COUNT)
            .map(|j| {
                let zeta = get_node(j, depth) / SQRT_2;
                let product =
                    (k * k + compute_susceptibility(zeta)) * (k * k + compute_susceptibility(-zeta));
                scale * (-zeta * zeta).exp() / product
            })
            .collect();
        Self { k, root, depth, spectrum }
    }

    /// The Landau root's part of (s, ds/dt), times exp(γt).
    pub fn evaluate_root_term(&self, t: f64) -> [f64; 2] {
        let Root { frequency, damping_rate, residue, .. } = self.root;
        let term = 2.0 * residue * Complex64::cis(-frequency * t);
        [term.re, (term * Complex64::new(-damping_rate, -frequency)).re]
    }

    /// The remaining part of (s, ds/dt), times exp(γt).
    pub fn evaluate_remainder(&self, t: f64) -> [f64; 2] {
        let tau = self.k * t;
        if tau > TRANSIENT_END {
            return [0.0; 2];
        }
        let phase_step = Complex64::cis(-NODE_SPACING * tau);
        let mut phase = Complex64::from_polar((-CONTOUR_OFFSET * tau).exp(), -0.5 * NODE_SPACING * tau);
        let mut sums = [0.0; 2];
        for (j, weight) in self.spectrum.iter().enumerate() {
            let term = weight * phase;
            sums[0] += term.re;
            sums[1] += self.k * (term * get_node(j, self.depth)).im;
            phase *= phase_step;
        }
        sums
    }

    /// The complex amplitude of E or δn over its initial value, times exp(γt).
    #[cfg_attr(not(feature = "tools"), allow(dead_code))]
    pub fn compute_undamped_amplitude(&self, wave: Wave, t: f64) -> Complex64 {
        let root = self.evaluate_root_term(t);
        let remainder = self.evaluate_remainder(t);
        let quadrature = wave.compute_quadrature_factor(self.k, self.root.frequency);
        Complex64::new(root[0] + remainder[0], quadrature * (root[1] + remainder[1]))
    }
}

fn get_node(j: usize, depth: f64) -> Complex64 {
    Complex64::new((j as f64 + 0.5) * NODE_SPACING, -depth)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn response_starts_at_rest_with_unit_amplitude() {
        for k in [0.02, 0.1, 0.2, 0.5, 1.0, 5.0, MAX_WAVENUMBER] {
            let start = Response::new(k).compute_undamped_amplitude(Wave::Travelling, 0.0);
            assert!((start - 1.0).norm() < 1e-5, "k = {k}: {start}");
        }
    }

    #[test]
    fn response_matches_free_streaming_at_large_wavenumber() {
        let k = 50.0;
        let t = 0.03;
        let response = Response::new(k);
        let s = response.compute_undamped_amplitude(Wave::Standing, t).re
            * (-response.root.damping_rate * t).exp();
        assert!((s - (-0.5 * (k * t).powi(2)).exp()).abs() < 1e-3);
    }
}
