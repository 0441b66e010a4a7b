//! A host's W(t) against the kinetic run.

use super::{TimeSeries, Verdict};
use crate::error::require;
use crate::plasma::{MAX_OUTPUT_TIMES, relative_error};
use crate::tools::kinetic::Solution;
use crate::tools::options::Syntax;
use crate::{Error, Result};

/// A host's W, finite and at increasing times that cover the scored span.
pub struct HostCurve {
    /// Each W, with the line number or index of its row.
    series: TimeSeries<(f64, usize)>,
}

/// The result of [`HostCurve::score`].
pub struct CurveScore {
    /// The scored times.
    pub times: Vec<f64>,
    /// The host's W.
    pub actual: Vec<f64>,
    /// The solver's W.
    pub kinetic: Vec<f64>,
    /// The verdict on the relative L2 error.
    pub verdict: Verdict,
}

impl HostCurve {
    /// An empty series of W and row number, for [`Self::new`].
    pub fn create_series() -> TimeSeries<(f64, usize)> {
        TimeSeries::new("curve", "rows")
    }

    /// Fails if a curve of `row_count` rows is over the limit.
    pub fn check_size(row_count: usize) -> Result<()> {
        require!(
            row_count <= MAX_OUTPUT_TIMES,
            Limit,
            "the curve is over the limit of {MAX_OUTPUT_TIMES} rows"
        );
        Ok(())
    }

    /// Keeps the rows from t = 0 to `t_end`, which by default is the last row's time.
    pub fn new(mut series: TimeSeries<(f64, usize)>, t_end: Option<f64>, syntax: Syntax) -> Result<Self> {
        if let Some(&(energy, row_number)) = series.values.iter().find(|(energy, _)| !energy.is_finite()) {
            let row = syntax.format_row(row_number);
            return Err(Error::Input(format!("{row}: the curve is not finite: `field_energy` is {energy}")));
        }
        series.truncate_to_span(t_end)?;
        Ok(Self { series })
    }

    /// The time that the kinetic run must reach.
    pub fn get_end_time(&self) -> f64 {
        self.series.get_end_time()
    }

    /// Compares the curve with `solution`.
    pub fn score(self, solution: &Solution, tolerance: f64) -> CurveScore {
        let actual: Vec<f64> = self.series.values.iter().map(|&(energy, _)| energy).collect();
        let kinetic = solution.field_energy(&self.series.times);
        let error = relative_error(&actual, &kinetic);
        let detail = format!("{error:.2e}\n{}", self.series.describe_span());
        let mut verdict = Verdict::new("the error in W", error, tolerance, &detail);
        if !verdict.is_passed {
            verdict.message.extend(describe_constant_factor(&actual, &kinetic, tolerance));
        }
        CurveScore { times: self.series.times, actual, kinetic, verdict }
    }
}

/// Names the least-squares factor between the curves, if it accounts for the error or for most of it.
fn describe_constant_factor(actual: &[f64], kinetic: &[f64], tolerance: f64) -> Option<String> {
    const MAX_UNEXPLAINED_FRACTION: f64 = 0.2;
    let project_on_kinetic = |curve: &[f64]| curve.iter().zip(kinetic).map(|(a, b)| a * b).sum::<f64>();
    let factor = project_on_kinetic(actual) / project_on_kinetic(kinetic);
    let residual = relative_error(&actual.iter().map(|energy| energy / factor).collect::<Vec<_>>(), kinetic);
    let rounded_factor: f64 = format!("{factor:.2e}").parse().ok()?;
    (residual <= tolerance.max(MAX_UNEXPLAINED_FRACTION * relative_error(actual, kinetic).min(1.0))).then(
        || {
            format!(
                "\nthe curve is the kinetic one times a constant factor of {rounded_factor:?}, to within \
             {residual:.1e}: `field_energy` must be ∫E² dx over the whole box, with no ½"
            )
        },
    )
}
