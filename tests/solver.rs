//! The kinetic solver, against Gkeyll, linear theory and its own invariants.

#![cfg(feature = "tools")]

#[path = "solver/forced.rs"]
mod forced;
#[path = "data/gkeyll/mod.rs"]
mod gkeyll;

use std::f64::consts::{PI, TAU};

use landau::Error;
use landau::kinetic::{Device, Grid, Precision, Solution, solve};
use landau::plasma::{Mode, Problem, Wave, find_landau_root, list_output_times, max_or_nan, relative_error};
use num_complex::Complex64;

fn create_wave(k: f64, amplitude: f64, t_end: f64) -> Problem {
    Problem::new([Mode::new(k, amplitude)], t_end)
}

fn run_on_grid(problem: &Problem, nx: usize, nv: usize, steps: usize) -> Solution {
    Device::Cpu.run(problem, Grid { nx, nv, v_max: 9.0, steps, precision: Precision::Double }).unwrap()
}

fn sample_energy(solution: &Solution, t_end: f64) -> Vec<f64> {
    solution.field_energy(&list_output_times(t_end, 0.1).unwrap())
}

/// δn(t)/δn(0) of a weak wave at T = 1, at steps of `h`, from the Volterra equation of linear theory:
/// n(t) = (1 − iut k) exp(−k²t²/2) − ∫ s exp(−k²s²/2) n(t − s) ds, for a drift of u δn.
fn solve_linear_response(k: f64, drift: f64, h: f64, count: usize) -> Vec<Complex64> {
    let mixed = |j: usize| (-0.5 * (k * h * j as f64).powi(2)).exp();
    let kernel: Vec<f64> = (0..count).map(|j| h * h * j as f64 * mixed(j)).collect();
    let mut n = vec![Complex64::ONE];
    for j in 1..count {
        let memory: Complex64 = (1..j).map(|s| kernel[s] * n[j - s]).sum();
        n.push(Complex64::new(1.0, -drift * k * h * j as f64) * mixed(j) - memory - 0.5 * kernel[j] * n[0]);
    }
    n
}

#[test]
fn matches_every_gkeyll_curve() {
    for curve in gkeyll::curves() {
        let finest = if curve.name.starts_with("single") { 1e-6 } else { 1e-4 };
        for tolerance in [1e-2, 1e-3, finest] {
            let actual = solve(&curve.problem, tolerance).unwrap().field_energy(&curve.times);
            let error = relative_error(&actual, &curve.energy);
            assert!(error <= tolerance + curve.own_error, "{} at {tolerance:e}: {error:e}", curve.name);
        }
    }
}

#[test]
fn conserves_mass_momentum_and_energy() {
    let modes = [Mode::new(0.4, 0.2), Mode { wavenumber: 0.8, amplitude: 0.1, phase: 1.0 }];
    for wave in [Wave::Standing, Wave::Travelling] {
        let solution = solve(&Problem { wave, temperature: 1.3, ..Problem::new(modes, 20.0) }, 1e-6).unwrap();
        let totals = |step: usize| {
            let m = solution.moments(step);
            let (flux, field) = (&m.density * &m.velocity, &m.field * &m.field);
            [m.density, flux.clone(), m.pressure + flux * m.velocity + &field, field]
                .map(|x| x.mean().unwrap())
        };
        let [mass, momentum, energy, field] = totals(0);
        assert!((mass - 1.0).abs() < 1e-10, "the grid holds the whole Maxwellian");
        for step in 0..=solution.grid.steps {
            let now = totals(step);
            assert!((now[0] - mass).abs() < 1e-13, "mass {}", now[0]);
            assert!((now[1] - momentum).abs() < 1e-7, "momentum {} {momentum}", now[1]);
            assert!((now[2] - energy).abs() < 1e-5 * field, "energy {} {energy}", now[2]);
        }
        assert!(totals(solution.grid.steps)[3] < 0.2 * field, "the electrons took the field's energy");
    }
}

