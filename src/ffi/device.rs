//! A model's calls on arrays in device memory.

use super::common::{Array, ArrayMut, Void, landau_input, landau_output, landau_status};
use super::guard::{require_non_null, run_guarded};
use super::model::{
    count_curve_values, landau_cells, landau_damping, landau_model, landau_step_cells, landau_step_results,
    landau_wave_states,
};
use crate::host::ArrayValidator;

/// `landau_query_damping` on arrays in device memory. It queues one kernel and returns.
///
/// @param[in] model A wave model on the "cuda" engine.
/// @param[in] count The number of cells.
/// @param[in] cells A struct in host memory. Its arrays must stay valid until the kernel has run.
/// @param[out] out A struct in host memory. Its arrays must stay valid until the kernel has run.
/// @param[in] stream A `cudaStream_t` of the device's primary context, or NULL for the default stream.
/// @cpp cuda::damping
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_query_damping_on_device(
    model: *const landau_model,
    count: usize,
    cells: *const landau_cells,
    out: *const landau_damping,
    stream: *mut Void,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and each array holds `count` cells until the kernel has run.
    run_guarded(|| unsafe {
        require_non_null!(model, cells, out);
        let validator = &mut ArrayValidator::new();
        let cells = cells.create_views(count, validator)?;
        model.inner.query_on_device(count, &cells, &mut out.create_views(count, validator)?, stream.cast())
    })
}

/// `landau_advance` on arrays in device memory. It queues one kernel and returns.
///
/// @param[in] model A wave model on the "cuda" engine.
/// @param[in] count The number of cells.
/// @param[in] time_step The step, which may have any finite length of at least 0.
/// @param[in] cells A struct in host memory. Its arrays must stay valid until the kernel has run.
/// @param[in,out] states A struct in host memory, whose arrays the kernel updates in place.
/// @param[out] out A struct in host memory. Its arrays must stay valid until the kernel has run.
/// @param[in] stream A `cudaStream_t` of the device's primary context, or NULL for the default stream.
/// @cpp cuda::advance
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_advance_on_device(
    model: *const landau_model,
    count: usize,
    time_step: f64,
    cells: *const landau_step_cells,
    states: *const landau_wave_states,
    out: *const landau_step_results,
    stream: *mut Void,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and each array holds `count` cells until the kernel has run.
    run_guarded(|| unsafe {
        require_non_null!(model, cells, states, out);
        let validator = &mut ArrayValidator::new();
        let cells = cells.create_views(count, validator)?;
        let mut states = states.create_views(count, validator)?;
        let mut out = out.create_views(count, validator)?;
        model.inner.advance_on_device(count, time_step, &cells, &mut states, &mut out, stream.cast())
    })
}

/// `landau_predict` on arrays in device memory. It queues one kernel and returns. A temperature or a
/// time outside the model's range gives NaN.
///
/// @param[in] model A model over temperature, on the "cuda" engine.
/// @param[in] case_count The number of temperatures.
/// @param[in] temperatures A device array.
/// @param[in] time_count The number of times.
/// @param[in] times A device array.
/// @param[out] field_energy A device array of `case_count` × `time_count` values, one curve after another.
/// @param[in] stream A `cudaStream_t` of the device's primary context, or NULL for the default stream.
/// @cpp cuda::predict
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_predict_on_device(
    model: *const landau_model,
    case_count: usize,
    temperatures: Array<f64>,
    time_count: usize,
    times: Array<f64>,
    field_energy: ArrayMut<f64>,
    stream: *mut Void,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, and the arrays have the given counts until the kernel has run.
    run_guarded(|| unsafe {
        require_non_null!(model);
        let value_count = count_curve_values(case_count, time_count)?;
        let [temperatures, times] = [temperatures, times].map(|data| landau_input { data, stride: 1 });
        let field_energy = landau_output { data: field_energy, stride: 1 };
        let mut validator = ArrayValidator::new();
        model.inner.predict_on_device(
            validator.create_view("temperatures", temperatures, case_count)?,
            validator.create_view("times", times, time_count)?,
            &mut validator.create_view("field_energy", field_energy, value_count)?,
            stream.cast(),
        )
    })
}
