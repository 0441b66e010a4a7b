//! `landau.LineClosure`. The doc comments of the class and its methods are Python's docstrings.
//!
//! As with NumPy's own functions, the caller keeps other threads from writing to a call's arrays.

mod arrays;

use landau::{Boundary, Error, LineInputs, LineOptions};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use crate::all_gather::run_collective;
use crate::arguments::{Array, Object, convert_bytes, convert_count, convert_scalar, create_type_error};
use crate::call::{RESULTS_MODULE, convert_error, format_constructor, run_call};
use crate::model::source::{create_portable_source, read_model_file};
use arrays::{Batch, Field, Fluid, FluidArguments, Results};

/// The heat flux of linear kinetic theory along a line, in any consistent units.
///
/// A closure is immutable, so threads may share it. The kinetic memory is in a state array that the
/// caller owns.
///
/// Parameters
/// ----------
/// cell_count : int
///     The number of cells of a line on this rank, at least 4.
/// cell_width : float or array_like
///     One width for all cells, or one for each.
/// boundary : str or (str, str)
///     "periodic", "wall" or "open", or a pair for the lower and upper ends of the whole line.
/// model : str, path-like or bytes, optional
///     A built-in name, a file, or a file's contents. None selects linear theory.
/// is_magnetized : bool
///     Adds the perpendicular heat flux. Calls then require `perpendicular_pressure` and `magnetic_field`.
/// rank, rank_count : int
///     Ranks hold consecutive segments of each line. With several ranks, calls require `all_gather`.
#[pyclass(frozen, module = "landau")]
pub struct LineClosure {
    closure: landau::LineClosure,
    cell_widths: Vec<f64>,
    boundaries: [Boundary; 2],
    /// The argument `model` that a pickle holds.
    model: Option<Py<PyAny>>,
    /// The index of this rank.
    #[pyo3(get)]
    rank: usize,
    /// The number of ranks that share each line.
    #[pyo3(get)]
    rank_count: usize,
}

