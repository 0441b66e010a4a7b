//! `check --moments`: a host's n, u and p against the kinetic run.

use landau::kinetic::{Device, MomentError, Recording};
use landau::plasma::Problem;
use landau::tools::regression::{HostMoments, MomentScore, compute_reference_tolerance};

use crate::kinetic_run::solve_problem;
use crate::options::Plot;
use crate::output::{Output, is_closed_pipe};
use crate::plot::{Figure, Panel, physics};
use crate::problem_summary::describe_problem;

const PART_COLUMNS: [&str; 3] = ["density_error", "velocity_error", "temperature_error"];

/// Returns the verdict on a host's run that passes.
pub fn check_moments(
    moments: HostMoments,
    problem: &Problem,
    tolerance: f64,
    device: &Device,
    output: &Output,
    plot: &Plot,
) -> anyhow::Result<String> {
    let solution =
        solve_problem(device, problem, compute_reference_tolerance(tolerance), Recording::Moments)?;
    let MomentScore { times, errors, sum, verdict } = moments.score(&solution, tolerance);
    let error = verdict.error;
    plot.save_if_requested(|| {
        let title = format!("Relative L2 error {error:.1e}");
        Figure::new(title, [create_error_panel(&times, &errors).with_title(describe_problem(problem))])
    })?;
    let parts = sum.get_parts();
    let mut columns = vec![("error", std::slice::from_ref(&error))];
    columns.extend(PART_COLUMNS.into_iter().zip(parts.chunks(1)));
    // The verdict must not depend on whether standard output is still open.
    output
        .write_columns(&columns)
        .or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    Ok(verdict.into_result()?)
}

/// Each part of the error against time, relative to the rms perturbation of the whole run.
fn create_error_panel(times: &[f64], errors: &[MomentError]) -> Panel {
    let panel = Panel::new(physics::TIME_LABEL, "error over the rms perturbation");
    ["n", "u", "T"].into_iter().enumerate().fold(panel, |panel, (index, label)| {
        let parts = errors.iter().map(|error| error.get_parts()[index]);
        panel.add_line(label, times, &parts.collect::<Vec<_>>())
    })
}
