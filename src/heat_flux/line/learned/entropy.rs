//! The entropy that the tail has produced on a line, which bounds the energy that it may give to waves.
//!
//! A Maxwellian has the largest entropy for its n, u and T. So the kinetic heat flux, from a Maxwellian start, never
//! produces a negative total Σ = −∫dt ⟨2 s κ ∂x ln s⟩, where κ = q/(p s) and ⟨·⟩ is the mass-weighted mean. The
//! network does not know that, and long after its trained times it can drive a wave from the plasma's heat. The
//! tail therefore fades while Σ is negative. The state holds Σ as the mean of one value in each cell.

use super::super::levels::{ENTROPY, get_tails};
use super::super::medium::Medium;
use super::super::segment::Communicator;
use crate::Result;
use crate::network::tail::HEAT_FLUX_FACTOR;

/// Σ relaxes at this many times s √|∂x² ln p|, which is about the bounce frequency, since phase mixing makes what
/// was absorbed many bounces ago unavailable. It is chosen: at 0.3 the tail fades in runs of its trained range.
const RELAXATION: f64 = 0.14;
/// The mean square of this many first fields is the scale of Σ. The tail starts to fade where −Σ is the second
/// constant times that. It is chosen: at 0.1 some long runs grow.
const SCALE_FIELD_COUNT: usize = 4;
const MAX_DEFICIT: f64 = 0.02;

#[derive(Clone, Copy, Default)]
pub struct EntropyBudget {
    /// Σ.
    total: f64,
    /// The mean of the first fields' squares.
    scale: f64,
}

impl EntropyBudget {
    pub fn from_state(medium: &Medium, communicator: &mut Communicator, state: &[f64]) -> Result<Self> {
        let mut sums = [0.0; 2];
        for tail in get_tails(medium, state) {
            sums[0] += tail[ENTROPY];
            sums[1] += tail[..SCALE_FIELD_COUNT].iter().map(|field| field * field).sum::<f64>();
        }
        communicator.reduce_values(&mut sums, &mut [])?;
        let [total, scale] = sums.map(|sum| sum / medium.total_cell_count);
        Ok(Self { total, scale })
    }

    /// −Σ over its limit, from 0 to 2. Fields of `weak_norm` or less are too weak to matter.
    pub fn compute_deficit(&self, weak_norm: f64) -> f64 {
        (-self.total / (MAX_DEFICIT * (self.scale + weak_norm * weak_norm))).clamp(0.0, 2.0)
    }

    /// A cell's contribution to ∂t Σ, over s/Δx and its fraction of the mass. Lengths are in units of Δx.
    #[inline(always)]
    pub fn compute_rate(&self, first_field: f64, speed_change: f64, bounce_rate: f64) -> f64 {
        -2.0 * HEAT_FLUX_FACTOR * first_field * speed_change - RELAXATION * bounce_rate * self.total
    }
}
