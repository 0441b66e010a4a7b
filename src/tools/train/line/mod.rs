//! Trains the line closure's network through whole fluid runs.

mod adjoint;
mod fluid;
mod initial_weights;
mod lanes;
mod loss;
mod operators;
mod rollout;
mod run;

use std::collections::BTreeMap;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use ndarray::{Array2, Axis, arr1};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::TrainingMonitor;
use super::batch::create_rng;
use super::training_loop::run_training_loop;
use crate::Result;
use crate::network::tail::{TailWeights, WEIGHT_COUNT};
use crate::network::{Layer, ModelFile};
use crate::plasma::relative_error;
use crate::tools::dataset::line::{SCORED_TIME, read_runs};
use crate::tools::dataset::{DataSet, Recipe, Split};
use crate::tools::line_fluid::compute_field_energy;
use initial_weights::create_initial_weights;
use rollout::{Outcome, differentiate_runs};
use run::Run;

/// The runs that share one SIMD vector.
const GROUP_LEN: usize = 8;
/// The runs in a step, if the recipe has no `batch`.
const DEFAULT_BATCH: usize = 2 * GROUP_LEN;
/// A run is drawn in proportion to its cost to this power, which favours the small boxes.
const COST_EXPONENT: f64 = -0.6;

/// Draws a random run, and fills a group with runs that can share its grid.
fn sample_group<'a>(classes: &[Vec<&'a Run>], rng: &mut ChaCha8Rng) -> Vec<&'a Run> {
    let get_weight =
        |class: &Vec<&Run>| class.iter().map(|run| run.estimate_cost().powf(COST_EXPONENT)).sum::<f64>();
    let class = classes.choose_weighted(rng, get_weight).expect("a recipe has training runs");
    (0..GROUP_LEN).map(|_| class[rng.random_range(0..class.len())]).collect()
}

