//! Linear waves against kinetic theory.

use std::f64::consts::{PI, SQRT_2, TAU};

use errorfunctions::RealErrorFunctions;
use landau::heat_flux::line::{Boundary, LineClosure, LineInputs, LineOptions};
use nalgebra::{DVector, Matrix3, Rotation3, Vector3};
use num_complex::Complex64;
use rand::RngExt;

use crate::fixture::{Plasma, create_cell, create_options, create_rng};
use crate::linear_host::{AMPLITUDE, DENSITY, LinearHost, MAGNETIC, VELOCITY, step_runge_kutta};

/// (δn, δu, δT) along k in thermal units, at each time.
type History = Vec<[Complex64; 3]>;

fn compute_error(actual: &History, expected: &History) -> f64 {
    let sum_squares = |values: [Complex64; 3]| {
        2.0 * values[0].norm_sqr() + values[1].norm_sqr() + 0.5 * values[2].norm_sqr()
    };
    let differences = actual
        .iter()
        .zip(expected)
        .map(|(actual, expected)| [0, 1, 2].map(|index| actual[index] - expected[index]));
    (differences.map(sum_squares).sum::<f64>() / expected.iter().copied().map(sum_squares).sum::<f64>())
        .sqrt()
}

/// Steps in k s t that vary, and sum to about 12.
fn create_steps() -> Vec<f64> {
    (0..400).map(|step| 0.03 + 0.015 * (1.7 * f64::from(step)).sin()).collect()
}

/// The linear Vlasov equation on a velocity grid with k = s = 1, from a density ripple.
fn solve_kinetic(strength: f64) -> History {
    let velocities = DVector::from_fn(161, |node, _| 0.1 * node as f64 - 8.0);
    let maxwellian = velocities.map(|velocity| 0.1 * (-0.5 * velocity * velocity).exp() / TAU.sqrt());
    let mut distribution = maxwellian.map(Complex64::from);
    let compute_rate = |values: &DVector<Complex64>| {
        let potential = strength * values.sum();
        DVector::from_fn(values.len(), |node, _| {
            -Complex64::I * velocities[node] * (values[node] + potential * maxwellian[node])
        })
    };
    let advance = |dt: f64| {
        for _ in 0..2 {
            distribution = step_runge_kutta(&distribution, 0.5 * dt, compute_rate, |values, factor, rate| {
                values + rate * Complex64::from(factor)
            });
        }
        let moments = [0, 1, 2].map(|power| {
            distribution.zip_map(&velocities, |value, velocity| value * velocity.powi(power)).sum()
        });
        [moments[0], moments[1], moments[2] - moments[0]]
    };
    create_steps().into_iter().map(advance).collect()
}

/// The same wave in the host, seen from the frame of the flow.
fn solve_fluid(
    strength: f64,
    wavevector: Vector3<f64>,
    temperature: Matrix3<f64>,
    flow: Vector3<f64>,
) -> History {
    let direction = wavevector.normalize();
    let speed = direction.dot(&(temperature * direction)).sqrt();
    let direction = direction.map(Complex64::from);
    let mut host = LinearHost::new(wavevector, temperature, [0.0; 3]);
    host.flow = flow;
    host.potential_factor = strength * speed * speed;
    host.wave[DENSITY] = Complex64::ONE;
    host.set_pressure(temperature);
    let mut time = 0.0;
    let advance = |step: f64| {
        let dt = step / (wavevector.norm() * speed);
        host.advance(dt);
        time += dt;
        let pressure = direction.dot(&(host.get_pressure() * direction)) / (speed * speed);
        [
            host.wave[DENSITY],
            direction.dot(&host.wave.column(VELOCITY)) / speed,
            pressure - host.wave[DENSITY],
        ]
        .map(|value| value * Complex64::cis(wavevector.dot(&flow) * time))
    };
    create_steps().into_iter().map(advance).collect()
}

/// A wavevector in two or three dimensions, a temperature of anisotropy up to 100, and a flow.
fn draw_background(seed: u64) -> (Vector3<f64>, Matrix3<f64>, Vector3<f64>) {
    let mut rng = create_rng(seed);
    let mut draw_vector = || Vector3::from_fn(|_, _| rng.random_range(-1.0..1.0));
    let mut wavevector = draw_vector();
    wavevector.z *= (seed % 2) as f64;
    let rotation = Rotation3::new(3.0 * draw_vector()).into_inner();
    let temperature = rotation
        * Matrix3::from_diagonal(&draw_vector().map(|power| 10f64.powf(power)))
        * rotation.transpose();
    (wavevector, temperature, 1.5 * draw_vector())
}

