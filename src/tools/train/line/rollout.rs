//! Whole fluid runs, one in each lane, and the gradient of each one's loss.
//!
//! The forward pass keeps the unknowns of every step. The backward pass repeats each step's stages.

use std::f64::consts::FRAC_PI_2;

use super::fluid::{Cell, Fluid, MOMENT_COUNT, Stage};
use super::lanes::RunLanes;
use super::loss::{Sample, compute_loss};
use super::operators::Stencil;
use super::run::Run;
use crate::network::tail::TailWeights;

/// The classical Runge-Kutta method: each stage's time in half steps, and its weight.
const STAGES: [(usize, f64); 4] = [(0, 1.0 / 6.0), (1, 1.0 / 3.0), (1, 1.0 / 3.0), (2, 1.0 / 6.0)];
/// A run has diverged once the mean of δs² + h₀² passes this.
const MAX_MEAN_SQUARE: f64 = 1.0;

/// One run's result.
pub struct Outcome {
    pub loss: f64,
    pub gradient: Vec<f64>,
}

#[inline(always)]
fn add_scaled<V: RunLanes>(cells: &mut [Cell<V>], factor: f64, terms: &[Cell<V>]) {
    let factor = terms[0][0].create_constant(factor);
    for (value, &term) in cells.as_flattened_mut().iter_mut().zip(terms.as_flattened()) {
        *value += factor * term;
    }
}

/// The external acceleration, by half step and cell.
#[inline(always)]
fn tabulate_drives<V: RunLanes>(zero: V, runs: &[&Run], dt: f64, step_count: usize) -> Vec<V> {
    let cell_count = runs[0].cell_count;
    let mut table = vec![zero; (2 * step_count + 1) * cell_count];
    for index in 0..runs.iter().map(|run| run.drives.len()).max().unwrap_or(0) {
        // cos(kx + φ − ωt) is the sum over these offsets of cos(kx + φ − offset) cos(ωt − offset).
        for offset in [0.0, FRAC_PI_2] {
            let get_wave = |run: &Run, cell: usize| {
                let position = cell as f64 * run.get_cell_width();
                run.drives.get(index).map_or(0.0, |drive| {
                    drive.amplitude * (drive.wavenumber * position + drive.phase - offset).cos()
                })
            };
            let wave: Vec<_> =
                (0..cell_count).map(|cell| zero.create_lanes(|lane| get_wave(runs[lane], cell))).collect();
            for (half_step, row) in table.chunks_mut(cell_count).enumerate() {
                let time = 0.5 * dt * half_step as f64;
                let factor = zero.create_lanes(|lane| {
                    runs[lane].drives.get(index).map_or(0.0, |drive| {
                        drive.compute_envelope(time) * (drive.frequency * time - offset).cos()
                    })
                });
                for (value, &wave) in row.iter_mut().zip(&wave) {
                    *value += wave * factor;
                }
            }
        }
    }
    table
}

/// The state of a batch of runs that share their cell count and sample times.
struct Rollout<'a, V: RunLanes> {
    zero: V,
    runs: &'a [&'a Run],
    fluid: Fluid<'a, V>,
    filter: Stencil<V, false>,
    stages: [Stage<V>; 4],
    /// The unknowns in the forward pass, and their adjoints in the backward pass.
    cells: Vec<Cell<V>>,
    rates: Vec<Cell<V>>,
    scratch: [Vec<Cell<V>>; 2],
    /// The unknowns at the start of each step.
    history: Vec<Cell<V>>,
    /// Each run's samples, until it diverges, and then their adjoints.
    samples: Vec<Vec<Sample>>,
    /// Each run's Σ a² for its kinetic density, at each of those samples.
    reference_energies: Vec<Vec<f64>>,
}

