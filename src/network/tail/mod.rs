//! The line closure's DeepONet: the rates of a distribution's shape, from that shape and the fluid's gradients.
//!
//! In the local frame w = (v − u)/s the electric field drops out of Vlasov's equation. With the shape's departure
//! from a Maxwellian expanded in the fields h, which stand for the levels 3, 4, … of orthogonal polynomials in w,
//!
//! ```text
//! (∂t + u ∂x) h = −s [A v + (N + 2S) d + Q h + √6 S e₀ + |G| E + Fᵀ H F (v − (Q + U) d)]
//! v = ∂x h + (N − S) h + Q d − S A d        Q = √1.5 (∂x h₀ + (N + 3S) h₀)        q = √6 h₀ p s
//! ```
//!
//! N, U and S are ∂x ln ρ, ∂x u/s and ∂x ln s, |G| is a norm of them, and H is the Hilbert transform in x. A stands
//! for w, and F absorbs filaments that the fields cannot resolve. The branch gives d(h), which stands for ∂h/∂w,
//! and a dissipation E(h). The trunk is the rest, which is homogeneous of degree 1 in the gradients.
//!
//! No weight joins fields in a way that a mirror would change. The equation is hyperbolic for any d, apart from
//! the term in E, and its linear part is passive for any A and F.

mod graph;
mod weights;

pub(crate) use graph::{build_graph, read_weights};
pub use weights::{TailMatrices, TailWeights, WEIGHT_COUNT};

use crate::numerics::real::Real;

/// The number of fields. Those at even indices are odd in w.
pub const FIELD_COUNT: usize = 24;
/// The first fields keep their exact moment equations, so they have no weights.
pub const FIXED_COUNT: usize = 2;
/// The number of other fields.
pub const FREE_COUNT: usize = FIELD_COUNT - FIXED_COUNT;
/// The rows of F, half for each parity.
pub const ABSORBER_COUNT: usize = 4;
/// The number of norms of h on which the branch depends.
pub const FEATURE_COUNT: usize = 3;
/// The number of nonlinear terms in d.
pub const RANK: usize = 4;
/// q/(p s h₀), which is √6.
pub const HEAT_FLUX_FACTOR: f64 = 2.449_489_742_783_178;
/// Keeps the derivative of |G| finite where the gradients vanish.
pub(crate) const MIN_SQUARED_MAGNITUDE: f64 = 1e-30;

/// One value for each field.
pub type Fields<V> = [V; FIELD_COUNT];

/// N, U and S.
#[derive(Clone, Copy)]
pub struct Gradients<V> {
    /// ∂x ln ρ.
    pub density: V,
    /// ∂x u/s.
    pub velocity: V,
    /// ∂x ln s.
    pub speed: V,
}

/// Multiplies `inputs` by a matrix whose row `i` reads the indices of parity `i + PARITY`.
#[inline(always)]
pub(crate) fn multiply_by_parity<V: Real, const PARITY: usize, const N: usize>(
    rows: &[[V::Scalar; N]],
    inputs: &[V],
    outputs: &mut [V],
) {
    let inputs = &inputs[..2 * N];
    for (rows, outputs) in rows.as_chunks::<2>().0.iter().zip(outputs.as_chunks_mut::<2>().0) {
        // Four sums hide the latency of the additions.
        let mut sums = [
            [inputs[PARITY] * rows[0][0], inputs[1 - PARITY] * rows[1][0]],
            [inputs[2 + PARITY] * rows[0][1], inputs[3 - PARITY] * rows[1][1]],
        ];
        for column in 2..N {
            sums[column % 2][0] += inputs[2 * column + PARITY] * rows[0][column];
            sums[column % 2][1] += inputs[2 * column + 1 - PARITY] * rows[1][column];
        }
        *outputs = [sums[0][0] + sums[1][0], sums[0][1] + sums[1][1]];
    }
}

/// A x. The first coupling is the exact √4.
#[inline(always)]
pub(crate) fn multiply_by_speed<V: Real>(weights: &TailWeights<V::Scalar>, x: &Fields<V>) -> Fields<V> {
    let couplings = &weights.couplings;
    let mut product = *x;
    product[0] = x[1] + x[1];
    product[1] = x[0] + x[0] + x[2] * couplings[0];
    for field in 2..FIELD_COUNT - 1 {
        product[field] = x[field - 1] * couplings[field - 2] + x[field + 1] * couplings[field - 1];
    }
    product[FIELD_COUNT - 1] = x[FIELD_COUNT - 2] * couplings[FREE_COUNT - 1];
    product
}

/// The functions of h alone, with the intermediate values that the trainer differentiates through.
#[derive(Clone, Copy)]
pub(crate) struct Branch<V> {
    /// z/(1 + z) for each weighted sum of squares z.
    pub features: [V; FEATURE_COUNT],
    pub projections: [V; RANK],
    pub gates: [V; RANK],
    /// h, and then each projection times its gate.
    pub kick_inputs: [V; FIELD_COUNT + RANK],
    /// d.
    pub kick: Fields<V>,
    /// The rate of the nonlinear part of E.
    pub limits: [V; FREE_COUNT],
    /// E.
    pub dissipation: [V; FREE_COUNT],
}

