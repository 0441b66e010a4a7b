//! The `table` engine: interpolates [`WaveTables`] on the CPU. Its calls allocate nothing and cannot fail.

use fearless_simd::{Level, Simd, dispatch};

use super::DampingBackend;
use crate::Result;
use crate::damping::advance::Step;
use crate::damping::blocks::{
    BLOCK_SIZE, BlockJob, Span, finish_block, iterate_block, prepare_block, split_into_spans,
};
use crate::damping::evaluator::DampingEvaluator;
use crate::damping::lookup::{Lookup, RequestedOutputs};
use crate::damping::query::Query;
use crate::damping::tables::WaveTables;
use crate::network::ModelFile;
use crate::network::table::stencil::Workspace;

/// A remainder of fewer cells is faster one by one than as a padded block.
const MIN_PADDED_CELL_COUNT: usize = 12;

pub fn open(
    file: &ModelFile,
    evaluator: &DampingEvaluator,
    _device: usize,
) -> Result<Box<dyn DampingBackend>> {
    Ok(Box::new(WaveTables::new(file, &evaluator.family)?))
}

impl DampingBackend for WaveTables {
    fn query(&self, count: usize, query: &mut Query) -> Result<()> {
        run_job(query, count, self);
        Ok(())
    }

    fn advance(&self, count: usize, step: &mut Step) -> Result<()> {
        run_job(step, count, self);
        Ok(())
    }
}

#[inline]
fn run_job<J: BlockJob>(job: &mut J, count: usize, tables: &WaveTables) {
    let remainder = count % BLOCK_SIZE;
    let blocked_count = if remainder < MIN_PADDED_CELL_COUNT { count - remainder } else { count };
    if blocked_count > 0 {
        run_blocks(job, blocked_count, tables);
    }
    for cell in blocked_count..count {
        dispatch_cell(job, cell, tables);
    }
}

/// Inlined into a loop, this would have all the tables' constants copied to the stack first.
#[inline(never)]
fn dispatch_cell<J: BlockJob>(job: &mut J, cell: usize, tables: &WaveTables) {
    dispatch!(Level::new(), simd => run_cell(simd, job, cell, tables));
}

/// Runs one cell with every stage inlined, so that its block stays in registers.
#[inline(always)]
fn run_cell<S: Simd, J: BlockJob>(simd: S, job: &mut J, cell: usize, tables: &WaveTables) {
    let span = Span { start: cell, len: 1 };
    let mut block = J::create_block::<1>();
    job.prepare(span, &mut block);
    if let Some(requested) = job.get_requested_outputs() {
        loop {
            for lookup in J::get_lookups(&mut block) {
                tables.interpolate_outputs(simd, lookup, requested, &mut { Workspace::ZERO });
            }
            if !J::is_iterating(&block) {
                break;
            }
            job.iterate(simd, &mut block);
        }
    }
    job.finish(simd, span, &mut block);
}

#[inline(never)]
fn run_blocks<J: BlockJob>(job: &mut J, count: usize, tables: &WaveTables) {
    let mut block = J::create_block::<BLOCK_SIZE>();
    let mut workspace = Workspace::ZERO;
    let requested = job.get_requested_outputs();
    dispatch!(Level::new(), simd => for span in split_into_spans(0..count, BLOCK_SIZE) {
        prepare_block(simd, job, span, &mut block);
        if let Some(requested) = requested {
            loop {
                for lookup in J::get_lookups(&mut block) {
                    interpolate_block(simd, tables, lookup, requested, &mut workspace);
                }
                if !J::is_iterating(&block) {
                    break;
                }
                iterate_block(simd, job, &mut block);
            }
        }
        finish_block(simd, job, span, &mut block);
    });
}

#[inline(never)]
fn interpolate_block<S: Simd, const N: usize>(
    simd: S,
    tables: &WaveTables,
    lookup: &mut Lookup<N>,
    requested: RequestedOutputs,
    workspace: &mut Workspace<N>,
) {
    simd.vectorize(
        #[inline(always)]
        || tables.interpolate_outputs(simd, lookup, requested, workspace),
    );
}
