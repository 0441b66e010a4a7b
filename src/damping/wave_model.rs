//! A wave model on one backend. Validates each call's arguments, then dispatches it once.

use super::advance::{Step, validate_step};
use super::backend::{DampingBackend, OpenBackend};
use super::evaluator::DampingEvaluator;
use super::query::Query;
use super::{Cells, DampingArrays, StepArrays, StepCells, WaveStates};
use crate::cuda::RawStream;
use crate::network::{ModelFile, WaveFamily};
use crate::{Device, Result, Units};

/// The calls of a model over wavenumber and amplitude. The caller holds the floating-point guard.
pub struct WaveModel {
    pub evaluator: DampingEvaluator,
    backend: Box<dyn DampingBackend>,
}

impl WaveModel {
    pub fn new(
        file: &ModelFile,
        family: WaveFamily,
        units: Units,
        open_backend: OpenBackend,
        device: usize,
    ) -> Result<Self> {
        let evaluator = DampingEvaluator::new(family, units)?;
        Ok(Self { backend: open_backend(file, &evaluator, device)?, evaluator })
    }

    #[inline]
    pub fn query(&self, count: usize, cells: &Cells, out: &mut DampingArrays) -> Result<()> {
        cells.expect_count(count)?;
        out.expect_count(count)?;
        self.backend.query(count, &mut Query { evaluator: &self.evaluator, cells, out })
    }

    #[inline]
    pub fn advance(
        &self,
        count: usize,
        time_step: f64,
        cells: &StepCells,
        states: &mut WaveStates,
        out: &mut StepArrays,
    ) -> Result<()> {
        let time_step = validate_step(count, time_step, cells, states, out)?;
        self.backend.advance(count, &mut Step { evaluator: &self.evaluator, time_step, cells, states, out })
    }

    /// # Safety
    /// As for [`DampingBackend::query_on_device`].
    pub unsafe fn query_on_device(
        &self,
        count: usize,
        cells: &Cells<Device>,
        out: &mut DampingArrays<Device>,
        stream: RawStream,
    ) -> Result<()> {
        cells.expect_count(count)?;
        out.expect_count(count)?;
        // SAFETY: the arrays hold `count` cells, and the caller guarantees `stream` and their lifetime.
        unsafe { self.backend.query_on_device(count, cells, out, stream) }
    }

    /// # Safety
    /// As for [`DampingBackend::query_on_device`].
    pub unsafe fn advance_on_device(
        &self,
        count: usize,
        time_step: f64,
        cells: &StepCells<Device>,
        states: &mut WaveStates<Device>,
        out: &mut StepArrays<Device>,
        stream: RawStream,
    ) -> Result<()> {
        let time_step = validate_step(count, time_step, cells, states, out)?;
        // SAFETY: the arrays hold `count` cells, and the caller guarantees `stream` and their lifetime.
        unsafe { self.backend.advance_on_device(count, time_step, cells, states, out, stream) }
    }
}
