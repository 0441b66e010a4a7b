//! The criteria behind the flags `EXTRAPOLATED`, `INJECTED` and `RELATIVISTIC`.

use super::evaluator::{DampingEvaluator, RANGE_TOLERANCE_FACTOR};
use super::flags::{EXTRAPOLATED, INVALID, RELATIVISTIC};
use super::linear_wave::Plasma;
use crate::numerics::elementary::min;

/// Linear theory holds up to this bounce phase ∫ω_B dt of the resonant electrons, in radians.
/// Calibrated: `flags_mark_extrapolated_cells_only` in `tests/query.rs` checks waves on both sides.
pub const TRAPPING_PHASE: f64 = 1.3;
/// With a Landau rate under this many ω_p, too few electrons are resonant for trapping to matter.
pub const NEGLIGIBLE_RATE: f64 = 1e-9;
/// Linear theory holds up to these amplitudes, below and above the trained range of kλ_D.
/// Calibrated, and checked with [`TRAPPING_PHASE`].
pub const MAX_LINEAR_AMPLITUDES: [f64; 2] = [0.02, 0.1];
/// The largest non-relativistic T/mc², 5.1 keV. Relativity lowers ω by 1.25 T/mc² of itself.
pub const MAX_THERMAL_ENERGY_RATIO: f64 = 0.01;
/// The largest non-relativistic (T/mc²)(ω/k v_th)⁴. The resonant electrons' Boltzmann exponent
/// gains 3/8 of this, so at the limit they are half as many as in a Maxwellian.
pub const MAX_RESONANCE_CORRECTION: f64 = std::f64::consts::LN_2 * 8.0 / 3.0;

impl DampingEvaluator {
    /// Whether relativity changes ω or a non-negligible γ, which includes every damped wave with
    /// ω/k > c. An undamped long wave in a cool plasma is not affected, whatever its ω/k.
    #[inline(always)]
    fn is_relativistic<const N: usize>(&self, plasma: &Plasma<N>, cell: usize) -> bool {
        let thermal_energy_ratio = (plasma.thermal_velocity[cell] * self.inverse_light_speed).powi(2);
        // The bounds prevent overflow, and only act where ω/k is far too small to matter.
        let frequency = min(plasma.frequency[cell], 2.0);
        let k = min(plasma.k[cell], 1.0);
        let has_fast_resonance =
            thermal_energy_ratio * frequency.powi(4) > MAX_RESONANCE_CORRECTION * k.powi(4);
        (thermal_energy_ratio > MAX_THERMAL_ENERGY_RATIO)
            | (has_fast_resonance & (plasma.damping_rate[cell] > NEGLIGIBLE_RATE))
    }

    /// Whether resonant electrons have bounced, or would have before the wave decays.
    #[inline(always)]
    pub fn is_trapped(&self, damping_rate: f64, amplitude: f64, t: f64) -> bool {
        // The bounce frequency is √A exp(−γt/2), whose integral is at most 2√A/γ. Both tests are squared,
        // and the bound on γ only prevents overflow.
        let amplitude = self.old_waves.compute_standing_amplitude(amplitude);
        (amplitude * t * t > TRAPPING_PHASE * TRAPPING_PHASE)
            & (amplitude > (0.5 * TRAPPING_PHASE * min(damping_rate, 2.0)).powi(2))
            & (damping_rate > NEGLIGIBLE_RATE)
    }

    /// The flags of a block of waves at the ages `t`, but for `INJECTED`.
    #[inline(always)]
    pub fn compute_flags<const N: usize>(
        &self,
        plasma: &Plasma<N>,
        amplitude: &[f64; N],
        t: &[f64; N],
    ) -> [u8; N] {
        let mut wide_flags = [0; N];
        for cell in 0..N {
            let is_extrapolated =
                self.is_extrapolated(plasma.k[cell], plasma.damping_rate[cell], amplitude[cell], t[cell]);
            wide_flags[cell] = if is_extrapolated { u64::from(EXTRAPOLATED) } else { 0 };
        }
        if self.inverse_light_speed > 0.0 {
            for cell in 0..N {
                wide_flags[cell] |=
                    if self.is_relativistic(plasma, cell) { u64::from(RELATIVISTIC) } else { 0 };
            }
        }
        let mut flags = [0; N];
        for cell in 0..N {
            flags[cell] =
                ((wide_flags[cell] & plasma.valid[cell]) | (u64::from(INVALID) & !plasma.valid[cell])) as u8;
        }
        flags
    }

    #[inline(always)]
    fn is_extrapolated(&self, k: f64, damping_rate: f64, amplitude: f64, t: f64) -> bool {
        let family = self.family;
        let is_long = k * RANGE_TOLERANCE_FACTOR < family.wavenumber[0];
        let is_short = k > family.wavenumber[1] * RANGE_TOLERANCE_FACTOR;
        let limit = family.get_amplitude_limit(k) * RANGE_TOLERANCE_FACTOR;
        let limit = if is_short { min(MAX_LINEAR_AMPLITUDES[1], limit) } else { limit };
        let limit = if is_long { MAX_LINEAR_AMPLITUDES[0] } else { limit };
        let is_outside = is_long | is_short | (t > family.t_end * RANGE_TOLERANCE_FACTOR);
        (amplitude > limit) | (is_outside & self.is_trapped(damping_rate, amplitude, t))
    }
}
