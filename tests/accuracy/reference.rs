//! The held-out kinetic runs. They take minutes to solve, so `make accuracy-reference` stores them.

use std::path::PathBuf;

use landau::kinetic::{Accuracy, Solution, solve};
use landau::plasma::{Mode, Problem, Wave, find_landau_root, list_output_times, relative_error};
use landau::tools::dataset::Envelope;
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::common::{Random, compute_mean_and_max};

const SAMPLE_INTERVAL: f64 = 0.1;
const RUN_COUNT: usize = 200;

/// A wave model, and the factor by which its range of A differs from that of `damping`.
#[derive(Clone, Copy)]
pub struct Subject {
    pub name: &'static str,
    pub wave: Wave,
    pub amplitude_factor: f64,
}

pub const DAMPING: Subject = Subject { name: "damping", wave: Wave::Standing, amplitude_factor: 1.0 };
pub const TRAVELLING: Subject = Subject { name: "travelling", wave: Wave::Travelling, amplitude_factor: 0.5 };

/// What a model is compared with in one run. Curves are at [`list_sample_times`].
pub struct ReferenceRun {
    pub mode: Mode,
    pub field_energy: Vec<f64>,
    /// ln(U/U0).
    pub log_energy: Vec<f64>,
    /// The relative L2 error of linear theory's W.
    pub linear_error: f64,
    /// The start and end of each period in which the wave has a single frequency.
    pub periods: Vec<[f64; 2]>,
}

/// A standing wave whose U is averaged over a span of ages.
#[derive(Clone, Copy, Debug)]
pub struct OldWaveCase {
    pub mode: Mode,
    pub age_range: [f64; 2],
}

pub fn list_sample_times() -> Vec<f64> {
    list_output_times(60.0, SAMPLE_INTERVAL).unwrap()
}

fn get_path() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/data/held-out-runs.h5"].iter().collect()
}

/// The solution, its envelope, and ln(U/U0) at every sample.
fn solve_wave(wave: Wave, mode: Mode, t_end: f64, accuracy: Accuracy) -> (Solution, Envelope, Vec<f64>) {
    let problem = Problem { wave, ..Problem::new([mode], t_end) };
    let solution = solve(&problem, accuracy).unwrap();
    let envelope = Envelope::from_solution(&problem, &solution, SAMPLE_INTERVAL);
    let rate = find_landau_root(mode.wavenumber).unwrap().damping_rate;
    let shifts = envelope.raw_shift.iter().enumerate();
    let log_energy = shifts.map(|(j, shift)| shift - 2.0 * rate * j as f64 * SAMPLE_INTERVAL).collect();
    (solution, envelope, log_energy)
}

/// Single periods, delimited by the field's zero crossings.
fn find_periods(mode: Mode, solution: &Solution, envelope: &Envelope) -> Vec<[f64; 2]> {
    let times = list_output_times(60.0, 0.01).unwrap();
    let field = solution.field_mode(1, &times);
    let signal: Vec<f64> = field.iter().map(|e| (e / field[0]).re).collect();
    let crossings = (1..times.len()).filter(|&j| signal[j - 1] * signal[j] < 0.0);
    let zeros: Vec<f64> =
        crossings.map(|j| times[j] - 0.01 * signal[j] / (signal[j] - signal[j - 1])).collect();
    // Skips the initial transient, and strongly damped waves, which have no single frequency.
    let is_single_mode = |&[start, end]: &[f64; 2]| {
        mode.wavenumber * start > 3.0 && envelope.energy_fraction[(end / SAMPLE_INTERVAL) as usize] > 1e-2
    };
    zeros.array_windows().map(|&[start, _, end]| [start, end]).filter(is_single_mode).collect()
}

impl Subject {
    fn draw_modes(self) -> Vec<Mode> {
        let mut random = Random::new(20_270_104);
        let cells = (0..RUN_COUNT).map(|_| random.draw_trained_wave(self.amplitude_factor));
        cells.map(|cell| Mode::new(cell.wavenumber, cell.amplitude)).collect()
    }

    fn solve_run(self, mode: Mode) -> ReferenceRun {
        let accuracy = Accuracy { tolerance: 3e-4, tail_tolerance: Some(0.02) };
        let (solution, envelope, mut log_energy) = solve_wave(self.wave, mode, 68.0, accuracy);
        let field_energy = solution.field_energy(&list_sample_times());
        log_energy.truncate(field_energy.len());
        let ratio: Vec<f64> = field_energy.iter().map(|w| w / field_energy[0]).collect();
        let periods = find_periods(mode, &solution, &envelope);
        ReferenceRun {
            mode,
            field_energy,
            log_energy,
            linear_error: envelope.compute_linear_error(&ratio),
            periods,
        }
    }

