//! A small nonlinear fluid code on a periodic line, which runs weak waves with the closure.

use std::ops::Range;

use landau::heat_flux::line::{Boundary, LineClosure, LineInputs, LineOptions, LineOutputs};

use crate::fixture::step_runge_kutta;
use crate::kinetic_reference::{Moments, Problem};

/// The size of the perturbations, at which nonlinear terms are negligible.
const AMPLITUDE: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Integrator {
    /// `evaluate` inside the host's Runge-Kutta stages.
    Unsplit,
    /// Half steps of `advance` around the host's own step.
    Split,
}

/// A closure over some of the host's cells.
struct Region {
    cells: Range<usize>,
    closure: LineClosure,
    /// Its state's indices in the host's unknowns.
    state: Range<usize>,
}

pub struct FluidHost<'a> {
    problem: &'a Problem,
    /// Where regions overlap, the last one sets the pressure.
    regions: Vec<Region>,
    /// The mean flow, in cells for each unit of time.
    pub drift: isize,
}

impl<'a> FluidHost<'a> {
    pub fn new(problem: &'a Problem, regions: &[(Range<usize>, Boundary)]) -> Self {
        let mut end = 3 * problem.background.len();
        let create_region = |(cells, boundary): &(Range<usize>, Boundary)| {
            let closure =
                LineClosure::new(&LineOptions::new(cells.len(), &[problem.cell_width], *boundary)).unwrap();
            let start = end;
            end += closure.state_len();
            Region { cells: cells.clone(), closure, state: start..end }
        };
        Self { problem, regions: regions.iter().map(create_region).collect(), drift: 0 }
    }

    fn compute_fluid_rates(&self, time: f64, unknowns: &[f64]) -> Vec<f64> {
        let problem = self.problem;
        let count = problem.background.len();
        let [density, velocity, pressure] = [0, 1, 2].map(|field| &unknowns[field * count..][..count]);
        let momentum: Vec<f64> = density.iter().zip(velocity).map(|(rho, u)| rho * u).collect();
        let [momentum_slope, velocity_slope, pressure_slope] =
            [&momentum, velocity, pressure].map(|field| problem.differentiate(field));
        let density_change: Vec<f64> =
            density.iter().zip(&problem.background).map(|(rho, mean)| rho - mean).collect();
        let acceleration = problem.compute_acceleration(time, &density_change, AMPLITUDE);
        let static_acceleration = problem.compute_static_acceleration();
        let mut rates = vec![0.0; unknowns.len()];
        for i in 0..count {
            rates[i] = -momentum_slope[i];
            rates[count + i] = acceleration[i] + static_acceleration[i]
                - velocity[i] * velocity_slope[i]
                - pressure_slope[i] / density[i];
            rates[2 * count + i] = -velocity[i] * pressure_slope[i] - 3.0 * pressure[i] * velocity_slope[i];
        }
        rates
    }

    fn add_closure_rates(&self, unknowns: &[f64], rates: &mut [f64]) {
        let count = self.problem.background.len();
        let mut divergence = vec![0.0; count];
        for Region { cells, closure, state } in &self.regions {
            let [density, velocity, pressure] =
                [0, 1, 2].map(|field| &unknowns[field * count..][cells.clone()]);
            let mut outputs = LineOutputs {
                heat_flux_divergence: Some((&mut divergence[cells.clone()]).into()),
                state_rate: Some(&mut rates[state.clone()]),
                ..LineOutputs::default()
            };
            let status = closure.evaluate(
                &LineInputs::new(density, velocity, pressure),
                &unknowns[state.clone()],
                &mut outputs,
            );
            assert_eq!(status.unwrap().flags, 0);
        }
        rates[2 * count..].iter_mut().zip(divergence).for_each(|(rate, term)| *rate -= term);
    }

    fn advance_closures(&self, dt: f64, unknowns: &mut [f64]) {
        let count = self.problem.background.len();
        let old = unknowns[..3 * count].to_vec();
        for Region { cells, closure, state } in &self.regions {
            let [density, velocity, pressure] = [0, 1, 2].map(|field| &old[field * count..][cells.clone()]);
            let mut pressure = pressure.to_vec();
            let mut inputs = LineInputs::new_mut(density, velocity, &mut pressure);
            assert_eq!(closure.advance(dt, &mut inputs, &mut unknowns[state.clone()]).unwrap().flags, 0);
            unknowns[2 * count..][cells.clone()].copy_from_slice(&pressure);
        }
    }

    /// Returns the perturbations at whole times, in the frame of the mean flow.
    pub fn solve_fluid(&self, integrator: Integrator) -> Vec<Moments> {
        let Problem { background, initial: [density, velocity, temperature], cell_width, .. } = self.problem;
        let count = background.len();
        let flow = self.drift as f64 * cell_width;
        let mut unknowns = vec![0.0; self.regions.last().unwrap().state.end];
        for i in 0..count {
            unknowns[i] = background[i] * (1.0 + AMPLITUDE * density[i]);
            unknowns[count + i] = flow + AMPLITUDE * velocity[i];
            unknowns[2 * count + i] = unknowns[i] * (1.0 + AMPLITUDE * temperature[i]);
        }
        // The split step is the host's own: a Courant number of 1/2, and at most 0.1/ω_p.
        let step_count = match integrator {
            Integrator::Unsplit => (5.0 + flow.abs()) / cell_width,
            Integrator::Split => 2.0 * (3.0_f64.sqrt() + flow.abs()) / cell_width,
        };
        let step_count = step_count.ceil().max(10.0);
        let dt = 1.0 / step_count;
        let solve_until = |end: usize| {
            for step in 0..step_count as usize {
                let time = end as f64 - 1.0 + step as f64 * dt;
                if integrator == Integrator::Split {
                    self.advance_closures(0.5 * dt, &mut unknowns);
                }
                step_runge_kutta(&mut unknowns, dt, |offset, stage| {
                    let mut rates = self.compute_fluid_rates(time + offset, stage);
                    if integrator == Integrator::Unsplit {
                        self.add_closure_rates(stage, &mut rates);
                    }
                    rates
                });
                if integrator == Integrator::Split {
                    self.advance_closures(0.5 * dt, &mut unknowns);
                }
            }
            let get_perturbations = |cell: usize| {
                let i = (cell as isize + self.drift * end as isize).rem_euclid(count as isize) as usize;
                [
                    unknowns[i] / background[i] - 1.0,
                    unknowns[count + i] - flow,
                    unknowns[2 * count + i] / unknowns[i] - 1.0,
                ]
            };
            [0, 1, 2].map(|field| (0..count).map(|cell| get_perturbations(cell)[field] / AMPLITUDE).collect())
        };
        (1..=self.problem.end_time).map(solve_until).collect()
    }
}
