//! Measures a model, through its engine, against fresh kinetic runs, and judges the errors.

use rayon::prelude::*;

use crate::error::require;
use crate::network::{ErrorSummary, Family, ModelFile};
use crate::plasma::{Mode, Problem, find_landau_root, list_output_times, relative_error};
use crate::tools::dataset::{Envelope, Split, line, sample_problem};
use crate::tools::kinetic::{Accuracy, Device, Recording, Solution, Solver};
use crate::tools::line_fluid::{LineCase, LineFluid, compare_with_solution, sample_snapshot};
use crate::tools::regression::{Verdict, compute_reference_tolerance};
use crate::tools::train::RunErrors;
use crate::{Case, Cell, Error, Model, Result};

/// No data set draws its runs from this stream of random numbers.
const CHECK_STREAM: u32 = Split::ALL.len() as u32;
/// The time between compared samples.
const SAMPLE_STEP: f64 = 0.1;

/// The limits on a wave model's worst errors in [`Envelope::QUANTITIES`], up to [`WAVE_TOLERANCE`].
/// They are chosen, not fitted: `tests/python/test_checks.py` checks that the shipped models pass and an
/// undertrained one fails.
const WAVE_LIMITS: [f64; 3] = [0.04, 0.2, 0.01];
/// Above this tolerance on W, [`WAVE_LIMITS`] grow as its square root, so that a loose one still rejects
/// a γ of the wrong sign. Below it they do not shrink: the reference resolves ln U to [`TAIL_TOLERANCE`].
const WAVE_TOLERANCE: f64 = 0.01;
/// The solver's tolerance on ln W, for a wave model's reference runs.
const TAIL_TOLERANCE: f64 = 0.02;

/// The limit on a closure's mean error over many runs, up to [`CLOSURE_TOLERANCE`]. It is twice the
/// built-in model's mean error, which `landau train models/closure.toml` measures and `landau info closure` prints.
const CLOSURE_MEAN_LIMIT: f64 = 0.05;
/// Above this tolerance on the worst run, [`CLOSURE_MEAN_LIMIT`] grows in proportion.
const CLOSURE_TOLERANCE: f64 = 0.6;

/// The limits on a line closure's mean errors in W and (n, u, T), up to [`LINE_TOLERANCE`]. They are chosen
/// between the built-in model's and the linear closure's.
const LINE_MEAN_LIMITS: [f64; 2] = [0.06, 0.14];
/// Above this tolerance on the worst run, [`LINE_MEAN_LIMITS`] grow in proportion.
const LINE_TOLERANCE: f64 = 0.8;
/// The change in W on doubling the grid at which a line closure's reference run is accepted.
const LINE_REFERENCE_TOLERANCE: f64 = 0.02;
/// The time between the compared samples of a line closure's run.
const LINE_SAMPLE_STEP: f64 = 0.5;

/// A model's or a host's curve, with the kinetic reference.
pub struct Comparison {
    /// The initial state.
    pub problem: Problem,
    /// The times of both curves.
    pub times: Vec<f64>,
    /// W from the solver.
    pub kinetic: Vec<f64>,
    /// W from the model, or from a host.
    pub actual: Vec<f64>,
    /// For a wave model, the errors in [`Envelope::QUANTITIES`].
    pub envelope_errors: Option<[f64; 3]>,
    /// For a line closure's model, the error in (n, u, T).
    pub moment_error: Option<f64>,
}

impl Comparison {
    /// The relative L2 error of W.
    pub fn compute_error(&self) -> f64 {
        relative_error(&self.actual, &self.kinetic)
    }
}

/// The errors of `comparisons` by quantity, in the order that [`judge_errors`] takes.
pub fn collect_errors(comparisons: &[Comparison]) -> Vec<RunErrors> {
    let envelope_errors: Vec<_> = comparisons.iter().filter_map(|run| run.envelope_errors).collect();
    let mut errors =
        RunErrors::from_runs(comparisons.iter().map(Comparison::compute_error).collect(), &envelope_errors);
    let moment_errors: Option<Vec<_>> = comparisons.iter().map(|run| run.moment_error).collect();
    errors.extend(moment_errors.map(|values| RunErrors { name: "(n, u, T)", values }));
    errors
}

