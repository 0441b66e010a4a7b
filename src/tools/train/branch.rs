//! Fits the branch to curves in time, once the trunk is fixed.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use super::backprop::{Tape, create_random_layer};
use super::batch::{Gradient, create_rng, sample_batch, sum_gradients};
use super::input_scale::InputScale;
use super::linalg::solve_least_squares;
use super::monitor::TrainingMonitor;
use super::training_loop::run_training_loop;
use super::trunk::Modes;
use crate::Result;
use crate::network::{Activation, Gate, Head, Layer, Net, Warp};
use crate::tools::dataset::Recipe;

/// The number of runs in one thread's chunk of a batch.
const CHUNK_SIZE: usize = 128;

// These hyperparameters are chosen, not fitted. `tests/python/test_models.py` retrains a model with them
// and checks its test error, and `tests/accuracy` checks the shipped wave models.

/// The weight of third differences in time, over the mean weight of values.
const ROUGHNESS_WEIGHT: f64 = 3.0;
/// The relative singular value below which the final least-squares solve drops a direction.
const LEAST_SQUARES_CUTOFF: f64 = 1e-5;
/// The bound on the first layer's initial weights. With so few inputs, its units must start steep and
/// spread over the range.
const INITIAL_WEIGHT_BOUND: f32 = 2.0;

/// One output to learn. Its loss is the mean over runs of Σₜ (weight × error)².
pub struct Target {
    pub name: &'static str,
    pub modes: Modes,
    /// By run and time.
    pub curves: Array2<f64>,
    /// By run and time, or a single column if a run's times have equal weights.
    pub weights: Array2<f64>,
    pub gate: Option<Gate>,
}

/// A [`Target`] as the loss needs it: the error is (outputs·`basis` − `values`) × `weights`.
struct LossTerm {
    /// The branch's outputs are the modes' coefficients, minus this and divided by `scale`.
    mean: Array1<f32>,
    scale: Array1<f32>,
    basis: Array2<f32>,
    values: Array2<f32>,
    weights: Array2<f32>,
}

impl LossTerm {
    fn new(target: &Target, inputs: ArrayView2<f32>) -> Self {
        let evaluate_gate = |gate: Gate| inputs.column(gate.column).mapv(|x| f64::from(gate.evaluate(x)));
        let gate = target.gate.map_or(Array1::ones(inputs.nrows()), evaluate_gate).insert_axis(Axis(1));
        let curves = &target.curves / &gate;
        let mut weights = &target.weights * &gate;
        let coefficients = curves.dot(&target.modes.values);
        let mean = coefficients.mean_axis(Axis(0)).expect("there are runs");
        // Halfway to unit variance: weak modes are learned, but not at the cost of strong ones.
        let deviations = coefficients.std_axis(Axis(0), 0.0);
        let max_deviation = deviations.fold(1e-12, |a: f64, b| a.max(*b));
        let scale = deviations.mapv(|x| (x.max(1e-6 * max_deviation) * max_deviation).sqrt());
        // With equal weights in time, the error can be taken between coefficients.
        let (basis, values) = match weights.ncols() {
            1 => (Array2::eye(mean.len()), coefficients),
            _ => {
                // Third differences have a uniform weight, so that the fit cannot ring where
                // the weights are small.
                let with_roughness = |a: ArrayView2<f64>| concatenate![Axis(1), a, a.diff(3, Axis(1))];
                let mean_weight = target.weights.mean().unwrap_or(0.0);
                let roughness_weights =
                    Array2::from_elem((curves.nrows(), curves.ncols() - 3), ROUGHNESS_WEIGHT * mean_weight);
                weights = concatenate![Axis(1), weights, roughness_weights * &gate];
                (with_roughness(target.modes.values.t()), with_roughness(curves.view()))
            }
        };
        let to_f32 = |array: Array2<f64>| array.mapv(|x| x as f32);
        Self {
            values: to_f32(values - mean.dot(&basis)),
            basis: to_f32(basis * scale.view().insert_axis(Axis(1))),
            weights: to_f32(weights),
            mean: mean.mapv(|x| x as f32),
            scale: scale.mapv(|x| x as f32),
        }
    }
}

