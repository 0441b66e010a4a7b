//! Linear theory, kinetic problems and units: the physics that needs no network.

mod dispersion;
mod drive;
pub mod family;
mod problem;
mod profile;
pub(crate) mod response;
pub(crate) mod root_table;
pub(crate) mod transient;
mod units;

use serde::{Deserialize, Serialize};

pub use crate::numerics::norms::{max_or_nan, relative_error, root_mean_square};
pub(crate) use dispersion::{GROUP_VELOCITY_SERIES, GROUP_VELOCITY_SERIES_LIMIT, compute_group_velocity};
pub use dispersion::{Root, find_landau_root};
pub use drive::Drive;
pub use problem::{MAX_HARMONIC, MAX_OUTPUT_TIMES, Periodicity, Problem, Species, list_output_times};
pub use profile::{MAX_PROFILE_SAMPLES, Profile};
pub use units::Units;

/// How a Langmuir wave was excited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wave {
    /// A density ripple at rest.
    #[default]
    Standing,
    /// The ripple with the drift u = A (ω/k) cos(kx + φ), which makes it propagate in one direction.
    Travelling,
}

impl Wave {
    /// 1 if the wave starts with a drift, and 0 if not.
    #[inline(always)]
    pub(crate) fn get_drift_factor(self) -> f64 {
        f64::from(u8::from(self == Self::Travelling))
    }

    /// c in δn(t)/δn(0) = s + ic ds/dt, where s is the standing wave's linear response.
    #[inline(always)]
    pub(crate) fn compute_quadrature_factor(self, k: f64, frequency: f64) -> f64 {
        self.get_drift_factor() * frequency / (1.0 + k * k)
    }
}

/// One term A cos(kx + φ) of the initial density ripple.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    /// k.
    pub wavenumber: f64,
    /// A = δn/n.
    pub amplitude: f64,
    /// φ, in radians.
    #[serde(default)]
    pub phase: f64,
}

impl Mode {
    /// A cos(kx).
    pub const fn new(wavenumber: f64, amplitude: f64) -> Self {
        Self { wavenumber, amplitude, phase: 0.0 }
    }

    /// The mode of the values K, A and optionally PHASE, or `None` for another count of values.
    pub fn from_values(values: &[f64]) -> Option<Self> {
        match *values {
            [wavenumber, amplitude] => Some(Self::new(wavenumber, amplitude)),
            [wavenumber, amplitude, phase] => Some(Self { wavenumber, amplitude, phase }),
            _ => None,
        }
    }
}

impl std::str::FromStr for Mode {
    type Err = crate::Error;

    /// Reads `K:A` or `K:A:PHASE`.
    fn from_str(text: &str) -> crate::Result<Self> {
        let numbers: Result<Vec<f64>, _> = text.split(':').map(|part| part.trim().parse()).collect();
        numbers.ok().and_then(|numbers| Self::from_values(&numbers)).ok_or_else(|| {
            crate::Error::Input(format!("a mode is K:A or K:A:PHASE, such as 0.35:0.05, not `{text}`"))
        })
    }
}

impl std::fmt::Display for Mode {
    /// Writes what [`Mode::from_str`](std::str::FromStr::from_str) reads.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.wavenumber, self.amplitude)?;
        if self.phase == 0.0 { Ok(()) } else { write!(f, ":{}", self.phase) }
    }
}
