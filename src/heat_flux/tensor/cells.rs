//! The passes over cells: means, the field θ, and the limited change of the pressure.
//!
//! With t̄ = tr T̄ and the gain g = √(tr T/t̄), a cell has the weight w = √(g ρ/ρ̄). Its field is
//! θ = w (T − T̄)/t̄, and a change Δθ changes its pressure by ρ̄ t̄ w Δθ. So the conductivity follows the local
//! ρ s, while the tail phase-mixes at the mean s.

use std::ops::Range;

use fearless_simd::Simd;

use super::flags::{self, MAX_FLOW_CONTRAST};
use super::moments::{MOMENT_COUNT, Moments};
use super::symmetric::{
    COMPONENT_AXES, COMPONENT_COUNT, Factorization, Tensor, add_scaled, compute_inverse_trace, compute_trace,
};
use super::totals::{TensorStep, Totals};
use crate::heat_flux::shared_flags::select_flag;
use crate::numerics::elementary::{max, min};
use crate::numerics::with_simd;
use crate::{Error, Result};

/// The number of cells that are processed together.
const BATCH_LEN: usize = 64;
/// Bounds that hold SI and CGS units with a wide margin, and keep products finite.
const MAX_MOMENT: f64 = 1e60;
const MIN_DENSITY: f64 = 1e-60;
const MAX_INVERSE_PRESSURE: f64 = 1e60;
/// One step removes at most this fraction of the pressure in any direction.
const MAX_PRESSURE_LOSS: f64 = 0.9;
/// One step adds at most this multiple of tr P, so that reverting it loses little to rounding.
const MAX_PRESSURE_GAIN: f64 = 100.0;
/// No step cools a cell below this fraction of T̄, so that repeated steps cannot reach zero.
const TEMPERATURE_FLOOR: f64 = 1e-3;
/// Nor below this fraction of tr(P + ρuu), where the pressure would be lost to rounding.
const ROUNDING_FLOOR: f64 = 1e-12;
const BISECTION_COUNT: usize = 30;

type Lanes = [f64; BATCH_LEN];

/// The layout of six fields: component c of cell i is at `c × component_stride + i × cell_stride`.
#[derive(Clone, Copy)]
pub struct FieldLayout {
    pub component_stride: usize,
    pub cell_stride: usize,
}

impl FieldLayout {
    pub const INTERLEAVED: Self = Self { component_stride: 1, cell_stride: COMPONENT_COUNT };

    pub fn new_blocked(cell_count: usize) -> Self {
        Self { component_stride: cell_count, cell_stride: 1 }
    }

    #[inline(always)]
    fn load(self, fields: &[f64], positions: Range<usize>, values: &mut Tensor<Lanes>) {
        for (component, lanes) in values.iter_mut().enumerate() {
            let source = &fields[component * self.component_stride + positions.start * self.cell_stride..];
            if self.cell_stride == 1 {
                lanes[..positions.len()].copy_from_slice(&source[..positions.len()]);
            } else {
                (0..positions.len()).for_each(|lane| lanes[lane] = source[lane * self.cell_stride]);
            }
        }
    }

    #[inline(always)]
    fn store(self, values: &Tensor<Lanes>, positions: Range<usize>, fields: &mut [f64]) {
        for (component, lanes) in values.iter().enumerate() {
            let target =
                &mut fields[component * self.component_stride + positions.start * self.cell_stride..];
            if self.cell_stride == 1 {
                target[..positions.len()].copy_from_slice(&lanes[..positions.len()]);
            } else {
                (0..positions.len()).for_each(|lane| target[lane * self.cell_stride] = lanes[lane]);
            }
        }
    }
}

#[inline(always)]
fn get_tensor(values: &Tensor<Lanes>, lane: usize) -> Tensor {
    [values[0][lane], values[1][lane], values[2][lane], values[3][lane], values[4][lane], values[5][lane]]
}

