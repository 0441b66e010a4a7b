//! The interface that an engine implements for wave models, and one module for each implementation.

pub mod cuda;
pub mod ort;
pub mod table;

use std::panic::{RefUnwindSafe, UnwindSafe};

use super::advance::Step;
use super::evaluator::DampingEvaluator;
use super::query::Query;
use super::{Cells, DampingArrays, StepArrays, StepCells, WaveStates};
use crate::cuda::RawStream;
use crate::cuda::validation::reject_device_arrays;
use crate::network::ModelFile;
use crate::{Device, Result};

/// Starts a backend for the wave model in `file`. A CPU backend ignores `device`.
pub type OpenBackend =
    fn(file: &ModelFile, evaluator: &DampingEvaluator, device: usize) -> Result<Box<dyn DampingBackend>>;

/// Executes whole calls, whose arrays are known to hold `count` cells.
///
/// A CPU backend only evaluates the network: it runs [`Query`] and [`Step`] through the stages in
/// [`blocks`](super::blocks), and fills in their lookups.
pub trait DampingBackend: Send + Sync + UnwindSafe + RefUnwindSafe {
    fn query(&self, count: usize, query: &mut Query) -> Result<()>;

    fn advance(&self, count: usize, step: &mut Step) -> Result<()>;

    /// Queues a query on arrays in device memory.
    ///
    /// # Safety
    /// `stream` must be null or of the device's primary context. The arrays must hold `count` cells
    /// and stay valid until `stream` has run the call.
    unsafe fn query_on_device(
        &self,
        _count: usize,
        _cells: &Cells<Device>,
        _out: &mut DampingArrays<Device>,
        _stream: RawStream,
    ) -> Result<()> {
        reject_device_arrays()
    }

    /// Queues a time step on arrays in device memory.
    ///
    /// # Safety
    /// As for [`Self::query_on_device`].
    unsafe fn advance_on_device(
        &self,
        _count: usize,
        _time_step: f64,
        _cells: &StepCells<Device>,
        _states: &mut WaveStates<Device>,
        _out: &mut StepArrays<Device>,
        _stream: RawStream,
    ) -> Result<()> {
        reject_device_arrays()
    }
}
