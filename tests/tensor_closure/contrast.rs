//! A temperature contrast of 2, in a nonlinear spectral host against a Vlasov-Poisson integrator.

use std::f64::consts::TAU;
use std::sync::Arc;

use landau::heat_flux::tensor::{Boundary, TensorOptions, flags};
use nalgebra::{Matrix3, Vector3};
use num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

use crate::fixture::{Cell, Plasma, compute_pressure, create_cell};
use crate::linear_host::step_runge_kutta;

const CELL_COUNT: usize = 32;
const NODE_COUNT: usize = 192;
const VELOCITY_RANGE: f64 = 18.0;

/// Fourier multipliers on a periodic axis.
struct SpectralAxis {
    transforms: [Arc<dyn Fft<f64>>; 2],
    length: f64,
}

impl SpectralAxis {
    fn new(len: usize, length: f64) -> Self {
        let mut planner = FftPlanner::new();
        Self { transforms: [planner.plan_fft_forward(len), planner.plan_fft_inverse(len)], length }
    }

    fn apply_multiplier(
        &self,
        values: impl Iterator<Item = Complex64>,
        multiplier: impl Fn(f64) -> Complex64,
    ) -> Vec<Complex64> {
        let mut values: Vec<_> = values.collect();
        let len = values.len();
        self.transforms[0].process(&mut values);
        for (mode, value) in values.iter_mut().enumerate() {
            let wavenumber =
                TAU / self.length * (mode as f64 - if 2 * mode > len { len as f64 } else { 0.0 });
            *value *= if 2 * mode == len { Complex64::ZERO } else { multiplier(wavenumber) / len as f64 };
        }
        self.transforms[1].process(&mut values);
        values
    }
}

struct Problem {
    axis: SpectralAxis,
    /// The initial n and T. The initial n is also the neutralising background.
    profile: Vec<(f64, f64)>,
    /// ω_p² at n = 1.
    strength: f64,
}

impl Problem {
    fn compute_acceleration(&self, densities: impl Iterator<Item = f64>) -> Vec<f64> {
        let charges = densities.zip(&self.profile).map(|(density, initial)| (density - initial.0).into());
        let multiplier = |wavenumber| {
            if wavenumber == 0.0 { Complex64::ZERO } else { -Complex64::I * self.strength / wavenumber }
        };
        self.axis.apply_multiplier(charges, multiplier).iter().map(|value| value.re).collect()
    }

    /// n, u, T∥ and T⊥ after each step. The real part is the distribution, and the imaginary part its v_y² moment.
    fn solve_kinetic(&self, dt: f64, step_count: usize) -> Vec<[f64; 4]> {
        let velocity_axis = SpectralAxis::new(NODE_COUNT, VELOCITY_RANGE);
        let spacing = VELOCITY_RANGE / NODE_COUNT as f64;
        let velocities: [f64; NODE_COUNT] =
            std::array::from_fn(|node| spacing * node as f64 - 0.5 * VELOCITY_RANGE);
        let mut rows: Vec<Vec<Complex64>> = (self.profile.iter())
            .map(|&(density, temperature)| {
                let peak = Complex64::new(1.0, temperature) * density * spacing / (TAU * temperature).sqrt();
                velocities
                    .iter()
                    .map(|velocity| peak * (-0.5 * velocity * velocity / temperature).exp())
                    .collect()
            })
            .collect();
        let stream_particles = |rows: &mut [Vec<Complex64>]| {
            for (node, velocity) in velocities.iter().enumerate() {
                let shifted = self.axis.apply_multiplier(rows.iter().map(|row| row[node]), |wavenumber| {
                    Complex64::cis(-0.5 * dt * wavenumber * velocity)
                });
                rows.iter_mut().zip(shifted).for_each(|(row, value)| row[node] = value);
            }
        };
        let mut history = Vec::new();
        for _ in 0..step_count {
            stream_particles(&mut rows);
            let accelerations =
                self.compute_acceleration(rows.iter().map(|row| row.iter().sum::<Complex64>().re));
            for (row, acceleration) in rows.iter_mut().zip(accelerations) {
                *row = velocity_axis.apply_multiplier(row.iter().copied(), |wavenumber| {
                    Complex64::cis(-dt * wavenumber * acceleration)
                });
            }
            stream_particles(&mut rows);
            history.extend(rows.iter().map(|row| {
                let [mass, momentum, stress] = [0, 1, 2].map(|power| {
                    row.iter()
                        .zip(velocities)
                        .map(|(value, velocity)| value * velocity.powi(power))
                        .sum::<Complex64>()
                });
                let velocity = momentum.re / mass.re;
                [mass.re, velocity, stress.re / mass.re - velocity * velocity, mass.im / mass.re]
            }));
        }
        history
    }

    fn compute_fluid_rate(&self, cells: &[Cell]) -> Vec<Cell> {
        let accelerations = self.compute_acceleration(cells.iter().map(|cell| cell[0]));
        let mut rates = vec![[0.0; 10]; CELL_COUNT];
        for component in [0, 1, 4, 7, 9] {
            let fluxes = cells.iter().map(|cell| {
                let velocity = cell[1] / cell[0];
                let pressure_factor = match component {
                    1 => 1.0,
                    4 => 2.0 * velocity,
                    _ => 0.0,
                };
                (velocity * cell[component] + pressure_factor * (cell[4] - cell[1] * velocity)).into()
            });
            let derivatives = self.axis.apply_multiplier(fluxes, |wavenumber| Complex64::I * wavenumber);
            rates.iter_mut().zip(derivatives).for_each(|(rate, derivative)| rate[component] = -derivative.re);
        }
        for ((rate, cell), acceleration) in rates.iter_mut().zip(cells).zip(accelerations) {
            rate[1] += acceleration * cell[0];
            rate[4] += 2.0 * acceleration * cell[1];
        }
        rates
    }

