//! `advance` with a learned tail: Runge-Kutta steps of the rates that `evaluate` gives.

use super::super::flags::EXTRAPOLATED;
use super::super::levels::get_tails_mut;
use super::super::segment::{Communicator, Segment, try_resize};
use super::super::simd::{compute_min, with_simd};
use super::super::workspace::Workspace;
use super::super::{LineOutputs, LineStatus};
use super::LearnedTail;
use crate::Result;

/// The largest product of a substep and `max_rate`. The method is stable up to √3.
const MAX_SUBSTEP_PHASE: f64 = 1.6;
/// A step that needs more substeps is left to the linear closure.
const MAX_SUBSTEP_COUNT: usize = 64;
/// The weight of the substep's start in each stage of Shu and Osher's third-order method.
const START_WEIGHTS: [f64; 3] = [0.0, 0.75, 1.0 / 3.0];

/// The state, p∥ and p⊥.
type Unknowns = [Vec<f64>; 3];

#[derive(Default)]
pub struct SubcycleBuffers {
    /// The unknowns at the start of the call, at the start of the substep, and at the current stage.
    initial: Unknowns,
    start: Unknowns,
    stage: Unknowns,
    /// The state's rate, and minus those of the pressures.
    rates: Unknowns,
}

impl SubcycleBuffers {
    pub fn allocate(&mut self, segment: &Segment, chain_count: usize, state_len: usize) -> Result<()> {
        for [state, pressures @ ..] in [&mut self.initial, &mut self.start, &mut self.stage, &mut self.rates]
        {
            try_resize(state, state_len)?;
            pressures[..chain_count]
                .iter_mut()
                .try_for_each(|array| try_resize(array, segment.cell_count))?;
        }
        Ok(())
    }
}

fn copy_unknowns(source: &Unknowns, destination: &mut Unknowns) {
    source.iter().zip(destination).for_each(|(source, destination)| destination.copy_from_slice(source));
}

impl Workspace {
    /// Steps `state`, and leaves the new pressures in the medium's fluid.
    ///
    /// If `dt` needs too many substeps, or a pressure would not stay positive, the linear closure takes the
    /// step and the tail restarts from zero.
    pub fn advance_learned_line(
        &mut self,
        communicator: &mut Communicator,
        tail: &LearnedTail,
        dt: f64,
        state: &mut [f64],
    ) -> Result<LineStatus> {
        let cells = communicator.segment.get_cells();
        let chain_count = self.medium.chain_count;
        let mut buffers = std::mem::take(&mut self.subcycle_buffers);
        let [initial_state, initial_pressures @ ..] = &mut buffers.initial;
        initial_state.copy_from_slice(state);
        for (copy, pressure) in initial_pressures[..chain_count].iter_mut().zip(&self.medium.fluid.pressures)
        {
            copy.copy_from_slice(&pressure[cells.clone()]);
        }
        let result = self.run_substeps(communicator, tail, dt, &mut buffers);
        let is_complete = matches!(result, Ok((_, true)));
        let unknowns = if is_complete { &buffers.stage } else { &buffers.initial };
        self.set_pressures(&communicator.segment, unknowns);
        state.copy_from_slice(&unknowns[0]);
        self.subcycle_buffers = buffers;
        let (mut status, _) = result?;
        if !is_complete {
            self.update_coefficients(communicator)?;
            status.flags = EXTRAPOLATED | self.advance_line(communicator, dt, state)?;
            get_tails_mut(&self.medium, state).for_each(|fields| fields.fill(0.0));
        }
        Ok(status)
    }

    fn set_pressures(&mut self, segment: &Segment, unknowns: &Unknowns) {
        let Self { medium, .. } = self;
        for (pressure, values) in medium.fluid.pressures[..medium.chain_count].iter_mut().zip(&unknowns[1..])
        {
            pressure[segment.get_cells()].copy_from_slice(values);
        }
    }

    /// Steps from `buffers.initial` to `buffers.stage`. Returns the status, and whether it reached `dt`.
    fn run_substeps(
        &mut self,
        communicator: &mut Communicator,
        tail: &LearnedTail,
        dt: f64,
        SubcycleBuffers { initial, start, stage, rates }: &mut SubcycleBuffers,
    ) -> Result<(LineStatus, bool)> {
        copy_unknowns(initial, stage);
        let mut status = self.compute_stage_rates(communicator, tail, stage, rates)?;
        let mut max_rate = status.max_rate;
        let mut remaining_time = dt;
        let mut substep_count = 0;
        while remaining_time > 0.0 {
            let remaining_count = (remaining_time * max_rate / MAX_SUBSTEP_PHASE).ceil().max(1.0);
            if remaining_count > (MAX_SUBSTEP_COUNT - substep_count) as f64 {
                return Ok((status, false));
            }
            let step = remaining_time / remaining_count;
            remaining_time -= step;
            substep_count += 1;
            copy_unknowns(stage, start);
            for (index, start_weight) in START_WEIGHTS.into_iter().enumerate() {
                for (array, step) in [step, -step, -step].into_iter().enumerate() {
                    let terms = stage[array].iter_mut().zip(&start[array]).zip(&rates[array]);
                    with_simd!(|_simd| for ((value, start), rate) in terms {
                        // This form leaves an equilibrium's bits alone.
                        *value = start + (1.0 - start_weight) * (*value - start + step * rate);
                    });
                }
                let mut negated_min = [-compute_min(&stage[1]).min(compute_min(&stage[2]))];
                communicator.reduce_values(&mut [], &mut negated_min)?;
                if negated_min[0] >= 0.0 {
                    return Ok((status, false));
                }
                if index + 1 < START_WEIGHTS.len() || remaining_time > 0.0 {
                    self.set_pressures(&communicator.segment, stage);
                    self.update_coefficients(communicator)?;
                    let stage_status = self.compute_stage_rates(communicator, tail, stage, rates)?;
                    status.flags |= stage_status.flags;
                    max_rate = stage_status.max_rate;
                }
            }
        }
        Ok((status, true))
    }

    fn compute_stage_rates(
        &mut self,
        communicator: &mut Communicator,
        tail: &LearnedTail,
        [state, ..]: &Unknowns,
        [state_rate, parallel, perpendicular]: &mut Unknowns,
    ) -> Result<LineStatus> {
        let mut outputs = LineOutputs {
            heat_flux_divergence: Some(parallel.into()),
            perpendicular_heat_flux_divergence: self.medium.is_magnetized().then(|| perpendicular.into()),
            state_rate: Some(state_rate),
            ..Default::default()
        };
        self.evaluate_line(communicator, Some(tail), 0, state, &mut outputs)
    }
}
