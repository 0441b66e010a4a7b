//! The accelerations besides the self-consistent field: drives, and the static one that holds n₀.
//!
//! With f = n₀ f0 + δf, a field E and a static deceleration G = −∂x ln n₀, a kick solves
//! ∂t δf = (E + G) ∂v δf + E n₀ ∂v f0. So it shifts δf + w f0 by (E + G)τ and subtracts w f0 again, with the
//! weight w = n₀ E/(E + G). The equilibrium itself is never shifted, and so stays exactly at rest.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;
use realfft::RealFftPlanner;

use super::initial_state::InitialState;
use crate::cuda::shared_struct;

/// |E + G| is raised to this fraction of |E|, which keeps the weight finite.
pub(super) const MIN_NET_FIELD: f64 = 1e-14;

shared_struct! {
    /// A drive as a deceleration, in Debye units.
    #[derive(Debug)]
    pub struct DriveTerm {
        /// k over the fundamental, with its sign.
        harmonic: f64,
        amplitude: f64,
        frequency: f64,
        phase: f64,
        /// 0 for a constant amplitude.
        inverse_duration: f64,
    }
}

/// The forcing of one run, at the centres of its cells.
pub(super) struct Forcing {
    /// Each drive, with its exp(i(kx + φ)).
    drives: Vec<(DriveTerm, Vec<Complex64>)>,
    pub background_density: Vec<f64>,
    /// G.
    pub static_field: Vec<f64>,
}

impl Forcing {
    pub fn new(state: &InitialState, nx: usize) -> Self {
        let background_density = state.sample_background_density(nx);
        let gradient = state.profile.background_density.differentiate(state.fundamental);
        let gradient = gradient.sample_cells(&mut RealFftPlanner::new(), nx);
        let sample_drive = |drive: &DriveTerm| {
            let get_angle = |x: usize| drive.harmonic * TAU * (x as f64 + 0.5) / nx as f64 + drive.phase;
            (*drive, (0..nx).map(|x| Complex64::cis(get_angle(x))).collect())
        };
        Self {
            drives: state.drives.iter().map(sample_drive).collect(),
            static_field: gradient.iter().zip(&background_density).map(|(slope, n)| -slope / n).collect(),
            background_density,
        }
    }

    /// Adds the forcing at `time` to the self-consistent `field`, and writes the weights of f0.
    pub fn apply(&self, time: f64, field: &mut [f64], weights: &mut [f64]) {
        for (drive, phasors) in &self.drives {
            let envelope = match time * drive.inverse_duration {
                _ if drive.inverse_duration == 0.0 => 1.0,
                progress if progress < 1.0 => (PI * progress).sin().powi(2),
                _ => continue,
            };
            let factor = Complex64::from_polar(drive.amplitude * envelope, -drive.frequency * time);
            for (field, phasor) in field.iter_mut().zip(phasors) {
                *field += (factor * phasor).re;
            }
        }
        weights.copy_from_slice(&self.background_density);
        for ((field, weight), &static_field) in field.iter_mut().zip(weights).zip(&self.static_field) {
            if static_field != 0.0 {
                let min_net_field = MIN_NET_FIELD * field.abs();
                let net_field = *field + static_field;
                let net_field = if net_field.abs() < min_net_field { min_net_field } else { net_field };
                *weight *= *field / net_field;
                *field = net_field;
            }
        }
    }
}
