//! The check that no output of a call shares memory with another argument, or with itself.
//!
//! The `numpy` crate's borrow checker is not used: it rejects disjoint views such as `fields[:, 0]` and
//! `fields[:, 1]` of a three-dimensional array, and accepts overlapping arrays that have different bases.

use std::ops::Range;

use numpy::prelude::*;
use numpy::{Element, PyArrayDyn, PyUntypedArray, npyffi};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::arguments::Array;

/// An argument with any element type.
#[derive(Clone)]
pub struct UntypedArray<'py> {
    /// The parameter's name.
    pub name: &'static str,
    pub array: Bound<'py, PyUntypedArray>,
    /// Whether the call writes to it.
    pub is_output: bool,
    pub element_size: usize,
}

impl<'py> UntypedArray<'py> {
    pub fn new<T: Element>(name: &'static str, array: &Bound<'py, PyArrayDyn<T>>, is_output: bool) -> Self {
        Self { name, array: array.as_untyped().clone(), is_output, element_size: size_of::<T>() }
    }
}

impl<'py> From<&Array<'py>> for UntypedArray<'py> {
    fn from(array: &Array<'py>) -> Self {
        Self::new(array.name, &array.array, array.is_output)
    }
}

/// Fails if an output among `arrays` overlaps itself or any other.
pub fn check_aliasing<const N: usize>(arrays: [Option<&Array>; N]) -> PyResult<()> {
    check_untyped_aliasing(&arrays.map(|array| array.map(UntypedArray::from)))
}

/// As [`check_aliasing`], for any element types.
pub fn check_untyped_aliasing<const N: usize>(arrays: &[Option<UntypedArray>; N]) -> PyResult<()> {
    let entries =
        arrays.each_ref().map(|array| array.as_ref().map(|array| (array, get_address_range(array))));
    for (index, entry) in entries.iter().enumerate() {
        let Some((output, output_range)) = entry.as_ref().filter(|(array, _)| array.is_output) else {
            continue;
        };
        if !has_nested_axes(output) {
            return Err(PyValueError::new_err(format!(
                "`{}` has byte strides {:?}, whose axes overlap; an array that is updated in place must not alias",
                output.name,
                output.array.strides()
            )));
        }
        for (other_index, entry) in entries.iter().enumerate() {
            if let Some((other, other_range)) = entry
                && other_index != index
                && output_range.start < other_range.end
                && other_range.start < output_range.end
                && has_shared_memory(output, other)?
            {
                return Err(PyValueError::new_err(format!(
                    "`{}` overlaps `{}`; an array that is updated in place must not alias",
                    output.name, other.name
                )));
            }
        }
    }
    Ok(())
}

/// Returns the length and byte stride of each axis.
fn get_axes<'a>(
    UntypedArray { array, .. }: &'a UntypedArray,
) -> impl Iterator<Item = (usize, isize)> + Clone + use<'a> {
    array.shape().iter().copied().zip(array.strides().iter().copied())
}

/// Returns addresses that contain every element.
fn get_address_range(array: &UntypedArray) -> Range<usize> {
    // SAFETY: `array` is a live ndarray.
    let address = unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(array.array.as_array_ptr())).data.addr() };
    get_axes(array).fold(address..address + array.element_size, |range, (length, stride)| {
        let offset = length.saturating_sub(1) as isize * stride;
        range.start.saturating_add_signed(offset.min(0))..range.end.saturating_add_signed(offset.max(0))
    })
}

/// Whether each axis steps past the whole extent of the axes with smaller strides, so that elements are distinct.
/// That holds for every slice and transpose of a contiguous array.
fn has_nested_axes(array: &UntypedArray) -> bool {
    let axes = get_axes(array).map(|(length, stride)| (length, stride.unsigned_abs())).enumerate();
    let axes = axes.filter(|&(_, (length, _))| length > 1);
    array.array.is_contiguous()
        || axes.clone().all(|(axis, (_, stride))| {
            let inner_extents = axes
                .clone()
                .filter(|&(other_axis, (_, other_stride))| (other_stride, other_axis) < (stride, axis))
                .map(|(_, (length, other_stride))| (length - 1) * other_stride);
            stride >= array.element_size + inner_extents.sum::<usize>()
        })
}

/// NumPy's exact test, for arrays whose address ranges intersect.
fn has_shared_memory(first: &UntypedArray, second: &UntypedArray) -> PyResult<bool> {
    static SHARES_MEMORY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let shares_memory = SHARES_MEMORY.import(first.array.py(), "numpy", "shares_memory")?;
    shares_memory.call1((first.array.as_unbound(), second.array.as_unbound()))?.is_truthy()
}
