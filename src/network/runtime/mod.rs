//! The `ort` and `ort-cuda` engines: the model's file, run by ONNX Runtime.

mod library;
mod scope;
pub(crate) mod session;
mod status;

use ndarray::Array2;

use crate::error::require;
use crate::network::ModelFile;
use crate::{Error, Result};
pub use library::set_default_runtime_path;
use session::{Optimisation, Session, SessionBuilder};

/// Batches, and the rows that are summed, are padded to a multiple of this. No value then takes a kernel's
/// scalar path, every row is aligned alike, and a cell gives the same bits in any batch.
const PADDING: usize = 16;
/// The maximum number of rows in one run on the CPU, at which each layer's values stay in the cache.
const CPU_BATCH_SIZE: usize = 256;
/// The same on a GPU, where it bounds the runtime's memory.
const GPU_BATCH_SIZE: usize = 2048;

/// A model in ONNX Runtime. Any number of threads may run it at once.
pub struct Runtime {
    session: Session,
    /// The number of rows that callers should pass to one run.
    pub batch_size: usize,
}

/// A session builder for the CUDA device with this index.
fn configure_cuda(device: usize) -> Result<SessionBuilder> {
    let describe_failure = |cause: &dyn std::fmt::Display| {
        Error::Engine(format!(
            "ONNX Runtime's CUDA provider cannot start on device {device} ({cause}): it needs a CUDA 13 driver, and `landau install-gpu` installs onnxruntime-gpu with its other libraries"
        ))
    };
    let builder = SessionBuilder::for_providers().map_err(|cause| describe_failure(&cause))?;
    // TF32 keeps ten bits of each factor, which would not agree with the CPU.
    let settings = [("device_id", &*device.to_string()), ("use_tf32", "0")];
    builder.append_cuda_provider(&settings).map_err(|cause| describe_failure(&cause))?;
    Ok(builder)
}

impl Runtime {
    /// Loads the model on the CPU, or on the CUDA device with this index. It starts no thread.
    pub fn new(file: &ModelFile, cuda_device: Option<usize>) -> Result<Self> {
        let builder = cuda_device.map_or_else(SessionBuilder::for_cpu, configure_cuda)?;
        let optimisation = if file.network.is_some() { Optimisation::Full } else { Optimisation::Basic };
        let session = builder.load_model(&file.encode_padded(PADDING)?, optimisation)?;
        Ok(Self { session, batch_size: if cuda_device.is_some() { GPU_BATCH_SIZE } else { CPU_BATCH_SIZE } })
    }

    /// Runs `row_count` paired rows, and passes each named output to `consume_output`.
    pub fn run(
        &self,
        (row_count, column_count): (usize, usize),
        branch: impl Fn(usize, usize) -> f32,
        trunk: impl Fn(usize) -> f32,
        names: &[&str],
        mut consume_output: impl FnMut(usize, &[f32]),
    ) -> Result<()> {
        let padded_row_count = row_count.next_multiple_of(PADDING);
        let branch = Array2::from_shape_fn((padded_row_count, column_count), |(row, column)| {
            branch(row.min(row_count - 1), column)
        });
        let trunk = Array2::from_shape_fn((padded_row_count, 1), |(row, _)| trunk(row.min(row_count - 1)));
        let outputs = self.session.run([branch.view(), trunk.view()], names)?;
        for (index, (name, output)) in names.iter().zip(&outputs).enumerate() {
            let values = &output.values;
            require!(
                values.len() == padded_row_count,
                Model,
                "`{name}` has the wrong shape: {} values for {padded_row_count} rows",
                values.len()
            );
            let is_finite = values.iter().all(|value| value.to_bits() << 1 < f32::INFINITY.to_bits() << 1);
            require!(is_finite, Model, "the model's `{name}` is not finite");
            consume_output(index, &values[..row_count]);
        }
        Ok(())
    }
}
