//! Checks of the arguments that the line and tensor closures share.

use crate::error::require;
use crate::numerics::with_simd;
use crate::{Error, Result};

/// An interval of valid values. These hold SI and CGS units with a wide margin, and keep products finite.
pub type Interval = [f64; 2];
pub const STATE_INTERVAL: Interval = [-1e130, 1e130];

/// Fails for the first value outside `interval`. The message gives `line_index`, if there is one.
pub fn check_values(
    name: &str,
    values: &[f64],
    [min, max]: Interval,
    line_index: Option<usize>,
) -> Result<()> {
    let is_valid = |value: f64| (min <= value) & (value <= max);
    if with_simd!(|_simd| values.iter().map(|&value| u64::from(is_valid(value))).sum::<u64>())
        == values.len() as u64
    {
        return Ok(());
    }
    let index = values.iter().take_while(|&&value| is_valid(value)).count();
    let line = line_index.map(|line_index| format!(" of line {line_index}")).unwrap_or_default();
    Err(Error::Input(format!(
        "`{name}[{index}]`{line} is {:?}; it must be from {min:e} to {max:e}",
        values[index]
    )))
}

pub fn check_step(dt: f64) -> Result<()> {
    require!(dt >= 0.0 && dt.is_finite(), Input, "`dt` is {dt:?}; it must be finite and not negative");
    Ok(())
}
