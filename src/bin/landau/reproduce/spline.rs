//! The baseline: a cubic spline over T through the training runs, at each time on its own.

use ndarray::{Array1, Array2, ArrayView2, Axis};

/// The not-a-knot spline through the rows of `values` at four or more distinct `nodes`, at each of `points`.
pub fn interpolate_rows(nodes: &[f64], values: ArrayView2<f64>, points: &[f64]) -> Array2<f64> {
    let n = nodes.len();
    let mut order: Vec<usize> = (0..n).collect();
    order.sort_by(|&a, &b| nodes[a].total_cmp(&nodes[b]));
    let (x, y): (Vec<f64>, _) = (order.iter().map(|&i| nodes[i]).collect(), values.select(Axis(0), &order));
    let h = |i: usize| x[i + 1] - x[i];
    let get_secant_slope = |i: usize| (&y.row(i + 1) - &y.row(i)) / h(i);
    let get_end_condition = |outer: usize, inner: usize| {
        let (a, b) = (h(outer), h(inner));
        (get_secant_slope(outer) * (3.0 * a + 2.0 * b) * b + get_secant_slope(inner) * a * a) / (a + b)
    };

    // Thomas's algorithm for the slopes at the nodes.
    let (mut upper_factors, mut slopes) = (vec![(h(0) + h(1)) / h(1)], vec![get_end_condition(0, 1) / h(1)]);
    for i in 1..n {
        let ([lower, diagonal, upper], right_hand_side): (_, Array1<f64>) = if i < n - 1 {
            (
                [h(i), 2.0 * (h(i - 1) + h(i)), h(i - 1)],
                (get_secant_slope(i - 1) * h(i) + get_secant_slope(i) * h(i - 1)) * 3.0,
            )
        } else {
            ([h(i - 1) + h(i - 2), h(i - 2), 0.0], get_end_condition(i - 1, i - 2))
        };
        let pivot = diagonal - lower * upper_factors[i - 1];
        upper_factors.push(upper / pivot);
        slopes.push((right_hand_side - &slopes[i - 1] * lower) / pivot);
    }
    for i in (0..n - 1).rev() {
        slopes[i] = &slopes[i] - &slopes[i + 1] * upper_factors[i];
    }

    let mut interpolated = Array2::zeros((points.len(), y.ncols()));
    for (mut row, &point) in interpolated.outer_iter_mut().zip(points) {
        let i = x.partition_point(|&node| node <= point).clamp(1, n - 1) - 1;
        let (u, m) = ((point - x[i]) / h(i), get_secant_slope(i));
        let cubic_term = (&slopes[i] - &m) * (1.0 - u) - (&slopes[i + 1] - &m) * u;
        row.assign(&((m + cubic_term * (1.0 - u)) * (u * h(i)) + y.row(i)));
    }
    interpolated
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpolate_rows_reproduces_cubic_from_unsorted_uneven_nodes() {
        let cubic = |x: f64| 1.0 + x * (0.5 + x * (x - 2.0));
        let (nodes, points) = ([0.3, -1.0, 2.0, 0.35, 1.1, -0.2], [-1.0, -0.7, 0.31, 0.9, 1.8, 2.0]);
        for n in 4..=6 {
            let values = Array2::from_shape_fn((n, 1), |(i, _)| cubic(nodes[i]));
            let interpolated = interpolate_rows(&nodes[..n], values.view(), &points);
            assert!(
                interpolated.iter().zip(points).all(|(y, x)| (y - cubic(x)).abs() < 1e-12),
                "{interpolated}"
            );
        }
    }
}