#[pymethods]
impl LineClosure {
    #[new]
    #[pyo3(
        signature = (
            cell_count, cell_width, boundary=None, model=None, *, is_magnetized=false, rank=None, rank_count=None
        ),
        text_signature = "(cell_count, cell_width, boundary='periodic', model=None, *, is_magnetized=False, \
                          rank=0, rank_count=1)"
    )]
    fn new(
        cell_count: &Object,
        cell_width: &Object,
        boundary: Option<&Object>,
        model: Option<&Object>,
        is_magnetized: bool,
        rank: Option<&Object>,
        rank_count: Option<&Object>,
    ) -> PyResult<Self> {
        let model_file = model.map(|value| read_model_file("model", value)).transpose()?;
        let model = model
            .zip(model_file.as_ref())
            .map(|(value, file)| create_portable_source(value.py(), file).unbind());
        let cell_count = convert_count("cell_count", cell_count)?;
        let cell_width = Array::convert_contiguous_input("cell_width", cell_width)?;
        cell_width.get_strides::<1>(&[cell_count])?;
        let cell_widths = cell_width.array.to_vec()?;
        let boundaries = boundary.map_or(Ok([Boundary::Periodic; 2]), convert_boundaries)?;
        let rank = rank.map_or(Ok(0), |value| convert_count("rank", value))?;
        let rank_count = rank_count.map_or(Ok(1), |value| convert_count("rank_count", value))?;
        let options = LineOptions {
            upper_boundary: boundaries[1],
            is_magnetized,
            rank,
            rank_count,
            model: model_file.as_ref(),
            ..LineOptions::new(cell_count, &cell_widths, boundaries[0])
        };
        let closure = landau::LineClosure::new(&options).map_err(convert_error)?;
        Ok(Self { closure, cell_widths, boundaries, model, rank, rank_count })
    }

    /// The number of cells of a line on this rank.
    #[getter]
    fn cell_count(&self) -> usize {
        self.closure.cell_count()
    }

    /// The width of all cells, or a new array with the width of each.
    #[getter]
    fn cell_width<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(match self.cell_widths[..] {
            [width] => width.into_pyobject(py)?.into_any(),
            _ => PyArray1::from_slice(py, &self.cell_widths).into_any(),
        })
    }

    /// The lower and upper ends of the whole line.
    #[getter]
    fn boundary(&self) -> (String, String) {
        self.boundaries.map(|boundary| boundary.to_string()).into()
    }

    /// Whether the closure gives the perpendicular heat flux.
    #[getter]
    fn is_magnetized(&self) -> bool {
        self.closure.is_magnetized()
    }

    /// The number of values in the state of one line.
    #[getter]
    fn state_len(&self) -> usize {
        self.closure.state_len()
    }

    /// Return the state of a Maxwellian, which is all zeros.
    ///
    /// Its shape is (state_len,), or (line_count, state_len) for a batch of lines.
    #[pyo3(signature = (line_count=None))]
    fn create_state<'py>(
        &self,
        py: Python<'py>,
        line_count: Option<&Object>,
    ) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let batch = Batch {
            line_count: line_count.map_or(Ok(1), |value| convert_count("line_count", value))?,
            has_line_axis: line_count.is_some(),
        };
        Ok(batch.with_shape(self.state_len(), |shape| Array::create_output(py, "state", shape))?.array)
    }

    /// Return the heat flux and the state's rate, for the caller's own integrator. No input changes.
    ///
    /// Parameters
    /// ----------
    /// mass_density, velocity, pressure : array_like
    ///     Values at cell centres. They broadcast to (cell_count,), or to (line_count, cell_count) if
    ///     `state` is a batch. The velocity and the pressure are along the line.
    /// state : array_like
    ///     Of shape (state_len,) or (line_count, state_len).
    /// perpendicular_pressure, magnetic_field : array_like, optional
    ///     The perpendicular pressure and |B|. Only a magnetized closure takes them, and it requires both.
    /// collision_rate : array_like, optional
    ///     A BGK rate. The default is 0.
    /// area : array_like, optional
    ///     The flux tube's cross-section. The default is 1/|B| if magnetized, and otherwise 1.
    /// all_gather : callable, optional
    ///     `all_gather(send, receive)` fills `receive` with every rank's `send`, as mpi4py's
    ///     `Comm.Allgather` does. If one rank rejects its input, all ranks raise.
    /// out : LineResult, optional
    ///     An earlier result, whose arrays are overwritten and returned in the new one.
    ///
    /// Returns
    /// -------
    /// LineResult
    ///
    /// Raises
    /// ------
    /// TypeError, ValueError
    ///     For an invalid argument. Nothing is written.
    #[pyo3(signature = (
        mass_density, velocity, pressure, state, *,
        perpendicular_pressure=None, magnetic_field=None, collision_rate=None, area=None, all_gather=None, out=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python's keyword arguments")]
    fn evaluate<'py>(
        &self,
        mass_density: &Object<'py>,
        velocity: &Object<'py>,
        pressure: &Object<'py>,
        state: &Object<'py>,
        perpendicular_pressure: Option<&Object<'py>>,
        magnetic_field: Option<&Object<'py>>,
        collision_rate: Option<&Object<'py>>,
        area: Option<&Object<'py>>,
        all_gather: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        static RESULT_CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = state.py();
        let result_class = RESULT_CLASS.import(py, RESULTS_MODULE, "LineResult")?;
        let arguments = FluidArguments {
            mass_density,
            velocity,
            pressure,
            perpendicular_pressure,
            magnetic_field,
            collision_rate,
            area,
        };
        let (state, fluid, mut results) = self.convert_on_all_ranks(all_gather, || {
            if let Some(out) = out
                && !out.is_instance(result_class)?
            {
                return Err(create_type_error("out", out, "a LineResult"));
            }
            let state = Array::convert_contiguous_input("state", state)?;
            let fluid = Fluid::new(&self.closure, &arguments, &state)?;
            let results = Results::new(py, &self.closure, fluid.batch, out)?;
            if out.is_some() {
                fluid.check_aliasing(&state, Some(&results))?;
            }
            Ok((state, fluid, results))
        })?;
        // SAFETY: the outputs are new arrays, or have passed `check_aliasing`.
        let (inputs, state, mut outputs) =
            unsafe { (fluid.get_inputs(Field::as_view), state.as_slice()?, results.get_outputs()?) };
        let status = run_collective(all_gather, self.rank, |all_gather| {
            run_call(py, inputs.line_count * self.cell_count(), || {
                self.closure.evaluate(&LineInputs { all_gather, ..inputs }, state, &mut outputs)
            })
        })?;
        results.into_object(result_class, status.max_rate, convert_flags(py, status.flags)?)
    }

    /// Step the pressures and the state in place by any `dt` >= 0, with the density and velocity fixed.
    ///
    /// `pressure`, `perpendicular_pressure` and `state` are never converted or broadcast: they must be
    /// writeable float64 arrays that alias no other argument, and `state` must be C-contiguous. The other
    /// parameters are those of `evaluate`.
    ///
    /// Returns
    /// -------
    /// LineStatus
    ///
    /// Raises
    /// ------
    /// TypeError, ValueError
    ///     For an invalid argument. Nothing is written.
    #[pyo3(signature = (
        dt, mass_density, velocity, pressure, state, *,
        perpendicular_pressure=None, magnetic_field=None, collision_rate=None, area=None, all_gather=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python's keyword arguments")]
    fn advance<'py>(
        &self,
        dt: &Object<'py>,
        mass_density: &Object<'py>,
        velocity: &Object<'py>,
        pressure: &Object<'py>,
        state: &Object<'py>,
        perpendicular_pressure: Option<&Object<'py>>,
        magnetic_field: Option<&Object<'py>>,
        collision_rate: Option<&Object<'py>>,
        area: Option<&Object<'py>>,
        all_gather: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        static STATUS_CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = state.py();
        let status_class = STATUS_CLASS.import(py, RESULTS_MODULE, "LineStatus")?;
        let arguments = FluidArguments {
            mass_density,
            velocity,
            pressure,
            perpendicular_pressure,
            magnetic_field,
            collision_rate,
            area,
        };
        let (dt, mut state, fluid) = self.convert_on_all_ranks(all_gather, || {
            let dt = convert_scalar("dt", dt)?;
            let state = Array::borrow_contiguous_output("state", state)?;
            let fluid = Fluid::new(&self.closure, &arguments, &state)?;
            fluid.check_aliasing(&state, None)?;
            Ok((dt, state, fluid))
        })?;
        // SAFETY: the pressures and the state have passed `check_aliasing`.
        let (inputs, state) = unsafe { (fluid.get_inputs(Field::as_mut_view), state.as_mut_slice()?) };
        let status = run_collective(all_gather, self.rank, |all_gather| {
            run_call(py, inputs.line_count * self.cell_count(), || {
                self.closure.advance(dt, &mut LineInputs { all_gather, ..inputs }, state)
            })
        })?;
        status_class.call1((status.max_rate, convert_flags(py, status.flags)?))
    }

    /// Return `state` as bytes, with a format version, the closure's identity and a checksum.
    fn save_state<'py>(&self, state: &Object<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let py = state.py();
        let state = Array::convert_contiguous_input("state", state)?;
        let line_count = Batch::from_state(&self.closure, &state)?.line_count;
        // SAFETY: this call writes to no array.
        let values = unsafe { state.as_slice() }?;
        PyBytes::new_with(py, self.closure.get_saved_size(line_count), |bytes| {
            run_call(py, line_count * self.cell_count(), || self.closure.save_state_into(values, bytes))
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
        let cell_count = Batch::from_state(&self.closure, &state)?.line_count * self.cell_count();
        // SAFETY: `bytes` is immutable or a copy, so it cannot alias the writeable `state`.
        let values = unsafe { state.as_mut_slice() }?;
        run_call(py, cell_count, || self.closure.load_state(&bytes, values)).map_err(convert_error)
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let keywords = PyDict::new(py);
        if let Some(model) = &self.model {
            keywords.set_item("model", model)?;
        }
        keywords.set_item("is_magnetized", self.is_magnetized())?;
        keywords.set_item("rank", self.rank)?;
        keywords.set_item("rank_count", self.rank_count)?;
        Ok(((self.cell_count(), self.cell_width(py)?, self.boundary()).into_pyobject(py)?, keywords))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (arguments, keywords) = self.__getnewargs_ex__(py)?;
        Ok(format_constructor("LineClosure", &arguments, &keywords))
    }
}

