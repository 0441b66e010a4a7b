//! The runs that train the heat-flux closure.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, Array4, ArrayView1};
use num_complex::Complex64;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::Record;
use crate::network::SpectrumFamily;
use crate::plasma::family::spectrum::MAX_WAVES;
use crate::plasma::{Mode, Problem};
use crate::tools::kinetic::Solution;

// The sampling distribution is chosen, not fitted. `benches/closure.py` checks the closure that is trained on
// it, with states from a distribution of its own.

/// The fraction of runs drawn from [`WIDE`]. The rest are drawn from [`MODERATE`], where a fluid can match
/// the kinetic solution closely and so the training signal is strongest.
const WIDE_FRACTION: f64 = 0.35;

/// A distribution of initial perturbations.
struct Distribution {
    /// The number of waves is drawn uniformly from these.
    wave_counts: &'static [usize],
    in_phase_probability: f64,
    /// The minimum fundamental wavenumber of the box.
    min_fundamental: f64,
    /// A is its limit times a uniform variate to this power.
    amplitude_exponent: f64,
    /// The limits on A and on Σ A/k, as fractions of the family's.
    amplitude_fraction: f64,
    displacement_fraction: f64,
}

const WIDE: Distribution = Distribution {
    wave_counts: &[1, 2, 3, 4, 5, 5],
    in_phase_probability: 0.5,
    min_fundamental: 0.035,
    amplitude_exponent: 2.0,
    amplitude_fraction: 1.0,
    displacement_fraction: 1.0,
};
const MODERATE: Distribution = Distribution {
    wave_counts: &[1, 2, 2, 2, 3, 3, 3, 4, 4, 5],
    in_phase_probability: 0.25,
    min_fundamental: 0.02,
    amplitude_exponent: 1.1,
    amplitude_fraction: 0.36,
    displacement_fraction: 0.42,
};
/// The band of [`MODERATE`], as fractions of the family's range of wavenumbers.
const MODERATE_BAND: [f64; 2] = [0.03, 0.7];
/// Biases the first wavenumber towards the lower end of the band.
const WAVENUMBER_EXPONENT: f64 = 1.3;
/// The maximum fundamental wavenumber, before rounding.
const MAX_FUNDAMENTAL: f64 = 0.14;
/// Biases the fundamental towards its maximum, since long boxes cost the most to solve.
const FUNDAMENTAL_EXPONENT: f64 = 0.7;
/// A perturbation that exceeds a limit is rescaled to a random fraction of it, from this range.
const RESCALE_RANGE: std::ops::Range<f64> = 0.7..1.0;
/// Σ A stays under this, so that the density is positive whatever the phases.
const MAX_TOTAL_AMPLITUDE: f64 = 0.95;
/// The stencil size of the interpolation in time.
const STENCIL_SIZE: usize = 8;
/// Reversing time and v together leaves a standing initial state invariant: n and p are even in t, u and q odd.
pub(crate) const PARITY: [f64; 4] = [1.0, -1.0, 1.0, -1.0];

pub(super) fn sample_problem(family: &SpectrumFamily, rng: &mut ChaCha8Rng) -> Problem {
    let is_wide = rng.random_bool(WIDE_FRACTION);
    let distribution = if is_wide { &WIDE } else { &MODERATE };
    let [low, high] = family.wavenumber;
    let band =
        if is_wide { [low, high] } else { MODERATE_BAND.map(|fraction| low + (high - low) * fraction) };
    let amplitude = distribution.amplitude_fraction * family.max_amplitude;
    let displacement = distribution.displacement_fraction * family.max_displacement;
    let count = distribution.wave_counts[rng.random_range(0..distribution.wave_counts.len())];
    let in_phase = count == 1 || rng.random_bool(distribution.in_phase_probability);
    let mut modes: Vec<Mode> = sample_wavenumbers(count, band, distribution.min_fundamental, rng)
        .into_iter()
        .map(|wavenumber| Mode {
            wavenumber,
            amplitude: amplitude
                * (1.0 - rng.random::<f64>()).powf(distribution.amplitude_exponent).max(1e-4),
            phase: if in_phase { 0.0 } else { rng.random_range(0.0..TAU) },
        })
        .collect();
    let total = |term: fn(&Mode) -> f64| modes.iter().map(term).sum::<f64>();
    let excess = f64::max(
        total(|m| m.amplitude / m.wavenumber) / displacement,
        total(|m| m.amplitude) / MAX_TOTAL_AMPLITUDE,
    );
    if excess > 1.0 {
        let scale = rng.random_range(RESCALE_RANGE) / excess;
        modes.iter_mut().for_each(|mode| mode.amplitude *= scale);
    }
    Problem::new(modes, family.t_end)
}

