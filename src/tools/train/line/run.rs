//! A kinetic run on the grid of the trainer's fluid.

use std::f64::consts::TAU;

use ndarray::{Array2, Axis, s};

use crate::plasma::Drive;
use crate::tools::dataset::line::StoredRun;

/// The cell counts of the trainer's grids.
const CELL_COUNTS: [usize; 6] = [12, 16, 24, 32, 48, 64];
/// A grid has cells of at most this width, in λ_D, unless that would be more than so many to a wave.
const MAX_CELL_WIDTH: f64 = 1.16;
const MAX_CELLS_PER_WAVE: f64 = 14.4;
/// Strong waves steepen, so both limits tighten by this factor times the largest √(Σ A²), where that exceeds 1.
const REFINEMENT_PER_AMPLITUDE: f64 = 4.0;
/// A harmonic counts as a wave if it has this fraction of the strongest one's power.
const WAVE_POWER_FRACTION: f64 = 0.01;
/// The steps in unit time: this over Δx, plus this times the largest |∂x ln s|, and at least this.
const STEP_RATE_PER_CELL: f64 = 4.6;
const STEP_RATE_PER_GRADIENT: f64 = 15.0;
const MIN_STEP_RATE: f64 = 3.7;

pub struct Run {
    pub period: f64,
    /// T_e/T_i, if the particles are ions.
    pub temperature_ratio: Option<f64>,
    /// The drives, as accelerations.
    pub drives: Vec<Drive>,
    pub cell_count: usize,
    /// The time between samples, and the steps that it needs.
    pub interval: f64,
    pub substep_count: usize,
    /// The kinetic δn, u and δT, by sample and cell.
    pub reference: Vec<[f32; 3]>,
}

impl Run {
    pub fn new(stored: &StoredRun) -> Self {
        let StoredRun { case, t_end, moments, .. } = stored;
        let sample_count = moments.len_of(Axis(0));
        let early_density = moments.slice(s![..(2 * sample_count).div_ceil(5), 0, 2..]);
        let powers = early_density.pow2().sum_axis(Axis(0));
        let powers: Vec<f64> = powers.exact_chunks(2).into_iter().map(|pair| pair.sum()).collect();
        let min_power = WAVE_POWER_FRACTION * powers.iter().copied().fold(0.0, f64::max);
        let max_harmonic = 1 + powers.iter().rposition(|&power| power > min_power).unwrap_or(0);
        let amplitude =
            early_density.pow2().sum_axis(Axis(1)).fold(0.0, |max, &power| f64::max(max, power)).sqrt();
        let min_count = (case.period / MAX_CELL_WIDTH).min(MAX_CELLS_PER_WAVE * max_harmonic as f64)
            * (REFINEMENT_PER_AMPLITUDE * amplitude).max(1.0);
        let [.., max_count] = CELL_COUNTS;
        let cell_count =
            CELL_COUNTS.into_iter().find(|&count| count as f64 >= min_count).unwrap_or(max_count);

        let coefficient_count = cell_count.min(moments.len_of(Axis(2)));
        let transform = Array2::from_shape_fn((cell_count, coefficient_count), |(cell, index)| {
            let (sine, cosine) = (TAU * (index / 2 * cell) as f64 / cell_count as f64).sin_cos();
            [cosine, sine][index % 2]
        });
        let mut reference = Vec::with_capacity(sample_count * cell_count);
        for sample in moments.outer_iter() {
            let values = transform.dot(&sample.slice(s![.., ..coefficient_count]).t());
            reference.extend(values.outer_iter().map(|cell| [0, 1, 2].map(|index| cell[index] as f32)));
        }

        let pairs = reference.chunks(cell_count).flat_map(<[_]>::array_windows);
        let max_change =
            pairs.map(|[lower, upper]| ((1.0 + upper[2]) / (1.0 + lower[2])).ln().abs()).fold(0.0, f32::max);
        let step_rate = (STEP_RATE_PER_CELL + STEP_RATE_PER_GRADIENT * 0.5 * f64::from(max_change))
            * cell_count as f64
            / case.period;
        let interval = t_end / (sample_count - 1) as f64;
        let temperature_ratio = case.species.get_temperature_ratio();
        let charge = if temperature_ratio.is_some() { 1.0 } else { -1.0 };
        Self {
            period: case.period,
            temperature_ratio,
            drives: case
                .drives
                .iter()
                .map(|&drive| Drive { amplitude: charge * drive.amplitude, ..drive })
                .collect(),
            cell_count,
            interval,
            substep_count: (interval * step_rate.max(MIN_STEP_RATE)).ceil() as usize,
            reference,
        }
    }

    pub fn get_cell_width(&self) -> f64 {
        self.period / self.cell_count as f64
    }

    pub fn count_samples(&self) -> usize {
        self.reference.len() / self.cell_count
    }

    /// Cells times steps, for one sample.
    pub fn estimate_cost(&self) -> f64 {
        (self.cell_count * self.substep_count) as f64
    }

    /// Runs with equal keys can share a batch, and need similar steps.
    pub fn get_batch_key(&self) -> (usize, u64, u32) {
        let step_class = (self.substep_count as f64 / self.interval / (2.0 * MIN_STEP_RATE)) as u32;
        (self.cell_count, self.interval.to_bits(), step_class)
    }
}