impl LineClosure {
    /// Runs `convert`. If that fails on a split line, the other ranks already wait in the call's first
    /// exchange, so this reports the failure there, and they raise too.
    fn convert_on_all_ranks<T>(
        &self,
        all_gather: Option<&Object>,
        convert: impl FnOnce() -> PyResult<T>,
    ) -> PyResult<T> {
        convert().inspect_err(|_| {
            if self.rank_count > 1 {
                let _ = run_collective(all_gather, self.rank, |all_gather| {
                    Ok(self.closure.reject_call(all_gather, Error::Input(String::new())))
                });
            }
        })
    }
}

/// Converts one name for both ends, or a pair of names.
fn convert_boundaries(value: &Object) -> PyResult<[Boundary; 2]> {
    let [lower, upper] = match value.extract::<String>() {
        Ok(name) => [name.clone(), name],
        Err(_) => {
            value.extract().map_err(|_| create_type_error("boundary", value, "a str or a pair of str"))?
        }
    };
    Ok([lower.parse().map_err(convert_error)?, upper.parse().map_err(convert_error)?])
}

fn convert_flags(py: Python<'_>, flags: u32) -> PyResult<Object<'_>> {
    static GET_FLAGS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    GET_FLAGS.import(py, RESULTS_MODULE, "get_line_flags")?.call1((flags,))
}
