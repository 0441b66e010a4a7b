//! The solver on a GPU. The runs of a batch advance together in one stream, and stay on the device from
//! their first step to their last. Batches overlap, so the device works while the host prepares another.

mod batch;
mod fft_plan;
mod kernels;
mod memory_budget;

use std::cmp::Reverse;
use std::sync::Arc;

use super::layout::Layout;
use super::{Job, Precision, RunOptions, Solution};
use crate::Result;
use crate::cuda::{Compiler, Gpu};
use batch::BatchPlan;
use kernels::KernelCache;
use memory_budget::MemoryBudget;

/// The solver takes at most this fraction of the memory that is free when it opens the device.
const MAX_MEMORY_FRACTION: f64 = 0.8;
/// A batch is closed at this many points of phase space, which keep every multiprocessor busy.
const BATCH_POINTS: usize = 1 << 22;

/// A CUDA device for the solver.
pub struct Cuda {
    gpu: Arc<Gpu>,
    single: KernelCache<f32>,
    double: KernelCache<f64>,
    budget: MemoryBudget,
}

impl Cuda {
    /// Opens the device `device_index`. The kernels of each precision are compiled on first use.
    pub fn open(device_index: usize) -> Result<Self> {
        let gpu = Gpu::open(device_index)?;
        Compiler::load(&gpu)?;
        Ok(Self {
            single: KernelCache::default(),
            double: KernelCache::default(),
            budget: MemoryBudget::new((MAX_MEMORY_FRACTION * gpu.get_free_bytes()? as f64) as usize),
            gpu,
        })
    }

    /// Groups `items` into batches whose jobs have one layout and precision, each longest first.
    pub(super) fn form_batches<T>(mut items: Vec<T>, get_job: impl Fn(&T) -> Job) -> Vec<Vec<T>> {
        let get_key = |item: &T| {
            let Job { state, grid } = get_job(item);
            (Layout::new(state, &grid), grid.precision == Precision::Single)
        };
        // The largest grids come first, since they take longest and are the likeliest to be refined again.
        items.sort_by_key(|item| Reverse((get_key(item), get_job(item).grid.steps)));
        let mut batches: Vec<Vec<T>> = Vec::new();
        for item in items {
            let key @ (layout, _) = get_key(&item);
            match batches.last_mut() {
                Some(batch)
                    if get_key(&batch[0]) == key && batch.len() * layout.nx * layout.nv < BATCH_POINTS =>
                {
                    batch.push(item);
                }
                _ => batches.push(vec![item]),
            }
        }
        batches
    }

    /// Runs one batch of [`Self::form_batches`].
    pub(super) fn run_batch(&self, jobs: &[Job], options: RunOptions) -> Result<Vec<Solution>> {
        let layout = Layout::new(jobs[0].state, &jobs[0].grid);
        match jobs[0].grid.precision {
            Precision::Single => {
                BatchPlan::new(&self.gpu, &self.single, layout, options)?.run_jobs(jobs, &self.budget)
            }
            Precision::Double => {
                BatchPlan::new(&self.gpu, &self.double, layout, options)?.run_jobs(jobs, &self.budget)
            }
        }
    }
}
