//! The tensor closure.

use std::ffi::{CString, c_char};
use std::sync::OnceLock;

use super::common::{Array, ArrayMut, Void, check_abi, landau_status};
use super::guard::{LAST_ERROR, create_handle, free_handle, require_non_null, run_guarded, write_optional};
use super::line_closure::{landau_communicator, read_boundary};
use crate::error::require;
use crate::heat_flux::tensor::{TensorRanks, TensorStep};
use crate::host::ArrayValidator;
use crate::{Boundary, Error, Moments, Result, TensorClosure, TensorOptions};

/// C's `landau_task`.
type TaskCallback = unsafe extern "C" fn(usize, *mut Void);
/// C's `landau_parallel_for`.
pub type ParallelForCallback = Option<unsafe extern "C" fn(usize, TaskCallback, *mut Void, *mut Void)>;

/// A Landau-fluid closure for the pressure tensor on one grid. Threads may share it, but its
/// `landau_tensor_closure_advance` calls run one at a time.
pub struct landau_tensor_closure(TensorClosure);

/// How to create a tensor closure. Every field after the first three may be 0 or NULL.
#[repr(C)]
pub struct landau_tensor_closure_options {
    /// 1 to 3. Later entries of `shape`, `lengths` and `boundaries` are ignored.
    pub axis_count: usize,
    /// The cell counts of the whole grid along x, y and z, without ghost cells.
    pub shape: [usize; 3],
    /// The lengths of the whole grid.
    pub lengths: [f64; 3],
    /// "periodic" or "wall", at both ends of each axis. NULL means "periodic".
    pub boundaries: [*const c_char; 3],
    /// The only direction in which heat flows, or zeros for no guide field.
    pub guide_field: [f64; 3],
    /// The maximum number of tasks that a step submits to a `landau_thread_pool`, up to 4096. 0 means 1.
    pub task_count: usize,
    /// Nonzero if x varies fastest in memory. It affects speed, and orders the state and the per-mode calls' fields.
    pub is_column_major: i32,
}

/// A host's cells, each with ρ, ρu, then P + ρuu as xx, xy, xz, yy, yz, zz. No other argument may lie between
/// its lowest and highest element.
#[repr(C)]
pub struct landau_moments {
    /// The density of the first interior cell.
    pub data: *mut f64,
    /// This rank's cell counts along x, y and z, without ghost cells. An unused axis has 1.
    pub shape: [usize; 3],
    /// Elements from one cell to the next along x, y and z, then from one component to the next. They may be negative.
    pub strides: [isize; 4],
}

/// The host's threads.
#[repr(C)]
pub struct landau_thread_pool {
    /// `void parallel_for(size_t task_count, landau_task task, void *task_context, void *context)`. It calls
    /// `task(index, task_context)` for each index below `task_count`, on any threads, and returns when all have finished.
    pub parallel_for: ParallelForCallback,
    /// The last argument of `parallel_for`.
    pub context: *mut Void,
}

/// The ranks that share one grid.
#[repr(C)]
pub struct landau_tensor_ranks {
    /// The number of ranks, at least 1.
    pub rank_count: i32,
    /// Required if `rank_count` exceeds 1.
    pub communicator: landau_communicator,
}

/// What the three per-mode calls of one step pass to each other.
#[repr(C)]
pub struct landau_tensor_step {
    /// Private to the library.
    pub values: [f64; 15],
}

const _: () = assert!(size_of::<landau_tensor_step>() == size_of::<TensorStep>());

/// # Safety
/// `moments` must be NULL, or describe elements that are valid for reads and writes during `'a`.
unsafe fn convert_moments<'a>(
    moments: *const landau_moments,
    validator: &mut ArrayValidator,
) -> Result<Moments<'a>> {
    // SAFETY: the elements are valid, and `validator` rejects any other argument that aliases them.
    let moments = unsafe {
        require_non_null!(moments);
        Moments::from_raw(moments.data, moments.shape, moments.strides)?
    };
    let (lowest, length) = moments.compute_span()?;
    validator.add_batch("moments", lowest, [1, length], [0, 1], true)?;
    Ok(moments)
}

