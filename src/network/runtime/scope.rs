//! Isolates calls into ONNX Runtime from the host's `fork`, locale and floating-point environment.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::host::ForeignCodeGuard;

/// Calls share this lock and `fork` takes it exclusively. A child therefore never inherits one of ONNX
/// Runtime's internal mutexes from a thread that does not exist in it.
static FORK_LOCK: RwLock<()> = RwLock::new(());

// Neither has a destructor, so both remain usable while a thread exits.
thread_local! {
    static HOLDS_FORK_LOCK: Cell<bool> = const { Cell::new(false) };
    static FORK_GUARD: Cell<Option<ManuallyDrop<RwLockWriteGuard<'static, ()>>>> = const { Cell::new(None) };
}

extern "C" fn lock_before_fork() {
    // A thread must not wait for itself: the CUDA driver may fork from inside a call.
    if !HOLDS_FORK_LOCK.replace(true) {
        FORK_GUARD.set(Some(ManuallyDrop::new(FORK_LOCK.write().unwrap_or_else(PoisonError::into_inner))));
    }
}

extern "C" fn unlock_after_fork() {
    if let Some(guard) = FORK_GUARD.take() {
        drop(ManuallyDrop::into_inner(guard));
        HOLDS_FORK_LOCK.set(false);
    }
}

/// The handlers are idempotent, so racing threads may each register them. A `Once` could be inherited locked.
fn register_fork_handlers() {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handlers do not unwind, and the C library removes them if this library is unloaded.
        let status = unsafe {
            libc::pthread_atfork(Some(lock_before_fork), Some(unlock_after_fork), Some(unlock_after_fork))
        };
        IS_REGISTERED.fetch_or(status == 0, Ordering::Release);
    }
}

/// While it lives, `fork` waits, and this thread has the C locale and the default floating-point environment.
pub(super) struct CallScope {
    c_locale: libc::locale_t,
    host_locale: libc::locale_t,
    _fp_guard: ForeignCodeGuard,
    _fork_guard: RwLockReadGuard<'static, ()>,
}

impl CallScope {
    /// Returns `None` if this thread is in a scope already.
    #[must_use]
    pub fn enter() -> Option<Self> {
        if HOLDS_FORK_LOCK.replace(true) {
            return None;
        }
        register_fork_handlers();
        let _fork_guard = FORK_LOCK.read().unwrap_or_else(PoisonError::into_inner);
        // ONNX Runtime parses the constants of operators such as HardSwish with `strtof`.
        // SAFETY: the name is a C string, and `uselocale` affects this thread alone and ignores null.
        let (c_locale, host_locale) = unsafe {
            let c_locale = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
            (c_locale, libc::uselocale(c_locale))
        };
        Some(Self { c_locale, host_locale, _fp_guard: ForeignCodeGuard::new(), _fork_guard })
    }
}

impl Drop for CallScope {
    fn drop(&mut self) {
        if !self.c_locale.is_null() {
            // SAFETY: both came from `enter` on this thread, and the C locale is out of use when it is freed.
            unsafe {
                libc::uselocale(self.host_locale);
                libc::freelocale(self.c_locale);
            }
        }
        HOLDS_FORK_LOCK.set(false);
    }
}
