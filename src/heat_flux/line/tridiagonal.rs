//! Solves cyclic tridiagonal systems on a line, one in each SIMD lane, across ranks.
//!
//! A system is a ring of nodes. Face i joins nodes i and i + 1 by a conductance C, which is 0 at the end
//! of a line, and each node has a shunt S to ground:
//!
//! S x + C₋ (x − x₋) + C₊ (x − x₊) = source.
//!
//! Each rank eliminates all its nodes but the first, its separator. One all-gather then gives every rank
//! the ring of separators, which has the same form. Pivots are sums of conductances and shunts, with no
//! subtraction, so they stay accurate for shunts of any size.

use std::ops::{Add, Mul};

use fearless_simd::prelude::*;

use super::segment::{Communicator, GHOST_COUNT, MAX_MESSAGE_LEN, Segment, try_resize};
use super::simd::{Block, Lanes};
use crate::Result;

/// A longer segment is eliminated twice, in chunks of this many nodes, so that its factors stay in cache.
const CHUNK_LEN: usize = 8192;
/// The nodes between two flushes of the decaying recurrences.
const FLUSH_INTERVAL: usize = 64;
const MAX_SOURCE_COUNT: usize = 2;

/// The shunts and `K` right-hand sides of a system, indexed as work arrays are.
pub trait System<S: Simd, const IS_COMPLEX: bool, const K: usize> {
    fn get_shunt(&self, cell: usize) -> Lanes<S, IS_COMPLEX>;

    /// The source in `cell`, and the flux that leaves it for the next cell.
    fn get_sources(&mut self, cell: usize) -> [[Lanes<S, IS_COMPLEX>; K]; 2];

    /// Receives the solution in `cell` and in the next cell. The solver has finished with `cell` by then.
    fn set_solution(&mut self, cell: usize, own: [Lanes<S, IS_COMPLEX>; K], next: [Lanes<S, IS_COMPLEX>; K]);
}

/// The shunt and sources of one node.
#[derive(Clone, Copy)]
struct Node<S: Simd, const IS_COMPLEX: bool, const K: usize> {
    shunt: Lanes<S, IS_COMPLEX>,
    sources: [Lanes<S, IS_COMPLEX>; K],
}

/// What an elimination carries forward. With the separator's [`Node`], it is the Schur complement.
#[derive(Clone, Copy)]
struct Front<S: Simd, const IS_COMPLEX: bool, const K: usize> {
    /// The conductance between the separator and the next node.
    link: Lanes<S, IS_COMPLEX>,
    /// What the eliminated nodes add to the next node.
    next: Node<S, IS_COMPLEX, K>,
}

/// A [`Front`] and its separator in memory.
type PackedFront = [Block; 3 + 2 * MAX_SOURCE_COUNT];

/// The factors of one node: 1/pivot, and the weight of the separator in its solution.
type Factors<S, const IS_COMPLEX: bool> = [Lanes<S, IS_COMPLEX>; 2];

impl<S: Simd, const IS_COMPLEX: bool, const K: usize> Front<S, IS_COMPLEX, K> {
    /// Eliminates the next node from the matrix. `conductance` joins it to the node after it.
    #[inline(always)]
    fn factor_node<C: Copy>(
        &mut self,
        separator: &mut Node<S, IS_COMPLEX, K>,
        shunt: Lanes<S, IS_COMPLEX>,
        conductance: C,
    ) -> Factors<S, IS_COMPLEX>
    where
        Lanes<S, IS_COMPLEX>: Add<C, Output = Lanes<S, IS_COMPLEX>> + Mul<C, Output = Lanes<S, IS_COMPLEX>>,
    {
        let shunt = add(self.next.shunt, shunt);
        let link = self.link;
        let inverse_pivot = add(shunt, link + conductance).recip();
        let separator_weight = multiply(link, inverse_pivot);
        separator.shunt = add(separator.shunt, multiply(shunt, separator_weight));
        self.link = multiply(link * conductance, inverse_pivot);
        self.next.shunt = multiply(shunt * conductance, inverse_pivot);
        [inverse_pivot, separator_weight]
    }

