//! Linear estimates of a problem's amplitudes, wavenumbers and rates, from which its grid and filters follow.

use realfft::RealFftPlanner;

use super::forcing::DriveTerm;
use super::initial_state::InitialState;
use super::series::FourierSeries;
use crate::plasma::{Root, max_or_nan};

/// Below this kλ_D the rounding error of W grows as 1/k. `support/programs/solver_errors.rs` checks the bound.
const ROUNDING_WAVENUMBER: f64 = 0.1;
/// Trapping and detuning stop a resonant drive's growth at about this δn/n.
const MAX_RESONANT_AMPLITUDE: f64 = 0.3;
/// The fraction of the tolerance that the harmonics beyond the first grid may hold.
const TRUNCATION_ALLOWANCE: f64 = 0.3;

/// The uniform plasma that has a problem's mean density.
///
/// Its dispersion relation is that of electrons at n = 1 and the equivalent wavenumber √(k²/n + T_i/T_e), with
/// every rate multiplied by k over that wavenumber.
#[derive(Clone, Copy, Debug)]
pub(super) struct Medium {
    pub density: f64,
    /// T_e/T_i for kinetic ions, and `None` for kinetic electrons.
    pub temperature_ratio: Option<f64>,
}

impl Medium {
    /// The sign that converts between E and the deceleration that it causes, which is the solver's field.
    pub fn get_field_sign(&self) -> f64 {
        if self.temperature_ratio.is_some() { -1.0 } else { 1.0 }
    }

    pub fn compute_equivalent_wavenumber(&self, k: f64) -> f64 {
        (k * k / self.density + self.temperature_ratio.map_or(0.0, f64::recip)).sqrt()
    }

    /// The frequency in a cold plasma: ω_p for electrons, and k c_s for long ion-sound waves.
    pub fn compute_cold_frequency(&self, k: f64) -> f64 {
        k / self.compute_equivalent_wavenumber(k)
    }

    /// ω and γ of the least damped wave at `k` > 0.
    pub fn compute_root(&self, k: f64) -> (f64, f64) {
        let root = Root::from_wavenumber(self.compute_equivalent_wavenumber(k));
        let scale = self.compute_cold_frequency(k);
        (root.frequency * scale, root.damping_rate * scale)
    }
}

/// One wave that a mode, a drive or a harmonic of the profile excites.
#[derive(Clone, Debug)]
pub(super) struct Component {
    pub k: f64,
    /// The δn/n of a free wave that has the same field.
    pub amplitude: f64,
    pub frequency: f64,
    /// The e-folding time of its field.
    pub lifetime: f64,
}

/// The relative magnitude of each harmonic of a profile, from the fundamental on.
#[derive(Clone, Debug, Default)]
struct HarmonicWeights(Vec<f64>);

impl HarmonicWeights {
    /// The highest harmonic, with each discounted as its error in a fourth-order time step is.
    fn find_effective_harmonic(&self) -> f64 {
        (1..).zip(&self.0).map(|(m, weight)| f64::from(m) * weight.min(1.0).powf(0.25)).fold(0.0, f64::max)
    }

    /// The harmonic above which the rest have a norm of at most `threshold`.
    fn find_last_harmonic(&self, threshold: f64) -> usize {
        let mut tail_norm: f64 = 0.0;
        let is_significant = |weight: &f64| {
            tail_norm = tail_norm.hypot(*weight);
            tail_norm > threshold
        };
        self.0.iter().rposition(is_significant).map_or(0, |index| index + 1)
    }
}

