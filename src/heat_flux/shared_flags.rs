//! What the line and tensor closures' flags share.

/// The |q|/(p s) above which `NONLINEAR` is set. `benches/line_flag.py` calibrates it.
pub const MAX_LINEAR_HEAT_FLUX: f64 = 0.02;
/// The |ΔT|/T in one step above which `NONLINEAR` is set.
pub const MAX_LINEAR_TEMPERATURE_CHANGE: f64 = 0.1;

/// Returns `flag` if `is_set`, and 0 otherwise.
pub fn select_flag(flag: u32, is_set: bool) -> u32 {
    if is_set { flag } else { 0 }
}
