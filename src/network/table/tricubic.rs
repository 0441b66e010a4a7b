//! One output as a tricubic spline over two warped branch inputs, such as √(kλ_D) and √A, and time.
//!
//! The coefficients are 16-bit integers, with a scale for each plane of constant k. Four consecutive
//! coefficients in A form a group, and a group's values at consecutive times are contiguous. A point's 64
//! coefficients are then in at most eight 32-byte loads, which integer dot products sum along A.
//!
//! The cache lines that those loads touch set the time of a look-up. A small table therefore repeats three
//! times in each line, so that no load straddles two: 7 lines for a point, where there would be 9.6.

use std::borrow::Cow;

use bytemuck::Zeroable;
use fearless_simd::{
    Bytes, Simd, SimdBase, SimdFloat, SimdInt, SimdIntWiden, SimdSplit, f32x4, f32x8, i16x16, u64x4,
};
use ndarray::{Array2, Array3};

use super::axis::Axis;
use super::stencil::{Points, Workspace, dot, store_columns};
use super::{OutputTable, fit};
use crate::network::{Gate, Head, Network};
use crate::numerics::spline;
use crate::numerics::storage::{ArrayReader, CacheLine};

/// The number of contiguous coefficients along A.
pub const GROUP_SIZE: usize = 4;
/// The sum of a stencil's integer weights along A. None exceeds two thirds of it.
pub const WEIGHT_SUM: f32 = 32768.0;
/// The largest magnitude of a scaled coefficient. The carried rounding error adds less than 1 to it.
const MAX_COEFFICIENT: f32 = 32765.0;

/// The times in a cache line, and the stencils that start in it if it repeats times.
const TIMES_PER_LINE: usize = size_of::<CacheLine>() / size_of::<[i16; GROUP_SIZE]>();
const INTERVALS_PER_LINE: usize = TIMES_PER_LINE - 3;
/// The most bytes in a table that repeats times. A larger one would lose as much to cache misses as it gains.
const MAX_REPEATING_SIZE: usize = 3 << 19;

/// It holds the output before its gate.
pub struct TricubicTable {
    pub axes: [Axis; 3],
    /// The 16-bit coefficients, by i, by group, by time and by j within the group.
    lines: Cow<'static, [CacheLine]>,
    /// For each i, the value of a coefficient of 1, over [`WEIGHT_SUM`].
    pub scales: Cow<'static, [f32]>,
    /// The number of times at the end of each line that the next one repeats: 3 or 0.
    repeat_count: usize,
    /// The numbers of coefficients in one group, and for one i.
    row_stride: usize,
    plane_stride: usize,
    pub gate: Option<Gate>,
}

impl TricubicTable {
    /// A table with its strides, and no coefficients yet.
    fn create_empty(axes: [Axis; 3], gate: Option<Gate>) -> Self {
        let group_count = axes[1].coefficient_count().div_ceil(GROUP_SIZE);
        let line_count = axes[2].interval_count.div_ceil(INTERVALS_PER_LINE);
        let repeating_size = axes[0].coefficient_count() * group_count * line_count * size_of::<CacheLine>();
        let (repeat_count, time_count) = if repeating_size <= MAX_REPEATING_SIZE {
            (TIMES_PER_LINE - INTERVALS_PER_LINE, line_count * TIMES_PER_LINE)
        } else {
            (0, axes[2].coefficient_count().next_multiple_of(TIMES_PER_LINE))
        };
        let row_stride = time_count * GROUP_SIZE;
        let plane_stride = group_count * row_stride;
        Self {
            axes,
            lines: Cow::default(),
            scales: Cow::default(),
            repeat_count,
            row_stride,
            plane_stride,
            gate,
        }
    }

    fn line_count(&self) -> usize {
        self.axes[0].coefficient_count() * self.plane_stride * size_of::<i16>() / size_of::<CacheLine>()
    }

