//! The Hilbert transform H = −∂x/|∂x| on a line, which tells the absorbers which way a filament moves.
//!
//! 1/|∂x| is the rational approximation of [`damping`](super::super::damping), on the cells' geometry alone.
//! One solve transforms two rows: the first is even about a wall, and the second odd.

use fearless_simd::prelude::*;

use super::super::damping::select_approximation;
use super::super::medium::Spectrum;
use super::super::segment::{Communicator, Segment, try_resize};
use super::super::simd::{
    Block, Lanes, RealLanes, compute_min, compute_sum, map_vectors, sum_lanes, with_simd,
};
use super::super::tridiagonal::{Solver, System};
use crate::Result;

#[derive(Default)]
pub struct HilbertTransform {
    solver: Solver<2>,
    /// 1/√(distance) across each face, and 0 at the ends of the line.
    root_conductance: Vec<f64>,
    /// Bounds on the line's wavenumbers.
    spectrum: Spectrum,
    /// A closure's geometry is constant, so the factors serve later calls too.
    has_factors: bool,
    /// The first row's transform on faces.
    face_results: Vec<f64>,
    cell_results: Vec<f64>,
}

impl HilbertTransform {
    pub fn allocate(&mut self, segment: &Segment) -> Result<()> {
        self.solver.allocate(segment)?;
        [&mut self.root_conductance, &mut self.face_results, &mut self.cell_results]
            .into_iter()
            .try_for_each(|array| try_resize(array, segment.get_padded_len()))
    }

    /// Derives the operator from `widths`, ghost cells included.
    pub fn update_geometry(&mut self, widths: &[f64], communicator: &mut Communicator) -> Result<()> {
        let segment = communicator.segment;
        if !self.has_factors {
            with_simd!(|simd| map_vectors!(simd, segment.get_faces(), |at| {
                self.root_conductance = ((at.load(widths) + at.load_offset(widths, 1)) * 0.5).sqrt().recip();
            }));
            segment.find_line_ends().for_each(|end| self.root_conductance[segment.get_end_face(end)] = 0.0);
        }
        // Another rank's workspace may be new, so every call makes this exchange.
        let widths = &widths[segment.get_cells()];
        let mut length = [compute_sum(widths)];
        let mut max_wavenumber = [2.0 / compute_min(widths)];
        communicator.reduce_values(&mut length, &mut max_wavenumber)?;
        self.spectrum = Spectrum { min: length[0].recip(), max: max_wavenumber[0] };
        Ok(())
    }

    /// Replaces each of `rows`, whose ghost cells are filled, by its transform in the segment's cells.
    pub fn transform_rows(
        &mut self,
        widths: &[f64],
        [even_row, odd_row]: [&mut [f64]; 2],
        communicator: &mut Communicator,
    ) -> Result<()> {
        let segment = communicator.segment;
        let min = self.spectrum.min;
        let passes = select_approximation(self.spectrum).terms.as_chunks::<8>().0;
        self.face_results.fill(0.0);
        self.cell_results.fill(0.0);
        for terms in passes {
            let squared_shifts = Block::from_values(&terms.each_ref().map(|term| (term.shift * min).powi(2)));
            let weights = Block::from_values(&terms.each_ref().map(|term| term.weight * min));
            with_simd!(|simd| {
                let len = widths.len();
                let mut system = HilbertSystem {
                    widths,
                    root_conductance: &self.root_conductance[..len],
                    inputs: [&even_row[..len], &odd_row[..len]],
                    face_results: &mut self.face_results[..len],
                    cell_results: &mut self.cell_results[..len],
                    squared_shifts: Lanes::load(simd, &squared_shifts),
                    weights: Lanes::load(simd, &weights),
                };
                let roots = &self.root_conductance;
                self.solver.solve_system(simd, &mut system, roots, self.has_factors, communicator)
            })?;
            self.has_factors = passes.len() == 1;
        }
        communicator.fill_ghost_cells(&mut [&mut self.face_results])?;
        segment.find_line_ends().for_each(|end| self.face_results[segment.get_end_face(end)] = 0.0);
        with_simd!(|simd| map_vectors!(simd, segment.get_cells(), |at| {
            even_row = (at.load_offset(&self.face_results, -1) + at.load(&self.face_results)) * 0.5;
        }));
        odd_row[segment.get_cells()].copy_from_slice(&self.cell_results[segment.get_cells()]);
        Ok(())
    }
}

/// (μ² − ∂x²) x = y for the even row, whose transform is −Σ w ∂x x. For the odd row the right-hand side is
/// −∂x y, and the transform is Σ w x.
struct HilbertSystem<'a, S: Simd> {
    widths: &'a [f64],
    root_conductance: &'a [f64],
    inputs: [&'a [f64]; 2],
    face_results: &'a mut [f64],
    cell_results: &'a mut [f64],
    squared_shifts: RealLanes<S>,
    weights: RealLanes<S>,
}

impl<S: Simd> HilbertSystem<'_, S> {
    #[inline(always)]
    fn sum_shifts(&self, values: RealLanes<S>) -> f64 {
        let terms = values * self.weights;
        sum_lanes(terms.0 + terms.1)[0]
    }
}

impl<S: Simd> System<S, false, 2> for HilbertSystem<'_, S> {
    #[inline(always)]
    fn get_shunt(&self, cell: usize) -> RealLanes<S> {
        self.squared_shifts * self.widths[cell]
    }

    #[inline(always)]
    fn get_sources(&mut self, cell: usize) -> [[RealLanes<S>; 2]; 2] {
        let [even_row, odd_row] = self.inputs;
        let simd = self.weights.0.token();
        let weight = if self.root_conductance[cell] > 0.0 { 0.5 } else { 0.0 };
        let zero = Lanes::splat(simd, 0.0);
        [
            [Lanes::splat(simd, even_row[cell] * self.widths[cell]), zero],
            [zero, Lanes::splat(simd, weight * (odd_row[cell] + odd_row[cell + 1]))],
        ]
    }

    #[inline(always)]
    fn set_solution(&mut self, cell: usize, own: [RealLanes<S>; 2], next: [RealLanes<S>; 2]) {
        self.face_results[cell] += self.sum_shifts(own[0] - next[0]) * self.root_conductance[cell].powi(2);
        self.cell_results[cell] += self.sum_shifts(own[1]);
    }
}
