//! Fourier transforms of many lines at once, one line in each SIMD lane.
//!
//! A shift only multiplies the spectrum, so the forward transform (decimation in frequency) leaves
//! it in digit-reversed order and the inverse (decimation in time) takes it from there. With no
//! reordering and no shuffles between lanes this is several times faster than one line at a time.

use std::f64::consts::TAU;

use super::lanes::{Lanes, Pair, Real};

/// Once butterflies stay within this many points, those are finished while they are in the L1 cache.
const MAX_CACHED_POINTS: usize = 192;

/// One level of the transform: butterflies of `radix` points that lie `span` apart.
struct Level<T> {
    radix: usize,
    span: usize,
    /// exp(−2πi jq/(radix span)), by j and then q from 1.
    twiddles: Vec<[T; 2]>,
}

/// The transform for one length, 2ⁿ or 3 × 2ⁿ.
pub struct Fft<T> {
    levels: Vec<Level<T>>,
    /// Where the forward transform leaves each wavenumber.
    pub positions: Vec<usize>,
}

impl<T: Real> Fft<T> {
    pub fn new(points: usize) -> Self {
        let mut levels = Vec::new();
        let mut length = points;
        while length > 1 {
            let radix = match length {
                n if n.is_multiple_of(3) => 3,
                n if n.trailing_zeros() % 2 == 1 => 2,
                _ => 4,
            };
            let span = length / radix;
            let angles =
                (0..span).flat_map(|j| (1..radix).map(move |q| -TAU * (j * q) as f64 / length as f64));
            let twiddles = angles.map(|a| [T::from_f64(a.cos()), T::from_f64(a.sin())]).collect();
            levels.push(Level { radix, span, twiddles });
            length = span;
        }
        let position = |k: usize| {
            levels.iter().fold((0, k), |(offset, k), l| (offset + k % l.radix * l.span, k / l.radix)).0
        };
        let positions = (0..points).map(position).collect();
        Self { levels, positions }
    }

    #[inline(always)]
    pub fn forward<V: Lanes<Real = T>>(&self, line: &mut [Pair<V>]) {
        let (outer_levels, inner_levels) = self.split_levels();
        for level in outer_levels {
            level.apply::<V, false>(line);
        }
        for part in line.chunks_exact_mut(inner_levels[0].radix * inner_levels[0].span) {
            for level in inner_levels {
                level.apply::<V, false>(part);
            }
        }
    }

    /// The inverse of [`Self::forward`], times the length.
    #[inline(always)]
    pub fn inverse<V: Lanes<Real = T>>(&self, line: &mut [Pair<V>]) {
        let (outer_levels, inner_levels) = self.split_levels();
        for part in line.chunks_exact_mut(inner_levels[0].radix * inner_levels[0].span) {
            for level in inner_levels.iter().rev() {
                level.apply::<V, true>(part);
            }
        }
        for level in outer_levels.iter().rev() {
            level.apply::<V, true>(line);
        }
    }

    /// The levels that reach further than [`MAX_CACHED_POINTS`], and the rest.
    #[inline(always)]
    fn split_levels(&self) -> (&[Level<T>], &[Level<T>]) {
        self.levels
            .split_at(self.levels.iter().filter(|level| level.radix * level.span > MAX_CACHED_POINTS).count())
    }
}

impl<T: Real> Level<T> {
    #[inline(always)]
    fn apply<V: Lanes<Real = T>, const INVERSE: bool>(&self, line: &mut [Pair<V>]) {
        match (self.radix, self.span) {
            (4, 1) => {
                for group in line.as_chunks_mut::<4>().0 {
                    *group = swap_parts_if::<V, 4, INVERSE>(compute_butterfly(
                        swap_parts_if::<V, 4, INVERSE>(*group),
                    ));
                }
            }
            (4, _) => self.apply_with_twiddles::<V, 4, INVERSE>(line),
            (3, _) => self.apply_with_twiddles::<V, 3, INVERSE>(line),
            _ => self.apply_with_twiddles::<V, 2, INVERSE>(line),
        }
    }

    #[inline(always)]
    fn apply_with_twiddles<V: Lanes<Real = T>, const R: usize, const INVERSE: bool>(
        &self,
        line: &mut [Pair<V>],
    ) {
        let span = self.span;
        for group in line.chunks_exact_mut(R * span) {
            for (j, twiddles) in (0..span).zip(self.twiddles.chunks_exact(R - 1)) {
                let mut z = [group[j]; R];
                for q in 1..R {
                    z[q] = group[j + q * span];
                }
                z = swap_parts_if::<V, R, INVERSE>(z);
                if !INVERSE {
                    z = compute_butterfly(z);
                }
                for q in 1..R {
                    z[q] = z[q] * z[q].splat(twiddles[q - 1]);
                }
                if INVERSE {
                    z = compute_butterfly(z);
                }
                z = swap_parts_if::<V, R, INVERSE>(z);
                for q in 0..R {
                    group[j + q * span] = z[q];
                }
            }
        }
    }
}

/// Exchanging real and imaginary parts before and after turns a forward transform into its inverse.
#[inline(always)]
fn swap_parts_if<V: Lanes, const R: usize, const INVERSE: bool>(mut z: [Pair<V>; R]) -> [Pair<V>; R] {
    if INVERSE {
        for z in &mut z {
            std::mem::swap(&mut z.re, &mut z.im);
        }
    }
    z
}

/// The forward transform of 2, 3 or 4 points.
#[inline(always)]
fn compute_butterfly<V: Lanes, const R: usize>(mut z: [Pair<V>; R]) -> [Pair<V>; R] {
    match &mut z[..] {
        [a, b] => (*a, *b) = (*a + *b, *a - *b),
        [a, b, c] => {
            let sum = *b + *c;
            let middle = *a - sum.scale(V::Real::from_f64(0.5));
            let rotated = (*b - *c).scale(V::Real::from_f64(0.75_f64.sqrt()));
            (*a, *b, *c) = (*a + sum, middle.minus_i(rotated), middle.plus_i(rotated));
        }
        [a, b, c, d] => {
            let (even, odd, even_difference, odd_difference) = (*a + *c, *b + *d, *a - *c, *b - *d);
            (*a, *b, *c, *d) = (
                even + odd,
                even_difference.minus_i(odd_difference),
                even - odd,
                even_difference.plus_i(odd_difference),
            );
        }
        _ => unreachable!("levels have a radix of 2, 3 or 4"),
    }
    z
}
