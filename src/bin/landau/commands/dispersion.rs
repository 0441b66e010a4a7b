use landau::plasma::find_landau_root;

use crate::options::Plot;
use crate::output::Output;
use crate::plot::physics;

/// Print the least damped root of linear theory, in Debye units
#[derive(clap::Args)]
pub struct Arguments {
    /// One or more values of kλ_D [default: 0 to 1 in steps of 0.01]
    #[arg(long, value_name = "K", num_args = 1.., value_delimiter = ',', allow_negative_numbers = true)]
    wavenumber: Vec<f64>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    plot: Plot,
}

pub fn run(Arguments { mut wavenumber, output, plot }: Arguments) -> anyhow::Result<()> {
    if wavenumber.is_empty() {
        wavenumber = landau::plasma::list_output_times(1.0, 0.01)?;
    }
    let roots = wavenumber.iter().map(|&k| find_landau_root(k)).collect::<Result<Vec<_>, _>>()?;
    let (frequency, damping_rate): (Vec<f64>, Vec<f64>) =
        roots.iter().map(|r| (r.frequency, r.damping_rate)).unzip();
    plot.save_if_requested(|| physics::create_dispersion_figure(&wavenumber))?;
    output.write_columns(&[
        ("wavenumber", &wavenumber),
        ("frequency", &frequency),
        ("damping_rate", &damping_rate),
    ])
}
