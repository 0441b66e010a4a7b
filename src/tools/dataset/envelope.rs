//! A wave's energy and frequency in a kinetic run, as nonlinear shifts from linear theory.
//!
//! With W̄ the field energy smoothed by a Gaussian of width 2.2/ω, mirrored at t = 0,
//! ln(U/U0) = −2γ_L t + ln(W̄/W̄_lin). See `docs/damping.md`.

use num_complex::Complex64;

use crate::numerics::elementary::smoothstep;
use crate::plasma::response::Response;
use crate::plasma::{Problem, Root, Wave, relative_error, root_mean_square};
use crate::tools::kinetic::Solution;

// The thresholds below are chosen, not fitted. `tests/accuracy` checks the models trained with them
// against `Envelope::raw_shift`, which is not faded.

/// The window's width times ω. It attenuates the oscillation of W at 2ω to exp(−2 · 2.2²) = 6e-5.
const WINDOW_WIDTH: f64 = 2.2;
/// The window is truncated this many widths from its centre.
const WINDOW_RADIUS: f64 = 7.0;
/// The shifts stop changing as W̄/W̄(0) falls from the first value to the second, just above the solver's
/// noise. A narrower range would give a gradient in (k, A) that no table could resolve.
const FADE_RANGE: [f64; 2] = [1e-6, 5e-12];

/// ln U and γ are compared while W̄/W̄(0) is above the first of these, and ω while it is above the second.
const MIN_ENERGY_FRACTIONS: [f64; 2] = [1e-6, 1e-3];
/// The W̄/W̄(0) at which the frequency shift is halved.
const COHERENCE_THRESHOLD: f64 = 30.0 * FADE_RANGE[0];
/// The lower bound on −γ_L t, which keeps ratios to linear theory finite for fully damped waves.
const MIN_LOG_AMPLITUDE: f64 = -150.0;
/// The error in γ is relative to the rms γ plus this many ω, so that it is finite for an undamped wave.
const DAMPING_RATE_FLOOR: f64 = 1e-3;

/// A wave's slowly varying energy and frequency, at the sample times of its run.
pub struct Envelope {
    /// ln(W̄/W̄_lin), exactly as defined.
    pub raw_shift: Vec<f64>,
    /// The training target: `raw_shift`, but 0 at t = 0 and constant once the wave has decayed to noise.
    pub log_energy_shift: Vec<f64>,
    /// ω minus the Landau frequency.
    pub frequency_shift: Vec<f64>,
    /// W̄/W̄(0).
    pub energy_fraction: Vec<f64>,
    /// Linear theory's W/W(0).
    pub linear_energy: Vec<f64>,
}

/// A Gaussian window on equally spaced samples from t = 0.
struct Window {
    weights: Vec<f64>,
}

impl Window {
    fn new(width_in_samples: f64) -> Self {
        let radius = (WINDOW_RADIUS * width_in_samples).ceil() as usize;
        Self { weights: (0..=radius).map(|j| (-0.5 * (j as f64 / width_in_samples).powi(2)).exp()).collect() }
    }

    /// The weighted mean around each sample. `mirror` gives the value at −t from that at t.
    fn smooth<T>(&self, values: &[T], mirror: impl Fn(T) -> T) -> Vec<T>
    where
        T: Copy + std::iter::Sum + std::ops::Mul<f64, Output = T>,
    {
        let radius = self.weights.len() as isize - 1;
        let last = values.len() as isize - 1;
        let mean = |i: isize| {
            let span = (i - radius).max(-last)..=(i + radius).min(last);
            let weight = |j: isize| self.weights[j.abs_diff(i)];
            let value = |j: isize| if j < 0 { mirror(values[-j as usize]) } else { values[j as usize] };
            span.clone().map(|j| value(j) * weight(j)).sum::<T>() * (1.0 / span.map(weight).sum::<f64>())
        };
        (0..=last).map(mean).collect()
    }

    /// The instantaneous frequency of `field` minus `frequency`, at each sample.
    fn measure_detuning(&self, field: &[Complex64], frequency: f64, step: f64) -> Vec<f64> {
        let demodulated: Vec<Complex64> =
            (0..).zip(field).map(|(j, e)| e * Complex64::cis(frequency * step * f64::from(j))).collect();
        let demodulated = self.smooth(&demodulated, |z| z.conj());
        // Weighting the phase increment by energy keeps it bounded at nodes of the envelope.
        let phase_increment = |j: usize| {
            demodulated[j.saturating_sub(1)] * demodulated[(j + 1).min(demodulated.len() - 1)].conj()
        };
        let phase_increments: Vec<Complex64> = (0..demodulated.len())
            .map(|j| if j == 0 { phase_increment(1) } else { phase_increment(j) })
            .collect();
        self.smooth(&phase_increments, |z| z).iter().map(|z| z.arg() / (2.0 * step)).collect()
    }
}

impl Envelope {
    /// The quantities of [`Self::measure_errors`].
    pub const QUANTITIES: [&str; 3] = ["ln U (rms)", "γ (relative)", "ω (relative)"];

