//! The linear closure's coefficients for every harmonic of a line.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::buffers::FieldArrays;
use crate::Result;
use crate::heat_flux::ripple::background::Scales;
use crate::heat_flux::ripple::linear::RateBounds;
use crate::heat_flux::ripple::modes::compute_linear_coefficients;
use crate::numerics::elementary::max;
use crate::numerics::fallible::try_with_capacity;

/// The linear closure of every mode of a line. Factors include the 1/cells of the inverse transform.
#[derive(Default)]
pub(super) struct LinearModes {
    /// The scales, cell count and length that the coefficients were computed for.
    pub cache_key: Option<(Scales, usize, f64)>,
    pub wavenumber: Vec<f64>,
    /// The factor of iu in ∂x q.
    heat_flux: Vec<f64>,
    /// The factors of θ, iu and h in ∂t h.
    h_rate: [Vec<f64>; 3],
    /// The factor of the transform's |n|² in ε0⟨E²⟩/p.
    pub field_energy: Vec<f64>,
    pub rates: RateBounds,
    pub signal_speed: f64,
}

impl LinearModes {
    pub fn new(scales: Scales, cells: usize, length: f64) -> Result<Self> {
        let mut modes = Self { cache_key: Some((scales, cells, length)), ..Self::default() };
        let columns = [&mut modes.wavenumber, &mut modes.heat_flux, &mut modes.field_energy];
        for column in columns.into_iter().chain(&mut modes.h_rate) {
            *column = try_with_capacity(cells / 2 + 1, "the coefficients of the line's modes")?;
        }
        let inverse_cells = 1.0 / cells as f64;
        for harmonic in 0..=cells / 2 {
            let k = TAU * harmonic as f64 / length;
            // The mean has no gradient, and the grid cannot represent that of the Nyquist mode. In
            // those two modes h only decays.
            let is_resolved = harmonic > 0 && 2 * harmonic < cells;
            let (linear, rates) = compute_linear_coefficients(k.max(TAU / length), &scales);
            modes.rates.include(rates);
            modes.signal_speed = max(modes.signal_speed, linear.get_signal_speed(&scales));
            let [by_theta, by_compression, by_h] = linear.h_rate;
            let k = if is_resolved { k } else { 0.0 };
            let h_rate = if is_resolved {
                [by_theta, k * by_compression, by_h]
            } else {
                [0.0, 0.0, -0.5 * rates.spectral]
            };
            modes
                .h_rate
                .iter_mut()
                .zip(h_rate)
                .for_each(|(column, factor)| column.push(inverse_cells * factor));
            modes.wavenumber.push(k);
            modes.heat_flux.push(inverse_cells * k * linear.heat_flux_gradient[1]);
            let field = if is_resolved {
                inverse_cells / (scales.density * scales.normalise_wavenumber(k))
            } else {
                0.0
            };
            modes.field_energy.push(2.0 * field * field);
        }
        Ok(modes)
    }

    /// Replaces the spectra of u and h by those of ∂x q and ∂t h. [`FieldArrays::as_outputs`] names the result.
    #[inline(always)]
    pub fn apply(&self, spectra: &mut FieldArrays<Complex64>, cells: usize, mean_velocity: f64) {
        let count = self.wavenumber.len();
        let inverse_cells = 1.0 / cells as f64;
        let u = &mut spectra.velocity[..count];
        let theta = &spectra.pressure[..count];
        let h = &mut spectra.h[..count];
        let heat_flux = &self.heat_flux[..count];
        let [by_theta, by_velocity, by_h] = self.h_rate.each_ref().map(|column| &column[..count]);
        let multiply_by_i = |x: Complex64| Complex64::new(-x.im, x.re);
        for m in 0..count {
            let iu = multiply_by_i(u[m]);
            let h_mode = h[m];
            u[m] = iu * heat_flux[m] - h_mode * inverse_cells;
            h[m] = theta[m] * by_theta[m] + iu * by_velocity[m] + h_mode * by_h[m]
                - multiply_by_i(h_mode) * (inverse_cells * mean_velocity * self.wavenumber[m]);
        }
        u[0] = Complex64::ZERO;
        if cells.is_multiple_of(2) {
            u[count - 1] = Complex64::ZERO;
        }
    }
}
