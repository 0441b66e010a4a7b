//! The learned closure in a whole fluid, against the kinetic solver.
//!
//! The ignored tests print the figures of docs/learned-line-closure.md. `make bench-learned-line` and
//! `make test-learned-stability` run them.

use std::collections::BTreeMap;
use std::time::Instant;

use landau::heat_flux::Closure;
use landau::heat_flux::line::flags::EXTRAPOLATED;
use landau::kinetic::{Device, Snapshot, Solution, solve};
use landau::network::{ErrorSummary, ModelFile};
use landau::plasma::{Mode, Problem, list_output_times, relative_error};
use landau::tools::check::compare_line_run;
use landau::tools::dataset::line::{RunKind, SCORED_TIME, solve_problem};
use landau::tools::dataset::{Recipe, Split, sample_problem};
use landau::tools::fluid::run_problem;
use landau::tools::line_fluid::{
    LineCase, LineFluid, compare_with_solution, compute_field_energy, sample_snapshot,
};
use rand::RngExt;
use rayon::prelude::*;

use crate::fixture::{LEARNED_MODEL, create_rng};

/// An undamped wave keeps its W, and sampling leaves a scatter of this size about that.
const MAX_LATE_RATIO: f64 = 1.02;
/// No data set or `landau check` draws from this stream.
const FRESH_STREAM: u32 = 100;

fn sample_fresh_problem(index: usize, t_end: f64) -> Problem {
    Problem { t_end, ..sample_problem(&LEARNED_MODEL.metadata.problem, 0, FRESH_STREAM, index) }
}

/// The solution on twice the training runs' grid.
fn solve_reference(problem: &Problem) -> Solution {
    solve_problem(&Device::Cpu, problem, Some(f64::INFINITY)).unwrap()
}

/// The errors in W and in (n, u, T), of the learned closure and then of the linear one, and whether the first
/// flagged.
fn measure_errors(problem: &Problem, solution: &Solution) -> ([f64; 4], bool) {
    let times = list_output_times(problem.t_end, 0.5).unwrap();
    let case = LineCase::new(problem, solution);
    let initial = sample_snapshot(solution, 0.0, case.list_positions());
    let [(learned, flags), (linear, _)] = [Some(&*LEARNED_MODEL), None].map(|model| {
        let mut fluid = LineFluid::new(model, &case, &initial).unwrap();
        let (energies, moment_error) = compare_with_solution(&mut fluid, solution, &times).unwrap();
        ([relative_error(&energies, &solution.field_energy(&times)), moment_error], fluid.flags)
    });
    ([learned[0], learned[1], linear[0], linear[1]], flags & EXTRAPOLATED != 0)
}

/// W of the fluid over the solution's box, on `cell_count` cells.
fn run_fluid(problem: &Problem, solution: &Solution, cell_count: usize, times: &[f64]) -> Vec<f64> {
    let case = LineCase::new(problem, solution);
    let initial = sample_snapshot(solution, 0.0, case.list_cell_centres(cell_count));
    compute_field_energy(Some(&LEARNED_MODEL), &case, &initial, times).unwrap()
}

fn format_summary(errors: impl Iterator<Item = f64>) -> String {
    let summary = ErrorSummary::from_errors(&errors.collect::<Vec<_>>()).unwrap();
    format!("{:.4}; {:.3}", summary.mean, summary.worst)
}

#[test]
fn trapping_is_far_closer_to_kinetic_than_linear_theory() {
    let problem = Problem::new([Mode::new(0.32, 0.07)], SCORED_TIME);
    let ([energy, moments, linear_energy, linear_moments], _) =
        measure_errors(&problem, &solve_reference(&problem));
    assert!(energy < 0.08 && energy < 0.2 * linear_energy, "{energy} and {linear_energy}");
    assert!(moments < 0.1 && moments < 0.3 * linear_moments, "{moments} and {linear_moments}");
}

#[test]
fn field_energy_converges_with_the_grid() {
    let problem = Problem::new([Mode::new(0.35, 0.1)], 30.0);
    let solution = solve(&problem, 0.01).unwrap();
    let times = list_output_times(problem.t_end, 0.5).unwrap();
    let curves = [16, 32, 64, 128].map(|cell_count| run_fluid(&problem, &solution, cell_count, &times));
    let changes: Vec<_> = curves.array_windows().map(|[coarse, fine]| relative_error(coarse, fine)).collect();
    assert!(
        changes[1] < 0.5 * changes[0] && changes[2] < 0.5 * changes[1] && changes[2] < 2e-3,
        "{changes:?}"
    );
}

