//! A finished run: moments at every step, and the field at any time.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, Array3, ArrayView1, Axis, s};
use num_complex::Complex64;

use super::field::FieldSolver;
use super::forcing::Forcing;
use super::initial_state::InitialState;
use super::scheme::{EDGE_KICK, MAX_ORDERS};
use super::{Grid, Job};

/// A kinetic run. Its results are in the units of its [`Problem`](crate::plasma::Problem).
pub struct Solution {
    pub(super) state: InitialState,
    /// The grid that it ran on.
    pub grid: Grid,
    /// The relative change from the preceding run in W, and in any controlled moments, or `None` for a run on a given grid.
    pub estimated_error: Option<f64>,
    /// The solver's field and its time derivative, by step, derivative and x.
    pub(super) field: Array3<f64>,
    /// Absent with [`Recording::Field`](super::Recording::Field).
    particles: Option<ParticleRecord>,
}

pub(super) struct ParticleRecord {
    /// ∫vᵖ δf dv, by step, p and x.
    pub moments: Array3<f64>,
    /// n₀, by x.
    pub background_density: Array1<f64>,
    /// δf at the end, by x and v.
    final_perturbation: Array2<f32>,
}

/// f at the end of a run.
pub struct PhaseSpace {
    /// The shortest period in x, which the rows span.
    pub period: f64,
    /// The columns span ± this speed.
    pub v_max: f64,
    /// f at cell centres, by x and v.
    pub distribution: Array2<f64>,
}

impl PhaseSpace {
    /// The velocity of each column.
    pub fn list_velocities(&self) -> Vec<f64> {
        let count = self.distribution.ncols();
        (0..count).map(|j| ((2 * j + 1) as f64 / count as f64 - 1.0) * self.v_max).collect()
    }
}

impl Solution {
    /// Takes the `moments` that a device recorded, and finishes each step's last kick on them.
    pub(super) fn new(
        &Job { state, grid }: &Job,
        mut moments: Array3<f64>,
        read_perturbation: impl FnOnce() -> Array2<f32>,
    ) -> Self {
        let is_full = moments.dim().1 == MAX_ORDERS;
        // The field replaces the density and the flux in place.
        let mut field =
            if is_full { moments.slice(s![.., ..2, ..]).to_owned() } else { std::mem::take(&mut moments) };
        let mut solver = FieldSolver::new(state, grid.nx);
        let forcing = Forcing::new(state, grid.nx);
        let variance = state.get_velocity_variance();
        let mut density = vec![0.0; grid.nx];
        let mut net_field = vec![0.0; grid.nx];
        let mut weights = vec![0.0; grid.nx];
        for (step, mut rows) in field.outer_iter_mut().enumerate() {
            let (e, flux) = rows.as_slice_mut().expect("each step is contiguous").split_at_mut(grid.nx);
            density.copy_from_slice(e);
            solver.solve_field(e);
            net_field.copy_from_slice(e);
            forcing.apply(step as f64 * state.t_end / grid.steps as f64, &mut net_field, &mut weights);
            let pending_time = if step == 0 { 0.0 } else { EDGE_KICK * state.t_end / grid.steps as f64 };
            for x in 0..grid.nx {
                flux[x] += -net_field[x] * pending_time * (weights[x] + density[x]);
            }
            if is_full {
                for (x, mut m) in moments.index_axis_mut(Axis(0), step).columns_mut().into_iter().enumerate()
                {
                    let shift = -net_field[x] * pending_time;
                    let n = weights[x] + m[0];
                    m[3] += shift * (3.0 * (weights[x] * variance + m[2]) + shift * (3.0 * m[1] + shift * n));
                    m[2] += shift * (2.0 * m[1] + shift * n);
                    m[1] = flux[x];
                }
            }
            solver.solve_field_rate(flux);
        }
        let particles = is_full.then(|| ParticleRecord {
            moments,
            background_density: forcing.background_density.into(),
            final_perturbation: read_perturbation(),
        });
        Self { state: state.clone(), grid, estimated_error: None, field, particles }
    }

    pub(super) fn get_particles(&self) -> &ParticleRecord {
        self.particles.as_ref().expect("a run with `Recording::Field` has no moments or phase space")
    }

    /// The length of a time step.
    pub fn time_step(&self) -> f64 {
        self.state.t_end / self.grid.steps as f64
    }

    /// The rms time at which W counts in a relative L2 error: short for a wave that decays quickly.
    pub(super) fn compute_rms_time(&self) -> f64 {
        let lines = self.field.index_axis(Axis(1), 0);
        let (mut total, mut moment) = (f64::MIN_POSITIVE, 0.0);
        for (step, e) in lines.outer_iter().enumerate() {
            let weight = e.dot(&e).powi(2);
            (total, moment) = (total + weight, moment + weight * (step as f64).powi(2));
        }
        (moment / total).sqrt() * self.time_step()
    }

