//! W/W(0), oscillations included, for any wave.
//!
//! The network gives it to about 3e-4. For a small A or U/U0, and outside the trained range, it is
//! blended into linear theory's waveform, scaled to the wave's nonlinear energy and frequency.

use super::evaluator::DampingEvaluator;
use super::linear_wave::Plasma;
use super::lookup::Lookup;
use crate::numerics::elementary::{exp, max, min, sin_cos, smoothstep};
use crate::plasma::Wave;
use crate::plasma::response::MAX_WAVENUMBER;
use crate::plasma::root_table::compute_residue;
use crate::plasma::transient::{END_PHASE, compute_root_weight};

// The blend ranges are calibrated to the network's error. `tests/accuracy` checks W against kinetic
// runs on both sides of them, and `tests/query.rs` checks continuity across them.

/// The network's weight rises from 0 to 1 between these amplitudes.
pub const BLEND_AMPLITUDES: [f64; 2] = [5e-5, 3e-4];
/// The network's weight rises from 0 to 1 between these values of U/U0.
pub const BLEND_ENERGY_RATIOS: [f64; 2] = [3e-5, 3e-4];
/// The maximum ln of the factor by which trapping amplifies the initial transient.
pub const MAX_LOG_TRANSIENT_GAIN: f64 = 2.0;
/// The margin in ln U below [`BLEND_ENERGY_RATIOS`] within which W is still looked up, which covers rounding.
const LOOKUP_LOG_MARGIN: f64 = 0.1;
/// A shift of ln U that no wave reaches.
const UNREACHABLE_SHIFT: f32 = 1e9;

/// A smooth step from 0 at `start` to 1 at `end`.
#[inline(always)]
fn smoothstep_between(x: f64, [start, end]: [f64; 2]) -> f64 {
    smoothstep((x - start) * (1.0 / (end - start)))
}

/// Multiplies `weights` by [`smoothstep_between`] of `values`, in single precision for twice as many lanes.
#[inline(always)]
fn apply_smoothstep<const N: usize>(weights: &mut [f32; N], values: &[f32; N], [start, end]: [f64; 2]) {
    let (start, inverse_width) = (start as f32, 1.0 / (end - start) as f32);
    for cell in 0..N {
        let x = (values[cell] - start) * inverse_width;
        let x = if x > 0.0 { x } else { 0.0 };
        let x = if x < 1.0 { x } else { 1.0 };
        weights[cell] *= x * x * x.mul_add(-2.0, 3.0);
    }
}

/// A block of waves, with the query's intermediate results.
pub struct WaveformInputs<'a, const N: usize> {
    pub plasma: &'a Plasma<N>,
    pub amplitude: &'a [f64; N],
    pub t: &'a [f64; N],
    pub log_energy: &'a [f64; N],
    /// √(U/U0).
    pub envelope: &'a [f64; N],
    /// ω, shift included.
    pub frequency: &'a [f64; N],
}

impl DampingEvaluator {
    /// Sets the shift of ln U below which the network's W has zero weight, so that a backend can skip it.
    #[inline(always)]
    pub(super) fn set_waveform_thresholds<const N: usize>(
        &self,
        plasma: &Plasma<N>,
        t: &[f64; N],
        lookup: &mut Lookup<N>,
    ) {
        let min_log_energy = BLEND_ENERGY_RATIOS[0].ln() - LOOKUP_LOG_MARGIN;
        for cell in 0..N {
            let shift =
                min(2.0 * plasma.damping_rate[cell] * t[cell] + min_log_energy, UNREACHABLE_SHIFT.into());
            lookup.waveform_threshold[cell] =
                if t[cell] < self.padded_family.t_end { shift as f32 } else { UNREACHABLE_SHIFT };
        }
    }

