//! The temperature floor.
//!
//! A closure with uniform coefficients can remove more heat from a density cavity than the cavity contains.
//! A cell below the floor is therefore reheated, and the same energy is removed uniformly from the line.
//!
//! The constants are calibrated for stability. `test_breaking_wave_keeps_pressure_positive` in
//! `tests/cpp/heat_flux.cpp` checks them, and `benches/closure.py` does so on random states.

use std::f64::consts::PI;

use super::Line;
use super::buffers::{FieldArrays, LineBuffers, OutputSpectra};
use super::linear_modes::LinearModes;
use crate::heat_flux::ripple::background::Scales;
use crate::numerics::elementary::max;
use crate::numerics::vectorised;

/// The floors of T and p, as fractions of the background's values.
const TEMPERATURE_FLOOR: f64 = 0.3;
const PRESSURE_FLOOR: f64 = 0.05;
/// The floor of p rises by this fraction of the increase in the mean pressure.
const HEATING_FRACTION: f64 = 0.15;
/// In ω_p. On cells so wide that `max_rate` omits ω_p, the unit is the Nyquist mode's k v_th.
const REHEATING_RATE: f64 = 8.0;
/// Cells fall below the floor beside shocks, which only conduction smooths fast enough. Hammett-Perkins
/// conduction is therefore added, and has its full strength from this relative deficit on.
const FULL_CONDUCTION_DEFICIT: f64 = 0.2;

/// Replaces p by θ, and returns the largest deficit of any cell's p, relative to its floor. If that is not
/// 0, it also transforms the deficits.
pub(super) fn subtract_isothermal_pressure(
    buffers: &mut LineBuffers,
    scales: &Scales,
    mean_pressure: f64,
) -> f64 {
    let FieldArrays { density: n, pressure: p, deficit, .. } = &mut buffers.fields;
    let temperature = scales.pressure / scales.density;
    let min_pressure =
        PRESSURE_FLOOR * scales.pressure + HEATING_FRACTION * max(mean_pressure - scales.pressure, 0.0);
    let compute_floor = |n: f64| max(TEMPERATURE_FLOOR * temperature * n, min_pressure);
    let mut has_deficit = false;
    vectorised!(for ((p, &n), deficit) in p.iter_mut().zip(&*n).zip(&mut *deficit) {
        *deficit = max(compute_floor(n) - *p, 0.0);
        has_deficit |= *deficit > 0.0;
        *p -= temperature * n;
    });
    if !has_deficit {
        return 0.0;
    }
    let max_deficit = n.iter().zip(&*deficit).map(|(&n, deficit)| deficit / compute_floor(n)).fold(0.0, max);
    buffers.plan.transform_forward(deficit, &mut buffers.spectra.deficit);
    max_deficit
}

/// Adds reheating and conduction to ∂x q, and returns a bound on their rate.
pub(super) fn add_reheating(
    spectra: &mut OutputSpectra,
    max_deficit: f64,
    line: &Line,
    modes: &LinearModes,
    scales: &Scales,
) -> f64 {
    let cells = line.cells as f64;
    let nyquist_rate = scales.speed * PI * cells / line.length;
    let rate_unit = if modes.rates.spectral < scales.frequency { nyquist_rate } else { scales.frequency };
    let reheating_rate = REHEATING_RATE * rate_unit;
    let max_conduction_speed = (8.0 / PI).sqrt() * scales.speed;
    let conduction_speed = max_conduction_speed * (max_deficit / FULL_CONDUCTION_DEFICIT).min(1.0);
    for harmonic in 1..line.cells.div_ceil(2) {
        let conduction = spectra.theta[harmonic] * (conduction_speed * modes.wavenumber[harmonic]);
        spectra.heat_flux_gradient[harmonic] +=
            (conduction - spectra.deficit[harmonic] * reheating_rate) / cells;
    }
    reheating_rate + max_conduction_speed * PI * cells / line.length
}
