//! Arrays in device memory.

use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::sys;

use super::{DeviceRepr, Gpu, Stream};
use crate::Result;

/// The address of a `T` on the device.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pointer<T>(pub u64, PhantomData<T>);

impl<T> Pointer<T> {
    pub const fn from_address(address: u64) -> Self {
        Self(address, PhantomData)
    }
}

/// An array on the device, which is freed on drop.
pub struct Buffer<T> {
    gpu: Arc<Gpu>,
    first: Pointer<T>,
    len: usize,
    /// The stream that allocated it, if any.
    stream: Option<Arc<Stream>>,
}

impl<T: DeviceRepr> Buffer<T> {
    /// Allocates `len` uninitialised values.
    pub fn new(gpu: &Arc<Gpu>, len: usize) -> Result<Self> {
        // The driver rejects an empty allocation.
        let mut address = 0;
        let bytes = len.max(1).saturating_mul(size_of::<T>());
        // SAFETY: `address` is valid for one write.
        gpu.call_driver("allocate device memory", || unsafe { sys::cuMemAlloc_v2(&mut address, bytes) })?;
        Ok(Self { gpu: gpu.clone(), first: Pointer::from_address(address), len, stream: None })
    }

    /// Like [`Self::new`], for use in `stream` alone. Freeing it does not wait for other streams' work.
    #[cfg(feature = "solver")]
    pub fn allocate_in_stream(stream: &Arc<Stream>, len: usize) -> Result<Self> {
        let mut address = 0;
        let bytes = len.max(1).saturating_mul(size_of::<T>());
        // SAFETY: `address` is valid for one write.
        let allocate = || unsafe { sys::cuMemAllocAsync(&mut address, bytes, stream.as_raw().cast()) };
        stream.gpu.call_driver("allocate device memory", allocate)?;
        Ok(Self {
            gpu: stream.gpu.clone(),
            first: Pointer::from_address(address),
            len,
            stream: Some(stream.clone()),
        })
    }

    /// A copy of `values`, for use in `stream` alone.
    #[cfg(feature = "solver")]
    pub fn upload_in_stream(stream: &Arc<Stream>, values: &[T]) -> Result<Self> {
        let buffer = Self::allocate_in_stream(stream, values.len())?;
        buffer.write(stream, 0, values).map(|()| buffer)
    }

    /// A copy of `values`, ready for any stream.
    pub fn from_slice(gpu: &Arc<Gpu>, stream: &Stream, values: &[T]) -> Result<Self> {
        let buffer = Self::new(gpu, values.len())?;
        buffer.write(stream, 0, values)?;
        Ok(buffer)
    }

    /// The address of element `start`. It panics unless `count` elements from there are in bounds.
    pub fn get_range_pointer(&self, start: usize, count: usize) -> Pointer<T> {
        assert!(start <= self.len && count <= self.len - start);
        Pointer::from_address(self.first.0 + (start * size_of::<T>()) as u64)
    }

    pub fn as_pointer(&self) -> Pointer<T> {
        self.first
    }

    /// Copies `values` to the elements from `start` on, and waits for the stream.
    pub fn write(&self, stream: &Stream, start: usize, values: &[T]) -> Result<()> {
        let address = self.get_range_pointer(start, values.len()).0;
        // SAFETY: both ranges are in bounds, and the copy ends before the borrow.
        self.gpu.call_driver("copy to the device", || unsafe {
            sys::cuMemcpyHtoDAsync_v2(
                address,
                values.as_ptr().cast(),
                size_of_val(values),
                stream.as_raw().cast(),
            )
        })?;
        stream.synchronize()
    }

    /// Waits for the stream, and copies the values from `start` on into `out`.
    pub fn read(&self, stream: &Stream, start: usize, out: &mut [T]) -> Result<()> {
        let address = self.get_range_pointer(start, out.len()).0;
        if out.is_empty() {
            return stream.synchronize();
        }
        // SAFETY: both ranges are in bounds, every bit pattern is a valid `T`, and the copy ends before the borrow.
        self.gpu.call_driver("copy from the device", || unsafe {
            sys::cuMemcpyDtoHAsync_v2(
                out.as_mut_ptr().cast(),
                address,
                size_of_val(out),
                stream.as_raw().cast(),
            )
        })?;
        stream.synchronize()
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: nothing else owns the allocation.
        let _ = self.gpu.call_driver("free device memory", || unsafe {
            match &self.stream {
                Some(stream) => sys::cuMemFreeAsync(self.first.0, stream.as_raw().cast()),
                None => sys::cuMemFree_v2(self.first.0),
            }
        });
    }
}
