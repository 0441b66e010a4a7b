//! The closure in a fluid, against linear theory and the kinetic solver.

use std::f64::consts::TAU;
use std::process::Command;

use landau::Units;
use landau::heat_flux::{Background, Closure, Coefficients, Ripple, Spectrum, coefficients, flags};
use landau::kinetic::{Device, solve};
use landau::network::ModelFile;
use landau::plasma::{Mode, Problem, find_landau_root, list_output_times, max_or_nan, relative_error};
use landau::tools::dataset::{DataSet, Recipe, Split, Sweep};
use landau::tools::fluid;
use landau::tools::train::{TrainingMonitor, train_model};
use nalgebra::Matrix4;
use num_complex::Complex64;

use crate::fluid_host::{Differences, Host, Method};

fn open_learned() -> Closure {
    Closure::from_file(&ModelFile::open("closure").unwrap(), Units::NORMALISED).unwrap()
}

fn parse_problem(modes: &str, t_end: f64) -> Problem {
    Problem::new(modes.split(' ').map(|mode| mode.parse().unwrap()).collect::<Vec<Mode>>(), t_end)
}

#[test]
fn weak_wave_decays_at_landau_rate() {
    for (k, start_time) in [(0.25, 40.0), (0.35, 30.0), (0.5, 20.0), (0.8, 9.0)] {
        // Samples an integer number of periods apart differ only by the decay, if ω is correct too.
        let root = find_landau_root(k).unwrap();
        let period = TAU / root.frequency;
        let times: Vec<f64> = (0..16).map(|i| start_time + period * f64::from(i) / 8.0).collect();
        let problem = Problem::new([Mode::new(k, 1e-4)], times[15]);
        let energy =
            fluid::run_problem(&Closure::linear(Units::NORMALISED), &problem, &times).unwrap().field_energy;
        let rate = (energy[..8].iter().sum::<f64>() / energy[8..].iter().sum::<f64>()).ln() / (2.0 * period);
        assert!((rate / root.damping_rate - 1.0).abs() < 1e-3, "k = {k}: {rate} for {}", root.damping_rate);
    }
}

#[test]
fn multiple_waves_match_kinetic_solver() {
    let times = list_output_times(40.0, 0.1).unwrap();
    let cases = [
        "0.31:0.12",
        "0.28:0.08 0.49:0.13:2",
        "0.3:0.12 0.6:0.16:1",
        "0.234:0.05 0.39:0.1:4 0.624:0.09:1 0.546:0.03",
    ];
    let errors = cases.map(|modes| {
        let problem = parse_problem(modes, 40.0);
        let run = fluid::run_problem(&open_learned(), &problem, &times).unwrap();
        assert!(run.flags.iter().all(|&flags| flags == 0), "{modes}");
        relative_error(&run.field_energy, &solve(&problem, 1e-3).unwrap().field_energy(&times))
    });
    assert!(
        errors.iter().all(|&error| error < 0.05) && errors.iter().sum::<f64>() < 4.0 * 0.01,
        "{errors:?}"
    );
}

#[test]
fn trapping_wave_matches_kinetic_solver_through_energy_minimum() {
    let problem = parse_problem("0.35:0.1", 40.0);
    let times = list_output_times(40.0, 0.1).unwrap();
    let actual = fluid::run_problem(&open_learned(), &problem, &times).unwrap().field_energy;
    let kinetic = solve(&problem, 1e-4).unwrap().field_energy(&times);
    let squares = actual.iter().zip(kinetic).map(|(a, b)| (a / b).log10().powi(2));
    assert!((squares.sum::<f64>() / times.len() as f64).sqrt() < 0.086);
}

