//! The rates of a three-moment fluid that the tail's network closes, and their reverse-mode derivative.

use super::adjoint::{BranchAdjoint, Forward, add_transposed_product};
use super::lanes::RunLanes;
use super::operators::{Circulant, FieldSolver, Potentials, Stencil};
use super::run::Run;
use crate::network::tail::{
    ABSORBER_COUNT, Branch, FIELD_COUNT, FIXED_COUNT, Fields, Gradients, TailWeights, Trunk,
    multiply_by_parity,
};

/// δn, u and δs come before the fields.
pub const MOMENT_COUNT: usize = 3;
/// The unknowns of one cell.
pub type Cell<V> = [V; MOMENT_COUNT + FIELD_COUNT];

#[inline(always)]
fn get_fields<V>(cell: &Cell<V>) -> &Fields<V> {
    cell.last_chunk().expect("a cell ends with its fields")
}

/// Returns n, u, s and their [`Gradients`].
#[inline(always)]
fn compute_primitives<V: RunLanes>(cell: &Cell<V>, slope: &Cell<V>) -> ([V; 3], Gradients<V>) {
    let one = cell[0].create_constant(1.0);
    let (n, s) = (one + cell[0], one + cell[2]);
    ([n, cell[1], s], Gradients { density: slope[0] / n, velocity: slope[1] / s, speed: slope[2] / s })
}

/// One evaluation of the rates, with what its derivative needs.
#[derive(Clone)]
pub struct Stage<V> {
    pub cells: Vec<Cell<V>>,
    slopes: Vec<Cell<V>>,
    branches: Vec<Branch<V>>,
    /// Their `losses` include the absorbers' term.
    trunks: Vec<Trunk<V>>,
    transformed_outflows: Vec<[V; ABSORBER_COUNT]>,
    potentials: Potentials<V>,
}

impl<V: RunLanes> Stage<V> {
    #[inline(always)]
    pub fn new(zero: V, cell_count: usize) -> Self {
        Self {
            cells: vec![[zero; _]; cell_count],
            slopes: vec![[zero; _]; cell_count],
            branches: vec![Branch::new(zero); cell_count],
            trunks: vec![Trunk::new(zero); cell_count],
            transformed_outflows: vec![[zero; _]; cell_count],
            potentials: [vec![zero; cell_count], vec![zero; cell_count]],
        }
    }
}

/// The operators and work arrays of one batch.
pub struct Fluid<'a, V: RunLanes> {
    weights: &'a TailWeights<V::Scalar>,
    derivative: Stencil<V, true>,
    hilbert: Circulant<V>,
    field_solver: FieldSolver<V>,
    /// The input and output of an operator on one quantity.
    lines: [Vec<V>; 2],
    outflow_adjoints: Vec<[V; ABSORBER_COUNT]>,
    branch_adjoints: Vec<BranchAdjoint<V>>,
    slope_adjoints: [Vec<Cell<V>>; 2],
}

impl<'a, V: RunLanes> Fluid<'a, V> {
    #[inline(always)]
    pub fn new(zero: V, weights: &'a TailWeights<V::Scalar>, runs: &[&Run]) -> Self {
        let cell_count = runs[0].cell_count;
        Self {
            weights,
            derivative: Stencil::create_derivative(zero, runs),
            hilbert: Circulant::new(zero, cell_count, true, |_, harmonic| f64::from(harmonic > 0)),
            field_solver: FieldSolver::new(zero, runs),
            lines: [vec![zero; cell_count], vec![zero; cell_count]],
            outflow_adjoints: vec![[zero; _]; cell_count],
            branch_adjoints: vec![BranchAdjoint::new(zero); cell_count],
            slope_adjoints: [vec![[zero; _]; cell_count], vec![[zero; _]; cell_count]],
        }
    }

    /// The self-consistent acceleration for the δn of `get_density(cell)`.
    #[inline(always)]
    pub fn compute_acceleration(
        &mut self,
        stage: &mut Stage<V>,
        get_density: impl Fn(&Stage<V>, usize) -> V,
    ) -> &[V] {
        let [density, acceleration] = &mut self.lines;
        for (cell, density) in density.iter_mut().enumerate() {
            *density = get_density(stage, cell);
        }
        self.field_solver.solve(density, &mut stage.potentials, acceleration);
        acceleration
    }

    /// The adjoint of δn for that of the acceleration, which `stage` must have last computed.
    #[inline(always)]
    pub fn propagate_acceleration(&mut self, stage: &Stage<V>, get_adjoint: impl Fn(usize) -> V) -> &[V] {
        let [acceleration, density] = &mut self.lines;
        for (cell, acceleration) in acceleration.iter_mut().enumerate() {
            *acceleration = get_adjoint(cell);
        }
        self.field_solver.propagate_adjoint(&stage.potentials, acceleration, density);
        density
    }

    #[inline(always)]
    fn apply_hilbert(
        hilbert: &Circulant<V>,
        [input, output]: &mut [Vec<V>; 2],
        cells: &mut [[V; ABSORBER_COUNT]],
    ) {
        for absorber in 0..ABSORBER_COUNT {
            for (input, cell) in input.iter_mut().zip(&*cells) {
                *input = cell[absorber];
            }
            hilbert.apply(input, output);
            for (output, cell) in output.iter().zip(&mut *cells) {
                cell[absorber] = *output;
            }
        }
    }