/// Judges a model of `family` by `errors`, from [`collect_errors`] or [`crate::tools::train::measure_errors`].
///
/// `tolerance` bounds the worst error in the first quantity. A wave model's ln U, γ and ω are bounded
/// too, as is a closure's mean error. Returns the verdict.
///
/// # Errors
///
/// [`Error::Tolerance`], naming each quantity that is above its limit or NaN, or if there are no runs.
pub fn judge_errors(family: &Family, tolerance: f64, errors: &[RunErrors]) -> Result<String> {
    let mut limits = vec![tolerance];
    if let Family::Wave(_) = family {
        let growth = (tolerance / WAVE_TOLERANCE).max(1.0).sqrt();
        limits.extend(WAVE_LIMITS.map(|limit| (limit * growth).max(tolerance)));
    }
    let mut failures = Vec::new();
    let mut passes = Vec::new();
    let mut record = |subject: String, error: f64, limit: f64, summary: ErrorSummary| {
        let detail = if summary.runs == 1 { format!("{error:.2e}") } else { summary.to_string() };
        let verdict = Verdict::new(&subject, error, limit, &detail);
        if verdict.is_passed { &mut passes } else { &mut failures }.push(verdict.message);
    };
    for (index, limit) in limits.into_iter().enumerate() {
        let summary = errors.get(index).and_then(|errors| ErrorSummary::from_errors(&errors.values));
        let summary = summary.ok_or_else(|| Error::Tolerance("there are no runs to judge".into()))?;
        let name = errors[index].name;
        record(format!("the error in {name}"), summary.worst, limit, summary);
    }
    let (mean_limits, base_tolerance) = match family {
        Family::Spectrum(_) => (&[CLOSURE_MEAN_LIMIT][..], CLOSURE_TOLERANCE),
        Family::Line(_) => (&LINE_MEAN_LIMITS[..], LINE_TOLERANCE),
        _ => (&[][..], tolerance),
    };
    for (limit, RunErrors { name, values }) in mean_limits.iter().zip(errors) {
        let Some(summary) = ErrorSummary::from_errors(values) else { continue };
        // The errors are heavy-tailed, so a small sample is allowed one run at the tolerance.
        let limit = limit * (tolerance / base_tolerance).max(1.0) + tolerance / summary.runs as f64;
        record(format!("the mean error in {name}"), summary.mean, limit.min(tolerance), summary);
    }
    require!(failures.is_empty(), Tolerance, "{}", failures.join("\n"));
    Ok(passes.join("\n"))
}

/// Compares `model` with `runs` random runs from its range.
pub fn compare_fresh_runs(
    model: &Model,
    runs: usize,
    seed: u64,
    device: &Device,
    on_finished: impl Fn() + Sync,
) -> Result<Vec<Comparison>> {
    let metadata = &model.file().metadata;
    let family = &metadata.problem;
    if let Family::OldWave(_) = family {
        return Err(Error::Model(format!("the model `{}` holds no field energy to check", metadata.name)));
    }
    let times = list_output_times(family.t_end(), SAMPLE_STEP)?;
    let problems: Vec<_> = (0..runs).map(|run| sample_problem(family, seed, CHECK_STREAM, run)).collect();
    if let Family::Line(_) = family {
        let compare_problem = |problem: &Problem| {
            let problem = Problem { t_end: problem.t_end.min(line::SCORED_TIME), ..problem.clone() };
            let solution = line::solve_problem(device, &problem, Some(LINE_REFERENCE_TOLERANCE))?;
            compare_line_run(Some(model.file()), &problem, &solution).inspect(|_| on_finished())
        };
        return problems.par_iter().map(compare_problem).collect();
    }
    let accuracy = Accuracy {
        tolerance: compute_reference_tolerance(metadata.tolerance).max(1e-6),
        tail_tolerance: matches!(family, Family::Wave(_)).then_some(TAIL_TOLERANCE),
    };
    let compare_batch = |problems: &[Problem]| -> Result<Vec<Comparison>> {
        let solutions = Solver::new(device, accuracy, Recording::Field).solve_all(problems)?;
        let runs = problems.iter().zip(&solutions);
        runs.map(|(problem, solution)| {
            compare_run(model, problem, solution, &times).inspect(|_| on_finished())
        })
        .collect()
    };
    let batches: Result<Vec<_>> = match device.batch_size() {
        1 => problems.par_chunks(1).map(compare_batch).collect(),
        size => problems.chunks(size).map(compare_batch).collect(),
    };
    Ok(batches?.into_iter().flatten().collect())
}