#[test]
fn waves_beyond_trained_time_are_flagged_and_bounded() {
    let times = list_output_times(200.0, 0.5).unwrap();
    for modes in ["0.5:0.5", "0.2:0.45", "0.3:0.2 0.4:0.3:1"] {
        let run = fluid::run_problem(&open_learned(), &parse_problem(modes, 200.0), &times).unwrap();
        assert!(run.field_energy.iter().all(|&energy| energy < 1.05 * run.field_energy[0]), "{modes}");
        assert!(run.flags[119] & flags::EXTRAPOLATED == 0 && run.flags[122] & flags::EXTRAPOLATED != 0);
    }
}

#[test]
fn linear_closure_is_flagged_before_error_is_large() {
    let times = list_output_times(100.0, 0.2).unwrap();
    for (modes, is_weak) in [
        ("0.35:0.1", false),
        ("0.3:0.02", false),
        ("0.27:0.04", false),
        ("0.33:0.025 0.66:0.03:1", false),
        ("0.27:0.001", true),
        ("0.36:0.01", true),
        ("0.45:0.025", true),
    ] {
        let problem = parse_problem(modes, 100.0);
        let run = fluid::run_problem(&Closure::linear(Units::NORMALISED), &problem, &times).unwrap();
        let kinetic = solve(&problem, 5e-3).unwrap().field_energy(&times);
        let unflagged_count = run.flags.iter().take_while(|&&flags| flags == 0).count();
        let [unflagged_error, whole_error] = [unflagged_count, times.len()]
            .map(|count| relative_error(&run.field_energy[..count], &kinetic[..count]));
        assert!(unflagged_error < 0.1, "{modes}: {unflagged_error}");
        assert_eq!(unflagged_count == times.len(), is_weak, "{modes}");
        assert_eq!(whole_error < 0.1, is_weak, "{modes}: {whole_error}");
    }
}

/// The roots s of a mode in Debye units, when the host's differences multiply its own gradients by
/// `host_factor`, and the closure's ∂x q by `closure_factor`.
fn find_eigenvalues(k: f64, closure: &Coefficients, host_factor: f64, closure_factor: f64) -> [Complex64; 4] {
    let [nu, a, b] =
        [0, 1, 2].map(|i| closure_factor * (closure.heat_flux_gradient[i] + closure.correction[i]));
    let [by_theta, by_compression, by_h] = closure.h_rate;
    let force = host_factor * k * k;
    // The rows are ∂t of δn, ∂x u, θ and h.
    let rows = [
        [0.0, -host_factor, 0.0, 0.0],
        [force + 1.0 / host_factor, 0.0, force, 0.0],
        [0.0, -2.0 * host_factor - a, -nu, -b],
        [0.0, by_compression, by_theta, by_h],
    ];
    let schur = Matrix4::from(rows).try_schur(1e-12, 10_000).expect("the QR iteration converges");
    schur.complex_eigenvalues().into()
}

#[test]
fn max_rate_bounds_every_eigenvalue() {
    let linear = Closure::linear(Units::NORMALISED);
    let learned = open_learned();
    for k in (0..100).map(|i| 0.0101 * 1.09_f64.powi(i)) {
        let density = f64::min(0.5, 2.0 * k).into();
        let ripples = &[Ripple { wavenumber: k, density, pressure: density, ..Ripple::default() }];
        let spectrum =
            Spectrum { background: Background { density: 1.0, pressure: 1.0 }, drift: 0.0, ripples };
        for (closure, is_linear) in [(&linear, true), (&learned, false)] {
            let history = closure.start_from_spectrum(&spectrum).unwrap();
            for t in [0.0, 1.0, 3.0, 10.0, 20.0, 40.0, 60.0] {
                let mut mode = [Coefficients::default()];
                let max_rate = coefficients(&history, t, &[k], &mut mode).unwrap().max_rate;
                let roots: Vec<Complex64> = [1e-3, 0.1, 0.3, 0.6, 1.0]
                    .into_iter()
                    .flat_map(|factor| [(factor, factor), (factor, 1.0)])
                    .flat_map(|(host_factor, closure_factor)| {
                        find_eigenvalues(k, &mode[0], host_factor, closure_factor)
                    })
                    .collect();
                let growth_rate = max_or_nan(roots.iter().map(|s| s.re));
                assert!(!is_linear || growth_rate < 0.003, "k = {k}: {growth_rate}");
                let radius = max_or_nan(roots.iter().map(|s| s.norm()));
                assert!(
                    radius <= max_rate && max_rate < 4.0 * radius,
                    "k = {k}, t = {t}: {radius}, {max_rate}"
                );
            }
        }
    }
}

