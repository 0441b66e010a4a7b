//! The conversion of a kinetic run's modes, drives, profile and times, and of a host's output.

use landau::kinetic::Snapshot;
use landau::plasma::{MAX_PROFILE_SAMPLES, Profile};
use landau::tools::options::{ProfileRow, Syntax, create_profile};
use landau::tools::regression::{HostCurve, HostMoments};
use numpy::ndarray::Axis;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::{Array, Object, convert_vector, create_type_error};
use crate::call::convert_error;

/// The columns of a profile. Only the last is optional.
const PROFILE_COLUMNS: [&str; 5] = ["x", "density", "velocity", "temperature", "background_density"];

/// Converts a list of tuples, each of which must have the fields that `form` lists.
pub fn convert_terms<T>(
    name: &'static str,
    value: Option<&Object>,
    form: &str,
    create_term: fn(&[f64]) -> Option<T>,
) -> PyResult<Vec<T>> {
    let Some(value) = value else { return Ok(Vec::new()) };
    let terms = value.try_iter().ok().filter(|_| !value.is_instance_of::<PyString>());
    let terms = terms.ok_or_else(|| create_type_error(name, value, &format!("a list of {form}")))?;
    let convert_term = |(index, term): (usize, PyResult<Object>)| {
        let term = term?;
        let values = Array::convert_contiguous_input(name, &term)?.array;
        create_term(&values.to_vec()?).filter(|_| values.ndim() == 1).ok_or_else(|| {
            PyValueError::new_err(format!("`{name}[{index}]` is {term}; `{name}` must be a list of {form}"))
        })
    };
    terms.enumerate().map(convert_term).collect()
}

/// Converts a mapping or a structured array of [`PROFILE_COLUMNS`], whose period is `length` if that is given.
pub fn convert_profile(table: &Object, length: Option<f64>) -> PyResult<Profile> {
    let names = table.call_method0("keys").or_else(|_| table.getattr("dtype")?.getattr("names"));
    let names: Vec<String> =
        (names.and_then(|names| names.try_iter()?.map(|name| name?.extract()).collect())).map_err(|_| {
            create_type_error("profile", table, "a mapping from names to arrays, such as landau.Profile")
        })?;
    let has_column = |column: &&str| names.iter().any(|name| name == column);
    let [required @ .., background] = PROFILE_COLUMNS;
    let has_background = has_column(&background);
    if !required.iter().all(has_column) || names.len() != required.len() + usize::from(has_background) {
        return Err(PyValueError::new_err(format!(
            "`profile` has the keys {names:?}; expected {required:?} and optionally {background:?}"
        )));
    }
    let positions = convert_vector("x", &table.get_item("x")?)?;
    // One more row may repeat the end point.
    if positions.len() > MAX_PROFILE_SAMPLES + 1 {
        let message =
            format!("`profile` has {} rows, over the limit of {MAX_PROFILE_SAMPLES}", positions.len());
        return Err(PyValueError::new_err(message));
    }
    let mut rows: Vec<_> = positions
        .into_iter()
        .enumerate()
        .map(|(row_number, x)| ProfileRow { x, values: [0.0; 4], row_number })
        .collect();
    for (index, name) in PROFILE_COLUMNS[1..names.len()].iter().enumerate() {
        let column = Array::convert_input(name, &table.get_item(name)?)?.broadcast_to([rows.len()])?;
        for (row, &value) in rows.iter_mut().zip(column.as_array()) {
            row.values[index] = value;
        }
    }
    create_profile(rows, has_background, length, Syntax::Python).map_err(convert_error)
}

/// Converts a host's W(t).
pub fn convert_curve(t: &Object, field_energy: &Object, t_end: Option<f64>) -> PyResult<HostCurve> {
    let times = convert_vector("t", t)?;
    HostCurve::check_size(times.len()).map_err(convert_error)?;
    let energy = Array::convert_contiguous_input("field_energy", field_energy)?;
    energy.check_shape(&[times.len()])?;
    let mut series = HostCurve::create_series();
    for (index, (time, energy)) in times.into_iter().zip(energy.array.to_vec()?).enumerate() {
        series.push(time, (energy, index)).map_err(convert_error)?;
    }
    HostCurve::new(series, t_end, Syntax::Python).map_err(convert_error)
}

/// Converts a host's positions `x` and its `fields`, which are n, u and p by time and position.
pub fn convert_moments(
    t: &Object,
    x: &Object,
    fields: [&Object; 3],
    t_end: Option<f64>,
) -> PyResult<HostMoments> {
    let times = convert_vector("t", t)?;
    let positions = Array::convert_input("x", x)?;
    let position_count = positions.array.shape().last().copied().unwrap_or(1);
    HostMoments::check_size(times.len().saturating_mul(position_count)).map_err(convert_error)?;
    let shape = [times.len(), position_count];
    let convert_field = |name, value| Array::convert_input(name, value)?.broadcast_to(shape);
    let tables = [
        positions.broadcast_to(shape)?,
        convert_field("density", fields[0])?,
        convert_field("velocity", fields[1])?,
        convert_field("pressure", fields[2])?,
    ];
    let mut series = HostMoments::create_series();
    for (index, time) in times.into_iter().enumerate() {
        let [positions, density, velocity, pressure] = tables
            .each_ref()
            .map(|table| table.as_array().index_axis(Axis(0), index).iter().copied().collect());
        series.push(time, Snapshot { positions, density, velocity, pressure }).map_err(convert_error)?;
    }
    HostMoments::new(series, t_end).map_err(convert_error)
}
