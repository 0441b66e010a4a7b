//! The conversion of the inputs and outputs of a call on independent cells.

use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyString};

use super::ResultClass;
use crate::aliasing::UntypedArray;
use crate::arguments::{Array, Object, borrow_writeable, create_type_error};
use crate::call::RESULTS_MODULE;

/// The one output whose elements are `u8`.
pub const FLAGS_NAME: &str = "flags";

pub enum Input<'py> {
    Omitted,
    Scalar(f64),
    Array(UntypedArray<'py>),
}

impl<'py> Input<'py> {
    /// Converts `value`. If there are `masks`, a masked array adds its own, and its masked elements become NaN.
    pub fn convert(
        name: &'static str,
        value: &Object<'py>,
        masks: Option<&mut Vec<Object<'py>>>,
    ) -> PyResult<Self> {
        if let Ok(float) = value.cast::<PyFloat>() {
            return Ok(Self::Scalar(float.value()));
        }
        if value.is_instance_of::<PyInt>()
            && let Ok(number) = value.extract()
        {
            return Ok(Self::Scalar(number));
        }
        let input = match masks {
            Some(masks) if is_masked_array(value)? => {
                let mask = value.getattr("mask")?;
                let data = Array::convert_input(name, &value.getattr("data")?)?.array;
                let filled = value.py().import("numpy")?.call_method1("where", (&mask, f64::NAN, data))?;
                masks.push(mask);
                Array::convert_input(name, &filled)?
            }
            _ => Array::convert_input(name, value)?,
        };
        Ok(match input.array.ndim() {
            0 => Self::Scalar(input.array.to_vec()?[0]),
            _ => Self::Array((&input).into()),
        })
    }

    pub fn get_array(&self) -> Option<&UntypedArray<'py>> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }
}

fn is_masked_array(value: &Object) -> PyResult<bool> {
    static MASKED_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(value.is_instance_of::<PyUntypedArray>()
        && !value.is_exact_instance_of::<PyArrayDyn<f64>>()
        && value.is_instance(MASKED_ARRAY.import(value.py(), "numpy.ma", "MaskedArray")?)?)
}

/// Returns `values` with the union of `masks`.
pub fn apply_masks<'py>(values: &Object<'py>, masks: &[Object<'py>]) -> PyResult<Object<'py>> {
    values.py().import(RESULTS_MODULE)?.call_method1("apply_masks", (values, masks))
}

pub enum Target<'py> {
    Omitted,
    New,
    Existing(UntypedArray<'py>),
}

pub struct Output<'py> {
    pub name: &'static str,
    pub target: Target<'py>,
}

impl<'py> Output<'py> {
    /// An output that the call allocates.
    pub fn new(name: &'static str) -> Self {
        Self { name, target: Target::New }
    }

    pub fn get_array(&self) -> Option<&UntypedArray<'py>> {
        if let Target::Existing(array) = &self.target { Some(array) } else { None }
    }
}

/// Returns the outputs of `result_class`: those in `selection`, or those that are arrays in `out`, or else all.
pub fn select_outputs<'py, const N: usize>(
    result_class: &ResultClass<N>,
    selection: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> PyResult<[Output<'py>; N]> {
    let names = result_class.field_names;
    let mut outputs = names.map(|name| Output { name, target: Target::Omitted });
    match (selection, out) {
        (None, None) => return Ok(names.map(Output::new)),
        (Some(_), Some(_)) => {
            return Err(PyValueError::new_err("`outputs` and `out` both select the outputs; pass only one"));
        }
        (Some(selection), None) => {
            let create_error = || create_type_error("outputs", selection, "a str or an iterable of str");
            let mut select = |name: &Object| {
                let name = name.cast::<PyString>().map_err(|_| create_error())?.to_str()?;
                let output = outputs.iter_mut().find(|output| output.name == name).ok_or_else(|| {
                    PyValueError::new_err(format!("unknown output `{name}`: use {}", names.join(", ")))
                })?;
                output.target = Target::New;
                PyResult::Ok(())
            };
            if selection.is_instance_of::<PyString>() {
                select(selection)?;
            } else {
                selection.try_iter().map_err(|_| create_error())?.try_for_each(|name| select(&name?))?;
            }
        }
        (None, Some(out)) => {
            let class = result_class.get_type(out.py())?;
            if !out.is_instance(class)? {
                let expected = format!("landau.{}", class.name()?);
                return Err(create_type_error("out", out, &expected));
            }
            for Output { name, target } in &mut outputs {
                let field = out.getattr(*name)?;
                let field = if is_masked_array(&field)? { field.getattr("data")? } else { field };
                *target = match *name {
                    _ if field.is_none() => Target::Omitted,
                    FLAGS_NAME => Target::Existing(UntypedArray::new::<u8>(
                        name,
                        &borrow_writeable(name, &field)?,
                        true,
                    )),
                    _ => Target::Existing((&Array::borrow_output(name, &field)?).into()),
                };
            }
        }
    }
    Ok(outputs)
}
