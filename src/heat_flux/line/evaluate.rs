//! The right-hand side of the closure's equations, for a host's own integrator.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::damping::{DampingFunction, DampingProblem};
use super::flags::{EXTRAPOLATED, LIMITED, MAX_LINEAR_HEAT_FLUX, NONLINEAR, select_flag};
use super::inhomogeneity::select_inhomogeneous_flag;
use super::learned::LearnedTail;
use super::levels::{EVEN, ODD, StateLayout, TAIL_MASK, fill_ghost_levels, read_levels};
use super::medium::{CHAINS, Medium};
use super::segment::{Communicator, GHOST_COUNT, Segment, UPPER};
use super::simd::{Block, compute_max, map_vectors, sum_lanes, with_simd};
use super::workspace::Workspace;
use super::{Boundary, LineOutputs, LineStatus, LineViewMut};
use crate::Result;
use crate::heat_flux::chain::{Chain, ParityVector};

/// The largest q/(p s) that may leave a cell. It keeps the cell's cooling rate below `max_rate`.
const MAX_HEAT_FLUX: f64 = 2.0;

impl Workspace {
    /// Fills one line of `outputs`, once the coefficients are up to date.
    pub fn evaluate_line(
        &mut self,
        communicator: &mut Communicator,
        tail: Option<&LearnedTail>,
        line_index: usize,
        state: &[f64],
        outputs: &mut LineOutputs,
    ) -> Result<LineStatus> {
        let segment = communicator.segment;
        let chain_count = self.medium.chain_count;
        let mut state_rate = outputs
            .state_rate
            .as_deref_mut()
            .map(|rates| &mut rates[line_index * state.len()..][..state.len()]);
        let summary = tail
            .map(|tail| {
                self.tail.evaluate_tail(tail, &self.medium, communicator, state, state_rate.as_deref_mut())
            })
            .transpose()?
            .unwrap_or_default();
        let mut flux_ratios = [0.0; 2];
        for (chain_index, ratio) in flux_ratios[..chain_count].iter_mut().enumerate() {
            let layout = StateLayout::new(&self.medium, chain_index);
            let outside_offsets = read_levels(&segment, &self.medium, layout, state, &mut self.levels[0]);
            fill_ghost_levels(communicator, self.advection.is_inflow, &mut self.levels[0])?;
            *ratio = self.compute_heat_flows(communicator, chain_index)?;
            // Every rank solves, whether or not it has a `state_rate`, so that all make the same exchanges.
            if state_rate.is_some() || segment.rank_count > 1 {
                self.compute_damping(communicator, chain_index)?;
            }
            if let Some(state_rate) = &mut state_rate {
                self.write_state_rate(&segment, layout, state_rate);
            }
            for end in segment.find_ends(Boundary::Open) {
                let offset = outside_offsets[end];
                *ratio = ratio.max(self.apply_open_end(
                    &segment,
                    layout,
                    end,
                    offset,
                    state,
                    state_rate.as_deref_mut(),
                ));
            }
        }
        let mut inhomogeneity_sums = self.measure_inhomogeneity(&segment, state);
        let mut maxima = [flux_ratios[0], flux_ratios[1], summary.max_rate, summary.max_range];
        communicator.reduce_values(&mut inhomogeneity_sums, &mut maxima)?;
        self.write_heat_flux(&segment, 0, line_index, &mut outputs.heat_flux);
        self.write_heat_flux(&segment, 1, line_index, &mut outputs.perpendicular_heat_flux);
        self.write_divergence(&segment, 0, line_index, &mut outputs.heat_flux_divergence);
        self.write_divergence(&segment, 1, line_index, &mut outputs.perpendicular_heat_flux_divergence);
        let [parallel_ratio, perpendicular_ratio, tail_rate, tail_range] = maxima;
        let is_extrapolated = tail_range > 1.0;
        let ratio = parallel_ratio.max(perpendicular_ratio);
        let linear_ratio = if tail.is_none() || is_extrapolated { ratio } else { perpendicular_ratio };
        let flags = select_flag(NONLINEAR, linear_ratio > MAX_LINEAR_HEAT_FLUX)
            | select_flag(LIMITED, ratio > MAX_HEAT_FLUX)
            | select_flag(EXTRAPOLATED, is_extrapolated)
            | select_inhomogeneous_flag(inhomogeneity_sums);
        Ok(LineStatus { max_rate: self.get_linear_rate().max(tail_rate), flags })
    }

