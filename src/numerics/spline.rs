//! Cubic B-splines on uniform nodes.

use std::ops::Range;

use ndarray::{Array, Array2, ArrayView, ArrayView2, Axis, RemoveAxis, Zip, s};

/// Equally spaced nodes along one coordinate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nodes {
    pub first: f64,
    /// Intervals per unit of the coordinate.
    pub density: f64,
    /// At least 4.
    pub count: usize,
}

impl Nodes {
    pub fn from_range(first: f64, last: f64, count: usize) -> Self {
        Self { first, density: (count - 1) as f64 / (last - first), count }
    }

    /// The coordinate at a node index, which may be fractional.
    pub fn get_coordinate(&self, index: f64) -> f64 {
        self.first + index / self.density
    }

    /// The index of the first of the four B-splines that are non-zero at `x`, and the fraction of its interval.
    /// `x` is clamped to the range of the nodes.
    #[inline(always)]
    pub fn locate_interval(&self, x: f64) -> (u32, f32) {
        use super::elementary::{clamp, min};
        let position = clamp((x - self.first) * self.density, 0.0, (self.count - 1) as f64);
        let interval = min(position.floor(), (self.count - 2) as f64);
        // Adding 2⁵² puts an integer in the low bits; `as` would not vectorise.
        ((interval + (1u64 << 52) as f64).to_bits() as u32, (position - interval) as f32)
    }
}

/// The weights of the four coefficients at the fraction `u` of an interval.
#[inline(always)]
pub fn compute_weights(u: f32) -> [f32; 4] {
    let v = 1.0 - u;
    let inner = |u: f32| (u * u).mul_add(u.mul_add(0.5, -1.0), 2.0 / 3.0);
    [v * v * v * (1.0 / 6.0), inner(u), inner(v), u * u * u * (1.0 / 6.0)]
}

/// The integrals of [`compute_weights`] from 0 to `u`.
#[inline(always)]
pub fn compute_weight_integrals(u: f32) -> [f32; 4] {
    let square = u * u;
    let cube = square * u;
    let last = square * square * (1.0 / 24.0);
    [
        square.mul_add(u.mul_add(1.0 / 6.0, -0.25), u.mul_add(1.0 / 6.0, -last)),
        cube.mul_add(u.mul_add(0.125, -1.0 / 3.0), u * (2.0 / 3.0)),
        cube.mul_add(u.mul_add(-0.125, 1.0 / 6.0), u * u.mul_add(0.25, 1.0 / 6.0)),
        last,
    ]
}

/// A linear functional of a spline within one interval, such as its value at a point.
#[derive(Clone, Copy)]
pub struct Sample {
    pub interval: usize,
    /// The weights of the four coefficients from index `interval` on.
    pub weights: [f32; 4],
}

/// Least-squares fits to a fixed set of samples, by the banded Cholesky factor of the normal equations.
pub struct LeastSquares {
    samples: Vec<Sample>,
    /// Element (row, row − offset) of the lower triangular factor, by row and offset.
    factor: Vec<[f64; 4]>,
}

impl LeastSquares {
    /// `samples` must determine the spline: two in each of at least three intervals do.
    pub fn new(samples: Vec<Sample>) -> Self {
        let mut factor = vec![[0.0; 4]; samples.iter().map(|sample| sample.interval + 4).max().unwrap_or(0)];
        for Sample { interval, weights } in &samples {
            for (row, column) in (0..4).flat_map(|row| (0..=row).map(move |column| (row, column))) {
                factor[interval + row][row - column] += f64::from(weights[row]) * f64::from(weights[column]);
            }
        }
        for row in 0..factor.len() {
            for column in row.saturating_sub(3)..=row {
                let products = (row.saturating_sub(3)..column)
                    .map(|j| factor[row][row - j] * factor[column][column - j]);
                let remainder = factor[row][row - column] - products.sum::<f64>();
                factor[row][row - column] =
                    if column == row { remainder.sqrt() } else { remainder / factor[column][0] };
            }
        }
        Self { samples, factor }
    }

    /// The coefficients for each column of `values`, which has a row for each sample.
    pub fn fit_columns(&self, values: ArrayView2<f32>) -> Array2<f32> {
        let count = self.factor.len();
        let mut solution = Array2::<f64>::zeros((count, values.ncols()));
        for (sample, values) in self.samples.iter().zip(values.outer_iter()) {
            for (term, weight) in sample.weights.map(f64::from).into_iter().enumerate() {
                let mut row = solution.row_mut(sample.interval + term);
                row.zip_mut_with(&values, |sum, &value| *sum += weight * f64::from(value));
            }
        }
        let mut eliminate = |row: usize, known_rows: Range<usize>| {
            for known in known_rows {
                let (mut target, source) = solution.multi_slice_mut((s![row, ..], s![known, ..]));
                target.scaled_add(-self.factor[row.max(known)][row.abs_diff(known)], &source);
            }
            let inverse_diagonal = 1.0 / self.factor[row][0];
            solution.row_mut(row).mapv_inplace(|value| value * inverse_diagonal);
        };
        (0..count).for_each(|row| eliminate(row, row.saturating_sub(3)..row));
        (0..count).rev().for_each(|row| eliminate(row, row + 1..count.min(row + 4)));
        solution.mapv(|value| value as f32)
    }
}

