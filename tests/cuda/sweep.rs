//! The solver's benchmark: a sweep of the paper's five-mode case.

use std::fmt::Write;
use std::time::Instant;

use landau::kinetic::{Device, Recording, Solver};
use landau::plasma::{Mode, Problem, relative_error};

const TOLERANCE: f64 = 1e-4;
const T_END: f64 = 40.0;
const REPEAT_COUNT: usize = 4;

/// The first repeat includes compiling the kernels.
/// Prints its time, and writes each run's grid and W at every step to `LANDAU_SWEEP_OUT` for the peer.
#[test]
#[ignore = "a benchmark; `make gpu-check` runs it"]
fn five_mode_sweep() {
    crate::choose_device();
    let count: usize = std::env::var("LANDAU_SWEEP_RUNS").map_or(500, |runs| runs.parse().unwrap());
    let modes =
        [(0.4, 0.1), (0.35, 0.05), (0.25, 0.025), (0.5, 0.25), (0.7, 0.5)].map(|(k, a)| Mode::new(k, a));
    let problem = |run: usize| Problem {
        temperature: 0.5 + (run as f64 + 0.5) / count as f64,
        ..Problem::new(modes, T_END)
    };
    let problems: Vec<Problem> = (0..count).map(problem).collect();

    let open_time = Instant::now();
    let device: Device = "cuda".parse().unwrap();
    let open_duration = open_time.elapsed();
    println!("\nopening the device: {:.3} s", open_duration.as_secs_f64());
    // As in `landau generate`, which keeps only the field of these runs.
    let solver = Solver::new(&device, TOLERANCE.into(), Recording::Field);
    let mut runs = Vec::new();
    for repeat in 1..=REPEAT_COUNT.min(count) {
        runs.clear();
        let start_time = Instant::now();
        runs = solver.solve_all(&problems).unwrap();
        let seconds = start_time.elapsed().as_secs_f64();
        println!(
            "{count} five-mode runs at {TOLERANCE:e}, repeat {repeat}: {seconds:.3} s (target: 500 in 0.2 s)"
        );
    }

    let mut table = String::new();
    for (index, (problem, run)) in problems.iter().zip(&runs).enumerate() {
        let grid = run.grid;
        let times: Vec<f64> = (0..=grid.steps).map(|step| step as f64 * run.time_step()).collect();
        let energy = run.field_energy(&times);
        if index % 50 == 0 {
            let exact = Device::Cpu.run(problem, grid).unwrap().field_energy(&times);
            assert!(relative_error(&energy, &exact) < TOLERANCE, "T = {}", problem.temperature);
        }
        let line = serde_json::json!({
            "modes": modes.map(|mode| [mode.wavenumber, mode.amplitude]), "temperature": problem.temperature,
            "period": run.period(), "t_end": T_END, "nx": grid.nx, "nv": grid.nv, "v_max": grid.v_max, "field_energy": energy,
        });
        writeln!(table, "{line}").unwrap();
    }
    if let Some(path) = std::env::var_os("LANDAU_SWEEP_OUT") {
        std::fs::write(path, table).unwrap();
    }
}
