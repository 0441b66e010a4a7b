//! Sums over cells, and the means of a step that follow from them.

use super::TensorOptions;
use super::flags::{
    self, MAX_DENSITY_CONTRAST, MAX_LINEAR_HEAT_FLUX, MAX_LINEAR_TEMPERATURE_CHANGE, MAX_TEMPERATURE_CONTRAST,
};
use super::symmetric::{COMPONENT_COUNT, Tensor, compute_trace, is_odd};
use crate::heat_flux::Boundary;
use crate::heat_flux::shared_flags::select_flag;

/// The largest s/s̄ up to which the conductivity follows the local thermal speed.
const MAX_GAIN: f64 = 4.0;

/// The sums over modes of |Δθ|² and of |Δθ|²/(k s dt)². Their ratio is the square of an effective k s dt.
pub type ModePowers = [f64; 2];

/// What one pass accumulates over cells. Each pass fills only the fields that it needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub cell_count: f64,
    pub mass: f64,
    pub momentum: [f64; 3],
    /// The sum of P, or of its change.
    pub pressure: Tensor,
    /// The sum of the change of tr P over the cells in which it is positive.
    pub heating: f64,
    /// The sum of the change of tr P.
    pub trace_change: f64,
    pub powers: ModePowers,
    /// The largest tr T, and the largest ρ.
    pub maxima: [f64; 2],
    /// The largest 1/tr T, and the largest 1/ρ.
    pub inverse_minima: [f64; 2],
    pub flags: u32,
}

impl Totals {
    /// The number of doubles in a message between ranks.
    pub const MESSAGE_LEN: usize = 20;
    const SUM_COUNT: usize = 15;

    pub fn encode_message(&self) -> [f64; Self::MESSAGE_LEN] {
        let [x, y, z] = self.momentum;
        let [xx, xy, xz, yy, yz, zz] = self.pressure;
        [
            self.cell_count,
            self.mass,
            x,
            y,
            z,
            xx,
            xy,
            xz,
            yy,
            yz,
            zz,
            self.heating,
            self.trace_change,
            self.powers[0],
            self.powers[1],
            self.maxima[0],
            self.maxima[1],
            self.inverse_minima[0],
            self.inverse_minima[1],
            f64::from(self.flags),
        ]
    }

    pub fn decode_message(message: [f64; Self::MESSAGE_LEN]) -> Self {
        let [
            cell_count,
            mass,
            x,
            y,
            z,
            pressure @ ..,
            heating,
            trace_change,
            change_power,
            heat_flux_power,
            max_temperature,
            max_density,
            max_inverse_temperature,
            max_inverse_density,
            flags,
        ] = message;
        Self {
            cell_count,
            mass,
            momentum: [x, y, z],
            pressure,
            heating,
            trace_change,
            powers: [change_power, heat_flux_power],
            maxima: [max_temperature, max_density],
            inverse_minima: [max_inverse_temperature, max_inverse_density],
            flags: flags as u32,
        }
    }

    pub fn merge(self, other: Self) -> Self {
        let mut message = self.encode_message();
        for (index, (total, value)) in message.iter_mut().zip(other.encode_message()).enumerate() {
            *total = if index < Self::SUM_COUNT { *total + value } else { total.max(value) };
        }
        Self { flags: self.flags | other.flags, ..Self::decode_message(message) }
    }

    /// The mean of w Δθ, from its sum over the whole grid.
    pub fn compute_mean_change(&self, options: &TensorOptions) -> Tensor {
        let cell_count = options.shape.iter().product::<usize>() as f64;
        remove_odd_components(self.pressure, options).map(|sum| sum / cell_count)
    }

    /// If the limiter changed the total energy, the fractions of their change that cooled and heated cells must
    /// revert to restore it. The limiter accepts any part of a change that it accepted.
    pub fn compute_reverted_fractions(&self) -> Option<[f64; 2]> {
        let excess = self.trace_change;
        (self.flags & flags::LIMITED != 0 && excess != 0.0).then(|| {
            if excess > 0.0 { [0.0, excess / self.heating] } else { [excess / (excess - self.heating), 0.0] }
        })
    }
}

/// Zeroes the components whose sum cancels against a wall's mirror image.
fn remove_odd_components(mut tensor: Tensor, options: &TensorOptions) -> Tensor {
    for direction in (0..3).filter(|&direction| options.boundaries[direction] == Boundary::Wall) {
        (0..COMPONENT_COUNT)
            .filter(|&component| is_odd(component, direction))
            .for_each(|component| tensor[component] = 0.0);
    }
    tensor
}

/// The mass-weighted means of one step, from [`begin_step`](super::TensorClosure::begin_step).
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct TensorStep {
    pub(super) dt: f64,
    pub(super) density: f64,
    pub(super) velocity: [f64; 3],
    pub(super) temperature: Tensor,
    /// The largest gain g of any cell.
    pub(super) max_gain: f64,
    /// Summed over the modes advanced so far.
    pub(super) powers: ModePowers,
    /// The flags that follow from the input alone. 64 bits leave no padding.
    pub(super) flags: u64,
}

impl TensorStep {
    pub(super) fn new(dt: f64, totals: &Totals, options: &TensorOptions) -> Self {
        let temperature = remove_odd_components(totals.pressure, options).map(|sum| sum / totals.mass);
        let [temperature_contrast, density_contrast] =
            [0, 1].map(|index| totals.maxima[index] * totals.inverse_minima[index]);
        let flags = select_flag(flags::TEMPERATURE_CONTRAST, temperature_contrast > MAX_TEMPERATURE_CONTRAST)
            | select_flag(flags::DENSITY_CONTRAST, density_contrast > MAX_DENSITY_CONTRAST);
        Self {
            dt,
            density: totals.mass / totals.cell_count,
            velocity: [0, 1, 2].map(|axis| match options.boundaries[axis] {
                Boundary::Wall => 0.0,
                _ => totals.momentum[axis] / totals.mass,
            }),
            temperature,
            max_gain: (totals.maxima[0] / compute_trace(temperature)).sqrt().clamp(1.0, MAX_GAIN),
            powers: [0.0; 2],
            flags: flags.into(),
        }
    }

    /// The tr (P⁻¹ ΔP)² of a cell above which [`flags::NONLINEAR`] is set. The heat flux is not known in
    /// each cell, but over one step |ΔP|/P is about k s dt |q|/(p s).
    pub(super) fn compute_max_squared_change(&self) -> f64 {
        let [change_power, heat_flux_power] = self.powers;
        // `min` ignores the NaN of a step that changed nothing.
        MAX_LINEAR_TEMPERATURE_CHANGE
            .powi(2)
            .min(MAX_LINEAR_HEAT_FLUX.powi(2) * change_power / heat_flux_power)
    }
}
