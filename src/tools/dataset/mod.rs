//! Recipes, their sweeps of kinetic runs, and the HDF5 files that hold them.

mod envelope;
pub mod line;
mod old_wave;
mod recipe;
pub(crate) mod runs;
mod shard;
pub(crate) mod spectrum;
mod store;
mod sweep;

pub use envelope::Envelope;
pub use recipe::{DataRecipe, NetworkRecipe, OptimiserKind, Recipe, TrainingRecipe, Trunk};
pub use runs::{Record, Split, build_record, sample_problem};
pub use shard::{Launch, Shard};
pub use store::{DataSet, FORMAT_VERSION};
pub(crate) use store::{read_record, write_record};
pub use sweep::Sweep;