/// The sum of `weights` times as many `values`, in an order that vectorises.
#[inline(always)]
fn sum_products(weights: &[f64], values: &[f64]) -> f64 {
    let (weight_chunks, weight_remainder) = weights.as_chunks::<8>();
    let (value_chunks, value_remainder) = values[..weights.len()].as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (weights, values) in weight_chunks.iter().zip(value_chunks) {
        for index in 0..8 {
            sums[index] += weights[index] * values[index];
        }
    }
    let mut total = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
    for (weight, value) in weight_remainder.iter().zip(value_remainder) {
        total += weight * value;
    }
    total
}

/// The sum of the first `len` lanes.
#[inline(always)]
fn sum_lanes(values: &Lanes, len: usize) -> f64 {
    sum_products(&values[..len], &[1.0; BATCH_LEN])
}

/// Consecutive cells, with one array for each quantity. Lanes from `len` on are unspecified.
#[repr(align(64))]
struct Batch {
    conserved: [Lanes; MOMENT_COUNT],
    inverse_density: Lanes,
    pressure: Tensor<Lanes>,
    weight: Lanes,
    /// θ, or the change of θ or of P.
    fields: Tensor<Lanes>,
    len: usize,
}

/// Splits `cells` into batches. Each has its cells, and their positions from the start of `cells`.
fn split_cells(cells: Range<usize>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    cells.clone().step_by(BATCH_LEN).map(move |start| {
        let end = cells.end.min(start + BATCH_LEN);
        (start..end, start - cells.start..end - cells.start)
    })
}

impl Batch {
    #[inline(always)]
    fn new() -> Self {
        let ones = [1.0; BATCH_LEN];
        Self {
            conserved: [ones; _],
            inverse_density: ones,
            pressure: [ones; _],
            weight: ones,
            fields: [ones; _],
            len: 0,
        }
    }

    #[inline(always)]
    fn read_cells<S: Simd>(&mut self, simd: S, moments: &Moments, cells: Range<usize>) {
        self.len = cells.len();
        moments.read_cells(simd, cells, &mut self.conserved);
        for lane in 0..BATCH_LEN {
            let inverse_density = 1.0 / self.conserved[0][lane];
            self.inverse_density[lane] = inverse_density;
            for component in 0..COMPONENT_COUNT {
                let (row, column) = COMPONENT_AXES[component];
                self.pressure[component][lane] = self.conserved[4 + component][lane]
                    - self.conserved[1 + row][lane] * inverse_density * self.conserved[1 + column][lane];
            }
        }
    }

    #[inline(always)]
    fn update_weights(&mut self, step: &TensorStep) {
        let inverse_mean_trace = 1.0 / compute_trace(step.temperature);
        let inverse_mean_density = 1.0 / step.density;
        for lane in 0..BATCH_LEN {
            let trace = compute_trace(get_tensor(&self.pressure, lane));
            let gain = min((trace * self.inverse_density[lane] * inverse_mean_trace).sqrt(), step.max_gain);
            self.weight[lane] = (gain * self.conserved[0][lane] * inverse_mean_density).sqrt();
        }
    }

    #[inline(always)]
    fn is_valid(&self, lane: usize) -> bool {
        let mut is_valid = self.conserved[0][lane] >= MIN_DENSITY;
        for component in 0..MOMENT_COUNT {
            is_valid &= self.conserved[component][lane].abs() <= MAX_MOMENT;
        }
        is_valid & (compute_inverse_trace(get_tensor(&self.pressure, lane)) <= MAX_INVERSE_PRESSURE)
    }

    #[cold]
    fn describe_invalid_cell(&self, lane: usize, index: [usize; 3]) -> Error {
        let values = self.conserved.map(|lanes| lanes[lane]);
        let cause = if !(MIN_DENSITY..=MAX_MOMENT).contains(&values[0]) {
            format!("the density {:?}; it must be from {MIN_DENSITY:e} to {MAX_MOMENT:e}", values[0])
        } else if let Some(component) =
            values.iter().position(|value| !(0.0..=MAX_MOMENT).contains(&value.abs()))
        {
            format!(
                "{:?} in component {component}; its magnitude must be at most {MAX_MOMENT:e}",
                values[component]
            )
        } else {
            format!(
                "the pressure {:?}; it must be positive definite, with eigenvalues above 3e-60",
                get_tensor(&self.pressure, lane)
            )
        };
        Error::Input(format!("cell {index:?} of `moments` has {cause}"))
    }

