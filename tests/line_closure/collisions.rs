//! The conductive limit, against the Chapman-Enskog solution of the BGK model.

use std::f64::consts::{PI, TAU};

use landau::heat_flux::line::Boundary;

use crate::fixture::{Line, compute_relative_difference};

/// The diffusivities of T∥ and T⊥, in units of s²/ν.
const DIFFUSIVITIES: [f64; 2] = [3.0, 1.0];

fn create_ripple(collision_rate: f64) -> Line {
    let mut line = Line::create_uniform(64, TAU, [Boundary::Periodic; 2], true);
    line.collision_rate = Some(vec![collision_rate; 64]);
    (0..2).for_each(|chain_index| line.set_ripple(chain_index, 1e-4, 1.0));
    line
}

fn compute_decay_errors(line: &Line, scaled_time: f64) -> [f64; 2] {
    [0, 1].map(|chain| line.measure_ripple(chain, 1.0) / 1e-4 - (-DIFFUSIVITIES[chain] * scaled_time).exp())
}

#[test]
fn evaluate_conducts_at_the_chapman_enskog_rate() {
    let mut line = create_ripple(60.0);
    line.integrate_rates(&line.create_closure(), 20.0);
    let errors = compute_decay_errors(&line, 20.0 / 60.0);
    println!("evaluate, ν = 60 k s: errors in the decay {errors:.5?}");
    assert!(errors.iter().all(|error| error.abs() < 1e-3), "{errors:?}");
}

#[test]
fn advance_conducts_at_the_chapman_enskog_rate_for_any_step() {
    for (collision_rate, step_count, tolerance) in
        [(60.0, 2000, 1e-3), (60.0, 200, 1e-3), (1e4, 30, 2e-3), (1e12, 30, 2e-3), (1e4, 1, 0.03)]
    {
        let mut line = create_ripple(collision_rate);
        let closure = line.create_closure();
        let dt = collision_rate / 3.0 / f64::from(step_count);
        for _ in 0..step_count {
            line.advance(&closure, dt);
        }
        let errors = compute_decay_errors(&line, 1.0 / 3.0);
        println!(
            "advance, ν dt = {:.1e}, {step_count} steps: errors in the decay {errors:.5?}",
            collision_rate * dt
        );
        assert!(errors.iter().all(|error| error.abs() < tolerance), "ν = {collision_rate}: {errors:?}");
    }
}

#[test]
fn long_collisional_steps_relax_a_ripple() {
    for scaled_time in [1.0, 3.0, 10.0, 30.0, 100.0, 1e4] {
        let mut line = create_ripple(1e4);
        line.advance(&line.create_closure(), 1e4 * scaled_time);
        let errors = compute_decay_errors(&line, scaled_time);
        println!("advance, k² s² dt/ν = {scaled_time}: errors in the decay {errors:.5?}");
        assert!(errors.iter().all(|error| error.abs() < 0.05), "k² s² dt/ν = {scaled_time}: {errors:?}");
    }
}

/// The cell width, density, collision rate and area all vary along the line.
#[test]
fn heat_flux_follows_the_local_conductivity() {
    let count = 200;
    let mut line = Line::create_uniform(count, 1.0, [Boundary::Wall; 2], false);
    let faces: Vec<f64> =
        (0..=count).map(|face| face as f64 / count as f64).map(|x| 0.5 * (x + x * x)).collect();
    line.widths = faces.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let centres = line.compute_centres();
    let sample = |function: &dyn Fn(f64) -> f64| centres.iter().map(|&x| function(x)).collect::<Vec<_>>();
    let density = |x: f64| 100.0_f64.powf(x);
    let temperature = |x: f64| 5.5 + 4.5 * (PI * x).cos();
    let collision_rate = |x: f64| 1e9 * (1.0 + 5.0 * x);
    let area = |x: f64| 1.0 + 3.0 * x * x;
    let heat_flux =
        |x: f64| 3.0 * density(x) * temperature(x) / collision_rate(x) * 4.5 * PI * (PI * x).sin();
    line.density = sample(&density);
    line.pressures[0] = sample(&|x| density(x) * temperature(x));
    line.collision_rate = Some(sample(&collision_rate));
    line.area = Some(sample(&area));
    let initial_pressure = line.pressures[0].clone();
    let closure = line.create_closure();
    line.advance(&closure, 1.0);
    let rates = line.evaluate(&closure);
    let expected_flux: Vec<f64> = faces.iter().map(|&x| heat_flux(x)).collect();
    assert!(compute_relative_difference(&rates.heat_fluxes[0], &expected_flux) < 1e-3);
    let expected_divergence = sample(&|x| {
        (area(x + 1e-6) * heat_flux(x + 1e-6) - area(x - 1e-6) * heat_flux(x - 1e-6)) / (2e-6 * area(x))
    });
    assert!(compute_relative_difference(&rates.divergences[0], &expected_divergence) < 5e-3);
    let cooling: Vec<f64> =
        initial_pressure.iter().zip(&line.pressures[0]).map(|(old, new)| old - new).collect();
    assert!(compute_relative_difference(&cooling, &expected_divergence) < 5e-3);
}
