//! The options that the command and the Python package share, and their validation.

mod profile;

use std::fmt::Display;

pub use profile::{ProfileRow, create_profile};

use crate::plasma::Species;
use crate::{Engine, Error, Options, Result};

/// How an error message refers to the user's options and rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `--t-end 40`, and the lines of a file.
    Command,
    /// `t_end=40`, and the indices of an array.
    Python,
}

impl Syntax {
    /// The spelling of the option whose identifier is `name`.
    pub fn format_name(self, name: &str) -> String {
        match self {
            Self::Command => format!("--{}", name.replace('_', "-")),
            Self::Python => format!("`{name}`"),
        }
    }

    fn format_option(self, name: &str, value: impl Display) -> String {
        match self {
            Self::Command => format!("{} {value}", self.format_name(name)),
            Self::Python => format!("{name}={value}"),
        }
    }

    pub(super) fn format_row(self, row_number: usize) -> String {
        match self {
            Self::Command => format!("line {row_number}"),
            Self::Python => format!("index {row_number}"),
        }
    }

    /// Fails unless the option `name` is absent, or positive and finite.
    pub fn require_positive(self, name: &str, value: Option<f64>) -> Result<()> {
        value.filter(|&value| !(value > 0.0 && value.is_finite())).map_or(Ok(()), |value| {
            Err(Error::Input(format!("{} must be positive and finite, not {value}", self.format_name(name))))
        })
    }
}

/// The species `name`, which is `electron`, or `ion` with a `temperature_ratio`.
pub fn select_species(name: &str, temperature_ratio: Option<f64>, syntax: Syntax) -> Result<Species> {
    let ion_option = syntax.format_option("species", if syntax == Syntax::Python { "'ion'" } else { "ion" });
    let message = match (name, temperature_ratio) {
        ("electron", None) => return Ok(Species::Electron),
        ("ion", Some(temperature_ratio)) => return Ok(Species::Ion { temperature_ratio }),
        ("electron", Some(ratio)) => {
            format!("{} needs {ion_option}", syntax.format_option("temperature_ratio", ratio))
        }
        ("ion", None) => {
            format!("{ion_option} needs {}, which is T_e/T_i", syntax.format_name("temperature_ratio"))
        }
        _ => format!("unknown species `{name}`: use electron or ion"),
    };
    Err(Error::Input(message))
}

/// The options for the engine `name`. Without `gpu_index`, a CUDA engine uses the launcher's local rank.
pub fn select_engine(name: Option<&str>, gpu_index: Option<usize>) -> Result<Options> {
    let engine = name.map(str::parse).transpose()?;
    let device = match (gpu_index, engine) {
        (None, Some(Engine::Cuda | Engine::OrtCuda)) => crate::cuda::select_default_device()?,
        _ => gpu_index.unwrap_or(0),
    };
    Ok(Options { engine, device, ..Options::default() })
}
