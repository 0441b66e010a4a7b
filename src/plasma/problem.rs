//! An initial-value problem: a perturbed Maxwellian in a periodic box, with n = e = m = ε0 = 1.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::{Drive, Mode, Profile, Wave};
use crate::error::require;
use crate::{Error, Result};

/// The maximum number of wavelengths of any mode in the box.
pub const MAX_HARMONIC: usize = 2048;
/// The relative tolerance on a given length as a multiple of each wavelength: five significant digits.
const LENGTH_TOLERANCE: f64 = 5e-5;

/// The particles whose distribution is solved for. Their mass is the unit of mass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Species {
    /// Electrons among fixed ions.
    #[default]
    Electron,
    /// Ions among Boltzmann electrons, n_e = n₀ exp(φ/T_e).
    Ion {
        /// T_e over the [`Problem`]'s temperature.
        temperature_ratio: f64,
    },
}

impl Species {
    /// T_e/T_i for ions, and `None` for electrons.
    pub fn get_temperature_ratio(self) -> Option<f64> {
        match self {
            Self::Electron => None,
            Self::Ion { temperature_ratio } => Some(temperature_ratio),
        }
    }
}

/// A Maxwellian with the density 1 + Σ A cos(kx + φ), where a profile may replace the 1, and its drives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// The terms of the ripple.
    pub modes: Vec<Mode>,
    /// T of the kinetic species.
    pub temperature: f64,
    /// L; by default the profile's period, or the shortest box that holds every mode and drive.
    pub length: Option<f64>,
    /// Whether the modes start with a drift.
    pub wave: Wave,
    /// If not 0, the particles are two equal beams at ± this speed, each of temperature T.
    pub beam_speed: f64,
    /// The last time of interest.
    pub t_end: f64,
    /// The kinetic species.
    #[serde(default)]
    pub species: Species,
    /// The external fields.
    #[serde(default)]
    pub drives: Vec<Drive>,
    /// The initial n, u and T to which the modes are added.
    #[serde(default)]
    pub profile: Option<Profile>,
}

/// How the modes of a [`Problem`] fit their box.
#[derive(Clone, Debug, PartialEq)]
pub struct Periodicity {
    /// L.
    pub length: f64,
    /// The wavenumber of the shortest period common to all modes, drives and the profile.
    pub fundamental: f64,
    /// Each mode's wavenumber over the fundamental.
    pub harmonics: Vec<usize>,
    /// Each drive's wavenumber over the fundamental.
    pub drive_harmonics: Vec<usize>,
}

impl Problem {
    /// Standing waves at T = 1 in the shortest box that holds them.
    pub fn new(modes: impl Into<Vec<Mode>>, t_end: f64) -> Self {
        Self {
            modes: modes.into(),
            temperature: 1.0,
            length: None,
            wave: Wave::Standing,
            beam_speed: 0.0,
            t_end,
            species: Species::Electron,
            drives: Vec::new(),
            profile: None,
        }
    }

    /// Whether this is electrons with density modes alone: no ions, drive or profile.
    pub fn is_electron_ripple(&self) -> bool {
        self.species == Species::Electron && self.drives.is_empty() && self.profile.is_none()
    }

    /// The wavenumbers of the modes, and then of the drives.
    pub fn list_wavenumbers(&self) -> Vec<f64> {
        let drives = self.drives.iter().map(|drive| drive.wavenumber);
        self.modes.iter().map(|mode| mode.wavenumber).chain(drives).collect()
    }

    /// Validates the problem and finds its box.
    pub fn find_periodicity(&self) -> Result<Periodicity> {
        self.validate()?;
        let wavenumbers = self.list_wavenumbers();
        let profile_length = self.profile.as_ref().map(|profile| profile.length);
        let length = profile_length.or(self.length);
        let tolerance = if length.is_some() { LENGTH_TOLERANCE } else { 1e-9 };
        let is_integer = |x: f64| (x - x.round()).abs() <= tolerance * x;
        if let Some(length) = length {
            let given_length = self.length.unwrap_or(length);
            require!(
                (given_length - length).abs() <= tolerance * length,
                Input,
                "the length {given_length} differs from the profile's period of {length}"
            );
            for wavenumber in &wavenumbers {
                let count = wavenumber.abs() * length / TAU;
                require!(
                    is_integer(count),
                    Input,
                    "a box of length {length} holds {count:.6} wavelengths of k = {wavenumber}, not a whole number"
                );
            }
        }
        let min_wavenumber = match profile_length {
            Some(length) => TAU / length,
            None => wavenumbers.iter().map(|k| k.abs()).fold(f64::MAX, f64::min),
        };
        let ratios: Vec<f64> = wavenumbers.iter().map(|k| k.abs() / min_wavenumber).collect();
        let min_harmonic = (1..=MAX_HARMONIC)
            .map(|m| m as f64)
            .take_while(|m| ratios.iter().all(|r| (r * m).round() <= MAX_HARMONIC as f64))
            .find(|m| ratios.iter().all(|r| is_integer(r * m)))
            .ok_or_else(|| {
                Error::Limit(format!(
                    "no box of at most {MAX_HARMONIC} wavelengths holds every mode: round the wavenumbers {wavenumbers:?} to multiples of a common one"
                ))
            })?;
        let fundamental = min_wavenumber / min_harmonic;
        let mut harmonics: Vec<usize> = ratios.iter().map(|r| (r * min_harmonic).round() as usize).collect();
        let drive_harmonics = harmonics.split_off(self.modes.len());
        Ok(Periodicity {
            length: length.unwrap_or(TAU / fundamental),
            fundamental,
            harmonics,
            drive_harmonics,
        })
    }

