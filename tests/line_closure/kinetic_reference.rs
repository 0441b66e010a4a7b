//! Linear kinetic solutions on a periodic line, which share no code or constant with the closure.
//!
//! With δf = n₀(x) M(v) g, the linear Vlasov equation is ∂t g + v ∂x g + (∂x ln n₀) ∂v g = v a. It is
//! expanded in 80 Hermite functions, of which the highest are absorbed.

use std::f64::consts::{PI, SQRT_2, TAU};

use crate::fixture::{compute_max_abs, step_runge_kutta};

const MOMENT_COUNT: usize = 80;

/// δn/n₀, u and δT in thermal units, at one time.
pub type Moments = [Vec<f64>; 3];

/// An external acceleration sin²(πt/duration) cos(kx − ωt).
#[derive(Clone, Copy)]
pub struct Drive {
    pub wavenumber: f64,
    pub frequency: f64,
    pub duration: f64,
}

/// A linear problem, which is sampled at whole times.
#[derive(Clone)]
pub struct Problem {
    pub cell_width: f64,
    /// n₀, which a static acceleration holds.
    pub background: Vec<f64>,
    pub initial: Moments,
    /// The acceleration that a unit δn causes at each distance in cells.
    pub force_kernel: Vec<f64>,
    pub drive: Option<Drive>,
    pub end_time: usize,
}

impl Problem {
    /// No perturbation yet. The acceleration is −ik `strength`/(1 + (k `screening`)²) δn.
    pub fn new(cell_count: usize, length: f64, strength: f64, screening: f64) -> Self {
        let compute_force = |distance: usize| {
            let terms = (1..cell_count / 2).map(|mode| {
                let k = TAU * mode as f64 / length;
                k * strength / (1.0 + (k * screening).powi(2))
                    * (TAU * (mode * distance) as f64 / cell_count as f64).sin()
            });
            2.0 * terms.sum::<f64>() / cell_count as f64
        };
        Self {
            cell_width: length / cell_count as f64,
            background: vec![1.0; cell_count],
            initial: std::array::from_fn(|_| vec![0.0; cell_count]),
            force_kernel: (0..cell_count).map(compute_force).collect(),
            drive: None,
            end_time: 40,
        }
    }

    pub fn sample_function(&self, function: impl Fn(f64) -> f64) -> Vec<f64> {
        (0..self.background.len()).map(|cell| function((cell as f64 + 0.5) * self.cell_width)).collect()
    }

    /// The sixth-order central difference.
    pub fn differentiate(&self, values: &[f64]) -> Vec<f64> {
        let padded = [&values[values.len() - 3..], values, &values[..3]].concat();
        let scale = 1.0 / (60.0 * self.cell_width);
        padded
            .windows(7)
            .map(|v| (45.0 * (v[4] - v[2]) - 9.0 * (v[5] - v[1]) + (v[6] - v[0])) * scale)
            .collect()
    }

    pub fn compute_static_acceleration(&self) -> Vec<f64> {
        self.differentiate(&self.background)
            .iter()
            .zip(&self.background)
            .map(|(slope, density)| slope / density)
            .collect()
    }

    /// The acceleration from δn and from the drive, whose amplitude is `drive_amplitude`.
    pub fn compute_acceleration(&self, time: f64, density_change: &[f64], drive_amplitude: f64) -> Vec<f64> {
        let mut acceleration = self.sample_function(|x| match self.drive {
            Some(drive) if time < drive.duration => {
                drive_amplitude
                    * (PI * time / drive.duration).sin().powi(2)
                    * (drive.wavenumber * x - drive.frequency * time).cos()
            }
            _ => 0.0,
        });
        let kernel = self.force_kernel.repeat(2);
        for (source, change) in density_change.iter().enumerate() {
            let forces = &kernel[density_change.len() - source..];
            acceleration.iter_mut().zip(forces).for_each(|(total, force)| *total += force * change);
        }
        acceleration
    }

    pub fn solve_kinetic(&self) -> Vec<Moments> {
        let cell_count = self.background.len();
        let static_acceleration = self.compute_static_acceleration();
        let compute_rate = |time: f64, values: &[f64]| {
            let moments: Vec<&[f64]> = values.chunks(cell_count).collect();
            let slopes: Vec<_> = moments.iter().map(|moment| self.differentiate(moment)).collect();
            let mut rates = vec![0.0; values.len()];
            for (order, rate) in rates.chunks_mut(cell_count).enumerate() {
                let absorption = 12.0 * (order as f64 / MOMENT_COUNT as f64).powi(6);
                let lower_coupling = (order as f64).sqrt();
                let upper_coupling = if order + 1 < MOMENT_COUNT { (order as f64 + 1.0).sqrt() } else { 0.0 };
                let lower = &slopes[order.saturating_sub(1)];
                let upper = (order + 1).min(MOMENT_COUNT - 1);
                for (cell, rate) in rate.iter_mut().enumerate() {
                    let divergence = slopes[upper][cell] + static_acceleration[cell] * moments[upper][cell];
                    *rate = -lower_coupling * lower[cell]
                        - upper_coupling * divergence
                        - absorption * moments[order][cell];
                }
            }
            let density_change: Vec<f64> =
                moments[0].iter().zip(&self.background).map(|(g, n)| g * n).collect();
            let acceleration = self.compute_acceleration(time, &density_change, 1.0);
            rates[cell_count..].iter_mut().zip(acceleration).for_each(|(rate, term)| *rate += term);
            rates
        };
        let [density, velocity, temperature] = &self.initial;
        let mut values =
            [density.clone(), velocity.clone(), temperature.iter().map(|t| t / SQRT_2).collect()].concat();
        values.resize(MOMENT_COUNT * cell_count, 0.0);
        let step_count = (11.0 / self.cell_width).ceil().max(12.0);
        let solve_until = |end: usize| {
            for step in 0..step_count as usize {
                let time = end as f64 - 1.0 + step as f64 / step_count;
                step_runge_kutta(&mut values, 1.0 / step_count, |offset, stage| {
                    compute_rate(time + offset, stage)
                });
            }
            [0, 1, 2].map(|order| {
                values[order * cell_count..][..cell_count]
                    .iter()
                    .map(|g| g * [1.0, 1.0, SQRT_2][order])
                    .collect()
            })
        };
        (1..=self.end_time).map(solve_until).collect()
    }
}

#[test]
fn reference_matches_exact_free_streaming() {
    for wavenumber in [0.25, 0.6] {
        let mut problem = Problem::new(32, TAU / wavenumber, 0.0, 0.0);
        problem.initial[0] = problem.sample_function(|x| (wavenumber * x).cos());
        for (index, [density, ..]) in problem.solve_kinetic().iter().enumerate() {
            let decay = (-0.5 * (wavenumber * (index + 1) as f64).powi(2)).exp();
            let error =
                compute_max_abs(density.iter().zip(&problem.initial[0]).map(|(n, start)| n - decay * start));
            assert!(error < 1e-4, "k = {wavenumber}, t = {}: error {error}", index + 1);
        }
    }
}
