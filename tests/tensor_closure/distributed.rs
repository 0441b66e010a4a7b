//! The per-mode calls and the host's threads, against `advance`.

use std::sync::{Barrier, Mutex};

use landau::heat_flux::tensor::{Moments, TensorOptions, TensorRanks};
use num_complex::Complex64;

use crate::fixture::{Plasma, compute_difference, create_options, unravel_index};

/// Runs `run_rank` on one thread for each rank.
fn run_ranks<T: Send>(rank_count: usize, run_rank: impl Fn(usize, &TensorRanks) -> T + Sync) -> Vec<T> {
    let barrier = Barrier::new(rank_count);
    let slots = Mutex::new(vec![Vec::new(); rank_count]);
    let run_thread = |rank: usize| {
        let all_gather = |send: &[f64], receive: &mut [f64]| {
            slots.lock().unwrap()[rank] = send.to_vec();
            barrier.wait();
            receive.copy_from_slice(&slots.lock().unwrap().concat());
            barrier.wait();
            Ok(())
        };
        run_rank(rank, &TensorRanks { rank_count, all_gather: Some(&all_gather) })
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..rank_count).map(|rank| scope.spawn(move || run_thread(rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// One step with slabs of cells along x, modes dealt out in turn, and a direct Fourier sum.
fn advance_distributed(plasma: &mut Plasma, states: &mut [Vec<f64>], dt: f64) -> u32 {
    let closure = &plasma.closure;
    let shape = closure.options().shape;
    let rank_count = states.len();
    let last_axis = shape.iter().rposition(|&len| len > 1).unwrap();
    let get_slab = |rank: usize| {
        let [start, end] = [rank, rank + 1].map(|rank| rank * shape[0] / rank_count);
        (start * shape[1] * shape[2]..end * shape[1] * shape[2], [end - start, shape[1], shape[2]])
    };
    let (mut steps, fields): (Vec<_>, Vec<_>) = run_ranks(rank_count, |rank, ranks| {
        let (range, slab_shape) = get_slab(rank);
        let mut cells = plasma.cells[range].to_vec();
        let mut fields = vec![[0.0; 6]; cells.len()];
        let moments = Moments::from_interleaved(cells.as_flattened_mut(), slab_shape).unwrap();
        (closure.begin_step(dt, &moments, fields.as_flattened_mut(), ranks).unwrap(), fields)
    })
    .into_iter()
    .unzip();
    let fields = fields.concat();
    let compute_phase = |mode: [i64; 3], cell: usize| {
        let turns: f64 = (0..3)
            .map(|axis| mode[axis] as f64 * unravel_index(cell, shape)[axis] as f64 / shape[axis] as f64)
            .sum();
        Complex64::cis(std::f64::consts::TAU * turns)
    };
    let mut changes = vec![[0.0; 6]; fields.len()];
    for rank in 0..rank_count {
        let modes: Vec<[i64; 3]> = (0..fields.len())
            .map(|index| unravel_index(index, shape))
            .filter(|indices| 2 * indices[last_axis] <= shape[last_axis])
            .map(|[x, y, z]| {
                [x as i64 - if 2 * x > shape[0] { shape[0] as i64 } else { 0 }, y as i64, z as i64]
            })
            .skip(rank)
            .step_by(rank_count)
            .collect();
        let mut spectra = vec![[[0.0; 2]; 6]; modes.len()];
        for (&mode, spectrum) in modes.iter().zip(&mut spectra) {
            *spectrum = std::array::from_fn(|component| {
                let sum: Complex64 = (0..fields.len())
                    .map(|cell| fields[cell][component] * compute_phase(mode, cell).conj())
                    .sum();
                [sum.re, sum.im]
            });
        }
        states[rank].resize(closure.get_mode_state_len(modes.len()), 0.0);
        closure
            .advance_modes(
                &mut steps[rank],
                &modes,
                spectra.as_flattened_mut().as_flattened_mut(),
                &mut states[rank],
            )
            .unwrap();
        for (&mode, spectrum) in modes.iter().zip(&spectra) {
            let multiplicity = if 2 * mode[last_axis] % shape[last_axis] as i64 == 0 { 1.0 } else { 2.0 };
            for (cell, change) in changes.iter_mut().enumerate() {
                let phase = multiplicity * compute_phase(mode, cell);
                change
                    .iter_mut()
                    .zip(spectrum)
                    .for_each(|(value, [re, im])| *value += re * phase.re - im * phase.im);
            }
        }
    }
    let (flags, cells): (Vec<_>, Vec<_>) = run_ranks(rank_count, |rank, ranks| {
        let (range, slab_shape) = get_slab(rank);
        let mut cells = plasma.cells[range.clone()].to_vec();
        let mut moments = Moments::from_interleaved(cells.as_flattened_mut(), slab_shape).unwrap();
        (closure.finish_step(&steps[rank], &mut changes[range].concat(), &mut moments, ranks).unwrap(), cells)
    })
    .into_iter()
    .unzip();
    plasma.cells = cells.concat();
    assert!(flags.iter().all(|&value| value == flags[0]));
    flags[0]
}

#[test]
fn per_mode_calls_reproduce_advance() {
    for (shape, amplitude, guide_field) in
        [([8, 6, 1], 0.01, [0.0; 3]), ([3, 4, 5], 1.5, [0.0; 3]), ([11, 1, 1], 0.3, [1.0, 2.0, 3.0])]
    {
        for rank_count in [1, 2, 4] {
            let options = TensorOptions { guide_field, ..create_options(shape, 0) };
            let [mut serial, mut distributed] =
                [0; 2].map(|seed| Plasma::create_random(&options, amplitude, seed));
            let mut states = vec![Vec::new(); rank_count];
            for dt in [0.05, 0.0, 0.2, 0.01] {
                assert_eq!(advance_distributed(&mut distributed, &mut states, dt), serial.advance(dt));
                let difference = compute_difference(&distributed.cells, &serial.cells);
                assert!(difference < 1e-12, "{shape:?} on {rank_count} ranks: {difference}");
            }
        }
    }
}

#[test]
fn invalid_input_on_one_rank_fails_on_all() {
    let plasma = Plasma::create_random(&create_options([4, 3, 1], 0), 0.1, 0);
    let collect_errors = |densities: [f64; 2], steps: [f64; 2], slab_len: usize| {
        run_ranks(2, |rank, ranks| {
            let mut cells = plasma.cells[..3 * slab_len].to_vec();
            cells[2][0] = densities[rank];
            let moments = Moments::from_interleaved(cells.as_flattened_mut(), [slab_len, 3, 1]).unwrap();
            plasma
                .closure
                .begin_step(steps[rank], &moments, &mut vec![0.0; 18 * slab_len], ranks)
                .unwrap_err()
                .to_string()
        })
    };
    let errors = collect_errors([1.0, -1.0], [0.1; 2], 2);
    assert!(errors[0].contains("rank 1 rejected") && errors[1].contains("cell [0, 2, 0]"), "{errors:?}");
    assert!(collect_errors([1.0; 2], [0.1, 0.2], 2).iter().all(|error| error.contains("`dt` is")));
    assert!(
        collect_errors([1.0; 2], [0.1; 2], 1).iter().all(|error| error.contains("6 cells over all ranks"))
    );
}

#[test]
fn host_threads_give_the_same_bits() {
    let run_threads = |task_count: usize, task: &(dyn Fn(usize) + Sync)| {
        std::thread::scope(|scope| (0..task_count).for_each(|index| drop(scope.spawn(move || task(index)))));
    };
    for (shape, walls, task_count) in [([70, 45, 1], 0, 3), ([13, 14, 15], 3, 8)] {
        let options = create_options(shape, walls);
        let mut serial = Plasma::create_random(&options, 1.0, 7);
        let mut threaded = Plasma::create_random(&TensorOptions { task_count, ..options }, 1.0, 7);
        for dt in [0.02, 0.3] {
            let mut moments = Moments::from_interleaved(threaded.cells.as_flattened_mut(), shape).unwrap();
            let flags = threaded
                .closure
                .advance_parallel(dt, &mut moments, &mut threaded.state, &run_threads)
                .unwrap();
            assert_eq!(flags, serial.advance(dt));
            assert!(threaded.cells == serial.cells && threaded.state == serial.state);
        }
    }
}
