//! A network's errors on the runs of a data set.

use ndarray::{Array2, Axis, Ix1, Ix2, s};

use super::wave::WaveRuns;
use crate::network::{Family, ModelFile, Network, WaveFamily, output};
use crate::plasma::{Root, relative_error};
use crate::tools::dataset::{DataSet, Envelope, Split};
use crate::{Error, Result};

/// One kind of error, for each run of a split.
pub struct RunErrors {
    /// What is measured.
    pub name: &'static str,
    /// By run.
    pub values: Vec<f64>,
}

impl RunErrors {
    /// The errors in W, then those in [`Envelope::QUANTITIES`] unless `envelope_errors` is empty.
    pub(crate) fn from_runs(energy_errors: Vec<f64>, envelope_errors: &[[f64; 3]]) -> Vec<Self> {
        let mut errors = vec![Self { name: "W", values: energy_errors }];
        if !envelope_errors.is_empty() {
            for (index, name) in Envelope::QUANTITIES.into_iter().enumerate() {
                errors.push(Self { name, values: envelope_errors.iter().map(|run| run[index]).collect() });
            }
        }
        errors
    }
}

/// The errors of `model` on a split. The first is the relative L2 error of W, if it has a W.
pub fn measure_errors(model: &ModelFile, data: &DataSet, split: Split) -> Result<Vec<RunErrors>> {
    let network =
        model.network.as_ref().ok_or_else(|| Error::Model("the model was not trained by landau".into()));
    if data.count_runs(split) == 0 {
        return Ok(Vec::new());
    }
    let values = match &model.metadata.problem {
        Family::Wave(family) => return measure_wave_errors(network?, family, data, split),
        Family::OldWave(_) => {
            return Ok(vec![RunErrors {
                name: "ln U (rms)",
                values: super::old_wave::measure_errors(network?, data, split)?,
            }]);
        }
        Family::Spectrum(_) => super::spectrum::measure_errors(model, data, split)?,
        Family::Line(_) => super::line::measure_errors(model, data, split)?,
        Family::Temperature(_) => {
            let inputs = data.get_array::<Ix1>(split, "temperature")?.to_owned().insert_axis(Axis(1));
            let predicted = predict_curves(network?, output::FIELD_ENERGY, &inputs, &data.times)?;
            compute_row_errors(&predicted, &data.get_array::<Ix2>(split, "field_energy")?.to_owned())
        }
    };
    Ok(RunErrors::from_runs(values, &[]))
}

fn predict_curves(network: &Network, name: &str, inputs: &Array2<f64>, times: &[f64]) -> Result<Array2<f64>> {
    let times = Array2::from_shape_fn((times.len(), 1), |(j, _)| times[j] as f32);
    Ok(network
        .evaluate_grid(network.get_head(name)?, inputs.mapv(|x| x as f32).view(), times.view())
        .mapv(f64::from))
}

fn compute_row_errors(predicted: &Array2<f64>, reference: &Array2<f64>) -> Vec<f64> {
    predicted
        .outer_iter()
        .zip(reference.outer_iter())
        .map(|(a, b)| relative_error(&a.to_vec(), &b.to_vec()))
        .collect()
}

fn measure_wave_errors(
    network: &Network,
    family: &WaveFamily,
    data: &DataSet,
    split: Split,
) -> Result<Vec<RunErrors>> {
    let runs = WaveRuns::new(family, data, split)?;
    let times = &data.times[..data.times.partition_point(|&t| t <= family.t_end + 1e-9)];
    let predicted = |name| predict_curves(network, name, &runs.inputs, times);
    let log_energy = predicted(output::LOG_ENERGY_SHIFT)?;
    let damping_rate = predicted(output::DAMPING_RATE_SHIFT)?;
    let frequency = predicted(output::FREQUENCY_SHIFT)?;
    let measure_run = |(run, envelope): (usize, &Envelope)| {
        let shifts: Vec<_> = (0..times.len())
            .map(|j| [&log_energy, &damping_rate, &frequency].map(|shift| shift[[run, j]]))
            .collect();
        envelope.measure_errors(Root::from_wavenumber(runs.inputs[[run, 0]]), data.times[1], &shifts)
    };
    let envelope_errors: Vec<_> = runs.envelopes.iter().enumerate().map(measure_run).collect();
    let energy = runs.energy.slice(s![.., ..times.len()]).to_owned();
    Ok(RunErrors::from_runs(
        compute_row_errors(&predicted(output::FIELD_ENERGY_RATIO)?, &energy),
        &envelope_errors,
    ))
}
