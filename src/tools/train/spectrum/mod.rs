//! The network of the heat-flux closure.
//!
//! Training has two stages. The loss in [`rollout`] takes the coupling between modes from the kinetic
//! runs, where a fluid has its own. So after the first stage every training problem is run as a fluid,
//! and the second stage minimises the errors measured in those runs.

mod lanes;
mod rollout;
mod waves;

use std::f64::consts::PI;
use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis, Ix2, s};
use rayon::prelude::*;

use super::backprop::{Tape, create_random_layer};
use super::batch::{Gradient, create_rng, sample_batch, sum_gradients};
use super::input_scale::InputScale;
use super::monitor::TrainingMonitor;
use super::training_loop::run_training_loop;
use crate::heat_flux::Closure;
use crate::network::{Activation, Head, Layer, ModelFile, Net, Network, SpectrumFamily, Warp};
use crate::plasma::family::spectrum::{INPUT_COUNT, OUTPUT_NAMES};
use crate::plasma::{Problem, relative_error};
use crate::tools::dataset::{DataSet, Recipe, Split, TrainingRecipe};
use crate::tools::fluid;
use crate::{Result, Units};
use lanes::LANES;
use rollout::Block;
use waves::Example;

// The hyperparameters of this module and its submodules are chosen, not fitted. `measure_errors` checks the
// result in coupled runs, as do `tests/ripple_closure/` and `benches/closure.py`.

/// The number of blocks in one thread's chunk of a batch.
const CHUNK_SIZE: usize = 16;
/// The second stage's learning rate over the first's.
const SECOND_STAGE_RATE_FACTOR: f64 = 0.6;
/// A wave's gradient is clipped to this norm, or that of an unstable rollout would dominate the batch.
const MAX_GRADIENT_NORM: f32 = 0.3;
/// The trunk's term j is divided by j plus this.
const TRUNK_DECAY_OFFSET: f32 = 4.0;
/// Multiplies the initial weights of the wave's own k and A, which are the most important inputs.
const PRIMARY_INPUT_GAIN: f32 = 8.0;

/// The training waves, and the parts of the network that training does not change.
struct ClosureTrainingSet {
    input_scale: InputScale,
    /// The scaled branch inputs, a row for each lane of each block.
    inputs: Array2<f32>,
    blocks: Vec<Block>,
    trunk: Net,
    last_trunk_layer: Layer,
    /// τ, by time and term.
    basis: Array2<f32>,
}

pub fn train_network(
    recipe: &Recipe,
    family: &SpectrumFamily,
    data: &DataSet,
    monitor: TrainingMonitor,
) -> Result<Network> {
    let runs = waves::read_modes(data, Split::Training)?;
    let times = waves::get_uniform_times(data);
    let training = &recipe.training;
    let groups = waves::pack_examples(&runs);
    let inputs = waves::build_branch_inputs(family, &runs, &groups);
    let input_scale = InputScale::from_inputs(inputs.view());
    let (trunk, last_trunk_layer) = build_cosine_trunk(family.t_end, recipe.network.rank);
    let ages = Array2::from_shape_fn((times.len(), 1), |(j, _)| times[j] as f32);
    let mut training_set = ClosureTrainingSet {
        inputs: input_scale.apply(inputs.view()),
        blocks: waves::build_blocks(data, &runs, &groups)?,
        basis: last_trunk_layer.forward(trunk.forward(ages.view()).view()),
        input_scale,
        trunk,
        last_trunk_layer,
    };

    let mut layers = initialise_layers(recipe, training_set.inputs.view());
    let [first_monitor, second_monitor] = [0, 1].map(|index| monitor.select_sequential_stage(index, 2));
    training_set.run_training_loop(&mut layers, training, first_monitor)?;
    if second_monitor.count_stage_steps(training.steps) == 0 {
        return Ok(training_set.build_network(&layers));
    }

    let closure = Closure::from_network(family, &training_set.build_network(&layers), Units::NORMALISED)?;
    let energies = data.get_array::<Ix2>(Split::Training, "field_energy")?;
    let error = |run: usize| {
        let fluid =
            fluid::run_problem(&closure, &Problem::new(runs[run].clone(), family.t_end), times).ok()?;
        let kinetic = energies.slice(s![run, ..times.len()]);
        Some(((Array1::from(fluid.field_energy) - kinetic) / kinetic.dot(&kinetic).sqrt()).mapv(|x| x as f32))
    };
    let mut blocks = std::mem::take(&mut training_set.blocks);
    blocks.par_iter_mut().zip(&groups).enumerate().for_each(|(index, (block, group))| {
        let errors = group.iter().flat_map(|&Example { run, is_local }| {
            std::iter::repeat_n(if is_local { None } else { error(run) }, runs[run].len())
        });
        block.calibrate(&training_set.forward(&layers, &[index]).1, errors);
    });
    training_set.blocks = blocks;

    let second_recipe = TrainingRecipe {
        seed: training.seed.wrapping_add(1),
        learning_rate: (SECOND_STAGE_RATE_FACTOR * training.learning_rate).max(training.final_learning_rate),
        ..training.clone()
    };
    training_set.run_training_loop(&mut layers, &second_recipe, second_monitor)?;
    Ok(training_set.build_network(&layers))
}

