//! Weak waves in a fluid host, against linear kinetic theory. No case here was used in the fit.

use std::f64::consts::TAU;
use std::ops::Range;

use landau::heat_flux::line::Boundary;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::fixture::{add_scaled, create_rng};
use crate::fluid_host::{FluidHost, Integrator};
use crate::kinetic_reference::{Drive, Moments, Problem};

const CELLS_PER_WAVELENGTH: usize = 32;
const CASES_PER_FAMILY: usize = 4;
const INTEGRATORS: [Integrator; 2] = [Integrator::Unsplit, Integrator::Split];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Family {
    Standing,
    Travelling,
    Drifting,
    Driven,
    IonSound,
    DrivenIonSound,
    TemperatureRipple,
    PacketOnProfile,
    Walls,
}
use Family::*;

/// The force law's strength and screening length that give Poisson's equation for electrons.
const LANGMUIR: [f64; 2] = [1e12, 1e6];

fn estimate_phase_speed(wavenumber: f64, [strength, screening]: [f64; 2]) -> f64 {
    let stiffness = strength / (1.0 + (wavenumber * screening).powi(2));
    (stiffness + 3.0 + 6.0 / (stiffness + 2.0)).sqrt()
}

/// Adds a wave whose δn, u and δT are `weights` times `shape`.
fn add_wave(problem: &mut Problem, weights: [f64; 3], shape: impl Fn(f64) -> f64) {
    let shape = problem.sample_function(shape);
    for (field, weight) in problem.initial.iter_mut().zip(weights) {
        *field = add_scaled(field, weight, &shape);
    }
}

/// A travelling packet, whose envelope's standard deviation is one wavelength.
fn add_packet(problem: &mut Problem, wavenumber: f64, centre: f64, phase_speed: f64) {
    let shape =
        |x: f64| (wavenumber * (x - centre)).sin() * (-0.5 * (wavenumber * (x - centre) / TAU).powi(2)).exp();
    add_wave(problem, [1.0, phase_speed, 2.0], shape);
}

fn create_problem(family: Family, rng: &mut ChaCha8Rng) -> Problem {
    // The wavenumber of the shortest wave.
    let wavenumber =
        if family == PacketOnProfile { rng.random_range(0.25..0.35) } else { rng.random_range(0.3..0.6) };
    let wavelength_count = if family == PacketOnProfile { 8 } else { 3 };
    let length = wavelength_count as f64 * TAU / wavenumber;
    let force = match family {
        IonSound | DrivenIonSound => [10.0_f64.powf(rng.random()), rng.random_range(0.0..2.0)],
        _ => LANGMUIR,
    };
    let mut problem = Problem::new(CELLS_PER_WAVELENGTH * wavelength_count, length, force[0], force[1]);
    let phase_speed = estimate_phase_speed(wavenumber, force);
    match family {
        Driven | DrivenIonSound => {
            let frequency = wavenumber * phase_speed * rng.random_range(0.8..1.1);
            problem.drive = Some(Drive { wavenumber, frequency, duration: rng.random_range(8.0..40.0) });
        }
        PacketOnProfile => {
            let phase = rng.random_range(0.0..TAU);
            problem.background = problem.sample_function(|x| 1.0 + 0.7 * (TAU * x / length + phase).cos());
            add_packet(&mut problem, wavenumber, 0.5 * length, phase_speed);
        }
        _ => {
            for k in [wavenumber, wavenumber * 2.0 / 3.0] {
                let phase = if family == Walls { 0.0 } else { rng.random_range(0.0..TAU) };
                let weights = match family {
                    Standing | Walls => [1.0, 0.0, 0.0],
                    TemperatureRipple => [0.0, 0.0, 1.0],
                    _ => [1.0, estimate_phase_speed(k, force), 2.0],
                };
                let amplitude = rng.random_range(0.3..1.0);
                add_wave(&mut problem, weights, |x| amplitude * (k * x + phase).cos());
            }
        }
    }
    problem
}

/// Σ (2 δn² + u² + ½ δT²) over `cells`, of `moments` less `offset`.
fn compute_square_norm(moments: &Moments, offset: Option<&Moments>, cells: Range<usize>) -> f64 {
    let sum_field = |field: usize| -> f64 {
        cells
            .clone()
            .map(|cell| (moments[field][cell] - offset.map_or(0.0, |offset| offset[field][cell])).powi(2))
            .sum()
    };
    2.0 * sum_field(0) + sum_field(1) + 0.5 * sum_field(2)
}

