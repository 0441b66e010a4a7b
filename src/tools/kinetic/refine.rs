//! From a tolerance to a grid: refine until two runs agree.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grid::STEP_LIMITED_TOLERANCE;
use super::initial_state::InitialState;
use super::{Device, Grid, Job, Precision, Recording, RunOptions, Solution};
use crate::error::require;
use crate::plasma::{Problem, max_or_nan, relative_error};
use crate::{Error, Result};

/// The tail's error ignores what is left below this fraction of W(0).
const TAIL_FLOOR: f64 = 3e-7;
/// A perturbation below this fraction of the terms that it is made from is rounding noise.
const NOISE_FLOOR: f64 = 1e-13;
/// Samples of W in one step of the finer run, when two runs are compared.
const SAMPLES_PER_STEP: usize = 3;
/// Rounding in single precision is biased, so it adds up: about this much of W in each step.
const ROUNDING_PER_STEP: f64 = 6e-7;
/// The fraction of the tolerance that rounding may take.
const ROUNDING_ALLOWANCE: f64 = 0.3;
/// A trapped wave older than this has filaments finer than any grid, and converges ever more slowly.
const FILAMENTATION_TIME: f64 = 40.0;
/// At worst its error falls as 1/nv, and is then this many times the change from the grid before.
const MAX_ERROR_PER_CHANGE: f64 = 4.0;

/// What a run must achieve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    /// The relative L2 error of W(t), from 1e-11 to 0.1.
    pub tolerance: f64,
    /// The rms error of ln W averaged over wave periods, which also constrains a wave that has
    /// decayed too far to count in `tolerance`.
    pub tail_tolerance: Option<f64>,
}

impl From<f64> for Accuracy {
    fn from(tolerance: f64) -> Self {
        Self { tolerance, tail_tolerance: None }
    }
}

impl Accuracy {
    /// The change between two runs, and its ratio to the allowed change.
    fn compare_runs(&self, recording: Recording, coarse: &Solution, fine: &Solution) -> (f64, f64) {
        let state = &fine.state;
        if state.scales.total_amplitude == 0.0 {
            // An equilibrium has no perturbation for an error to be relative to.
            return (0.0, 0.0);
        }
        let spacing = fine.time_step() / SAMPLES_PER_STEP as f64;
        let times: Vec<f64> = (0..=fine.grid.steps * SAMPLES_PER_STEP).map(|j| j as f64 * spacing).collect();
        let coarse_energy = coarse.field_energy(&times);
        let fine_energy = fine.field_energy(&times);
        let max_energy = max_or_nan(fine_energy.iter().copied());
        // Where the perturbations cancel, a run holds only rounding noise, which never converges.
        let noise_floor = NOISE_FLOOR * (state.scales.total_amplitude + state.scales.max_flow_speed);
        let noise_field =
            noise_floor * state.medium.compute_cold_frequency(state.fundamental).powi(2) / state.fundamental;
        let is_noise = max_energy <= state.length * state.temperature * noise_field.powi(2);
        let mut change = if is_noise { 0.0 } else { relative_error(&coarse_energy, &fine_energy) };
        if recording == Recording::Moments {
            change = max_or_nan([change, fine.compare_moments(coarse, noise_floor)]);
        }
        let tail_excess = self.tail_tolerance.filter(|_| !is_noise).map_or(0.0, |tail_tolerance| {
            let period = (std::f64::consts::PI / (spacing * state.scales.cold_frequency)).ceil() as usize;
            let floor = TAIL_FLOOR * if state.has_only_ripples() { fine_energy[0] } else { max_energy };
            let compute_log_mean = |w: &[f64]| (w.iter().sum::<f64>() / w.len() as f64 + floor + 1e-300).ln();
            let squares = (coarse_energy.chunks(period).zip(fine_energy.chunks(period)))
                .map(|(coarse, fine)| (compute_log_mean(coarse) - compute_log_mean(fine)).powi(2));
            (squares.sum::<f64>() / times.len().div_ceil(period) as f64).sqrt() / tail_tolerance
        });
        let error = change * self.compute_safety_factor(state, fine.compute_rms_time());
        (change, if change.is_nan() { f64::INFINITY } else { tail_excess.max(error / self.tolerance) })
    }

