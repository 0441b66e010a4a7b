//! `landau.TensorClosure`. The doc comments of the class and its methods are Python's docstrings.
//!
//! As with NumPy's own functions, the caller keeps other threads from writing to a call's arrays.

use landau::heat_flux::tensor::{self, Moments, TensorOptions};
use landau::{Boundary, Error};
use numpy::PyArrayDyn;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use crate::aliasing::check_aliasing;
use crate::arguments::{Array, Object, convert_bytes, convert_count, convert_scalar, create_type_error};
use crate::call::{RESULTS_MODULE, convert_error, format_constructor, run_call};
use crate::tensor_step::{FIELD_COUNT, Ranks, TensorStep, convert_mode_indices, copy_spectra, order_axes};

const MOMENT_COUNT: usize = 10;

/// The heat flux of linear kinetic theory for a ten-moment code, in any consistent units.
///
/// The closure's memory is in a state array that the caller owns, one for each species. Calls of `advance`
/// on one closure share its scratch memory, and so run one at a time.
///
/// Parameters
/// ----------
/// shape : int or sequence of int
///     The cell counts along one to three axes (x, y, z), without ghost cells.
/// lengths : float or array_like
///     The grid's length along every axis, or along each.
/// boundary : str or sequence of str
///     "periodic" or "wall" for every axis, or for each. It applies to both ends of the axis.
/// guide_field : array_like, optional
///     The x, y and z components of the only direction in which heat flows. It must be parallel or normal
///     to each wall. None or zeros mean no guide field.
/// is_column_major : bool
///     Set it if x varies fastest in memory. Any layout works with either value, but the matching one is
///     faster. It also orders the state.
#[pyclass(frozen, module = "landau")]
pub struct TensorClosure {
    closure: tensor::TensorClosure,
    axis_count: usize,
}

