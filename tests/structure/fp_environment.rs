//! Each Rust entry point gives the same bits in any floating-point environment, and restores it.

use std::arch::asm;
use std::fmt::Debug;
use std::hint::black_box;

use landau::heat_flux::{
    self, Background, Closure, Coefficients, Line, LineOutput, Ripple, Spectrum, Workspace,
};
use landau::plasma::find_landau_root;
use landau::{Case, Cell, Model, Options, StepCell, Units, WaveState};
use num_complex::Complex64;

const DEFAULT_MXCSR: u32 = 0x1f80;
const STATUS_FLAGS: u32 = 0x3f;
const ENVIRONMENTS: [(&str, u32); 5] = [
    ("invalid, divide-by-zero and overflow traps", DEFAULT_MXCSR & !0x680),
    ("round down", DEFAULT_MXCSR | 0x2000),
    ("round up", DEFAULT_MXCSR | 0x4000),
    ("round toward zero", DEFAULT_MXCSR | 0x6000),
    ("flush to zero", DEFAULT_MXCSR | 0x8040),
];

/// Sets MXCSR, and returns its previous modes.
fn swap_mxcsr(value: u32) -> u32 {
    let mut previous = 0_u32;
    // SAFETY: both pointers are valid, and the test does no arithmetic of its own until it swaps back.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut previous, in(reg) &value) };
    previous & !STATUS_FLAGS
}

/// `Debug` prints enough digits to distinguish any two numbers.
#[track_caller]
fn assert_same_in_every_environment<T: Debug>(call: impl Fn() -> T) {
    let call: &dyn Fn() -> T = black_box(&call);
    let expected = format!("{:?}", call());
    for (name, mxcsr) in ENVIRONMENTS {
        swap_mxcsr(mxcsr);
        let actual = call();
        assert_eq!(swap_mxcsr(DEFAULT_MXCSR), mxcsr, "{name} was not restored");
        assert_eq!(format!("{actual:?}"), expected, "{name}");
    }
}

/// An ordinary value, two whose results are subnormal, and three that raise exceptions.
const VALUES: [f64; 6] = [0.1, 1e-158, 1e-310, f64::MAX, f64::INFINITY, f64::NAN];

#[test]
fn model_calls_ignore_the_fp_environment() {
    let cell = Cell { density: 1.1, temperature: 0.9, wavenumber: 0.4, amplitude: 0.1, age: 20.0 };
    assert_same_in_every_environment(|| Model::new()?.damping(cell));
    let model = Model::new().unwrap();
    let curves = Model::open("single-mode", Options::default()).unwrap();
    for x in VALUES {
        assert_same_in_every_environment(|| model.damping(Cell { amplitude: x, ..cell }));
        assert_same_in_every_environment(|| model.find_wavenumber(x, 1.0, 0.4));
        assert_same_in_every_environment(|| {
            model.predict(Case { temperature: 1.1, wavenumber: 0.4, amplitude: x }, &[7.0])
        });
        assert_same_in_every_environment(|| curves.predict(Case::at(1.1), &[x]));
        assert_same_in_every_environment(|| {
            let plasma = StepCell { density: 1.1, temperature: 0.9, wavenumber: 0.4, ..StepCell::default() };
            let mut state = WaveState { energy: x, ..WaveState::default() };
            (model.advance_cell(0.3, plasma, &mut state), state)
        });
        assert_same_in_every_environment(|| (Units::SI.plasma_frequency(x), Units::SI.thermal_speed(x)));
        assert_same_in_every_environment(|| Units::custom(x, 1.0, 1.0));
        assert_same_in_every_environment(|| find_landau_root(x));
    }
}

