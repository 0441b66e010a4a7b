//! From a data set's runs to the waves that the loss compares with.

use nalgebra::Matrix4;
use ndarray::{Array1, Array2, ArrayView1, ArrayView4, Ix2, Ix3, Ix5, s};
use num_complex::Complex64;
use rayon::prelude::*;

use super::lanes::{LANES, Lanes};
use super::rollout::{Block, Sample};
use crate::Result;
use crate::network::SpectrumFamily;
use crate::plasma::family::spectrum::{AUXILIARY_BOUNDS, OUTPUT_BOUNDS};
use crate::tools::dataset::spectrum::{PARITY, interpolate};
use crate::tools::dataset::{DataSet, Split};

use crate::heat_flux::ripple::linear::{ClosureRows, LinearClosure, get_root_table};
use crate::plasma::Mode;

/// The width in time of the window that gives a wave's mean |n|².
const WINDOW_WIDTH: f64 = 2.0;
/// The initial estimate, which `Block::calibrate` refits, of the fraction of the W outside the waves that
/// a fluid lacks. Most of that is in sidebands
/// that trapped electrons excite. The closure cannot, and leaves their energy in the waves instead.
const MISSING_ENERGY_FRACTION: f64 = 0.8;
/// The weight of each wave's own error in W, relative to that of the run's.
const WAVE_ENERGY_WEIGHT: f64 = 0.2;
/// The weight of a wave's error in n, relative to its instantaneous amplitude.
const DENSITY_WEIGHT: f64 = 0.1;
/// The weight of the closure's residual, relative to the same amplitude.
const RESIDUAL_WEIGHT: f64 = 0.015;
/// The floor on that amplitude, as a fraction of the wave's initial one.
const AMPLITUDE_FLOOR: f64 = 0.03;
/// The floor added for the run's other waves, as a fraction of their initial amplitudes.
const OTHER_WAVES_FLOOR: f64 = 0.3;

/// The initial modes of each run of a split.
pub fn read_modes(data: &DataSet, split: Split) -> Result<Vec<Vec<Mode>>> {
    let mode = |row: ArrayView1<f64>| Mode { wavenumber: row[0], amplitude: row[1], phase: row[2] };
    let runs = data.get_array::<Ix3>(split, "modes")?;
    Ok(runs
        .outer_iter()
        .map(|run| run.outer_iter().map(mode).filter(|m| m.amplitude > 0.0).collect())
        .collect())
}

/// The data set's times, without the last if its interval is shorter.
pub fn get_uniform_times(data: &DataSet) -> &[f64] {
    let last = data.times.len() - 1;
    &data.times[..last + usize::from(data.times[last] > (last as f64 - 1e-6) * data.times[1])]
}

/// A training run. If `is_local`, it belongs to the auxiliary task: a lone wave under passive coefficients.
#[derive(Clone, Copy)]
pub struct Example {
    pub run: usize,
    pub is_local: bool,
}

/// The loss's block for each group of examples.
pub fn build_blocks(data: &DataSet, runs: &[Vec<Mode>], groups: &[Vec<Example>]) -> Result<Vec<Block>> {
    let times = get_uniform_times(data);
    let moments = data.get_array::<Ix5>(Split::Training, "mode_moments")?;
    let energy = data.get_array::<Ix2>(Split::Training, "field_energy")?;
    let pressure = data.get_array::<Ix2>(Split::Training, "mean_pressure")?;

    let block = |group: &Vec<Example>| {
        let mut block = Block {
            step: times[1] as f32,
            propagator: Default::default(),
            energy_weight: Lanes::default(),
            same_run: Default::default(),
            bounds: Default::default(),
            samples: vec![Sample::default(); times.len()],
        };
        group.iter().fold(0, |lane, &Example { run, is_local }| {
            let moments = moments.slice(s![run, .., .., ..times.len(), ..]);
            let energy = energy.slice(s![run, ..times.len()]);
            let pressure = pressure.row(run);
            Run { modes: &runs[run], is_local, moments, energy, pressure }.fill(&mut block, lane, times[1]);
            lane + runs[run].len()
        });
        block
    };
    Ok(groups.par_iter().map(block).collect())
}

