//! Where landau's installed files are.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The shared library or program that is mapped at `address`.
pub fn find_containing_file(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: all zeros is a valid `Dl_info`, and the name lives as long as that file is loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        is_known.then(|| CStr::from_ptr(info.dli_fname))?
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// The candidates for `PREFIX/lib/landau`: one from this library's path, and one from the program's.
pub fn list_private_directories() -> impl Iterator<Item = PathBuf> {
    // A program's name is whatever started it, and must not lead to the working directory.
    let own_file =
        find_containing_file(find_containing_file as *const c_void).filter(|path| path.is_absolute());
    let beside_library = || Some(own_file?.parent()?.join("landau"));
    let beside_program = || Some(std::env::current_exe().ok()?.parent()?.join("../lib/landau"));
    beside_library().into_iter().chain(beside_program())
}

/// Loads a shared library. The error is the loader's message.
///
/// # Safety
/// The library's initialisers must be safe to run.
pub unsafe fn load_library(path: impl AsRef<OsStr>) -> Result<libloading::Library, String> {
    // SAFETY: the caller guarantees the initialisers.
    unsafe { libloading::Library::new(path.as_ref()) }
        .map_err(|error| std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
}
