//! The reference solver: 1D1V Vlasov-Poisson, spectral in x and v and of fourth order in time.
//!
//! [`solve`] takes a tolerance and refines the grid until two runs agree. [`Device`] runs a given
//! grid. The method is in `docs/solver.md`.

mod cpu;
mod cuda;
mod field;
mod forcing;
mod grid;
mod initial_state;
mod layout;
#[cfg(feature = "tools")]
mod moment_file;
mod moment_table;
mod moments;
mod profile;
mod refine;
mod scales;
mod scheme;
mod series;
mod solution;

pub use cuda::Cuda;
pub use grid::{Grid, Precision};
#[cfg(feature = "tools")]
pub use moment_file::{read_moment_file, write_moment_file};
pub use moment_table::{MAX_MOMENT_SAMPLES, check_moment_table_size};
pub use moments::{MomentError, Moments, Snapshot};
pub use refine::{Accuracy, Solver, solve, solve_all, solve_moments};
pub use solution::{PhaseSpace, Solution};
#[cfg(feature = "tools")]
pub(crate) use {field::FieldSolver, grid::round_up_fft_size, moments::MOMENT_ERROR_WEIGHTS};

use crate::Result;
use crate::plasma::Problem;
use initial_state::InitialState;

/// What a [`Solution`] keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recording {
    /// The electric field, which takes a third of the memory and of a GPU's transfers.
    Field,
    /// The field, the moments, and f at the end.
    Full,
    /// As `Full`, and the grid is refined until the moments are within the tolerance too, at any time.
    Moments,
}

impl Recording {
    /// The least that gives the requested results.
    pub fn select(needs_moments: bool, needs_phase_space: bool) -> Self {
        match (needs_moments, needs_phase_space) {
            (true, _) => Self::Moments,
            (false, true) => Self::Full,
            (false, false) => Self::Field,
        }
    }

    /// The number of velocity moments that a device records. The field needs the density and the flux.
    fn count_orders(self) -> usize {
        match self {
            Self::Field => 2,
            Self::Full | Self::Moments => scheme::MAX_ORDERS,
        }
    }
}

/// Receives a run's grid and the number of steps that it has completed. An error ends the run.
pub type StepCallback<'a> = &'a (dyn Fn(&Grid, usize) -> Result<()> + Sync);

/// What applies to every run of a call.
#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    /// What each solution keeps.
    pub recording: Recording,
    /// Called after each time step.
    pub on_step: StepCallback<'a>,
    /// Whether a run that starts on a thread of a rayon pool may use that pool's other threads.
    pub is_pool_exclusive: bool,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self { recording: Recording::Full, on_step: &|_, _| Ok(()), is_pool_exclusive: false }
    }
}

/// One problem on one grid.
#[derive(Clone, Copy)]
struct Job<'a> {
    state: &'a InitialState,
    grid: Grid,
}

/// Where the solver runs.
pub enum Device {
    /// On the current rayon pool.
    Cpu,
    /// On a GPU, in batches.
    Cuda(Box<Cuda>),
}

impl std::str::FromStr for Device {
    type Err = crate::Error;

    /// Opens the device of this name.
    fn from_str(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("cuda:").map(str::parse)) {
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::Cuda(Cuda::open(crate::cuda::select_default_device()?)?.into())),
            (_, Some(Ok(index))) => Ok(Self::Cuda(Cuda::open(index)?.into())),
            _ => Err(crate::Error::Input(format!("unknown device `{name}`: use cpu, cuda or cuda:N"))),
        }
    }
}

impl Device {
    /// Runs `problem` on exactly this grid, with no estimate of the error.
    pub fn run(&self, problem: &Problem, grid: Grid) -> Result<Solution> {
        let state = InitialState::new(problem)?;
        grid.validate()?;
        Ok(self.run_batch(&[Job { state: &state, grid }], RunOptions::default())?.remove(0))
    }

    /// How many runs of a sweep the device should receive at once.
    pub fn batch_size(&self) -> usize {
        match self {
            Self::Cpu => 1,
            // Enough to fill a GPU, and few enough that a stopped sweep loses little.
            Self::Cuda(_) => 512,
        }
    }

    /// Groups `items` into the batches that [`Self::run_batch`] takes.
    fn form_batches<T>(&self, items: Vec<T>, get_job: impl Fn(&T) -> Job) -> Vec<Vec<T>> {
        match self {
            Self::Cpu => items.into_iter().map(|item| vec![item]).collect(),
            Self::Cuda(_) => Cuda::form_batches(items, get_job),
        }
    }

    fn run_batch(&self, jobs: &[Job], options: RunOptions) -> Result<Vec<Solution>> {
        match self {
            Self::Cpu => jobs.iter().map(|job| cpu::run_job(job, options)).collect(),
            Self::Cuda(cuda) => cuda.run_batch(jobs, options),
        }
    }
}
