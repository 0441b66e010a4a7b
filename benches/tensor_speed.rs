//! Prints the thread CPU time of `TensorClosure::advance` for each cell, as the best of several calls.
//!
//! Each argument is a shape such as `256x256`, with the suffix `w` for walls, or `f` for one block for each
//! component in Fortran order.

use landau::heat_flux::tensor::{Boundary, Moments, TensorClosure, TensorOptions};

fn read_cpu_time() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writes.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for argument in std::env::args().skip(1) {
        let boundary = if argument.ends_with('w') { Boundary::Wall } else { Boundary::Periodic };
        let shape: Vec<usize> =
            argument.trim_end_matches(['w', 'f']).split('x').map(str::parse).collect::<Result<_, _>>()?;
        let is_fortran = argument.ends_with('f');
        let mut options = TensorOptions::new(&shape, &vec![10.0; shape.len()], boundary)?;
        options.is_column_major = is_fortran;
        let closure = TensorClosure::new(&options)?;
        let cell_count: usize = shape.iter().product();
        let [x_len, y_len, z_len] = options.shape;
        let strides = if is_fortran {
            [1, x_len, x_len * y_len, cell_count]
        } else {
            [10 * y_len * z_len, 10 * z_len, 10, 1]
        };
        let mut values = vec![0.0; 10 * cell_count];
        for cell in 0..cell_count {
            let ripple = 0.01 * (cell as f64).powf(1.5).sin();
            let components = [1.0 + ripple, 0.1, 0.05, 0.0, 1.0 - ripple, ripple, 0.1, 2.0, -ripple, 1.0];
            for (component, value) in components.into_iter().enumerate() {
                values[cell * if is_fortran { 1 } else { 10 } + component * strides[3]] = value;
            }
        }
        let mut moments =
            Moments::from_strided(&mut values, 0, options.shape, strides.map(|stride| stride as isize))?;
        let mut state = closure.create_state()?;
        let mut best = f64::INFINITY;
        for _ in 0..(3_000_000 / cell_count).max(3) {
            let start = read_cpu_time();
            closure.advance(1.0 / shape[0] as f64, &mut moments, &mut state)?;
            best = best.min(read_cpu_time() - start);
        }
        let state_bytes = 8 * state.len() / cell_count;
        println!(
            "{argument}: {:.0} ns and {state_bytes} state bytes for each cell",
            1e9 * best / cell_count as f64
        );
    }
    Ok(())
}
