//! The solver's primitives on the CPU.
//!
//! δf is stored in blocks of as many velocities as a pair of SIMD vectors holds, each block a whole
//! line in x, so a drift works in place. A kick transposes a block of positions into a line in v
//! and back.

mod fft;
mod lanes;
mod shift;

use fearless_simd::{Level, Simd, SimdBase, SimdFloat, dispatch};
use ndarray::{Array2, Array3};
use num_complex::Complex64;
use rayon::prelude::*;

use super::field::FieldSolver;
use super::forcing::Forcing;
use super::layout::Layout;
use super::scheme::{MAX_ORDERS, Primitives, compute_filter_rates, integrate};
use super::{Grid, Job, Precision, RunOptions, Solution, StepCallback};
use crate::Result;
use lanes::{Lanes, MAX_LANES, Native, Pair, Real, transpose};
use shift::Shifter;

/// A stage of fewer points ends before a second thread could start on it.
const MIN_PARALLEL_POINTS: usize = 1 << 17;

pub(super) fn run_job(job: &Job, options: RunOptions) -> Result<Solution> {
    dispatch!(Level::new(), simd => run_with_simd(simd, job, options))
}

fn run_with_simd<S: Simd>(simd: S, job: &Job, options: RunOptions) -> Result<Solution> {
    match job.grid.precision {
        Precision::Single => CpuRun::<Native<S, f32>>::new(simd, job, options).run(job, options.on_step),
        Precision::Double => CpuRun::<Native<S, f64>>::new(simd, job, options).run(job, options.on_step),
    }
}

struct CpuRun<V: Lanes> {
    simd: V::Simd,
    grid: Grid,
    layout: Layout,
    step: f64,
    fundamental: f64,
    /// By block of velocities, then x.
    df: Vec<Pair<V>>,
    /// Lines in v for a kick: one if a thread works alone, and otherwise one for each block.
    lines: Vec<Pair<V>>,
    is_parallel: bool,
    velocities: Vec<f64>,
    /// vᵖ dv, by block and p.
    weights: Vec<[Pair<V>; MAX_ORDERS]>,
    along_x: Shifter<V::Real>,
    along_v: Shifter<V::Real>,
    solver: FieldSolver,
    forcing: Forcing,
    /// The net field and the weight of f0 in a kick, padded to whole blocks.
    field: Vec<f64>,
    equilibrium_weights: Vec<f64>,
    order_count: usize,
    records: Vec<f64>,
}

impl<V: Lanes> CpuRun<V> {
    const LINES: usize = Pair::<V>::LINES;

    fn new(simd: V::Simd, &Job { state, grid }: &Job, options: RunOptions) -> Self {
        let recording = options.recording;
        let order_count = recording.count_orders();
        let Grid { nx, nv, .. } = grid;
        let layout = Layout::new(state, &grid);
        let zero = Pair::<V>::zero(simd);
        let velocities: Vec<f64> = (layout.first_velocity..nv).map(|j| grid.get_velocity(j)).collect();
        let mut df = vec![zero; velocities.len() / Self::LINES * nx];
        let perturbation = state.compute_perturbation(&grid, layout.first_velocity, V::Real::from_f64);
        for (x, row) in perturbation.chunks(layout.row_length()).enumerate() {
            for (j, &value) in row.iter().enumerate() {
                *df[j / Self::LINES * nx + x].get_line_mut(j % Self::LINES) = value;
            }
        }
        let mut weights = vec![[zero; MAX_ORDERS]; velocities.len() / Self::LINES];
        for (j, v) in velocities.iter().enumerate() {
            for (p, weight) in (0..).zip(&mut weights[j / Self::LINES]) {
                *weight.get_line_mut(j % Self::LINES) = V::Real::from_f64(v.powi(p) * grid.dv());
            }
        }
        // Inside a sweep every thread already has a run of its own.
        let is_parallel = nx * velocities.len() >= MIN_PARALLEL_POINTS
            && (options.is_pool_exclusive || rayon::current_thread_index().is_none())
            && rayon::current_num_threads() > 1;
        let (rate_x, rate_v) = compute_filter_rates(state, &grid, recording);
        Self {
            simd,
            grid,
            layout,
            step: state.t_end / grid.steps as f64,
            fundamental: state.fundamental,
            df,
            lines: vec![zero; nv * if is_parallel { layout.kicked_count.div_ceil(Self::LINES) } else { 1 }],
            is_parallel,
            velocities,
            weights,
            along_x: Shifter::new(&vec![Complex64::ZERO; nx / 2], rate_x),
            along_v: Shifter::new(&state.compute_equilibrium_spectrum(&grid), rate_v),
            solver: FieldSolver::new(state, nx),
            forcing: Forcing::new(state, nx),
            equilibrium_weights: vec![0.0; nx.next_multiple_of(Self::LINES)],
            field: vec![0.0; nx.next_multiple_of(Self::LINES)],
            order_count,
            records: Vec::with_capacity((grid.steps + 1) * order_count * nx),
        }
    }

