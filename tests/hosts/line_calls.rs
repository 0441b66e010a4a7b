//! Prints the bits of the line closure's results. line_calls.c, .cpp and .f90 must print the same.

use std::sync::{Barrier, Mutex};

use landau::{Boundary, LineClosure, LineInputs, LineOptions, LineOutputs, LineStatus, Result, Strided};

const CELL_COUNT: usize = 12;
const LINE_COUNT: usize = 3;
const RANK_COUNT: usize = 2;

/// One field on consecutive lines. The values are exact in any rounding mode.
fn create_field(field_index: usize, line_count: usize) -> Vec<f64> {
    let compute_value = |line, cell| 1.0 + ((7 * cell + 3 * line + 5 * field_index) % 11) as f64 / 16.0;
    (0..line_count).flat_map(|line| (0..CELL_COUNT).map(move |cell| compute_value(line, cell))).collect()
}

fn print_bits(arrays: &[&[f64]], status: LineStatus) {
    for value in arrays.concat().into_iter().chain([status.max_rate, f64::from(status.flags)]) {
        println!("{}", value.to_bits().cast_signed());
    }
}

fn run_single_line() -> Result<()> {
    let closure = LineClosure::new(&LineOptions::new(CELL_COUNT, &[0.25], Boundary::Periodic))?;
    let [density, velocity, mut pressure] = [0, 1, 2].map(|index| create_field(index, 1));
    let mut state = closure.create_state(1)?;
    let status =
        closure.advance(8.0, &mut LineInputs::new_mut(&density, &velocity, &mut pressure), &mut state)?;
    print_bits(&[&pressure, &state], status);
    let mut divergence = [0.0; CELL_COUNT];
    let mut outputs =
        LineOutputs { heat_flux_divergence: Some((&mut divergence).into()), ..LineOutputs::default() };
    let status = closure.evaluate(&LineInputs::new(&density, &velocity, &pressure), &state, &mut outputs)?;
    print_bits(&[&divergence], status);
    Ok(())
}

fn run_magnetized_batch() -> Result<()> {
    let widths = create_field(6, 1);
    let closure = LineClosure::new(&LineOptions {
        upper_boundary: Boundary::Open,
        is_magnetized: true,
        ..LineOptions::new(CELL_COUNT, &widths, Boundary::Wall)
    })?;
    let [density, velocity, mut pressure, mut perpendicular_pressure, field, area] =
        [0, 1, 2, 3, 4, 5].map(|index| create_field(index, LINE_COUNT));
    macro_rules! create_inputs {
        ($required:expr, $perpendicular_pressure:expr) => {
            LineInputs {
                line_count: LINE_COUNT,
                perpendicular_pressure: Some($perpendicular_pressure.into()),
                magnetic_field: Some((&field).into()),
                collision_rate: Some(Strided::repeat(&0.5).into()),
                area: Some((&area).into()),
                ..$required
            }
        };
    }
    let mut state = closure.create_state(LINE_COUNT)?;
    let mut inputs =
        create_inputs!(LineInputs::new_mut(&density, &velocity, &mut pressure), &mut perpendicular_pressure);
    let status = closure.advance(0.5, &mut inputs, &mut state)?;
    let bytes = closure.save_state(&state)?;
    print_bits(&[&pressure, &perpendicular_pressure, &state], status);
    println!("{}", i64::from_le_bytes(*bytes.last_chunk().expect("the checksum")));

    let mut divergences = [[0.0; LINE_COUNT * CELL_COUNT]; 2];
    let mut fluxes = [[0.0; LINE_COUNT * (CELL_COUNT + 1)]; 2];
    let mut state_rate = closure.create_state(LINE_COUNT)?;
    let [heat_flux_divergence, perpendicular_heat_flux_divergence] =
        divergences.each_mut().map(|array| Some(array.into()));
    let [heat_flux, perpendicular_heat_flux] = fluxes.each_mut().map(|array| Some(array.into()));
    let mut outputs = LineOutputs {
        heat_flux_divergence,
        heat_flux,
        perpendicular_heat_flux_divergence,
        perpendicular_heat_flux,
        state_rate: Some(&mut state_rate),
    };
    let inputs = create_inputs!(LineInputs::new(&density, &velocity, &pressure), &perpendicular_pressure);
    let status = closure.evaluate(&inputs, &state, &mut outputs)?;
    print_bits(&[divergences.as_flattened(), fluxes.as_flattened(), &state_rate], status);
    Ok(())
}

/// Each rank is a thread, and holds half of the line.
fn run_split_line() -> Result<()> {
    const SEGMENT_LEN: usize = CELL_COUNT / RANK_COUNT;
    let barrier = Barrier::new(RANK_COUNT);
    let messages = Mutex::new(vec![Vec::new(); RANK_COUNT]);
    let run_rank = |rank: usize| -> Result<_> {
        let all_gather = |send: &[f64], receive: &mut [f64]| {
            messages.lock().expect("no rank has panicked")[rank] = send.to_vec();
            barrier.wait();
            receive.copy_from_slice(&messages.lock().expect("no rank has panicked").concat());
            barrier.wait();
            Ok(())
        };
        let options = LineOptions::new(SEGMENT_LEN, &[0.25], Boundary::Wall);
        let closure = LineClosure::new(&LineOptions { rank, rank_count: RANK_COUNT, ..options })?;
        let [density, velocity, mut pressure] =
            [0, 1, 2].map(|index| create_field(index, 1)[rank * SEGMENT_LEN..][..SEGMENT_LEN].to_vec());
        let mut inputs = LineInputs::new_mut(&density, &velocity, &mut pressure);
        inputs.all_gather = Some(&all_gather);
        let status = closure.advance(0.125, &mut inputs, &mut closure.create_state(1)?)?;
        Ok((pressure, status))
    };
    let (lower, upper) = std::thread::scope(|scope| {
        let upper = scope.spawn(|| run_rank(1));
        (run_rank(0), upper.join().expect("rank 1 has not panicked"))
    });
    let (upper_pressure, status) = upper?;
    print_bits(&[&lower?.0, &upper_pressure], status);
    Ok(())
}

fn main() -> Result<()> {
    run_single_line()?;
    run_magnetized_batch()?;
    run_split_line()
}
