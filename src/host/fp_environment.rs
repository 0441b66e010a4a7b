//! Runs the library in the default floating-point environment, whatever the host has set.
//!
//! The default masks every exception, rounds to nearest and keeps subnormal numbers. Validating the
//! inputs would not prevent traps: the compiler may compute on the unused lanes of a vector, and ONNX
//! Runtime computes on padding.

use std::ffi::c_int;
use std::hint::black_box;

/// Sets the default environment on this thread, and restores the host's when dropped.
/// Every public function that does floating-point arithmetic starts with one.
#[must_use]
pub struct FpEnvironmentGuard {
    _saved: Option<control::Saved>,
}

impl FpEnvironmentGuard {
    /// If the environment is already the default, this only reads a register.
    #[inline(always)]
    pub fn new() -> Self {
        Self { _saved: control::set_default() }
    }

    /// Runs a small calculation under a guard. The compiler assumes the default environment, and could
    /// otherwise move arithmetic on values in registers outside the guard's scope.
    #[inline(always)]
    pub fn run<T>(calculation: impl FnOnce() -> T) -> T {
        let _guard = Self::new();
        black_box(black_box(calculation)())
    }
}

/// Saves and restores the whole `fenv_t`, around C or C++ code that may change it or use x87 registers.
#[must_use]
pub struct ForeignCodeGuard(Environment);

/// Larger than any platform's `fenv_t`.
type Environment = [u64; 8];

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

impl ForeignCodeGuard {
    pub fn new() -> Self {
        /// `FE_DFL_ENV` in glibc and musl.
        const DEFAULT: *const Environment = std::ptr::without_provenance(usize::MAX);
        let mut saved = Environment::default();
        // SAFETY: `saved` is valid for writing one `fenv_t`.
        unsafe {
            fegetenv(&mut saved);
            fesetenv(DEFAULT);
        }
        Self(saved)
    }
}

impl Drop for ForeignCodeGuard {
    fn drop(&mut self) {
        // SAFETY: `fegetenv` wrote the value.
        unsafe { fesetenv(&self.0) };
    }
}

/// MXCSR controls all Rust arithmetic, and is much faster to save than a whole `fenv_t`.
#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;
    use std::mem::MaybeUninit;

    const DEFAULT: u32 = 0x1f80;
    const STATUS_FLAGS: u32 = 0x3f;

    pub struct Saved(u32);

    #[inline(always)]
    pub fn set_default() -> Option<Saved> {
        let mut register = MaybeUninit::<u32>::uninit();
        // SAFETY: the instruction initialises the four bytes of `register`.
        let register = unsafe {
            asm!("stmxcsr [{}]", in(reg) register.as_mut_ptr(), options(nostack, preserves_flags));
            register.assume_init()
        };
        (register & !STATUS_FLAGS != DEFAULT).then(|| {
            write_register(DEFAULT);
            Saved(register)
        })
    }

    #[cold]
    #[inline(never)]
    fn write_register(value: u32) {
        // SAFETY: `value` is the default that Rust assumes, or the host's own on the way back to it.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &value, options(nostack)) };
    }

    impl Drop for Saved {
        #[inline(always)]
        fn drop(&mut self) {
            write_register(self.0);
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod control {
    pub type Saved = super::ForeignCodeGuard;

    pub fn set_default() -> Option<Saved> {
        Some(Saved::new())
    }
}
