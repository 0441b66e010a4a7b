//! The linear operators and the field solver of the trainer's periodic fluid, with one run in each lane.

use std::f64::consts::TAU;

use super::lanes::RunLanes;
use super::run::Run;

/// The stencils reach this many cells to each side.
const RADIUS: usize = 6;
/// The twelfth-order central derivative, by distance.
const DERIVATIVE: [f64; RADIUS + 1] =
    [0.0, 6.0 / 7.0, -15.0 / 56.0, 5.0 / 63.0, -1.0 / 56.0, 1.0 / 385.0, -1.0 / 5544.0];
/// The twelfth difference, whose symbol is 4096 sin¹²(k Δx/2).
const DIFFERENCE: [f64; RADIUS + 1] = [924.0, -792.0, 495.0, -220.0, 66.0, -12.0, 1.0];
/// The filter damps the shortest wave at this many times v_th/Δx.
const FILTER_STRENGTH: f64 = 2.0;

/// A stencil that is antisymmetric if `IS_ODD`, and otherwise symmetric.
pub struct Stencil<V, const IS_ODD: bool>([V; RADIUS + 1]);

impl<V: RunLanes> Stencil<V, true> {
    #[inline(always)]
    pub fn create_derivative(zero: V, runs: &[&Run]) -> Self {
        let mut weights = [zero; RADIUS + 1];
        for (weight, value) in weights.iter_mut().zip(DERIVATIVE) {
            *weight = zero.create_lanes(|lane| value / runs[lane].get_cell_width());
        }
        Self(weights)
    }
}

impl<V: RunLanes> Stencil<V, false> {
    /// The filter for one sample's interval.
    #[inline(always)]
    pub fn create_filter(zero: V, runs: &[&Run]) -> Self {
        let mut weights = [zero; RADIUS + 1];
        for (distance, weight) in weights.iter_mut().enumerate() {
            *weight = zero.create_lanes(|lane| {
                let exposure = FILTER_STRENGTH * runs[lane].interval / runs[lane].get_cell_width();
                f64::from(distance == 0) - exposure.min(1.0) * DIFFERENCE[distance] / 4096.0
            });
        }
        Self(weights)
    }
}

impl<V: RunLanes, const IS_ODD: bool> Stencil<V, IS_ODD> {
    #[inline(always)]
    pub fn apply<const N: usize>(&self, inputs: &[[V; N]], outputs: &mut [[V; N]]) {
        let len = inputs.len();
        let wrap = |index: usize| &inputs[if index >= len { index - len } else { index }];
        for (cell, output) in outputs.iter_mut().enumerate() {
            let neighbours: [_; RADIUS] =
                std::array::from_fn(|index| [wrap(cell + index + 1), wrap(cell + len - index - 1)]);
            for (field, output) in output.iter_mut().enumerate() {
                let mut sum = inputs[cell][field] * self.0[0];
                for ([upper, lower], &weight) in neighbours.iter().zip(&self.0[1..]) {
                    sum += weight
                        * if IS_ODD { upper[field] - lower[field] } else { upper[field] + lower[field] };
                }
                *output = sum;
            }
        }
    }
}

/// A periodic convolution on a multiple of 4 cells. It holds two periods of its kernel.
pub struct Circulant<V>(Vec<V>);

impl<V: RunLanes> Circulant<V> {
    /// The operator whose Fourier symbol is `get_symbol(lane, harmonic)`, times −i if `is_odd`.
    #[inline(always)]
    pub fn new(zero: V, cell_count: usize, is_odd: bool, get_symbol: impl Fn(usize, usize) -> f64) -> Self {
        let mut kernel = vec![zero; 2 * cell_count];
        for harmonic in 0..cell_count / 2 {
            let weight = if harmonic == 0 { 1.0 } else { 2.0 } / cell_count as f64;
            let symbol = zero.create_lanes(|lane| weight * get_symbol(lane, harmonic));
            for (cell, value) in kernel.iter_mut().enumerate() {
                let angle = TAU * (harmonic * cell % cell_count) as f64 / cell_count as f64;
                *value += symbol * zero.create_constant(if is_odd { angle.sin() } else { angle.cos() });
            }
        }
        Self(kernel)
    }

    #[inline(always)]
    pub fn apply(&self, inputs: &[V], outputs: &mut [V]) {
        for (block, outputs) in outputs.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let mut sums = [inputs[0].create_constant(0.0); 4];
            for (&input, weights) in inputs.iter().rev().zip(self.0[4 * block + 1..].array_windows::<4>()) {
                for (sum, &weight) in sums.iter_mut().zip(weights) {
                    *sum += weight * input;
                }
            }
            *outputs = sums;
        }
    }
}

/// The iterates of ψ = φ/T_e, of which the adjoint needs all.
pub type Potentials<V> = [Vec<V>; 2];

/// The self-consistent acceleration, from δn.
///
/// With Boltzmann electrons (1 − R ∂x²) ψ = δn − (exp ψ − 1 − ψ). The last term is taken to third order, and
/// the equation is iterated twice.
pub struct FieldSolver<V> {
    acceleration: Circulant<V>,
    /// 1/(1 + R k²) for ions, and 0 for electrons.
    screening: Circulant<V>,
    source: Vec<V>,
}

impl<V: RunLanes> FieldSolver<V> {
    #[inline(always)]
    pub fn new(zero: V, runs: &[&Run]) -> Self {
        let cell_count = runs[0].cell_count;
        let get_terms = |lane: usize, harmonic: usize| {
            let run = runs[lane];
            (TAU * harmonic as f64 / run.period, run.temperature_ratio.map_or(0.0, f64::recip))
        };
        let acceleration = Circulant::new(zero, cell_count, true, |lane, harmonic| {
            let (k, screening) = get_terms(lane, harmonic);
            if harmonic == 0 { 0.0 } else { k / (k * k + screening) }
        });
        let screening = Circulant::new(zero, cell_count, false, |lane, harmonic| {
            let (k, screening) = get_terms(lane, harmonic);
            if screening == 0.0 { 0.0 } else { screening / (k * k + screening) }
        });
        Self { acceleration, screening, source: vec![zero; cell_count] }
    }

    #[inline(always)]
    pub fn solve(&mut self, density: &[V], potentials: &mut Potentials<V>, acceleration: &mut [V]) {
        self.source.copy_from_slice(density);
        for potential in potentials {
            self.screening.apply(&self.source, potential);
            for ((source, &density), &psi) in self.source.iter_mut().zip(density).zip(&*potential) {
                *source =
                    density - psi * psi * (psi.create_constant(0.5) + psi * psi.create_constant(1.0 / 6.0));
            }
        }
        self.acceleration.apply(&self.source, acceleration);
    }

    /// Sets the adjoint of δn from that of the acceleration, which it overwrites.
    #[inline(always)]
    pub fn propagate_adjoint(
        &mut self,
        potentials: &Potentials<V>,
        acceleration: &mut [V],
        density: &mut [V],
    ) {
        self.acceleration.apply(acceleration, &mut self.source);
        for (source, density) in self.source.iter_mut().zip(&mut *density) {
            *source = -*source;
            *density = *source;
        }
        for potential in potentials.iter().rev() {
            for ((adjoint, &source), &psi) in acceleration.iter_mut().zip(&self.source).zip(potential) {
                *adjoint = -source * (psi + psi * psi * psi.create_constant(0.5));
            }
            self.screening.apply(acceleration, &mut self.source);
            for (density, &source) in density.iter_mut().zip(&self.source) {
                *density += source;
            }
        }
    }
}
