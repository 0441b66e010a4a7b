//! A device's primary context, which is the one that the CUDA runtime uses, and its streams.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::RawStream;
use crate::error::require;
use crate::{Error, Result};

/// The variables in which launchers store a process's rank on its node. Slurm's is last, since `mpirun` inherits it.
const LOCAL_RANK_VARIABLES: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// An open device.
pub struct Gpu {
    device: sys::CUdevice,
    context: sys::CUcontext,
    /// The major version of CUDA that the driver supports, such as 13.
    pub driver_major_version: i32,
    /// The compute capability, such as 90.
    pub architecture: i32,
    /// The maximum shared memory of a block, in bytes.
    pub shared_bytes: usize,
    /// Whether kernels can read pageable host memory.
    pub reads_host_memory: bool,
}

// SAFETY: the driver's calls and handles are thread safe.
unsafe impl Send for Gpu {}
// SAFETY: the driver's calls and handles are thread safe.
unsafe impl Sync for Gpu {}

fn describe_status(status: CUresult) -> String {
    let error = DriverError(status);
    format!("{status:?}: {}", error.error_string().map_or("unknown".into(), CStr::to_string_lossy))
}

fn check_status(action: &str, status: CUresult) -> Result<()> {
    require!(
        status == CUresult::CUDA_SUCCESS,
        Engine,
        "CUDA failed to {action} ({})",
        describe_status(status)
    );
    Ok(())
}

/// Initialises the driver, and counts the devices that `CUDA_VISIBLE_DEVICES` selects.
fn count_devices() -> Result<usize> {
    // SAFETY: no call is made until the library is known to load, and only `count` is written.
    unsafe {
        require!(
            sys::is_culib_present(),
            Engine,
            "cannot load the CUDA driver, libcuda.so.1: it needs an NVIDIA GPU; install NVIDIA's driver"
        );
        let status = sys::cuInit(0);
        require!(
            status == CUresult::CUDA_SUCCESS,
            Engine,
            "the CUDA driver cannot start ({}): install an NVIDIA GPU with a matching driver, and check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
            describe_status(status)
        );
        let mut count = 0;
        check_status("count the devices", sys::cuDeviceGetCount(&mut count))?;
        Ok(count as usize)
    }
}

/// This process's rank on its node, modulo the number of visible devices. It is 0 outside a launcher.
pub fn select_default_device() -> Result<usize> {
    let read_variable = |name: &&'static str| Some((*name, std::env::var(name).ok()?));
    let Some((name, value)) = LOCAL_RANK_VARIABLES.iter().find_map(read_variable) else { return Ok(0) };
    let local_rank: usize = (value.trim().parse())
        .map_err(|_| Error::Input(format!("{name} = `{value}` is not a rank: name the CUDA device")))?;
    Ok(local_rank % count_devices()?.max(1))
}

impl Gpu {
    /// Opens the device `device_index`, as `CUDA_VISIBLE_DEVICES` counts them.
    pub fn open(device_index: usize) -> Result<Arc<Self>> {
        let device_count = count_devices()?;
        require!(
            device_index < device_count,
            Engine,
            "there is no CUDA device {device_index}: the driver sees {device_count}, numbered from 0"
        );
        // SAFETY: the driver has started, and each call writes only to the local variable that it is given.
        unsafe {
            let mut device = 0;
            let mut driver_version = 0;
            let mut context = null_mut();
            check_status("find the device", sys::cuDeviceGet(&mut device, device_index as i32))?;
            check_status("query the driver version", sys::cuDriverGetVersion(&mut driver_version))?;
            let attribute = |name| {
                let mut value = 0;
                check_status("query a device attribute", sys::cuDeviceGetAttribute(&mut value, name, device))
                    .map(|()| value)
            };
            let architecture = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            let shared_bytes =
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize;
            let reads_host_memory = attribute(Attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)? != 0;
            check_status("open the device", sys::cuDevicePrimaryCtxRetain(&mut context, device))?;
            Ok(Arc::new(Self {
                device,
                context,
                driver_major_version: driver_version / 1000,
                architecture,
                shared_bytes,
                reads_host_memory,
            }))
        }
    }

    /// Makes one call to the driver in this device's context, and restores the thread's previous context.
    pub(super) fn call_driver(&self, action: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        // SAFETY: the context is retained for as long as `self` lives.
        check_status(action, unsafe { sys::cuCtxPushCurrent_v2(self.context) })?;
        let status = call();
        // SAFETY: this pops what was just pushed.
        let pop_status = unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
        check_status(action, status).and(check_status(action, pop_status))
    }

    /// The bytes of device memory that are free now.
    #[cfg(feature = "solver")]
    pub fn get_free_bytes(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are valid for one write.
        self.call_driver("query the free memory", || unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) })?;
        Ok(free)
    }

    /// Whether a kernel on this device can use the byte at `address`.
    pub fn can_access(&self, address: u64) -> bool {
        let mut mapped = 0u64;
        let attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
        // SAFETY: the attribute is one pointer, and the address is only looked up.
        let look_up = || unsafe { sys::cuPointerGetAttribute((&raw mut mapped).cast(), attribute, address) };
        self.reads_host_memory
            || (self.call_driver("look up an address", look_up).is_ok() && mapped == address)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: this balances the retain in `open`; whatever used the context held this `Gpu`.
        unsafe { sys::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

/// An owned stream, which does not synchronize with the host's default stream.
pub struct Stream {
    pub(super) gpu: Arc<Gpu>,
    handle: sys::CUstream,
}

// SAFETY: the driver's calls and handles are thread safe.
unsafe impl Send for Stream {}
// SAFETY: the driver's calls and handles are thread safe.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let mut handle = null_mut();
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: `handle` is valid for one write.
        gpu.call_driver("create a stream", || unsafe { sys::cuStreamCreate(&mut handle, flags) })?;
        Ok(Self { gpu: gpu.clone(), handle })
    }

    pub fn as_raw(&self) -> RawStream {
        self.handle.cast()
    }

    /// Waits for everything in the stream, and reports a kernel's failure.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        self.gpu.call_driver("synchronize a stream", || unsafe { sys::cuStreamSynchronize(self.handle) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Memory that is freed in the stream becomes available only once the stream has reached that point.
        let _ = self.synchronize();
        // SAFETY: nothing else owns the stream.
        let _ = self.gpu.call_driver("destroy a stream", || unsafe { sys::cuStreamDestroy_v2(self.handle) });
    }
}
