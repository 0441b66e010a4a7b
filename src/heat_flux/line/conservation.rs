//! The end of a step: positive pressures, the line's exact energy, and the new state.
//!
//! Temperatures below a uniform floor are raised to it. The energy that this adds, with any rounding
//! error, is then taken from all cells in proportion to their excess over the floor. Both operations
//! shrink Σ m (T − floor)², so at a fixed energy they cannot raise the free energy.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::Boundary;
use super::flags::{LIMITED, MAX_LINEAR_HEAT_FLUX, MAX_LINEAR_TEMPERATURE_CHANGE, NONLINEAR, select_flag};
use super::inhomogeneity::select_inhomogeneous_flag;
use super::levels::{EVEN, ODD, StateLayout};
use super::medium::CHAINS;
use super::segment::{Communicator, Segment};
use super::simd::{compute_max, compute_sum, map_vectors, with_simd};
use super::workspace::Workspace;
use crate::Result;
use crate::error::require;

/// The energies are ½ m T∥ and m T⊥.
const ENERGY_WEIGHTS: [f64; 2] = [0.5, 1.0];

/// The energies of one step, summed over cells.
#[derive(Default)]
struct EnergyBudget {
    /// What the step added, with the floor applied.
    change: f64,
    /// What the floor added.
    deficit: f64,
    /// What lies above the floor.
    excess: f64,
}

impl Workspace {
    /// Writes `state` and the medium's pressures from the stepped levels. Returns the flags.
    pub fn finish_step(
        &mut self,
        communicator: &mut Communicator,
        outside_offsets: [[f64; 2]; 2],
        state: &mut [f64],
    ) -> Result<u32> {
        let segment = communicator.segment;
        let chain_count = self.medium.chain_count;
        if self.medium.is_magnetized() {
            communicator.fill_ghost_cells(&mut [&mut self.heat_flows[1]])?;
        }
        let mut budget = EnergyBudget::default();
        let mut nonlinearity = 0.0_f64;
        for chain_index in 0..chain_count {
            nonlinearity = nonlinearity.max(self.compute_temperature_changes(&segment, chain_index));
            self.add_energies(&segment, chain_index, &mut budget);
        }
        let open_end_count = segment.find_ends(Boundary::Open).count() as f64;
        let mut sums = [0.0; 9];
        sums[..4].copy_from_slice(&[budget.change, budget.deficit, budget.excess, open_end_count]);
        // `state` and the medium still describe the start of the step.
        sums[4..].copy_from_slice(&self.measure_inhomogeneity(&segment, state));
        let mut maxima = [nonlinearity];
        communicator.reduce_values(&mut sums, &mut maxima)?;
        let [change, deficit, excess, open_end_count, inhomogeneity_sums @ ..] = sums;
        require!(
            sums[..4].iter().all(|sum| sum.is_finite()),
            Limit,
            "`advance` overflowed: `state` is too large for these values of `mass_density` and `pressure`"
        );
        let surplus = if open_end_count > 0.0 { deficit } else { change };
        let fraction = if excess > 0.0 { (surplus / excess).min(1.0) } else { 0.0 };
        for chain_index in 0..chain_count {
            let layout = StateLayout::new(&self.medium, chain_index);
            self.write_results(&segment, layout, fraction, outside_offsets[chain_index], state);
        }
        Ok(select_flag(NONLINEAR, maxima[0] > 1.0)
            | select_flag(LIMITED, deficit > 0.0)
            | select_inhomogeneous_flag(inhomogeneity_sums))
    }

    /// A tenth of the lowest temperature, unless that is far below the highest: repeated steps then
    /// cannot take a cell towards 0.
    fn compute_floor(&self, chain_index: usize) -> f64 {
        let [min, max] = self.medium.temperature_ranges[chain_index];
        (0.1 * min).max(1e-6 * max).min(min)
    }

