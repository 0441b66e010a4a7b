//! Fixtures for the tests of the query and of `advance`.
#![allow(dead_code)]

use landau::{Cell, Engine, Model, Options};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn draw_uniform(&mut self, min: f64, max: f64) -> f64 {
        self.0.random_range(min..max)
    }

    /// Uniform in the logarithm.
    pub fn draw_log_uniform(&mut self, min: f64, max: f64) -> f64 {
        self.draw_uniform(min.ln(), max.ln()).exp()
    }

    /// A wave in the trained range of `damping`, times `amplitude` in A.
    pub fn draw_trained_wave(&mut self, amplitude: f64) -> Cell {
        let k = self.draw_uniform(0.2, 1.0);
        create_wave(k, amplitude * self.draw_uniform(0.0, k.min(0.5)), self.draw_uniform(0.0, 60.0))
    }

    /// A wave of any wavenumber, amplitude and age.
    pub fn draw_any_wave(&mut self) -> Cell {
        if self.draw_uniform(0.0, 1.0) < 0.5 {
            create_wave(
                self.draw_uniform(0.15, 0.7),
                self.draw_log_uniform(1e-5, 0.7),
                self.draw_log_uniform(1.0, 3e3),
            )
        } else {
            create_wave(
                self.draw_log_uniform(1e-3, 200.0),
                self.draw_log_uniform(1e-9, 2.0),
                self.draw_log_uniform(1e-2, 1e7),
            )
        }
    }
}

/// A cell in Debye units.
pub fn create_wave(wavenumber: f64, amplitude: f64, age: f64) -> Cell {
    Cell { density: 1.0, temperature: 1.0, wavenumber, amplitude, age }
}

pub fn open_model(name: &str, engine: Engine) -> Model {
    Model::open(name, Options { engine: Some(engine), ..Default::default() }).unwrap()
}

/// U/U0.
pub fn compute_energy_ratio(model: &Model, cell: Cell) -> f64 {
    model.damping(cell).unwrap().wave_energy / model.damping(Cell { age: 0.0, ..cell }).unwrap().wave_energy
}

/// The mean and the maximum of `errors`.
pub fn compute_mean_and_max(errors: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let summary =
        landau::network::ErrorSummary::from_errors(&errors.into_iter().collect::<Vec<_>>()).unwrap();
    (summary.mean, summary.worst)
}
