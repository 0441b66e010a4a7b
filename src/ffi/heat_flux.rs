//! The heat-flux closure.

use num_complex::Complex64;

use super::common::{
    Array, ArrayMut, check_abi, landau_input, landau_options, landau_output, landau_status, read_options,
};
use super::guard::{create_handle, free_handle, require_non_null, run_guarded, write_optional};
use super::model::landau_model;
use crate::Result;
use crate::error::require;
use crate::heat_flux::{self, Background, Closure, Line, LineOutput, Spectrum, Workspace};
use crate::host::ArrayValidator;

pub type landau_report = heat_flux::Report;
pub type landau_ripple = heat_flux::Ripple;
pub type landau_mode_rates = heat_flux::ModeRates;
/// @cpp_method ModeRates apply(std::complex<double> density, std::complex<double> velocity_gradient,
/// std::complex<double> pressure, std::complex<double> h) const;
pub type landau_coefficients = heat_flux::Coefficients;

/// A heat-flux closure in a host's units. Any number of threads may call it at once.
pub struct landau_closure(Closure);

/// FFT plans and scratch arrays for `landau_closure_evaluate`. It never affects a result. Each thread
/// needs its own.
pub struct landau_workspace(Workspace);

/// The electrons on a periodic line of at least 8 equal cells.
///
/// @cpp Line
#[repr(C)]
pub struct landau_line {
    /// The number of cells.
    pub cells: usize,
    /// The period.
    pub length: f64,
    /// The density n.
    pub density: landau_input,
    /// The velocity u.
    pub velocity: landau_input,
    /// The pressure p = P_xx.
    pub pressure: landau_input,
    /// The ions' mean velocity, from which drift is measured.
    pub ion_velocity: f64,
}

/// Output arrays for the closure on a line. Each that is left out saves a transform.
///
/// @cpp LineOutput
#[repr(C)]
pub struct landau_line_output {
    /// q = m ∫(v − u)³ f dv: twice the heat term of an energy flux. Its mean is 0.
    pub heat_flux: landau_output,
    /// ∂x q, which sums to 0.
    pub heat_flux_gradient: landau_output,
    /// ∂t h, advection included.
    pub h_rate: landau_output,
}

/// An initial state, for a host that has its own FFT.
#[repr(C)]
pub struct landau_spectrum {
    /// The mean of n.
    pub density: f64,
    /// The mean of p.
    pub pressure: f64,
    /// The electrons' mean velocity minus the ions'.
    pub drift: f64,
    /// The number of modes.
    pub count: usize,
    /// The modes, each k once and in any order. Empty ones may be left out.
    pub ripples: Array<landau_ripple>,
}

/// One Fourier mode during a run. Each amplitude X stands for Re X exp(ikx).
#[repr(C)]
pub struct landau_mode {
    /// The amplitude of δn.
    pub density: Complex64,
    /// The amplitude of ∂x u.
    pub velocity_gradient: Complex64,
    /// The amplitude of δp.
    pub pressure: Complex64,
    /// The amplitude of h.
    pub h: Complex64,
}

impl landau_line {
    /// # Safety
    /// Each array must be NULL or valid for `self.cells` reads during `'a`.
    unsafe fn create_views<'a>(&self, validator: &mut ArrayValidator) -> Result<Line<'a>> {
        let &Self { cells, length, density, velocity, pressure, ion_velocity } = self;
        // SAFETY: each array is NULL or valid for `cells` reads.
        let mut create_view = |name, raw| unsafe { validator.create_view(name, raw, cells) };
        Ok(Line {
            cells,
            length,
            density: create_view("density", density)?,
            velocity: create_view("velocity", velocity)?,
            pressure: create_view("pressure", pressure)?,
            ion_velocity,
        })
    }
}

/// Creates the closure of linear theory.
///
/// @param[in] abi The header's `LANDAU_ABI`.
/// @param[in] options The units, or NULL for normalised ones. The engine and the device are not used.
/// @param[out] closure The new closure, or NULL after a failure. Release it with `landau_closure_free`.
/// @cpp Closure::linear
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_closure_linear_abi(
    abi: u32,
    options: *const landau_options,
    closure: *mut *mut landau_closure,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid.
    unsafe {
        create_handle("closure", closure, || {
            Ok(landau_closure(Closure::linear(read_options(abi, options)?.units)))
        })
    }
}

