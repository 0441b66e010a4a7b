//! Finds and loads ONNX Runtime, and creates its environment.
//!
//! A loaded runtime has one environment, whose logger and thread pools are those of its first creator. The
//! `ort` crate adds process-wide state of its own. To leave both to the host, the engine calls the C API
//! directly, in a private copy of the library.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ort::sys::{OrtApi, OrtApiBase, OrtEnv, OrtLoggingLevel};

use super::scope::CallScope;
use super::status::call;
use crate::cuda::packages;
use crate::error::require;
use crate::host::installation::{find_containing_file, list_private_directories, load_library};
use crate::{Error, Result};

const LIBRARY: &str = "libonnxruntime.so";
const CUDA_PROVIDER: &str = "libonnxruntime_providers_cuda.so";
/// The C API of ONNX Runtime 1.17, which has every function that the engine calls.
const API_VERSION: u32 = 17;
/// From version 1.29 on, Microsoft's builds upload telemetry unless this variable is 1.
const TELEMETRY_VARIABLE: &str = "ORT_DISABLE_TELEMETRY";
const FIRST_WITH_TELEMETRY: (u32, u32) = (1, 29);

/// Locked only in a [`CallScope`], so that a forked child never inherits the lock.
static DEFAULT_PATH: Mutex<Option<PathBuf>> = Mutex::new(None);

/// Which instance of the library a session runs in.
#[derive(Clone, Copy)]
pub(super) enum Instance {
    /// A copy that the host cannot reach. Where the system allows no copy, this is `Shared`.
    Private,
    /// The file itself, which the host may load too. Only it can find the providers in its directory.
    Shared,
}

/// A loaded runtime and its environment. Both last until the process exits.
#[derive(Clone, Copy)]
pub(super) struct Environment {
    pub api: &'static OrtApi,
    pub handle: *const OrtEnv,
}

// SAFETY: an `OrtEnv` is thread-safe.
unsafe impl Send for Environment {}

impl Environment {
    /// Creates the environment on first use. A failure is not cached, so the host may fix it and retry.
    pub fn get(instance: Instance) -> Result<Self> {
        static ENVIRONMENTS: Mutex<[Option<Environment>; 2]> = Mutex::new([None; 2]);
        let _scope = CallScope::enter();
        let slot = &mut ENVIRONMENTS.lock().unwrap_or_else(PoisonError::into_inner)[instance as usize];
        match *slot {
            Some(environment) => Ok(environment),
            None => Ok(*slot.insert(Self::create(instance)?)),
        }
    }

    fn create(instance: Instance) -> Result<Self> {
        let (shared_api, private_api) = match instance {
            Instance::Private => {
                // Loading the file first also resolves its dependencies, and keeps its soname from naming the copy.
                let shared_api = load_api(&find_library())?;
                (shared_api, load_private_copy(shared_api))
            }
            Instance::Shared => {
                load_provider_dependencies();
                (load_api(&find_cuda_library())?, None)
            }
        };
        // A host that joins the shared environment later inherits its logger, which must report errors.
        let (api, log_level) = match private_api {
            Some(api) => (api, OrtLoggingLevel::ORT_LOGGING_LEVEL_FATAL),
            None => (shared_api, OrtLoggingLevel::ORT_LOGGING_LEVEL_ERROR),
        };
        let mut handle = std::ptr::null_mut();
        // SAFETY: the name is a C string, and `handle` is valid once the first call succeeds.
        unsafe {
            call!(api, CreateEnv(log_level, c"landau".as_ptr(), &mut handle))?;
            call!(api, DisableTelemetryEvents(handle))?;
        }
        Ok(Self { api, handle })
    }
}

/// Selects ONNX Runtime's library where `ORT_DYLIB_PATH` is not set. It does not replace one that is loaded.
pub fn set_default_runtime_path(path: PathBuf) {
    let _scope = CallScope::enter();
    *DEFAULT_PATH.lock().unwrap_or_else(PoisonError::into_inner) = Some(path);
}

/// `ORT_DYLIB_PATH`, or else [`DEFAULT_PATH`], the copy from `make install` or `landau install-gpu`, or the system's.
fn find_library() -> PathBuf {
    let default_path = || DEFAULT_PATH.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let installed_path =
        || list_private_directories().map(|directory| directory.join(LIBRARY)).find(|path| path.exists());
    let path = read_configured_path().or_else(default_path).or_else(installed_path).or_else(find_gpu_package);
    path.unwrap_or_else(|| LIBRARY.into())
}

/// Like [`find_library`], but it prefers a library that has the CUDA provider.
fn find_cuda_library() -> PathBuf {
    let has_provider = |path: &PathBuf| path.with_file_name(CUDA_PROVIDER).exists();
    read_configured_path().filter(has_provider).or_else(find_gpu_package).unwrap_or_else(find_library)
}

