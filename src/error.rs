//! The library's one error type.

use std::path::{Path, PathBuf};

/// Why a call failed. Each message names its cause and can be shown to a user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An invalid argument, recipe or table.
    #[error("{0}")]
    Input(String),
    /// A request that exceeds one of the stated limits.
    #[error("{0}")]
    Limit(String),
    /// A model that is corrupt, or does not support the call.
    #[error("{0}")]
    Model(String),
    /// An engine or device that cannot start or has failed.
    #[error("{0}")]
    Engine(String),
    /// The solver cannot reach the tolerance within its limits.
    #[error("{0}")]
    Tolerance(String),
    /// A bug in the library itself, caught at the boundary to another language.
    #[error("internal error in landau: {0}")]
    Internal(String),
    /// A file that cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The underlying error.
        cause: String,
    },
}

/// The result of every call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// For `map_err`: adds `path` to an error as its context.
    pub fn in_file<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// Returns the given kind of [`Error`] unless the condition holds. A NaN fails any comparison.
macro_rules! require {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let is_satisfied: bool = $condition;
        if !is_satisfied {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use require;
