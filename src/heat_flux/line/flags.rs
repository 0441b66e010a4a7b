//! The bits of [`LineStatus::flags`](super::LineStatus::flags).

pub(super) use crate::heat_flux::shared_flags::{
    MAX_LINEAR_HEAT_FLUX, MAX_LINEAR_TEMPERATURE_CHANGE, select_flag,
};

/// Linear theory is in use beyond its range: |q| exceeds 0.02 p s, or one step changed T by over 10%.
pub const NONLINEAR: u32 = 1;
/// A limiter changed the result to keep the pressure positive.
pub const LIMITED: u32 = 2;
/// The flow crosses more than about 6 cells in `dt`, and `advance` moved the state only that far.
pub const ADVECTION_LIMITED: u32 = 4;
/// The perturbation is about as long as the density profile, where the closure lacks bouncing particles.
pub const INHOMOGENEOUS: u32 = 8;
/// The state or the step is beyond a learned model's range, and the closure fades into the linear one.
pub const EXTRAPOLATED: u32 = 16;

/// The inhomogeneity above which [`INHOMOGENEOUS`] is set. `benches/line_inhomogeneity.py` calibrates it.
pub(super) const MAX_INHOMOGENEITY: f64 = 0.05;
