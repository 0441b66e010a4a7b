//! SIMD vectors of either precision, and complex numbers made of two of them.

use std::marker::PhantomData;
use std::ops::{Add, Mul, Sub};

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdFloatElement};

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + Into<f64> + Send + Sync {
    fn from_f64(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Names a native vector type, so that the solver needs one type parameter for it.
pub trait Lanes: Copy + Send + Sync {
    type Real: Real;
    type Simd: Simd;
    type Vector: SimdFloat<Self::Simd, Element = Self::Real>;
    const COUNT: usize = Self::Vector::LEN;
}

/// The widest vector of `T` at the SIMD level `S`.
#[derive(Clone, Copy)]
pub struct Native<S, T>(PhantomData<(S, T)>);

impl<S: Simd> Lanes for Native<S, f32> {
    type Real = f32;
    type Simd = S;
    type Vector = S::f32s;
}

impl<S: Simd> Lanes for Native<S, f64> {
    type Real = f64;
    type Simd = S;
    type Vector = S::f64s;
}

/// A complex number in each lane. Outside Fourier space its parts are two sets of real lines.
#[derive(Clone, Copy)]
pub struct Pair<V: Lanes> {
    pub re: V::Vector,
    pub im: V::Vector,
}

impl<V: Lanes> Pair<V> {
    /// The real lines that one pair holds.
    pub const LINES: usize = 2 * V::COUNT;

    #[inline(always)]
    pub fn zero(simd: V::Simd) -> Self {
        let zero = V::Vector::splat(simd, V::Real::default());
        Self { re: zero, im: zero }
    }

    #[inline(always)]
    pub fn splat(self, [re, im]: [V::Real; 2]) -> Self {
        let simd = fearless_simd::ExtractToken::token(&self.re);
        Self { re: V::Vector::splat(simd, re), im: V::Vector::splat(simd, im) }
    }

    /// The value of one of the real lines.
    #[inline(always)]
    pub fn get_line_mut(&mut self, line: usize) -> &mut V::Real {
        &mut self.get_part_mut(line / V::COUNT)[line % V::COUNT]
    }

    /// The real part for 0, and the imaginary part for 1.
    #[inline(always)]
    pub fn get_part_mut(&mut self, part: usize) -> &mut V::Vector {
        if part == 0 { &mut self.re } else { &mut self.im }
    }

    #[inline(always)]
    pub fn scale(self, factor: V::Real) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    #[inline(always)]
    pub fn plus_i(self, other: Self) -> Self {
        Self { re: self.re - other.im, im: self.im + other.re }
    }

    #[inline(always)]
    pub fn minus_i(self, other: Self) -> Self {
        Self { re: self.re + other.im, im: self.im - other.re }
    }

    /// self × factor + addend, with a real factor in each lane.
    #[inline(always)]
    pub fn scale_add(self, factor: V::Vector, addend: Self) -> Self {
        Self { re: self.re.mul_add(factor, addend.re), im: self.im.mul_add(factor, addend.im) }
    }

    /// self × other + addend.
    #[inline(always)]
    pub fn mul_add(self, other: Self, addend: Self) -> Self {
        Self {
            re: self.re.mul_sub(other.re, self.im.mul_sub(other.im, addend.re)),
            im: self.re.mul_add(other.im, self.im.mul_add(other.re, addend.im)),
        }
    }
}

impl<V: Lanes> Add for Pair<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<V: Lanes> Sub for Pair<V> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<V: Lanes> Mul for Pair<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re.mul_sub(other.re, self.im * other.im),
            im: self.re.mul_add(other.im, self.im * other.re),
        }
    }
}

/// The most lanes in any vector.
pub const MAX_LANES: usize = 16;

/// Transposes the square tile in the first `V::COUNT` vectors, by repeated perfect shuffles.
#[inline(always)]
pub fn transpose<V: Lanes>(tile: &mut [V::Vector; MAX_LANES]) {
    for _ in 0..V::COUNT.ilog2() {
        let rows = *tile;
        for row in 0..V::COUNT / 2 {
            (tile[2 * row], tile[2 * row + 1]) = rows[row].interleave(rows[row + V::COUNT / 2]);
        }
    }
}
