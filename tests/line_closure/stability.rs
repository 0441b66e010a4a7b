//! Conservation, positivity and bounds, on random states far from equilibrium.

use std::f64::consts::TAU;

use landau::heat_flux::line::{Boundary, flags};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use crate::fixture::{ALL_ENDS, CLOSED_ENDS, Line, add_scaled, compute_max_abs, create_rng};
use crate::fluid_host::{FluidHost, Integrator};
use crate::kinetic_reference::Problem;

/// Σ m (T − mean T)² + Σ h², with weights ¼ for the parallel chain and ½ for the perpendicular one.
fn compute_free_energy(line: &Line) -> f64 {
    let masses = line.compute_masses();
    let compute_chain = |(chain_index, pressure): (usize, &Vec<f64>)| {
        let cells = || pressure.iter().zip(&line.density).map(|(p, rho)| p / rho).zip(&masses);
        let mean = cells().map(|(t, mass)| t * mass).sum::<f64>() / masses.iter().sum::<f64>();
        let blocks = line.state.chunks(8).skip(chain_index).step_by(line.pressures.len());
        let tail: f64 = blocks.flat_map(|block| &block[1..]).map(|level| level * level).sum();
        [0.25, 0.5][chain_index] * (tail + cells().map(|(t, mass)| mass * (t - mean).powi(2)).sum::<f64>())
    };
    line.pressures.iter().enumerate().map(compute_chain).sum()
}

#[test]
fn advance_never_raises_free_energy() {
    let mut rng = create_rng(6);
    let mut max_growth = f64::NEG_INFINITY;
    for case in 0..1000 {
        let cell_count = rng.random_range(4..200);
        let mut line = Line::create_random(&mut rng, cell_count, CLOSED_ENDS[case % 2], case % 3 == 0);
        // A gradient of |B| would release the free energy of anisotropy, which this measure leaves out.
        line.magnetic_field.iter_mut().for_each(|field| field.fill(2.0));
        let closure = line.create_closure();
        let initial = compute_free_energy(&line);
        let mut previous = initial;
        for _ in 0..10 {
            line.advance(&closure, 10.0_f64.powf(rng.random_range(-5.0..4.0)));
            let current = compute_free_energy(&line);
            if previous > 1e-10 * initial {
                max_growth = max_growth.max(current / previous - 1.0);
            }
            assert!(
                current <= previous * (1.0 + 1e-9) + 1e-20 * initial,
                "case {case}: {previous} to {current}"
            );
            previous = current;
        }
    }
    println!("largest relative change of free energy in a step: {max_growth:.1e}");
}

#[test]
fn advance_conserves_energy_and_keeps_pressure_positive() {
    let mut rng = create_rng(7);
    let mut max_error = 0.0_f64;
    let mut limited_count = 0;
    for case in 0..1000 {
        let cell_count = rng.random_range(4..100);
        let mut line = Line::create_random(&mut rng, cell_count, ALL_ENDS[case % 5], case % 2 == 0);
        let closure = line.create_closure();
        for _ in 0..10 {
            let energy = line.integrate_energy(&line.pressures);
            let status = line.advance(&closure, 10.0_f64.powf(rng.random_range(-4.0..9.0)));
            limited_count += usize::from(status.flags & flags::LIMITED != 0);
            assert!(line.pressures.concat().iter().all(|&p| p > 0.0 && p.is_finite()), "case {case}");
            if !line.ends.contains(&Boundary::Open) {
                max_error = max_error.max((line.integrate_energy(&line.pressures) / energy - 1.0).abs());
            }
        }
    }
    println!("largest relative change of energy in a step: {max_error:.1e}; {limited_count} limited steps");
    assert!(max_error < 1e-14 && limited_count > 0);
}

/// Open ends and mirror terms have no simple free energy, so this checks long runs instead.
#[test]
fn long_runs_stay_bounded() {
    let mut rng = create_rng(8);
    for case in 0..100 {
        let mut line = Line::create_random(&mut rng, 24, ALL_ENDS[case % 5], case % 2 == 0);
        let closure = line.create_closure();
        let initial = compute_max_abs(line.get_unknowns());
        let dt = 10.0_f64.powf(rng.random_range(-1.0..3.0));
        for _ in 0..1000 {
            line.advance(&closure, dt);
        }
        let growth = compute_max_abs(line.get_unknowns()) / initial;
        assert!(growth < 10.0, "case {case}, dt = {dt}: growth {growth}");
    }
}

#[test]
fn open_ends_do_not_amplify_a_host() {
    for force in [[1e12, 1e6], [10.0, 0.0], [0.0, 0.0]] {
        let mut problem = Problem { end_time: 600, ..Problem::new(64, 60.0, force[0], force[1]) };
        problem.initial[2] = problem.sample_function(|x| (-((x - 20.0) / 3.0).powi(2)).exp());
        let host = FluidHost::new(&problem, &[(0..64, Boundary::Periodic), (8..56, Boundary::Open)]);
        let history = host.solve_fluid(Integrator::Unsplit);
        let [middle, last] = [200..400, 400..600]
            .map(|times| compute_max_abs(history[times].iter().flat_map(|moments| moments.concat())));
        assert!(last < 1.05 * middle && last < 1.0, "force {force:?}: {middle} to {last}");
    }
}

