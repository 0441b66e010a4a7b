//! The kinetic solver and the checks against it. `landau/_kinetic.py` has their public functions.

mod inputs;
mod worker;

use landau::kinetic::{Accuracy, MomentError, Recording, check_moment_table_size};
use landau::plasma::{Drive, Mode, Problem, Wave, list_output_times};
use landau::tools::options::{Syntax, select_species};
use landau::tools::regression::{HOST_TOLERANCE, Verdict, compute_reference_tolerance};
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{
    Object, convert_count, convert_optional_scalar, convert_scalar, convert_string, convert_vector,
};
use crate::call::{RESULTS_MODULE, convert_error};
use inputs::{convert_curve, convert_moments, convert_profile, convert_terms};
use worker::Request;

const MAX_THREAD_COUNT: usize = 1024;

/// The initial state and the device of a kinetic run. `landau.solve` describes the parameters.
#[pyclass(frozen, module = "landau._landau")]
pub struct Case {
    /// Each call sets its end time.
    problem: Problem,
    device: String,
    thread_count: usize,
}

#[pymethods]
impl Case {
    #[new]
    #[pyo3(signature = (
        *, modes=None, temperature=None, length=None, travelling=false, beam_speed=None, drives=None, species=None,
        temperature_ratio=None, profile=None, device=None, thread_count=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python's keyword arguments")]
    fn new(
        modes: Option<&Object>,
        temperature: Option<&Object>,
        length: Option<&Object>,
        travelling: bool,
        beam_speed: Option<&Object>,
        drives: Option<&Object>,
        species: Option<&Object>,
        temperature_ratio: Option<&Object>,
        profile: Option<&Object>,
        device: Option<&Object>,
        thread_count: Option<&Object>,
    ) -> PyResult<Self> {
        let defaults = Problem::new(
            convert_terms("modes", modes, "(wavenumber, amplitude[, phase])", Mode::from_values)?,
            0.0,
        );
        let length = convert_optional_scalar("length", length)?;
        let species = species.map_or(Ok("electron".into()), |value| convert_string("species", value))?;
        let temperature_ratio = convert_optional_scalar("temperature_ratio", temperature_ratio)?;
        let drive_form = "(wavenumber, amplitude, frequency[, duration[, phase]])";
        let problem = Problem {
            temperature: convert_optional_scalar("temperature", temperature)?.unwrap_or(defaults.temperature),
            length,
            wave: if travelling { Wave::Travelling } else { Wave::Standing },
            beam_speed: convert_optional_scalar("beam_speed", beam_speed)?.unwrap_or(defaults.beam_speed),
            species: select_species(&species, temperature_ratio, Syntax::Python).map_err(convert_error)?,
            drives: convert_terms("drives", drives, drive_form, Drive::from_values)?,
            profile: profile.map(|table| convert_profile(table, length)).transpose()?,
            ..defaults
        };
        let thread_count = thread_count.map(|value| convert_count("thread_count", value)).transpose()?;
        if let Some(count) = thread_count.filter(|count| !(1..=MAX_THREAD_COUNT).contains(count)) {
            let message = format!("`thread_count` is {count}; it must be from 1 to {MAX_THREAD_COUNT}");
            return Err(PyValueError::new_err(message));
        }
        let device = device.map_or(Ok("cpu".into()), |value| convert_string("device", value))?;
        Ok(Self { problem, device, thread_count: thread_count.unwrap_or(0) })
    }

