//! An external electric field.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Error, Result};

/// The external field E cos(kx − ωt + φ), times sin²(πt/duration) until `duration` and zero afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drive {
    /// k.
    pub wavenumber: f64,
    /// E.
    pub amplitude: f64,
    /// ω.
    pub frequency: f64,
    /// The length of the pulse, or `None` for a constant amplitude from t = 0 on.
    pub duration: Option<f64>,
    /// φ, in radians.
    pub phase: f64,
}

impl Drive {
    /// E cos(kx − ωt) at all times.
    pub const fn new(wavenumber: f64, amplitude: f64, frequency: f64) -> Self {
        Self { wavenumber, amplitude, frequency, duration: None, phase: 0.0 }
    }

    /// The drive of the values K, E, OMEGA and optionally DURATION and PHASE, or `None` for another count of
    /// values. An infinite duration means a constant amplitude.
    pub fn from_values(values: &[f64]) -> Option<Self> {
        let (&[wavenumber, amplitude, frequency], optional) = values.split_first_chunk()?;
        (optional.len() <= 2).then(|| Self {
            duration: optional.first().copied().filter(|&duration| duration != f64::INFINITY),
            phase: optional.get(1).copied().unwrap_or(0.0),
            ..Self::new(wavenumber, amplitude, frequency)
        })
    }

    /// The factor on the amplitude at `time`.
    pub fn compute_envelope(&self, time: f64) -> f64 {
        match self.duration {
            None => 1.0,
            Some(duration) if time < duration => (std::f64::consts::PI * time / duration).sin().powi(2),
            Some(_) => 0.0,
        }
    }

    /// The field at one position and time.
    pub fn compute_field(&self, position: f64, time: f64) -> f64 {
        let phase = self.wavenumber * position - self.frequency * time + self.phase;
        self.amplitude * self.compute_envelope(time) * phase.cos()
    }

    pub(super) fn validate(&self) -> Result<()> {
        for (name, value) in
            [("amplitude", self.amplitude), ("frequency", self.frequency), ("phase", self.phase)]
        {
            require!(value.abs() <= 1e12, Input, "a drive's {name} must be from -1e12 to 1e12, not {value}");
        }
        let duration = self.duration.unwrap_or(1.0);
        require!(
            (1e-12..=1e12).contains(&duration),
            Input,
            "a drive's duration must be positive, from 1e-12 to 1e12, not {duration}"
        );
        Ok(())
    }
}

impl std::str::FromStr for Drive {
    type Err = Error;

    /// Parses `K:E:OMEGA[:DURATION[:PHASE]]`.
    fn from_str(text: &str) -> Result<Self> {
        let numbers: Result<Vec<f64>, _> = text.split(':').map(|part| part.trim().parse()).collect();
        numbers.ok().and_then(|numbers| Self::from_values(&numbers)).ok_or_else(|| {
            Error::Input(format!(
                "a drive is K:E:OMEGA[:DURATION[:PHASE]], such as 0.35:0.001:1.22:20, not `{text}`"
            ))
        })
    }
}
