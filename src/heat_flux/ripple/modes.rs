//! The closure of one Fourier mode, in the host's units.

use num_complex::Complex64;

use super::Report;
use super::background::{Scales, require_bounded};
use super::history::{History, Wave};
use super::linear::{ClosureRows, LinearClosure, RateBounds, get_root_table};
use super::weight::{CorrectionWeight, compute_energy_weights};
use crate::Result;
use crate::error::require;
use crate::host::FpEnvironmentGuard;
use crate::numerics::elementary::max;

/// Wavenumbers within this relative difference are the same wave. It admits single-precision input.
pub(super) const WAVENUMBER_TOLERANCE: f64 = 1e-6;

/// The closure at one k and time. Each row holds the factors of θ = δp − T δn, ∂x u and h.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Coefficients {
    /// T = p/n of the history's background, an energy.
    pub temperature: f64,
    /// Gives the linear closure's ∂x q.
    pub heat_flux_gradient: [f64; 3],
    /// Gives ∂t h in the frame of the electrons' mean flow U. Add −ikU h for the host's frame.
    pub h_rate: [f64; 3],
    /// Gives the learned correction to ∂x q, which the limiter weights. It is 0 except at the history's waves.
    pub correction: [f64; 3],
    /// The factors of |δn|², |∂x u|² and |θ|² in the limiter's load, for amplitudes X in
    /// Re X exp(ikx). The correction's weight is 1 − 3s² + 2s³, with s = load − 1 clamped from 0 to 1.
    pub limiter: [f64; 3],
}

/// What the closure gives for one mode.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct ModeRates {
    /// ∂x q.
    pub heat_flux_gradient: Complex64,
    /// ∂t h, in the frame of the electrons' mean flow.
    pub h_rate: Complex64,
    /// 0 or [`LIMITED`](super::flags::LIMITED).
    pub flags: u8,
}

#[inline(always)]
fn dot<T>(row: [f64; 3], [a, b, c]: [T; 3]) -> T
where
    T: std::ops::Mul<f64, Output = T> + std::ops::Add<Output = T>,
{
    a * row[0] + b * row[1] + c * row[2]
}

impl Coefficients {
    #[inline(always)]
    fn from_rows(rows: &ClosureRows, scales: &Scales) -> Self {
        Self {
            temperature: scales.pressure / scales.density,
            heat_flux_gradient: scales.convert_factors(rows.heat_flux),
            h_rate: scales.convert_factors(rows.h_rate).map(|factor| factor * scales.frequency),
            ..Self::default()
        }
    }

    /// Adds a correction and its limiter, both given in Debye units.
    #[inline(always)]
    fn with_correction(self, correction: [f64; 3], k: f64, ceiling: f64, scales: &Scales) -> Self {
        let weights = compute_energy_weights(k);
        let units = [scales.density, scales.frequency, scales.pressure];
        let limiter = [0, 1, 2].map(|i| weights[i] / (ceiling * units[i] * units[i]));
        Self { correction: scales.convert_factors(correction), limiter, ..self }
    }

    /// The limited correction to ∂x q and the limiter's flag, from δn and (θ, ∂x u, h).
    pub(super) fn compute_limited_correction(
        &self,
        density: Complex64,
        state: [Complex64; 3],
    ) -> (Complex64, u8) {
        let weight = CorrectionWeight::FULL
            .fade_by_load(dot(self.limiter, [density, state[1], state[0]].map(|x| x.norm_sqr())));
        (weight.value * dot(self.correction, state), weight.flags)
    }

    /// Applies the closure to the amplitudes of δn, ∂x u, δp and h, each the X in Re X exp(ikx).
    pub fn apply(
        &self,
        density: Complex64,
        compression: Complex64,
        pressure: Complex64,
        h: Complex64,
    ) -> ModeRates {
        FpEnvironmentGuard::run(|| self.apply_unguarded([density, compression, pressure, h]))
    }

