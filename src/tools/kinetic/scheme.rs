//! The time scheme, over the three operations that a device provides.
//!
//! Free streaming and acceleration are each an exact shift in Fourier space. They are composed by
//! Blanes and Moan's fourth-order SRKN6b (J. Comput. Appl. Math. 142, 2002).

use super::initial_state::InitialState;
use super::{Grid, Recording, StepCallback};
use crate::Result;

const DRIFTS: [f64; 3] = {
    let (a, b) = (0.245_298_957_184_271, 0.604_872_665_711_080);
    [a, b, 0.5 - a - b]
};
/// The kick that opens and closes a step, as a fraction of the step.
pub(super) const EDGE_KICK: f64 = 0.082_984_406_417_405_2;
const INNER_KICKS: [f64; 3] = {
    let (a, b) = (0.396_309_801_498_368, -0.039_056_304_922_348_6);
    [a, b, 1.0 - 2.0 * (EDGE_KICK + a + b)]
};

/// The most velocity moments that a run records: ∫vᵖ δf dv for p from 0 to 3.
pub(super) const MAX_ORDERS: usize = 4;

/// δf of one run, or of a batch of runs, on some device. Durations are fractions of a step.
pub(super) trait Primitives {
    /// δf(x, v) ← δf(x − vτ, v), then the filter in x.
    fn drift(&mut self, fraction: f64);
    /// Solves for E and adds the forcing at `time`, in steps. Then f(x, v) ← f(x, v + Eτ), then the filter in v.
    fn kick(&mut self, fraction: f64, time: f64);
    /// Appends the velocity moments of δf to the run's record.
    fn record(&mut self);
}

/// Advances `state` by the steps of `grid`.
///
/// One kick closes a step and opens the next, so every record but the first is taken
/// [`EDGE_KICK`] short of its step's end. A kick's effect on the moments is known exactly.
#[inline(always)]
pub(super) fn integrate(state: &mut impl Primitives, grid: &Grid, on_step: StepCallback) -> Result<()> {
    state.record();
    for step in 0..grid.steps {
        let mut time = step as f64;
        state.kick(if step == 0 { EDGE_KICK } else { 2.0 * EDGE_KICK }, time);
        for (stage, &drift) in DRIFTS.iter().chain(DRIFTS.iter().rev()).enumerate() {
            state.drift(drift);
            time += drift;
            if stage < 5 {
                state.kick(INNER_KICKS[stage.min(4 - stage)], time);
            }
        }
        state.record();
        on_step(grid, step + 1)?;
    }
    state.kick(EDGE_KICK, grid.steps as f64);
    Ok(())
}

/// The filters' rates grow as this power of the wavenumber.
pub(super) const FILTER_ORDER: i32 = 24;

/// Damping rates at the highest wavenumbers in x and in v.
///
/// They absorb filaments before these wrap round the spectrum and return as a false recurrence.
pub(super) fn compute_filter_rates(state: &InitialState, grid: &Grid, recording: Recording) -> (f64, f64) {
    let eta_max = 0.5 * grid.nv as f64 * grid.eta_step();
    let k_max = 0.5 * grid.nx as f64 * state.fundamental;
    // A harmonic k crosses the layer in v with an attenuation of exp(−2 rate η_max/(25 k)).
    let scales = &state.scales;
    // What reaches the Nyquist mode spreads over all v. W hardly sees that, but p and q weight it by v² and v³,
    // so only the field of electron ripples can use the weaker filter, which resolves 10% more.
    let crossing_rate = if state.is_electron_ripple() && recording != Recording::Moments {
        scales.max_wavenumber.max(0.25 * k_max)
    } else {
        3.0 * k_max
    };
    let bounce_frequency =
        scales.bounce_frequency_squared.sqrt().max(state.beam_speed.min(0.5) * scales.cold_frequency);
    // The static acceleration g moves whole filaments across the layer in x, at dk/dt = η ∂x g. Any that
    // passed would unwind into a false echo.
    let static_frequency = scales.static_bounce_frequency;
    let static_rate = 200.0 * static_frequency * (static_frequency * eta_max / k_max).max(1.0);
    (10.0 * bounce_frequency + static_rate, 200.0 * crossing_rate / eta_max)
}

/// The filter's rate at each wavenumber of a line of `points`, over its maximum.
pub(super) fn compute_filter_profile(points: usize) -> impl Iterator<Item = f64> {
    (0..points / 2).map(move |m| (2.0 * m as f64 / points as f64).powi(FILTER_ORDER))
}

/// What the filter leaves of each wavenumber of a line of `points`, after `rate` × time.
pub(super) fn compute_filter_gains(points: usize, exposure: f64) -> impl Iterator<Item = f64> {
    compute_filter_profile(points).map(move |rate| (-exposure.abs() * rate).exp())
}
