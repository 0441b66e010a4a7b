//! The extension module `landau._landau`. It converts arguments and results, and holds no physics.

#![warn(clippy::undocumented_unsafe_blocks)]

mod aliasing;
mod all_gather;
mod arguments;
mod call;
mod cells;
mod dispersion;
mod kinetic;
mod line;
mod model;
mod tensor;
mod tensor_step;

#[pyo3::pymodule]
mod _landau {
    #[pymodule_export]
    use super::dispersion::find_landau_root;

    #[pymodule_export]
    use super::kinetic::Case;

    #[pymodule_export]
    use super::model::Model;

    #[pymodule_export]
    use super::line::LineClosure;

    #[pymodule_export]
    use super::tensor::TensorClosure;

    #[pymodule_export]
    use super::tensor_step::TensorStep;

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's convention")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
