//! The kinetic runs of a line closure's model: waves of every kind, in electrons and ions.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, Array3, ArrayView1, ArrayView3, Axis, Ix1, Ix2, Ix3, Ix4, arr0};
use num_complex::Complex64;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{DataSet, Record, Split};
use crate::Result;
use crate::network::LineFamily;
use crate::plasma::{Drive, Mode, Problem, Profile, Species, list_output_times, relative_error};
use crate::tools::kinetic::{Device, Grid, Precision, Snapshot, Solution, round_up_fft_size};
use crate::tools::line_fluid::LineCase;

/// A model's errors are measured up to this ω_p t.
pub const SCORED_TIME: f64 = 60.0;
/// The most waves in one run.
const MAX_WAVE_COUNT: usize = 5;
/// The most wavelengths of a wave in the box.
const MAX_WAVE_HARMONIC: usize = 8;
/// The stored Fourier modes of each moment, the mean included.
const STORED_HARMONIC_COUNT: usize = 20;
/// The values that one sample of a run stores.
pub(super) const SAMPLE_LEN: usize = 3 * 2 * STORED_HARMONIC_COUNT;
/// The positions from which those are computed.
const POSITION_COUNT: usize = 96;
/// The largest T_e/T_i.
const MAX_TEMPERATURE_RATIO: f64 = 14.0;
/// The largest Σ A/kλ_D, which is the electrons' displacement in Debye lengths.
const MAX_DISPLACEMENT: f64 = 0.9;
/// The limits of a strong run on that, on each A, and on Σ A.
const MAX_STRONG_DISPLACEMENT: f64 = 2.4;
const MAX_STRONG_AMPLITUDE: f64 = 0.6;
const MAX_STRONG_TOTAL: f64 = 0.95;

/// A training run's grid: its points in 2π λ_D and in v, its largest speed, and its step.
const BASE_GRID: (f64, f64, f64, f64) = (8.0, 256.0, 9.0, 0.5);
/// A held-out run's grid is doubled in x and v at most this many times.
const MAX_DOUBLING_COUNT: i32 = 2;

/// What excites a run's waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunKind {
    /// A density ripple in electrons at rest.
    Standing,
    /// Langmuir waves that start with their flow.
    Travelling,
    /// An external field pulse on electrons.
    Driven,
    /// Ion sound that starts with its flow.
    IonSound,
    /// An external field pulse on ions.
    DrivenIonSound,
    /// A temperature ripple in electrons.
    Thermal,
    /// As `Standing`, with a density that may nearly double.
    StrongStanding,
    /// One wave of one of the first five kinds, followed to `single_wave_t_end`.
    SingleWave,
}

impl RunKind {
    /// Consecutive runs cycle through this list, so that each kind has a fixed fraction of any data set.
    #[rustfmt::skip]
    const CYCLE: [Self; 16] = [
        Self::Standing, Self::Travelling, Self::Driven, Self::IonSound,
        Self::DrivenIonSound, Self::Thermal, Self::StrongStanding, Self::SingleWave,
        Self::Standing, Self::Travelling, Self::Driven, Self::IonSound,
        Self::SingleWave, Self::StrongStanding, Self::StrongStanding, Self::SingleWave,
    ];

    /// A single wave is one of these, with equal probability.
    #[rustfmt::skip]
    const SINGLE_WAVE_KINDS: [Self; 8] = [
        Self::Standing, Self::Standing, Self::Standing, Self::Travelling,
        Self::Travelling, Self::Driven, Self::IonSound, Self::DrivenIonSound,
    ];

    /// The kind of run `index` of any split.
    pub fn from_index(index: usize) -> Self {
        Self::CYCLE[index % Self::CYCLE.len()]
    }
}

fn sample_log_uniform(rng: &mut ChaCha8Rng, min: f64, max: f64) -> f64 {
    rng.random_range(min.ln()..=max.ln()).exp()
}

/// Returns the box's fundamental wavenumber, and distinct harmonics of it within `range`.
fn sample_harmonics(rng: &mut ChaCha8Rng, [min, max]: [f64; 2], count: usize) -> (f64, Vec<usize>) {
    if count == 1 {
        return (sample_log_uniform(rng, min, max), vec![1]);
    }
    let fundamental = sample_log_uniform(rng, 0.5 * min, (0.5 * max).max(min));
    let mut harmonics: Vec<_> =
        (1..=MAX_WAVE_HARMONIC).filter(|&m| (min..=max).contains(&(m as f64 * fundamental))).collect();
    if harmonics.is_empty() {
        return sample_harmonics(rng, [min, max], 1);
    }
    harmonics.shuffle(rng);
    harmonics.truncate(count);
    let divisor = (1..=MAX_WAVE_HARMONIC).rfind(|d| harmonics.iter().all(|m| m % d == 0)).unwrap_or(1);
    (fundamental * divisor as f64, harmonics.iter().map(|m| m / divisor).collect())
}

