//! Collisions in a split step, with the right conductivity at any ν dt.
//!
//! A substep multiplies the tail by a factor a, streams for β dt, and multiplies the tail by a factor b.
//! With y = ν dt, ab = 1/(1 + y + y²/2), which approximates exp(−y). β and b are then such that, under a
//! steady gradient, both the mean flux and the final h₁ equal their Chapman-Enskog values. All are ≤ 1.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::levels::{EVEN, ODD};
use super::medium::Medium;
use super::segment::{Segment, try_resize};
use super::simd::{Block, map_vectors, sum_lanes, with_simd};
use crate::Result;
use crate::heat_flux::chain::Chain;

/// The index of a.
pub const BEFORE: usize = 0;
/// The index of b.
pub const AFTER: usize = 1;

#[derive(Default)]
pub struct Collisions {
    /// a and b, for each parity.
    factors: [[Vec<f64>; 2]; 2],
    /// β on faces.
    pub time_scales: Vec<f64>,
}

impl Collisions {
    pub fn allocate(&mut self, segment: &Segment) -> Result<()> {
        let mut arrays = self.factors.as_flattened_mut().iter_mut().chain([&mut self.time_scales]);
        arrays.try_for_each(|array| try_resize(array, segment.get_padded_len()))
    }

    pub fn update_factors(&mut self, segment: &Segment, medium: &Medium, substep: f64) {
        if !medium.has_collisions {
            return self.time_scales.fill(1.0);
        }
        // The faces come last, so that `time_scales` keeps theirs.
        let rates = [&medium.fluid.collision_rate, &medium.face_collision_rate];
        for ([before, after], rate) in self.factors.iter_mut().zip(rates) {
            with_simd!(|simd| map_vectors!(simd, segment.get_faces(), |at| {
                let half = (at.load(rate) * (0.5 * substep)).min(1e100);
                let time_scale = ((half + 1.0) / (half * (half + 1.0) + 1.0)).sqrt();
                let first_factor = time_scale / (half + 1.0);
                before = first_factor;
                after = ((half * (half + 1.0) * 2.0 + 1.0) * first_factor).recip();
                self.time_scales = time_scale;
            }));
        }
    }

    /// Multiplies every level but level 0 by the factors of one `stage`, in the basis of the chain's modes.
    pub fn relax_modes(&self, segment: &Segment, chain: &Chain, stage: usize, modes: &mut [Block]) {
        let cells = segment.get_cells();
        let factors =
            self.factors[EVEN][stage][cells.clone()].iter().zip(&self.factors[ODD][stage][cells.clone()]);
        with_simd!(|simd| {
            let temperature_weights = f64x4::load_array(simd, chain.even_modes.map(|mode| mode[0]));
            for (block, (&even_factor, &odd_factor)) in modes[cells].iter_mut().zip(factors) {
                let even = block.load(simd, EVEN);
                let conserved = temperature_weights * sum_lanes(even * temperature_weights);
                block.store(EVEN, conserved + (even - conserved) * even_factor);
                block.store(ODD, block.load(simd, ODD) * odd_factor);
            }
        });
    }
}
