//! Tables 3 and 4: the paper's numbers, and ours beside them.

use landau::network::ErrorSummary;

use super::experiment::Experiment;
use super::paper_network::{PaperNetworkErrors, SplitErrors};

/// Table 2: the single-mode case's training and test runs.
pub const SINGLE_MODE_RUNS: [usize; 2] = [200, 50];
/// Table 3: each statistic of the training and of the test errors.
const SINGLE_MODE_ERRORS: [(&str, [f64; 2]); 4] = [
    ("mean", [0.0078, 0.0083]),
    ("min", [0.0049, 0.0054]),
    ("max", [0.0248, 0.0160]),
    ("std. dev.", [0.00215, 0.00220]),
];
/// Table 4: the training and test runs, and the mean error on each.
pub const FIVE_MODE_ERRORS: [([usize; 2], [f64; 2]); 4] = [
    ([50, 12], [0.0035, 0.0312]),
    ([200, 50], [0.0061, 0.0093]),
    ([400, 100], [0.0047, 0.0049]),
    ([800, 200], [0.0044, 0.0043]),
];

/// One statistic of the relative L2 errors of one training.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The paper's table: 3 for the single-mode case and 4 for the five-mode case.
    pub table: u8,
    /// Our training and test runs.
    pub runs: [usize; 2],
    /// The statistic's name.
    pub statistic: &'static str,
    /// The paper's, on its training and its test runs.
    pub paper_errors: [f64; 2],
    /// The same for our model.
    pub landau_errors: [f64; 2],
    /// That of a cubic spline over T, on our test runs.
    pub spline: f64,
    /// That of the paper's network as we train it, on our training and test runs, if it was trained.
    pub paper_network_errors: Option<[f64; 2]>,
}

impl Row {
    /// `statistic` is an index into [`SINGLE_MODE_ERRORS`].
    fn new(
        table: u8,
        experiment: &Experiment,
        statistic: usize,
        paper_errors: [f64; 2],
        paper_network: Option<&SplitErrors>,
    ) -> Self {
        let compute_statistic = |errors: &[f64]| {
            ErrorSummary::from_errors(errors)
                .map_or(f64::NAN, |s| [s.mean, s.best, s.worst, s.deviation][statistic])
        };
        Self {
            table,
            runs: experiment.count_runs(),
            statistic: SINGLE_MODE_ERRORS[statistic].0,
            paper_errors,
            landau_errors: [
                compute_statistic(&experiment.training.compute_errors()),
                compute_statistic(&experiment.test.compute_errors()),
            ],
            spline: compute_statistic(&experiment.spline_errors),
            paper_network_errors: paper_network
                .map(|errors| errors.each_ref().map(|run_errors| compute_statistic(run_errors))),
        }
    }
}

pub(super) fn list_rows(
    single_mode: &Experiment,
    five_mode: &[Experiment],
    paper_network: Option<&PaperNetworkErrors>,
) -> Vec<Row> {
    let single_mode_rows = SINGLE_MODE_ERRORS.iter().enumerate().map(|(index, (_, paper_errors))| {
        Row::new(3, single_mode, index, *paper_errors, paper_network.map(|errors| &errors.single_mode))
    });
    single_mode_rows.chain(list_five_mode_rows(five_mode, paper_network)).collect()
}

pub(super) fn list_five_mode_rows(
    five_mode: &[Experiment],
    paper_network: Option<&PaperNetworkErrors>,
) -> Vec<Row> {
    let create_row = |(index, experiment)| {
        let (_, paper_errors) = FIVE_MODE_ERRORS[index];
        Row::new(4, experiment, 0, paper_errors, paper_network.map(|errors| &errors.five_mode[index]))
    };
    five_mode.iter().enumerate().map(create_row).collect()
}

/// Whether the tables have the columns of the paper's network.
pub(super) fn has_paper_network(rows: &[Row]) -> bool {
    rows.iter().any(|row| row.paper_network_errors.is_some())
}

/// The rows as CSV, with a header.
pub fn format_csv(rows: &[Row]) -> String {
    let format_line = |row: &Row| {
        let Row { table, runs: [training, test], statistic, paper_errors, landau_errors, .. } = row;
        let errors: String =
            [paper_errors[0], landau_errors[0], paper_errors[1], landau_errors[1], row.spline]
                .iter()
                .chain(row.paper_network_errors.iter().flatten())
                .map(|error| format!(",{error:e}"))
                .collect();
        format!("{table},{training},{test},{statistic}{errors}\n")
    };
    let header = format!(
        "table,training_runs,test_runs,statistic,paper_training,training,paper_test,test,spline_test{}\n",
        if has_paper_network(rows) { ",paper_network_training,paper_network_test" } else { "" }
    );
    [header].into_iter().chain(rows.iter().map(format_line)).collect()
}
