//! Batches, restarts, bad input, memory and threads.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use landau::heat_flux::line::{Boundary, LineClosure, LineInputs, LineOptions, LineOutputs};
use landau::{Error, Strided};
use ndarray::{Array2, Array3, s};

use crate::fixture::{ALL_ENDS, Line, create_rng};

thread_local! {
    static ALLOCATION_COUNT: Cell<usize> = const { Cell::new(0) };
    /// The number of this thread's large allocations that will succeed.
    static LARGE_ALLOCATION_BUDGET: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct CountingAllocator;

// SAFETY: every block comes from `System`, and returns to it.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATION_COUNT.set(ALLOCATION_COUNT.get() + 1);
        if layout.size() > 4000 {
            let Some(budget) = LARGE_ALLOCATION_BUDGET.get().checked_sub(1) else {
                return std::ptr::null_mut();
            };
            LARGE_ALLOCATION_BUDGET.set(budget);
        }
        // SAFETY: `layout` meets the same contract here.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `System` allocated `pointer` with `layout`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn assert_error_contains<T: std::fmt::Debug>(result: landau::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

#[test]
fn warm_calls_do_not_allocate() {
    let mut line = Line::create_random(&mut create_rng(13), 100, ALL_ENDS[3], true);
    let closure = line.create_closure();
    line.advance(&closure, 1e-3);
    let mut state_rate = line.state.clone();
    let count = ALLOCATION_COUNT.get();
    line.advance(&closure, 1e3);
    let inputs = LineInputs {
        perpendicular_pressure: Some((&line.pressures[1]).into()),
        magnetic_field: Some(Strided::repeat(&1.0).into()),
        ..LineInputs::new(&line.density, &line.velocity, &line.pressures[0])
    };
    let mut outputs = LineOutputs { state_rate: Some(&mut state_rate), ..LineOutputs::default() };
    closure.evaluate(&inputs, &line.state, &mut outputs).unwrap();
    assert_eq!(ALLOCATION_COUNT.get(), count);
}

#[test]
fn failed_allocation_returns_error_and_retry_succeeds() {
    let initial = Line::create_random(&mut create_rng(14), 600, ALL_ENDS[0], true);
    let mut expected = initial.clone();
    expected.advance(&initial.create_closure(), 0.5);
    for budget in 0.. {
        let mut line = initial.clone();
        let closure = line.create_closure();
        LARGE_ALLOCATION_BUDGET.set(budget);
        let result = line.try_advance(&closure, 0.5, None);
        LARGE_ALLOCATION_BUDGET.set(usize::MAX);
        if result.is_ok() {
            assert!(budget > 10);
            break;
        }
        assert!(matches!(result, Err(Error::Limit(_))) && line == initial, "{result:?}");
        line.advance(&closure, 0.5);
        assert!(line == expected, "budget {budget}");
    }
    assert!(matches!(initial.create_closure().create_state(usize::MAX), Err(Error::Limit(_))));
}

#[test]
fn threads_share_one_closure() {
    let mut rng = create_rng(15);
    let mut lines: Vec<Line> =
        (0..4).map(|_| Line::create_random(&mut rng, 50, ALL_ENDS[1], false)).collect();
    lines.iter_mut().for_each(|line| line.widths.fill(1.0));
    let run_line = |mut line: Line, closure: &LineClosure| {
        for _ in 0..300 {
            line.advance(closure, 0.1);
        }
        line
    };
    let closure = lines[0].create_closure();
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            lines.iter().map(|line| scope.spawn(|| run_line(line.clone(), &closure))).collect();
        for (thread, line) in threads.into_iter().zip(&lines) {
            assert!(thread.join().unwrap() == run_line(line.clone(), &line.create_closure()));
        }
    });
}

