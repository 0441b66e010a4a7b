//! Calls into the library: the release of the GIL, Ctrl-C, and the conversion of errors and results.

use std::time::{Duration, Instant};

use landau::Error;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};

/// The Python module that defines the result types.
pub const RESULTS_MODULE: &str = "landau._results";

/// Smaller calls keep the GIL, because reacquiring it from a busy thread takes a switch interval of 5 ms.
const MIN_DETACHED_CELL_COUNT: usize = 512;

/// Runs `call`, without the GIL if `cell_count` is large.
pub fn run_call<T: Send>(py: Python<'_>, cell_count: usize, call: impl FnOnce() -> T + Send) -> T {
    if cell_count < MIN_DETACHED_CELL_COUNT { call() } else { py.detach(call) }
}

/// The time between a long call's checks for Ctrl-C. Each one takes the GIL.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// Runs Python's signal handlers from a thread that has released the GIL.
pub fn check_signals() -> PyResult<()> {
    Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))
}

/// Returns a function that calls [`check_signals`] at most once in each [`SIGNAL_INTERVAL`].
pub fn create_signal_poller() -> impl FnMut() -> PyResult<()> {
    let mut last_check = Instant::now();
    move || {
        if last_check.elapsed() >= SIGNAL_INTERVAL {
            check_signals()?;
            last_check = Instant::now();
        }
        Ok(())
    }
}

/// Returns the Python exception for `error`, with the library's message.
pub fn convert_error(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Input(_) | Error::Limit(_) | Error::Model(_) | Error::Tolerance(_) => {
            PyValueError::new_err(message)
        }
        Error::File { .. } => PyOSError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// Formats a constructor call as Python source, for `__repr__`.
pub fn format_constructor(class_name: &str, arguments: &Bound<PyTuple>, keywords: &Bound<PyDict>) -> String {
    let arguments = arguments.iter().map(|value| format!("{value:?}"));
    // The contents of a model's file would fill the screen.
    let keywords = keywords.iter().map(|(name, value)| match value.cast::<PyBytes>() {
        Ok(bytes) => format!("{name}=<{} bytes>", bytes.as_bytes().len()),
        Err(_) => format!("{name}={value:?}"),
    });
    format!("{class_name}({})", arguments.chain(keywords).collect::<Vec<_>>().join(", "))
}
