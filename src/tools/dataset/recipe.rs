//! Recipes: the TOML files that say which runs to make and which network to fit to them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Split;
use crate::error::require;
use crate::network::{Activation, Family};
use crate::plasma::family::validate_bounds;
use crate::tools::kinetic::Accuracy;
use crate::{Error, Result};

/// The maximum number of runs in one split.
const MAX_RUNS: usize = 100_000;
/// The maximum number of values of W in a whole data set, all of which the trainer holds in memory.
const MAX_SAMPLES: f64 = 5e7;
/// The maximum of weights × runs in one step. The gradients of all its chunks are in memory together.
const MAX_STEP_SIZE: f64 = 2e10;
const MAX_RECIPE_BYTES: u64 = 1 << 20;

/// Everything that rebuilds a model. The keys are described in `docs/training.md`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The model's name.
    pub name: String,
    /// The worst error that `landau check` accepts.
    pub tolerance: f64,
    /// The problem and its ranges.
    pub problem: Family,
    /// The kinetic runs.
    pub data: DataRecipe,
    /// The network's shape.
    #[serde(default)]
    pub network: NetworkRecipe,
    /// The optimiser.
    #[serde(default)]
    pub training: TrainingRecipe,
    /// The text that this was read from.
    #[serde(skip)]
    pub text: String,
}

/// The kinetic runs of a recipe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DataRecipe {
    /// Seeds the sampling of the runs.
    #[serde(default)]
    pub seed: u64,
    /// Runs that the network is fitted to.
    pub training_runs: usize,
    /// Runs for tuning hyperparameters.
    #[serde(default)]
    pub validation_runs: usize,
    /// Runs that only measure the finished model.
    pub test_runs: usize,
    /// The time between stored samples.
    pub output_step: f64,
    /// The solver's tolerance.
    pub tolerance: f64,
    /// The solver's tolerance on ln W, for waves that decay far.
    pub tail_tolerance: Option<f64>,
}

/// The shape of a recipe's network.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct NetworkRecipe {
    /// Hidden layers in the branch, and in a dense trunk.
    pub depth: usize,
    /// Units in each.
    pub width: usize,
    /// Their activation.
    pub activation: Activation,
    /// The number of terms in the sum of branch times trunk.
    pub rank: usize,
    /// The kind of trunk.
    pub trunk: Trunk,
    /// The highest frequency of a sinusoidal trunk, or the steepest initial slope of a scaled dense one, in ω_p.
    pub bandwidth: f64,
}

/// The kinds of trunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trunk {
    /// One layer of sinusoids, whose last layer is solved for before the branch is trained.
    Sinusoidal,
    /// The paper's: the same shape as the branch, and trained with it.
    Dense,
    /// The same network, trained on scaled T, t and W from first layers that span their inputs' ranges.
    ScaledDense,
}

/// The optimiser of a recipe.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct TrainingRecipe {
    /// Seeds the initial weights and the batches.
    pub seed: u64,
    /// The method.
    pub optimiser: OptimiserKind,
    /// The number of steps.
    pub steps: usize,
    /// Runs in each step; by default, all.
    pub batch: Option<usize>,
    /// Times in each step of a dense trunk; by default, all.
    pub time_batch: Option<usize>,
    /// The peak learning rate.
    pub learning_rate: f64,
    /// The learning rate at the last step.
    pub final_learning_rate: f64,
}

/// The optimisers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OptimiserKind {
    /// Adam, with an exponential decay of the learning rate.
    Adam,
    /// Adam in the eigenbasis of each layer's gradient covariances, with a cosine decay.
    Soap,
    /// The gradient times the inverse of the runs' gradient covariance, with a linear decay. Only `line` takes it.
    NaturalGradient,
}

impl Default for NetworkRecipe {
    fn default() -> Self {
        Self {
            depth: 3,
            width: 48,
            activation: Activation::Tanh,
            rank: 32,
            trunk: Trunk::Sinusoidal,
            bandwidth: 10.0,
        }
    }
}

impl Default for TrainingRecipe {
    fn default() -> Self {
        Self {
            seed: 0,
            optimiser: OptimiserKind::Soap,
            steps: 3000,
            batch: None,
            time_batch: None,
            learning_rate: 3e-3,
            final_learning_rate: 1e-6,
        }
    }
}

impl DataRecipe {
    /// The number of runs in a split.
    pub fn count_runs(&self, split: Split) -> usize {
        match split {
            Split::Training => self.training_runs,
            Split::Validation => self.validation_runs,
            Split::Test => self.test_runs,
        }
    }

    /// The solver's tolerances.
    pub fn accuracy(&self) -> Accuracy {
        Accuracy { tolerance: self.tolerance, tail_tolerance: self.tail_tolerance }
    }
}

