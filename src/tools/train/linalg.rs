//! nalgebra's decompositions, on ndarray's arrays.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, ArrayView2, Axis};

fn to_matrix(array: ArrayView2<f64>) -> DMatrix<f64> {
    DMatrix::from_fn(array.nrows(), array.ncols(), |i, j| array[[i, j]])
}

fn to_array(matrix: &DMatrix<f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |position| matrix[position])
}

/// The eigenvalues of a symmetric matrix in descending order, and its eigenvectors as columns.
pub fn decompose_symmetric(symmetric: ArrayView2<f64>) -> (Array1<f64>, Array2<f64>) {
    let decomposition = to_matrix(symmetric).symmetric_eigen();
    let mut order: Vec<usize> = (0..symmetric.nrows()).collect();
    order.sort_by(|&a, &b| decomposition.eigenvalues[b].total_cmp(&decomposition.eigenvalues[a]));
    (
        order.iter().map(|&i| decomposition.eigenvalues[i]).collect(),
        to_array(&decomposition.eigenvectors).select(Axis(1), &order),
    )
}

/// The x for which `matrix`·x = `vector`, unless the symmetric `matrix` is not positive definite.
pub fn solve_positive_definite(matrix: ArrayView2<f64>, vector: &Array1<f64>) -> Option<Array1<f64>> {
    let solution = to_matrix(matrix).cholesky()?.solve(&to_matrix(vector.view().insert_axis(Axis(1))));
    Some(solution.iter().copied().collect())
}

/// The W for which `features`·W has orthonormal columns. Singular values below `cutoff` times the
/// largest are dropped, which bounds the weights of any fit made through W.
pub fn compute_whitening(features: ArrayView2<f64>, cutoff: f64) -> Array2<f64> {
    let (values, vectors) = decompose_symmetric(features.t().dot(&features).view());
    let rank = values.iter().take_while(|&&value| value > cutoff * cutoff * values[0]).count();
    Array2::from_shape_fn((vectors.nrows(), rank), |(i, j)| vectors[[i, j]] / values[j].sqrt())
}

/// The X that minimises ‖`features`·X − `targets`‖, within the directions that [`compute_whitening`] keeps.
pub fn solve_least_squares(features: ArrayView2<f64>, targets: ArrayView2<f64>, cutoff: f64) -> Array2<f64> {
    let whitening = compute_whitening(features, cutoff);
    whitening.dot(&features.dot(&whitening).t().dot(&targets))
}
