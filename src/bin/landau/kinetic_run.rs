//! One kinetic run for a command, with its box and progress on standard error.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use landau::kinetic::{Device, Grid, Recording, RunOptions, Solution, Solver};
use landau::plasma::Problem;

use crate::progress::{Progress, print_status};

/// A solve that ends sooner shows no progress.
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

pub fn solve_problem(
    device: &Device,
    problem: &Problem,
    tolerance: f64,
    recording: Recording,
) -> landau::Result<Solution> {
    let length = problem.find_periodicity()?.length;
    let wavelength_counts: Vec<String> = (problem.list_wavenumbers().iter())
        .map(|wavenumber| format!("{:.0}", wavenumber.abs() * length / std::f64::consts::TAU))
        .collect();
    let label = if wavelength_counts.is_empty() { "" } else { "; wavelengths in the box: " };
    print_status(format_args!("box length {length:.6}{label}{}", wavelength_counts.join(", ")));

    let start_time = Instant::now();
    let current_progress = Mutex::new(None);
    let on_step = |grid: &Grid, step: usize| {
        if start_time.elapsed() < PROGRESS_DELAY {
            return Ok(());
        }
        let mut current = current_progress.lock().expect("the mutex is not poisoned");
        let progress = current.get_or_insert_with(|| Progress::new("steps", step, grid.steps));
        progress.set_position(step, format!("on {} × {} points", grid.nx, grid.nv));
        if step == grid.steps {
            *current = None;
        }
        Ok(())
    };
    let solver = Solver {
        device,
        accuracy: tolerance.into(),
        options: RunOptions { recording, on_step: &on_step, ..RunOptions::default() },
    };
    Ok(solver.solve_all(std::slice::from_ref(problem))?.remove(0))
}
