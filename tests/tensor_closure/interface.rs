//! Layouts, invalid arguments and checkpoints.

use landau::Error;
use landau::heat_flux::tensor::{Boundary, Moments, TensorClosure, TensorOptions, TensorStep};

use crate::fixture::{Plasma, create_options, unravel_index};

#[track_caller]
fn check_error<T: std::fmt::Debug>(result: landau::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn every_layout_gives_the_same_bits_and_leaves_ghost_cells_alone() {
    let shape = [5, 4, 3];
    // With two ghost cells on each side: interleaved, blocked in Fortran order, and reversed along x.
    for (offset, strides) in [(1280, [560, 70, 10, 1]), (164, [1, 9, 72, 504]), (3520, [-560, 70, 10, 1])] {
        let mut plasma = Plasma::create_random(&create_options(shape, 2), 0.3, 8);
        let scatter_cells = |plasma: &Plasma| {
            let mut values = vec![f64::NAN; 5040];
            for (index, cell) in plasma.cells.iter().enumerate() {
                let first: isize =
                    (0..3).map(|axis| unravel_index(index, shape)[axis] as isize * strides[axis]).sum();
                (0..10).for_each(|component| {
                    values[(offset + first + component as isize * strides[3]) as usize] = cell[component]
                });
            }
            values
        };
        let mut values = scatter_cells(&plasma);
        let mut moments = Moments::from_strided(&mut values, offset as usize, shape, strides).unwrap();
        plasma.closure.advance(0.1, &mut moments, &mut plasma.state.clone()).unwrap();
        plasma.advance(0.1);
        assert!(
            values
                .iter()
                .zip(scatter_cells(&plasma))
                .all(|(actual, expected)| actual.to_bits() == expected.to_bits())
        );
    }
}

#[test]
fn invalid_input_is_named_and_nothing_is_written() {
    let check_rejection = |dt: f64, corrupt: &dyn Fn(&mut Plasma), expected: &str| {
        let mut plasma = Plasma::create_random(&create_options([50, 40, 1], 0), 0.1, 9);
        plasma.advance(0.1);
        corrupt(&mut plasma);
        let get_bits = |plasma: &Plasma| -> Vec<u64> {
            plasma.cells.as_flattened().iter().chain(&plasma.state).map(|value| value.to_bits()).collect()
        };
        let bits = get_bits(&plasma);
        check_error(plasma.try_advance(dt), expected);
        assert!(get_bits(&plasma) == bits);
    };
    for (component, value, cause) in [
        (0, 0.0, "the density 0.0"),
        (0, f64::NAN, "the density NaN"),
        (2, f64::INFINITY, "inf in component 2"),
        (8, f64::NAN, "NaN in component 8"),
        (1, 50.0, "the pressure"),
        (6, 9.0, "the pressure"),
        (9, -1.0, "the pressure"),
    ] {
        check_rejection(
            0.1,
            &|plasma| plasma.cells[47 * 40 + 3][component] = value,
            &format!("cell [47, 3, 0] of `moments` has {cause}"),
        );
    }
    check_rejection(0.1, &|plasma| plasma.state[80_000] = f64::NAN, "`state[80000]` is NaN");
    check_rejection(0.1, &|plasma| plasma.state.truncate(3), "`state` has 3 values");
    for dt in [-1.0, f64::NAN, f64::INFINITY] {
        check_rejection(dt, &|_| (), "`dt` is");
    }
}

#[test]
fn invalid_options_views_and_modes_are_rejected() {
    let options = create_options([4, 3, 1], 1);
    for (invalid, expected) in [
        (TensorOptions { shape: [4, 0, 1], ..options }, "`shape[1]` is 0"),
        (TensorOptions { shape: [usize::MAX, 1, 1], ..options }, "the limit is"),
        (TensorOptions { shape: [1 << 24; 3], ..options }, "the limit is"),
        (TensorOptions { lengths: [1.0, f64::NAN, 1.0], ..options }, "`lengths[1]` is NaN"),
        (TensorOptions { boundaries: [Boundary::Open; 3], ..options }, "`boundaries[0]` is open"),
        (TensorOptions { guide_field: [1.0, 1.0, 0.0], ..options }, "parallel or normal"),
        (TensorOptions { task_count: 0, ..options }, "`task_count` is 0"),
    ] {
        check_error(TensorClosure::new(&invalid), expected);
    }
    check_error(TensorOptions::new(&[4, 4], &[1.0], Boundary::Wall), "`lengths` has 1 values");
    let mut values = [1.0; 120];
    check_error(Moments::from_interleaved(&mut values, [4, 4, 1]), "expected 160");
    check_error(Moments::from_strided(&mut values, 1, [4, 3, 1], [30, 10, 0, 1]), "indices 1 to 120");
    check_error(Moments::from_strided(&mut values, 0, [4, 3, 1], [30, 9, 0, 1]), "overlap");
    let closure = TensorClosure::new(&options).unwrap();
    check_error(
        closure.advance(0.1, &mut Moments::from_interleaved(&mut values, [3, 4, 1]).unwrap(), &mut []),
        "expected [4, 3, 1]",
    );
    check_error(closure.advance_modes(&mut TensorStep::default(), &[], &mut [], &mut []), "`begin_step`");
}

#[test]
fn failed_allocation_is_an_error() {
    let closure = TensorClosure::new(&create_options([1 << 16; 3], 0)).unwrap();
    assert!(matches!(closure.create_state(), Err(Error::Limit(_))));
}

#[test]
fn saved_state_resumes_the_run_and_rejects_other_closures() {
    let options = create_options([6, 5, 1], 2);
    let mut plasma = Plasma::create_random(&options, 0.2, 10);
    plasma.advance(0.1);
    let bytes = plasma.closure.save_state(&plasma.state).unwrap();
    assert_eq!(bytes.len(), plasma.closure.get_saved_size(plasma.state.len()));
    let mut resumed = Plasma {
        cells: plasma.cells.clone(),
        ..Plasma::create_random(&TensorOptions { task_count: 2, ..options }, 0.0, 0)
    };
    for (index, expected) in [(0, "not a saved state"), (8, "format version = 0"), (200, "checksum")] {
        let mut corrupt = bytes.clone();
        corrupt[index] ^= 1;
        check_error(resumed.closure.load_state(&corrupt, &mut resumed.state), expected);
    }
    check_error(resumed.closure.load_state(&bytes[..50], &mut resumed.state), "has 50 bytes");
    let other = TensorClosure::new(&TensorOptions { guide_field: [0.0, 0.0, 1.0], ..options }).unwrap();
    check_error(other.load_state(&bytes, &mut resumed.state), "`guide_field`");
    assert!(resumed.state.iter().all(|&value| value == 0.0));
    resumed.closure.load_state(&bytes, &mut resumed.state).unwrap();
    assert_eq!(resumed.advance(0.2), plasma.advance(0.2));
    assert_eq!(resumed.cells, plasma.cells);
}