#[test]
fn documented_time_step_is_stable() {
    for differences in [Differences::Spectral, Differences::Centred] {
        for method in [Method::Rk3, Method::Rk4] {
            // The largest kλ_D is from 0.016, where ω_p sets the step, to 32.
            for fundamental in [0.002, 0.02, 0.1, 0.5, 4.0] {
                let modes: Vec<_> = (1..=8).map(|harmonic| (harmonic, 1e-8)).collect();
                let mut host = Host::new(differences, method, fundamental, &modes);
                host.start(&Closure::linear(Units::NORMALISED));
                let initial_norm = host.measure_perturbation();
                for _ in 0..200 {
                    let max_rate = host.get_report().max_rate;
                    host.take_step(2.0 / max_rate);
                }
                let growth = host.measure_perturbation() / initial_norm;
                assert!(growth < 1.2, "{differences:?}, {method:?}, k = {fundamental}: {growth}");
            }
        }
    }
}

/// W at `times` in a host that is heated by the factor `heating` at t = 10. If `restarts_history`, it starts
/// a linear history, and keeps h, whenever `BACKGROUND` is raised. Also returns the last flags.
fn run_heated(
    closure: &Closure,
    mode: Mode,
    heating: f64,
    restarts_history: bool,
    times: &[f64],
) -> (Vec<f64>, u8) {
    let mut host = Host::new(Differences::Spectral, Method::Rk4, mode.wavenumber, &[(1, mode.amplitude)]);
    host.start(closure);
    let mut energy = Vec::new();
    let mut is_heated = false;
    for &time in times {
        while time - host.time > 1e-9 {
            if host.time >= 10.0 && !std::mem::replace(&mut is_heated, true) {
                host.scale_pressure(heating);
            }
            if restarts_history && host.get_report().flags & flags::BACKGROUND != 0 {
                host.start(&Closure::linear(Units::NORMALISED));
            }
            host.take_step(f64::min(0.05, time - host.time));
        }
        energy.push(host.get_field_energy());
    }
    (energy, host.get_report().flags)
}

#[test]
fn restart_after_background_change_restores_landau_rate() {
    // A weak wave decays at the Landau rate of the new temperature, and the old history misses that rate.
    for (k, heating) in [(0.3, 1.5), (0.4, 0.7)] {
        let root = find_landau_root(k * f64::sqrt(heating)).unwrap();
        let period = TAU / root.frequency;
        let times: Vec<f64> = (0..16).map(|i| 45.0 + period * f64::from(i) / 8.0).collect();
        for closure in [Closure::linear(Units::NORMALISED), open_learned()] {
            let [(error, new_flags), (stale_error, stale_flags)] = [true, false].map(|restarts_history| {
                let (energy, flags) =
                    run_heated(&closure, Mode::new(k, 1e-4), heating, restarts_history, &times);
                let decay = energy[..8].iter().sum::<f64>() / energy[8..].iter().sum::<f64>();
                ((decay.ln() / (2.0 * period * root.damping_rate) - 1.0).abs(), flags)
            });
            assert!(error < 1e-3 && new_flags == 0, "k = {k}: {error}, flags {new_flags}");
            assert!(stale_error > 0.05 && stale_flags & flags::BACKGROUND != 0, "k = {k}: {stale_error}");
        }
    }
    // The heat from a strong wave's own damping causes no restart, so the learned correction stays.
    let mode = Mode::new(0.35, 0.1);
    let times = list_output_times(40.0, 0.1).unwrap();
    let (energy, last_flags) = run_heated(&open_learned(), mode, 1.0, true, &times);
    let error =
        relative_error(&energy, &solve(&Problem::new([mode], 40.0), 1e-3).unwrap().field_energy(&times));
    assert!(error < 0.004 && last_flags == 0, "{error}, flags {last_flags}");
    // A restart discards the correction. The flags say so if the wave is still strong.
    assert_eq!(
        run_heated(&open_learned(), Mode::new(0.3, 0.15), 1.5, true, &[11.0]).1,
        flags::LARGE_AMPLITUDE
    );
}

