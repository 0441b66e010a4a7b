//! Models, the damping query, `advance` and `predict`.

use std::ffi::{CString, c_char};

use super::common::{Array, ArrayMut, Void, landau_options, landau_status, read_options, read_text};
use super::guard::{create_handle, free_handle, require_non_null, run_guarded, to_c_string, write_optional};
use crate::damping::records;
use crate::error::require;
use crate::host::single_cell::are_disjoint;
use crate::host::{ArrayValidator, create_null_error};
use crate::network::builtin;
use crate::{Case, Model, Result};

pub type landau_cell = records::Cell;
pub type landau_cells = records::RawCells;
pub type landau_cell_damping = records::Damping;
pub type landau_damping = records::RawDamping;
pub type landau_step_cell = records::StepCell;
pub type landau_step_cells = records::RawStepCells;
pub type landau_wave_state = records::WaveState;
pub type landau_wave_states = records::RawWaveStates;
pub type landau_step_result = records::Advanced;
pub type landau_step_results = records::RawStepResults;
/// @default temperature 1
pub type landau_case = Case;

/// An open model. Any number of threads may call it at once.
pub struct landau_model {
    pub inner: Model,
    hash: CString,
    engine: CString,
}

impl From<Model> for landau_model {
    fn from(inner: Model) -> Self {
        Self {
            hash: to_c_string(&inner.file().compute_sha256()),
            engine: to_c_string(inner.engine().name()),
            inner,
        }
    }
}

/// Opens the built-in model of this name, or else the file at this path.
///
/// @param[in] abi The header's `LANDAU_ABI`.
/// @param[in] name A name or a path. NULL means "damping".
/// @param[in] options The engine and the units, or NULL for the defaults.
/// @param[out] model The new model, or NULL after a failure. Release it with `landau_model_free`.
/// @cpp Model::Model
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_model_open_abi(
    abi: u32,
    name: *const c_char,
    options: *const landau_options,
    model: *mut *mut landau_model,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and `name` is a C string.
    unsafe {
        create_handle("model", model, || {
            let options = read_options(abi, options)?;
            Ok(Model::open(read_text(name).unwrap_or(builtin::DEFAULT.as_ref()), options)?.into())
        })
    }
}

/// Opens a model from the contents of its file, which it copies.
///
/// @param[in] abi The header's `LANDAU_ABI`.
/// @param[in] bytes The file's contents.
/// @param[in] size The number of bytes.
/// @param[in] options The engine and the units, or NULL for the defaults.
/// @param[out] model The new model, or NULL after a failure. Release it with `landau_model_free`.
/// @cpp Model::from_bytes
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_model_from_bytes_abi(
    abi: u32,
    bytes: Array<Void>,
    size: usize,
    options: *const landau_options,
    model: *mut *mut landau_model,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and `bytes` is valid for `size` reads.
    unsafe {
        create_handle("model", model, || {
            let options = read_options(abi, options)?;
            if bytes.is_null() {
                return Err(create_null_error("bytes"));
            }
            crate::network::check_size(size)?;
            Ok(Model::from_bytes(std::slice::from_raw_parts(bytes.cast(), size), options)?.into())
        })
    }
}

/// Frees a model that no thread is using.
///
/// @param[in,out] model An open model, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_model_free(model: *mut landau_model) {
    // SAFETY: `model` is NULL or open, and is not used again.
    unsafe { free_handle(model) }
}

/// Returns the SHA-256 of the model's file, for a run's provenance.
///
/// @param[in] model An open model.
/// @return 64 hexadecimal digits that the model owns, or "" if `model` is NULL.
/// @cpp Model::hash
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_model_hash(model: *const landau_model) -> *const c_char {
    // SAFETY: `model` is NULL or open.
    unsafe { model.as_ref() }.map_or(c"", |model| &model.hash).as_ptr()
}

/// Returns the name of the engine that runs the model.
///
/// @param[in] model An open model.
/// @return A string that the model owns, or "" if `model` is NULL.
/// @cpp Model::engine
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_model_engine(model: *const landau_model) -> *const c_char {
    // SAFETY: `model` is NULL or open.
    unsafe { model.as_ref() }.map_or(c"", |model| &model.engine).as_ptr()
}

/// Returns the contents of the model's file, to send to other ranks.
///
/// @param[in] model An open model.
/// @param[out] size The number of bytes. It may be NULL.
/// @return Bytes that the model owns, or NULL if `model` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_model_bytes(model: *const landau_model, size: *mut usize) -> *const Void {
    // SAFETY: each pointer is NULL or valid.
    unsafe {
        let bytes = model.as_ref().map(|model| model.inner.file().bytes());
        write_optional(size, bytes.map_or(0, <[u8]>::len));
        bytes.map_or(std::ptr::null(), |bytes| bytes.as_ptr().cast())
    }
}

/// Computes the damping of many cells. An invalid cell is flagged, and affects no other.
///
/// @param[in] model A wave model, such as "damping".
/// @param[in] count The number of cells.
/// @param[in] cells The input arrays.
/// @param[out] out The output arrays. Those left out are not computed.
/// @cpp Model::damping
/// @fortran_order amplitude age damping_rate frequency wave_energy heating_rate field_energy_density flags kinetic_score
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_query_damping(
    model: *const landau_model,
    count: usize,
    cells: *const landau_cells,
    out: *const landau_damping,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and each array holds `count` cells.
    run_guarded(|| unsafe {
        require_non_null!(model, cells, out);
        if count == 1
            && let Some(inputs) = cells.find_words()
            && let Some(outputs) = out.find_words()
            && are_disjoint(outputs, inputs)
        {
            return model.inner.query(
                1,
                &cells.create_single_cell_views(),
                &mut out.create_single_cell_views(),
            );
        }
        let validator = &mut ArrayValidator::new();
        model.inner.query(
            count,
            &cells.create_views(count, validator)?,
            &mut out.create_views(count, validator)?,
        )
    })
}

