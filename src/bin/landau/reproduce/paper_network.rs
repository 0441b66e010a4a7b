//! Trains the paper's own network for each row of the tables, and caches the runs and the models.
//!
//! Each file's name has a hash of its recipe, so a preview's files are never taken for a full run's.

use std::path::Path;

use landau::Result;
use landau::network::ModelFile;
use landau::tools::dataset::{DataSet, Recipe, Split};
use landau::tools::files;
use landau::tools::kinetic::Device;
use landau::tools::train::{TrainingMonitor, measure_errors, train_model};

use super::{Effort, ProgressCallback, open_or_generate_data_set, tables};
use crate::checkpoint::get_checkpoint_path;

const SINGLE_MODE_RECIPE: &str = include_str!("../../../../models/paper/single-mode.toml");
const FIVE_MODE_RECIPE: &str = include_str!("../../../../models/paper/five-mode.toml");
/// The progress label of the training for each row of Table 4.
const FIVE_MODE_LABELS: [&str; tables::FIVE_MODE_ERRORS.len()] = [
    "paper-five-mode steps (1 of 4)",
    "paper-five-mode steps (2 of 4)",
    "paper-five-mode steps (3 of 4)",
    "paper-five-mode steps (4 of 4)",
];
/// A preview divides the recipes' steps by this.
pub const PREVIEW_STEP_DIVISOR: usize = 500;

/// Each run's relative L2 error, for the training and for the test runs.
pub type SplitErrors = [Vec<f64>; 2];

/// The errors of the paper's network, for Table 3 and for each row of Table 4.
pub struct PaperNetworkErrors {
    pub single_mode: SplitErrors,
    pub five_mode: Vec<SplitErrors>,
}

/// Trains the networks that `directory` does not hold yet, and measures all of them.
pub fn measure_paper_networks(
    directory: &Path,
    effort: Effort,
    device: &Device,
    progress: ProgressCallback,
) -> Result<PaperNetworkErrors> {
    let create_recipe = |text, runs| effort.create_recipe(text, runs, PREVIEW_STEP_DIVISOR);
    let open_data_set = |recipe: &Recipe, label| {
        let path = files::get_working_path(&directory.join(&recipe.name), &recipe.data_key(), "h5");
        open_or_generate_data_set(recipe, &path, device, |completed, total| progress(label, completed, total))
    };
    let measure_network = |recipe: &Recipe, data: &DataSet, label| -> Result<SplitErrors> {
        let data = data.take_runs([recipe.data.training_runs, 0, recipe.data.test_runs]);
        let report_progress = |step, _| progress(label, step, recipe.training.steps);
        let model = open_or_train_model(directory, recipe, &data, &report_progress)?;
        let measure_split = |split| measure_errors(&model, &data, split).map(|mut errors| errors.remove(0));
        Ok([measure_split(Split::Training)?.values, measure_split(Split::Test)?.values])
    };

    let recipe = create_recipe(SINGLE_MODE_RECIPE, tables::SINGLE_MODE_RUNS)?;
    let data = open_data_set(&recipe, "paper-single-mode runs")?;
    let single_mode = measure_network(&recipe, &data, "paper-single-mode steps")?;

    let run_counts @ [.., max_run_counts] = tables::FIVE_MODE_ERRORS.map(|(runs, _)| runs);
    let data = open_data_set(&create_recipe(FIVE_MODE_RECIPE, max_run_counts)?, "paper-five-mode runs")?;
    let five_mode = std::iter::zip(run_counts, FIVE_MODE_LABELS)
        .map(|(runs, label)| measure_network(&create_recipe(FIVE_MODE_RECIPE, runs)?, &data, label))
        .collect::<Result<_>>()?;
    Ok(PaperNetworkErrors { single_mode, five_mode })
}

/// Opens the model of `recipe` in `directory`. If it is missing or damaged, trains it from its checkpoint, if any.
fn open_or_train_model(
    directory: &Path,
    recipe: &Recipe,
    data: &DataSet,
    progress: &(dyn Fn(usize, f64) + Sync),
) -> Result<ModelFile> {
    let checkpoint_path = get_checkpoint_path(&directory.join(&recipe.name), recipe);
    let model_path = checkpoint_path.with_extension("onnx");
    files::check_replaceable(&checkpoint_path)?;
    if let Ok(model) = ModelFile::open(&model_path) {
        return Ok(model);
    }
    files::check_replaceable(&model_path)?;
    let model = train_model(recipe, data, TrainingMonitor::new(progress, Some(&checkpoint_path)))?;
    files::write(&model_path, model.bytes())?;
    files::sync_parent_directory(&model_path)?;
    files::remove_if_present(&checkpoint_path)?;
    Ok(model)
}
