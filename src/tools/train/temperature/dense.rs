//! The paper's DeepONet: two stacks of dense layers, trained together on the mean square error.
//!
//! The trunk `dense` is trained on T, t and W themselves, and `scaled-dense` on their [`Scaling`].

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use rayon::prelude::*;

use super::scaling::Scaling;
use crate::Result;
use crate::error::require;
use crate::network::{Activation, Head, Layer, Net, Network, Warp, output};
use crate::tools::dataset::{Recipe, Trunk};
use crate::tools::train::backprop::{Tape, create_random_layer};
use crate::tools::train::batch::{Gradient, create_rng, sample_batch, sum_gradients};
use crate::tools::train::monitor::TrainingMonitor;
use crate::tools::train::training_loop::run_training_loop;

/// A batch is split into equal chunks of at most this many rows, unless [`MAX_CHUNK_COUNT`] forbids it.
const CHUNK_SIZE: usize = 256;
/// The maximum number of chunks, each of which holds a gradient.
const MAX_CHUNK_COUNT: usize = 16;
/// The maximum number of hidden values that one step may keep for its backward pass: 1 GiB.
const MAX_HIDDEN_VALUES: usize = 1 << 28;

/// W by run and time, with the inputs of each as a column.
pub struct Samples {
    pub temperatures: Array2<f32>,
    pub times: Array2<f32>,
    pub energy: Array2<f32>,
}

pub fn train_network(
    recipe: &Recipe,
    temperatures: ArrayView2<f32>,
    times: &[f64],
    energy: ArrayView2<f64>,
    monitor: TrainingMonitor,
) -> Result<Network> {
    let Recipe { network, training, .. } = recipe;
    let (runs, time_count) = energy.dim();
    let [batch, time_batch] =
        [(training.batch, runs), (training.time_batch, time_count)].map(|(n, all)| n.unwrap_or(all).min(all));
    let hidden = (batch + time_batch) * (network.depth * network.width + network.rank) + batch * time_batch;
    require!(
        hidden <= MAX_HIDDEN_VALUES,
        Limit,
        "a step of {batch} runs and {time_batch} times needs over 1 GiB: lower `batch` or `time_batch`"
    );
    let mut samples = Samples {
        temperatures: temperatures.to_owned(),
        times: Array2::from_shape_fn((time_count, 1), |(j, _)| times[j] as f32),
        energy: energy.mapv(|w| w as f32),
    };
    let scaling = (network.trunk == Trunk::ScaledDense)
        .then(|| Scaling::scale_samples(&mut samples, network.bandwidth));

    let mut rng = create_rng(training, usize::MAX);
    let mut layer = |index: usize| match index % (network.depth + 1) {
        0 => create_random_layer(1, network.width, network.activation, &mut rng),
        last if last == network.depth => {
            create_random_layer(network.width, network.rank, Activation::Identity, &mut rng)
        }
        _ => create_random_layer(network.width, network.width, network.activation, &mut rng),
    };
    let mut layers: Vec<Layer> = (0..2 * (network.depth + 1)).map(&mut layer).collect();
    if let Some(scaling) = &scaling {
        let (branch, trunk) = layers.split_at_mut(network.depth + 1);
        scaling.initialise_layers(branch, trunk, &mut rng);
    }
    run_training_loop(&mut layers, training, monitor, |layers, _, rng| {
        samples.compute_gradient(
            layers,
            &sample_batch(runs, training.batch, rng),
            &sample_batch(time_count, training.time_batch, rng),
        )
    })?;

    let (branch, trunk) = layers.split_at_mut(network.depth + 1);
    if let Some(scaling) = &scaling {
        scaling.fold_into(branch, trunk);
    }
    let hidden = |stack: &[Layer]| Net { warps: vec![Warp::Linear], layers: stack[..network.depth].into() };
    let head = Head {
        name: output::FIELD_ENERGY.into(),
        branch: branch[network.depth].clone(),
        trunk: trunk[network.depth].clone(),
        gate: None,
    };
    Ok(Network { branch: hidden(branch), trunk: hidden(trunk), heads: vec![head] })
}

/// The rows in each chunk of a batch. It does not depend on the thread count, so neither does the model.
fn compute_chunk_size(rows: usize) -> usize {
    rows.div_ceil(rows.div_ceil(CHUNK_SIZE).min(MAX_CHUNK_COUNT))
}