/// What a problem demands of its grid.
#[derive(Clone, Debug, Default)]
pub(super) struct Scales {
    pub components: Vec<Component>,
    /// The sum of the components' amplitudes.
    pub total_amplitude: f64,
    /// The square of the bounce frequency in the components' summed fields.
    pub bounce_frequency_squared: f64,
    /// The bounce frequency in the static acceleration.
    pub static_bounce_frequency: f64,
    /// The highest wavenumber that matters to the time step.
    pub max_wavenumber: f64,
    /// The cold frequency at `max_wavenumber`.
    pub cold_frequency: f64,
    /// The maximum of n₀ over its mean.
    pub peak_density_ratio: f64,
    /// The maximum of n₀ over its minimum.
    pub density_contrast: f64,
    /// The profile's maximum |u|.
    pub max_flow_speed: f64,
    /// The range of thermal speeds, the equilibrium's included.
    pub min_thermal_speed: f64,
    pub max_thermal_speed: f64,
    /// The magnitude of δf over that of its waves: above 1 where δf also holds a uniform flow.
    pub offset_ratio: f64,
    /// The factor by which the rounding of δf is amplified. Long waves swing δf by A/k and δn only by A.
    pub rounding_amplification: f64,
    fundamental: f64,
    perturbation_weights: HarmonicWeights,
    background_weights: HarmonicWeights,
}

impl Scales {
    pub fn new(state: &InitialState) -> Self {
        let InitialState { medium, profile, fundamental, .. } = state;
        let create_free_wave = |k: f64, amplitude: f64| {
            let (frequency, damping_rate) = medium.compute_root(k);
            Component { k, amplitude, frequency, lifetime: 1.0 / damping_rate.max(1e-12) }
        };
        let ripples = state.ripples.iter();
        let mut components: Vec<_> = ripples
            .map(|ripple| create_free_wave(ripple.k.abs(), ripple.amplitude / medium.density))
            .collect();
        for drive in &state.drives {
            let free_wave = create_free_wave(drive.harmonic.abs() * fundamental, 0.0);
            components.extend(estimate_driven_waves(state, drive, free_wave));
        }
        let max_wavenumber = components.iter().map(|wave| wave.k).fold(*fundamental, f64::max);

        let profile_amplitudes = estimate_profile_amplitudes(state);
        let harmonics = (1..).zip(&profile_amplitudes).filter(|(_, amplitude)| **amplitude > 0.0);
        components
            .extend(harmonics.map(|(m, &amplitude)| create_free_wave(f64::from(m) * fundamental, amplitude)));
        let amplitude_norm =
            components.iter().fold(f64::MIN_POSITIVE, |norm, wave| norm.hypot(wave.amplitude));
        let perturbation_weights =
            HarmonicWeights(profile_amplitudes.iter().map(|amplitude| amplitude / amplitude_norm).collect());

        let planner = &mut RealFftPlanner::new();
        let cell_count = profile.count_oversampled_cells();
        let background = profile.background_density.sample_cells(planner, cell_count);
        let potential = if profile.background_density.is_constant() {
            FourierSeries::from_constant(0.0)
        } else {
            FourierSeries::from_cell_values(planner, background.iter().map(|density| density.ln()).collect())
        };
        let background_weights =
            HarmonicWeights(potential.coefficients[1..].iter().map(|c| c.norm()).collect());
        let mut find_range = |series: &FourierSeries| {
            let values = series.sample_cells(planner, cell_count);
            (-max_or_nan(values.iter().map(|value| -value)), max_or_nan(values))
        };
        let (min_density, max_density) = find_range(&profile.background_density);
        let (min_velocity, max_velocity) = find_range(&profile.velocity);
        let (min_heating, max_heating) = find_range(&profile.temperature_perturbation);
        let (min_gradient, max_gradient) = find_range(&potential.differentiate(*fundamental));
        let (min_potential, max_potential) = find_range(&potential);
        // The force over the thermal speed of the well. Unlike the curvature, it ignores a table's rounding.
        let static_bounce_frequency =
            max_gradient.max(-min_gradient) / (0.5 * (max_potential - min_potential)).max(1e-300).sqrt();

        let effective_harmonic =
            perturbation_weights.find_effective_harmonic().max(background_weights.find_effective_harmonic());
        let max_wavenumber = max_wavenumber.max(effective_harmonic * fundamental);
        let total_amplitude: f64 = components.iter().map(|wave| wave.amplitude).sum();
        let offset_ratio = if total_amplitude > 0.0 {
            (profile.get_equilibrium_velocity().abs() / total_amplitude).max(1.0)
        } else {
            1.0
        };
        let long_wave_amplification = (components.iter())
            .map(|wave| ROUNDING_WAVENUMBER / medium.compute_equivalent_wavenumber(wave.k))
            .fold(1.0, f64::max);
        Self {
            total_amplitude,
            bounce_frequency_squared: (components.iter())
                .map(|wave| wave.amplitude * medium.compute_cold_frequency(wave.k).powi(2))
                .sum(),
            components,
            static_bounce_frequency,
            max_wavenumber,
            cold_frequency: medium.compute_cold_frequency(max_wavenumber),
            peak_density_ratio: max_density / medium.density,
            density_contrast: max_density / min_density,
            max_flow_speed: max_velocity.max(-min_velocity),
            min_thermal_speed: (1.0 + min_heating.min(0.0)).sqrt(),
            max_thermal_speed: (1.0 + max_heating.max(0.0)).sqrt(),
            offset_ratio,
            rounding_amplification: long_wave_amplification * offset_ratio,
            fundamental: *fundamental,
            perturbation_weights,
            background_weights,
        }
    }