    /// Whether the limiter accepts `fraction` of the change of P. `inverse_floor` bounds tr T⁻¹.
    #[inline(always)]
    fn accepts_change(
        &self,
        lane: usize,
        fraction: f64,
        inverse_floor: f64,
        initial_inverse_trace: f64,
    ) -> bool {
        let pressure = get_tensor(&self.pressure, lane);
        let change = get_tensor(&self.fields, lane);
        let inverse_trace = compute_inverse_trace(add_scaled(pressure, fraction, change));
        (self.is_above_floor(lane, inverse_trace, inverse_floor) | (inverse_trace <= initial_inverse_trace))
            & (fraction * compute_trace(change) <= MAX_PRESSURE_GAIN * compute_trace(pressure))
            & (compute_inverse_trace(add_scaled(pressure, fraction / MAX_PRESSURE_LOSS, change))
                < f64::INFINITY)
    }

    /// tr (P⁻¹ ΔP)², and a cheap sufficient condition for [`Self::accepts_change`]: the pressure changes by at
    /// most half, and is at least twice its floors.
    #[inline(always)]
    fn measure_change(&self, lane: usize, inverse_floor: f64) -> (f64, bool) {
        let factorization = Factorization::new(get_tensor(&self.pressure, lane));
        let squared_change = factorization.compute_squared_relative_change(get_tensor(&self.fields, lane));
        let is_above_floor =
            self.is_above_floor(lane, 2.0 * factorization.compute_inverse_trace(), inverse_floor);
        (squared_change, (squared_change <= 0.25) & is_above_floor)
    }

    /// Whether a pressure with tr P⁻¹ = `inverse_trace` is above both floors.
    #[inline(always)]
    fn is_above_floor(&self, lane: usize, inverse_trace: f64, inverse_floor: f64) -> bool {
        let stress_trace = self.conserved[4][lane] + self.conserved[7][lane] + self.conserved[9][lane];
        (inverse_trace <= inverse_floor * self.inverse_density[lane])
            & (inverse_trace * stress_trace * ROUNDING_FLOOR <= 1.0)
    }

    /// Scales the change of P in `lane` until the limiter accepts it. Returns whether it had to.
    #[cold]
    fn limit_change(&mut self, lane: usize, inverse_floor: f64) -> bool {
        let initial_inverse_trace = compute_inverse_trace(get_tensor(&self.pressure, lane));
        if self.accepts_change(lane, 1.0, inverse_floor, initial_inverse_trace) {
            return false;
        }
        // The conditions are convex, so the accepted fractions form an interval from 0.
        let mut fraction = 0.0;
        let mut increment = 1.0;
        for _ in 0..BISECTION_COUNT {
            increment *= 0.5;
            if self.accepts_change(lane, fraction + increment, inverse_floor, initial_inverse_trace) {
                fraction += increment;
            }
        }
        for lanes in &mut self.fields {
            lanes[lane] = if fraction > 0.0 { fraction * lanes[lane] } else { 0.0 };
        }
        true
    }
}

