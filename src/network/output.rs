//! The names of a model's outputs.

/// ln(U/U0), of an old-wave model.
pub const LOG_ENERGY: &str = "log_wave_energy";
/// W, of a temperature model.
pub const FIELD_ENERGY: &str = "field_energy";
/// W/W(0), of a wave model.
pub const FIELD_ENERGY_RATIO: &str = "field_energy_ratio";
/// ln U minus linear theory's.
pub const LOG_ENERGY_SHIFT: &str = "log_wave_energy_shift";
/// γ minus linear theory's: −½ the time derivative of [`LOG_ENERGY_SHIFT`].
pub const DAMPING_RATE_SHIFT: &str = "damping_rate_shift";
/// ω minus linear theory's.
pub const FREQUENCY_SHIFT: &str = "frequency_shift";
/// The relative L2 error of linear theory's W over the trained times. It does not vary with t.
pub const LINEAR_ERROR: &str = "linear_theory_error";
