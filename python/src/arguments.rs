//! The conversion of Python arguments, for every class. Each error names the parameter.

use std::ffi::c_int;

use numpy::prelude::*;
use numpy::{Element, PY_ARRAY_API, PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArray, dtype, npyffi};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;

pub type Object<'py> = Bound<'py, PyAny>;

/// Returns a `TypeError` that names the type of `value`.
pub fn create_type_error(name: &str, value: &Object, expected: &str) -> PyErr {
    match value.get_type().name() {
        Ok(actual) => PyTypeError::new_err(format!("`{name}` has type {actual}; expected {expected}")),
        Err(error) => error,
    }
}

/// Converts a Python or NumPy integer that is not negative.
pub fn convert_count(name: &str, value: &Object) -> PyResult<usize> {
    value.extract().map_err(|error: PyErr| {
        if error.is_instance_of::<PyOverflowError>(value.py()) {
            PyValueError::new_err(format!("`{name}` is {value}; it must be from 0 to {}", usize::MAX))
        } else {
            create_type_error(name, value, "an integer")
        }
    })
}

/// Converts a real scalar.
pub fn convert_scalar(name: &'static str, value: &Object) -> PyResult<f64> {
    if let Ok(float) = value.cast::<pyo3::types::PyFloat>() {
        return Ok(float.value());
    }
    let array = Array::convert_input(name, value)?;
    array.check_shape(&[])?;
    Ok(array.array.to_vec()?[0])
}

/// Converts a real scalar, if there is one.
pub fn convert_optional_scalar(name: &'static str, value: Option<&Object>) -> PyResult<Option<f64>> {
    value.map(|value| convert_scalar(name, value)).transpose()
}

/// Copies a one-dimensional array of real numbers.
pub fn convert_vector(name: &'static str, value: &Object) -> PyResult<Vec<f64>> {
    let vector = Array::convert_contiguous_input(name, value)?;
    if vector.array.ndim() != 1 {
        return Err(vector.create_shape_error("one dimension"));
    }
    Ok(vector.array.to_vec()?)
}

/// Converts a `str`.
pub fn convert_string(name: &str, value: &Object) -> PyResult<String> {
    value.extract().map_err(|_| create_type_error(name, value, "a str"))
}

/// Returns the shape that the named `shapes` broadcast to.
pub fn broadcast_shapes<'a>(
    shapes: impl Iterator<Item = (&'a str, &'a [usize])> + Clone,
) -> PyResult<Vec<usize>> {
    let mut result = vec![1; shapes.clone().map(|(_, shape)| shape.len()).max().unwrap_or(0)];
    for (_, shape) in shapes.clone() {
        for (common_length, &length) in result.iter_mut().rev().zip(shape.iter().rev()) {
            if *common_length == 1 {
                *common_length = length;
            } else if length != 1 && length != *common_length {
                let list: Vec<_> =
                    shapes.map(|(name, shape)| format!("`{name}` {}", format_shape(shape))).collect();
                return Err(PyValueError::new_err(format!(
                    "the shapes do not broadcast: {}",
                    list.join(", ")
                )));
            }
        }
    }
    Ok(result)
}

/// Borrows a `bytes`, or copies a `bytearray`.
pub fn convert_bytes(name: &str, value: &Object) -> PyResult<PyBackedBytes> {
    value.extract().map_err(|_| create_type_error(name, value, "bytes"))
}

/// Formats `shape` as Python formats a tuple.
pub fn format_shape(shape: &[usize]) -> String {
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lengths.join(", "), if shape.len() == 1 { "," } else { "" })
}

/// An argument as an aligned float64 array in native byte order.
pub struct Array<'py> {
    /// The parameter's name.
    pub name: &'static str,
    pub array: Bound<'py, PyArrayDyn<f64>>,
    /// Whether the call writes to it.
    pub is_output: bool,
}

impl<'py> Array<'py> {
    /// Converts an argument that the call only reads. An aligned float64 array is not copied.
    pub fn convert_input(name: &'static str, value: &Object<'py>) -> PyResult<Self> {
        let array = match value.cast_exact::<PyArrayDyn<f64>>() {
            Ok(array) if array.is_aligned() => array.clone(),
            _ => convert_to_float64(name, value)?,
        };
        Ok(Self { name, array, is_output: false })
    }