#[test]
fn strided_batch_matches_single_lines() {
    let mut rng = create_rng(16);
    let mut lines: Vec<Line> =
        (0..3).map(|_| Line::create_random(&mut rng, 11, ALL_ENDS[4], false)).collect();
    for line in &mut lines {
        line.widths.fill(0.5);
        line.collision_rate = Some(vec![0.3; 11]);
        line.area = None;
    }
    let closure = lines[0].create_closure();
    // The host's array has cells in reverse order, then lines, then interleaved fields.
    let mut fields = Array3::from_shape_fn((11, 3, 3), |(cell, line, field)| {
        [&lines[line].density, &lines[line].velocity, &lines[line].pressures[0]][field][10 - cell]
    });
    let (density, velocity, pressure) =
        fields.multi_slice_mut((s![..;-1, .., 0], s![..;-1, .., 1], s![..;-1, .., 2]));
    let mut state: Vec<f64> = lines.iter().flat_map(|line| line.state.clone()).collect();
    let collision_rate = Some(Strided::repeat(&0.3).into());

    let mut heat_flux = Array2::zeros((12, 3));
    let mut divergence = vec![0.0; 33];
    let mut state_rate = state.clone();
    let mut outputs = LineOutputs {
        heat_flux: Some(heat_flux.view_mut().reversed_axes().into()),
        heat_flux_divergence: Some((&mut divergence).into()),
        state_rate: Some(&mut state_rate),
        ..LineOutputs::default()
    };
    let inputs = LineInputs {
        line_count: 3,
        collision_rate,
        ..LineInputs::new(density.t(), velocity.t(), pressure.t())
    };
    let status = closure.evaluate(&inputs, &state, &mut outputs).unwrap();
    let rates: Vec<_> = lines.iter().map(|line| line.evaluate(&closure)).collect();
    assert_eq!(status.max_rate, rates.iter().map(|rates| rates.status.max_rate).fold(0.0, f64::max));
    for (index, rates) in rates.iter().enumerate() {
        assert_eq!(heat_flux.column(index).to_vec(), rates.heat_fluxes[0]);
        assert_eq!(divergence[11 * index..][..11], rates.divergences[0]);
        assert_eq!(state_rate[88 * index..][..88], rates.state_rate);
    }

    let mut pressure = pressure.reversed_axes();
    let mut advance_batch = |pressure: &mut ndarray::ArrayViewMut2<f64>| {
        let inputs = LineInputs::new_mut(density.t(), velocity.t(), pressure.view_mut());
        closure.advance(0.7, &mut LineInputs { line_count: 3, collision_rate, ..inputs }, &mut state)
    };
    // A bad value in the last line must leave the first two as they are.
    let valid = std::mem::replace(&mut pressure[(2, 5)], 0.0);
    assert_error_contains(advance_batch(&mut pressure), "`pressure[5]` of line 2 is 0.0");
    pressure[(2, 5)] = valid;
    advance_batch(&mut pressure).unwrap();
    for (index, line) in lines.iter_mut().enumerate() {
        line.advance(&closure, 0.7);
        assert_eq!(pressure.row(index).to_vec(), line.pressures[0]);
        assert_eq!(state[88 * index..][..88], line.state);
    }
}

#[test]
fn restart_has_the_same_bits() {
    let mut rng = create_rng(17);
    for case in 0..20 {
        let mut line = Line::create_random(&mut rng, 33, ALL_ENDS[case % 5], case % 2 == 0);
        let closure = line.create_closure();
        for dt in [0.1, 3.0, 0.2] {
            line.advance(&closure, dt);
        }
        let bytes = closure.save_state(&line.state).unwrap();
        assert_eq!(bytes.len(), closure.get_saved_size(1));
        let new_closure = line.create_closure();
        let mut restarted = Line { state: new_closure.create_state(1).unwrap(), ..line.clone() };
        new_closure.load_state(&bytes, &mut restarted.state).unwrap();
        assert_eq!(restarted.evaluate(&new_closure), line.evaluate(&closure));
        assert_eq!(restarted.advance(&new_closure, 0.4), line.advance(&closure, 0.4));
        assert_eq!(restarted, line);
    }
}

#[test]
fn new_rejects_model_of_another_kind() {
    let model = landau::network::ModelFile::open("closure").unwrap();
    let options = LineOptions { model: Some(&model), ..LineOptions::new(8, &[0.5], Boundary::Wall) };
    assert_error_contains(
        LineClosure::new(&options),
        "`model` is `closure`, which is not a model of the line",
    );
}

