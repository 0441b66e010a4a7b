//! The families of kinetic problems that a model can cover.

pub(crate) mod spectrum;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;
use crate::plasma::{Mode, Problem, Wave};
pub use spectrum::SpectrumFamily;

/// A wave model is trained beyond its stated range: by these factors in kλ_D and in A, and by this ω_p t.
/// They belong to `FEATURES_VERSION`.
const WAVENUMBER_MARGINS: [f64; 2] = [0.96, 1.04];
const AMPLITUDE_MARGIN: f64 = 1.03;
const TIME_MARGIN: f64 = 2.0;

/// What a model's branch input means, and its trained range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Family {
    /// The paper's cases: fixed modes, over T.
    Temperature(TemperatureFamily),
    /// One wave, over kλ_D and A. These models serve the damping query.
    Wave(WaveFamily),
    /// One standing wave at late times, in O'Neil's scaled variables.
    OldWave(OldWaveFamily),
    /// Several waves. These models give the heat-flux closure.
    Spectrum(SpectrumFamily),
    /// Waves of any kind. These models give the line closure's learned tail.
    Line(LineFamily),
}

/// Standing, travelling and driven waves and temperature ripples, in electrons and ions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LineFamily {
    /// The minimum and maximum kλ_D of a Langmuir wave.
    pub wavenumber: [f64; 2],
    /// The largest A of each wave, except in the strong standing runs.
    pub max_amplitude: f64,
    /// The last trained ω_p t.
    pub t_end: f64,
    /// The same for the runs of a single wave.
    pub single_wave_t_end: f64,
}

/// Fixed modes over a range of T.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TemperatureFamily {
    /// The ripple, whose wavenumbers do not change with T.
    pub modes: Vec<Mode>,
    /// The minimum and maximum T.
    pub temperature: [f64; 2],
    /// The last trained time.
    pub t_end: f64,
}

/// One wave over a range of kλ_D and A, at T = 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaveFamily {
    /// Standing or travelling.
    #[serde(default)]
    pub wave: Wave,
    /// The minimum and maximum kλ_D.
    pub wavenumber: [f64; 2],
    /// A runs from 0 to this,
    pub max_amplitude: f64,
    /// or to this times kλ_D if that is less.
    pub max_amplitude_per_wavenumber: f64,
    /// The last trained ω_p t.
    pub t_end: f64,
}

/// One standing wave over q = γ_L/√A and A. Its time is the bounce phase τ = √A ω_p t.
///
/// As A → 0, U/U0 depends on q and τ alone (O'Neil, Phys. Fluids 8, 1965).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OldWaveFamily {
    /// The minimum and maximum q.
    pub scaled_damping_rate: [f64; 2],
    /// The minimum and maximum A.
    pub amplitude: [f64; 2],
    /// The last trained τ.
    pub t_end: f64,
}

impl Family {
    /// The last trained time.
    pub fn t_end(&self) -> f64 {
        match self {
            Self::Temperature(family) => family.t_end,
            Self::Wave(family) => family.t_end,
            Self::OldWave(family) => family.t_end,
            Self::Spectrum(family) => family.t_end,
            Self::Line(family) => family.t_end,
        }
    }

    /// The names of the branch input's columns.
    pub fn list_branch_inputs(&self) -> Vec<String> {
        match self {
            Self::Temperature(_) => vec!["temperature".into()],
            Self::Wave(_) => vec!["wavenumber".into(), "amplitude".into()],
            Self::OldWave(_) => vec!["scaled_damping_rate".into(), "amplitude".into()],
            Self::Spectrum(family) => family.list_branch_inputs(),
            Self::Line(_) => vec!["fields".into()],
        }
    }

    /// Fails, naming the key, unless every range is valid.
    pub fn validate(&self) -> Result<()> {
        validate_bounds("t_end", self.t_end(), 1.0, 1000.0)?;
        match self {
            Self::Temperature(family) => {
                validate_range("temperature", family.temperature, 1e-6, 1e6)?;
                family.create_problem(family.temperature[0]).find_periodicity().map(drop)
            }
            Self::Wave(family) => {
                validate_range("wavenumber", family.wavenumber, 0.1, 10.0)?;
                validate_bounds("max_amplitude", family.max_amplitude, 1e-3, 0.95)?;
                validate_bounds(
                    "max_amplitude_per_wavenumber",
                    family.max_amplitude_per_wavenumber,
                    1e-2,
                    100.0,
                )
            }
            Self::OldWave(family) => {
                validate_range("scaled_damping_rate", family.scaled_damping_rate, 1e-3, 1.0)?;
                validate_range("amplitude", family.amplitude, 1e-4, 0.5)
            }
            Self::Spectrum(family) => family.validate(),
            Self::Line(family) => {
                validate_range("wavenumber", family.wavenumber, 0.15, 1.5)?;
                validate_bounds("max_amplitude", family.max_amplitude, 1e-3, 0.25)?;
                validate_bounds(
                    "single_wave_t_end",
                    family.single_wave_t_end,
                    family.t_end,
                    4.0 * family.t_end,
                )
            }
        }
    }
}

/// Fails, naming `key`, unless `value` is from `lower_bound` to `upper_bound`.
pub(crate) fn validate_bounds(key: &str, value: f64, lower_bound: f64, upper_bound: f64) -> Result<()> {
    require!(
        (lower_bound..=upper_bound).contains(&value),
        Input,
        "`{key}` must be from {lower_bound} to {upper_bound}, not {value}"
    );
    Ok(())
}

/// Fails, naming `key`, unless the pair is increasing and lies from `lower_bound` to `upper_bound`.
pub(crate) fn validate_range(
    key: &str,
    [min, max]: [f64; 2],
    lower_bound: f64,
    upper_bound: f64,
) -> Result<()> {
    validate_bounds(key, min, lower_bound, upper_bound)?;
    validate_bounds(key, max, lower_bound, upper_bound)?;
    require!(min < max, Input, "`{key}` must be [min, max], not [{min}, {max}]");
    Ok(())
}

impl TemperatureFamily {
    /// The kinetic problem at one T.
    pub fn create_problem(&self, temperature: f64) -> Problem {
        Problem { temperature, ..Problem::new(self.modes.clone(), self.t_end) }
    }
}

impl WaveFamily {
    /// The maximum A at this kλ_D.
    #[inline(always)]
    pub fn get_amplitude_limit(&self, k: f64) -> f64 {
        crate::numerics::elementary::min(self.max_amplitude, self.max_amplitude_per_wavenumber * k)
    }

    /// The range of the training data. In the margin, outputs blend into the extrapolated ones.
    #[inline(always)]
    pub fn with_margin(&self) -> Self {
        Self {
            wavenumber: [
                WAVENUMBER_MARGINS[0] * self.wavenumber[0],
                WAVENUMBER_MARGINS[1] * self.wavenumber[1],
            ],
            max_amplitude: AMPLITUDE_MARGIN * self.max_amplitude,
            max_amplitude_per_wavenumber: AMPLITUDE_MARGIN * self.max_amplitude_per_wavenumber,
            t_end: self.t_end + TIME_MARGIN,
            ..*self
        }
    }

    /// The kinetic problem for one wave.
    pub fn create_problem(&self, k: f64, amplitude: f64) -> Problem {
        Problem { wave: self.wave, ..Problem::new([Mode::new(k, amplitude)], self.t_end) }
    }
}
