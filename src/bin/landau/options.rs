//! Flags that several commands share.

use landau::kinetic::Device;
use landau::plasma::{Drive, Mode, Problem, Wave};
use landau::tools::options::{Syntax, select_engine, select_species};

use crate::paths::{FigurePath, TablePath};
use crate::plot::Figure;
use crate::table::{ColumnHeaders, read_profile};

/// The initial state of a kinetic run.
#[derive(clap::Args)]
pub struct Case {
    /// A term A cos(Kx + PHASE) of the density perturbation; repeat it for several waves
    #[arg(long = "mode", value_name = "K:A[:PHASE]", allow_hyphen_values = true)]
    pub modes: Vec<Mode>,
    /// The temperature of the kinetic species
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true)]
    pub temperature: f64,
    /// The box's length [default: the profile's period, or the shortest that holds every mode and drive]
    #[arg(long, allow_negative_numbers = true)]
    pub length: Option<f64>,
    /// Give each mode the drift that makes it a travelling wave
    #[arg(long)]
    pub travelling: bool,
    /// Split the particles into two equal beams at ± this speed
    #[arg(long, default_value_t = 0.0, allow_negative_numbers = true)]
    pub beam_speed: f64,
    /// An external field E cos(Kx − OMEGA t + PHASE), times sin²(πt/DURATION) until DURATION; may be repeated
    #[arg(long = "drive", value_name = "K:E:OMEGA[:DURATION[:PHASE]]", allow_hyphen_values = true)]
    drives: Vec<Drive>,
    /// The kinetic species: electrons among fixed ions, or ions among Boltzmann electrons
    #[arg(long, value_parser = ["electron", "ion"], default_value = "electron")]
    species: String,
    /// T_e/T_i, for --species ion
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    temperature_ratio: Option<f64>,
    /// Start from this table of x, density, velocity, temperature and optionally background_density
    #[arg(long, value_name = "FILE")]
    profile: Option<TablePath>,
}

impl Case {
    pub fn has_profile(&self) -> bool {
        self.profile.is_some()
    }

    /// Builds the problem. `headers` applies to the profile.
    pub fn read_problem(&self, t_end: f64, headers: &ColumnHeaders) -> anyhow::Result<Problem> {
        Ok(Problem {
            modes: self.modes.clone(),
            temperature: self.temperature,
            length: self.length,
            wave: if self.travelling { Wave::Travelling } else { Wave::Standing },
            beam_speed: self.beam_speed,
            t_end,
            species: select_species(&self.species, self.temperature_ratio, Syntax::Command)?,
            drives: self.drives.clone(),
            profile: self
                .profile
                .as_ref()
                .map(|path| read_profile(path, headers, self.length))
                .transpose()?,
        })
    }
}

/// The times of a curve.
#[derive(clap::Args)]
pub struct Times {
    /// The last time
    #[arg(long, allow_negative_numbers = true)]
    pub t_end: f64,
    /// The time between rows
    #[arg(long, default_value_t = 0.1, allow_negative_numbers = true)]
    pub output_step: f64,
}

impl Times {
    pub fn list_times(&self) -> landau::Result<Vec<f64>> {
        landau::plasma::list_output_times(self.t_end, self.output_step)
    }
}

/// The device of the kinetic solver.
#[derive(clap::Args)]
pub struct DeviceFlags {
    /// The kinetic solver's device: cpu, cuda (by the launcher's local rank) or cuda:N
    #[arg(long, default_value = "cpu", value_name = "DEVICE")]
    device: String,
}

impl DeviceFlags {
    pub fn open(&self) -> landau::Result<Device> {
        self.device.parse()
    }
}

/// The engine that evaluates a model.
#[derive(clap::Args)]
pub struct EngineFlags {
    /// table, ort, ort-cuda or cuda [default: table, or ort for an imported model]
    #[arg(long, value_name = "NAME")]
    engine: Option<String>,
    /// The CUDA device of the engines that use one [default: by the launcher's local rank, or 0]
    #[arg(long, value_name = "N")]
    gpu: Option<usize>,
}

impl EngineFlags {
    pub fn to_options(&self) -> landau::Result<landau::Options> {
        select_engine(self.engine.as_deref(), self.gpu)
    }
}

/// The destination of a command's figure.
#[derive(clap::Args)]
pub struct Plot {
    /// Draw the result in this .svg or .png file
    #[arg(long, value_name = "FILE")]
    plot: Option<FigurePath>,
}

impl Plot {
    /// Creates and saves the figure if `--plot` was given.
    pub fn save_if_requested(&self, create_figure: impl FnOnce() -> Figure) -> landau::Result<()> {
        self.plot.as_ref().map_or(Ok(()), |path| create_figure().save(path))
    }
}