/// Returns the box's fundamental wavenumber, and each wave's wavenumber and amplitude.
fn sample_waves(family: &LineFamily, kind: RunKind, rng: &mut ChaCha8Rng) -> (f64, Vec<f64>, Vec<f64>) {
    let [min, max] = family.wavenumber;
    let (range, count) = match kind {
        RunKind::StrongStanding => ([1.1 * min, 1.2 * max], rng.random_range(1..=MAX_WAVE_COUNT)),
        // Shorter single waves decay before they can trap.
        RunKind::SingleWave => ([min, (min + max) / 2.0], 1),
        _ => ([min, max], rng.random_range(1..MAX_WAVE_COUNT)),
    };
    let (fundamental, harmonics) = sample_harmonics(rng, range, count);
    let wavenumbers: Array1<f64> = harmonics.iter().map(|&m| m as f64 * fundamental).collect();
    let fractions = wavenumbers.map(|_| rng.random_range(0.06..1.0));
    let amplitudes = if kind == RunKind::StrongStanding {
        let amplitudes = &fractions * &wavenumbers;
        let largest = amplitudes.fold(0.0, |max, &amplitude| f64::max(max, amplitude));
        let limit = (MAX_STRONG_DISPLACEMENT / fractions.sum())
            .min(MAX_STRONG_TOTAL / amplitudes.sum())
            .min(MAX_STRONG_AMPLITUDE / largest);
        amplitudes * limit * rng.random_range(0.4..1.0)
    } else {
        let amplitudes = fractions * family.max_amplitude;
        let limit = (MAX_DISPLACEMENT / (&amplitudes / &wavenumbers).sum()).min(1.0);
        amplitudes * limit * if rng.random_bool(0.2) { sample_log_uniform(rng, 0.03, 1.0) } else { 1.0 }
    };
    (fundamental, wavenumbers.to_vec(), amplitudes.to_vec())
}

/// A fluid estimate of ω/k, for a force of −ik `stiffness` δn.
fn estimate_phase_speed(stiffness: f64) -> f64 {
    (stiffness + 3.0 + 6.0 / (stiffness + 2.0)).sqrt()
}

/// A random problem of one kind.
pub fn sample_problem(family: &LineFamily, kind: RunKind, rng: &mut ChaCha8Rng) -> Problem {
    let (mut fundamental, mut wavenumbers, amplitudes) = sample_waves(family, kind, rng);
    let (kind, t_end) = match kind {
        RunKind::SingleWave => (
            RunKind::SINGLE_WAVE_KINDS[rng.random_range(0..RunKind::SINGLE_WAVE_KINDS.len())],
            family.single_wave_t_end,
        ),
        _ => (kind, family.t_end),
    };
    let mut problem = Problem::new([], t_end);
    if matches!(kind, RunKind::IonSound | RunKind::DrivenIonSound) {
        let temperature_ratio = sample_log_uniform(rng, 1.0, MAX_TEMPERATURE_RATIO);
        problem.species = Species::Ion { temperature_ratio };
        // The shorter of these waves are ion plasma oscillations, and the longer ones are sound.
        let scale = sample_log_uniform(rng, 0.35, 1.0);
        wavenumbers.iter_mut().chain([&mut fundamental]).for_each(|k| *k *= scale);
    }
    let duration = rng.random_range(8.0..45.0);
    let is_resonant = rng.random_bool(0.75);
    let is_fully_travelling = rng.random_bool(0.6);
    let compression_heating = if rng.random() { 2.0 } else { 0.0 };
    // Each wave's k, and its complex amplitudes of n, u and T.
    let mut ripples = Vec::new();
    for (&k, &amplitude) in wavenumbers.iter().zip(&amplitudes) {
        let screening = problem.species.get_temperature_ratio().map_or(0.0, f64::recip);
        let speed = estimate_phase_speed((screening + k * k).recip());
        let phase = rng.random_range(0.0..TAU);
        let direction = if rng.random() { 1.0 } else { -1.0 };
        let mut add_ripple = |weights: [f64; 3]| {
            ripples.push((k, weights.map(|weight| Complex64::from_polar(weight * amplitude, phase))));
        };
        match kind {
            RunKind::Travelling | RunKind::IonSound => {
                let flow = direction * speed * if is_fully_travelling { 1.0 } else { rng.random() };
                add_ripple([1.0, flow, compression_heating].map(|weight| 0.55 * weight));
            }
            RunKind::Thermal => add_ripple([rng.random_range(-0.75..0.75), 0.0, 1.5]),
            RunKind::Driven | RunKind::DrivenIonSound => {
                let drive_speed =
                    if is_resonant { speed * rng.random_range(0.9..1.1) } else { rng.random_range(0.5..3.0) };
                let field = 2.5 * amplitude * speed / duration;
                let drive = Drive::new(k, field, direction * k * drive_speed);
                problem.drives.push(Drive { duration: Some(duration), phase, ..drive });
            }
            // A lone wave of phase 0 is symmetric, which halves the solver's work.
            _ => problem.modes.push(Mode {
                wavenumber: k,
                amplitude,
                phase: phase * f64::from(wavenumbers.len() > 1),
            }),
        }
    }
    if !ripples.is_empty() {
        problem.profile = Some(Profile::from_fn(TAU / fundamental, 4 * MAX_WAVE_HARMONIC, |x| {
            ripples.iter().fold([1.0, 0.0, 1.0], |state, (k, amplitudes)| {
                std::array::from_fn(|index| state[index] + (amplitudes[index] * Complex64::cis(k * x)).re)
            })
        }));
    }
    problem
}

