//! Combines the network with linear theory and the old-wave model, to cover every kλ_D, A and age.

use fearless_simd::Simd;

use super::domain::Domain;
use super::linear_wave::Plasma;
use super::lookup::Lookup;
use super::old_waves::OldWaves;
use crate::network::WaveFamily;
use crate::numerics::elementary::{clamp, min};
use crate::plasma::Root;
use crate::plasma::root_table::RootTable;
use crate::plasma::transient::Transient;
use crate::{Result, Units};

/// Larger times are clamped to this value, at which every output is constant.
pub const MAX_TIME: f64 = 1e100;
/// Widens range limits, so that rounding in a unit conversion cannot move a boundary cell out of range.
pub const RANGE_TOLERANCE_FACTOR: f64 = 1.0 + 1e-9;

/// Everything that the query needs besides the model's own network.
pub struct DampingEvaluator {
    pub units: Units,
    pub family: WaveFamily,
    /// The family with its margin.
    pub padded_family: WaveFamily,
    /// γ_L at the minimum kλ_D of the margin.
    pub edge_damping_rate: f64,
    /// 1/c, or 0 if the units do not determine c.
    pub inverse_light_speed: f64,
    /// ω_p at n = 1, and v_th at T = 1.
    pub unit_plasma_frequency: f64,
    pub unit_thermal_speed: f64,
    /// e/(2√ε0), for the initial field energy density (e n A/k)²/4ε0.
    pub field_scale: f64,
    /// 1 for a travelling wave, and 0 for a standing one.
    pub drift_factor: f64,
    pub density: Domain,
    pub temperature: Domain,
    pub roots: RootTable,
    pub transient: Transient,
    pub old_waves: OldWaves,
}

/// ln(U/U0) and γ for a block of waves at one age each.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Decay<const N: usize> {
    pub log_energy: [f64; N],
    pub rate: [f64; N],
    /// From 0 to 1, the weight of the old-wave model: 1 for a trapped wave past the trained ages.
    pub old_wave_weight: [f64; N],
}

impl DampingEvaluator {
    pub fn new(family: WaveFamily, units: Units) -> Result<Self> {
        let padded_family = family.with_margin();
        Ok(Self {
            units,
            family,
            padded_family,
            edge_damping_rate: Root::from_wavenumber(padded_family.wavenumber[0]).damping_rate,
            inverse_light_speed: units.light_speed().map_or(0.0, f64::recip),
            unit_plasma_frequency: units.plasma_frequency(1.0),
            unit_thermal_speed: units.thermal_speed(1.0),
            field_scale: units.charge() / (2.0 * units.permittivity().sqrt()),
            drift_factor: family.wave.get_drift_factor(),
            density: Domain::for_density(&units),
            temperature: Domain::for_temperature(&units),
            roots: RootTable::new(),
            transient: Transient::new(),
            old_waves: OldWaves::new(&padded_family)?,
        })
    }

    /// U0 over the initial field energy. A travelling wave's drift adds kinetic energy.
    #[inline(always)]
    pub fn compute_energy_to_field_ratio(&self, frequency: f64) -> f64 {
        1.0 + self.drift_factor * frequency * frequency
    }

    /// Sets the lookup inputs to `k`, `amplitude` and `t`, clamped to the network's range.
    #[inline(always)]
    pub fn prepare_lookup_inputs<const N: usize>(
        &self,
        k: &[f64; N],
        amplitude: &[f64; N],
        t: &[f64; N],
        lookup: &mut Lookup<N>,
    ) {
        let padded_family = self.padded_family;
        let mut old_wave_count = 0;
        for cell in 0..N {
            old_wave_count += u64::from(t[cell] > padded_family.t_end);
            let k = clamp(k[cell], padded_family.wavenumber[0], padded_family.wavenumber[1]);
            lookup.k[cell] = k as f32;
            lookup.amplitude[cell] = min(amplitude[cell], padded_family.get_amplitude_limit(k)) as f32;
            lookup.t[cell] = min(t[cell], padded_family.t_end);
            lookup.single_t[cell] = lookup.t[cell] as f32;
        }
        lookup.has_old_wave = old_wave_count > 0;
    }

    /// The decay at the ages `t`, from the network's outputs.
    #[inline(always)]
    pub fn compute_decay<S: Simd, const N: usize>(
        &self,
        simd: S,
        plasma: &Plasma<N>,
        amplitude: &[f64; N],
        t: &[f64; N],
        lookup: &Lookup<N>,
    ) -> Decay<N> {
        let mut shifts = Decay { log_energy: [0.0; N], rate: [0.0; N], old_wave_weight: [0.0; N] };
        let inverse_edge_rate = 1.0 / self.edge_damping_rate;
        for cell in 0..N {
            // Below the trained kλ_D, the deviation from linear theory is proportional to γ_L.
            let weight = min(plasma.damping_rate[cell] * inverse_edge_rate, 1.0);
            shifts.log_energy[cell] = weight * f64::from(lookup.log_energy_shift[cell]);
            shifts.rate[cell] = weight * f64::from(lookup.damping_rate_shift[cell]);
        }
        if lookup.has_old_wave {
            return self.old_waves.compute_decay(simd, &plasma.damping_rate, amplitude, t, &shifts);
        }
        for cell in 0..N {
            shifts.log_energy[cell] -= 2.0 * plasma.damping_rate[cell] * t[cell];
            shifts.rate[cell] += plasma.damping_rate[cell];
        }
        shifts
    }

    /// The network's shift of ω, which vanishes with the thermal part of ω for long waves.
    #[inline(always)]
    pub fn scale_frequency_shift(&self, k: f64, shift: f32) -> f64 {
        let ratio = min(k * (1.0 / self.padded_family.wavenumber[0]), 1.0);
        ratio * ratio * f64::from(shift)
    }
}
