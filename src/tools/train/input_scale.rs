//! The affine scaling of a network's inputs during training.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::network::Layer;

/// Maps each input column onto [−1, 1] for training, and is afterwards folded into the first layer.
pub struct InputScale {
    centre: Array1<f32>,
    gain: Array1<f32>,
}

impl InputScale {
    /// The scale that spans the rows of `inputs`.
    pub fn from_inputs(inputs: ArrayView2<f32>) -> Self {
        let low = inputs.fold_axis(Axis(0), f32::MAX, |a, b| a.min(*b));
        let high = inputs.fold_axis(Axis(0), f32::MIN, |a, b| a.max(*b));
        Self {
            centre: (&low + &high) / 2.0,
            gain: (high - low).mapv(|span| if span > 0.0 { 2.0 / span } else { 1.0 }),
        }
    }

    /// The same scale, onto [−`half_width`, `half_width`].
    pub fn with_half_width(self, half_width: f32) -> Self {
        Self { gain: self.gain * half_width, ..self }
    }

    /// The scaled inputs.
    pub fn apply(&self, inputs: ArrayView2<f32>) -> Array2<f32> {
        (&inputs - &self.centre) * &self.gain
    }

    /// Makes `layer`, which was trained on scaled inputs, take unscaled ones.
    pub fn fold_into(&self, layer: &mut Layer) {
        let (mut weights, mut bias) = layer.weights.multi_slice_mut((s![..-1, ..], s![-1, ..]));
        weights *= &self.gain.view().insert_axis(Axis(1));
        bias -= &self.centre.dot(&weights);
    }
}