    /// W/W(0) for each wave.
    #[inline(always)]
    pub(super) fn compute_field_energy_ratio<const N: usize>(
        &self,
        waves: WaveformInputs<N>,
        lookup: &Lookup<N>,
    ) -> [f64; N] {
        let WaveformInputs { plasma, amplitude, t, log_energy, envelope, frequency } = waves;
        let family = self.family;
        let padded_family = self.padded_family;
        let mut energy_ratio = [0.0; N];
        for cell in 0..N {
            energy_ratio[cell] = (envelope[cell] * envelope[cell]) as f32;
        }
        let mut network_weight = [1.0; N];
        apply_smoothstep(&mut network_weight, &lookup.amplitude, BLEND_AMPLITUDES);
        apply_smoothstep(&mut network_weight, &energy_ratio, BLEND_ENERGY_RATIOS);
        apply_smoothstep(&mut network_weight, &lookup.k, [padded_family.wavenumber[0], family.wavenumber[0]]);
        apply_smoothstep(&mut network_weight, &lookup.k, [padded_family.wavenumber[1], family.wavenumber[1]]);
        apply_smoothstep(&mut network_weight, &lookup.single_t, [padded_family.t_end, family.t_end]);
        // δn(t)/δn(0) of a standing wave, and its time derivative. They first hold the cosine and the sine.
        let mut s = [0.0; N];
        let mut slope = [0.0; N];
        if network_weight.iter().fold(true, |is_one, &weight| is_one & (weight == 1.0)) {
            for cell in 0..N {
                s[cell] = max(f64::from(lookup.field_energy_ratio[cell]), 0.0);
            }
            return s;
        }
        for cell in 0..N {
            (slope[cell], s[cell]) = sin_cos(frequency[cell] * t[cell]);
        }
        for cell in 0..N {
            let k = plasma.k[cell];
            let t = t[cell];
            let scale = 2.0
                * envelope[cell]
                * compute_root_weight(k, t)
                * smoothstep_between(k, [MAX_WAVENUMBER, 0.5 * MAX_WAVENUMBER]);
            let [re, im] = compute_residue(&plasma.rows[cell], k);
            let (sine, cosine) = (slope[cell], s[cell]);
            let re = scale * re;
            let im = scale * im;
            s[cell] = re * cosine + im * sine;
            slope[cell] = frequency[cell] * (im * cosine - re * sine) - plasma.damping_rate[cell] * s[cell];
        }
        let mut transient_cells = 0u64;
        const { assert!(N <= u64::BITS as usize) };
        for cell in 0..N {
            let has_transient = (network_weight[cell] < 1.0)
                & (plasma.k[cell] * t[cell] < END_PHASE)
                & (amplitude[cell] > 0.0);
            transient_cells |= u64::from(has_transient) << cell;
        }
        while transient_cells != 0 {
            let cell = transient_cells.trailing_zeros() as usize;
            transient_cells &= transient_cells - 1;
            let k = plasma.k[cell];
            let t = t[cell];
            let gain =
                exp(min(0.5 * log_energy[cell] + plasma.damping_rate[cell] * t, MAX_LOG_TRANSIENT_GAIN));
            // Beyond the table the electrons stream freely: s = exp(−k²t²/2).
            let table_weight = smoothstep_between(k, [MAX_WAVENUMBER, 0.5 * MAX_WAVENUMBER]);
            let free_streaming =
                if table_weight < 1.0 { (1.0 - table_weight) * exp(-0.5 * (k * t) * (k * t)) } else { 0.0 };
            let transient = self.transient.interpolate(k, t);
            s[cell] += gain * (table_weight * transient[0] + free_streaming);
            slope[cell] += gain * (table_weight * transient[1] - k * (k * t) * free_streaming);
        }
        let is_travelling = family.wave == Wave::Travelling;
        let mut ratio = [0.0; N];
        for cell in 0..N {
            let quadrature = if is_travelling {
                Wave::Travelling.compute_quadrature_factor(plasma.k[cell], plasma.frequency[cell])
                    * slope[cell]
            } else {
                0.0
            };
            let linear = s[cell] * s[cell] + quadrature * quadrature;
            let weight = f64::from(network_weight[cell]);
            ratio[cell] =
                (1.0 - weight) * linear + weight * max(f64::from(lookup.field_energy_ratio[cell]), 0.0);
        }
        ratio
    }
}
