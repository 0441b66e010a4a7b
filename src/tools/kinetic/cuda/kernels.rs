//! The solver's kernels and their arguments.

use std::f64::consts::TAU;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;
use crate::cuda::{DeviceRepr, Gpu, Kernel, Module, Pointer, Source, THREADS, shared_struct};
use crate::tools::kinetic::field::{CONVERGENCE_ULPS, MAX_ITERATIONS};
use crate::tools::kinetic::forcing::{DriveTerm, MIN_NET_FIELD};
use crate::tools::kinetic::scheme::MAX_ORDERS;

/// The number of positions whose moments one block computes.
pub const MOMENT_ROWS: usize = 32;
/// The number of passes in the longest transform that fits in shared memory.
pub const MAX_PASSES: usize = 5;
/// The least common multiple of the passes' radices.
const ROOT_COUNT: usize = 48;

/// The type that holds δf.
pub trait Real: DeviceRepr + Default + Into<f64> {
    const EPSILON: f64;

    fn from_f64(value: f64) -> Self;

    /// exp(−2πi `numerator`/`denominator`).
    fn compute_root_of_unity(numerator: usize, denominator: usize) -> [Self; 2] {
        let (sine, cosine) = (-TAU * numerator as f64 / denominator as f64).sin_cos();
        [cosine, sine].map(Self::from_f64)
    }
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;

    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;

    fn from_f64(value: f64) -> Self {
        value
    }
}

shared_struct! {
    /// What differs between the runs of a batch.
    pub struct Run<T> {
        time_step: f64,
        fundamental: f64,
        v_max: f64,
        dv: f64,
        eta_step: f64,
        filter_rate_x: f64,
        filter_rate_v: f64,
        /// T_e/T_i for kinetic ions, and 0 for kinetic electrons.
        temperature_ratio: f64,
        step_count: i32,
        drive_count: i32,
        drives: Pointer<DriveTerm>,
        /// The moments, by step, order and kicked position.
        records: Pointer<T>,
    }

    /// What `solve_field` keeps for each run and x.
    pub struct Cell<T> {
        background_density: T,
        static_field: T,
        /// ψ = φ/T_e from the preceding kick, for kinetic ions.
        potential: T,
    }

    /// One pass of a Fourier transform.
    pub struct Pass {
        radix: i32,
        /// The distance between the points of a butterfly: a power of two.
        span: i32,
        /// The index of the pass's first twiddle factor.
        twiddle_offset: i32,
    }

    /// The lines along x or v, and the tiles that blocks take them in.
    pub struct Axis<T> {
        points: i32,
        /// log₂ of the number of complex lines in a tile.
        log_lines: i32,
        /// The distance from one line to the next in shared memory.
        pitch: i32,
        /// The number of tiles in one run.
        tile_count: i32,
        nyquist_index: i32,
        pass_count: i32,
        passes: [Pass; MAX_PASSES],
        /// 1/(2 `points`).
        normalisation: T,
        /// By pass, output of the butterfly from 1, and offset within the span.
        twiddles: Pointer<[T; 2]>,
        /// Where the transform leaves harmonics m and −m.
        harmonic_indices: Pointer<[i32; 2]>,
        filter_profile: Pointer<T>,
    }

    /// The argument of every kernel.
    pub struct Stage<T> {
        x: Axis<T>,
        v: Axis<T>,
        /// As in [`Layout`](crate::tools::kinetic::layout::Layout).
        first_velocity: i32,
        kicked_count: i32,
        moment_tile_count: i32,
        /// The number of moments in a record.
        order_count: i32,
        /// The number of records taken so far.
        record_count: i32,
        /// The duration, as a fraction of each run's time step.
        fraction: f64,
        /// The time of a kick in the longest run, in steps.
        time: f64,
        runs: Pointer<Run<T>>,
        df: Pointer<T>,
        /// Twice the spectrum of f0, by run and η.
        background: Pointer<[T; 2]>,
        /// δf summed over each drift tile's velocities, by run, tile and x.
        density_sums: Pointer<T>,
        /// The net field, by run and x.
        field: Pointer<T>,
        /// The weight of f0 in a kick, by run and x.
        equilibrium_weights: Pointer<T>,
        cells: Pointer<Cell<T>>,
    }
}

/// The kernels for one precision.
pub struct Kernels<T> {
    pub drift: Kernel<Stage<T>>,
    pub solve_field: Kernel<Stage<T>>,
    pub kick: Kernel<Stage<T>>,
    pub record: Kernel<Stage<T>>,
}

/// [`Kernels`] that are compiled on first use.
#[derive(Default)]
pub struct KernelCache<T>(Mutex<Option<Arc<Kernels<T>>>>);

impl<T: Real> KernelCache<T> {
    pub fn get_or_compile(&self, gpu: &Arc<Gpu>) -> Result<Arc<Kernels<T>>> {
        match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(kernels) => Ok(kernels.clone()),
            empty_slot => Ok(empty_slot.insert(Kernels::compile(gpu)?.into()).clone()),
        }
    }
}

impl<T: Real> Kernels<T> {
    /// Compiles each kernel on its own thread. A rayon task could run another batch, which waits for these kernels.
    fn compile(gpu: &Arc<Gpu>) -> Result<Self> {
        let [drift, solve_field, kick, record] = std::thread::scope(|scope| {
            [
                (c"drift", include_str!("drift.cu")),
                (c"solve_field", include_str!("field.cu")),
                (c"kick", include_str!("kick.cu")),
                (c"record", include_str!("record.cu")),
            ]
            .map(|(name, code)| {
                scope.spawn(move || {
                    Module::new(gpu, &Self::create_common_source().code(code))?.get_kernel(name)
                })
            })
            .map(|thread| thread.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)))
        });
        Ok(Self { drift: drift?, solve_field: solve_field?, kick: kick?, record: record? })
    }

    fn create_common_source() -> Source {
        let roots: [_; ROOT_COUNT] = std::array::from_fn(|index| T::compute_root_of_unity(index, ROOT_COUNT));
        Source::new()
            .code(&format!("typedef {};\n", T::format_declaration("Real")))
            .constant("LOG_THREADS", THREADS.ilog2() as i32)
            .constant("MAX_ORDERS", MAX_ORDERS as i32)
            .constant("MOMENT_ROWS", MOMENT_ROWS as i32)
            .constant("ROOT_COUNT", ROOT_COUNT as i32)
            .constant("ROOTS", roots)
            .constant("CONVERGENCE_TOLERANCE", CONVERGENCE_ULPS * T::EPSILON)
            .constant("MAX_ITERATIONS", MAX_ITERATIONS as i32)
            .constant("MIN_NET_FIELD", MIN_NET_FIELD)
            .define::<DriveTerm>()
            .define::<Cell<T>>()
            .define::<Run<T>>()
            .define::<Pass>()
            .define::<Axis<T>>()
            .define::<Stage<T>>()
            .code(include_str!("fft.cu"))
            .code(include_str!("primitives.cu"))
    }
}
