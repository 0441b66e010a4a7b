//! A run's fluid moments at any x and t, and the error of other moments against them.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use num_complex::Complex64;
use realfft::RealFftPlanner;

use super::Solution;
use super::series::FourierSeries;

/// The number of steps in the polynomial that interpolates the moments in time.
pub(super) const INTERPOLATION_POINTS: usize = 10;
/// The weights of δn², δu² and δT² in an error, in thermal units.
pub(crate) const MOMENT_ERROR_WEIGHTS: [f64; 3] = [2.0, 1.0, 0.5];
/// The weight of δq² when two runs are compared: 1/3!, as for the Hermite coefficient.
const HEAT_FLUX_WEIGHT: f64 = 1.0 / 6.0;
/// Samples of the moments in one step of the finer run, when two runs are compared.
const SAMPLES_PER_STEP: usize = 2;

/// The fluid moments at one time, by position.
pub struct Moments {
    /// n.
    pub density: Array1<f64>,
    /// u.
    pub velocity: Array1<f64>,
    /// p = ∫(v − u)² f dv.
    pub pressure: Array1<f64>,
    /// q = ∫(v − u)³ f dv.
    pub heat_flux: Array1<f64>,
    /// E, without any drive.
    pub field: Array1<f64>,
}

/// A fluid code's state at one time. All arrays have one length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// x, in any order and with any spacing.
    pub positions: Vec<f64>,
    /// n.
    pub density: Vec<f64>,
    /// u.
    pub velocity: Vec<f64>,
    /// p.
    pub pressure: Vec<f64>,
}

/// Sums over samples for the error in (n, u, T). Errors at several times are combined by `sum`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MomentError {
    /// The weighted squared differences in n, u and T.
    pub squared_differences: [f64; 3],
    /// The weighted squares of the kinetic run's departure from its equilibrium.
    pub squared_norm: f64,
}

impl MomentError {
    /// The relative L2 error. It is 0 for identical moments, and NaN if any moment is NaN.
    pub fn get_total(&self) -> f64 {
        self.normalise(self.squared_differences.iter().sum())
    }

    /// The parts of the error that are due to n, u and T. Their squares sum to that of the total.
    pub fn get_parts(&self) -> [f64; 3] {
        self.squared_differences.map(|sum| self.normalise(sum))
    }

    fn normalise(&self, sum: f64) -> f64 {
        if sum == 0.0 && self.squared_norm == 0.0 { 0.0 } else { (sum / self.squared_norm).sqrt() }
    }

    /// Adds one sample of each state's departure from the equilibrium, in thermal units.
    fn add_sample(&mut self, actual: &[f64], expected: &[f64]) {
        for (index, weight) in MOMENT_ERROR_WEIGHTS.into_iter().enumerate() {
            self.squared_differences[index] += weight * (actual[index] - expected[index]).powi(2);
            self.squared_norm += weight * expected[index].powi(2);
        }
    }
}

impl std::iter::Sum for MomentError {
    fn sum<I: Iterator<Item = Self>>(errors: I) -> Self {
        errors.fold(Self::default(), |sum, error| Self {
            squared_differences: [0, 1, 2].map(|i| sum.squared_differences[i] + error.squared_differences[i]),
            squared_norm: sum.squared_norm + error.squared_norm,
        })
    }
}

/// # Panics
/// Each method that needs the moments panics if the run was made with [`Recording::Field`](super::Recording::Field).
impl Solution {
    /// The centres of the grid's cells, which span the shortest period.
    pub fn list_positions(&self) -> Vec<f64> {
        (0..self.grid.nx).map(|x| (x as f64 + 0.5) * self.period() / self.grid.nx as f64).collect()
    }

    /// The moments at [`Self::list_positions`] after `step` steps, from 0 to `grid.steps`.
    pub fn moments(&self, step: usize) -> Moments {
        let particles = self.get_particles();
        let raw_moments = particles.moments.index_axis(Axis(0), step);
        self.convert_moments(raw_moments, &particles.background_density, self.field.slice(s![step, 0, ..]))
    }

    /// The moments at [`Self::list_positions`] and any `time` from 0 to the end of the run.
    ///
    /// They are within the tolerance if the run comes from [`solve_moments`](super::solve_moments).
    pub fn interpolate_moments(&self, time: f64) -> Moments {
        let background = &self.get_particles().background_density;
        self.convert_moments(
            self.interpolate_raw_moments(time).view(),
            background,
            self.interpolate_field(time).view(),
        )
    }

    /// Like [`Self::interpolate_moments`], at any `positions` on the periodic line.
    pub fn sample_moments(&self, time: f64, positions: &[f64]) -> Moments {
        let phasors = self.compute_phasors(positions);
        let field = self.interpolate_field(time).insert_axis(Axis(0));
        let raw_moments = evaluate_rows(&self.interpolate_raw_moments(time), &phasors);
        let background = self.evaluate_background(&phasors);
        self.convert_moments(raw_moments.view(), &background, evaluate_rows(&field, &phasors).row(0))
    }