#[test]
fn load_state_rejects_other_closures_and_corrupt_bytes() {
    let options = LineOptions::new(8, &[0.5], Boundary::Wall);
    let closure = LineClosure::new(&options).unwrap();
    let bytes = closure.save_state(&[1.0; 64]).unwrap();
    let flip_bit = |index: usize| {
        let mut bytes = bytes.clone();
        bytes[index] ^= 2;
        bytes
    };
    for (options, bytes, line_count, expected) in [
        (LineOptions { cell_count: 9, ..options }, bytes.clone(), 1, "`cell_count` = 8; expected 9"),
        (LineOptions { cell_widths: &[0.6], ..options }, bytes.clone(), 1, "`cell_widths`"),
        (LineOptions { upper_boundary: Boundary::Open, ..options }, bytes.clone(), 1, "`upper_boundary`"),
        (LineOptions { is_magnetized: true, ..options }, bytes.clone(), 1, "`is_magnetized`"),
        (LineOptions { rank: 1, rank_count: 2, ..options }, bytes.clone(), 1, "`rank`"),
        (options, bytes.clone(), 2, "`line_count` = 1; expected 2"),
        (options, flip_bit(8), 1, "format version = 3; expected 1"),
        (options, flip_bit(16), 1, "model hash"),
        (options, flip_bit(200), 1, "checksum"),
        (options, bytes[..20].to_vec(), 1, "has 20 bytes"),
        (options, Vec::new(), 1, "not a saved state"),
    ] {
        let closure = LineClosure::new(&options).unwrap();
        let mut state = closure.create_state(line_count).unwrap();
        assert_error_contains(closure.load_state(&bytes, &mut state), expected);
        assert!(state.iter().all(|&value| value == 0.0));
    }
    let same_widths = LineClosure::new(&LineOptions { cell_widths: &[0.5; 8], ..options }).unwrap();
    same_widths.load_state(&bytes, &mut [0.0; 64]).unwrap();
}

#[test]
fn bad_input_is_rejected_by_name_and_index() {
    let mut valid = Line::create_random(&mut create_rng(18), 10, ALL_ENDS[0], true);
    valid.collision_rate = Some(vec![0.0; 10]);
    valid.area = Some(vec![1.0; 10]);
    let closure = valid.create_closure();
    let assert_rejected = |mut line: Line, expected: &str| {
        let initial = format!("{line:?}");
        assert_error_contains(line.try_evaluate(&closure, None), expected);
        assert_error_contains(line.try_advance(&closure, 1.0, None), expected);
        assert_eq!(format!("{line:?}"), initial);
    };
    type GetArray = fn(&mut Line) -> &mut Vec<f64>;
    let arrays: [(&str, GetArray, f64); 8] = [
        ("mass_density", |line| &mut line.density, 0.0),
        ("velocity", |line| &mut line.velocity, -1e99),
        ("pressure", |line| &mut line.pressures[0], -1.0),
        ("perpendicular_pressure", |line| &mut line.pressures[1], 0.0),
        ("magnetic_field", |line| line.magnetic_field.as_mut().unwrap(), 0.0),
        ("collision_rate", |line| line.collision_rate.as_mut().unwrap(), -1.0),
        ("area", |line| line.area.as_mut().unwrap(), 0.0),
        ("state", |line| &mut line.state, 1e200),
    ];
    for (name, get_array, out_of_range) in arrays {
        for (index, value) in [(0, f64::NAN), (9, f64::INFINITY), (4, out_of_range)] {
            let mut line = valid.clone();
            get_array(&mut line)[index] = value;
            assert_rejected(line, &format!("`{name}[{index}]` is {value:?}"));
        }
        let mut line = valid.clone();
        get_array(&mut line).truncate(7);
        assert_rejected(line, if name == "state" { "` has 7 values" } else { name });
    }
    assert_rejected(Line { magnetic_field: None, ..valid.clone() }, "`magnetic_field` is missing");
    for dt in [-1.0, f64::NAN, f64::INFINITY] {
        assert_error_contains(valid.try_advance(&closure, dt, None), "`dt`");
    }
}

#[test]
fn bad_options_are_rejected_by_name() {
    let options = LineOptions::new(4, &[1.0], Boundary::Periodic);
    for (options, expected) in [
        (LineOptions { cell_count: 3, ..options }, "`cell_count` is 3"),
        (LineOptions { cell_count: usize::MAX, ..options }, "the limit is"),
        (LineOptions { cell_widths: &[1.0; 3], ..options }, "`cell_widths` has 3 values"),
        (LineOptions { cell_widths: &[1.0, 1.0, 0.0, 1.0], ..options }, "`cell_widths[2]` is 0.0"),
        (LineOptions { upper_boundary: Boundary::Wall, ..options }, "`upper_boundary` is wall"),
        (LineOptions { rank: 1, ..options }, "`rank` is 1"),
    ] {
        assert_error_contains(LineClosure::new(&options), expected);
    }
    assert_error_contains("closed".parse::<Boundary>(), "\"closed\"");
    assert_eq!(
        Boundary::ALL.map(|boundary| boundary.to_string().parse::<Boundary>().unwrap()),
        Boundary::ALL
    );
}
