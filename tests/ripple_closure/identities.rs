//! Identities between the closure's calls, frames, unit systems and format versions.

use std::f64::consts::TAU;

use landau::Units;
use landau::heat_flux::{
    Background, Closure, Coefficients, Line, LineOutput, Ripple, Spectrum, Workspace, coefficients, evaluate,
    flags,
};
use ndarray::{Array2, s};
use num_complex::Complex64;

use crate::fixture::{
    FUNDAMENTAL, LEARNED, State, WAVES, add_offset, compute_distance, extract_amplitude, open_learned,
    start_history,
};

#[test]
fn evaluate_matches_mode_coefficients_and_conserves_energy() {
    for cells in [16, 45, 61, 256] {
        let history = start_history(&LEARNED, cells);
        let state = State::evolved(cells);
        let evaluation = state.evaluate(&history, 17.0).unwrap();
        assert_eq!(evaluation.report.flags, 0);
        assert!(evaluation.gradient.iter().sum::<f64>().abs() < 1e-14);
        let flow = state.n.iter().zip(&state.u).map(|(n, u)| n * u).sum::<f64>() / cells as f64;
        for harmonic in 1..8 {
            let ik = Complex64::new(0.0, FUNDAMENTAL * harmonic as f64);
            let mut actual = [Coefficients::default()];
            coefficients(&history, 17.0, &[ik.im], &mut actual).unwrap();
            assert_eq!(actual[0].correction != [0.0; 3], harmonic == 3 || harmonic == 4);
            let [n, u, p, h] =
                [&state.n, &state.u, &state.p, &state.h].map(|x| extract_amplitude(x, harmonic));
            let rates = actual[0].apply(n, ik * u, p, h);
            assert!(
                (rates.heat_flux_gradient - extract_amplitude(&evaluation.gradient, harmonic)).norm() < 1e-12
            );
            assert!(
                (rates.heat_flux_gradient - ik * extract_amplitude(&evaluation.q, harmonic)).norm() < 1e-12
            );
            assert!(
                (rates.h_rate - ik * flow * h - extract_amplitude(&evaluation.h_rate, harmonic)).norm()
                    < 1e-12
            );
        }
    }
}

#[test]
fn start_from_spectrum_matches_start() {
    let ripples = WAVES.map(|(harmonic, a, phase)| {
        let density = Complex64::from_polar(a, phase);
        Ripple { wavenumber: FUNDAMENTAL * harmonic as f64, density, pressure: density, ..Ripple::default() }
    });
    let spectrum =
        Spectrum { background: Background { density: 1.0, pressure: 1.0 }, drift: 0.0, ripples: &ripples };
    let actual = LEARNED.start_from_spectrum(&spectrum).unwrap();
    let expected = start_history(&LEARNED, 32);
    assert!(actual.len() == expected.len() && compute_distance(&actual[4..], &expected[4..]) < 1e-4);
    let duplicated = Spectrum { ripples: &[ripples[0]; 2], ..spectrum };
    assert!(LEARNED.start_from_spectrum(&duplicated).unwrap_err().to_string().contains("twice"));
}

#[test]
fn galilean_shift_only_advects_h() {
    let shifted = |state: State| State { u: add_offset(&state.u, 3.0), ion_velocity: 3.0, ..state };
    let moving = LEARNED.start(&shifted(State::standing(32, &WAVES)).as_line()).unwrap();
    let moving = shifted(State::evolved(32)).evaluate(&moving, 20.0).unwrap();
    let at_rest = State::evolved(32).evaluate(&start_history(&LEARNED, 32), 20.0).unwrap();
    assert!(moving.report.flags == 0 && compute_distance(&moving.gradient, &at_rest.gradient) < 1e-12);
    let advection =
        Complex64::new(0.0, -3.0 * 3.0 * FUNDAMENTAL) * extract_amplitude(&State::evolved(32).h, 3);
    assert!(
        (extract_amplitude(&moving.h_rate, 3) - extract_amplitude(&at_rest.h_rate, 3) - advection).norm()
            < 1e-12
    );
}