/// Computes the damping of one cell's wave.
///
/// @param[in] model A wave model, such as "damping".
/// @param[in] cell The plasma and the wave.
/// @param[out] out The result.
/// @cpp Model::damping
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_query_cell(
    model: *const landau_model,
    cell: *const landau_cell,
    out: *mut landau_cell_damping,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid.
    run_guarded(|| unsafe {
        require_non_null!(model, cell; out);
        *out = model.inner.damping(*cell)?;
        Ok(())
    })
}

/// Finds the wavenumber of the linear Langmuir wave that has a given frequency. It fails below the
/// plasma frequency, where no wave propagates.
///
/// @param[in] model A wave model, such as "damping".
/// @param[in] density The electron density n.
/// @param[in] temperature The electron temperature T.
/// @param[in] frequency The angular frequency ω, in the electrons' rest frame.
/// @param[out] wavenumber k, which is not negative. A failure leaves it unchanged.
/// @cpp Model::find_wavenumber
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_find_wavenumber(
    model: *const landau_model,
    density: f64,
    temperature: f64,
    frequency: f64,
    wavenumber: *mut f64,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid.
    run_guarded(|| unsafe {
        require_non_null!(model; wavenumber);
        *wavenumber = model.inner.find_wavenumber(density, temperature, frequency)?;
        Ok(())
    })
}

/// Advances the waves of many cells by one step. An invalid cell is flagged and keeps its state.
///
/// @param[in] model A wave model, such as "damping".
/// @param[in] count The number of cells.
/// @param[in] time_step The step, which may have any finite length of at least 0.
/// @param[in] cells The plasma during the step.
/// @param[in,out] states The waves, which are updated in place.
/// @param[out] out The output arrays. Those left out are not computed.
/// @cpp Model::advance
/// @fortran_order injected_energy heat kinetic_score flags
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_advance(
    model: *const landau_model,
    count: usize,
    time_step: f64,
    cells: *const landau_step_cells,
    states: *const landau_wave_states,
    out: *const landau_step_results,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and each array holds `count` cells.
    run_guarded(|| unsafe {
        require_non_null!(model, cells, states, out);
        if count == 1
            && let Some(inputs) = cells.find_words()
            && let Some(state_words) = states.find_words()
            && let Some(outputs) = out.find_words()
            && are_disjoint(state_words, inputs)
            && are_disjoint(outputs, inputs)
            && are_disjoint(outputs, state_words)
        {
            let (mut states, mut out) = (states.create_single_cell_views(), out.create_single_cell_views());
            return model.inner.advance(
                1,
                time_step,
                &cells.create_single_cell_views(),
                &mut states,
                &mut out,
            );
        }
        let validator = &mut ArrayValidator::new();
        let cells = cells.create_views(count, validator)?;
        let mut states = states.create_views(count, validator)?;
        model.inner.advance(count, time_step, &cells, &mut states, &mut out.create_views(count, validator)?)
    })
}

/// Advances one cell's wave by one step.
///
/// @param[in] model A wave model, such as "damping".
/// @param[in] time_step The step, which may have any finite length of at least 0.
/// @param[in] cell The plasma during the step.
/// @param[in,out] state The wave, which is updated in place.
/// @param[out] out The result.
/// @cpp Model::advance
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_advance_cell(
    model: *const landau_model,
    time_step: f64,
    cell: *const landau_step_cell,
    state: *mut landau_wave_state,
    out: *mut landau_step_result,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid.
    run_guarded(|| unsafe {
        require_non_null!(model, cell; state, out);
        *out = model.inner.advance_cell(time_step, *cell, state)?;
        Ok(())
    })
}

/// The number of values in `case_count` curves of `time_count` times.
pub fn count_curve_values(case_count: usize, time_count: usize) -> Result<usize> {
    let value_count = case_count.saturating_mul(time_count);
    require!(
        value_count <= isize::MAX as usize / size_of::<Case>(),
        Limit,
        "`case_count` = {case_count} times `time_count` = {time_count} exceeds the address space"
    );
    Ok(value_count)
}

/// Predicts W, the integral of E² over the box, for each case at each time.
///
/// @param[in] model A model over temperature, or a wave model.
/// @param[in] case_count The number of cases.
/// @param[in] cases The initial states.
/// @param[in] time_count The number of times.
/// @param[in] times The times, in inverse plasma frequencies.
/// @param[out] field_energy `case_count` × `time_count` values, one whole curve after another.
/// @param[out] flags The bitwise OR of the flags of all points. It may be NULL.
/// @cpp Model::predict
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_predict(
    model: *const landau_model,
    case_count: usize,
    cases: Array<landau_case>,
    time_count: usize,
    times: Array<f64>,
    field_energy: ArrayMut<f64>,
    flags: *mut u8,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and the arrays have the given counts and their product.
    run_guarded(|| unsafe {
        require_non_null!(model);
        let value_count = count_curve_values(case_count, time_count)?;
        let mut validator = ArrayValidator::new();
        let cases = validator.create_slice("cases", cases, case_count)?;
        let times = validator.create_slice("times", times, time_count)?;
        let field_energy = validator.create_slice_mut("field_energy", field_energy, value_count)?;
        write_optional(flags, model.inner.predict_into(cases, times, field_energy)?);
        Ok(())
    })
}