#[pymethods]
impl TensorClosure {
    #[new]
    #[pyo3(
        signature = (shape, lengths, boundary=None, *, guide_field=None, is_column_major=false),
        text_signature = "(shape, lengths, boundary='periodic', *, guide_field=None, is_column_major=False)"
    )]
    fn new(
        shape: &Object,
        lengths: &Object,
        boundary: Option<&Object>,
        guide_field: Option<&Object>,
        is_column_major: bool,
    ) -> PyResult<Self> {
        let shape = convert_shape(shape)?;
        let axis_count = shape.len();
        let lengths = Array::convert_contiguous_input("lengths", lengths)?;
        let lengths = lengths.array.to_vec()?.repeat(match lengths.array.shape() {
            [] => axis_count,
            [_] => 1,
            _ => return Err(lengths.create_shape_error(&format!("() or ({axis_count},)"))),
        });
        let mut options = TensorOptions::new(&shape, &lengths, Boundary::Periodic).map_err(convert_error)?;
        options.is_column_major = is_column_major;
        if let Some(boundary) = boundary {
            options.boundaries[..axis_count].copy_from_slice(&convert_boundaries(boundary, axis_count)?);
        }
        if let Some(guide_field) = guide_field {
            let guide_field = Array::convert_contiguous_input("guide_field", guide_field)?;
            guide_field.check_shape(&[3])?;
            options.guide_field.copy_from_slice(&guide_field.array.to_vec()?);
        }
        Ok(Self {
            closure: tensor::TensorClosure::new(&options)
                .map_err(rename_parameters)
                .map_err(convert_error)?,
            axis_count,
        })
    }

    /// The cell count along each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.closure.options().shape[..self.axis_count])
    }

    /// The grid's length along each axis.
    #[getter]
    fn lengths<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.closure.options().lengths[..self.axis_count])
    }

    /// The boundary of each axis.
    #[getter]
    fn boundary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.closure.options().boundaries[..self.axis_count].iter().map(Boundary::to_string))
    }

    /// The guide field's x, y and z components, or None.
    #[getter]
    fn guide_field(&self) -> Option<(f64, f64, f64)> {
        let components = self.closure.options().guide_field;
        (components != [0.0; 3]).then(|| components.into())
    }

    /// Whether cells are visited with x varying fastest.
    #[getter]
    fn is_column_major(&self) -> bool {
        self.closure.options().is_column_major
    }

    /// The number of values in the state.
    #[getter]
    fn state_len(&self) -> usize {
        self.closure.state_len()
    }

    /// Return the state of a plasma with no heat flux, which is `state_len` zeros.
    fn create_state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        Ok(Array::create_output(py, "state", &[self.state_len()])?.array)
    }

    /// Step the last six moments and the state in place by any `dt` >= 0.
    ///
    /// The arrays are never converted or broadcast: they must be writeable float64 arrays that do not alias.
    ///
    /// Parameters
    /// ----------
    /// dt : float
    ///     The time step. A host calls this for dt/2 before and after each update without heat flux.
    /// moments : ndarray
    ///     Of shape (*shape, 10), with any strides. A cell holds the mass density, the three components of
    ///     the momentum density, then P + rho u u as xx, xy, xz, yy, yz, zz. Exclude ghost cells by slicing.
    /// state : ndarray
    ///     C-contiguous, of shape (state_len,).
    ///
    /// Returns
    /// -------
    /// TensorFlags
    ///
    /// Raises
    /// ------
    /// TypeError, ValueError
    ///     For an invalid argument, or a cell whose density or pressure is not positive. Nothing is written.
    fn advance<'py>(
        &self,
        dt: &Object<'py>,
        moments: &Object<'py>,
        state: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let py = state.py();
        let dt = convert_scalar("dt", dt)?;
        let moments = Array::borrow_output("moments", moments)?;
        let mut state = Array::borrow_contiguous_output("state", state)?;
        // SAFETY: the view is used only after `check_aliasing`.
        let mut view = unsafe { view_moments(&moments, &self.closure.options().shape[..self.axis_count]) }?;
        state.check_shape(&[self.state_len()])?;
        check_aliasing([Some(&moments), Some(&state)])?;
        // SAFETY: `state` has passed `check_aliasing`.
        let state = unsafe { state.as_mut_slice() }?;
        let flags = run_call(py, self.get_cell_count(), || self.closure.advance(dt, &mut view, state));
        convert_flags(py, flags.map_err(convert_error)?)
    }

    /// Return the number of values in the state of `mode_count` modes, for `advance_modes`. It starts at zero.
    fn get_mode_state_len(&self, mode_count: &Object) -> PyResult<usize> {
        Ok(self.closure.get_mode_state_len(convert_count("mode_count", mode_count)?))
    }

    /// Start a step on a periodic grid, for a host with its own FFT. All ranks must call it.
    ///
    /// Parameters
    /// ----------
    /// dt : float
    /// moments : ndarray
    ///     This rank's block of cells, of shape (*block_shape, 10), as for `advance`.
    /// rank, rank_count : int
    /// all_gather : callable, optional
    ///     Required if `rank_count` exceeds 1, as mpi4py's `comm.Allgather`. `finish_step` also calls it.
    ///
    /// Returns
    /// -------
    /// step : TensorStep
    /// fields : ndarray
    ///     Of shape (*block_shape, 6). The host transforms it as `numpy.fft.rfftn` does, with the real
    ///     transform along the last spatial axis, or along x if `is_column_major` is set.
    #[pyo3(
        signature = (dt, moments, *, rank=None, rank_count=None, all_gather=None),
        text_signature = "($self, dt, moments, *, rank=0, rank_count=1, all_gather=None)"
    )]
    fn begin_step<'py>(
        &self,
        dt: &Object<'py>,
        moments: &Object<'py>,
        rank: Option<&Object>,
        rank_count: Option<&Object>,
        all_gather: Option<&Object>,
    ) -> PyResult<(TensorStep, Object<'py>)> {
        let py = moments.py();
        let ranks = Ranks::new(rank, rank_count, all_gather)?;
        let (dt, view, block_shape, mut fields) = ranks.convert_arguments(py, || {
            let array = Array::borrow_output("moments", moments)?;
            let block_shape = array
                .array
                .shape()
                .strip_suffix(&[MOMENT_COUNT])
                .filter(|shape| shape.len() == self.axis_count);
            let block_shape = block_shape
                .ok_or_else(|| {
                    array.create_shape_error(&format!(
                        "{} cell counts and then {MOMENT_COUNT}",
                        self.axis_count
                    ))
                })?
                .to_vec();
            let mut field_shape = [&block_shape[..], &[FIELD_COUNT]].concat();
            if self.is_column_major() {
                field_shape[..self.axis_count].reverse();
            }
            // SAFETY: the argument `moments` outlives the view, and no other argument is an array.
            let view = unsafe { view_moments(&array, &block_shape) }?;
            Ok((
                convert_scalar("dt", dt)?,
                view,
                block_shape,
                Array::create_output(py, "fields", &field_shape)?,
            ))
        })?;
        // SAFETY: `fields` is new.
        let values = unsafe { fields.as_mut_slice() }?;
        let step = ranks.run_collective(py, |ranks| {
            run_call(py, block_shape.iter().product(), || self.closure.begin_step(dt, &view, values, ranks))
                .map_err(rename_parameters)
        })?;
        Ok((TensorStep { step, ranks, block_shape }, order_axes(&fields.array, self.is_column_major())?))
    }

    /// Step this rank's modes, and return the spectra that the host must transform back without normalising.
    ///
    /// Parameters
    /// ----------
    /// step : TensorStep
    /// mode_indices : array_like of int
    ///     Of shape (..., len(shape)): each mode's index along each axis, in the same order at every step.
    /// spectra : array_like of complex
    ///     Of shape (..., 6): the transformed fields at those modes.
    /// state : ndarray
    ///     C-contiguous, with `get_mode_state_len` values. It is updated in place.
    fn advance_modes<'py>(
        &self,
        mut step: PyRefMut<'py, TensorStep>,
        mode_indices: &Object<'py>,
        spectra: &Object<'py>,
        state: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let py = state.py();
        let (indices, spectra_shape) = convert_mode_indices(mode_indices, self.axis_count)?;
        let (spectra, mut values) = copy_spectra(spectra, &spectra_shape)?;
        let mut state = Array::borrow_contiguous_output("state", state)?;
        state.check_shape(&[self.closure.get_mode_state_len(indices.len())])?;
        // SAFETY: `indices` and `values` are copies, so nothing aliases.
        let (values, state) = unsafe { (values.as_mut_slice()?, state.as_mut_slice()?) };
        let step = &mut step.step;
        run_call(py, indices.len(), || self.closure.advance_modes(step, &indices, values, state))
            .map_err(convert_error)?;
        Ok(spectra)
    }

    /// Apply the transformed-back `fields` to the `moments` of `begin_step` in place. All ranks must call it.
    ///
    /// Returns the TensorFlags of the whole grid.
    fn finish_step<'py>(
        &self,
        step: PyRef<'py, TensorStep>,
        fields: &Object<'py>,
        moments: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let py = moments.py();
        let TensorStep { step, ranks, block_shape } = &*step;
        let (mut view, mut fields) = ranks.convert_arguments(py, || {
            let fields = Array::convert_input("fields", fields)?;
            fields.check_shape(&[&block_shape[..], &[FIELD_COUNT]].concat())?;
            let copy = order_axes(&fields.array, self.is_column_major())?.call_method1("copy", ("C",))?;
            // SAFETY: the argument `moments` outlives the view, and the library gets a copy of `fields`.
            let view = unsafe { view_moments(&Array::borrow_output("moments", moments)?, block_shape) }?;
            Ok((view, Array::borrow_contiguous_output("fields", &copy)?))
        })?;
        // SAFETY: `fields` is a copy.
        let values = unsafe { fields.as_mut_slice() }?;
        let flags = ranks.run_collective(py, |ranks| {
            run_call(py, block_shape.iter().product(), || {
                self.closure.finish_step(step, values, &mut view, ranks)
            })
            .map_err(rename_parameters)
        })?;
        convert_flags(py, flags)
    }

    /// Return `state` as bytes, with a format version, the closure's identity and a checksum.
    ///
    /// `state` is that of the whole grid, or of one rank's modes.
    fn save_state<'py>(&self, state: &Object<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let py = state.py();
        let state = Array::convert_contiguous_input("state", state)?;
        self.check_partial_state(&state)?;
        // SAFETY: this call writes to no array.
        let values = unsafe { state.as_slice() }?;
        PyBytes::new_with(py, self.closure.get_saved_size(values.len()), |bytes| {
            run_call(py, self.get_cell_count(), || self.closure.save_state_into(values, bytes))
                .map_err(convert_error)
        })
    }

    /// Restore `state` in place from `data`, which `save_state` returned in any language.
    ///
    /// Raises ValueError, and writes nothing, if `data` is corrupt or belongs to a different closure.
    fn load_state(&self, data: &Object, state: &Object) -> PyResult<()> {
        let py = state.py();
        let bytes = convert_bytes("data", data)?;
        let mut state = Array::borrow_contiguous_output("state", state)?;
        self.check_partial_state(&state)?;
        // SAFETY: `bytes` is immutable or a copy, so it cannot alias the writeable `state`.
        let values = unsafe { state.as_mut_slice() }?;
        run_call(py, self.get_cell_count(), || self.closure.load_state(&bytes, values))
            .map_err(rename_parameters)
            .map_err(convert_error)
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let keywords = PyDict::new(py);
        keywords.set_item("guide_field", self.guide_field())?;
        keywords.set_item("is_column_major", self.is_column_major())?;
        Ok(((self.shape(py)?, self.lengths(py)?, self.boundary(py)?).into_pyobject(py)?, keywords))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (arguments, keywords) = self.__getnewargs_ex__(py)?;
        Ok(format_constructor("TensorClosure", &arguments, &keywords))
    }
}