#[test]
fn a_weak_wave_decays_at_the_landau_root() {
    for (k, t) in [(0.3, 40.0), (0.35, 35.0), (0.5, 25.0)] {
        // Prony's method: a damped cosine obeys E₂ = 2 exp(−γ) cos ω E₁ − exp(−2γ) E₀ at unit steps.
        let e = solve(&create_wave(k, 1e-9, t + 3.0), 1e-9)
            .unwrap()
            .field_mode(1, &[t, t + 1.0, t + 2.0, t + 3.0]);
        let e: Vec<f64> = e.iter().map(|e| e.im).collect();
        let decay = (e[1] * e[3] - e[2] * e[2]) / (e[0] * e[2] - e[1] * e[1]);
        let cosine = (e[1] * e[2] - e[0] * e[3]) / (e[1] * e[1] - e[0] * e[2]) / (2.0 * decay.sqrt());
        let root = find_landau_root(k).unwrap();
        assert!((-0.5 * decay.ln() - root.damping_rate).abs() < 1e-6, "γ at {k}: {}", -0.5 * decay.ln());
        assert!((cosine.acos() - root.frequency).abs() < 1e-6, "ω at {k}: {}", cosine.acos());
    }
}

#[test]
fn weak_standing_and_travelling_waves_follow_linear_theory() {
    let times = list_output_times(20.0, 0.004).unwrap();
    for (k, kind) in [(0.3, Wave::Standing), (0.3, Wave::Travelling), (0.6, Wave::Travelling)] {
        let drift = if kind == Wave::Travelling { find_landau_root(k).unwrap().frequency / k } else { 0.0 };
        let expected = solve_linear_response(k, drift, 0.004, times.len());
        let actual =
            solve(&Problem { wave: kind, ..create_wave(k, 1e-8, 20.0) }, 1e-6).unwrap().field_mode(1, &times);
        let max_error = max_or_nan(actual.iter().zip(expected).map(|(e, n)| (e / actual[0] - n).norm()));
        assert!(max_error < 3e-5, "{kind:?} at {k}: {max_error:e}");
    }
}

#[test]
fn two_beams_grow_at_the_two_stream_rate() {
    let solution = solve(&Problem { beam_speed: 2.4, ..create_wave(0.2, 1e-12, 70.0) }, 1e-6).unwrap();
    let w = solution.field_energy(&[60.0, 70.0]);
    let rate = (w[1] / w[0]).ln() / 20.0;
    assert!((rate - 0.225_844).abs() < 2e-6, "{rate}");
}

#[test]
fn is_of_fourth_order_in_time() {
    let curve = |steps| sample_energy(&run_on_grid(&create_wave(0.5, 0.1, 10.0), 32, 256, steps), 10.0);
    let exact = curve(640);
    let errors = [20, 40, 80].map(|steps| relative_error(&curve(steps), &exact));
    for pair in errors.windows(2) {
        assert!(((pair[0] / pair[1]).log2() - 4.0).abs() < 0.3, "{errors:?}");
    }
}

#[test]
fn decayed_wave_has_no_recurrence() {
    for (k, tolerance) in [(0.5, 1e-2), (0.5, 1e-6), (1.0, 1e-4)] {
        let solution = solve(&create_wave(k, 1e-4, 400.0), tolerance).unwrap();
        let recurrence = PI * solution.grid.nv as f64 / (k * solution.grid.v_max);
        assert!(recurrence < 350.0, "the run must pass its grid's recurrence, at t = {recurrence}");
        let w = sample_energy(&solution, 400.0);
        // A recurrence would bring back a large fraction of E. What is left comes from the ends of the v axis.
        let late = max_or_nan(w[1600..].iter().copied());
        assert!(late < (0.01 * tolerance).powi(2) * w[0], "k = {k} at {tolerance:e}: {:e}", late / w[0]);
    }
}

