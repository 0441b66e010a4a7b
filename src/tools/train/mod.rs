//! Fits a DeepONet to a data set. The method is in `docs/training.md`.

mod backprop;
mod batch;
mod branch;
mod input_scale;
mod linalg;
mod line;
mod monitor;
mod natural_gradient;
mod node_density;
mod old_wave;
mod optimiser;
pub(crate) mod spectrum;
mod tables;
mod temperature;
mod training_loop;
mod trunk;
mod validate;
mod wave;

pub use monitor::TrainingMonitor;
pub use tables::{choose_table_layouts, encode_stored_tables};
pub use validate::{RunErrors, measure_errors};

use crate::Result;
use crate::network::{ErrorSummary, Family, Metadata, ModelFile};
use crate::tools::dataset::{DataSet, Recipe, Split};

/// Trains the recipe's network on the training runs, and measures it on the test runs.
pub fn train_model(recipe: &Recipe, data: &DataSet, monitor: TrainingMonitor) -> Result<ModelFile> {
    let mut metadata = Metadata {
        name: recipe.name.clone(),
        problem: recipe.problem.clone(),
        recipe: recipe.text.clone(),
        tolerance: recipe.tolerance,
        test_error: None,
        table_nodes: Default::default(),
        table_densities: Default::default(),
    };
    let network = match &recipe.problem {
        Family::Temperature(_) => temperature::train_network(recipe, data, monitor)?,
        Family::Wave(family) => wave::train_network(recipe, family, data, monitor)?,
        Family::OldWave(_) => old_wave::train_network(recipe, data, monitor)?,
        Family::Spectrum(family) => spectrum::train_network(recipe, family, data, monitor)?,
        Family::Line(_) => {
            let weights = line::train_weights(recipe, data, monitor)?;
            return add_test_error(metadata, data, |metadata| ModelFile::from_tail(&weights, metadata));
        }
    };
    choose_table_layouts(&network, &mut metadata)?;
    add_test_error(metadata, data, |metadata| ModelFile::new(&network, metadata))
}

/// The file of `create_file`, with its error on the test runs in its metadata.
fn add_test_error(
    mut metadata: Metadata,
    data: &DataSet,
    create_file: impl Fn(&Metadata) -> Result<ModelFile>,
) -> Result<ModelFile> {
    let test = measure_errors(&create_file(&metadata)?, data, Split::Test)?;
    metadata.test_error = test.first().and_then(|errors| ErrorSummary::from_errors(&errors.values));
    create_file(&metadata)
}
