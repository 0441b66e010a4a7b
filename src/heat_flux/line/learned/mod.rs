//! The learned tail on a line. It runs beside the linear chain, and replaces that one's heat flux wherever
//! it is strong enough to matter and within its training.
//!
//! Its fields lie in cells. [`network::tail`](crate::network::tail) has their equation.

mod entropy;
mod hilbert;
mod rate_bound;
mod rates;
mod rows;
mod subcycle;

use fearless_simd::prelude::*;

use super::medium::Medium;
use super::segment::{Communicator, Segment, try_resize};
use super::simd::{map_vectors, with_simd};
use crate::network::ModelFile;
use crate::network::tail::{ABSORBER_COUNT, Fields, TailMatrices, TailWeights};
use crate::{Error, Result};
use entropy::EntropyBudget;
use hilbert::HilbertTransform;
use rate_bound::RateBound;
use rates::{ADVECTED_COUNT, INPUT_COUNT, LANE_COUNT};
use rows::Rows;
pub use subcycle::SubcycleBuffers;

/// A model, ready to evaluate.
pub struct LearnedTail {
    weights: TailWeights<f32>,
    /// The rows of F in full.
    absorbers: [Fields<f64>; ABSORBER_COUNT],
    rate_bound: RateBound,
}

impl LearnedTail {
    pub fn from_file(file: &ModelFile) -> Result<Self> {
        let weights = file.tail.as_ref().ok_or_else(|| {
            Error::Model(format!(
                "`model` is `{}`, which is not a model of the line closure; use `line-closure`, or omit it \
                 for the linear closure",
                file.metadata.name
            ))
        })?;
        let matrices = TailMatrices::new(&weights.map(f64::from), |value| value);
        let absorbers =
            std::array::from_fn(|row| std::array::from_fn(|field| matrices.absorbers[[row, field]]));
        Ok(Self { weights: **weights, absorbers, rate_bound: RateBound::new(matrices) })
    }

    /// The weights, which identify the model.
    pub fn list_weights(&self) -> impl Iterator<Item = f64> {
        self.weights.as_array().iter().map(|&weight| f64::from(weight))
    }
}

/// The rows of [`TailBuffers::fluxes`]: the tail's A q, its weight, and the chain's A q.
const TAIL_FLOW: usize = 0;
const WEIGHT: usize = 1;
const CHAIN_FLOW: usize = 2;

/// What the tail adds to a line's status, on this rank.
#[derive(Default)]
pub struct TailSummary {
    pub max_rate: f64,
    /// The largest measure of a cell's fields, which is above 1 where the tail fades.
    pub max_range: f64,
}

/// The learned tail's work arrays.
#[derive(Default)]
pub struct TailBuffers {
    fields: Rows<f32>,
    inputs: Rows<f32>,
    /// Each cell's local terms, in units of s/Δx.
    losses: Vec<[f32; ADVECTED_COUNT]>,
    /// The changes of ln(ρ S), u and ln s across each face, and then scratch.
    face_changes: [Vec<f64>; 3],
    /// What each absorber reads, and then its Hilbert transform.
    outflows: Rows<f64>,
    fluxes: Rows<f64>,
    speeds: Vec<f64>,
    inverse_spacings: Vec<f64>,
    /// The decay of faded fields, in units of s/Δx.
    fade_rates: Vec<f64>,
    hilbert: HilbertTransform,
    entropy: EntropyBudget,
}

impl TailBuffers {
    pub fn allocate(&mut self, segment: &Segment) -> Result<()> {
        let len = segment.get_padded_len() + LANE_COUNT;
        self.fields.allocate(len, ADVECTED_COUNT)?;
        self.inputs.allocate(len, INPUT_COUNT)?;
        self.outflows.allocate(len, ABSORBER_COUNT)?;
        self.fluxes.allocate(len, CHAIN_FLOW + 1)?;
        try_resize(&mut self.losses, len)?;
        let arrays = [&mut self.speeds, &mut self.inverse_spacings, &mut self.fade_rates];
        self.face_changes.iter_mut().chain(arrays).try_for_each(|array| try_resize(array, len))?;
        self.hilbert.allocate(segment)
    }

    /// Computes the tail's heat flux, and writes its part of `state_rate`.
    pub fn evaluate_tail(
        &mut self,
        tail: &LearnedTail,
        medium: &Medium,
        communicator: &mut Communicator,
        state: &[f64],
        state_rate: Option<&mut [f64]>,
    ) -> Result<TailSummary> {
        let segment = communicator.segment;
        self.read_inputs(medium, &segment, state);
        self.fields.fill_ghost_cells(0, communicator)?;
        self.entropy = EntropyBudget::from_state(medium, communicator, state)?;
        let summary = self.compute_losses(tail, medium, &segment);
        // Every rank solves, whether or not it has a `state_rate`, so that all make the same exchanges.
        if state_rate.is_some() || segment.rank_count > 1 {
            let widths = &medium.fluid.widths;
            self.hilbert.update_geometry(widths, communicator)?;
            self.outflows.fill_ghost_cells(1, communicator)?;
            let stride = self.outflows.stride;
            for pair in self.outflows.values.chunks_exact_mut(2 * stride) {
                self.hilbert.transform_rows(widths, pair.split_at_mut(stride).into(), communicator)?;
            }
        }
        if let Some(state_rate) = state_rate {
            self.write_rates(tail, medium, &segment, state, state_rate);
        }
        Ok(summary)
    }

    /// Moves the chain's heat flux on the faces, given as A q/c in `levels`, towards the tail's.
    ///
    /// The tail's flux is interpolated so that its difference is the fields' own fourth-order derivative. That
    /// does not act at the grid scale, so the chain keeps a fraction sin⁴(k Δx/2) of the flux.
    pub fn blend_heat_flux(
        &mut self,
        medium: &Medium,
        communicator: &mut Communicator,
        levels: &mut [f64],
        corrections: &mut [f64],
    ) -> Result<()> {
        let segment = communicator.segment;
        let roots = &medium.root_conductance;
        let chain_flows = self.fluxes.get_row_mut(CHAIN_FLOW);
        with_simd!(|simd| map_vectors!(simd, segment.get_cells(), |at| {
            chain_flows = (at.load_offset(levels, -1) * at.load_offset(roots, -1)
                + at.load(levels) * at.load(roots))
                * 0.5;
        }));
        self.fluxes.fill_ghost_cells(0, communicator)?;
        let [tail_flows, weights, chain_flows] =
            [TAIL_FLOW, WEIGHT, CHAIN_FLOW].map(|row| self.fluxes.get_row(row));
        with_simd!(|simd| map_vectors!(simd, segment.get_faces(), |at| {
            let tail_flow = (at.load(tail_flows) + at.load_offset(tail_flows, 1)) * (7.0 / 12.0)
                - (at.load_offset(tail_flows, -1) + at.load_offset(tail_flows, 2)) * (1.0 / 12.0);
            let chain_flow = (at.load(chain_flows) + at.load_offset(chain_flows, 1)) * (5.0 / 8.0)
                - (at.load_offset(chain_flows, -1) + at.load_offset(chain_flows, 2)) * (1.0 / 8.0);
            let weight = at.load(weights).min(at.load_offset(weights, 1));
            let root = at.load(roots);
            corrections = root.simd_gt(0.0).select(weight * (tail_flow - chain_flow) / root, root);
        }));
        let faces = segment.get_faces();
        levels[faces.clone()]
            .iter_mut()
            .zip(&corrections[faces])
            .for_each(|(level, change)| *level += change);
        Ok(())
    }
}
