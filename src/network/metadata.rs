//! The metadata of a model file.

use serde::{Deserialize, Serialize};

use super::Family;
use crate::plasma::max_or_nan;

/// The version of the model format that this library writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 2;

/// The version of what a network is trained for but does not hold: the features of its branch input, the
/// definitions of its outputs, the margins of its ranges, and the closure's linear coefficients and bounds.
///
/// A change to any of these raises it, and keeps the earlier definition for the models that name that.
pub const FEATURES_VERSION: u32 = 1;

/// Numbers of nodes, by output.
pub type TableNodes = std::collections::BTreeMap<String, Vec<usize>>;

/// The relative density of nodes along each axis of a wave model's table, by output. Each is the positive
/// coefficients of a Bernstein polynomial over the axis.
pub type TableDensities = std::collections::BTreeMap<String, [[u16; 7]; 3]>;

/// A model's description. Each field is an ONNX metadata entry, `landau.FIELD`, in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// The recipe's name.
    pub name: String,
    /// The problem and its trained ranges.
    pub problem: Family,
    /// The text of the recipe that rebuilds the model.
    pub recipe: String,
    /// The worst error that `landau check` accepts.
    pub tolerance: f64,
    /// The errors on runs that neither trained nor tuned the model, if they were measured.
    pub test_error: Option<ErrorSummary>,
    /// For each output that the `table` engine tabulates, its nodes along each axis.
    pub table_nodes: TableNodes,
    /// How those nodes are spaced. They are uniform for an output that is left out.
    #[serde(default, skip_serializing_if = "TableDensities::is_empty")]
    pub table_densities: TableDensities,
}

/// Statistics of the relative L2 errors of a set of runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorSummary {
    /// The number of runs.
    pub runs: usize,
    /// The mean error.
    pub mean: f64,
    /// The minimum error.
    pub best: f64,
    /// The maximum error.
    pub worst: f64,
    /// The standard deviation.
    pub deviation: f64,
}

impl ErrorSummary {
    /// The statistics of `errors`, or `None` if there are none. A NaN counts as the worst.
    pub fn from_errors(errors: &[f64]) -> Option<Self> {
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        let iter_magnitudes = || errors.iter().map(|error| error.abs());
        Some(Self {
            runs: errors.len(),
            mean,
            best: iter_magnitudes().min_by(f64::total_cmp)?,
            worst: max_or_nan(iter_magnitudes()),
            deviation: (errors.iter().map(|e| (e - mean).powi(2)).sum::<f64>() / errors.len() as f64).sqrt(),
        })
    }
}

impl std::fmt::Display for ErrorSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "mean {:.2e}, worst {:.2e}, over {} runs", self.mean, self.worst, self.runs)
    }
}