#[test]
#[ignore = "needs build/landau-fluid: `make test-fluid` builds it and runs this test"]
fn cpp_fluid_matches_rust_fluid() {
    // Each case has a grid that both solvers choose, and an output step below both of their stable steps.
    for (closure_name, modes, temperature, is_travelling) in [
        ("linear", "0.25:0.05", 1.0, false),
        ("linear", "0.02:0.01", 1.0, false),
        ("learned", "0.2:0.3", 1.0, false),
        ("learned", "0.3:0.12 0.4:0.2:1", 1.0, false),
        ("learned", "0.25:0.6", 0.7, false),
        ("learned", "-0.25:0.1:2", 0.8, true),
    ] {
        let mut problem = Problem { temperature, ..parse_problem(modes, 20.0) };
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/build/landau-fluid"));
        command.args(["--closure", closure_name, "--t-end=20", "--output-step=0.02", "--diagnostics"]);
        command.arg(format!("--temperature={temperature}"));
        command.args(modes.split(' ').map(|mode| format!("--mode={mode}")));
        if is_travelling {
            problem.wave = landau::plasma::Wave::Travelling;
            command.arg("--travelling");
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let table = String::from_utf8(output.stdout).unwrap();
        let [times, energy, cpp_flags] = [0, 1, 3].map(|column| {
            let cells = table.lines().skip(1).map(|row| row.split(',').nth(column).unwrap());
            cells.map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>()
        });
        assert_eq!(times.len(), 1001);

        let closure =
            if closure_name == "linear" { Closure::linear(Units::NORMALISED) } else { open_learned() };
        let run = fluid::run_problem(&closure, &problem, &times).unwrap();
        let difference = relative_error(&energy, &run.field_energy);
        assert!(difference < 1e-10, "{modes}: {difference:e}");
        assert!(run.flags.iter().map(|&flags| f64::from(flags)).eq(cpp_flags), "{modes}");
    }
}

#[test]
fn trained_closure_halves_error_of_linear_closure() {
    let recipe = Recipe::parse(
        r#"name = "small"
        tolerance = 0.1
        problem = { kind = "spectrum", wavenumber = [0.3, 0.6], max_amplitude = 0.3, max_displacement = 1, t_end = 20 }
        data = { training_runs = 120, test_runs = 12, output_step = 0.4, tolerance = 1e-2 }
        network = { depth = 2, width = 32, activation = "silu", rank = 12 }
        training = { steps = 300 }"#,
    )
    .unwrap();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("data.h5");
    let sweep = Sweep::new(&recipe, &path);
    sweep.run(&sweep.list_runs(), &Device::Cpu, || ()).unwrap();
    sweep.merge().unwrap();
    let data = DataSet::open(&path, &recipe).unwrap();
    let trained =
        train_model(&recipe, &data, TrainingMonitor::default()).unwrap().metadata.test_error.unwrap().mean;

    let linear_error = |run: usize| {
        let problem = recipe.build_problem(Split::Test, run);
        let actual = fluid::run_problem(&Closure::linear(Units::NORMALISED), &problem, &data.times).unwrap();
        relative_error(&actual.field_energy, &solve(&problem, 1e-2).unwrap().field_energy(&data.times))
    };
    let linear = (0..12).map(linear_error).sum::<f64>() / 12.0;
    assert!(trained < 0.5 * linear, "{trained} against {linear}");
}