    /// The wavenumber that a grid must reach to hold the profile and its products with n₀ to `tolerance`.
    pub fn find_profile_bandwidth(&self, tolerance: f64) -> f64 {
        let [perturbation, background] = [&self.perturbation_weights, &self.background_weights]
            .map(|weights| weights.find_last_harmonic(TRUNCATION_ALLOWANCE * tolerance));
        (perturbation + background) as f64 * self.fundamental
    }
}

/// The forced oscillation at the drive's frequency, and `free_wave` at the amplitude that resonance gives it.
fn estimate_driven_waves(state: &InitialState, drive: &DriveTerm, free_wave: Component) -> [Component; 2] {
    let cold_frequency = state.medium.compute_cold_frequency(free_wave.k);
    let doppler_shift = drive.harmonic * state.fundamental * state.profile.get_equilibrium_velocity();
    let frequency = (drive.frequency - doppler_shift).abs();
    let active_time = state.t_end.min(0.5 / drive.inverse_duration);
    let amplitude = drive.amplitude.abs() * free_wave.k / cold_frequency.powi(2);
    let detuning = (frequency - free_wave.frequency).hypot(1.0 / free_wave.lifetime);
    let resonant_gain = 0.5 * cold_frequency * active_time.min(1.0 / detuning);
    let forced_wave = Component {
        k: free_wave.k,
        amplitude: amplitude * (free_wave.frequency / frequency).min(1.0),
        frequency,
        lifetime: active_time / 3.0,
    };
    let resonant_wave = Component {
        amplitude: (amplitude * resonant_gain).min(MAX_RESONANT_AMPLITUDE),
        lifetime: free_wave.lifetime.max(forced_wave.lifetime),
        ..free_wave
    };
    [forced_wave, resonant_wave]
}

/// The δn/n of the wave that each harmonic of the profile excites, from the fundamental on.
fn estimate_profile_amplitudes(state: &InitialState) -> Vec<f64> {
    let InitialState { medium, profile, fundamental, .. } = state;
    let estimate_amplitude = |harmonic: usize| {
        let k = medium.compute_equivalent_wavenumber(harmonic.max(1) as f64 * fundamental);
        let speed = profile.velocity.get_amplitude(harmonic);
        profile.density_perturbation.get_amplitude(harmonic) / medium.density
            + k.min(1.0) * (speed + 0.5 * profile.temperature_perturbation.get_amplitude(harmonic))
    };
    let mut amplitudes: Vec<f64> = (1..profile.count_harmonics()).map(estimate_amplitude).collect();
    if !profile.background_density.is_constant() {
        // A uniform perturbation excites waves through the background.
        amplitudes[0] += estimate_amplitude(0);
    }
    amplitudes
}
