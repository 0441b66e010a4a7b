//! `Model.predict`: one curve for each of the cases that broadcast together.

use landau::{Case, Model};
use numpy::PyArrayDyn;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyFloat;

use crate::arguments::{Array, Object, broadcast_shapes};
use crate::call::{RESULTS_MODULE, convert_error, create_signal_poller, run_call};
use crate::cells::{MAX_CHUNK_LEN, convert_flags};

/// A model over T prepares the times once for each call, so a call takes this many cases even if they are long.
const MIN_CASE_COUNT: usize = 16;
/// The fields of a [`Case`], with their defaults.
const CASE_FIELDS: [(&str, f64); 3] = [("temperature", 1.0), ("wavenumber", 0.0), ("amplitude", 0.0)];

/// Returns the `Prediction` at the times `t`, for `arguments` in the order of [`CASE_FIELDS`].
pub fn predict_curves<'py>(
    model: &Model,
    t: &Object<'py>,
    arguments: [Option<&Object<'py>>; CASE_FIELDS.len()],
) -> PyResult<Object<'py>> {
    let py = t.py();
    let times = Array::convert_contiguous_input("t", t)?;
    let fields = (CASE_FIELDS.into_iter().zip(arguments))
        .map(|((name, default), value)| {
            Array::convert_input(name, value.unwrap_or(&PyFloat::new(py, default)))
        })
        .collect::<PyResult<Vec<_>>>()?;
    let shape = broadcast_shapes(fields.iter().map(|field| (field.name, field.array.shape())))?;
    let mut energy = Array::create_output(py, "field_energy", &[&shape, times.array.shape()].concat())?;
    let numpy = py.import("numpy")?;
    let flatten = |field: &Array<'py>| -> PyResult<Bound<PyArrayDyn<f64>>> {
        Ok(numpy
            .call_method1("broadcast_to", (&field.array, &shape))?
            .call_method0("flatten")?
            .cast_into()?)
    };
    let fields = fields.iter().map(flatten).collect::<PyResult<Vec<_>>>()?;
    // SAFETY: the fields and `energy` are new arrays, and nothing here writes to `times`.
    let ([temperature, wavenumber, amplitude], times, curves) = unsafe {
        (
            [fields[0].as_slice()?, fields[1].as_slice()?, fields[2].as_slice()?],
            times.as_slice()?,
            energy.as_mut_slice()?,
        )
    };
    let flags = run_call(py, curves.len(), || {
        let mut poll_signals = create_signal_poller();
        let mut flags = 0;
        let chunk_len = (MAX_CHUNK_LEN / times.len().max(1)).max(MIN_CASE_COUNT);
        for start in (0..temperature.len()).step_by(chunk_len) {
            poll_signals()?;
            let cases: Vec<_> = (start..temperature.len().min(start + chunk_len))
                .map(|i| Case {
                    temperature: temperature[i],
                    wavenumber: wavenumber[i],
                    amplitude: amplitude[i],
                })
                .collect();
            let curves = &mut curves[start * times.len()..][..cases.len() * times.len()];
            flags |= model.predict_into(&cases, times, curves).map_err(convert_error)?;
        }
        PyResult::Ok(flags)
    })?;
    let energy =
        if energy.array.ndim() == 0 { energy.array.call_method0("item")? } else { energy.array.into_any() };
    py.import(RESULTS_MODULE)?.call_method1("Prediction", (energy, convert_flags(py, flags)?))
}