    /// How many times the change between two runs the finer one's error may be, for a wave of this age.
    fn compute_safety_factor(&self, state: &InitialState, age: f64) -> f64 {
        let scales = &state.scales;
        let bounce_frequency = scales.bounce_frequency_squared.sqrt().max(scales.static_bounce_frequency);
        let is_trapped = bounce_frequency * age > std::f64::consts::PI;
        let wave_phase = age * scales.cold_frequency;
        let filament_factor =
            if is_trapped { (wave_phase / FILAMENTATION_TIME).clamp(1.0, MAX_ERROR_PER_CHANGE) } else { 1.0 };
        // At these tolerances the step limits the error, and a long-lived wave accumulates it in its phase.
        // That is 0.93 of the change, which leaves no allowance for the errors in x and v.
        let phase_factor =
            if self.tolerance < STEP_LIMITED_TOLERANCE { (wave_phase / 12.0).clamp(1.0, 1.5) } else { 1.0 };
        filament_factor.max(phase_factor)
    }

    /// The grid to try after `run`. Two runs share most of their rounding, so no comparison shows it.
    fn choose_next_grid(&self, state: &InitialState, run: &Solution) -> Result<Grid> {
        let mut grid = run.grid.refine(state);
        let single_rounding = ROUNDING_PER_STEP * grid.steps as f64 * run.compute_rms_time() / state.t_end
            * state.scales.rounding_amplification;
        if single_rounding > ROUNDING_ALLOWANCE * self.tolerance {
            grid.precision = Precision::Double;
        }
        let double_rounding = single_rounding * f64::EPSILON / f64::from(f32::EPSILON);
        require!(
            double_rounding <= self.tolerance,
            Limit,
            "the rounding error of double precision is about {double_rounding:.1e}"
        );
        grid.validate().map(|()| grid)
    }

    /// The error for a run that reached `limit`, after an estimated error of `best_error`.
    fn describe_failure(&self, best_error: Option<f64>, limit: Error) -> Error {
        let best = best_error.map_or(String::new(), |error| format!(" (the best was about {error:.1e})"));
        Error::Tolerance(format!(
            "cannot reach a tolerance of {:e}{best}: {limit}; loosen the tolerance or shorten the run",
            self.tolerance
        ))
    }
}

/// Solves `problem` on the CPU to the given accuracy, or says why it cannot.
pub fn solve(problem: &Problem, accuracy: impl Into<Accuracy>) -> Result<Solution> {
    Ok(solve_all(&Device::Cpu, std::slice::from_ref(problem), accuracy.into())?.remove(0))
}

/// Like [`solve`], and the moments are within the tolerance too, at any x and t.
///
/// ```
/// use landau::plasma::{Drive, Problem};
///
/// let problem = Problem { drives: vec![Drive::new(0.5, 1e-3, 1.4)], ..Problem::new([], 5.0) };
/// let moments = landau::kinetic::solve_moments(&problem, 1e-4)?.sample_moments(3.3, &[0.0, 2.5]);
/// assert!((moments.density[1] - 1.0).abs() < 0.01);
/// # Ok::<(), landau::Error>(())
/// ```
pub fn solve_moments(problem: &Problem, accuracy: impl Into<Accuracy>) -> Result<Solution> {
    let solver = Solver::new(&Device::Cpu, accuracy.into(), Recording::Moments);
    Ok(solver.solve_all(std::slice::from_ref(problem))?.remove(0))
}

pub(super) fn validate_tolerance(tolerance: f64) -> Result<()> {
    require!(
        (1e-11..=0.1).contains(&tolerance),
        Input,
        "the tolerance must be from 1e-11 to 0.1, not {tolerance:e}"
    );
    Ok(())
}

