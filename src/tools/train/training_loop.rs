//! The training loop, with its checkpoints.

use std::time::{Duration, Instant};

use ndarray::{Array1, Array2};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::batch::{Gradient, create_rng};
use super::monitor::TrainingMonitor;
use super::optimiser::{Optimiser, compute_learning_rate};
use crate::error::require;
use crate::network::Layer;
use crate::tools::dataset::{Record, TrainingRecipe, read_record, write_record};
use crate::{Error, Result};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(5);

/// Minimises a loss over `layers`. `compute_gradient` draws its batch from the generator that it is given.
pub fn run_training_loop(
    layers: &mut [Layer],
    recipe: &TrainingRecipe,
    monitor: TrainingMonitor,
    mut compute_gradient: impl FnMut(&[Layer], usize, &mut ChaCha8Rng) -> Gradient + Send,
) -> Result<()> {
    let mut optimisers: Vec<_> =
        layers.iter().map(|layer| Optimiser::new(recipe.optimiser, layer.weights.dim())).collect();
    let [stage, stage_count] = monitor.stage;
    let last_step = monitor.count_stage_steps(recipe.steps);
    let earlier_steps = stage * if monitor.is_sequential { recipe.steps } else { last_step };
    let describe_corruption =
        |path| Error::in_file(path)("the checkpoint is damaged: remove it to train from the start");
    let mut record = Record::new();
    let mut first_step = 0;
    if let Some(path) = monitor.checkpoint {
        // Tested after the read, since another process with the same checkpoint removes it when it finishes.
        record = read_record(path)
            .or_else(|_| if path.exists() { Err(describe_corruption(path)) } else { Ok(record) })?;
        first_step = restore_state(&record, stage, collect_state(stage, layers, &mut optimisers))
            .ok_or_else(|| describe_corruption(path))?;
    }
    // Dispatching work from a pool thread avoids a sleep and a wake-up in each step.
    rayon::scope(|_| {
        let mut last_save = Instant::now();
        for step in first_step..last_step {
            let (loss, gradients) = compute_gradient(layers, step, &mut create_rng(recipe, step));
            require!(
                loss.is_finite(),
                Input,
                "training diverged at step {step}: lower `learning_rate` = {}",
                recipe.learning_rate
            );
            let rate = compute_learning_rate(recipe, step) as f32;
            (&mut *layers, &mut optimisers, &gradients).into_par_iter().for_each(
                |(layer, optimiser, gradient)| {
                    optimiser.step(&mut layer.weights, gradient, step, rate);
                },
            );
            (monitor.progress)((earlier_steps + step + 1) / stage_count, loss);
            if let Some(path) = monitor
                .checkpoint
                .filter(|_| last_save.elapsed() > CHECKPOINT_INTERVAL || step + 1 == last_step)
            {
                record.extend(
                    collect_state(stage, layers, &mut optimisers)
                        .map(|(name, a)| (name, a.mapv(f64::from).into_dyn())),
                );
                record.insert(format!("{stage}.steps"), Array1::from_elem(1, step as f64 + 1.0).into_dyn());
                write_record(path, &record)?;
                last_save = Instant::now();
            }
        }
        Ok(())
    })
}

/// Every array that changes in training, by name.
fn collect_state<'a>(
    stage: usize,
    layers: &'a mut [Layer],
    optimisers: &'a mut [Optimiser],
) -> impl Iterator<Item = (String, &'a mut Array2<f32>)> {
    let weights = layers.iter_mut().map(|layer| &mut layer.weights);
    weights
        .chain(optimisers.iter_mut().flat_map(Optimiser::state_mut))
        .enumerate()
        .map(move |(i, array)| (format!("{stage}.{i}"), array))
}

/// Fills `state` from a checkpoint, and returns the number of steps that the stage had done.
fn restore_state<'a>(
    record: &Record,
    stage: usize,
    state: impl Iterator<Item = (String, &'a mut Array2<f32>)>,
) -> Option<usize> {
    let Some(steps) = record.get(&format!("{stage}.steps")) else { return Some(0) };
    for (name, array) in state {
        let stored = record.get(&name).filter(|stored| stored.shape() == array.shape())?;
        array.assign(&stored.mapv(|x| x as f32));
    }
    Some(steps.sum() as usize)
}
