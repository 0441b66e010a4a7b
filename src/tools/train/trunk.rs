//! A trunk of sinusoids. Its last layer is the data's leading modes in time, computed in closed form.

use std::f64::consts::{FRAC_PI_2, TAU};

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::linalg::{compute_whitening, decompose_symmetric};
use crate::network::{Activation, Layer, Net, Warp};

// These constants are chosen, not fitted. `tests/python/test_models.py` retrains a model with them and checks
// its test error, and `tests/accuracy` checks the shipped wave models.

/// The ratio of the sinusoids' period to the trained interval. Above 1, the fit need not be periodic.
const PERIOD_RATIO: f64 = 1.4;
/// Combinations of sinusoids that cancel to less than this would be noise in single precision.
const SINGULAR_VALUE_CUTOFF: f64 = 2e-5;
/// A slowly varying output is penalised for frequencies above this, so that its trend is not built from fast
/// sinusoids that cancel, and ring at the ends.
const PENALTY_FREQUENCY: f64 = 0.2;
/// [`SINGULAR_VALUE_CUTOFF`] for data that the sinusoids cannot fit to rounding.
const ROUGH_DATA_CUTOFF: f64 = 100.0 * SINGULAR_VALUE_CUTOFF;

/// sin and cos of equally spaced frequencies times t − t_end/2, in pairs.
#[derive(Clone)]
pub struct Sinusoids {
    layer: Layer,
    cutoff: f64,
}

/// Functions of time that span an output.
pub struct Modes {
    /// The trunk's last layer, which gives them.
    pub layer: Layer,
    /// Their values, by time and mode. The columns are orthonormal.
    pub values: Array2<f64>,
}

impl Sinusoids {
    pub fn new(t_end: f64, bandwidth: f64) -> Self {
        let spacing = TAU / (PERIOD_RATIO * t_end);
        let count = 2 * (bandwidth / spacing).ceil() as usize;
        let weights = Array2::from_shape_fn((2, count), |(row, column)| {
            let frequency = f64::from(((column / 2 + 1) as f64 * spacing) as f32);
            let phase = (column % 2) as f64 * FRAC_PI_2 - 0.5 * t_end * frequency;
            (if row == 0 { frequency } else { phase.rem_euclid(TAU) }) as f32
        });
        Self { layer: Layer { weights, activation: Activation::Sin }, cutoff: SINGULAR_VALUE_CUTOFF }
    }

    /// The same sinusoids, for data that they cannot fit to rounding. Fitting the residual would need
    /// large weights, whose rounding error no table could reproduce.
    pub fn for_rough_data(&self) -> Self {
        Self { cutoff: ROUGH_DATA_CUTOFF, ..self.clone() }
    }

    pub fn to_net(&self) -> Net {
        Net { warps: vec![Warp::Linear], layers: vec![self.layer.clone()] }
    }

    /// Each sinusoid, and then 1, at each time. Those above `bandwidth` are left at 0.
    fn evaluate_features(&self, times: &[f64], bandwidth: f64) -> Array2<f64> {
        let weights = self.layer.weights.mapv(f64::from);
        Array2::from_shape_fn((times.len(), weights.ncols() + 1), |(i, j)| match weights.get((0, j)) {
            None => 1.0,
            Some(&frequency) if frequency > bandwidth => 0.0,
            Some(frequency) => (frequency * times[i] + weights[[1, j]]).sin(),
        })
    }

    /// The `rank` functions below `bandwidth` that best span the rows of `curves`.
    /// With `from_zero`, each is 0 at t = 0.
    pub fn fit_modes(
        &self,
        times: &[f64],
        curves: ArrayView2<f64>,
        bandwidth: f64,
        rank: usize,
        from_zero: bool,
    ) -> Modes {
        let origin = self.evaluate_features(&[0.0], bandwidth) * f64::from(u8::from(from_zero));
        let features = self.evaluate_features(times, bandwidth) - &origin;
        let penalty = |frequency: &f32| {
            if bandwidth < f64::MAX { 1.0 + (f64::from(*frequency) / PENALTY_FREQUENCY).powi(3) } else { 1.0 }
        };
        let penalties: Array1<f64> = self.layer.weights.row(0).iter().map(penalty).chain([1.0]).collect();
        let whitening =
            compute_whitening((&features / &penalties).view(), self.cutoff) / penalties.insert_axis(Axis(1));
        let projected = curves.dot(&features.dot(&whitening));
        let (_, directions) = decompose_symmetric(projected.t().dot(&projected).view());
        let mut weights = whitening.dot(&directions.slice(s![.., ..rank.min(directions.ncols())]));
        let values = features.dot(&weights);
        let offset = origin.dot(&weights);
        weights.slice_mut(s![-1.., ..]).scaled_add(-1.0, &offset);
        Modes { layer: Layer::linear(weights.mapv(|x| x as f32)), values }
    }

    /// The one function 1, for an output that does not vary in time.
    pub fn build_constant_mode(&self) -> Modes {
        let mut weights = Array2::zeros((self.layer.output_count() + 1, 1));
        weights[[self.layer.output_count(), 0]] = 1.0;
        Modes { layer: Layer::linear(weights), values: Array2::ones((1, 1)) }
    }

    /// The last layer that gives `factor` times the time derivative of what `layer` gives.
    pub fn differentiate_layer(&self, layer: &Layer, factor: f32) -> Layer {
        let mut weights = Array2::zeros(layer.weights.dim());
        let frequencies: Array1<f32> = self.layer.weights.row(0).to_owned() * factor;
        for (row, mut out) in weights.axis_iter_mut(Axis(0)).take(frequencies.len()).enumerate() {
            let sign = if row % 2 == 0 { -1.0 } else { 1.0 };
            out.scaled_add(sign * frequencies[row], &layer.weights.row(row ^ 1));
        }
        Layer::linear(weights)
    }
}
