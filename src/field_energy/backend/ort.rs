//! The `ort` and `ort-cuda` engines: ONNX Runtime evaluates each curve in batches of times.

use ndarray::{ArrayViewMut2, Axis};

use super::FieldEnergyBackend;
use crate::Result;
use crate::field_energy::Case;
use crate::network::runtime::Runtime;
use crate::network::{ModelFile, TemperatureFamily, output};

/// A model over T in ONNX Runtime.
struct CurveRuntime {
    runtime: Runtime,
    /// 0 for a model that also runs as a table, which gives 0 where the network is negative.
    min_energy: f32,
}

impl CurveRuntime {
    fn new(file: &ModelFile, cuda_device: Option<usize>) -> Result<Self> {
        let min_energy = if file.network.is_some() { 0.0 } else { f32::MIN };
        Ok(Self { runtime: Runtime::new(file, cuda_device)?, min_energy })
    }
}

pub fn open(
    file: &ModelFile,
    _family: &TemperatureFamily,
    _device: usize,
) -> Result<Box<dyn FieldEnergyBackend>> {
    Ok(Box::new(CurveRuntime::new(file, None)?))
}

pub fn open_on_gpu(
    file: &ModelFile,
    _family: &TemperatureFamily,
    device: usize,
) -> Result<Box<dyn FieldEnergyBackend>> {
    Ok(Box::new(CurveRuntime::new(file, Some(device))?))
}

impl FieldEnergyBackend for CurveRuntime {
    fn predict(&self, cases: &[Case], times: &[f64], mut out: ArrayViewMut2<f64>) -> Result<()> {
        for (case, mut out) in cases.iter().zip(out.outer_iter_mut()) {
            let batch_size = self.runtime.batch_size;
            for (times, mut out) in
                times.chunks(batch_size).zip(out.axis_chunks_iter_mut(Axis(0), batch_size))
            {
                self.runtime.run(
                    (times.len(), 1),
                    |_, _| case.temperature as f32,
                    |row| times[row] as f32,
                    &[output::FIELD_ENERGY],
                    |_, values| {
                        out.iter_mut()
                            .zip(values)
                            .for_each(|(out, &value)| *out = value.max(self.min_energy).into())
                    },
                )?;
            }
        }
        Ok(())
    }
}
