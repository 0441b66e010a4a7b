//! The boundary of every entry point: no panic, message or floating-point trap reaches the host.

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::common::landau_status;
use crate::host::FpEnvironmentGuard;
use crate::{Error, Result};

thread_local! {
    static IS_INSIDE_CALL: Cell<bool> = const { Cell::new(false) };
    pub static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an entry point, and stores its error or panic for `landau_last_error`.
#[inline(always)]
pub fn run_guarded(body: impl FnOnce() -> Result<()>) -> landau_status {
    static HOOK: Once = Once::new();
    HOOK.call_once(install_silent_panic_hook);
    let _fp_guard = FpEnvironmentGuard::new();
    let was_inside = IS_INSIDE_CALL.replace(true);
    let status =
        panic::catch_unwind(AssertUnwindSafe(|| body().map_or_else(store_error, |()| landau_status::Ok)));
    IS_INSIDE_CALL.set(was_inside);
    status.unwrap_or_else(|payload| {
        let message =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        store_error(Error::Internal(message.unwrap_or("unknown").into()))
    })
}

fn install_silent_panic_hook() {
    let previous_hook = panic::take_hook();
    panic::set_hook(Box::new(move |report| {
        if !IS_INSIDE_CALL.get() {
            previous_hook(report);
        }
    }));
}

#[cold]
fn store_error(error: Error) -> landau_status {
    // The storage of an exiting thread may already be destroyed.
    let _ = LAST_ERROR.try_with(|last| last.replace(to_c_string(&error.to_string())));
    match error {
        Error::Input(_) => landau_status::InputError,
        Error::Limit(_) | Error::Tolerance(_) => landau_status::LimitError,
        Error::Model(_) => landau_status::ModelError,
        Error::Engine(_) => landau_status::EngineError,
        Error::File { .. } => landau_status::FileError,
        Error::Internal(_) => landau_status::InternalError,
    }
}

/// `text` with any NUL escaped.
pub fn to_c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Rebinds pointers as references, mutable after the `;`. Returns an error that names the first NULL.
macro_rules! require_non_null {
    ($($input:ident),* $(; $($output:ident),*)?) => {
        $(let $input = $input.as_ref().ok_or_else(|| $crate::host::create_null_error(stringify!($input)))?;)*
        $($(let $output = $output.as_mut().ok_or_else(|| $crate::host::create_null_error(stringify!($output)))?;)*)?
    };
}
pub(super) use require_non_null;

/// Stores a new object in `*handle`, or NULL if `create` fails.
///
/// # Safety
/// `handle` must be NULL or valid for a write.
pub unsafe fn create_handle<T>(
    name: &str,
    handle: *mut *mut T,
    create: impl FnOnce() -> Result<T>,
) -> landau_status {
    run_guarded(|| {
        // SAFETY: `handle` is NULL or valid for a write.
        let handle = unsafe { handle.as_mut() }.ok_or_else(|| crate::host::create_null_error(name))?;
        *handle = std::ptr::null_mut();
        *handle = Box::into_raw(Box::new(create()?));
        Ok(())
    })
}

/// # Safety
/// `handle` must be NULL or come from [`create_handle`], and must not be used again.
pub unsafe fn free_handle<T>(handle: *mut T) {
    run_guarded(|| {
        // SAFETY: `create_handle` made a non-null `handle` from a box.
        drop((!handle.is_null()).then(|| unsafe { Box::from_raw(handle) }));
        Ok(())
    });
}

/// # Safety
/// `destination` must be NULL or valid for a write.
pub unsafe fn write_optional<T>(destination: *mut T, value: T) {
    if !destination.is_null() {
        // SAFETY: a non-null `destination` is valid for a write.
        unsafe { destination.write(value) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn run_guarded_converts_panic_to_internal_error() {
        assert_eq!(run_guarded(|| panic!("index {}", 3)), landau_status::InternalError);
        assert!(LAST_ERROR.take().to_string_lossy().contains("index 3"));
    }
}