/// The branch input for each lane of each group's block.
pub fn build_branch_inputs(
    family: &SpectrumFamily,
    runs: &[Vec<Mode>],
    groups: &[Vec<Example>],
) -> Array2<f32> {
    let mut inputs = Vec::new();
    for group in groups {
        let waves = group.iter().flat_map(|&Example { run, is_local }| {
            let modes = &runs[run];
            (0..modes.len()).map(move |index| {
                if is_local {
                    family.build_auxiliary_input(modes[index])
                } else {
                    family.branch_input(modes, index)
                }
            })
        });
        // Empty lanes repeat a wave, and have zero weight.
        inputs.extend(waves.cycle().take(LANES));
    }
    inputs.into()
}

/// Every run, and each lone wave again for the auxiliary task, in groups whose waves fill
/// a block as nearly as they can.
pub fn pack_examples(runs: &[Vec<Mode>]) -> Vec<Vec<Example>> {
    let mut groups = Vec::<Vec<Example>>::new();
    // The index and the free lane count of each group that is not full.
    let mut open_groups = Vec::<(usize, usize)>::new();
    let examples = (0..runs.len()).flat_map(|run| [false, true].map(|is_local| Example { run, is_local }));
    for example in examples.filter(|example| !example.is_local || runs[example.run].len() == 1) {
        let modes = &runs[example.run];
        let index =
            open_groups.iter().position(|&(_, free_lanes)| free_lanes >= modes.len()).unwrap_or_else(|| {
                open_groups.push((groups.len(), LANES));
                groups.push(Vec::new());
                open_groups.len() - 1
            });
        groups[open_groups[index].0].push(example);
        open_groups[index].1 -= modes.len();
        open_groups.retain(|&(_, free_lanes)| free_lanes > 0);
    }
    groups
}

/// One kinetic run.
struct Run<'a> {
    modes: &'a [Mode],
    is_local: bool,
    /// By wave, (n, ∂x u, p, ∂x q), time and part.
    moments: ArrayView4<'a, f64>,
    /// W and ⟨p⟩.
    energy: ArrayView1<'a, f64>,
    pressure: ArrayView1<'a, f64>,
}