/// Creates the linear closure with a model's nonlinear correction, in the model's units.
///
/// @param[in] model A closure model, such as "closure". It may be freed before the closure.
/// @param[out] closure The new closure, or NULL after a failure. Release it with `landau_closure_free`.
/// @cpp Closure::learned
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_closure_learned(
    model: *const landau_model,
    closure: *mut *mut landau_closure,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid.
    unsafe {
        create_handle("closure", closure, || {
            require_non_null!(model);
            Closure::learned(&model.inner).map(landau_closure)
        })
    }
}

/// Frees a closure that no thread is using.
///
/// @param[in,out] closure A closure, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_closure_free(closure: *mut landau_closure) {
    // SAFETY: `closure` is NULL or live, and is not used again.
    unsafe { free_handle(closure) }
}

/// Creates an empty workspace. Fortran and C++ do this on first use.
///
/// @param[in] abi The header's `LANDAU_ABI`.
/// @param[out] workspace The new workspace, or NULL after a failure. Release it with `landau_workspace_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_workspace_new_abi(
    abi: u32,
    workspace: *mut *mut landau_workspace,
) -> landau_status {
    // SAFETY: `workspace` is NULL or valid for a write.
    unsafe {
        create_handle("workspace", workspace, || {
            check_abi(abi).map(|()| landau_workspace(Workspace::default()))
        })
    }
}

/// Frees a workspace.
///
/// @param[in,out] workspace A workspace, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_workspace_free(workspace: *mut landau_workspace) {
    // SAFETY: `workspace` is NULL or live, and is not used again.
    unsafe { free_handle(workspace) }
}

/// Returns a capacity that is enough for any history.
///
/// @return The number of doubles.
#[unsafe(no_mangle)]
pub extern "C" fn landau_max_history_length() -> usize {
    heat_flux::MAX_HISTORY_LENGTH
}

/// # Safety
/// `history` must be NULL or valid for `capacity` writes.
unsafe fn write_history(
    values: &[f64],
    history: *mut f64,
    capacity: usize,
    length: &mut usize,
) -> Result<()> {
    *length = values.len();
    require!(
        *length <= capacity,
        Input,
        "`capacity` = {capacity} is less than the history's length, {length}"
    );
    // SAFETY: `history` is NULL or valid for `capacity` writes, and `length` is at most `capacity`.
    unsafe { ArrayValidator::new().create_slice_mut("history", history, *length) }?.copy_from_slice(values);
    Ok(())
}

/// Writes the history of a run that starts from a line. Times count from here.
///
/// @param[in] closure The closure.
/// @param[in] line The initial state.
/// @param[out] history A plain array, which the host may checkpoint and use with no model.
/// @param[in] capacity The number of doubles that `history` can hold.
/// @param[out] length The history's length. It is written even if `capacity` is too small.
/// @cpp Closure::start
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_closure_start(
    closure: *const landau_closure,
    line: *const landau_line,
    history: ArrayMut<f64>,
    capacity: usize,
    length: *mut usize,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, for `line.cells` or `capacity` elements.
    run_guarded(|| unsafe {
        require_non_null!(closure, line; length);
        let values = closure.0.start(&line.create_views(&mut ArrayValidator::new())?)?;
        write_history(&values, history, capacity, length)
    })
}

/// Writes the history of a run that starts from a spectrum. Times count from here.
///
/// @param[in] closure The closure.
/// @param[in] spectrum The initial state.
/// @param[out] history A plain array, which the host may checkpoint and use with no model.
/// @param[in] capacity The number of doubles that `history` can hold.
/// @param[out] length The history's length. It is written even if `capacity` is too small.
/// @cpp Closure::start_from_spectrum
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_closure_start_from_spectrum(
    closure: *const landau_closure,
    spectrum: *const landau_spectrum,
    history: ArrayMut<f64>,
    capacity: usize,
    length: *mut usize,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, for `spectrum.count` or `capacity` elements.
    run_guarded(|| unsafe {
        require_non_null!(closure, spectrum; length);
        let &landau_spectrum { density, pressure, drift, count, ripples } = spectrum;
        let ripples = ArrayValidator::new().create_slice("ripples", ripples, count)?;
        let spectrum = Spectrum { background: Background { density, pressure }, drift, ripples };
        write_history(&closure.0.start_from_spectrum(&spectrum)?, history, capacity, length)
    })
}

