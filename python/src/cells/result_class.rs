//! The result types of calls that may be made once for each cell, where their creation is much of the time.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyType};

use crate::arguments::Object;
use crate::call::RESULTS_MODULE;

/// A dataclass of [`RESULTS_MODULE`] that has slots, and no `__post_init__`.
pub struct ResultClass<const N: usize> {
    name: &'static str,
    pub field_names: [&'static str; N],
    objects: PyOnceLock<(Py<PyType>, [Py<PyString>; N])>,
}

impl<const N: usize> ResultClass<N> {
    pub const fn new(name: &'static str, field_names: [&'static str; N]) -> Self {
        Self { name, field_names, objects: PyOnceLock::new() }
    }

    /// The class, and the interned names of its fields.
    fn get_objects(&self, py: Python<'_>) -> PyResult<&(Py<PyType>, [Py<PyString>; N])> {
        self.objects.get_or_try_init(py, || {
            let class = py.import(RESULTS_MODULE)?.getattr(self.name)?.cast_into::<PyType>()?;
            Ok((class.unbind(), self.field_names.map(|name| PyString::intern(py, name).unbind())))
        })
    }

    pub fn get_type<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyType>> {
        Ok(self.get_objects(py)?.0.bind(py))
    }

    /// Creates an instance without running its `__init__`, which is interpreted.
    pub fn create_instance<'py>(
        &self,
        py: Python<'py>,
        values: [Option<Object<'py>>; N],
    ) -> PyResult<Object<'py>> {
        let (class, names) = self.get_objects(py)?;
        // SAFETY: the class derives from `object` alone, whose `__new__` makes just this allocation.
        let instance =
            unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(class.as_ptr().cast(), 0)) }?;
        for (name, value) in names.iter().zip(&values) {
            instance.setattr(name, value)?;
        }
        Ok(instance)
    }
}

/// Returns the `landau.Flags` of `flags`.
pub fn convert_flags(py: Python<'_>, flags: u8) -> PyResult<Object<'_>> {
    static MEMBERS: [PyOnceLock<Py<PyAny>>; 256] = [const { PyOnceLock::new() }; 256];
    let create_member = || PyResult::Ok(py.import(RESULTS_MODULE)?.call_method1("Flags", (flags,))?.unbind());
    Ok(MEMBERS[usize::from(flags)].get_or_try_init(py, create_member)?.bind(py).clone())
}
