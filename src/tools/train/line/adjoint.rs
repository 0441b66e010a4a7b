//! The reverse-mode derivative of the tail's network in one cell. Names are those of the forward pass, and
//! hold the derivative of the loss with respect to that value.

use crate::network::tail::{
    ABSORBER_COUNT, Branch, FEATURE_COUNT, FIELD_COUNT, FIXED_COUNT, FREE_COUNT, Fields, Gradients,
    HEAT_FLUX_FACTOR, RANK, TailWeights, Trunk, multiply_by_speed,
};
use crate::numerics::real::Real;

/// One cell's forward pass.
pub struct Forward<'a, V: Real> {
    pub weights: &'a TailWeights<V::Scalar>,
    pub fields: &'a Fields<V>,
    pub gradients: Gradients<V>,
    pub branch: &'a Branch<V>,
    pub trunk: &'a Trunk<V>,
}

/// The adjoints of the outputs of the branch's matrices.
#[derive(Clone, Copy)]
pub struct BranchAdjoint<V> {
    kick: [V; FREE_COUNT],
    dissipation: [V; FREE_COUNT],
    projections: [V; RANK],
}

/// The adjoints of the network's inputs.
pub struct InputAdjoint<V> {
    /// h, and then the gated projections.
    pub fields: [V; FIELD_COUNT + RANK],
    pub field_gradients: Fields<V>,
    pub gradients: Gradients<V>,
}

/// Adds the product of `inputs` and the transpose of a matrix of `multiply_by_parity`.
#[inline(always)]
pub fn add_transposed_product<V: Real, const PARITY: usize, const N: usize>(
    rows: &[[V::Scalar; N]],
    inputs: &[V],
    outputs: &mut [V],
) {
    for parity in 0..2 {
        let mut sums = [inputs[0].create_constant(0.0); N];
        for (rows, inputs) in rows.as_chunks::<2>().0.iter().zip(inputs.as_chunks::<2>().0) {
            for column in 0..N {
                sums[column] += inputs[parity] * rows[parity][column];
            }
        }
        for column in 0..N {
            outputs[2 * column + (parity + PARITY) % 2] += sums[column];
        }
    }
}

/// Adds the outer products of each cell's `get_output(row)` and the inputs that the row reads.
#[inline(always)]
fn add_outer_products<V: Real, const PARITY: usize, const N: usize>(
    gradient: &mut [[V; N]],
    adjoints: &[BranchAdjoint<V>],
    branches: &[Branch<V>],
    get_outputs: impl Fn(&BranchAdjoint<V>) -> &[V],
) {
    for (row, gradient) in gradient.iter_mut().enumerate() {
        let mut sums = *gradient;
        for (adjoint, branch) in adjoints.iter().zip(branches) {
            let output = get_outputs(adjoint)[row];
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum += output * branch.kick_inputs[2 * column + (row + PARITY) % 2];
            }
        }
        *gradient = sums;
    }
}

impl<V: Real> BranchAdjoint<V> {
    #[inline(always)]
    pub fn new(zero: V) -> Self {
        Self { kick: [zero; _], dissipation: [zero; _], projections: [zero; _] }
    }

    /// Adds the gradients of the branch's matrices. Summing over all cells at once keeps them in registers.
    #[inline(always)]
    pub fn add_matrix_gradients(adjoints: &[Self], branches: &[Branch<V>], gradient: &mut TailWeights<V>) {
        add_outer_products::<V, 1, _>(&mut gradient.kick, adjoints, branches, |cell| &cell.kick);
        add_outer_products::<V, 0, _>(&mut gradient.damping, adjoints, branches, |cell| &cell.dissipation);
        add_outer_products::<V, 0, _>(&mut gradient.projection, adjoints, branches, |cell| &cell.projections);
    }
}

