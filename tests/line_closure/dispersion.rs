//! Roots and responses of single modes, against kinetic theory.

use std::f64::consts::{SQRT_2, TAU};

use errorfunctions::ComplexErrorFunctions;
use landau::heat_flux::chain::{LEVEL_COUNT, LONGITUDINAL, PERPENDICULAR, SHEAR};
use landau::heat_flux::line::Boundary;
use nalgebra::{DMatrix, DVector, SMatrix};
use num_complex::Complex64;

use crate::fixture::{Line, compute_max_abs};

const CELL_COUNT: usize = 64;
const AMPLITUDE: f64 = 1e-7;

/// Applies `evaluate` to one mode with k = s = 1. `fields` are the amplitudes of δT∥, δT⊥ and δB, and
/// `levels` those of the state. Returns the rates of δT∥, δT⊥ and the state.
fn evaluate_mode(anisotropy: f64, fields: [f64; 3], levels: &[f64]) -> ([f64; 2], Vec<f64>) {
    let mut line = Line::create_uniform(CELL_COUNT, TAU, [Boundary::Periodic; 2], true);
    let centres = line.compute_centres();
    let width = line.widths[0];
    let get_shape = |x: f64, level: usize| if level % 8 < 4 { x.cos() } else { (x + 0.5 * width).sin() };
    let create_field =
        |mean: f64, amplitude: f64| centres.iter().map(|x| mean + AMPLITUDE * amplitude * x.cos()).collect();
    line.pressures = vec![create_field(1.0, fields[0]), create_field(anisotropy, fields[1])];
    line.magnetic_field = Some(create_field(1.0, fields[2]));
    line.state = centres
        .iter()
        .flat_map(|&x| (0..16).map(move |level| AMPLITUDE * levels[level] * get_shape(x, level)))
        .collect();
    let rates = line.evaluate(&line.create_closure());
    let project = |values: &[f64], stride: usize, level: usize| {
        let terms = values[level..]
            .iter()
            .step_by(stride)
            .zip(&centres)
            .map(|(value, &x)| value * get_shape(x, level));
        2.0 * terms.sum::<f64>() / (AMPLITUDE * CELL_COUNT as f64)
    };
    let heating = [0, 1].map(|chain| -project(&rates.divergences[chain], 1, 0));
    (heating, (0..16).map(|level| project(&rates.state_rate, 16, level)).collect())
}

/// The frequency ω/(√2 k s) nearest to `expected`, of a linear system with 4 fluid unknowns and the state.
fn find_root(expected: Complex64, compute_rates: impl Fn(&[f64]) -> Vec<f64>) -> Complex64 {
    let size = 4 + 16;
    let create_column = |index| {
        DVector::from_vec(compute_rates(
            DVector::<f64>::from_fn(size, |row, _| f64::from(row == index)).as_slice(),
        ))
    };
    let matrix = DMatrix::from_columns(&(0..size).map(create_column).collect::<Vec<_>>());
    let roots = matrix.complex_eigenvalues().map(|rate| Complex64::i() * rate / SQRT_2);
    *roots.iter().min_by(|a, b| (*a - expected).norm().total_cmp(&(*b - expected).norm())).unwrap()
}

#[test]
fn ion_sound_roots_are_within_two_percent() {
    for (temperature_ratio, frequency, growth_rate) in [
        (1.0, 1.446673, -0.601982),
        (2.0, 1.682893, -0.402081),
        (3.0, 1.857199, -0.290659),
        (5.0, 2.129171, -0.164216),
        (10.0, 2.636684, -0.041251),
    ] {
        // δn and δT multiply cos x, and u multiplies sin x.
        let root = find_root(Complex64::new(frequency, growth_rate), |unknowns| {
            let [density, velocity, temperature] = [0, 1, 2].map(|index| unknowns[index]);
            let ([heating, _], state_rate) = evaluate_mode(1.0, [temperature, 0.0, 0.0], &unknowns[4..]);
            let acceleration = (1.0 + temperature_ratio) * density + temperature;
            [vec![-velocity, acceleration, heating - 2.0 * velocity, 0.0], state_rate].concat()
        });
        let errors = [root.re / frequency - 1.0, root.im / growth_rate - 1.0];
        println!("ion sound, Te/Ti = {temperature_ratio}: errors in ω and γ {errors:.4?}");
        assert!(errors.iter().all(|error| error.abs() < 0.02), "Te/Ti = {temperature_ratio}: {root}");
    }
}

/// The host is CGL with perpendicular pressure balance and cold electrons.
#[test]
fn barnes_damping_and_mirror_growth_are_within_two_percent() {
    for (beta, anisotropy, growth_rate) in
        [(1.0, 1.0, -0.357835), (10.0, 1.0, -0.053084), (2.0, 2.0, 0.168999), (10.0, 1.2, 0.049683)]
    {
        let expected = Complex64::new(0.0, growth_rate);
        let root = find_root(expected, |unknowns| {
            // δ ln(n/B), u, δT∥ and δ ln(T⊥/B).
            let [line_density, velocity, temperature, moment] = [0, 1, 2, 3].map(|index| unknowns[index]);
            let field = -beta * (line_density + moment) / (2.0 + 2.0 * beta);
            let fields = [temperature, anisotropy * (moment + field), field];
            let (heating, state_rate) = evaluate_mode(anisotropy, fields, &unknowns[4..]);
            let acceleration = line_density + temperature + anisotropy * field;
            [vec![-velocity, acceleration, heating[0] - 2.0 * velocity, heating[1] / anisotropy], state_rate]
                .concat()
        });
        let error = (root / expected - 1.0).norm();
        println!("β⊥ = {beta}, T⊥/T∥ = {anisotropy}: error {error:.4}");
        assert!(error < 0.02, "β⊥ = {beta}, T⊥/T∥ = {anisotropy}: {root}");
    }
}

