//! The FFT of six fields, one axis at a time. Neither direction is normalised.

use std::f64::consts::PI;
use std::sync::Arc;

use ndarray::ArrayViewMut2;
use num_complex::Complex64;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftPlanner};

use super::grid::{Axis, Grid};
use super::symmetric::{COMPONENT_COUNT, is_odd};
use crate::Result;
use crate::numerics::fallible::{check_available, try_filled};
use crate::numerics::prefetch;

/// The number of columns that are transformed together: two cache lines of each row.
pub const TILE_WIDTH: usize = 8;
/// A bound on what the planners allocate for each point of an axis, reached by Bluestein's algorithm.
const PLAN_BYTES_PER_POINT: usize = 512;
/// Extra values after each line of a tile, so that lines with a power-of-two length use different cache sets.
const LINE_PADDING: usize = 4;
/// In rows.
const PREFETCH_DISTANCE: isize = 6;
const PURPOSE: &str = "the tensor closure's FFTs";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Inverse,
}

struct ColumnPlan {
    /// Indexed by [`Direction`].
    transforms: [Arc<dyn Fft<f64>>; 2],
    /// For a wall, exp(−iπm/n): mode −m is mode m times this and the parity.
    mirror_phases: Vec<Complex64>,
}

pub struct FourierPlan {
    grid: Grid,
    row_forward: Arc<dyn RealToComplex<f64>>,
    row_inverse: Arc<dyn ComplexToReal<f64>>,
    columns: [ColumnPlan; 2],
}

/// The work arrays of one task.
pub struct FourierBuffers {
    mirrored_row: Vec<f64>,
    tile: Vec<Complex64>,
    scratch: Vec<Complex64>,
}

fn get_parity(component: usize, axis: &Axis) -> f64 {
    if is_odd(component, axis.direction) { -1.0 } else { 1.0 }
}

impl FourierPlan {
    pub fn new(grid: Grid) -> Result<Self> {
        let point_count: usize = grid.axes.iter().map(Axis::get_period).sum();
        check_available(point_count.saturating_mul(PLAN_BYTES_PER_POINT), PURPOSE)?;
        let mut planner = FftPlanner::new();
        let mut plan_columns = |axis: Axis| -> Result<ColumnPlan> {
            let mut mirror_phases =
                try_filled(Complex64::ZERO, axis.get_period() - axis.cell_count, PURPOSE)?;
            for (mode, phase) in mirror_phases.iter_mut().enumerate() {
                *phase = Complex64::cis(-PI * mode as f64 / axis.cell_count as f64);
            }
            let transforms =
                [planner.plan_fft_forward(axis.get_period()), planner.plan_fft_inverse(axis.get_period())];
            Ok(ColumnPlan { transforms, mirror_phases })
        };
        let columns = [plan_columns(grid.axes[0])?, plan_columns(grid.axes[1])?];
        let mut planner = RealFftPlanner::new();
        let period = grid.axes[2].get_period();
        Ok(Self {
            grid,
            row_forward: planner.plan_fft_forward(period),
            row_inverse: planner.plan_fft_inverse(period),
            columns,
        })
    }

    pub fn create_buffers(&self) -> Result<FourierBuffers> {
        let [planes, rows, columns] = self.grid.axes;
        let scratch_len = (self.columns.iter().flat_map(|plan| &plan.transforms))
            .map(|transform| transform.get_inplace_scratch_len())
            .fold(self.row_forward.get_scratch_len().max(self.row_inverse.get_scratch_len()), usize::max);
        Ok(FourierBuffers {
            mirrored_row: try_filled(0.0, if columns.has_wall { columns.get_period() } else { 0 }, PURPOSE)?,
            tile: try_filled(
                Complex64::ZERO,
                TILE_WIDTH * (planes.get_period().max(rows.get_period()) + LINE_PADDING),
                PURPOSE,
            )?,
            scratch: try_filled(Complex64::ZERO, scratch_len, PURPOSE)?,
        })
    }

