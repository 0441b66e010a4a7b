//! A conservative fluid host with no filter, in normalised units, on the closure's public interface.

use std::f64::consts::{PI, TAU};

use landau::heat_flux::{Closure, Line, LineOutput, Report, Workspace, evaluate};
use ndarray::{Array1, Array2, Axis, stack};

const CELL_COUNT: usize = 16;

#[derive(Clone, Copy, Debug)]
pub enum Differences {
    Spectral,
    Centred,
}

#[derive(Clone, Copy, Debug)]
pub enum Method {
    Rk3,
    Rk4,
}

pub struct Host {
    pub time: f64,
    method: Method,
    length: f64,
    derivative: Array2<f64>,
    /// The rows are n, nu, p + nu², E and h.
    state: Array2<f64>,
    history: Vec<f64>,
    start_time: f64,
    workspace: Workspace,
}

/// n, u and p.
fn get_primitives(state: &Array2<f64>) -> [Vec<f64>; 3] {
    let velocity = &state.row(1) / &state.row(0);
    let pressure = &state.row(2) - &velocity * &state.row(1);
    [state.row(0).to_vec(), velocity.to_vec(), pressure.to_vec()]
}

impl Host {
    /// An isothermal ripple at rest, with a term A cos(m `fundamental` x + m) for each (m, A) of `modes`.
    pub fn new(differences: Differences, method: Method, fundamental: f64, modes: &[(i32, f64)]) -> Self {
        let length = TAU / fundamental;
        let cell_width = length / CELL_COUNT as f64;
        let derivative = Array2::from_shape_fn((CELL_COUNT, CELL_COUNT), |(row, column)| {
            match (differences, (row + CELL_COUNT - column) % CELL_COUNT) {
                (Differences::Spectral, offset @ 1..) => {
                    0.5 * fundamental * (-1.0_f64).powi(offset as i32)
                        / (PI * offset as f64 / CELL_COUNT as f64).tan()
                }
                (Differences::Centred, 1) => -0.5 / cell_width,
                (Differences::Centred, offset) if offset == CELL_COUNT - 1 => 0.5 / cell_width,
                _ => 0.0,
            }
        });
        let mut field = Array1::<f64>::zeros(CELL_COUNT);
        for &(harmonic, amplitude) in modes {
            let k = f64::from(harmonic) * fundamental;
            let phase = f64::from(harmonic);
            field -= &Array1::from_shape_fn(CELL_COUNT, |cell| {
                amplitude / k * (k * cell as f64 * cell_width + phase).sin()
            });
        }
        let density = 1.0 - derivative.dot(&field);
        let zero = Array1::zeros(CELL_COUNT);
        let state = stack![Axis(0), density, zero, density, field, zero];
        Self {
            time: 0.0,
            method,
            length,
            derivative,
            state,
            history: Vec::new(),
            start_time: 0.0,
            workspace: Workspace::default(),
        }
    }

    /// Starts a history from the current state, and keeps h.
    pub fn start(&mut self, closure: &Closure) {
        let [density, velocity, pressure] = get_primitives(&self.state);
        self.history = closure.start(&Line::new(self.length, &density, &velocity, &pressure)).unwrap();
        self.start_time = self.time;
    }

    fn compute_rates(&mut self, state: &Array2<f64>, time: f64) -> (Array2<f64>, Report) {
        let [density, velocity, pressure] = get_primitives(state);
        let (mut heat_flux, mut h_rate) = (Array1::zeros(CELL_COUNT), Array1::zeros(CELL_COUNT));
        let out = LineOutput {
            heat_flux: Some(heat_flux.view_mut().into()),
            h_rate: Some(h_rate.view_mut().into()),
            ..LineOutput::default()
        };
        let line = Line::new(self.length, &density, &velocity, &pressure);
        let age = time - self.start_time;
        let report =
            evaluate(&self.history, age, &line, state.row(4).into(), out, &mut self.workspace).unwrap();

        let [density, momentum, energy, field] = [0, 1, 2, 3].map(|row| state.row(row));
        let energy_flux = Array1::from(velocity) * (2.0 * Array1::from(pressure) + energy) + heat_flux;
        let rates = stack![
            Axis(0),
            -self.derivative.dot(&momentum),
            -self.derivative.dot(&energy) - &density * &field,
            -self.derivative.dot(&energy_flux) - 2.0 * &momentum * field,
            &momentum - momentum.sum() / CELL_COUNT as f64,
            h_rate
        ];
        (rates, report)
    }

    pub fn get_report(&mut self) -> Report {
        self.compute_rates(&self.state.clone(), self.time).1
    }

    pub fn take_step(&mut self, dt: f64) {
        // Each stage has a time, at which it extrapolates along the stage before, and a weight.
        let stages: &[(f64, f64)] = match self.method {
            Method::Rk3 => &[(0.0, 0.25), (1.0 / 3.0, 0.0), (2.0 / 3.0, 0.75)],
            Method::Rk4 => &[(0.0, 1.0 / 6.0), (0.5, 1.0 / 3.0), (0.5, 1.0 / 3.0), (1.0, 1.0 / 6.0)],
        };
        let mut next = self.state.clone();
        let mut rates = Array2::zeros(self.state.dim());
        for (fraction, weight) in stages {
            rates = self.compute_rates(&(rates * (fraction * dt) + &self.state), self.time + fraction * dt).0;
            next.scaled_add(weight * dt, &rates);
        }
        self.state = next;
        self.time += dt;
    }

    pub fn scale_pressure(&mut self, factor: f64) {
        let [_, _, pressure] = get_primitives(&self.state);
        self.state.row_mut(2).scaled_add(factor - 1.0, &Array1::from(pressure));
    }

    /// W = ∫E² dx.
    pub fn get_field_energy(&self) -> f64 {
        self.state.row(3).dot(&self.state.row(3)) * self.length / CELL_COUNT as f64
    }

    /// The square root of the perturbation's free energy, Σ (δn² + u² + δT²/2 + E²).
    pub fn measure_perturbation(&self) -> f64 {
        let [density, velocity, pressure] = get_primitives(&self.state).map(Array1::from);
        let energy = (&density - 1.0).pow2() + velocity.pow2() + 0.5 * (pressure - density).pow2();
        (energy + self.state.row(3).pow2()).sum().sqrt()
    }
}
