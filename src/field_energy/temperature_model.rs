//! W(t) from a model over T, on one backend.

use ndarray::ArrayViewMut2;

use super::Case;
use super::backend::{FieldEnergyBackend, OpenBackend};
use crate::error::require;
use crate::network::{ModelFile, TemperatureFamily};
use crate::plasma::Mode;
use crate::{Error, Result};

/// The maximum time of a model over T, with a tolerance for rounding in a list of times.
pub fn get_max_time(family: &TemperatureFamily) -> f64 {
    family.t_end * (1.0 + 1e-9)
}

/// The calls of a model over T. The caller holds the floating-point guard.
pub struct TemperatureModel {
    family: TemperatureFamily,
    pub backend: Box<dyn FieldEnergyBackend>,
}

impl TemperatureModel {
    pub fn new(
        file: &ModelFile,
        family: &TemperatureFamily,
        open_backend: OpenBackend,
        device: usize,
    ) -> Result<Self> {
        Ok(Self { family: family.clone(), backend: open_backend(file, family, device)? })
    }

    /// Writes W for each case into a row of `out`. `name` is the model's, for error messages.
    pub fn predict(&self, name: &str, cases: &[Case], times: &[f64], out: ArrayViewMut2<f64>) -> Result<()> {
        let family = &self.family;
        let [min, max] = family.temperature;
        for case in cases {
            let Case { temperature, wavenumber, amplitude } = *case;
            require!(
                *case == Case::at(temperature) || family.modes == [Mode::new(wavenumber, amplitude)],
                Model,
                "the model `{name}` has fixed modes: give it a temperature alone"
            );
            require!(
                (min..=max).contains(&temperature),
                Model,
                "the model `{name}` holds temperatures from {min} to {max}, not {temperature}"
            );
        }
        if let Some(t) = times.iter().find(|&&t| t > get_max_time(family)) {
            return Err(Error::Model(format!(
                "the model `{name}` holds times up to {}, not {t}",
                family.t_end
            )));
        }
        self.backend.predict(cases, times, out)
    }
}
