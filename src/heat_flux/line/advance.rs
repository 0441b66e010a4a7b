//! A step of any length, for a host that splits its sources.
//!
//! The step is a symmetric product: advection, then up to four substeps of (collisions, streaming, damping,
//! streaming, collisions), then advection. Each factor is a contraction in the free energy.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::Boundary;
use super::collisions::{AFTER, BEFORE, Collisions};
use super::damping::{DampingFunction, DampingProblem};
use super::flags::{ADVECTION_LIMITED, select_flag};
use super::levels::{EVEN, ODD, StateLayout, read_levels};
use super::medium::{CHAINS, Medium};
use super::segment::{Communicator, LOWER, Segment, UPPER, try_resize};
use super::simd::{Block, combine_rows, map_vectors, sum_lanes, with_simd};
use super::streaming::{OpenEnd, StreamingStep};
use super::tridiagonal::Solver;
use super::workspace::Workspace;
use crate::Result;
use crate::heat_flux::chain::ParityVector;

/// A substep spans at most this σ_max dt, which is just over a host's largest explicit step.
const MAX_SUBSTEP_PHASE: f64 = 2.5;
const MAX_SUBSTEP_COUNT: f64 = 4.0;
/// The range of c dt/√(mean m). Outside it, the step does nothing or relaxes every wave. The upper limit
/// is multiplied by the cell count.
const MIN_FACE_STEP: f64 = 1e-20;
const MAX_FACE_STEP: f64 = 1e3;

/// The memory that only `advance` uses.
#[derive(Default)]
pub struct StepBuffers {
    solver: Solver<1>,
    collisions: Collisions,
    /// c times the duration of one streaming step.
    face_steps: Vec<f64>,
    advection_stages: [Vec<Block>; 2],
}

impl StepBuffers {
    pub fn allocate(&mut self, segment: &Segment) -> Result<()> {
        self.solver.allocate(segment)?;
        self.collisions.allocate(segment)?;
        try_resize(&mut self.face_steps, segment.get_padded_len())?;
        self.advection_stages.iter_mut().try_for_each(|stage| try_resize(stage, segment.get_padded_len()))
    }

    fn update_face_steps(
        &mut self,
        segment: &Segment,
        medium: &Medium,
        chain_index: usize,
        dt: f64,
        step_count: f64,
    ) {
        let unit = (medium.total_mass / medium.total_cell_count).sqrt();
        let max_step = MAX_FACE_STEP * unit * medium.total_cell_count;
        with_simd!(|simd| map_vectors!(simd, segment.get_faces(), |at| {
            let step = (at.load(&medium.root_conductance)
                * at.load(&self.collisions.time_scales)
                * (dt / step_count))
                .min(max_step);
            // The mirror terms are explicit. Where they would be unstable, the whole face is slowed, which
            // keeps its equilibrium.
            let stable_step = match chain_index {
                0 => step,
                _ => step.min((at.load(&medium.mirror_stiffness) * step_count).recip()),
            };
            self.face_steps = stable_step.max(MIN_FACE_STEP * unit);
        }));
        segment.find_line_ends().for_each(|end| self.face_steps[segment.get_end_face(end)] = 0.0);
    }
}

impl Workspace {
    /// Steps `state`, and leaves the new pressures in the medium's fluid. Returns the flags.
    pub fn advance_line(
        &mut self,
        communicator: &mut Communicator,
        dt: f64,
        state: &mut [f64],
    ) -> Result<u32> {
        let segment = communicator.segment;
        let chain_count = self.medium.chain_count;
        let substep_count =
            (dt * self.medium.spectrum.max / MAX_SUBSTEP_PHASE).ceil().clamp(1.0, MAX_SUBSTEP_COUNT);
        self.step_buffers.collisions.update_factors(&segment, &self.medium, dt / substep_count);
        let mut outside_offsets = [[0.0; 2]; 2];
        for chain_index in 0..chain_count {
            let layout = StateLayout::new(&self.medium, chain_index);
            outside_offsets[chain_index] =
                read_levels(&segment, &self.medium, layout, state, &mut self.levels[chain_index]);
            self.advect_tail(communicator, chain_index, 0.5 * dt)?;
            self.advance_chain(communicator, chain_index, dt, substep_count, outside_offsets[chain_index])?;
            self.advect_tail(communicator, chain_index, 0.5 * dt)?;
        }
        let flags = self.finish_step(communicator, outside_offsets, state)?;
        Ok(flags | select_flag(ADVECTION_LIMITED, self.advection.is_limited(0.5 * dt)))
    }

