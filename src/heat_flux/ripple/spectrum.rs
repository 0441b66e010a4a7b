//! From the initial spectrum to a history.

use ndarray::Axis;
use num_complex::Complex64;

use super::Closure;
use super::background::{Background, Scales, are_all_bounded, require_bounded, require_positive};
use super::history::History;
use super::linearity::{LangmuirWave, find_trapping_age, flag_perturbations};
use super::operator::Operator;
use super::weight::{CorrectionWeight, compute_energy_ceiling, compute_energy_weights};
use crate::Result;
use crate::error::require;
use crate::host::FpEnvironmentGuard;
use crate::numerics::fallible::try_with_capacity;
use crate::numerics::spline;
use crate::plasma::Mode;
use crate::plasma::family::spectrum::MAX_WAVES;

/// A ripple of a smaller A is rounding error.
const MIN_AMPLITUDE: f64 = 1e-9;
/// A ripple below this fraction of the largest amplitude gets no learned correction.
const MIN_RELATIVE_AMPLITUDE: f64 = 1e-3;
/// A wave below this fraction of the largest amplitude raises no flag for its own wavenumber.
const MIN_FLAGGED_AMPLITUDE: f64 = 0.1;

/// One Fourier mode of the initial state. Each amplitude X stands for Re X exp(ikx).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Ripple {
    /// k, which is positive.
    pub wavenumber: f64,
    /// The amplitude of δn.
    pub density: Complex64,
    /// The amplitude of u.
    pub velocity: Complex64,
    /// The amplitude of δp.
    pub pressure: Complex64,
}

/// An initial state, for a host that has its own FFT.
#[derive(Clone, Copy, Debug)]
pub struct Spectrum<'a> {
    /// The mean state.
    pub background: Background,
    /// The electrons' mean velocity less the ions'.
    pub drift: f64,
    /// The modes, each k once and in any order. Empty ones may be left out.
    pub ripples: &'a [Ripple],
}

/// A [`Ripple`] in Debye units.
struct NormalisedRipple {
    host_wavenumber: f64,
    mode: Mode,
    /// The energy of u and θ, which is 0 for a ripple at rest and at uniform temperature.
    travelling_energy: f64,
    /// The mode's total energy.
    energy: f64,
    /// Its mean of ε0 E² + m n u², over p.
    wave_energy: f64,
    /// Twice the δn/n of its stronger travelling component, which for a standing wave is A.
    envelope: f64,
    /// |δT/T|².
    temperature_power: f64,
}

impl NormalisedRipple {
    fn new(ripple: &Ripple, scales: &Scales) -> Result<Self> {
        require_positive("`wavenumber` of a ripple", ripple.wavenumber)?;
        let Ripple { density, velocity, pressure, .. } = *ripple;
        require!(
            [density, velocity, pressure].iter().all(|x| are_all_bounded(&[x.re, x.im])),
            Input,
            "the amplitudes of the ripple at k = {:e} must be numbers from -1e40 to 1e40, not `density` = {density:e}, `velocity` = {velocity:e}, `pressure` = {pressure:e}",
            ripple.wavenumber
        );
        let k = scales.normalise_wavenumber(ripple.wavenumber);
        let n = density / scales.density;
        let u = velocity / scales.speed;
        let weights = compute_energy_weights(k);
        let temperature_power = (pressure / scales.pressure - n).norm_sqr();
        let travelling_energy = u.norm_sqr() + weights[2] * temperature_power;
        // The δn of a travelling wave that has this u, at the Bohm-Gross frequency.
        let travelling = u * (k / (1.0 + 3.0 * k * k).sqrt());
        Ok(Self {
            host_wavenumber: ripple.wavenumber,
            mode: Mode { wavenumber: k, amplitude: n.norm(), phase: n.arg() },
            travelling_energy,
            energy: weights[0] * n.norm_sqr() + travelling_energy,
            wave_energy: 0.5 * (n.norm_sqr() / (k * k) + u.norm_sqr()),
            envelope: (n + travelling).norm_sqr().max((n - travelling).norm_sqr()).sqrt(),
            temperature_power,
        })
    }
}

