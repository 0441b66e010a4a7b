//! The `landau` command.

mod checkpoint;
mod commands;
mod kinetic_run;
mod options;
mod output;
mod paths;
mod plot;
mod problem_summary;
mod progress;
mod reproduce;
mod table;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Kinetic Landau damping for fluid plasma codes.
#[derive(Parser)]
#[command(name = "landau", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            progress::print_status(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run() -> anyhow::Result<()> {
    let mut parser = Arguments::command();
    let matches = parser.get_matches_mut();
    let arguments = Arguments::from_arg_matches(&matches)?;
    let (name, matches) = matches.subcommand().expect("a subcommand is required");
    // Before this process opens a descriptor of its own, which `/dev/fd/N` could otherwise name.
    paths::check_paths(parser.find_subcommand(name).expect("the subcommand was parsed"), matches)?;

    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            landau::tools::files::remove_temporary_files();
            let _ = emulate_default_handler(signal);
        }
    });
    if let Some(threads) = arguments.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    arguments.command.run()
}
