//! A three-moment fluid on fixed ions, which measures a closure against the kinetic solver.
//!
//! It is pseudo-spectral and in conservation form, with the classical Runge-Kutta method.
//!
//! `cpp/fluid` is the same scheme on the public interface, and `tests/ripple_closure/coupled.rs`
//! compares the two. The trainer's targets come from this one, so a change to its grid or step changes the
//! trained model.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView1};
use num_complex::Complex64;

use crate::error::require;
use crate::heat_flux::ripple::line::evaluate_with_spectral_rate;
use crate::heat_flux::ripple::{Closure, Line, LineOutput, Report, Workspace};
use crate::numerics::fourier::FourierMultiplier;
use crate::plasma::{Periodicity, Problem, Root};
use crate::{Error, Result};

/// The grid resolves at least this many harmonics of the largest k. Strong waves steepen until Landau damping
/// stops them, so it extends to [`STEEPENING_WAVENUMBER`] too, if [`MAX_HARMONICS`] allows.
const MIN_HARMONICS: f64 = 5.0;
const MAX_HARMONICS: f64 = 32.0;
/// In 1/λ_D.
const STEEPENING_WAVENUMBER: f64 = 3.0;
/// The maximum step, and the stable step below which a run has diverged, in 1/ω_p.
const MAX_STEP: f64 = 0.1;
const MIN_STEP: f64 = 1e-7;
/// The filter damps at this many times k v_th at the Nyquist wavenumber, and falls off as k¹⁶.
const FILTER_STRENGTH: f64 = 8.0;
const MAX_CELL_COUNT: f64 = 1e6;

/// The results of a fluid run at the requested times.
pub struct FluidRun {
    /// W = ∫E² dx.
    pub field_energy: Vec<f64>,
    /// The closure's flags since the previous time.
    pub flags: Vec<u8>,
}

/// The equations for a state whose rows are n, nu, p + nu², E and h.
struct Fluid {
    fundamental: f64,
    history: Vec<f64>,
    workspace: Workspace,
    fourier: FourierMultiplier,
}

fn split_rows(state: &mut Array2<f64>) -> [&mut [f64]; 5] {
    let cells = state.ncols();
    let mut rows = state.as_slice_mut().expect("states are contiguous").chunks_mut(cells);
    std::array::from_fn(|_| rows.next().expect("a state has five rows"))
}

/// Damps the shortest waves of each row, after a step in which k v_th t is `nyquist_phase` at the Nyquist wavenumber.
pub(super) fn apply_spectral_filter<'a>(
    fourier: &mut FourierMultiplier,
    rows: impl IntoIterator<Item = &'a mut [f64]>,
    nyquist_phase: f64,
) {
    for row in rows {
        let len = row.len() as f64;
        fourier.update_spectrum(row, |harmonic, mode| {
            mode / (len * (1.0 + FILTER_STRENGTH * nyquist_phase * (2.0 * harmonic as f64 / len).powi(16)))
        });
    }
}

/// u and p.
fn compute_primitives(state: &Array2<f64>) -> (Array1<f64>, Array1<f64>) {
    let u = &state.row(1) / &state.row(0);
    let p = &state.row(2) - &u * &state.row(1);
    (u, p)
}

fn create_line<'a>(fundamental: f64, [n, u, p]: [ArrayView1<'a, f64>; 3]) -> Line<'a> {
    let (density, velocity, pressure) = (n.into(), u.into(), p.into());
    Line { cells: n.len(), length: TAU / fundamental, density, velocity, pressure, ion_velocity: 0.0 }
}

impl Fluid {
    /// ∂t of the state. The report's rate is this scheme's, and includes advection.
    fn compute_rates(&mut self, state: &Array2<f64>, t: f64) -> Result<(Array2<f64>, Report)> {
        let (u, p) = compute_primitives(state);
        let cells = state.ncols();
        let mut rates = Array2::zeros(state.dim());
        let [mass, momentum, energy, field, h_rate] = split_rows(&mut rates);
        let out =
            LineOutput { heat_flux: Some(energy.into()), h_rate: Some(h_rate.into()), ..Default::default() };
        let line = create_line(self.fundamental, [state.row(0), u.view(), p.view()]);
        let (mut report, spectral_rate) = evaluate_with_spectral_rate(
            &self.history,
            t,
            &line,
            state.row(4).into(),
            out,
            &mut self.workspace,
        )?;

        let mut max_speed: f64 = 0.0;
        for (i, column) in state.columns().into_iter().enumerate() {
            (mass[i], momentum[i], field[i]) = (column[1], column[2], column[1]);
            energy[i] += u[i] * (column[2] + 2.0 * p[i]);
            max_speed = max_speed.max(u[i].abs() + (3.0 * p[i] / column[0]).sqrt());
        }
        let inverse_cells = 1.0 / cells as f64;
        for flux in [&mut *mass, &mut *momentum, &mut *energy] {
            self.fourier.update_spectrum(flux, |harmonic, mode| {
                mode * (Complex64::new(0.0, -self.fundamental * harmonic as f64) * inverse_cells)
            });
        }
        let current = state.row(1).sum() / cells as f64;
        for (i, column) in state.columns().into_iter().enumerate() {
            momentum[i] -= column[0] * column[3];
            energy[i] -= 2.0 * column[1] * column[3];
            field[i] -= current;
        }
        report.max_rate = spectral_rate.max(max_speed * self.fundamental * (cells / 2) as f64);
        Ok((rates, report))
    }

