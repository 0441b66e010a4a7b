//! One line split over ranks, which are threads here.

use std::sync::{Barrier, Mutex};

use landau::heat_flux::line::{AllGather, LineClosure, LineOptions};
use landau::{Error, Result};
use rand::RngExt;

use crate::fixture::{ALL_ENDS, Line, compute_relative_difference, create_rng};

/// Runs `call` on each segment of `line` between consecutive `offsets`.
pub fn run_ranks<T: Send>(
    line: &Line,
    offsets: &[usize],
    call: impl Fn(usize, Line, &LineClosure, &AllGather) -> T + Sync,
) -> Vec<T> {
    let rank_count = offsets.len() - 1;
    let barrier = Barrier::new(rank_count);
    let messages = Mutex::new(vec![Vec::new(); rank_count]);
    let run_rank = |rank: usize| {
        let all_gather = |message: &[f64], received: &mut [f64]| -> Result<()> {
            messages.lock().unwrap()[rank] = message.to_vec();
            barrier.wait();
            received.copy_from_slice(&messages.lock().unwrap().concat());
            barrier.wait();
            Ok(())
        };
        let segment = line.extract_segment(offsets[rank]..offsets[rank + 1]);
        let closure = LineClosure::new(&LineOptions { rank, rank_count, ..segment.get_options() }).unwrap();
        call(rank, segment, &closure, &all_gather)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..rank_count).map(|rank| scope.spawn(move || run_rank(rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn assert_split_line_matches(mut line: Line, offsets: &[usize], case: usize, dt: f64, tolerance: f64) {
    let results = run_ranks(&line, offsets, |_, mut segment, closure, all_gather| {
        let rates = segment.try_evaluate(closure, Some(all_gather)).unwrap();
        let status = segment.try_advance(closure, dt, Some(all_gather)).unwrap();
        (rates, status, segment)
    });
    let closure = line.create_closure();
    let rates = line.evaluate(&closure);
    let status = line.advance(&closure, dt);
    for (cells, (own_rates, own_status, segment)) in offsets.windows(2).zip(results) {
        let stride = line.count_cell_values();
        let mut pairs =
            vec![(own_rates.state_rate, rates.state_rate[cells[0] * stride..cells[1] * stride].to_vec())];
        pairs.push((segment.get_unknowns(), line.extract_segment(cells[0]..cells[1]).get_unknowns()));
        for chain in 0..line.pressures.len() {
            pairs.push((
                own_rates.divergences[chain].clone(),
                rates.divergences[chain][cells[0]..cells[1]].to_vec(),
            ));
            pairs.push((
                own_rates.heat_fluxes[chain].clone(),
                rates.heat_fluxes[chain][cells[0]..=cells[1]].to_vec(),
            ));
        }
        for (index, (actual, expected)) in pairs.iter().enumerate() {
            let difference = compute_relative_difference(actual, expected);
            assert!(
                difference < tolerance,
                "offsets {offsets:?}, case {case}, array {index}: {difference:e}"
            );
        }
        assert_eq!(
            [own_rates.status, own_status],
            [rates.status, status],
            "offsets {offsets:?}, case {case}"
        );
    }
}

#[test]
fn split_line_matches_serial_line() {
    let mut rng = create_rng(11);
    let partitions: [&[usize]; 5] =
        [&[0, 37], &[0, 20, 37], &[0, 4, 30, 37], &[0, 9, 13, 22, 30, 37], &[0, 8300, 8400]];
    for (offsets, case) in partitions.into_iter().flat_map(|offsets| (0..10).map(move |case| (offsets, case)))
    {
        let line =
            Line::create_random(&mut rng, offsets[offsets.len() - 1], ALL_ENDS[case % 5], case % 2 == 0);
        let dt = [0.05, 2.0, 1e5][case % 3];
        // A long step multiplies the state's rounding error by σ dt.
        let tolerance = f64::max(1e-12, 1e-14 * dt);
        assert_split_line_matches(line, offsets, case, dt, tolerance);
    }
}

#[test]
fn split_learned_line_matches_serial_line() {
    let mut rng = create_rng(13);
    for case in 0..15 {
        let mut line = Line::create_random(&mut rng, 37, ALL_ENDS[case % 5], case % 2 == 0);
        // The learned closure would fade on a rougher fluid.
        let values = line.density.iter_mut().chain(line.pressures.iter_mut().flatten());
        values.for_each(|value| *value = value.powf(0.1));
        let line = line.add_learned_tail(|_, _| rng.random_range(-0.1..0.1));
        // The network's inputs are rounded to single precision.
        assert_split_line_matches(line, &[0, 9, 13, 22, 37], case, [0.05, 0.5, 1e5][case % 3], 1e-6);
    }
}

#[test]
fn bad_input_on_one_rank_fails_on_all() {
    let mut line = Line::create_random(&mut create_rng(12), 30, ALL_ENDS[0], false);
    let run_step = |line: &Line, steps: [f64; 3]| {
        run_ranks(line, &[0, 10, 20, 30], |rank, mut segment, closure, all_gather| {
            let initial = segment.clone();
            let error = segment.try_advance(closure, steps[rank], Some(all_gather)).unwrap_err();
            assert_eq!(segment, initial);
            error.to_string()
        })
    };
    assert!(run_step(&line, [1.0, 1.0, 2.0]).iter().all(|message| message.contains("`dt`")));
    line.density[13] = -1.0;
    let messages = run_step(&line, [1.0; 3]);
    assert!(messages[1].contains("`mass_density[3]` is -1.0"), "{messages:?}");
    assert!(messages[0].contains("rank 1") && messages[2].contains("rank 1"), "{messages:?}");
}

#[test]
fn missing_or_failed_exchange_is_an_error() {
    let line = Line::create_uniform(8, 1.0, ALL_ENDS[0], false);
    let closure = LineClosure::new(&LineOptions { rank_count: 2, ..line.get_options() }).unwrap();
    assert!(line.try_evaluate(&closure, None).unwrap_err().to_string().contains("`all_gather` is missing"));
    let all_gather = |_: &[f64], _: &mut [f64]| Err(Error::Input("the link is down".into()));
    assert_eq!(line.try_evaluate(&closure, Some(&all_gather)).unwrap_err().to_string(), "the link is down");
}