    #[expect(clippy::too_many_arguments, reason = "Python's keyword arguments")]
    fn solve<'py>(
        &self,
        t_end: &Object<'py>,
        output_step: &Object<'py>,
        t: Option<&Object<'py>>,
        tolerance: &Object<'py>,
        tail_tolerance: Option<&Object<'py>>,
        moments: bool,
        phase_space: bool,
    ) -> PyResult<Object<'py>> {
        let py = t_end.py();
        let t_end = convert_scalar("t_end", t_end)?;
        let times = match t {
            Some(t) => convert_times(t, t_end)?,
            None => list_output_times(t_end, convert_scalar("output_step", output_step)?)
                .map_err(convert_error)?,
        };
        let accuracy = Accuracy {
            tolerance: convert_scalar("tolerance", tolerance)?,
            tail_tolerance: convert_positive("tail_tolerance", tail_tolerance)?,
        };
        let request = self.create_request(t_end, accuracy, Recording::select(moments, phase_space));
        let length = request.problem.find_periodicity().map_err(convert_error)?.length;
        if moments {
            check_moment_table_size(&request.problem, accuracy.tolerance, times.len())
                .map_err(convert_error)?;
        }
        let (energy, grid, estimated_error, moments, phase_space, times) =
            request.run(py, move |solution| {
                let positions = moments.then(|| solution.list_box_positions(times.len())).transpose()?;
                let moments = positions.map(|x| (solution.tabulate_moments(&times, x.len()), x));
                let phase_space = phase_space.then(|| (solution.list_positions(), solution.phase_space()));
                Ok((
                    solution.field_energy(&times),
                    solution.grid,
                    solution.estimated_error,
                    moments,
                    phase_space,
                    times,
                ))
            })?;

        let results = py.import(RESULTS_MODULE)?;
        let fields = PyDict::new(py);
        if let Some((tables, positions)) = moments {
            fields.set_item("x", positions.into_pyarray(py))?;
            for (name, table) in
                ["density", "velocity", "pressure", "heat_flux", "field"].into_iter().zip(tables)
            {
                fields.set_item(name, table.into_pyarray(py))?;
            }
        }
        if let Some((positions, phase_space)) = phase_space {
            let arrays = (
                positions.into_pyarray(py),
                phase_space.list_velocities().into_pyarray(py),
                phase_space.distribution.into_pyarray(py),
            );
            fields.set_item("phase_space", results.call_method1("PhaseSpace", arrays)?)?;
        }
        let grid = results.call_method1("Grid", (grid.nx, grid.nv, grid.steps))?;
        let arguments = (times.into_pyarray(py), energy.into_pyarray(py), length, grid, estimated_error);
        results.call_method("Run", arguments, Some(&fields))
    }

    fn check_curve<'py>(
        &self,
        t: &Object<'py>,
        field_energy: &Object<'py>,
        t_end: Option<&Object<'py>>,
        tolerance: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let py = t.py();
        let tolerance = convert_positive("tolerance", tolerance)?.unwrap_or(HOST_TOLERANCE);
        let curve = convert_curve(t, field_energy, convert_positive("t_end", t_end)?)?;
        let accuracy = compute_reference_tolerance(tolerance).into();
        let request = self.create_request(curve.get_end_time(), accuracy, Recording::Field);
        let score = request.run(py, move |solution| Ok(curve.score(solution, tolerance)))?;
        let Verdict { is_passed, error, message } = score.verdict;
        let [times, actual, kinetic] =
            [score.times, score.actual, score.kinetic].map(|values| values.into_pyarray(py));
        py.import(RESULTS_MODULE)?
            .call_method1("CurveCheck", (is_passed, error, message, times, actual, kinetic))
    }

    fn check_moments<'py>(
        &self,
        t: &Object<'py>,
        x: &Object<'py>,
        fields: [Object<'py>; 3],
        t_end: Option<&Object<'py>>,
        tolerance: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let py = t.py();
        let tolerance = convert_positive("tolerance", tolerance)?.unwrap_or(HOST_TOLERANCE);
        let moments = convert_moments(t, x, fields.each_ref(), convert_positive("t_end", t_end)?)?;
        let accuracy = compute_reference_tolerance(tolerance).into();
        let request = self.create_request(moments.get_end_time(), accuracy, Recording::Moments);
        let score = request.run(py, move |solution| Ok(moments.score(solution, tolerance)))?;
        let Verdict { is_passed, error, message } = score.verdict;
        let [density_error, velocity_error, temperature_error] = score.sum.get_parts();
        let errors: Vec<f64> = score.errors.iter().map(MomentError::get_total).collect();
        let [times, errors] = [score.times, errors].map(|values| values.into_pyarray(py));
        let arguments =
            (is_passed, error, message, times, errors, density_error, velocity_error, temperature_error);
        py.import(RESULTS_MODULE)?.call_method1("MomentCheck", arguments)
    }
}

impl Case {
    fn create_request(&self, t_end: f64, accuracy: Accuracy, recording: Recording) -> Request {
        let problem = Problem { t_end, ..self.problem.clone() };
        Request { problem, accuracy, recording, device: self.device.clone(), thread_count: self.thread_count }
    }
}

fn convert_positive(name: &'static str, value: Option<&Object>) -> PyResult<Option<f64>> {
    let value = convert_optional_scalar(name, value)?;
    Syntax::Python.require_positive(name, value).map_err(convert_error)?;
    Ok(value)
}

/// Converts output times, which must be within the run.
fn convert_times(t: &Object, t_end: f64) -> PyResult<Vec<f64>> {
    /// Allows for the rounding of times that are summed from steps.
    const END_FACTOR: f64 = 1.0 + 1e-9;
    Syntax::Python.require_positive("t_end", Some(t_end)).map_err(convert_error)?;
    let times = convert_vector("t", t)?;
    match times.iter().find(|time| !(0.0..=END_FACTOR * t_end).contains(*time)) {
        Some(time) => {
            Err(PyValueError::new_err(format!("`t` must be from 0 to `t_end` = {t_end}, not {time}")))
        }
        None => Ok(times),
    }
}
