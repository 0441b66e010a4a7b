//! Buffers through which arrays in host memory are copied to the device and back.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Buffer, Gpu, Stream};
use crate::Result;

/// The maximum number of cells in one transfer.
pub const TRANSFER_CELL_COUNT: usize = 1 << 16;

/// Host and device buffers of equal sizes, and the stream that copies between them.
pub struct StagingBuffers {
    pub stream: Stream,
    pub values: Vec<f64>,
    pub device_values: Buffer<f64>,
    pub flags: Vec<u8>,
    pub device_flags: Buffer<u8>,
}

/// One set of [`StagingBuffers`], shared by a host's threads under a mutex.
pub struct Staging(Mutex<StagingBuffers>);

impl Staging {
    /// Allocates `field_count` fields and the flags of [`TRANSFER_CELL_COUNT`] cells.
    pub fn new(gpu: &Arc<Gpu>, field_count: usize) -> Result<Self> {
        let value_count = field_count * TRANSFER_CELL_COUNT;
        Ok(Self(Mutex::new(StagingBuffers {
            stream: Stream::new(gpu)?,
            values: vec![0.0; value_count],
            device_values: Buffer::new(gpu, value_count)?,
            flags: vec![0; TRANSFER_CELL_COUNT],
            device_flags: Buffer::new(gpu, TRANSFER_CELL_COUNT)?,
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, StagingBuffers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
