//! This rank's segment of a line: its ghost cells, and the exchanges that join it to the others.
//!
//! Work arrays hold the segment between [`GHOST_COUNT`] ghost cells on each side. Face j is the upper
//! face of cell j.

use std::ops::Range;

use super::simd::Block;
use super::{AllGather, Boundary};
use crate::Result;
use crate::error::require;
use crate::numerics::fallible;

pub const GHOST_COUNT: usize = 3;
/// The most values that one rank sends in one exchange.
pub const MAX_MESSAGE_LEN: usize = 56;
/// The index of a lower end in a pair of ends.
pub const LOWER: usize = 0;
/// The index of an upper end in a pair of ends.
pub const UPPER: usize = 1;

/// Resizes a work array, and returns an error where `Vec::resize` would abort.
pub fn try_resize<T: Clone + Default>(values: &mut Vec<T>, len: usize) -> Result<()> {
    fallible::try_resize(values, len, "the line closure's workspace")
}

/// Where a segment lies in its line.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub cell_count: usize,
    pub rank: usize,
    pub rank_count: usize,
    /// What lies at each end. [`Boundary::Periodic`] stands for any neighbouring segment.
    pub ends: [Boundary; 2],
}

impl Segment {
    /// The length of a work array.
    pub fn get_padded_len(&self) -> usize {
        self.cell_count + 2 * GHOST_COUNT
    }

    /// The indices of the segment's own cells, and of their upper faces.
    pub fn get_cells(&self) -> Range<usize> {
        GHOST_COUNT..GHOST_COUNT + self.cell_count
    }

    /// The indices of all faces of the segment's cells.
    pub fn get_faces(&self) -> Range<usize> {
        GHOST_COUNT - 1..GHOST_COUNT + self.cell_count
    }

    pub fn get_end_cell(&self, end: usize) -> usize {
        GHOST_COUNT + end * (self.cell_count - 1)
    }

    pub fn get_end_face(&self, end: usize) -> usize {
        GHOST_COUNT - 1 + end * self.cell_count
    }

    /// The ends that are of one kind.
    pub fn find_ends(&self, boundary: Boundary) -> impl Iterator<Item = usize> + use<> {
        let ends = self.ends;
        [LOWER, UPPER].into_iter().filter(move |&end| ends[end] == boundary)
    }

    /// The cell at each end if that is open, and otherwise an index that is no cell's.
    pub fn get_open_cells(&self) -> [usize; 2] {
        [LOWER, UPPER]
            .map(|end| if self.ends[end] == Boundary::Open { self.get_end_cell(end) } else { usize::MAX })
    }

    /// The ends that have no neighbouring segment.
    pub fn find_line_ends(&self) -> impl Iterator<Item = usize> + use<> {
        self.find_ends(Boundary::Wall).chain(self.find_ends(Boundary::Open))
    }

    /// The ghost cells at one end, from the nearest outwards, each with the cell that mirrors it.
    pub fn get_ghost_pairs(&self, end: usize) -> [(usize, usize); GHOST_COUNT] {
        let cell = self.get_end_cell(end);
        std::array::from_fn(|depth| match end {
            LOWER => (cell - 1 - depth, cell + depth),
            _ => (cell + 1 + depth, cell - depth),
        })
    }
}