    /// Sets `rates` to ∂t of `stage.cells`, under the external acceleration `drive`.
    #[inline(always)]
    pub fn compute_rates(&mut self, stage: &mut Stage<V>, drive: &[V], rates: &mut [Cell<V>]) {
        let weights = self.weights;
        self.derivative.apply(&stage.cells, &mut stage.slopes);
        for (index, (cell, slope)) in stage.cells.iter().zip(&stage.slopes).enumerate() {
            let (branch, trunk) = (&mut stage.branches[index], &mut stage.trunks[index]);
            branch.update(weights, get_fields(cell));
            trunk.update(
                weights,
                get_fields(cell),
                get_fields(slope),
                branch,
                compute_primitives(cell, slope).1,
            );
            stage.transformed_outflows[index] = trunk.outflows;
        }
        Self::apply_hilbert(&self.hilbert, &mut self.lines, &mut stage.transformed_outflows);
        let acceleration = self.compute_acceleration(stage, |stage, cell| stage.cells[cell][0]);
        for (index, rate) in rates.iter_mut().enumerate() {
            let slope = &stage.slopes[index];
            let ([n, u, s], gradients) = compute_primitives(&stage.cells[index], slope);
            let Trunk { losses, heating, .. } = &mut stage.trunks[index];
            let outflows = &stage.transformed_outflows[index];
            add_transposed_product::<V, 0, _>(&weights.absorbers, outflows, &mut losses[FIXED_COUNT..]);
            let force = gradients.density + gradients.speed + gradients.speed;
            rate[0] = -(u * slope[0] + n * slope[1]);
            rate[1] = acceleration[index] + drive[index] - u * slope[1] - s * s * force;
            rate[2] = -(u * slope[2] + s * (slope[1] + s * *heating));
            for field in 0..FIELD_COUNT {
                rate[MOMENT_COUNT + field] = -(u * slope[MOMENT_COUNT + field] + s * losses[field]);
            }
        }
    }

    /// Sets `cell_adjoints` from the adjoints of the rates of `stage`, and adds to the weights' `gradient`.
    #[inline(always)]
    pub fn propagate_adjoint(
        &mut self,
        stage: &Stage<V>,
        rate_adjoints: &[Cell<V>],
        cell_adjoints: &mut [Cell<V>],
        gradient: &mut TailWeights<V>,
    ) {
        let weights = self.weights;
        for (index, outflows) in self.outflow_adjoints.iter_mut().enumerate() {
            multiply_by_parity::<V, 0, _>(
                &weights.absorbers,
                &get_fields(&rate_adjoints[index])[FIXED_COUNT..],
                outflows,
            );
            // The sign of the rate cancels that of the transform's transpose.
            for outflow in outflows {
                *outflow += *outflow * stage.cells[index][2];
            }
        }
        Self::apply_hilbert(&self.hilbert, &mut self.lines, &mut self.outflow_adjoints);
        self.propagate_acceleration(stage, |cell| rate_adjoints[cell][1]);
        let [slope_adjoints, derivative_adjoints] = &mut self.slope_adjoints;
        for (index, (rate, adjoint)) in rate_adjoints.iter().zip(&mut *cell_adjoints).enumerate() {
            let (cell, slope, trunk) = (&stage.cells[index], &stage.slopes[index], &stage.trunks[index]);
            let ([n, u, s], gradients) = compute_primitives(cell, slope);
            let [mut velocity, mut speed] = [n.create_constant(0.0); 2];
            for (&rate, &slope) in rate.iter().zip(slope) {
                velocity -= rate * slope;
            }
            let mut losses = *get_fields(rate);
            for (adjoint, &loss) in losses.iter_mut().zip(&trunk.losses) {
                speed -= *adjoint * loss;
                *adjoint = -s * *adjoint;
            }
            for (absorber, row) in gradient.absorbers.iter_mut().enumerate() {
                let outflow = stage.transformed_outflows[index][absorber];
                for (column, value) in row.iter_mut().enumerate() {
                    *value += outflow * losses[FIXED_COUNT + 2 * column + absorber % 2];
                }
            }
            let forward = Forward {
                weights,
                fields: get_fields(cell),
                gradients,
                branch: &stage.branches[index],
                trunk,
            };
            let (outflows, branch) = (&self.outflow_adjoints[index], &mut self.branch_adjoints[index]);
            let inputs = forward.propagate_adjoint(&losses, outflows, -rate[2] * s * s, branch, gradient);

            let force = -rate[1] * s * s;
            let density_gradient = (inputs.gradients.density + force) / n;
            let velocity_gradient = inputs.gradients.velocity / s;
            let speed_gradient = (inputs.gradients.speed + force + force) / s;
            adjoint[0] = self.lines[1][index] - rate[0] * slope[1] - density_gradient * gradients.density;
            adjoint[1] = velocity;
            adjoint[2] = speed
                - rate[1] * (s + s) * (gradients.density + gradients.speed + gradients.speed)
                - rate[2] * (slope[1] + (s + s) * trunk.heating)
                - (speed_gradient * gradients.speed + velocity_gradient * gradients.velocity);
            adjoint[MOMENT_COUNT..].copy_from_slice(&inputs.fields[..FIELD_COUNT]);
            let slope_adjoint = &mut slope_adjoints[index];
            slope_adjoint[0] = density_gradient;
            slope_adjoint[1] = velocity_gradient - rate[0] * n - rate[2] * s;
            slope_adjoint[2] = speed_gradient;
            slope_adjoint[MOMENT_COUNT..].copy_from_slice(&inputs.field_gradients);
            for (slope_adjoint, &rate) in slope_adjoint.iter_mut().zip(rate) {
                *slope_adjoint -= u * rate;
            }
        }
        BranchAdjoint::add_matrix_gradients(&self.branch_adjoints, &stage.branches, gradient);
        self.derivative.apply(slope_adjoints, derivative_adjoints);
        for (adjoint, &term) in
            cell_adjoints.as_flattened_mut().iter_mut().zip(derivative_adjoints.as_flattened())
        {
            *adjoint -= term;
        }
    }
}
