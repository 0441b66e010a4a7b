//! Draws `landau-fluid` under two closures beside the kinetic solver.
//!
//! Usage: `closure_figure LANDAU_FLUID FIGURE`

#[allow(dead_code, unused_imports)]
#[path = "../../src/bin/landau/plot/mod.rs"]
mod plot;

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use landau::kinetic::solve;
use landau::plasma::{Mode, Problem, list_output_times};
use plot::{Figure, Panel};

const T_END: f64 = 40.0;
const CASES: [(&str, &[&str]); 2] = [
    ("One wave: k = 0.35, A = 0.1", &["0.35:0.1"]),
    ("Three waves: k = 0.3, 0.42 and 0.66", &["0.3:0.08", "0.42:0.12:1", "0.66:0.1:4"]),
];

fn run_fluid_solver(program: &str, closure: &str, modes: &[&str]) -> Result<Vec<f64>> {
    let output = Command::new(program)
        .args(["--closure", closure, "--t-end", &T_END.to_string()])
        .args(modes.iter().flat_map(|&mode| ["--mode", mode]))
        .output()
        .with_context(|| program.to_owned())?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let rows = csv::Reader::from_reader(&output.stdout[..]).into_deserialize::<(f64, f64)>();
    rows.map(|row| Ok(row?.1)).collect()
}

fn main() -> Result<()> {
    let [_, program, figure_path] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: closure_figure LANDAU_FLUID FIGURE");
    };
    let times = list_output_times(T_END, 0.1)?;
    let mut panels = Vec::new();
    for (title, modes) in CASES {
        let parsed: Vec<Mode> = modes.iter().map(|mode| mode.parse()).collect::<Result<_, _>>()?;
        let kinetic = solve(&Problem::new(parsed, T_END), 1e-4)?.field_energy(&times);
        let panel = Panel::new("ωₚt", "field energy W")
            .with_title(title)
            .with_log_y()
            .with_y_range(3e-5 * kinetic[0], 2.0 * kinetic[0]);
        panels.push(
            panel
                .add_line("kinetic", &times, &kinetic)
                .with_line_width(3.0)
                .add_dashed_line("fluid, learned", &times, &run_fluid_solver(program, "learned", modes)?)
                .add_line(
                    "fluid, Hammett-Perkins",
                    &times,
                    &run_fluid_solver(program, "hammett-perkins", modes)?,
                )
                .with_line_width(1.2),
        );
    }
    Ok(Figure::new("", panels).save(figure_path.as_ref())?)
}
