//! One training, with all that the tables and figures need of it.

use landau::network::ModelFile;
use landau::plasma::relative_error;
use landau::tools::dataset::{DataSet, Recipe, Split};
use landau::tools::train::{TrainingMonitor, train_model};
use landau::{Case, Error, Model, Options, Result};
use ndarray::{Array2, ArrayView1, Axis, Ix1, Ix2};

use super::spline;

/// Training pauses this many times, to measure the losses.
const PAUSE_COUNT: usize = 16;

/// A model's curves beside the kinetic runs of one split.
pub struct SplitPredictions {
    pub temperatures: Vec<f64>,
    /// W by run and time.
    pub kinetic: Array2<f64>,
    pub predicted: Array2<f64>,
}

impl SplitPredictions {
    fn new(model: &Model, data: &DataSet, split: Split) -> Result<Self> {
        let temperatures = data.get_array::<Ix1>(split, "temperature")?.to_vec();
        let kinetic = data.get_array::<Ix2>(split, "field_energy")?.to_owned();
        let cases: Vec<Case> = temperatures.iter().copied().map(Case::at).collect();
        let mut predicted = Array2::zeros(kinetic.dim());
        model.predict_into(
            &cases,
            &data.times,
            predicted.as_slice_mut().expect("a new array is contiguous"),
        )?;
        Ok(Self { temperatures, kinetic, predicted })
    }

    /// Each run's relative L2 error: the paper's equation 9.
    pub fn compute_errors(&self) -> Vec<f64> {
        compute_row_errors(&self.predicted, &self.kinetic)
    }

    /// The mean square error: its equation 10.
    fn compute_loss(&self) -> f64 {
        (&self.predicted - &self.kinetic).mapv(|error| error * error).sum() / self.predicted.len() as f64
    }
}

fn compute_row_errors(predicted: &Array2<f64>, kinetic: &Array2<f64>) -> Vec<f64> {
    let error = |(a, b): (ArrayView1<f64>, ArrayView1<f64>)| relative_error(&a.to_vec(), &b.to_vec());
    predicted.axis_iter(Axis(0)).zip(kinetic.axis_iter(Axis(0))).map(error).collect()
}

pub struct Experiment {
    pub times: Vec<f64>,
    pub training: SplitPredictions,
    pub test: SplitPredictions,
    /// The test errors of a cubic spline over T through the training runs.
    pub spline_errors: Vec<f64>,
    /// The steps at which training paused.
    pub steps: Vec<f64>,
    /// The training and the test loss of the model at each of `steps`. They do not affect training.
    pub losses: [Vec<f64>; 2],
}

impl Experiment {
    pub fn run(recipe: &Recipe, data: DataSet, progress: impl Fn(usize, usize) + Sync) -> Result<Self> {
        let temporary_directory = tempfile::tempdir().map_err(Error::in_file(&std::env::temp_dir()))?;
        let checkpoint = temporary_directory.path().join("checkpoint");
        let step_count = recipe.training.steps;
        let report_progress = |step, _| progress(step, step_count);
        let mut steps = Vec::new();
        let mut losses = [Vec::new(), Vec::new()];
        let mut train_until = |step: usize| -> Result<[SplitPredictions; 2]> {
            let file: ModelFile = train_model(
                recipe,
                &data,
                TrainingMonitor::new(&report_progress, Some(&checkpoint)).stop_after(step),
            )?;
            let model = Model::from_file(file, Options::default())?;
            let predictions = [
                SplitPredictions::new(&model, &data, Split::Training)?,
                SplitPredictions::new(&model, &data, Split::Test)?,
            ];
            steps.push(step as f64);
            losses
                .iter_mut()
                .zip(&predictions)
                .for_each(|(losses, split_predictions)| losses.push(split_predictions.compute_loss()));
            Ok(predictions)
        };
        for pause in 0..PAUSE_COUNT {
            train_until(1 + step_count * pause * pause / (PAUSE_COUNT * PAUSE_COUNT))?;
        }
        let [training, test] = train_until(step_count)?;
        let spline_predictions =
            spline::interpolate_rows(&training.temperatures, training.kinetic.view(), &test.temperatures);
        Ok(Self {
            spline_errors: compute_row_errors(&spline_predictions, &test.kinetic),
            times: data.times,
            training,
            test,
            steps,
            losses,
        })
    }

    /// The numbers of training and test runs.
    pub fn count_runs(&self) -> [usize; 2] {
        [self.training.temperatures.len(), self.test.temperatures.len()]
    }
}