    /// Eliminates the next node from right-hand side `k`, and returns the node's total source.
    #[inline(always)]
    fn eliminate_source(
        &mut self,
        separator: &mut Node<S, IS_COMPLEX, K>,
        k: usize,
        [source, next_source]: [Lanes<S, IS_COMPLEX>; 2],
        [next_weight, separator_weight]: [Lanes<S, IS_COMPLEX>; 2],
    ) -> Lanes<S, IS_COMPLEX> {
        let total = self.next.sources[k] + source;
        separator.sources[k] = separator.sources[k] + total * separator_weight;
        self.next.sources[k] = total * next_weight + next_source;
        total
    }

    #[inline(always)]
    fn pack(&self, separator: &Node<S, IS_COMPLEX, K>) -> PackedFront {
        let mut packed = PackedFront::default();
        packed[0] = self.link.to_block();
        packed[1] = self.next.shunt.to_block();
        packed[2] = separator.shunt.to_block();
        for k in 0..K {
            packed[3 + 2 * k] = self.next.sources[k].to_block();
            packed[4 + 2 * k] = separator.sources[k].to_block();
        }
        packed
    }

    #[inline(always)]
    fn unpack(simd: S, packed: &PackedFront) -> (Self, Node<S, IS_COMPLEX, K>) {
        let sources = [Lanes::splat(simd, 0.0); K];
        let mut next = Node { shunt: Lanes::load(simd, &packed[1]), sources };
        let mut separator = Node { shunt: Lanes::load(simd, &packed[2]), sources };
        for k in 0..K {
            next.sources[k] = Lanes::load(simd, &packed[3 + 2 * k]);
            separator.sources[k] = Lanes::load(simd, &packed[4 + 2 * k]);
        }
        (Self { link: Lanes::load(simd, &packed[0]), next }, separator)
    }
}

// A `where` clause on one operand type hides the other implementations of an operator.
#[inline(always)]
fn add<T: Add<Output = T>>(left: T, right: T) -> T {
    left + right
}

#[inline(always)]
fn multiply<T: Mul<Output = T>>(left: T, right: T) -> T {
    left * right
}

/// The memory for solving systems with `K` right-hand sides.
#[derive(Default)]
pub struct Solver<const K: usize> {
    /// The [`Factors`] of each node of one chunk.
    factors: Vec<[Block; 2]>,
    /// The total sources of each node of one chunk, `K` for each.
    sources: Vec<Block>,
    /// The front at the start of each chunk.
    checkpoints: Vec<PackedFront>,
    /// The final front of each rank.
    rank_fronts: Vec<PackedFront>,
}

impl<const K: usize> Solver<K> {
    pub fn allocate(&mut self, segment: &Segment) -> Result<()> {
        let node_count = segment.cell_count - 1;
        try_resize(&mut self.factors, node_count.min(CHUNK_LEN))?;
        try_resize(&mut self.sources, node_count.min(CHUNK_LEN) * K)?;
        try_resize(&mut self.checkpoints, node_count.div_ceil(CHUNK_LEN))?;
        try_resize(&mut self.rank_fronts, segment.rank_count)
    }