/// Up to `count` distinct harmonics, within `band`, of a box whose fundamental is at least `min_fundamental`.
fn sample_wavenumbers(
    count: usize,
    [low, high]: [f64; 2],
    min_fundamental: f64,
    rng: &mut ChaCha8Rng,
) -> Vec<f64> {
    let first = low + (high - low) * rng.random::<f64>().powf(WAVENUMBER_EXPONENT);
    let spacing = min_fundamental
        * (MAX_FUNDAMENTAL / min_fundamental).powf(rng.random::<f64>().powf(FUNDAMENTAL_EXPONENT));
    let mut harmonics = vec![(first / spacing).round().max(1.0)];
    let fundamental = first / harmonics[0];
    for _ in 0..100 {
        if harmonics.len() == count {
            break;
        }
        let [a, b] = [(); 2].map(|()| harmonics[rng.random_range(0..harmonics.len())]);
        // Resonant triads are hard to learn and rare under uniform sampling, so they are oversampled.
        let next = match rng.random_range(0..10) {
            0 | 1 => a + b,
            2 if a != b => (a - b).abs(),
            _ => (rng.random_range(low..high) / fundamental).round(),
        };
        if (low..=high).contains(&(next * fundamental)) && !harmonics.contains(&next) {
            harmonics.push(next);
        }
    }
    harmonics.iter().map(|harmonic| harmonic * fundamental).collect()
}

/// Lagrange interpolation at `position` among equally spaced `samples` of a function of this parity.
pub(crate) fn interpolate(samples: ArrayView1<Complex64>, parity: f64, position: f64) -> Complex64 {
    let points = STENCIL_SIZE.min(samples.len()) as isize;
    let first = (position as isize + 1 - points / 2).min(samples.len() as isize - points);
    let term = |node: isize| {
        let others = (first..first + points).filter(|&other| other != node);
        let (numerator, denominator) = others
            .fold((1.0, 1.0), |(a, b), other| (a * (position - other as f64), b * (node - other) as f64));
        samples[node.unsigned_abs()] * (numerator / denominator * if node < 0 { parity } else { 1.0 })
    };
    (first..first + points).map(term).sum()
}

pub(super) fn build_record(
    _family: &SpectrumFamily,
    problem: &Problem,
    solution: &Solution,
    times: &[f64],
) -> Record {
    let nx = solution.grid.nx;
    let steps = solution.grid.steps + 1;
    let moments: Vec<_> = (0..steps).map(|step| solution.moments(step)).collect();
    let positions = || times.iter().map(|t| t / solution.time_step());

    let mut modes = Array2::zeros((MAX_WAVES, 3));
    let mut amplitudes = Array4::zeros((MAX_WAVES, 4, times.len(), 2));
    for (wave, mode) in problem.modes.iter().enumerate() {
        modes.row_mut(wave).assign(&ArrayView1::from(&[mode.wavenumber, mode.amplitude, mode.phase]));
        let angle =
            |i: usize| mode.wavenumber * solution.period() * (i as f64 + 0.5) / nx as f64 + mode.phase;
        let [cosine, sine] =
            [f64::cos, f64::sin].map(|part| Array1::from_shape_fn(nx, |i| part(angle(i)) * 2.0 / nx as f64));
        let derivative_factor = Complex64::new(0.0, mode.wavenumber);
        let series = Array2::from_shape_fn((4, steps), |(order, step)| {
            let moment = &moments[step];
            let line = [&moment.density, &moment.velocity, &moment.pressure, &moment.heat_flux][order];
            Complex64::new(line.dot(&cosine), -line.dot(&sine))
                * if order % 2 == 1 { derivative_factor } else { 1.0.into() }
        });
        for (order, parity) in PARITY.into_iter().enumerate() {
            for (j, position) in positions().enumerate() {
                let value = interpolate(series.row(order), parity, position);
                (amplitudes[[wave, order, j, 0]], amplitudes[[wave, order, j, 1]]) = (value.re, value.im);
            }
        }
    }
    let means: Array1<Complex64> =
        moments.iter().map(|moment| (moment.pressure.sum() / nx as f64).into()).collect();
    let means: Array1<f64> =
        positions().map(|position| interpolate(means.view(), 1.0, position).re).collect();
    Record::from([
        ("modes".into(), modes.into_dyn()),
        ("mode_moments".into(), amplitudes.into_dyn()),
        ("mean_pressure".into(), means.into_dyn()),
    ])
}

pub(super) fn describe_array(name: &str) -> &'static str {
    match name {
        "modes" => "the ripple, by run, wave and (k, A, phase); a run's unused waves are 0",
        "mode_moments" => {
            "each wave's amplitude X in Re X exp(ikx + i phase), by run, wave, (n, du/dx, p, dq/dx), time and (real, imaginary)"
        }
        "mean_pressure" => "p averaged over the box, by run and time",
        _ => "",
    }
}