/// Solves `problem` on a fixed grid. With a `tolerance`, it then doubles the grid until W up to [`SCORED_TIME`]
/// changes by less, or twice.
///
/// The solver's own refinement does not serve here. Trapping leaves a few per cent of (n, u, T) in filaments that
/// no affordable grid converges, and a grid chosen for W alone is too narrow in v for T.
pub fn solve_problem(device: &Device, problem: &Problem, tolerance: Option<f64>) -> Result<Solution> {
    let (points_per_wavenumber, velocity_count, v_max, step) = BASE_GRID;
    let fundamental = problem.find_periodicity()?.fundamental * problem.temperature.sqrt();
    let run_grid = |doubling_count: i32| {
        let factor = 2.0_f64.powi(doubling_count);
        let grid = Grid {
            nx: round_up_fft_size(factor * (points_per_wavenumber / fundamental).max(16.0), 2),
            nv: (factor * velocity_count) as usize,
            v_max: v_max + 0.5 * f64::from(doubling_count),
            steps: (problem.t_end / step * factor.powf(0.25)).ceil().max(10.0) as usize,
            precision: Precision::Single,
        };
        device.run(problem, grid)
    };
    let mut solution = run_grid(0)?;
    let Some(tolerance) = tolerance else { return Ok(solution) };
    let times = list_output_times(problem.t_end.min(SCORED_TIME), step)?;
    for doubling_count in 1..=MAX_DOUBLING_COUNT {
        let coarse = std::mem::replace(&mut solution, run_grid(doubling_count)?);
        let change = relative_error(&coarse.field_energy(&times), &solution.field_energy(&times));
        solution.estimated_error = Some(change);
        if change <= tolerance {
            break;
        }
    }
    Ok(solution)
}

