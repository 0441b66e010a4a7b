//! What a tensor closure is created from.

use crate::Result;
use crate::error::require;
use crate::heat_flux::Boundary;

const MAX_AXIS_LEN: usize = 1 << 24;
/// Keeps every array's size in bytes within `isize`, although walls can multiply the modes by 8.
const MAX_CELL_COUNT: usize = isize::MAX as usize >> 13;
const MAX_TASK_COUNT: usize = 4096;

/// The grid of a [`TensorClosure`](super::TensorClosure). An unused axis has one periodic cell.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct TensorOptions {
    /// The cell counts of the whole grid along x, y and z, without ghost cells.
    pub shape: [usize; 3],
    /// The lengths of the whole grid.
    pub lengths: [f64; 3],
    /// The boundary at both ends of each axis: periodic or wall.
    pub boundaries: [Boundary; 3],
    /// The only direction in which heat flows, or zeros for no guide field.
    pub guide_field: [f64; 3],
    /// The maximum number of tasks that [`advance_parallel`](super::TensorClosure::advance_parallel) submits.
    pub task_count: usize,
    /// Visits cells with x varying fastest, as Fortran stores them. Any layout works with either value, but the
    /// matching one is about twice as fast. It also orders the state, and the fields of the per-mode calls.
    pub is_column_major: bool,
}

impl TensorOptions {
    /// Options for one to three axes with the same boundary, no guide field and one task.
    pub fn new(shape: &[usize], lengths: &[f64], boundary: Boundary) -> Result<Self> {
        let axis_count = shape.len();
        require!((1..=3).contains(&axis_count), Input, "`shape` has {axis_count} values; expected 1 to 3");
        require!(
            lengths.len() == axis_count,
            Input,
            "`lengths` has {} values, but `shape` has {axis_count}",
            lengths.len()
        );
        let mut options = Self {
            shape: [1; 3],
            lengths: [1.0; 3],
            boundaries: [Boundary::Periodic; 3],
            guide_field: [0.0; 3],
            task_count: 1,
            is_column_major: false,
        };
        options.shape[..axis_count].copy_from_slice(shape);
        options.lengths[..axis_count].copy_from_slice(lengths);
        options.boundaries[..axis_count].fill(boundary);
        Ok(options)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let &Self { shape, guide_field, task_count, .. } = self;
        require!(
            guide_field.iter().all(|value| value.is_finite()),
            Input,
            "`guide_field` is {guide_field:?}; it must be finite"
        );
        for axis in 0..3 {
            let cell_count = shape[axis];
            let length = self.lengths[axis];
            let boundary = self.boundaries[axis];
            require!(cell_count > 0, Input, "`shape[{axis}]` is 0; it must be at least 1");
            require!(
                cell_count <= MAX_AXIS_LEN,
                Limit,
                "`shape[{axis}]` is {cell_count}; the limit is {MAX_AXIS_LEN}"
            );
            require!(
                (1e-60..=1e60).contains(&length),
                Input,
                "`lengths[{axis}]` is {length:?}; it must be from 1e-60 to 1e60"
            );
            require!(
                boundary != Boundary::Open,
                Input,
                "`boundaries[{axis}]` is {boundary}; expected periodic or wall"
            );
            // An oblique field has no mirror image.
            let is_oblique =
                guide_field[axis] != 0.0 && guide_field.iter().filter(|&&value| value != 0.0).count() > 1;
            require!(
                boundary != Boundary::Wall || !is_oblique,
                Input,
                "`guide_field` is {guide_field:?}; it must be parallel or normal to the walls of `boundaries[{axis}]`"
            );
        }
        require!(
            shape.into_iter().fold(1, usize::saturating_mul) <= MAX_CELL_COUNT,
            Limit,
            "`shape` is {shape:?}; the limit is {MAX_CELL_COUNT} cells"
        );
        require!(
            (1..=MAX_TASK_COUNT).contains(&task_count),
            Input,
            "`task_count` is {task_count}; it must be from 1 to {MAX_TASK_COUNT}"
        );
        Ok(())
    }

    /// x, y and z as 0, 1 and 2, from the axis that varies slowest to the fastest.
    pub(super) fn get_axis_order(&self) -> [usize; 3] {
        if self.is_column_major { [2, 1, 0] } else { [0, 1, 2] }
    }

    /// The guide field's unit vector, if there is one.
    pub(super) fn compute_guide_direction(&self) -> Option<[f64; 3]> {
        let max = self.guide_field.iter().fold(0.0, |max, value| value.abs().max(max));
        (max > 0.0).then(|| {
            let scaled = self.guide_field.map(|value| value / max);
            let norm = scaled.iter().map(|value| value * value).sum::<f64>().sqrt();
            // Adding 0 turns −0 into 0, so that both give the same basis and hash.
            scaled.map(|value| value / norm + 0.0)
        })
    }
}
