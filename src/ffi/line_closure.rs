//! The line closure.

use std::ffi::{c_char, c_int};

use super::common::{Array, ArrayMut, Void, check_abi, landau_status, read_text};
use super::guard::{create_handle, free_handle, require_non_null, run_guarded, write_optional};
use super::model::landau_model;
use crate::error::require;
use crate::host::{ArrayValidator, create_null_error};
use crate::{
    AllGather, Boundary, Error, LineClosure, LineInputs, LineOptions, LineOutputs, LineStatus, LineView,
    LineViewMut, Result,
};

/// C's `landau_all_gather`.
pub type AllGatherCallback = Option<unsafe extern "C" fn(*const f64, *mut f64, usize, *mut Void) -> c_int>;

pub type landau_line_status = LineStatus;

/// A Landau-fluid closure for lines of one geometry. Any number of threads may call it at once.
pub struct landau_line_closure(LineClosure);

/// One field on a batch of lines, which the library reads.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct landau_batch_input {
    /// The first element of the first line, or NULL to omit the field.
    pub data: *const f64,
    /// Elements from one cell to the next. It may be negative; 0 repeats one value.
    pub stride: isize,
    /// Elements from one line to the next. It may be negative; 0 repeats one line.
    pub line_stride: isize,
}

/// One field on a batch of lines, which the library writes. Its elements must be distinct.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct landau_batch_output {
    /// The first element of the first line, or NULL to omit the field.
    pub data: *mut f64,
    /// Elements from one cell or face to the next. It may be negative.
    pub stride: isize,
    /// Elements from one line to the next. It may be negative, and is not used for a single line.
    pub line_stride: isize,
}

/// The host's exchange between the ranks that share a line or a grid.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct landau_communicator {
    /// `int all_gather(const double *send, double *receive, size_t count, void *context)`. Like
    /// `MPI_Allgather`, it fills `receive` with each rank's `count` values in rank order, and returns 0 on success.
    pub all_gather: AllGatherCallback,
    /// The last argument of `all_gather`, such as a pointer to an `MPI_Comm`.
    pub context: *mut Void,
}

/// How to create a line closure. Every field after the first three may be 0 or NULL.
#[repr(C)]
pub struct landau_line_closure_options {
    /// The number of cells of a line on this rank, at least 4.
    pub cell_count: usize,
    /// One width for all cells, or one for each.
    pub cell_widths: Array<f64>,
    /// The number of values in `cell_widths`: 1 or `cell_count`.
    pub cell_width_count: usize,
    /// "periodic", "wall" or "open", before the first cell of rank 0. NULL means "periodic".
    pub lower_boundary: *const c_char,
    /// The boundary after the last cell of the last rank. NULL means `lower_boundary`.
    pub upper_boundary: *const c_char,
    /// Nonzero if the line follows a magnetic field. This adds q⊥, and doubles the state.
    pub is_magnetized: i32,
    /// The index of this rank. Ranks hold consecutive segments of each line, in order.
    pub rank: i32,
    /// The number of ranks that share each line. 0 means 1.
    pub rank_count: i32,
    /// A learned model. NULL selects the linear closure.
    pub model: *const landau_model,
}

/// The fluid that `landau_line_closure_evaluate` reads, at cell centres and in any consistent units.
#[repr(C)]
pub struct landau_line_closure_inputs {
    /// The number of lines in each array.
    pub line_count: usize,
    /// ρ. Required.
    pub mass_density: landau_batch_input,
    /// u, along the line. Required.
    pub velocity: landau_batch_input,
    /// p∥ = m∫(v − u)² f dv, along the line. Required.
    pub pressure: landau_batch_input,
    /// p⊥. A magnetized closure requires it, and any other rejects it.
    pub perpendicular_pressure: landau_batch_input,
    /// |B|. A magnetized closure requires it, and any other rejects it.
    pub magnetic_field: landau_batch_input,
    /// The BGK collision rate ν. The default is 0.
    pub collision_rate: landau_batch_input,
    /// The flux tube's cross-section S. The default is 1/|B| if magnetized, and otherwise 1.
    pub area: landau_batch_input,
    /// Required if `rank_count` exceeds 1.
    pub communicator: landau_communicator,
}