    /// As [`Self::convert_input`], but also copies an array that is not C-contiguous.
    pub fn convert_contiguous_input(name: &'static str, value: &Object<'py>) -> PyResult<Self> {
        let mut input = Self::convert_input(name, value)?;
        if !input.array.is_c_contiguous() {
            input.array = input.array.call_method1("copy", ("C",))?.cast_into()?;
        }
        Ok(input)
    }

    /// Borrows an argument that the call writes to. It is never converted, since a copy would get the result.
    pub fn borrow_output(name: &'static str, value: &Object<'py>) -> PyResult<Self> {
        Ok(Self { name, array: borrow_writeable(name, value)?, is_output: true })
    }

    /// As [`Self::borrow_output`], but the array must be C-contiguous.
    pub fn borrow_contiguous_output(name: &'static str, value: &Object<'py>) -> PyResult<Self> {
        let output = Self::borrow_output(name, value)?;
        require_layout(name, output.array.is_c_contiguous(), "C-contiguous")?;
        Ok(output)
    }

    /// Allocates a C-contiguous output of zeros. `PyArray::zeros` would panic instead of raising `MemoryError`.
    pub fn create_output(py: Python<'py>, name: &'static str, shape: &[usize]) -> PyResult<Self> {
        // SAFETY: NumPy only reads `shape`, whose elements have the layout of `npy_intp`, and rejects
        // those that are negative as such. It returns a new float64 array, or null with an exception set.
        let array = unsafe {
            let lengths = shape.as_ptr().cast_mut().cast();
            let descriptor = dtype::<f64>(py).into_dtype_ptr();
            let pointer = PY_ARRAY_API.PyArray_Zeros(py, shape.len() as c_int, lengths, descriptor, 0);
            Bound::from_owned_ptr_or_err(py, pointer)?.cast_into_unchecked()
        };
        Ok(Self { name, array, is_output: true })
    }

    /// Returns a `ValueError` that gives this array's shape and the `expected` one.
    pub fn create_shape_error(&self, expected: &str) -> PyErr {
        let actual = format_shape(self.array.shape());
        PyValueError::new_err(format!("`{}` has shape {actual}; expected {expected}", self.name))
    }

    pub fn check_shape(&self, shape: &[usize]) -> PyResult<()> {
        if self.array.shape() == shape { Ok(()) } else { Err(self.create_shape_error(&format_shape(shape))) }
    }

    /// Returns the strides, in elements, that index this array as one of `shape`. An input broadcasts, and
    /// an output must have that shape. If `shape` has fewer than `N` axes, the leading strides are 0.
    pub fn get_strides<const N: usize>(&self, shape: &[usize]) -> PyResult<[isize; N]> {
        let lengths = self.array.shape();
        let is_compatible = |(&actual, &expected): (&usize, &usize)| actual == expected || actual == 1;
        if self.is_output {
            self.check_shape(shape)?;
        } else if lengths.len() > shape.len()
            || !lengths.iter().rev().zip(shape.iter().rev()).all(is_compatible)
        {
            return Err(self.create_shape_error(&format!("one that broadcasts to {}", format_shape(shape))));
        }
        let mut strides = [0; N];
        for (axis, (&length, &byte_stride)) in lengths.iter().zip(self.array.strides()).enumerate() {
            if length > 1 {
                strides[N - lengths.len() + axis] = byte_stride / size_of::<f64>() as isize;
            }
        }
        Ok(strides)
    }

    /// Returns a view of this input with the given `shape`.
    pub fn broadcast_to<const N: usize>(&self, shape: [usize; N]) -> PyResult<PyReadonlyArrayDyn<'py, f64>> {
        self.get_strides::<N>(&shape)?;
        self.array.py().import("numpy")?.call_method1("broadcast_to", (&self.array, shape))?.extract()
    }

    /// The elements of a C-contiguous array.
    ///
    /// # Safety
    /// Nothing may write to the array while the slice lives.
    pub unsafe fn as_slice(&self) -> PyResult<&[f64]> {
        // SAFETY: the caller excludes writes.
        Ok(unsafe { self.array.as_slice() }?)
    }

    /// The elements of a C-contiguous output.
    ///
    /// # Safety
    /// Nothing else may access the array while the slice lives.
    pub unsafe fn as_mut_slice(&mut self) -> PyResult<&mut [f64]> {
        assert!(self.is_output);
        // SAFETY: an output is writeable, and the caller excludes other access.
        Ok(unsafe { self.array.as_slice_mut() }?)
    }
}

