//! Advection of the tail by the flow.
//!
//! The state is scaled by √m, so by continuity it obeys ∂t h + u ∂x h + ½ (∂x u) h = 0 on equal cells.
//! That operator is skew-symmetric, and so is its fourth-order difference here. A symmetric fourth
//! difference then makes the scheme third-order upwind, so that advection never increases |h|².

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::levels::{EVEN, ODD, TAIL_MASK, clear_end_face, fill_ghost_levels};
use super::medium::Fluid;
use super::segment::{Communicator, GHOST_COUNT, LOWER, Segment, UPPER, try_resize};
use super::simd::{Block, Loader, compute_max, get_vector_starts, get_window, map_vectors, with_simd};
use crate::Result;

/// The most Runge-Kutta steps in one call of [`Advection::advance_levels`].
const MAX_STEP_COUNT: f64 = 6.0;
/// The stencil reaches two points to each side.
const STENCIL_LEN: usize = 5;

/// The stencils of four consecutive points, by parity, neighbour and point.
type StencilGroup = [[[f64; 4]; STENCIL_LEN]; 2];

#[derive(Default)]
pub struct Advection {
    /// 1/√Δx of cells and of faces.
    inverse_root_widths: [Vec<f64>; 2],
    face_velocity: Vec<f64>,
    /// The last group ends at the last cell, so it may overlap the one before it.
    stencils: Vec<StencilGroup>,
    /// A bound on the operator's norm over all ranks.
    pub max_rate: f64,
    /// Whether the flow enters the segment at each end.
    pub is_inflow: [bool; 2],
}

impl Advection {
    pub fn allocate(&mut self, segment: &Segment, fluid: &Fluid) -> Result<()> {
        for array in self.inverse_root_widths.iter_mut().chain([&mut self.face_velocity]) {
            try_resize(array, segment.get_padded_len())?;
        }
        try_resize(&mut self.stencils, segment.cell_count.div_ceil(4))?;
        self.update_widths(fluid, segment.get_cells());
        Ok(())
    }

    fn update_widths(&mut self, Fluid { widths, .. }: &Fluid, cells: std::ops::Range<usize>) {
        let [cell_weights, face_weights] = &mut self.inverse_root_widths;
        with_simd!(|simd| map_vectors!(simd, cells.clone(), |at| {
            cell_weights = at.load(widths).sqrt().recip();
            face_weights = ((at.load(widths) + at.load_offset(widths, 1)) * 0.5).sqrt().recip();
        }));
    }

    pub fn update_stencils(&mut self, fluid: &Fluid, communicator: &mut Communicator) -> Result<()> {
        let segment = communicator.segment;
        let face_count = segment.get_padded_len() - 1;
        // The ghost cells' widths come from other ranks, so they are unknown at allocation.
        self.update_widths(fluid, 0..4);
        self.update_widths(fluid, face_count - 4..face_count);
        let Self { inverse_root_widths: [cell_weights, face_weights], face_velocity, stencils, .. } = self;
        let velocity = fluid.velocity.as_slice();
        let max_rates = with_simd!(|simd| {
            map_vectors!(simd, 0..face_count, |at| {
                face_velocity = (at.load(velocity) + at.load_offset(velocity, 1)) * 0.5;
            });
            let mut max_rates = f64x4::splat(simd, 0.0);
            for (group, index) in stencils.iter_mut().zip(get_vector_starts(segment.get_cells())) {
                // Fixed windows make every later bounds check constant.
                let velocity = get_window::<_, 8>(velocity, index - 2);
                let face_velocity = get_window::<_, 8>(face_velocity, index - 2);
                let cell_weights = get_window::<_, 8>(cell_weights, index - 2);
                let face_weights = get_window::<_, 8>(face_weights, index - 2);
                let at = Loader { simd, index: 2 };
                let around_cells = [at.load_offset(face_velocity, -1), at.load(face_velocity)];
                let around_faces = [at.load(velocity), at.load_offset(velocity, 1)];
                let cell_rates = build_stencils(at, velocity, around_cells, cell_weights, &mut group[EVEN]);
                let face_rates =
                    build_stencils(at, face_velocity, around_faces, face_weights, &mut group[ODD]);
                max_rates = max_rates.max(cell_rates.max(face_rates));
            }
            max_rates.to_array()
        });
        let mut max_rate = [compute_max(&max_rates)];
        communicator.reduce_values(&mut [], &mut max_rate)?;
        [self.max_rate] = max_rate;
        self.is_inflow =
            [velocity[segment.get_end_cell(LOWER)] > 0.0, velocity[segment.get_end_cell(UPPER)] < 0.0];
        Ok(())
    }