/// The fluid of `landau_line_closure_advance`: `landau_line_closure_inputs` with writable pressures.
#[repr(C)]
pub struct landau_line_closure_step_inputs {
    /// The number of lines in each array.
    pub line_count: usize,
    /// ρ, which is constant over the step. Required.
    pub mass_density: landau_batch_input,
    /// u, which is constant over the step. Required.
    pub velocity: landau_batch_input,
    /// p∥, which is updated in place. Required.
    pub pressure: landau_batch_output,
    /// p⊥, which is updated in place. Only for a magnetized closure.
    pub perpendicular_pressure: landau_batch_output,
    /// |B|. Only for a magnetized closure.
    pub magnetic_field: landau_batch_input,
    /// ν. Optional.
    pub collision_rate: landau_batch_input,
    /// S. Optional.
    pub area: landau_batch_input,
    /// Required if `rank_count` exceeds 1.
    pub communicator: landau_communicator,
}

/// The arrays that `landau_line_closure_evaluate` fills. Each is optional.
#[repr(C)]
pub struct landau_line_closure_outputs {
    /// What the host subtracts from ∂t p∥ in each cell: ∂x(S q∥)/S, plus 2 q⊥ ∂x ln|B| if magnetized.
    pub heat_flux_divergence: landau_batch_output,
    /// ∂t of the state, advection included. It has the state's length.
    pub state_rate: ArrayMut<f64>,
    /// q∥ = m∫(v − u)³ f dv on the `cell_count` + 1 faces of each line.
    pub heat_flux: landau_batch_output,
    /// What the host subtracts from ∂t p⊥ in each cell: ∂x(S q⊥)/S − q⊥ ∂x ln|B|.
    pub perpendicular_heat_flux_divergence: landau_batch_output,
    /// q⊥, the flux of p⊥, on the `cell_count` + 1 faces of each line.
    pub perpendicular_heat_flux: landau_batch_output,
}

/// Defines `create_view`, which validates a batch of `shape` = [lines, values] and converts it.
macro_rules! implement_create_view {
    ($raw:ident, $view:ident, is_output: $is_output:literal) => {
        impl $raw {
            /// # Safety
            /// `data` must be NULL or valid for every element of `shape` during `'a`.
            unsafe fn create_view<'a>(
                self,
                name: &'static str,
                shape: [usize; 2],
                validator: &mut ArrayValidator,
            ) -> Result<Option<$view<'a>>> {
                if self.data.is_null() {
                    return Ok(None);
                }
                let strides = [self.line_stride, self.stride];
                let data = validator.add_batch(name, self.data, shape, strides, $is_output)?;
                // SAFETY: the elements are valid and aligned, and no output aliases itself or another array.
                Ok(Some(unsafe { $view::from_raw(data, shape, strides) }))
            }
        }
    };
}
implement_create_view!(landau_batch_input, LineView, is_output: false);
implement_create_view!(landau_batch_output, LineViewMut, is_output: true);

/// Converts either struct of inputs to `LineInputs`, with no `all_gather`.
macro_rules! convert_inputs {
    ($inputs:ident, $closure:ident, $validator:ident) => {
        convert_inputs!($inputs, [$inputs.line_count, $closure.cell_count()], $validator;
            mass_density, velocity, pressure; perpendicular_pressure, magnetic_field, collision_rate, area)
    };
    ($inputs:ident, $shape:expr, $validator:ident; $($required:ident),*; $($optional:ident),*) => {
        LineInputs {
            line_count: $inputs.line_count,
            $($required: $inputs.$required.create_view(stringify!($required), $shape, $validator)?
                .ok_or_else(|| create_null_error(stringify!($required)))?,)*
            $($optional: $inputs.$optional.create_view(stringify!($optional), $shape, $validator)?,)*
            all_gather: None,
        }
    };
}

// SAFETY: the library calls `all_gather` only on the thread that passed it, and never reads `context`.
unsafe impl Sync for landau_communicator {}

impl landau_communicator {
    /// Runs `call` with the callback as an [`AllGather`].
    ///
    /// # Safety
    /// `all_gather` must be NULL, or write at most `count` values for each rank.
    pub(super) unsafe fn with_all_gather<T>(&self, call: impl FnOnce(Option<&AllGather>) -> T) -> T {
        let Some(callback) = self.all_gather else { return call(None) };
        call(Some(&move |send: &[f64], receive: &mut [f64]| {
            let communicator = self;
            // SAFETY: `receive` holds `send.len()` values for each rank.
            let code =
                unsafe { callback(send.as_ptr(), receive.as_mut_ptr(), send.len(), communicator.context) };
            require!(code == 0, Engine, "`all_gather` returned {code}; expected 0");
            Ok(())
        }))
    }
}

