//! `landau.TensorStep`, and the arrays of the tensor closure's per-mode calls.

use landau::Error;
use landau::heat_flux::tensor::{self, TensorRanks};
use numpy::prelude::*;
use numpy::{Complex64, PyArrayDyn, dtype};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::all_gather::run_collective;
use crate::arguments::{Array, Object, convert_count, format_shape};

pub const FIELD_COUNT: usize = 6;

/// What `TensorClosure.begin_step` passes to `advance_modes` and `finish_step`.
#[pyclass(module = "landau")]
pub struct TensorStep {
    pub step: tensor::TensorStep,
    pub ranks: Ranks,
    /// The cell counts of this rank's block.
    pub block_shape: Vec<usize>,
}

/// The ranks that share a grid.
pub struct Ranks {
    rank: usize,
    rank_count: usize,
    all_gather: Option<Py<PyAny>>,
}

impl Ranks {
    pub fn new(
        rank: Option<&Object>,
        rank_count: Option<&Object>,
        all_gather: Option<&Object>,
    ) -> PyResult<Self> {
        let rank = rank.map_or(Ok(0), |value| convert_count("rank", value))?;
        let rank_count = rank_count.map_or(Ok(1), |value| convert_count("rank_count", value))?;
        if rank >= rank_count {
            return Err(PyValueError::new_err(format!(
                "`rank` is {rank}; it must be below `rank_count` = {rank_count}"
            )));
        }
        Ok(Self { rank, rank_count, all_gather: all_gather.map(|callable| callable.clone().unbind()) })
    }

    /// Runs `call`, which every rank must make.
    pub fn run_collective<T>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&TensorRanks) -> landau::Result<T>,
    ) -> PyResult<T> {
        run_collective(self.all_gather.as_ref().map(|callable| callable.bind(py)), self.rank, |all_gather| {
            call(&TensorRanks { rank_count: self.rank_count, all_gather })
        })
    }

    /// Runs `convert`. If it fails, the other ranks' call fails too, instead of blocking.
    pub fn convert_arguments<T>(&self, py: Python<'_>, convert: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        convert().inspect_err(|_| {
            let _ = self.run_collective(py, |ranks| Ok(ranks.reject_call(Error::Input(String::new()))));
        })
    }
}

/// Returns a view of `fields` with its spatial axes reversed if `is_column_major`, as the library orders them.
pub fn order_axes<'py>(fields: &Bound<'py, PyArrayDyn<f64>>, is_column_major: bool) -> PyResult<Object<'py>> {
    let last_axis = if is_column_major { fields.ndim() - 2 } else { 0 };
    // Exchanging the first and last of at most three axes reverses them.
    fields.call_method1("swapaxes", (0, last_axis))
}

/// Converts indices of shape (..., `axis_count`). Also returns the shape that their spectra must have.
pub fn convert_mode_indices(value: &Object, axis_count: usize) -> PyResult<(Vec<[i64; 3]>, Vec<usize>)> {
    let indices = Array::convert_contiguous_input("mode_indices", value)?;
    let Some(mode_shape) = indices.array.shape().strip_suffix(&[axis_count]) else {
        return Err(indices.create_shape_error(&format!("(..., {axis_count})")));
    };
    // SAFETY: this function writes to no array.
    let values = unsafe { indices.as_slice() }?;
    if let Some(value) = values.iter().find(|value| value.fract() != 0.0) {
        return Err(PyValueError::new_err(format!(
            "`mode_indices` has the value {value:?}; expected integers"
        )));
    }
    let modes = values
        .chunks(axis_count)
        .map(|mode| [0, 1, 2].map(|axis| mode.get(axis).map_or(0, |&index| index as i64)));
    Ok((modes.collect(), [mode_shape, &[FIELD_COUNT]].concat()))
}

/// Returns a C-contiguous complex128 copy of `value`, and a float64 view of that copy.
pub fn copy_spectra<'py>(value: &Object<'py>, shape: &[usize]) -> PyResult<(Object<'py>, Array<'py>)> {
    let py = value.py();
    let spectra =
        py.import("numpy")?.call_method1("asarray", (value,))?.cast_into::<numpy::PyUntypedArray>()?;
    if spectra.dtype().kind() != b'c' {
        return Err(PyTypeError::new_err(format!(
            "`spectra` has dtype {}; expected complex numbers",
            spectra.dtype()
        )));
    }
    if spectra.shape() != shape {
        let [actual, expected] = [spectra.shape(), shape].map(format_shape);
        return Err(PyValueError::new_err(format!(
            "`spectra` has shape {actual}; expected {expected} for `mode_indices`"
        )));
    }
    let copy = spectra.call_method1("astype", (dtype::<Complex64>(py), "C"))?;
    let view = Array::borrow_contiguous_output("spectra", &copy.call_method1("view", (dtype::<f64>(py),))?)?;
    Ok((copy, view))
}
