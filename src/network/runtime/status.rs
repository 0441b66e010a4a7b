//! ONNX Runtime's failures, as one line without its C++ source locations and signatures.

use std::ffi::CStr;

use ort::sys::{OrtApi, OrtStatusPtr};

use crate::Error;

/// Calls a function of the C API, and converts its status to a `Result<(), Failure>`. It needs `unsafe`.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::network::runtime::status::check_status($api, ($api.$function)($($argument),*))
    };
}
pub(super) use call;

/// ONNX Runtime's message for a failed call.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Failure(String);

impl Failure {
    /// The operator that has no kernel for its input types, if that is the cause.
    #[cfg(feature = "tools")]
    pub fn find_unimplemented_operator(&self) -> Option<&str> {
        self.0.split_once("Could not find an implementation for ")?.1.split('(').next()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Engine(format!("ONNX Runtime failed: {failure}"))
    }
}

/// # Safety
/// `status` must be null, or an unreleased status from `api`.
pub(super) unsafe fn check_status(api: &OrtApi, status: OrtStatusPtr) -> Result<(), Failure> {
    if status.0.is_null() {
        return Ok(());
    }
    // SAFETY: the message lives until the status is released.
    unsafe {
        let message = clean_message(&CStr::from_ptr((api.GetErrorMessage)(status.0)).to_string_lossy());
        (api.ReleaseStatus)(status.0);
        Err(Failure(message))
    }
}

fn clean_message(message: &str) -> String {
    let mut words = Vec::new();
    let mut rest = message.trim();
    while !rest.is_empty() {
        let (word, tail) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        rest = tail.trim_start();
        if is_source_location(word) {
            rest = skip_signature(rest);
        } else {
            words.push(word);
        }
    }
    words.join(" ").trim_end_matches('.').into()
}

/// Whether `word` has the form `path/file.cc:123`.
fn is_source_location(word: &str) -> bool {
    word.rsplit_once(':').is_some_and(|(file, line)| {
        line.parse::<u32>().is_ok() && [".cc", ".cpp", ".h"].iter().any(|suffix| file.ends_with(suffix))
    })
}

/// What follows the C++ function signature at the start of `text`, or all of it if there is none.
fn skip_signature(text: &str) -> &str {
    let Some(start) = text.find('(').filter(|&start| text[..start].contains("::")) else { return text };
    let mut depth = 0;
    for (index, character) in text[start..].char_indices() {
        depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
        let rest = &text[start + index..];
        if depth == 0 && character == ' ' && !rest.starts_with(" const ") && !rest.starts_with(" [with ") {
            return rest.trim_start();
        }
    }
    ""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clean_message_removes_locations_and_signatures() {
        for (message, expected) in [
            ("Bad node (a:1).\n Try again.\n", "Bad node (a:1). Try again"),
            (
                "Failed: /src/model.cc:18 ort::Model::Model(Proto&&, const F<void(int)>&) IR 14",
                "Failed: IR 14",
            ),
            (
                "/src/op.h:5 Status ort::Op<T>::Run(C*) const [with T = float] size is 3 (rows)",
                "size is 3 (rows)",
            ),
            ("op.cc:7 Compute size is 3 (rows)", "Compute size is 3 (rows)"),
        ] {
            assert_eq!(clean_message(message), expected);
        }
    }
}
