//! The bits that [`TensorClosure::advance`](super::TensorClosure::advance) returns.

pub(super) use crate::heat_flux::shared_flags::{MAX_LINEAR_HEAT_FLUX, MAX_LINEAR_TEMPERATURE_CHANGE};

/// The state is beyond linear theory: a cell's |q| exceeds about 0.02 p s, or one step changed its T by over 10%.
pub const NONLINEAR: u32 = 1;
/// A limiter changed the result to keep the pressure positive definite.
pub const LIMITED: u32 = 2;
/// The temperatures of two cells differ by more than a factor of 2, beyond which no error was measured.
pub const TEMPERATURE_CONTRAST: u32 = 8;
/// A cell's velocity differs from the mean flow, which advects the state, by over half the thermal speed.
pub const FLOW_CONTRAST: u32 = 16;
/// The largest density exceeds 1.4 times the smallest. Particles then bounce in the potential that holds the
/// profile, which the closure does not model.
pub const DENSITY_CONTRAST: u32 = 32;

/// The ratio above which [`DENSITY_CONTRAST`] is set. `benches/tensor_flags.py` calibrates it.
pub(super) const MAX_DENSITY_CONTRAST: f64 = 1.4;
/// The ratio above which [`TEMPERATURE_CONTRAST`] is set, with a margin for rounding.
pub(super) const MAX_TEMPERATURE_CONTRAST: f64 = 2.0 + 1e-9;
/// The |u − ū|/s above which [`FLOW_CONTRAST`] is set.
pub(super) const MAX_FLOW_CONTRAST: f64 = 0.5;