    /// The advection rates of the even and odd levels at `cell`, level 0 included.
    #[inline(always)]
    pub fn compute_rates<S: Simd>(
        &self,
        simd: S,
        segment: &Segment,
        levels: &[Block],
        cell: usize,
    ) -> [f64x4<S>; 2] {
        let point = cell - GHOST_COUNT;
        let lane = point - (point & !3).min(segment.cell_count - 4);
        let group = &self.stencils[point / 4];
        let window = get_window::<_, STENCIL_LEN>(levels, cell - 2);
        [apply_stencil(simd, group, lane, window, EVEN), apply_stencil(simd, group, lane, window, ODD)]
    }

    /// Whether [`Self::advance_levels`] stops short of `duration`.
    pub fn is_limited(&self, duration: f64) -> bool {
        duration * self.max_rate > MAX_STEP_COUNT
    }

    /// Advects the tail by third-order Runge-Kutta steps, which are contractions while step × norm ≤ 1.
    pub fn advance_levels(
        &self,
        duration: f64,
        levels: &mut [Block],
        [first_stage, second_stage]: &mut [Vec<Block>; 2],
        communicator: &mut Communicator,
    ) -> Result<()> {
        let segment = communicator.segment;
        let scaled_duration = (duration * self.max_rate).min(MAX_STEP_COUNT);
        let step_count = scaled_duration.ceil();
        let step = scaled_duration / (step_count * self.max_rate);
        for _ in 0..step_count as usize {
            fill_ghost_levels(communicator, self.is_inflow, levels)?;
            self.add_rates(&segment, step / 3.0, levels, Some(levels), first_stage);
            fill_ghost_levels(communicator, self.is_inflow, first_stage)?;
            self.add_rates(&segment, step / 2.0, first_stage, Some(levels), second_stage);
            fill_ghost_levels(communicator, self.is_inflow, second_stage)?;
            self.add_rates(&segment, step, second_stage, None, levels);
        }
        clear_end_face(&segment, levels);
        Ok(())
    }

    /// Sets `output` to `base`, or to itself, plus `step` times the rates of `stage`.
    fn add_rates(
        &self,
        segment: &Segment,
        step: f64,
        stage: &[Block],
        base: Option<&[Block]>,
        output: &mut [Block],
    ) {
        with_simd!(|simd| {
            let even_step = f64x4::load_array(simd, TAIL_MASK) * step;
            for cell in segment.get_cells() {
                let [even_rate, odd_rate] = self.compute_rates(simd, segment, stage, cell);
                let start = base.map_or(&output[cell], |base| &base[cell]);
                let even = start.load(simd, EVEN) + even_rate * even_step;
                let odd = start.load(simd, ODD) + odd_rate * step;
                output[cell].store(EVEN, even);
                output[cell].store(ODD, odd);
            }
        });
    }
}

#[inline(always)]
fn apply_stencil<S: Simd>(
    simd: S,
    group: &StencilGroup,
    lane: usize,
    window: &[Block],
    parity: usize,
) -> f64x4<S> {
    let mut rate = window[0].load(simd, parity) * group[parity][0][lane % 4];
    for neighbour in 1..STENCIL_LEN {
        rate += window[neighbour].load(simd, parity) * group[parity][neighbour][lane % 4];
    }
    rate
}

/// Builds the stencils of four points, from u at the points and halfway to their neighbours.
/// Returns the larger of each point's absolute row and column sums.
#[inline(always)]
fn build_stencils<S: Simd>(
    at: Loader<S>,
    velocity: &[f64],
    [lower_midpoint, upper_midpoint]: [f64x4<S>; 2],
    weights: &[f64],
    stencils: &mut [[f64; 4]; STENCIL_LEN],
) -> f64x4<S> {
    let lower = at.load_offset(velocity, -1) * (1.0 / 12.0);
    let centre = at.load(velocity).abs() * (1.0 / 12.0);
    let upper = at.load_offset(velocity, 1) * (1.0 / 12.0);
    let zero = f64x4::splat(at.simd, 0.0);
    let skew = [-lower, lower_midpoint * (2.0 / 3.0), zero, upper_midpoint * (-2.0 / 3.0), upper];
    let symmetric = [
        -lower.abs(),
        (lower.abs() + centre) * 2.0,
        -(lower.abs() + centre * 4.0 + upper.abs()),
        (centre + upper.abs()) * 2.0,
        -upper.abs(),
    ];
    let mut row_sum = zero;
    let mut column_sum = zero;
    for neighbour in 0..STENCIL_LEN {
        let weight = at.load(weights) * at.load_offset(weights, neighbour as isize - 2);
        let coefficient = (symmetric[neighbour] + skew[neighbour]) * weight;
        stencils[neighbour] = coefficient.to_array();
        row_sum += coefficient.abs();
        column_sum += (symmetric[neighbour] - skew[neighbour]).abs() * weight;
    }
    row_sum.max(column_sum)
}
