//! Symmetric 3 × 3 tensors, stored as xx, xy, xz, yy, yz, zz.

pub const COMPONENT_COUNT: usize = 6;
pub type Tensor<T = f64> = [T; COMPONENT_COUNT];

/// The row and column of each component.
pub const COMPONENT_AXES: Tensor<(usize, usize)> = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)];
/// The component at each row and column.
pub const COMPONENT_INDICES: [[usize; 3]; 3] = [[0, 1, 2], [1, 3, 4], [2, 4, 5]];

/// Whether `component` changes sign in a reflection of the axis `direction`.
pub fn is_odd(component: usize, direction: usize) -> bool {
    let (row, column) = COMPONENT_AXES[component];
    (row == direction) != (column == direction)
}

#[inline(always)]
pub fn compute_trace(tensor: Tensor) -> f64 {
    tensor[0] + tensor[3] + tensor[5]
}

/// `base + factor × increment`.
#[inline(always)]
pub fn add_scaled(mut base: Tensor, factor: f64, increment: Tensor) -> Tensor {
    for component in 0..COMPONENT_COUNT {
        base[component] += factor * increment[component];
    }
    base
}

/// A tensor P as L D Lᵀ, which stays accurate at anisotropies where a determinant would cancel.
pub struct Factorization {
    /// The entries yx, zx and zy of the unit triangular L.
    factors: [f64; 3],
    /// The diagonal of D⁻¹.
    inverse_pivots: [f64; 3],
}

impl Factorization {
    #[inline(always)]
    pub fn new([xx, xy, xz, yy, yz, zz]: Tensor) -> Self {
        let inverse_x = 1.0 / xx;
        let factor_yx = xy * inverse_x;
        let factor_zx = xz * inverse_x;
        let inverse_y = 1.0 / (yy - factor_yx * xy);
        let reduced_yz = yz - factor_yx * xz;
        let factor_zy = reduced_yz * inverse_y;
        let inverse_z = 1.0 / (zz - factor_zx * xz - factor_zy * reduced_yz);
        Self { factors: [factor_yx, factor_zx, factor_zy], inverse_pivots: [inverse_x, inverse_y, inverse_z] }
    }

    /// tr P⁻¹, or infinity unless P is positive definite. Its reciprocal is concave in P, and from 1/3 to 1
    /// times the smallest eigenvalue.
    #[inline(always)]
    pub fn compute_inverse_trace(&self) -> f64 {
        let [factor_yx, factor_zx, factor_zy] = self.factors;
        let [inverse_x, inverse_y, inverse_z] = self.inverse_pivots;
        let corner = factor_yx * factor_zy - factor_zx;
        let trace = inverse_x
            + (1.0 + factor_yx * factor_yx) * inverse_y
            + (1.0 + factor_zy * factor_zy + corner * corner) * inverse_z;
        if (inverse_x > 0.0) & (inverse_y > 0.0) & (inverse_z > 0.0) { trace } else { f64::INFINITY }
    }

    /// tr (P⁻¹ ΔP)². Its square root bounds the relative change of the pressure in every direction.
    #[inline(always)]
    pub fn compute_squared_relative_change(&self, [xx, xy, xz, yy, yz, zz]: Tensor) -> f64 {
        let [factor_yx, factor_zx, factor_zy] = self.factors;
        let [inverse_x, inverse_y, inverse_z] = self.inverse_pivots;
        // The entries of L⁻¹ ΔP L⁻ᵀ, by eliminating x and then y.
        let reduced_xy = xy - factor_yx * xx;
        let partial_xz = xz - factor_zx * xx;
        let reduced_yy = yy - factor_yx * (xy + reduced_xy);
        let partial_yz = yz - factor_zx * xy - factor_yx * partial_xz;
        let reduced_xz = partial_xz - factor_zy * reduced_xy;
        let reduced_yz = partial_yz - factor_zy * reduced_yy;
        let reduced_zz = zz - factor_zx * (xz + partial_xz) - factor_zy * (partial_yz + reduced_yz);
        let diagonal =
            (xx * inverse_x).powi(2) + (reduced_yy * inverse_y).powi(2) + (reduced_zz * inverse_z).powi(2);
        let off_diagonal = reduced_xy.powi(2) * inverse_x * inverse_y
            + (reduced_xz.powi(2) * inverse_x + reduced_yz.powi(2) * inverse_y) * inverse_z;
        diagonal + 2.0 * off_diagonal
    }
}

/// See [`Factorization::compute_inverse_trace`].
#[inline(always)]
pub fn compute_inverse_trace(tensor: Tensor) -> f64 {
    Factorization::new(tensor).compute_inverse_trace()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_change_matches_the_eigenvalues() {
        // P = A Aᵀ and ΔP = A diag(eigenvalues) Aᵀ, so P⁻¹ ΔP has these eigenvalues.
        let matrix = [[1.0, 0.3, -2.0], [0.5, 4.0, 0.1], [-0.7, 0.2, 0.9]];
        let build_tensor = |eigenvalues: [f64; 3]| {
            COMPONENT_AXES.map(|(row, column)| {
                (0..3).map(|index| matrix[row][index] * eigenvalues[index] * matrix[column][index]).sum()
            })
        };
        let actual = Factorization::new(build_tensor([1.0; 3]))
            .compute_squared_relative_change(build_tensor([0.1, -0.2, 0.4]));
        assert!((actual - 0.21).abs() < 1e-12, "{actual}");
    }
}