fn compare_run(model: &Model, problem: &Problem, solution: &Solution, times: &[f64]) -> Result<Comparison> {
    let Mode { wavenumber, amplitude, .. } = problem.modes[0];
    let (actual, envelope_errors) = match &model.file().metadata.problem {
        Family::Spectrum(_) => {
            (crate::tools::train::spectrum::compute_field_energy(model.file(), problem, times)?, None)
        }
        Family::Wave(family) => (
            model.predict(Case { temperature: 1.0, wavenumber, amplitude }, times)?,
            Some(measure_envelope_errors(model, problem, solution, family.t_end)?),
        ),
        _ => (model.predict(Case::at(problem.temperature), times)?, None),
    };
    let kinetic = solution.field_energy(times);
    Ok(Comparison {
        problem: problem.clone(),
        times: times.to_vec(),
        kinetic,
        actual,
        envelope_errors,
        moment_error: None,
    })
}

/// Compares a fluid under the line closure with the `solution` of `problem`, which is in Debye units. No `model`
/// selects the linear closure.
pub fn compare_line_run(
    model: Option<&ModelFile>,
    problem: &Problem,
    solution: &Solution,
) -> Result<Comparison> {
    let times = list_output_times(problem.t_end, LINE_SAMPLE_STEP)?;
    let case = LineCase::new(problem, solution);
    let mut fluid = LineFluid::new(model, &case, &sample_snapshot(solution, 0.0, case.list_positions()))?;
    let (actual, moment_error) = compare_with_solution(&mut fluid, solution, &times)?;
    let kinetic = solution.field_energy(&times);
    Ok(Comparison {
        problem: problem.clone(),
        times,
        kinetic,
        actual,
        envelope_errors: None,
        moment_error: Some(moment_error),
    })
}

/// The errors of the damping query's U, γ and ω, at ages up to `t_end`.
fn measure_envelope_errors(
    model: &Model,
    problem: &Problem,
    solution: &Solution,
    t_end: f64,
) -> Result<[f64; 3]> {
    let Mode { wavenumber, amplitude, .. } = problem.modes[0];
    let root = find_landau_root(wavenumber)?;
    let query = |age| model.damping(Cell { density: 1.0, temperature: 1.0, wavenumber, amplitude, age });
    let initial_energy = query(0.0)?.wave_energy;
    let compute_shifts = |index: usize| {
        let age = index as f64 * SAMPLE_STEP;
        let damping = query(age)?;
        Ok([
            (damping.wave_energy / initial_energy).ln() + 2.0 * root.damping_rate * age,
            damping.damping_rate - root.damping_rate,
            damping.frequency - root.frequency,
        ])
    };
    let shifts = (0..=(t_end / SAMPLE_STEP) as usize).map(compute_shifts).collect::<Result<Vec<_>>>()?;
    Ok(Envelope::from_solution(problem, solution, SAMPLE_STEP).measure_errors(root, SAMPLE_STEP, &shifts))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge_runs(name: &str, energy_errors: &[f64], envelope_errors: &[[f64; 3]]) -> Result<String> {
        let metadata = ModelFile::open(name).unwrap().metadata;
        let errors = RunErrors::from_runs(energy_errors.to_vec(), envelope_errors);
        judge_errors(&metadata.problem, metadata.tolerance, &errors)
    }

    #[test]
    fn wave_model_fails_on_each_quantity_alone() {
        judge_runs("damping", &[1e-3; 2], &[[1e-3; 3]; 2]).unwrap();
        for (index, name) in Envelope::QUANTITIES.into_iter().enumerate() {
            for error in [1.01 * WAVE_LIMITS[index], f64::NAN, -f64::NAN] {
                let mut envelope_errors = [[1e-3; 3]; 2];
                envelope_errors[0][index] = error;
                let message = judge_runs("damping", &[1e-3; 2], &envelope_errors).unwrap_err().to_string();
                assert!(message.contains(name) && message.lines().count() == 1, "{message}");
            }
        }
    }

    #[test]
    fn closure_fails_on_its_mean_but_not_on_one_hard_run() {
        let message = judge_runs("closure", &[0.1; 32], &[]).unwrap_err().to_string();
        assert!(message.starts_with("the mean error in W is above"), "{message}");
        judge_runs("closure", &[0.41, 0.025, 0.025], &[]).unwrap();
    }

    #[test]
    fn missing_measurements_fail() {
        assert!(judge_runs("single-mode", &[], &[]).is_err());
        assert!(judge_runs("damping", &[1e-3], &[]).is_err());
    }
}
