//! W(t) from any model that holds it, in the solver's normalised units.

pub(crate) mod backend;
mod temperature_model;
mod wave_model;

use ndarray::ArrayViewMut2;

use crate::error::require;
use crate::numerics::is_nan;
use crate::{Error, Result};
pub(crate) use temperature_model::TemperatureModel;
pub(crate) use wave_model::predict_from_query;

/// An initial state for [`Model::predict`](crate::Model::predict), with n = e = m = ε0 = 1 whatever the model's units.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Case {
    /// T.
    pub temperature: f64,
    /// k, for a wave model. A model over T has its own modes, and takes 0 here.
    pub wavenumber: f64,
    /// A, likewise.
    pub amplitude: f64,
}

impl Case {
    /// A case for a model over T.
    pub const fn at(temperature: f64) -> Self {
        Self { temperature, wavenumber: 0.0, amplitude: 0.0 }
    }
}

/// Validates the arguments of a prediction, and returns `out` with one row for each case.
pub(crate) fn validate_arguments<'a>(
    cases: &[Case],
    times: &[f64],
    out: &'a mut [f64],
) -> Result<ArrayViewMut2<'a, f64>> {
    require!(
        cases.len().checked_mul(times.len()) == Some(out.len()),
        Input,
        "`field_energy` has {} values for {} cases of {} times",
        out.len(),
        cases.len(),
        times.len()
    );
    for case in cases {
        for (name, value) in [
            ("temperature", case.temperature),
            ("wavenumber", case.wavenumber),
            ("amplitude", case.amplitude),
        ] {
            require!(
                !is_nan(value) && value.abs() <= 1e30,
                Input,
                "a case's `{name}` must be finite and at most 1e30, not {value}"
            );
        }
    }
    if let Some(t) =
        times.iter().find(|t| t.to_bits() >= f64::INFINITY.to_bits() && t.to_bits() != (-0f64).to_bits())
    {
        return Err(Error::Input(format!("times must be finite and not negative, not {t}")));
    }
    Ok(ArrayViewMut2::from_shape((cases.len(), times.len()), out).expect("the length was checked"))
}
