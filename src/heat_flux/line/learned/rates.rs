//! The tail's rates, and the fade outside its training.
//!
//! The network runs in single precision, on eight cells at a time. Its lengths are in units of the local cell
//! spacing Δx and its rates in units of s/Δx, so the host's units cannot leave that range.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4};

use super::super::levels::{ENTROPY, IMPULSE, get_tails, get_tails_mut};
use super::super::medium::Medium;
use super::super::segment::{GHOST_COUNT, Segment};
use super::super::simd::{Loader, compute_max, get_vector_starts, get_window, map_vectors, with_simd};
use super::{LearnedTail, TAIL_FLOW, TailBuffers, TailSummary, WEIGHT};
use crate::network::tail::{ABSORBER_COUNT, Branch, FIELD_COUNT, Gradients, HEAT_FLUX_FACTOR, Trunk};

/// The cells in one vector of the network.
pub const LANE_COUNT: usize = 8;
/// The fields and the impulse.
pub const ADVECTED_COUNT: usize = IMPULSE + 1;
/// The rows of [`TailBuffers::inputs`]: N, U and S, u/s, and √|∂x² ln p|.
pub const INPUT_COUNT: usize = 5;

/// The tail has a quarter of its weight where |h| is this, which is a wave of δn/n ≈ 10⁻⁴. Below, its weight falls
/// as |h|⁴, so that the closure becomes the linear one.
const WEAK_NORM: f32 = 1.5e-4;
/// The tail starts to fade where (κ/MAX_HEAT_FLUX)² + (|h|/MAX_NORM)² + (Δ/MAX_CHANGE)² + (X/MAX_IMPULSE)⁴, plus
/// the deficit of entropy, passes 1, and is gone at 2. κ is q/(p s), and Δ² sums the squared changes of ln ρ, u/s
/// and ln s over one cell. The limits are chosen: `report_errors_by_kind` counts the runs that reach them.
const MAX_HEAT_FLUX: f32 = 2.5;
const MAX_NORM: f32 = 30.0;
const MAX_CHANGE: f32 = 0.7;
/// The impulse X sums the velocity, in units of s, that the pressure force F = N + 2S gives a particle:
/// (∂t + u ∂x) X = s (F − |F| X/STATIC_IMPULSE). A wave's force averages out, but the force that balances a density
/// profile takes X to ±`STATIC_IMPULSE`. The network was not trained on such a force, which can make it unstable.
const STATIC_IMPULSE: f32 = 1.6;
const MAX_IMPULSE: f32 = 1.1;
/// Fully faded fields decay at this many times s/Δx.
const FADE_DECAY: f32 = 1.0;
/// The sixth difference damps the fields as fifth-order upwinding would, at |u| plus this many times s.
const UPWIND_SPEED: f32 = 3.0;
/// The largest |k| Δx of the fourth-order derivative, and the largest rate of the upwinding, in speed/Δx.
const MAX_WAVENUMBER: f32 = 1.373;
const MAX_UPWIND_RATE: f32 = 64.0 / 60.0;
/// The network reads a field as 0 below this magnitude, which avoids slow subnormal products. Fields and u/s are
/// clamped to the second, which avoids overflow.
const INPUT_RANGE: [f64; 2] = [1e-9, 1e9];

/// Δx ∂x of a function, from its changes across the faces.
#[inline(always)]
fn differentiate_changes<S: Simd>(at: Loader<S>, changes: &[f64]) -> f64x4<S> {
    (at.load_offset(changes, -1) + at.load(changes)) * (7.0 / 12.0)
        - (at.load_offset(changes, -2) + at.load_offset(changes, 1)) * (1.0 / 12.0)
}

/// Δ ln y, in a form that stays between −2 and 2.
#[inline(always)]
fn compute_relative_change<S: Simd>(lower: f64x4<S>, upper: f64x4<S>) -> f64x4<S> {
    (upper - lower) / (upper + lower) * 2.0
}

/// Converts four inputs of the network, within [`INPUT_RANGE`].
#[inline(always)]
fn narrow_inputs<S: Simd>(values: f64x4<S>) -> [f32; 4] {
    let [min, max] = INPUT_RANGE;
    let zero = f64x4::splat(values.token(), 0.0);
    let values = values.abs().simd_lt(min).select(zero, values.max(-max).min(max)).to_array();
    [values[0] as f32, values[1] as f32, values[2] as f32, values[3] as f32]
}

#[inline(always)]
fn load_lanes<S: Simd>(simd: S, values: &[f32], start: usize) -> f32x8<S> {
    f32x8::load_array(simd, *get_window(values, start))
}

#[inline(always)]
fn store_lanes<S: Simd>(vector: f32x8<S>, values: &mut [f64], start: usize) {
    for (value, lane) in values[start..start + LANE_COUNT].iter_mut().zip(vector.to_array()) {
        *value = f64::from(lane);
    }
}

