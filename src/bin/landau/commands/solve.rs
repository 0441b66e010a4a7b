use landau::kinetic::{Recording, check_moment_table_size, write_moment_file};

use crate::kinetic_run::solve_problem;
use crate::options::{Case, DeviceFlags, Plot, Times};
use crate::output::Output;
use crate::paths::{FigurePath, RegularOutputPath};
use crate::plot::{Figure, physics};
use crate::problem_summary::describe_problem;
use crate::progress::print_status;
use crate::table::ColumnHeaders;

/// Solve the Vlasov-Poisson equations and print the field energy W(t)
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("profile_columns").arg("column").requires("profile"))]
pub struct Arguments {
    #[command(flatten)]
    case: Case,
    #[command(flatten)]
    headers: ColumnHeaders,
    #[command(flatten)]
    times: Times,
    /// The relative L2 error allowed in W, and in the moments if they are written; the solver selects its grid accordingly
    #[arg(long, default_value_t = 1e-4, allow_negative_numbers = true)]
    tolerance: f64,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    plot: Plot,
    /// Draw f(x, v) at the last time in this .svg or .png file
    #[arg(long, value_name = "FILE")]
    phase_space: Option<FigurePath>,
    /// Write n, u, p, q and E against t and x to this HDF5 file
    #[arg(long, value_name = "FILE.h5")]
    moments: Option<RegularOutputPath>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { case, headers, times, tolerance, device, output, plot, phase_space, moments } = arguments;
    let problem = case.read_problem(times.t_end, &headers)?;
    let times = times.list_times()?;
    if moments.is_some() {
        check_moment_table_size(&problem, tolerance, times.len())?;
    }
    let recording = Recording::select(moments.is_some(), phase_space.is_some());
    let solution = solve_problem(&device.open()?, &problem, tolerance, recording)?;
    let grid = solution.grid;
    print_status(format_args!(
        "{} × {} points, {} steps; {} changed by {:.1e} from the grid before",
        grid.nx,
        grid.nv,
        grid.steps,
        if moments.is_some() { "W and the moments" } else { "W" },
        solution.estimated_error.unwrap_or(f64::NAN)
    ));
    if let Some(path) = moments {
        write_moment_file(&path, &solution, &times)?;
    }
    let title = describe_problem(&problem);
    let energy = solution.field_energy(&times);
    plot.save_if_requested(|| {
        Figure::new(&title, [physics::create_energy_panel(&energy).add_line("", &times, &energy)])
    })?;
    if let Some(path) = phase_space {
        let title = format!("{title}, at ωₚt = {}", problem.t_end);
        Figure::new(title, physics::create_phase_space_panels(&solution.phase_space()))
            .with_panel_size(680.0, 460.0)
            .save(&path)?;
    }
    output.write_columns(&[("t", &times), ("field_energy", &energy)])
}
