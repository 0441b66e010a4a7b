//! The driver and NVRTC wrappers of the CUDA solver and the `cuda` engine.
//!
//! The driver and NVRTC are loaded when a device is first opened, so that building needs neither.
//! This module calls cudarc's bindings directly: its safe layer leaves its own context current on
//! the calling thread, which belongs to the host.

mod compiler;
mod device;
mod kernel;
mod memory;
#[doc(hidden)]
pub mod packages;
mod source;
pub(crate) mod spline;
pub(crate) mod staging;
pub(crate) mod validation;

pub(crate) use compiler::Compiler;
pub use device::select_default_device;
pub(crate) use device::{Gpu, Stream};
pub(crate) use kernel::{Kernel, Module, THREADS};
pub(crate) use memory::{Buffer, Pointer};
pub(crate) use source::{DeviceRepr, Source, shared_struct};

/// A host's `cudaStream_t` or `CUstream`. Null is the default stream.
pub type RawStream = *mut std::ffi::c_void;