impl TailBuffers {
    /// Fills `fields` without its ghost cells, `inputs`, the spacings and rates, and the tail's heat flow.
    pub(super) fn read_inputs(&mut self, medium: &Medium, segment: &Segment, state: &[f64]) {
        let Self { fields, inputs, face_changes, inverse_spacings, speeds, fluxes, .. } = self;
        let [density_changes, velocity_changes, speed_changes] = face_changes;
        let fluid = &medium.fluid;
        let temperature = &medium.temperatures[0];
        let widths = &fluid.widths;
        let flows = fluxes.get_row_mut(TAIL_FLOW);
        with_simd!(|simd| {
            map_vectors!(simd, 0..segment.get_padded_len() - 1, |at| {
                density_changes = compute_relative_change(
                    at.load(&fluid.density) * at.load(&fluid.area),
                    at.load_offset(&fluid.density, 1) * at.load_offset(&fluid.area, 1),
                );
                velocity_changes = at.load_offset(&fluid.velocity, 1) - at.load(&fluid.velocity);
                speed_changes =
                    compute_relative_change(at.load(temperature), at.load_offset(temperature, 1)) * 0.5;
            });
            for index in get_vector_starts(segment.get_cells()) {
                let at = Loader { simd, index };
                let speed = at.load(temperature).sqrt();
                let inverse_speed = speed.recip();
                let spacing =
                    (at.load_offset(widths, -1) + at.load_offset(widths, 1)) * 0.25 + at.load(widths) * 0.5;
                speed.store_slice(&mut speeds[index..index + 4]);
                spacing.recip().store_slice(&mut inverse_spacings[index..index + 4]);
                let curvature = (at.load(density_changes) - at.load_offset(density_changes, -1))
                    + (at.load(speed_changes) - at.load_offset(speed_changes, -1)) * 2.0;
                let rows = [
                    differentiate_changes(at, density_changes),
                    (differentiate_changes(at, velocity_changes) * inverse_speed).max(-2.0).min(2.0),
                    differentiate_changes(at, speed_changes),
                    at.load(&fluid.velocity) * inverse_speed,
                    curvature.abs().sqrt(),
                ];
                for (row, values) in rows.into_iter().enumerate() {
                    inputs.get_row_mut(row)[index..index + 4].copy_from_slice(&narrow_inputs(values));
                }
            }
            let stride = fields.stride;
            for (cell, values) in segment.get_cells().zip(get_tails(medium, state)) {
                flows[cell] =
                    HEAT_FLUX_FACTOR * values[0] * speeds[cell] * fluid.pressures[0][cell] * fluid.area[cell];
                fields.values[IMPULSE * stride + cell] =
                    narrow_inputs(f64x4::splat(simd, values[IMPULSE]))[0];
                for (group, &values) in values.as_chunks::<4>().0.iter().enumerate() {
                    let column = &mut fields.values[4 * group * stride + cell..][..=3 * stride];
                    for (row, value) in narrow_inputs(f64x4::load_array(simd, values)).into_iter().enumerate()
                    {
                        column[row * stride] = value;
                    }
                }
            }
        });
    }

