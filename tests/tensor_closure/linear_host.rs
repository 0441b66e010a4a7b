//! A linearised ten-moment host for one plane wave. The closure sees the wave on a real grid.

use std::f64::consts::TAU;

use landau::heat_flux::tensor::TensorOptions;
use nalgebra::{Matrix3, SMatrix, Vector3};
use num_complex::Complex64;

use crate::fixture::{Plasma, compute_pressure, create_cell};

/// The amplitude of the wave that the closure sees, relative to the host's.
pub const AMPLITUDE: f64 = 1e-7;
/// The columns are δP (three), δu, E, B, and δρ in the first row of the last.
pub type Wave = SMatrix<Complex64, 3, 7>;
pub const VELOCITY: usize = 3;
pub const ELECTRIC: usize = 4;
pub const MAGNETIC: usize = 5;
pub const DENSITY: (usize, usize) = (0, 6);

pub fn step_runge_kutta<T>(
    value: &T,
    dt: f64,
    compute_rate: impl Fn(&T) -> T,
    add_scaled: impl Fn(&T, f64, &T) -> T,
) -> T {
    let mut rate = compute_rate(value);
    let mut result = add_scaled(value, dt / 6.0, &rate);
    for (fraction, weight) in [(0.5, 1.0 / 3.0), (0.5, 1.0 / 3.0), (1.0, 1.0 / 6.0)] {
        rate = compute_rate(&add_scaled(value, fraction * dt, &rate));
        result = add_scaled(&result, weight * dt, &rate);
    }
    result
}

/// The background has ρ = 1.
pub struct LinearHost {
    pub plasma: Plasma,
    pub wave: Wave,
    pub wavevector: Vector3<f64>,
    pub temperature: Matrix3<f64>,
    pub flow: Vector3<f64>,
    /// The potential per unit δρ: ω_p²/k² for Langmuir waves, or T_e for ion sound.
    pub potential_factor: f64,
    /// Couples E and B, with ω_p = c = 1.
    pub has_maxwell: bool,
    phases: Vec<Complex64>,
}

impl LinearHost {
    /// The grid holds one wavelength along each axis on which `wavevector` has a component.
    pub fn new(wavevector: Vector3<f64>, temperature: Matrix3<f64>, guide_field: [f64; 3]) -> Self {
        let mut options = crate::fixture::create_options(
            [0, 1, 2].map(|axis| if wavevector[axis] == 0.0 { 1 } else { [5, 4, 3][axis] }),
            0,
        );
        let signs = wavevector.map(|value| if value == 0.0 { 0.0 } else { value.signum() });
        let lengths =
            [0, 1, 2].map(|axis| if signs[axis] == 0.0 { 1.0 } else { TAU / wavevector[axis].abs() });
        options = TensorOptions { lengths, guide_field, ..options };
        let mut phases = Vec::new();
        let plasma = Plasma::new(&options, |position| {
            phases.push(Complex64::cis(TAU * signs.dot(&position)));
            [0.0; 10]
        });
        Self {
            plasma,
            wave: Wave::zeros(),
            wavevector,
            temperature,
            flow: Vector3::zeros(),
            potential_factor: 0.0,
            has_maxwell: false,
            phases,
        }
    }

    pub fn get_pressure(&self) -> Matrix3<Complex64> {
        self.wave.fixed_columns::<3>(0).into_owned()
    }

    pub fn set_pressure(&mut self, pressure: Matrix3<f64>) {
        self.wave.fixed_columns_mut::<3>(0).copy_from(&pressure.map(Complex64::from));
    }

    fn compute_rate(&self, wave: &Wave) -> Wave {
        let gradient = self.wavevector.map(|value| Complex64::I * value);
        let temperature = self.temperature.map(Complex64::from);
        let [velocity, electric, magnetic] =
            [VELOCITY, ELECTRIC, MAGNETIC].map(|column| wave.column(column).into_owned());
        let divergence = gradient.dot(&velocity);
        let half = -temperature * gradient * velocity.transpose() - magnetic.cross_matrix() * temperature;
        let mut rate = Wave::zeros();
        rate[DENSITY] = -divergence;
        rate.fixed_columns_mut::<3>(0).copy_from(&(half + half.transpose() - temperature * divergence));
        let force = electric
            - wave.fixed_columns::<3>(0) * gradient
            - gradient * (self.potential_factor * wave[DENSITY]);
        rate.set_column(VELOCITY, &force);
        if self.has_maxwell {
            rate.set_column(ELECTRIC, &(gradient.cross(&magnetic) - velocity));
            rate.set_column(MAGNETIC, &-gradient.cross(&electric));
        }
        rate - wave * (Complex64::I * self.wavevector.dot(&self.flow))
    }

    fn apply_closure(&mut self, dt: f64) {
        for (cell, phase) in self.plasma.cells.iter_mut().zip(&self.phases) {
            let change = self.wave.map(|value| AMPLITUDE * (value * phase).re);
            *cell = create_cell(
                1.0 + change[DENSITY],
                self.flow + change.column(VELOCITY),
                self.temperature + change.fixed_columns::<3>(0),
            );
        }
        assert_eq!(self.plasma.advance(dt), 0);
        let scale = 2.0 / (AMPLITUDE * self.phases.len() as f64);
        let pressure: Matrix3<Complex64> = (self.plasma.cells.iter().zip(&self.phases))
            .map(|(cell, phase)| {
                (compute_pressure(cell) - self.temperature).map(|value| scale * value * phase.conj())
            })
            .sum();
        self.wave.fixed_columns_mut::<3>(0).copy_from(&pressure);
    }

    /// One Strang-split step.
    pub fn advance(&mut self, dt: f64) {
        self.apply_closure(0.5 * dt);
        self.wave = step_runge_kutta(
            &self.wave,
            dt,
            |wave| self.compute_rate(wave),
            |wave, factor, rate| wave + rate * Complex64::from(factor),
        );
        self.apply_closure(0.5 * dt);
    }
}
