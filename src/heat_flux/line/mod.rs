//! A Landau-fluid closure on a line, for any species, drive and boundary. See `docs/line-closure.md`.
//!
//! ```
//! use landau::{Boundary, LineClosure, LineInputs, LineOptions};
//!
//! let closure = LineClosure::new(&LineOptions::new(64, &[0.25], Boundary::Wall))?;
//! let mut state = closure.create_state(1)?;
//! let mut pressure = [1.0; 64];
//! pressure[..32].fill(1.02);
//! closure.advance(1e6, &mut LineInputs::new_mut(&[1.0; 64], &[0.0; 64], &mut pressure), &mut state)?;
//! // A long step leaves the line isothermal, with the same energy.
//! assert!(pressure.iter().all(|value| (value - 1.01).abs() < 1e-9));
//! # Ok::<(), landau::Error>(())
//! ```

mod advance;
mod advection;
mod arguments;
mod checkpoint;
mod collisions;
mod conservation;
mod damping;
mod evaluate;
pub mod flags;
mod inhomogeneity;
mod learned;
mod levels;
mod medium;
mod segment;
#[rustfmt::skip]
mod shifts;
mod simd;
mod streaming;
mod tridiagonal;
mod validation;
mod workspace;

use std::fmt;

pub use arguments::{LineInputs, LineOptions, LineOutputs, LineStatus};
use learned::LearnedTail;
use segment::{Communicator, MAX_MESSAGE_LEN, Segment, SharedArguments, try_resize};
use validation::{check_fluid, check_input_shapes, check_options, check_output_shapes, check_state_len};
use workspace::{Workspace, WorkspacePool};

use super::validation::{STATE_INTERVAL, check_step, check_values};
pub use super::{AllGather, Boundary};
use crate::error::require;
use crate::host::FpEnvironmentGuard;
pub use crate::host::{LineView, LineViewMut};
use crate::numerics::fallible::{try_filled, try_with_capacity};
use crate::{Error, Result};

/// The kinetic heat flux, from linear theory or a learned model, given ρ, u, p and a state that the host owns.
///
/// Threads may share one closure. A call allocates only if it is the first of its kind, or if more calls
/// run at once than ever before. A call that rejects its input writes nothing.
pub struct LineClosure {
    segment: Segment,
    /// The ends of the whole line.
    boundaries: [Boundary; 2],
    cell_widths: Vec<f64>,
    chain_count: usize,
    tail: Option<Box<LearnedTail>>,
    pool: WorkspacePool,
}

impl fmt::Debug for LineClosure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("LineClosure");
        fields
            .field("segment", &self.segment)
            .field("is_magnetized", &self.is_magnetized())
            .finish_non_exhaustive()
    }
}

impl LineClosure {
    /// Creates a closure for lines of one geometry.
    pub fn new(options: &LineOptions) -> Result<Self> {
        let _guard = FpEnvironmentGuard::new();
        check_options(options)?;
        let tail = options.model.map(LearnedTail::from_file).transpose()?.map(Box::new);
        let &LineOptions { cell_count, lower_boundary, upper_boundary, rank, rank_count, .. } = options;
        let mut cell_widths = try_with_capacity(options.cell_widths.len(), "`cell_widths`")?;
        cell_widths.extend_from_slice(options.cell_widths);
        let ends = [
            if rank == 0 { lower_boundary } else { Boundary::Periodic },
            if rank + 1 == rank_count { upper_boundary } else { Boundary::Periodic },
        ];
        Ok(Self {
            segment: Segment { cell_count, rank, rank_count, ends },
            boundaries: [lower_boundary, upper_boundary],
            cell_widths,
            chain_count: 1 + usize::from(options.is_magnetized),
            tail,
            pool: WorkspacePool::default(),
        })
    }

    /// The number of cells of a line on this rank.
    pub fn cell_count(&self) -> usize {
        self.segment.cell_count
    }

    /// Whether the closure gives q⊥.
    pub fn is_magnetized(&self) -> bool {
        self.chain_count == 2
    }

    /// The number of values in one line's state. The states of a batch follow each other.
    pub fn state_len(&self) -> usize {
        self.cell_count() * medium::count_cell_values(self.chain_count, self.tail.is_some())
    }

    /// Returns the state of `line_count` Maxwellian lines, which is all zeros.
    pub fn create_state(&self, line_count: usize) -> Result<Vec<f64>> {
        try_filled(0.0, line_count.saturating_mul(self.state_len()), "the line closure's state")
    }

    /// Fills `outputs` with the heat flux and the state's rate, for a host's own integrator.
    pub fn evaluate(
        &self,
        inputs: &LineInputs,
        state: &[f64],
        outputs: &mut LineOutputs,
    ) -> Result<LineStatus> {
        self.run_call(inputs.all_gather, |workspace, communicator| {
            let line_count = inputs.line_count;
            let result = check_output_shapes(outputs, line_count, self.cell_count(), self.is_magnetized())
                .and_then(|()| match &outputs.state_rate {
                    Some(rates) => check_state_len("state_rate", rates.len(), line_count, self.state_len()),
                    None => Ok(()),
                })
                .and_then(|()| self.prepare_call(workspace, inputs, state, false));
            communicator.share_result(result, self.describe_call(line_count, 0.0))?;
            let mut status = LineStatus::default();
            for (line_index, line_state) in state.chunks_exact(self.state_len()).enumerate() {
                self.prepare_line(workspace, communicator, inputs, line_index)?;
                let tail = self.tail.as_deref();
                status = status.merge(workspace.evaluate_line(
                    communicator,
                    tail,
                    line_index,
                    line_state,
                    outputs,
                )?);
            }
            Ok(status)
        })
    }