    /// The shortest period in x.
    pub fn period(&self) -> f64 {
        TAU / self.state.fundamental * self.state.temperature.sqrt()
    }

    /// The first of the four steps around `t`, and the weights of E and ∂t E at each in the
    /// Hermite polynomial of degree 7.
    fn compute_hermite_weights(&self, t: f64) -> (usize, [f64; 8]) {
        let h = self.time_step();
        let first = ((t / h - 1.0).max(0.0) as usize).min(self.grid.steps - 3);
        let d = [0.0, 1.0, 2.0, 3.0].map(|node| t / h - first as f64 - node);
        let lagrange = [
            -d[1] * d[2] * d[3] / 6.0,
            d[0] * d[2] * d[3] / 2.0,
            -d[0] * d[1] * d[3] / 2.0,
            d[0] * d[1] * d[2] / 6.0,
        ];
        let slope = [-11.0 / 6.0, -0.5, 0.5, 11.0 / 6.0];
        let weights = std::array::from_fn(|w| {
            let j = w / 2;
            lagrange[j].powi(2) * if w % 2 == 0 { 1.0 - 2.0 * slope[j] * d[j] } else { h * d[j] }
        });
        (first, weights)
    }

    /// The solver's field at `time`, by x.
    pub(super) fn interpolate_field(&self, time: f64) -> Array1<f64> {
        let (first_step, weights) = self.compute_hermite_weights(time);
        let mut field = Array1::zeros(self.grid.nx);
        for (index, weight) in weights.into_iter().enumerate() {
            field.scaled_add(weight, &self.field.slice(s![first_step + index / 2, index % 2, ..]));
        }
        field
    }

    /// W = ∫E² dx over the box without any drive, at times from 0 to the end of the run.
    pub fn field_energy(&self, times: &[f64]) -> Vec<f64> {
        let scale = self.state.length * self.state.temperature / self.grid.nx as f64;
        // W is a quadratic form in the weights, so its cost per time does not grow with the grid.
        let mut form = (usize::MAX, Array2::zeros((8, 8)));
        let energy = |&t: &f64| {
            let (first, weights) = self.compute_hermite_weights(t);
            if form.0 != first {
                let data = self.field.slice(s![first..first + 4, .., ..]);
                let data = data.into_shape_with_order((8, self.grid.nx)).expect("whole steps are contiguous");
                form = (first, data.dot(&data.t()));
            }
            let row = |(row, w): (ArrayView1<f64>, f64)| {
                w * row.iter().zip(weights).map(|(a, b)| a * b).sum::<f64>()
            };
            // Unlike `max`, `clamp` keeps a NaN.
            scale * form.1.outer_iter().zip(weights).map(row).sum::<f64>().clamp(0.0, f64::INFINITY)
        };
        times.iter().map(energy).collect()
    }

    /// Ê at the given times, where E = Re Ê exp(ikx) + other harmonics of the shortest period.
    pub fn field_mode(&self, harmonic: usize, times: &[f64]) -> Vec<Complex64> {
        let nx = self.grid.nx as f64;
        let scale = 2.0 * self.state.medium.get_field_sign() * self.state.temperature.sqrt() / nx;
        let basis: Vec<Complex64> = (0..self.grid.nx)
            .map(|i| Complex64::from_polar(scale, -TAU * harmonic as f64 * (i as f64 + 0.5) / nx))
            .collect();
        let modes = self
            .field
            .map_axis(Axis(2), |line| line.iter().zip(&basis).map(|(e, b)| e * b).sum::<Complex64>());
        let mode = |&t: &f64| {
            let (first, weights) = self.compute_hermite_weights(t);
            modes.slice(s![first..first + 4, ..]).iter().zip(weights).map(|(m, w)| m * w).sum()
        };
        times.iter().map(mode).collect()
    }

    /// f at the end of the run.
    ///
    /// # Panics
    /// As for [`Self::moments`].
    pub fn phase_space(&self) -> PhaseSpace {
        let thermal_speed = self.state.temperature.sqrt();
        let particles = self.get_particles();
        let f0 = Array1::from_shape_fn(self.grid.nv, |j| {
            self.state.evaluate_equilibrium(self.grid.get_velocity(j))
        });
        let equilibrium = &particles.background_density.view().insert_axis(Axis(1)) * &f0;
        PhaseSpace {
            period: self.period(),
            v_max: self.grid.v_max * thermal_speed,
            distribution: (particles.final_perturbation.mapv(f64::from) + equilibrium) / thermal_speed,
        }
    }
}
