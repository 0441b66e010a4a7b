//! One batch: runs of one layout, sorted longest first, so that the unfinished ones are a prefix.

use std::sync::Arc;

use ndarray::{Array2, Array3};
use rayon::prelude::*;

use super::fft_plan::FftPlan;
use super::kernels::{Cell, KernelCache, Kernels, MOMENT_ROWS, Real, Run, Stage};
use super::memory_budget::MemoryBudget;
use crate::Result;
use crate::cuda::{Buffer, Gpu, Kernel, Stream, THREADS};
use crate::error::require;
use crate::tools::kinetic::forcing::Forcing;
use crate::tools::kinetic::layout::Layout;
use crate::tools::kinetic::scheme::{MAX_ORDERS, Primitives, compute_filter_rates, integrate};
use crate::tools::kinetic::{Job, Recording, RunOptions, Solution};

/// The shared memory of the `record` kernel.
const MOMENT_BYTES: usize = MAX_ORDERS * THREADS * size_of::<f64>();
/// The shared memory that `solve_field` needs for reductions, besides its line.
const REDUCTION_BYTES: usize = 2 * THREADS * size_of::<f64>();

/// What all runs of one layout and precision have in common.
pub struct BatchPlan<'a, T> {
    gpu: &'a Arc<Gpu>,
    kernels: Arc<Kernels<T>>,
    options: RunOptions<'a>,
    layout: Layout,
    along_x: FftPlan<T>,
    along_v: FftPlan<T>,
}

/// One run's arrays in host memory.
struct HostArrays<T> {
    df: Vec<T>,
    background: Vec<[T; 2]>,
    cells: Vec<Cell<T>>,
    records: Vec<T>,
}

impl<'a, T: Real> BatchPlan<'a, T> {
    pub fn new(
        gpu: &'a Arc<Gpu>,
        kernels: &KernelCache<T>,
        layout: Layout,
        options: RunOptions<'a>,
    ) -> Result<Self> {
        let along_x = FftPlan::new(layout.nx, layout.row_length(), gpu.shared_bytes)?;
        let along_v = FftPlan::new(layout.nv, layout.kicked_count, gpu.shared_bytes)?;
        Ok(Self { gpu, kernels: kernels.get_or_compile(gpu)?, options, layout, along_x, along_v })
    }

    fn count_recorded_values(&self, job: &Job) -> usize {
        (job.grid.steps + 1) * self.options.recording.count_orders() * self.layout.kicked_count
    }

    /// Runs `jobs` in as few parts as fit `budget`.
    pub fn run_jobs(&self, mut jobs: &[Job], budget: &MemoryBudget) -> Result<Vec<Solution>> {
        let Layout { nx, nv, .. } = self.layout;
        let table_bytes = self.along_x.count_device_bytes() + self.along_v.count_device_bytes();
        let state_length = nx * (self.layout.row_length() + self.along_x.tile_count + 2)
            + nv
            + nx * size_of::<Cell<T>>() / size_of::<T>();
        let mut solutions = Vec::with_capacity(jobs.len());
        while let [longest, ..] = jobs {
            let run_bytes =
                (state_length + self.count_recorded_values(longest)) * size_of::<T>() + size_of::<Run<T>>();
            let max_count = budget.total_bytes.saturating_sub(table_bytes) / run_bytes;
            require!(
                max_count > 0,
                Limit,
                "a run needs {} bytes of the GPU's memory, and only {} are available: use the CPU",
                table_bytes + run_bytes,
                budget.total_bytes
            );
            let part;
            (part, jobs) = jobs.split_at(max_count.min(jobs.len()));
            let mut arrays: Vec<_> = part.par_iter().map(|job| self.create_host_arrays(job)).collect();
            let reservation = budget.reserve(table_bytes + part.len() * run_bytes);
            self.run_on_device(part, &mut arrays)?;
            drop(reservation);
            solutions.par_extend(
                part.par_iter().zip(arrays).map(|(job, arrays)| self.create_solution(job, arrays)),
            );
        }
        Ok(solutions)
    }