    fn advect_tail(
        &mut self,
        communicator: &mut Communicator,
        chain_index: usize,
        duration: f64,
    ) -> Result<()> {
        let stages = &mut self.step_buffers.advection_stages;
        self.advection.advance_levels(duration, &mut self.levels[chain_index], stages, communicator)
    }

    /// Steps every term but advection.
    fn advance_chain(
        &mut self,
        communicator: &mut Communicator,
        chain_index: usize,
        dt: f64,
        substep_count: f64,
        outside_offsets: [f64; 2],
    ) -> Result<()> {
        let segment = communicator.segment;
        let chain = CHAINS[chain_index];
        let Self { medium, step_buffers, damping, heat_flows, scratch: [scratch, _], .. } = self;
        step_buffers.update_face_steps(&segment, medium, chain_index, dt, 2.0 * substep_count);
        let StepBuffers { solver, collisions, face_steps, .. } = step_buffers;
        let spectrum = medium.measure_spectrum(face_steps, communicator, scratch)?;
        let open_ends = [LOWER, UPPER].map(|end| {
            let cell = segment.get_end_cell(end);
            let inner_face = cell - end;
            (segment.ends[end] == Boundary::Open).then(|| OpenEnd {
                mass_flow: medium.end_mass_fluxes[end]
                    * (face_steps[inner_face] / medium.root_conductance[inner_face]),
                outside_temperature: medium.temperatures[chain_index][cell]
                    - medium.get_reference_temperature(chain_index)
                    + outside_offsets[end],
            })
        });
        let force = if chain_index == 1 { medium.mirror_force.as_slice() } else { &[] };
        let streaming = StreamingStep {
            chain,
            root_mass: &medium.root_mass,
            root_conductance: face_steps,
            open_ends,
            force,
        };
        let heat_flows = &mut heat_flows[1];
        heat_flows.fill(0.0);

        let bases = [chain.even_modes, chain.odd_modes];
        let vectors = [chain.even_damping, chain.odd_damping];
        let strengths = chain.compute_damping_strengths();
        let directions = [EVEN, ODD].map(|parity| {
            bases[parity].map(|mode| compute_dot_product(&mode, &vectors[parity]) / strengths[parity].sqrt())
        });
        // The damping acts once for two streaming steps. The shifts resolve no decay longer than 1/σ_min.
        let durations = strengths.map(|strength| (2.0 * strength).min(spectrum.min.recip()));
        let decay = DampingFunction::Decay { coefficient: chain.decay_coefficient, durations };

        let modes = &mut self.levels[chain_index];
        change_basis(&segment, &bases.map(transpose_matrix), modes);
        for substep in 0..substep_count as usize {
            if medium.has_collisions {
                collisions.relax_modes(&segment, chain, BEFORE, modes);
            }
            streaming.advance_modes(modes, heat_flows, solver, substep > 0, communicator)?;
            let problem = DampingProblem {
                root_mass: &medium.root_mass,
                root_conductance: face_steps,
                spectrum,
                levels: modes,
                directions,
            };
            damping.apply_function(decay, &problem, substep > 0, communicator)?;
            subtract_losses(&segment, &directions, &damping.results, modes);
            streaming.advance_modes(modes, heat_flows, solver, true, communicator)?;
            if medium.has_collisions {
                collisions.relax_modes(&segment, chain, AFTER, modes);
            }
        }
        change_basis(&segment, &bases, modes);
        Ok(())
    }
}

fn compute_dot_product(left: &ParityVector, right: &ParityVector) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn transpose_matrix(matrix: [ParityVector; 4]) -> [ParityVector; 4] {
    std::array::from_fn(|column| matrix.map(|row| row[column]))
}

/// Replaces each parity's values by their combination of that parity's `rows`.
fn change_basis(segment: &Segment, rows: &[[ParityVector; 4]; 2], blocks: &mut [Block]) {
    let rows = *rows;
    with_simd!(|simd| for block in &mut blocks[segment.get_cells()] {
        for parity in [EVEN, ODD] {
            block.store(parity, combine_rows(simd, &rows[parity], &block.0[parity]));
        }
    });
}

fn subtract_losses(segment: &Segment, directions: &[ParityVector; 2], losses: &[Block], modes: &mut [Block]) {
    let directions = *directions;
    with_simd!(|simd| for (block, loss) in
        modes[segment.get_cells()].iter_mut().zip(&losses[segment.get_cells()])
    {
        for parity in [EVEN, ODD] {
            block.store(
                parity,
                block.load(simd, parity)
                    - f64x4::load_array(simd, directions[parity]) * sum_lanes(loss.load(simd, parity)),
            );
        }
    });
}