/// The arrays of one run. `times` are stretched to end at the problem's `t_end`.
pub(super) fn build_record(
    family: &LineFamily,
    problem: &Problem,
    solution: &Solution,
    times: &[f64],
) -> Record {
    let stretch = problem.t_end / family.t_end;
    let angles: Vec<_> =
        (0..POSITION_COUNT).map(|index| TAU * index as f64 / POSITION_COUNT as f64).collect();
    let positions: Vec<_> = angles.iter().map(|angle| angle / TAU * solution.period()).collect();
    let transform = Array2::from_shape_fn((2 * STORED_HARMONIC_COUNT, POSITION_COUNT), |(row, column)| {
        let (sine, cosine) = ((row / 2) as f64 * angles[column]).sin_cos();
        [cosine, sine][row % 2] * if row < 2 { 1.0 } else { 2.0 } / POSITION_COUNT as f64
    });
    let mut coefficients = Array3::zeros((times.len(), 3, 2 * STORED_HARMONIC_COUNT));
    for (mut sample, time) in coefficients.outer_iter_mut().zip(times) {
        let moments = solution.sample_moments(time * stretch, &positions);
        let temperature = &moments.pressure / &moments.density;
        for (mut row, values) in
            sample.outer_iter_mut().zip([moments.density - 1.0, moments.velocity, temperature - 1.0])
        {
            row.assign(&transform.dot(&values));
        }
    }
    let mut drives = Array2::zeros((MAX_WAVE_COUNT, 5));
    for (mut row, drive) in drives.outer_iter_mut().zip(&problem.drives) {
        let Drive { wavenumber, amplitude, frequency, duration, phase } = *drive;
        row.assign(&Array1::from(vec![wavenumber, amplitude, frequency, duration.unwrap_or(0.0), phase]));
    }
    let temperature_ratio = problem.species.get_temperature_ratio().unwrap_or(0.0);
    let times: Vec<_> = times.iter().map(|time| time * stretch).collect();
    let scalars =
        [("period", solution.period()), ("t_end", problem.t_end), ("temperature_ratio", temperature_ratio)];
    let mut record = Record::from([
        ("moment_modes".into(), coefficients.into_dyn()),
        ("drives".into(), drives.into_dyn()),
        ("field_energy".into(), Array1::from(solution.field_energy(&times)).into_dyn()),
    ]);
    record.extend(scalars.map(|(name, value)| (name.into(), arr0(value).into_dyn())));
    record
}

/// The `description` attribute of an array that only this family has.
pub(super) fn describe_array(name: &str) -> Option<&'static str> {
    Some(match name {
        "moment_modes" => "n - 1, u and T - 1, by run, time, moment and (cos 0, sin 0, cos Kx, sin Kx, ...)",
        "drives" => "k, E, omega, duration and phase, by run and drive; E is 0 for an unused row",
        "period" => "the length of the box, 2 pi/K",
        "t_end" => "the run's last time; its samples are at /t, stretched to end there",
        "temperature_ratio" => "T_e/T_i for ions, and 0 for electrons",
        _ => return None,
    })
}

/// One run of a data set.
pub(crate) struct StoredRun<'a> {
    pub case: LineCase,
    pub t_end: f64,
    /// By time, moment and Fourier coefficient.
    pub moments: ArrayView3<'a, f64>,
    pub field_energy: ArrayView1<'a, f64>,
}

impl StoredRun<'_> {
    /// The state at t = 0, at [`LineCase::list_positions`].
    pub fn sample_initial_state(&self) -> Snapshot {
        let positions = self.case.list_positions();
        let sample_moment = |moment: usize, position: f64| -> f64 {
            let get_term = |index: usize| {
                let (sine, cosine) = (TAU * (index / 2) as f64 * position / self.case.period).sin_cos();
                self.moments[[0, moment, index]] * [cosine, sine][index % 2]
            };
            (0..self.moments.len_of(Axis(2))).map(get_term).sum()
        };
        Snapshot {
            density: positions.iter().map(|&x| 1.0 + sample_moment(0, x)).collect(),
            velocity: positions.iter().map(|&x| sample_moment(1, x)).collect(),
            pressure: positions
                .iter()
                .map(|&x| (1.0 + sample_moment(0, x)) * (1.0 + sample_moment(2, x)))
                .collect(),
            positions,
        }
    }
}

/// The runs of one split.
pub(crate) fn read_runs(data: &DataSet, split: Split) -> Result<Vec<StoredRun<'_>>> {
    let get_scalars = |name| data.get_array::<Ix1>(split, name);
    let (periods, end_times, ratios) =
        (get_scalars("period")?, get_scalars("t_end")?, get_scalars("temperature_ratio")?);
    let drives = data.get_array::<Ix3>(split, "drives")?;
    let moments = data.get_array::<Ix4>(split, "moment_modes")?;
    let energies = data.get_array::<Ix2>(split, "field_energy")?;
    let read_run = |run: usize| StoredRun {
        case: LineCase {
            period: periods[run],
            species: if ratios[run] > 0.0 {
                Species::Ion { temperature_ratio: ratios[run] }
            } else {
                Species::Electron
            },
            drives: drives
                .index_axis(Axis(0), run)
                .outer_iter()
                .filter(|row| row[1] != 0.0)
                .filter_map(|row| Drive::from_values(&row.to_vec()))
                .collect(),
        },
        t_end: end_times[run],
        moments: moments.index_axis_move(Axis(0), run),
        field_energy: energies.index_axis_move(Axis(0), run),
    };
    Ok((0..data.count_runs(split)).map(read_run).collect())
}