    fn create_host_arrays(&self, job: &Job) -> HostArrays<T> {
        let spectrum = job.state.compute_equilibrium_spectrum(&job.grid);
        let forcing = Forcing::new(job.state, job.grid.nx);
        let create_cell = |x: usize| Cell {
            background_density: T::from_f64(forcing.background_density[x]),
            static_field: T::from_f64(forcing.static_field[x]),
            potential: T::default(),
        };
        HostArrays {
            cells: (0..job.grid.nx).map(create_cell).collect(),
            df: job.state.compute_perturbation(&job.grid, self.layout.first_velocity, T::from_f64),
            background: spectrum.iter().map(|z| [2.0 * z.re, 2.0 * z.im].map(T::from_f64)).collect(),
            records: vec![T::default(); self.count_recorded_values(job)],
        }
    }

    /// Uploads `arrays`, integrates every job to its end, and downloads what was recorded.
    fn run_on_device(&self, jobs: &[Job], arrays: &mut [HostArrays<T>]) -> Result<()> {
        let Layout { nx, first_velocity, kicked_count, .. } = self.layout;
        let stream = &Arc::new(Stream::new(self.gpu)?);
        let along_x = self.along_x.upload(stream)?;
        let along_v = self.along_v.upload(stream)?;
        let state_length = arrays[0].df.len();
        let record_length = arrays[0].records.len();
        let df = Buffer::allocate_in_stream(stream, jobs.len() * state_length)?;
        let records = Buffer::allocate_in_stream(stream, jobs.len() * record_length)?;
        let density_sums = Buffer::allocate_in_stream(stream, jobs.len() * self.along_x.tile_count * nx)?;
        let field = Buffer::allocate_in_stream(stream, jobs.len() * nx)?;
        let equilibrium_weights = Buffer::allocate_in_stream(stream, jobs.len() * nx)?;
        let cells: Vec<_> = arrays.iter().flat_map(|arrays| &arrays.cells).copied().collect();
        let cells = Buffer::upload_in_stream(stream, &cells)?;
        let drives: Vec<_> = jobs.iter().flat_map(|job| &job.state.drives).copied().collect();
        let drive_buffer = Buffer::allocate_in_stream(stream, drives.len())?;
        if !drives.is_empty() {
            drive_buffer.write(stream, 0, &drives)?;
        }
        let mut drive_offset = 0;
        let mut runs = Vec::new();
        let mut background = Vec::new();
        for (index, (Job { state, grid }, arrays)) in jobs.iter().zip(&*arrays).enumerate() {
            df.write(stream, index * state_length, &arrays.df)?;
            background.extend_from_slice(&arrays.background);
            let (filter_rate_x, filter_rate_v) = compute_filter_rates(state, grid, self.options.recording);
            runs.push(Run {
                time_step: state.t_end / grid.steps as f64,
                fundamental: state.fundamental,
                v_max: grid.v_max,
                dv: grid.dv(),
                eta_step: grid.eta_step(),
                filter_rate_x,
                filter_rate_v,
                temperature_ratio: state.medium.temperature_ratio.unwrap_or(0.0),
                step_count: grid.steps as i32,
                drive_count: state.drives.len() as i32,
                drives: drive_buffer.get_range_pointer(drive_offset, state.drives.len()),
                records: records.get_range_pointer(index * record_length, record_length),
            });
            drive_offset += state.drives.len();
        }
        let runs = Buffer::upload_in_stream(stream, &runs)?;
        let background = Buffer::upload_in_stream(stream, &background)?;

        let stage = Stage {
            x: along_x.axis,
            v: along_v.axis,
            first_velocity: first_velocity as i32,
            kicked_count: kicked_count as i32,
            moment_tile_count: kicked_count.div_ceil(MOMENT_ROWS) as i32,
            order_count: self.options.recording.count_orders() as i32,
            record_count: 0,
            fraction: 0.0,
            time: 0.0,
            runs: runs.as_pointer(),
            df: df.as_pointer(),
            background: background.as_pointer(),
            density_sums: density_sums.as_pointer(),
            field: field.as_pointer(),
            equilibrium_weights: equilibrium_weights.as_pointer(),
            cells: cells.as_pointer(),
        };
        let mut batch = Batch { plan: self, stream, jobs, stage, result: Ok(()) };
        // A kick takes the density from the preceding drift.
        batch.drift(0.0);
        let result = integrate(&mut batch, &jobs[0].grid, self.options.on_step);
        batch.result.and(stream.synchronize()).and(result)?;

        for (index, arrays) in arrays.iter_mut().enumerate() {
            records.read(stream, index * record_length, &mut arrays.records)?;
            if self.options.recording != Recording::Field {
                df.read(stream, index * state_length, &mut arrays.df)?;
            }
        }
        Ok(())
    }

