//! The bits of a closure's flags. Under the learned closure, each means that its correction is fading, or
//! has faded, into the linear closure.

/// The waves are older than the trained times, or their kλ_D or their number is outside the trained range.
pub const EXTRAPOLATED: u8 = 1;
/// The electrons drift through the ions.
pub const DRIFT: u8 = 4;
/// The waves did not start as a ripple at rest and at uniform temperature.
pub const TRAVELLING: u8 = 8;
/// The line has more energy than it had initially.
pub const DRIVEN: u8 = 16;
/// The waves started stronger than any in training or, under the linear closure, the perturbations are
/// too large for linear theory.
pub const LARGE_AMPLITUDE: u8 = 32;
/// A limiter is acting: a wave exceeds its energy ceiling, or a cell is below the temperature floor.
pub const LIMITED: u8 = 64;
/// The mean density or pressure differs from the history's. `docs/closure.md` says when to start a new one.
pub const BACKGROUND: u8 = 128;
