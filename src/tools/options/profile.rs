//! An initial profile from a user's rows, which must be equally spaced over one period.

use super::Syntax;
use crate::Result;
use crate::error::require;
use crate::plasma::{Profile, max_or_nan};

/// A position may be off by this fraction of the spacing, or by the rounding of six printed digits.
const SPACING_TOLERANCE: f64 = 5e-3;
const PRINTED_PRECISION: f64 = 1e-5;

/// One sample of a profile.
pub struct ProfileRow {
    /// The position.
    pub x: f64,
    /// n, u, T and n₀. Without a background, n₀ is any constant.
    pub values: [f64; 4],
    /// The line number or index that error messages give.
    pub row_number: usize,
}

/// The profile of `rows`, which may be in any order. `length` is its period, if the user has stated that.
pub fn create_profile(
    mut rows: Vec<ProfileRow>,
    has_background: bool,
    length: Option<f64>,
    syntax: Syntax,
) -> Result<Profile> {
    for row in &rows {
        let names = ["x", "density", "velocity", "temperature", "background_density"];
        for (name, value) in names.into_iter().zip([row.x].into_iter().chain(row.values)) {
            require!(
                value.is_finite(),
                Input,
                "{}: `{name}` must be finite, not {value}",
                syntax.format_row(row.row_number)
            );
        }
    }
    require!(rows.len() >= 3, Input, "a profile needs at least 3 rows, not {}", rows.len());
    rows.sort_by(|a, b| a.x.total_cmp(&b.x));
    let origin = rows[0].x;
    let last_x = rows[rows.len() - 1].x;
    let extent = last_x - origin;
    let spacing = extent / (rows.len() - 1) as f64;
    let rounding_error = (PRINTED_PRECISION * origin.abs().max(last_x.abs())).min(0.2 * spacing);
    let tolerance = rounding_error.max(SPACING_TOLERANCE * spacing);
    for (index, row) in rows.iter().enumerate() {
        let expected_x = origin + index as f64 * spacing;
        require!(
            (row.x - expected_x).abs() < tolerance,
            Input,
            "{}: the rows must be equally spaced in x: {} rows from {origin} to {last_x} put this one at \
             {expected_x:.6}, not {}",
            syntax.format_row(row.row_number),
            rows.len(),
            row.x
        );
    }
    let period = extent + spacing;
    let format_length = |length: f64| syntax.format_option("length", length);
    let length = match length {
        Some(length) if (length - period).abs() <= 2.0 * tolerance => length,
        Some(length) => {
            require!(
                (length - extent).abs() <= 2.0 * tolerance,
                Input,
                "{} is not the profile's period: its rows span {period:.6}",
                format_length(length)
            );
            require!(
                are_ends_equal(&rows),
                Input,
                "with {}, x = {origin} and {last_x} are the same point, but their values differ",
                format_length(length)
            );
            rows.pop();
            length
        }
        None => {
            // The centres of cells that start at x = 0 cannot include an end point.
            let is_cell_centred = (origin - 0.5 * spacing).abs() <= tolerance;
            require!(
                is_cell_centred || !are_ends_equal(&rows),
                Input,
                "the first and last rows have the same values, so the period is ambiguous: give {} \
                 if x = {last_x} repeats the point x = {origin}, or {} if it does not",
                format_length(extent),
                format_length(period)
            );
            period
        }
    };
    let [density, velocity, temperature, background] =
        [0, 1, 2, 3].map(|column| rows.iter().map(|row| row.values[column]).collect::<Vec<_>>());
    let background_density = has_background.then_some(background);
    Ok(Profile { origin, length, density, velocity, temperature, background_density })
}

/// Whether, in every column, the first and last values differ by far less than neighbouring rows do.
fn are_ends_equal(rows: &[ProfileRow]) -> bool {
    let last = rows.len() - 1;
    (0..rows[0].values.len()).all(|column| {
        let get_difference = |a: usize, b: usize| (rows[a].values[column] - rows[b].values[column]).abs();
        let max_difference = max_or_nan((1..=last).map(|index| get_difference(0, index)));
        let neighbour_difference = get_difference(0, 1) + get_difference(last - 1, last);
        get_difference(0, last) <= 0.01 * neighbour_difference + 1e-6 * max_difference
    })
}