    /// Sets the chain's A q on the faces inside the line. Returns the largest |q|/(p s) before limiting,
    /// with p s of the cell that the heat leaves.
    fn compute_heat_flows(&mut self, communicator: &mut Communicator, chain_index: usize) -> Result<f64> {
        let Self { medium, levels: [levels, _], scratch, heat_flows, tail, .. } = self;
        let faces = communicator.segment.get_faces();
        let coupling = CHAINS[chain_index].couplings[0];
        let temperature = &medium.temperatures[chain_index];
        let flows = &mut heat_flows[chain_index];
        let [first_levels, ratios] = scratch;
        for (level, block) in first_levels.iter_mut().zip(&*levels) {
            *level = coupling * block.0[ODD][0];
        }
        if medium.has_learned_tail && chain_index == 0 {
            tail.blend_heat_flux(medium, communicator, first_levels, ratios)?;
        }
        with_simd!(|simd| map_vectors!(simd, faces.clone(), |at| {
            let level = at.load(first_levels);
            let lower = at.load(&medium.root_mass) * at.load(temperature);
            let upper = at.load_offset(&medium.root_mass, 1) * at.load_offset(temperature, 1);
            let limited = level.min(lower * MAX_HEAT_FLUX).max(upper * -MAX_HEAT_FLUX);
            flows = limited * at.load(&medium.root_conductance);
            ratios = level.abs() / level.simd_gt(0.0).select(lower, upper);
        }));
        Ok(compute_max(&ratios[faces]))
    }

    fn compute_damping(&mut self, communicator: &mut Communicator, chain_index: usize) -> Result<()> {
        let chain = CHAINS[chain_index];
        let problem = DampingProblem {
            root_mass: &self.medium.root_mass,
            root_conductance: &self.medium.root_conductance,
            spectrum: self.medium.spectrum,
            levels: &self.levels[0],
            directions: [chain.even_damping, chain.odd_damping],
        };
        self.damping.apply_function(DampingFunction::Rate, &problem, chain_index > 0, communicator)
    }

    fn write_state_rate(&self, segment: &Segment, layout: StateLayout, state_rate: &mut [f64]) {
        let Self { medium, advection, levels: [levels, _], .. } = self;
        let chain = CHAINS[layout.chain_index];
        let [a0, a1, a2, a3, a4, a5, a6] = chain.couplings;
        let len = levels.len();
        let root_conductance = &medium.root_conductance[..len];
        let inverse_root_mass = &medium.inverse_root_mass[..len];
        let cell_collision_rate = &medium.fluid.collision_rate[..len];
        let face_collision_rate = &medium.face_collision_rate[..len];
        let damping_results = &self.damping.results[..len];
        with_simd!(|simd| {
            // Odd lane j couples to even lanes j and j + 1.
            let same_lane = f64x4::load_array(simd, [a0, a2, a4, a6]);
            let next_lane = f64x4::load_array(simd, [a1, a3, a5, 0.0]);
            let even_damping = f64x4::load_array(simd, chain.even_damping);
            let odd_damping = f64x4::load_array(simd, chain.odd_damping);
            let mask = f64x4::load_array(simd, TAIL_MASK);
            let mut lower_flux = levels[GHOST_COUNT - 1].load(simd, ODD) * root_conductance[GHOST_COUNT - 1];
            for (cell, rates) in segment.get_cells().zip(layout.get_cells_mut(state_rate)) {
                let even = levels[cell].load(simd, EVEN);
                let odd = levels[cell].load(simd, ODD);
                let next_even = levels[cell + 1].load(simd, EVEN);
                let gradient = (next_even * inverse_root_mass[cell + 1] - even * inverse_root_mass[cell])
                    * root_conductance[cell];
                let upper_flux = odd * root_conductance[cell];
                let inflow = (lower_flux - upper_flux) * inverse_root_mass[cell];
                lower_flux = upper_flux;

                let [even_advection, odd_advection] = advection.compute_rates(simd, segment, levels, cell);
                let even_loss = sum_lanes(damping_results[cell].load(simd, EVEN));
                let odd_loss = sum_lanes(damping_results[cell].load(simd, ODD));
                let even_streaming = inflow * same_lane + (inflow * next_lane).rotate_elements_right::<1>();
                let odd_streaming = gradient * same_lane + gradient.rotate_elements_left::<1>() * next_lane;
                let even_rate = even_advection
                    + (even_streaming - (even_damping * even_loss + even * cell_collision_rate[cell]));
                let odd_rate = odd_advection
                    - (odd_streaming + (odd_damping * odd_loss + odd * face_collision_rate[cell]));
                (even_rate * mask).store_slice(&mut rates[..4]);
                odd_rate.store_slice(&mut rates[4..]);
            }
        });
        if layout.chain_index == 1 {
            for (face, rates) in segment.get_cells().zip(layout.get_cells_mut(state_rate)) {
                rates[4] += a0 * root_conductance[face] * medium.mirror_force[face];
            }
        }
        if segment.ends[UPPER] != Boundary::Periodic {
            state_rate[layout.get_offset(segment.get_end_cell(UPPER))..][4..8].fill(0.0);
        }
    }