#[inline(always)]
fn compute_dot_product<V: Real>(features: &[V; FEATURE_COUNT], row: &[V::Scalar; FEATURE_COUNT]) -> V {
    let mut sum = features[0] * row[0];
    for feature in 1..FEATURE_COUNT {
        sum += features[feature] * row[feature];
    }
    sum
}

impl<V: Real> Branch<V> {
    #[inline(always)]
    pub fn new(zero: V) -> Self {
        Self {
            features: [zero; _],
            projections: [zero; _],
            gates: [zero; _],
            kick_inputs: [zero; _],
            kick: [zero; _],
            limits: [zero; _],
            dissipation: [zero; _],
        }
    }

    #[inline(always)]
    pub fn update(&mut self, weights: &TailWeights<V::Scalar>, h: &Fields<V>) {
        let zero = h[0].create_constant(0.0);
        let mut norms = [zero; FEATURE_COUNT];
        for (field, &value) in h.iter().enumerate() {
            for (norm, scales) in norms.iter_mut().zip(&weights.scales) {
                *norm += (value * scales[field]) * (value * scales[field]);
            }
        }
        for (feature, norm) in self.features.iter_mut().zip(norms) {
            *feature = norm / (zero.create_constant(1.0) + norm);
        }
        self.kick_inputs[..FIELD_COUNT].copy_from_slice(h);
        multiply_by_parity::<V, 0, _>(&weights.projection, h, &mut self.projections);
        for term in 0..RANK {
            self.gates[term] = compute_dot_product(&self.features, &weights.mixing[term]);
            self.kick_inputs[FIELD_COUNT + term] = self.gates[term] * self.projections[term];
        }
        self.kick[1] = -(h[0] + h[0]);
        multiply_by_parity::<V, 1, _>(&weights.kick, &self.kick_inputs, &mut self.kick[FIXED_COUNT..]);
        multiply_by_parity::<V, 0, _>(&weights.damping, h, &mut self.dissipation);
        for field in 0..FREE_COUNT {
            self.limits[field] = compute_dot_product(&self.features, &weights.limiter[field]);
            self.dissipation[field] += self.limits[field] * h[FIXED_COUNT + field];
        }
    }
}

/// The terms that hold gradients.
#[derive(Clone, Copy)]
pub(crate) struct Trunk<V> {
    /// Q.
    pub heating: V,
    /// |G|.
    pub magnitude: V,
    /// v.
    pub flux: Fields<V>,
    /// v − (Q + U) d: the gradient of the whole distribution, in a fixed frame.
    pub slopes: [V; FREE_COUNT],
    /// F times the slopes.
    pub outflows: [V; ABSORBER_COUNT],
    /// The bracket of the equation, without the absorbers' term.
    pub losses: Fields<V>,
}

impl<V: Real> Trunk<V> {
    #[inline(always)]
    pub fn new(zero: V) -> Self {
        Self {
            heating: zero,
            magnitude: zero,
            flux: [zero; _],
            slopes: [zero; _],
            outflows: [zero; _],
            losses: [zero; _],
        }
    }

    #[inline(always)]
    pub fn update(
        &mut self,
        weights: &TailWeights<V::Scalar>,
        h: &Fields<V>,
        h_gradient: &Fields<V>,
        Branch { kick, dissipation, .. }: &Branch<V>,
        Gradients { density, velocity, speed }: Gradients<V>,
    ) {
        let force = density + speed + speed;
        let heating =
            (h_gradient[0] + h[0] * (force + speed)) * force.create_constant(0.5 * HEAT_FLUX_FACTOR);
        let mut squared_magnitude = force.create_constant(MIN_SQUARED_MAGNITUDE);
        for (gradient, &weight) in [force, speed, heating].into_iter().zip(&weights.gradient_norm) {
            squared_magnitude += (gradient * weight) * (gradient * weight);
        }
        let magnitude = squared_magnitude.compute_sqrt();
        let compression = multiply_by_speed(weights, kick);
        for field in 0..FIELD_COUNT {
            self.flux[field] = h_gradient[field] + (density - speed) * h[field] + heating * kick[field]
                - speed * compression[field];
        }
        let streaming = multiply_by_speed(weights, &self.flux);
        for field in 0..FIELD_COUNT {
            self.losses[field] = streaming[field] + force * kick[field] + heating * h[field];
        }
        self.losses[0] += speed * force.create_constant(HEAT_FLUX_FACTOR);
        for (index, field) in (FIXED_COUNT..FIELD_COUNT).enumerate() {
            self.losses[field] += magnitude * dissipation[index];
            self.slopes[index] = self.flux[field] - (heating + velocity) * kick[field];
        }
        multiply_by_parity::<V, 0, _>(&weights.absorbers, &self.slopes, &mut self.outflows);
        self.heating = heating;
        self.magnitude = magnitude;
    }
}
