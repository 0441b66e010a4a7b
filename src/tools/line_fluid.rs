//! A periodic three-moment fluid of electrons or ions, which measures the line closure against the kinetic solver.
//!
//! It is pseudo-spectral, with the classical Runge-Kutta method, and it calls the closure as any host does. It evolves
//! ln n and ln p, which keeps strong waves positive. The plasma is in Debye units.

use std::f64::consts::{PI, TAU};

use ndarray::{Array1, s};

use super::fluid::apply_spectral_filter;
use super::kinetic::{FieldSolver, MomentError, Snapshot, Solution};
use crate::error::require;
use crate::network::ModelFile;
use crate::numerics::fourier::FourierMultiplier;
use crate::plasma::{Drive, Problem, Species};
use crate::{Boundary, LineClosure, LineInputs, LineOptions, LineOutputs, Result};

/// [`LineCase::list_positions`] gives cells of at most this width in λ_D, within these counts.
const MAX_CELL_WIDTH: f64 = 0.5;
const CELL_COUNT_RANGE: [usize; 2] = [32, 256];
/// The maximum step, and the stable step below which a run has diverged, in 1/ω_p.
const MAX_STEP: f64 = 0.15;
const MIN_STEP: f64 = 1e-5;

/// The box, species and drives of a run.
#[derive(Clone, Debug)]
pub struct LineCase {
    /// The box's length.
    pub period: f64,
    /// Electrons among fixed ions, or ions among Boltzmann electrons.
    pub species: Species,
    /// The external fields.
    pub drives: Vec<Drive>,
}

impl LineCase {
    /// The case of `problem`, over one period of its `solution`.
    pub fn new(problem: &Problem, solution: &Solution) -> Self {
        Self { period: solution.period(), species: problem.species, drives: problem.drives.clone() }
    }

    /// The centres of enough equal cells to resolve waves of kλ_D up to about 0.7.
    pub fn list_positions(&self) -> Vec<f64> {
        let cell_count = ((self.period / MAX_CELL_WIDTH) as usize).next_multiple_of(16);
        self.list_cell_centres(cell_count.clamp(CELL_COUNT_RANGE[0], CELL_COUNT_RANGE[1]))
    }

    /// The centres of `cell_count` equal cells.
    pub fn list_cell_centres(&self, cell_count: usize) -> Vec<f64> {
        (0..cell_count).map(|cell| (cell as f64 + 0.5) * self.period / cell_count as f64).collect()
    }
}

/// A running fluid.
pub struct LineFluid {
    case: LineCase,
    positions: Vec<f64>,
    closure: LineClosure,
    field_solver: FieldSolver,
    fourier: FourierMultiplier,
    /// ln n, u and ln p in all cells, and then the closure's state.
    unknowns: Array1<f64>,
    time: f64,
    /// The union of the closure's flags so far.
    pub flags: u32,
}

impl LineFluid {
    /// Starts from `initial`, whose positions are equally spaced. No `model` selects the linear closure.
    pub fn new(model: Option<&ModelFile>, case: &LineCase, initial: &Snapshot) -> Result<Self> {
        let cell_count = initial.positions.len();
        let widths = [case.period / cell_count as f64];
        let closure = LineClosure::new(&LineOptions {
            model,
            ..LineOptions::new(cell_count, &widths, Boundary::Periodic)
        })?;
        let [n, u, p] = [&initial.density, &initial.velocity, &initial.pressure]
            .map(|values| Array1::from(values.clone()));
        Ok(Self {
            case: case.clone(),
            positions: initial.positions.clone(),
            field_solver: FieldSolver::create_uniform(TAU / case.period, case.species, cell_count),
            fourier: FourierMultiplier::new(cell_count)?,
            unknowns: [n.ln(), u, p.ln()].into_iter().flatten().chain(closure.create_state(1)?).collect(),
            closure,
            time: 0.0,
            flags: 0,
        })
    }

    /// Returns n, u and p.
    fn compute_primitives(&self, unknowns: &Array1<f64>) -> [Array1<f64>; 3] {
        let len = self.positions.len();
        let [log_density, velocity, log_pressure] =
            [0, 1, 2].map(|row| unknowns.slice(s![row * len..(row + 1) * len]));
        [log_density.exp(), velocity.to_owned(), log_pressure.exp()]
    }

    /// The self-consistent deceleration.
    fn solve_field(&mut self, density: &Array1<f64>) -> Vec<f64> {
        // The logarithm does not conserve the mean density exactly, and the box must stay neutral.
        let mut field = (density - density.sum() / density.len() as f64).to_vec();
        self.field_solver.solve_field(&mut field);
        field
    }

