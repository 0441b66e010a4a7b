//! The memory of one call, and the pool from which concurrent calls take it.

use std::sync::{Mutex, PoisonError};

use super::advance::StepBuffers;
use super::advection::Advection;
use super::damping::Damping;
use super::learned::{SubcycleBuffers, TailBuffers};
use super::medium::Medium;
use super::segment::{Communicator, Segment, try_resize};
use super::simd::Block;
use crate::Result;
use crate::error::require;

/// Work arrays. No result depends on what an earlier call left in them.
#[derive(Default)]
pub struct Workspace {
    pub medium: Medium,
    pub advection: Advection,
    pub damping: Damping,
    /// The levels of each chain.
    pub levels: [Vec<Block>; 2],
    /// A q on faces for each chain, or in `advance` its integral over the step.
    pub heat_flows: [Vec<f64>; 2],
    pub scratch: [Vec<f64>; 2],
    pub temperature_changes: [Vec<f64>; 2],
    pub step_buffers: StepBuffers,
    pub tail: TailBuffers,
    pub subcycle_buffers: SubcycleBuffers,
    is_allocated: bool,
    has_step_buffers: bool,
}

impl Workspace {
    /// Allocates what is missing for `evaluate`, and for `advance` if `is_stepping`.
    pub fn allocate(
        &mut self,
        segment: &Segment,
        cell_widths: &[f64],
        chain_count: usize,
        has_learned_tail: bool,
        is_stepping: bool,
    ) -> Result<()> {
        let len = segment.get_padded_len();
        if !self.is_allocated {
            self.medium.allocate(segment, cell_widths, chain_count)?;
            self.advection.allocate(segment, &self.medium.fluid)?;
            self.damping.allocate(segment)?;
            self.levels[..chain_count].iter_mut().try_for_each(|levels| try_resize(levels, len))?;
            let mut arrays = self.heat_flows[..chain_count].iter_mut().chain(&mut self.scratch);
            arrays.try_for_each(|array| try_resize(array, len))?;
            self.medium.has_learned_tail = has_learned_tail;
            if has_learned_tail {
                self.tail.allocate(segment)?;
            }
            self.is_allocated = true;
        }
        if is_stepping && !self.has_step_buffers {
            self.step_buffers.allocate(segment)?;
            self.temperature_changes[..chain_count]
                .iter_mut()
                .try_for_each(|array| try_resize(array, len))?;
            if has_learned_tail {
                let state_len = segment.cell_count * self.medium.count_cell_values();
                self.subcycle_buffers.allocate(segment, chain_count, state_len)?;
            }
            self.has_step_buffers = true;
        }
        Ok(())
    }

    /// The linear closure's `max_rate`, once the coefficients are up to date.
    pub fn get_linear_rate(&self) -> f64 {
        self.medium.max_rate + self.advection.max_rate
    }

    /// Derives the coefficients from the medium's fluid, and returns the linear closure's `max_rate`.
    pub fn update_coefficients(&mut self, communicator: &mut Communicator) -> Result<f64> {
        self.medium.update_coefficients(communicator, &mut self.scratch[0])?;
        self.advection.update_stencils(&self.medium.fluid, communicator)?;
        let max_rate = self.get_linear_rate();
        require!(
            max_rate.is_finite() && self.medium.spectrum.min > 0.0,
            Limit,
            "the rates overflow for these values of `mass_density`, `pressure`, `area` and `cell_widths`"
        );
        Ok(max_rate)
    }
}

/// A workspace, with the buffer that its exchanges receive into.
pub type PoolEntry = (Workspace, Vec<f64>);

/// Idle workspaces: as many as there have been concurrent calls.
#[derive(Default)]
pub struct WorkspacePool(Mutex<Vec<PoolEntry>>);

impl WorkspacePool {
    pub fn take_entry(&self) -> PoolEntry {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    /// Drops `entry` if there is no memory to keep it.
    pub fn return_entry(&self, entry: PoolEntry) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.try_reserve(1).is_ok() {
            entries.push(entry);
        }
    }
}