/// The n + 2 coefficients of the not-a-knot spline through the n ≥ 4 values along `axis`.
pub fn fit_coefficients<D: RemoveAxis>(values: ArrayView<f32, D>, axis: Axis) -> Array<f32, D> {
    let n = values.len_of(axis);
    let mut shape = values.raw_dim();
    shape[axis.index()] = n + 2;
    let mut c = Array::zeros(shape);
    let y = |i: usize| values.index_axis(axis, i);
    // c[i + 1] belongs to node i. With no knot at node 1, its curvature is the second difference.
    for i in [1, n - 2] {
        let row = Zip::from(c.index_axis_mut(axis, i + 1)).and(y(i - 1)).and(y(i)).and(y(i + 1));
        row.for_each(|c, a, b, d| *c = b - (a - 2.0 * b + d) / 6.0);
    }
    // Thomas's algorithm for c[i] + 4 c[i + 1] + c[i + 2] = 6 y[i] at the nodes between.
    let mut gains = vec![0.0; n];
    for i in 2..n - 2 {
        let gain = 1.0 / (4.0 - gains[i - 1]);
        gains[i] = gain;
        let (before, mut after) = c.view_mut().split_at(axis, i + 1);
        let row = Zip::from(after.index_axis_mut(axis, 0)).and(before.index_axis(axis, i)).and(y(i));
        row.for_each(|c, previous, y| *c = (6.0 * y - previous) * gain);
    }
    for i in (2..n - 2).rev() {
        let (mut before, after) = c.view_mut().split_at(axis, i + 2);
        before.index_axis_mut(axis, i + 1).scaled_add(-gains[i], &after.index_axis(axis, 0));
    }
    for (outer, node, inner) in [(1, 1, 3), (0, 0, 2), (n, n - 2, n - 2), (n + 1, n - 1, n - 1)] {
        let extrapolated = &y(node) * 6.0 - &c.index_axis(axis, node + 1) * 4.0 - c.index_axis(axis, inner);
        c.index_axis_mut(axis, outer).assign(&extrapolated);
    }
    c
}

#[cfg(test)]
mod tests {
    use ndarray::Array1;

    use super::*;

    #[test]
    fn spline_reproduces_cubic_and_integral_up_to_end_nodes() {
        let cubic = |x: f64| 1.0 + x * (0.5 + x * (x - 2.0));
        for count in [4, 5, 11] {
            let nodes = Nodes::from_range(-1.0, 2.0, count);
            let values = Array1::from_shape_fn(count, |i| cubic(nodes.get_coordinate(i as f64)) as f32);
            let c = fit_coefficients(values.view(), Axis(0));
            for x in (0..=30).map(|i| -1.0 + 0.1 * f64::from(i)) {
                let (first, u) = nodes.locate_interval(x);
                let sum = |w: [f32; 4]| f64::from((0..4).map(|j| w[j] * c[first as usize + j]).sum::<f32>());
                assert!((sum(compute_weights(u)) - cubic(x)).abs() < 1e-5);
                let integrate = |x: f64| x * (1.0 + x * (0.25 + x * (0.25 * x - 2.0 / 3.0)));
                let expected = integrate(x) - integrate(nodes.get_coordinate(first.into()));
                assert!((sum(compute_weight_integrals(u)) / nodes.density - expected).abs() < 1e-5);
            }
        }
    }

    #[test]
    fn least_squares_recovers_coefficients_of_sampled_spline() {
        for interval_count in [3, 4, 20] {
            let expected =
                Array2::from_shape_fn((interval_count + 3, 2), |(i, j)| ((i * i + j) as f32).sin());
            let samples: Vec<_> = (0..interval_count)
                .flat_map(|interval| [0.25, 0.75].map(|u| Sample { interval, weights: compute_weights(u) }))
                .collect();
            let values = Array2::from_shape_fn((samples.len(), 2), |(i, j)| {
                (0..4).map(|term| samples[i].weights[term] * expected[[samples[i].interval + term, j]]).sum()
            });
            let actual = LeastSquares::new(samples).fit_columns(values.view());
            assert!((actual - expected).iter().all(|error| error.abs() < 1e-4));
        }
    }
}