impl<V: RunLanes> Rollout<'_, V> {
    #[inline(always)]
    fn apply_filter(&mut self) {
        self.filter.apply(&self.cells, &mut self.scratch[0]);
        std::mem::swap(&mut self.cells, &mut self.scratch[0]);
    }

    /// Appends sample `index` of each run. A run that has diverged since the last is zeroed instead, back to
    /// `first_step`, so that its lane stays finite.
    #[inline(always)]
    fn record_sample(&mut self, index: usize, first_step: usize) {
        let Self { zero, runs, fluid, stages: [stage, ..], cells, history, .. } = self;
        let cell_count = cells.len();
        let mut square_sum = *zero;
        for cell in &*cells {
            square_sum += cell[2] * cell[2] + cell[MOMENT_COUNT] * cell[MOMENT_COUNT];
        }
        let is_valid = |lane: usize| square_sum.get_lane(lane) < MAX_MEAN_SQUARE * cell_count as f64;
        if !(0..V::LANE_COUNT).all(is_valid) {
            for value in cells.iter_mut().chain(&mut history[first_step * cell_count..]).flatten() {
                let old_value = *value;
                *value =
                    zero.create_lanes(|lane| if is_valid(lane) { old_value.get_lane(lane) } else { 0.0 });
            }
        }
        let get_reference = |_: &Stage<V>, cell: usize| {
            zero.create_lanes(|lane| f64::from(runs[lane].reference[index * cell_count + cell][0]))
        };
        let acceleration = fluid.compute_acceleration(stage, get_reference);
        for (lane, energies) in self.reference_energies.iter_mut().enumerate() {
            energies.push(acceleration.iter().map(|value| value.get_lane(lane).powi(2)).sum());
        }
        let acceleration = fluid.compute_acceleration(stage, |_, cell| cells[cell][0]);
        for (lane, samples) in self.samples.iter_mut().enumerate() {
            if is_valid(lane) && samples.len() == index * cell_count {
                let values =
                    cells.iter().zip(acceleration).map(|(cell, &value)| [cell[0], cell[1], cell[2], value]);
                samples.extend(values.map(|values| values.map(|value| value.get_lane(lane))));
            }
        }
    }

    /// Adds the adjoints of sample `index`, whose unknowns are at `step` of the history.
    #[inline(always)]
    fn add_sample_adjoints(&mut self, index: usize, step: usize) {
        let Self { zero, fluid, stages: [stage, ..], cells, history, samples, .. } = self;
        let cell_count = cells.len();
        let get_adjoint = |cell: usize, quantity: usize| {
            zero.create_lanes(|lane| {
                samples[lane].get(index * cell_count + cell).map_or(0.0, |sample| sample[quantity])
            })
        };
        fluid.compute_acceleration(stage, |_, cell| history[step * cell_count + cell][0]);
        let density = fluid.propagate_acceleration(stage, |cell| get_adjoint(cell, MOMENT_COUNT));
        for (cell, adjoints) in cells.iter_mut().enumerate() {
            adjoints[0] += density[cell];
            for (quantity, adjoint) in adjoints[..MOMENT_COUNT].iter_mut().enumerate() {
                *adjoint += get_adjoint(cell, quantity);
            }
        }
    }

    /// Fills the stages of `step` from the history, and adds the step to `cells` if `is_forward`.
    #[inline(always)]
    fn compute_stages(&mut self, step: usize, dt: f64, drives: &[V], is_forward: bool) {
        let cell_count = self.cells.len();
        for (stage, (half_steps, weight)) in self.stages.iter_mut().zip(STAGES) {
            stage.cells.copy_from_slice(&self.history[step * cell_count..][..cell_count]);
            if half_steps > 0 {
                add_scaled(&mut stage.cells, 0.5 * dt * half_steps as f64, &self.rates);
            }
            self.fluid.compute_rates(stage, &drives[(2 * step + half_steps) * cell_count..], &mut self.rates);
            if is_forward {
                add_scaled(&mut self.cells, dt * weight, &self.rates);
            }
        }
    }

    /// Moves the adjoints in `cells` from the end of a step to its start.
    #[inline(always)]
    fn propagate_step(&mut self, dt: f64, gradient: &mut TailWeights<V>) {
        let Self { zero, cells, rates: stage_adjoints, scratch: [end_adjoints, rate_adjoints], .. } = self;
        end_adjoints.copy_from_slice(cells);
        let mut next_half_steps = 0;
        for (stage, (half_steps, weight)) in self.stages.iter().zip(STAGES).rev() {
            rate_adjoints.fill([*zero; _]);
            add_scaled(rate_adjoints, dt * weight, end_adjoints);
            if next_half_steps > 0 {
                add_scaled(rate_adjoints, 0.5 * dt * next_half_steps as f64, stage_adjoints);
            }
            self.fluid.propagate_adjoint(stage, rate_adjoints, stage_adjoints, gradient);
            add_scaled(cells, 1.0, stage_adjoints);
            next_half_steps = half_steps;
        }
    }
}

