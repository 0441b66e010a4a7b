//! The step in three calls, for a host that has its own distributed FFT.

use num_complex::Complex64;

use super::cells::{FieldLayout, apply_changes, compute_fields, measure_cells, revert_changes, sum_changes};
use super::modes::Mode;
use super::symmetric::COMPONENT_COUNT;
use super::totals::{TensorStep, Totals};
use super::{Moments, TensorClosure, check_len};
use crate::error::require;
use crate::heat_flux::validation::{STATE_INTERVAL, check_step, check_values};
use crate::heat_flux::{AllGather, Boundary};
use crate::host::FpEnvironmentGuard;
use crate::numerics::fallible::try_filled;
use crate::{Error, Result};

const MAX_RANK_COUNT: usize = 1 << 24;
/// A rank's totals, its `dt`, and 1 if it rejected its input.
type Message = [f64; Totals::MESSAGE_LEN + 2];

/// The ranks that share one grid.
#[derive(Clone, Copy)]
pub struct TensorRanks<'a> {
    /// The number of ranks.
    pub rank_count: usize,
    /// Required if `rank_count` exceeds 1.
    pub all_gather: Option<&'a AllGather<'a>>,
}

impl TensorRanks<'_> {
    /// One rank, which holds the whole grid.
    pub const SINGLE: Self = Self { rank_count: 1, all_gather: None };

    /// Replaces `begin_step` or `finish_step` on a rank that cannot make the call, so that the other ranks
    /// fail instead of blocking. Returns `error`.
    pub fn reject_call(&self, error: Error) -> Error {
        let _guard = FpEnvironmentGuard::new();
        // The exchange always fails here, and `error` is the cause.
        let _ = self
            .create_reducer(0.0)
            .and_then(|mut reduce_totals| reduce_totals(Err(Error::Input(String::new()))));
        error
    }

    /// Returns a function that merges the totals of all ranks in rank order, or fails on all if one has an error.
    fn create_reducer(&self, dt: f64) -> Result<impl FnMut(Result<Totals>) -> Result<Totals>> {
        let rank_count = self.rank_count;
        require!(
            (1..=MAX_RANK_COUNT).contains(&rank_count),
            Input,
            "`rank_count` is {rank_count}; it must be from 1 to {MAX_RANK_COUNT}"
        );
        require!(
            rank_count == 1 || self.all_gather.is_some(),
            Input,
            "`all_gather` is missing, but `rank_count` is {rank_count}"
        );
        let mut messages = try_filled::<Message>([0.0; _], rank_count, "the messages of all ranks")?;
        Ok(move |local: Result<Totals>| {
            let Some(all_gather) = self.all_gather.filter(|_| rank_count > 1) else { return local };
            let mut message: Message = [dt; _];
            message[..Totals::MESSAGE_LEN]
                .copy_from_slice(&local.as_ref().copied().unwrap_or_default().encode_message());
            message[Totals::MESSAGE_LEN + 1] = f64::from(local.is_err());
            all_gather(&message, messages.as_flattened_mut())?;
            local?;
            let mut merged = Totals::default();
            for (rank, &[totals @ .., rank_dt, has_failed]) in messages.iter().enumerate() {
                require!(has_failed == 0.0, Input, "rank {rank} rejected its input");
                require!(rank_dt == dt, Input, "`dt` is {dt:?}, but rank {rank} has {rank_dt:?}");
                merged = merged.merge(Totals::decode_message(totals));
            }
            Ok(merged)
        })
    }
}

/// Merges the totals of blocks of cells, which keeps the rounding error of a long sum small.
fn merge_blocks(
    cell_count: usize,
    mut compute_totals: impl FnMut(std::ops::Range<usize>) -> Result<Totals>,
) -> Result<Totals> {
    const BLOCK_LEN: usize = 4096;
    (0..cell_count).step_by(BLOCK_LEN).try_fold(Totals::default(), |totals, start| {
        Ok::<_, Error>(totals.merge(compute_totals(start..cell_count.min(start + BLOCK_LEN))?))
    })
}

impl TensorStep {
    fn validate(&self) -> Result<()> {
        require!(self.density > 0.0, Input, "`step` was not returned by `begin_step`");
        Ok(())
    }
}

impl TensorClosure {
    /// Validates this rank's block of cells, and writes the six real `fields` that the host must transform.
    /// They are interleaved by cell, in C order unless `is_column_major` is set. All ranks must call it.
    pub fn begin_step(
        &self,
        dt: f64,
        moments: &Moments,
        fields: &mut [f64],
        ranks: &TensorRanks,
    ) -> Result<TensorStep> {
        let _guard = FpEnvironmentGuard::new();
        let moments = &moments.reorder_axes(self.options.get_axis_order());
        let mut reduce_totals = ranks.create_reducer(dt)?;
        let totals = reduce_totals(check_step(dt).and_then(|()| self.measure_block(moments, fields)))?;
        let shape = self.options.shape;
        require!(
            totals.cell_count == shape.iter().product::<usize>() as f64,
            Input,
            "`moments` has {} cells over all ranks, but the closure's `shape` is {shape:?}",
            totals.cell_count
        );
        let mut step = TensorStep::new(dt, &totals, &self.options);
        step.flags |= u64::from(compute_fields(
            &step,
            moments,
            0..moments.cell_count(),
            FieldLayout::INTERLEAVED,
            fields,
            None,
        ));
        Ok(step)
    }

