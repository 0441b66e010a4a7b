//! A [`Profile`] as Fourier series, in Debye units.

use std::f64::consts::TAU;

use num_complex::Complex64;
use realfft::RealFftPlanner;

use super::series::FourierSeries;
use crate::plasma::{Profile, max_or_nan};

/// The equilibrium density n₀, and the initial departure from a Maxwellian at rest with that density.
#[derive(Clone, Debug)]
pub(super) struct ProfileSeries {
    pub background_density: FourierSeries,
    pub density_perturbation: FourierSeries,
    pub velocity: FourierSeries,
    pub temperature_perturbation: FourierSeries,
}

impl ProfileSeries {
    /// n = n₀ = 1, at rest.
    pub fn create_uniform() -> Self {
        let zero = FourierSeries::from_constant(0.0);
        Self {
            background_density: FourierSeries::from_constant(1.0),
            density_perturbation: zero.clone(),
            velocity: zero.clone(),
            temperature_perturbation: zero,
        }
    }

    /// Returns the series and the equilibrium's temperature, which is their unit. That is `static_temperature`
    /// if a static acceleration holds the background, and otherwise the profile's mean.
    pub fn from_profile(profile: &Profile, static_temperature: f64) -> (Self, f64) {
        let planner = &mut RealFftPlanner::new();
        let first_angle = TAU * (profile.origin / profile.length).fract();
        // Fits (values − offsets)/unit. Subtracting first keeps an equilibrium exactly at rest.
        let mut fit_series = |values: &[f64], get_offset: &dyn Fn(usize) -> f64, unit: f64| {
            let samples = values.iter().enumerate().map(|(index, value)| (value - get_offset(index)) / unit);
            FourierSeries::from_samples(planner, samples.collect(), first_angle)
                .remove_rounding_noise(max_or_nan(values.iter().map(|value| value.abs())) / unit)
        };
        let compute_mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let uniform_density = vec![compute_mean(&profile.density); profile.density.len()];
        let background = profile.background_density.as_ref().unwrap_or(&uniform_density);
        let background_density = fit_series(background, &|_| 0.0, 1.0);
        let is_uniform = background_density.is_constant();
        let temperature = if is_uniform { compute_mean(&profile.temperature) } else { static_temperature };
        let mut series = Self {
            background_density,
            density_perturbation: fit_series(&profile.density, &|index| background[index], 1.0),
            velocity: fit_series(&profile.velocity, &|_| 0.0, temperature.sqrt()),
            temperature_perturbation: fit_series(&profile.temperature, &|_| temperature, temperature),
        };
        if is_uniform {
            // The mean of each perturbation belongs to a uniform equilibrium.
            series.background_density = FourierSeries::from_constant(uniform_density[0]);
            series.density_perturbation.coefficients[0] = Complex64::ZERO;
            series.temperature_perturbation.coefficients[0] = Complex64::ZERO;
        }
        (series, temperature)
    }

    /// The uniform flow of the equilibrium. A background that varies is at rest.
    pub fn get_equilibrium_velocity(&self) -> f64 {
        if self.background_density.is_constant() { self.velocity.get_mean() } else { 0.0 }
    }

    /// The number of harmonics in the longest series, the mean included.
    pub fn count_harmonics(&self) -> usize {
        [&self.background_density, &self.density_perturbation, &self.velocity, &self.temperature_perturbation]
            .iter()
            .fold(1, |count, series| series.coefficients.len().max(count))
    }

    /// A number of cells that shows the extremes of every series.
    pub fn count_oversampled_cells(&self) -> usize {
        (8 * self.count_harmonics()).next_power_of_two()
    }
}