/// # Safety
/// `name` must be NULL or a C string.
pub(super) unsafe fn read_boundary(
    field_name: &str,
    name: *const c_char,
    default: Boundary,
) -> Result<Boundary> {
    // SAFETY: `name` is NULL or a C string.
    let name = unsafe { read_text(name) }.filter(|name| !name.is_empty());
    name.map_or(Ok(default), |name| Boundary::parse_argument(field_name, &name.to_string_lossy()))
}

/// Creates a line closure.
///
/// @param[in] abi The header's `LANDAU_ABI`.
/// @param[in] options The cells, the boundaries and the ranks. They are copied.
/// @param[out] closure The new closure, or NULL after a failure. Release it with `landau_line_closure_free`.
/// @cpp LineClosure::LineClosure
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_create_abi(
    abi: u32,
    options: *const landau_line_closure_options,
    closure: *mut *mut landau_line_closure,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, `cell_widths` for `cell_width_count` reads.
    unsafe {
        create_handle("closure", closure, || {
            check_abi(abi)?;
            require_non_null!(options);
            let &landau_line_closure_options { cell_widths, cell_width_count, rank, rank_count, .. } =
                options;
            require!(rank >= 0, Input, "`rank` is {rank}; it must not be negative");
            require!(rank_count >= 0, Input, "`rank_count` is {rank_count}; it must not be negative");
            let lower_boundary = read_boundary("lower_boundary", options.lower_boundary, Boundary::Periodic)?;
            LineClosure::new(&LineOptions {
                cell_count: options.cell_count,
                cell_widths: ArrayValidator::new().create_slice(
                    "cell_widths",
                    cell_widths,
                    cell_width_count,
                )?,
                lower_boundary,
                upper_boundary: read_boundary("upper_boundary", options.upper_boundary, lower_boundary)?,
                is_magnetized: options.is_magnetized != 0,
                rank: rank as usize,
                rank_count: rank_count.max(1) as usize,
                model: options.model.as_ref().map(|model| model.inner.file()),
            })
            .map(landau_line_closure)
        })
    }
}

/// Frees a line closure that no thread is using.
///
/// @param[in,out] closure A closure, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_free(closure: *mut landau_line_closure) {
    // SAFETY: `closure` is NULL or live, and is not used again.
    unsafe { free_handle(closure) }
}

/// Returns the number of cells of a line on this rank.
///
/// @param[in] closure The closure.
/// @return `cell_count`, or 0 if `closure` is NULL.
/// @cpp LineClosure::get_cell_count
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_get_cell_count(closure: *const landau_line_closure) -> usize {
    // SAFETY: `closure` is NULL or live.
    unsafe { closure.as_ref() }.map_or(0, |closure| closure.0.cell_count())
}

/// Returns the length of one line's state. A state starts as zeros, and a batch's states are consecutive.
///
/// @param[in] closure The closure.
/// @return The number of doubles, or 0 if `closure` is NULL.
/// @cpp LineClosure::get_state_length
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_get_state_length(closure: *const landau_line_closure) -> usize {
    // SAFETY: `closure` is NULL or live.
    unsafe { closure.as_ref() }.map_or(0, |closure| closure.0.state_len())
}

/// Computes the heat flux and the state's rate, for a host's own integrator. It is collective over the ranks.
///
/// @param[in] closure The closure.
/// @param[in] inputs The fluid.
/// @param[in] state The state of every line.
/// @param[in] state_length The number of doubles in `state`.
/// @param[out] outputs The output arrays. Rejected arguments leave them unchanged.
/// @param[out] line_status `max_rate` and the flags. It may be NULL.
/// @cpp LineClosure::evaluate
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_evaluate(
    closure: *const landau_line_closure,
    inputs: *const landau_line_closure_inputs,
    state: Array<f64>,
    state_length: usize,
    outputs: *const landau_line_closure_outputs,
    line_status: *mut landau_line_status,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, for the batch's shape or for `state_length` elements.
    run_guarded(|| unsafe {
        require_non_null!(closure, inputs);
        let closure = &closure.0;
        let convert_arguments = || -> Result<_> {
            require_non_null!(outputs);
            let validator = &mut ArrayValidator::new();
            let views = convert_inputs!(inputs, closure, validator);
            let state = validator.create_slice("state", state, state_length)?;
            let cells = [inputs.line_count, closure.cell_count()];
            let faces = [inputs.line_count, closure.cell_count() + 1];
            macro_rules! convert_outputs {
                ($($field:ident: $shape:ident),*) => {
                    LineOutputs {
                        $($field: outputs.$field.create_view(stringify!($field), $shape, validator)?,)*
                        state_rate: (!outputs.state_rate.is_null())
                            .then(|| validator.create_slice_mut("state_rate", outputs.state_rate, state_length))
                            .transpose()?,
                    }
                };
            }
            let outputs = convert_outputs!(
                heat_flux_divergence: cells,
                heat_flux: faces,
                perpendicular_heat_flux_divergence: cells,
                perpendicular_heat_flux: faces
            );
            Ok((views, state, outputs))
        };
        inputs.communicator.with_all_gather(|all_gather| {
            let (views, state, mut outputs) =
                convert_arguments().map_err(|error| closure.reject_call(all_gather, error))?;
            write_optional(
                line_status,
                closure.evaluate(&LineInputs { all_gather, ..views }, state, &mut outputs)?,
            );
            Ok(())
        })
    })
}