#[test]
fn oblique_langmuir_and_ion_sound_waves_match_the_vlasov_equation() {
    // The strength is 1/(kλ_D)² for a Langmuir wave, and T_e/T_i for ion sound.
    let langmuir = [0.25, 0.3, 0.4, 0.5, 0.8].map(|wavenumber: f64| wavenumber.powi(-2));
    for (name, strengths) in [("Langmuir", langmuir), ("ion sound", [1.0, 2.0, 3.0, 5.0, 10.0])] {
        for (index, strength) in strengths.into_iter().enumerate() {
            let expected = solve_kinetic(strength);
            let errors = [0, 1, 2, 3].map(|case| {
                let (wavevector, temperature, flow) = draw_background(4 * index as u64 + case);
                compute_error(&solve_fluid(strength, wavevector, temperature, flow), &expected)
            });
            println!("{name}, strength {strength:.1}: errors {errors:.4?}");
            assert!(errors.iter().all(|&error| error < 0.01));
        }
    }
}

#[test]
fn wave_does_not_depend_on_its_angle() {
    let histories = [0.0, 30.0, 45.0].map(|degrees: f64| {
        let (sin, cos) = degrees.to_radians().sin_cos();
        solve_fluid(8.0, 0.35 * Vector3::new(cos, sin, 0.0), Matrix3::identity(), Vector3::zeros())
    });
    let errors = [1, 2].map(|index| compute_error(&histories[index], &histories[0]));
    println!("30° and 45° against 0°: {errors:?}");
    assert!(errors.iter().all(|&error| error < 1e-6));
}

#[test]
fn shear_and_perpendicular_temperature_follow_free_streaming() {
    for name in ["shear", "T⊥"] {
        let errors = [0, 1, 2, 3, 4, 5].map(|case| {
            let (wavevector, temperature, flow) = draw_background(100 + case);
            let rate = wavevector.dot(&(temperature * wavevector)).sqrt();
            let normal = wavevector.cross(&Vector3::new(0.3, -0.5, 0.8)).normalize();
            let mut host = LinearHost::new(wavevector, temperature, [0.0; 3]);
            host.flow = flow;
            if name == "shear" {
                host.wave.set_column(VELOCITY, &normal.map(Complex64::from));
            } else {
                host.set_pressure(normal * normal.transpose());
            }
            let initial = host.wave;
            let mut phase = 0.0;
            let mut sums = [0.0; 2];
            for step in create_steps() {
                host.advance(step / rate);
                phase += step;
                let actual = initial.dot(&host.wave) * Complex64::cis(wavevector.dot(&flow) * phase / rate);
                let expected = (-0.5 * phase * phase).exp();
                sums = [sums[0] + (actual - expected).norm_sqr(), sums[1] + expected * expected];
            }
            (sums[0] / sums[1]).sqrt()
        });
        println!("{name}: errors {errors:.4?}");
        assert!(errors.iter().all(|&error| error < 0.01));
    }
}

/// The root of γ² + k² + 1 = (T⊥/T∥)(1 + ζ Z(ζ)) at ζ = iγ/(√2 k s).
fn solve_weibel_dispersion(wavenumber: f64, speed: f64, anisotropy: f64) -> f64 {
    (1..60).fold(0.0, |rate: f64, bit| {
        let trial = rate + 0.5f64.powi(bit);
        let zeta = trial / (SQRT_2 * wavenumber * speed);
        let drive = anisotropy * (1.0 - PI.sqrt() * zeta * zeta.erfcx());
        if trial * trial + wavenumber * wavenumber + 1.0 < drive { trial } else { rate }
    })
}

