//! Validates a host's device arrays before a launch. A kernel fault would end the host's CUDA context.

use super::Gpu;
use crate::error::require;
use crate::{DeviceStrided, Error, Result};

/// The result of a call on device arrays in a backend that only reads host memory.
pub fn reject_device_arrays() -> Result<()> {
    Err(Error::Engine("device arrays need the `cuda` engine".into()))
}

/// Fails unless the first and the last of the `count` values of `view` are accessible from `gpu`.
pub fn check_device_array<T: Copy>(
    gpu: &Gpu,
    name: &str,
    view: DeviceStrided<T>,
    count: usize,
) -> Result<()> {
    let first = view.address();
    let byte_offset = (count as isize - 1).wrapping_mul(view.stride()).wrapping_mul(size_of::<T>() as isize);
    let last = first.wrapping_add_signed(byte_offset as i64);
    require!(
        count == 0 || (gpu.can_access(first) && gpu.can_access(last)),
        Input,
        "`{name}` is not all in memory that the GPU can reach: allocate it with cudaMalloc, even for stride 0"
    );
    Ok(())
}
