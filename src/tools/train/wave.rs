//! The network for one wave over (kλ_D, A).

use ndarray::{Array2, Axis, Ix1, Ix2, Ix3, concatenate, s, stack};
use num_complex::Complex64;
use rayon::prelude::*;

use super::branch::{Target, compute_relative_weights, fit_branch};
use super::monitor::TrainingMonitor;
use super::trunk::Sinusoids;
use crate::Result;
use crate::damping::tables::WARPS;
use crate::network::{Gate, Head, Layer, Net, Network, WaveFamily, output};
use crate::tools::dataset::Envelope;
use crate::tools::dataset::{DataSet, Recipe, Split};

// These hyperparameters are chosen, not fitted. `tests/accuracy` checks the models trained with them
// against fresh kinetic runs.

/// Every departure from linear theory is of order A² once A is well below this.
const GATE: Gate = Gate { column: 1, scale: 3e-3 };
/// The highest frequencies in ln U and in ω, which are smoothed over wave periods.
const SLOW_BANDWIDTHS: [f64; 2] = [2.2, 1.2];
/// The fit extends this far past both ends of the trained times, where the curves are even about
/// t = 0, so that values and slopes are as good at the ends as between.
const TIME_PADDING: f64 = 3.0;
/// The slow outputs are fitted at about this spacing in time.
const SLOW_STEP: f64 = 0.4;
/// The loss weights of ln U, ω and linear theory's error.
const LOSS_WEIGHTS: [f64; 3] = [1.0, 2.0, 1.0];
/// The W̄/W̄(0) at which the weights of ln U and of ω are halved.
const HALF_WEIGHT_ENERGY_FRACTIONS: [f64; 2] = [1e-7, 1e-4];
/// The weight that remains for a fully damped wave.
const MIN_WEIGHT: f64 = 0.01;
/// A run's weight on ln U is 1 + gain/(rms shift + floor).
const SMALL_SHIFT_GAIN: f64 = 0.2;
const SMALL_SHIFT_FLOOR: f64 = 0.02;
/// A run's weight on linear theory's error is gain/(error + floor).
const LINEAR_ERROR_GAIN: f64 = 0.05;
const LINEAR_ERROR_FLOOR: f64 = 0.005;

/// The runs of one split.
pub struct WaveRuns {
    /// (kλ_D, A), by run.
    pub inputs: Array2<f64>,
    /// W/W(0), by run and time.
    pub energy: Array2<f64>,
    /// By run.
    pub envelopes: Vec<Envelope>,
}

impl WaveRuns {
    /// Reads the runs and takes their envelopes.
    pub fn new(family: &WaveFamily, data: &DataSet, split: Split) -> Result<Self> {
        let inputs = stack![
            Axis(1),
            data.get_array::<Ix1>(split, "wavenumber")?,
            data.get_array::<Ix1>(split, "amplitude")?
        ];
        let energy = data.get_array::<Ix2>(split, "field_energy")?;
        let energy = &energy / &energy.slice(s![.., ..1]);
        let fields = data.get_array::<Ix3>(split, "field_amplitude")?;
        // The last interval may be shorter, and the window needs equal spacing.
        let uniform_count = data.times.len() - 1;
        let envelope = |run: usize| {
            let field: Vec<_> = (0..uniform_count)
                .map(|j| Complex64::new(fields[[run, j, 0]], fields[[run, j, 1]]))
                .collect();
            Envelope::new(
                family.wave,
                inputs[[run, 0]],
                data.times[1],
                &energy.slice(s![run, ..uniform_count]).to_vec(),
                &field,
            )
        };
        let envelopes = (0..inputs.nrows()).into_par_iter().map(envelope).collect();
        Ok(Self { inputs, energy, envelopes })
    }
}

