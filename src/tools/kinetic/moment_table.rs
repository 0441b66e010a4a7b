//! A run's moments against t and x over the whole box, and the limit on their size.

use std::f64::consts::TAU;

use ndarray::Array2;

use super::initial_state::InitialState;
use super::{Grid, Moments, Recording, Solution};
use crate::Result;
use crate::error::require;
use crate::plasma::Problem;

/// The most values of each moment in a file or a table: times × positions.
pub const MAX_MOMENT_SAMPLES: usize = 10_000_000;

/// The number of positions in the user's box, if the table is within its limit.
fn count_positions(state: &InitialState, nx: usize, time_count: usize) -> Result<usize> {
    let period_count = (state.length * state.fundamental / (TAU * state.temperature.sqrt())).round();
    let position_count = period_count * nx as f64;
    require!(
        position_count * time_count as f64 <= MAX_MOMENT_SAMPLES as f64,
        Limit,
        "moments at {time_count} times × {position_count} positions are over the limit of \
         {MAX_MOMENT_SAMPLES} samples: use a longer output step or a shorter box"
    );
    Ok(position_count as usize)
}

/// Fails before a run if even its coarsest result would be too large for [`Solution::list_box_positions`].
pub fn check_moment_table_size(problem: &Problem, tolerance: f64, time_count: usize) -> Result<()> {
    super::refine::validate_tolerance(tolerance)?;
    let state = InitialState::new(problem)?;
    let grid = Grid::estimate_initial(&state, tolerance, Recording::Moments).refine(&state);
    count_positions(&state, grid.nx, time_count).map(drop)
}

impl Solution {
    /// The centres of the grid's cells over the whole box. Fails if the moments there at `time_count` times
    /// would be over [`MAX_MOMENT_SAMPLES`].
    pub fn list_box_positions(&self, time_count: usize) -> Result<Vec<f64>> {
        let nx = self.grid.nx;
        let position_count = count_positions(&self.state, nx, time_count)?;
        Ok((0..position_count).map(|x| (x as f64 + 0.5) * self.period() / nx as f64).collect())
    }

    /// n, u, p, q and E, each by time and by the `position_count` entries of [`Self::list_box_positions`].
    ///
    /// # Panics
    /// As for [`Self::moments`].
    pub fn tabulate_moments(&self, times: &[f64], position_count: usize) -> [Array2<f64>; 5] {
        let mut tables = std::array::from_fn(|_| Array2::zeros((times.len(), position_count)));
        for (row, &time) in times.iter().enumerate() {
            let Moments { density, velocity, pressure, heat_flux, field } = self.interpolate_moments(time);
            for (table, values) in tables.iter_mut().zip([density, velocity, pressure, heat_flux, field]) {
                for (element, value) in table.row_mut(row).into_iter().zip(values.iter().cycle()) {
                    *element = *value;
                }
            }
        }
        tables
    }
}
