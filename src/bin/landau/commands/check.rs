use std::path::Path;

use landau::Model;
use landau::kinetic::{Device, Recording};
use landau::network::builtin;
use landau::tools::check::{Comparison, collect_errors, compare_fresh_runs, judge_errors};
use landau::tools::options::Syntax;
use landau::tools::regression::{CurveScore, HOST_TOLERANCE, compute_reference_tolerance};
use landau::tools::train::RunErrors;

use super::check_moments::check_moments;
use crate::kinetic_run::solve_problem;
use crate::options::{Case, DeviceFlags, EngineFlags, Plot};
use crate::output::Output;
use crate::paths::{ModelPath, TablePath};
use crate::plot::{Figure, Panel, colours, physics};
use crate::problem_summary::describe_problem;
use crate::progress::{Progress, print_status};
use crate::table::{
    CURVE_COLUMNS, Column, ColumnHeaders, PROFILE_COLUMNS, SNAPSHOT_COLUMNS, read_curve, read_snapshots,
};

/// The output columns for the quantities of [`collect_errors`].
const ERROR_COLUMNS: [&str; 4] = ["error", "log_wave_energy_error", "damping_rate_error", "frequency_error"];

/// Measure a model, or a host's own W(t) or moments, against fresh kinetic runs; fails above the tolerance
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("case").multiple(true).requires("host")
    .args(["modes", "temperature", "length", "travelling", "beam_speed", "t_end", "output_step", "column",
        "drives", "species", "temperature_ratio", "profile"]))]
#[command(group = clap::ArgGroup::new("host").args(["curve", "moments"]))]
pub struct Arguments {
    /// A file, or a built-in name [default: damping]
    #[arg(conflicts_with = "host")]
    model: Option<ModelPath>,
    /// The number of random runs
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=10_000), conflicts_with = "host")]
    runs: u16,
    /// The seed of the random runs
    #[arg(long, default_value_t = 0, conflicts_with = "host")]
    seed: u64,
    /// The maximum relative L2 error that passes [default: the model's own; 0.01 for a host]
    #[arg(long, allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Score this table of t and field_energy, for the case that the flags below give
    #[arg(long, value_name = "FILE")]
    curve: Option<TablePath>,
    /// Score this table or HDF5 file of t, x, density, velocity and pressure, for the case that the flags below give
    #[arg(long, value_name = "FILE")]
    moments: Option<TablePath>,
    #[command(flatten)]
    headers: ColumnHeaders,
    #[command(flatten)]
    case: Case,
    /// Score the host from 0 to this time, which its rows must cover [default: its last]
    #[arg(long, allow_negative_numbers = true)]
    t_end: Option<f64>,
    /// Accepted so that `solve`'s flags can be reused; the times are the host's own
    #[arg(long)]
    output_step: Option<f64>,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    plot: Plot,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    Syntax::Command.require_positive("tolerance", arguments.tolerance)?;
    Syntax::Command.require_positive("t_end", arguments.t_end)?;
    let device = arguments.device.open()?;
    print_status(match (&arguments.curve, &arguments.moments) {
        (Some(path), _) => check_curve(path, &arguments, &device)?,
        (None, Some(path)) => check_snapshots(path, &arguments, &device)?,
        (None, None) => check_model(&arguments, &device)?,
    });
    Ok(())
}

/// Returns the verdict on a model that passes.
fn check_model(arguments: &Arguments, device: &Device) -> anyhow::Result<String> {
    let name = arguments.model.as_deref().unwrap_or(builtin::DEFAULT.as_ref());
    let model = Model::open(name, arguments.engine.to_options()?)?;
    let metadata = &model.file().metadata;
    let tolerance = arguments.tolerance.unwrap_or(metadata.tolerance);
    let progress = Progress::new("runs", 0, arguments.runs.into());
    let comparisons =
        compare_fresh_runs(&model, arguments.runs.into(), arguments.seed, device, || progress.increment())?;
    drop(progress);
    let errors = write_results(arguments, &comparisons, tolerance, "model")?;
    Ok(judge_errors(&metadata.problem, tolerance, &errors)?)
}

/// The `--column` flags for the scored table, which has `columns`, and those for the profile.
fn split_headers(arguments: &Arguments, columns: &[Column]) -> (ColumnHeaders, ColumnHeaders) {
    let profile_columns = if arguments.case.has_profile() { &PROFILE_COLUMNS[..] } else { &[] };
    arguments.headers.split_off_profile(columns, profile_columns)
}