fn read_configured_path() -> Option<PathBuf> {
    std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn find_gpu_package() -> Option<PathBuf> {
    packages::find_file(format!("onnxruntime/capi/{LIBRARY}.{}", packages::ONNX_RUNTIME_VERSION))
}

/// Permanently loads the installed libraries that the CUDA provider needs and the loader does not find, so that
/// their sonames resolve. If one fails to load, the provider's own error names it.
fn load_provider_dependencies() {
    for relative_path in packages::PROVIDER_DEPENDENCIES.iter().flat_map(|package| package.libraries) {
        let soname = Path::new(relative_path).file_name().map(PathBuf::from);
        let mut paths = soname.into_iter().chain(packages::find_file(relative_path));
        // SAFETY: these are NVIDIA's libraries, which the provider would load itself.
        std::mem::forget(paths.find_map(|path| unsafe { load_library(path) }.ok()));
    }
}

/// Loads the library at `path` permanently. The version check and the result come from the same handle.
fn load_api(path: &Path) -> Result<&'static OrtApi> {
    let load_error = |cause: String| {
        Error::Engine(format!(
            "cannot load ONNX Runtime ({cause}): install it, such as by `pip install onnxruntime==1.28.0`, and set ORT_DYLIB_PATH to its libonnxruntime.so"
        ))
    };
    // SAFETY: this is the library that the user named as ONNX Runtime, and loading it starts no thread.
    let library = unsafe { load_library(path) }.map_err(load_error)?;
    // SAFETY: every ONNX Runtime has this function, whose result and version string are static.
    let (base, version) = unsafe {
        let get_base = library.get::<unsafe extern "C" fn() -> *const OrtApiBase>(b"OrtGetApiBase");
        let base = &*get_base.map_err(|_| load_error(format!("{} is another library", path.display())))?();
        (base, CStr::from_ptr((base.GetVersionString)()).to_string_lossy())
    };
    check_telemetry(&version, std::env::var(TELEMETRY_VARIABLE).ok().as_deref())?;
    // An older runtime would print a message from `GetApi`.
    let is_supported = parse_version(&version) >= (1, API_VERSION);
    // SAFETY: the table is static or null, and the library is never unloaded once it is returned.
    let api = is_supported.then(|| unsafe { (base.GetApi)(API_VERSION).as_ref() }).flatten();
    let api = api.ok_or_else(|| {
        load_error(format!("{} is version {version}, older than 1.{API_VERSION}", path.display()))
    })?;
    std::mem::forget(library);
    Ok(api)
}

/// Loads the file behind `api` again, from anonymous memory: the loader maps each file only once.
fn load_private_copy(api: &OrtApi) -> Option<&'static OrtApi> {
    let mut source = File::open(find_containing_file(api.CreateEnv as *const c_void)?).ok()?;
    let mut size_limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `size_limit` is valid for one write.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut size_limit) };
    // Writing past the limit would kill the host with SIGXFSZ.
    if source.metadata().ok()?.len() > size_limit.rlim_cur {
        return None;
    }
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    let mut copy = unsafe {
        let descriptor = libc::memfd_create(c"landau/libonnxruntime.so".as_ptr(), libc::MFD_CLOEXEC);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor))?
    };
    std::io::copy(&mut source, &mut copy).ok()?;
    // With the process id, a debugger that follows this path does not open a descriptor of its own.
    let api = load_api(format!("/proc/{}/fd/{}", read_proc_id()?, copy.as_raw_fd()).as_ref()).ok()?;
    // The loader identifies the copy by that path, so the descriptor's number must not be reused.
    std::mem::forget(copy);
    Some(api)
}

/// This process's id in `/proc`, which may belong to another PID namespace.
fn read_proc_id() -> Option<String> {
    std::fs::read_link("/proc/self").ok()?.into_os_string().into_string().ok()
}

/// The major and minor numbers. One that cannot be parsed counts as the latest.
fn parse_version(version: &str) -> (u32, u32) {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(u32::MAX));
    (numbers.next().unwrap_or(u32::MAX), numbers.next().unwrap_or(u32::MAX))
}

fn check_telemetry(version: &str, variable_value: Option<&str>) -> Result<()> {
    require!(
        parse_version(version) < FIRST_WITH_TELEMETRY || variable_value == Some("1"),
        Engine,
        "ONNX Runtime {version} may upload telemetry: set {TELEMETRY_VARIABLE}=1 before the program starts, or use version 1.28"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn check_telemetry_rejects_versions_that_upload() {
        assert!(check_telemetry("1.28.0", None).is_ok());
        assert!(check_telemetry("1.32.0", Some("1")).is_ok());
        for (version, variable_value) in
            [("1.29.0", None), ("1.32.0", Some("0")), ("2.0.0", None), ("nightly", None)]
        {
            assert!(
                check_telemetry(version, variable_value)
                    .unwrap_err()
                    .to_string()
                    .contains(TELEMETRY_VARIABLE)
            );
        }
    }
}
