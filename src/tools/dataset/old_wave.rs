//! The long runs that train the late-time decay of a wave with trapped electrons.

use ndarray::{Array1, arr0};

use super::runs::SMOOTHING_TAIL;
use super::{Envelope, Record};
use crate::network::{OldWaveFamily, output};
use crate::plasma::{Mode, Problem, Root};
use crate::tools::kinetic::Solution;

/// The envelope's sample spacing, in 1/ω_p.
const SAMPLE_STEP: f64 = 0.25;
/// Added to U/U0, so that the logarithm of a fully damped wave is bounded.
const ENERGY_FLOOR: f64 = 1e-6;
/// Biases the samples towards small q. Chosen, not fitted: `train::old_wave::measure_errors` checks the result.
const RATE_SAMPLING_EXPONENT: f64 = 1.2;

/// The problem at these fractions of the ranges of q and of √A.
pub(super) fn build_problem(family: &OldWaveFamily, [u, v]: [f64; 2]) -> Problem {
    let [low, high] = family.amplitude.map(f64::sqrt);
    let bounce_frequency = low + (high - low) * v;
    let [low, high] = family.scaled_damping_rate;
    let damping_rate = bounce_frequency * (low + (high - low) * u.powf(RATE_SAMPLING_EXPONENT));
    let bisect = |[low, high]: [f64; 2], _| match 0.5 * (low + high) {
        k if Root::from_wavenumber(k).damping_rate < damping_rate => [k, high],
        k => [low, k],
    };
    let [k, _] = (0..40).fold([0.1, 2.0], bisect);
    Problem::new(
        [Mode::new(k, bounce_frequency * bounce_frequency)],
        family.t_end / bounce_frequency + 2.0 * SMOOTHING_TAIL,
    )
}

pub(super) fn build_record(problem: &Problem, solution: &Solution, phases: &[f64]) -> Record {
    let Mode { wavenumber, amplitude, .. } = problem.modes[0];
    let damping_rate = Root::from_wavenumber(wavenumber).damping_rate;
    let shift = Envelope::from_solution(problem, solution, SAMPLE_STEP).log_energy_shift;
    let log_energy = |phase: &f64| {
        let t = phase / amplitude.sqrt();
        let (j, fraction) = ((t / SAMPLE_STEP) as usize, (t / SAMPLE_STEP).fract());
        ((shift[j] + fraction * (shift[j + 1] - shift[j]) - 2.0 * damping_rate * t).exp() + ENERGY_FLOOR).ln()
    };
    Record::from([
        ("wavenumber".into(), arr0(wavenumber).into_dyn()),
        ("amplitude".into(), arr0(amplitude).into_dyn()),
        ("scaled_damping_rate".into(), arr0(damping_rate / amplitude.sqrt()).into_dyn()),
        (output::LOG_ENERGY.into(), Array1::from_iter(phases.iter().map(log_energy)).into_dyn()),
    ])
}
