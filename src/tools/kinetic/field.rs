//! Gauss's law on the periodic line.
//!
//! The solver's field is the deceleration of its particles: E for electrons, and −E for ions.

use ndarray::ArrayViewMut1;

use super::initial_state::InitialState;
use crate::numerics::fourier::FourierMultiplier;

/// The iteration for ψ stops when its change is within this many rounding errors of its right-hand side.
pub(super) const CONVERGENCE_ULPS: f64 = 32.0;
/// The error falls by (max n_e − min n_e)/(max n_e + min n_e) in each iteration, so this suits contrasts to 1,000.
pub(super) const MAX_ITERATIONS: usize = 20_000;

/// Solves −R ∂x² ψ = source − δn_e(ψ), for ψ = φ/T_e and R = T_e/T_i.
struct ScreenedPoisson {
    fundamental: f64,
    temperature_ratio: f64,
    right_hand_side: Vec<f64>,
}

impl ScreenedPoisson {
    /// Replaces `line`, the source, by R ∂x ψ. `potential` holds a guess of ψ and receives the solution.
    /// `get_response(x, ψ)` is δn_e and its derivative.
    ///
    /// The iteration is ψ ← (Rk² + c)⁻¹ (source − δn_e + cψ), with c the middle of the derivative's range.
    fn solve(
        &mut self,
        transform: &mut FourierMultiplier,
        line: &mut [f64],
        potential: &mut [f64],
        get_response: impl Fn(usize, f64) -> (f64, f64),
    ) {
        let Self { fundamental, temperature_ratio, ref mut right_hand_side } = *self;
        let nx = line.len() as f64;
        for _ in 0..MAX_ITERATIONS {
            let (mut min_slope, mut max_slope) = (f64::MAX, 0f64);
            for (x, value) in right_hand_side.iter_mut().enumerate() {
                let (response, slope) = get_response(x, potential[x]);
                *value = line[x] - response;
                min_slope = min_slope.min(slope);
                max_slope = max_slope.max(slope);
            }
            let shift = 0.5 * (min_slope + max_slope);
            let mut max_value = 0f64;
            for (value, potential) in right_hand_side.iter_mut().zip(&*potential) {
                *value += shift * potential;
                max_value = max_value.max(value.abs());
            }
            transform.update_spectrum(right_hand_side, |m, mode| {
                mode / (nx * (temperature_ratio * (m as f64 * fundamental).powi(2) + shift))
            });
            let changes = right_hand_side.iter().zip(&*potential).map(|(new, old)| (new - old).abs());
            let max_change = changes.fold(0.0, f64::max);
            potential.copy_from_slice(right_hand_side);
            if shift * max_change <= CONVERGENCE_ULPS * f64::EPSILON * max_value || !shift.is_finite() {
                break;
            }
        }
        line.copy_from_slice(potential);
        transform.rotate_spectrum(line, |m| temperature_ratio * m as f64 * fundamental / nx);
    }
}

/// Electrons with n_e = n₀ exp ψ.
struct BoltzmannElectrons {
    equation: ScreenedPoisson,
    background_density: Vec<f64>,
    /// ψ and ∂t ψ from the last call, which start the next one's iteration.
    potential: Vec<f64>,
    potential_rate: Vec<f64>,
}

/// Solves for the field of zero mean.
pub(crate) struct FieldSolver {
    transform: FourierMultiplier,
    fundamental: f64,
    /// Present for kinetic ions.
    electrons: Option<BoltzmannElectrons>,
}

impl FieldSolver {
    pub(super) fn new(state: &InitialState, nx: usize) -> Self {
        Self::from_background(
            state.fundamental,
            state.medium.temperature_ratio,
            state.sample_background_density(nx),
        )
    }

    /// The solver for `species` on a uniform background.
    #[cfg(feature = "tools")]
    pub fn create_uniform(fundamental: f64, species: crate::plasma::Species, nx: usize) -> Self {
        Self::from_background(fundamental, species.get_temperature_ratio(), vec![1.0; nx])
    }

    fn from_background(
        fundamental: f64,
        temperature_ratio: Option<f64>,
        background_density: Vec<f64>,
    ) -> Self {
        let nx = background_density.len();
        let electrons = temperature_ratio.map(|temperature_ratio| BoltzmannElectrons {
            equation: ScreenedPoisson { fundamental, temperature_ratio, right_hand_side: vec![0.0; nx] },
            background_density,
            potential: vec![0.0; nx],
            potential_rate: vec![0.0; nx],
        });
        let transform =
            FourierMultiplier::new(nx).expect("the FFT plans need less memory than the distribution");
        Self { transform, fundamental, electrons }
    }

    /// Replaces δn by the field.
    pub fn solve_field(&mut self, line: &mut [f64]) {
        let nx = line.len();
        let Some(BoltzmannElectrons { equation, background_density, potential, .. }) = &mut self.electrons
        else {
            return self.transform.rotate_spectrum(line, |m| 1.0 / ((m * nx) as f64 * self.fundamental));
        };
        equation.solve(&mut self.transform, line, potential, |x, potential| {
            let response = background_density[x] * potential.exp_m1();
            (response, background_density[x] + response)
        });
    }

    /// Replaces the flux nu by the time derivative of the field that [`Self::solve_field`] last gave.
    pub fn solve_field_rate(&mut self, line: &mut [f64]) {
        let nx = line.len() as f64;
        let Some(BoltzmannElectrons { equation, background_density, potential, potential_rate }) =
            &mut self.electrons
        else {
            // Ampère's law, less the mean current.
            let mut flux = ArrayViewMut1::from(line);
            flux -= flux.sum() / nx;
            return;
        };
        // The source is ∂t n = −∂x(nu), and the equation is linearised about ψ.
        self.transform.rotate_spectrum(line, |m| -(m as f64) * self.fundamental / nx);
        let density: Vec<f64> =
            background_density.iter().zip(potential).map(|(n, psi)| n * psi.exp()).collect();
        equation.solve(&mut self.transform, line, potential_rate, |x, rate| (density[x] * rate, density[x]));
    }
}
