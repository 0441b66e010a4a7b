//! Distributes chunks of work over a host's threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::host::FpEnvironmentGuard;

/// Calls the task once for each index below the given count, on any threads, and returns when all have finished.
pub type ParallelFor<'a> = dyn Fn(usize, &(dyn Fn(usize) + Sync)) + 'a;

/// Locks scratch memory, whose contents a panic cannot invalidate.
pub fn lock_scratch<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A host's threads, and the work arrays of each task.
pub struct TaskPool<'a, B> {
    pub parallel_for: Option<&'a ParallelFor<'a>>,
    pub buffers: &'a [Mutex<B>],
}

impl<B: Send> TaskPool<'_, B> {
    /// Calls `process` exactly once for each item, whichever tasks the host runs: they share one queue.
    pub fn process_items<I: Iterator + Send>(&self, items: I, process: impl Fn(I::Item, &mut B) + Sync) {
        let queue = Mutex::new(items.fuse());
        let buffers = self.buffers;
        let take_item = || lock_scratch(&queue).next();
        let run_task = |task_index: usize| {
            let _guard = FpEnvironmentGuard::new();
            let mut buffers = lock_scratch(&buffers[task_index % buffers.len()]);
            while let Some(item) = take_item() {
                process(item, &mut buffers);
            }
        };
        if let Some(parallel_for) = self.parallel_for {
            parallel_for(buffers.len(), &run_task);
        }
        run_task(0);
    }
}