    /// Multiplies out the coefficients of a `branch` and a `trunk`, and rounds them.
    /// With `carries_error`, the rounding errors do not accumulate in a sum along time.
    pub(super) fn from_factors(
        branch: &Array3<f32>,
        trunk: &Array2<f32>,
        axes: [Axis; 3],
        gate: Option<Gate>,
        carries_error: bool,
    ) -> Self {
        let mut table = Self::create_empty(axes, gate);
        let mut lines = vec![CacheLine::zeroed(); table.line_count()];
        let planes = bytemuck::cast_slice_mut::<_, i16>(&mut lines).chunks_exact_mut(table.plane_stride);
        let mut rounded = vec![0; trunk.nrows()];
        for (terms, plane) in branch.outer_iter().zip(planes) {
            let values = terms.dot(&trunk.t());
            let unit = values.fold(f32::MIN_POSITIVE * 1e12, |max, x| max.max(x.abs())) / MAX_COEFFICIENT;
            table.scales.to_mut().push(unit / WEIGHT_SUM);
            for (j, curve) in values.outer_iter().enumerate() {
                let mut error = 0.0;
                for (value, coefficient) in curve.iter().zip(&mut rounded) {
                    let exact = value / unit + error;
                    *coefficient = (exact + 0.5_f32.copysign(exact)) as i16;
                    error = if carries_error { exact - f32::from(*coefficient) } else { 0.0 };
                }
                let row = &mut plane[j / GROUP_SIZE * table.row_stride..][..table.row_stride];
                for (index, group) in row.as_chunks_mut::<GROUP_SIZE>().0.iter_mut().enumerate() {
                    let time = index - index / TIMES_PER_LINE * table.repeat_count;
                    group[j % GROUP_SIZE] = rounded.get(time).copied().unwrap_or(0);
                }
            }
        }
        Self { lines: lines.into(), ..table }
    }

    #[inline]
    pub fn get_coefficient(&self, i: usize, j: usize, l: usize) -> i16 {
        // The last line alone holds the last three times.
        let line = l.min(self.axes[2].interval_count - 1) / INTERVALS_PER_LINE;
        let group = i * self.plane_stride
            + j / GROUP_SIZE * self.row_stride
            + (l + line * self.repeat_count) * GROUP_SIZE;
        bytemuck::cast_slice(&self.lines)[group + j % GROUP_SIZE]
    }

    /// Sets the `sums` of `workspace` to the four coefficients in time around each point that it has located.
    #[inline(always)]
    fn sum_branch_axes<S: Simd, const N: usize>(&self, simd: S, t: &[f64; N], workspace: &mut Workspace<N>) {
        let Workspace {
            stencils: [k_stencils, a_stencils],
            plane_weights,
            packed_weights,
            group_indices,
            lanes,
            sums,
            t_intervals,
            t_fractions,
            ..
        } = workspace;
        // Copies stay in registers, where the compiler would reload fields after each store.
        let Self { axes: [_, _, t_axis], repeat_count, row_stride, plane_stride, .. } = *self;
        let (coefficients, scales): (&[i16], _) = (bytemuck::cast_slice(&self.lines), &*self.scales);
        for cell in 0..N {
            (t_intervals[cell], t_fractions[cell]) = t_axis.locate_interval(t[cell]);
        }
        store_columns(
            simd,
            plane_weights,
            #[inline(always)]
            |cell| {
                let first = k_stencils.intervals[cell] as usize;
                // SAFETY: there is a scale for each plane, and an axis has three more planes than intervals.
                f32x4::from_slice(simd, unsafe { scales.get_unchecked(first..first + 4) })
            },
        );
        for cell in 0..N {
            let a_interval = a_stencils.intervals[cell];
            // A multiplication divides exactly by 5 here, and vectorises.
            const { assert!(INTERVALS_PER_LINE == 5) };
            let line = (t_intervals[cell] * 52429) >> 18;
            let first = k_stencils.intervals[cell] * plane_stride as u32
                + a_interval / GROUP_SIZE as u32 * row_stride as u32
                + (t_intervals[cell] + line * repeat_count as u32) * GROUP_SIZE as u32;
            // A stencil at offset 0 fits one group, which is then loaded twice.
            let is_aligned = a_interval.is_multiple_of(GROUP_SIZE as u32);
            group_indices[0][cell] = first;
            group_indices[1][cell] = first + if is_aligned { 0 } else { row_stride as u32 };
            for plane in 0..4 {
                plane_weights[plane][cell] *= k_stencils.weights[plane][cell];
            }
        }
        // This loop is bound by cache latency. A shorter body lets more misses overlap, and prefetches slow it.
        for cell in 0..N {
            let weights = [
                u64x4::splat(simd, packed_weights[0][cell]).bitcast::<i16x16<S>>(),
                u64x4::splat(simd, packed_weights[1][cell]).bitcast::<i16x16<S>>(),
            ];
            let mut sum = f32x8::splat(simd, 0.0);
            for plane in 0..4 {
                let first = group_indices[0][cell] as usize + plane * plane_stride;
                let second = group_indices[1][cell] as usize + plane * plane_stride;
                // SAFETY: an axis has three more coefficients than intervals, and both constructors size
                // the array from the axes.
                let (first, second) = unsafe {
                    (
                        coefficients.get_unchecked(first..first + 16),
                        coefficients.get_unchecked(second..second + 16),
                    )
                };
                let pair_sums = i16x16::from_slice(simd, first).pairwise_dot_product(weights[0])
                    + i16x16::from_slice(simd, second).pairwise_dot_product(weights[1]);
                sum = pair_sums.to_float::<f32x8<S>>().mul_add(plane_weights[plane][cell], sum);
            }
            lanes[cell] = sum.into();
        }
        store_columns(
            simd,
            sums,
            #[inline(always)]
            |cell| {
                let (early, late) = f32x8::load_array_ref(simd, &lanes[cell]).split();
                early.unzip_low(late) + early.unzip_high(late)
            },
        );
    }
}