    /// Takes one step, of `max_step` or less, and returns its length and its flags.
    fn take_step(
        &mut self,
        state: &mut Array2<f64>,
        t: f64,
        max_step: f64,
        thermal_speed: f64,
    ) -> Result<(f64, u8)> {
        let (mut rates, report) = self.compute_rates(state, t)?;
        let stable_step = MAX_STEP.min(2.0 / report.max_rate);
        require!(stable_step >= MIN_STEP, Tolerance, "the time step {stable_step:e} is below {MIN_STEP:e}");
        let dt = max_step / (max_step / stable_step - 1e-9).ceil().max(1.0);
        let mut next = &*state + &(&rates * (dt / 6.0));
        for (stage_fraction, weight) in [(0.5, 1.0 / 3.0), (0.5, 1.0 / 3.0), (1.0, 1.0 / 6.0)] {
            rates =
                self.compute_rates(&(rates * (stage_fraction * dt) + &*state), t + stage_fraction * dt)?.0;
            next.scaled_add(weight * dt, &rates);
        }
        let nyquist_harmonic = (state.ncols() / 2) as f64;
        let nyquist_phase = dt * thermal_speed * self.fundamental * nyquist_harmonic;
        apply_spectral_filter(&mut self.fourier, split_rows(&mut next), nyquist_phase);
        *state = next;
        Ok((dt, report.flags))
    }
}

fn create_initial_state(problem: &Problem, periodicity: &Periodicity, cells: usize) -> Array2<f64> {
    let mut state = Array2::zeros((5, cells));
    for (i, mut column) in state.columns_mut().into_iter().enumerate() {
        let (mut n, mut u) = (1.0, 0.0);
        for (mode, &harmonic) in problem.modes.iter().zip(&periodicity.harmonics) {
            let k = (harmonic as f64 * periodicity.fundamental).copysign(mode.wavenumber);
            let x = (i as f64 + 0.5) / cells as f64 * TAU / periodicity.fundamental;
            let (sine, cosine) = (k * x + mode.phase).sin_cos();
            n += mode.amplitude * cosine;
            column[3] -= mode.amplitude * sine / k;
            if problem.wave.get_drift_factor() > 0.0 {
                u += mode.amplitude
                    * cosine
                    * Root::from_wavenumber(k.abs() * problem.temperature.sqrt()).frequency
                    / k;
            }
        }
        (column[0], column[1], column[2]) = (n, n * u, n * (problem.temperature + u * u));
    }
    state
}

/// Runs `problem` under a closure in normalised units, and samples it at increasing `times`.
pub fn run_problem(closure: &Closure, problem: &Problem, times: &[f64]) -> Result<FluidRun> {
    let periodicity = problem.find_periodicity()?;
    let thermal_speed = problem.temperature.sqrt();
    require!(problem.is_electron_ripple(), Input, "the ripple closure takes no ions, drive or profile");
    require!(
        problem.beam_speed == 0.0,
        Input,
        "`beam_speed` must be 0 for a single fluid, not {}",
        problem.beam_speed
    );
    let fundamental = periodicity.fundamental;
    let max_harmonic = periodicity.harmonics.iter().copied().max().unwrap_or(1);
    let steepening_harmonic = STEEPENING_WAVENUMBER / (thermal_speed * fundamental);
    let min_cells = 2.0
        * steepening_harmonic.clamp(MIN_HARMONICS * max_harmonic as f64, MAX_HARMONICS * max_harmonic as f64);
    require!(
        min_cells <= MAX_CELL_COUNT,
        Limit,
        "the fluid run needs {min_cells:.1e} cells, which is over the limit of {MAX_CELL_COUNT:e}"
    );
    let cells = (min_cells as usize).next_multiple_of(16).max(16);
    let cells = [3 * cells.next_power_of_two() / 4]
        .into_iter()
        .find(|&n| n >= cells)
        .unwrap_or(cells.next_power_of_two());

    let mut state = create_initial_state(problem, &periodicity, cells);
    let (u, p) = compute_primitives(&state);
    let history = closure.start(&create_line(fundamental, [state.row(0), u.view(), p.view()]))?;
    let mut fluid = Fluid {
        fundamental,
        history,
        workspace: Workspace::default(),
        fourier: FourierMultiplier::new(cells)?,
    };
    let mut run = FluidRun { field_energy: Vec::new(), flags: Vec::new() };
    let mut t = 0.0;
    for &time in times {
        let mut flags = 0;
        while time - t > 1e-9 {
            let create_divergence_error =
                |cause| Error::Tolerance(format!("the fluid run diverged at t = {t:.2}: {cause}"));
            let (dt, step_flags) =
                fluid.take_step(&mut state, t, time - t, thermal_speed).map_err(create_divergence_error)?;
            t += dt;
            flags |= step_flags;
        }
        run.field_energy.push(state.row(3).dot(&state.row(3)) * periodicity.length / cells as f64);
        run.flags.push(flags);
    }
    Ok(run)
}
