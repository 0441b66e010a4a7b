//! The uniform background plasma, and the bounds that keep arithmetic on a host's values finite.

use std::hint::black_box;

use crate::error::require;
use crate::{Result, Units};

/// No input is larger than this, and no density, pressure or length is smaller than its inverse.
const MAX_MAGNITUDE: f64 = 1e40;

// These predicates compare bit patterns, since comparing a NaN would trap. `black_box` stops the optimiser
// from converting them to floating-point comparisons.

/// Whether |x| ≤ 1e40.
#[inline(always)]
pub(super) fn is_bounded(x: f64) -> bool {
    are_all_bounded(&[x])
}

/// Whether x is from 1e-40 to 1e40.
#[inline(always)]
pub(super) fn is_positive(x: f64) -> bool {
    are_all_positive(&[x])
}

#[inline(always)]
pub(super) fn are_all_bounded(values: &[f64]) -> bool {
    black_box(values.iter().fold(0, |max_bits, x| max_bits.max(x.to_bits() << 1)))
        <= MAX_MAGNITUDE.to_bits() << 1
}

#[inline(always)]
pub(super) fn are_all_positive(values: &[f64]) -> bool {
    let min_bits = (1.0 / MAX_MAGNITUDE).to_bits();
    black_box(values.iter().fold(0, |max_bits, x| max_bits.max(x.to_bits().wrapping_sub(min_bits))))
        <= MAX_MAGNITUDE.to_bits() - min_bits
}

pub(super) fn require_bounded(name: &str, value: f64) -> Result<()> {
    require!(is_bounded(value), Input, "{name} must be a number from -1e40 to 1e40, not {value:e}");
    Ok(())
}

pub(super) fn require_positive(name: &str, value: f64) -> Result<()> {
    require!(is_positive(value), Input, "{name} must be positive, from 1e-40 to 1e40, not {value:e}");
    Ok(())
}

/// The electrons' mean state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Background {
    /// n.
    pub density: f64,
    /// p = P_xx, an energy per volume in every unit system.
    pub pressure: f64,
}

/// The Debye units of a background, in the host's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scales {
    pub density: f64,
    pub pressure: f64,
    /// v_th.
    pub speed: f64,
    /// ω_p.
    pub frequency: f64,
}

impl Scales {
    pub fn from_background(background: Background, units: &Units) -> Result<Self> {
        require_positive("`background.density`", background.density)?;
        require_positive("`background.pressure`", background.pressure)?;
        let Background { density, pressure } = background;
        let speed = (pressure / (density * units.mass())).sqrt();
        let scales = Self { density, pressure, speed, frequency: units.plasma_frequency(density) };
        require_positive("the background's thermal speed", scales.speed)?;
        require_positive("the background's plasma frequency", scales.frequency)?;
        Ok(scales)
    }

    /// |k|λ_D, clamped to the range from 1e-12 to 1e12.
    #[inline(always)]
    pub fn normalise_wavenumber(&self, k: f64) -> f64 {
        crate::numerics::elementary::clamp(k.abs() * self.speed / self.frequency, 1e-12, 1e12)
    }

    /// Converts the factors of θ, ∂x u and h in ∂x q from Debye units to the host's.
    #[inline(always)]
    pub fn convert_factors(&self, [theta, compression, h]: [f64; 3]) -> [f64; 3] {
        [theta * self.frequency, compression * self.pressure, h]
    }
}
