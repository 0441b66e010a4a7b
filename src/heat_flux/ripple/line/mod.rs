//! The closure on a uniform periodic line, through the FFT.

mod buffers;
mod floor;
mod linear_modes;

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::background::{Background, require_bounded, require_positive};
use super::history::History;
use super::linearity::flag_perturbations;
use super::modes::{WAVENUMBER_TOLERANCE, compute_linear_coefficients};
use super::{Report, Ripple};
use crate::error::require;
use crate::host::FpEnvironmentGuard;
use crate::numerics::elementary::max;
use crate::numerics::fallible::try_with_capacity;
use crate::numerics::vectorised;
use crate::plasma::family::spectrum::MAX_WAVES;
use crate::{Result, Strided, StridedMut};
use buffers::{LineBuffers, read_field, sum_terms, write_field};
use linear_modes::LinearModes;

/// The minimum number of cells in a line.
pub const MIN_CELLS: usize = 8;
/// The maximum number of cells in a line.
pub const MAX_CELLS: usize = 1 << 24;

/// The electrons on a periodic line of equal cells.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The number of cells.
    pub cells: usize,
    /// The period.
    pub length: f64,
    /// n.
    pub density: Strided<'a>,
    /// u.
    pub velocity: Strided<'a>,
    /// p = P_xx.
    pub pressure: Strided<'a>,
    /// The ions' mean velocity, relative to which drift is measured.
    pub ion_velocity: f64,
}

/// Where [`evaluate`] writes its fields. Each omitted one saves a transform.
#[derive(Debug, Default)]
pub struct LineOutput<'a> {
    /// q, whose mean is 0.
    pub heat_flux: Option<StridedMut<'a>>,
    /// ∂x q, which sums to 0.
    pub heat_flux_gradient: Option<StridedMut<'a>>,
    /// ∂t h, advection included.
    pub h_rate: Option<StridedMut<'a>>,
}

/// Plans and scratch arrays, so that [`evaluate`] allocates only when the line's size changes.
/// It never affects a result. Each thread needs its own.
#[derive(Default)]
pub struct Workspace {
    buffers: Option<LineBuffers>,
    modes: LinearModes,
}

impl<'a> Line<'a> {
    /// A line of contiguous arrays, with the ions at rest.
    pub fn new(length: f64, density: &'a [f64], velocity: &'a [f64], pressure: &'a [f64]) -> Self {
        let cells = density.len();
        let [density, velocity, pressure] = [density, velocity, pressure].map(Strided::from);
        Self { cells, length, density, velocity, pressure, ion_velocity: 0.0 }
    }

    fn validate(&self) -> Result<()> {
        let cells = self.cells;
        require!(cells >= MIN_CELLS, Input, "`line.cells` = {cells} is below the minimum of {MIN_CELLS}");
        require!(cells <= MAX_CELLS, Limit, "`line.cells` = {cells} is over the limit of {MAX_CELLS}");
        require_positive("`line.length`", self.length)?;
        require_bounded("`line.ion_velocity`", self.ion_velocity)
    }

    /// The harmonic that has the wavenumber `k` of a history's wave.
    fn find_harmonic(&self, k: f64) -> Result<usize> {
        let wavelength_count = k * self.length / TAU;
        // Converting a huge number would trap.
        let harmonic = std::hint::black_box(wavelength_count.min(1e9) + 0.5) as usize;
        require!(
            (wavelength_count - harmonic as f64).abs() <= WAVENUMBER_TOLERANCE * wavelength_count,
            Input,
            "`line.length` = {:e} is not a multiple of the wavelength of history mode k = {k:e}: it is {wavelength_count:.6} wavelengths",
            self.length
        );
        require!(
            harmonic < self.cells.div_ceil(2),
            Input,
            "`line.cells` = {} cannot resolve history mode k = {k:e}, which is harmonic {harmonic}",
            self.cells
        );
        Ok(harmonic)
    }
}

/// The background, the drift and the modes of a line.
pub(super) fn analyse_line(line: &Line) -> Result<(Background, f64, Vec<Ripple>)> {
    line.validate()?;
    let mut buffers = LineBuffers::new(line.cells)?;
    let means = buffers.load_line(line)?;
    let LineBuffers { plan, fields, spectra } = &mut buffers;
    plan.transform_forward(&mut fields.density, &mut spectra.density);
    plan.transform_forward(&mut fields.velocity, &mut spectra.velocity);
    plan.transform_forward(&mut fields.pressure, &mut spectra.pressure);
    let mut ripples = try_with_capacity(line.cells / 2, "the line's modes")?;
    ripples.extend((1..line.cells.div_ceil(2)).map(|harmonic| {
        let [density, velocity, pressure, _] = spectra.get_amplitudes(harmonic, line.cells);
        Ripple { wavenumber: TAU * harmonic as f64 / line.length, density, velocity, pressure }
    }));
    Ok((means.background, means.velocity - line.ion_velocity, ripples))
}

/// The closure on `line`, at the time `t` since its history was started.
///
/// `h` is the closure's own field, in the units of ∂x q. It starts at 0, and the host advances it
/// with its other moments. After an error, running out of memory included, no output has been written.
pub fn evaluate(
    history: &[f64],
    t: f64,
    line: &Line,
    h: Strided,
    out: LineOutput,
    workspace: &mut Workspace,
) -> Result<Report> {
    evaluate_with_spectral_rate(history, t, line, h, out, workspace).map(|(report, _)| report)
}