#[test]
fn the_true_error_is_within_the_tolerance() {
    let pair = [Mode::new(0.3, 0.06), Mode { wavenumber: 0.45, amplitude: 0.03, phase: 2.0 }];
    for (problem, tolerances) in [
        (create_wave(0.35, 0.05, 20.0), [1e-2, 1e-6, 1e-9]),
        (create_wave(0.05, 0.05, 40.0), [1e-2, 1e-4, 1e-5]),
        // Long waves amplify rounding.
        (create_wave(0.01, 1e-3, 50.0), [1e-3, 1e-4, 3e-5]),
        (create_wave(1e-3, 1e-4, 50.0), [1e-2, 1e-3, 1e-4]),
        (create_wave(1e-5, 2e-6, 20.0), [1e-1, 1e-3, 1e-6]),
        (create_wave(0.215, 0.016, 70.0), [1e-2, 1e-3, 6e-5]),
        (Problem { wave: Wave::Travelling, ..create_wave(0.215, 0.0545, 38.0) }, [1e-2, 1e-3, 1e-4]),
        (create_wave(0.3, 0.002, 150.0), [1e-2, 1e-3, 1e-4]),
        (Problem { temperature: 0.7, ..Problem::new(pair, 25.0) }, [1e-2, 1e-3, 1e-5]),
        (Problem { wave: Wave::Travelling, ..create_wave(0.4, 0.1, 30.0) }, [1e-2, 1e-3, 1e-4]),
    ] {
        let solutions = tolerances.map(|tolerance| solve(&problem, tolerance).unwrap());
        let Grid { nx, nv, steps, .. } = solutions[2].grid;
        let v_max = 1.2 * solutions[2].grid.v_max;
        let fine = Grid { nx: 2 * nx, nv: 2 * nv, v_max, steps: 2 * steps, precision: Precision::Double };
        let exact = sample_energy(&Device::Cpu.run(&problem, fine).unwrap(), problem.t_end);
        for (solution, tolerance) in solutions.iter().zip(tolerances) {
            let error = relative_error(&sample_energy(solution, problem.t_end), &exact);
            assert!(error <= tolerance, "{problem:?} at {tolerance:e}: {error:e}");
        }
    }
}

#[test]
fn late_trapped_wave_is_refined_past_false_convergence() {
    let problem = create_wave(0.28, 0.002, 580.0);
    // 24 × 384 and 32 × 512 points agree to 1e-2 here, yet both are off by over 3e-2.
    let fine = Grid { nx: 64, nv: 3072, v_max: 6.5, steps: 1400, precision: Precision::Single };
    let exact = sample_energy(&Device::Cpu.run(&problem, fine).unwrap(), 580.0);
    let error = relative_error(&sample_energy(&solve(&problem, 2.5e-2).unwrap(), 580.0), &exact);
    assert!(error <= 2.5e-2, "{error:e}");
}

#[test]
fn any_output_step_is_as_accurate() {
    let problem = create_wave(0.35, 0.05, 20.0);
    // The reference has a step of its own at each of the paper's times.
    let (exact, solution) = (run_on_grid(&problem, 16, 192, 10_000), solve(&problem, 1e-5).unwrap());
    for step in [0.002, 0.134, 3.0] {
        let times = list_output_times(20.0, step).unwrap();
        let direct =
            |t: &f64| exact.moments((t / 0.002).round() as usize).field.mapv(|e| e * e).mean().unwrap();
        let expected: Vec<f64> = times.iter().map(|t| direct(t) * TAU / 0.35).collect();
        assert!(relative_error(&solution.field_energy(&times), &expected) < 1e-5, "{step}");
    }
}

#[test]
fn a_shift_in_x_or_a_change_of_units_changes_nothing() {
    let reference = sample_energy(&run_on_grid(&create_wave(0.4, 0.2, 15.0), 64, 256, 40), 15.0);
    // With a phase the run cannot use the symmetry, so this compares the two layouts.
    let shifted = Problem::new([Mode { wavenumber: 0.4, amplitude: 0.2, phase: 1.0 }], 15.0);
    assert!(relative_error(&sample_energy(&run_on_grid(&shifted, 64, 256, 40), 15.0), &reference) < 1e-9);
    // Four times T doubles λ_D and E, and this box holds three wavelengths.
    let hot = Problem { temperature: 4.0, length: Some(3.0 * TAU / 0.2), ..create_wave(0.2, 0.2, 15.0) };
    let scaled: Vec<f64> =
        sample_energy(&run_on_grid(&hot, 64, 256, 40), 15.0).iter().map(|w| w / 24.0).collect();
    assert!(relative_error(&scaled, &reference) < 1e-12);
}

#[test]
fn refuses_unreachable_tolerance_and_invalid_input() {
    let get_error = |problem: Problem, tolerance: f64| solve(&problem, tolerance).err().unwrap();
    let error = get_error(create_wave(0.3, 0.15, 1e5), 1e-10);
    assert!(matches!(error, Error::Tolerance(_)) && error.to_string().contains("loosen"), "{error}");
    for tolerance in [0.0, 1e-15, 1.0, f64::NAN] {
        assert!(get_error(create_wave(0.3, 0.1, 1.0), tolerance).to_string().contains("tolerance must be"));
    }
    let negative = Problem::new([Mode::new(0.3, 0.8), Mode::new(0.9, 0.8)], 1.0);
    assert!(get_error(negative, 1e-3).to_string().contains("density negative"));
}