    /// Sets the chain's ΔT. Returns the largest ratio of |q| or |ΔT| to its limit in linear theory.
    fn compute_temperature_changes(&mut self, segment: &Segment, chain_index: usize) -> f64 {
        let Self { medium, scratch: [zeroth_levels, first_levels], temperature_changes, heat_flows, .. } =
            self;
        let temperature = &medium.temperatures[chain_index];
        let reference = medium.get_reference_temperature(chain_index);
        let changes = &mut temperature_changes[chain_index];
        let [ratios, perpendicular_flows] = heat_flows;
        for ((zeroth, first), block) in
            zeroth_levels.iter_mut().zip(first_levels.iter_mut()).zip(&self.levels[chain_index])
        {
            *zeroth = block.0[EVEN][0];
            *first = block.0[ODD][0];
        }
        let flux_weight = CHAINS[chain_index].couplings[0] / MAX_LINEAR_HEAT_FLUX;
        with_simd!(|simd| map_vectors!(simd, segment.get_cells(), |at| {
            let weight = at.load(&medium.inverse_root_mass);
            let mirror_heating = match medium.is_magnetized() {
                true => medium.compute_mirror_heating(at, chain_index, perpendicular_flows),
                false => f64x4::splat(simd, 0.0),
            };
            let change = (at.load(zeroth_levels) + mirror_heating * weight) * weight
                - (at.load(temperature) - reference);
            let flux = at.load(first_levels).abs() * weight * flux_weight;
            changes = change;
            ratios = flux.max(change.abs() * MAX_LINEAR_TEMPERATURE_CHANGE.recip()) / at.load(temperature);
        }));
        compute_max(&ratios[segment.get_cells()])
    }

    /// Adds the chain's energies to `budget`, as they are once the floor is applied.
    fn add_energies(&mut self, segment: &Segment, chain_index: usize, budget: &mut EnergyBudget) {
        let floor = self.compute_floor(chain_index);
        let Self { medium, scratch: [deficits, excesses], heat_flows: [changes, _], .. } = self;
        with_simd!(|simd| map_vectors!(simd, segment.get_cells(), |at| {
            let mass = at.load(&medium.root_mass) * at.load(&medium.root_mass) * ENERGY_WEIGHTS[chain_index];
            let change = at.load(&self.temperature_changes[chain_index]);
            let excess = at.load(&medium.temperatures[chain_index]) - floor + change;
            let deficit = (-excess).max(0.0);
            changes = mass * (change + deficit);
            deficits = mass * deficit;
            excesses = mass * (excess + deficit);
        }));
        budget.change += compute_sum(&changes[segment.get_cells()]);
        budget.deficit += compute_sum(&deficits[segment.get_cells()]);
        budget.excess += compute_sum(&excesses[segment.get_cells()]);
    }

    /// Applies the floor, and removes `fraction` of each cell's excess over it.
    fn write_results(
        &mut self,
        segment: &Segment,
        layout: StateLayout,
        fraction: f64,
        outside_offsets: [f64; 2],
        state: &mut [f64],
    ) {
        let chain_index = layout.chain_index;
        let floor = self.compute_floor(chain_index);
        let Self { medium, scratch: [new_pressure, _], .. } = self;
        let cells = segment.get_cells();
        let pressure = &mut medium.fluid.pressures[chain_index];
        with_simd!(|simd| map_vectors!(simd, cells.clone(), |at| {
            let density = at.load(&medium.fluid.density);
            let min_pressure = density * floor;
            let stepped = (at.load(pressure) + density * at.load(&self.temperature_changes[chain_index]))
                .max(min_pressure);
            new_pressure = (stepped - (stepped - min_pressure) * fraction).max(min_pressure);
        }));
        for (values, block) in layout.get_cells_mut(state).zip(&self.levels[chain_index][cells.clone()]) {
            values.copy_from_slice(block.0.as_flattened());
            values[0] = 0.0;
        }
        for end in segment.find_ends(Boundary::Open) {
            let cell = segment.get_end_cell(end);
            let change = (new_pressure[cell] - pressure[cell]) / medium.fluid.density[cell];
            state[layout.get_offset(cell)] = (outside_offsets[end] - change) * medium.root_mass[cell];
        }
        pressure[cells.clone()].copy_from_slice(&new_pressure[cells]);
    }
}