/// Borrows an array that the call writes to, whose elements must be `T`.
pub fn borrow_writeable<'py, T: Element>(
    name: &str,
    value: &Object<'py>,
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    let describe = || format!("a {} ndarray, because it is updated in place", dtype::<T>(value.py()));
    let untyped = value.cast::<PyUntypedArray>().map_err(|_| create_type_error(name, value, &describe()))?;
    let array = value.cast::<PyArrayDyn<T>>().map_err(|_| {
        PyTypeError::new_err(format!("`{name}` has dtype {}; expected {}", untyped.dtype(), describe()))
    })?;
    check_plain(name, value)?;
    // SAFETY: `array` is a live ndarray.
    let flags = unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).flags };
    require_layout(name, flags & npyffi::NPY_ARRAY_WRITEABLE != 0, "writeable")?;
    require_layout(name, array.is_aligned(), "aligned")?;
    Ok(array.clone())
}

fn require_layout(name: &str, is_satisfied: bool, property: &str) -> PyResult<()> {
    if is_satisfied {
        return Ok(());
    }
    Err(PyValueError::new_err(format!(
        "`{name}` is not {property}; it must be, because it is updated in place"
    )))
}

/// Converts anything that NumPy reads as real numbers. NumPy's own cast would also parse strings, and
/// discard imaginary parts.
fn convert_to_float64<'py>(name: &str, value: &Object<'py>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = value.py();
    if value.is_none() {
        return Err(create_type_error(name, value, "real numbers"));
    }
    check_plain(name, value)?;
    let add_context = |cause: PyErr| {
        let is_argument_error = cause.is_instance_of::<PyValueError>(py)
            || cause.is_instance_of::<PyTypeError>(py)
            || cause.is_instance_of::<PyOverflowError>(py);
        if !is_argument_error {
            return cause;
        }
        PyTypeError::new_err(format!("`{name}` is not an array of real numbers: {}", cause.value(py)))
    };
    let as_array = AS_ARRAY.import(py, "numpy", "asarray")?;
    let array = as_array.call1((value,)).map_err(add_context)?.cast_into::<PyUntypedArray>()?;
    if let Ok(array) = array.cast::<PyArrayDyn<f64>>()
        && array.is_aligned()
    {
        return Ok(array.clone());
    }
    // The kind `O` covers Python integers beyond 64 bits, such as a density of 10**20.
    if !b"biufO".contains(&array.dtype().kind()) {
        return Err(PyTypeError::new_err(format!(
            "`{name}` has dtype {}; expected real numbers",
            array.dtype()
        )));
    }
    Ok(array.call_method1("astype", (dtype::<f64>(py),)).map_err(add_context)?.cast_into()?)
}

/// Rejects masked elements and physical units, which the conversion to an ndarray would silently discard.
fn check_plain(name: &str, value: &Object) -> PyResult<()> {
    static IS_MASKED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = value.py();
    // SAFETY: `value` is a live object.
    if unsafe { npyffi::array::PyArray_CheckExact(py, value.as_ptr()) } != 0 {
        return Ok(());
    }
    if value.is_instance_of::<PyUntypedArray>()
        && IS_MASKED.import(py, "numpy.ma", "is_masked")?.call1((value,))?.is_truthy()?
    {
        return Err(PyValueError::new_err(format!(
            "`{name}` has masked elements; every element needs a value"
        )));
    }
    // The quantities of Astropy and unyt have the first method, and those of Pint the second.
    for method in [intern!(py, "to_value"), intern!(py, "m_as")] {
        if value.hasattr(method)? {
            return Err(create_type_error(
                name,
                value,
                &format!("numbers without units: call its `{method}`"),
            ));
        }
    }
    Ok(())
}