#[test]
fn weibel_growth_rate_matches_the_dispersion_relation() {
    let reference_speed = 0.02 / SQRT_2;
    assert!((solve_weibel_dispersion(1.25, reference_speed, 12.0) - 0.027837).abs() < 1e-6);
    for (wavenumber, speed, anisotropy, angle) in [
        (1.25, reference_speed, 12.0, 0.0),
        (1.25, reference_speed, 12.0, 0.6),
        (0.5, 0.1, 2.0, 1.0),
        (0.4, 0.05, 5.0, 2.0),
        (2.2, 0.05, 8.0, 0.3),
        (2.0, 0.02, 100.0, 0.8),
    ] {
        let expected = solve_weibel_dispersion(wavenumber, speed, anisotropy);
        let rotation = Rotation3::new(angle * Vector3::z()).into_inner();
        let temperature = speed
            * speed
            * rotation
            * Matrix3::from_diagonal(&Vector3::new(1.0, anisotropy, 1.0))
            * rotation.transpose();
        let mut host = LinearHost::new(wavenumber * rotation.column(0), temperature, [0.0; 3]);
        host.has_maxwell = true;
        host.wave[(2, MAGNETIC)] = Complex64::ONE;
        let dt = 0.8 / (1.0 + wavenumber);
        let step_count = (4.0 / (expected * dt)) as usize;
        let mut actual = 0.0;
        for _ in 0..5 {
            // Rescaling keeps the wave linear.
            let scale = speed / host.wave[(2, MAGNETIC)].norm();
            host.wave *= Complex64::from(scale);
            host.plasma.state.iter_mut().for_each(|value| *value *= scale);
            (0..step_count).for_each(|_| host.advance(dt));
            actual = (host.wave[(2, MAGNETIC)].norm() / speed).ln() / (dt * step_count as f64);
        }
        let error = actual / expected - 1.0;
        println!("Weibel, k = {wavenumber}, anisotropy {anisotropy}: γ = {actual:.6}, error {error:.5}");
        assert!(error.abs() < 0.01);
    }
}

#[test]
fn guide_field_makes_heat_flow_only_along_it() {
    // P_zz exerts no force in the plane, and so streams freely at the rate k∥ s.
    let wavevector = Vector3::new(0.6, -0.8, 0.0);
    for guide_field in [[2.0, 0.0, 0.0], [1e-200, 3e-200, 0.0], [0.8, 0.6, 0.0], [0.0, 0.0, -1.0]] {
        let direction = (Vector3::from(guide_field) / guide_field.iter().sum::<f64>()).normalize();
        let mut host = LinearHost::new(wavevector, Matrix3::identity(), guide_field);
        host.set_pressure(Matrix3::from_diagonal(&Vector3::z()));
        for step in 1..=100 {
            host.advance(0.05);
            let expected = (-0.5 * (0.05 * f64::from(step) * wavevector.dot(&direction)).powi(2)).exp();
            assert!((host.get_pressure()[(2, 2)] - expected).norm() < 1e-3, "{guide_field:?} at step {step}");
        }
    }
}

#[test]
fn one_dimension_matches_the_line_closure() {
    const CELL_COUNT: usize = 128;
    for (walls, boundary, flow) in
        [(0, Boundary::Periodic, 0.0), (0, Boundary::Periodic, 0.7), (1, Boundary::Wall, 0.0)]
    {
        let options = create_options([CELL_COUNT, 1, 1], walls);
        let mut plasma = Plasma::new(&options, |position| {
            let ripple = (TAU * position.x).cos() + 0.5 * (2.0 * TAU * position.x).cos();
            create_cell(2.0, flow * Vector3::x(), Matrix3::identity() * (3.0 + AMPLITUDE * ripple))
        });
        let get_change = |cell: &[f64; 10]| cell[4] - 2.0 * flow * flow - 3.0;
        let mut pressure: Vec<f64> = plasma.cells.iter().map(|cell| 3.0 + get_change(cell)).collect();
        let line = LineClosure::new(&LineOptions::new(
            CELL_COUNT,
            &[options.lengths[0] / CELL_COUNT as f64],
            boundary,
        ))
        .unwrap();
        let mut state = line.create_state(1).unwrap();
        let mut sums = [0.0; 2];
        for _ in 0..300 {
            plasma.advance(0.01);
            line.advance(
                0.01,
                &mut LineInputs::new_mut(&[2.0; CELL_COUNT], &[flow; CELL_COUNT], &mut pressure[..]),
                &mut state,
            )
            .unwrap();
            for (cell, pressure) in plasma.cells.iter().zip(&pressure) {
                sums = [
                    sums[0] + (get_change(cell) - (pressure - 3.0)).powi(2),
                    sums[1] + (pressure - 3.0).powi(2),
                ];
            }
        }
        let error = (sums[0] / sums[1]).sqrt();
        println!("against the line closure, {boundary}, flow {flow}: {error:.4}");
        assert!(error < 0.01);
    }
}