    fn create_solution(&self, job: &Job, arrays: HostArrays<T>) -> Solution {
        let Layout { nx, nv, kicked_count, .. } = self.layout;
        let order_count = self.options.recording.count_orders();
        let shape = (job.grid.steps + 1, order_count, nx);
        let mut moments: Vec<f64> = Vec::with_capacity(shape.0 * order_count * nx);
        for (index, row) in arrays.records.chunks(kicked_count).enumerate() {
            moments.extend(row.iter().map(|&value| value.into()));
            // In a symmetric run, moment p has the parity (−1)ᵖ in x.
            let parity = if (index % order_count).is_multiple_of(2) { 1.0 } else { -1.0 };
            moments.extend(row[..nx - kicked_count].iter().rev().map(|&value| parity * value.into()));
        }
        let moments = Array3::from_shape_vec(shape, moments).expect("there is one record for each step");
        let read_point = |(x, v)| {
            let (row, column) = self.layout.locate_point(x, v);
            arrays.df[row * self.layout.row_length() + column].into() as f32
        };
        Solution::new(job, moments, || Array2::from_shape_fn((nx, nv), read_point))
    }
}

/// Queues the kernels of each primitive.
struct Batch<'a, T> {
    plan: &'a BatchPlan<'a, T>,
    stream: &'a Stream,
    jobs: &'a [Job<'a>],
    stage: Stage<T>,
    /// The first failure, after which nothing is launched.
    result: Result<()>,
}

impl<T: Real> Batch<'_, T> {
    /// Queues `tile_count` blocks for each run that has steps left. A run that has none waits, and all
    /// take their closing kick together.
    fn launch_kernel(&mut self, kernel: &Kernel<Stage<T>>, tile_count: usize, shared_bytes: usize) {
        let active_count =
            self.jobs.partition_point(|job| job.grid.steps >= self.stage.record_count as usize);
        let block_count = tile_count * if active_count == 0 { self.jobs.len() } else { active_count };
        if self.result.is_ok() {
            // SAFETY: `run_on_device` sized every array for `jobs`, and frees them in this stream.
            self.result =
                unsafe { kernel.launch(self.stream.as_raw(), block_count, shared_bytes, &self.stage) };
        }
    }
}

impl<T: Real> Primitives for Batch<'_, T> {
    fn drift(&mut self, fraction: f64) {
        let BatchPlan { kernels, along_x, .. } = self.plan;
        self.stage.fraction = fraction;
        self.launch_kernel(&kernels.drift, along_x.tile_count, along_x.count_shared_bytes());
    }

    fn kick(&mut self, fraction: f64, time: f64) {
        let BatchPlan { kernels, along_v, layout, .. } = self.plan;
        self.stage.fraction = fraction;
        self.stage.time = time;
        self.launch_kernel(
            &kernels.solve_field,
            1,
            FftPlan::<T>::count_line_bytes(layout.nx) + REDUCTION_BYTES,
        );
        self.launch_kernel(&kernels.kick, along_v.tile_count, along_v.count_shared_bytes());
    }

    fn record(&mut self) {
        self.launch_kernel(&self.plan.kernels.record, self.stage.moment_tile_count as usize, MOMENT_BYTES);
        self.stage.record_count += 1;
    }
}
