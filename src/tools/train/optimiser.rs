//! The choice of optimiser, and Adam (Kingma and Ba, 2015) and SOAP (Vyas et al., 2024) for one weight matrix.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, Zip};

use super::linalg::decompose_symmetric;
use super::natural_gradient::NaturalGradient;
use crate::tools::dataset::{OptimiserKind, TrainingRecipe};

/// SOAP's steps between two eigendecompositions, once it has warmed up.
const REFRESH_INTERVAL: usize = 50;
/// The same interval during the first four of those.
const INITIAL_REFRESH_INTERVAL: usize = 10;
/// The steps over which SOAP's learning rate rises from 0.
const WARMUP_STEP_COUNT: f64 = 100.0;
/// (β₁, β₂, ε) of Adam: the defaults of its paper.
const ADAM_PARAMETERS: (f32, f32, f32) = (0.9, 0.999, 1e-8);
/// (β₁, β₂, ε) of SOAP. Like its intervals they are chosen, not fitted: `tests/python/test_models.py` retrains
/// a model with them and checks its test error.
const SOAP_PARAMETERS: (f32, f32, f32) = (0.95, 0.99, 1e-15);

/// The steps over which the natural gradient's learning rate rises from 0.
const NATURAL_WARMUP_STEP_COUNT: f64 = 10.0;

/// The optimiser's state for one weight matrix.
pub enum Optimiser {
    Adam(Adam),
    NaturalGradient(NaturalGradient),
}

/// Adam or SOAP.
pub struct Adam {
    first_moment: Array2<f32>,
    second_moment: Array2<f32>,
    /// For SOAP, the gradient's covariance and its eigenvectors, over rows and over columns.
    preconditioners: Vec<[Array2<f32>; 2]>,
}

/// The learning rate at `step`, counted from 0.
pub fn compute_learning_rate(recipe: &TrainingRecipe, step: usize) -> f64 {
    let peak_rate = recipe.learning_rate;
    let final_rate = recipe.final_learning_rate;
    let progress = step as f64 / recipe.steps as f64;
    match recipe.optimiser {
        OptimiserKind::Adam => peak_rate * (final_rate / peak_rate).powf(progress),
        OptimiserKind::Soap => {
            let cosine = 0.5 + 0.5 * (std::f64::consts::PI * progress).cos();
            (final_rate + (peak_rate - final_rate) * cosine)
                * ((step + 1) as f64 / WARMUP_STEP_COUNT).min(1.0)
        }
        OptimiserKind::NaturalGradient => {
            (peak_rate + (final_rate - peak_rate) * progress)
                * ((step + 1) as f64 / NATURAL_WARMUP_STEP_COUNT).min(1.0)
        }
    }
}

impl Optimiser {
    pub fn new(method: OptimiserKind, shape: (usize, usize)) -> Self {
        match method {
            OptimiserKind::NaturalGradient => Self::NaturalGradient(NaturalGradient::new(shape.1)),
            _ => Self::Adam(Adam::new(method, shape)),
        }
    }

    /// Everything that a checkpoint must hold.
    pub fn state_mut(&mut self) -> Vec<&mut Array2<f32>> {
        match self {
            Self::Adam(state) => state.state_mut().collect(),
            Self::NaturalGradient(state) => state.state_mut().into(),
        }
    }

    /// Takes step number `step`, counted from 0.
    pub fn step(&mut self, weights: &mut Array2<f32>, gradient: &Array2<f32>, step: usize, rate: f32) {
        match self {
            Self::Adam(state) => state.step(weights, gradient, step, rate),
            Self::NaturalGradient(state) => state.step(weights, gradient, step, rate),
        }
    }
}

impl Adam {
    fn new(method: OptimiserKind, shape: (usize, usize)) -> Self {
        let sizes = if method == OptimiserKind::Soap { vec![shape.0, shape.1] } else { vec![] };
        Self {
            first_moment: Array2::zeros(shape),
            second_moment: Array2::zeros(shape),
            preconditioners: sizes.into_iter().map(|n| [Array2::zeros((n, n)), Array2::eye(n)]).collect(),
        }
    }

    fn state_mut(&mut self) -> impl Iterator<Item = &mut Array2<f32>> {
        [&mut self.first_moment, &mut self.second_moment]
            .into_iter()
            .chain(self.preconditioners.iter_mut().flatten())
    }

    fn step(&mut self, weights: &mut Array2<f32>, gradient: &Array2<f32>, step: usize, rate: f32) {
        let (beta1, beta2, epsilon) =
            if self.preconditioners.is_empty() { ADAM_PARAMETERS } else { SOAP_PARAMETERS };
        let [bias_correction1, bias_correction2] =
            [beta1, beta2].map(|decay| 1.0 / (1.0 - decay.powi(step.min(1 << 20) as i32 + 1)));
        let adam = |first_moment: &mut f32, second_moment: &mut f32, gradient: f32| {
            // The tiny terms keep an unused weight's moments from becoming subnormal, which is slow.
            *first_moment = beta1 * *first_moment + (1.0 - beta1) * gradient + 1e-30;
            *second_moment = beta2 * *second_moment + (1.0 - beta2) * gradient * gradient + 1e-35;
            rate * bias_correction1 * *first_moment / ((bias_correction2 * *second_moment).sqrt() + epsilon)
        };
        let [[row_covariance, rows], [column_covariance, columns]] = &mut self.preconditioners[..] else {
            let all =
                Zip::from(weights).and(&mut self.first_moment).and(&mut self.second_moment).and(gradient);
            return all.for_each(|weight, first_moment, second_moment, &gradient| {
                *weight -= adam(first_moment, second_moment, gradient)
            });
        };

        general_mat_mul(1.0 - beta2, gradient, &gradient.t(), beta2, row_covariance);
        general_mat_mul(1.0 - beta2, &gradient.t(), gradient, beta2, column_covariance);
        let interval = if step < 4 * REFRESH_INTERVAL { INITIAL_REFRESH_INTERVAL } else { REFRESH_INTERVAL };
        if step.is_multiple_of(interval) {
            let first_moment = rows.dot(&self.first_moment).dot(&columns.t());
            for (covariance, basis) in [(&*row_covariance, &mut *rows), (&*column_covariance, &mut *columns)]
            {
                *basis = decompose_symmetric(covariance.mapv(f64::from).view()).1.mapv(|x| x as f32);
            }
            self.first_moment = rows.t().dot(&first_moment).dot(columns);
        }
        let mut update = rows.t().dot(gradient).dot(columns);
        Zip::from(&mut update)
            .and(&mut self.first_moment)
            .and(&mut self.second_moment)
            .for_each(|g, first_moment, second_moment| *g = adam(first_moment, second_moment, *g));
        general_mat_mul(-1.0, &rows.dot(&update), &columns.t(), 1.0, weights);
    }
}