    /// [`Self::apply`], for a caller that holds the floating-point guard.
    #[inline(always)]
    pub(crate) fn apply_unguarded(&self, [density, compression, pressure, h]: [Complex64; 4]) -> ModeRates {
        let state = [pressure - self.temperature * density, compression, h];
        let (correction, flags) = self.compute_limited_correction(density, state);
        let heat_flux_gradient = dot(self.heat_flux_gradient, state) + correction;
        ModeRates { heat_flux_gradient, h_rate: dot(self.h_rate, state), flags }
    }

    /// These coefficients with the correction of `wave`, faded by `weight`.
    pub(super) fn with_wave_correction(self, wave: &Wave, history: &History, age: f64, weight: f64) -> Self {
        let correction = wave.interpolate_correction(age, history.t_end).map(|c| weight * c);
        self.with_correction(
            correction,
            history.scales.normalise_wavenumber(wave.wavenumber),
            wave.ceiling,
            &history.scales,
        )
    }

    /// The fastest signal under these coefficients, relative to the fluid.
    pub(super) fn get_signal_speed(&self, scales: &Scales) -> f64 {
        let adiabatic_index = 3.0 + (self.heat_flux_gradient[1] + self.correction[1]) / scales.pressure;
        scales.speed * max(adiabatic_index, 3.0).sqrt()
    }

    /// Raises the bounds of `report` to cover these coefficients at wavenumber `k`, whose linear part has
    /// the bounds `linear_rates`.
    pub(super) fn raise_bounds(
        &self,
        k: f64,
        linear_rates: RateBounds,
        scales: &Scales,
        report: &mut Report,
    ) {
        // The correction adds ν to a decay rate, and a k² and b d₀ to the square of a frequency.
        let [nu, a, b] = self.correction.map(f64::abs);
        let coupling = a / scales.pressure * (k * scales.speed).powi(2) + b * self.h_rate[0].abs();
        report.max_rate = max(report.max_rate, linear_rates.get_max_rate() + nu + coupling.sqrt());
        report.signal_speed = max(report.signal_speed, self.get_signal_speed(scales));
    }
}

/// The linear closure of a line at the host's wavenumber `k`, and the bounds on its rates.
pub(super) fn compute_linear_coefficients(k: f64, scales: &Scales) -> (Coefficients, RateBounds) {
    let linear = LinearClosure::new(get_root_table(), scales.normalise_wavenumber(k));
    let rows = linear.compute_rows(linear.compute_fitted_stiffness());
    (Coefficients::from_rows(&rows, scales), rows.rates.scale(scales.frequency))
}

/// The closure mode by mode at time `t`, for a host with its own FFT. The sign of k is ignored.
///
/// The flags are those of the initial state and of the age. Later drift or driving is detectable only from
/// the whole line, which [`evaluate`](super::evaluate) receives and this function does not.
pub fn coefficients(
    history: &[f64],
    t: f64,
    wavenumbers: &[f64],
    out: &mut [Coefficients],
) -> Result<Report> {
    let _fp_guard = FpEnvironmentGuard::new();
    let history = History::from_values(history)?;
    let (age, weight) = history.assess_age(t)?;
    require!(
        wavenumbers.len() == out.len(),
        Input,
        "`wavenumbers` has {} elements and `out` has {}",
        wavenumbers.len(),
        out.len()
    );
    wavenumbers.iter().try_for_each(|&k| require_bounded("each of `wavenumbers`", k))?;
    let mut report = Report { flags: weight.flags, ..Report::default() };
    for (k, out) in wavenumbers.iter().map(|k| k.abs()).zip(out) {
        let (linear, rates) = compute_linear_coefficients(k, &history.scales);
        *out = match history.iter_waves().find(|wave| (wave.wavenumber - k).abs() <= WAVENUMBER_TOLERANCE * k)
        {
            Some(wave) if weight.value > 0.0 => {
                linear.with_wave_correction(&wave, &history, age, weight.value)
            }
            // The mean carries no heat flux.
            _ if k == 0.0 => Coefficients { temperature: linear.temperature, ..Coefficients::default() },
            _ => linear,
        };
        out.raise_bounds(k, rates, &history.scales, &mut report);
    }
    Ok(report)
}
