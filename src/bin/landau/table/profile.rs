//! Reads an initial profile: equally spaced rows over one period.

use std::path::Path;

use anyhow::{Context, ensure};
use landau::plasma::{MAX_PROFILE_SAMPLES, Profile};
use landau::tools::options::{ProfileRow, Syntax, create_profile};

use super::{Column, ColumnHeaders, Table};

/// Marks a table that has no `background_density`.
const NO_BACKGROUND: f64 = f64::MIN;
pub const PROFILE_COLUMNS: [Column; 5] = [
    Column::required("x"),
    Column::required("density"),
    Column::required("velocity"),
    Column::required("temperature"),
    Column::optional(
        "background_density",
        NO_BACKGROUND,
        "delete those columns if the background is uniform",
    ),
];

/// Reads the profile at `path`. `length` is its period, if the user has stated that.
pub fn read_profile(path: &Path, headers: &ColumnHeaders, length: Option<f64>) -> anyhow::Result<Profile> {
    let mut table = Table::open(path, &PROFILE_COLUMNS, headers)?;
    let mut rows = Vec::new();
    table.for_each_row(|row: [f64; PROFILE_COLUMNS.len()], line_number| {
        // One more row may repeat the end point.
        ensure!(
            rows.len() <= MAX_PROFILE_SAMPLES,
            "the profile is over the limit of {MAX_PROFILE_SAMPLES} rows"
        );
        let [x, values @ ..] = row;
        rows.push(ProfileRow { x, values, row_number: line_number });
        Ok(())
    })?;
    let has_background = rows.iter().any(|row| row.values[3] != NO_BACKGROUND);
    create_profile(rows, has_background, length, Syntax::Command).context(table.name)
}