/// Validates `cells`, and sums their mass, momentum and pressure.
pub fn measure_cells(moments: &Moments, cells: Range<usize>) -> Result<Totals> {
    with_simd!(|simd| {
        let mut batch = Batch::new();
        let mut totals = Totals { cell_count: cells.len() as f64, ..Totals::default() };
        let mut maxima = [[0.0; BATCH_LEN]; 2];
        let mut minima = [[f64::INFINITY; BATCH_LEN]; 2];
        for (cells, _) in split_cells(cells) {
            batch.read_cells(simd, moments, cells.clone());
            let len = batch.len.min(BATCH_LEN);
            let mut valid_count = 0;
            for lane in 0..len {
                valid_count += usize::from(batch.is_valid(lane));
                let temperature =
                    compute_trace(get_tensor(&batch.pressure, lane)) * batch.inverse_density[lane];
                let values = [temperature, batch.conserved[0][lane]];
                for index in 0..2 {
                    maxima[index][lane] = max(maxima[index][lane], values[index]);
                    minima[index][lane] = min(minima[index][lane], values[index]);
                }
            }
            if valid_count < len {
                let lane = (0..len).take_while(|&lane| batch.is_valid(lane)).count();
                return Err(batch.describe_invalid_cell(lane, moments.unravel_index(cells.start + lane)));
            }
            totals.mass += sum_lanes(&batch.conserved[0], len);
            for axis in 0..3 {
                totals.momentum[axis] += sum_lanes(&batch.conserved[1 + axis], len);
            }
            for component in 0..COMPONENT_COUNT {
                totals.pressure[component] += sum_lanes(&batch.pressure[component], len);
            }
        }
        totals.maxima = maxima.map(|lanes| lanes.into_iter().fold(0.0, max));
        totals.inverse_minima = minima.map(|lanes| 1.0 / lanes.into_iter().fold(f64::INFINITY, min));
        Ok(totals)
    })
}

/// Writes θ of `cells` to `fields`, and their weights to `weights` if that is given. Returns
/// [`flags::FLOW_CONTRAST`] or 0.
pub fn compute_fields(
    step: &TensorStep,
    moments: &Moments,
    cells: Range<usize>,
    layout: FieldLayout,
    fields: &mut [f64],
    mut weights: Option<&mut [f64]>,
) -> u32 {
    let max_squared_speed = MAX_FLOW_CONTRAST.powi(2) * compute_trace(step.temperature) / 3.0;
    with_simd!(|simd| {
        let mut batch = Batch::new();
        let inverse_trace = 1.0 / compute_trace(step.temperature);
        let mut fast_count = 0;
        for (cells, positions) in split_cells(cells) {
            batch.read_cells(simd, moments, cells);
            batch.update_weights(step);
            for component in 0..COMPONENT_COUNT {
                for lane in 0..BATCH_LEN {
                    let temperature = batch.pressure[component][lane] * batch.inverse_density[lane];
                    batch.fields[component][lane] =
                        batch.weight[lane] * inverse_trace * (temperature - step.temperature[component]);
                }
            }
            layout.store(&batch.fields, positions.clone(), fields);
            if let Some(weights) = &mut weights {
                weights[positions].copy_from_slice(&batch.weight[..batch.len]);
            }
            for lane in 0..batch.len.min(BATCH_LEN) {
                let mut squared_speed = 0.0;
                for axis in 0..3 {
                    let velocity = batch.conserved[1 + axis][lane] * batch.inverse_density[lane];
                    squared_speed += (velocity - step.velocity[axis]).powi(2);
                }
                fast_count += usize::from(squared_speed > max_squared_speed);
            }
        }
        select_flag(flags::FLOW_CONTRAST, fast_count > 0)
    })
}

/// Sums w Δθ over `cells`, for the Δθ in `fields`.
pub fn sum_changes(
    step: &TensorStep,
    moments: &Moments,
    cells: Range<usize>,
    layout: FieldLayout,
    fields: &[f64],
) -> Totals {
    with_simd!(|simd| {
        let mut batch = Batch::new();
        let mut totals = Totals::default();
        for (cells, positions) in split_cells(cells) {
            batch.read_cells(simd, moments, cells);
            batch.update_weights(step);
            layout.load(fields, positions, &mut batch.fields);
            for component in 0..COMPONENT_COUNT {
                totals.pressure[component] +=
                    sum_products(&batch.weight[..batch.len], &batch.fields[component]);
            }
        }
        totals
    })
}

/// [`sum_changes`] for cells whose weights are known, and one block of `fields` for each component.
pub fn sum_weighted_changes(weights: &[f64], fields: &[f64]) -> Totals {
    with_simd!(|_simd| {
        let mut totals = Totals::default();
        for (component, sum) in totals.pressure.iter_mut().enumerate() {
            *sum = sum_products(weights, &fields[component * weights.len()..]);
        }
        totals
    })
}

