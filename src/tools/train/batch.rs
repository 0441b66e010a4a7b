//! Samples batches and sums their gradients, reproducibly for any thread count.

use ndarray::Array2;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::tools::dataset::TrainingRecipe;

/// The loss and its gradient in each layer's weights.
pub type Gradient = (f64, Vec<Array2<f32>>);

/// The generator for a step's batch; step `usize::MAX` is for the initial weights.
pub fn create_rng(recipe: &TrainingRecipe, step: usize) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(recipe.seed);
    rng.set_stream(step as u64);
    rng
}

/// `batch` distinct indices below `count`, or all of them in order.
pub fn sample_batch(count: usize, batch: Option<usize>, rng: &mut ChaCha8Rng) -> Vec<usize> {
    match batch {
        Some(batch) if batch < count => rand::seq::index::sample(rng, count, batch).into_vec(),
        _ => (0..count).collect(),
    }
}

/// Sums `compute_chunk` over chunks of `rows` in parallel. The order of summation is independent of the thread count.
pub fn sum_gradients(
    rows: &[usize],
    chunk_size: usize,
    compute_chunk: impl Fn(&[usize]) -> Gradient + Sync + Send,
) -> Gradient {
    let chunks: Vec<Gradient> = rows.par_chunks(chunk_size).map(compute_chunk).collect();
    let add = |mut sum: Gradient, (loss, gradients): Gradient| {
        sum.1.iter_mut().zip(&gradients).for_each(|(sum, gradient)| *sum += gradient);
        (sum.0 + loss, sum.1)
    };
    chunks.into_iter().reduce(add).unwrap_or_default()
}
