//! The weights that training starts from: Vlasov's equation on a coarse grid of velocities.

use std::f64::consts::PI;

use ndarray::{Array1, Array2, Axis, s};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::fluid::MOMENT_COUNT;
use crate::network::tail::{FEATURE_COUNT, FIELD_COUNT, FIXED_COUNT, TailWeights};
use crate::tools::train::linalg::decompose_symmetric;

/// The grid has one node for each level, evenly spaced to this |w|.
const NODE_COUNT: usize = MOMENT_COUNT + FIELD_COUNT;
const MAX_SPEED: f64 = 5.5;
/// Differences in w act on the distribution times exp(α w²/2), for this α, and fade out around this |w|.
const WEIGHT_EXPONENT: f64 = 0.3;
const TAPER_SPEED: f64 = 7.0;
/// The derivative is the spectral one, under a Gaussian window of this many nodes.
const DERIVATIVE_WIDTH: f64 = 3.0;
/// The dissipation is this fraction of upwinding, with a sixth difference.
const DISSIPATION_STRENGTH: f64 = 0.3;
/// The absorber acts on the grid's shortest wave in w. This is its strength over the reflectionless one of an
/// endless grid, and the width in w over which it is coherent.
const ABSORBER_STRENGTH: f64 = 3.0;
const ABSORBER_WIDTH: f64 = 2.0;
/// The features saturate at |h| of the inverses of these. The first damps the fields at this rate.
const FEATURE_SCALES: [f64; FEATURE_COUNT] = [0.15, 1.0, 5.0];
const LIMITER_STRENGTH: f64 = 5.0;
/// The factors on N + 2S, S and Q in |G|. The fastest nodes feel S the most.
const GRADIENT_NORM: [f64; 3] = [0.05, 1.0, 0.2];

/// The polynomials that are orthonormal on `nodes` under the weight `roots`², each times `roots`, and the
/// couplings of their recurrence.
fn build_polynomials(nodes: &Array1<f64>, roots: &Array1<f64>) -> (Array2<f64>, Vec<f64>) {
    let mut basis = Array2::zeros((NODE_COUNT, NODE_COUNT));
    let mut norms = Vec::new();
    let mut next = roots.clone();
    for level in 0..NODE_COUNT {
        // The second pass removes the first one's rounding error.
        for _ in 0..2 {
            next -= &basis.t().dot(&basis.dot(&next));
        }
        norms.push(next.dot(&next).sqrt());
        next /= norms[level];
        basis.row_mut(level).assign(&next);
        next *= nodes;
    }
    (basis, norms.split_off(1))
}

pub fn create_initial_weights(rng: &mut ChaCha8Rng) -> TailWeights<f64> {
    let nodes = Array1::linspace(-MAX_SPEED, MAX_SPEED, NODE_COUNT);
    let spacing = nodes[1] - nodes[0];
    let roots = nodes.mapv(|w| (-0.25 * w * w).exp());
    let (basis, couplings) = build_polynomials(&nodes, &roots);
    let build_matrix = |get_entry: &dyn Fn(f64, f64) -> f64| {
        Array2::from_shape_fn([NODE_COUNT; 2], |(row, column)| {
            get_entry(row as f64 - column as f64, nodes[column])
        })
    };
    let get_sign = |distance: f64| (PI * distance).cos();
    let free_levels = MOMENT_COUNT + FIXED_COUNT..;
    // The rows of the free fields, of an operator on the weighted distribution.
    let project = |operator: Array2<f64>| {
        let weights = nodes.mapv(|w| (0.5 * WEIGHT_EXPONENT * w * w).exp()) * &roots;
        let taper = nodes.mapv(|w| (1.0 + (w / TAPER_SPEED).powi(8)).recip());
        let levels = (&basis / &weights).dot(&(operator * &weights * taper)).dot(&basis.t());
        levels.slice(s![free_levels.clone(), MOMENT_COUNT..]).to_owned()
    };
    let kick = project(build_matrix(&|distance, w| match distance {
        0.0 => -WEIGHT_EXPONENT * w,
        _ => get_sign(distance) / (distance * spacing) * (-(distance / DERIVATIVE_WIDTH).powi(2)).exp(),
    }));
    let difference =
        build_matrix(&|distance, _| [0.5, -0.25].get(distance.abs() as usize).copied().unwrap_or(0.0));
    let upwind_speeds = nodes.mapv(|w| DISSIPATION_STRENGTH * (2.0 + w * w) / spacing);
    let damping = project(difference.dot(&difference).dot(&difference) * upwind_speeds);
    let absorber = build_matrix(&|distance, _| {
        ABSORBER_STRENGTH * spacing / PI
            * get_sign(distance)
            * (-0.5 * (distance * spacing / ABSORBER_WIDTH).powi(2)).exp()
    });
    let absorber = basis.dot(&absorber).dot(&basis.t());
    let absorber = absorber.slice(s![free_levels.clone(), free_levels.clone()]);
    let absorber_modes = [0, 1].map(|parity| decompose_symmetric(absorber.slice(s![parity..;2, parity..;2])));

    let mut weights = TailWeights::from_fn(|_| 0.0);
    weights.couplings.copy_from_slice(&couplings[MOMENT_COUNT + 1..]);
    for (index, row) in weights.absorbers.iter_mut().enumerate() {
        let (values, vectors) = &absorber_modes[index % 2];
        let vector = vectors.index_axis(Axis(1), index / 2);
        *row = std::array::from_fn(|column| values[index / 2].sqrt() * vector[column]);
    }
    for (field, (kick_row, damping_row)) in weights.kick.iter_mut().zip(&mut weights.damping).enumerate() {
        for column in 0..FIELD_COUNT / 2 {
            kick_row[column] = kick[[field, 2 * column + (field + 1) % 2]];
            damping_row[column] = damping[[field, 2 * column + field % 2]];
        }
    }
    weights.projection.as_flattened_mut().fill_with(|| rng.random_range(-1.7..1.7));
    weights.mixing.as_flattened_mut().fill_with(|| rng.random_range(-0.5..0.5));
    weights.scales = FEATURE_SCALES.map(|scale| [scale; _]);
    weights.limiter.iter_mut().for_each(|row| row[0] = LIMITER_STRENGTH);
    weights.gradient_norm = GRADIENT_NORM;
    weights
}