    fn run(mut self, job: &Job, on_step: StepCallback) -> Result<Solution> {
        let Grid { nx, nv, steps, .. } = job.grid;
        if self.is_parallel {
            // On a thread of the pool, distributing work needs no sleep and wake-up.
            rayon::scope(|_| integrate(&mut self, &job.grid, on_step))?;
        } else {
            integrate(&mut self, &job.grid, on_step)?;
        }
        let read_point = |(x, v)| {
            let (x, j) = self.layout.locate_point(x, v);
            (*self.df[j / Self::LINES * nx + x].get_line_mut(j % Self::LINES)).into() as f32
        };
        let moments = Array3::from_shape_vec((steps + 1, self.order_count, nx), self.records)
            .expect("there is one record for each step");
        Ok(Solution::new(job, moments, || Array2::from_shape_fn((nx, nv), read_point)))
    }

    /// ∫vᵖ δf dv at each x.
    #[inline(always)]
    fn compute_moment(
        df: &[Pair<V>],
        weights: &[[Pair<V>; MAX_ORDERS]],
        layout: Layout,
        p: usize,
        out: &mut [f64],
    ) {
        for (x, out) in out.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let mut sums = [df[0].splat(Default::default()).re; 4];
            for (block, weights) in df.chunks_exact(layout.nx).zip(weights) {
                for (sum, z) in sums.iter_mut().zip(&block[4 * x..4 * x + 4]) {
                    *sum = z.re.mul_add(weights[p].re, z.im.mul_add(weights[p].im, *sum));
                }
            }
            for (out, sum) in out.iter_mut().zip(sums) {
                *out = sum.reduce_sum().into();
            }
        }
        if layout.first_velocity > 0 {
            let parity = if p.is_multiple_of(2) { 1.0 } else { -1.0 };
            let (left, right) = out.split_at_mut(layout.nx / 2);
            for (left, right) in left.iter_mut().zip(right.iter_mut().rev()) {
                *left += parity * *right;
                *right = parity * *left;
            }
        }
    }

    /// Copies the positions of `block` from the stored rows of `df` into `line`, or back.
    ///
    /// `visit` gets a row's index in `df`, which part of the pair, and the row in the tile.
    #[inline(always)]
    fn for_each_tile(layout: Layout, block: usize, mut visit: impl FnMut(Tile)) {
        for part in 0..2 {
            let x = block * Self::LINES + part * V::COUNT;
            let rows = layout.kicked_count.saturating_sub(x).min(V::COUNT);
            for v in (0..layout.nv).step_by(V::COUNT).take(if rows == 0 { 0 } else { usize::MAX }) {
                let (x, j) = layout.locate_point(x, v);
                visit(Tile {
                    origin: j / Self::LINES * layout.nx + x,
                    stored_part: j / V::COUNT % 2,
                    is_mirrored: v < layout.first_velocity,
                    rows,
                    v,
                    part,
                });
            }
        }
    }

    #[inline(always)]
    fn gather_block(df: &[Pair<V>], layout: Layout, block: usize, line: &mut [Pair<V>]) {
        let zero = line[0].splat(Default::default());
        if layout.kicked_count < (block + 1) * Self::LINES {
            line.fill(zero);
        }
        Self::for_each_tile(
            layout,
            block,
            #[inline(always)]
            |location| {
                let mut tile = [zero.re; MAX_LANES];
                for (row, vector) in tile[..V::COUNT].iter_mut().enumerate() {
                    let pair = &df[location.get_row_index(row)];
                    *vector = *if location.stored_part == 0 { &pair.re } else { &pair.im };
                }
                transpose::<V>(&mut tile);
                for (column, vector) in tile[..V::COUNT].iter().enumerate() {
                    *line[location.get_column_index(column, V::COUNT)].get_part_mut(location.part) = *vector;
                }
            },
        );
    }

    #[inline(always)]
    fn scatter_block(df: &mut [Pair<V>], layout: Layout, block: usize, line: &mut [Pair<V>]) {
        Self::for_each_tile(
            layout,
            block,
            #[inline(always)]
            |location| {
                let mut tile = [line[0].re; MAX_LANES];
                for (column, vector) in tile[..V::COUNT].iter_mut().enumerate() {
                    *vector = *line[location.get_column_index(column, V::COUNT)].get_part_mut(location.part);
                }
                transpose::<V>(&mut tile);
                for (row, vector) in tile[..V::COUNT].iter().enumerate() {
                    if row < location.rows {
                        *df[location.get_row_index(row)].get_part_mut(location.stored_part) = *vector;
                    }
                }
            },
        );
    }
}

