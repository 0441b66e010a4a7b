//! A Python callable in the style of mpi4py's `Comm.Allgather`, as the library's exchange between ranks.

use std::sync::OnceLock;

use landau::{AllGather, Error};
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arguments::{Object, create_type_error};
use crate::call::convert_error;

/// Runs `call` with `all_gather` as the library's callback. An exception from `all_gather` replaces the
/// error that `call` returns for it.
pub fn run_collective<T>(
    all_gather: Option<&Object>,
    rank: usize,
    call: impl FnOnce(Option<&AllGather>) -> landau::Result<T>,
) -> PyResult<T> {
    let Some(callable) = all_gather else { return call(None).map_err(convert_error) };
    if !callable.is_callable() {
        return Err(create_type_error("all_gather", callable, "a callable, such as `comm.Allgather`"));
    }
    let callable = callable.as_unbound();
    let exception = OnceLock::new();
    let result = call(Some(&|send, receive| {
        Python::attach(|py| exchange_messages(callable.bind(py), rank, send, receive)).map_err(|error| {
            exception.get_or_init(|| error);
            Error::Input("`all_gather` raised an exception".into())
        })
    }));
    result.map_err(|error| exception.into_inner().unwrap_or_else(|| convert_error(error)))
}

/// The callable gets copies, which stay valid if it keeps them. A message has a few dozen values.
fn exchange_messages(callable: &Object, rank: usize, send: &[f64], receive: &mut [f64]) -> PyResult<()> {
    let py = callable.py();
    receive.fill(f64::NAN);
    let receive_array = PyArray1::from_slice(py, receive);
    callable.call1((PyArray1::from_slice(py, send), &receive_array))?;
    let messages = receive_array.to_vec()?;
    let is_filled = messages.len() == receive.len()
        && send
            .iter()
            .zip(&messages[rank * send.len()..])
            .all(|(sent, actual)| sent.to_bits() == actual.to_bits());
    if !is_filled {
        return Err(PyValueError::new_err(format!(
            "`all_gather(send, receive)` must fill `receive` in rank order, but block `rank` = {rank} is not `send`"
        )));
    }
    receive.copy_from_slice(&messages);
    Ok(())
}
