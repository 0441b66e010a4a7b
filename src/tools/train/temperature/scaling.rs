//! The scaling and the initial weights of a `scaled-dense` network. `docs/paper.md` gives the reasons.

use ndarray::{Axis, array};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::dense::Samples;
use crate::network::Layer;
use crate::tools::train::input_scale::InputScale;

/// The bound on the initial slopes of the branch's first layer, for T scaled to [−1, 1]. It is chosen, not
/// fitted: `tests/paper.rs` checks that a network converges with it.
const MAX_BRANCH_SLOPE: f32 = 3.0;

/// The maps from T, t and W to the values that the network is trained on.
pub struct Scaling {
    temperature_scale: InputScale,
    time_scale: InputScale,
    /// Scaled times span [−`time_half_width`, `time_half_width`].
    time_half_width: f32,
    /// The root mean square of W.
    energy_scale: f32,
}

impl Scaling {
    /// Scales `samples` in place: T to [−1, 1], t to `bandwidth` × (t − t_end/2), and W to a root mean square of 1.
    pub fn scale_samples(samples: &mut Samples, bandwidth: f64) -> Self {
        let time_half_width = 0.5 * bandwidth as f32 * samples.times[[samples.times.nrows() - 1, 0]];
        let square_sum = samples.energy.fold(0.0, |sum, &energy| sum + f64::from(energy).powi(2));
        let root_mean_square = (square_sum / samples.energy.len() as f64).sqrt() as f32;
        let scaling = Self {
            temperature_scale: InputScale::from_inputs(samples.temperatures.view()),
            time_scale: InputScale::from_inputs(samples.times.view()).with_half_width(time_half_width),
            time_half_width,
            energy_scale: root_mean_square.max(f32::MIN_POSITIVE),
        };
        samples.temperatures = scaling.temperature_scale.apply(samples.temperatures.view());
        samples.times = scaling.time_scale.apply(samples.times.view());
        samples.energy /= scaling.energy_scale;
        scaling
    }

    /// Spreads the units of both first layers over their input's range, and makes the initial W zero.
    pub fn initialise_layers(&self, branch: &mut [Layer], trunk: &mut [Layer], rng: &mut ChaCha8Rng) {
        spread_units(&mut branch[0], MAX_BRANCH_SLOPE, 1.0, rng);
        spread_units(&mut trunk[0], 1.0, self.time_half_width, rng);
        branch[branch.len() - 1].weights.fill(0.0);
    }

    /// Makes `branch` and `trunk`, which were trained on scaled values, take T and t and give W.
    pub fn fold_into(&self, branch: &mut [Layer], trunk: &mut [Layer]) {
        self.temperature_scale.fold_into(&mut branch[0]);
        self.time_scale.fold_into(&mut trunk[0]);
        branch[branch.len() - 1].weights *= self.energy_scale;
    }
}

/// Gives each unit of a `layer` with one input a uniform slope within ±`max_slope`, and a zero crossing that
/// is uniform within ±`half_width`.
fn spread_units(layer: &mut Layer, max_slope: f32, half_width: f32, rng: &mut ChaCha8Rng) {
    for mut unit in layer.weights.axis_iter_mut(Axis(1)) {
        let [slope, crossing] = [max_slope, half_width].map(|bound| rng.random_range(-bound..=bound));
        unit.assign(&array![slope, -slope * crossing]);
    }
}
