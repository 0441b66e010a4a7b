//! The names of the files that a training resumes from.

use std::path::{Path, PathBuf};

use landau::tools::dataset::Recipe;
use landau::tools::files;

/// Part of a checkpoint's name, so that a checkpoint in another format is not resumed from.
const CHECKPOINT_VERSION: u32 = 2;

/// The checkpoint beside `output_path`. Its name has a hash of everything in `recipe` that the weights depend on.
pub fn get_checkpoint_path(output_path: &Path, recipe: &Recipe) -> PathBuf {
    let key =
        (env!("CARGO_PKG_VERSION"), CHECKPOINT_VERSION, recipe.data_key(), &recipe.network, &recipe.training);
    files::get_working_path(output_path, &format!("{key:?}"), "checkpoint")
}