impl Run<'_> {
    /// Puts the run's waves in the lanes of `block` from `first` on.
    fn fill(&self, block: &mut Block, first: usize, step: f64) {
        let lanes = first..first + self.modes.len();
        let displacement = |mode: &Mode| (mode.amplitude / mode.wavenumber).powi(2);
        let norm = self.energy.dot(&self.energy).sqrt();
        let unit = self.energy[0] / norm / self.modes.iter().map(displacement).sum::<f64>();
        let mut missing_energy = &self.energy / norm;
        for (index, lane) in lanes.clone().enumerate() {
            let energy_weight = unit * displacement(&self.modes[index]);
            missing_energy
                .scaled_add(-energy_weight, &self.fill_wave(index, energy_weight, block, lane, step));
            block.energy_weight.0[lane] = energy_weight as f32;
            block.same_run[lane].0[lanes.clone()].fill(1.0);
        }

        for (j, sample) in block.samples.iter_mut().enumerate() {
            sample.missing_energy.0[lanes.clone()].fill((MISSING_ENERGY_FRACTION * missing_energy[j]) as f32);
            sample.heating.0[lanes.clone()].fill((3.0 * (self.pressure[j] - 1.0)) as f32);
        }
    }

    /// Fills in the fields of one wave, and returns its |n|² over time.
    fn fill_wave(
        &self,
        index: usize,
        energy_weight: f64,
        block: &mut Block,
        lane: usize,
        step: f64,
    ) -> Array1<f64> {
        let Mode { wavenumber: k, amplitude, .. } = self.modes[index];
        let linear = LinearClosure::new(get_root_table(), k);
        let rows = linear.compute_rows(if self.is_local {
            linear.compute_passive_stiffness()
        } else {
            linear.compute_fitted_stiffness()
        });
        for ([low, high], bounds) in
            block.bounds.iter_mut().zip(if self.is_local { AUXILIARY_BOUNDS } else { OUTPUT_BOUNDS })
        {
            [low.0[lane], high.0[lane]] = bounds;
        }
        let [n, compression, p, heat_flux] = [0, 1, 2, 3].map(|order: usize| {
            let parts = self.moments.slice(s![index, order, .., ..]);
            parts.outer_iter().map(|x| Complex64::new(x[0], x[1]) / amplitude).collect::<Array1<_>>()
        });
        let theta = &p - &n;
        let power = n.mapv(|n| n.norm_sqr());
        let h = integrate_h(&rows, theta.view(), compression.view(), step);
        let weights = self.compute_loss_weights(amplitude, energy_weight, &power, step);
        for (j, sample) in block.samples.iter_mut().enumerate() {
            let state = [theta[j], compression[j], h[j]];
            let residual =
                state.iter().zip(rows.heat_flux).map(|(x, c)| x * c).sum::<Complex64>() - heat_flux[j];
            for (part, component) in [|x: Complex64| x.re, |x: Complex64| x.im].into_iter().enumerate() {
                sample.state[part]
                    .iter_mut()
                    .zip(state)
                    .for_each(|(lanes, x)| lanes.0[lane] = component(x) as f32);
                sample.residual[part].0[lane] = component(residual) as f32;
                sample.density[part].0[lane] = component(n[j]) as f32;
            }
            sample
                .weights
                .iter_mut()
                .zip(weights[j])
                .for_each(|(lanes, weight)| lanes.0[lane] = weight as f32);
        }
        let propagator = compute_propagator(k, &rows, step);
        for (row, column) in (0..16).map(|i| (i / 4, i % 4)) {
            block.propagator[row][column].0[lane] = propagator[(row, column)] as f32;
        }
        power
    }

    /// The loss's factors of a wave's |δn|² and of its squared residual at each time.
    fn compute_loss_weights(
        &self,
        amplitude: f64,
        energy_weight: f64,
        power: &Array1<f64>,
        step: f64,
    ) -> Vec<[f64; 2]> {
        // Among stronger waves, or once it has decayed, a wave's error cannot be small relative to its amplitude.
        let others = self.modes.iter().map(|mode| (mode.amplitude / amplitude).powi(2)).sum::<f64>() - 1.0;
        let floor = AMPLITUDE_FLOOR.powi(2) + OTHER_WAVES_FLOOR.powi(2) * others;
        let radius = (3.0 * WINDOW_WIDTH / step) as isize;
        let window: Vec<f64> =
            (-radius..=radius).map(|i| (-0.5 * (i as f64 * step / WINDOW_WIDTH).powi(2)).exp()).collect();
        let total = window.iter().sum::<f64>();
        let last = power.len() - 1;
        let at = |j: isize| {
            let terms = (j - radius..).zip(&window);
            let mean = terms.map(|(i, w)| w * power[i.unsigned_abs().min(last)]).sum::<f64>() / total;
            let relative = 1.0 / ((mean + floor) * power.len() as f64);
            [
                4.0 * mean * (WAVE_ENERGY_WEIGHT * energy_weight).powi(2) + DENSITY_WEIGHT.powi(2) * relative,
                RESIDUAL_WEIGHT.powi(2) * relative,
            ]
        };
        (0..power.len() as isize).map(at).collect()
    }
}

/// The h that the linear closure would hold along the kinetic run.
fn integrate_h(
    rows: &ClosureRows,
    theta: ArrayView1<Complex64>,
    compression: ArrayView1<Complex64>,
    step: f64,
) -> Vec<Complex64> {
    let [by_theta, by_compression, by_h] = rows.h_rate;
    // Three-point Gauss quadrature of the source, against h's exact decay.
    let offset = 0.5 * 0.6_f64.sqrt();
    let nodes = [(0.5 - offset, 5.0), (0.5, 8.0), (0.5 + offset, 5.0)]
        .map(|(at, weight)| (at, weight / 18.0 * step * (by_h * step * (1.0 - at)).exp()));
    let source = |position: f64| {
        by_theta * interpolate(theta, PARITY[0], position)
            + by_compression * interpolate(compression, PARITY[1], position)
    };
    let mut h = vec![Complex64::ZERO];
    let decay = (by_h * step).exp();
    for j in 0..theta.len() - 1 {
        h.push(
            h[j] * decay + nodes.iter().map(|(at, weight)| weight * source(j as f64 + at)).sum::<Complex64>(),
        );
    }
    h
}

/// The exponential of `step` times the linearised fluid equations in (n, ∂x u, p, h).
fn compute_propagator(k: f64, rows: &ClosureRows, step: f64) -> Matrix4<f64> {
    let expand_row = |[theta, compression, h]: [f64; 3]| [-theta, compression, theta, h];
    let pressure = expand_row([-rows.heat_flux[0], -3.0 - rows.heat_flux[1], -rows.heat_flux[2]]);
    let rates = [[0.0, -1.0, 0.0, 0.0], [1.0, 0.0, k * k, 0.0], pressure, expand_row(rows.h_rate)];
    (Matrix4::from(rates).transpose() * step).exp()
}
