//! The `ort` and `ort-cuda` engines: ONNX Runtime evaluates the lookups of a batch of blocks in one run.

use fearless_simd::{Level, dispatch};

use super::DampingBackend;
use crate::Result;
use crate::damping::advance::Step;
use crate::damping::blocks::{
    BLOCK_SIZE, BlockJob, finish_block, iterate_block, prepare_block, split_into_spans,
};
use crate::damping::evaluator::DampingEvaluator;
use crate::damping::lookup::Lookup;
use crate::damping::query::Query;
use crate::network::ModelFile;
use crate::network::runtime::Runtime;

pub fn open(
    file: &ModelFile,
    _evaluator: &DampingEvaluator,
    _device: usize,
) -> Result<Box<dyn DampingBackend>> {
    Ok(Box::new(Runtime::new(file, None)?))
}

pub fn open_on_gpu(
    file: &ModelFile,
    _evaluator: &DampingEvaluator,
    device: usize,
) -> Result<Box<dyn DampingBackend>> {
    Ok(Box::new(Runtime::new(file, Some(device))?))
}

impl DampingBackend for Runtime {
    fn query(&self, count: usize, query: &mut Query) -> Result<()> {
        run_job(query, count, self)
    }

    fn advance(&self, count: usize, step: &mut Step) -> Result<()> {
        run_job(step, count, self)
    }
}

fn run_job<J: BlockJob>(job: &mut J, count: usize, runtime: &Runtime) -> Result<()> {
    let mut blocks =
        vec![J::create_block::<BLOCK_SIZE>(); count.min(runtime.batch_size).div_ceil(BLOCK_SIZE)];
    for batch in split_into_spans(0..count, runtime.batch_size) {
        let spans = split_into_spans(batch.start..batch.start + batch.len, BLOCK_SIZE);
        let blocks = &mut blocks[..batch.len.div_ceil(BLOCK_SIZE)];
        for (span, block) in spans.clone().zip(&mut *blocks) {
            dispatch!(Level::new(), simd => prepare_block(simd, job, span, block));
        }
        let mut pending: Vec<_> =
            spans.clone().zip(&mut *blocks).filter(|_| job.get_requested_outputs().is_some()).collect();
        while !pending.is_empty() {
            let mut lookups: Vec<_> = pending
                .iter_mut()
                .flat_map(|(span, block)| J::get_lookups(block).iter_mut().map(|lookup| (span.len, lookup)))
                .collect();
            infer_outputs(runtime, &mut lookups)?;
            pending.retain(|(_, block)| J::is_iterating(block));
            for (_, block) in &mut pending {
                dispatch!(Level::new(), simd => iterate_block(simd, job, block));
            }
        }
        for (span, block) in spans.zip(blocks) {
            dispatch!(Level::new(), simd => finish_block(simd, job, span, block));
        }
    }
    Ok(())
}

/// Fills in every output of `lookups`, in one run. Each is paired with the number of its cells.
fn infer_outputs(runtime: &Runtime, lookups: &mut [(usize, &mut Lookup<BLOCK_SIZE>)]) -> Result<()> {
    let points: Vec<[f32; 3]> = lookups
        .iter()
        .flat_map(|(cell_count, lookup)| {
            (0..*cell_count).map(|cell| [lookup.k[cell], lookup.amplitude[cell], lookup.single_t[cell]])
        })
        .collect();
    let names = lookups[0].1.list_outputs().map(|(name, _)| name);
    runtime.run(
        (points.len(), 2),
        |row, column| points[row][column],
        |row| points[row][2],
        &names,
        |index, mut values| {
            for (cell_count, lookup) in &mut *lookups {
                let block_values = values.split_off(..*cell_count).expect("the run has a row for each cell");
                lookup.list_outputs()[index].1[..*cell_count].copy_from_slice(block_values);
            }
        },
    )
}
