//! Errors for invalid lines and histories.

use landau::heat_flux::{Closure, coefficients};
use landau::{Model, Options, Units};

use crate::fixture::{LEARNED, State, create_linear, open_learned, start_history};

#[test]
fn evaluate_names_invalid_parameter() {
    let history = start_history(&LEARNED, 32);
    let get_error = |t: f64, corrupt: fn(&mut State)| {
        let mut state = State::evolved(32);
        corrupt(&mut state);
        assert_no_fp_exception(|| state.evaluate(&history, t)).unwrap_err().to_string()
    };
    for (message, expected) in [
        (get_error(1.0, |s| s.p[7] = -0.1), "`pressure` in cell 7 must be positive"),
        (get_error(1.0, |s| s.n[3] = f64::NAN), "`density` in cell 3"),
        (get_error(1.0, |s| s.u[0] = f64::INFINITY), "`velocity` in cell 0"),
        (get_error(1.0, |s| s.h[31] = f64::NAN), "`h` in cell 31"),
        (get_error(1.0, |s| s.h.truncate(5)), "5 values for 32 cells"),
        (get_error(1.0, |s| *s = State::evolved(4)), "`line.cells` = 4 is below the minimum of 8"),
        (get_error(1.0, |s| *s = State::evolved(8)), "`line.cells` = 8 cannot resolve history mode"),
        (get_error(1.0, |s| s.length *= 1.01), "is not a multiple of the wavelength of history mode"),
        (get_error(1.0, |s| s.length = f64::NAN), "`line.length` must be positive"),
        (get_error(-1.0, |_| ()), "must be at least 0, not -1e0"),
        (get_error(f64::NAN, |_| ()), "`t` must be a number"),
    ] {
        assert!(message.contains(expected), "{message}");
    }
    let other = Closure::learned(&Model::open("single-mode", Options::default()).unwrap());
    assert!(other.err().unwrap().to_string().contains("holds no heat-flux closure"));
}

#[test]
fn coefficients_rejects_corrupted_history() {
    let valid_history = start_history(&LEARNED, 32);
    let get_error = |history: &[f64]| coefficients(history, 1.0, &[], &mut []).unwrap_err().to_string();
    for index in 0..valid_history.len() {
        for bit in [0, 31, 32, 52, 63] {
            let mut damaged = valid_history.clone();
            damaged[index] = f64::from_bits(damaged[index].to_bits() ^ (1 << bit));
            assert!(get_error(&damaged).contains("damaged"), "entry {index}, bit {bit}");
        }
    }
    assert!(get_error(&valid_history[..100]).contains("truncated") && get_error(&[]).contains("damaged"));
    let mut newer = valid_history.clone();
    newer[1] += 1.0;
    assert!(get_error(&newer).contains("newer landau"));
    // A host may keep it at the front of a larger array.
    coefficients(&[&valid_history[..], &[f64::NAN; 9]].concat(), 1.0, &[], &mut []).unwrap();
}

/// Runs `body`, which must raise no invalid, divide-by-zero or overflow exception.
fn assert_no_fp_exception<T>(body: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        safe fn feclearexcept(exceptions: i32) -> i32;
        safe fn fetestexcept(exceptions: i32) -> i32;
    }
    let exceptions = if cfg!(target_arch = "x86_64") { 1 | 4 | 8 } else { 1 | 2 | 4 };
    feclearexcept(exceptions);
    let result = std::hint::black_box(body());
    assert_eq!(fetestexcept(exceptions), 0, "a floating-point exception was raised");
    result
}

#[test]
fn extreme_inputs_raise_no_fp_exception() {
    let extremes = [f64::NAN, f64::INFINITY, -1e300, 1e40, -1e40, 1e-40, 1e-300, 0.0, -1.0];
    for units in [Units::NORMALISED, Units::SI] {
        assert_no_fp_exception(|| open_learned(units));
    }
    for value in extremes {
        for field in 0..5 {
            let mut state = State::evolved(16);
            *[&mut state.n[3], &mut state.u[3], &mut state.p[3], &mut state.h[3], &mut state.length][field] =
                value;
            for closure in [&*LEARNED, &create_linear()] {
                assert_no_fp_exception(|| {
                    let restarted =
                        closure.start(&state.as_line()).and_then(|history| state.evaluate(&history, 1.0));
                    (
                        restarted.is_ok(),
                        state.evaluate(&start_history(closure, 16), value).is_ok(),
                        state.evaluate(&start_history(closure, 16), 1.0).is_ok(),
                    )
                });
            }
        }
    }
}
