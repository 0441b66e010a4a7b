//! A host's n, u and p against the kinetic run.

use rayon::prelude::*;

use super::{TimeSeries, Verdict};
use crate::error::require;
use crate::plasma::max_or_nan;
use crate::tools::kinetic::{MAX_MOMENT_SAMPLES, MomentError, Snapshot, Solution};
use crate::{Error, Result};

const MIN_POSITION_COUNT: usize = 4;
/// Each snapshot must span this fraction of the widest one's range of x.
const MIN_EXTENT_FRACTION: f64 = 0.8;

/// A host's snapshots, complete, finite and at increasing times that cover the scored span.
pub struct HostMoments {
    series: TimeSeries<Snapshot>,
}

/// The result of [`HostMoments::score`].
pub struct MomentScore {
    /// The scored times.
    pub times: Vec<f64>,
    /// The error at each time, relative to the rms perturbation of the whole run.
    pub errors: Vec<MomentError>,
    /// The error of the whole run.
    pub sum: MomentError,
    /// The verdict on that error.
    pub verdict: Verdict,
}

impl HostMoments {
    /// An empty series, for [`Self::new`].
    pub fn create_series() -> TimeSeries<Snapshot> {
        TimeSeries::new("run", "snapshots")
    }

    /// Fails if `sample_count`, the number of positions summed over times, is over the limit.
    pub fn check_size(sample_count: usize) -> Result<()> {
        require!(
            sample_count <= MAX_MOMENT_SAMPLES,
            Limit,
            "the moments are over the limit of {MAX_MOMENT_SAMPLES} samples"
        );
        Ok(())
    }

    /// Keeps the snapshots from t = 0 to `t_end`, which by default is the last one's time.
    pub fn new(mut series: TimeSeries<Snapshot>, t_end: Option<f64>) -> Result<Self> {
        check_finite(&series)?;
        check_extents(&series, t_end)?;
        series.truncate_to_span(t_end)?;
        Ok(Self { series })
    }

    /// The time that the kinetic run must reach.
    pub fn get_end_time(&self) -> f64 {
        self.series.get_end_time()
    }

    /// Compares the snapshots with `solution`, which must have recorded its moments.
    pub fn score(self, solution: &Solution, tolerance: f64) -> MomentScore {
        let series = self.series;
        let mut errors: Vec<MomentError> = (series.times.par_iter().zip(&series.values))
            .map(|(&time, snapshot)| solution.measure_moment_error(time, snapshot))
            .collect();
        let sum: MomentError = errors.iter().copied().sum();
        for error in &mut errors {
            error.squared_norm = sum.squared_norm / series.times.len() as f64;
        }
        let error = sum.get_total();
        let sample_count: usize = series.values.iter().map(|snapshot| snapshot.positions.len()).sum();
        let (min_x, max_x) = find_position_range(&series.values);
        let detail = format!(
            "{error:.2e}\n{}\nthey hold {sample_count} samples from x = {min_x} to {max_x}",
            series.describe_span()
        );
        let verdict = Verdict::new("the error in (n, u, T)", error, tolerance, &detail);
        MomentScore { times: series.times, errors, sum, verdict }
    }
}

fn check_finite(series: &TimeSeries<Snapshot>) -> Result<()> {
    for (t, Snapshot { positions, density, velocity, pressure }) in series.times.iter().zip(&series.values) {
        for (name, values) in
            [("x", positions), ("density", density), ("velocity", velocity), ("pressure", pressure)]
        {
            if let Some((value, x)) = values.iter().zip(positions).find(|(value, _)| !value.is_finite()) {
                return Err(Error::Input(format!(
                    "the moments are not finite: `{name}` is {value} at t = {t}, x = {x}"
                )));
            }
        }
    }
    Ok(())
}

/// The minimum and maximum x of `snapshots`.
fn find_position_range(snapshots: &[Snapshot]) -> (f64, f64) {
    let positions = || snapshots.iter().flat_map(|snapshot| snapshot.positions.iter().copied());
    (-max_or_nan(positions().map(|x| -x)), max_or_nan(positions()))
}

/// Fails if a snapshot up to `t_end` is incomplete, as the last one of an interrupted run is.
fn check_extents(series: &TimeSeries<Snapshot>, t_end: Option<f64>) -> Result<()> {
    let (min_x, max_x) = find_position_range(&series.values);
    let entries = series.times.iter().zip(&series.values);
    for (t, snapshot) in entries.take_while(|(t, _)| t_end.is_none_or(|t_end| **t <= t_end)) {
        let position_count = snapshot.positions.len();
        require!(
            position_count >= MIN_POSITION_COUNT,
            Input,
            "the snapshot at t = {t} needs at least {MIN_POSITION_COUNT} positions, and has {position_count}: \
             the rows of one time must be consecutive"
        );
        let (first_x, last_x) = find_position_range(std::slice::from_ref(snapshot));
        require!(
            last_x - first_x >= MIN_EXTENT_FRACTION * (max_x - min_x),
            Input,
            "the snapshot at t = {t} covers only x = {first_x} to {last_x}, and the others {min_x} to {max_x}"
        );
    }
    Ok(())
}