#[test]
fn evaluate_conserves_energy_and_limits_cooling() {
    let mut rng = create_rng(9);
    for case in 0..200 {
        let line = Line::create_random(&mut rng, 30, ALL_ENDS[case % 5], case % 2 == 0);
        let rates = line.evaluate(&line.create_closure());
        if !line.ends.contains(&Boundary::Open) {
            let scale = compute_max_abs(rates.divergences.concat());
            assert!(line.integrate_energy(&rates.divergences).abs() <= 1e-13 * scale, "case {case}");
        }
        if line.magnetic_field.is_none() {
            let stepped =
                add_scaled(&line.pressures[0], -rates.status.max_rate.recip(), &rates.divergences[0]);
            assert!(stepped.iter().all(|&pressure| pressure > 0.0), "case {case}");
        }
    }
}

/// The derivatives of the rates with respect to the unknowns.
fn compute_jacobian(line: &mut Line) -> DMatrix<f64> {
    let closure = line.create_closure();
    let unknowns = line.get_unknowns();
    let rates = line.compute_rates(&closure, &unknowns);
    let create_column = |index: usize| {
        let mut perturbed = unknowns.clone();
        perturbed[index] += 1e-6;
        DVector::from_vec(add_scaled(&line.compute_rates(&closure, &perturbed), -1.0, &rates)) / 1e-6
    };
    DMatrix::from_columns(&(0..unknowns.len()).map(create_column).collect::<Vec<_>>())
}

/// The logarithm of the spectral radius by Gelfand's formula, which converges from above.
fn compute_log_radius(mut power: DMatrix<f64>) -> f64 {
    let mut log_radius = 0.0;
    for squaring in 0..16 {
        let norm = power.norm();
        log_radius += norm.ln() / 2.0_f64.powi(squaring);
        power /= norm;
        power = &power * &power;
    }
    log_radius
}

/// An open end has no free energy to bound it, so this checks its eigenvalues.
#[test]
fn open_ends_have_no_growing_mode() {
    let mut rng = create_rng(19);
    for case in 0..150 {
        let cell_count = rng.random_range(4..12);
        let mut line = Line::create_random(&mut rng, cell_count, ALL_ENDS[2 + case % 3], false);
        line.state.fill(0.0);
        line.pressures[0].clone_from(&line.density);
        let step = 30.0 / line.evaluate(&line.create_closure()).status.max_rate;
        let growth = compute_log_radius((compute_jacobian(&mut line) * step).exp());
        assert!(growth < 1e-3, "case {case}: growth {growth} in a step of {step}");
    }
}

#[test]
fn max_rate_bounds_every_eigenvalue() {
    let mut rng = create_rng(10);
    let mut ratios = Vec::new();
    for case in 0..90 {
        let (ends, is_magnetized) = (ALL_ENDS[case % 5], case % 3 == 0);
        let mut line = match case {
            0..15 => Line::create_uniform(8, 1.0, ends, is_magnetized),
            _ => Line::create_random(&mut rng, 6, ends, is_magnetized),
        };
        line.state.fill(0.0);
        let closure = line.create_closure();
        let max_rate = line.evaluate(&closure).status.max_rate;
        let log_radius = compute_log_radius(compute_jacobian(&mut line) / max_rate);
        ratios.push(log_radius.exp());
        assert!(log_radius < 0.0, "case {case}: the spectral radius is {} of `max_rate`", log_radius.exp());
    }
    ratios.sort_by(f64::total_cmp);
    println!("spectral radius over `max_rate`: {:.2} to {:.2}", ratios[0], ratios[ratios.len() - 1]);
}

#[test]
fn flags_report_strong_waves_and_limiters() {
    for (amplitude, velocity, dt, expected) in [
        (0.01, 0.0, 0.5, 0),
        (0.1, 0.0, 0.5, flags::NONLINEAR),
        (0.3, 0.0, 1e6, flags::NONLINEAR),
        (0.01, 1.0, 0.5, 0),
        (0.01, 3.0, 0.5, flags::ADVECTION_LIMITED),
    ] {
        let mut line = Line::create_uniform(32, TAU, [Boundary::Periodic; 2], false);
        line.set_ripple(0, amplitude, 1.0);
        line.velocity.fill(velocity);
        let closure = line.create_closure();
        assert_eq!(line.advance(&closure, dt).flags, expected, "amplitude {amplitude}, u = {velocity}");
        let expected = if dt < 1.0 { expected & flags::NONLINEAR } else { 0 };
        assert_eq!(line.evaluate(&closure).status.flags, expected, "amplitude {amplitude}, u = {velocity}");
        line.state[4] = 100.0;
        assert_eq!(line.evaluate(&closure).status.flags, flags::NONLINEAR | flags::LIMITED);
    }
}
