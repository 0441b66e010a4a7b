//! Finds NVRTC, and compiles kernels with it.

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::DropGuard;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use cudarc::nvrtc::sys::nvrtcProgram as Program;
use libloading::Library;

use super::{Gpu, packages};
use crate::error::require;
use crate::host::installation::load_library;
use crate::{Error, Result};

/// The kernels' `__grid_constant__` arguments need this compute capability.
const MIN_ARCHITECTURE: i32 = 70;
/// NVRTC 12 needs a driver for this major version of CUDA.
const MIN_DRIVER_MAJOR_VERSION: i32 = 12;
/// Where the CUDA toolkit keeps its libraries by default.
const TOOLKIT_DIRECTORY: &str = "/usr/local/cuda/lib64";

/// Calls a function of NVRTC, whose arguments are each given as `value => type`.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        match $library.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name)) {
            Ok(function) => match function($($argument),*) {
                0 => Ok(()),
                status => Err(format!("{} returned {status}", stringify!($name))),
            },
            Err(_) => Err(format!("the library has no {}", stringify!($name))),
        }
    };
}

/// An NVRTC that supports one GPU and its driver. It stays loaded until the process exits.
pub struct Compiler {
    library: &'static Library,
    architecture: i32,
}

/// The loader's path comes first, then the packages of `landau install-gpu`, then the toolkit.
fn list_candidates() -> impl Iterator<Item = PathBuf> {
    let names = ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"].map(PathBuf::from);
    let installed_paths = [packages::NVRTC_13, packages::NVRTC_12]
        .into_iter()
        .filter_map(|package| packages::find_file(package.libraries[0]));
    let toolkit_paths = names.clone().map(|name| Path::new(TOOLKIT_DIRECTORY).join(name));
    names.into_iter().chain(installed_paths).chain(toolkit_paths)
}

/// Fails unless the NVRTC in `library` compiles for `gpu`, and its driver loads the result.
fn check_support(library: &Library, gpu: &Gpu) -> Result<(), String> {
    let (mut major_version, mut minor_version, mut count) = (0, 0, 0);
    // SAFETY: the signatures are those of nvrtc.h, and the list has the length that NVRTC gave.
    let architectures = unsafe {
        call!(library, nvrtcVersion(&mut major_version => *mut c_int, &mut minor_version => *mut c_int))?;
        call!(library, nvrtcGetNumSupportedArchs(&mut count => *mut c_int))?;
        let mut architectures = vec![0; count as usize];
        call!(library, nvrtcGetSupportedArchs(architectures.as_mut_ptr() => *mut c_int))?;
        architectures
    };
    let Gpu { architecture, driver_major_version, .. } = gpu;
    if (MIN_DRIVER_MAJOR_VERSION..=*driver_major_version).contains(&major_version)
        && architectures.contains(architecture)
    {
        return Ok(());
    }
    Err(format!(
        "NVRTC {major_version}.{minor_version} does not support sm_{architecture} with a CUDA {driver_major_version} driver"
    ))
}

impl Compiler {
    /// Loads the first NVRTC that supports `gpu`.
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let &Gpu { architecture, driver_major_version, .. } = gpu;
        require!(
            architecture >= MIN_ARCHITECTURE,
            Engine,
            "this GPU's architecture is sm_{architecture}, and the minimum architecture is sm_{MIN_ARCHITECTURE} (Volta)"
        );
        require!(
            driver_major_version >= MIN_DRIVER_MAJOR_VERSION,
            Engine,
            "the driver supports CUDA {driver_major_version}: install one for CUDA {MIN_DRIVER_MAJOR_VERSION} or later"
        );
        let mut cause = "cannot load NVRTC, which compiles the GPU kernels".to_owned();
        // SAFETY: loading NVRTC has no side effect.
        for library in list_candidates().flat_map(|path| unsafe { load_library(path) }) {
            match check_support(&library, gpu) {
                Ok(()) => return Ok(Self { library: Box::leak(Box::new(library)), architecture }),
                Err(message) => cause = message,
            }
        }
        Err(Error::Engine(format!("{cause}: run `landau install-gpu`")))
    }

    /// Machine code. Unlike PTX, it loads on a driver of an earlier minor version than the compiler.
    pub(super) fn compile_cubin(&self, source: &str) -> Result<Vec<u8>> {
        let source = CString::new(source).map_err(|error| Error::Internal(error.to_string()))?;
        self.run_compilation(&source).map_err(|cause| {
            Error::Engine(format!("NVRTC cannot compile for sm_{}: {cause}", self.architecture))
        })
    }

    fn run_compilation(&self, source: &CStr) -> Result<Vec<u8>, String> {
        type Strings = *const *const c_char;
        let library = self.library;
        let target = format!("--gpu-architecture=sm_{}\0", self.architecture);
        // Without the last of these, NVRTC treats a generic lambda as host code.
        let options = [
            target.as_ptr().cast(),
            c"--std=c++17".as_ptr(),
            c"--device-as-default-execution-space".as_ptr(),
        ];
        let (mut program, mut size) = (null_mut(), 0);
        // SAFETY: the signatures are those of nvrtc.h, and each output array has the size that NVRTC gave.
        unsafe {
            call!(library, nvrtcCreateProgram(
                &mut program => *mut Program, source.as_ptr() => *const c_char, c"landau.cu".as_ptr() => *const c_char,
                0 => c_int, null() => Strings, null() => Strings
            ))?;
            let program = DropGuard::new(program, |mut program| {
                let _ = call!(library, nvrtcDestroyProgram(&mut program => *mut Program));
            });
            let result = call!(library, nvrtcCompileProgram(
                *program => Program, options.len() as c_int => c_int, options.as_ptr() => Strings
            ));
            if let Err(cause) = result {
                call!(library, nvrtcGetProgramLogSize(*program => Program, &mut size => *mut usize))?;
                let mut log = vec![0; size];
                call!(library, nvrtcGetProgramLog(*program => Program, log.as_mut_ptr() => *mut u8))?;
                return Err(format!("{cause}: {}", String::from_utf8_lossy(&log).trim_matches(['\0', '\n'])));
            }
            call!(library, nvrtcGetCUBINSize(*program => Program, &mut size => *mut usize))?;
            let mut image = vec![0; size];
            call!(library, nvrtcGetCUBIN(*program => Program, image.as_mut_ptr() => *mut u8))?;
            Ok(image)
        }
    }
}