fn differentiate_group(weights: &TailWeights<f32>, runs: &[&Run]) -> Vec<Outcome> {
    cfg_select! {
        // Each SIMD level takes half a minute to compile, and wider ones do not widen these vectors.
        target_arch = "x86_64" => match fearless_simd::Level::new().as_avx2() {
            Some(simd) => simd.vectorize(#[inline(always)] || differentiate_runs(f32x8::splat(simd, 0.0), weights, runs)),
            None => runs.iter().flat_map(|&run| differentiate_runs(0.0, &weights.map(f64::from), &[run])).collect(),
        },
        _ => crate::numerics::with_simd!(|simd| differentiate_runs(f32x8::splat(simd, 0.0), weights, runs)),
    }
}

pub fn train_weights(recipe: &Recipe, data: &DataSet, monitor: TrainingMonitor) -> Result<TailWeights<f32>> {
    let runs: Vec<Run> = read_runs(data, Split::Training)?.par_iter().map(Run::new).collect();
    let mut classes = BTreeMap::<_, Vec<&Run>>::new();
    runs.iter().for_each(|run| classes.entry(run.get_batch_key()).or_default().push(run));
    let classes: Vec<_> = classes.into_values().collect();
    let group_count = recipe.training.batch.unwrap_or(DEFAULT_BATCH).div_ceil(GROUP_LEN);

    // The optimiser sees all weights as one row, and one row of the gradient for each run.
    let weights =
        create_initial_weights(&mut create_rng(&recipe.training, usize::MAX)).map(|value| value as f32);
    let mut layers = [Layer::linear(arr1(weights.as_array()).insert_axis(Axis(0)))];
    let unpack_weights = |layers: &[Layer]| TailWeights::from_fn(|index| layers[0].weights[[0, index]]);
    run_training_loop(&mut layers, &recipe.training, monitor, |layers, _, rng| {
        let weights = unpack_weights(layers);
        let groups: Vec<_> = (0..group_count).map(|_| sample_group(&classes, rng)).collect();
        let outcomes: Vec<_> =
            groups.par_iter().flat_map_iter(|group| differentiate_group(&weights, group)).collect();
        let gradients = Array2::from_shape_fn((outcomes.len(), WEIGHT_COUNT), |(row, index)| {
            outcomes[row].gradient[index] as f32
        });
        (outcomes.iter().map(|outcome| outcome.loss).sum::<f64>() / outcomes.len() as f64, vec![gradients])
    })?;
    Ok(unpack_weights(&layers))
}

/// The error in W up to [`SCORED_TIME`] of a fluid that calls the closure, for each run of a split.
pub fn measure_errors(model: &ModelFile, data: &DataSet, split: Split) -> Result<Vec<f64>> {
    let runs = read_runs(data, split)?;
    let errors = runs.par_iter().map(|run| {
        let interval = run.t_end / (run.field_energy.len() - 1) as f64;
        let times = (0..run.field_energy.len()).map(|index| index as f64 * interval);
        let times: Vec<_> = times.take_while(|&time| time <= SCORED_TIME + 1e-9).collect();
        let actual = compute_field_energy(Some(model), &run.case, &run.sample_initial_state(), &times)?;
        Ok(relative_error(&actual, &run.field_energy.to_vec()[..times.len()]))
    });
    errors.collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::plasma::Drive;

    /// A driven ion wave with a synthetic reference: the gradient does not depend on its being kinetic.
    fn create_run() -> Run {
        let cell_count = 12;
        let get_reference = |index: usize| {
            let angle =
                std::f32::consts::TAU * index as f32 / cell_count as f32 - 0.4 * (index / cell_count) as f32;
            [0.15 * angle.cos(), 0.3 * (angle + 0.3).cos(), 0.2 * angle.sin()]
        };
        Run {
            period: 18.0,
            temperature_ratio: Some(4.0),
            drives: vec![Drive {
                duration: Some(6.0),
                ..Drive::new(std::f64::consts::TAU / 18.0, 0.03, 0.9)
            }],
            cell_count,
            interval: 0.8,
            substep_count: 4,
            reference: (0..11 * cell_count).map(get_reference).collect(),
        }
    }

    fn create_weights() -> TailWeights<f64> {
        let rng = &mut ChaCha8Rng::seed_from_u64(3);
        let weights = create_initial_weights(rng);
        TailWeights::from_fn(|index| weights.as_array()[index] + rng.random_range(-0.05..0.05))
    }

    #[test]
    fn gradient_matches_finite_differences() {
        let (run, weights) = (create_run(), create_weights());
        let gradient = differentiate_runs(0.0, &weights, &[&run]).remove(0).gradient;
        let scale = gradient.iter().fold(0.0, |max, value| value.abs().max(max));
        // The stride visits every array of weights, and the last three are an array of their own.
        for index in (0..WEIGHT_COUNT).step_by(11).chain(WEIGHT_COUNT - 3..WEIGHT_COUNT) {
            let [lower, upper] = [-1e-5, 1e-5].map(|step| {
                let shifted = TailWeights::from_fn(|other| {
                    weights.as_array()[other] + step * f64::from(other == index)
                });
                differentiate_runs(0.0, &shifted, &[&run])[0].loss
            });
            let expected = (upper - lower) / 2e-5;
            let error = (gradient[index] - expected).abs();
            assert!(
                error < 1e-5 * expected.abs() + 1e-8 * scale,
                "weight {index}: {} and {expected}",
                gradient[index]
            );
        }
    }

    #[test]
    fn diverged_lane_leaves_other_lanes_unchanged() {
        let (run, weights) = (create_run(), create_weights());
        let mut diverging_run = create_run();
        diverging_run.drives[0].amplitude = 30.0;
        let mut group = [&run; GROUP_LEN];
        group[2] = &diverging_run;
        let outcomes = differentiate_group(&weights.map(|value| value as f32), &group);
        let expected = differentiate_runs(0.0, &weights, &[&run]).remove(0);
        assert!(relative_error(&outcomes[5].gradient, &expected.gradient) < 1e-3);
        assert!(outcomes[2].loss >= 0.5 && outcomes[2].gradient.iter().all(|value| value.is_finite()));
    }
}
