//! The argument that names a model: a built-in name, a path, or a file's contents.

use std::path::PathBuf;

use landau::network::{ModelFile, builtin};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};

use crate::arguments::{Object, create_type_error};
use crate::call::convert_error;

/// Reads the model that `value`, the parameter `name`, selects.
pub fn read_model_file(name: &str, value: &Object) -> PyResult<ModelFile> {
    let py = value.py();
    let file = if let Ok(bytes) = value.extract::<PyBackedBytes>() {
        py.detach(|| ModelFile::from_bytes(&bytes))
    } else {
        let path: PathBuf = value
            .extract()
            .map_err(|_| create_type_error(name, value, "a built-in model's name, a path or bytes"))?;
        py.detach(|| ModelFile::open(path))
    };
    file.map_err(convert_error)
}

/// Returns an argument for [`read_model_file`] that gives `file` on any machine: its name if it is built in,
/// and otherwise its contents.
pub fn create_portable_source<'py>(py: Python<'py>, file: &ModelFile) -> Object<'py> {
    let name = &file.metadata.name;
    match builtin::find_bytes(name) == Some(file.bytes()) {
        true => PyString::new(py, name).into_any(),
        false => PyBytes::new(py, file.bytes()).into_any(),
    }
}