/// Runs the fluid for each of `runs`, one in each lane of `zero`, and differentiates its loss.
#[inline(always)]
pub fn differentiate_runs<V: RunLanes>(
    zero: V,
    weights: &TailWeights<V::Scalar>,
    runs: &[&Run],
) -> Vec<Outcome> {
    let cell_count = runs[0].cell_count;
    let substep_count = runs.iter().map(|run| run.substep_count).max().unwrap_or(1);
    let dt = runs[0].interval / substep_count as f64;
    let step_count = substep_count * (runs[0].count_samples() - 1);
    let drives = tabulate_drives(zero, runs, dt, step_count);
    let zeros = vec![[zero; _]; cell_count];
    let mut rollout = Rollout {
        zero,
        runs,
        fluid: Fluid::new(zero, weights, runs),
        filter: Stencil::create_filter(zero, runs),
        stages: std::array::repeat(Stage::new(zero, cell_count)),
        cells: zeros.clone(),
        rates: zeros.clone(),
        scratch: std::array::repeat(zeros),
        history: Vec::with_capacity((step_count + 1) * cell_count),
        samples: vec![Vec::new(); V::LANE_COUNT],
        reference_energies: vec![Vec::new(); V::LANE_COUNT],
    };
    for (index, cell) in rollout.cells.iter_mut().enumerate() {
        for (quantity, value) in cell[..MOMENT_COUNT].iter_mut().enumerate() {
            *value = zero.create_lanes(|lane| {
                let [density, velocity, temperature] = runs[lane].reference[index].map(f64::from);
                [density, velocity, (1.0 + temperature).sqrt() - 1.0][quantity]
            });
        }
    }
    let mut losses = Vec::new();
    let mut gradient = TailWeights::from_fn(|_| zero);
    // One loop makes both passes, so that the rates are compiled once.
    for (step, is_forward) in
        (0..=step_count).map(|step| (step, true)).chain((0..step_count).rev().map(|step| (step, false)))
    {
        if is_forward {
            if step % substep_count == 0 {
                if step > 0 {
                    rollout.apply_filter();
                }
                rollout.record_sample(step / substep_count, step.saturating_sub(substep_count));
            }
            rollout.history.extend_from_slice(&rollout.cells);
        } else if (step + 1) % substep_count == 0 {
            rollout.add_sample_adjoints((step + 1) / substep_count, step + 1);
            rollout.apply_filter();
        }
        if step == step_count {
            let lanes = runs.iter().zip(&rollout.reference_energies).zip(&mut rollout.samples);
            losses.extend(lanes.map(|((run, energies), samples)| compute_loss(run, energies, samples)));
            rollout.cells.fill([zero; _]);
            continue;
        }
        rollout.compute_stages(step, dt, &drives, is_forward);
        if !is_forward {
            rollout.propagate_step(dt, &mut gradient);
        }
    }
    let create_outcome = |(lane, loss): (usize, f64)| Outcome {
        loss,
        gradient: gradient.as_array().iter().map(|value| value.get_lane(lane)).collect(),
    };
    losses.into_iter().enumerate().map(create_outcome).collect()
}