    /// Also returns the union of the closure's flags.
    fn solve_fluid(&self, dt: f64, step_count: usize) -> (Vec<[f64; 4]>, u32) {
        let mut profile = self.profile.iter();
        let mut plasma = Plasma::new(
            &TensorOptions::new(&[CELL_COUNT], &[self.axis.length], Boundary::Periodic).unwrap(),
            |_| {
                let (density, temperature) = profile.next().unwrap();
                create_cell(*density, Vector3::zeros(), Matrix3::identity() * *density * *temperature)
            },
        );
        assert_eq!(plasma.advance(0.0) & flags::TEMPERATURE_CONTRAST, 0);
        let add_scaled = |cells: &Vec<Cell>, factor: f64, rates: &Vec<Cell>| -> Vec<Cell> {
            cells
                .iter()
                .zip(rates)
                .map(|(cell, rate)| std::array::from_fn(|index| cell[index] + factor * rate[index]))
                .collect()
        };
        let mut history = Vec::new();
        let mut all_flags = 0;
        for _ in 0..step_count {
            for _ in 0..2 {
                all_flags |= plasma.advance(0.25 * dt);
                plasma.cells = step_runge_kutta(
                    &plasma.cells,
                    0.5 * dt,
                    |cells| self.compute_fluid_rate(cells),
                    add_scaled,
                );
                plasma.advance(0.25 * dt);
            }
            history.extend(plasma.cells.iter().map(|cell| {
                let temperature = compute_pressure(cell) / cell[0];
                [cell[0], cell[1] / cell[0], temperature[(0, 0)], temperature[(1, 1)]]
            }));
        }
        (history, all_flags)
    }
}

/// The L2 error in (n, u, T∥, T⊥), relative to the deviation from the mean over x, once `background`
/// is subtracted from n.
fn compute_error(actual: &[[f64; 4]], expected: &[[f64; 4]], background: &[f64]) -> f64 {
    let mut sums = [0.0; 2];
    for (actual, expected) in actual.chunks(CELL_COUNT).zip(expected.chunks(CELL_COUNT)) {
        for (field, weight) in [2.0, 1.0, 0.5, 1.0].into_iter().enumerate() {
            let get_deviation =
                |cell: usize| expected[cell][field] - if field == 0 { background[cell] } else { 0.0 };
            let mean = (0..CELL_COUNT).map(get_deviation).sum::<f64>() / CELL_COUNT as f64;
            for cell in 0..CELL_COUNT {
                sums[0] += weight * (actual[cell][field] - expected[cell][field]).powi(2);
                sums[1] += weight * (get_deviation(cell) - mean).powi(2);
            }
        }
    }
    (sums[0] / sums[1]).sqrt()
}

#[test]
fn temperature_contrast_follows_the_kinetic_solution() {
    for (contrast, tolerance) in [(1.02, 0.01), (1.2, 0.03), (2.0, 0.15)] {
        // (kλ_D, ω_p², the exponent a of n = T^a, the sharpness of the hot layer)
        // None of these cases was used to choose the gain g.
        let cases = [
            (0.5, 0.0, -1.0, 2),
            (0.35, 0.0, 0.5, 2),
            (0.25, 1.0, 0.0, 2),
            (0.3, 1.0, -1.0, 2),
            (0.45, 1.0, -0.5, 1),
            (0.6, 1.0, 0.0, 4),
        ];
        let errors = cases.map(|(wavenumber, strength, exponent, sharpness): (f64, f64, f64, i32)| {
            let create_profile = |cell: usize| {
                let shape = (0.5 + 0.5 * (TAU * cell as f64 / CELL_COUNT as f64).cos()).powi(sharpness);
                let temperature = f64::powf(contrast, shape - 0.5);
                (temperature.powf(exponent), temperature)
            };
            let problem = Problem {
                axis: SpectralAxis::new(CELL_COUNT, TAU / wavenumber),
                profile: (0..CELL_COUNT).map(create_profile).collect(),
                strength,
            };
            let step_count = (5.0 / (0.1 * wavenumber)) as usize;
            let (actual, all_flags) = problem.solve_fluid(0.1, step_count);
            let expected = problem.solve_kinetic(0.1, step_count);
            assert!(compute_error(&actual, &expected, &[0.0; CELL_COUNT]) < tolerance);
            // The electric field holds the density near its background, which is then no part of the perturbation.
            let background: Vec<f64> =
                problem.profile.iter().map(|(density, _)| strength * density).collect();
            let error = compute_error(&actual, &expected, &background);
            let is_flagged = all_flags & flags::DENSITY_CONTRAST != 0;
            assert!(error < 0.15 || is_flagged, "{error}");
            format!("{error:.4}{}", if is_flagged { " (DENSITY_CONTRAST)" } else { "" })
        });
        println!("temperature contrast {contrast}: errors {}", errors.join(", "));
    }
}
