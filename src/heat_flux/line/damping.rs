//! Functions of |σ|, which is the non-local part of the closure: √(DᵀD) on cells and √(DDᵀ) on faces.
//!
//! |σ| = Σ w σ²/(σ² + μ²), and each shift μ is one lane of a tridiagonal solve. Every w is positive, so
//! the approximation is dissipative at every σ, inside its range or not.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::levels::{EVEN, ODD};
use super::medium::Spectrum;
use super::segment::{Communicator, Segment, try_resize};
use super::shifts::APPROXIMATIONS;
use super::simd::{Block, Lanes, RealLanes, sum_lanes, with_simd};
use super::tridiagonal::{Solver, System};
use crate::Result;
use crate::heat_flux::chain::ParityVector;

/// 1/σ ≈ Σ weight/(σ² + shift²) for σ from 1 to `ratio`. The number of terms is a multiple of 8.
pub struct RationalApproximation {
    pub ratio: f64,
    pub terms: &'static [Term],
}

pub struct Term {
    pub shift: f64,
    pub weight: f64,
}

/// The cheapest approximation that spans the spectrum. Past the widest range, the longest waves keep their
/// accuracy and the shortest are damped less.
pub fn select_approximation(Spectrum { min, max }: Spectrum) -> &'static RationalApproximation {
    let [.., widest] = &APPROXIMATIONS;
    APPROXIMATIONS.iter().find(|candidate| min * candidate.ratio >= max).unwrap_or(widest)
}

/// The function of σ to apply.
#[derive(Clone, Copy)]
pub enum DampingFunction {
    /// |σ|.
    Rate,
    /// 1 − (1 − a y)/(1 + (1 − a) y + (½ − a) y²) for y = τ|σ|, which approximates 1 − exp(−y).
    Decay {
        /// a.
        coefficient: f64,
        /// τ for each parity.
        durations: [f64; 2],
    },
}

impl DampingFunction {
    /// The factor on the weight of shift μ: the function's imaginary part at σ = iμ, divided by μ.
    fn compute_weight_factor(self, parity: usize, shift: f64) -> f64 {
        match self {
            Self::Rate => 1.0,
            Self::Decay { coefficient: a, durations } => {
                let square = (durations[parity] * shift).powi(2);
                let quadratic = (0.5 - a) * square;
                durations[parity] * (1.0 - a * quadratic)
                    / ((1.0 - quadratic).powi(2) + (1.0 - a).powi(2) * square)
            }
        }
    }
}

/// D and the levels that it acts on.
pub struct DampingProblem<'a> {
    pub root_mass: &'a [f64],
    pub root_conductance: &'a [f64],
    pub spectrum: Spectrum,
    pub levels: &'a [Block],
    /// The function acts on the component of the levels along one vector for each parity.
    pub directions: [ParityVector; 2],
}

#[derive(Default)]
pub struct Damping {
    solver: Solver<2>,
    /// For each cell and parity, four terms whose sum is the result.
    pub results: Vec<Block>,
}

impl Damping {
    pub fn allocate(&mut self, segment: &Segment) -> Result<()> {
        self.solver.allocate(segment)?;
        try_resize(&mut self.results, segment.get_padded_len())
    }

