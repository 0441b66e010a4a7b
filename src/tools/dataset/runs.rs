//! Which problems a recipe's sweep holds, and what is kept of each run.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayD, arr0};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Recipe, line, old_wave, spectrum};
use crate::Result;
use crate::network::{Family, WaveFamily};
use crate::plasma::{Problem, list_output_times};
use crate::tools::kinetic::Solution;

/// Wave runs extend this far past the trained times, for the window that smooths W.
pub(crate) const SMOOTHING_TAIL: f64 = 6.0;

/// The steps of the R2 low-discrepancy sequence: the inverse powers of the root of x³ = x + 1.
const R2_STEPS: [f64; 2] = [0.754_877_666_246_693, 0.569_840_290_998_053];
/// The step of the one-dimensional sequence: the inverse golden ratio.
const GOLDEN_STEP: f64 = 0.618_033_988_749_895;

/// A training wave's A is its limit times a fraction from this range, raised to [`AMPLITUDE_EXPONENT`].
const AMPLITUDE_FRACTION_RANGE: [f64; 2] = [0.005, 1.0];
/// Favours small A. Chosen, not fitted: `tests/accuracy` checks the models on uniform samples.
const AMPLITUDE_EXPONENT: f64 = 1.3;

/// The parts of a data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Split {
    /// Fits the network.
    Training,
    /// Guides the tuning of hyperparameters.
    Validation,
    /// Measures the finished model, and nothing else.
    Test,
}

impl Split {
    /// Every split.
    pub const ALL: [Self; 3] = [Self::Training, Self::Validation, Self::Test];

    /// The split's group in a data set.
    pub fn name(self) -> &'static str {
        match self {
            Self::Training => "training",
            Self::Validation => "validation",
            Self::Test => "test",
        }
    }
}

/// Named arrays. A data set stacks those of a split's runs along a new first axis.
pub type Record = BTreeMap<String, ArrayD<f64>>;

/// A random problem from the family's stated range. Each `(stream, index)` is independent.
pub fn sample_problem(family: &Family, seed: u64, stream: u32, index: usize) -> Problem {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream((u64::from(stream) << 32) + index as u64);
    match family {
        Family::Temperature(family) => {
            family.create_problem(interpolate_range(family.temperature, rng.random()))
        }
        Family::Wave(family) => {
            let k = interpolate_range(family.wavenumber, rng.random());
            build_wave_problem(family, k, family.get_amplitude_limit(k) * (1.0 - rng.random::<f64>()))
        }
        Family::OldWave(family) => old_wave::build_problem(family, [rng.random(), rng.random()]),
        Family::Spectrum(family) => spectrum::sample_problem(family, &mut rng),
        Family::Line(family) => line::sample_problem(family, line::RunKind::from_index(index), &mut rng),
    }
}

fn interpolate_range([low, high]: [f64; 2], fraction: f64) -> f64 {
    low + (high - low) * fraction
}

fn build_wave_problem(family: &WaveFamily, k: f64, amplitude: f64) -> Problem {
    Problem { t_end: family.with_margin().t_end + SMOOTHING_TAIL, ..family.create_problem(k, amplitude) }
}