    /// Runs the network. Fills `losses` with every term but the absorbers' and the decay, and the other rows.
    pub(super) fn compute_losses(
        &mut self,
        tail: &LearnedTail,
        medium: &Medium,
        segment: &Segment,
    ) -> TailSummary {
        let Self {
            fields,
            inputs,
            losses,
            outflows,
            fluxes,
            fade_rates,
            face_changes: [ranges, rates, _],
            ..
        } = self;
        with_simd!(|simd| {
            let zero = f32x8::splat(simd, 0.0);
            let deficit = self.entropy.compute_deficit(f64::from(WEAK_NORM)) as f32;
            let mut branch = Branch::new(zero);
            let mut trunk = Trunk::new(zero);
            let [mut values, mut slopes, mut sixth_differences] = [[zero; ADVECTED_COUNT]; 3];
            // The last vector runs into the rows' padding, whose results are not used.
            for (index, losses) in
                segment.get_cells().step_by(LANE_COUNT).zip(losses.as_chunks_mut::<LANE_COUNT>().0)
            {
                for field in 0..ADVECTED_COUNT {
                    let start = field * fields.stride + index - GHOST_COUNT;
                    let window = get_window::<_, { LANE_COUNT + 2 * GHOST_COUNT }>(&fields.values, start);
                    let mut points = [zero; 2 * GHOST_COUNT + 1];
                    for (offset, point) in points.iter_mut().enumerate() {
                        *point = load_lanes(simd, window, offset);
                    }
                    let [lower3, lower2, lower1, centre, upper1, upper2, upper3] = points;
                    values[field] = centre;
                    slopes[field] = (upper1 - lower1) * (2.0 / 3.0) - (upper2 - lower2) * (1.0 / 12.0);
                    sixth_differences[field] = centre * 20.0 - (lower1 + upper1) * 15.0
                        + ((lower2 + upper2) * 6.0 - (lower3 + upper3));
                }
                let [mut h @ .., impulse] = values;
                let [h_gradient @ .., _] = &slopes;
                let mut squared_norm = zero;
                for value in h {
                    squared_norm += value * value;
                }
                let mut cell_inputs = [zero; INPUT_COUNT];
                for (row, input) in cell_inputs.iter_mut().enumerate() {
                    *input = load_lanes(simd, inputs.get_row(row), index);
                }
                let [density, velocity, speed, mach_number, _] = cell_inputs;
                let gradients = Gradients { density, velocity, speed };

                let squared_impulse = (impulse * impulse * MAX_IMPULSE.powi(-2)).min(2.0);
                let range = h[0] * h[0] * (HEAT_FLUX_FACTOR as f32 / MAX_HEAT_FLUX).powi(2)
                    + squared_norm * MAX_NORM.powi(-2)
                    + (squared_impulse * squared_impulse + deficit)
                    + (density * density + velocity * velocity + speed * speed) * MAX_CHANGE.powi(-2);
                let gain = (-range + 2.0).max(0.0).min(1.0);
                let gain = gain * gain * (gain * -2.0 + 3.0);
                for value in &mut h {
                    *value *= gain;
                }
                branch.update(&tail.weights, &h);
                trunk.update(&tail.weights, &h, h_gradient, &branch, gradients);

                let upwind_speed = mach_number.abs() + UPWIND_SPEED;
                let force = density + speed + speed;
                let impulse_loss = force.abs() * impulse * STATIC_IMPULSE.recip() - force;
                for field in 0..ADVECTED_COUNT {
                    let loss = trunk.losses.get(field).copied().unwrap_or(impulse_loss)
                        + (mach_number * slopes[field]
                            + upwind_speed * (1.0 / 60.0) * sixth_differences[field]);
                    for (cell_losses, lane) in losses.iter_mut().zip(loss.to_array()) {
                        cell_losses[field] = lane;
                    }
                }
                for absorber in 0..ABSORBER_COUNT {
                    store_lanes(trunk.outflows[absorber], outflows.get_row_mut(absorber), index);
                }
                let strength = squared_norm / (squared_norm + WEAK_NORM.powi(2));
                store_lanes(strength * strength * gain, fluxes.get_row_mut(WEIGHT), index);
                let fade_rate = (-gain + 1.0) * FADE_DECAY;
                store_lanes(fade_rate, fade_rates, index);
                let rate = (mach_number.abs() + tail.rate_bound.max_speed) * MAX_WAVENUMBER
                    + tail.rate_bound.bound_nonlinear_rate(gradients, &trunk) * gain;
                store_lanes(rate.max(upwind_speed * MAX_UPWIND_RATE) + fade_rate, rates, index);
                store_lanes(range, ranges, index);
            }
            for cell in segment.get_cells() {
                rates[cell] = rates[cell] * self.speeds[cell] * self.inverse_spacings[cell]
                    + medium.fluid.collision_rate[cell];
            }
            for row in outflows.values.chunks_exact_mut(outflows.stride) {
                row.iter_mut().zip(&self.inverse_spacings).for_each(|(outflow, factor)| *outflow *= factor);
            }
        });
        TailSummary {
            max_rate: compute_max(&rates[segment.get_cells()]),
            max_range: compute_max(&ranges[segment.get_cells()]),
        }
    }

    /// Writes the tail's part of `state_rate`, once `outflows` holds the Hilbert transforms.
    pub(super) fn write_rates(
        &self,
        tail: &LearnedTail,
        medium: &Medium,
        segment: &Segment,
        state: &[f64],
        state_rate: &mut [f64],
    ) {
        let inverse_mean_mass = medium.total_cell_count / medium.total_mass;
        let cells = get_tails(medium, state).zip(get_tails_mut(medium, state_rate)).zip(&self.losses);
        with_simd!(|_simd| for (cell, ((fields, rates), losses)) in segment.get_cells().zip(cells) {
            let speed = self.speeds[cell];
            let thermal_rate = speed * self.inverse_spacings[cell];
            let decay_rate = medium.fluid.collision_rate[cell] + thermal_rate * self.fade_rates[cell];
            let mut totals = [0.0; FIELD_COUNT];
            for field in 0..FIELD_COUNT {
                totals[field] = -thermal_rate * f64::from(losses[field]) - decay_rate * fields[field];
            }
            for (absorber, direction) in tail.absorbers.iter().enumerate() {
                let amplitude = speed * self.outflows.get_row(absorber)[cell];
                totals.iter_mut().zip(direction).for_each(|(total, entry)| *total -= amplitude * entry);
            }
            rates[..FIELD_COUNT].copy_from_slice(&totals);
            let [speed_change, bounce_rate] = [2, 4].map(|row| f64::from(self.inputs.get_row(row)[cell]));
            rates[ENTROPY] = thermal_rate
                * medium.root_mass[cell].powi(2)
                * inverse_mean_mass
                * self.entropy.compute_rate(fields[0], speed_change, bounce_rate);
            rates[IMPULSE] = -thermal_rate * f64::from(losses[IMPULSE])
                - medium.fluid.collision_rate[cell] * fields[IMPULSE];
        });
    }
}
