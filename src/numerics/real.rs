//! Arithmetic that is written once for `f64` and for a SIMD vector of `f32`.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

/// A floating-point number in each of one or more lanes.
pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + Mul<Self::Scalar, Output = Self>
{
    /// The type of one lane.
    type Scalar: Copy;

    /// A vector carries the proof that the processor supports it, so a constant is made from an existing one.
    fn create_constant(self, value: f64) -> Self;
    fn compute_sqrt(self) -> Self;
}

impl Real for f64 {
    type Scalar = f64;

    fn create_constant(self, value: f64) -> Self {
        value
    }

    fn compute_sqrt(self) -> Self {
        self.sqrt()
    }
}

impl<S: Simd> Real for f32x8<S> {
    type Scalar = f32;

    #[inline(always)]
    fn create_constant(self, value: f64) -> Self {
        Self::splat(self.token(), value as f32)
    }

    #[inline(always)]
    fn compute_sqrt(self) -> Self {
        self.sqrt()
    }
}