    /// Transforms between the blocked `fields` of a chunk and its `spectra`. It overwrites its input.
    pub fn transform_rows(
        &self,
        direction: Direction,
        chunk: usize,
        fields: &mut [f64],
        spectra: &mut [Complex64],
        buffers: &mut FourierBuffers,
    ) {
        let axis = self.grid.axes[2];
        let cell_count = fields.len() / COMPONENT_COUNT;
        let FourierBuffers { mirrored_row, scratch, .. } = buffers;
        for (cell_row, row) in self.grid.get_cell_rows(chunk).enumerate() {
            for component in 0..COMPONENT_COUNT {
                let cells =
                    &mut fields[component * cell_count + cell_row * axis.cell_count..][..axis.cell_count];
                let modes =
                    &mut spectra[(row * COMPONENT_COUNT + component) * axis.mode_count..][..axis.mode_count];
                if direction == Direction::Forward && axis.has_wall {
                    let parity = get_parity(component, &axis);
                    let (original, image) = mirrored_row.split_at_mut(axis.cell_count);
                    original.copy_from_slice(cells);
                    image
                        .iter_mut()
                        .zip(cells.iter().rev())
                        .for_each(|(image, value)| *image = parity * value);
                }
                let values = if axis.has_wall { &mut mirrored_row[..] } else { &mut *cells };
                let result = if direction == Direction::Forward {
                    self.row_forward.process_with_scratch(values, modes, scratch)
                } else {
                    // These parts are zero but for rounding, and `realfft` requires exact zeros.
                    modes[0].im = 0.0;
                    if axis.get_period().is_multiple_of(2) {
                        modes[axis.mode_count - 1].im = 0.0;
                    }
                    self.row_inverse.process_with_scratch(modes, values, scratch)
                };
                result.expect("the lengths are those of the plan");
                if direction == Direction::Inverse && axis.has_wall {
                    cells.copy_from_slice(&mirrored_row[..axis.cell_count]);
                }
            }
        }
    }

    /// Transforms the columns of `tile` along axis 0 or 1. The tile starts at `first_column` of a row or plane.
    pub fn transform_columns(
        &self,
        direction: Direction,
        axis_index: usize,
        first_column: usize,
        mut tile: ArrayViewMut2<Complex64>,
        buffers: &mut FourierBuffers,
    ) {
        let axis = self.grid.axes[axis_index];
        let plan = &self.columns[axis_index];
        let period = axis.get_period();
        let line_stride = period + LINE_PADDING;
        let lines = &mut buffers.tile[..tile.ncols() * line_stride];
        let (input_len, output_len) = match direction {
            Direction::Forward => (axis.cell_count, axis.mode_count),
            Direction::Inverse => (axis.mode_count, axis.cell_count),
        };
        let row_stride = tile.strides()[0];
        for index in 0..input_len {
            let row = tile.row(index).to_slice().expect("rows are contiguous");
            // The hardware does not prefetch across the long stride between rows.
            for column in (0..=TILE_WIDTH).step_by(4) {
                prefetch(row.as_ptr().wrapping_offset(PREFETCH_DISTANCE * row_stride).wrapping_add(column));
            }
            visit_columns(row.len(), |column| lines[column * line_stride + index] = row[column]);
        }
        for (column, line) in lines.chunks_exact_mut(line_stride).enumerate() {
            if axis.has_wall {
                let component = (first_column + column) / self.grid.axes[2].mode_count % COMPONENT_COUNT;
                let parity = get_parity(component, &axis);
                match direction {
                    Direction::Forward => {
                        (0..axis.cell_count).for_each(|cell| line[period - 1 - cell] = parity * line[cell])
                    }
                    Direction::Inverse => (1..axis.cell_count).for_each(|mode| {
                        line[period - mode] = parity * plan.mirror_phases[mode] * line[mode]
                    }),
                }
            }
            plan.transforms[direction as usize]
                .process_with_scratch(&mut line[..period], &mut buffers.scratch);
        }
        for index in 0..output_len {
            let row = tile.row_mut(index).into_slice().expect("rows are contiguous");
            visit_columns(row.len(), |column| row[column] = lines[column * line_stride + index]);
        }
    }
}

/// Calls `visit` for each column of a tile, in a loop that is unrolled for a whole tile.
#[inline(always)]
fn visit_columns(column_count: usize, visit: impl FnMut(usize)) {
    if column_count == TILE_WIDTH {
        (0..TILE_WIDTH).for_each(visit)
    } else {
        (0..column_count).for_each(visit)
    }
}
