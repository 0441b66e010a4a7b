//! Gradients of a stack of dense layers.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, Zip, s};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::network::{Activation, Layer};

/// The values that a forward pass records for the backward pass.
pub struct Tape {
    /// The input, then each layer's output.
    values: Vec<Array2<f32>>,
    /// Each activation's derivative, unless it can be computed from the output.
    derivatives: Vec<Option<Array2<f32>>>,
}

impl Tape {
    /// Runs the rows of `input` through `layers`.
    pub fn forward(layers: &[Layer], input: ArrayView2<f32>) -> Self {
        let mut tape = Self { values: vec![input.to_owned()], derivatives: Vec::new() };
        for layer in layers {
            let mut z = layer.apply_affine(tape.output().view());
            let apply_activation = |activation: Activation, mut x: Array2<f32>| {
                activation.apply(x.as_slice_mut().expect("a new array is contiguous"));
                x
            };
            tape.derivatives.push(match layer.activation {
                Activation::Identity | Activation::Tanh => None,
                Activation::Sin => Some(apply_activation(Activation::Sin, &z + std::f32::consts::FRAC_PI_2)),
                Activation::Silu => {
                    // With h = tanh(z/2), the sigmoid is (1 + h)/2.
                    let mut derivative = apply_activation(Activation::Tanh, &z * 0.5);
                    derivative.zip_mut_with(&z, |h, z| *h = 0.5 * (1.0 + *h) * (1.0 + 0.5 * z * (1.0 - *h)));
                    Some(derivative)
                }
            });
            z = apply_activation(layer.activation, z);
            tape.values.push(z);
        }
        tape
    }

    /// The last layer's output.
    pub fn output(&self) -> &Array2<f32> {
        &self.values[self.values.len() - 1]
    }

    /// The gradient in each layer's weights, from the gradient in the output.
    pub fn backward(&self, layers: &[Layer], mut delta: Array2<f32>) -> Vec<Array2<f32>> {
        let mut gradients = Vec::new();
        for (index, layer) in layers.iter().enumerate().rev() {
            if let Some(derivative) = &self.derivatives[index] {
                delta *= derivative;
            } else if layer.activation == Activation::Tanh {
                Zip::from(&mut delta).and(&self.values[index + 1]).for_each(|d, y| *d *= 1.0 - y * y);
            }
            let mut gradient = Array2::zeros(layer.weights.dim());
            general_mat_mul(1.0, &self.values[index].t(), &delta, 0.0, &mut gradient.slice_mut(s![..-1, ..]));
            gradient.row_mut(layer.input_count()).assign(&delta.sum_axis(Axis(0)));
            gradients.push(gradient);
            if index > 0 {
                delta = delta.dot(&layer.weights.slice(s![..-1, ..]).t());
            }
        }
        gradients.reverse();
        gradients
    }
}

/// A layer with Glorot's uniform weights and no bias.
pub fn create_random_layer(
    inputs: usize,
    outputs: usize,
    activation: Activation,
    rng: &mut ChaCha8Rng,
) -> Layer {
    let limit = (6.0 / (inputs + outputs) as f32).sqrt();
    let weight = |(row, _)| if row < inputs { rng.random_range(-limit..limit) } else { 0.0 };
    Layer { weights: Array2::from_shape_fn((inputs + 1, outputs), weight), activation }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn gradients_match_finite_differences() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let kinds = [Activation::Sin, Activation::Tanh, Activation::Silu, Activation::Identity];
        let mut layers: Vec<Layer> =
            kinds.iter().map(|&kind| create_random_layer(4, 4, kind, &mut rng)).collect();
        let input = Array2::from_shape_fn((5, 4), |_| rng.random_range(-1.0..1.0));
        let loss =
            |layers: &[Layer]| 0.5 * Tape::forward(layers, input.view()).output().mapv(|y| y * y).sum();
        let tape = Tape::forward(&layers, input.view());
        for (index, gradient) in tape.backward(&layers, tape.output().clone()).iter().enumerate() {
            for (position, &expected) in gradient.indexed_iter() {
                let mut perturb = |offset: f32| {
                    layers[index].weights[position] += offset;
                    loss(&layers)
                };
                let actual = (perturb(5e-3) - perturb(-1e-2)) / 1e-2;
                perturb(5e-3);
                assert!((actual - expected).abs() < 1e-3, "layer {index} {position:?}: {actual} {expected}");
            }
        }
    }
}
