//! The family of the heat-flux closure: several waves at once.

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use super::{validate_bounds, validate_range};
use crate::Result;
use crate::plasma::Mode;

/// The maximum number of waves in a spectrum.
pub const MAX_WAVES: usize = 5;
/// The model's outputs: the factors of δp − δn, ∂x u and h in its correction to ∂x q.
pub const OUTPUT_NAMES: [&str; 3] =
    ["temperature_coefficient", "compression_coefficient", "memory_coefficient"];

const WAVE_FEATURES: [&str; 4] = ["log_wavenumber", "amplitude", "root_amplitude", "displacement"];
const OTHER_WAVE_FEATURES: [&str; 2] = ["others_amplitude", "others_displacement"];
const DRIVE_FEATURES: [&str; 3] = ["sum", "difference", "triple"];
/// Bins of the other waves by their offset from the wave's own k. They are narrowest around 0.
const OFFSET_BINS: usize = 25;
/// Bins of the other waves by ln k.
const WAVENUMBER_BINS: usize = 12;
/// Features are compressed as asinh(x/scale). The scales are not fitted: training adapts the network to
/// them, and they belong to `FEATURES_VERSION`.
const OFFSET_SCALE: f64 = 0.12;
const AMPLITUDE_SCALE: f64 = 0.08;
const DISPLACEMENT_SCALE: f64 = 0.4;
const DRIVE_SCALE: f64 = 0.05;
/// The number of branch inputs.
pub const INPUT_COUNT: usize = WAVE_FEATURES.len()
    + OTHER_WAVE_FEATURES.len()
    + 2 * DRIVE_FEATURES.len()
    + OFFSET_BINS
    + WAVENUMBER_BINS
    + 1;
/// The closure's outputs are clamped to these bounds. Larger ones can fit a run, but not stably.
/// `max_rate_bounds_every_eigenvalue` in `tests/ripple_closure/coupled.rs` and the stability runs of
/// `benches/closure.py` check the clamped outputs.
pub const OUTPUT_BOUNDS: [[f32; 2]; 3] = [[-1.5, 2.5], [-2.0, 2.5], [-2.0, 2.5]];
/// The bounds in the trainer's auxiliary task, within which one set of outputs amplifies no wavenumber.
#[cfg(feature = "tools")]
pub const AUXILIARY_BOUNDS: [[f32; 2]; 3] = [[0.0, 2.5], [-1.0, 2.5], [-2.0, 1.0]];

/// Up to five standing waves, at T = 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpectrumFamily {
    /// The minimum and maximum kλ_D.
    pub wavenumber: [f64; 2],
    /// The maximum A of one wave.
    pub max_amplitude: f64,
    /// The maximum Σ A/kλ_D, which is how far the electrons are displaced, in λ_D.
    pub max_displacement: f64,
    /// The last trained ω_p t.
    pub t_end: f64,
}

impl SpectrumFamily {
    pub(super) fn list_branch_inputs(&self) -> Vec<String> {
        let drives =
            DRIVE_FEATURES.iter().flat_map(|name| ["in_phase", "size"].map(|part| format!("{name}_{part}")));
        let bins = |name: &'static str, count| (0..count).map(move |bin| format!("{name}_{bin}"));
        let named = WAVE_FEATURES.iter().chain(&OTHER_WAVE_FEATURES).map(|&name| name.into()).chain(drives);
        named
            .chain(bins("by_offset", OFFSET_BINS))
            .chain(bins("by_wavenumber", WAVENUMBER_BINS))
            .chain(["local_form".into()])
            .collect()
    }

    pub(super) fn validate(&self) -> Result<()> {
        validate_range("wavenumber", self.wavenumber, 0.1, 2.0)?;
        validate_bounds("max_amplitude", self.max_amplitude, 1e-3, 0.95)?;
        validate_bounds("max_displacement", self.max_displacement, 1e-2, 10.0)
    }

    /// The branch input of the trainer's auxiliary task: a single wave under tighter bounds. Its last element,
    /// `local_form`, is 1 here and 0 in every call of the closure.
    pub fn build_auxiliary_input(&self, wave: Mode) -> [f32; INPUT_COUNT] {
        let mut input = self.branch_input(&[wave], 0);
        input[INPUT_COUNT - 1] = 1.0;
        input
    }

