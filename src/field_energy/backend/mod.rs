//! The interface that an engine implements for models over T, and one module for each implementation.

pub mod cuda;
pub mod ort;
pub mod table;

use std::panic::{RefUnwindSafe, UnwindSafe};

use ndarray::ArrayViewMut2;

use super::Case;
use crate::cuda::RawStream;
use crate::cuda::validation::reject_device_arrays;
use crate::network::{ModelFile, TemperatureFamily};
use crate::{DeviceStrided, DeviceStridedMut, Result};

/// Starts a backend for the model in `file`. A CPU backend ignores `device`.
pub type OpenBackend =
    fn(file: &ModelFile, family: &TemperatureFamily, device: usize) -> Result<Box<dyn FieldEnergyBackend>>;

/// Evaluates W(t) of a model over T.
pub trait FieldEnergyBackend: Send + Sync + UnwindSafe + RefUnwindSafe {
    /// Writes W at `times` into one contiguous row of `out` for each case. The inputs are in range.
    fn predict(&self, cases: &[Case], times: &[f64], out: ArrayViewMut2<f64>) -> Result<()>;

    /// Queues W for contiguous arrays in device memory.
    ///
    /// # Safety
    /// `stream` must be null or of the device's primary context. The arrays must stay valid until
    /// `stream` has run the call.
    unsafe fn predict_on_device(
        &self,
        _temperatures: DeviceStrided,
        _times: DeviceStrided,
        _out: &mut DeviceStridedMut,
        _stream: RawStream,
    ) -> Result<()> {
        reject_device_arrays()
    }
}
