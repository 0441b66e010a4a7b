//! The fastest rates of a learned tail, for `max_rate`.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use ndarray::{Array2, s};

use crate::network::tail::{FIELD_COUNT, Gradients, TailMatrices, Trunk};

/// The spectral radius of each term of the tail's equation, per unit of its gradient.
pub struct RateBound {
    /// Of streaming and absorption, in units of |k| s.
    pub max_speed: f32,
    /// Of the terms that N + 2S, Q, S and the gradients' magnitude multiply.
    radii: [f32; 4],
}

/// An upper bound on the spectral radius: ‖Xⁿ‖^(1/n), for n = 256.
fn bound_spectral_radius(mut matrix: Array2<f64>) -> f32 {
    let mut radius = 1.0;
    for squaring in 0..=8 {
        let norm = matrix.iter().map(|value| value * value).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
        radius *= norm.powf(0.5_f64.powi(squaring));
        matrix /= norm;
        matrix = matrix.dot(&matrix);
    }
    radius as f32
}

impl RateBound {
    pub fn new(TailMatrices { speed, absorbers, kick, mut damping, limiter, .. }: TailMatrices<f64>) -> Self {
        // The three moments come first. Multiplying the odd levels by i makes A − iB real.
        let mut generator = Array2::zeros((FIELD_COUNT + 3, FIELD_COUNT + 3));
        generator.slice_mut(s![3.., 3..]).assign(&-absorbers.t().dot(&absorbers));
        for level in 0..FIELD_COUNT + 2 {
            let coupling =
                if level < 3 { (level as f64 + 1.0).sqrt() } else { speed[[level - 3, level - 2]] };
            generator[[level, level + 1]] = coupling;
            generator[[level + 1, level]] = -coupling;
        }
        let kick = kick.slice(s![.., ..FIELD_COUNT]).to_owned();
        let heating = speed.dot(&kick);
        let compression = speed.dot(&heating);
        for (field, row) in limiter.outer_iter().enumerate() {
            damping[[field, field]] += row.iter().map(|value| value.max(0.0)).sum::<f64>();
        }
        Self {
            max_speed: bound_spectral_radius(generator),
            radii: [kick, heating, compression, damping].map(bound_spectral_radius),
        }
    }

    /// The rate of the terms that a strong wave adds, over s.
    #[inline(always)]
    pub fn bound_nonlinear_rate<S: Simd>(
        &self,
        gradients: Gradients<f32x8<S>>,
        trunk: &Trunk<f32x8<S>>,
    ) -> f32x8<S> {
        let [force, heating, compression, damping] = self.radii;
        (gradients.density + gradients.speed * 2.0).abs() * force
            + trunk.heating.abs() * heating
            + gradients.speed.abs() * compression
            + trunk.magnitude * damping
    }
}