    /// The branch input for `waves[index]`, whose wavenumbers are positive kλ_D.
    ///
    /// It does not change if the waves are reordered, translated along x together, or mirrored.
    pub fn branch_input(&self, waves: &[Mode], index: usize) -> [f32; INPUT_COUNT] {
        let Mode { wavenumber: k, amplitude, .. } = waves[index];
        let mut by_offset = [0.0; OFFSET_BINS];
        let mut by_wavenumber = [0.0; WAVENUMBER_BINS];
        let mut amplitude_sum = 0.0;
        let mut energy = 0.0;
        let [min_k, max_k] = self.wavenumber;
        let compress_offset = |difference: f64| asinh(difference / OFFSET_SCALE);
        for (_, other) in waves.iter().enumerate().filter(|&(j, _)| j != index) {
            let fraction = 0.5 + 0.5 * compress_offset(other.wavenumber - k) / compress_offset(max_k - min_k);
            deposit_linearly(&mut by_offset, fraction, asinh(other.amplitude / AMPLITUDE_SCALE));
            let displacement = other.amplitude / other.wavenumber;
            let fraction = (other.wavenumber / min_k).ln() / (max_k / min_k).ln();
            deposit_linearly(&mut by_wavenumber, fraction, asinh(displacement / DISPLACEMENT_SCALE));
            amplitude_sum += other.amplitude;
            energy += displacement * displacement;
        }
        let scalars = [k.ln(), amplitude, amplitude.sqrt(), amplitude / k, amplitude_sum, energy.sqrt()];
        let drives = compute_beat_drives(waves, index).into_iter().flat_map(|drive| {
            let magnitude = asinh(drive.norm() / DRIVE_SCALE);
            [magnitude * drive.re / (drive.norm() + 1e-30), magnitude]
        });
        let mut values = scalars.into_iter().chain(drives).chain(by_offset).chain(by_wavenumber);
        std::array::from_fn(|_| values.next().unwrap_or_default() as f32)
    }
}

/// The standard library's divides by zero at 0, which would trap in a host.
fn asinh(x: f64) -> f64 {
    (x.abs() + x.hypot(1.0)).ln().copysign(x)
}

/// Divides `weight` between the two bins around `fraction`, which runs from 0 to 1.
fn deposit_linearly(bins: &mut [f64], fraction: f64, weight: f64) {
    let position = fraction.clamp(0.0, 1.0) * (bins.len() - 1) as f64;
    let first = (position as usize).min(bins.len() - 2);
    bins[first] += weight * (first as f64 + 1.0 - position);
    bins[first + 1] += weight * (position - first as f64);
}

/// The beat drives at this wave's k, relative to its own amplitude and phase: from sum-wavenumber pairs,
/// difference-wavenumber pairs, and triples. No other feature depends on the phases.
fn compute_beat_drives(waves: &[Mode], index: usize) -> [Complex64; 3] {
    let target = waves[index];
    let terms = || {
        waves.iter().flat_map(|wave| {
            [1.0, -1.0].map(|s| (s * wave.wavenumber, Complex64::from_polar(wave.amplitude, s * wave.phase)))
        })
    };
    let is_close = |a: f64, b: f64| (a - b).abs() < 1e-6 * target.wavenumber;
    let mut sums = [Complex64::ZERO; 3];
    for (k1, a1) in terms() {
        for (k2, a2) in terms() {
            if is_close(k1 + k2, target.wavenumber) {
                sums[usize::from(k1 * k2 < 0.0)] += a1 * a2;
            }
            // A triple that contains a wave and its conjugate has no phase, and the bins describe it.
            for (k3, a3) in terms().filter(|&(k3, _)| is_close(k1 + k2 + k3, target.wavenumber)) {
                if ![k1, k2, k3].iter().any(|&k| is_close(k, target.wavenumber)) {
                    sums[2] += a1 * a2 * a3;
                }
            }
        }
    }
    sums.map(|sum| sum * Complex64::cis(-target.phase) / target.amplitude.max(1e-12))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branch_input_is_invariant_under_translation_and_reflection() {
        let family = SpectrumFamily {
            wavenumber: [0.15, 1.0],
            max_amplitude: 0.5,
            max_displacement: 2.5,
            t_end: 60.0,
        };
        assert_eq!(family.list_branch_inputs().len(), INPUT_COUNT);
        let waves = [(0.3, 0.1, 0.4), (0.6, 0.05, 2.0), (0.9, 0.02, -1.0)];
        let input = |phase: fn(f64, f64) -> f64| {
            let shifted =
                waves.map(|(k, amplitude, old)| Mode { wavenumber: k, amplitude, phase: phase(k, old) });
            family.branch_input(&shifted, 1)
        };
        let measure_change = |other: [f32; INPUT_COUNT]| {
            let original = input(|_, phase| phase);
            crate::plasma::max_or_nan(original.iter().zip(other).map(|(a, b)| f64::from(a - b).abs()))
        };
        assert!(measure_change(input(|k, phase| phase + 7.0 * k)) < 1e-6);
        assert!(measure_change(input(|_, phase| -phase)) < 1e-6);
        assert!(measure_change(input(|_, phase| phase + 1.0)) > 0.1);
    }
}