/// Evaluates the closure on a line.
///
/// @param[in] history The run's history.
/// @param[in] history_length The number of doubles in `history`.
/// @param[in] t The time since the history was started.
/// @param[in] line The state at `t`.
/// @param[in] h The closure's field, in the units of ∂x q. It starts at 0, and the host integrates it.
/// @param[out] out The output arrays.
/// @param[in,out] workspace This thread's workspace.
/// @param[out] report The stability limits and the flags. It may be NULL.
/// @cpp evaluate
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_closure_evaluate(
    history: Array<f64>,
    history_length: usize,
    t: f64,
    line: *const landau_line,
    h: landau_input,
    out: *const landau_line_output,
    workspace: *mut landau_workspace,
    report: *mut landau_report,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, for `history_length` or `line.cells` elements.
    run_guarded(|| unsafe {
        require_non_null!(line, out; workspace);
        let validator = &mut ArrayValidator::new();
        let history = validator.create_slice("history", history, history_length)?;
        let line = line.create_views(validator)?;
        let h = validator.create_view("h", h, line.cells)?;
        let out = LineOutput {
            heat_flux: validator.create_view("heat_flux", out.heat_flux, line.cells)?,
            heat_flux_gradient: validator.create_view(
                "heat_flux_gradient",
                out.heat_flux_gradient,
                line.cells,
            )?,
            h_rate: validator.create_view("h_rate", out.h_rate, line.cells)?,
        };
        write_optional(report, heat_flux::evaluate(history, t, &line, h, out, &mut workspace.0)?);
        Ok(())
    })
}

/// Evaluates the closure's coefficients for each Fourier mode, for a host that has its own FFT.
///
/// @param[in] history The run's history.
/// @param[in] history_length The number of doubles in `history`.
/// @param[in] t The time since the history was started.
/// @param[in] count The number of wavenumbers.
/// @param[in] wavenumbers k of each mode. Its sign is ignored.
/// @param[out] out One entry for each wavenumber.
/// @param[out] report The stability limits and the flags. It may be NULL.
/// @cpp coefficients
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_closure_coefficients(
    history: Array<f64>,
    history_length: usize,
    t: f64,
    count: usize,
    wavenumbers: Array<f64>,
    out: ArrayMut<landau_coefficients>,
    report: *mut landau_report,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid, for `history_length` or `count` elements.
    run_guarded(|| unsafe {
        let mut validator = ArrayValidator::new();
        let history = validator.create_slice("history", history, history_length)?;
        let wavenumbers = validator.create_slice("wavenumbers", wavenumbers, count)?;
        let out = validator.create_slice_mut("out", out, count)?;
        write_optional(report, heat_flux::coefficients(history, t, wavenumbers, out)?);
        Ok(())
    })
}

/// Applies one wavenumber's coefficients, limiter included, to its mode.
///
/// @param[in] coefficients An entry from `landau_closure_coefficients`.
/// @param[in] mode The mode's amplitudes.
/// @param[out] rates The amplitudes of ∂x q and ∂t h.
/// @cpp Coefficients::apply
#[unsafe(no_mangle)]
pub unsafe extern "C" fn landau_closure_apply(
    coefficients: *const landau_coefficients,
    mode: *const landau_mode,
    rates: *mut landau_mode_rates,
) -> landau_status {
    // SAFETY: each pointer is NULL or valid.
    run_guarded(|| unsafe {
        require_non_null!(coefficients, mode; rates);
        *rates = coefficients.apply_unguarded([mode.density, mode.velocity_gradient, mode.pressure, mode.h]);
        Ok(())
    })
}
