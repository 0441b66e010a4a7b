//! An axis of a table, whose nodes are densest where the output varies fastest.

use crate::numerics::elementary::{clamp, evaluate_estrin, evaluate_polynomial, min};
use crate::numerics::spline::{self, Sample};

/// The relative density of nodes along an axis, as the coefficients of a Bernstein polynomial. None is 0.
pub type NodeDensity = [u16; TERM_COUNT - 1];
pub const UNIFORM_DENSITY: NodeDensity = [1; _];
/// The number of terms in the polynomial that maps a coordinate to a position.
pub const TERM_COUNT: usize = 8;
/// The fractions of an interval at which a least-squares cubic spline's leading error term vanishes: the
/// zeros of the fourth Bernoulli polynomial.
const SAMPLE_FRACTIONS: [f64; 2] = [0.240_335, 0.759_665];

/// A smooth, increasing map from a coordinate to a position, which is an integer at each node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// The polynomials' argument is `scale` times the coordinate, plus `offset`. It runs from −1 to 1.
    pub scale: f64,
    pub offset: f64,
    pub position_terms: [f64; TERM_COUNT],
    pub interval_count: usize,
    max_interval: f64,
    pub single: SinglePrecisionMap,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SinglePrecisionMap {
    pub scale: f32,
    pub offset: f32,
    pub position_terms: [f32; TERM_COUNT],
    /// The derivative of the position in the coordinate.
    pub density_terms: [f32; TERM_COUNT],
    pub max_position: f32,
}

impl SinglePrecisionMap {
    /// The polynomial with these `terms` at `coordinate`, by Estrin's scheme.
    #[inline(always)]
    fn evaluate_terms(&self, terms: &[f32; TERM_COUNT], coordinate: f32) -> f32 {
        let x = coordinate.mul_add(self.scale, self.offset);
        let square = x * x;
        let low = terms[3].mul_add(x, terms[2]).mul_add(square, terms[1].mul_add(x, terms[0]));
        let high = terms[7].mul_add(x, terms[6]).mul_add(square, terms[5].mul_add(x, terms[4]));
        high.mul_add(square * square, low)
    }
}

/// The Bernstein polynomial of this `index` over x from −1 to 1, in powers of x.
pub fn expand_bernstein_polynomial(index: usize) -> [f64; TERM_COUNT - 1] {
    let degree = TERM_COUNT - 2;
    let mut terms = [0.0; _];
    terms[0] = (0..index).map(|j| (degree - j) as f64 / (j + 1) as f64).product();
    for factor in 0..degree {
        let sign = if factor < index { 1.0 } else { -1.0 };
        for power in (0..=degree).rev() {
            terms[power] = 0.5 * (terms[power] + if power > 0 { sign * terms[power - 1] } else { 0.0 });
        }
    }
    terms
}

impl Axis {
    pub fn new([first, last]: [f64; 2], node_count: usize, density: NodeDensity) -> Self {
        let interval_count = node_count - 1;
        let scale = 2.0 / (last - first);
        let offset = -1.0 - scale * first;
        let integral = 2.0 * density.iter().copied().map(f64::from).sum::<f64>() / density.len() as f64;
        let mut position_terms = [0.0; TERM_COUNT];
        let mut density_terms = [0.0; TERM_COUNT];
        for (index, weight) in density.into_iter().enumerate() {
            for (power, term) in expand_bernstein_polynomial(index).into_iter().enumerate() {
                let term = term * f64::from(weight) * interval_count as f64 / integral;
                density_terms[power] += term * scale;
                position_terms[power + 1] += term / (power + 1) as f64;
            }
        }
        position_terms[0] = -evaluate_polynomial(-1.0, &position_terms);
        let single = SinglePrecisionMap {
            scale: scale as f32,
            offset: offset as f32,
            position_terms: position_terms.map(|term| term as f32),
            density_terms: density_terms.map(|term| term as f32),
            max_position: (interval_count as f32).next_down(),
        };
        Self {
            scale,
            offset,
            position_terms,
            interval_count,
            max_interval: (interval_count - 1) as f64,
            single,
        }
    }

    /// The number of B-splines.
    #[inline(always)]
    pub fn coefficient_count(&self) -> usize {
        self.interval_count + 3
    }

