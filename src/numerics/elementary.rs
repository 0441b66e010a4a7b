//! Elementary functions without branches or calls, so that loops over them vectorise.
//!
//! For finite arguments none raises an invalid, overflow or divide-by-zero exception. Each gives
//! the same bits in a vector lane as alone.

use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E, PI};

/// Adding this rounds to an integer, which is then in the low bits.
const ROUNDING_SHIFT: f64 = 1.5 * (1u64 << 52) as f64;

/// Σ cₙ xⁿ.
#[inline(always)]
pub fn evaluate_polynomial<const N: usize>(x: f64, coefficients: &[f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    let mut n = N - 1;
    while n > 0 {
        n -= 1;
        sum = sum.mul_add(x, coefficients[n]);
    }
    sum
}

/// Σ cₙ xⁿ for up to 16 terms by Estrin's scheme, whose dependency chain has a logarithmic length.
#[inline(always)]
pub fn evaluate_estrin<const N: usize>(x: f64, coefficients: &[f64; N]) -> f64 {
    const { assert!(N <= 16) };
    let mut sums = *coefficients;
    let mut power = x;
    // A macro unrolls the levels, so that the sums stay in registers.
    macro_rules! combine_pairs {
        ($($step:literal: $($index:literal)*;)*) => {$(
            $(if $index + $step < N {
                sums[$index % N] = sums[($index + $step) % N].mul_add(power, sums[$index % N]);
            })*
            power *= power;
        )*};
    }
    combine_pairs!(1: 0 2 4 6 8 10 12 14; 2: 0 4 8 12; 4: 0 8;);
    if N > 8 { sums[8 % N].mul_add(power, sums[0]) } else { sums[0] }
}

/// signⁿ/(first + n step)! for n from 0.
const fn compute_taylor_coefficients<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let mut terms = [0.0; N];
    let mut n = 0;
    let mut order = 0;
    let mut term = 1.0;
    while n < N {
        while order < first + n * step {
            order += 1;
            term /= order as f64;
        }
        terms[n] = term;
        term *= sign;
        n += 1;
    }
    terms
}

/// The larger of two numbers, neither a NaN, in one instruction.
#[inline(always)]
pub fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The smaller of two numbers, neither a NaN, in one instruction.
#[inline(always)]
pub fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// `x` clamped between two bounds.
#[inline(always)]
pub fn clamp(x: f64, low: f64, high: f64) -> f64 {
    min(max(x, low), high)
}

/// Rises from 0 at x ≤ 0 to 1 at x ≥ 1, with zero slope at either end.
#[inline(always)]
pub fn smoothstep(x: f64) -> f64 {
    let x = clamp(x, 0.0, 1.0);
    x * x * (3.0 - 2.0 * x)
}

/// eˣ, to 1e-14 of itself for small x. It is 0 below x = −700 and constant above 700.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let clamped = clamp(x, -700.0, 700.0);
    let rounded = clamped.mul_add(LOG2_E, ROUNDING_SHIFT);
    let remainder = (ROUNDING_SHIFT - rounded).mul_add(LN_2, clamped);
    let power = (rounded.to_bits() << 52).wrapping_add(1f64.to_bits());
    evaluate_estrin(remainder, &const { compute_taylor_coefficients::<12>(0, 1, 1.0) })
        * f64::from_bits(if x > -700.0 { power } else { 0 })
}

/// ln x, to 1e-13, for a positive normal x.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const SERIES: [f64; 8] = [2.0, 2.0 / 3.0, 0.4, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0, 2.0 / 13.0, 2.0 / 15.0];
    let centre = 1f64.to_bits() - std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let exponent = (x.to_bits() + centre) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(exponent << 52).wrapping_add(1f64.to_bits()));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    (f64::from_bits(ROUNDING_SHIFT.to_bits() + exponent) - (ROUNDING_SHIFT + 1023.0))
        .mul_add(LN_2, s * evaluate_polynomial(s * s, &SERIES))
}

/// (sin x, cos x), to 1e-9 + 1e-16 x. Past |x| = 1e15, where the phase is lost, they stay constant.
#[inline(always)]
pub fn sin_cos(x: f64) -> (f64, f64) {
    let x = clamp(x, -1e15, 1e15);
    let rounded = x.mul_add(FRAC_1_PI, ROUNDING_SHIFT);
    let remainder = (ROUNDING_SHIFT - rounded).mul_add(PI, x);
    let apply_sign = |value: f64| f64::from_bits(value.to_bits() ^ (rounded.to_bits() << 63));
    (
        apply_sign(
            remainder
                * evaluate_estrin(
                    remainder * remainder,
                    &const { compute_taylor_coefficients::<7>(1, 2, -1.0) },
                ),
        ),
        apply_sign(evaluate_estrin(
            remainder * remainder,
            &const { compute_taylor_coefficients::<8>(0, 2, -1.0) },
        )),
    )
}

/// 1/(1 + e⁻ˣ), in single precision.
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    const ROUNDING_SHIFT: f32 = 1.5 * (1 << 23) as f32;
    const SERIES: [f64; 7] = compute_taylor_coefficients(0, 1, 1.0);
    let y = -x.clamp(-60.0, 60.0);
    let rounded = y.mul_add(std::f32::consts::LOG2_E, ROUNDING_SHIFT);
    let remainder = (ROUNDING_SHIFT - rounded).mul_add(std::f32::consts::LN_2, y);
    let power = f32::from_bits((rounded.to_bits() << 23).wrapping_add(1f32.to_bits()));
    1.0 / SERIES.iter().rev().fold(0f32, |sum, &term| sum.mul_add(remainder, term as f32)).mul_add(power, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_match_standard_library() {
        for step in -4000..4000 {
            let x = f64::from(step) * 0.0173;
            assert!((exp(x) / x.exp() - 1.0).abs() < 3e-14, "exp {x}");
            assert!((ln(x.exp()) - x).abs() < 1e-13, "ln {x}");
            let (sine, cosine) = sin_cos(x);
            assert!((sine - x.sin()).abs() < 1e-9 && (cosine - x.cos()).abs() < 1e-9, "sin {x}");
            assert!((f64::from(sigmoid(x as f32)) - 1.0 / (1.0 + (-x).exp())).abs() < 2e-7, "sigmoid {x}");
        }
        assert_eq!((exp(0.0), exp(-1e300), ln(1.0)), (1.0, 0.0, 0.0));
    }
}
