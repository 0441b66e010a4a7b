//! Vector types and loops that the line closure's kernels share.
//!
//! No kernel uses fused multiply-add, and every sum has a fixed order, so results have the same bits at
//! every SIMD level.

use std::ops::{Add, Mul, Range, Sub};

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::heat_flux::chain::ParityVector;
pub(super) use crate::numerics::with_simd;

/// Runs a block over `$range`, four indices at a time, with `$load` bound to a [`Loader`] at them. Its
/// statements are `let` bindings, and assignments of a vector to an array, which store at those indices.
/// `$range` has at least 4 indices. The last vector may overlap the one before it, so the block must not
/// read an array that it assigns.
macro_rules! map_vectors {
    ($simd:ident, $range:expr, |$load:ident| { $($statements:tt)* }) => {
        for index in $crate::heat_flux::line::simd::get_vector_starts($range) {
            let $load = $crate::heat_flux::line::simd::Loader { simd: $simd, index };
            map_vectors!(@at index, $($statements)*);
        }
    };
    (@at $index:ident,) => {};
    (@at $index:ident, let $name:ident = $value:expr; $($rest:tt)*) => {
        let $name = $value;
        map_vectors!(@at $index, $($rest)*);
    };
    (@at $index:ident, $output:ident $(.$field:ident)? = $value:expr; $($rest:tt)*) => {
        $value.store_slice(&mut $output $(.$field)? [$index..$index + 4]);
        map_vectors!(@at $index, $($rest)*);
    };
}
pub(super) use map_vectors;

#[inline(always)]
pub fn get_vector_starts(range: Range<usize>) -> impl Iterator<Item = usize> {
    (0..range.len().div_ceil(4)).map(move |vector| (range.start + 4 * vector).min(range.end - 4))
}

/// Reads four consecutive values of arrays.
#[derive(Clone, Copy)]
pub struct Loader<S> {
    pub simd: S,
    pub index: usize,
}

impl<S: Simd> Loader<S> {
    #[inline(always)]
    pub fn load(self, values: &[f64]) -> f64x4<S> {
        self.load_offset(values, 0)
    }

    #[inline(always)]
    pub fn load_offset(self, values: &[f64], offset: isize) -> f64x4<S> {
        f64x4::load_array(self.simd, *get_window(values, self.index.wrapping_add_signed(offset)))
    }
}

/// `N` consecutive values. The form of the check lets a loop hoist most of it.
#[inline(always)]
pub fn get_window<T, const N: usize>(values: &[T], start: usize) -> &[T; N] {
    assert!(values.len() >= N && start <= values.len() - N);
    // SAFETY: the assertion keeps all `N` values inside `values`.
    unsafe { &*values.as_ptr().add(start).cast() }
}

/// Folds `values` in 16 interleaved accumulators, which the compiler vectorises.
#[inline(always)]
fn fold_lanes(values: &[f64], identity: f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, remainder) = values.as_chunks::<16>();
    let mut lanes = [identity; 16];
    for chunk in chunks {
        for lane in 0..16 {
            lanes[lane] = combine(lanes[lane], chunk[lane]);
        }
    }
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = combine(lanes[lane], lanes[lane + width]);
        }
    }
    remainder.iter().fold(lanes[0], |total, &value| combine(total, value))
}

pub fn compute_sum(values: &[f64]) -> f64 {
    with_simd!(|_simd| fold_lanes(values, 0.0, |total, value| total + value))
}

pub fn compute_max(values: &[f64]) -> f64 {
    with_simd!(|_simd| fold_lanes(values, f64::NEG_INFINITY, |max, value| if max > value {
        max
    } else {
        value
    }))
}

pub fn compute_min(values: &[f64]) -> f64 {
    with_simd!(|_simd| fold_lanes(values, f64::INFINITY, |min, value| if min < value { min } else { value }))
}

/// The sum of the lanes, in every lane.
#[inline(always)]
pub fn sum_lanes<S: Simd>(vector: f64x4<S>) -> f64x4<S> {
    let halves = vector + vector.slide::<2>(vector);
    halves + halves.slide_within_blocks::<1>(halves)
}

/// Σ `weights[j]` `rows[j]`.
#[inline(always)]
pub fn combine_rows<S: Simd>(simd: S, rows: &[ParityVector; 4], weights: &ParityVector) -> f64x4<S> {
    let mut total = f64x4::load_array(simd, rows[0]) * weights[0];
    for row in 1..4 {
        total += f64x4::load_array(simd, rows[row]) * weights[row];
    }
    total
}

/// One cache line, which holds two vectors.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Block(pub [[f64; 4]; 2]);

impl Block {
    #[inline(always)]
    pub fn from_values(values: &[f64]) -> Self {
        let mut block = Self::default();
        block.0.as_flattened_mut().copy_from_slice(values);
        block
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, half: usize) -> f64x4<S> {
        f64x4::load_array(simd, self.0[half])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, half: usize, vector: f64x4<S>) {
        self.0[half] = vector.to_array();
    }
}

/// Eight real numbers, or four complex numbers as their real and imaginary parts.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd, const IS_COMPLEX: bool>(pub f64x4<S>, pub f64x4<S>);
pub type RealLanes<S> = Lanes<S, false>;
pub type ComplexLanes<S> = Lanes<S, true>;

impl<S: Simd, const IS_COMPLEX: bool> Lanes<S, IS_COMPLEX> {
    #[inline(always)]
    pub fn load(simd: S, block: &Block) -> Self {
        Self(block.load(simd, 0), block.load(simd, 1))
    }

    #[inline(always)]
    pub fn from_real(real: f64x4<S>) -> Self {
        Self(real, if IS_COMPLEX { f64x4::splat(real.token(), 0.0) } else { real })
    }

    #[inline(always)]
    pub fn splat(simd: S, real: f64) -> Self {
        Self::from_real(f64x4::splat(simd, real))
    }

    #[inline(always)]
    pub fn to_block(self) -> Block {
        Block([self.0.to_array(), self.1.to_array()])
    }

    #[inline(always)]
    pub fn scale(self, factor: f64x4<S>) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        if IS_COMPLEX {
            Self(self.0, -self.1).scale((self.0 * self.0 + self.1 * self.1).recip())
        } else {
            Self(self.0.recip(), self.1.recip())
        }
    }

    /// Zeroes lanes that are about to become subnormal, which many processors handle slowly.
    #[inline(always)]
    pub fn flush_tiny(self) -> Self {
        const TINY: f64 = 1e-250;
        let zero = f64x4::splat(self.0.token(), 0.0);
        Self(self.0.abs().simd_lt(TINY).select(zero, self.0), self.1.abs().simd_lt(TINY).select(zero, self.1))
    }
}

impl<S: Simd, const IS_COMPLEX: bool> Add for Lanes<S, IS_COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl<S: Simd, const IS_COMPLEX: bool> Add<f64> for Lanes<S, IS_COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn add(self, real: f64) -> Self {
        Self(self.0 + real, if IS_COMPLEX { self.1 } else { self.1 + real })
    }
}

impl<S: Simd, const IS_COMPLEX: bool> Sub for Lanes<S, IS_COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

impl<S: Simd, const IS_COMPLEX: bool> Mul for Lanes<S, IS_COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        if IS_COMPLEX {
            Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
        } else {
            Self(self.0 * other.0, self.1 * other.1)
        }
    }
}

impl<S: Simd, const IS_COMPLEX: bool> Mul<f64> for Lanes<S, IS_COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, real: f64) -> Self {
        Self(self.0 * real, self.1 * real)
    }
}