    /// Solves `system`, whose conductances are the squares of `root_conductances`. `is_same_matrix` says
    /// that those and the shunts are the previous call's.
    #[inline(always)]
    pub fn solve_system<S: Simd, const IS_COMPLEX: bool>(
        &mut self,
        simd: S,
        system: &mut impl System<S, IS_COMPLEX, K>,
        root_conductances: &[f64],
        is_same_matrix: bool,
        communicator: &mut Communicator,
    ) -> Result<()> {
        let segment = communicator.segment;
        let chunk_count = self.checkpoints.len();
        let has_factors = is_same_matrix && chunk_count == 1;
        let zero = Lanes::splat(simd, 0.0);
        let [sources, fluxes] = system.get_sources(GHOST_COUNT);
        let mut separator = Node { shunt: system.get_shunt(GHOST_COUNT), sources };
        for k in 0..K {
            separator.sources[k] = sources[k] - fluxes[k];
        }
        let mut front = Front {
            link: Lanes::splat(simd, root_conductances[GHOST_COUNT].powi(2)),
            next: Node { shunt: zero, sources: fluxes },
        };
        if has_factors {
            let (final_front, final_separator) =
                Front::<S, IS_COMPLEX, K>::unpack(simd, &self.rank_fronts[segment.rank]);
            front.link = final_front.link;
            front.next.shunt = final_front.next.shunt;
            separator.shunt = final_separator.shunt;
        }
        // The solution at the separator, and after the current chunk.
        let mut solutions = [[zero; K]; 2];
        // The steps go up through the chunks, then down again. The last chunk is visited once.
        for step in 0..2 * chunk_count - 1 {
            let chunk = step.min(2 * chunk_count - 2 - step);
            let start = GHOST_COUNT + 1 + chunk * CHUNK_LEN;
            let roots = &root_conductances[start..(start + CHUNK_LEN).min(segment.get_cells().end)];
            if step > chunk {
                (front, separator) = Front::unpack(simd, &self.checkpoints[chunk]);
            } else if chunk + 1 < chunk_count {
                self.checkpoints[chunk] = front.pack(&separator);
            }
            // This keeps the separator's sums in memory, and leaves the registers to the front's recurrences.
            let sums = std::hint::black_box(&mut separator);
            front = if has_factors {
                self.eliminate_chunk::<S, IS_COMPLEX, true>(system, front, sums, start, roots)
            } else {
                self.eliminate_chunk::<S, IS_COMPLEX, false>(system, front, sums, start, roots)
            };
            if step == chunk_count - 1 {
                self.gather_fronts(&front.pack(&separator), communicator)?;
                solutions = self.solve_separators(simd, segment.rank);
            }
            if step >= chunk_count - 1 {
                solutions[1] = self.substitute_chunk(simd, system, solutions, start, roots);
            }
        }
        system.set_solution(GHOST_COUNT, solutions[0], solutions[1]);
        Ok(())
    }

    #[inline(always)]
    fn eliminate_chunk<S: Simd, const IS_COMPLEX: bool, const HAS_FACTORS: bool>(
        &mut self,
        system: &mut impl System<S, IS_COMPLEX, K>,
        mut front: Front<S, IS_COMPLEX, K>,
        separator: &mut Node<S, IS_COMPLEX, K>,
        start: usize,
        roots: &[f64],
    ) -> Front<S, IS_COMPLEX, K> {
        let simd = front.link.0.token();
        let nodes = roots.iter().zip(&mut self.factors).zip(self.sources.as_chunks_mut::<K>().0);
        for (offset, ((root, factors), totals)) in nodes.enumerate() {
            let conductance = root * root;
            let [inverse_pivot, separator_weight] = if HAS_FACTORS {
                [Lanes::load(simd, &factors[0]), Lanes::load(simd, &factors[1])]
            } else {
                let computed = front.factor_node(separator, system.get_shunt(start + offset), conductance);
                *factors = [computed[0].to_block(), computed[1].to_block()];
                computed
            };
            let weights = [inverse_pivot * conductance, separator_weight];
            let [sources, fluxes] = system.get_sources(start + offset);
            for k in 0..K {
                totals[k] = front
                    .eliminate_source(separator, k, [sources[k] - fluxes[k], fluxes[k]], weights)
                    .to_block();
            }
            if offset % FLUSH_INTERVAL == FLUSH_INTERVAL - 1 {
                front.link = front.link.flush_tiny();
                for k in 0..K {
                    front.next.sources[k] = front.next.sources[k].flush_tiny();
                }
            }
        }
        front
    }

