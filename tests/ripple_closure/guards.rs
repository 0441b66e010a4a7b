//! The flags, and the fading of the learned correction.

use std::f64::consts::TAU;

use landau::heat_flux::{Coefficients, MAX_HISTORY_LENGTH, coefficients, flags};

use crate::fixture::{
    FUNDAMENTAL, LEARNED, State, WAVES, add_offset, compute_distance, create_linear, sample_waves,
    start_history,
};

/// As `case` goes from 0 to 1, the flag must rise, and the closure pass smoothly into the linear one.
fn assert_fades(flag: u8, case: impl Fn(f64) -> (State, State, f64)) {
    let correction = |fraction: f64| {
        let (start, state, t) = case(fraction);
        let [a, b] = [&*LEARNED, &create_linear()]
            .map(|closure| state.evaluate(&closure.start(&start.as_line()).unwrap(), t).unwrap());
        (compute_distance(&a.gradient, &b.gradient), a.report.flags)
    };
    let sizes: Vec<(f64, u8)> = (0..=200).map(|step| correction(f64::from(step) / 200.0)).collect();
    assert!(sizes[0].0 > 1e-4 && sizes[0].1 == 0, "flag {flag}: {:?}", sizes[0]);
    assert!(sizes[200].0 == 0.0 && sizes[200].1 & flag != 0, "flag {flag}: {:?}", sizes[200]);
    let max_size = landau::plasma::max_or_nan(sizes.iter().map(|size| size.0));
    assert!(sizes.array_windows().all(|[a, b]| (a.0 - b.0).abs() < 0.1 * max_size), "flag {flag} jumps");
}

#[test]
fn each_guard_raises_flag_and_fades_correction() {
    let start = || State::standing(32, &WAVES);
    let later = || State::evolved(32);
    assert_fades(flags::DRIFT, |x| (start(), State { ion_velocity: 0.3 * x, ..later() }, 20.0));
    assert_fades(flags::TRAVELLING, |x| {
        (State { u: sample_waves(32, &WAVES, x, 0.0), ..start() }, later(), 20.0)
    });
    assert_fades(flags::DRIVEN, |x| {
        (start(), State { p: add_offset(&later().p, 0.12 * x), ..later() }, 20.0)
    });
    assert_fades(flags::BACKGROUND, |x| {
        (start(), State { p: add_offset(&later().p, -0.25 * x), ..later() }, 20.0)
    });
    assert_fades(flags::EXTRAPOLATED, |x| (start(), later(), 55.0 + 16.0 * x));
    assert_fades(flags::LARGE_AMPLITUDE, |x| {
        (State::standing(32, &[(3, 0.48 + 0.15 * x, 0.0)]), later(), 20.0)
    });
    assert_fades(flags::EXTRAPOLATED, |x| {
        let length = TAU * 3.0 / (0.95 + 0.3 * x);
        (State { length, ..State::standing(32, &[(3, 0.3, 0.0)]) }, State { length, ..later() }, 3.0)
    });
}

#[test]
fn limiter_removes_correction_above_energy_ceiling() {
    let mut actual = [Coefficients::default()];
    coefficients(&start_history(&LEARNED, 32), 25.0, &[3.0 * FUNDAMENTAL], &mut actual).unwrap();
    let uncorrected = Coefficients { correction: [0.0; 3], ..actual[0] };
    for (density, limited) in [(0.1, false), (0.2, true)] {
        let [a, b] =
            [actual[0], uncorrected].map(|c| c.apply(density.into(), 0.01.into(), 0.3.into(), 0.01.into()));
        assert_eq!(
            (a.flags == flags::LIMITED, a.heat_flux_gradient == b.heat_flux_gradient),
            (limited, limited)
        );
    }
}

#[test]
fn temperature_floor_reheats_cell_and_conserves_energy() {
    let history = start_history(&create_linear(), 33);
    let mut state = State::standing(33, &[]);
    state.p[5] = 0.1;
    let evaluation = state.evaluate(&history, 1.0).unwrap();
    assert!(evaluation.report.flags & flags::LIMITED != 0 && evaluation.gradient[5] < -1.0);
    assert!(evaluation.gradient.iter().sum::<f64>().abs() < 1e-14);
}

#[test]
fn start_flags_more_than_five_waves() {
    let six_waves: Vec<_> = (2..8).map(|harmonic| (harmonic, 0.02, 0.0)).collect();
    for (waves, expected) in [(&six_waves[..], flags::EXTRAPOLATED), (&six_waves[..5], 0), (&[], 0)] {
        let state = State::standing(32, waves);
        let history = LEARNED.start(&state.as_line()).unwrap();
        assert!(history.len() <= MAX_HISTORY_LENGTH);
        assert_eq!(state.evaluate(&history, 0.0).unwrap().report.flags, expected);
    }
}

#[test]
fn linear_closure_flags_large_perturbations_of_any_shape() {
    let uniform = || State::standing(64, &[]);
    let uniform_history = create_linear().start(&uniform().as_line()).unwrap();
    for (amplitude, expected) in [(0.3, flags::LARGE_AMPLITUDE), (0.01, 0)] {
        let sinusoid = add_offset(&sample_waves(64, &[(1, amplitude, 0.0)], 1.0, 0.0), 1.0);
        let mut dip = vec![1.0; 64];
        dip[9] -= amplitude;
        for profile in [sinusoid, dip] {
            let isothermal = State { n: profile.clone(), p: profile.clone(), ..uniform() };
            let isobaric = State { n: profile.clone(), ..uniform() };
            let temperature_only = State { p: profile, ..uniform() };
            for state in [isothermal, isobaric, temperature_only] {
                // The profile is there at the start, or develops later.
                for history in [&create_linear().start(&state.as_line()).unwrap(), &uniform_history] {
                    assert_eq!(state.evaluate(history, 1.0).unwrap().report.flags, expected);
                }
            }
        }
    }
}

#[test]
fn linear_closure_flags_trapping_mode_by_mode() {
    let get_flags = |waves: &[(usize, f64, f64)], t: f64| {
        let history = create_linear().start(&State::standing(32, waves).as_line()).unwrap();
        coefficients(&history, t, &[], &mut []).unwrap().flags
    };
    assert_eq!(get_flags(&[(3, 0.1, 0.0)], 0.0), flags::LARGE_AMPLITUDE);
    // At k = 0.33 this wave traps by t = 50, also beside one that decays first.
    for waves in [&[(3, 0.02, 0.0)][..], &[(3, 0.02, 0.0), (6, 0.04, 0.0)]] {
        assert_eq!([20.0, 60.0].map(|t| get_flags(waves, t)), [0, flags::LARGE_AMPLITUDE]);
    }
    for wave in [(3, 1e-3, 0.0), (6, 0.04, 0.0), (1, 0.02, 0.0)] {
        assert_eq!(get_flags(&[wave], 1e6), 0);
    }
}
