//! The layout of the spectra, and its division into chunks of work.
//!
//! The spectra have the shape (plane, row, component, column). The last axis is real, and so holds half of its
//! modes. A wall's axis is mirrored, and holds the modes from 0 to n, from which parity gives the others.

use std::ops::Range;

use super::TensorOptions;
use super::modes::{GROUP_LEN, Mode};
use super::symmetric::COMPONENT_COUNT;
use crate::heat_flux::Boundary;

/// The minimum number of cells in a chunk, if the grid has as many.
const MIN_CHUNK_CELL_COUNT: usize = 512;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// 0, 1 or 2 for x, y or z.
    pub direction: usize,
    pub cell_count: usize,
    pub has_wall: bool,
    /// The number of modes that are stored.
    pub mode_count: usize,
}

impl Axis {
    /// The length of the FFT.
    pub fn get_period(&self) -> usize {
        self.cell_count * (1 + usize::from(self.has_wall))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The axes from slowest to fastest, with those of one cell moved to the front.
    pub axes: [Axis; 3],
    /// The number of rows of the spectra in a chunk. Chunks do not depend on the task count, so no sum does.
    pub chunk_row_count: usize,
}

impl Grid {
    pub fn new(options: &TensorOptions) -> Self {
        let mut axes = options.get_axis_order().map(|direction| {
            let cell_count = options.shape[direction];
            let has_wall = options.boundaries[direction] == Boundary::Wall;
            Axis { direction, cell_count, has_wall, mode_count: cell_count + usize::from(has_wall) }
        });
        axes.sort_by_key(|axis| axis.cell_count != 1);
        axes[2].mode_count = axes[2].get_period() / 2 + 1;
        let chunk_row_count = MIN_CHUNK_CELL_COUNT.div_ceil(axes[2].cell_count).next_multiple_of(GROUP_LEN);
        Self { axes, chunk_row_count: chunk_row_count.min(axes[0].mode_count * axes[1].mode_count) }
    }

    pub fn get_row_count(&self) -> usize {
        self.axes[0].mode_count * self.axes[1].mode_count
    }

    /// The number of complex values in a row of the spectra.
    pub fn get_row_len(&self) -> usize {
        COMPONENT_COUNT * self.axes[2].mode_count
    }

    pub fn get_mode_count(&self) -> usize {
        self.get_row_count() * self.axes[2].mode_count
    }

    pub fn get_chunk_count(&self) -> usize {
        self.get_row_count().div_ceil(self.chunk_row_count)
    }

    /// The largest number of cells in a chunk.
    pub fn get_chunk_capacity(&self) -> usize {
        self.chunk_row_count * self.axes[2].cell_count
    }

    fn get_rows(&self, chunk: usize) -> Range<usize> {
        chunk * self.chunk_row_count..self.get_row_count().min((chunk + 1) * self.chunk_row_count)
    }

    /// The number of rows before `row` that hold cells. The extra row and plane of a wall hold none.
    fn count_cell_rows(&self, row: usize) -> usize {
        let [planes, rows, _] = self.axes;
        (row / rows.mode_count * rows.cell_count + row % rows.mode_count)
            .min(planes.cell_count * rows.cell_count)
    }

    /// The flat indices of a chunk's cells. The ranges of different chunks are disjoint.
    pub fn get_cells(&self, chunk: usize) -> Range<usize> {
        let rows = self.get_rows(chunk);
        let row_len = self.axes[2].cell_count;
        self.count_cell_rows(rows.start) * row_len..self.count_cell_rows(rows.end) * row_len
    }

    /// The rows that hold cells, counted from the start of `chunk`.
    pub fn get_cell_rows(&self, chunk: usize) -> impl Iterator<Item = usize> {
        let rows = self.get_rows(chunk);
        rows.clone()
            .filter(|&row| self.count_cell_rows(row + 1) > self.count_cell_rows(row))
            .map(move |row| row - rows.start)
    }

    /// Returns a function that yields the modes of `chunk` in order.
    pub fn create_mode_generator(&self, chunk: usize) -> impl FnMut() -> Mode {
        let [planes, rows, columns] = self.axes;
        let first_row = self.get_rows(chunk).start;
        let mut next = Mode { offset: 0, indices: [0; 3] };
        next.indices[planes.direction] = first_row / rows.mode_count;
        next.indices[rows.direction] = first_row % rows.mode_count;
        move || {
            let mode = next;
            next.offset += 1;
            next.indices[columns.direction] += 1;
            if next.indices[columns.direction] == columns.mode_count {
                next.offset += (COMPONENT_COUNT - 1) * columns.mode_count;
                next.indices[columns.direction] = 0;
                next.indices[rows.direction] += 1;
                if next.indices[rows.direction] == rows.mode_count {
                    next.indices[rows.direction] = 0;
                    next.indices[planes.direction] += 1;
                }
            }
            mode
        }
    }
}
