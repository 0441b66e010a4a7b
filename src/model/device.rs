//! A model's calls on arrays in device memory.

use super::ModelKind;
use crate::cuda::RawStream;
use crate::error::require;
use crate::host::FpEnvironmentGuard;
use crate::{
    Cells, DampingArrays, Device, DeviceStrided, DeviceStridedMut, Engine, Error, Model, Result, StepArrays,
    StepCells, WaveStates,
};

/// These calls need the `cuda` engine. Each queues one kernel in `stream` and returns, with no copy,
/// allocation or wait. Make their views with `from_raw` of [`DeviceStrided`] and [`DeviceStridedMut`].
impl Model {
    /// [`Self::query`] on the device.
    ///
    /// # Safety
    /// The stream must be null or of the device's primary context, which the CUDA runtime uses. The
    /// arrays must stay valid until the stream has run the call.
    pub unsafe fn query_on_device(
        &self,
        count: usize,
        cells: &Cells<Device>,
        out: &mut DampingArrays<Device>,
        stream: RawStream,
    ) -> Result<()> {
        let _fp_guard = FpEnvironmentGuard::new();
        self.require_cuda_engine()?;
        let model = self.get_wave_model()?;
        // SAFETY: the caller guarantees that `stream` and the arrays stay valid until the kernel has run.
        unsafe { model.query_on_device(count, cells, out, stream) }
    }

    /// [`Self::advance`] on the device.
    ///
    /// # Safety
    /// As for [`Self::query_on_device`].
    pub unsafe fn advance_on_device(
        &self,
        count: usize,
        time_step: f64,
        cells: &StepCells<Device>,
        states: &mut WaveStates<Device>,
        out: &mut StepArrays<Device>,
        stream: RawStream,
    ) -> Result<()> {
        let _fp_guard = FpEnvironmentGuard::new();
        self.require_cuda_engine()?;
        let model = self.get_wave_model()?;
        // SAFETY: the caller guarantees that `stream` and the arrays stay valid until the kernel has run.
        unsafe { model.advance_on_device(count, time_step, cells, states, out, stream) }
    }

    /// [`Self::predict_into`] on the device, for a model over T and arrays of stride 1.
    /// A temperature or a time outside the model's range gives NaN.
    ///
    /// # Safety
    /// As for [`Self::query_on_device`].
    pub unsafe fn predict_on_device(
        &self,
        temperatures: DeviceStrided,
        times: DeviceStrided,
        field_energy: &mut DeviceStridedMut,
        stream: RawStream,
    ) -> Result<()> {
        let _fp_guard = FpEnvironmentGuard::new();
        self.require_cuda_engine()?;
        let ModelKind::Temperature(model) = &self.kind else {
            return Err(Error::Model(format!(
                "the model `{}` is not over temperature: query its `field_energy_density` on the device",
                self.file().metadata.name
            )));
        };
        // SAFETY: the caller guarantees that `stream` and the arrays stay valid until the kernel has run.
        unsafe { model.backend.predict_on_device(temperatures, times, field_energy, stream) }
    }

    fn require_cuda_engine(&self) -> Result<()> {
        let engine = self.engine();
        require!(
            engine == Engine::Cuda,
            Engine,
            "device arrays need the `cuda` engine, but the model is open on `{engine}`"
        );
        Ok(())
    }
}