impl ClosureTrainingSet {
    /// The columns of the branch's output that belong to `output`.
    fn get_columns(&self, output: usize) -> Range<usize> {
        output * self.basis.ncols()..(output + 1) * self.basis.ncols()
    }

    /// The network whose branch, output layer included, is `layers`.
    fn build_network(&self, layers: &[Layer]) -> Network {
        let (last, hidden) = layers.split_last().expect("there is an output layer");
        let mut branch = Net { warps: vec![Warp::Linear; INPUT_COUNT], layers: hidden.to_vec() };
        self.input_scale.fold_into(&mut branch.layers[0]);
        let head = |(output, name): (usize, &str)| Head {
            name: name.into(),
            branch: Layer::linear(last.weights.slice(s![.., self.get_columns(output)]).to_owned()),
            trunk: self.last_trunk_layer.clone(),
            gate: None,
        };
        Network {
            branch,
            trunk: self.trunk.clone(),
            heads: OUTPUT_NAMES.into_iter().enumerate().map(head).collect(),
        }
    }

    fn run_training_loop(
        &self,
        layers: &mut [Layer],
        recipe: &TrainingRecipe,
        monitor: TrainingMonitor,
    ) -> Result<()> {
        run_training_loop(layers, recipe, monitor, |layers, _, rng| {
            let batch = sample_batch(self.blocks.len(), recipe.batch.map(|waves| waves.div_ceil(LANES)), rng);
            sum_gradients(&batch, CHUNK_SIZE, |block_indices| {
                self.compute_gradient(layers, block_indices, batch.len())
            })
        })
    }

    /// (ν, a, b) by time and by wave of the `block_indices` blocks.
    fn forward(&self, layers: &[Layer], block_indices: &[usize]) -> (Tape, [Array2<f32>; 3]) {
        let rows: Vec<usize> =
            block_indices.iter().flat_map(|block| block * LANES..(block + 1) * LANES).collect();
        let tape = Tape::forward(layers, self.inputs.select(Axis(0), &rows).view());
        let curves = [0, 1, 2].map(|output| {
            let mut curve = Array2::zeros((self.basis.nrows(), rows.len()));
            general_mat_mul(
                1.0,
                &self.basis,
                &tape.output().slice(s![.., self.get_columns(output)]).t(),
                0.0,
                &mut curve,
            );
            curve
        });
        (tape, curves)
    }