impl Closure {
    /// The history of a run that starts from this spectrum. Times count from here.
    pub fn start_from_spectrum(&self, spectrum: &Spectrum) -> Result<Vec<f64>> {
        let _fp_guard = FpEnvironmentGuard::new();
        let scales = Scales::from_background(spectrum.background, &self.units)?;
        require_bounded("`drift`", spectrum.drift)?;
        let mut ripples = try_with_capacity(spectrum.ripples.len(), "the spectrum's modes")?;
        for ripple in spectrum.ripples {
            ripples.push(NormalisedRipple::new(ripple, &scales)?);
        }
        // Unlike the stable sort, this one allocates nothing.
        ripples.sort_unstable_by(|a, b| a.host_wavenumber.total_cmp(&b.host_wavenumber));
        for [ripple, next] in ripples.array_windows() {
            let k = ripple.host_wavenumber;
            require!(k < next.host_wavenumber, Input, "`ripples` contains k = {k:e} twice");
        }
        let wave_energy = ripples.iter().map(|ripple| ripple.wave_energy).sum();
        let base_history =
            History { scales, t_end: 0.0, trapping_age: None, wave_energy, flags: 0, waves: &[] };
        let Some(operator) = &self.operator else {
            let (flags, trapping_age) = assess_linearity(&ripples);
            return Ok(History { flags, trapping_age, ..base_history }.to_values());
        };

        ripples.retain(|ripple| {
            ripple.mode.amplitude > MIN_AMPLITUDE || ripple.travelling_energy > MIN_AMPLITUDE * MIN_AMPLITUDE
        });
        ripples.sort_unstable_by(|a, b| {
            b.mode
                .amplitude
                .total_cmp(&a.mode.amplitude)
                .then(a.host_wavenumber.total_cmp(&b.host_wavenumber))
        });
        let (flags, waves) = build_wave_entries(
            operator,
            &ripples,
            CorrectionWeight::FULL.fade_by_drift(spectrum.drift / scales.speed),
        );
        Ok(History { t_end: operator.family.t_end, flags, waves: &waves, ..base_history }.to_values())
    }
}

/// The initial flags under the linear closure, and the ω_p t from which its waves trap.
fn assess_linearity(ripples: &[NormalisedRipple]) -> (u8, Option<f64>) {
    let compute_root_sum =
        |get_power: fn(&NormalisedRipple) -> f64| ripples.iter().map(get_power).sum::<f64>().sqrt();
    let flags = flag_perturbations(
        compute_root_sum(|ripple| ripple.envelope.powi(2)),
        compute_root_sum(|ripple| ripple.temperature_power),
    );
    let waves = ripples.iter().filter(|ripple| ripple.envelope > MIN_AMPLITUDE).map(|ripple| LangmuirWave {
        wavenumber: ripple.mode.wavenumber,
        amplitude: ripple.envelope,
        energy: ripple.wave_energy,
    });
    (flags, find_trapping_age(waves))
}

/// The initial flags and the waves' entries in the history. `ripples` is sorted by decreasing amplitude.
fn build_wave_entries(
    operator: &Operator,
    ripples: &[NormalisedRipple],
    weight: CorrectionWeight,
) -> (u8, Vec<f64>) {
    let family = &operator.family;
    let Some(max_amplitude) = ripples.first().map(|ripple| ripple.mode.amplitude) else {
        return (weight.flags, Vec::new());
    };
    let weigh_wavenumber =
        |ripple: &NormalisedRipple| CorrectionWeight::FULL.fade_by_wavenumber(ripple.mode.wavenumber, family);
    let waves: Vec<&NormalisedRipple> = ripples
        .iter()
        .filter(|ripple| {
            ripple.mode.amplitude > MIN_AMPLITUDE.max(MIN_RELATIVE_AMPLITUDE * max_amplitude)
                && weigh_wavenumber(ripple).value > 0.0
        })
        .take(MAX_WAVES)
        .collect();

    let sum_ripples = |get_value: fn(&NormalisedRipple) -> f64| ripples.iter().map(get_value).sum::<f64>();
    let energy = sum_ripples(|ripple| ripple.energy);
    let power = sum_ripples(|ripple| ripple.mode.amplitude.powi(2));
    let included_power: f64 =
        waves.iter().map(|wave| weigh_wavenumber(wave).value * wave.mode.amplitude.powi(2)).sum();
    let displacement = waves.iter().map(|wave| wave.mode.amplitude / wave.mode.wavenumber).sum();
    let weight = weight
        .fade_by_travelling_fraction(sum_ripples(|ripple| ripple.travelling_energy) / energy)
        .fade_by_omitted_power((power - included_power) / power.max(MIN_AMPLITUDE * MIN_AMPLITUDE))
        .fade_by_amplitude(max_amplitude, displacement, family);
    let flags = waves
        .iter()
        .filter(|wave| wave.mode.amplitude > MIN_FLAGGED_AMPLITUDE * max_amplitude)
        .map(|wave| weigh_wavenumber(wave).flags);
    let flags = flags.fold(weight.flags, |all, flags| all | flags);
    if weight.value == 0.0 {
        return (flags, Vec::new());
    }

    let modes: Vec<Mode> = waves.iter().map(|wave| wave.mode).collect();
    let curves =
        operator.evaluate_curves((0..modes.len()).map(|index| family.branch_input(&modes, index)).collect());
    let mut entries = Vec::new();
    for (wave, curves) in waves.iter().zip(curves.outer_iter()) {
        let factor = weight.value * weigh_wavenumber(wave).value;
        entries.extend([
            wave.host_wavenumber,
            compute_energy_ceiling(wave.energy, (energy - wave.energy).max(0.0)),
        ]);
        entries.extend(spline::fit_coefficients(curves, Axis(0)).iter().map(|&c| factor * f64::from(c)));
    }
    (flags, entries)
}