/// Trains a branch on the rows of physical `inputs`, and gives a head for each target.
pub fn fit_branch(
    recipe: &Recipe,
    warps: &[Warp],
    inputs: ArrayView2<f32>,
    targets: &[Target],
    monitor: TrainingMonitor,
) -> Result<(Net, Vec<Head>)> {
    let warped = Net::warp_inputs(warps, inputs);
    let input_scale = InputScale::from_inputs(warped.view());
    let x = input_scale.apply(warped.view());
    let terms: Vec<LossTerm> = targets.iter().map(|target| LossTerm::new(target, inputs)).collect();

    let mut layers = initialise_layers(recipe, warps.len(), terms.iter().map(|term| term.mean.len()).sum());
    run_training_loop(&mut layers, &recipe.training, monitor, |layers, _, rng| {
        let batch = sample_batch(x.nrows(), recipe.training.batch, rng);
        sum_gradients(&batch, CHUNK_SIZE, |rows| compute_gradient(layers, &x, &terms, rows, batch.len()))
    })?;

    let last = layers.pop().expect("there is an output layer");
    input_scale.fold_into(&mut layers[0]);
    let branch = Net { warps: warps.into(), layers };
    let hidden = concatenate![Axis(1), branch.forward(inputs), Array2::ones((x.nrows(), 1))];
    let mut heads = Vec::new();
    let mut start = 0;
    for (target, term) in targets.iter().zip(&terms) {
        let mut weights = last.weights.slice(s![.., start..start + term.mean.len()]).to_owned();
        start += term.mean.len();
        if term.weights.ncols() == 1 {
            // The loss is quadratic in the last layer, so least squares gives that layer exactly.
            let weighted = |array: &Array2<f32>| (array * &term.weights).mapv(f64::from);
            let residual = &term.values / &term.scale - hidden.dot(&weights);
            weights += &solve_least_squares(
                weighted(&hidden).view(),
                weighted(&residual).view(),
                LEAST_SQUARES_CUTOFF,
            )
            .mapv(|x| x as f32);
        }
        weights *= &term.scale;
        weights.slice_mut(s![-1, ..]).scaled_add(1.0, &term.mean);
        let trunk = target.modes.layer.clone();
        heads.push(Head {
            name: target.name.into(),
            branch: Layer::linear(weights),
            trunk,
            gate: target.gate,
        });
    }
    Ok((branch, heads))
}

fn initialise_layers(recipe: &Recipe, inputs: usize, outputs: usize) -> Vec<Layer> {
    use rand::RngExt;
    let network = &recipe.network;
    let mut rng = create_rng(&recipe.training, usize::MAX);
    let mut layers: Vec<Layer> = (0..network.depth)
        .map(|index| {
            create_random_layer(
                if index == 0 { inputs } else { network.width },
                network.width,
                network.activation,
                &mut rng,
            )
        })
        .collect();
    layers[0].weights.mapv_inplace(|_| rng.random_range(-INITIAL_WEIGHT_BOUND..INITIAL_WEIGHT_BOUND));
    layers.push(Layer {
        weights: Array2::zeros((network.width + 1, outputs)),
        activation: Activation::Identity,
    });
    layers
}

fn compute_gradient(
    layers: &[Layer],
    x: &Array2<f32>,
    terms: &[LossTerm],
    rows: &[usize],
    batch: usize,
) -> Gradient {
    let tape = Tape::forward(layers, x.select(Axis(0), rows).view());
    let mut delta = Array2::zeros(tape.output().dim());
    let mut loss = 0.0;
    let mut start = 0;
    for term in terms {
        let columns = s![.., start..start + term.mean.len()];
        start += term.mean.len();
        let weights = term.weights.select(Axis(0), rows);
        let error =
            (tape.output().slice(columns).dot(&term.basis) - term.values.select(Axis(0), rows)) * &weights;
        loss += f64::from(error.mapv(|e| e * e).sum()) / batch as f64;
        delta.slice_mut(columns).scaled_add(2.0 / batch as f32, &(error * &weights).dot(&term.basis.t()));
    }
    (loss, tape.backward(layers, delta))
}

/// The weight, for each row of `curves`, that makes its error the relative L2 error.
pub fn compute_relative_weights(curves: ArrayView2<f64>) -> Array2<f64> {
    curves.map_axis(Axis(1), |curve| 1.0 / curve.dot(&curve).sqrt().max(1e-300)).insert_axis(Axis(1))
}