/// Adds the change of P for the Δθ in `fields`, less its mean, as far as the limiter allows.
/// It leaves that change in `fields`. `mean_change` is the mean of w Δθ over the whole grid, and `weights`
/// holds those of `cells` if they are known.
///
/// # Safety
/// No other thread may access `cells` meanwhile.
pub unsafe fn apply_changes(
    step: &TensorStep,
    mean_change: Tensor,
    moments: &Moments,
    cells: Range<usize>,
    layout: FieldLayout,
    fields: &mut [f64],
    weights: Option<&[f64]>,
) -> Totals {
    let mean_trace = compute_trace(step.temperature);
    let scale = step.density * mean_trace;
    let mean_change = mean_change.map(|mean| mean_trace * mean);
    let inverse_floor = compute_inverse_trace(step.temperature) / TEMPERATURE_FLOOR;
    let max_squared_change = step.compute_max_squared_change();
    with_simd!(|simd| {
        let mut batch = Batch::new();
        let mut totals = Totals::default();
        for (cells, positions) in split_cells(cells) {
            batch.read_cells(simd, moments, cells.clone());
            match weights {
                Some(weights) => batch.weight[..positions.len()].copy_from_slice(&weights[positions.clone()]),
                None => batch.update_weights(step),
            }
            layout.load(fields, positions.clone(), &mut batch.fields);
            for component in 0..COMPONENT_COUNT {
                for lane in 0..BATCH_LEN {
                    batch.fields[component][lane] =
                        scale * batch.weight[lane] * batch.fields[component][lane]
                            - batch.conserved[0][lane] * mean_change[component];
                }
            }
            let len = batch.len.min(BATCH_LEN);
            let mut accepted_count = 0;
            let mut nonlinear_count = 0;
            for lane in 0..len {
                let (squared_change, is_accepted) = batch.measure_change(lane, inverse_floor);
                accepted_count += usize::from(is_accepted);
                nonlinear_count += usize::from(squared_change > max_squared_change);
            }
            totals.flags |= select_flag(flags::NONLINEAR, nonlinear_count > 0);
            if accepted_count < len {
                for lane in 0..len {
                    totals.flags |= select_flag(flags::LIMITED, batch.limit_change(lane, inverse_floor));
                }
            }
            let mut heatings = [0.0; BATCH_LEN];
            let mut trace_changes = [0.0; BATCH_LEN];
            for lane in 0..BATCH_LEN {
                trace_changes[lane] = compute_trace(get_tensor(&batch.fields, lane));
                heatings[lane] = max(trace_changes[lane], 0.0);
            }
            layout.store(&batch.fields, positions, fields);
            totals.heating += sum_lanes(&heatings, len);
            totals.trace_change += sum_lanes(&trace_changes, len);
            // SAFETY: the caller gives this thread exclusive access to `cells`.
            unsafe { moments.add_to_stress(cells, &batch.fields) };
        }
        totals
    })
}

/// Reverts part of the changes of P that [`apply_changes`] left in `fields`: `fractions[0]` in cells that it
/// cooled, and `fractions[1]` in the others.
///
/// # Safety
/// No other thread may access `cells` meanwhile.
pub unsafe fn revert_changes(
    fractions: [f64; 2],
    moments: &Moments,
    cells: Range<usize>,
    layout: FieldLayout,
    fields: &[f64],
) {
    let mut changes = [[0.0; BATCH_LEN]; COMPONENT_COUNT];
    for (cells, positions) in split_cells(cells) {
        layout.load(fields, positions, &mut changes);
        for lane in 0..cells.len() {
            let fraction = fractions[usize::from(compute_trace(get_tensor(&changes, lane)) > 0.0)];
            changes.iter_mut().for_each(|lanes| lanes[lane] *= -fraction);
        }
        // SAFETY: the caller gives this thread exclusive access to `cells`.
        unsafe { moments.add_to_stress(cells, &changes) };
    }
}