/// [`Solver::solve_all`] with everything recorded.
pub fn solve_all(device: &Device, problems: &[Problem], accuracy: Accuracy) -> Result<Vec<Solution>> {
    Solver::new(device, accuracy, Recording::Full).solve_all(problems)
}

/// Where and how to solve.
pub struct Solver<'a> {
    /// The device that runs every grid.
    pub device: &'a Device,
    /// What each run must achieve.
    pub accuracy: Accuracy,
    /// What each run records and reports.
    pub options: RunOptions<'a>,
}

/// The state of one problem's grid refinement.
struct Refinement {
    /// The problem's index in the call.
    index: usize,
    state: InitialState,
    /// The grid to run next, or `None` once `latest` is accurate enough.
    next_grid: Option<Grid>,
    latest: Option<Solution>,
}

impl Refinement {
    fn get_job(&self) -> Job<'_> {
        Job { state: &self.state, grid: self.next_grid.expect("only unfinished refinements are run") }
    }

    /// Compares `solution` with the preceding run, and chooses the next grid if they differ too much.
    fn add_solution(
        mut self,
        mut solution: Solution,
        accuracy: &Accuracy,
        recording: Recording,
    ) -> Result<Self> {
        let comparison = self.latest.map(|coarse| accuracy.compare_runs(recording, &coarse, &solution));
        let (change, excess) = comparison.unzip();
        solution.estimated_error = change;
        self.next_grid = excess
            .is_none_or(|excess| excess > 1.0)
            .then(|| accuracy.choose_next_grid(&self.state, &solution))
            .transpose()
            .map_err(|limit| {
                accuracy.describe_failure(excess.map(|excess| excess * accuracy.tolerance), limit)
            })?;
        self.latest = Some(solution);
        Ok(self)
    }
}

/// Maps `items` on the thread pool. A single item stays on this thread, so that its run can use the pool.
fn map_in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    map: impl Fn(T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    if items.len() == 1 {
        items.into_iter().map(map).collect()
    } else {
        items.into_par_iter().map(map).collect()
    }
}

impl<'a> Solver<'a> {
    /// A solver that reports no progress.
    pub fn new(device: &'a Device, accuracy: Accuracy, recording: Recording) -> Self {
        Self { device, accuracy, options: RunOptions { recording, ..RunOptions::default() } }
    }

    /// Solves every problem to the accuracy, or says why one cannot be.
    pub fn solve_all(&self, problems: &[Problem]) -> Result<Vec<Solution>> {
        let tolerance = self.accuracy.tolerance;
        validate_tolerance(tolerance)?;
        let pending = map_in_parallel(problems.iter().enumerate().collect(), |(index, problem)| {
            let state = InitialState::new(problem)?;
            let grid = Grid::estimate_initial(&state, tolerance, self.options.recording);
            grid.refine(&state).validate().map_err(|limit| self.accuracy.describe_failure(None, limit))?;
            Ok(Refinement { index, state, next_grid: Some(grid), latest: None })
        })?;
        let mut finished = self.finish_refinements(pending)?;
        finished.sort_by_key(|refinement| refinement.index);
        Ok(finished.into_iter().flat_map(|refinement| refinement.latest).collect())
    }

    /// Refines each batch to its end without waiting for the others.
    fn finish_refinements(&self, pending: Vec<Refinement>) -> Result<Vec<Refinement>> {
        let batches = self.device.form_batches(pending, Refinement::get_job);
        let finished = map_in_parallel(batches, |batch| {
            let jobs: Vec<_> = batch.iter().map(Refinement::get_job).collect();
            let solutions = self.device.run_batch(&jobs, self.options)?;
            let mut batch =
                map_in_parallel(batch.into_iter().zip(solutions).collect(), |(refinement, solution)| {
                    refinement.add_solution(solution, &self.accuracy, self.options.recording)
                })?;
            let pending = batch.extract_if(.., |refinement| refinement.next_grid.is_some()).collect();
            batch.extend(self.finish_refinements(pending)?);
            Ok(batch)
        })?;
        Ok(finished.into_iter().flatten().collect())
    }
}
