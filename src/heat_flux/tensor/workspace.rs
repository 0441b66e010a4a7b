//! The passes of `advance` over a whole grid, and their scratch memory.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use ndarray::ArrayViewMut2;
use num_complex::Complex64;

use super::cells::{
    FieldLayout, apply_changes, compute_fields, measure_cells, revert_changes, sum_weighted_changes,
};
use super::grid::Grid;
use super::modes::{GROUP_LEN, GROUP_STATE_LEN};
use super::symmetric::COMPONENT_COUNT;
use super::tasks::{ParallelFor, TaskPool, lock_scratch};
use super::totals::{TensorStep, Totals};
use super::transform::{Direction, FourierBuffers, FourierPlan, TILE_WIDTH};
use super::{Moments, TensorClosure};
use crate::heat_flux::validation::{STATE_INTERVAL, check_values};
use crate::numerics::fallible::{try_filled, try_with_capacity};
use crate::numerics::{prefetch, with_simd};
use crate::{Error, Result};

const PURPOSE: &str = "the tensor closure's scratch memory";

struct TaskBuffers {
    /// The six fields of one chunk.
    fields: Vec<f64>,
    fourier: FourierBuffers,
}

/// No result depends on what an earlier call left here.
pub struct Workspace {
    plan: FourierPlan,
    /// After the inverse FFT, each chunk holds its real Δθ instead.
    spectra: Vec<Complex64>,
    weights: Vec<f64>,
    chunk_totals: Vec<Totals>,
    task_buffers: Vec<Mutex<TaskBuffers>>,
}

fn view_as_reals(values: &mut [Complex64]) -> &mut [f64] {
    // SAFETY: `Complex64` is `repr(C)` with two doubles, and the borrow stays exclusive.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), 2 * values.len()) }
}

/// Whether every value of a chunk's state is in `STATE_INTERVAL`. The state is too large for the cache, and
/// several streams of prefetches read it faster than one.
fn is_valid_state(state: &[f64]) -> bool {
    const STREAM_COUNT: usize = 6;
    /// In cache lines.
    const PREFETCH_DISTANCE: usize = 8;
    const { assert!(GROUP_STATE_LEN.is_multiple_of(8 * STREAM_COUNT) && STATE_INTERVAL[0] == -STATE_INTERVAL[1]) };
    let lines = state.as_chunks::<8>().0;
    let stream_len = lines.len() / STREAM_COUNT;
    with_simd!(|simd| {
        let mut is_valid = f64x8::splat(simd, 0.0).simd_le(0.0);
        for index in 0..stream_len {
            for stream in 0..STREAM_COUNT {
                let line = &lines[stream * stream_len + index];
                prefetch(std::ptr::from_ref(line).wrapping_add(PREFETCH_DISTANCE));
                is_valid &= f64x8::load_array(simd, *line).abs().simd_le(STATE_INTERVAL[1]);
            }
        }
        is_valid.all_true()
    })
}

/// Validates `state` from its last chunk to its first, which leaves the first in the cache for the modes' step.
fn check_state(state: &[f64], chunk_len: usize, pool: &TaskPool<TaskBuffers>) -> Result<()> {
    let has_error = AtomicBool::new(false);
    pool.process_items(state.chunks(chunk_len).rev(), |chunk, _| {
        if !is_valid_state(chunk) {
            has_error.store(true, Ordering::Relaxed);
        }
    });
    // This names the first invalid value by its index in the whole state.
    if has_error.into_inner() { check_values("state", state, STATE_INTERVAL, None) } else { Ok(()) }
}

fn merge_totals(chunk_totals: &[Totals]) -> Totals {
    chunk_totals.iter().copied().fold(Totals::default(), Totals::merge)
}

/// Transforms `spectra` along axis 0 or 1.
fn transform_axis(
    plan: &FourierPlan,
    grid: &Grid,
    direction: Direction,
    axis_index: usize,
    spectra: &mut [Complex64],
    pool: &TaskPool<TaskBuffers>,
) {
    let height = grid.axes[axis_index].mode_count;
    if height == 1 {
        return;
    }
    let (matrix_count, width) = match axis_index {
        0 => (1, grid.axes[1].mode_count * grid.get_row_len()),
        _ => (grid.axes[0].cell_count, grid.get_row_len()),
    };
    let tiles = spectra.chunks_exact_mut(height * width).take(matrix_count).flat_map(|matrix| {
        let mut remainder = ArrayViewMut2::from_shape((height, width), matrix).ok();
        (0..width).step_by(TILE_WIDTH).map_while(move |first_column| {
            let (tile, rest) =
                remainder.take()?.split_at(ndarray::Axis(1), TILE_WIDTH.min(width - first_column));
            remainder = Some(rest);
            Some((first_column, tile))
        })
    });
    pool.process_items(tiles, |(first_column, tile), buffers| {
        plan.transform_columns(direction, axis_index, first_column, tile, &mut buffers.fourier);
    });
}

impl Workspace {
    pub fn new(grid: Grid, task_count: usize) -> Result<Self> {
        let spectra = try_filled(Complex64::ZERO, grid.get_row_count() * grid.get_row_len(), PURPOSE)?;
        let weights = try_filled(0.0, grid.get_chunk_count() * grid.get_chunk_capacity(), PURPOSE)?;
        let chunk_totals = try_filled(Totals::default(), grid.get_chunk_count(), PURPOSE)?;
        let plan = FourierPlan::new(grid)?;
        let mut task_buffers = try_with_capacity(task_count, PURPOSE)?;
        for _ in 0..task_count.min(grid.get_chunk_count()) {
            let fields = try_filled(0.0, COMPONENT_COUNT * grid.get_chunk_capacity(), PURPOSE)?;
            task_buffers.push(Mutex::new(TaskBuffers { fields, fourier: plan.create_buffers()? }));
        }
        Ok(Self { plan, spectra, weights, chunk_totals, task_buffers })
    }