impl Samples {
    /// The paper's equation 10 over `runs` and `times`. `layers` is the branch and then the trunk.
    fn compute_gradient(&self, layers: &[Layer], runs: &[usize], times: &[usize]) -> Gradient {
        let (branch, trunk) = layers.split_at(layers.len() / 2);
        let forward = |stack: &[Layer], inputs: ArrayView2<f32>, rows: &[usize]| -> Vec<Tape> {
            let tape = |rows| Tape::forward(stack, inputs.select(Axis(0), rows).view());
            rows.par_chunks(compute_chunk_size(rows.len())).map(tape).collect()
        };
        let tapes = rayon::join(
            || forward(branch, self.temperatures.view(), runs),
            || forward(trunk, self.times.view(), times),
        );
        let stacked = |tapes: &[Tape]| {
            let outputs: Vec<_> = tapes.iter().map(|tape| tape.output().view()).collect();
            concatenate(Axis(0), &outputs).expect("the chunks have equal widths")
        };
        let (b, tau) = (stacked(&tapes.0), stacked(&tapes.1));

        let mut error = b.dot(&tau.t());
        for (mut error, &run) in error.outer_iter_mut().zip(runs) {
            let energy = self.energy.row(run);
            error.iter_mut().zip(times).for_each(|(error, &time)| *error -= energy[time]);
        }
        let loss = f64::from((&error * &error).sum()) / error.len() as f64;
        error *= 2.0 / error.len() as f32;

        let backward = |stack: &[Layer], tapes: &[Tape], error: ArrayView2<f32>, other: &Array2<f32>| {
            let rows: Vec<_> = (0..error.nrows()).collect();
            let chunk_size = compute_chunk_size(error.nrows());
            let part = |rows: &[usize]| {
                let delta = error.slice(s![rows[0]..rows[0] + rows.len(), ..]).dot(other);
                (0.0, tapes[rows[0] / chunk_size].backward(stack, delta))
            };
            sum_gradients(&rows, chunk_size, part).1
        };
        let (mut gradients, trunk_gradients) = rayon::join(
            || backward(branch, &tapes.0, error.view(), &tau),
            || backward(trunk, &tapes.1, error.t(), &b),
        );
        gradients.extend(trunk_gradients);
        (loss, gradients)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn gradients_match_finite_differences() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let stack = [(1, 4, Activation::Tanh), (4, 4, Activation::Tanh), (4, 3, Activation::Identity)];
        let mut layers: Vec<Layer> = [stack, stack]
            .concat()
            .into_iter()
            .map(|(m, n, kind)| create_random_layer(m, n, kind, &mut rng))
            .collect();
        let column = |rows: usize| Array2::from_shape_fn((rows, 1), |(i, _)| 2.0 * i as f32 / rows as f32);
        let temperatures = column(300);
        let energy = Array2::from_shape_fn((300, 700), |(i, j)| (0.01 * (i + j) as f32).cos());
        let samples = Samples { temperatures: temperatures.clone(), times: column(700), energy };
        // Both batches are shuffled, and split into unequal chunks.
        let (runs, times) = (sample_batch(300, Some(257), &mut rng), sample_batch(700, Some(520), &mut rng));
        let loss = |layers: &[Layer]| {
            let forward = |stack: &[Layer], x: Array2<f32>| stack.iter().fold(x, |x, l| l.forward(x.view()));
            let b = forward(&layers[..3], temperatures.clone());
            let error = b.dot(&forward(&layers[3..], column(700)).t()) - &samples.energy;
            error
                .select(Axis(0), &runs)
                .select(Axis(1), &times)
                .mapv(|e| f64::from(e).powi(2))
                .mean()
                .unwrap()
        };
        let (actual_loss, gradients) = samples.compute_gradient(&layers, &runs, &times);
        assert!((actual_loss / loss(&layers) - 1.0).abs() < 1e-4);
        for (index, gradient) in gradients.iter().enumerate() {
            assert!(gradient.iter().any(|g| g.abs() > 1e-2), "layer {index} has a negligible gradient");
            for (position, &expected) in gradient.indexed_iter() {
                let weight = layers[index].weights[position];
                let [up, down, _] = [2e-3, -2e-3, 0.0].map(|offset| {
                    layers[index].weights[position] = weight + offset;
                    loss(&layers)
                });
                let actual = (up - down) / 4e-3;
                assert!(
                    (actual - f64::from(expected)).abs() < 2e-4,
                    "{index} {position:?}: {actual} {expected}"
                );
            }
        }
    }
}