/// Runs `call` with `ranks` converted. NULL means one rank.
///
/// # Safety
/// `ranks` must be NULL or readable, and its `all_gather` must write at most `count` values for each rank.
unsafe fn with_ranks(
    ranks: *const landau_tensor_ranks,
    call: impl FnOnce(&TensorRanks) -> Result<()>,
) -> Result<()> {
    // SAFETY: `ranks` is NULL or readable.
    let Some(&landau_tensor_ranks { rank_count, communicator }) = (unsafe { ranks.as_ref() }) else {
        return call(&TensorRanks::SINGLE);
    };
    require!(rank_count >= 1, Input, "`rank_count` is {rank_count}; it must be at least 1");
    let rank_count = rank_count as usize;
    // SAFETY: the two functions have the same contract for `all_gather`.
    unsafe { communicator.with_all_gather(|all_gather| call(&TensorRanks { rank_count, all_gather })) }
}

/// The `task_context` of one parallel loop.
struct TaskContext<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    /// A panic cannot unwind through the host's frames, so the calling thread resumes it.
    panic_message: OnceLock<CString>,
}

/// # Safety
/// `task_context` must point to a live [`TaskContext`].
unsafe extern "C" fn run_task(task_index: usize, task_context: *mut Void) {
    // SAFETY: the host passes on the pointer that it received, before its loop returns.
    let context = unsafe { &*task_context.cast::<TaskContext>() };
    let status = run_guarded(|| {
        (context.task)(task_index);
        Ok(())
    });
    if status != landau_status::Ok {
        context.panic_message.get_or_init(|| LAST_ERROR.take());
    }
}

/// Creates a tensor closure. Any number of species may share it, each with its own state.
///
/// @param[in] abi The header's `LANDAU_ABI`.
/// @param[in] options The grid and the guide field. They are copied.
/// @param[out] closure The new closure, or NULL after a failure. Release it with `landau_tensor_closure_free`.
/// @cpp TensorClosure::TensorClosure
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_create_abi(
    abi: u32,
    options: *const landau_tensor_closure_options,
    closure: *mut *mut landau_tensor_closure,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and each boundary in use is NULL or a C string.
    unsafe {
        create_handle("closure", closure, || {
            check_abi(abi)?;
            require_non_null!(options);
            let axis_count = options.axis_count;
            require!((1..=3).contains(&axis_count), Input, "`axis_count` is {axis_count}; expected 1 to 3");
            let mut converted = TensorOptions {
                guide_field: options.guide_field,
                task_count: options.task_count.max(1),
                is_column_major: options.is_column_major != 0,
                ..TensorOptions::new(
                    &options.shape[..axis_count],
                    &options.lengths[..axis_count],
                    Boundary::Periodic,
                )?
            };
            for axis in 0..axis_count {
                converted.boundaries[axis] = read_boundary(
                    &format!("boundaries[{axis}]"),
                    options.boundaries[axis],
                    Boundary::Periodic,
                )?;
            }
            TensorClosure::new(&converted).map(landau_tensor_closure)
        })
    }
}

/// Frees a tensor closure that no thread is using.
///
/// @param[in,out] closure A closure, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_free(closure: *mut landau_tensor_closure) {
    // SAFETY: `closure` is NULL or live, and is not used again.
    unsafe { free_handle(closure) }
}

/// Returns the length of the whole grid's state. A state starts as zeros.
///
/// @param[in] closure The closure.
/// @return The number of doubles, or 0 if `closure` is NULL.
/// @cpp TensorClosure::get_state_length
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_get_state_length(
    closure: *const landau_tensor_closure,
) -> usize {
    // SAFETY: `closure` is NULL or live.
    unsafe { closure.as_ref() }.map_or(0, |closure| closure.0.state_len())
}

/// Steps the last six moments and the state in place. Rejected arguments leave both unchanged.
///
/// @param[in] closure The closure.
/// @param[in] dt The time step: any finite value that is not negative.
/// @param[in,out] moments The whole grid.
/// @param[in,out] state The species' state.
/// @param[in] state_length The number of doubles in `state`.
/// @param[in] thread_pool The host's threads, or NULL for the calling thread. The result has the same bits.
/// @param[out] flags The `LANDAU_TENSOR_` flags. It may be NULL.
/// @cpp TensorClosure::advance
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_advance(
    closure: *const landau_tensor_closure,
    dt: f64,
    moments: *const landau_moments,
    state: ArrayMut<f64>,
    state_length: usize,
    thread_pool: *const landau_thread_pool,
    flags: *mut u32,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and `parallel_for` returns only after its tasks.
    run_guarded(|| unsafe {
        require_non_null!(closure);
        let validator = &mut ArrayValidator::new();
        let moments = &mut convert_moments(moments, validator)?;
        let state = validator.create_slice_mut("state", state, state_length)?;
        let new_flags = match thread_pool.as_ref() {
            Some(&landau_thread_pool { parallel_for: Some(parallel_for), context }) => {
                closure.0.advance_parallel(dt, moments, state, &|task_count, task| {
                    let task_context = TaskContext { task, panic_message: OnceLock::new() };
                    parallel_for(task_count, run_task, (&raw const task_context).cast_mut().cast(), context);
                    if let Some(message) = task_context.panic_message.get() {
                        panic!("a task failed: {}", message.to_string_lossy());
                    }
                })
            }
            _ => closure.0.advance(dt, moments, state),
        };
        write_optional(flags, new_flags?);
        Ok(())
    })
}