    /// The error of `snapshot` against this run at `time`.
    ///
    /// The perturbations are from the equilibrium: n₀(x), its uniform flow if it has one, and its temperature.
    pub fn measure_moment_error(&self, time: f64, snapshot: &Snapshot) -> MomentError {
        let Snapshot { positions, density, velocity, pressure } = snapshot;
        let phasors = self.compute_phasors(positions);
        let raw_moments = evaluate_rows(&self.interpolate_raw_moments(time), &phasors);
        let state = &self.state;
        let variance = state.get_velocity_variance();
        let mut error = MomentError::default();
        for (index, background) in self.evaluate_background(&phasors).into_iter().enumerate() {
            let actual = [
                (density[index] - background) / state.medium.density,
                (velocity[index] / state.temperature.sqrt() - state.profile.get_equilibrium_velocity())
                    / variance.sqrt(),
                pressure[index] / (density[index] * state.temperature * variance) - 1.0,
            ];
            error.add_sample(&actual, &self.compute_perturbations(raw_moments.column(index), background));
        }
        error
    }

    /// The error of `coarse` in (n, u, T) and q against this run, over the whole run. It is 0 if this run's
    /// rms perturbation is at most `noise_floor`.
    pub(super) fn compare_moments(&self, coarse: &Self, noise_floor: f64) -> f64 {
        let planner = &mut RealFftPlanner::new();
        let sample_count = self.grid.steps * SAMPLES_PER_STEP + 1;
        let mut error = MomentError::default();
        let mut heat_flux_sum = 0.0;
        for sample in 0..sample_count {
            let time = sample as f64 * self.time_step() / SAMPLES_PER_STEP as f64;
            let expected = self.interpolate_raw_moments(time);
            let mut actual = Array2::zeros(expected.dim());
            for (mut fine_row, row) in
                actual.outer_iter_mut().zip(coarse.interpolate_raw_moments(time).rows())
            {
                let series = FourierSeries::from_cell_values(planner, row.to_vec());
                fine_row.assign(&Array1::from(series.sample_cells(planner, self.grid.nx)));
            }
            for (x, &background) in self.get_particles().background_density.iter().enumerate() {
                let [actual, expected] = [&actual, &expected]
                    .map(|moments| self.compute_perturbations(moments.column(x), background));
                error.add_sample(&actual, &expected);
                heat_flux_sum += HEAT_FLUX_WEIGHT * (actual[3] - expected[3]).powi(2);
            }
        }
        if error.squared_norm <= noise_floor.powi(2) * (sample_count * self.grid.nx) as f64 {
            return 0.0;
        }
        error.get_total().hypot(error.normalise(heat_flux_sum))
    }

    /// ∫vᵖ δf dv by p and x, from the Lagrange polynomial through the steps nearest to `time`.
    fn interpolate_raw_moments(&self, time: f64) -> Array2<f64> {
        let moments = &self.get_particles().moments;
        let point_count = INTERPOLATION_POINTS.min(self.grid.steps + 1);
        let position = time / self.time_step();
        let first_step =
            (position as usize + 1).saturating_sub(point_count / 2).min(self.grid.steps + 1 - point_count);
        let steps = first_step..first_step + point_count;
        let mut result = Array2::zeros((moments.dim().1, self.grid.nx));
        for step in steps.clone() {
            let factors = steps.clone().filter(|&other| other != step);
            let weight =
                factors.map(|other| (position - other as f64) / (step as f64 - other as f64)).product();
            result.scaled_add(weight, &moments.index_axis(Axis(0), step));
        }
        result
    }

    fn compute_phasors(&self, positions: &[f64]) -> Vec<Complex64> {
        positions.iter().map(|x| Complex64::cis(TAU * x / self.period())).collect()
    }

    fn evaluate_background(&self, phasors: &[Complex64]) -> Array1<f64> {
        phasors.iter().map(|&phasor| self.state.profile.background_density.evaluate(phasor)).collect()
    }

    /// The departures of n, u, T and q from the equilibrium in thermal units, without cancellation.
    fn compute_perturbations(&self, raw_moments: ArrayView1<f64>, background_density: f64) -> [f64; 4] {
        let m = raw_moments;
        let variance = self.state.get_velocity_variance();
        let n = background_density + m[0];
        let u = m[1] / n;
        let heating = (m[2] - variance * m[0]) / n - u * u;
        let q = m[3] - m[1] * (3.0 * (variance + heating) + u * u);
        [
            m[0] / self.state.medium.density,
            (u - self.state.profile.get_equilibrium_velocity()) / variance.sqrt(),
            heating / variance,
            q / (self.state.medium.density * variance * variance.sqrt()),
        ]
    }

    /// Converts ∫vᵖ δf dv and the solver's field to the fluid moments in the user's units.
    fn convert_moments(
        &self,
        m: ArrayView2<f64>,
        background: &Array1<f64>,
        field: ArrayView1<f64>,
    ) -> Moments {
        let thermal_speed = self.state.temperature.sqrt();
        let n = &m.row(0) + background;
        let u = &m.row(1) / &n;
        let p = &m.row(2) + background * self.state.get_velocity_variance() - &u * &m.row(1);
        let q = &m.row(3) - &u * (3.0 * &p + &u * &m.row(1));
        Moments {
            density: n,
            velocity: u * thermal_speed,
            pressure: p * thermal_speed.powi(2),
            heat_flux: q * thermal_speed.powi(3),
            field: &field * (self.state.medium.get_field_sign() * thermal_speed),
        }
    }
}

/// Interpolates each row of cell values trigonometrically, at the positions of `phasors`.
fn evaluate_rows(rows: &Array2<f64>, phasors: &[Complex64]) -> Array2<f64> {
    let planner = &mut RealFftPlanner::new();
    let series: Vec<_> =
        rows.outer_iter().map(|row| FourierSeries::from_cell_values(planner, row.to_vec())).collect();
    Array2::from_shape_fn((series.len(), phasors.len()), |(row, index)| series[row].evaluate(phasors[index]))
}