/// Steps the pressures and the state in place, with ρ and u fixed. It is collective over the ranks.
///
/// @param[in] closure The closure.
/// @param[in] dt The time step: any finite value that is not negative.
/// @param[in,out] inputs The fluid. Rejected arguments leave its pressures unchanged.
/// @param[in,out] state The state of every line. Rejected arguments leave it unchanged.
/// @param[in] state_length The number of doubles in `state`.
/// @param[out] line_status `max_rate` and the flags. It may be NULL.
/// @cpp LineClosure::advance
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_advance(
    closure: *const landau_line_closure,
    dt: f64,
    inputs: *const landau_line_closure_step_inputs,
    state: ArrayMut<f64>,
    state_length: usize,
    line_status: *mut landau_line_status,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, for the batch's shape or for `state_length` elements.
    run_guarded(|| unsafe {
        require_non_null!(closure, inputs);
        let closure = &closure.0;
        let convert_arguments = || -> Result<_> {
            let validator = &mut ArrayValidator::new();
            let views = convert_inputs!(inputs, closure, validator);
            Ok((views, validator.create_slice_mut("state", state, state_length)?))
        };
        inputs.communicator.with_all_gather(|all_gather| {
            let (views, state) =
                convert_arguments().map_err(|error| closure.reject_call(all_gather, error))?;
            write_optional(line_status, closure.advance(dt, &mut LineInputs { all_gather, ..views }, state)?);
            Ok(())
        })
    })
}

/// Replaces `landau_line_closure_evaluate` or `landau_line_closure_advance` on a rank that cannot make the
/// call. The other ranks' calls then fail instead of blocking. C++ and Fortran call it for an array of the wrong size.
///
/// @param[in] closure The closure.
/// @param[in] communicator The exchange between the ranks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_reject_call(
    closure: *const landau_line_closure,
    communicator: *const landau_communicator,
) {
    // SAFETY: each pointer is NULL or valid.
    run_guarded(|| unsafe {
        if let (Some(closure), Some(communicator)) = (closure.as_ref(), communicator.as_ref()) {
            communicator
                .with_all_gather(|all_gather| closure.0.reject_call(all_gather, Error::Input(String::new())));
        }
        Ok(())
    });
}

/// Returns the size of a saved state.
///
/// @param[in] closure The closure.
/// @param[in] line_count The number of lines in the state.
/// @return The number of bytes, or 0 if `closure` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_get_saved_size(
    closure: *const landau_line_closure,
    line_count: usize,
) -> usize {
    // SAFETY: `closure` is NULL or live.
    unsafe { closure.as_ref() }.map_or(0, |closure| closure.0.get_saved_size(line_count))
}

/// Saves a state as bytes, with a format version, the closure's identity and a checksum.
///
/// @param[in] closure The closure.
/// @param[in] state The state of any number of lines.
/// @param[in] state_length The number of doubles in `state`.
/// @param[out] bytes The saved state.
/// @param[in] size The length of `bytes`, which must equal `landau_line_closure_get_saved_size`.
/// @cpp LineClosure::save_state
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_save_state(
    closure: *const landau_line_closure,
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
/// @param[in] bytes The output of `landau_line_closure_save_state`.
/// @param[in] size The length of `bytes`.
/// @param[out] state The state. A failure leaves it unchanged.
/// @param[in] state_length The number of doubles in `state`.
/// @cpp LineClosure::load_state
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_line_closure_load_state(
    closure: *const landau_line_closure,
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