/// A square of δf, one vector wide, as it lies in storage and in a line in v.
#[derive(Clone, Copy)]
struct Tile {
    origin: usize,
    stored_part: usize,
    is_mirrored: bool,
    /// Rows past this many are padding.
    rows: usize,
    v: usize,
    part: usize,
}

impl Tile {
    #[inline(always)]
    fn get_row_index(&self, row: usize) -> usize {
        let row = row.min(self.rows - 1);
        if self.is_mirrored { self.origin - row } else { self.origin + row }
    }

    #[inline(always)]
    fn get_column_index(&self, column: usize, width: usize) -> usize {
        self.v + if self.is_mirrored { width - 1 - column } else { column }
    }
}

impl<V: Lanes> Primitives for CpuRun<V> {
    fn drift(&mut self, fraction: f64) {
        let (simd, duration) = (self.simd, fraction * self.step);
        let (shift, rate) = (self.along_x.prepare_shift(duration), -self.fundamental * duration);
        let shift_line = |(line, speeds): (&mut [Pair<V>], &[f64])| {
            simd.vectorize(
                #[inline(always)]
                || shift.apply(line, speeds, &[], rate),
            )
        };
        if self.is_parallel {
            self.df
                .par_chunks_mut(self.grid.nx)
                .zip(self.velocities.par_chunks(Self::LINES))
                .for_each(shift_line);
        } else {
            self.df.chunks_mut(self.grid.nx).zip(self.velocities.chunks(Self::LINES)).for_each(shift_line);
        }
    }

    fn kick(&mut self, fraction: f64, time: f64) {
        let (simd, layout, duration) = (self.simd, self.layout, fraction * self.step);
        let density = &mut self.field[..layout.nx];
        simd.vectorize(
            #[inline(always)]
            || Self::compute_moment(&self.df, &self.weights, layout, 0, density),
        );
        self.solver.solve_field(density);
        self.forcing.apply(time * self.step, density, &mut self.equilibrium_weights[..layout.nx]);

        let (shift, rate) = (self.along_v.prepare_shift(duration), self.grid.eta_step() * duration);
        let shift_block = |df: &[Pair<V>], block: usize, line: &mut [Pair<V>]| {
            simd.vectorize(
                #[inline(always)]
                || {
                    Self::gather_block(df, layout, block, line);
                    let first_x = block * Self::LINES;
                    shift.apply(line, &self.field[first_x..], &self.equilibrium_weights[first_x..], rate);
                },
            );
        };
        if self.is_parallel {
            self.lines
                .par_chunks_mut(layout.nv)
                .enumerate()
                .for_each(|(block, line)| shift_block(&self.df, block, line));
        }
        for block in 0..layout.kicked_count.div_ceil(Self::LINES) {
            let line = &mut self.lines[if self.is_parallel { block * layout.nv } else { 0 }..][..layout.nv];
            if !self.is_parallel {
                shift_block(&self.df, block, line);
            }
            simd.vectorize(
                #[inline(always)]
                || Self::scatter_block(&mut self.df, layout, block, line),
            );
        }
    }

    fn record(&mut self) {
        for p in 0..self.order_count {
            let moment = &mut self.field[..self.layout.nx];
            self.simd.vectorize(
                #[inline(always)]
                || Self::compute_moment(&self.df, &self.weights, self.layout, p, moment),
            );
            self.records.extend_from_slice(moment);
        }
    }
}