const SHARED_ARGUMENT_COUNT: usize = 6;
/// The names and values of the arguments that must be equal on all ranks.
pub type SharedArguments = [(&'static str, f64); SHARED_ARGUMENT_COUNT];

/// The exchanges of one call. Every rank must make the same sequence of them.
pub struct Communicator<'a> {
    pub segment: Segment,
    /// `None` on a single rank.
    pub all_gather: Option<&'a AllGather<'a>>,
    /// [`MAX_MESSAGE_LEN`] values for each rank.
    pub buffer: &'a mut [f64],
}

impl Communicator<'_> {
    /// Returns every rank's message, in rank order.
    pub fn gather_messages<'m>(&'m mut self, message: &'m [f64]) -> Result<&'m [f64]> {
        let Some(all_gather) = self.all_gather else { return Ok(message) };
        let messages = &mut self.buffer[..message.len() * self.segment.rank_count];
        all_gather(message, messages)?;
        Ok(messages)
    }

    /// Replaces each of `sums` by its sum over the ranks, and each of `maxima` by its maximum.
    pub fn reduce_values(&mut self, sums: &mut [f64], maxima: &mut [f64]) -> Result<()> {
        if self.all_gather.is_none() {
            return Ok(());
        }
        let mut message = [0.0; MAX_MESSAGE_LEN];
        let len = sums.len() + maxima.len();
        message[..sums.len()].copy_from_slice(sums);
        message[sums.len()..len].copy_from_slice(maxima);
        sums.fill(0.0);
        for message in self.gather_messages(&message[..len])?.chunks_exact(len) {
            let (terms, candidates) = message.split_at(sums.len());
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            maxima.iter_mut().zip(candidates).for_each(|(max, &candidate)| *max = max.max(candidate));
        }
        Ok(())
    }

    /// Fails on every rank if any rank's `result` is an error, or if the ranks' `arguments` differ.
    pub fn share_result(&mut self, result: Result<()>, arguments: SharedArguments) -> Result<()> {
        if self.all_gather.is_none() {
            return result;
        }
        let mut message = [0.0; 2 + SHARED_ARGUMENT_COUNT];
        message[0] = f64::from(result.is_err());
        message[1] = self.segment.rank as f64;
        message[2..].copy_from_slice(&arguments.map(|(_, value)| value));
        let messages = self.gather_messages(&message)?.chunks_exact(message.len());
        result?;
        for (rank, other) in messages.enumerate() {
            require!(other[0] == 0.0, Input, "the call failed on rank {rank}, whose error gives the cause");
            require!(
                other[1] == rank as f64,
                Input,
                "`all_gather` returned `rank` {} at index {rank}",
                other[1]
            );
            for ((name, own), &actual) in arguments.into_iter().zip(&other[2..]) {
                require!(
                    actual == own,
                    Input,
                    "`{name}` is {own} here and {actual} on rank {rank}; they must be equal"
                );
            }
        }
        Ok(())
    }

    /// Fills the ghost cells of each array: from the neighbouring segment, with the mirror image at a wall,
    /// and with the end cell's value at an open end.
    pub fn fill_ghost_cells<T: GhostValue>(&mut self, arrays: &mut [&mut [T]]) -> Result<()> {
        let segment = self.segment;
        let ghost_pairs = [LOWER, UPPER].map(|end| segment.get_ghost_pairs(end));
        let is_split = self.all_gather.is_some();
        for array in arrays.iter_mut() {
            for end in [LOWER, UPPER] {
                for (depth, &(ghost, mirror)) in ghost_pairs[end].iter().enumerate() {
                    array[ghost] = array[match segment.ends[end] {
                        Boundary::Periodic => ghost_pairs[1 - end][depth].1,
                        Boundary::Wall => mirror,
                        Boundary::Open => segment.get_end_cell(end),
                    }];
                }
            }
        }
        if !is_split {
            return Ok(());
        }
        let half_len = arrays.len() * GHOST_COUNT * T::LEN;
        let mut message = [0.0; MAX_MESSAGE_LEN];
        let mut slots = message.chunks_exact_mut(T::LEN);
        for pairs in &ghost_pairs {
            for array in arrays.iter() {
                pairs.iter().zip(&mut slots).for_each(|(&(_, cell), slot)| array[cell].pack(slot));
            }
        }
        let messages = self.gather_messages(&message[..2 * half_len])?;
        for end in segment.find_ends(Boundary::Periodic) {
            let neighbour = (segment.rank + segment.rank_count + 2 * end - 1) % segment.rank_count;
            let mut slots = messages[(2 * neighbour + 1 - end) * half_len..].chunks_exact(T::LEN);
            for array in arrays.iter_mut() {
                ghost_pairs[end]
                    .iter()
                    .zip(&mut slots)
                    .for_each(|(&(ghost, _), slot)| array[ghost] = T::unpack(slot));
            }
        }
        Ok(())
    }
}

/// An element of a work array, which travels between ranks as `LEN` values.
pub trait GhostValue: Copy {
    const LEN: usize;
    fn pack(&self, slot: &mut [f64]);
    fn unpack(slot: &[f64]) -> Self;
}

impl GhostValue for f64 {
    const LEN: usize = 1;

    fn pack(&self, slot: &mut [f64]) {
        slot[0] = *self;
    }

    fn unpack(slot: &[f64]) -> Self {
        slot[0]
    }
}

impl GhostValue for f32 {
    const LEN: usize = 1;

    fn pack(&self, slot: &mut [f64]) {
        slot[0] = f64::from(*self);
    }

    fn unpack(slot: &[f64]) -> Self {
        slot[0] as f32
    }
}

impl GhostValue for Block {
    const LEN: usize = 8;

    fn pack(&self, slot: &mut [f64]) {
        slot.copy_from_slice(self.0.as_flattened());
    }

    fn unpack(slot: &[f64]) -> Self {
        Self::from_values(slot)
    }
}
