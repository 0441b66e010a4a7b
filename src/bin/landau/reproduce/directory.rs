//! The output directory: the names of its files, and whether they may be overwritten.

use std::io::Read;
use std::path::{Path, PathBuf};

use landau::tools::dataset::Recipe;
use landau::tools::files;
use landau::{Error, Result};

use super::{FIVE_MODE_RECIPE, SINGLE_MODE_RECIPE, figures, page};

pub const PAGE_NAME: &str = "index.html";
pub const TABLES_NAME: &str = "tables.csv";
/// The page's signature lies within this many bytes of its start.
const SIGNATURE_SEARCH_BYTES: u64 = 4096;

pub fn get_figure_paths(directory: &Path, number: u8) -> [PathBuf; 2] {
    ["svg", "png"].map(|format| directory.join(format!("figure-{number}.{format}")))
}

pub fn get_data_set_path(directory: &Path, recipe: &Recipe) -> PathBuf {
    directory.join(format!("{}.h5", recipe.name))
}

/// Every file that [`reproduce_paper`](super::reproduce_paper) writes in `directory`.
pub fn list_output_paths(directory: &Path) -> Vec<PathBuf> {
    let recipes = [SINGLE_MODE_RECIPE, FIVE_MODE_RECIPE]
        .map(|text| Recipe::parse(text).expect("a built-in recipe is valid"));
    let mut paths = vec![directory.join(PAGE_NAME), directory.join(TABLES_NAME)];
    paths.extend(recipes.iter().map(|recipe| get_data_set_path(directory, recipe)));
    paths.extend(figures::NUMBERS.flat_map(|number| get_figure_paths(directory, number)));
    paths
}

/// Creates `directory`, or checks that every file to be overwritten in it is from an earlier run.
///
/// The page identifies a directory that this command wrote. It is written first, so that an interrupted run can resume.
pub fn prepare_directory(directory: &Path) -> Result<()> {
    files::create_directory(directory)?;
    let page_path = directory.join(PAGE_NAME);
    let paths = list_output_paths(directory);
    if has_signature(&page_path) {
        return paths.iter().try_for_each(|path| files::check_replaceable(path));
    }
    match paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        Some(path) => Err(Error::in_file(path)(format!(
            "would be overwritten, but the directory has no {PAGE_NAME} that `landau reproduce` wrote: \
             move the file, or give another --out"
        ))),
        None => files::write(&page_path, page::render_placeholder()),
    }
}

fn has_signature(page_path: &Path) -> bool {
    let mut bytes = Vec::new();
    page_path.is_file()
        && std::fs::File::open(page_path)
            .and_then(|file| file.take(SIGNATURE_SEARCH_BYTES).read_to_end(&mut bytes))
            .is_ok()
        && String::from_utf8_lossy(&bytes).contains(page::SIGNATURE)
}