impl TensorClosure {
    fn get_cell_count(&self) -> usize {
        self.closure.options().shape.iter().product()
    }

    /// Checks the shape of the state of all or some modes.
    fn check_partial_state(&self, state: &Array) -> PyResult<()> {
        state.check_shape(&[state.array.len().min(self.state_len())])
    }
}

/// Views the output `moments`, which must have the shape (*`block_shape`, 10).
///
/// # Safety
/// The ndarray must outlive the view, and nothing else may access its elements while the view is used.
unsafe fn view_moments<'a>(moments: &Array, block_shape: &[usize]) -> PyResult<Moments<'a>> {
    let mut strides = moments.get_strides::<4>(&[block_shape, &[MOMENT_COUNT]].concat())?;
    // `get_strides` pads at the front, but the unused axes are the last of x, y and z.
    strides[..3].rotate_right(block_shape.len());
    let shape = [0, 1, 2].map(|axis| block_shape.get(axis).copied().unwrap_or(1));
    check_aliasing([Some(moments)])?;
    // SAFETY: `shape` and `strides` index the elements of `moments`, which is writeable.
    unsafe { Moments::from_raw(moments.array.data(), shape, strides) }.map_err(convert_error)
}

fn convert_flags(py: Python<'_>, flags: u32) -> PyResult<Object<'_>> {
    static GET_FLAGS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    GET_FLAGS.import(py, RESULTS_MODULE, "get_tensor_flags")?.call1((flags,))
}

/// Gives the library's option `boundaries` its Python name.
fn rename_parameters(error: Error) -> Error {
    match error {
        Error::Input(message) => Error::Input(message.replace("`boundaries", "`boundary")),
        error => error,
    }
}

/// Converts a sequence of cell counts, or one count for a single axis.
fn convert_shape(value: &Object) -> PyResult<Vec<usize>> {
    match value.extract::<Vec<Object>>() {
        Ok(counts) => (counts.iter().enumerate())
            .map(|(axis, count)| convert_count(&format!("shape[{axis}]"), count))
            .collect(),
        Err(_) => Ok(vec![convert_count("shape", value)?]),
    }
}

/// Converts one name for every axis, or a name for each, to `axis_count` boundaries.
fn convert_boundaries(value: &Object, axis_count: usize) -> PyResult<Vec<Boundary>> {
    let names: Vec<String> = match value.extract::<String>() {
        Ok(name) => vec![name; axis_count],
        Err(_) => {
            value.extract().map_err(|_| create_type_error("boundary", value, "a str or a sequence of str"))?
        }
    };
    if names.len() != axis_count {
        let message = format!("`boundary` has {} values, but `shape` has {axis_count}", names.len());
        return Err(PyValueError::new_err(message));
    }
    names.iter().map(|name| name.parse().map_err(convert_error)).collect()
}