pub fn train_network(
    recipe: &Recipe,
    family: &WaveFamily,
    data: &DataSet,
    monitor: TrainingMonitor,
) -> Result<Network> {
    let runs = WaveRuns::new(family, data, Split::Training)?;
    let t_end = family.with_margin().t_end;
    let count_samples = |t_end: f64| data.times.partition_point(|&t| t <= t_end + 1e-9);
    let trunk = Sinusoids::new(t_end + 2.0 * TIME_PADDING, recipe.network.bandwidth);
    let rank = recipe.network.rank;

    let samples = |stride: usize| -> (Vec<usize>, Vec<f64>) {
        let [before, after] =
            [TIME_PADDING, t_end + TIME_PADDING].map(|t| (0..count_samples(t)).step_by(stride));
        let before = before.skip(1).rev().map(|j| (j, -data.times[j]));
        before.chain(after.map(|j| (j, data.times[j]))).unzip()
    };

    let (columns, times) = samples(1);
    let curves = runs.energy.select(Axis(1), &columns);
    let weights = compute_relative_weights(curves.view());
    let modes = trunk.for_rough_data().fit_modes(&times, (&curves * &weights).view(), f64::MAX, rank, false);
    let energy = Target { name: output::FIELD_ENERGY_RATIO, modes, curves, weights, gate: None };

    let stride = (SLOW_STEP / data.times[1] + 1e-9).max(1.0) as usize;
    let (columns, times) = samples(stride);
    let sample_envelopes = |get_value: &dyn Fn(&Envelope, usize) -> f64| {
        Array2::from_shape_fn((runs.envelopes.len(), times.len()), |(run, j)| {
            get_value(&runs.envelopes[run], columns[j])
        })
    };
    let build_slow_target = |name, curves: Array2<f64>, weights: Array2<f64>, bandwidth, from_zero| {
        let modes = trunk.fit_modes(&times, curves.view(), bandwidth, rank, from_zero);
        Target { name, modes, curves, weights: weights / (times.len() as f64).sqrt(), gate: Some(GATE) }
    };
    // The weight falls as the wave decays.
    let compute_loss_weight = |energy_fraction: f64, half_weight_fraction: f64| {
        MIN_WEIGHT + energy_fraction / (energy_fraction + half_weight_fraction)
    };
    let shifts = sample_envelopes(&|envelope, j| envelope.log_energy_shift[j]);
    // A weakly damped wave's small departure must be accurate relative to its small γ.
    let sizes = shifts
        .map_axis(Axis(1), |shift| (shift.dot(&shift) / shift.len() as f64).sqrt())
        .insert_axis(Axis(1));
    let weights = sample_envelopes(&|envelope, j| {
        compute_loss_weight(envelope.energy_fraction[j], HALF_WEIGHT_ENERGY_FRACTIONS[0])
    }) * sizes.mapv(|size| 1.0 + SMALL_SHIFT_GAIN / (size + SMALL_SHIFT_FLOOR));
    let log_energy = build_slow_target(
        output::LOG_ENERGY_SHIFT,
        shifts,
        weights * LOSS_WEIGHTS[0],
        SLOW_BANDWIDTHS[0],
        true,
    );
    let weights = sample_envelopes(&|envelope, j| {
        compute_loss_weight(envelope.energy_fraction[j], HALF_WEIGHT_ENERGY_FRACTIONS[1])
    }) * LOSS_WEIGHTS[1];
    let shifts = sample_envelopes(&|envelope, j| envelope.frequency_shift[j]);
    let frequency = build_slow_target(output::FREQUENCY_SHIFT, shifts, weights, SLOW_BANDWIDTHS[1], false);

    let curves = Array2::from_shape_fn((runs.envelopes.len(), 1), |(run, _)| {
        runs.envelopes[run]
            .compute_linear_error(&runs.energy.slice(s![run, ..count_samples(family.t_end)]).to_vec())
    });
    let weights = curves.mapv(|error| LOSS_WEIGHTS[2] * LINEAR_ERROR_GAIN / (error + LINEAR_ERROR_FLOOR));
    let linear_error = Target {
        name: output::LINEAR_ERROR,
        modes: trunk.build_constant_mode(),
        curves,
        weights,
        gate: Some(GATE),
    };

    // Units that follow the phase of W would leave ripples in the slow outputs, so each kind has its own.
    let inputs = runs.inputs.mapv(|x| x as f32);
    let mut narrow_recipe = recipe.clone();
    narrow_recipe.network.width = recipe.network.width.div_ceil(3);
    let slow = fit_branch(
        &narrow_recipe,
        &WARPS,
        inputs.view(),
        &[log_energy, frequency, linear_error],
        monitor.select_stage(0, 2),
    )?;
    let fast = fit_branch(recipe, &WARPS, inputs.view(), &[energy], monitor.select_stage(1, 2))?;
    let (branch, mut heads) = concatenate_branches(fast, slow);
    let damping_rate = Head {
        name: output::DAMPING_RATE_SHIFT.into(),
        trunk: trunk.differentiate_layer(&heads[1].trunk, -0.5),
        ..heads[1].clone()
    };
    heads.insert(2, damping_rate);
    Ok(Network { branch, trunk: trunk.to_net(), heads })
}

/// One branch that holds two of equal depth, unconnected.
fn concatenate_branches(
    (left, left_heads): (Net, Vec<Head>),
    (right, right_heads): (Net, Vec<Head>),
) -> (Net, Vec<Head>) {
    // Gives a layer inputs that it ignores, before and after its own.
    let pad_inputs = |layer: &Layer, before: usize, after: usize| {
        let zeros = |rows| Array2::zeros((rows, layer.output_count()));
        let (weights, bias) = layer.weights.view().split_at(Axis(0), layer.input_count());
        concatenate![Axis(0), zeros(before), weights, zeros(after), bias]
    };
    let join_layers = |(index, (a, b)): (usize, (&Layer, &Layer))| {
        let padding_factor = usize::from(index > 0);
        let weights = concatenate![
            Axis(1),
            pad_inputs(a, 0, padding_factor * b.input_count()),
            pad_inputs(b, padding_factor * a.input_count(), 0)
        ];
        Layer { weights, activation: a.activation }
    };
    let layers = left.layers.iter().zip(&right.layers).enumerate().map(join_layers).collect();
    let pad_heads = |heads: Vec<Head>, before, after| {
        heads
            .into_iter()
            .map(move |head| Head { branch: Layer::linear(pad_inputs(&head.branch, before, after)), ..head })
    };
    let heads = pad_heads(left_heads, 0, right.output_count())
        .chain(pad_heads(right_heads, left.output_count(), 0))
        .collect();
    (Net { warps: left.warps, layers }, heads)
}
