//! One file for each command.

mod check;
mod check_moments;
mod dispersion;
mod generate;
mod import;
mod info;
mod install_gpu;
mod predict;
mod query;
mod reproduce;
mod solve;
mod train;

#[derive(clap::Subcommand)]
pub enum Command {
    Dispersion(dispersion::Arguments),
    Solve(solve::Arguments),
    Generate(generate::Arguments),
    Train(train::Arguments),
    Predict(predict::Arguments),
    Query(query::Arguments),
    Check(check::Arguments),
    Info(info::Arguments),
    Reproduce(reproduce::Arguments),
    Import(import::Arguments),
    InstallGpu(install_gpu::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Dispersion(arguments) => dispersion::run(arguments),
            Self::Solve(arguments) => solve::run(arguments),
            Self::Generate(arguments) => generate::run(arguments),
            Self::Train(arguments) => train::run(arguments),
            Self::Predict(arguments) => predict::run(arguments),
            Self::Query(arguments) => query::run(arguments),
            Self::Check(arguments) => check::run(arguments),
            Self::Info(arguments) => info::run(arguments),
            Self::Reproduce(arguments) => reproduce::run(arguments),
            Self::Import(arguments) => import::run(arguments),
            Self::InstallGpu(arguments) => install_gpu::run(arguments),
        }
    }
}
