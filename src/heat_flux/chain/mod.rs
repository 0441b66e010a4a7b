//! Passive tails that stand for the Hermite moments above a host's last one.
//!
//! A host holds L levels of a Hermite chain: 3 for (n, u, T) along the gradient, 2 for shear and 1 for
//! T⊥. Call the last of them h₀. For a wavenumber k and thermal speed s, h₀ and the tail h₁…h₇ obey
//!
//! ∂t h = −s (i k A + |k| B) h.
//!
//! A is symmetric and tridiagonal with a zero diagonal. B = e eᵀ + o oᵀ, where e is nonzero on even
//! levels only and o on odd levels only. So |h|² never grows, whatever the tail is coupled to.
//! `support/programs/fit_chains.rs` fits A and B to the kinetic response.

#[rustfmt::skip]
mod fitted;

pub use fitted::{LONGITUDINAL, PERPENDICULAR, SHEAR};

/// The number of levels of one parity.
pub const PARITY_LEVEL_COUNT: usize = 4;
/// The number of levels: the host's last one, and the tail.
pub const LEVEL_COUNT: usize = 2 * PARITY_LEVEL_COUNT;

/// One value for each level of one parity: (h₀, h₂, h₄, h₆) or (h₁, h₃, h₅, h₇).
pub type ParityVector = [f64; PARITY_LEVEL_COUNT];

/// One fitted tail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chain {
    /// L, the number of levels that the host holds.
    pub host_level_count: usize,
    /// The entries of A: `couplings[j]` couples levels j and j + 1. The first is √L.
    pub couplings: [f64; LEVEL_COUNT - 1],
    /// e, on the even levels. It is 0 on h₀, so B conserves energy.
    pub even_damping: ParityVector,
    /// o, on the odd levels. It is 0 on h₁, so the heat flux keeps its exact moment equation.
    pub odd_damping: ParityVector,
    /// The largest |eigenvalue| of A − iB, with or without the host's other levels.
    pub max_speed: f64,
    /// The positive eigenvalues of A in descending order: the singular values of its odd-by-even block.
    pub mode_speeds: ParityVector,
    /// For each mode, the a of (1 + a y)/(1 − (1 − a) y + (½ − a) y²), which stands for exp y in a split
    /// step. a = 1/3 is third-order accurate. A lower a damps more of what a long step cannot resolve.
    pub step_coefficients: ParityVector,
    /// The a of the same function, for the step of B. Towards 1/2 it cancels the error of the splitting.
    pub decay_coefficient: f64,
    /// The right singular vectors of that block: `even_modes[mode][level]`.
    pub even_modes: [ParityVector; PARITY_LEVEL_COUNT],
    /// Its left singular vectors: `odd_modes[mode][level]`.
    pub odd_modes: [ParityVector; PARITY_LEVEL_COUNT],
}

impl Chain {
    /// |e|² and |o|², the nonzero eigenvalues of B.
    pub fn compute_damping_strengths(&self) -> [f64; 2] {
        [self.even_damping, self.odd_damping].map(|vector| vector.iter().map(|value| value * value).sum())
    }

    /// The real matrix G for which ∂t h = |k| s G h, once the odd levels are multiplied by i sign(k).
    pub fn build_generator(&self) -> [[f64; LEVEL_COUNT]; LEVEL_COUNT] {
        std::array::from_fn(|row| {
            let (damping, sign) =
                if row % 2 == 0 { (&self.even_damping, -1.0) } else { (&self.odd_damping, 1.0) };
            std::array::from_fn(|column| match row.abs_diff(column) {
                1 => sign * self.couplings[row.min(column)],
                distance if distance % 2 == 0 => -damping[row / 2] * damping[column / 2],
                _ => 0.0,
            })
        })
    }
}