/// Returns the length of the state of a rank's modes, for `landau_tensor_closure_advance_modes`.
///
/// @param[in] closure The closure.
/// @param[in] mode_count The number of modes on this rank.
/// @return The number of doubles, or 0 if `closure` is NULL.
/// @cpp TensorClosure::get_mode_state_length
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_get_mode_state_length(
    closure: *const landau_tensor_closure,
    mode_count: usize,
) -> usize {
    // SAFETY: `closure` is NULL or live.
    unsafe { closure.as_ref() }.map_or(0, |closure| closure.0.get_mode_state_len(mode_count))
}

/// Starts a step for a host that has its own distributed FFT. It is collective, and requires periodic axes.
///
/// @param[in] closure The closure, created for the whole grid.
/// @param[in] dt The time step, which is the same on every rank.
/// @param[in] moments This rank's block of cells, which may be empty.
/// @param[out] fields Six values for each cell, which the host transforms. Cells are in C order unless `is_column_major` is set.
/// @param[in] fields_length The number of doubles in `fields`.
/// @param[in] ranks The ranks, or NULL for one.
/// @param[out] step The argument of the next two calls.
/// @cpp TensorClosure::begin_step
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_begin_step(
    closure: *const landau_tensor_closure,
    dt: f64,
    moments: *const landau_moments,
    fields: ArrayMut<f64>,
    fields_length: usize,
    ranks: *const landau_tensor_ranks,
    step: *mut landau_tensor_step,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid. Both kinds of step are 15 doubles.
    run_guarded(|| unsafe {
        let convert_arguments = || -> Result<_> {
            let step = step.cast::<TensorStep>();
            require_non_null!(closure; step);
            let validator = &mut ArrayValidator::new();
            let moments = convert_moments(moments, validator)?;
            Ok((closure, moments, validator.create_slice_mut("fields", fields, fields_length)?, step))
        };
        with_ranks(ranks, |ranks| {
            let (closure, moments, fields, step) =
                convert_arguments().map_err(|error| ranks.reject_call(error))?;
            *step = closure.0.begin_step(dt, &moments, fields, ranks)?;
            Ok(())
        })
    })
}

/// Steps this rank's modes of the real-to-complex transform of the fields, whose sign is e^(−ikx).
///
/// @param[in] closure The closure.
/// @param[in,out] step The result of `landau_tensor_closure_begin_step`.
/// @param[in] mode_count The number of modes on this rank.
/// @param[in] mode_indices Each mode's FFT indices along x, y and z, from 1 − n to n − 1, in the same order at every step.
/// @param[in,out] spectra Six complex values for each mode. The host then transforms them back, without normalising.
/// @param[in] spectra_length The number of doubles in `spectra`, which is 12 `mode_count`.
/// @param[in,out] state The state of these modes.
/// @param[in] state_length The number of doubles in `state`.
/// @cpp TensorClosure::advance_modes
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_advance_modes(
    closure: *const landau_tensor_closure,
    step: *mut landau_tensor_step,
    mode_count: usize,
    mode_indices: Array<i64>,
    spectra: ArrayMut<f64>,
    spectra_length: usize,
    state: ArrayMut<f64>,
    state_length: usize,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid for its length. Both kinds of step are 15 doubles.
    run_guarded(|| unsafe {
        let step = step.cast::<TensorStep>();
        require_non_null!(closure; step);
        let mut validator = ArrayValidator::new();
        let indices = validator.create_slice("mode_indices", mode_indices, mode_count.saturating_mul(3))?;
        let spectra = validator.create_slice_mut("spectra", spectra, spectra_length)?;
        let state = validator.create_slice_mut("state", state, state_length)?;
        closure.0.advance_modes(step, indices.as_chunks().0, spectra, state)
    })
}

