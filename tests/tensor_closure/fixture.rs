//! A grid of cells with its closure and state.

use landau::heat_flux::tensor::{Boundary, Moments, TensorClosure, TensorOptions};
use nalgebra::{Matrix3, Vector3};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub type Cell = [f64; 10];
pub const COMPONENT_AXES: [(usize, usize); 6] = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)];

pub fn create_rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// Options with unequal lengths. `walls` has one bit for each axis.
pub fn create_options(shape: [usize; 3], walls: usize) -> TensorOptions {
    let boundaries =
        [0, 1, 2].map(|axis| if walls >> axis & 1 == 1 { Boundary::Wall } else { Boundary::Periodic });
    TensorOptions {
        shape,
        lengths: [3.0, 2.0, 2.5],
        boundaries,
        guide_field: [0.0; 3],
        task_count: 1,
        is_column_major: false,
    }
}

pub fn unravel_index(index: usize, shape: [usize; 3]) -> [usize; 3] {
    [index / shape[2] / shape[1], index / shape[2] % shape[1], index % shape[2]]
}

pub fn create_cell(density: f64, velocity: Vector3<f64>, pressure: Matrix3<f64>) -> Cell {
    let mut cell = [density; 10];
    cell[1..4].copy_from_slice((density * velocity).as_slice());
    cell[4..].copy_from_slice(
        &COMPONENT_AXES
            .map(|(row, column)| pressure[(row, column)] + density * velocity[row] * velocity[column]),
    );
    cell
}

pub fn compute_pressure(cell: &Cell) -> Matrix3<f64> {
    let mut pressure = Matrix3::zeros();
    for (component, (row, column)) in COMPONENT_AXES.into_iter().enumerate() {
        pressure[(row, column)] = cell[4 + component] - cell[1 + row] * cell[1 + column] / cell[0];
        pressure[(column, row)] = pressure[(row, column)];
    }
    pressure
}

/// The largest difference, relative to the largest expected value.
pub fn compute_difference(actual: &[Cell], expected: &[Cell]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let pairs = actual.as_flattened().iter().zip(expected.as_flattened());
    let difference =
        pairs.map(|(actual, expected)| (actual - expected).abs()).max_by(f64::total_cmp).unwrap();
    difference / expected.as_flattened().iter().fold(0.0, |max, value| value.abs().max(max))
}

pub struct Plasma {
    pub closure: TensorClosure,
    pub cells: Vec<Cell>,
    pub state: Vec<f64>,
}

impl Plasma {
    /// `create_cell` gets each cell's centre, as a fraction of the lengths.
    pub fn new(options: &TensorOptions, mut create_cell: impl FnMut(Vector3<f64>) -> Cell) -> Self {
        let closure = TensorClosure::new(options).unwrap();
        let cells = (0..options.shape.iter().product())
            .map(|index| unravel_index(index, options.shape))
            .map(|indices| {
                create_cell(Vector3::from_fn(|axis, _| {
                    (indices[axis] as f64 + 0.5) / options.shape[axis] as f64
                }))
            })
            .collect();
        Self { state: closure.create_state().unwrap(), closure, cells }
    }

    /// A flowing, anisotropic plasma with independent noise of the relative size `amplitude` in each cell.
    pub fn create_random(options: &TensorOptions, amplitude: f64, seed: u64) -> Self {
        let mut rng = create_rng(seed);
        let mut draw_noise = || amplitude * rng.random_range(-1.0..1.0);
        Self::new(options, |_| {
            let density = (2.0 * draw_noise()).exp();
            let velocity = Vector3::from_fn(|axis, _| [0.3, -0.2, 0.1][axis] + draw_noise());
            let factor =
                Matrix3::new(1.0, 0.0, 0.0, 0.4, 1.3, 0.0, -0.2, 0.3, 0.8).map(|value| value + draw_noise());
            create_cell(density, velocity, density * factor * factor.transpose())
        })
    }

    pub fn try_advance(&mut self, dt: f64) -> landau::Result<u32> {
        let mut moments =
            Moments::from_interleaved(self.cells.as_flattened_mut(), self.closure.options().shape)?;
        self.closure.advance(dt, &mut moments, &mut self.state)
    }

    pub fn advance(&mut self, dt: f64) -> u32 {
        self.try_advance(dt).unwrap()
    }

    pub fn sum_energy(&self) -> f64 {
        self.cells.iter().map(|cell| cell[4] + cell[7] + cell[9]).sum()
    }
}