    /// Returns ∂t of `unknowns`, and the largest stable step.
    fn compute_rates(&mut self, unknowns: &Array1<f64>, time: f64) -> Result<(Array1<f64>, f64)> {
        let len = self.positions.len();
        let [n, u, p] = self.compute_primitives(unknowns);
        let mut rates = vec![0.0; unknowns.len()];
        let (moment_rates, state_rate) = rates.split_at_mut(3 * len);
        let mut divergence = vec![0.0; len];
        let mut outputs = LineOutputs {
            heat_flux_divergence: Some((&mut divergence).into()),
            state_rate: Some(state_rate),
            ..Default::default()
        };
        let state = &unknowns.as_slice().expect("the unknowns are contiguous")[3 * len..];
        let status =
            self.closure.evaluate(&LineInputs::new(n.view(), u.view(), p.view()), state, &mut outputs)?;
        self.flags |= status.flags;

        let fundamental = TAU / self.case.period;
        let mut slopes = unknowns.slice(s![..3 * len]).to_vec();
        for slope in slopes.chunks_mut(len) {
            self.fourier.rotate_spectrum(slope, |harmonic| fundamental * harmonic as f64 / len as f64);
        }
        let charge = if self.case.species == Species::Electron { -1.0 } else { 1.0 };
        let mut max_speed: f64 = 0.0;
        for (cell, field) in self.solve_field(&n).into_iter().enumerate() {
            let [density_slope, velocity_slope, pressure_slope] =
                [0, 1, 2].map(|row| slopes[row * len + cell]);
            let drive: f64 =
                self.case.drives.iter().map(|drive| drive.compute_field(self.positions[cell], time)).sum();
            let temperature = p[cell] / n[cell];
            moment_rates[cell] = -u[cell] * density_slope - velocity_slope;
            moment_rates[len + cell] =
                charge * drive - field - u[cell] * velocity_slope - temperature * pressure_slope;
            moment_rates[2 * len + cell] =
                -u[cell] * pressure_slope - 3.0 * velocity_slope - divergence[cell] / p[cell];
            max_speed = max_speed.max(u[cell].abs() + (3.0 * temperature).sqrt());
        }
        let max_rate = status.max_rate.max(max_speed * PI * len as f64 / self.case.period);
        Ok((rates.into(), MAX_STEP.min(2.0 / max_rate)))
    }

    /// Steps to `end_time`.
    pub fn advance_to(&mut self, end_time: f64) -> Result<()> {
        while end_time - self.time > 1e-9 {
            let start = std::mem::take(&mut self.unknowns);
            let (mut rates, stable_step) = self.compute_rates(&start, self.time)?;
            require!(
                stable_step >= MIN_STEP,
                Tolerance,
                "the fluid run diverged at t = {:.2}: its time step is {stable_step:e}",
                self.time
            );
            let dt = (end_time - self.time) / ((end_time - self.time) / stable_step - 1e-9).ceil().max(1.0);
            let mut next = &start + &(&rates * (dt / 6.0));
            for (fraction, weight) in [(0.5, 1.0 / 3.0), (0.5, 1.0 / 3.0), (1.0, 1.0 / 6.0)] {
                rates = self.compute_rates(&(rates * (fraction * dt) + &start), self.time + fraction * dt)?.0;
                next.scaled_add(weight * dt, &rates);
            }
            let len = self.positions.len();
            let moments =
                next.as_slice_mut().expect("the unknowns are contiguous")[..3 * len].chunks_mut(len);
            apply_spectral_filter(&mut self.fourier, moments, dt * PI * len as f64 / self.case.period);
            self.unknowns = next;
            self.time += dt;
        }
        Ok(())
    }

    /// The fluid now.
    pub fn take_snapshot(&self) -> Snapshot {
        let [density, velocity, pressure] =
            self.compute_primitives(&self.unknowns).map(|values| values.to_vec());
        Snapshot { positions: self.positions.clone(), density, velocity, pressure }
    }

    /// W = ∫E² dx over the period, now.
    pub fn compute_field_energy(&mut self) -> f64 {
        let [density, ..] = self.compute_primitives(&self.unknowns);
        let field = self.solve_field(&density);
        field.iter().map(|value| value * value).sum::<f64>() * self.case.period / field.len() as f64
    }
}

/// W at increasing `times`, for a fluid that starts from `initial`.
pub fn compute_field_energy(
    model: Option<&ModelFile>,
    case: &LineCase,
    initial: &Snapshot,
    times: &[f64],
) -> Result<Vec<f64>> {
    let mut fluid = LineFluid::new(model, case, initial)?;
    times.iter().map(|&time| fluid.advance_to(time).map(|()| fluid.compute_field_energy())).collect()
}

/// The kinetic `solution` at `time` and `positions`.
pub fn sample_snapshot(solution: &Solution, time: f64, positions: Vec<f64>) -> Snapshot {
    let moments = solution.sample_moments(time, &positions);
    let [density, velocity, pressure] =
        [moments.density, moments.velocity, moments.pressure].map(|values| values.to_vec());
    Snapshot { positions, density, velocity, pressure }
}

/// Runs `fluid` through `times`. Returns its W at each, and its error in (n, u, T) against `solution`.
pub fn compare_with_solution(
    fluid: &mut LineFluid,
    solution: &Solution,
    times: &[f64],
) -> Result<(Vec<f64>, f64)> {
    let mut energies = Vec::new();
    let mut errors = Vec::new();
    for &time in times {
        fluid.advance_to(time)?;
        energies.push(fluid.compute_field_energy());
        errors.push(solution.measure_moment_error(time, &fluid.take_snapshot()));
    }
    Ok((energies, errors.into_iter().sum::<MomentError>().get_total()))
}