    /// Steps this rank's modes. `spectra` has six complex values for each of `mode_indices`: the forward FFT of
    /// the fields on entry, and on return what the host must transform back without normalising.
    pub fn advance_modes(
        &self,
        step: &mut TensorStep,
        mode_indices: &[[i64; 3]],
        spectra: &mut [f64],
        state: &mut [f64],
    ) -> Result<()> {
        let _guard = FpEnvironmentGuard::new();
        let mode_count = mode_indices.len();
        let shape = self.options.shape.map(|len| len as i64);
        step.validate()?;
        check_len("spectra", spectra.len(), 2 * COMPONENT_COUNT * mode_count)?;
        check_len("state", state.len(), self.get_mode_state_len(mode_count))?;
        for (mode, indices) in mode_indices.iter().enumerate() {
            require!(
                (0..3).all(|axis| -shape[axis] < indices[axis] && indices[axis] < shape[axis]),
                Input,
                "`mode_indices[{mode}]` is {indices:?}; each magnitude must be below `shape` {shape:?}"
            );
        }
        check_values("spectra", spectra, STATE_INTERVAL, None)?;
        check_values("state", state, STATE_INTERVAL, None)?;
        if step.dt == 0.0 {
            spectra.fill(0.0);
            return Ok(());
        }
        // SAFETY: `Complex64` is `repr(C)` with two doubles, and the borrow stays exclusive.
        let spectra = unsafe {
            std::slice::from_raw_parts_mut(spectra.as_mut_ptr().cast::<Complex64>(), spectra.len() / 2)
        };
        let mut mode_index = 0;
        let get_next_mode = || {
            let indices = [0, 1, 2].map(|axis| {
                let index = mode_indices[mode_index][axis];
                (if index < 0 { index + shape[axis] } else { index }) as usize
            });
            mode_index += 1;
            Mode { offset: COMPONENT_COUNT * (mode_index - 1), indices }
        };
        let powers = self.propagator.advance_modes(step, mode_count, get_next_mode, spectra, 1, state);
        step.powers = [0, 1].map(|index| step.powers[index] + powers[index]);
        Ok(())
    }

    /// Applies the transformed-back `fields` to the `moments` of [`Self::begin_step`], and returns the
    /// [`flags`](super::flags) of the whole grid. It overwrites `fields`. All ranks must call it.
    pub fn finish_step(
        &self,
        step: &TensorStep,
        fields: &mut [f64],
        moments: &mut Moments,
        ranks: &TensorRanks,
    ) -> Result<u32> {
        let _guard = FpEnvironmentGuard::new();
        let moments = &moments.reorder_axes(self.options.get_axis_order());
        let mut reduce_totals = ranks.create_reducer(step.dt)?;
        let cell_count = moments.cell_count();
        let layout = FieldLayout::INTERLEAVED;
        let sums = reduce_totals(step.validate().and_then(|()| {
            self.measure_block(moments, fields)?;
            check_values("fields", fields, STATE_INTERVAL, None)?;
            let sums = merge_blocks(cell_count, |cells| {
                Ok(sum_changes(
                    step,
                    moments,
                    cells.clone(),
                    layout,
                    &fields[COMPONENT_COUNT * cells.start..],
                ))
            })?;
            Ok(Totals { powers: step.powers, flags: step.flags as u32, ..sums })
        }))?;
        if step.dt == 0.0 {
            return Ok(sums.flags);
        }
        let step = &TensorStep { powers: sums.powers, ..*step };
        let mean_change = sums.compute_mean_change(&self.options);
        let totals = reduce_totals(merge_blocks(cell_count, |cells| {
            let fields = &mut fields[COMPONENT_COUNT * cells.start..];
            // SAFETY: `moments` is borrowed exclusively.
            Ok(unsafe { apply_changes(step, mean_change, moments, cells, layout, fields, None) })
        }))?;
        if let Some(fractions) = totals.compute_reverted_fractions() {
            // SAFETY: `moments` is borrowed exclusively.
            unsafe { revert_changes(fractions, moments, 0..cell_count, layout, fields) };
        }
        Ok(totals.flags | sums.flags)
    }

    fn measure_block(&self, moments: &Moments, fields: &[f64]) -> Result<Totals> {
        let boundaries = self.options.boundaries;
        require!(
            boundaries == [Boundary::Periodic; 3],
            Input,
            "`boundaries` is {boundaries:?}; the per-mode calls require periodic axes, so mirror the grid at each wall"
        );
        check_len("fields", fields.len(), COMPONENT_COUNT * moments.cell_count())?;
        merge_blocks(moments.cell_count(), |cells| measure_cells(moments, cells))
    }
}
