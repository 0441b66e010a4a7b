//! The closure's loss: the error that its coefficients would cause in a coupled run.
//!
//! A fluid run's departure δ = (n, ∂x u, p, h) from the kinetic one obeys, for each wave, the
//! linearised fluid equations, forced by the closure's residual along the kinetic run. Only the
//! part of the residual that resonates with the wave accumulates, so minimising δn fits that
//! part first, and penalises coefficients that fit the data but are unstable.
//!
//! The main term is the relative L2 error of the run's W. Smaller ones penalise each wave's own error
//! and the closure's residual against the kinetic ∂x q.

use std::array::from_fn;

use ndarray::{Array1, Array2};

use super::lanes::{LANES, Lanes, dot, multiply_matrix};
use crate::numerics::vectorised;

/// The loss is quadratic in an error below this, and linear above it.
const SMALL_ERROR: f32 = 5e-3;
/// The loss is logarithmic in an error above this, so that outliers do not dominate the fit.
const LARGE_ERROR: f32 = 0.2;
/// The loss's factor of the coefficients' mean square.
const RIDGE_WEIGHT: f32 = 2.5e-3;
/// The bound on one step's change of δp or its adjoint, which keeps an unstable rollout finite.
const MAX_STEP_CHANGE: f32 = 1e3;

/// The kinetic waves at one time, in units of their initial amplitudes.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    /// δp − δn, ∂x u and h, for the real and the imaginary part.
    pub state: [[Lanes; 3]; 2],
    /// The linear closure's ∂x q minus the kinetic one, for each part.
    pub residual: [Lanes; 2],
    /// 3 (⟨p⟩ − 1), which the heated background adds to the factor of ∂x u in ∂t p.
    pub heating: Lanes,
    /// Each part of δn.
    pub density: [Lanes; 2],
    /// The part of the run's W that a fluid loses to other modes, over the L2 norm of W.
    pub missing_energy: Lanes,
    /// The loss's factors of |δn|² and of the closure's squared residual.
    pub weights: [Lanes; 2],
}

/// The waves of several whole runs.
pub struct Block {
    /// The time between samples.
    pub step: f32,
    /// Advances δ by that time under the linear closure.
    pub propagator: [[Lanes; 4]; 4],

    /// The factor of |n|² in the run's W, over the L2 norm of W; 0 in a lane that holds no wave.
    pub energy_weight: Lanes,
    /// For each wave, 1 in the lanes of its run and 0 in the others.
    pub same_run: [Lanes; LANES],
    /// The minimum and the maximum of each coefficient.
    pub bounds: [[Lanes; 2]; 3],
    pub samples: Vec<Sample>,
}

/// The values that a step records for the backward pass. Arrays of two hold the real and the imaginary part.
#[derive(Clone, Copy, Default)]
struct Trace {
    density_error: [Lanes; 2],
    /// The error of the run's W, over its L2 norm.
    energy_error: Lanes,
    /// What the coefficients multiplied: the kinetic state plus δ.
    state: [[Lanes; 3]; 2],
    residual: [Lanes; 2],
}

impl Block {
    /// (ν, a, b) at each time, from the group of waves number `group_index` in `curves`.
    fn gather(&self, curves: &[Array2<f32>; 3], group_index: usize) -> Vec<[Lanes; 3]> {
        let groups = curves[0].ncols() / LANES;
        let curves =
            curves.each_ref().map(|curve| curve.as_slice().expect("curves are contiguous").as_chunks().0);
        (0..self.samples.len())
            .map(|time| curves.map(|curve| Lanes(curve[time * groups + group_index])))
            .collect()
    }

    /// Shifts the loss so that, with these `curves`, its errors of W are those of real fluid runs.
    /// `errors` has one for each lane, over the L2 norm of W, unless that run broke down.
    pub fn calibrate(
        &mut self,
        curves: &[Array2<f32>; 3],
        errors: impl Iterator<Item = Option<Array1<f32>>>,
    ) {
        let mut traces = vec![Trace::default(); self.samples.len()];
        self.forward(&self.gather(curves, 0), &mut traces);
        for (lane, errors) in errors.enumerate() {
            for ((sample, trace), measured_error) in
                self.samples.iter_mut().zip(&traces).zip(errors.into_iter().flatten())
            {
                sample.missing_energy.0[lane] += trace.energy_error.0[lane] - measured_error;
            }
        }
    }

