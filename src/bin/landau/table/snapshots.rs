//! Reads a host's n, u and p against t and x, from a text table or an HDF5 file.

use std::io::Read;
use std::path::Path;

use anyhow::Context;
use landau::kinetic::{Snapshot, read_moment_file};
use landau::tools::regression::{HostMoments, TimeSeries};

use super::{Column, ColumnHeaders, Table};

pub const SNAPSHOT_COLUMNS: [Column; 5] = [
    Column::required("t"),
    Column::required("x"),
    Column::required("density"),
    Column::required("velocity"),
    Column::required("pressure"),
];
const HDF5_SIGNATURE: [u8; 8] = *b"\x89HDF\r\n\x1a\n";

/// Reads the snapshots from t = 0 to `t_end`, which by default is the last one's time.
pub fn read_snapshots(
    path: &Path,
    headers: &ColumnHeaders,
    t_end: Option<f64>,
) -> anyhow::Result<HostMoments> {
    let mut series = HostMoments::create_series();
    let name = if is_hdf5_file(path) {
        let name = path.display().to_string();
        let selectors = headers.build_selectors(&SNAPSHOT_COLUMNS)?;
        for (t, snapshot) in
            read_moment_file(path, std::array::from_fn(|index| selectors[index].get_header()))?
        {
            series.push(t, snapshot).with_context(|| name.clone())?;
        }
        name
    } else {
        let mut table = Table::open(path, &SNAPSHOT_COLUMNS, headers)?;
        read_rows(&mut table, &mut series)?;
        table.name
    };
    HostMoments::new(series, t_end).context(name)
}

/// A pipe is left unread, since HDF5 needs a regular file.
fn is_hdf5_file(path: &Path) -> bool {
    let mut signature = [0; HDF5_SIGNATURE.len()];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut signature)).is_ok()
        && signature == HDF5_SIGNATURE
}

/// Groups consecutive rows of one time. A repeat of that time's first position is a restart.
fn read_rows(table: &mut Table, series: &mut TimeSeries<Snapshot>) -> anyhow::Result<()> {
    let mut row_count = 0;
    table.for_each_row(|[t, x, density, velocity, pressure], _| {
        row_count += 1;
        HostMoments::check_size(row_count)?;
        let last_entry = series.times.last().zip(series.values.last());
        if last_entry.is_none_or(|(&last_time, snapshot)| last_time != t || snapshot.positions[0] == x) {
            series.push(t, Snapshot::default())?;
        }
        let snapshot = series.values.last_mut().expect("the row's snapshot was pushed");
        snapshot.positions.push(x);
        snapshot.density.push(density);
        snapshot.velocity.push(velocity);
        snapshot.pressure.push(pressure);
        Ok(())
    })
}