    /// The loss of the `block_indices` blocks, as part of a batch of `batch` blocks.
    fn compute_gradient(&self, layers: &[Layer], block_indices: &[usize], batch: usize) -> Gradient {
        let (tape, mut curves) = self.forward(layers, block_indices);
        let loss: f32 = block_indices
            .iter()
            .enumerate()
            .map(|(i, &block)| self.blocks[block].differentiate(&mut curves, i))
            .sum();
        let mut delta = Array2::zeros(tape.output().dim());
        for (output, curve) in curves.iter().enumerate() {
            general_mat_mul(
                1.0,
                &curve.t(),
                &self.basis,
                0.0,
                &mut delta.slice_mut(s![.., self.get_columns(output)]),
            );
        }
        let batch_weight = 1.0 / (batch * LANES) as f32;
        for mut wave in delta.outer_iter_mut() {
            wave *= batch_weight * MAX_GRADIENT_NORM / wave.dot(&wave).sqrt().max(MAX_GRADIENT_NORM);
        }
        (f64::from(loss * batch_weight), tape.backward(layers, delta))
    }
}

/// A trunk of cos(jπ√(t/t_end)), which resolves the fast initial transient and the slow bounce oscillations after
/// it, and a last layer that scales down the faster terms.
fn build_cosine_trunk(t_end: f64, rank: usize) -> (Net, Layer) {
    let weight = |(row, j): (usize, usize)| PI * if row == 0 { j as f64 / t_end.sqrt() } else { 0.5 };
    let weights = Array2::from_shape_fn((2, rank), |position| weight(position) as f32);
    let sizes = |(row, j)| if row == j { 1.0 / (TRUNK_DECAY_OFFSET + j as f32) } else { 0.0 };
    (
        Net { warps: vec![Warp::Sqrt], layers: vec![Layer { weights, activation: Activation::Sin }] },
        Layer::linear(Array2::from_shape_fn((rank + 1, rank), sizes)),
    )
}

fn initialise_layers(recipe: &Recipe, x: ArrayView2<f32>) -> Vec<Layer> {
    let network = &recipe.network;
    let mut rng = create_rng(&recipe.training, usize::MAX);
    let inputs = |index| if index == 0 { INPUT_COUNT } else { network.width };
    let mut layers: Vec<Layer> = (0..network.depth)
        .map(|index| create_random_layer(inputs(index), network.width, network.activation, &mut rng))
        .collect();
    // The bias centres each unit on the mean input.
    let (mut weights, mut bias) = layers[0].weights.multi_slice_mut((s![..-1, ..], s![-1, ..]));
    weights.slice_mut(s![..4, ..]).mapv_inplace(|weight| PRIMARY_INPUT_GAIN * weight);
    bias -= &x.mean_axis(Axis(0)).expect("there are waves").dot(&weights);
    layers.push(Layer::linear(Array2::zeros((network.width + 1, OUTPUT_NAMES.len() * network.rank))));
    layers
}

/// The error of a coupled fluid run, for each run of a split. One that breaks down has error 1.
pub fn measure_errors(model: &ModelFile, data: &DataSet, split: Split) -> Result<Vec<f64>> {
    let closure = Closure::from_file(model, Units::NORMALISED)?;
    let modes = waves::read_modes(data, split)?;
    let energies = data.get_array::<Ix2>(split, "field_energy")?;
    let error = |(run, modes)| {
        let problem = Problem::new(modes, model.metadata.problem.t_end());
        let fluid = fluid::run_problem(&closure, &problem, &data.times);
        let kinetic = energies.row(run).to_vec();
        fluid.map_or(1.0, |fluid| relative_error(&fluid.field_energy, &kinetic))
    };
    Ok(modes.into_par_iter().enumerate().map(error).collect())
}

/// W(t) of a fluid run of `problem` that the model closes.
pub fn compute_field_energy(model: &ModelFile, problem: &Problem, times: &[f64]) -> Result<Vec<f64>> {
    Ok(fluid::run_problem(&Closure::from_file(model, Units::NORMALISED)?, problem, times)?.field_energy)
}
