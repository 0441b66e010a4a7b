//! The phase-space grid, its limits, and the first grid to try for a tolerance.

use std::f64::consts::{PI, TAU};

use super::Recording;
use super::initial_state::InitialState;
use super::moments::INTERPOLATION_POINTS;
use crate::Result;
use crate::error::require;

/// The most points in phase space: 128 MiB in double precision.
const MAX_POINTS: usize = 1 << 24;
/// The most points times steps in one run: about a minute of one core.
const MAX_WORK: f64 = 1e10;
/// The most values of each moment that a run keeps, x points times steps.
const MAX_RECORDED: f64 = 3e7;
/// Both halves of the v axis must fill whole blocks of the widest SIMD vectors.
const VELOCITY_BLOCK: usize = 64;
/// Below this tolerance the time step shrinks to suit it. Above, the step stays as it is here.
pub(super) const STEP_LIMITED_TOLERANCE: f64 = 2e-4;
/// The scheme is stable for ω dt up to π, and thermal motion raises ω above the cold frequency.
const MAX_COLD_PHASE_PER_STEP: f64 = 2.5;

/// The floating-point type that holds δf. Fields and moments are always in double precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `f32`.
    Single,
    /// `f64`.
    Double,
}

/// The resolution of one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// Points in one period of x: 2ⁿ or 3 × 2ⁿ, at least 8.
    pub nx: usize,
    /// Points in v: 2ⁿ or 3 × 2ⁿ, and a multiple of 64.
    pub nv: usize,
    /// The grid spans ± this many thermal speeds.
    pub v_max: f64,
    /// Time steps to the end time, at least 3.
    pub steps: usize,
    /// The type that holds δf.
    pub precision: Precision,
}

/// The smallest length of at least `min_size` that the FFT supports and `unit` divides.
pub(crate) fn round_up_fft_size(min_size: f64, unit: usize) -> usize {
    let power = (min_size.clamp(8.0, 1e9).ceil() as usize).next_power_of_two().max(unit);
    let smaller = power / 4 * 3;
    if smaller as f64 >= min_size.max(8.0) && smaller.is_multiple_of(unit) { smaller } else { power }
}

impl Grid {
    pub(super) fn dv(&self) -> f64 {
        2.0 * self.v_max / self.nv as f64
    }

    pub(super) fn get_velocity(&self, j: usize) -> f64 {
        (j as f64 + 0.5) * self.dv() - self.v_max
    }

    /// The spacing of η, the wavenumber in v.
    pub(super) fn eta_step(&self) -> f64 {
        PI / self.v_max
    }

    pub(super) fn validate(&self) -> Result<()> {
        let Self { nx, nv, v_max, steps, .. } = *self;
        let points = nx.saturating_mul(nv);
        require!(
            points <= MAX_POINTS,
            Limit,
            "a grid of {nx} × {nv} is over the limit of {MAX_POINTS} points"
        );
        require!(
            points as f64 * steps as f64 <= MAX_WORK,
            Limit,
            "{steps} steps on a grid of {nx} × {nv} are over the limit of {MAX_WORK:e} points times steps"
        );
        require!(
            nx as f64 * steps as f64 <= MAX_RECORDED,
            Limit,
            "{steps} steps of {nx} points in x are over the limit of {MAX_RECORDED:e} recorded values"
        );
        require!(
            nx == round_up_fft_size(nx as f64, 2)
                && nv == round_up_fft_size(nv as f64, VELOCITY_BLOCK)
                && steps >= 3
                && v_max > 0.0,
            Input,
            "the solver does not support {self:?}"
        );
        Ok(())
    }