/// Runs random case `index` to t = 500. A third are up to 4 times as strong as the trained range, and another third
/// up to 3 times as long or short. Returns the late mean of W over its early maximum, and whether the closure faded.
fn run_random_case(index: usize) -> (f64, bool) {
    let problem = sample_fresh_problem(index, 1.0);
    let solution = solve_problem(&Device::Cpu, &problem, None).unwrap();
    let mut case = LineCase::new(&problem, &solution);
    let cell_count = if case.period < 32.0 { 32 } else { 64 };
    let Snapshot { mut density, mut velocity, mut pressure, .. } =
        sample_snapshot(&solution, 0.0, case.list_cell_centres(cell_count));
    let factor = create_rng(index as u64).random_range(0.0..1.0);
    // A strong run's density nearly doubles already.
    let max_strength: f64 = if RunKind::from_index(index) == RunKind::StrongStanding { 1.5 } else { 4.0 };
    let strength = if index % 3 == 1 { max_strength.powf(factor) } else { 1.0 };
    let stretch = if index % 3 == 2 { 3.0_f64.powf(2.0 * factor - 1.0) } else { 1.0 };
    density.iter_mut().chain(&mut pressure).for_each(|value| *value = value.powf(strength));
    velocity.iter_mut().for_each(|value| *value *= strength);
    case.period *= stretch;
    for drive in &mut case.drives {
        drive.amplitude *= strength;
        drive.wavenumber /= stretch;
    }
    let initial = Snapshot { positions: case.list_cell_centres(cell_count), density, velocity, pressure };
    let mut fluid = LineFluid::new(Some(&LEARNED_MODEL), &case, &initial).unwrap();
    let mut energies = Vec::new();
    for time in list_output_times(500.0, 0.7).unwrap() {
        // The closure rejects any value that is not finite and positive.
        if let Err(error) = fluid.advance_to(time) {
            println!("case {index} failed before t = {time}: {error}");
            return (f64::INFINITY, true);
        }
        energies.push(fluid.compute_field_energy());
    }
    let early_max = energies[..100].iter().copied().fold(0.0, f64::max);
    (energies.iter().rev().take(100).sum::<f64>() / 100.0 / early_max, fluid.flags & EXTRAPOLATED != 0)
}

fn assert_random_cases_are_stable(indices: std::ops::Range<usize>) {
    let count = indices.len();
    let results: Vec<_> = indices.into_par_iter().map(run_random_case).collect();
    let faded_count = results.iter().filter(|(_, has_faded)| *has_faded).count();
    println!(
        "{count} runs, {faded_count} flagged; late W over early: {}",
        format_summary(results.iter().map(|result| result.0))
    );
    let failures: Vec<_> = results
        .iter()
        .enumerate()
        .filter(|(_, (ratio, _))| ratio.is_nan() || *ratio > MAX_LATE_RATIO)
        .collect();
    assert!(failures.is_empty(), "{failures:?}");
}

#[test]
fn long_runs_stay_finite_and_do_not_grow() {
    assert_random_cases_are_stable(0..16);
}

#[test]
#[ignore = "takes minutes"]
fn report_stability() {
    // The limits of the fade were chosen on cases below 2,000.
    assert_random_cases_are_stable(2000..3000);
}

#[test]
#[ignore = "takes a minute"]
fn report_errors_by_kind() {
    let measure_case = |index| {
        let problem = sample_fresh_problem(index, SCORED_TIME);
        (RunKind::from_index(index), measure_errors(&problem, &solve_reference(&problem)))
    };
    let mut rows = BTreeMap::<String, Vec<([f64; 4], bool)>>::new();
    for (kind, errors) in (0..192).into_par_iter().map(measure_case).collect::<Vec<_>>() {
        rows.entry(format!("{kind:?}")).or_default().push(errors);
        if !matches!(kind, RunKind::StrongStanding | RunKind::SingleWave) {
            rows.entry("the six families".into()).or_default().push(errors);
        }
    }
    for (name, errors) in &rows {
        let columns = [0, 1, 2, 3].map(|column| format_summary(errors.iter().map(|run| run.0[column])));
        let flagged_count = errors.iter().filter(|run| run.1).count();
        println!("| {name} | {} | {} | {flagged_count} |", errors.len(), columns.join(" | "));
    }
    let sum_column = |column: usize| rows["the six families"].iter().map(|run| run.0[column]).sum::<f64>();
    assert!(sum_column(0) < 0.25 * sum_column(2));
}