    /// The interval that holds `coordinate`, and the fraction of it. `coordinate` must be in the axis's
    /// range up to rounding. Whatever it is, the interval is below `interval_count`.
    #[inline(always)]
    pub fn locate_interval(&self, coordinate: f64) -> (u32, f32) {
        let position = evaluate_estrin(coordinate.mul_add(self.scale, self.offset), &self.position_terms);
        let interval = clamp(position, 0.0, self.max_interval).floor();
        // SAFETY: `clamp` returns a bound for a NaN, so `interval` is an integer from 0 to 65535.
        (unsafe { interval.to_int_unchecked::<i32>() } as u32, (position - interval) as f32)
    }

    /// [`Self::locate_interval`] in single precision, for twice as many vector lanes.
    #[inline(always)]
    pub fn locate_interval_f32(&self, coordinate: f32) -> (u32, f32) {
        let position = self.single.evaluate_terms(&self.single.position_terms, coordinate);
        let position = if position > 0.0 { position } else { 0.0 };
        let position = if position < self.single.max_position { position } else { self.single.max_position };
        // SAFETY: the comparisons leave a number from 0 to 65535.
        let interval = unsafe { position.to_int_unchecked::<i32>() };
        (interval as u32, position - interval as f32)
    }

    /// The derivative of the position in the coordinate.
    #[inline(always)]
    pub fn compute_density(&self, coordinate: f32) -> f32 {
        self.single.evaluate_terms(&self.single.density_terms, coordinate)
    }

    /// The coordinate at `position`, by bisection.
    pub fn find_coordinate(&self, position: f64) -> f64 {
        let mut x = -1.0;
        for halving in 0..40 {
            let candidate = min(x + 0.5_f64.powi(halving), 1.0);
            if evaluate_polynomial(candidate, &self.position_terms) <= position {
                x = candidate;
            }
        }
        (x - self.offset) / self.scale
    }

    /// The coordinates at which to sample a function, and the spline's value at each.
    pub fn list_value_samples(&self) -> (Vec<f64>, Vec<Sample>) {
        let create_sample = |interval: usize, fraction: f64| {
            let weights = spline::compute_weights(fraction as f32);
            (self.find_coordinate(interval as f64 + fraction), Sample { interval, weights })
        };
        (0..self.interval_count)
            .flat_map(|interval| SAMPLE_FRACTIONS.map(|fraction| create_sample(interval, fraction)))
            .unzip()
    }

    /// The coordinates that bound each half of each interval, and the spline's integral over each half.
    pub fn list_integral_samples(&self) -> (Vec<f64>, Vec<Sample>) {
        let [half, whole] = [0.5, 1.0].map(spline::compute_weight_integrals);
        let halves = [half, std::array::from_fn(|term| whole[term] - half[term])];
        (
            (0..=2 * self.interval_count).map(|index| self.find_coordinate(0.5 * index as f64)).collect(),
            (0..self.interval_count)
                .flat_map(|interval| halves.map(|weights| Sample { interval, weights }))
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axis_maps_its_range_to_its_intervals_in_both_precisions() {
        for density in [UNIFORM_DENSITY, [1, 65535, 1, 1, 300, 1, 65535], [900, 500, 100, 50, 200, 700, 1000]]
        {
            let axis = Axis::new([0.4, 1.1], 50, density);
            assert!(
                (axis.find_coordinate(0.0) - 0.4).abs() + (axis.find_coordinate(49.0) - 1.1).abs() < 1e-8
            );
            for position in (1..490).map(|step| 0.1 * f64::from(step)) {
                let coordinate = axis.find_coordinate(position);
                for (interval, fraction) in
                    [axis.locate_interval(coordinate), axis.locate_interval_f32(coordinate as f32)]
                {
                    assert!((f64::from(interval) + f64::from(fraction) - position).abs() < 1e-4);
                }
                let spacing = (axis.find_coordinate(position + 1e-3) - coordinate) / 1e-3;
                assert!((spacing * f64::from(axis.compute_density(coordinate as f32)) - 1.0).abs() < 2e-2);
            }
            for coordinate in [f64::NAN, f64::INFINITY, -1e30, 1.1] {
                assert!(
                    axis.locate_interval(coordinate).0.max(axis.locate_interval_f32(coordinate as f32).0)
                        < 49
                );
            }
        }
    }
}