    /// From W/W(0) and the wave's Fourier mode of E over its first value, sampled every `step`.
    pub fn new(wave: Wave, k: f64, step: f64, energy: &[f64], field: &[Complex64]) -> Self {
        let response = Response::new(k);
        let frequency = response.root.frequency;
        let damping_rate = response.root.damping_rate;
        let time = |j: usize| j as f64 * step;
        let linear: Vec<Complex64> = (0..energy.len())
            .map(|j| {
                response.compute_undamped_amplitude(wave, time(j))
                    * (-damping_rate * time(j)).max(MIN_LOG_AMPLITUDE).exp()
            })
            .collect();
        let linear_energy: Vec<f64> = linear.iter().map(Complex64::norm_sqr).collect();

        let width = WINDOW_WIDTH / frequency;
        let window = Window::new(width / step);
        let [smooth, smooth_linear] = [energy, &linear_energy].map(|w| window.smooth(w, |x| x));
        let raw_shift: Vec<f64> =
            smooth.iter().zip(&smooth_linear).map(|(w, l)| (w.max(1e-300) / l).ln()).collect();
        let energy_fraction: Vec<f64> = smooth.iter().map(|w| w / smooth[0]).collect();
        let fade_weight = |j: usize| {
            smoothstep(
                (energy_fraction[j].max(1e-300) / FADE_RANGE[1]).ln() / (FADE_RANGE[0] / FADE_RANGE[1]).ln(),
            )
        };

        // The window extends past t = 0, so the raw shift is not exactly 0 there.
        let initial_offset = |j: usize| raw_shift[0] * (-0.5 * (time(j) / width).powi(2)).exp();
        let mut faded = raw_shift[0];
        let mut log_energy_shift = vec![0.0];
        for j in 1..energy.len() {
            faded += 0.5 * (fade_weight(j - 1) + fade_weight(j)) * (raw_shift[j] - raw_shift[j - 1]);
            log_energy_shift.push(faded - initial_offset(j));
        }
        let [detuning, linear_detuning] =
            [field, &linear].map(|e| window.measure_detuning(e, frequency, step));
        // Below `COHERENCE_THRESHOLD` the field is phase-mixed, and has no defined frequency.
        let coherence = |j: usize| energy_fraction[j] / (energy_fraction[j] + COHERENCE_THRESHOLD);
        let frequency_shift =
            (0..energy.len()).map(|j| coherence(j) * (detuning[j] - linear_detuning[j])).collect();
        Self { raw_shift, log_energy_shift, frequency_shift, energy_fraction, linear_energy }
    }

    /// The envelope of a run of one standing or travelling wave at T = 1, sampled every `step`.
    pub fn from_solution(problem: &Problem, solution: &Solution, step: f64) -> Self {
        let times: Vec<f64> = (0..=(problem.t_end / step) as usize).map(|j| j as f64 * step).collect();
        let energy = solution.field_energy(&times);
        let field = solution.field_mode(1, &times);
        let (energy, field): (Vec<f64>, Vec<Complex64>) =
            energy.iter().zip(&field).map(|(w, e)| (w / energy[0], e / field[0])).unzip();
        Self::new(problem.wave, problem.modes[0].wavenumber, step, &energy, &field)
    }

    /// A model's rms errors in ln U, in γ over the rms γ, and in ω over the Landau frequency.
    ///
    /// `shifts` holds its shifts of ln U, γ and ω from linear theory, every `step` from t = 0. The
    /// run must last at least one sample longer. `root` is the wave's Landau root.
    pub fn measure_errors(&self, root: Root, step: f64, shifts: &[[f64; 3]]) -> [f64; 3] {
        let compute_rms = |min_energy_fraction: f64, value: &dyn Fn(usize) -> f64| {
            root_mean_square(
                (0..shifts.len()).filter(|&j| self.energy_fraction[j] > min_energy_fraction).map(value),
            )
        };
        let log_energy = &self.log_energy_shift;
        // The shift of ln U is even about t = 0.
        let rate_shift = |j: usize| (log_energy[j.abs_diff(1)] - log_energy[j + 1]) / (4.0 * step);
        let rate_scale = compute_rms(MIN_ENERGY_FRACTIONS[0], &|j| root.damping_rate + rate_shift(j))
            + DAMPING_RATE_FLOOR * root.frequency;
        [
            compute_rms(MIN_ENERGY_FRACTIONS[0], &|j| shifts[j][0] - log_energy[j]),
            compute_rms(MIN_ENERGY_FRACTIONS[0], &|j| shifts[j][1] - rate_shift(j)) / rate_scale,
            compute_rms(MIN_ENERGY_FRACTIONS[1], &|j| shifts[j][2] - self.frequency_shift[j])
                / root.frequency,
        ]
    }

    /// The relative L2 error of linear theory's W against the first samples of the run, `energy`.
    pub fn compute_linear_error(&self, energy: &[f64]) -> f64 {
        relative_error(&self.linear_energy[..energy.len()], energy)
    }
}
