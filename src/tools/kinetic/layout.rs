//! Which part of the grid a device stores.

use super::Grid;
use super::initial_state::InitialState;

/// A symmetric run has f(x, v) = f(−x, −v), so it stores only v > 0 and kicks only the first half of the box.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Layout {
    pub nx: usize,
    pub nv: usize,
    /// The index of the first stored velocity: nv/2 in a symmetric run, and 0 otherwise.
    pub first_velocity: usize,
    /// The number of positions that a kick works on.
    pub kicked_count: usize,
}

impl Layout {
    pub fn new(state: &InitialState, &Grid { nx, nv, .. }: &Grid) -> Self {
        let (first_velocity, kicked_count) = if state.is_symmetric() { (nv / 2, nx / 2) } else { (0, nx) };
        Self { nx, nv, first_velocity, kicked_count }
    }

    /// The number of stored velocities.
    pub fn row_length(&self) -> usize {
        self.nv - self.first_velocity
    }

    /// The stored row and column that hold the point (`x`, `v`).
    #[inline(always)]
    pub fn locate_point(&self, x: usize, v: usize) -> (usize, usize) {
        if v < self.first_velocity {
            (self.nx - 1 - x, self.first_velocity - 1 - v)
        } else {
            (x, v - self.first_velocity)
        }
    }
}
