//! The weight of the learned correction. Each guard reduces it smoothly and raises a flag.
//!
//! Each `_FADE` constant holds the values at which the weight starts to fall and at which it reaches 0. They
//! delimit the training domain, and are not fitted. `tests/ripple_closure/guards.rs` checks that each fade is
//! continuous, and `benches/closure.py` checks stability and flags on random states.

use super::background::Background;
use super::flags;
use super::history::History;
use crate::numerics::elementary::{max, smoothstep};
use crate::plasma::family::SpectrumFamily;

/// The ω_p t over which the correction fades after the last trained time.
const FADE_OUT_DURATION: f64 = 10.0;
/// For the electrons' drift speed, in v_th.
const DRIFT_FADE: [f64; 2] = [0.05, 0.25];
/// For kλ_D or an amplitude, as a multiple of its trained limit.
const DOMAIN_FADE: [f64; 2] = [1.0, 1.2];
/// For the fraction of the initial wave energy that is in u and δT.
const TRAVELLING_FADE: [f64; 2] = [0.002, 0.03];
/// For the fraction of Σ A² in modes that the network does not receive.
const OMITTED_POWER_FADE: [f64; 2] = [0.01, 0.25];
/// For the line's energy gain, relative to the initial wave energy.
const ENERGY_GAIN_FADE: [f64; 2] = [0.2, 1.0];
/// For the relative change of the mean density or pressure.
const BACKGROUND_FADE: [f64; 2] = [0.1, 0.2];
/// For the largest deficit of a cell's pressure, relative to its floor.
const DEFICIT_FADE: [f64; 2] = [0.0, 0.5];
/// For a wave's energy, as a multiple of its ceiling.
const LOAD_FADE: [f64; 2] = [1.0, 2.0];
/// The energy ceiling of a single wave, as a multiple of its initial energy. This and the next constant are
/// calibrated so that physical regrowth raises no flag, which `tests/ripple_closure/coupled.rs` checks.
const CEILING_FACTOR: f64 = 1.5;
/// The fraction of the other waves' amplitude that mode coupling may transfer to a wave.
const COUPLING_FRACTION: f64 = 0.15;
/// An energy gain of less than this fraction of the thermal energy is rounding error.
const MIN_ENERGY_GAIN: f64 = 1e-10;
/// A value that exceeds a limit by less than this factor is treated as equal to it.
const ROUNDING_MARGIN: f64 = 1.0 + 1e-6;

/// The factor of the learned correction, and the flags of the guards that reduced it.
#[derive(Clone, Copy, Debug)]
pub(super) struct CorrectionWeight {
    pub value: f64,
    pub flags: u8,
}

impl CorrectionWeight {
    pub const FULL: Self = Self { value: 1.0, flags: 0 };

    /// Reduces the weight to 0 as `quantity` goes from `start` to `end`.
    #[inline(always)]
    fn fade_over_range(self, quantity: f64, [start, end]: [f64; 2], flag: u8) -> Self {
        if quantity <= start * ROUNDING_MARGIN {
            return self;
        }
        let value = self.value * (1.0 - smoothstep((quantity - start * ROUNDING_MARGIN) / (end - start)));
        Self { value, flags: self.flags | flag }
    }

    /// `speed` is the electrons' mean velocity relative to the ions, in v_th.
    #[inline(always)]
    pub fn fade_by_drift(self, speed: f64) -> Self {
        self.fade_over_range(speed.abs(), DRIFT_FADE, flags::DRIFT)
    }

    #[inline(always)]
    pub fn fade_by_age(self, age: f64, t_end: f64) -> Self {
        self.fade_over_range(age, [t_end, t_end + FADE_OUT_DURATION], flags::EXTRAPOLATED)
    }

    #[inline(always)]
    pub fn fade_by_wavenumber(self, k: f64, family: &SpectrumFamily) -> Self {
        let [min_k, max_k] = family.wavenumber;
        self.fade_over_range(max(min_k / k, k / max_k), DOMAIN_FADE, flags::EXTRAPOLATED)
    }

    /// `displacement` is Σ A/kλ_D.
    #[inline(always)]
    pub fn fade_by_amplitude(self, max_amplitude: f64, displacement: f64, family: &SpectrumFamily) -> Self {
        let ratio = max(max_amplitude / family.max_amplitude, displacement / family.max_displacement);
        self.fade_over_range(ratio, DOMAIN_FADE, flags::LARGE_AMPLITUDE)
    }

    pub fn fade_by_travelling_fraction(self, fraction: f64) -> Self {
        self.fade_over_range(fraction, TRAVELLING_FADE, flags::TRAVELLING)
    }

    pub fn fade_by_omitted_power(self, fraction: f64) -> Self {
        self.fade_over_range(fraction, OMITTED_POWER_FADE, flags::EXTRAPOLATED)
    }

    /// Both energies are in units of half the history's pressure.
    #[inline(always)]
    pub fn fade_by_energy_gain(self, energy: f64, initial_energy: f64) -> Self {
        let gain = (energy - initial_energy) / (initial_energy + MIN_ENERGY_GAIN);
        self.fade_over_range(gain, ENERGY_GAIN_FADE, flags::DRIVEN)
    }

    /// Heating counts only where it exceeds the initial energy of the history's waves.
    #[inline(always)]
    pub fn fade_by_background(self, history: &History, Background { density, pressure }: Background) -> Self {
        let heating = pressure / history.scales.pressure - 1.0;
        let change =
            (density / history.scales.density - 1.0).abs().max(-heating).max(heating - history.wave_energy);
        self.fade_over_range(change, BACKGROUND_FADE, flags::BACKGROUND)
    }

    #[inline(always)]
    pub fn fade_by_deficit(self, max_deficit: f64) -> Self {
        self.fade_over_range(max_deficit, DEFICIT_FADE, flags::LIMITED)
    }

    /// `load` is a wave's energy over its ceiling. Regrowth is negative damping, which must stay bounded.
    #[inline(always)]
    pub fn fade_by_load(self, load: f64) -> Self {
        self.fade_over_range(load, LOAD_FADE, flags::LIMITED)
    }
}

/// The weights of |δn|², |∂x u|² and |δp − δn|² in a mode's energy, in Debye units.
#[inline(always)]
pub(super) fn compute_energy_weights(k: f64) -> [f64; 3] {
    let inverse_k2 = 1.0 / (k * k);
    [1.0 + inverse_k2, inverse_k2, 0.5]
}

/// The energy at which the limiter starts, from the initial energies of a wave and of all other modes.
#[inline(always)]
pub(super) fn compute_energy_ceiling(wave_energy: f64, other_energy: f64) -> f64 {
    CEILING_FACTOR * (wave_energy.sqrt() + COUPLING_FRACTION * other_energy.sqrt()).powi(2)
}