impl Recipe {
    /// The problem of one run. It does not depend on how many runs there are.
    ///
    /// Training runs follow additive low-discrepancy sequences, which leave no gaps.
    pub fn build_problem(&self, split: Split, index: usize) -> Problem {
        let sequence =
            |step: f64| ((index as f64 + (self.data.seed % 1_000_003) as f64 + 0.5) * step).fract();
        // The fit error peaks at the edges, so the samples cluster there, as Chebyshev nodes do.
        let cluster_at_edges = |u: f64| 0.5 * u + 0.25 * (1.0 - (std::f64::consts::PI * u).cos());
        match (&self.problem, split) {
            (Family::Temperature(family), Split::Training) => {
                let fraction = if index < 2 { index as f64 } else { cluster_at_edges(sequence(GOLDEN_STEP)) };
                family.create_problem(interpolate_range(family.temperature, fraction))
            }
            (Family::Wave(family), Split::Training) => {
                // The late phase of W changes fastest where k is small and damping is weakest.
                let extended_family = family.with_margin();
                let k = interpolate_range(
                    extended_family.wavenumber.map(f64::ln),
                    cluster_at_edges(sequence(R2_STEPS[0])),
                )
                .exp();
                let fraction =
                    interpolate_range(AMPLITUDE_FRACTION_RANGE, cluster_at_edges(sequence(R2_STEPS[1])))
                        .powf(AMPLITUDE_EXPONENT);
                build_wave_problem(family, k, extended_family.get_amplitude_limit(k) * fraction)
            }
            (Family::OldWave(family), Split::Training) => {
                old_wave::build_problem(family, R2_STEPS.map(sequence).map(cluster_at_edges))
            }
            (family, split) => sample_problem(family, self.data.seed, split as u32, index),
        }
    }

    /// The times at which every run is sampled.
    pub fn times(&self) -> Result<Vec<f64>> {
        let t_end = match &self.problem {
            Family::OldWave(family) => family.t_end,
            _ => self.build_problem(Split::Test, 0).t_end,
        };
        list_output_times(t_end, self.data.output_step)
    }
}

/// The arrays that a data set stores for one run.
pub fn build_record(family: &Family, problem: &Problem, solution: &Solution, times: &[f64]) -> Record {
    if let Family::Line(family) = family {
        return line::build_record(family, problem, solution, times);
    }
    let scalar = |value: f64| arr0(value).into_dyn();
    let grid = solution.grid;
    let mut record = Record::from([
        ("estimated_error".into(), scalar(solution.estimated_error.unwrap_or(f64::NAN))),
        (
            "grid".into(),
            Array1::from(vec![grid.nx as f64, grid.nv as f64, grid.v_max, grid.steps as f64]).into_dyn(),
        ),
    ]);
    if !matches!(family, Family::OldWave(_)) {
        record.insert("field_energy".into(), Array1::from(solution.field_energy(times)).into_dyn());
    }
    match family {
        Family::OldWave(_) => record.extend(old_wave::build_record(problem, solution, times)),
        Family::Temperature(_) => record.extend([("temperature".into(), scalar(problem.temperature))]),
        Family::Wave(_) => {
            let field = solution.field_mode(1, times);
            let parts: Vec<[f64; 2]> = field.iter().map(|e| e / field[0]).map(|e| [e.re, e.im]).collect();
            record.extend([
                ("wavenumber".into(), scalar(problem.modes[0].wavenumber)),
                ("amplitude".into(), scalar(problem.modes[0].amplitude)),
                ("field_amplitude".into(), Array2::from(parts).into_dyn()),
            ]);
        }
        Family::Spectrum(family) => record.extend(spectrum::build_record(family, problem, solution, times)),
        Family::Line(_) => {}
    }
    record
}

/// The `description` attribute of the array `name`.
pub(super) fn describe_array(name: &str) -> &'static str {
    match name {
        "field_energy" => "W, the integral of E^2 over the box, by run and time",
        "estimated_error" => "relative L2 change in W from the next coarser grid",
        "grid" => "points in x, points in v, greatest speed in v_th, time steps",
        "temperature" => "T",
        "wavenumber" => "k in inverse Debye lengths",
        "amplitude" => "A, the relative density perturbation",
        "field_amplitude" => {
            "the wave's Fourier mode of E over its first value, by run, time and (real, imaginary)"
        }
        "scaled_damping_rate" => "the Landau rate over the square root of A",
        "log_wave_energy" => "ln(U/U0), by run and time; time is multiplied by the square root of A",
        _ => line::describe_array(name).unwrap_or_else(|| spectrum::describe_array(name)),
    }
}
