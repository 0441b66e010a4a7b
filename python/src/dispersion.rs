//! `landau.find_landau_root`. Its doc comment is Python's docstring.

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arguments::Object;
use crate::call::RESULTS_MODULE;
use crate::cells::{Output, map_cells};

/// Return the least damped root of the linear dispersion relation of Maxwellian electrons.
///
/// Parameters
/// ----------
/// wavenumber : array_like
///     k times the Debye length. Its sign is ignored.
///
/// Returns
/// -------
/// Root
///     The frequency and the damping rate in units of the plasma frequency, with the shape of `wavenumber`.
#[pyfunction]
pub fn find_landau_root<'py>(wavenumber: &Object<'py>) -> PyResult<Object<'py>> {
    let py = wavenumber.py();
    let outputs = ["frequency", "damping_rate"].map(Output::new);
    let results = map_cells(py, [("wavenumber", Some(wavenumber))], None, outputs, |chunk| {
        chunk.map_each_cell(|[wavenumber]| {
            landau::plasma::find_landau_root(wavenumber).map(|root| [root.frequency, root.damping_rate])
        })
    })?;
    py.import(RESULTS_MODULE)?.call_method1("Root", PyTuple::new(py, results)?)
}
