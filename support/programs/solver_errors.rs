//! The solver's true error over its tolerance, on random problems, against much finer grids.
//! It takes the number of problems and a seed, and fails if any error is over its tolerance.

#[path = "../../src/bin/landau/problem_summary.rs"]
mod problem_summary;

use std::process::ExitCode;
use std::time::Instant;

use landau::kinetic::{Device, Grid, Precision, solve};
use landau::plasma::{Mode, Problem, Wave, list_output_times, max_or_nan, relative_error};
use problem_summary::describe_problem;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A run of more points times steps than this is too expensive to refine, and is only counted.
const MAX_WORK: usize = 1 << 24;

fn sample_problem(rng: &mut ChaCha8Rng) -> (Problem, f64) {
    let k = 0.04 * 25f64.powf(rng.random::<f64>().sqrt());
    let amplitude = k.min(0.5) * 10f64.powf(-3.0 * rng.random::<f64>().powi(2));
    let mut modes = vec![Mode::new(k, amplitude)];
    if rng.random_bool(0.3) {
        let wavenumber = k * [1.5, 2.0][rng.random_range(0..2)];
        modes.push(Mode { wavenumber, amplitude: amplitude / 2.0, phase: rng.random_range(0.0..6.0) });
    }
    // Strong waves get shorter runs and looser tolerances than weak ones.
    let bounce_phase = rng.random_range(1f64..16.0);
    let log_displacement = (amplitude / k).log10();
    let problem = Problem {
        temperature: rng.random_range(0.5..1.5),
        wave: if rng.random_bool(0.25) { Wave::Travelling } else { Wave::Standing },
        ..Problem::new(modes, (bounce_phase / amplitude.sqrt()).min(300.0))
    };
    let digits = (9.0 - 2.2 * bounce_phase.ln() - 0.5 * log_displacement).min(9.0);
    (problem, 10f64.powf(-rng.random_range(2.0..digits)))
}

fn main() -> anyhow::Result<ExitCode> {
    let parse_argument =
        |index, default| std::env::args().nth(index).map_or(Ok(default), |text| text.parse::<u64>());
    let mut rng = ChaCha8Rng::seed_from_u64(parse_argument(2, 0)?);
    let mut ratios = Vec::new();
    let mut skipped_count = 0;
    println!("error/tolerance tolerance ms grid t_end problem");
    for _ in 0..parse_argument(1, 200)? {
        let (problem, tolerance) = sample_problem(&mut rng);
        let start = Instant::now();
        let solution = solve(&problem, tolerance)?;
        let milliseconds = start.elapsed().as_millis();
        let Grid { nx, nv, v_max, steps, .. } = solution.grid;
        if nx * nv * steps > MAX_WORK {
            skipped_count += 1;
            continue;
        }
        let precision = Precision::Double;
        let fine_grid = Grid { nx: 2 * nx, nv: 2 * nv, v_max: 1.15 * v_max, steps: 2 * steps, precision };
        let times = list_output_times(problem.t_end, 0.1)?;
        let reference = Device::Cpu.run(&problem, fine_grid)?.field_energy(&times);
        let ratio = relative_error(&solution.field_energy(&times), &reference) / tolerance;
        println!(
            "{ratio:.2} {tolerance:.1e} {milliseconds} {nx}×{nv}×{steps} {:.0} {}",
            problem.t_end,
            describe_problem(&problem)
        );
        ratios.push(ratio);
    }
    ratios.sort_by(f64::total_cmp);
    let median = ratios[ratios.len() / 2];
    let worst = max_or_nan(ratios.iter().copied());
    println!(
        "{} problems ({skipped_count} more were too expensive): median {median:.2}, worst {worst:.2}",
        ratios.len()
    );
    Ok(if worst <= 1.0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
