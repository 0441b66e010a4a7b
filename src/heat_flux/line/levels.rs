//! The levels of one chain along a segment, and their layout in the host's state.
//!
//! The state has 8 values for each cell and chain: (r, h₂, h₄, h₆) in the cell, then (h₁, h₃, h₅, h₇) on
//! its upper face. r is used only in the cell at an open end, where it is √m (T_outside − T). In a work
//! array it is replaced by level 0, √m (T − T_reference). A learned tail's values follow the chains in each cell.

use super::Boundary;
use super::medium::Medium;
use super::segment::{Communicator, GHOST_COUNT, LOWER, Segment, UPPER};
use super::simd::{Block, with_simd};
use crate::Result;
use crate::heat_flux::chain::LEVEL_COUNT;
use crate::network::tail::FIELD_COUNT;

/// A learned tail's values in one cell: the network's fields, and then the two below.
pub const TAIL_LEN: usize = FIELD_COUNT + 2;
/// The index of the pressure force's impulse, and of the entropy produced. Values up to the first are advected.
pub const IMPULSE: usize = FIELD_COUNT;
pub const ENTROPY: usize = FIELD_COUNT + 1;
pub type Tail<T> = [T; TAIL_LEN];

/// The half of a [`Block`] that holds the even levels.
pub const EVEN: usize = 0;
/// The half of a [`Block`] that holds the odd levels.
pub const ODD: usize = 1;
/// Multiplies the even levels to remove level 0.
pub const TAIL_MASK: [f64; 4] = [0.0, 1.0, 1.0, 1.0];

/// The least T_outside/T at an open end. A host that cools the end cell could otherwise make it negative.
const MIN_OUTSIDE_TEMPERATURE: f64 = 0.01;

/// Where one chain's values lie in a line's state.
#[derive(Clone, Copy)]
pub struct StateLayout {
    pub chain_index: usize,
    /// The number of values in a cell.
    cell_len: usize,
}

impl StateLayout {
    pub fn new(medium: &Medium, chain_index: usize) -> Self {
        Self { chain_index, cell_len: medium.count_cell_values() }
    }

    /// The index of a cell's first value. `cell` indexes work arrays.
    #[inline(always)]
    pub fn get_offset(self, cell: usize) -> usize {
        (cell - GHOST_COUNT) * self.cell_len + self.chain_index * LEVEL_COUNT
    }

    #[inline(always)]
    pub fn get_cells_mut(self, state: &mut [f64]) -> impl Iterator<Item = &mut [f64; LEVEL_COUNT]> {
        state.chunks_exact_mut(self.cell_len).map(move |cell| &mut cell.as_chunks_mut().0[self.chain_index])
    }
}

/// The learned tail's values in each cell of `state`.
#[inline(always)]
pub fn get_tails<'a>(medium: &Medium, state: &'a [f64]) -> impl Iterator<Item = &'a Tail<f64>> + use<'a> {
    state.chunks_exact(medium.count_cell_values()).filter_map(<[_]>::last_chunk)
}

#[inline(always)]
pub fn get_tails_mut<'a>(
    medium: &Medium,
    state: &'a mut [f64],
) -> impl Iterator<Item = &'a mut Tail<f64>> + use<'a> {
    state.chunks_exact_mut(medium.count_cell_values()).filter_map(<[_]>::last_chunk_mut)
}

/// Copies one chain from `state` and the temperature into `levels`. Returns T_outside − T at each end.
pub fn read_levels(
    segment: &Segment,
    medium: &Medium,
    layout: StateLayout,
    state: &[f64],
    levels: &mut [Block],
) -> [f64; 2] {
    let cells = segment.get_cells();
    let reference = medium.get_reference_temperature(layout.chain_index);
    let values = state
        .chunks_exact(layout.cell_len)
        .map(|cell| &cell[layout.chain_index * LEVEL_COUNT..][..LEVEL_COUNT]);
    let fluid =
        medium.temperatures[layout.chain_index][cells.clone()].iter().zip(&medium.root_mass[cells.clone()]);
    with_simd!(|_simd| for ((block, values), (temperature, root_mass)) in
        levels[cells].iter_mut().zip(values).zip(fluid)
    {
        *block = Block::from_values(values);
        block.0[EVEN][0] = root_mass * (temperature - reference);
    });
    clear_end_face(segment, levels);
    [LOWER, UPPER].map(|end| {
        let cell = segment.get_end_cell(end);
        let min_offset = (MIN_OUTSIDE_TEMPERATURE - 1.0) * medium.temperatures[layout.chain_index][cell];
        (state[layout.get_offset(cell)] * medium.inverse_root_mass[cell]).max(min_offset)
    })
}

/// Zeroes the odd levels on the last face of a line, which are not part of the state.
pub fn clear_end_face(segment: &Segment, levels: &mut [Block]) {
    if segment.ends[UPPER] != Boundary::Periodic {
        levels[segment.get_end_face(UPPER)].0[ODD] = [0.0; 4];
    }
}

/// Fills the ghost cells and faces. Odd levels are antisymmetric about a wall. Past an open end, all levels
/// are constant, or 0 if `is_inflow` says that the flow enters there.
pub fn fill_ghost_levels(
    communicator: &mut Communicator,
    is_inflow: [bool; 2],
    levels: &mut [Block],
) -> Result<()> {
    communicator.fill_ghost_cells(&mut [levels])?;
    let segment = communicator.segment;
    for end in segment.find_ends(Boundary::Open).filter(|&end| is_inflow[end]) {
        segment.get_ghost_pairs(end).iter().for_each(|&(ghost, _)| levels[ghost] = Block::default());
    }
    for end in segment.find_line_ends() {
        let face = segment.get_end_face(end);
        let outwards = 2 * end as isize - 1;
        for depth in 0..GHOST_COUNT as isize {
            levels[face.wrapping_add_signed(depth * outwards)].0[ODD] = match segment.ends[end] {
                Boundary::Open if is_inflow[end] => [0.0; 4],
                Boundary::Wall if depth == 0 => [0.0; 4],
                Boundary::Wall => {
                    levels[face.wrapping_add_signed(-depth * outwards)].0[ODD].map(|level| -level)
                }
                _ => levels[face.wrapping_add_signed(-outwards)].0[ODD],
            };
        }
    }
    Ok(())
}
