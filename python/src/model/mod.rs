//! `landau.Model`. The doc comments of the class and its methods are Python's docstrings.

mod predict;
pub mod source;

use std::path::PathBuf;

use landau::network::{builtin, set_default_runtime_path};
use landau::tools::options::select_engine;
use landau::{Advanced, Cells, Damping, DampingArrays, Engine, Options, StepArrays, StepCells, Units};
use numpy::PyArrayDyn;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::arguments::{Array, Object, convert_count, convert_scalar, convert_string, create_type_error};
use crate::call::{convert_error, format_constructor};
use crate::cells::{Chunk, Output, ResultClass, STATE_LEN, map_cells, select_outputs};
use source::{create_portable_source, read_model_file};

static DAMPING_CLASS: ResultClass<{ Damping::FIELD_NAMES.len() }> =
    ResultClass::new("Damping", Damping::FIELD_NAMES);
static ADVANCED_CLASS: ResultClass<{ Advanced::FIELD_NAMES.len() }> =
    ResultClass::new("Advanced", Advanced::FIELD_NAMES);
const REQUIRED: &str = "a required argument has a view";

/// A trained model of Langmuir waves, ready on an engine.
///
/// A model is immutable, so threads may share it. Its pickle holds the contents of its file.
///
/// Parameters
/// ----------
/// name : str, path-like or bytes
///     A built-in model ("damping", "travelling", "single-mode" or "five-mode"), a file, or a file's contents.
/// engine : str, optional
///     "table", "ort", "ort-cuda" or "cuda". The default is "table", or "ort" for an imported model.
/// units : str or Units
///     "normalised", "si", "si-ev" or "cgs", or the caller's own constants.
/// gpu : int, optional
///     The CUDA device of the engines that use one. The default follows the launcher's local rank.
#[pyclass(frozen, module = "landau")]
pub struct Model {
    model: landau::Model,
    /// The unit system's name, or its `Units`.
    #[pyo3(get)]
    units: Py<PyAny>,
    gpu: Option<usize>,
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(
        signature = (name=None, engine=None, units=None, *, gpu=None),
        text_signature = "(name='damping', engine=None, units='normalised', *, gpu=None)"
    )]
    fn new<'py>(
        py: Python<'py>,
        name: Option<&Object<'py>>,
        engine: Option<&Object<'py>>,
        units: Option<&Object<'py>>,
        gpu: Option<&Object<'py>>,
    ) -> PyResult<Self> {
        let engine = engine.map(|value| convert_string("engine", value)).transpose()?;
        let gpu = gpu.map(|value| convert_count("gpu", value)).transpose()?;
        let (units, units_object) = convert_units(units.unwrap_or(&PyString::new(py, "normalised")))?;
        let options = Options { units, ..select_engine(engine.as_deref(), gpu).map_err(convert_error)? };
        let file = read_model_file("name", name.unwrap_or(&PyString::new(py, builtin::DEFAULT)))?;
        if matches!(options.engine, Some(Engine::Ort | Engine::OrtCuda)) || file.is_imported() {
            let path: Option<PathBuf> =
                py.import("landau._runtime")?.call_method0("prepare_runtime")?.extract()?;
            if let Some(path) = path {
                py.detach(|| set_default_runtime_path(path));
            }
        }
        let model = py.detach(|| landau::Model::from_file(file, options)).map_err(convert_error)?;
        Ok(Self { model, units: units_object.unbind(), gpu })
    }

    /// The name of the model's recipe.
    #[getter]
    fn name(&self) -> &str {
        &self.model.file().metadata.name
    }

    /// The name of the engine that runs the model.
    #[getter]
    fn engine(&self) -> &'static str {
        self.model.engine().name()
    }

    /// The SHA-256 of the model's file, in hexadecimal.
    #[getter]
    fn sha256(&self) -> String {
        self.model.file().compute_sha256()
    }

    /// A new dict of the model's trained ranges (under "problem"), recipe, tolerance and test errors.
    #[getter]
    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        py.import("json")?.call_method1("loads", (serde_json::json!(self.model.file().metadata).to_string(),))
    }

    /// Return the damping of each cell's Langmuir wave, in the model's units.
    ///
    /// The arguments broadcast, and scalars give scalars. A cell with a NaN or another invalid value gets
    /// `Flags.INVALID` and outputs of 0, and affects no other. A masked cell is masked in the result too.
    ///
    /// Parameters
    /// ----------
    /// density, temperature : array_like
    ///     The electrons' n and T.
    /// wavenumber : array_like
    ///     k. Its sign only affects `group_velocity`.
    /// amplitude : array_like
    ///     The relative density perturbation when the wave was excited. 0 gives linear theory.
    /// age : array_like
    ///     The time since the wave was excited.
    /// outputs : str or iterable of str, optional
    ///     The fields of the result to compute, which saves time. The others are None.
    /// out : Damping, optional
    ///     The arrays to fill, such as an earlier result. A field that is None is not computed.
    ///
    /// Returns
    /// -------
    /// Damping
    #[pyo3(
        signature = (density, temperature, wavenumber, amplitude=None, age=None, *, outputs=None, out=None),
        text_signature = "($self, density, temperature, wavenumber, amplitude=0.0, age=0.0, *, outputs=None, out=None)"
    )]
    #[expect(clippy::too_many_arguments, reason = "Python's keyword arguments")]
    fn damping<'py>(
        &self,
        density: &Object<'py>,
        temperature: &Object<'py>,
        wavenumber: &Object<'py>,
        amplitude: Option<&Object<'py>>,
        age: Option<&Object<'py>>,
        outputs: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let py = density.py();
        let arguments = [
            ("density", Some(density)),
            ("temperature", Some(temperature)),
            ("wavenumber", Some(wavenumber)),
            ("amplitude", amplitude),
            ("age", age),
        ];
        let outputs = select_outputs(&DAMPING_CLASS, outputs, out)?;
        let results =
            map_cells(py, arguments, None, outputs, |Chunk { len, inputs, outputs, flags, .. }| {
                let [required @ .., amplitude, age] = inputs;
                let [density, temperature, wavenumber] = required.map(|view| view.expect(REQUIRED));
                let [
                    damping_rate,
                    frequency,
                    wave_energy,
                    heating_rate,
                    field_energy_density,
                    _,
                    kinetic_score,
                    group_velocity,
                ] = outputs;
                let mut out = DampingArrays {
                    damping_rate,
                    frequency,
                    wave_energy,
                    heating_rate,
                    field_energy_density,
                    flags,
                    kinetic_score,
                    group_velocity,
                };
                self.model.query(len, &Cells { density, temperature, wavenumber, amplitude, age }, &mut out)
            })?;
        DAMPING_CLASS.create_instance(py, results)
    }

    /// Return the state of cells that hold no wave: zeros of shape (*shape, 3).
    ///
    /// The last axis holds the wave energy U per volume, U times the wave's age in plasma times, and
    /// U ln(U0/U). Any sum of states with positive weights is a state, so they advect as densities.
    #[pyo3(signature = (shape=None), text_signature = "($self, shape=())")]
    fn create_state<'py>(
        &self,
        py: Python<'py>,
        shape: Option<&Object>,
    ) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let mut lengths = match shape.map(|shape| shape.try_iter().map_err(|_| shape)) {
            None => Vec::new(),
            Some(Ok(lengths)) => {
                lengths.map(|length| convert_count("shape", &length?)).collect::<PyResult<_>>()?
            }
            Some(Err(length)) => vec![convert_count("shape", length)?],
        };
        lengths.push(STATE_LEN);
        Ok(Array::create_output(py, "state", &lengths)?.array)
    }

    /// Step each cell's wave in place by any `dt` >= 0, and return the heat that the electrons gained.
    ///
    /// An invalid or masked cell gets `Flags.INVALID`, and keeps its state. Ctrl-C takes effect after the step.
    ///
    /// Parameters
    /// ----------
    /// dt : float
    ///     The time step.
    /// density, temperature, wavenumber : array_like
    ///     As in `damping`. They broadcast to the cells' shape.
    /// state : ndarray
    ///     A writeable float64 array of shape (*shape, 3) with any strides, as `create_state` describes. It is
    ///     never converted, and must alias no other argument.
    /// injected_energy : array_like
    ///     Wave energy per volume that is added at the step's start.
    /// injected_power : array_like
    ///     Wave energy per volume and time that is added throughout the step.
    /// outputs, out : optional
    ///     As in `damping`, for the fields of `Advanced`.
    ///
    /// Returns
    /// -------
    /// Advanced
    #[pyo3(
        signature = (
            dt, density, temperature, wavenumber, state, *, injected_energy=None, injected_power=None, outputs=None,
            out=None
        ),
        text_signature = "($self, dt, density, temperature, wavenumber, state, *, injected_energy=0.0, \
                          injected_power=0.0, outputs=None, out=None)"
    )]
    #[expect(clippy::too_many_arguments, reason = "Python's keyword arguments")]
    fn advance<'py>(
        &self,
        dt: &Object<'py>,
        density: &Object<'py>,
        temperature: &Object<'py>,
        wavenumber: &Object<'py>,
        state: &Object<'py>,
        injected_energy: Option<&Object<'py>>,
        injected_power: Option<&Object<'py>>,
        outputs: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let py = density.py();
        let dt = convert_scalar("dt", dt)?;
        let arguments = [
            ("density", Some(density)),
            ("temperature", Some(temperature)),
            ("wavenumber", Some(wavenumber)),
            ("injected_energy", injected_energy),
            ("injected_power", injected_power),
        ];
        let state = Array::borrow_output("state", state)?;
        let outputs = select_outputs(&ADVANCED_CLASS, outputs, out)?;
        let results = map_cells(py, arguments, Some(state), outputs, |chunk| {
            let Chunk {
                len,
                inputs: [required @ .., injected_energy, injected_power],
                states,
                outputs,
                flags,
            } = chunk;
            let [density, temperature, wavenumber] = required.map(|view| view.expect(REQUIRED));
            let cells = StepCells { density, temperature, wavenumber, injected_energy, injected_power };
            let [heat, kinetic_score, _] = outputs;
            self.model.advance(
                len,
                dt,
                &cells,
                &mut states.expect(REQUIRED),
                &mut StepArrays { heat, kinetic_score, flags },
            )
        })?;
        ADVANCED_CLASS.create_instance(py, results)
    }

    /// Return the wavenumber k >= 0 of the linear Langmuir wave with this angular `frequency`.
    ///
    /// The arguments broadcast. Raises ValueError below the plasma frequency, where no wave propagates.
    fn find_wavenumber<'py>(
        &self,
        density: &Object<'py>,
        temperature: &Object<'py>,
        frequency: &Object<'py>,
    ) -> PyResult<Option<Object<'py>>> {
        let arguments =
            [("density", Some(density)), ("temperature", Some(temperature)), ("frequency", Some(frequency))];
        let [wavenumber] = map_cells(density.py(), arguments, None, [Output::new("wavenumber")], |chunk| {
            chunk.map_each_cell(|[density, temperature, frequency]| {
                Ok([self.model.find_wavenumber(density, temperature, frequency)?])
            })
        })?;
        Ok(wavenumber)
    }

    /// Return the field energy W(t), comparable with `solve`. It is in normalised units, whatever the model's.
    ///
    /// Parameters
    /// ----------
    /// t : array_like
    ///     The times.
    /// temperature, wavenumber, amplitude : array_like
    ///     The cases, which broadcast together. A model with fixed modes, such as "single-mode", takes only
    ///     the temperature.
    ///
    /// Returns
    /// -------
    /// Prediction
    ///     Its `field_energy` has the shape of the cases, followed by that of `t`.
    #[pyo3(
        signature = (t, *, temperature=None, wavenumber=None, amplitude=None),
        text_signature = "($self, t, *, temperature=1.0, wavenumber=0.0, amplitude=0.0)"
    )]
    fn predict<'py>(
        &self,
        t: &Object<'py>,
        temperature: Option<&Object<'py>>,
        wavenumber: Option<&Object<'py>>,
        amplitude: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        predict::predict_curves(&self.model, t, [temperature, wavenumber, amplitude])
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let keywords = PyDict::new(py);
        keywords.set_item("engine", self.engine())?;
        keywords.set_item("units", &self.units)?;
        if let Some(gpu) = self.gpu {
            keywords.set_item("gpu", gpu)?;
        }
        Ok((PyTuple::new(py, [create_portable_source(py, self.model.file())])?, keywords))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format_constructor("Model", &PyTuple::new(py, [self.name()])?, &self.__getnewargs_ex__(py)?.1))
    }
}

/// Converts a unit system's name or its `landau.Units`. Also returns an immutable object that selects it.
fn convert_units<'py>(value: &Object<'py>) -> PyResult<(Units, Object<'py>)> {
    if let Ok(name) = value.extract::<String>() {
        return Ok((name.parse().map_err(convert_error)?, value.clone()));
    }
    let units_class = value.py().import("landau._inputs")?.getattr("Units")?;
    if !value.is_instance(&units_class)? {
        return Err(create_type_error("units", value, "a str or landau.Units"));
    }
    let [charge, mass, permittivity] =
        ["charge", "mass", "permittivity"].map(|name| convert_scalar(name, &value.getattr(name)?));
    let constants @ (charge, mass, permittivity) = (charge?, mass?, permittivity?);
    Ok((Units::custom(charge, mass, permittivity).map_err(convert_error)?, units_class.call1(constants)?))
}
