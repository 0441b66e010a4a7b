//! Elementwise arithmetic on the waves of a block, which the compiler vectorises.

use std::ops::{Add, Mul, Sub};

/// Waves that are advanced together.
pub const LANES: usize = 16;

/// A value for each wave of a block.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn zip_with(mut self, other: Self, function: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = function(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(f32) -> f32) -> Self {
        self.zip_with(self, |x, _| function(x))
    }
}

macro_rules! operator {
    ($name:ident, $method:ident) => {
        impl $name for Lanes {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip_with(other, f32::$method)
            }
        }
    };
}
operator!(Add, add);
operator!(Sub, sub);
operator!(Mul, mul);

#[inline(always)]
pub fn dot<const N: usize>(a: [Lanes; N], b: [Lanes; N]) -> Lanes {
    let mut sum = a[0] * b[0];
    for i in 1..N {
        sum = sum + a[i] * b[i];
    }
    sum
}

#[inline(always)]
pub fn multiply_matrix(matrix: &[[Lanes; 4]; 4], vector: [Lanes; 4]) -> [Lanes; 4] {
    [dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector), dot(matrix[3], vector)]
}
