//! The loss of one fluid run against its kinetic run, and its derivative.

use super::run::Run;
use crate::tools::kinetic::MOMENT_ERROR_WEIGHTS;

/// δn, u, δs and the self-consistent acceleration in one cell.
pub type Sample = [f64; 4];

/// The weight of the error in W, beside that in (n, u, T).
const ENERGY_WEIGHT: f64 = 1.5;
/// Those errors fade out around this time, after which a small error in frequency would dominate them.
const PHASE_HORIZON: f64 = 70.0;
/// The weight of the rms error in ln W, averaged over windows, is this times the run's duration.
const ENVELOPE_WEIGHT_PER_TIME: f64 = 7e-4;
/// The number of those windows, and the fraction of the largest W below which they do not count.
const WINDOW_COUNT: usize = 5;
const ENVELOPE_FLOOR: f64 = 1e-4;
/// Each error is added in quadrature to one of these, so that its gradient vanishes with it.
const MIN_ERROR: f64 = 1e-3;
const MIN_ENVELOPE_ERROR: f64 = 1e-2;
/// Added for a run that diverged. It has no gradient: that comes from the errors before the divergence.
const DIVERGENCE_PENALTY: f64 = 0.5;

fn compute_squared_norm(values: [f64; 3]) -> f64 {
    values.iter().zip(MOMENT_ERROR_WEIGHTS).map(|(value, weight)| weight * value * value).sum()
}

fn subtract_reference([density, velocity, speed, _]: Sample, reference: [f32; 3]) -> [f64; 3] {
    let actual = [density, velocity, speed * (2.0 + speed)];
    std::array::from_fn(|index| actual[index] - f64::from(reference[index]))
}

/// Returns the loss, and replaces `samples` by its derivatives. They end early if the run diverged.
pub fn compute_loss(run: &Run, reference_energies: &[f64], samples: &mut [Sample]) -> f64 {
    let cell_count = run.cell_count;
    let time_weights: Vec<f64> = (0..run.count_samples())
        .map(|index| (1.0 + (index as f64 * run.interval / PHASE_HORIZON).powi(6)).recip())
        .collect();
    let mut energies = reference_energies.to_vec();
    for (energy, samples) in energies.iter_mut().zip(samples.chunks(cell_count)) {
        *energy = samples.iter().map(|sample| sample[3] * sample[3]).sum();
    }

    let [mut moment_norm, mut moment_sum, mut energy_norm, mut energy_sum] = [0.0; 4];
    for (index, &reference) in run.reference.iter().enumerate() {
        let weight = time_weights[index / cell_count];
        moment_norm += weight * compute_squared_norm(reference.map(f64::from));
        let difference = samples.get(index).map_or([0.0; 3], |&sample| subtract_reference(sample, reference));
        moment_sum += weight * compute_squared_norm(difference);
    }
    for ((weight, actual), expected) in time_weights.iter().zip(&energies).zip(reference_energies) {
        energy_norm += weight * expected * expected;
        energy_sum += weight * (actual - expected).powi(2);
    }
    let moment_error = (moment_sum / moment_norm).sqrt().hypot(MIN_ERROR);
    let energy_error = (energy_sum / energy_norm).sqrt().hypot(MIN_ERROR);

    let window_len = energies.len().div_ceil(WINDOW_COUNT);
    let floor = window_len as f64 * ENVELOPE_FLOOR * reference_energies.iter().copied().fold(0.0, f64::max);
    let sum_windows = |values: &[f64]| {
        values.chunks(window_len).map(|window| window.iter().sum::<f64>() + floor).collect::<Vec<_>>()
    };
    let windows = sum_windows(&energies);
    let log_ratios: Vec<_> = windows
        .iter()
        .zip(sum_windows(reference_energies))
        .map(|(actual, expected)| (actual / expected).ln())
        .collect();
    let window_count = windows.len() as f64;
    let envelope_error = (log_ratios.iter().map(|ratio| ratio * ratio).sum::<f64>() / window_count)
        .sqrt()
        .hypot(MIN_ENVELOPE_ERROR);
    let envelope_weight = ENVELOPE_WEIGHT_PER_TIME * run.interval * (energies.len() - 1) as f64;

    for (index, (sample, &reference)) in samples.iter_mut().zip(&run.reference).enumerate() {
        let time = index / cell_count;
        let window = time / window_len;
        let energy_adjoint = ENERGY_WEIGHT * time_weights[time] * (energies[time] - reference_energies[time])
            / (energy_error * energy_norm)
            + envelope_weight * log_ratios[window] / (envelope_error * window_count * windows[window]);
        let difference = subtract_reference(*sample, reference);
        let [density, velocity, temperature] = [0, 1, 2].map(|quantity| {
            time_weights[time] * MOMENT_ERROR_WEIGHTS[quantity] * difference[quantity]
                / (moment_error * moment_norm)
        });
        *sample =
            [density, velocity, 2.0 * (1.0 + sample[2]) * temperature, 2.0 * sample[3] * energy_adjoint];
    }
    let penalty = if samples.len() < run.reference.len() { DIVERGENCE_PENALTY } else { 0.0 };
    moment_error + ENERGY_WEIGHT * energy_error + envelope_weight * envelope_error + penalty
}
