//! An implicit step of the streaming terms, −s A ∂x h, for any duration.
//!
//! In the singular vectors of A, each lane is a wave equation with its own speed ω:
//! ∂t e = ω Dᵀo and ∂t o = −ω (D e − force). The step is the rational function of
//! [`Chain::step_coefficients`], written as Re ρ/(z − y). It is second-order accurate, a contraction, and 0
//! for waves that the step cannot resolve. Eliminating o leaves one complex tridiagonal system in each lane.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::levels::{EVEN, ODD};
use super::segment::Communicator;
use super::simd::{Block, ComplexLanes, Lanes, sum_lanes, with_simd};
use super::tridiagonal::{Solver, System};
use crate::Result;
use crate::heat_flux::chain::Chain;

/// An open end during one step.
#[derive(Clone, Copy)]
pub struct OpenEnd {
    /// The step's duration times ρ s A.
    pub mass_flow: f64,
    /// T_outside − T_reference.
    pub outside_temperature: f64,
}

/// One step. Its duration is a factor of `root_conductance`.
pub struct StreamingStep<'a> {
    pub chain: &'a Chain,
    pub root_mass: &'a [f64],
    pub root_conductance: &'a [f64],
    pub open_ends: [Option<OpenEnd>; 2],
    /// The ΔT across each face that drives no flux. It is empty if that is 0.
    pub force: &'a [f64],
}

impl StreamingStep<'_> {
    /// Steps the amplitudes of the modes. With a force, it adds the m T that crosses each face to
    /// `heat_flows`. `is_repeated` says that `solver` last solved this same step.
    pub fn advance_modes(
        &self,
        modes: &mut [Block],
        heat_flows: &mut [f64],
        solver: &mut Solver<1>,
        is_repeated: bool,
        communicator: &mut Communicator,
    ) -> Result<()> {
        with_simd!(|simd| {
            let len = modes.len();
            let speeds = f64x4::load_array(simd, self.chain.mode_speeds);
            let inverse_speeds = speeds.recip();
            let [pole, residue] =
                compute_partial_fraction(f64x4::load_array(simd, self.chain.step_coefficients));
            let inverse_pole = pole.recip();
            let scaled_pole = pole.scale(inverse_speeds);
            let temperature_weights = f64x4::load_array(simd, self.chain.even_modes.map(|mode| mode[0]));
            let mut system = WaveSystem {
                step: self,
                root_mass: &self.root_mass[..len],
                root_conductance: &self.root_conductance[..len],
                open_cells: communicator.segment.get_open_cells(),
                modes: &mut *modes,
                heat_flows: &mut *heat_flows,
                speeds,
                inverse_speeds,
                temperature_weights,
                residue,
                inverse_pole,
                scaled_pole,
                shunt_factor: scaled_pole * scaled_pole,
                source_factor: scaled_pole.scale(inverse_speeds),
                gradient_factor: (residue * inverse_pole).scale(speeds),
            };
            solver.solve_system(simd, &mut system, self.root_conductance, is_repeated, communicator)
        })
    }
}

/// z and ρ for each step coefficient a.
#[inline(always)]
fn compute_partial_fraction<S: Simd>(a: f64x4<S>) -> [ComplexLanes<S>; 2] {
    let root = (-(a * (a + 2.0)) + 1.0).sqrt();
    let pole: ComplexLanes<S> = Lanes(-a + 1.0, root).scale((a * -2.0 + 1.0).recip());
    let numerator = pole.scale(a) + 1.0;
    [pole, Lanes(-numerator.1, numerator.0).scale(root.recip() * 2.0)]
}

/// (z²/ω² + DᵀD) √m x = z e/ω² + Dᵀ(o + ω force/z)/ω. The new e is Re ρ √m x.
struct WaveSystem<'a, S: Simd> {
    step: &'a StreamingStep<'a>,
    root_mass: &'a [f64],
    root_conductance: &'a [f64],
    open_cells: [usize; 2],
    modes: &'a mut [Block],
    heat_flows: &'a mut [f64],
    speeds: f64x4<S>,
    inverse_speeds: f64x4<S>,
    /// Level 0 of each mode.
    temperature_weights: f64x4<S>,
    /// ρ.
    residue: ComplexLanes<S>,
    /// 1/z.
    inverse_pole: ComplexLanes<S>,
    /// z/ω.
    scaled_pole: ComplexLanes<S>,
    /// z²/ω².
    shunt_factor: ComplexLanes<S>,
    /// z/ω².
    source_factor: ComplexLanes<S>,
    /// ω ρ/z.
    gradient_factor: ComplexLanes<S>,
}

impl<S: Simd> WaveSystem<'_, S> {
    #[inline(always)]
    fn find_open_end(&self, cell: usize) -> Option<OpenEnd> {
        if cell != self.open_cells[0] && cell != self.open_cells[1] {
            return None;
        }
        std::hint::cold_path();
        self.step.open_ends[usize::from(cell == self.open_cells[1])]
    }
}

impl<S: Simd> System<S, true, 1> for WaveSystem<'_, S> {
    #[inline(always)]
    fn get_shunt(&self, cell: usize) -> ComplexLanes<S> {
        let shunt = self.shunt_factor * self.root_mass[cell].powi(2);
        match self.find_open_end(cell) {
            Some(end) => shunt + self.scaled_pole * end.mass_flow,
            None => shunt,
        }
    }

    #[inline(always)]
    fn get_sources(&mut self, cell: usize) -> [[ComplexLanes<S>; 1]; 2] {
        let simd = self.speeds.token();
        let root_conductance = self.root_conductance[cell];
        let mut source = self.source_factor.scale(self.modes[cell].load(simd, EVEN) * self.root_mass[cell]);
        let mut flux =
            Lanes::from_real(self.modes[cell].load(simd, ODD) * self.inverse_speeds * root_conductance);
        if let Some(end) = self.find_open_end(cell) {
            source.0 +=
                self.temperature_weights * self.inverse_speeds * (end.mass_flow * end.outside_temperature);
        }
        if let Some(force) = self.step.force.get(cell) {
            let drive = self.temperature_weights * (force * root_conductance * root_conductance);
            flux = flux + self.inverse_pole.scale(drive);
        }
        [[source], [flux]]
    }

    #[inline(always)]
    fn set_solution(&mut self, cell: usize, [own]: [ComplexLanes<S>; 1], [next]: [ComplexLanes<S>; 1]) {
        let simd = self.speeds.token();
        let root_conductance = self.root_conductance[cell];
        let difference = self.gradient_factor * (next - own);
        let odd = self.modes[cell].load(simd, ODD);
        let mut kick = -difference.0;
        if let Some(&force) = self.step.force.get(cell) {
            let weights = self.temperature_weights * self.speeds;
            let mean_kick = weights * (0.5 * force) - (difference * self.inverse_pole).0;
            self.heat_flows[cell] +=
                root_conductance * sum_lanes(weights * (odd + mean_kick * root_conductance))[0];
            kick += weights * force;
        }
        self.modes[cell].store(EVEN, (self.residue * own).0 * self.root_mass[cell]);
        self.modes[cell].store(ODD, odd + kick * root_conductance);
    }
}
