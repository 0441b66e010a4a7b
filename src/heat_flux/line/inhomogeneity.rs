//! The test behind [`INHOMOGENEOUS`]: whether the perturbation is about as long as the density profile.
//!
//! With h = (T − T_reference, h₁) of the parallel chain, and ⟨·⟩ the mass-weighted mean over the line,
//!
//! ```text
//! inhomogeneity = ⟨|h|² max(|∂x² ln ρ|, ½ (∂x ln ρ)²)⟩ / ⟨|∂x h|² + (ν/s)² |h|²⟩
//! ```
//!
//! `benches/line_inhomogeneity.py` calibrates its threshold.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::Boundary;
use super::flags::{INHOMOGENEOUS, MAX_INHOMOGENEITY, select_flag};
use super::levels::StateLayout;
use super::segment::{LOWER, Segment, UPPER};
use super::simd::{Loader, get_vector_starts, map_vectors, sum_lanes, with_simd};
use super::workspace::Workspace;

/// The ⟨|∂x h|²⟩/⟨(T ∂x ln ρ)²⟩ above which the density varies through the wave itself, not a background.
const MAX_RELATIVE_WAVE_POWER: f64 = 0.01;
/// The ⟨h₁²⟩/⟨|h|²⟩ below which the motion is adiabatic. This excludes the start of a density ripple at
/// rest, which has the same ρ, T and state as a background.
const MIN_HEAT_FLUX_FRACTION: f64 = 0.05;
/// The ⟨h₁²⟩/T² below which the heat flux is rounding error about an equilibrium.
const MIN_HEAT_FLUX_POWER: f64 = 1e-24;

/// One segment's terms of the means that [`select_inhomogeneous_flag`] takes. Their sum over the ranks
/// describes the line.
pub type InhomogeneitySums = [f64; 5];

/// Returns [`INHOMOGENEOUS`] or 0, from the sums of a whole line.
pub fn select_inhomogeneous_flag(sums: InhomogeneitySums) -> u32 {
    let [curvature, wave_gradient, density_gradient, power, heat_flux_power] = sums;
    let has_heat_flux = heat_flux_power > MIN_HEAT_FLUX_POWER.max(MIN_HEAT_FLUX_FRACTION * power);
    let has_background = wave_gradient < MAX_RELATIVE_WAVE_POWER * density_gradient;
    let is_long_wave = curvature > MAX_INHOMOGENEITY * wave_gradient;
    select_flag(INHOMOGENEOUS, has_heat_flux && has_background && is_long_wave)
}

impl Workspace {
    /// Sums over the segment, once the coefficients are up to date. Overwrites `scratch`.
    ///
    /// It omits the cell at an open end, and the first cell after another rank's: `state` lacks h₁ on one
    /// of their faces.
    pub fn measure_inhomogeneity(&mut self, segment: &Segment, state: &[f64]) -> InhomogeneitySums {
        let Self { medium, scratch: [first_levels, density_slopes], .. } = self;
        let fluid = &medium.fluid;
        let cells = segment.get_cells();
        // Temperatures are in units of T_reference and rates in units of σ_max, so the squares stay in range.
        let reference = medium.get_reference_temperature(0);
        let inverse_reference = reference.recip();
        let inverse_rate = medium.spectrum.max.recip();
        let unit_length = reference.sqrt() * inverse_rate;
        let inverse_total_mass = medium.total_mass.recip();

        let layout = StateLayout::new(medium, 0);
        let values = state[4..].iter().step_by(layout.get_offset(cells.start + 1));
        let weights = medium.inverse_root_mass[cells.start..].array_windows();
        for ((level, value), [lower, upper]) in
            first_levels[cells.clone()].iter_mut().zip(values).zip(weights)
        {
            *level = value * ((lower + upper) * (0.5 * inverse_reference));
        }
        if segment.ends[UPPER] != Boundary::Periodic {
            first_levels[cells.end - 1] = 0.0;
        }
        first_levels[cells.start - 1] = first_levels[cells.end - 1];
        if segment.ends[LOWER] != Boundary::Periodic {
            first_levels[cells.start - 1] = 0.0;
        }
        let skips_first_cell = match segment.ends[LOWER] {
            Boundary::Periodic => segment.rank_count > 1,
            boundary => boundary == Boundary::Open,
        };
        let mut next_cell = cells.start + usize::from(skips_first_cell);
        let end_cell = cells.end - usize::from(segment.ends[UPPER] == Boundary::Open);

        with_simd!(|simd| {
            map_vectors!(simd, segment.get_faces(), |at| {
                let lower = at.load(&fluid.density);
                let upper = at.load_offset(&fluid.density, 1);
                let width_sum = at.load(&fluid.widths) + at.load_offset(&fluid.widths, 1);
                density_slopes = (upper - lower) * (4.0 * unit_length) / ((upper + lower) * width_sum);
            });
            let zero = f64x4::splat(simd, 0.0);
            let mut sums = [zero; 5];
            for index in get_vector_starts(cells.clone()) {
                let at = Loader { simd, index };
                let root_mass = at.load(&medium.root_mass);
                let mut weight = root_mass * root_mass * inverse_total_mass;
                if index < next_cell || index + 4 > end_cell {
                    let is_counted = |lane| (next_cell..end_cell).contains(&(index + lane));
                    weight *=
                        f64x4::load_array(simd, std::array::from_fn(|lane| f64::from(is_counted(lane))));
                }
                next_cell = index + 4;

                let width = at.load(&fluid.widths);
                let inverse_width = f64x4::splat(simd, unit_length) / width;
                let inverse_distance =
                    f64x4::splat(simd, 2.0 * unit_length) / (width + at.load_offset(&fluid.widths, 1));
                let temperature = at.load(&medium.temperatures[0]);
                let zeroth = (temperature - reference) * inverse_reference;
                let zeroth_slope = (at.load_offset(&medium.temperatures[0], 1) - temperature)
                    * inverse_reference
                    * inverse_distance;
                let first = at.load(first_levels);
                let first_slope = (first - at.load_offset(first_levels, -1)) * inverse_width;
                let slope = at.load(density_slopes);
                let curvature = (slope - at.load_offset(density_slopes, -1)) * inverse_width;
                let collision_rate = at.load(&fluid.collision_rate) * inverse_rate;
                let power = zeroth * zeroth + first * first;
                sums[0] += weight * power * curvature.abs().max(slope * slope * 0.5);
                sums[1] += weight
                    * (zeroth_slope * zeroth_slope
                        + first_slope * first_slope
                        + collision_rate * collision_rate * power);
                sums[2] += weight * slope * slope;
                sums[3] += weight * power;
                sums[4] += weight * first * first;
            }
            sums.map(|sum| sum_lanes(sum).to_array()[0])
        })
    }
}