    /// `moments` and `state` have the closure's sizes.
    pub fn advance(
        &mut self,
        closure: &TensorClosure,
        dt: f64,
        moments: &mut Moments,
        state: &mut [f64],
        parallel_for: Option<&ParallelFor>,
    ) -> Result<u32> {
        let Self { plan, spectra, weights, chunk_totals, task_buffers } = self;
        let moments = &moments.reorder_axes(closure.options.get_axis_order());
        let grid = &closure.grid;
        let pool = TaskPool {
            parallel_for: parallel_for.map(|function| function as &ParallelFor),
            buffers: task_buffers,
        };
        let chunk_len = grid.chunk_row_count * grid.get_row_len();
        let chunk_state_len = (chunk_len / COMPONENT_COUNT).div_ceil(GROUP_LEN) * GROUP_STATE_LEN;

        // The error of the first invalid chunk is kept, so that it does not depend on the threads.
        let first_error = Mutex::new(None::<(usize, Error)>);
        pool.process_items(chunk_totals.iter_mut().enumerate(), |(chunk, totals), _| {
            match measure_cells(moments, grid.get_cells(chunk)) {
                Ok(sums) => *totals = sums,
                Err(error) => {
                    let mut first_error = lock_scratch(&first_error);
                    if first_error.as_ref().is_none_or(|(first_chunk, _)| chunk < *first_chunk) {
                        *first_error = Some((chunk, error));
                    }
                }
            }
        });
        if let Some((_, error)) = lock_scratch(&first_error).take() {
            return Err(error);
        }
        let mut step = TensorStep::new(dt, &merge_totals(chunk_totals), &closure.options);

        let chunks = spectra
            .chunks_mut(chunk_len)
            .zip(weights.chunks_mut(grid.get_chunk_capacity()))
            .zip(chunk_totals.iter_mut());
        pool.process_items(chunks.enumerate(), |(chunk, ((spectra, weights), totals)), buffers| {
            let cells = grid.get_cells(chunk);
            let fields = &mut buffers.fields[..COMPONENT_COUNT * cells.len()];
            totals.flags = compute_fields(
                &step,
                moments,
                cells.clone(),
                FieldLayout::new_blocked(cells.len()),
                fields,
                Some(weights),
            );
            plan.transform_rows(Direction::Forward, chunk, fields, spectra, &mut buffers.fourier);
        });
        let input_flags = step.flags as u32 | merge_totals(chunk_totals).flags;
        if dt == 0.0 {
            return check_state(state, chunk_state_len, &pool).map(|()| input_flags);
        }
        for axis_index in [1, 0] {
            transform_axis(plan, grid, Direction::Forward, axis_index, spectra, &pool);
        }

        check_state(state, chunk_state_len, &pool)?;
        let chunks =
            spectra.chunks_mut(chunk_len).zip(state.chunks_mut(chunk_state_len)).zip(chunk_totals.iter_mut());
        pool.process_items(chunks.enumerate(), |(chunk, ((spectra, state), totals)), _| {
            let mode_count = spectra.len() / COMPONENT_COUNT;
            let modes = grid.create_mode_generator(chunk);
            totals.powers = closure.propagator.advance_modes(
                &step,
                mode_count,
                modes,
                spectra,
                grid.axes[2].mode_count,
                state,
            );
        });
        step.powers = merge_totals(chunk_totals).powers;

        for axis_index in [0, 1] {
            transform_axis(plan, grid, Direction::Inverse, axis_index, spectra, &pool);
        }
        let chunks = spectra
            .chunks_mut(chunk_len)
            .zip(weights.chunks(grid.get_chunk_capacity()))
            .zip(chunk_totals.iter_mut());
        pool.process_items(chunks.enumerate(), |(chunk, ((spectra, weights), totals)), buffers| {
            let cell_count = grid.get_cells(chunk).len();
            let fields = &mut buffers.fields[..COMPONENT_COUNT * cell_count];
            plan.transform_rows(Direction::Inverse, chunk, fields, spectra, &mut buffers.fourier);
            *totals = sum_weighted_changes(&weights[..cell_count], fields);
            view_as_reals(spectra)[..fields.len()].copy_from_slice(fields);
        });
        let mean_change = merge_totals(chunk_totals).compute_mean_change(&closure.options);

        let chunks = spectra
            .chunks_mut(chunk_len)
            .zip(weights.chunks(grid.get_chunk_capacity()))
            .zip(chunk_totals.iter_mut());
        pool.process_items(chunks.enumerate(), |(chunk, ((spectra, weights), totals)), _| {
            let cells = grid.get_cells(chunk);
            let layout = FieldLayout::new_blocked(cells.len());
            // SAFETY: `moments` is borrowed exclusively, and each chunk is processed once and has its own cells.
            *totals = unsafe {
                apply_changes(
                    &step,
                    mean_change,
                    moments,
                    cells,
                    layout,
                    view_as_reals(spectra),
                    Some(weights),
                )
            };
        });
        let totals = merge_totals(chunk_totals);
        if let Some(fractions) = totals.compute_reverted_fractions() {
            pool.process_items(spectra.chunks_mut(chunk_len).enumerate(), |(chunk, spectra), _| {
                let cells = grid.get_cells(chunk);
                let layout = FieldLayout::new_blocked(cells.len());
                // SAFETY: `moments` is borrowed exclusively, and each chunk is processed once and has its own cells.
                unsafe { revert_changes(fractions, moments, cells, layout, view_as_reals(spectra)) };
            });
        }
        Ok(totals.flags | input_flags)
    }
}