fn compute_relative_error(actual: &[Moments], expected: &[Moments]) -> f64 {
    let cells = 0..expected[0][0].len();
    let error: f64 =
        actual.iter().zip(expected).map(|(a, e)| compute_square_norm(a, Some(e), cells.clone())).sum();
    (error / expected.iter().map(|e| compute_square_norm(e, None, cells.clone())).sum::<f64>()).sqrt()
}

#[test]
fn weak_waves_match_linear_kinetic_theory() {
    let mut rng = create_rng(1);
    let mut errors = [Vec::new(), Vec::new()];
    for family in [
        Standing,
        Travelling,
        Drifting,
        Driven,
        IonSound,
        DrivenIonSound,
        TemperatureRipple,
        PacketOnProfile,
        Walls,
    ] {
        for _ in 0..CASES_PER_FAMILY {
            let problem = create_problem(family, &mut rng);
            let count = problem.background.len();
            let mut host = match family {
                Walls => FluidHost::new(
                    &problem,
                    &[(0..count / 2, Boundary::Wall), (count / 2..count, Boundary::Wall)],
                ),
                _ => FluidHost::new(&problem, &[(0..count, Boundary::Periodic)]),
            };
            if family == Drifting {
                host.drift = [-4, -2, 2, 4][rng.random_range(0..4)];
            }
            let expected = problem.solve_kinetic();
            for (errors, integrator) in errors.iter_mut().zip(INTEGRATORS) {
                errors.push(compute_relative_error(&host.solve_fluid(integrator), &expected));
            }
        }
        let [unsplit, split] = errors.each_ref().map(|errors| &errors[errors.len() - CASES_PER_FAMILY..]);
        println!("{family:?}: evaluate {unsplit:.4?}, advance {split:.4?}");
    }
    for (errors, integrator) in errors.iter().zip(INTEGRATORS) {
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        let worst = errors.iter().copied().fold(0.0, f64::max);
        println!("{integrator:?}: mean {mean:.4}, worst {worst:.4}");
        assert!(mean < 0.005 && worst < 0.015, "{integrator:?}: mean {mean}, worst {worst}");
    }
}

/// The host's line is longer than the closure's, so that the host reflects nothing. Outside the closure's
/// line, it takes its heat flux from a periodic closure.
#[test]
fn open_end_reflects_under_one_percent_of_packet_energy() {
    let cases = [
        ("Langmuir", 0.25, LANGMUIR, 150),
        ("Langmuir", 0.3, LANGMUIR, 100),
        ("ion sound, Te/Ti = 10", 0.3, [10.0, 0.0], 36),
        ("ion sound, Te/Ti = 4", 0.3, [4.0, 0.0], 36),
        ("neutral gas", 0.3, [0.0, 0.0], 36),
    ];
    for (index, (name, wavenumber, force, end_time)) in cases.into_iter().enumerate() {
        let wavelength = TAU / wavenumber;
        let count = 14 * CELLS_PER_WAVELENGTH;
        let mut problem = Problem { end_time, ..Problem::new(count, 14.0 * wavelength, force[0], force[1]) };
        let direction = if index % 2 == 0 { 1.0 } else { -1.0 };
        add_packet(
            &mut problem,
            wavenumber,
            (7.0 + 2.0 * direction) * wavelength,
            direction * estimate_phase_speed(wavenumber, force),
        );
        let inside = 3 * CELLS_PER_WAVELENGTH..11 * CELLS_PER_WAVELENGTH;
        let regions = [(0..count, Boundary::Periodic), (inside.clone(), Boundary::Open)];
        let energy = compute_square_norm(&problem.initial, None, 0..count);
        for integrator in INTEGRATORS {
            let expected = FluidHost::new(&problem, &regions[..1]).solve_fluid(integrator);
            let actual = FluidHost::new(&problem, &regions).solve_fluid(integrator);
            let differences =
                actual.iter().zip(&expected).map(|(a, e)| compute_square_norm(a, Some(e), inside.clone()));
            let reflected = differences.fold(0.0, f64::max) / energy;
            println!("{name}, k = {wavenumber}, {integrator:?}: reflected energy {reflected:.1e}");
            assert!(reflected < 0.01, "{name}, {integrator:?}: {reflected}");
        }
    }
}
