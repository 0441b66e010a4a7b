//! The network's layers, its ONNX files and metadata, the ONNX Runtime session, and spline tables.

pub mod builtin;
mod deeponet;
pub(crate) mod file;
pub(crate) mod graph;
mod metadata;
pub mod output;
pub(crate) mod runtime;
pub(crate) mod table;
pub mod tail;
pub(crate) mod tensors;

/// The ONNX message types, generated from `support/proto/`.
#[allow(clippy::all, missing_docs, dead_code)]
pub(crate) mod onnx {
    include!(concat!(env!("OUT_DIR"), "/onnx.rs"));
}

pub use deeponet::{Activation, Gate, Head, Layer, Net, Network, Warp};
pub(crate) use file::check_size;
pub use file::{MAX_MODEL_BYTES, ModelFile};
pub use metadata::{ErrorSummary, FEATURES_VERSION, FORMAT_VERSION, Metadata, TableDensities, TableNodes};
pub use runtime::set_default_runtime_path;
pub use tensors::list_side_files;

// The types of `Metadata::problem`.
pub use crate::plasma::family::{
    Family, LineFamily, OldWaveFamily, SpectrumFamily, TemperatureFamily, WaveFamily,
};
