//! Converts a host's plasma to Debye units, and evaluates its linear dispersion relation.

use super::blocks::Span;
use super::domain::{Domain, mask_invalid};
use super::evaluator::{DampingEvaluator, RANGE_TOLERANCE_FACTOR};
use crate::error::require;
use crate::numerics::elementary::max;
use crate::plasma::root_table::{self, Row};
use crate::{Result, Strided};

/// A block of cells: the host's plasma, and the wave's linear properties in Debye units.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Plasma<const N: usize> {
    /// All ones for a valid cell, and 0 for an invalid one.
    pub valid: [u64; N],
    pub density: [f64; N],
    /// |k|, in the host's units.
    pub wavenumber: [f64; N],
    pub plasma_frequency: [f64; N],
    /// v_th in the host's units, with the sign of k.
    pub thermal_velocity: [f64; N],
    /// kλ_D.
    pub k: [f64; N],
    pub frequency: [f64; N],
    pub damping_rate: [f64; N],
    pub rows: [Row; N],
}

impl<const N: usize> Plasma<N> {
    pub const ZERO: Self = Self {
        valid: [0; N],
        density: [0.0; N],
        wavenumber: [0.0; N],
        plasma_frequency: [0.0; N],
        thermal_velocity: [0.0; N],
        k: [0.0; N],
        frequency: [0.0; N],
        damping_rate: [0.0; N],
        rows: [[0.0; 4]; N],
    };
}

impl DampingEvaluator {
    /// Reads n, T and k, and interpolates each cell's Landau root.
    #[inline(always)]
    pub fn read_plasma<const N: usize>(
        &self,
        span: Span,
        [density, temperature, wavenumber]: [Strided; 3],
        plasma: &mut Plasma<N>,
    ) {
        plasma.valid = [u64::MAX; N];
        let mut temperatures = [0.0; N];
        span.read(Some(density), &mut plasma.density);
        self.density.sanitize_inputs(&mut plasma.density, &mut plasma.valid);
        span.read(Some(temperature), &mut temperatures);
        self.temperature.sanitize_inputs(&mut temperatures, &mut plasma.valid);
        span.read(Some(wavenumber), &mut plasma.wavenumber);
        Domain::WAVENUMBER.sanitize_inputs(&mut plasma.wavenumber, &mut plasma.valid);
        span.prefetch::<N>(Some(density));
        let Self { unit_plasma_frequency, unit_thermal_speed, .. } = *self;
        for cell in 0..N {
            let thermal_speed = temperatures[cell].sqrt() * unit_thermal_speed;
            plasma.thermal_velocity[cell] = thermal_speed.copysign(plasma.wavenumber[cell]);
            plasma.wavenumber[cell] = mask_invalid(plasma.wavenumber[cell].abs(), plasma.valid[cell]);
            plasma.plasma_frequency[cell] = plasma.density[cell].sqrt() * unit_plasma_frequency;
            plasma.k[cell] = plasma.wavenumber[cell] * thermal_speed / plasma.plasma_frequency[cell];
        }
        span.prefetch::<N>(Some(temperature));
        self.roots.interpolate_rows(&plasma.k, &mut plasma.rows);
        span.prefetch::<N>(Some(wavenumber));
        for cell in 0..N {
            plasma.frequency[cell] = root_table::compute_frequency(&plasma.rows[cell], plasma.k[cell]);
            plasma.damping_rate[cell] = root_table::compute_damping_rate(&plasma.rows[cell]);
        }
    }

    /// The k ≥ 0 whose Landau root has this `frequency`. All values are in the host's units.
    pub fn find_wavenumber(&self, density: f64, temperature: f64, frequency: f64) -> Result<f64> {
        let plasma_frequency = self.units.plasma_frequency(self.density.check_value("density", density)?);
        let thermal_speed =
            self.units.thermal_speed(self.temperature.check_value("temperature", temperature)?);
        let ratio =
            Domain::from_max(1e50 * plasma_frequency).check_value("frequency", frequency)? / plasma_frequency;
        require!(
            ratio * RANGE_TOLERANCE_FACTOR >= 1.0,
            Input,
            "`frequency` = {frequency:e} is below the plasma frequency {plasma_frequency:e} at `density` = \
             {density:e}, so no Langmuir wave propagates (both are angular frequencies)"
        );
        Ok(self.roots.find_wavenumber(max(ratio, 1.0)) * plasma_frequency / thermal_speed)
    }
}