    fn validate(&self) -> Result<()> {
        let mut magnitudes = vec![("temperature", self.temperature), ("end time", self.t_end)];
        magnitudes.extend(self.length.map(|length| ("length", length)));
        magnitudes.extend(self.profile.as_ref().map(|profile| ("profile's length", profile.length)));
        magnitudes.extend(self.list_wavenumbers().iter().map(|k| ("wavenumber", k.abs())));
        if let Species::Ion { temperature_ratio } = self.species {
            magnitudes.push(("temperature ratio", temperature_ratio));
        }
        for (name, value) in magnitudes {
            require!(
                (1e-12..=1e12).contains(&value),
                Input,
                "the {name} must be positive, from 1e-12 to 1e12, not {value}"
            );
        }
        require!(
            !self.modes.is_empty() || !self.drives.is_empty() || self.profile.is_some(),
            Input,
            "give at least one mode, a drive or a profile"
        );
        self.drives.iter().try_for_each(Drive::validate)?;
        self.profile.iter().try_for_each(Profile::validate)?;
        require!(
            self.beam_speed.is_finite(),
            Input,
            "the beam speed must be finite, not {}",
            self.beam_speed
        );
        for mode in &self.modes {
            require!(
                (0.0..=1.0).contains(&mode.amplitude),
                Input,
                "the amplitude must be from 0 to 1, not {}",
                mode.amplitude
            );
            require!(mode.phase.is_finite(), Input, "the phase must be finite, not {}", mode.phase);
        }
        Ok(())
    }
}

/// The maximum number of output times in one curve.
pub const MAX_OUTPUT_TIMES: usize = 10_000_001;

/// 0, `step`, 2 `step`, …, up to `t_end`, which is always the last.
pub fn list_output_times(t_end: f64, step: f64) -> Result<Vec<f64>> {
    require!(t_end > 0.0 && t_end.is_finite(), Input, "the end time must be positive, not {t_end}");
    require!(step > 0.0 && step.is_finite(), Input, "the output step must be positive, not {step}");
    let count = (t_end / step * (1.0 - 1e-12)).ceil();
    require!(
        count < MAX_OUTPUT_TIMES as f64,
        Limit,
        "{count:.3e} output steps are over the limit of {}: use a longer output step",
        MAX_OUTPUT_TIMES - 1
    );
    // For a decimal step, 3/10 gives the 0.3 that the user means where 3 × 0.1 does not.
    let scale = 1e9;
    let ticks = (step * scale).round();
    let is_decimal = ticks / scale == step;
    let time = |j: usize| if is_decimal { j as f64 * ticks / scale } else { j as f64 * step };
    Ok((0..count as usize).map(time).chain([t_end]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_periodicity_selects_shortest_box() {
        let modes = [0.4, 0.35, 0.25, 0.5, 0.7].map(|k| Mode::new(k, 0.1));
        let periodicity = Problem::new(modes, 1.0).find_periodicity().unwrap();
        assert_eq!(periodicity.harmonics, [8, 7, 5, 10, 14]);
        assert!((periodicity.length - TAU / 0.05).abs() < 1e-9);
    }

    #[test]
    fn find_periodicity_rejects_incommensurate_modes() {
        let mut problem = Problem::new([Mode::new(0.35, 0.1)], 1.0);
        problem.length = Some(20.0);
        assert!(problem.find_periodicity().unwrap_err().to_string().contains("whole number"));
        let irrational = Problem::new([Mode::new(1.0, 0.1), Mode::new(2f64.sqrt(), 0.1)], 1.0);
        assert!(matches!(irrational.find_periodicity(), Err(Error::Limit(_))));
    }

    #[test]
    fn output_times_end_at_t_end() {
        assert_eq!(list_output_times(0.4, 0.1).unwrap(), [0.0, 0.1, 0.2, 0.3, 0.4]);
        assert_eq!(list_output_times(1.0, 0.7).unwrap(), [0.0, 0.7, 1.0]);
        assert_eq!(list_output_times(20.0, 0.002).unwrap().len(), 10_001);
        assert!(list_output_times(20.0, 1e-12).is_err());
    }
}
