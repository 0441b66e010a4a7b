//! Fits splines to a head's factors. A fit is linear, so the branch and the trunk are fitted separately.

use ndarray::{Array2, Array3, Axis as ArrayAxis};

use super::axis::Axis;
use crate::network::{Head, Network};
use crate::numerics::spline::LeastSquares;

/// The spline coefficients of `head`'s branch over its two warped inputs, by input, input and term.
pub fn fit_branch(network: &Network, head: &Head, axes: [&Axis; 2]) -> Array3<f32> {
    let branch = network.branch.append_and_prune(&head.branch);
    let [(outer_coordinates, outer_samples), (inner_coordinates, inner_samples)] =
        axes.map(Axis::list_value_samples);
    let inner_fit = LeastSquares::new(inner_samples);
    let rank = head.branch.output_count();
    let inner_count = axes[1].coefficient_count();
    let mut rows = Array2::zeros((outer_coordinates.len(), inner_count * rank));
    for (&outer, mut row) in outer_coordinates.iter().zip(rows.outer_iter_mut()) {
        let inputs = Array2::from_shape_fn((inner_coordinates.len(), 2), |(index, column)| {
            branch.warps[column].invert([outer, inner_coordinates[index]][column]) as f32
        });
        row.assign(&inner_fit.fit_columns(branch.forward(inputs.view()).view()).into_flat());
    }
    let coefficients = LeastSquares::new(outer_samples).fit_columns(rows.view());
    let shape = (axes[0].coefficient_count(), inner_count, rank);
    coefficients.into_shape_with_order(shape).expect("a new array is contiguous")
}

/// `head`'s trunk, by time and term.
pub fn evaluate_trunk(network: &Network, head: &Head, times: &[f64]) -> Array2<f32> {
    let times = Array2::from_shape_fn((times.len(), 1), |(index, _)| times[index] as f32);
    head.trunk.forward(network.trunk.forward(times.view()).view())
}

/// The spline coefficients of `head`'s trunk, by time and term.
pub fn fit_trunk(network: &Network, head: &Head, axis: &Axis) -> Array2<f32> {
    let (times, samples) = axis.list_value_samples();
    LeastSquares::new(samples).fit_columns(evaluate_trunk(network, head, &times).view())
}

/// The spline coefficients of the trunk's derivative in the position along `axis`, by time and term.
pub fn fit_trunk_derivative(network: &Network, head: &Head, axis: &Axis) -> Array2<f32> {
    let (times, samples) = axis.list_integral_samples();
    LeastSquares::new(samples).fit_columns(evaluate_trunk(network, head, &times).diff(1, ArrayAxis(0)).view())
}