impl Recipe {
    /// Reads and checks a recipe file.
    pub fn open(path: &Path) -> Result<Self> {
        let byte_count = std::fs::metadata(path).map_err(Error::in_file(path))?.len();
        require!(
            byte_count <= MAX_RECIPE_BYTES,
            Limit,
            "{}: a recipe is at most 1 MiB, not {byte_count} bytes",
            path.display()
        );
        Self::parse(&std::fs::read_to_string(path).map_err(Error::in_file(path))?)
            .map_err(Error::in_file(path))
    }

    /// Reads and checks a recipe's text.
    pub fn parse(text: &str) -> Result<Self> {
        let recipe: Self = toml::from_str(text).map_err(|error| {
            // serde quotes the unknown word, then those that it expected.
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let unknown = quoted.next().filter(|_| error.message().starts_with("unknown"));
            let hint = unknown.map(|word| crate::tools::text::suggest_name(word, quoted)).unwrap_or_default();
            Error::Input(format!("{}{hint}", error.to_string().trim_end()))
        })?;
        recipe.validate()?;
        Ok(Self { text: text.into(), ..recipe })
    }

    fn validate(&self) -> Result<()> {
        let Self { data, network, training, .. } = self;
        self.problem.validate()?;
        let counts = [
            ("training_runs", data.training_runs, 4, MAX_RUNS),
            ("validation_runs", data.validation_runs, 0, MAX_RUNS),
            ("test_runs", data.test_runs, 1, MAX_RUNS),
            ("depth", network.depth, 1, 16),
            ("width", network.width, 2, 1024),
            ("rank", network.rank, 1, 512),
            ("steps", training.steps, 1, 100_000_000),
            ("batch", training.batch.unwrap_or(1), 1, MAX_RUNS),
            ("time_batch", training.time_batch.unwrap_or(1), 1, 1_000_000),
        ];
        for (key, value, low, high) in counts {
            validate_bounds(key, value as f64, low as f64, high as f64)?;
        }
        validate_bounds("tolerance", self.tolerance, 1e-9, 100.0)?;
        validate_bounds("data.tolerance", data.tolerance, 1e-11, 0.1)?;
        validate_bounds("tail_tolerance", data.tail_tolerance.unwrap_or(1.0), 1e-4, 10.0)?;
        validate_bounds("output_step", data.output_step, 1e-4, 1.0)?;
        if network.trunk != Trunk::Dense && !matches!(self.problem, Family::Spectrum(_) | Family::Line(_)) {
            validate_bounds("bandwidth", network.bandwidth, 0.1, 2000.0 / self.problem.t_end())?;
        }
        validate_bounds("learning_rate", training.learning_rate, 1e-9, 1.0)?;
        validate_bounds("final_learning_rate", training.final_learning_rate, 1e-12, training.learning_rate)?;
        let is_line = matches!(self.problem, Family::Line(_));
        require!(
            is_line == (training.optimiser == OptimiserKind::NaturalGradient),
            Input,
            "`optimiser` = \"natural-gradient\" and `kind` = \"line\" need each other"
        );
        if is_line {
            require!(
                *network == NetworkRecipe::default(),
                Input,
                "`kind` = \"line\" has a fixed network: remove [network]"
            );
            let interval_count = self.problem.t_end() / data.output_step;
            require!(
                (interval_count - interval_count.round()).abs() < 1e-9,
                Input,
                "`t_end` must be a multiple of `output_step` = {}",
                data.output_step
            );
        }
        let runs: usize = Split::ALL.iter().map(|&split| data.count_runs(split)).sum();
        let values_per_sample = if is_line { super::line::SAMPLE_LEN as f64 } else { 1.0 };
        let samples = values_per_sample * runs as f64 * self.problem.t_end() / data.output_step;
        require!(
            samples <= MAX_SAMPLES,
            Limit,
            "{samples:.1e} samples (runs × output steps) are over the limit of {MAX_SAMPLES:e}"
        );
        let batch = training.batch.unwrap_or(MAX_RUNS).min(data.training_runs);
        let step_size = (network.depth * network.width * network.width) as f64 * batch as f64;
        require!(
            step_size <= MAX_STEP_SIZE,
            Limit,
            "depth × width² × batch is {step_size:.1e}, over the limit of {MAX_STEP_SIZE:e}: set a smaller `batch`"
        );
        Ok(())
    }

    /// Identifies the kinetic runs: two recipes with the same key have the same data set.
    pub fn data_key(&self) -> String {
        serde_json::json!({ "problem": self.problem, "data": self.data }).to_string()
    }
}
