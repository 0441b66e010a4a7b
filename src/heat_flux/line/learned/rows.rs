//! Work arrays of one length in one allocation, and their ghost cells.

use std::ops::MulAssign;

use super::super::Boundary;
use super::super::segment::{Communicator, GHOST_COUNT, GhostValue, MAX_MESSAGE_LEN, try_resize};
use crate::Result;

/// The most rows whose ghost cells fit one exchange, rounded down to an even count.
const MAX_EXCHANGED_ROWS: usize = MAX_MESSAGE_LEN / (4 * GHOST_COUNT) * 2;
const CACHE_LINE_BYTES: usize = 64;

/// Rows that are alternately odd and even about a wall.
#[derive(Default)]
pub struct Rows<T> {
    pub values: Vec<T>,
    pub stride: usize,
}

impl<T: GhostValue + Default + MulAssign + From<i8>> Rows<T> {
    pub fn allocate(&mut self, min_len: usize, row_count: usize) -> Result<()> {
        // An odd number of cache lines keeps the rows in different cache sets.
        let line_len = CACHE_LINE_BYTES / size_of::<T>();
        self.stride = line_len * (min_len.div_ceil(line_len) | 1);
        try_resize(&mut self.values, row_count * self.stride)
    }

    #[inline(always)]
    pub fn get_row(&self, row: usize) -> &[T] {
        &self.values[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn get_row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values[row * self.stride..][..self.stride]
    }

    /// Fills the ghost cells. Row `i` changes sign at a wall if `i % 2` is `odd_row`. Beyond an open end
    /// lies a Maxwellian, so all rows are 0 there.
    pub fn fill_ghost_cells(&mut self, odd_row: usize, communicator: &mut Communicator) -> Result<()> {
        let segment = communicator.segment;
        for group in self.values.chunks_mut(MAX_EXCHANGED_ROWS * self.stride) {
            let row_count = group.len() / self.stride;
            let mut rows = group.chunks_mut(self.stride);
            let mut rows: [_; MAX_EXCHANGED_ROWS] = std::array::from_fn(|_| rows.next().unwrap_or_default());
            communicator.fill_ghost_cells(&mut rows[..row_count])?;
            for end in segment.find_line_ends() {
                for (index, row) in rows[..row_count].iter_mut().enumerate() {
                    let factor = match segment.ends[end] {
                        Boundary::Open => 0,
                        _ if index % 2 == odd_row => -1,
                        _ => 1,
                    };
                    segment.get_ghost_pairs(end).iter().for_each(|&(ghost, _)| row[ghost] *= factor.into());
                }
            }
        }
        Ok(())
    }
}
