//! The rounding error of a network in single precision, measured against double precision.

use landau::network::{Activation, Family, Head, Layer, ModelFile, Net, Network, Warp, output};
use landau::plasma::max_or_nan;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SAMPLE_COUNT: usize = 4000;
/// The GPU's rounding error may be this many times the CPU's.
pub const MAX_ROUNDING_RATIO: f64 = 2.0;

fn apply_layer(layer: &Layer, inputs: Array2<f64>) -> Array2<f64> {
    let weights = layer.weights.mapv(f64::from);
    (inputs.dot(&weights.slice(s![..-1, ..])) + weights.row(layer.input_count())).mapv(|x| {
        match layer.activation {
            Activation::Identity => x,
            Activation::Tanh => x.tanh(),
            Activation::Silu => x / (1.0 + (-x).exp()),
            Activation::Sin => x.sin(),
        }
    })
}

fn apply_net(net: &Net, last_layer: &Layer, inputs: ArrayView2<f32>) -> Array2<f64> {
    let warped = Array2::from_shape_fn(inputs.dim(), |(row, column)| {
        let x = f64::from(inputs[[row, column]]);
        match net.warps[column] {
            Warp::Linear => x,
            Warp::Sqrt => x.sqrt(),
            Warp::Log => x.ln(),
        }
    });
    net.layers.iter().chain([last_layer]).fold(warped, |values, layer| apply_layer(layer, values))
}

/// `head` for paired rows, in double precision.
pub fn evaluate_in_double(
    network: &Network,
    head: &Head,
    branch: ArrayView2<f32>,
    trunk: ArrayView2<f32>,
) -> Array1<f64> {
    let products =
        apply_net(&network.branch, &head.branch, branch) * apply_net(&network.trunk, &head.trunk, trunk);
    let sums = products.sum_axis(Axis(1));
    match head.gate {
        None => sums,
        Some(gate) => {
            let squares = branch.column(gate.column).mapv(|x| f64::from(x).powi(2));
            sums * &squares / (&squares + f64::from(gate.scale).powi(2))
        }
    }
}

/// How far two single-precision evaluations of each of a wave model's outputs may differ.
#[derive(Clone, Copy, Debug, Default)]
pub struct RoundingAllowance {
    pub field_energy_ratio: f64,
    pub log_energy: f64,
    pub damping_rate: f64,
    pub frequency: f64,
    pub linear_error: f64,
}

impl RoundingAllowance {
    /// The CPU's worst error over the trained range, plus what the GPU's may be.
    pub fn measure(file: &ModelFile) -> Self {
        let (Some(network), Family::Wave(family)) = (&file.network, &file.metadata.problem) else {
            panic!("`{}` is not a wave model", file.metadata.name)
        };
        let mut rng = ChaCha8Rng::seed_from_u64(7);
        let mut inputs = Array2::zeros((SAMPLE_COUNT, 3));
        for mut row in inputs.outer_iter_mut() {
            let k = rng.random_range(family.wavenumber[0]..family.wavenumber[1]);
            let amplitude = rng.random_range(0.0..family.get_amplitude_limit(k));
            row.assign(
                &ndarray::array![k, amplitude, rng.random_range(0.0..family.t_end)].mapv(|x| x as f32),
            );
        }
        let (branch, trunk) = inputs.view().split_at(Axis(1), 2);
        let measure_output = |name| {
            let head = network.get_head(name).unwrap();
            let single = network.evaluate_pairs(head, branch, trunk).mapv(f64::from);
            let errors = single - evaluate_in_double(network, head, branch, trunk);
            (1.0 + MAX_ROUNDING_RATIO) * max_or_nan(errors.abs())
        };
        Self {
            field_energy_ratio: measure_output(output::FIELD_ENERGY_RATIO),
            log_energy: measure_output(output::LOG_ENERGY_SHIFT),
            damping_rate: measure_output(output::DAMPING_RATE_SHIFT),
            frequency: measure_output(output::FREQUENCY_SHIFT),
            linear_error: measure_output(output::LINEAR_ERROR),
        }
    }

    /// The allowance for each output of the query, relative to its scale, at the age `age` in 1/ω_p.
    pub fn propagate_to_query(&self, age: f64) -> [f64; 7] {
        // Outside the trained range W oscillates as cos²(ωt), whose phase error grows with the age.
        let field_energy = self.field_energy_ratio + self.log_energy + 2.0 * self.frequency * age;
        let heating_rate = self.log_energy + self.damping_rate;
        [
            self.damping_rate,
            self.frequency,
            self.log_energy,
            heating_rate,
            field_energy,
            self.linear_error,
            0.0,
        ]
    }
}
