//! An initial state that is tabulated in x.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;

/// The maximum number of samples in a [`Profile`].
pub const MAX_PROFILE_SAMPLES: usize = 1 << 16;

/// n, u and T at x = `origin` + i `length`/count over one period, to be interpolated trigonometrically.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The position of the first sample.
    pub origin: f64,
    /// The period. The samples do not repeat its end point.
    pub length: f64,
    /// n.
    pub density: Vec<f64>,
    /// u.
    pub velocity: Vec<f64>,
    /// T.
    pub temperature: Vec<f64>,
    /// n₀, which is neutralised and held by the static acceleration (T/m) ∂x ln n₀, at the temperature of the
    /// [`Problem`](super::Problem). `None` means the mean of `density`.
    pub background_density: Option<Vec<f64>>,
}

impl Profile {
    /// Samples `get_state`, which returns [n, u, T] at a position, at the centres of `cell_count` cells.
    pub fn from_fn(length: f64, cell_count: usize, get_state: impl Fn(f64) -> [f64; 3]) -> Self {
        let spacing = length / cell_count as f64;
        let states: Vec<_> = (0..cell_count).map(|index| get_state((index as f64 + 0.5) * spacing)).collect();
        let [density, velocity, temperature] =
            [0, 1, 2].map(|column| states.iter().map(|state| state[column]).collect());
        Self { origin: 0.5 * spacing, length, density, velocity, temperature, background_density: None }
    }

    /// Sets n₀ to `get_density` of each sample's position.
    pub fn with_background(self, get_density: impl Fn(f64) -> f64) -> Self {
        let densities = (0..self.density.len()).map(|index| get_density(self.get_position(index))).collect();
        Self { background_density: Some(densities), ..self }
    }

    fn get_position(&self, index: usize) -> f64 {
        self.origin + index as f64 * self.length / self.density.len() as f64
    }

    pub(super) fn validate(&self) -> Result<()> {
        let sample_count = self.density.len();
        require!(sample_count >= 2, Input, "a profile needs at least 2 samples, not {sample_count}");
        require!(
            sample_count <= MAX_PROFILE_SAMPLES,
            Limit,
            "a profile of {sample_count} samples is over the limit of {MAX_PROFILE_SAMPLES}"
        );
        require!(self.origin.is_finite(), Input, "the profile's origin must be finite, not {}", self.origin);
        for (name, values, min) in [
            ("density", &self.density, 1e-12),
            ("velocity", &self.velocity, -1e12),
            ("temperature", &self.temperature, 1e-12),
            ("background_density", self.background_density.as_ref().unwrap_or(&self.density), 1e-12),
        ] {
            require!(
                values.len() == sample_count,
                Input,
                "the profile has {} values of `{name}` and {sample_count} of `density`",
                values.len()
            );
            for (index, value) in values.iter().enumerate() {
                require!(
                    (min..=1e12).contains(value),
                    Input,
                    "the profile's `{name}` must be from {min:e} to 1e12, not {value} at x = {:.6}",
                    self.get_position(index)
                );
            }
        }
        Ok(())
    }
}