/// [`evaluate`], and a tighter `max_rate` that holds only for a spectral host with a filter.
pub(crate) fn evaluate_with_spectral_rate(
    history: &[f64],
    t: f64,
    line: &Line,
    h: Strided,
    out: LineOutput,
    workspace: &mut Workspace,
) -> Result<(Report, f64)> {
    let _fp_guard = FpEnvironmentGuard::new();
    let history = History::from_values(history)?;
    let scales = history.scales;
    let cells = line.cells;
    let (age, mut weight) = history.assess_age(t)?;
    line.validate()?;
    let outputs = [
        ("heat_flux", &out.heat_flux),
        ("heat_flux_gradient", &out.heat_flux_gradient),
        ("h_rate", &out.h_rate),
    ];
    for (name, field) in outputs {
        field.as_ref().map_or(Ok(()), |field| field.expect_count(cells, name))?;
    }
    let Workspace { buffers, modes } = workspace;
    buffers.take_if(|buffers| buffers.fields.density.len() != cells);
    let buffers = match buffers {
        Some(buffers) => buffers,
        None => buffers.insert(LineBuffers::new(cells)?),
    };
    let means = buffers.load_line(line)?;
    read_field(h, "h", false, &mut buffers.fields.h)?;
    if modes.cache_key != Some((scales, cells, line.length)) {
        // Free the old coefficients first, so that both sets never need memory at once.
        *modes = LinearModes::default();
        *modes = LinearModes::new(scales, cells, line.length)?;
    }
    if !history.is_learned() {
        let temperature_perturbation = buffers.measure_temperature_perturbation(means.background);
        weight.flags |= flag_perturbations(means.density_perturbation, temperature_perturbation);
    }

    let max_deficit = floor::subtract_isothermal_pressure(buffers, &scales, means.background.pressure);
    let LineBuffers { plan, fields, spectra } = buffers;
    plan.transform_forward(&mut fields.velocity, &mut spectra.velocity);
    plan.transform_forward(&mut fields.pressure, &mut spectra.pressure);
    plan.transform_forward(&mut fields.h, &mut spectra.h);

    weight = weight.fade_by_background(&history, means.background).fade_by_deficit(max_deficit);
    if history.is_learned() {
        // Only the guards of the learned correction need the spectrum of n.
        plan.transform_forward(&mut fields.density, &mut spectra.density);
        let energy = means.background.pressure / scales.pressure - 1.0
            + means.flow_energy / (scales.density * scales.speed * scales.speed)
            + vectorised!(sum_terms(&spectra.density, &modes.field_energy, |n, factor| factor * n.norm_sqr()));
        weight = weight
            .fade_by_energy_gain(energy, history.wave_energy)
            .fade_by_drift((means.velocity - line.ion_velocity) / scales.speed);
    }

    // The plasma frequency is highest in the densest cell.
    let peak_density = (1.0 + means.density_perturbation) * means.background.density / scales.density;
    let max_rate = max(modes.rates.decay, modes.rates.oscillation * max(peak_density, 1.0).sqrt());
    let mut report = Report { max_rate, signal_speed: modes.signal_speed, flags: weight.flags };
    let mut spectral_rate = modes.rates.spectral;
    let mut corrections = [(0, Complex64::ZERO); MAX_WAVES];
    for (wave, correction) in history.iter_waves().zip(&mut corrections) {
        let harmonic = line.find_harmonic(wave.wavenumber)?;
        if weight.value > 0.0 {
            let [n, u, theta, h] = spectra.get_amplitudes(harmonic, cells);
            let compression = Complex64::new(-u.im, u.re) * wave.wavenumber;
            let (linear, rates) = compute_linear_coefficients(wave.wavenumber, &scales);
            let corrected = linear.with_wave_correction(&wave, &history, age, weight.value);
            let (amplitude, limiter_flags) = corrected.compute_limited_correction(n, [theta, compression, h]);
            corrected.raise_bounds(wave.wavenumber, rates, &scales, &mut report);
            spectral_rate = max(spectral_rate, modes.rates.spectral + corrected.correction[0].abs());
            report.flags |= limiter_flags;
            *correction = (harmonic, 0.5 * amplitude);
        }
    }
    // Advection, reheating and conduction add to every bound.
    let mut added_rate = means.velocity.abs() * TAU * (cells / 2) as f64 / line.length;

    vectorised!(modes.apply(spectra, cells, means.velocity));
    let mut spectra = spectra.as_outputs();
    for (harmonic, correction) in corrections {
        spectra.heat_flux_gradient[harmonic] += correction;
    }
    if max_deficit > 0.0 {
        added_rate += floor::add_reheating(&mut spectra, max_deficit, line, modes, &scales);
    }
    if out.heat_flux.is_some() {
        for ((q, gradient), k) in
            spectra.heat_flux.iter_mut().zip(&*spectra.heat_flux_gradient).zip(&modes.wavenumber)
        {
            *q = Complex64::new(gradient.im, -gradient.re) / k.max(TAU / line.length);
        }
    }
    let scratch = &mut fields.density;
    write_field(plan, spectra.heat_flux, scratch, out.heat_flux);
    write_field(plan, spectra.heat_flux_gradient, scratch, out.heat_flux_gradient);
    write_field(plan, spectra.h_rate, scratch, out.h_rate);
    report.max_rate += added_rate;
    Ok((report, spectral_rate + added_rate))
}
