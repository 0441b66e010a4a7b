//! Locates a block of points in a table, and sums single-precision coefficients over the branch's axes.

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdInterleaved, f32x4};

use super::axis::Axis;
use crate::network::Gate;
use crate::numerics::spline;

/// A block of points in a table's own coordinates.
#[derive(Clone, Copy)]
pub struct Points<'a, const N: usize> {
    pub branch: [&'a [f32; N]; 2],
    pub t: &'a [f64; N],
}

/// For each point, the first of the four B-splines along one axis that are not 0, and their values.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Stencils<const N: usize> {
    pub weights: [[f32; N]; 4],
    pub intervals: [u32; N],
}

impl<const N: usize> Stencils<N> {
    pub const ZERO: Self = Self { weights: [[0.0; N]; 4], intervals: [0; N] };

    #[inline(always)]
    pub fn locate_points(&mut self, axis: Axis, coordinates: &[f32; N]) {
        for cell in 0..N {
            let fraction;
            (self.intervals[cell], fraction) = axis.locate_interval_f32(coordinates[cell]);
            let weights = spline::compute_weights(fraction);
            for term in 0..4 {
                self.weights[term][cell] = weights[term];
            }
        }
    }

    #[inline(always)]
    pub fn get_weights(&self, cell: usize) -> [f32; 4] {
        [self.weights[0][cell], self.weights[1][cell], self.weights[2][cell], self.weights[3][cell]]
    }
}

/// Working arrays for a block of points. They are reused, so that no look-up has to clear them.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Workspace<const N: usize> {
    /// Along the branch's two inputs.
    pub stencils: [Stencils<N>; 2],
    /// The weights along the first input, times the scales of their planes.
    pub plane_weights: [[f32; N]; 4],
    /// The weights along the second input as 16-bit integers: the first two, and the last two.
    pub weight_pairs: [[u32; N]; 2],
    /// The same, shifted to the lanes of a stencil's two groups.
    pub packed_weights: [[u64; N]; 2],
    /// The index of the first coefficient in each of those groups.
    pub group_indices: [[u32; N]; 2],
    /// Each point's sums over its planes, before any sum across vector lanes.
    pub lanes: [[f32; 8]; N],
    /// The four sums that remain to be weighted along the last axis.
    pub sums: [[f32; N]; 4],
    pub t_intervals: [u32; N],
    pub t_fractions: [f32; N],
    pub gate_factors: [f32; N],
}

impl<const N: usize> Workspace<N> {
    pub const ZERO: Self = Self {
        stencils: [Stencils::ZERO; 2],
        plane_weights: [[0.0; N]; 4],
        weight_pairs: [[0; N]; 2],
        packed_weights: [[0; N]; 2],
        group_indices: [[0; N]; 2],
        lanes: [[0.0; 8]; N],
        sums: [[0.0; N]; 4],
        t_intervals: [0; N],
        t_fractions: [0.0; N],
        gate_factors: [0.0; N],
    };

    /// Sets `stencils` and `gate_factors`. A gate acts on the square of the second coordinate.
    #[inline(always)]
    pub fn locate_branch_inputs(&mut self, axes: &[Axis; 3], gate: Option<Gate>, points: Points<N>) {
        self.stencils[0].locate_points(axes[0], points.branch[0]);
        self.stencils[1].locate_points(axes[1], points.branch[1]);
        match gate {
            None => self.gate_factors = [1.0; N],
            Some(gate) => {
                for cell in 0..N {
                    self.gate_factors[cell] = gate.evaluate(points.branch[1][cell] * points.branch[1][cell]);
                }
            }
        }
    }

    /// Sums `planes` along the first input, into `sums`. Each plane holds a bicubic spline's
    /// coefficients in row-major order. With `IS_TIME_DEPENDENT` there is one for each even node in time.
    ///
    /// # Safety
    /// The points must have been located on `axes`, and `planes` must have the size that those imply.
    #[inline(always)]
    pub unsafe fn sum_plane_rows<S: Simd, const IS_TIME_DEPENDENT: bool>(
        &mut self,
        simd: S,
        axes: &[Axis; 3],
        planes: &[f32],
    ) {
        let [row_count, row_length] = [axes[0].coefficient_count(), axes[1].coefficient_count()];
        for cell in 0..N {
            let plane = if IS_TIME_DEPENDENT { (self.t_intervals[cell] + 1) >> 1 } else { 0 };
            let row = plane * row_count as u32 + self.stencils[0].intervals[cell];
            self.group_indices[0][cell] = row * row_length as u32 + self.stencils[1].intervals[cell];
        }
        let Self { stencils, group_indices, sums, .. } = self;
        store_columns(
            simd,
            sums,
            #[inline(always)]
            |cell| {
                let mut sum = f32x4::splat(simd, 0.0);
                for row in 0..4 {
                    let start = group_indices[0][cell] as usize + row * row_length;
                    // SAFETY: an axis has three more coefficients than intervals.
                    let values = unsafe { planes.get_unchecked(start..start + 4) };
                    sum = f32x4::from_slice(simd, values).mul_add(stencils[0].weights[row][cell], sum);
                }
                sum
            },
        );
    }

    #[inline(always)]
    pub fn get_sums(&self, cell: usize) -> [f32; 4] {
        [self.sums[0][cell], self.sums[1][cell], self.sums[2][cell], self.sums[3][cell]]
    }
}

/// Sets each cell's column of `rows` to `compute_column` of that cell.
#[inline(always)]
pub fn store_columns<S: Simd, const N: usize>(
    simd: S,
    rows: &mut [[f32; N]; 4],
    compute_column: impl Fn(usize) -> f32x4<S>,
) {
    for index in 0..N / 4 {
        let mut columns = [[0.0; 4]; 4];
        for offset in 0..4 {
            columns[offset] = compute_column(4 * index + offset).into();
        }
        let transposed = f32x4::load_four_interleaved(simd, columns.as_flattened());
        for row in 0..4 {
            transposed[row].store_slice(&mut rows[row][4 * index..][..4]);
        }
    }
    for cell in N / 4 * 4..N {
        [rows[0][cell], rows[1][cell], rows[2][cell], rows[3][cell]] = compute_column(cell).into();
    }
}

#[inline(always)]
pub fn dot(a: [f32; 4], b: [f32; 4]) -> f32 {
    a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])
}