impl<V: Real> Forward<'_, V> {
    /// Propagates the adjoints of the trunk's `losses`, `outflows` and `heating` to the inputs, to `branch`,
    /// and to the `gradient` of every weight outside the branch's matrices.
    #[inline(always)]
    pub fn propagate_adjoint(
        &self,
        losses: &Fields<V>,
        outflows: &[V; ABSORBER_COUNT],
        mut heating: V,
        branch: &mut BranchAdjoint<V>,
        gradient: &mut TailWeights<V>,
    ) -> InputAdjoint<V> {
        let &Self { weights, fields: h, gradients: Gradients { density, velocity, speed }, trunk, .. } = self;
        let d = &self.branch.kick;
        let zero = density.create_constant(0.0);
        let force_value = density + speed + speed;

        let mut slopes = [zero; FIELD_COUNT];
        add_transposed_product::<V, 0, _>(&weights.absorbers, outflows, &mut slopes[FIXED_COUNT..]);
        for (absorber, row) in gradient.absorbers.iter_mut().enumerate() {
            for (column, value) in row.iter_mut().enumerate() {
                *value += outflows[absorber] * trunk.slopes[2 * column + absorber % 2];
            }
        }
        let mut flux = multiply_by_speed(weights, losses);
        for field in 0..FIELD_COUNT {
            flux[field] += slopes[field];
        }
        for (index, value) in gradient.couplings.iter_mut().enumerate() {
            let (lower, upper) = (index + 1, index + 2);
            *value += losses[lower] * trunk.flux[upper] + losses[upper] * trunk.flux[lower]
                - speed * (flux[lower] * d[upper] + flux[upper] * d[lower]);
        }

        let speed_times_flux = multiply_by_speed(weights, &flux);
        let [mut force, mut growth, mut frame_change, mut compression, mut magnitude] = [zero; 5];
        let mut kick = [zero; FIELD_COUNT];
        let mut fields = [zero; FIELD_COUNT + RANK];
        for field in 0..FIELD_COUNT {
            force += losses[field] * d[field];
            growth += flux[field] * h[field];
            frame_change -= slopes[field] * d[field];
            heating += losses[field] * h[field] + flux[field] * d[field];
            compression -= speed_times_flux[field] * d[field];
            kick[field] = force_value * losses[field] + trunk.heating * flux[field]
                - speed * speed_times_flux[field]
                - (trunk.heating + velocity) * slopes[field];
            fields[field] = trunk.heating * losses[field] + (density - speed) * flux[field];
        }
        for index in 0..FREE_COUNT {
            magnitude += losses[FIXED_COUNT + index] * self.branch.dissipation[index];
            branch.dissipation[index] = losses[FIXED_COUNT + index] * trunk.magnitude;
        }
        let mut norm_terms = [force_value, speed, trunk.heating];
        for (index, term) in norm_terms.iter_mut().enumerate() {
            let scaled = magnitude / trunk.magnitude * *term * weights.gradient_norm[index];
            gradient.gradient_norm[index] += scaled * *term;
            *term = scaled * weights.gradient_norm[index];
        }
        let heating = (heating + frame_change + norm_terms[2]) * zero.create_constant(0.5 * HEAT_FLUX_FACTOR);
        let force = force + norm_terms[0] + heating * h[0];
        flux[0] += heating;
        fields[0] += heating * (force_value + speed) - kick[1] - kick[1];
        branch.kick.copy_from_slice(&kick[FIXED_COUNT..]);
        self.propagate_branch_adjoint(branch, &mut fields, gradient);

        let source = losses[0] * zero.create_constant(HEAT_FLUX_FACTOR);
        let gradients = Gradients {
            density: force + growth,
            velocity: frame_change,
            speed: force + force - growth + compression + source + norm_terms[1] + heating * h[0],
        };
        InputAdjoint { fields, field_gradients: flux, gradients }
    }

    #[inline(always)]
    fn propagate_branch_adjoint(
        &self,
        adjoint: &mut BranchAdjoint<V>,
        fields: &mut [V; FIELD_COUNT + RANK],
        gradient: &mut TailWeights<V>,
    ) {
        let &Self { weights, fields: h, branch, .. } = self;
        add_transposed_product::<V, 1, _>(&weights.kick, &adjoint.kick, fields);
        add_transposed_product::<V, 0, _>(&weights.damping, &adjoint.dissipation, fields);
        let mut features = [h[0].create_constant(0.0); FEATURE_COUNT];
        for term in 0..RANK {
            adjoint.projections[term] = fields[FIELD_COUNT + term] * branch.gates[term];
            let gate = fields[FIELD_COUNT + term] * branch.projections[term];
            for feature in 0..FEATURE_COUNT {
                features[feature] += gate * weights.mixing[term][feature];
                gradient.mixing[term][feature] += gate * branch.features[feature];
            }
        }
        add_transposed_product::<V, 0, _>(&weights.projection, &adjoint.projections, fields);
        for index in 0..FREE_COUNT {
            fields[FIXED_COUNT + index] += adjoint.dissipation[index] * branch.limits[index];
            let limit = adjoint.dissipation[index] * h[FIXED_COUNT + index];
            for feature in 0..FEATURE_COUNT {
                features[feature] += limit * weights.limiter[index][feature];
                gradient.limiter[index][feature] += limit * branch.features[feature];
            }
        }
        for feature in 0..FEATURE_COUNT {
            let complement = h[0].create_constant(1.0) - branch.features[feature];
            let twice_norm = features[feature] * (complement + complement) * complement;
            for field in 0..FIELD_COUNT {
                let scaled = twice_norm * h[field] * weights.scales[feature][field];
                fields[field] += scaled * weights.scales[feature][field];
                gradient.scales[feature][field] += scaled * h[field];
            }
        }
    }
}
