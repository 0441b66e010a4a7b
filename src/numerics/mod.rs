//! Numerical building blocks that depend on no physics.

pub(crate) mod elementary;
pub(crate) mod fallible;
pub(crate) mod fourier;
pub(crate) mod norms;
pub(crate) mod real;
pub(crate) mod spline;
pub(crate) mod storage;

/// Whether `x` is a NaN. Unlike a comparison, this raises no floating-point exception.
#[inline(always)]
pub(crate) fn is_nan(x: f64) -> bool {
    // The barrier stops the optimiser from turning this back into a comparison.
    std::hint::black_box(x.to_bits() << 1) > f64::INFINITY.to_bits() << 1
}

/// Runs an expression compiled for the widest SIMD that this processor has.
///
/// Only inlined code is compiled for it, so what it calls must be `#[inline(always)]`.
macro_rules! vectorised {
    ($body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => $body)
    };
}
pub(crate) use vectorised;

/// Starts to fetch the cache line at `address`, which may be any address.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch never faults, for any `address`.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
        }
        _ => {
            let _ = address;
        }
    }
}

/// Runs `$body` with `$simd` bound to the widest SIMD level that this processor has.
macro_rules! with_simd {
    (|$simd:ident| $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use with_simd;
