//! The range of validity of the linear closure.
//!
//! The limits are calibrated against the kinetic solver. `benches/closure.py` measures the error inside them,
//! and `linear_closure_is_flagged_before_error_is_large` in `tests/ripple_closure/coupled.rs` checks it.

use super::flags;
use super::linear::get_root_table;
use crate::plasma::root_table::compute_damping_rate;

/// The largest relative perturbations of n and of T that count as linear.
const MAX_DENSITY_PERTURBATION: f64 = 0.06;
const MAX_TEMPERATURE_PERTURBATION: f64 = 0.15;
/// Trapping invalidates linear damping once the bounce phase, ∫ω_b dt, has reached this many radians,
const MAX_BOUNCE_PHASE: f64 = 5.0;
/// and γt has reached this value. Before that the wave has lost too little energy for it to matter.
const MIN_DECAY: f64 = 0.03;
/// Waves in adjacent bins of kλ_D have nearly equal phase velocities, and trap the same electrons.
const BIN_WIDTH: f64 = 0.025;
/// The bins end at kλ_D = 1. A shorter wave decays before it traps, at any amplitude that counts as linear.
const BIN_COUNT: usize = 40;
/// Waves that hold less than this fraction of the waves' energy are ignored.
const MIN_ENERGY_FRACTION: f64 = 0.01;

/// `LARGE_AMPLITUDE` if δn/n or δT/T is too large for linear theory, and otherwise 0.
pub(super) fn flag_perturbations(density: f64, temperature: f64) -> u8 {
    let is_linear = density <= MAX_DENSITY_PERTURBATION && temperature <= MAX_TEMPERATURE_PERTURBATION;
    if is_linear { 0 } else { flags::LARGE_AMPLITUDE }
}

/// A Langmuir wave at the start, in Debye units.
pub(super) struct LangmuirWave {
    pub wavenumber: f64,
    /// The δn/n of a standing wave that traps as quickly: twice that of the stronger travelling component.
    pub amplitude: f64,
    pub energy: f64,
}

/// The ω_p t from which trapping invalidates linear damping, or `None` if the waves decay first.
pub(super) fn find_trapping_age(waves: impl Iterator<Item = LangmuirWave>) -> Option<f64> {
    // Each bin sums amplitude, energy, and energy times k. There is an empty bin at each end.
    let mut bins = [[0.0; 3]; BIN_COUNT + 2];
    let mut total_energy = 0.0;
    for LangmuirWave { wavenumber, amplitude, energy } in waves {
        total_energy += energy;
        let index = std::hint::black_box(wavenumber.min(2.0) / BIN_WIDTH) as usize;
        if index < BIN_COUNT {
            let [amplitude_sum, energy_sum, moment] = &mut bins[index + 1];
            *amplitude_sum += amplitude;
            *energy_sum += energy;
            *moment += energy * wavenumber;
        }
    }
    bins.array_windows::<3>()
        .map(|window| [0, 1, 2].map(|column| window.iter().map(|bin| bin[column]).sum::<f64>()))
        .filter(|&[_, energy, _]| energy > MIN_ENERGY_FRACTION * total_energy)
        .filter_map(|[amplitude, energy, moment]| find_wave_trapping_age(moment / energy, amplitude))
        .reduce(f64::min)
}

/// The bounce frequency is √A exp(−γt/2), so the bounce phase is (2√A/γ)(1 − exp(−γt/2)).
fn find_wave_trapping_age(k: f64, amplitude: f64) -> Option<f64> {
    // The lower bound keeps the age finite where γ underflows.
    let gamma = compute_damping_rate(&get_root_table().interpolate_row(k)).max(1e-40);
    let fraction = 0.5 * MAX_BOUNCE_PHASE * gamma / amplitude.sqrt().max(1e-40);
    // The barrier keeps the logarithm from being evaluated outside its domain, where it would trap.
    (fraction < 1.0).then(|| (-2.0 * (-std::hint::black_box(fraction)).ln_1p()).max(MIN_DECAY) / gamma)
}
