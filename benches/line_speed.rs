//! Prints the line closure's time for each cell: `cargo run --release --example line_speed [MODEL] [CELL_COUNT...]`.
//!
//! Each figure is the least thread CPU time of many short repeats, on a periodic line with a flow.

use std::f64::consts::TAU;

use landau::heat_flux::line::{Boundary, LineClosure, LineInputs, LineOptions, LineOutputs};
use landau::network::ModelFile;

fn get_thread_nanoseconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec` to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

fn measure_time(cell_count: usize, mut call: impl FnMut()) -> f64 {
    let call_count = (4096 / cell_count).max(1);
    let measure_once = |_| {
        let start = get_thread_nanoseconds();
        (0..call_count).for_each(|_| call());
        (get_thread_nanoseconds() - start) / (call_count * cell_count) as f64
    };
    (0..(1_000_000 / (call_count * cell_count)).max(3)).map(measure_once).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let model = arguments.next_if(|text| text.parse::<usize>().is_err()).map(ModelFile::open).transpose()?;
    let mut cell_counts = arguments.map(|text| text.parse()).collect::<Result<Vec<usize>, _>>()?;
    if cell_counts.is_empty() {
        cell_counts = vec![16, 64, 256, 1024, 4096, 65_536, 1_000_000];
    }
    println!("ns a cell: cells, evaluate, advance at the CFL step, at any dt, at any dt with collisions");
    for cell_count in cell_counts {
        let closure = LineClosure::new(&LineOptions {
            model: model.as_ref(),
            ..LineOptions::new(cell_count, &[1.0], Boundary::Periodic)
        })?;
        let create_wave = |mean: f64, phase: f64| -> Vec<f64> {
            (0..cell_count).map(|cell| mean + 0.01 * (TAU * cell as f64 / 16.0 + phase).sin()).collect()
        };
        let density = create_wave(1.0, 0.0);
        let velocity = create_wave(0.1, 1.0);
        let initial_pressure = create_wave(1.0, 2.0);
        let collision_rate = create_wave(0.1, 3.0);
        let mut pressure = initial_pressure.clone();
        let mut state = closure.create_state(1)?;
        let cfl_step = 1.0 / (0.11 + 3.0_f64.sqrt());
        let step_times = [(1e9, true), (1e9, false), (cfl_step, false)].map(|(dt, has_collisions)| {
            measure_time(cell_count, || {
                pressure.copy_from_slice(&initial_pressure);
                let mut inputs = LineInputs::new_mut(&density, &velocity, &mut pressure);
                inputs.collision_rate = has_collisions.then(|| (&collision_rate).into());
                closure.advance(dt, &mut inputs, &mut state).expect("the inputs are valid");
            })
        });
        let mut divergence = vec![0.0; cell_count];
        let mut state_rate = closure.create_state(1)?;
        let mut outputs = LineOutputs {
            heat_flux_divergence: Some((&mut divergence).into()),
            state_rate: Some(&mut state_rate),
            ..LineOutputs::default()
        };
        let inputs = LineInputs::new(&density, &velocity, &pressure);
        let evaluate_time = measure_time(cell_count, || {
            closure.evaluate(&inputs, &state, &mut outputs).expect("the inputs are valid");
        });
        let [collisional_time, long_time, cfl_time] = step_times;
        println!("{cell_count:>8} {evaluate_time:7.1} {cfl_time:7.1} {long_time:7.1} {collisional_time:7.1}");
    }
    Ok(())
}
