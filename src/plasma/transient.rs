//! Linear theory's field at any kλ_D and time, from the Landau root and a table of the remainder.

use std::borrow::Cow;

use ndarray::{Array3, Axis};

use super::response::{MAX_WAVENUMBER, Response};
use crate::numerics::elementary::{clamp, ln, min, smoothstep};
use crate::numerics::spline::{self, Nodes};
use crate::numerics::storage::{AlignedBytes, ArrayReader, include_tables};

/// Below this kλ_D the transient is ∝ k², as a function of k v_th t.
pub(crate) const MIN_WAVENUMBER: f64 = 0.03;
/// The transient is negligible from this k v_th t on.
pub(crate) const END_PHASE: f64 = 7.0;
/// The k⁴ at which the root's initial weight is ½. The table holds whatever the weight omits, so this value
/// affects only the interpolation error, which `root_and_table_sum_to_exact_response` checks.
pub(crate) const HALF_WEIGHT_K4: f64 = 0.3;

/// The name of the stored table's file, and its key.
pub(crate) const STORED_NAME: &str = "transient";
static STORED_TABLE: &AlignedBytes<[u8]> = include_tables!("transient");

/// The part of (s, ds/dt) that [`compute_root_weight`] of the Landau root's term leaves, over ln k and kt.
pub(crate) struct Transient {
    pub axes: [Nodes; 2],
    /// Spline coefficients, by ln k, kt and part. The second part is divided by k.
    pub coefficients: Cow<'static, [f32]>,
}

/// For short waves the root's term is initially large and the remainder cancels it, so its weight rises to 1
/// only between kt = 2 and 4.
#[inline(always)]
pub(crate) fn compute_root_weight(k: f64, t: f64) -> f64 {
    let k2 = min(k * k, 1e6);
    1.0 - k2 * k2 / (k2 * k2 + HALF_WEIGHT_K4) * (1.0 - smoothstep(0.5 * (k * t) - 1.0))
}

fn create_axes() -> [Nodes; 2] {
    [Nodes::from_range(MIN_WAVENUMBER.ln(), MAX_WAVENUMBER.ln(), 64), Nodes::from_range(0.0, END_PHASE, 36)]
}

impl Transient {
    pub fn new() -> Self {
        let axes = create_axes();
        let length = 2 * (axes[0].count + 2) * (axes[1].count + 2);
        let coefficients =
            ArrayReader::open(STORED_TABLE, STORED_NAME).and_then(|mut reader| reader.read_array(length));
        coefficients.map_or_else(Self::fit_response, |coefficients| Self { axes, coefficients })
    }

    pub fn fit_response() -> Self {
        let axes = create_axes();
        let mut values = Array3::zeros((axes[0].count, axes[1].count, 2));
        for (i, mut curve) in values.outer_iter_mut().enumerate() {
            let k = axes[0].get_coordinate(i as f64).exp();
            let response = Response::new(k);
            for (j, mut parts) in curve.outer_iter_mut().enumerate() {
                let t = axes[1].get_coordinate(j as f64) / k;
                let root = response.evaluate_root_term(t);
                let remainder = response.evaluate_remainder(t);
                for (part, unit) in [1.0, k].into_iter().enumerate() {
                    let undamped = remainder[part] + (1.0 - compute_root_weight(k, t)) * root[part];
                    parts[part] = (undamped * (-response.root.damping_rate * t).exp() / unit) as f32;
                }
            }
        }
        let coefficients =
            spline::fit_coefficients(spline::fit_coefficients(values.view(), Axis(0)).view(), Axis(1));
        Self { axes, coefficients: coefficients.into_iter().collect() }
    }

    /// The table's part of (s, ds/dt), for k up to [`MAX_WAVENUMBER`].
    #[inline(always)]
    pub fn interpolate(&self, k: f64, t: f64) -> [f64; 2] {
        let (i, u) = self.axes[0].locate_interval(ln(clamp(k, MIN_WAVENUMBER, MAX_WAVENUMBER)));
        let (j, v) = self.axes[1].locate_interval(k * t);
        let row_length = 2 * (self.axes[1].count + 2);
        let stencil = &self.coefficients[i as usize * row_length + 2 * j as usize..][..3 * row_length + 8];
        let mut lanes = [0f32; 8];
        for (i, along_k) in spline::compute_weights(u).into_iter().enumerate() {
            for (lane, value) in lanes.iter_mut().zip(&stencil[i * row_length..][..8]) {
                *lane = value.mul_add(along_k, *lane);
            }
        }
        let mut sums = [0f32; 2];
        for (parts, along_t) in lanes.as_chunks::<2>().0.iter().zip(spline::compute_weights(v)) {
            sums = [parts[0].mul_add(along_t, sums[0]), parts[1].mul_add(along_t, sums[1])];
        }
        let scale = min(k * (1.0 / MIN_WAVENUMBER), 1.0).powi(2) * smoothstep(END_PHASE - k * t);
        [scale * f64::from(sums[0]), scale * k * f64::from(sums[1])]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plasma::max_or_nan;

    #[test]
    fn root_and_table_sum_to_exact_response() {
        let transient = Transient::new();
        let errors = (0..60).map(|step| MIN_WAVENUMBER * 1.137_f64.powi(step)).flat_map(|k| {
            let response = Response::new(k);
            let transient = &transient;
            (0..100).map(move |step| {
                let t = 0.093 * f64::from(step) / k;
                let decay = (-response.root.damping_rate * t).exp();
                let root_term = response.evaluate_root_term(t)[0];
                let expected = decay * (root_term + response.evaluate_remainder(t)[0]);
                let actual = decay * root_term * compute_root_weight(k, t) + transient.interpolate(k, t)[0];
                (actual - expected).abs()
            })
        });
        let max_error = max_or_nan(errors);
        println!("the maximum error in δn(t)/δn(0) is {max_error:.2e}");
        assert!(max_error < 1e-3);
    }
}
