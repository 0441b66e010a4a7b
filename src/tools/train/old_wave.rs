//! The network for old waves: ln U over O'Neil's scaled damping rate, A and bounce time.

use ndarray::{Array2, Axis, Ix1, Ix2, stack};

use super::branch::{Target, fit_branch};
use super::monitor::TrainingMonitor;
use super::trunk::Sinusoids;
use crate::Result;
use crate::network::{Network, Warp, output};
use crate::plasma::root_mean_square;
use crate::tools::dataset::{DataSet, Recipe, Split};

// The loss weights are chosen, not fitted. `measure_errors` checks the result on the test runs.

/// Errors have their full weight while U/U0 is above this.
const MIN_ENERGY_FRACTION: f64 = 3e-3;
/// The weight that remains below [`MIN_ENERGY_FRACTION`].
const MIN_WEIGHT: f64 = 0.1;
/// The additional weight at τ = 0. Early times are smooth and must match linear theory; late ones are irregular.
const EARLY_TIME_WEIGHT: f64 = 20.0;

fn read_runs(data: &DataSet, split: Split) -> Result<(Array2<f32>, Array2<f64>)> {
    let inputs = stack![
        Axis(1),
        data.get_array::<Ix1>(split, "scaled_damping_rate")?,
        data.get_array::<Ix1>(split, "amplitude")?
    ];
    Ok((inputs.mapv(|x| x as f32), data.get_array::<Ix2>(split, output::LOG_ENERGY)?.to_owned()))
}

pub fn train_network(recipe: &Recipe, data: &DataSet, monitor: TrainingMonitor) -> Result<Network> {
    let (inputs, curves) = read_runs(data, Split::Training)?;
    let trunk = Sinusoids::new(recipe.problem.t_end(), recipe.network.bandwidth);
    let modes = trunk.fit_modes(&data.times, curves.view(), f64::MAX, recipe.network.rank, true);
    let mut weights = curves.mapv(|y| {
        (MIN_WEIGHT + 1.0 / (1.0 + MIN_ENERGY_FRACTION / y.exp())) / (data.times.len() as f64).sqrt()
    });
    for (mut weights, tau) in weights.columns_mut().into_iter().zip(&data.times) {
        weights *= 1.0 + EARLY_TIME_WEIGHT / (1.0 + tau);
    }
    let target = Target { name: output::LOG_ENERGY, modes, curves, weights, gate: None };
    let (branch, heads) = fit_branch(recipe, &[Warp::Sqrt, Warp::Sqrt], inputs.view(), &[target], monitor)?;
    Ok(Network { branch, trunk: trunk.to_net(), heads })
}

/// Each run's rms error in ln U, while U/U0 is above [`MIN_ENERGY_FRACTION`].
pub fn measure_errors(network: &Network, data: &DataSet, split: Split) -> Result<Vec<f64>> {
    let (inputs, curves) = read_runs(data, split)?;
    let times = Array2::from_shape_fn((data.times.len(), 1), |(j, _)| data.times[j] as f32);
    let predicted = network.evaluate_grid(network.get_head(output::LOG_ENERGY)?, inputs.view(), times.view());
    let rms = |run: usize| {
        let pairs = predicted
            .row(run)
            .into_iter()
            .zip(curves.row(run))
            .filter(|(_, y)| y.exp() > MIN_ENERGY_FRACTION);
        root_mean_square(pairs.map(|(&p, y)| f64::from(p) - y))
    };
    Ok((0..inputs.nrows()).map(rms).collect())
}
