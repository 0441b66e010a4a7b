//! The paper's tables and figures, from fresh runs.
//!
//! The paper is *Surrogate Modeling of Landau Damping with Deep Operator Networks*, arXiv 2507.16960.

mod directory;
mod experiment;
mod figures;
mod page;
mod paper_network;
mod spline;
mod tables;

use std::path::Path;

pub use directory::list_output_paths;
pub use tables::{Row, format_csv};

use experiment::Experiment;
use landau::Result;
use landau::tools::dataset::{DataSet, Recipe, Sweep};
use landau::tools::files;
use landau::tools::kinetic::Device;

const SINGLE_MODE_RECIPE: &str = include_str!("../../../../models/single-mode.toml");
const FIVE_MODE_RECIPE: &str = include_str!("../../../../models/five-mode.toml");

/// A preview divides the run counts, and the steps of the built-in models' recipes, by this.
const PREVIEW_DIVISOR: usize = 10;

/// The scale of the experiments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// The paper's numbers of runs, with the built-in models' recipes.
    Full,
    /// A tenth of the runs and steps, on coarse grids: a preview in seconds.
    Quick,
}

impl Effort {
    fn scale_count(self, count: usize, divisor: usize) -> usize {
        if self == Self::Quick { count.div_ceil(divisor) } else { count }
    }

    /// The recipe `text` with the given training and test run counts. A preview scales those down, and divides
    /// the steps by `step_divisor`.
    fn create_recipe(self, text: &str, runs: [usize; 2], step_divisor: usize) -> Result<Recipe> {
        let steps = Recipe::parse(text)?.training.steps;
        let mut table: toml::Table = text.parse().expect("the text has just been parsed");
        for (section, key, count) in [
            ("data", "training_runs", self.scale_count(runs[0], PREVIEW_DIVISOR)),
            ("data", "validation_runs", 0),
            ("data", "test_runs", self.scale_count(runs[1], PREVIEW_DIVISOR)),
            ("training", "steps", self.scale_count(steps, step_divisor)),
        ] {
            table[section][key] = (count as i64).into();
        }
        if self == Self::Quick {
            table["data"]["tolerance"] = 3e-3.into();
        }
        Recipe::parse(&table.to_string())
    }
}

/// A callback that receives a stage's label, completed count and total count.
pub type ProgressCallback<'a> = &'a (dyn Fn(&'static str, usize, usize) + Sync);

/// Generates the runs, trains on them, and fills `output_directory`, whose `index.html` shows everything.
/// Returns the rows of the paper's Tables 3 and 4, with the errors of its own network if `trains_paper_network`.
/// Finished data sets are reused, and an interrupted sweep resumes. Fails if it would overwrite a file in a
/// directory that it did not write.
pub fn reproduce_paper(
    output_directory: &Path,
    effort: Effort,
    trains_paper_network: bool,
    device: &Device,
    progress: ProgressCallback,
) -> Result<Vec<Row>> {
    directory::prepare_directory(output_directory)?;

    let create_recipe = |text, runs| effort.create_recipe(text, runs, PREVIEW_DIVISOR);
    let open_data_set = |recipe: &Recipe, label| {
        let path = directory::get_data_set_path(output_directory, recipe);
        open_or_generate_data_set(recipe, &path, device, |completed, total| progress(label, completed, total))
    };

    let recipe = create_recipe(SINGLE_MODE_RECIPE, tables::SINGLE_MODE_RUNS)?;
    let data = open_data_set(&recipe, "single-mode runs")?;
    let single_mode =
        Experiment::run(&recipe, data, |completed, total| progress("single-mode steps", completed, total))?;

    let run_counts = tables::FIVE_MODE_ERRORS.map(|(runs, _)| runs);
    let largest = create_recipe(FIVE_MODE_RECIPE, run_counts[run_counts.len() - 1])?;
    let data = open_data_set(&largest, "five-mode runs")?;
    let mut five_mode = Vec::new();
    for (index, runs) in run_counts.into_iter().enumerate() {
        // A run does not depend on how many there are, so each data set is a prefix of the largest.
        let recipe = create_recipe(FIVE_MODE_RECIPE, runs)?;
        let data = data.take_runs([recipe.data.training_runs, 0, recipe.data.test_runs]);
        let steps = |completed, total| {
            progress("five-mode steps", index * total + completed, run_counts.len() * total)
        };
        five_mode.push(Experiment::run(&recipe, data, steps)?);
    }

    let paper_network_errors = trains_paper_network
        .then(|| paper_network::measure_paper_networks(output_directory, effort, device, progress))
        .transpose()?;

    let rows = tables::list_rows(&single_mode, &five_mode, paper_network_errors.as_ref());
    let figures = figures::create_figures(&single_mode, &five_mode, effort);
    for (number, figure, _) in &figures {
        for path in directory::get_figure_paths(output_directory, *number) {
            figure.save(&path)?;
        }
    }
    files::write(&output_directory.join(directory::TABLES_NAME), format_csv(&rows))?;
    files::write(&output_directory.join(directory::PAGE_NAME), page::render_page(&rows, &figures, effort))?;
    Ok(rows)
}

/// Opens the data set at `path`, generating it first unless it holds the runs of `recipe`.
fn open_or_generate_data_set(
    recipe: &Recipe,
    path: &Path,
    device: &Device,
    progress: impl Fn(usize, usize) + Sync,
) -> Result<DataSet> {
    use std::sync::atomic::{AtomicUsize, Ordering};
    files::check_replaceable(path)?;
    if let Ok(data) = DataSet::open(path, recipe) {
        return Ok(data);
    }
    let sweep = Sweep::new(recipe, path);
    let total = sweep.list_runs().len();
    let runs = sweep.filter_unfinished(sweep.list_runs());
    let completed = AtomicUsize::new(total - runs.len());
    sweep.run(&runs, device, || progress(completed.fetch_add(1, Ordering::Relaxed) + 1, total))?;
    sweep.merge()?;
    DataSet::open(path, recipe)
}
