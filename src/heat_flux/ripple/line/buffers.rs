//! Copies of a line's fields, their means and their Fourier transforms.

use num_complex::Complex64;

use super::Line;
use crate::heat_flux::ripple::background::{
    Background, are_all_bounded, are_all_positive, require_bounded, require_positive,
};
use crate::numerics::fallible::try_filled;
use crate::numerics::fourier::FourierPlan;
use crate::numerics::vectorised;
use crate::{Result, Strided, StridedMut};

/// One array for each input field, over cells or over harmonics.
pub(super) struct FieldArrays<T> {
    /// n.
    pub density: Vec<T>,
    /// u − U.
    pub velocity: Vec<T>,
    /// p, or θ after [`subtract_isothermal_pressure`](super::floor::subtract_isothermal_pressure).
    pub pressure: Vec<T>,
    pub h: Vec<T>,
    /// How far p is below its floor. Its spectrum is valid only if some cell is below the floor.
    pub deficit: Vec<T>,
}

/// The spectra after [`LinearModes::apply`](super::linear_modes::LinearModes::apply), which computes the
/// outputs in the memory of the inputs.
pub(super) struct OutputSpectra<'a> {
    /// Undefined until the caller integrates `heat_flux_gradient` into it.
    pub heat_flux: &'a mut [Complex64],
    pub heat_flux_gradient: &'a mut [Complex64],
    pub h_rate: &'a mut [Complex64],
    pub theta: &'a [Complex64],
    pub deficit: &'a [Complex64],
}

/// The FFT plan and the arrays for one cell count. A forward transform overwrites its field.
pub(super) struct LineBuffers {
    pub plan: FourierPlan,
    pub fields: FieldArrays<f64>,
    pub spectra: FieldArrays<Complex64>,
}

/// The mean state of a line.
pub(super) struct LineMeans {
    pub background: Background,
    /// U = ⟨nu⟩/⟨n⟩.
    pub velocity: f64,
    /// ⟨n (u − U)²⟩.
    pub flow_energy: f64,
    /// The largest |δn|/⟨n⟩.
    pub density_perturbation: f64,
}

impl<T: Clone + Default> FieldArrays<T> {
    fn new(length: usize, purpose: &str) -> Result<Self> {
        let allocate = || try_filled(T::default(), length, purpose);
        Ok(Self {
            density: allocate()?,
            velocity: allocate()?,
            pressure: allocate()?,
            h: allocate()?,
            deficit: allocate()?,
        })
    }
}

impl FieldArrays<Complex64> {
    /// The amplitudes X, in Re X exp(ikx), of n, u, p or θ, and h at one harmonic of a line of `cells`.
    pub fn get_amplitudes(&self, harmonic: usize, cells: usize) -> [Complex64; 4] {
        [&self.density, &self.velocity, &self.pressure, &self.h]
            .map(|spectrum| spectrum[harmonic] * (2.0 / cells as f64))
    }

    pub fn as_outputs(&mut self) -> OutputSpectra<'_> {
        OutputSpectra {
            heat_flux: &mut self.density,
            heat_flux_gradient: &mut self.velocity,
            h_rate: &mut self.h,
            theta: &self.pressure,
            deficit: &self.deficit,
        }
    }
}

/// Σ term(aᵢ, bᵢ), in an order that suits SIMD and does not depend on it.
#[inline(always)]
pub(super) fn sum_terms<A: Copy>(a: &[A], b: &[f64], term: impl Fn(A, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f64>()
}

/// max |term(aᵢ, bᵢ)|. It compares bit patterns, because an integer maximum vectorises.
#[inline(always)]
fn find_max_magnitude(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    f64::from_bits(a.iter().zip(b).fold(0, |peak, (&a, &b)| peak.max(term(a, b).abs().to_bits())))
}

/// Copies a host's field into `out`. An error names the first invalid cell.
pub(super) fn read_field(field: Strided, name: &str, must_be_positive: bool, out: &mut [f64]) -> Result<()> {
    field.expect_count(out.len(), name)?;
    let is_valid = vectorised!({
        field.read(0, out);
        if must_be_positive { are_all_positive(out) } else { are_all_bounded(out) }
    });
    let validate = if must_be_positive { require_positive } else { require_bounded };
    match out.iter().take_while(|_| !is_valid).position(|&value| validate("", value).is_err()) {
        Some(cell) => validate(&format!("`{name}` in cell {cell}"), out[cell]),
        None => Ok(()),
    }
}

/// Writes the inverse transform of `spectrum` to `out`, if present. It overwrites `spectrum` and `scratch`.
pub(super) fn write_field(
    plan: &mut FourierPlan,
    spectrum: &mut [Complex64],
    scratch: &mut [f64],
    out: Option<StridedMut>,
) {
    let Some(mut out) = out else { return };
    plan.transform_inverse(spectrum, scratch);
    out.write(0, scratch);
}

impl LineBuffers {
    pub fn new(cells: usize) -> Result<Self> {
        Ok(Self {
            plan: FourierPlan::new(cells)?,
            fields: FieldArrays::new(cells, "a copy of the line's fields")?,
            spectra: FieldArrays::new(cells / 2 + 1, "the line's spectra")?,
        })
    }

    /// Copies n, u − U and p from `line`.
    pub fn load_line(&mut self, line: &Line) -> Result<LineMeans> {
        let FieldArrays { density: n, velocity: u, pressure: p, .. } = &mut self.fields;
        read_field(line.density, "density", true, n)?;
        read_field(line.velocity, "velocity", false, u)?;
        read_field(line.pressure, "pressure", true, p)?;
        let cells = line.cells as f64;
        Ok(vectorised!({
            let density = sum_terms(n, u, |n, _| n) / cells;
            let velocity = sum_terms(n, u, |n, u| n * u) / (cells * density);
            u.iter_mut().for_each(|u| *u -= velocity);
            let background = Background { density, pressure: sum_terms(p, u, |p, _| p) / cells };
            let density_perturbation = find_max_magnitude(n, u, |n, _| n - density) / density;
            let flow_energy = sum_terms(n, u, |n, u| n * u * u) / cells;
            LineMeans { background, velocity, flow_energy, density_perturbation }
        }))
    }

    /// The largest |p − ⟨T⟩n|/⟨p⟩ of the loaded line, which is δT/T to first order.
    pub fn measure_temperature_perturbation(&self, Background { density, pressure }: Background) -> f64 {
        let FieldArrays { density: n, pressure: p, .. } = &self.fields;
        let temperature = pressure / density;
        vectorised!(find_max_magnitude(n, p, |n, p| p - temperature * n)) / pressure
    }
}