#[test]
fn perpendicular_temperature_streams_freely() {
    let mut integrated = Line::create_uniform(CELL_COUNT, TAU, [Boundary::Periodic; 2], true);
    integrated.set_ripple(1, 1e-3, 1.0);
    let mut stepped = integrated.clone();
    let closure = integrated.create_closure();
    for step in 1..=100 {
        integrated.integrate_rates(&closure, 0.08);
        stepped.advance(&closure, 0.08);
        let expected = (-0.5 * (0.08 * f64::from(step)).powi(2)).exp();
        let errors = [&integrated, &stepped].map(|line| line.measure_ripple(1, 1.0) / 1e-3 - expected);
        assert!(errors.iter().all(|error| error.abs() < 1e-3), "step {step}: {errors:?}");
    }
}

#[test]
fn chains_match_the_plasma_dispersion_function() {
    for chain in [&LONGITUDINAL, &SHEAR, &PERPENDICULAR] {
        let generator = chain.build_generator();
        let mut worst = 0.0_f64;
        for zeta in (0..400).map(|index| 0.013 + 0.031 * f64::from(index)) {
            let matrix = SMatrix::<Complex64, LEVEL_COUNT, LEVEL_COUNT>::from_fn(|row, column| {
                Complex64::new(-f64::from(row == column) * zeta, generator[row][column])
            });
            let last = matrix.try_inverse().unwrap()[(0, 0)];
            let response = (1..chain.host_level_count)
                .rev()
                .fold(last, |inner, level| (-zeta - level as f64 * inner).inv());
            let exact = Complex64::i() * (TAU / 4.0).sqrt() * Complex64::from(zeta / SQRT_2).w();
            worst = worst.max((response / exact - 1.0).norm());
        }
        println!("L = {}: error in the response {worst:.1e}", chain.host_level_count);
        assert!(worst < 5e-4, "L = {}: {worst}", chain.host_level_count);
    }
}

/// With ρ and u fixed, a ripple in T follows the exponential of the chain's generator.
#[test]
fn one_step_of_any_length_follows_the_exact_exponential() {
    for (chain_index, chain) in [&LONGITUDINAL, &PERPENDICULAR].into_iter().enumerate() {
        let generator = chain.build_generator();
        let generator =
            SMatrix::<f64, LEVEL_COUNT, LEVEL_COUNT>::from_fn(|row, column| generator[row][column]);
        let compute_error = |dt: f64| {
            let mut line = Line::create_uniform(CELL_COUNT, TAU, [Boundary::Periodic; 2], true);
            line.set_ripple(chain_index, 1e-3, 1.0);
            line.advance(&line.create_closure(), dt);
            line.measure_ripple(chain_index, 1.0) / 1e-3 - (generator * dt.min(100.0)).exp()[(0, 0)]
        };
        for (min, max, tolerance) in
            [(0.01, 0.3, 1e-3), (0.3, 1.0, 5e-3), (1.0, 50.0, 0.06), (50.0, 1e3, 1e-3), (1e3, 1e300, 1e-9)]
        {
            let steps = (0..=80).map(|index| min * f64::powf(max / min, f64::from(index) / 80.0));
            let worst = compute_max_abs(steps.map(compute_error));
            println!(
                "L = {}, k s dt from {min:e} to {max:e}: error in T {worst:.1e}",
                chain.host_level_count
            );
            assert!(worst < tolerance, "L = {}, dt from {min:e}: {worst}", chain.host_level_count);
        }
    }
}

/// Lines of these lengths use each rational approximation of |σ| that equal cells can reach, and the
/// solver's chunks.
#[test]
fn long_lines_damp_every_wavelength_alike() {
    let direction = [LONGITUDINAL.even_damping, LONGITUDINAL.odd_damping].concat();
    for cell_count in [16, 400, 4096, 20_000] {
        let mut line = Line::create_uniform(cell_count, cell_count as f64, [Boundary::Periodic; 2], false);
        let closure = line.create_closure();
        for mode in (0..).map(|power| 3_usize.pow(power)).take_while(|&mode| 2 * mode < cell_count) {
            let wavenumber = TAU * mode as f64 / cell_count as f64;
            for (level, weight) in [(3, direction[3]), (7, direction[7])] {
                line.state.fill(0.0);
                for (cell, values) in line.state.chunks_mut(8).enumerate() {
                    values[level] = (wavenumber * cell as f64).cos();
                }
                let rates = line.evaluate(&closure).state_rate;
                let power: f64 = rates.iter().zip(&line.state).map(|(rate, value)| rate * value).sum();
                let expected = -weight * weight * (0.5 * wavenumber).sin() * cell_count as f64;
                assert!(
                    (power / expected - 1.0).abs() < 4e-3,
                    "{cell_count} cells, mode {mode}: {power} for {expected}"
                );
            }
        }
    }
}
