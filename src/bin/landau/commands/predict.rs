use landau::plasma::Mode;
use landau::{Case, Model, flags};

use crate::options::{EngineFlags, Plot, Times};
use crate::output::Output;
use crate::paths::ModelPath;
use crate::plot::{Figure, physics};
use crate::progress::print_status;

/// Print a model's field energy W(t), comparable with `solve`
#[derive(clap::Args)]
pub struct Arguments {
    /// A file, or a built-in name
    model: ModelPath,
    /// The electrons' temperature
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true)]
    temperature: f64,
    /// The wave, for a model over wavenumber and amplitude
    #[arg(long, value_name = "K:A", allow_hyphen_values = true)]
    mode: Option<Mode>,
    #[command(flatten)]
    times: Times,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    plot: Plot,
}

pub fn run(
    Arguments { model, temperature, mode, times, engine, output, plot }: Arguments,
) -> anyhow::Result<()> {
    let times = times.list_times()?;
    let model = Model::open(model, engine.to_options()?)?;
    let Mode { wavenumber, amplitude, .. } = mode.unwrap_or(Mode::new(0.0, 0.0));
    let mut energy = vec![0.0; times.len()];
    if model.predict_into(&[Case { temperature, wavenumber, amplitude }], &times, &mut energy)?
        & flags::EXTRAPOLATED
        != 0
    {
        print_status("warning: part of this curve is extrapolated beyond the model's trained range");
    }
    plot.save_if_requested(|| {
        let wave = mode.map_or(String::new(), |mode| format!(", mode {mode}"));
        let title = format!("The {} model at T = {temperature}{wave}", model.file().metadata.name);
        Figure::new(title, [physics::create_energy_panel(&energy).add_line("", &times, &energy)])
    })?;
    output.write_columns(&[("t", &times), ("field_energy", &energy)])
}
