//! Reads a host's W(t).

use std::path::Path;

use anyhow::Context;
use landau::tools::options::Syntax;
use landau::tools::regression::HostCurve;

use super::{Column, ColumnHeaders, Table};

pub const CURVE_COLUMNS: [Column; 2] = [Column::required("t"), Column::required("field_energy")];

/// Reads the rows from t = 0 to `t_end`, which by default is the last row's time.
pub fn read_curve(path: &Path, headers: &ColumnHeaders, t_end: Option<f64>) -> anyhow::Result<HostCurve> {
    let mut table = Table::open(path, &CURVE_COLUMNS, headers)?;
    let mut series = HostCurve::create_series();
    let mut row_count = 0;
    table.for_each_row(|[t, energy], line_number| {
        row_count += 1;
        HostCurve::check_size(row_count)?;
        Ok(series.push(t, (energy, line_number))?)
    })?;
    HostCurve::new(series, t_end, Syntax::Command).context(table.name)
}
