//! An output that does not vary in time, as a bicubic spline over the two warped branch inputs.

use std::borrow::Cow;

use fearless_simd::Simd;

use super::axis::Axis;
use super::stencil::{Points, Workspace, dot};
use super::{OutputTable, fit};
use crate::network::{Gate, Head, Network};
use crate::numerics::storage::ArrayReader;

/// It holds the output before its gate.
pub struct BicubicTable {
    pub axes: [Axis; 3],
    /// In row-major order.
    pub coefficients: Cow<'static, [f32]>,
    pub gate: Option<Gate>,
}

impl OutputTable for BicubicTable {
    fn fit_head(network: &Network, head: &Head, axes: [Axis; 3]) -> Self {
        let trunk = fit::evaluate_trunk(network, head, &[0.0]);
        let branch = fit::fit_branch(network, head, [&axes[0], &axes[1]]);
        let coefficients = branch.rows().into_iter().map(|terms| terms.dot(&trunk.row(0))).collect();
        Self { axes, coefficients, gate: head.gate }
    }

    fn read_arrays(reader: &mut ArrayReader, head: &Head, axes: [Axis; 3]) -> Option<Self> {
        let coefficients = reader.read_array(axes[0].coefficient_count() * axes[1].coefficient_count())?;
        Some(Self { axes, coefficients, gate: head.gate })
    }

    #[cfg(feature = "tools")]
    fn write_arrays(&self, writer: &mut crate::numerics::storage::ArrayWriter) {
        writer.write_array(&self.coefficients);
    }

    #[inline(always)]
    fn evaluate<S: Simd, const N: usize>(
        &self,
        simd: S,
        points: Points<N>,
        workspace: &mut Workspace<N>,
        values: &mut [f32; N],
    ) {
        workspace.locate_branch_inputs(&self.axes, self.gate, points);
        // SAFETY: the points are located, and both constructors give `coefficients` the size of one plane.
        unsafe { workspace.sum_plane_rows::<S, false>(simd, &self.axes, &self.coefficients) };
        for cell in 0..N {
            values[cell] = workspace.gate_factors[cell]
                * dot(workspace.stencils[1].get_weights(cell), workspace.get_sums(cell));
        }
    }
}