/// Applies the inverse transform of the spectra to the last six moments. It is collective.
///
/// @param[in] closure The closure.
/// @param[in] step The step, after `landau_tensor_closure_advance_modes`.
/// @param[in,out] fields The inverse transform, in the layout of `landau_tensor_closure_begin_step`. It is overwritten.
/// @param[in] fields_length The number of doubles in `fields`.
/// @param[in,out] moments This rank's block of cells. Rejected arguments on any rank leave it unchanged.
/// @param[in] ranks The ranks, or NULL for one.
/// @param[out] flags The `LANDAU_TENSOR_` flags of the whole grid. It may be NULL.
/// @cpp TensorClosure::finish_step
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_finish_step(
    closure: *const landau_tensor_closure,
    step: *const landau_tensor_step,
    fields: ArrayMut<f64>,
    fields_length: usize,
    moments: *const landau_moments,
    ranks: *const landau_tensor_ranks,
    flags: *mut u32,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid. Both kinds of step are 15 doubles.
    run_guarded(|| unsafe {
        let convert_arguments = || -> Result<_> {
            let step = step.cast::<TensorStep>();
            require_non_null!(closure, step);
            let validator = &mut ArrayValidator::new();
            let fields = validator.create_slice_mut("fields", fields, fields_length)?;
            Ok((closure, step, fields, convert_moments(moments, validator)?))
        };
        with_ranks(ranks, |ranks| {
            let (closure, step, fields, mut moments) =
                convert_arguments().map_err(|error| ranks.reject_call(error))?;
            write_optional(flags, closure.0.finish_step(step, fields, &mut moments, ranks)?);
            Ok(())
        })
    })
}

/// Replaces `landau_tensor_closure_begin_step` or `landau_tensor_closure_finish_step` on a rank that cannot make
/// the call. The other ranks' calls then fail instead of blocking. Fortran calls it for an array of the wrong shape.
///
/// @param[in] ranks The ranks, or NULL for one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_reject_call(ranks: *const landau_tensor_ranks) {
    // SAFETY: `ranks` is NULL or valid.
    run_guarded(|| unsafe {
        with_ranks(ranks, |ranks| {
            ranks.reject_call(Error::Input(String::new()));
            Ok(())
        })
    });
}

/// Returns the size of a saved state.
///
/// @param[in] closure The closure.
/// @param[in] state_length The number of doubles in the state.
/// @return The number of bytes, or 0 if `closure` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_get_saved_size(
    closure: *const landau_tensor_closure,
    state_length: usize,
) -> usize {
    // SAFETY: `closure` is NULL or live.
    unsafe { closure.as_ref() }.map_or(0, |closure| closure.0.get_saved_size(state_length))
}

/// Saves a state as bytes, with a format version, the closure's options and a checksum.
///
/// @param[in] closure The closure.
/// @param[in] state The state of the whole grid, or of a rank's modes.
/// @param[in] state_length The number of doubles in `state`.
/// @param[out] bytes The saved state.
/// @param[in] size The length of `bytes`, which must equal `landau_tensor_closure_get_saved_size`.
/// @cpp TensorClosure::save_state
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_save_state(
    closure: *const landau_tensor_closure,
    state: Array<f64>,
    state_length: usize,
    bytes: ArrayMut<Void>,
    size: usize,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, for `state_length` or `size` elements.
    run_guarded(|| unsafe {
        require_non_null!(closure);
        let mut validator = ArrayValidator::new();
        let state = validator.create_slice("state", state, state_length)?;
        closure.0.save_state_into(state, validator.create_slice_mut("bytes", bytes.cast(), size)?)
    })
}

/// Restores a state, unless it is corrupt or was saved by a closure with other options.
///
/// @param[in] closure The closure.
/// @param[in] bytes The output of `landau_tensor_closure_save_state`.
/// @param[in] size The length of `bytes`.
/// @param[out] state The state. A failure leaves it unchanged.
/// @param[in] state_length The number of doubles in `state`.
/// @cpp TensorClosure::load_state
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_tensor_closure_load_state(
    closure: *const landau_tensor_closure,
    bytes: Array<Void>,
    size: usize,
    state: ArrayMut<f64>,
    state_length: usize,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, for `size` or `state_length` elements.
    run_guarded(|| unsafe {
        require_non_null!(closure);
        let mut validator = ArrayValidator::new();
        let bytes = validator.create_slice("bytes", bytes.cast(), size)?;
        closure.0.load_state(bytes, validator.create_slice_mut("state", state, state_length)?)
    })
}
