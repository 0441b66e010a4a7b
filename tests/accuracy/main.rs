//! The built-in wave models against kinetic runs outside their training sets. `--nocapture` prints the figures.
#![cfg(feature = "tools")]

#[path = "../common/mod.rs"]
mod common;
mod reference;

use std::f64::consts::TAU;

use common::{compute_energy_ratio, compute_mean_and_max, create_wave, open_model};
use landau::kinetic::solve;
use landau::plasma::{Mode, Problem, Wave, list_output_times, max_or_nan, relative_error, root_mean_square};
use landau::{Case, Engine, Model};
use reference::{DAMPING, OldWaveCase, ReferenceRun, Subject, TRAVELLING, list_sample_times};

fn compute_ranks(values: &[f64]) -> Vec<f64> {
    values
        .iter()
        .map(|a| values.iter().map(|b| f64::from(u8::from(b < a) + u8::from(b <= a)) / 2.0).sum())
        .collect()
}

fn compute_rank_correlation(a: &[f64], b: &[f64]) -> f64 {
    let centre_ranks =
        |values| compute_ranks(values).iter().map(|rank| rank - a.len() as f64 / 2.0).collect::<Vec<_>>();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let a = centre_ranks(a);
    let b = centre_ranks(b);
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

/// The relative error of the model's mean ω over one period of the kinetic run.
fn measure_frequency_error(model: &Model, mode: Mode, [start, end]: [f64; 2]) -> f64 {
    let query_frequency = |j: u8| {
        let age = start + (end - start) * (f64::from(j) + 0.5) / 8.0;
        model.damping(create_wave(mode.wavenumber, mode.amplitude, age)).unwrap().frequency
    };
    let mean = (0..8).map(query_frequency).sum::<f64>() / 8.0;
    (mean * (end - start) / TAU - 1.0).abs()
}

/// Limits on a model's errors, each at most twice its figure in `docs/damping.md`. Pairs are (mean, worst).
struct ErrorLimits {
    field_energy: (f64, f64),
    log_energy: (f64, f64),
    frequency: f64,
}

fn check_against_held_out_runs(subject: Subject, limits: ErrorLimits) {
    let name = subject.name;
    let model = open_model(name, Engine::Table);
    let times = list_sample_times();
    let measure_errors = |run: &ReferenceRun| {
        let Mode { wavenumber, amplitude, .. } = run.mode;
        let predicted = model.predict(Case { temperature: 1.0, wavenumber, amplitude }, &times).unwrap();
        let resolved =
            times.iter().zip(&run.log_energy).filter(|&(_, &log_energy)| log_energy > 1e-6_f64.ln());
        let log_errors = resolved.map(|(&t, log_energy)| {
            compute_energy_ratio(&model, create_wave(wavenumber, amplitude, t)).ln() - log_energy
        });
        let row = [
            relative_error(&predicted, &run.field_energy),
            root_mean_square(log_errors),
            run.linear_error,
            model.damping(create_wave(wavenumber, amplitude, 0.0)).unwrap().kinetic_score,
        ];
        assert!(row.iter().all(|value| value.is_finite()), "{}: {row:?}", run.mode);
        row
    };
    let runs = subject.read_runs();
    let rows: Vec<[f64; 4]> = runs.iter().map(measure_errors).collect();
    let weak_runs = runs.iter().filter(|run| run.mode.amplitude <= 0.15 * subject.amplitude_factor);
    let periods = weak_runs.flat_map(|run| run.periods.iter().map(|&period| (run.mode, period)));
    let [energy, log_energy, linear_error, score] =
        [0, 1, 2, 3].map(|c| rows.iter().map(|row| row[c]).collect::<Vec<_>>());
    let correlation = compute_rank_correlation(&score, &linear_error);
    let [energy, log_energy] = [energy, log_energy].map(compute_mean_and_max);
    let frequency = max_or_nan(periods.map(|(mode, period)| measure_frequency_error(&model, mode, period)));
    println!(
        "{name} (mean, worst): W {energy:.5?}, ln U {log_energy:.4?}; ω {frequency:.4}; score {correlation:.5}"
    );
    assert!(energy.0 <= limits.field_energy.0 && energy.1 <= limits.field_energy.1);
    assert!(log_energy.0 <= limits.log_energy.0 && log_energy.1 <= limits.log_energy.1);
    assert!(frequency <= limits.frequency);
    assert!(correlation >= 0.999);
}

#[test]
fn damping_matches_held_out_runs() {
    let limits = ErrorLimits { field_energy: (1.5e-3, 7e-3), log_energy: (0.009, 0.02), frequency: 0.01 };
    check_against_held_out_runs(DAMPING, limits);
}

#[test]
fn travelling_matches_held_out_runs() {
    // At minima of U the period changes within one oscillation, which the smoothed ω does not resolve.
    let limits = ErrorLimits { field_energy: (8e-4, 5e-3), log_energy: (0.011, 0.02), frequency: 0.03 };
    check_against_held_out_runs(TRAVELLING, limits);
}

#[test]
fn old_wave_energy_matches_kinetic_runs() {
    let model = open_model("damping", Engine::Table);
    let cases = OldWaveCase::list_all();
    let compare_energy = |(case, kinetic): (&OldWaveCase, f64)| {
        let Mode { wavenumber, amplitude, .. } = case.mode;
        let actual = case.average_over_ages(|_, age| {
            compute_energy_ratio(&model, create_wave(wavenumber, amplitude, age))
        });
        (actual / kinetic, kinetic)
    };
    let results: Vec<_> = cases.iter().zip(OldWaveCase::read_energy_ratios()).map(compare_energy).collect();
    assert_eq!(results.len(), cases.len());
    let mut factors = Vec::new();
    for (case, &(ratio, kinetic)) in cases.iter().zip(&results) {
        if kinetic > 0.01 {
            let factor = ratio.ln().abs().exp();
            assert!(factor <= 1.26, "{case:?}: {ratio} times the kinetic {kinetic}");
            factors.push(factor);
        } else {
            assert!(
                ratio * kinetic < 0.02,
                "{case:?} should be fully damped, but U/U0 = {}",
                ratio * kinetic
            );
        }
    }
    let trapped_count = factors.len();
    let (mean, worst) = compute_mean_and_max(factors);
    println!(
        "{trapped_count} trapped waves, off by a factor of {mean:.2} (mean), {worst:.2} (worst); weak wave {:.2?}",
        results[41]
    );
    assert!(trapped_count >= 20 && mean <= 1.08);
    assert!((results[41].0 - 1.0).abs() <= 0.2);
}

#[test]
fn linear_field_energy_matches_kinetic_runs_at_any_wavenumber() {
    for (name, kind) in [("damping", Wave::Standing), ("travelling", Wave::Travelling)] {
        let model = open_model(name, Engine::Table);
        for k in [0.01_f64, 0.1, 0.195, 0.3, 0.7, 1.02, 2.0, 10.0, 45.0, 300.0] {
            let t_end = 100.0 / (10.0 * k * k).clamp(1.0, 10.0 * k.max(0.1));
            let times = list_output_times(t_end, t_end / 500.0).unwrap();
            let problem = Problem { wave: kind, ..Problem::new([Mode::new(k, 1e-7)], t_end) };
            let kinetic = solve(&problem, 1e-5).unwrap().field_energy(&times);
            let mut actual = vec![0.0; times.len()];
            let flags = model
                .predict_into(
                    &[Case { temperature: 1.0, wavenumber: k, amplitude: 1e-7 }],
                    &times,
                    &mut actual,
                )
                .unwrap();
            let error = relative_error(&actual, &kinetic);
            assert!(error < 2e-3 && flags == 0, "{name} at k = {k}: error {error}, flags {flags}");
        }
    }
}
