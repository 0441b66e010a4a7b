//! Detects invalid inputs by their bit patterns, since arithmetic on them could trap in the host.

use crate::error::require;
use crate::{Result, Units};

/// The values that an input may take.
#[derive(Clone, Copy, Debug)]
pub struct Domain {
    pub min: f64,
    pub max: f64,
    /// Whether the range from −`max` to −`min` is allowed too.
    pub signed: bool,
}

const SIGN_BIT: u64 = 1 << 63;

impl Domain {
    // With these bounds no intermediate product can overflow.
    pub const WAVENUMBER: Self = Self { min: 0.0, max: 1e60, signed: true };
    pub const AMPLITUDE: Self = Self::from_max(1e30);
    pub const TIME: Self = Self::from_max(f64::MAX);
    pub const ENERGY: Self = Self::from_max(1e100);

    pub const fn from_max(max: f64) -> Self {
        Self { min: 0.0, max, signed: false }
    }

    /// This domain and its negatives.
    pub const fn with_negatives(self) -> Self {
        Self { signed: true, ..self }
    }

    /// `value`, or an error that names the parameter `name` if it is outside the domain.
    pub fn check_value(self, name: &str, value: f64) -> Result<f64> {
        let mut values = [value];
        let mut valid = [u64::MAX];
        self.sanitize_inputs(&mut values, &mut valid);
        let Self { min, max, .. } = self;
        require!(valid[0] != 0, Input, "`{name}` must be from {min:e} to {max:e}, not {value:e}");
        Ok(values[0])
    }

    /// The values from 1e-80 to 1e80 whose root times `factor` is from 1e-40 to 1e40.
    fn from_root_factor(factor: f64) -> Self {
        let compute_bound = |root: f64| (root / factor).powi(2).clamp(1e-80, 1e80);
        Self { min: compute_bound(1e-40), max: compute_bound(1e40), signed: false }
    }

    pub fn for_density(units: &Units) -> Self {
        Self::from_root_factor(units.plasma_frequency(1.0))
    }

    pub fn for_temperature(units: &Units) -> Self {
        Self::from_root_factor(units.thermal_speed(1.0))
    }

    /// Replaces each value outside the domain by `min`, and clears its cell in `valid`.
    #[inline(always)]
    pub fn sanitize_inputs<const N: usize>(self, values: &mut [f64; N], valid: &mut [u64; N]) {
        let (min, max) = (self.min.to_bits(), self.max.to_bits());
        let magnitude_mask = if self.signed { !SIGN_BIT } else { u64::MAX };
        // One of the two differences has its sign bit set for a value outside the domain, and for −0.
        let mut differences = 0;
        for cell in 0..N {
            let magnitude = values[cell].to_bits() & magnitude_mask;
            differences |= magnitude.wrapping_sub(min) | max.wrapping_sub(magnitude);
        }
        if differences & SIGN_BIT == 0 {
            return;
        }
        std::hint::cold_path();
        let mut sanitized = [0.0; N];
        for cell in 0..N {
            let bits = values[cell].to_bits();
            let magnitude = if bits == SIGN_BIT { 0 } else { bits & magnitude_mask };
            let is_inside = magnitude.wrapping_sub(min) <= max - min;
            valid[cell] &= u64::from(is_inside).wrapping_neg();
            sanitized[cell] = f64::from_bits(if is_inside { bits } else { min });
        }
        // The optimiser assumes that arithmetic has no side effects, and could move it before the selection.
        *values = std::hint::black_box(sanitized);
    }
}

/// `value` for a valid cell, and 0 for an invalid one.
#[inline(always)]
pub fn mask_invalid(value: f64, valid: u64) -> f64 {
    f64::from_bits(value.to_bits() & valid)
}