    /// Steps the pressures and `state` in place by any `dt` ≥ 0, with ρ and u held fixed.
    pub fn advance<'a>(
        &self,
        dt: f64,
        inputs: &mut LineInputs<'a, LineViewMut<'a>>,
        state: &mut [f64],
    ) -> Result<LineStatus> {
        self.run_call(inputs.all_gather, |workspace, communicator| {
            let result = check_step(dt)
                .and_then(|()| self.prepare_call(workspace, &inputs.as_read_only(), state, true));
            communicator.share_result(result, self.describe_call(inputs.line_count, dt))?;
            let mut status = LineStatus::default();
            for (line_index, line_state) in state.chunks_exact_mut(self.state_len()).enumerate() {
                let max_rate =
                    self.prepare_line(workspace, communicator, &inputs.as_read_only(), line_index)?;
                status = status.merge(match &self.tail {
                    Some(tail) => workspace.advance_learned_line(communicator, tail, dt, line_state)?,
                    None if dt > 0.0 => {
                        LineStatus { max_rate, flags: workspace.advance_line(communicator, dt, line_state)? }
                    }
                    None => LineStatus { max_rate, flags: 0 },
                });
                let views = [&mut inputs.pressure].into_iter().chain(&mut inputs.perpendicular_pressure);
                for (view, pressure) in views.zip(&workspace.medium.fluid.pressures) {
                    view.write_line(line_index, &pressure[self.segment.get_cells()]);
                }
            }
            Ok(status)
        })
    }

    /// Takes the place of `evaluate` or `advance` on a rank whose caller has rejected the arguments itself,
    /// as a language binding does. The other ranks' calls then fail instead of blocking. Returns `error`.
    pub fn reject_call(&self, all_gather: Option<&AllGather>, error: Error) -> Error {
        // The caller needs the cause, and not a failure of the exchange that reports it.
        let _ = self.run_call(all_gather, |_, communicator| {
            communicator.share_result(Err(Error::Input(String::new())), self.describe_call(0, 0.0))?;
            Ok(LineStatus::default())
        });
        error
    }

    /// Runs `call` with a workspace of its own, in the default floating-point environment.
    fn run_call(
        &self,
        all_gather: Option<&AllGather>,
        call: impl FnOnce(&mut Workspace, &mut Communicator) -> Result<LineStatus>,
    ) -> Result<LineStatus> {
        let _guard = FpEnvironmentGuard::new();
        let rank_count = self.segment.rank_count;
        require!(
            rank_count == 1 || all_gather.is_some(),
            Input,
            "`all_gather` is missing, but `rank_count` is {rank_count}"
        );
        let all_gather = all_gather.filter(|_| rank_count > 1);
        let (mut workspace, mut buffer) = self.pool.take_entry();
        try_resize(&mut buffer, rank_count * MAX_MESSAGE_LEN)?;
        let result = call(
            &mut workspace,
            &mut Communicator { segment: self.segment, all_gather, buffer: &mut buffer },
        );
        self.pool.return_entry((workspace, buffer));
        result
    }

    /// The arguments on which all ranks must agree, or their exchanges would not match.
    fn describe_call(&self, line_count: usize, dt: f64) -> SharedArguments {
        [
            ("line_count", line_count as f64),
            ("dt", dt),
            ("is_magnetized", f64::from(self.is_magnetized())),
            ("model", self.tail.as_ref().map_or(0.0, |tail| tail.list_weights().sum())),
            ("lower_boundary", f64::from(self.boundaries[0] as u32)),
            ("upper_boundary", f64::from(self.boundaries[1] as u32)),
        ]
    }

    /// Allocates `workspace`, and checks every line. It leaves the last line's fluid in `workspace`.
    fn prepare_call(
        &self,
        workspace: &mut Workspace,
        inputs: &LineInputs,
        state: &[f64],
        is_stepping: bool,
    ) -> Result<()> {
        check_input_shapes(inputs, self.cell_count(), self.is_magnetized())?;
        check_state_len("state", state.len(), inputs.line_count, self.state_len())?;
        workspace.allocate(
            &self.segment,
            &self.cell_widths,
            self.chain_count,
            self.tail.is_some(),
            is_stepping,
        )?;
        for line_index in 0..inputs.line_count {
            workspace.medium.read_fluid(&self.segment, inputs, line_index);
            check_fluid(
                &workspace.medium.fluid,
                &self.segment,
                inputs,
                (inputs.line_count > 1).then_some(line_index),
            )?;
        }
        check_values("state", state, STATE_INTERVAL, None)
    }

    /// Derives one line's coefficients, and returns its `max_rate`.
    fn prepare_line(
        &self,
        workspace: &mut Workspace,
        communicator: &mut Communicator,
        inputs: &LineInputs,
        line_index: usize,
    ) -> Result<f64> {
        if inputs.line_count > 1 {
            workspace.medium.read_fluid(&self.segment, inputs, line_index);
        }
        workspace.update_coefficients(communicator)
    }
}
