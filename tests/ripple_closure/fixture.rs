//! States and closures that the tests share.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use landau::heat_flux::{Closure, Line, LineOutput, Report, Workspace, evaluate};
use landau::{Model, Options, Result, Units};
use num_complex::Complex64;

/// The box's k.
pub const FUNDAMENTAL: f64 = 0.11;
/// (harmonic, A, phase).
pub const WAVES: [(usize, f64, f64); 2] = [(3, 0.1, 0.4), (4, 0.06, 2.0)];

pub static LEARNED: LazyLock<Closure> = LazyLock::new(|| open_learned(Units::NORMALISED));

pub fn open_learned(units: Units) -> Closure {
    Closure::learned(&Model::open("closure", Options { units, ..Options::default() }).unwrap()).unwrap()
}

pub fn create_linear() -> Closure {
    Closure::linear(Units::NORMALISED)
}

#[derive(Clone)]
pub struct State {
    pub length: f64,
    pub n: Vec<f64>,
    pub u: Vec<f64>,
    pub p: Vec<f64>,
    pub h: Vec<f64>,
    pub ion_velocity: f64,
}

#[derive(Debug, PartialEq)]
pub struct Evaluation {
    pub q: Vec<f64>,
    pub gradient: Vec<f64>,
    pub h_rate: Vec<f64>,
    pub report: Report,
}

pub fn sample_waves(cells: usize, waves: &[(usize, f64, f64)], scale: f64, phase_shift: f64) -> Vec<f64> {
    let evaluate_wave = |i: usize, &(m, a, phase): &(usize, f64, f64)| {
        a * (TAU * (m * i) as f64 / cells as f64 + phase + phase_shift).cos()
    };
    (0..cells).map(|i| scale * waves.iter().map(|wave| evaluate_wave(i, wave)).sum::<f64>()).collect()
}

pub fn add_offset(values: &[f64], offset: f64) -> Vec<f64> {
    values.iter().map(|x| x + offset).collect()
}

/// X in Re X exp(ikx).
pub fn extract_amplitude(values: &[f64], harmonic: usize) -> Complex64 {
    let cells = values.len() as f64;
    let term =
        |(i, x): (usize, &f64)| Complex64::from_polar(2.0 * x / cells, -TAU * (harmonic * i) as f64 / cells);
    values.iter().enumerate().map(term).sum()
}

pub fn compute_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

impl State {
    pub fn standing(cells: usize, waves: &[(usize, f64, f64)]) -> Self {
        let n = add_offset(&sample_waves(cells, waves, 1.0, 0.0), 1.0);
        let zero = vec![0.0; cells];
        Self { length: TAU / FUNDAMENTAL, p: n.clone(), n, u: zero.clone(), h: zero, ion_velocity: 0.0 }
    }

    /// A plausible later state of [`WAVES`], with an additional harmonic.
    pub fn evolved(cells: usize) -> Self {
        let waves = [WAVES[0], WAVES[1], (7, 0.02, 1.0)];
        Self {
            n: add_offset(&sample_waves(cells, &waves, 0.4, 0.2), 1.0),
            u: sample_waves(cells, &waves, 1.0, 1.1),
            p: add_offset(&sample_waves(cells, &waves, 1.3, 0.4), 1.02),
            h: sample_waves(cells, &waves, 0.3, 2.0),
            ..Self::standing(cells, &[])
        }
    }

    pub fn as_line(&self) -> Line<'_> {
        Line { ion_velocity: self.ion_velocity, ..Line::new(self.length, &self.n, &self.u, &self.p) }
    }

    pub fn evaluate_with_workspace(
        &self,
        history: &[f64],
        t: f64,
        workspace: &mut Workspace,
    ) -> Result<Evaluation> {
        let [mut q, mut gradient, mut h_rate] = [(); 3].map(|()| vec![0.0; self.n.len()]);
        let out = LineOutput {
            heat_flux: Some((&mut q).into()),
            heat_flux_gradient: Some((&mut gradient).into()),
            h_rate: Some((&mut h_rate).into()),
        };
        let report = evaluate(history, t, &self.as_line(), (&self.h).into(), out, workspace)?;
        Ok(Evaluation { q, gradient, h_rate, report })
    }

    pub fn evaluate(&self, history: &[f64], t: f64) -> Result<Evaluation> {
        self.evaluate_with_workspace(history, t, &mut Workspace::default())
    }
}

pub fn start_history(closure: &Closure, cells: usize) -> Vec<f64> {
    closure.start(&State::standing(cells, &WAVES).as_line()).unwrap()
}
