//! Natural-gradient descent with the empirical Fisher matrix, for a few weights and a gradient from each run.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Axis};

use super::linalg::solve_positive_definite;

/// A run's gradient is clipped to this many times the typical norm.
const MAX_RELATIVE_NORM: f32 = 4.0;
/// The decay of the momentum, and of the typical norm, in each step.
const MOMENTUM_DECAY: f32 = 0.8;
const NORM_DECAY: f32 = 0.95;
/// The Fisher matrix averages over about this many runs.
const FISHER_MEMORY: f32 = 4096.0;
/// Its diagonal is raised by these fractions of itself and of its mean, and by this times the weights per run seen.
const RELATIVE_DAMPING: f64 = 3e-3;
const MEAN_DAMPING: f64 = 3e-4;
const SAMPLING_DAMPING: f64 = 0.3;
/// The largest Euclidean norm of a step.
const MAX_STEP_NORM: f64 = 1.0;

pub struct NaturalGradient {
    momentum: Array2<f32>,
    fisher: Array2<f32>,
    /// The running mean of the logarithm of the median norm, as a 1 × 1 matrix.
    log_norm: Array2<f32>,
}

impl NaturalGradient {
    pub fn new(weight_count: usize) -> Self {
        Self {
            momentum: Array2::zeros((1, weight_count)),
            fisher: Array2::zeros((weight_count, weight_count)),
            log_norm: Array2::zeros((1, 1)),
        }
    }

    pub fn state_mut(&mut self) -> [&mut Array2<f32>; 3] {
        [&mut self.momentum, &mut self.fisher, &mut self.log_norm]
    }

    /// Changes each run's loss by about `rate`, in rms. `gradients` has a row for each run.
    pub fn step(&mut self, weights: &mut Array2<f32>, gradients: &Array2<f32>, step: usize, rate: f32) {
        let (run_count, weight_count) = gradients.dim();
        let mut gradients = gradients.clone();
        let norms = gradients.map_axis(Axis(1), |row| row.dot(&row).sqrt());
        let mut finite_norms: Vec<f32> = norms.iter().copied().filter(|norm| norm.is_normal()).collect();
        finite_norms.sort_by(f32::total_cmp);
        let Some(median) = finite_norms.get(finite_norms.len() / 2) else { return };
        // Early steps take plain means, which have no bias towards 0.
        let max_decay = step as f32 / (step as f32 + 1.0);
        let log_norm = &mut self.log_norm[[0, 0]];
        *log_norm += (1.0 - NORM_DECAY.min(max_decay)) * (median.ln() - *log_norm);
        for (mut row, norm) in gradients.outer_iter_mut().zip(norms) {
            match norm.is_normal() {
                true => row *= (MAX_RELATIVE_NORM * log_norm.exp() / norm).min(1.0),
                false => row.fill(0.0),
            }
        }
        let decay = (1.0 - run_count as f32 / FISHER_MEMORY).clamp(0.0, max_decay);
        general_mat_mul(
            (1.0 - decay) / run_count as f32,
            &gradients.t(),
            &gradients,
            decay,
            &mut self.fisher,
        );
        self.momentum *= MOMENTUM_DECAY;
        self.momentum.scaled_add((1.0 - MOMENTUM_DECAY) / run_count as f32, &gradients.sum_axis(Axis(0)));

        let mut damped = self.fisher.mapv(f64::from);
        let floor = MEAN_DAMPING * damped.diag().sum() / weight_count as f64;
        let factor =
            1.0 + RELATIVE_DAMPING + SAMPLING_DAMPING * weight_count as f64 / (run_count * (step + 1)) as f64;
        damped.diag_mut().mapv_inplace(|value| factor * value + floor);
        let momentum: Array1<f64> = self.momentum.row(0).mapv(f64::from);
        let Some(direction) = solve_positive_definite(damped.view(), &momentum) else { return };
        let scale = (f64::from(rate) / direction.dot(&momentum).sqrt())
            .min(MAX_STEP_NORM / direction.dot(&direction).sqrt());
        weights.scaled_add(-scale as f32, &direction.mapv(|value| value as f32));
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn steps_minimise_an_ill_conditioned_loss_despite_bad_gradients() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        // Each run's loss is |a·w|, and the columns of a are strongly correlated.
        let mut weights = Array2::from_shape_fn((1, 12), |(_, index)| [1.0, -0.5, -0.5][index % 3]);
        let mut optimiser = NaturalGradient::new(12);
        for step in 0..400 {
            let mut gradients = Array2::from_shape_simple_fn((16, 12), || rng.random_range(-0.1..0.1));
            for mut row in gradients.outer_iter_mut() {
                row += rng.random_range(-1.0..1.0);
                row *= f32::signum(row.dot(&weights.row(0)));
            }
            gradients[[0, step % 12]] = if step % 100 == 50 { 1e9 } else { f32::NAN };
            optimiser.step(&mut weights, &gradients, step, 0.005 * (1.0 - step as f32 / 400.0));
        }
        assert!(weights.iter().all(|weight| weight.abs() < 0.05), "{weights}");
    }
}
