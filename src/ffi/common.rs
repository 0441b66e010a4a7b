//! The types and calls that every part of the interface uses.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use super::generated::LANDAU_ABI;
use super::guard::{LAST_ERROR, run_guarded};
use crate::error::require;
use crate::host::{RawInput, RawOutput};
use crate::{Options, Result, Units};

/// A pointer to the first of several elements. Fortran declares it differently from a pointer to one.
pub type Array<T> = *const T;
pub type ArrayMut<T> = *mut T;

/// C's `void`. cxx cannot use `c_void`.
#[repr(C)]
pub struct Void([u8; 0]);

pub type landau_input = RawInput<f64>;
pub type landau_output = RawOutput<f64>;
pub type landau_flag_output = RawOutput<u8>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum landau_status {
    /// Success.
    Ok = 0,
    /// An argument is invalid.
    InputError = 1,
    /// A request exceeds a stated limit.
    LimitError = 2,
    /// The model is corrupt, or does not provide the requested quantity.
    ModelError = 3,
    /// An engine or device cannot start, or has failed.
    EngineError = 4,
    /// A file cannot be read.
    FileError = 5,
    /// A bug in the library.
    InternalError = 6,
}

/// How to open a model. All zeros, or a NULL pointer, means the defaults.
#[repr(C)]
pub struct landau_options {
    /// "table", "ort", "ort-cuda" or "cuda". NULL means "table", or "ort" for an imported model.
    pub engine: *const c_char,
    /// "normalised", "si", "si-ev" or "cgs". NULL means "normalised", or the three constants below.
    pub units: *const c_char,
    /// The elementary charge e, in the host's own units.
    pub charge: f64,
    /// The electron mass m, in the host's own units.
    pub mass: f64,
    /// The vacuum permittivity ε0, in the host's own units.
    pub permittivity: f64,
    /// The CUDA device of the engines that use one.
    pub device: i32,
}

/// # Safety
/// `text` must be NULL or a C string during `'a`.
pub unsafe fn read_text<'a>(text: *const c_char) -> Option<&'a OsStr> {
    // SAFETY: a non-null `text` is a C string.
    (!text.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()))
}

/// Rejects a caller whose structs may have another layout.
pub fn check_abi(abi: u32) -> Result<()> {
    require!(
        abi == LANDAU_ABI,
        Input,
        "the header has ABI {abi}, but the library has ABI {LANDAU_ABI}: recompile with the library's own headers or landau.f90"
    );
    Ok(())
}

/// Checks the caller's ABI, and only then reads its options.
///
/// # Safety
/// `options` must be NULL or readable, and each of its names NULL or a C string.
pub unsafe fn read_options(abi: u32, options: *const landau_options) -> Result<Options> {
    check_abi(abi)?;
    // SAFETY: `options` is NULL or readable, and has this ABI's layout.
    let Some(&landau_options { engine, units, charge, mass, permittivity, device }) =
        (unsafe { options.as_ref() })
    else {
        return Ok(Options::default());
    };
    // SAFETY: each name is NULL or a C string.
    let read_name =
        |text| unsafe { read_text(text) }.filter(|name| !name.is_empty()).map(OsStr::to_string_lossy);
    let has_constants = [charge, mass, permittivity].iter().any(|constant| constant.to_bits() != 0);
    require!(device >= 0, Input, "`options.device` = {device} must not be negative");
    let units = match read_name(units) {
        None if has_constants => Units::custom(charge, mass, permittivity)?,
        None => Units::default(),
        Some(name) => {
            require!(
                !has_constants,
                Input,
                "`options.units` = {name:?} conflicts with `charge` = {charge}, `mass` = {mass} and `permittivity` = {permittivity}; set the name or the constants, not both"
            );
            name.parse()?
        }
    };
    Ok(Options {
        engine: read_name(engine).map(|name| name.parse()).transpose()?,
        units,
        device: device as usize,
    })
}

/// Returns the library's version.
///
/// @return A static string, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn landau_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Returns the cause of this thread's last failure.
///
/// @return The message, or "". It is valid until this thread's next failure.
/// @cpp Error::what
#[unsafe(no_mangle)]
pub extern "C" fn landau_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Fails unless `size` equals `count`. It lets a binding whose arrays know their sizes report a mismatch
/// through `landau_last_error`.
///
/// @param[in] name The array's name, for the message.
/// @param[in] size The actual number of values.
/// @param[in] count The expected number of values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_check_size(name: *const c_char, size: usize, count: usize) -> landau_status {
    run_guarded(|| {
        // SAFETY: `name` is NULL or a C string.
        let name = unsafe { read_text(name) }.ok_or_else(|| crate::host::create_null_error("name"))?;
        require!(size == count, Input, "`{}` has {size} values; expected {count}", name.display());
        Ok(())
    })
}
