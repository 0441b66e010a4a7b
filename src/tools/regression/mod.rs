//! Scores a host's W(t) or moments against a kinetic run. `docs/commands.md` has the rules.

mod curve;
mod moments;
mod time_series;

pub use curve::{CurveScore, HostCurve};
pub use moments::{HostMoments, MomentScore};
pub use time_series::TimeSeries;

use crate::Result;
use crate::error::require;

/// The default limit on a host's relative L2 error.
pub const HOST_TOLERANCE: f64 = 0.01;
/// A kinetic reference is this many times more accurate than the error that it must judge.
const REFERENCE_ACCURACY_FACTOR: f64 = 50.0;

/// The solver's tolerance for judging errors of `tolerance`.
pub fn compute_reference_tolerance(tolerance: f64) -> f64 {
    (tolerance / REFERENCE_ACCURACY_FACTOR).clamp(1e-10, 2e-3)
}

/// The comparison of an error with its tolerance.
pub struct Verdict {
    /// The error.
    pub error: f64,
    /// Whether it is within the tolerance, which a NaN never is.
    pub is_passed: bool,
    /// The result, for a user.
    pub message: String,
}

impl Verdict {
    /// `subject` names the error in the message, and `detail` ends the message.
    pub(super) fn new(subject: &str, error: f64, tolerance: f64, detail: &str) -> Self {
        let is_passed = error <= tolerance;
        let relation = if is_passed { "within" } else { "above" };
        let message = format!("{subject} is {relation} the tolerance of {tolerance:.2e}: {detail}");
        Self { error, is_passed, message }
    }

    /// The message, as an [`Error::Tolerance`](crate::Error::Tolerance) unless the check passed.
    pub fn into_result(self) -> Result<String> {
        require!(self.is_passed, Tolerance, "{}", self.message);
        Ok(self.message)
    }
}