    /// Returns the solution at the chunk's first node, given it at the separator and after the chunk.
    #[inline(always)]
    fn substitute_chunk<S: Simd, const IS_COMPLEX: bool>(
        &self,
        simd: S,
        system: &mut impl System<S, IS_COMPLEX, K>,
        [separator, mut next]: [[Lanes<S, IS_COMPLEX>; K]; 2],
        start: usize,
        roots: &[f64],
    ) -> [Lanes<S, IS_COMPLEX>; K] {
        let factors = &self.factors[..roots.len()];
        let totals = &self.sources.as_chunks::<K>().0[..roots.len()];
        for offset in (0..roots.len()).rev() {
            let inverse_pivot = Lanes::load(simd, &factors[offset][0]);
            let separator_weight = Lanes::load(simd, &factors[offset][1]);
            let next_weight = inverse_pivot * roots[offset].powi(2);
            let mut own = next;
            for k in 0..K {
                let total = Lanes::load(simd, &totals[offset][k]);
                own[k] = inverse_pivot * total + separator_weight * separator[k] + next_weight * next[k];
            }
            system.set_solution(start + offset, own, next);
            next = own;
            if offset % FLUSH_INTERVAL == FLUSH_INTERVAL - 1 {
                for k in 0..K {
                    next[k] = next[k].flush_tiny();
                }
            }
        }
        next
    }

    fn gather_fronts(&mut self, front: &PackedFront, communicator: &mut Communicator) -> Result<()> {
        let mut message = [0.0; MAX_MESSAGE_LEN];
        for (slot, block) in message.as_chunks_mut::<8>().0.iter_mut().zip(front) {
            slot.copy_from_slice(block.0.as_flattened());
        }
        let slots = communicator.gather_messages(&message)?.as_chunks::<8>().0;
        for (block, slot) in self.rank_fronts.as_flattened_mut().iter_mut().zip(slots) {
            *block = Block::from_values(slot);
        }
        Ok(())
    }

    /// Returns the solution at this rank's separator and at the next rank's.
    #[inline(always)]
    fn solve_separators<S: Simd, const IS_COMPLEX: bool>(
        &self,
        simd: S,
        rank: usize,
    ) -> [[Lanes<S, IS_COMPLEX>; K]; 2] {
        let rank_count = self.rank_fronts.len();
        let (own, own_separator) = Front::<S, IS_COMPLEX, K>::unpack(simd, &self.rank_fronts[rank]);
        // `rest` spans all other ranks: from the next rank's separator, round the ring to this rank's.
        let (mut rest, mut next_separator) =
            Front::<S, IS_COMPLEX, K>::unpack(simd, &self.rank_fronts[(rank + 1) % rank_count]);
        for distance in 2..rank_count {
            let (other, separator) =
                Front::<S, IS_COMPLEX, K>::unpack(simd, &self.rank_fronts[(rank + distance) % rank_count]);
            let [inverse_pivot, separator_weight] =
                rest.factor_node(&mut next_separator, separator.shunt, other.link);
            rest.next.shunt = rest.next.shunt + other.next.shunt;
            for k in 0..K {
                let sources = [separator.sources[k], other.next.sources[k]];
                rest.eliminate_source(
                    &mut next_separator,
                    k,
                    sources,
                    [inverse_pivot * other.link, separator_weight],
                );
            }
        }
        // Two nodes remain, joined by two links. On one rank they are the same node, counted twice.
        let link = own.link + rest.link;
        let own_shunt = own_separator.shunt + rest.next.shunt;
        let next_shunt = own.next.shunt + next_separator.shunt;
        let inverse_pivot = (next_shunt + link).recip();
        let weight = link * inverse_pivot;
        let inverse_total_shunt = (own_shunt + next_shunt * weight).recip();
        let mut solutions = [own.next.sources; 2];
        for k in 0..K {
            let own_source = own_separator.sources[k] + rest.next.sources[k];
            let next_source = own.next.sources[k] + next_separator.sources[k];
            solutions[0][k] = (own_source + next_source * weight) * inverse_total_shunt;
            solutions[1][k] = next_source * inverse_pivot + weight * solutions[0][k];
        }
        solutions
    }
}