#[test]
fn outputs_are_independent_of_unit_system() {
    let reference = State::evolved(32).evaluate(&start_history(&LEARNED, 32), 20.0).unwrap();
    for (units, n, temperature) in [(Units::SI_EV, 1e19, 100.0), (Units::CGS, 5.0, 1e-11)] {
        let speed = units.thermal_speed(temperature);
        let frequency = units.plasma_frequency(n);
        let p = n * temperature * units.temperature_unit();
        let scale_values =
            |values: &[f64], factor: f64| values.iter().map(|x| x * factor).collect::<Vec<_>>();
        let convert = |state: State| State {
            length: state.length * speed / frequency,
            n: scale_values(&state.n, n),
            u: scale_values(&state.u, speed),
            p: scale_values(&state.p, p),
            h: scale_values(&state.h, p * frequency),
            ion_velocity: 0.0,
        };
        let closure = open_learned(units);
        let history = closure.start(&convert(State::standing(32, &WAVES)).as_line()).unwrap();
        let evaluation = convert(State::evolved(32)).evaluate(&history, 20.0 / frequency).unwrap();
        assert_eq!(evaluation.report.flags, 0);
        assert!(compute_distance(&scale_values(&evaluation.q, 1.0 / (p * speed)), &reference.q) < 1e-5);
        assert!(
            compute_distance(
                &scale_values(&evaluation.h_rate, 1.0 / (p * frequency * frequency)),
                &reference.h_rate
            ) < 1e-9
        );
        assert!((evaluation.report.max_rate / frequency / reference.report.max_rate - 1.0).abs() < 1e-5);
    }
}

#[test]
fn outputs_are_bit_identical_for_any_stride_and_workspace() {
    let history = start_history(&LEARNED, 32);
    let state = State::evolved(32);
    let mut workspace = Workspace::default();
    let expected = state.evaluate(&history, 9.0).unwrap();
    State::evolved(45).evaluate_with_workspace(&history, 30.0, &mut workspace).unwrap();
    let fields = [&state.n, &state.u, &state.p, &state.h];
    let table = Array2::from_shape_fn((32, 4), |(cell, field)| fields[field][31 - cell]);
    let [density, velocity, pressure, h] =
        [0, 1, 2, 3].map(|field: usize| table.slice(s![..;-1, field]).into());
    let mut actual = Array2::zeros((32, 2));
    let out = LineOutput { heat_flux_gradient: Some(actual.column_mut(1).into()), ..LineOutput::default() };
    evaluate(&history, 9.0, &Line { density, velocity, pressure, ..state.as_line() }, h, out, &mut workspace)
        .unwrap();
    assert_eq!(actual.column(1).to_vec(), expected.gradient);
}

#[test]
fn version_1_history_gives_stored_coefficients() {
    let parse_numbers = |line: &str| line.split(' ').map(|word| word.parse().unwrap()).collect::<Vec<f64>>();
    let lines: Vec<_> = include_str!("../data/history-v1.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(parse_numbers)
        .collect();
    let mut actual = [Coefficients::default()];
    assert_eq!(coefficients(&lines[0], 12.5, &[0.33], &mut actual).unwrap().flags, 0);
    let Coefficients { heat_flux_gradient, h_rate, correction, limiter, .. } = actual[0];
    assert!(compute_distance(&[heat_flux_gradient, h_rate, correction, limiter].concat(), &lines[1]) < 1e-5);
}

#[test]
fn rates_on_wide_cells_are_of_order_k_v_th() {
    // Solar-wind protons: 5 per cm³ at 10 eV, on cells of 100 km.
    let protons = Units::custom(Units::SI.charge(), 1.672_621_925_95e-27, Units::SI.permittivity()).unwrap();
    let cases = [(protons, 5e6, 10.0 * protons.charge(), 1e5), (Units::NORMALISED, 1.0, 1.0, 1e3)];
    for (units, density, temperature, cell_width) in cases {
        let pressure = density * temperature;
        let speed = units.thermal_speed(temperature);
        let nyquist_rate = 0.5 * TAU / cell_width * speed;
        let uniform = State {
            length: 32.0 * cell_width,
            n: vec![density; 32],
            p: vec![pressure; 32],
            ..State::standing(32, &[])
        };
        for closure in [Closure::linear(units), open_learned(units)] {
            let history = closure.start(&uniform.as_line()).unwrap();
            for (sign, k_v_th) in [(1.0_f64, nyquist_rate / 16.0), (-1.0, nyquist_rate)] {
                let state = State { h: (0..32).map(|cell| sign.powi(cell)).collect(), ..uniform.clone() };
                let evaluation = state.evaluate(&history, 0.0).unwrap();
                assert!((0.5..2.0).contains(&(-evaluation.h_rate[0] / k_v_th)), "{}", evaluation.h_rate[0]);
                assert!(
                    (3.0..4.0).contains(&(evaluation.report.max_rate / nyquist_rate)),
                    "{:?}",
                    evaluation.report
                );
            }
            let report =
                coefficients(&history, 0.0, &[0.0, nyquist_rate / speed], &mut [Coefficients::default(); 2]);
            assert!((3.0..4.0).contains(&(report.unwrap().max_rate / nyquist_rate)));

            let mut cold = uniform.clone();
            cold.p[5] *= 0.1;
            let report = cold.evaluate(&history, 0.0).unwrap().report;
            assert!(
                report.flags & flags::LIMITED != 0 && report.max_rate < 14.0 * nyquist_rate,
                "{report:?}"
            );
        }
    }
}