    /// The block's loss. `curves` hold (ν, a, b) by time and wave, and this block's waves are their
    /// group number `group_index`. Those are replaced by the loss's gradient in them.
    pub fn differentiate(&self, curves: &mut [Array2<f32>; 3], group_index: usize) -> f32 {
        let mut values = self.gather(curves, group_index);
        let mut traces = vec![Trace::default(); values.len()];
        let loss = vectorised!({
            let size = values.iter().fold(Lanes::default(), |sum, &c| {
                sum + dot(self.clamp_coefficients(c), self.clamp_coefficients(c))
            });
            let square = self.forward(&values, &mut traces);
            let error = square.map(|square| (square + SMALL_ERROR * SMALL_ERROR).sqrt());
            let slope = error.map(|error| 1.0 / (error * (1.0 + error / LARGE_ERROR)));
            self.backward(&mut values, &traces, slope);
            let inverse_wave_count =
                self.sum_over_run(Lanes::splat(1.0)).map(|waves| waves.min(1.0) / waves.max(1.0));
            inverse_wave_count * error.map(|error| LARGE_ERROR * (error / LARGE_ERROR).ln_1p())
                + size * Lanes::splat(RIDGE_WEIGHT / values.len() as f32)
        });
        for (output, curve) in curves.iter_mut().enumerate() {
            for (mut row, gradient) in curve.outer_iter_mut().zip(&values) {
                row.as_slice_mut().expect("rows are contiguous").as_chunks_mut().0[group_index] =
                    gradient[output].0;
            }
        }
        loss.0.iter().sum()
    }

    #[inline(always)]
    fn clamp_coefficients(&self, mut c: [Lanes; 3]) -> [Lanes; 3] {
        for (c, [low, high]) in c.iter_mut().zip(self.bounds) {
            *c = c.zip_with(low, f32::max).zip_with(high, f32::min);
        }
        c
    }

    /// The change in δp for each unit of ∂x q. The term in ν acts at the middle of that change.
    #[inline(always)]
    fn compute_impulse(&self, nu: Lanes) -> Lanes {
        nu.map(|nu| -self.step / (1.0 + 0.5 * self.step * nu).max(0.25))
    }

    /// Gives each wave the sum of `values` over its run.
    #[inline(always)]
    fn sum_over_run(&self, values: Lanes) -> Lanes {
        let mut sum = Lanes::default();
        for lane in 0..LANES {
            sum = sum + self.same_run[lane] * Lanes::splat(values.0[lane]);
        }
        sum
    }

    /// The squared error of each wave's run. Exact linear steps alternate with impulses of the rest.
    #[inline(always)]
    fn forward(&self, coefficients: &[[Lanes; 3]], traces: &mut [Trace]) -> Lanes {
        let mut errors = [[Lanes::default(); 4]; 2];
        let mut square = Lanes::default();
        let mut energy_square = Lanes::default();
        for ((sample, &c), trace) in self.samples.iter().zip(coefficients).zip(traces) {
            let c = self.clamp_coefficients(c);
            let impulse = self.compute_impulse(c[0]);
            let mut excess = Lanes::default();
            for part in 0..2 {
                let [n, d, p, h] = multiply_matrix(&self.propagator, errors[part]);
                let kinetic = sample.state[part];
                let mut state = [kinetic[0] + p - n, kinetic[1] + d, kinetic[2] + h];
                let change = impulse * (sample.residual[part] + dot(c, state) + sample.heating * d);
                let change = change.map(|x| x.clamp(-MAX_STEP_CHANGE, MAX_STEP_CHANGE));
                state[0] = state[0] + Lanes::splat(0.5) * change;
                errors[part] = [n, d, p + change, h];
                let residual = sample.residual[part] + dot(c, kinetic);
                excess = excess + n * (Lanes::splat(2.0) * sample.density[part] + n);
                trace.density_error[part] = n;
                trace.state[part] = state;
                trace.residual[part] = residual;
                square = square + dot(sample.weights, [n * n, residual * residual]);
            }

            trace.energy_error = self.sum_over_run(self.energy_weight * excess) - sample.missing_energy;
            energy_square = energy_square + trace.energy_error * trace.energy_error;
        }
        energy_square + self.sum_over_run(square)
    }

