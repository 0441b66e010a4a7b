//! Runs the solver on threads of its own, while the calling thread waits for Ctrl-C.
//!
//! Rayon's global pool is never started: a forked child would inherit it without its threads, and hang.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};

use landau::Error;
use landau::kinetic::{Accuracy, Device, Grid, Recording, RunOptions, Solution, Solver};
use landau::plasma::Problem;
use pyo3::prelude::*;
use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::call::{SIGNAL_INTERVAL, check_signals, convert_error};

/// One kinetic run.
pub struct Request {
    pub problem: Problem,
    pub accuracy: Accuracy,
    pub recording: Recording,
    pub device: String,
    /// 0 selects one thread for each core.
    pub thread_count: usize,
}

impl Request {
    /// Solves the problem without the GIL, and returns what `finish` makes of the solution.
    ///
    /// Ctrl-C raises at once, and the run ends after its current time step.
    pub fn run<T: Send + 'static>(
        self,
        py: Python<'_>,
        finish: impl FnOnce(&Solution) -> landau::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let is_cancelled = Arc::new(AtomicBool::new(false));
        // The worker sends nothing: its end, or its panic, disconnects the channel.
        let (sender, receiver) = mpsc::channel::<()>();
        let worker = std::thread::Builder::new().spawn({
            let is_cancelled = is_cancelled.clone();
            move || {
                let _sender = sender;
                ThreadPoolBuilder::new()
                    .num_threads(self.thread_count)
                    .build_scoped(ThreadBuilder::run, |pool| {
                        pool.install(|| finish(&self.solve(&is_cancelled)?))
                    })
                    .map_err(|cause| Error::Engine(format!("cannot start the solver's threads: {cause}")))?
            }
        })?;
        py.detach(move || {
            while receiver.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                check_signals().inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))?;
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(convert_error)
        })
    }

    fn solve(&self, is_cancelled: &AtomicBool) -> landau::Result<Solution> {
        let device: Device = self.device.parse()?;
        let on_step = |_: &Grid, _| match is_cancelled.load(Ordering::Relaxed) {
            true => Err(Error::Engine("the run was cancelled".into())),
            false => Ok(()),
        };
        let options = RunOptions { recording: self.recording, on_step: &on_step, is_pool_exclusive: true };
        let solver = Solver { device: &device, accuracy: self.accuracy, options };
        Ok(solver.solve_all(std::slice::from_ref(&self.problem))?.remove(0))
    }
}
