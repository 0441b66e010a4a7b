//! The stages through which a CPU backend runs a call, block by block.

use std::ops::Range;

use fearless_simd::Simd;

use super::lookup::{Lookup, RequestedOutputs};
use crate::{Strided, StridedMut};

/// Cells in a block: its arrays fit the L1 cache.
pub const BLOCK_SIZE: usize = 64;

/// The cells of one block.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub len: usize,
}

impl Span {
    /// Fills the block from `field`. The rest of a short block repeats its first cell.
    #[inline(always)]
    pub fn read<const N: usize>(self, field: Option<Strided>, block: &mut [f64; N]) {
        match field {
            None => *block = [0.0; N],
            Some(field) if self.len == N => field.read_without_prefetch(self.start, block),
            Some(field) => {
                field.read_without_prefetch(self.start, &mut block[..self.len]);
                let first = block[0];
                block[self.len..].fill(first);
            }
        }
    }

    /// Prefetches a later block of `field`. Calls belong between loops of arithmetic: together they would
    /// fill the processor's miss queue, and stall it.
    #[inline(always)]
    pub fn prefetch<const N: usize>(self, field: Option<Strided>) {
        if let Some(field) = field {
            field.prefetch_ahead(self.start, N);
        }
    }

    /// Writes the span's cells of `block` to `field`, if it is present.
    #[inline(always)]
    pub fn write<T: Copy, const N: usize>(self, field: Option<&mut StridedMut<T>>, block: &[T; N]) {
        match field {
            None => {}
            Some(field) if self.len == N => field.write(self.start, block),
            Some(field) => field.write(self.start, &block[..self.len]),
        }
    }
}

/// A call in two stages, between which the backend evaluates the network.
pub trait BlockJob {
    type Block<const N: usize>: Clone;

    fn create_block<const N: usize>() -> Self::Block<N>;
    /// The network outputs that the call needs, or `None` if it is linear theory alone.
    fn get_requested_outputs(&self) -> Option<RequestedOutputs>;
    fn get_lookups<const N: usize>(block: &mut Self::Block<N>) -> &mut [Lookup<N>];
    /// Reads the cells and sets the lookup inputs.
    fn prepare<const N: usize>(&self, span: Span, block: &mut Self::Block<N>);
    /// Whether the block needs [`Self::iterate`] and another round of lookups before it can finish.
    #[inline(always)]
    fn is_iterating<const N: usize>(_block: &Self::Block<N>) -> bool {
        false
    }
    /// Uses the results of one round of lookups to prepare the next.
    fn iterate<S: Simd, const N: usize>(&self, _simd: S, _block: &mut Self::Block<N>) {}
    /// Computes the results from the lookup outputs, and writes them.
    fn finish<S: Simd, const N: usize>(&mut self, simd: S, span: Span, block: &mut Self::Block<N>);
}

/// Divides `cells` into spans of at most `size` cells.
pub fn split_into_spans(cells: Range<usize>, size: usize) -> impl Iterator<Item = Span> + Clone {
    let end = cells.end;
    cells.step_by(size).map(move |start| Span { start, len: size.min(end - start) })
}

// Each stage is compiled once for each SIMD level and block size, and shared by the backends.

#[inline(never)]
pub fn prepare_block<J: BlockJob, S: Simd, const N: usize>(
    simd: S,
    job: &J,
    span: Span,
    block: &mut J::Block<N>,
) {
    simd.vectorize(
        #[inline(always)]
        || job.prepare(span, block),
    );
}

#[inline(never)]
pub fn iterate_block<J: BlockJob, S: Simd, const N: usize>(simd: S, job: &J, block: &mut J::Block<N>) {
    simd.vectorize(
        #[inline(always)]
        || job.iterate(simd, block),
    );
}

#[inline(never)]
pub fn finish_block<J: BlockJob, S: Simd, const N: usize>(
    simd: S,
    job: &mut J,
    span: Span,
    block: &mut J::Block<N>,
) {
    simd.vectorize(
        #[inline(always)]
        || job.finish(simd, span, block),
    );
}