    /// Replaces `coefficients` by the gradient of the ridge, and of `slope` times half the squared error.
    #[inline(always)]
    fn backward(&self, coefficients: &mut [[Lanes; 3]], traces: &[Trace], slope: Lanes) {
        let transposed = from_fn(|row| from_fn(|column| self.propagator[column][row]));
        let mut adjoints = [[Lanes::default(); 4]; 2];
        for ((sample, gradient), trace) in self.samples.iter().zip(coefficients).zip(traces).rev() {
            let raw = *gradient;
            let c = self.clamp_coefficients(raw);
            let ridge = Lanes::splat(2.0 * RIDGE_WEIGHT / self.samples.len() as f32);
            let impulse = self.compute_impulse(c[0]);
            *gradient = [ridge * c[0], ridge * c[1], ridge * c[2]];
            for part in 0..2 {
                let [n, d, p, h] = adjoints[part];
                let error = trace.density_error[part];
                let change_adjoint = (p * impulse).map(|x| x.clamp(-MAX_STEP_CHANGE, MAX_STEP_CHANGE));
                let direct = slope * sample.weights[1] * trace.residual[part];
                for output in 0..3 {
                    gradient[output] = gradient[output]
                        + change_adjoint * trace.state[part][output]
                        + direct * sample.state[part][output];
                }
                let energy = Lanes::splat(2.0)
                    * self.energy_weight
                    * (sample.density[part] + error)
                    * trace.energy_error;
                let n = n + slope * (sample.weights[0] * error + energy) - change_adjoint * c[0];
                let before = [
                    n,
                    d + change_adjoint * (c[1] + sample.heating),
                    p + change_adjoint * c[0],
                    h + change_adjoint * c[2],
                ];
                adjoints[part] = multiply_matrix(&transposed, before);
            }
            // For a coefficient outside its bounds, only a gradient that moves it inwards is kept.
            for output in 0..3 {
                let overshoot = raw[output] - c[output];
                gradient[output] =
                    gradient[output].zip_with(
                        overshoot,
                        |slope, overshoot| if slope * overshoot < 0.0 { 0.0 } else { slope },
                    );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn gradient_matches_finite_differences() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut lanes = |low: f32, high: f32| Lanes(from_fn(|_| rng.random_range(low..high)));
        let sample = |_| Sample {
            state: from_fn(|_| from_fn(|_| lanes(-1.0, 1.0))),
            residual: from_fn(|_| lanes(-0.1, 0.1)),
            heating: lanes(0.0, 0.5),
            density: from_fn(|_| lanes(-1.0, 1.0)),
            missing_energy: Lanes::splat(0.01),
            weights: [lanes(0.0, 0.01), lanes(0.0, 0.001)],
        };
        let samples = (0..6).map(sample).collect();
        let propagator = from_fn(|_| from_fn(|_| lanes(-0.8, 0.8)));
        let same_run = from_fn(|a| Lanes(from_fn(|b| f32::from(a / 3 == b / 3))));
        let block = Block {
            step: 0.4,
            propagator,
            energy_weight: lanes(0.0, 0.1),
            same_run,
            bounds: [[-1.0, 1.0].map(Lanes::splat); 3],
            samples,
        };
        let curves = from_fn(|_| Array2::from_shape_fn((6, LANES), |_| rng.random_range(-0.5..0.5)));
        let mut gradient = curves.clone();
        block.differentiate(&mut gradient, 0);
        for (output, time) in (0..3).flat_map(|output| (0..6).map(move |time| (output, time))) {
            let perturb = |offset: f32| {
                let mut curves = curves.clone();
                curves[output].row_mut(time).mapv_inplace(|x| x + offset);
                block.differentiate(&mut curves, 0)
            };
            let actual = (perturb(5e-3) - perturb(-5e-3)) / 1e-2;
            let expected = gradient[output].row(time).sum();
            assert!((actual - expected).abs() < 5e-5, "{output} {time}: {actual} {expected}");
        }
    }
}
