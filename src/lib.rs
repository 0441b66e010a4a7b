//! Kinetic Landau damping for fluid plasma codes, at the cost of a table look-up.
//!
//! ```
//! use landau::{Cell, Model};
//!
//! let model = Model::new()?;
//! let cell = Cell { density: 1.0, temperature: 1.0, wavenumber: 0.5, amplitude: 0.5, age: 30.0 };
//! // Trapped electrons are giving energy back to this wave.
//! assert!(model.damping(cell)?.damping_rate < 0.0);
//! # Ok::<(), landau::Error>(())
//! ```
//!
//! The `tools` feature, which is on by default, adds the Vlasov solver, the data sets, the trainer
//! and the `landau` command. The `solver` feature adds the solver alone. A host needs neither.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
// Loops over the cells of a block index many arrays at once, in the form that vectorises.
#![allow(clippy::needless_range_loop)]

pub mod cuda;
mod damping;
mod error;
mod ffi;
mod field_energy;
pub mod heat_flux;
mod host;
mod model;
pub mod network;
mod numerics;
pub mod plasma;

#[cfg(feature = "solver")]
pub mod tools;

pub use damping::{
    Advanced, Cell, Cells, Damping, DampingArrays, StepArrays, StepCell, StepCells, WaveState, WaveStates,
    flags,
};
pub use error::{Error, Result};
pub use field_energy::Case;
pub use heat_flux::line::{LineClosure, LineInputs, LineOptions, LineOutputs, LineStatus};
pub use heat_flux::tensor::{Moments, TensorClosure, TensorOptions};
pub use heat_flux::{AllGather, Boundary};
pub use host::{
    Device, DeviceStrided, DeviceStridedMut, FieldValue, Host, LineView, LineViewMut, Strided, StridedMut,
    View, ViewMut,
};
pub use model::{Engine, Model, Options};
pub use plasma::Units;
#[cfg(feature = "solver")]
pub use tools::kinetic;