#[test]
#[ignore = "takes half a minute"]
fn report_late_field_energy() {
    let times: Vec<_> = (0..=200).map(|index| 150.0 + 0.25 * f64::from(index)).collect();
    for wavenumber in [0.25, 0.3, 0.35, 0.4] {
        let measure_ratio = |amplitude: f64| {
            let problem = Problem::new([Mode::new(wavenumber, amplitude)], 200.0);
            let solution = solve_reference(&problem);
            let kinetic: f64 = solution.field_energy(&times).iter().sum();
            let ratio = run_fluid(&problem, &solution, 32, &times).iter().sum::<f64>() / kinetic;
            assert!(ratio.is_finite());
            format!("{ratio:.2} ({:.0e})", kinetic / times.len() as f64 / solution.field_energy(&[0.0])[0])
        };
        let ratios: Vec<_> =
            [1e-5, 0.001, 0.005, 0.02, 0.05, 0.1, 0.15].into_par_iter().map(measure_ratio).collect();
        println!("| {wavenumber} | {} |", ratios.join(" | "));
    }
}

#[test]
#[ignore = "takes half a minute"]
fn report_ripple_closure_states() {
    let recipe = Recipe::parse(&ModelFile::open("closure").unwrap().metadata.recipe).unwrap();
    let ripple = Closure::learned(&landau::Model::open("closure", Default::default()).unwrap()).unwrap();
    let measure_state = |index| {
        let problem = recipe.build_problem(Split::Test, index);
        let line = compare_line_run(
            Some(&LEARNED_MODEL),
            &problem,
            &solve(&problem, recipe.data.tolerance).unwrap(),
        )
        .unwrap();
        let ripple_energy = run_problem(&ripple, &problem, &line.times).unwrap().field_energy;
        [line.compute_error(), relative_error(&ripple_energy, &line.kinetic)]
    };
    let errors: Vec<_> = (0..60).into_par_iter().map(measure_state).collect();
    let [line, ripple] = [0, 1].map(|column| format_summary(errors.iter().map(|state| state[column])));
    println!("line-closure {line}, ripple closure {ripple}");
    assert!(errors.iter().flatten().all(|&error| error < 1.0));
}

#[test]
#[ignore = "is timed"]
fn report_whole_runs() {
    let five_modes = [(0.4, 0.1), (0.35, 0.05), (0.25, 0.025), (0.5, 0.25), (0.7, 0.5)];
    let mut cases = vec![(vec![(0.35, 0.1)], 1.0, 32), (vec![(0.3, 0.08), (0.45, 0.1)], 1.0, 64)];
    cases.extend([0.5, 0.75, 1.0, 1.25, 1.5].map(|temperature| (five_modes.to_vec(), temperature, 256)));
    for (modes, temperature, cell_count) in cases {
        // In Debye units, T only scales the wavenumbers.
        let create_mode = |&(k, amplitude): &(f64, f64)| Mode::new(k * f64::sqrt(temperature), amplitude);
        let problem = Problem::new(modes.iter().map(create_mode).collect::<Vec<_>>(), 40.0);
        let times = list_output_times(problem.t_end, 0.25).unwrap();
        let solution = solve(&problem, 1e-3).unwrap();
        let expected = solution.field_energy(&times);
        let time_run = |run: &dyn Fn() -> Vec<f64>| {
            let start = Instant::now();
            let error = relative_error(&run(), &expected);
            assert!(error < 1.0);
            format!("{error:.4} in {:.0} ms", 1e3 * start.elapsed().as_secs_f64())
        };
        let fluid = time_run(&|| run_fluid(&problem, &solution, cell_count, &times));
        let kinetic = time_run(&|| solve(&problem, 0.03).unwrap().field_energy(&times));
        let linear = compare_line_run(None, &problem, &solution).unwrap().compute_error();
        println!("| {} modes, T = {temperature} | {fluid} | {kinetic} | linear {linear:.4} |", modes.len());
    }
}
