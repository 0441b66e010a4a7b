use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use anyhow::{bail, ensure};
use landau::kinetic::Device;
use landau::network::{ErrorSummary, Family};
use landau::tools::check::judge_errors;
use landau::tools::dataset::{DataSet, Recipe, Split, Sweep, Trunk};
use landau::tools::files;
use landau::tools::train::{RunErrors, TrainingMonitor, measure_errors, train_model};

use super::generate::generate;
use crate::checkpoint::get_checkpoint_path;
use crate::options::{DeviceFlags, Plot};
use crate::output::is_closed_pipe;
use crate::paths::{InputPath, ResumableOutputPath};
use crate::plot::{Figure, Panel};
use crate::progress::{Progress, print_status};

/// Train a recipe's DeepONet and print its errors; run it again to resume
///
/// If the finished model exceeds the recipe's tolerance, it is written and the command fails.
#[derive(clap::Args)]
pub struct Arguments {
    /// The recipe, a TOML file
    recipe: InputPath,
    /// The recipe's data set [default: generate it first]
    #[arg(long, value_name = "FILE")]
    data: Option<InputPath>,
    /// The ONNX file to write
    #[arg(long, value_name = "FILE")]
    out: ResumableOutputPath,
    /// Pause after this many steps and write the current model; run again to resume
    #[arg(long, value_name = "STEPS", value_parser = clap::value_parser!(u32).range(1..))]
    stop_after: Option<u32>,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    plot: Plot,
}

pub fn run(Arguments { recipe, data, out, stop_after, device, plot }: Arguments) -> anyhow::Result<()> {
    let recipe = Recipe::open(&recipe)?;
    let device = device.open()?;
    ensure!(
        recipe.network.trunk == Trunk::Sinusoidal || matches!(recipe.problem, Family::Temperature(_)),
        "`network.trunk` = \"dense\" or \"scaled-dense\" requires `problem.kind` = \"temperature\""
    );
    let steps = recipe.training.steps;
    let last_step = stop_after.map_or(steps, |last| steps.min(last as usize));
    let generated_path = files::get_working_path(&out, &recipe.data_key(), "h5");
    let data_set = match &data {
        Some(path) => DataSet::open(path, &recipe)?,
        None => open_or_generate(&recipe, &generated_path, &device)?,
    };

    let checkpoint = get_checkpoint_path(&out, &recipe);
    files::check_replaceable(&checkpoint)?;
    if checkpoint.exists() {
        print_status(format_args!("resuming from {}", checkpoint.display()));
    }
    let bar = OnceLock::new();
    let losses = Mutex::new(LossHistory::default());
    let report_progress = |step: usize, loss: f64| {
        bar.get_or_init(|| Progress::new("steps", step, last_step))
            .set_position(step, format!("loss {loss:.2e}"));
        losses.lock().expect("the mutex is not poisoned").add_sample(step, loss);
    };
    let model = train_model(
        &recipe,
        &data_set,
        TrainingMonitor::new(&report_progress, Some(&checkpoint)).stop_after(last_step),
    )?;
    drop(bar);
    files::write(&out, model.bytes())?;

    let validation = measure_errors(&model, &data_set, Split::Validation)?;
    let test = measure_errors(&model, &data_set, Split::Test)?;
    plot.save_if_requested(|| {
        let LossHistory { steps, means, .. } = &*losses.lock().expect("the mutex is not poisoned");
        let loss = Panel::new("step", "training loss").with_log_y().add_line("", steps, means);
        let create_histogram = |errors: &RunErrors| {
            Panel::new(format!("error in {}", errors.name), "test runs").with_log_x().add_histogram(
                "",
                &errors.values,
                16,
            )
        };
        Figure::new(
            format!("Training {}", recipe.name),
            [loss].into_iter().chain(test.iter().map(create_histogram)),
        )
    })?;
    let verdict = judge_errors(&recipe.problem, recipe.tolerance, &test);
    // The verdict must not depend on whether standard output is still open.
    print_errors([(Split::Validation, validation), (Split::Test, test)])
        .or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;

    if last_step < steps {
        print_status(format_args!(
            "paused before the recipe's {steps} steps; {} holds the state",
            checkpoint.display()
        ));
        return Ok(());
    }
    let working_paths: Vec<_> =
        [Some(checkpoint), data.is_none().then_some(generated_path)].into_iter().flatten().collect();
    if let Err(cause) = verdict {
        let names: Vec<_> = working_paths.iter().map(|path| path.display().to_string()).collect();
        bail!(
            "on the test runs, {cause}\nThe model is in {}; give the recipe more `steps`, more runs or a larger network. \
             Kept for the next run: {}",
            out.display(),
            names.join(", ")
        );
    }
    files::sync_parent_directory(&out)?;
    Ok(working_paths.iter().try_for_each(|path| files::remove_if_present(path))?)
}

/// Opens the working data set at `path`, generating it first if it is missing or damaged.
fn open_or_generate(recipe: &Recipe, path: &Path, device: &Device) -> anyhow::Result<DataSet> {
    if let Ok(data_set) = DataSet::open(path, recipe) {
        return Ok(data_set);
    }
    generate(recipe, path, device)?;
    DataSet::open(path, recipe).map_err(|error| {
        if path.exists() { error } else { Sweep::new(recipe, path).report_conflict() }.into()
    })
}

fn print_errors(errors_by_split: [(Split, Vec<RunErrors>); 2]) -> anyhow::Result<()> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["runs", "quantity", "count", "mean_error", "worst_error"])?;
    for (split, errors) in errors_by_split {
        for errors in errors {
            if let Some(ErrorSummary { runs, mean, worst, .. }) = ErrorSummary::from_errors(&errors.values) {
                table.serialize((split.name(), errors.name, runs, mean, worst))?;
            }
        }
    }
    Ok(std::io::stdout().write_all(&table.into_inner()?)?)
}

/// The loss, averaged over windows that grow with the step, so that its record stays small.
#[derive(Default)]
struct LossHistory {
    steps: Vec<f64>,
    means: Vec<f64>,
    window: Vec<f64>,
}

impl LossHistory {
    fn add_sample(&mut self, step: usize, loss: f64) {
        self.window.push(loss);
        if step as f64 >= 1.005 * self.steps.last().unwrap_or(&0.0) {
            self.steps.push(step as f64);
            self.means.push(self.window.iter().sum::<f64>() / self.window.len() as f64);
            self.window.clear();
        }
    }
}