/// The `weights` as four 16-bit integers in memory order, which add up to exactly [`WEIGHT_SUM`].
#[inline(always)]
fn pack_weights(weights: [f32; 4]) -> [u32; 2] {
    const { assert!(cfg!(target_endian = "little")) };
    // Adding 2²³ rounds to an integer, which is then in the low bits.
    let round = |weight: f32| weight.mul_add(WEIGHT_SUM, (1 << 23) as f32).to_bits() & 0xffff;
    let [first, second, last] = [round(weights[0]), round(weights[1]), round(weights[3])];
    let third = WEIGHT_SUM as u32 - first - second - last;
    [first | second << 16, third | last << 16]
}

impl OutputTable for TricubicTable {
    fn fit_head(network: &Network, head: &Head, axes: [Axis; 3]) -> Self {
        let branch = fit::fit_branch(network, head, [&axes[0], &axes[1]]);
        Self::from_factors(&branch, &fit::fit_trunk(network, head, &axes[2]), axes, head.gate, false)
    }

    fn read_arrays(reader: &mut ArrayReader, head: &Head, axes: [Axis; 3]) -> Option<Self> {
        let table = Self::create_empty(axes, head.gate);
        let lines = reader.read_array(table.line_count())?;
        Some(Self { lines, scales: reader.read_array(axes[0].coefficient_count())?, ..table })
    }

    #[cfg(feature = "tools")]
    fn write_arrays(&self, writer: &mut crate::numerics::storage::ArrayWriter) {
        writer.write_array(&self.lines);
        writer.write_array(&self.scales);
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
        let Workspace { stencils: [_, stencils], weight_pairs, packed_weights, .. } = workspace;
        // Separate loops keep the first at twice as many lanes.
        for cell in 0..N {
            [weight_pairs[0][cell], weight_pairs[1][cell]] = pack_weights(stencils.get_weights(cell));
        }
        for cell in 0..N {
            let weights = u64::from(weight_pairs[0][cell]) | u64::from(weight_pairs[1][cell]) << 32;
            let shift = 16 * (u64::from(stencils.intervals[cell]) % GROUP_SIZE as u64);
            packed_weights[0][cell] = weights << shift;
            packed_weights[1][cell] = (weights >> 1) >> (63 - shift);
        }
        self.sum_branch_axes(simd, points.t, workspace);
        for cell in 0..N {
            values[cell] = workspace.gate_factors[cell]
                * dot(spline::compute_weights(workspace.t_fractions[cell]), workspace.get_sums(cell));
        }
    }
}
