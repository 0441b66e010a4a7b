//! A Landau-fluid closure for the pressure tensor in one to three dimensions. See `docs/tensor-closure.md`.
//!
//! ```
//! use landau::heat_flux::tensor::{Boundary, Moments, TensorClosure, TensorOptions};
//!
//! let closure = TensorClosure::new(&TensorOptions::new(&[8, 5], &[2.0, 1.0], Boundary::Wall)?)?;
//! let mut state = closure.create_state()?;
//! let mut cells = [[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0]; 40];
//! cells[0][4] = 1.04;
//! closure.advance(1e6, &mut Moments::from_interleaved(cells.as_flattened_mut(), [8, 5, 1])?, &mut state)?;
//! // A long step spreads the hot cell's energy over the grid.
//! assert!(cells.iter().all(|cell| (cell[4] - 1.001).abs() < 1e-3));
//! # Ok::<(), landau::Error>(())
//! ```

mod cells;
mod checkpoint;
mod distributed;
pub mod flags;
mod grid;
mod modes;
mod moments;
mod options;
mod poles;
mod symmetric;
mod tasks;
mod totals;
mod transform;
mod workspace;

use std::fmt;
use std::sync::Mutex;

pub use distributed::TensorRanks;
use grid::Grid;
use modes::{GROUP_LEN, GROUP_STATE_LEN, ModePropagator};
pub use moments::Moments;
pub use options::TensorOptions;
pub use tasks::ParallelFor;
use tasks::lock_scratch;
pub use totals::TensorStep;
use workspace::Workspace;

use super::validation::check_step;
pub use super::{AllGather, Boundary};
use crate::Result;
use crate::error::require;
use crate::host::FpEnvironmentGuard;
use crate::numerics::fallible::try_filled;

/// The heat flux of linear kinetic theory for a ten-moment host, with a state that the host owns.
///
/// A call that rejects its input writes nothing. The first [`advance`](Self::advance) allocates the scratch
/// memory, which later calls reuse, one at a time.
pub struct TensorClosure {
    options: TensorOptions,
    grid: Grid,
    propagator: ModePropagator,
    workspace: Mutex<Option<Workspace>>,
}

impl fmt::Debug for TensorClosure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TensorClosure").field("options", &self.options).finish_non_exhaustive()
    }
}

impl TensorClosure {
    /// Creates a closure for one grid. Any number of species may share it, each with its own state.
    pub fn new(options: &TensorOptions) -> Result<Self> {
        let _guard = FpEnvironmentGuard::new();
        options.validate()?;
        let propagator = ModePropagator::new(options)?;
        Ok(Self { options: *options, grid: Grid::new(options), propagator, workspace: Mutex::new(None) })
    }

    /// What the closure was created from.
    pub fn options(&self) -> &TensorOptions {
        &self.options
    }

    /// The number of values in the state of the whole grid.
    pub fn state_len(&self) -> usize {
        self.get_mode_state_len(self.grid.get_mode_count())
    }

    /// The number of values in the state of `mode_count` modes, for [`Self::advance_modes`].
    pub fn get_mode_state_len(&self, mode_count: usize) -> usize {
        mode_count.div_ceil(GROUP_LEN).saturating_mul(GROUP_STATE_LEN)
    }

    /// Returns the state of a plasma with no heat flux, which is all zeros.
    pub fn create_state(&self) -> Result<Vec<f64>> {
        try_filled(0.0, self.state_len(), "the tensor closure's state")
    }

    /// Steps the last six moments and `state` in place by any `dt` ≥ 0, and returns [`flags`].
    pub fn advance(&self, dt: f64, moments: &mut Moments, state: &mut [f64]) -> Result<u32> {
        self.run_step(dt, moments, state, None)
    }

    /// [`Self::advance`] on the host's threads, with the same bits for any `task_count`.
    pub fn advance_parallel(
        &self,
        dt: f64,
        moments: &mut Moments,
        state: &mut [f64],
        parallel_for: &ParallelFor,
    ) -> Result<u32> {
        self.run_step(dt, moments, state, Some(parallel_for))
    }

    fn run_step(
        &self,
        dt: f64,
        moments: &mut Moments,
        state: &mut [f64],
        parallel_for: Option<&ParallelFor>,
    ) -> Result<u32> {
        let _guard = FpEnvironmentGuard::new();
        check_step(dt)?;
        let shape = self.options.shape;
        require!(
            moments.shape() == shape,
            Input,
            "`moments` has the shape {:?}; expected {shape:?}",
            moments.shape()
        );
        check_len("state", state.len(), self.state_len())?;
        let workspace = &mut *lock_scratch(&self.workspace);
        let workspace = match workspace {
            Some(workspace) => workspace,
            None => workspace.insert(Workspace::new(self.grid, self.options.task_count)?),
        };
        workspace.advance(self, dt, moments, state, parallel_for)
    }
}

fn check_len(name: &str, actual: usize, expected: usize) -> Result<()> {
    require!(actual == expected, Input, "`{name}` has {actual} values; expected {expected}");
    Ok(())
}