    /// The coarsest grid that resolves the physics of `state`, so that two runs cannot agree by both
    /// missing it.
    pub(super) fn estimate_initial(state: &InitialState, tolerance: f64, recording: Recording) -> Self {
        let InitialState { scales, medium, .. } = state;
        let controls_moments = recording == Recording::Moments;
        let digits = -tolerance.log10();
        // A travelling wave keeps its full field in the frame of the resonant particles.
        let bounce_frequency =
            (scales.bounce_frequency_squared * if state.is_standing() { 0.5 } else { 1.0 }).sqrt();

        // q weights the tail by v³, and particles gain ln(contrast) of energy in the static acceleration.
        let tail_weight =
            if controls_moments { 1e4 } else { 300.0 } * scales.density_contrast * scales.offset_ratio;
        let tail_speed = (2.0 * (tail_weight / tolerance).ln()).sqrt() * scales.max_thermal_speed;
        let oscillation_speed = (scales.components.iter())
            .map(|wave| (wave.amplitude / medium.compute_equivalent_wavenumber(wave.k)).powi(2))
            .sum::<f64>()
            .sqrt();
        let mut v_max =
            tail_speed + state.beam_speed * 1.5 + oscillation_speed * (1.0 + state.wave.get_drift_factor());
        let mut eta_max = (6.0 + 1.5 * digits) / scales.min_thermal_speed;
        let estimate_filament_eta =
            |memory_time: f64| 8.0 + 0.4 * digits * scales.max_wavenumber * memory_time;
        let mut trapping_rate: f64 = 0.0;
        for wave in &scales.components {
            let phase_speed = wave.frequency / wave.k;
            let half_width = 2.0 * wave.amplitude.sqrt() / medium.compute_equivalent_wavenumber(wave.k);
            // Filaments form for as long as the field lasts, and return to the moments within a bounce.
            let memory_time =
                (0.5 * state.t_end).min(PI / bounce_frequency.max(1e-12)).min(3.0 * wave.lifetime);
            if phase_speed - half_width < tail_speed
                && scales.bounce_frequency_squared * memory_time * memory_time > tolerance.sqrt()
            {
                v_max = v_max.max(phase_speed + half_width + 1.0);
                eta_max = eta_max.max(estimate_filament_eta(memory_time));
                // A wave that lasts a bounce goes on making them.
                let trapped_fraction = (bounce_frequency * memory_time / PI).powi(2);
                let duration = state.t_end.min(80.0 / scales.cold_frequency);
                eta_max = eta_max.max(0.25 * digits * trapped_fraction * scales.max_wavenumber * duration);
                trapping_rate = trapping_rate.max(bounce_frequency * trapped_fraction);
            }
        }
        v_max += scales.max_flow_speed;
        if scales.static_bounce_frequency * state.t_end > tolerance.powf(0.25) {
            let memory_time = (0.5 * state.t_end).min(PI / scales.static_bounce_frequency);
            eta_max = eta_max.max(estimate_filament_eta(memory_time));
        }
        // A harmonic enters W by its square, and the moments by itself.
        let log_ratio =
            if controls_moments { 1.0 } else { 2.0 } * scales.total_amplitude.clamp(1e-30, 0.3).ln();
        let harmonic_count = (1.0 + tolerance.ln() / log_ratio).max(3.0);
        // Trapped orbits turn structure in v into structure in x, at the bounce frequency.
        let rotation_rate =
            (0.8 * trapping_rate).min(0.16 * scales.cold_frequency).max(0.5 * scales.static_bounce_frequency);
        let k_max = (harmonic_count * scales.max_wavenumber)
            .max(rotation_rate * eta_max)
            .max(1.25 * scales.find_profile_bandwidth(tolerance));

        let min_steps = if controls_moments { INTERPOLATION_POINTS } else { 3 };
        let time_step = estimate_time_step(state, tolerance, controls_moments);
        let steps = (state.t_end / time_step).ceil().clamp(min_steps as f64, 1e15) as usize;
        let rounding_error = 2e-6 * (steps as f64).sqrt() * scales.rounding_amplification;
        // The rounding bound covers only the stable ripples of electrons.
        let is_bounded = state.is_electron_ripple() && state.beam_speed == 0.0;
        let is_single =
            is_bounded && !controls_moments && tolerance >= rounding_error && scales.total_amplitude > 1e-6;
        Self {
            nx: round_up_fft_size(2.0 * k_max / state.fundamental, 2),
            nv: round_up_fft_size(4.0 * eta_max * v_max / TAU, VELOCITY_BLOCK),
            v_max,
            steps,
            precision: if is_single { Precision::Single } else { Precision::Double },
        }
        .stabilise(state)
    }

    /// The next grid: finer in x, v and t and wider in v, so that every error changes.
    pub(super) fn refine(&self, state: &InitialState) -> Self {
        Self {
            nx: round_up_fft_size(self.nx as f64 + 1.0, 2),
            nv: round_up_fft_size(self.nv as f64 + 1.0, VELOCITY_BLOCK),
            v_max: self.v_max + 0.25 * state.scales.max_thermal_speed,
            // 1.2⁴ > 2, so the change between two runs exceeds the finer one's error in time.
            steps: (self.steps as f64 * 1.2).ceil() as usize,
            ..*self
        }
        .stabilise(state)
    }

    /// Adds the steps that the grid's shortest wave needs. For ion sound its frequency grows with `nx`.
    fn stabilise(self, state: &InitialState) -> Self {
        let max_frequency = state.medium.compute_cold_frequency(0.5 * self.nx as f64 * state.fundamental)
            * state.scales.peak_density_ratio.sqrt();
        let min_steps = (state.t_end * max_frequency / MAX_COLD_PHASE_PER_STEP).ceil() as usize;
        Self { steps: self.steps.max(min_steps), ..self }
    }
}

fn estimate_time_step(state: &InitialState, tolerance: f64, controls_moments: bool) -> f64 {
    let scales = &state.scales;
    let streaming_rate = scales.max_wavenumber * scales.max_thermal_speed;
    let wave_rate = streaming_rate.max(0.7 * scales.cold_frequency * scales.peak_density_ratio.sqrt());
    let rate =
        wave_rate * (1.0 + state.beam_speed / 4.0) + 0.5 * scales.max_wavenumber * scales.max_flow_speed;
    let rate = (state.drives.iter())
        .map(|drive| 0.6 * (drive.frequency.abs() + TAU * drive.inverse_duration))
        .fold(rate, f64::max);
    let mut time_step = 0.5 / rate * (tolerance.min(STEP_LIMITED_TOLERANCE) / 1e-4).powf(0.25);
    for drive in state.drives.iter().filter(|drive| drive.inverse_duration * state.t_end > 1.0) {
        // The envelope's second derivative jumps at its end, which leaves an error of third order.
        time_step = time_step.min(tolerance.cbrt() / drive.inverse_duration);
    }
    if controls_moments {
        // The polynomial's error is about 3e-3 (ω dt)¹⁰, and q holds frequencies up to 2.5 times the rate.
        let max_phase = (tolerance.min(1e-3) / 3e-3).powf(1.0 / INTERPOLATION_POINTS as f64);
        time_step = time_step.min(max_phase / (2.5 * rate));
    }
    time_step
}
