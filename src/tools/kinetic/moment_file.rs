//! HDF5 files of moments against t and x. `docs/solver.md` has the format.

use std::path::Path;

use ndarray::{Array2, Axis};

use super::{MAX_MOMENT_SAMPLES, Snapshot, Solution};
use crate::tools::files::hdf5_file::{configure_file, create_file, write_text_attribute};
use crate::tools::files::replace_file;
use crate::{Error, Result};

/// The version that this library writes, and the newest that it reads.
const FORMAT_VERSION: u32 = 1;
/// The moments are written in blocks of about this many values.
const BLOCK_SAMPLES: usize = 1 << 16;

const MOMENT_DESCRIPTIONS: [(&str, &str); 5] = [
    ("density", "n, by t and x"),
    ("velocity", "u, by t and x"),
    ("pressure", "p, the integral of (v - u)^2 f dv, by t and x"),
    ("heat_flux", "q, the integral of (v - u)^3 f dv, by t and x"),
    ("field", "the electric field E without any drive, by t and x"),
];

/// Writes the moments of `solution` at `times` over its problem's whole box, replacing `path` atomically.
pub fn write_moment_file(path: &Path, solution: &Solution, times: &[f64]) -> Result<()> {
    let positions = solution.list_box_positions(times.len())?;
    let position_count = positions.len();
    let write_contents = |file: &hdf5::File| {
        file.new_attr::<u32>().create("format_version")?.write_scalar(&FORMAT_VERSION)?;
        file.new_attr::<f64>().create("length")?.write_scalar(&solution.state.length)?;
        write_text_attribute(
            file,
            "description",
            "moments of a 1D1V kinetic run from landau, with n = e = m = epsilon_0 = 1",
        )?;
        for (name, values, description) in [
            ("t", times, "time, in inverse plasma frequencies of the kinetic species"),
            ("x", &positions, "the centres of equal cells that span the periodic box"),
        ] {
            let dataset = file.new_dataset_builder().with_data(values).create(name)?;
            write_text_attribute(&dataset, "description", description)?;
        }
        let mut datasets = Vec::new();
        for (name, description) in MOMENT_DESCRIPTIONS {
            let dataset = file.new_dataset::<f64>().shape([times.len(), position_count]).create(name)?;
            write_text_attribute(&dataset, "description", description)?;
            datasets.push(dataset);
        }
        let block_length = BLOCK_SAMPLES.div_ceil(position_count);
        for (block_index, block_times) in times.chunks(block_length).enumerate() {
            let first_row = block_index * block_length;
            for (dataset, block) in
                datasets.iter().zip(solution.tabulate_moments(block_times, position_count))
            {
                dataset.write_slice(&block, (first_row..first_row + block_times.len(), ..))?;
            }
        }
        Ok(())
    };
    replace_file(path, |temporary_path| create_file(temporary_path, write_contents))
}

/// Reads each time and its snapshot from the datasets `names`: those of t, x, n, u and p.
///
/// A file from another program needs no attributes.
pub fn read_moment_file(path: &Path, names: [&str; 5]) -> Result<Vec<(f64, Snapshot)>> {
    let read_contents = || -> hdf5::Result<_> {
        let file = configure_file().open(path)?;
        if file.attr_names()?.iter().any(|name| name == "format_version") {
            let version: u32 = file.attr("format_version")?.read_scalar()?;
            if version > FORMAT_VERSION {
                return Err(format!("the file has format version {version}, and needs a newer landau").into());
            }
        }
        let open_dataset = |name: &str| {
            file.dataset(name).map_err(|_| {
                let members = file.member_names().unwrap_or_default().join("`, `");
                format!("there is no dataset `{name}`; the file holds `{members}`")
            })
        };
        let [time_name, position_name, density_name, velocity_name, pressure_name] = names;
        let times = open_dataset(time_name)?;
        let positions = open_dataset(position_name)?;
        let shape = [times.size(), positions.size()];
        if shape[0].max(1).saturating_mul(shape[1].max(1)) > MAX_MOMENT_SAMPLES {
            return Err(format!(
                "{shape:?} times and positions are over the limit of {MAX_MOMENT_SAMPLES} samples"
            )
            .into());
        }
        let read_moment = |name: &str| -> hdf5::Result<Array2<f64>> {
            let dataset = open_dataset(name)?;
            if dataset.shape() != shape {
                return Err(
                    format!("`{name}` has the shape {:?}, not [t, x] = {shape:?}", dataset.shape()).into()
                );
            }
            dataset.read_2d()
        };
        let moments = [read_moment(density_name)?, read_moment(velocity_name)?, read_moment(pressure_name)?];
        let positions: Vec<f64> = positions.read_raw()?;
        let create_snapshot = |(index, time): (usize, f64)| {
            let [density, velocity, pressure] =
                moments.each_ref().map(|m| m.index_axis(Axis(0), index).to_vec());
            (time, Snapshot { positions: positions.clone(), density, velocity, pressure })
        };
        Ok(times.read_raw()?.into_iter().enumerate().map(create_snapshot).collect())
    };
    read_contents().map_err(Error::in_file(path))
}
