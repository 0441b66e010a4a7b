//! Loads kernels and launches them.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys;

use super::{Compiler, DeviceRepr, Gpu, RawStream, Source};
use crate::Result;
use crate::error::require;

/// The threads in every block.
pub const THREADS: usize = 256;

/// A compiled source, on the device.
pub struct Module {
    gpu: Arc<Gpu>,
    handle: sys::CUmodule,
}

/// A kernel, whose one argument is an `A`.
pub struct Kernel<A> {
    module: Arc<Module>,
    handle: sys::CUfunction,
    argument: PhantomData<fn(A)>,
}

// SAFETY: the driver's calls and handles are thread safe.
unsafe impl Send for Module {}
// SAFETY: the driver's calls and handles are thread safe.
unsafe impl Sync for Module {}
// SAFETY: the driver's calls and handles are thread safe.
unsafe impl<A> Send for Kernel<A> {}
// SAFETY: the driver's calls and handles are thread safe.
unsafe impl<A> Sync for Kernel<A> {}

impl Module {
    pub fn new(gpu: &Arc<Gpu>, source: &Source) -> Result<Arc<Self>> {
        let image = Compiler::load(gpu)?.compile_cubin(source.as_str())?;
        let mut handle = null_mut();
        // SAFETY: the image is a complete cubin, which the driver copies.
        gpu.call_driver("load the kernels", || unsafe {
            sys::cuModuleLoadData(&mut handle, image.as_ptr().cast())
        })?;
        Ok(Arc::new(Self { gpu: gpu.clone(), handle }))
    }

    /// The kernel of this name. It may request all the shared memory that the device has.
    pub fn get_kernel<A: DeviceRepr>(self: &Arc<Self>, name: &CStr) -> Result<Kernel<A>> {
        let gpu = &self.gpu;
        let mut handle = null_mut();
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the module is loaded, and no kernel has static shared memory, which would lower the limit.
        unsafe {
            gpu.call_driver("find a kernel", || {
                sys::cuModuleGetFunction(&mut handle, self.handle, name.as_ptr())
            })?;
            gpu.call_driver("set up a kernel", || {
                sys::cuFuncSetAttribute(handle, limit, gpu.shared_bytes as i32)
            })?;
        }
        Ok(Kernel { module: self.clone(), handle, argument: PhantomData })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: every kernel held this module, and synchronizing completes those still in a host's streams.
        unsafe {
            let _ = self.gpu.call_driver("synchronize the context", || sys::cuCtxSynchronize());
            let _ = self.gpu.call_driver("unload the kernels", || sys::cuModuleUnload(self.handle));
        }
    }
}

impl<A: DeviceRepr> Kernel<A> {
    /// Queues `block_count` blocks of [`THREADS`], each with `shared_bytes` of shared memory.
    ///
    /// # Safety
    /// The stream must be of this device's primary context. The kernel must take an `A`, and the
    /// arrays that it points to must be large enough for the blocks and stay valid until it has run.
    pub unsafe fn launch(
        &self,
        stream: RawStream,
        block_count: usize,
        shared_bytes: usize,
        argument: &A,
    ) -> Result<()> {
        require!(
            block_count <= i32::MAX as usize,
            Limit,
            "{block_count} blocks are over the limit of {} for one CUDA launch",
            i32::MAX
        );
        if block_count == 0 {
            return Ok(());
        }
        let mut arguments = [std::ptr::from_ref(argument).cast_mut().cast()];
        let [block_count, thread_count, shared] =
            [block_count, THREADS, shared_bytes].map(|count| count as u32);
        // SAFETY: the caller guarantees that `stream` and the arrays in `argument` are valid. The driver copies
        // `argument` before it returns.
        self.module.gpu.call_driver("launch a kernel", || unsafe {
            let stream = stream.cast();
            let arguments = arguments.as_mut_ptr();
            sys::cuLaunchKernel(
                self.handle,
                block_count,
                1,
                1,
                thread_count,
                1,
                1,
                shared,
                stream,
                arguments,
                null_mut(),
            )
        })
    }
}
