//! The network for the paper's cases: W over T and t.

mod dense;
mod scaling;

use ndarray::{Axis, Ix1, Ix2};

use super::branch::{Target, compute_relative_weights, fit_branch};
use super::monitor::TrainingMonitor;
use super::trunk::Sinusoids;
use crate::Result;
use crate::network::{Network, Warp, output};
use crate::tools::dataset::{DataSet, Recipe, Split, Trunk};

pub fn train_network(recipe: &Recipe, data: &DataSet, monitor: TrainingMonitor) -> Result<Network> {
    let inputs =
        data.get_array::<Ix1>(Split::Training, "temperature")?.mapv(|x| x as f32).insert_axis(Axis(1));
    let curves = data.get_array::<Ix2>(Split::Training, "field_energy")?.to_owned();
    if recipe.network.trunk != Trunk::Sinusoidal {
        return dense::train_network(recipe, inputs.view(), &data.times, curves.view(), monitor);
    }
    let weights = compute_relative_weights(curves.view());
    let trunk = Sinusoids::new(recipe.problem.t_end(), recipe.network.bandwidth);
    let modes =
        trunk.fit_modes(&data.times, (&curves * &weights).view(), f64::MAX, recipe.network.rank, false);
    let target = Target { name: output::FIELD_ENERGY, modes, curves, weights, gate: None };
    let (branch, heads) = fit_branch(recipe, &[Warp::Log], inputs.view(), &[target], monitor)?;
    Ok(Network { branch, trunk: trunk.to_net(), heads })
}
