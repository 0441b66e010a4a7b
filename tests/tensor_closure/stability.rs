//! Conservation, positivity and passivity, at any step.

use std::f64::consts::TAU;

use landau::heat_flux::tensor::flags;
use nalgebra::{Matrix3, Vector3};
use rand::RngExt;

use crate::fixture::{Plasma, compute_difference, compute_pressure, create_cell, create_options, create_rng};

/// Takes the steps, checks the invariants after each, and returns the flags and the worst energy error.
fn check_invariants(plasma: &mut Plasma, steps: impl Iterator<Item = f64>) -> (u32, f64) {
    let initial = plasma.cells.clone();
    let energy = plasma.sum_energy();
    let mut flags = 0;
    let mut max_error: f64 = 0.0;
    for dt in steps {
        flags |= plasma.advance(dt);
        max_error = max_error.max((plasma.sum_energy() / energy - 1.0).abs());
        for (cell, initial) in plasma.cells.iter().zip(&initial) {
            assert_eq!(cell[..4], initial[..4]);
            assert!(compute_pressure(cell).cholesky().is_some(), "dt = {dt}: {cell:?}");
        }
    }
    assert!(max_error < 1e-13, "{max_error}");
    (flags, max_error)
}

#[test]
fn current_sheets_conserve_energy_and_stay_positive_definite() {
    let mut max_error: f64 = 0.0;
    for (walls, width) in [(0, 0.05), (2, 0.05), (3, 0.005)] {
        for contrast in [10.0f64, 0.1] {
            for dt in [1e-3, 0.01, 0.1, 1.0, 1e4] {
                let mut plasma = Plasma::new(&create_options([12, 32, 1], walls), |position| {
                    let layer =
                        ((position.y - 0.5 + 0.05 * (TAU * position.x).cos()) / width).cosh().powi(-2);
                    let density = 0.01 + 0.99 * layer;
                    create_cell(
                        density,
                        Vector3::z() * layer,
                        Matrix3::identity() * density * contrast.powf(layer),
                    )
                });
                let (flags, error) = check_invariants(&mut plasma, std::iter::repeat_n(dt, 100));
                assert_ne!(flags & flags::TEMPERATURE_CONTRAST, 0);
                max_error = max_error.max(error);
                // Long steps end in the isothermal equilibrium.
                let temperatures = plasma.cells.iter().map(|cell| compute_pressure(cell).trace() / cell[0]);
                let ratio =
                    temperatures.clone().fold(0.0, f64::max) / temperatures.fold(f64::INFINITY, f64::min);
                assert!(dt < 1.0 || ratio < 1.0 + 1e-6, "dt = {dt}: {ratio}");
            }
        }
    }
    println!("current sheets: energy error {max_error:e}");
}

#[test]
fn noise_with_random_steps_keeps_the_invariants() {
    let mut all_flags = 0;
    for seed in 0..24 {
        let mut options = create_options([[7, 6, 5], [1, 31, 2], [16, 1, 1]][seed % 3], seed % 8);
        options.guide_field[1] = (seed / 16) as f64;
        let mut plasma = Plasma::create_random(&options, 2.0, seed as u64);
        let mut rng = create_rng(seed as u64);
        all_flags |=
            check_invariants(&mut plasma, (0..60).map(|_| 10f64.powf(rng.random_range(-3.0..0.5)))).0;
        check_invariants(&mut plasma, [1e-300, 1e300, f64::MAX].into_iter());
    }
    assert_eq!(
        all_flags,
        flags::NONLINEAR
            | flags::LIMITED
            | flags::TEMPERATURE_CONTRAST
            | flags::FLOW_CONTRAST
            | flags::DENSITY_CONTRAST
    );
}

#[test]
fn persistent_heat_flux_cannot_cool_a_cell_to_zero() {
    let mut plasma = Plasma::create_random(&create_options([8, 7, 1], 0), 0.3, 1);
    plasma.advance(0.05);
    let state: Vec<f64> = plasma.state.iter().map(|value| 1e3 * value).collect();
    for _ in 0..200 {
        plasma.state.copy_from_slice(&state);
        assert_ne!(check_invariants(&mut plasma, [0.05].into_iter()).0 & flags::LIMITED, 0);
    }
}

#[test]
fn isothermal_plasma_is_an_equilibrium_at_any_density() {
    let mut rng = create_rng(5);
    let temperature = Matrix3::new(1.0, 0.0, 0.3, 0.0, 2.0, 0.0, 0.3, 0.0, 0.5);
    let mut plasma = Plasma::new(&create_options([9, 8, 1], 2), |_| {
        let density = 10f64.powf(rng.random_range(-2.0..0.0));
        create_cell(density, Vector3::x(), density * temperature)
    });
    let initial = plasma.cells.clone();
    for dt in [0.01, 1.0, 100.0] {
        assert_eq!(plasma.advance(dt), flags::DENSITY_CONTRAST);
    }
    assert!(compute_difference(&plasma.cells, &initial) < 1e-14);
}

#[test]
fn nonlinear_flag_finds_a_small_region_at_any_anisotropy() {
    for anisotropy in [1.0, 100.0] {
        for (amplitude, expected) in [(0.01, 0), (0.08, flags::NONLINEAR)] {
            // The perturbation is in P_xx, on about 1% of the grid.
            let mut plasma = Plasma::new(&create_options([512, 1, 1], 0), |position| {
                let bump = amplitude * (-(150.0 * (position.x - 0.5)).powi(2)).exp();
                let pressure = Vector3::new(1.0 + bump, anisotropy, anisotropy);
                create_cell(1.0, Vector3::zeros(), Matrix3::from_diagonal(&pressure))
            });
            assert_eq!((0..20).fold(0, |flags, _| flags | plasma.advance(1e-3)), expected);
        }
    }
}

#[test]
fn nonlinear_flag_follows_the_heat_flux() {
    for walls in [0, 3] {
        for (amplitude, expected) in [(0.01, 0), (0.08, flags::NONLINEAR)] {
            let mut plasma = Plasma::new(&create_options([16, 6, 1], walls), |position| {
                create_cell(
                    1.0,
                    Vector3::zeros(),
                    Matrix3::identity() * (1.0 + amplitude * (TAU * position.x).cos()),
                )
            });
            assert_eq!((0..100).fold(0, |flags, _| flags | plasma.advance(0.01)), expected);
        }
    }
}