    /// Adds the flux through an open end to the heat flow and the rates. Returns its |q|/(p s).
    fn apply_open_end(
        &mut self,
        segment: &Segment,
        layout: StateLayout,
        end: usize,
        outside_offset: f64,
        state: &[f64],
        state_rate: Option<&mut [f64]>,
    ) -> f64 {
        let cell = segment.get_end_cell(end);
        let chain = CHAINS[layout.chain_index];
        let outflow = compute_outflow(&self.medium, chain, &self.levels[0][cell], cell, end, outside_offset);
        let flow_scale =
            self.medium.end_mass_fluxes[end] * self.medium.temperatures[layout.chain_index][cell];
        let flows = &mut self.heat_flows[layout.chain_index];
        flows[segment.get_end_face(end)] =
            (2.0 * end as f64 - 1.0) * outflow[0].min(MAX_HEAT_FLUX * flow_scale);
        if let Some(state_rate) = state_rate {
            let rates = &mut state_rate[layout.get_offset(cell)..];
            let inverse_root_mass = self.medium.inverse_root_mass[cell];
            // The outside temperature does not follow the closure's own heating of the end cell.
            rates[0] = (flows[cell] - flows[cell - 1]) * inverse_root_mass;
            // This is 0 unless `outside_offset` was raised to its minimum, which the state then relaxes to.
            let shortfall = outside_offset - state[layout.get_offset(cell)] * inverse_root_mass;
            rates[0] += shortfall * self.medium.end_mass_fluxes[end] * inverse_root_mass;
            for level in 1..4 {
                rates[level] -= outflow[level] * inverse_root_mass;
            }
        }
        outflow[0].abs() / flow_scale
    }

    fn write_heat_flux(
        &mut self,
        segment: &Segment,
        chain_index: usize,
        line_index: usize,
        output: &mut Option<LineViewMut>,
    ) {
        let Some(output) = output else { return };
        let Self { medium: Medium { fluid, .. }, heat_flows, scratch: [values, _], .. } = self;
        with_simd!(|simd| map_vectors!(simd, segment.get_faces(), |at| {
            values = at.load(&heat_flows[chain_index]) * 2.0
                / (at.load(&fluid.area) + at.load_offset(&fluid.area, 1));
        }));
        output.write_line(line_index, &values[segment.get_faces()]);
    }

    fn write_divergence(
        &mut self,
        segment: &Segment,
        chain_index: usize,
        line_index: usize,
        output: &mut Option<LineViewMut>,
    ) {
        let Some(output) = output else { return };
        let Self { medium, heat_flows, scratch: [values, _], .. } = self;
        let flows = &heat_flows[chain_index];
        with_simd!(|simd| map_vectors!(simd, segment.get_cells(), |at| {
            let mirror_heating = match medium.is_magnetized() {
                true => medium.compute_mirror_heating(at, chain_index, &heat_flows[1]),
                false => f64x4::splat(simd, 0.0),
            };
            let volume = at.load(&medium.fluid.area) * at.load(&medium.fluid.widths);
            values = (at.load(flows) - at.load_offset(flows, -1) - mirror_heating) / volume;
        }));
        output.write_line(line_index, &values[segment.get_cells()]);
    }
}

/// The outward flux of each even level through an open end. It is the upwind flux: every mode of A leaves
/// at its own speed, and what enters is a Maxwellian at the outside temperature.
fn compute_outflow(
    medium: &Medium,
    chain: &Chain,
    block: &Block,
    cell: usize,
    end: usize,
    outside_offset: f64,
) -> ParityVector {
    let mut excess = block.0[EVEN].map(|level| level * medium.inverse_root_mass[cell]);
    excess[0] = -outside_offset;
    let mut outflow = [0.0; 4];
    for (mode, speed) in chain.even_modes.iter().zip(chain.mode_speeds) {
        let amplitude: f64 = mode.iter().zip(excess).map(|(weight, level)| weight * level).sum();
        for level in 0..4 {
            outflow[level] += medium.end_mass_fluxes[end] * speed * amplitude * mode[level];
        }
    }
    outflow
}