#[test]
fn closure_calls_ignore_the_fp_environment() {
    let model = Model::open("closure", Options::default()).unwrap();
    let closure = Closure::learned(&model).unwrap();
    let density: Vec<f64> =
        (0..16).map(|i| 1.0 + 0.1 * (std::f64::consts::TAU * f64::from(i) / 16.0).cos()).collect();
    let line = Line::new(18.0, &density, &[0.0; 16], &density);
    let history = closure.start(&line).unwrap();
    let mut modes = [Coefficients::default()];
    heat_flux::coefficients(&history, 5.0, &[0.35], &mut modes).unwrap();
    assert_same_in_every_environment(|| Closure::learned(&model)?.start(&line));
    for x in VALUES {
        let amplitude = Complex64::new(x, 0.0);
        assert_same_in_every_environment(|| closure.start(&Line { ion_velocity: x, ..line }));
        assert_same_in_every_environment(|| {
            let ripples =
                &[Ripple { wavenumber: 0.35, density: amplitude, pressure: amplitude, ..Ripple::default() }];
            let background = Background { density: 1.1, pressure: 0.9 };
            closure.start_from_spectrum(&Spectrum { background, drift: 0.0, ripples })
        });
        assert_same_in_every_environment(|| {
            let mut h_rate = [0.0; 16];
            let out = LineOutput { h_rate: Some((&mut h_rate).into()), ..LineOutput::default() };
            (
                heat_flux::evaluate(&history, 5.0, &line, (&[x; 16]).into(), out, &mut Workspace::default()),
                h_rate,
            )
        });
        assert_same_in_every_environment(|| {
            let mut out = [Coefficients::default()];
            (heat_flux::coefficients(&history, 5.0, &[x], &mut out), out)
        });
        assert_same_in_every_environment(|| modes[0].apply(amplitude, amplitude, amplitude, amplitude));
    }
}

#[test]
fn line_closure_calls_ignore_the_fp_environment() {
    use landau::{Boundary, LineClosure, LineInputs, LineOptions, LineOutputs};
    let density = [1.1, 0.9, 1.3, 0.7, 1.0, 1.2];
    for x in VALUES {
        assert_same_in_every_environment(|| LineClosure::new(&LineOptions::new(6, &[x], Boundary::Wall)));
        assert_same_in_every_environment(|| -> landau::Result<_> {
            let closure = LineClosure::new(&LineOptions::new(6, &[0.3], Boundary::Open))?;
            let mut state = [x; 48];
            let mut pressure = [1.0; 6];
            let mut divergence = [0.0; 6];
            let mut outputs = LineOutputs {
                heat_flux_divergence: Some((&mut divergence).into()),
                ..LineOutputs::default()
            };
            let statuses = [
                closure.evaluate(&LineInputs::new(&density, &[x; 6], &pressure), &state, &mut outputs),
                closure.advance(x, &mut LineInputs::new_mut(&density, &[0.1; 6], &mut pressure), &mut state),
            ];
            let loaded = closure.save_state(&state).and_then(|bytes| closure.load_state(&bytes, &mut state));
            Ok((statuses, loaded, divergence, pressure, state))
        });
    }
}

#[test]
fn tensor_closure_calls_ignore_the_fp_environment() {
    use landau::heat_flux::tensor::TensorRanks;
    use landau::{Boundary, Moments, TensorClosure, TensorOptions};
    let create_closure =
        |length| TensorClosure::new(&TensorOptions::new(&[2], &[length], Boundary::Periodic)?);
    for x in VALUES {
        assert_same_in_every_environment(|| create_closure(x));
        assert_same_in_every_environment(|| -> landau::Result<_> {
            let closure = create_closure(0.7)?;
            let mut state = vec![x; closure.state_len()];
            let mut cells =
                [1.1, 0.9].map(|pressure| [1.3, 0.1, 0.0, 0.0, pressure, 0.0, 0.0, 1.0, 0.0, 1.2]);
            let mut fields = [x; 12];
            let moments = &mut Moments::from_interleaved(cells.as_flattened_mut(), [2, 1, 1])?;
            let flags = [
                closure.advance(x, moments, &mut state),
                closure.begin_step(x, moments, &mut fields, &TensorRanks::SINGLE).and_then(|mut step| {
                    closure.advance_modes(&mut step, &[[1, 0, 0]], &mut fields, &mut state)?;
                    closure.finish_step(&step, &mut fields, moments, &TensorRanks::SINGLE)
                }),
            ];
            let loaded = closure.save_state(&state).and_then(|bytes| closure.load_state(&bytes, &mut state));
            Ok((flags, loaded, cells, state))
        });
    }
}