    /// Fills [`Self::results`]. `is_same_operator` says that D is the previous call's.
    pub fn apply_function(
        &mut self,
        function: DampingFunction,
        problem: &DampingProblem,
        is_same_operator: bool,
        communicator: &mut Communicator,
    ) -> Result<()> {
        let min = problem.spectrum.min;
        let approximation = select_approximation(problem.spectrum);
        let is_same_matrix = is_same_operator && approximation.terms.len() == 8;
        for (pass, terms) in approximation.terms.as_chunks::<8>().0.iter().enumerate() {
            let shifts = terms.each_ref().map(|term| term.shift * min);
            let squares = shifts.map(|shift| shift * shift);
            let [even_weights, odd_weights] = [EVEN, ODD].map(|parity| -> [f64; 8] {
                std::array::from_fn(|lane| {
                    terms[lane].weight * min * function.compute_weight_factor(parity, shifts[lane])
                })
            });
            let even_weight_sum = even_weights.iter().sum();
            let even_weights: [f64; 8] = std::array::from_fn(|lane| even_weights[lane] * squares[lane]);
            with_simd!(|simd| {
                let len = problem.levels.len();
                let mut system = ShiftedSystem {
                    root_mass: &problem.root_mass[..len],
                    root_conductance: &problem.root_conductance[..len],
                    levels: problem.levels,
                    results: &mut self.results[..len],
                    directions: [
                        f64x4::load_array(simd, problem.directions[EVEN]),
                        f64x4::load_array(simd, problem.directions[ODD]),
                    ],
                    squared_shifts: Lanes::load(simd, &Block::from_values(&squares)),
                    even_weights: Lanes::load(simd, &Block::from_values(&even_weights)),
                    odd_weights: Lanes::load(simd, &Block::from_values(&odd_weights)),
                    even_weight_sum,
                    is_first_pass: pass == 0,
                    open_cells: communicator.segment.get_open_cells(),
                };
                self.solver.solve_system(
                    simd,
                    &mut system,
                    problem.root_conductance,
                    is_same_matrix,
                    communicator,
                )
            })?;
        }
        Ok(())
    }
}

/// (DᵀD + μ²) √m x = y for the even component y, and = Dᵀy for the odd one. The results are
/// Σ w (y − μ² √m x) and Σ w D √m x.
struct ShiftedSystem<'a, S: Simd> {
    root_mass: &'a [f64],
    root_conductance: &'a [f64],
    levels: &'a [Block],
    results: &'a mut [Block],
    directions: [f64x4<S>; 2],
    squared_shifts: RealLanes<S>,
    /// w μ².
    even_weights: RealLanes<S>,
    odd_weights: RealLanes<S>,
    /// Σ w.
    even_weight_sum: f64,
    is_first_pass: bool,
    open_cells: [usize; 2],
}

impl<S: Simd> ShiftedSystem<'_, S> {
    /// c times the odd component on a face, in every lane.
    #[inline(always)]
    fn compute_odd_flux(&self, face: usize) -> f64x4<S> {
        sum_lanes(self.get_component_terms(face, ODD)) * self.root_conductance[face]
    }

    /// The terms whose sum is the component of one parity.
    #[inline(always)]
    fn get_component_terms(&self, cell: usize, parity: usize) -> f64x4<S> {
        self.levels[cell].load(self.directions[parity].token(), parity) * self.directions[parity]
    }
}

impl<S: Simd> System<S, false, 2> for ShiftedSystem<'_, S> {
    #[inline(always)]
    fn get_shunt(&self, cell: usize) -> RealLanes<S> {
        self.squared_shifts * self.root_mass[cell].powi(2)
    }

    #[inline(always)]
    fn get_sources(&mut self, cell: usize) -> [[RealLanes<S>; 2]; 2] {
        let source = sum_lanes(self.get_component_terms(cell, EVEN)) * self.root_mass[cell];
        let flux = self.compute_odd_flux(cell);
        let simd = source.token();
        // The odd component continues past an open end. Treating it as 0 there would reflect waves.
        let end_inflow = if self.open_cells.contains(&cell) {
            std::hint::cold_path();
            flux - self.compute_odd_flux(cell - 1)
        } else {
            f64x4::splat(simd, 0.0)
        };

        [
            [Lanes::from_real(source), Lanes::from_real(end_inflow)],
            [Lanes::splat(simd, 0.0), Lanes::from_real(flux)],
        ]
    }

    #[inline(always)]
    fn set_solution(&mut self, cell: usize, own: [RealLanes<S>; 2], next: [RealLanes<S>; 2]) {
        let even = own[EVEN] * self.even_weights;
        let even = self.get_component_terms(cell, EVEN) * self.even_weight_sum
            - (even.0 + even.1) * self.root_mass[cell];
        let odd = (next[ODD] - own[ODD]) * self.odd_weights;
        let odd = (odd.0 + odd.1) * self.root_conductance[cell];
        let terms: RealLanes<S> = Lanes(even, odd);
        let result = &mut self.results[cell];
        *result =
            if self.is_first_pass { terms } else { terms + Lanes::load(even.token(), result) }.to_block();
    }
}