/// Returns the verdict on a host's moments that pass.
fn check_snapshots(path: &Path, arguments: &Arguments, device: &Device) -> anyhow::Result<String> {
    let tolerance = arguments.tolerance.unwrap_or(HOST_TOLERANCE);
    let (headers, profile_headers) = split_headers(arguments, &SNAPSHOT_COLUMNS);
    let moments = read_snapshots(path, &headers, arguments.t_end)?;
    let problem = arguments.case.read_problem(moments.get_end_time(), &profile_headers)?;
    check_moments(moments, &problem, tolerance, device, &arguments.output, &arguments.plot)
}

/// Returns the verdict on a host's curve that passes.
fn check_curve(path: &Path, arguments: &Arguments, device: &Device) -> anyhow::Result<String> {
    let tolerance = arguments.tolerance.unwrap_or(HOST_TOLERANCE);
    let (headers, profile_headers) = split_headers(arguments, &CURVE_COLUMNS);
    let curve = read_curve(path, &headers, arguments.t_end)?;
    let problem = arguments.case.read_problem(curve.get_end_time(), &profile_headers)?;
    let solution = solve_problem(device, &problem, compute_reference_tolerance(tolerance), Recording::Field)?;
    let CurveScore { times, actual, kinetic, verdict } = curve.score(&solution, tolerance);
    let comparisons =
        [Comparison { problem, times, kinetic, actual, envelope_errors: None, moment_error: None }];
    write_results(arguments, &comparisons, tolerance, &path.display().to_string())?;
    Ok(verdict.into_result()?)
}

/// Writes the figure and the table of errors, and returns the errors.
fn write_results(
    arguments: &Arguments,
    comparisons: &[Comparison],
    tolerance: f64,
    label: &str,
) -> anyhow::Result<Vec<RunErrors>> {
    let errors = collect_errors(comparisons);
    arguments.plot.save_if_requested(|| create_figure(comparisons, &errors[0].values, tolerance, label))?;
    arguments
        .output
        .write(|sink| {
            let columns = match comparisons.iter().any(|run| run.moment_error.is_some()) {
                true => &[ERROR_COLUMNS[0], "moment_error"],
                false => &ERROR_COLUMNS[..errors.len()],
            };
            writeln!(sink, "temperature,modes,{}", columns.join(","))?;
            for (run, Comparison { problem, .. }) in comparisons.iter().enumerate() {
                let modes: Vec<String> = problem.modes.iter().map(ToString::to_string).collect();
                let values: Vec<String> =
                    errors.iter().map(|errors| format!("{:e}", errors.values[run])).collect();
                writeln!(sink, "{},{},{}", problem.temperature, modes.join(" "), values.join(","))?;
            }
            Ok(())
        })
        // The verdict must not depend on whether standard output is still open.
        .or_else(|error| if crate::output::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    Ok(errors)
}

/// The worst curve beside the kinetic one, and then every run's error, or one curve's over time.
fn create_figure(comparisons: &[Comparison], errors: &[f64], tolerance: f64, label: &str) -> Figure {
    let worst_index = (0..errors.len())
        .max_by(|&a, &b| errors[a].abs().total_cmp(&errors[b].abs()))
        .expect("there is a run");
    let Comparison { problem, times, kinetic, actual, .. } = &comparisons[worst_index];
    let curves =
        physics::create_comparison_panel(times, kinetic, label, actual).with_title(describe_problem(problem));
    let (title, detail) = if errors.len() == 1 {
        let difference: Vec<f64> = actual.iter().zip(kinetic).map(|(a, b)| a - b).collect();
        (
            "Relative L2 error",
            Panel::new(physics::TIME_LABEL, "W − kinetic W").add_line("", times, &difference),
        )
    } else {
        let runs: Vec<f64> = (1..=errors.len()).map(|run| run as f64).collect();
        let panel =
            Panel::new("run", "relative L2 error").with_log_y().add_markers("fresh runs", &runs, errors);
        let panel = panel.add_dashed_line("tolerance", &[1.0, runs.len() as f64], &[tolerance; 2]);
        ("The worst run, with a relative L2 error of", panel.with_colour(colours::GREY))
    };
    Figure::new(format!("{title} {:.1e}", errors[worst_index]), [curves, detail])
}
