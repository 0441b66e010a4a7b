//! Cubic-spline tables that are compiled from a network.

pub mod axis;
pub mod bicubic;
mod fit;
pub mod integral;
pub mod stencil;
pub mod tricubic;

use fearless_simd::Simd;

use super::{Head, ModelFile, Network, TableDensities, TableNodes};
use crate::error::require;
use crate::numerics::storage;
use crate::{Error, Result};
use axis::{Axis, NodeDensity, UNIFORM_DENSITY};
use stencil::{Points, Workspace};

/// The maximum difference between a table and its network, relative to the output's scale.
pub const TOLERANCE: f64 = 2e-4;
/// The maximum number of values in one table.
pub const MAX_COEFFICIENTS: f64 = 3.2e7;

/// The table of one output over two branch inputs and time.
pub trait OutputTable: Sized + Sync {
    /// The least-squares spline of `head` on `axes`, which must pass [`check_value_count`].
    fn fit_head(network: &Network, head: &Head, axes: [Axis; 3]) -> Self;

    /// Returns `None` unless the next arrays of `reader` have the sizes that `axes` imply.
    fn read_arrays(reader: &mut storage::ArrayReader, head: &Head, axes: [Axis; 3]) -> Option<Self>;

    #[cfg(feature = "tools")]
    fn write_arrays(&self, writer: &mut storage::ArrayWriter);

    /// Sets `values` to the output at `points`, which must be in the range of the axes.
    fn evaluate<S: Simd, const N: usize>(
        &self,
        simd: S,
        points: Points<N>,
        workspace: &mut Workspace<N>,
        values: &mut [f32; N],
    );

    /// γ at `points`, if this is a table of ln U.
    fn evaluate_rates<S: Simd, const N: usize>(
        &self,
        _simd: S,
        _points: Points<N>,
        _workspace: &mut Workspace<N>,
    ) -> Option<[f32; N]> {
        None
    }
}

/// The network to tabulate. An imported model has only an ONNX graph.
pub fn get_network(file: &ModelFile) -> Result<&Network> {
    file.network.as_ref().ok_or_else(|| {
        Error::Engine(format!("the model `{}` is imported, so it has no tables", file.metadata.name))
    })
}

/// The node count along each axis of the table of output `name`, from the model's metadata.
pub fn get_node_counts<const AXES: usize>(nodes: &TableNodes, name: &str) -> Result<[usize; AXES]> {
    let counts = nodes.get(name).and_then(|counts| <[usize; AXES]>::try_from(&counts[..]).ok());
    counts.filter(|counts| counts.iter().all(|count| (4..=1 << 16).contains(count))).ok_or_else(|| {
        Error::Model(format!(
            "the model's metadata has no valid table for `{name}`: expected {AXES} node counts from 4 to 65536, not {:?}",
            nodes.get(name).map_or(&[][..], Vec::as_slice)
        ))
    })
}

/// The density of nodes along each axis of the table of output `name`. It is uniform if the metadata has none.
pub fn get_node_densities(densities: &TableDensities, name: &str) -> Result<[NodeDensity; 3]> {
    let densities = densities.get(name).copied().unwrap_or([UNIFORM_DENSITY; 3]);
    require!(
        !densities.as_flattened().contains(&0),
        Model,
        "the model's metadata has no valid table for `{name}`: expected positive node densities, not {densities:?}"
    );
    Ok(densities)
}

/// About the number of values in the largest array that fitting `head` on these `node_counts` needs.
pub fn count_values(head: &Head, node_counts: [usize; 3]) -> f64 {
    let [nk, na, nt] = node_counts.map(|count| count as f64 + 2.0);
    let rank = head.trunk.output_count() as f64;
    (nk * na * nt.max(rank)).max(nt * head.trunk.input_count() as f64)
}

/// Fails if building the table of output `name` needs more than [`MAX_COEFFICIENTS`] values.
pub fn check_value_count(name: &str, value_count: f64) -> Result<()> {
    require!(
        value_count <= MAX_COEFFICIENTS,
        Limit,
        "the table of `{name}` needs {value_count:.1e} values, over the limit of {MAX_COEFFICIENTS:e} values"
    );
    Ok(())
}

/// Fails if the table of output `name` has an `error` above [`TOLERANCE`].
pub fn check_error(name: &str, error: f64) -> Result<()> {
    require!(
        error <= TOLERANCE,
        Model,
        "the table of `{name}` differs from its network by {error:.1e}, over the tolerance of {TOLERANCE:e}"
    );
    Ok(())
}
