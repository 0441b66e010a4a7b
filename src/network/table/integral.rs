//! An output and its time derivative, from one spline.
//!
//! The tricubic table holds the derivative, which needs only 16 bits and converges at fourth order. The
//! output is that spline's exact integral: its value at the interval's even node, from a second table, plus
//! the integral from there. A call that needs only the derivative never reads the second table.

use std::borrow::Cow;

use fearless_simd::Simd;
use ndarray::Array3;

use super::axis::Axis;
use super::stencil::{Points, Workspace, dot};
use super::tricubic::{TricubicTable, WEIGHT_SUM};
use super::{OutputTable, fit};
use crate::network::{Head, Network};
use crate::numerics::spline;
use crate::numerics::storage::ArrayReader;

/// The factor from the derivative of ln U to γ.
pub const RATE_FACTOR: f32 = -0.5;

/// The integrals of the four B-splines over an interval.
pub const INTERVAL_WEIGHTS: [f32; 4] = [1.0 / 24.0, 11.0 / 24.0, 11.0 / 24.0, 1.0 / 24.0];

pub struct IntegralTable {
    /// The derivative in the position along the time axis.
    pub derivative: TricubicTable,
    /// The output's bicubic coefficients at each even node in time, by node, k and A.
    pub node_values: Cow<'static, [f32]>,
}

fn get_node_value_shape(axes: &[Axis; 3]) -> [usize; 3] {
    [axes[2].interval_count / 2 + 1, axes[0].coefficient_count(), axes[1].coefficient_count()]
}

impl IntegralTable {
    /// Sets `rates` to [`RATE_FACTOR`] times the derivative at `points`, and `values`, if given, to the output.
    #[inline(always)]
    pub fn evaluate_with_rates<S: Simd, const N: usize>(
        &self,
        simd: S,
        points: Points<N>,
        workspace: &mut Workspace<N>,
        values: Option<&mut [f32; N]>,
        rates: &mut [f32; N],
    ) {
        let axes = &self.derivative.axes;
        self.derivative.evaluate(simd, points, workspace, rates);
        let t_axis = axes[2];
        for cell in 0..N {
            rates[cell] *= RATE_FACTOR * t_axis.compute_density(points.t[cell] as f32);
        }
        let Some(values) = values else { return };
        for cell in 0..N {
            let mut weights = spline::compute_weight_integrals(workspace.t_fractions[cell]);
            // An odd interval is integrated backwards from its end.
            let is_odd = workspace.t_intervals[cell] % 2 == 1;
            for term in 0..4 {
                weights[term] -= if is_odd { INTERVAL_WEIGHTS[term] } else { 0.0 };
            }
            values[cell] = dot(weights, workspace.get_sums(cell));
        }
        // SAFETY: the points are located, and both constructors give `node_values` a plane for each even node.
        unsafe { workspace.sum_plane_rows::<S, true>(simd, axes, &self.node_values) };
        for cell in 0..N {
            let node_value = dot(workspace.stencils[1].get_weights(cell), workspace.get_sums(cell));
            values[cell] = workspace.gate_factors[cell] * (node_value + values[cell]);
        }
    }
}

impl OutputTable for IntegralTable {
    fn fit_head(network: &Network, head: &Head, axes: [Axis; 3]) -> Self {
        let branch = fit::fit_branch(network, head, [&axes[0], &axes[1]]);
        let trunk = fit::fit_trunk_derivative(network, head, &axes[2]);
        let derivative = TricubicTable::from_factors(&branch, &trunk, axes, head.gate, true);
        let initial_trunk = fit::evaluate_trunk(network, head, &[axes[2].find_coordinate(0.0)]);
        let mut node_values = Array3::zeros(get_node_value_shape(&axes));
        for (i, j) in ndarray::indices((branch.dim().0, branch.dim().1)) {
            let unit = f64::from(derivative.scales[i] * WEIGHT_SUM);
            let mut value = f64::from(branch.slice(ndarray::s![i, j, ..]).dot(&initial_trunk.row(0)));
            node_values[[0, i, j]] = value as f32;
            for interval in 0..axes[2].interval_count {
                for (term, weight) in INTERVAL_WEIGHTS.into_iter().enumerate() {
                    value += unit
                        * f64::from(weight)
                        * f64::from(derivative.get_coefficient(i, j, interval + term));
                }
                if interval % 2 == 1 {
                    node_values[[interval.div_ceil(2), i, j]] = value as f32;
                }
            }
        }
        Self { derivative, node_values: node_values.into_raw_vec_and_offset().0.into() }
    }

    fn read_arrays(reader: &mut ArrayReader, head: &Head, axes: [Axis; 3]) -> Option<Self> {
        let derivative = TricubicTable::read_arrays(reader, head, axes)?;
        Some(Self {
            derivative,
            node_values: reader.read_array(get_node_value_shape(&axes).iter().product())?,
        })
    }

    #[cfg(feature = "tools")]
    fn write_arrays(&self, writer: &mut crate::numerics::storage::ArrayWriter) {
        self.derivative.write_arrays(writer);
        writer.write_array(&self.node_values);
    }

    #[inline(always)]
    fn evaluate<S: Simd, const N: usize>(
        &self,
        simd: S,
        points: Points<N>,
        workspace: &mut Workspace<N>,
        values: &mut [f32; N],
    ) {
        self.evaluate_with_rates(simd, points, workspace, Some(values), &mut [0.0; N]);
    }

    #[inline(always)]
    fn evaluate_rates<S: Simd, const N: usize>(
        &self,
        simd: S,
        points: Points<N>,
        workspace: &mut Workspace<N>,
    ) -> Option<[f32; N]> {
        let mut rates = [0.0; N];
        self.evaluate_with_rates(simd, points, workspace, None, &mut rates);
        Some(rates)
    }
}
