//! Spaces a table's nodes so that the spline's error is about equal along each axis.
//!
//! A least-squares cubic spline with node spacing h has the error h⁴ |f⁗|/720. Fourth differences of the
//! network on a uniform grid therefore give the density that each axis needs.

use ndarray::{Array1, Array2, Array3, Axis, Zip};

use crate::Result;
use crate::damping::probe::compute_error_weight;
use crate::damping::tables::compute_axis_ranges;
use crate::network::table::axis::{NodeDensity, UNIFORM_DENSITY, expand_bernstein_polynomial};
use crate::network::{Network, WaveFamily, output};
use crate::numerics::elementary::evaluate_polynomial;
use crate::plasma::Root;

// These constants are chosen, not fitted. The search in `tables.rs` measures the resulting error.

/// The grid's size along √(kλ_D) and √A.
const BRANCH_SAMPLE_COUNTS: [usize; 2] = [144, 64];
/// The grid's samples per unit time, for W and for the slowly varying outputs.
const FAST_SAMPLES_PER_TIME: f64 = 5.0;
const SLOW_SAMPLES_PER_TIME: f64 = 2.5;
const MIN_TIME_SAMPLE_COUNT: usize = 16;
/// The least density, over the axis's greatest. It keeps a small output accurate relative to its size.
const MIN_RELATIVE_DENSITY: f64 = 0.3;
/// The fitted polynomial minimises this norm of the required density over its own.
const NORM_ORDER: i32 = 12;
const ITERATION_COUNT: usize = 300;
/// The smallest and the largest coefficient of a fitted density.
const COEFFICIENT_RANGE: [f64; 2] = [50.0, 1000.0];

/// For the table of output `name`, the node counts at which each axis alone has about the error
/// `tolerance`, and the densities.
pub fn estimate_node_densities(
    network: &Network,
    family: &WaveFamily,
    name: &str,
    tolerance: f64,
) -> Result<([usize; 3], [NodeDensity; 3])> {
    let samples_per_time = match name {
        output::LINEAR_ERROR => 0.0,
        output::FIELD_ENERGY_RATIO => FAST_SAMPLES_PER_TIME,
        _ => SLOW_SAMPLES_PER_TIME,
    };
    let time_count = MIN_TIME_SAMPLE_COUNT + (samples_per_time * family.t_end) as usize;
    let shape = [BRANCH_SAMPLE_COUNTS[0], BRANCH_SAMPLE_COUNTS[1], time_count];
    let ranges = compute_axis_ranges(family);
    let [root_k, root_a, t] =
        [0, 1, 2].map(|axis| Array1::linspace(ranges[axis][0], ranges[axis][1], shape[axis]));
    let (k, amplitude) = (root_k.pow2(), root_a.pow2());
    let branch = Array2::from_shape_fn((k.len() * amplitude.len(), 2), |(row, column)| {
        [k[row / amplitude.len()], amplitude[row % amplitude.len()]][column] as f32
    });
    let trunk = t.mapv(|t| t as f32).insert_axis(Axis(1));
    // The table holds an output before its gate, and the gate then scales the error.
    let sample_output = |name| -> Result<Array3<f32>> {
        let head = crate::network::Head { gate: None, ..network.get_head(name)?.clone() };
        let values = network.evaluate_grid(&head, branch.view(), trunk.view());
        Ok(values.to_shape(shape).expect("the grid has this shape").into_owned())
    };
    let gate = network.get_head(name)?.gate;
    let mut weights = Array3::from_shape_fn(shape, |(i, j, l)| {
        compute_error_weight(family, k[i], amplitude[j], t[l])
            * gate.map_or(1.0, |gate| gate.evaluate(amplitude[j] as f32))
    });
    let mut differences = shape.map(|count| vec![0.0; count]);
    let values = sample_output(name)?;
    if name == output::LOG_ENERGY_SHIFT {
        accumulate_differences(&sample_output(output::DAMPING_RATE_SHIFT)?, &weights, &mut differences);
        let rates = k.mapv(|k| Root::from_wavenumber(k).damping_rate);
        Zip::indexed(&mut weights).and(&values).for_each(|(i, _, l), weight, shift| {
            *weight *= (shift - (2.0 * rates[i] * t[l]) as f32).min(0.0).exp();
        });
    }
    accumulate_differences(&values, &weights, &mut differences);
    let layouts = differences.map(|differences| {
        let interval_count = (differences.len() - 1) as f64;
        let compute_count =
            |difference: f32| interval_count * (f64::from(difference) / (720.0 * tolerance)).powf(0.25);
        fit_density(&differences.into_iter().map(compute_count).collect::<Vec<_>>())
    });
    Ok((layouts.map(|(count, _)| count), layouts.map(|(_, density)| density)))
}

/// Raises `maxima`, by axis and index, to the largest weighted fourth difference along that axis.
fn accumulate_differences(values: &Array3<f32>, weights: &Array3<f32>, maxima: &mut [Vec<f32>; 3]) {
    for (axis, maxima) in maxima.iter_mut().enumerate() {
        let differences = values.diff(4, Axis(axis));
        for (index, maximum) in maxima.iter_mut().enumerate() {
            let nearest = index.saturating_sub(2).min(differences.len_of(Axis(axis)) - 1);
            *maximum = Zip::from(differences.index_axis(Axis(axis), nearest))
                .and(weights.index_axis(Axis(axis), index))
                .fold(*maximum, |maximum, difference, weight| maximum.max(difference.abs() * weight));
        }
    }
}

/// The node count and the density that cover `required_counts`: for each point of an axis, the number of
/// uniform intervals that would be accurate there.
fn fit_density(required_counts: &[f64]) -> (usize, NodeDensity) {
    let max_count = required_counts.iter().copied().fold(1.0, f64::max);
    let required =
        Array1::from_iter(required_counts.iter().map(|count| count.max(MIN_RELATIVE_DENSITY * max_count)));
    let basis = Array2::from_shape_fn((required.len(), UNIFORM_DENSITY.len()), |(point, index)| {
        let x = 2.0 * point as f64 / (required.len() - 1) as f64 - 1.0;
        evaluate_polynomial(x, &expand_bernstein_polynomial(index))
    });
    let mut coefficients = Array1::from_elem(basis.ncols(), COEFFICIENT_RANGE[1]);
    for _ in 0..ITERATION_COUNT {
        // At the optimum for a fixed node count, every coefficient has the same gradient.
        let density = basis.dot(&coefficients);
        let gradient = ((&required / &density).powi(NORM_ORDER) / density).dot(&basis);
        coefficients *= &gradient.powf(1.0 / f64::from(NORM_ORDER + 1));
        let scale = COEFFICIENT_RANGE[1] / coefficients.fold(0.0, |a: f64, &b| a.max(b));
        coefficients.mapv_inplace(|coefficient| (scale * coefficient).max(COEFFICIENT_RANGE[0]));
    }
    let factor = (&required / basis.dot(&coefficients)).fold(0.0, |a: f64, &b| a.max(b));
    let interval_count = factor * coefficients.sum() / coefficients.len() as f64;
    (interval_count.ceil() as usize + 1, std::array::from_fn(|index| coefficients[index].round() as u16))
}