    pub fn read_runs(self) -> Vec<ReferenceRun> {
        let group = hdf5::File::open(get_path()).unwrap().group(self.name).unwrap();
        let [parameters, field_energy, log_energy, periods] =
            ["parameters", "field_energy", "log_energy", "periods"]
                .map(|name| group.dataset(name).unwrap().read_2d::<f64>().unwrap());
        assert_eq!(parameters.nrows(), RUN_COUNT);
        let read_run = |index: usize| ReferenceRun {
            mode: Mode::new(parameters[[index, 0]], parameters[[index, 1]]),
            field_energy: field_energy.row(index).to_vec(),
            log_energy: log_energy.row(index).to_vec(),
            linear_error: parameters[[index, 2]],
            periods: (periods.outer_iter().filter(|row| row[0] == index as f64))
                .map(|row| [row[1], row[2]])
                .collect(),
        };
        (0..RUN_COUNT).map(read_run).collect()
    }

    fn write_runs(self, file: &hdf5::File) {
        let runs: Vec<_> = self.draw_modes().into_par_iter().map(|mode| self.solve_run(mode)).collect();
        let group = file.create_group(self.name).unwrap();
        let write_curves = |name: &str, get_curve: fn(&ReferenceRun) -> &[f64]| {
            let shape = (RUN_COUNT, get_curve(&runs[0]).len());
            let curves = Array2::from_shape_fn(shape, |(index, j)| get_curve(&runs[index])[j] as f32);
            group.new_dataset_builder().shuffle().deflate(9).with_data(&curves).create(name).unwrap();
        };
        write_curves("field_energy", |run| &run.field_energy);
        write_curves("log_energy", |run| &run.log_energy);
        let parameters = runs.iter().map(|run| [run.mode.wavenumber, run.mode.amplitude, run.linear_error]);
        let periods = (runs.iter().enumerate())
            .flat_map(|(index, run)| run.periods.iter().map(move |&[start, end]| [index as f64, start, end]));
        for (name, rows) in [("parameters", parameters.collect::<Vec<_>>()), ("periods", periods.collect())] {
            group.new_dataset_builder().with_data(&Array2::from(rows)).create(name).unwrap();
        }
    }
}

impl OldWaveCase {
    pub fn list_all() -> Vec<Self> {
        let mut random = Random::new(150);
        let mut cases: Vec<_> = (0..40)
            .map(|_| {
                (random.draw_uniform(0.2, 0.5), random.draw_uniform(0.03, 0.387).powi(2), [150.0, 200.0])
            })
            .collect();
        cases.extend([
            (0.38, 0.12, [150.0, 200.0]),
            (0.28, 0.002, [580.0, 580.0]),
            (0.25, 2e-4, [1400.0, 1500.0]),
        ]);
        cases
            .into_iter()
            .map(|(k, amplitude, age_range)| Self { mode: Mode::new(k, amplitude), age_range })
            .collect()
    }

    /// The mean of `get_value(sample index, age)` over the case's ages.
    pub fn average_over_ages(self, get_value: impl Fn(usize, f64) -> f64) -> f64 {
        let [first, last] = self.age_range.map(|age| (age / SAMPLE_INTERVAL) as usize);
        compute_mean_and_max((first..=last).map(|j| get_value(j, j as f64 * SAMPLE_INTERVAL))).0
    }

    fn solve_energy_ratio(self) -> f64 {
        let accuracy = Accuracy { tolerance: 2e-2, tail_tolerance: Some(0.1) };
        let (_, _, log_energy) = solve_wave(Wave::Standing, self.mode, self.age_range[1] + 12.0, accuracy);
        self.average_over_ages(|j, _| log_energy[j].exp())
    }

    /// The kinetic mean of U/U0 for each of [`Self::list_all`].
    pub fn read_energy_ratios() -> Vec<f64> {
        hdf5::File::open(get_path()).unwrap().dataset("old_wave_energy_ratio").unwrap().read_raw().unwrap()
    }
}

#[test]
#[ignore = "`make accuracy-reference` runs it"]
fn write_reference_file() {
    let file = hdf5::File::create(get_path()).unwrap();
    DAMPING.write_runs(&file);
    TRAVELLING.write_runs(&file);
    let ratios: Vec<_> =
        OldWaveCase::list_all().into_par_iter().map(OldWaveCase::solve_energy_ratio).collect();
    file.new_dataset_builder().with_data(&Array1::from(ratios)).create("old_wave_energy_ratio").unwrap();
}

#[test]
fn stored_runs_match_the_solver() {
    for subject in [DAMPING, TRAVELLING] {
        let stored_runs = subject.read_runs();
        assert_eq!(stored_runs.iter().map(|run| run.mode).collect::<Vec<_>>(), subject.draw_modes());
        for expected in &stored_runs[..2] {
            let actual = subject.solve_run(expected.mode);
            // Another processor rounds differently, and may end on another grid.
            assert!(relative_error(&actual.field_energy, &expected.field_energy) < 3e-4, "{}", expected.mode);
            assert!((actual.linear_error - expected.linear_error).abs() < 1e-3, "{}", expected.mode);
        }
    }
    let actual = OldWaveCase::list_all()[0].solve_energy_ratio();
    assert!((actual - OldWaveCase::read_energy_ratios()[0]).abs() < 2e-3);
}
