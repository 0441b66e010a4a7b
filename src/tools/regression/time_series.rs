//! A host's output against t, which may span restarts and must cover the scored times.

use crate::error::require;
use crate::{Error, Result};

/// The relative error of a host's clock, summed step by step or printed with few digits.
const TIME_TOLERANCE: f64 = 1e-6;
/// The longest interval without an entry, as a fraction of the scored span.
const MAX_GAP_FRACTION: f64 = 0.2;

/// Values at strictly increasing times.
pub struct TimeSeries<T> {
    /// The times of the entries.
    pub times: Vec<f64>,
    /// The entries.
    pub values: Vec<T>,
    /// What messages call the series and its entries.
    name: &'static str,
    entry_name: &'static str,
    /// The number of entries that a restart replaced.
    replaced_count: usize,
}

impl<T> TimeSeries<T> {
    pub(super) fn new(name: &'static str, entry_name: &'static str) -> Self {
        Self { times: Vec::new(), values: Vec::new(), name, entry_name, replaced_count: 0 }
    }

    /// Appends an entry. A time that does not increase marks a restart, which replaces the entries from it on.
    pub fn push(&mut self, t: f64, value: T) -> Result<()> {
        require!(t >= 0.0 && t.is_finite(), Input, "`t` must be finite and not negative, not {t}");
        let index = self.times.partition_point(|&earlier| earlier < t);
        self.replaced_count += self.times.len() - index;
        self.times.splice(index.., [t]);
        self.values.splice(index.., [value]);
        Ok(())
    }

    /// Drops the entries after `t_end`, and fails unless the rest cover the span from 0 to it. By default
    /// `t_end` is the last entry's time.
    pub(super) fn truncate_to_span(&mut self, t_end: Option<f64>) -> Result<()> {
        let Self { name, entry_name, .. } = *self;
        let restarts = self.describe_restarts();
        let Some(&last_time) = self.times.last() else {
            return Err(Error::Input(format!("the {name} has no {entry_name}")));
        };
        let t_end = t_end.unwrap_or(last_time);
        require!(
            last_time >= t_end * (1.0 - TIME_TOLERANCE),
            Input,
            "the {name} ends at t = {last_time}, before the end time {t_end}{restarts}"
        );
        let count = self.times.partition_point(|&t| t <= t_end * (1.0 + TIME_TOLERANCE));
        self.times.truncate(count);
        self.values.truncate(count);
        require!(count >= 2, Input, "a {name} needs at least two {entry_name} up to its end time{restarts}");
        let max_gap = MAX_GAP_FRACTION * t_end;
        for (start, end) in [0.0].iter().chain(&self.times).zip(self.times.iter().chain([&t_end])) {
            require!(
                end - start <= max_gap + TIME_TOLERANCE * t_end,
                Input,
                "the {count} {entry_name} do not cover t = 0 to {t_end}: there is none between t = {start} and \
                 {end}, and a gap may be at most {MAX_GAP_FRACTION} of the span{restarts}"
            );
        }
        Ok(())
    }

    /// The last entry's time. Panics if there is no entry.
    pub(super) fn get_end_time(&self) -> f64 {
        self.times[self.times.len() - 1]
    }

    /// States the count and the span of the entries.
    pub(super) fn describe_span(&self) -> String {
        let count = self.times.len();
        let [first, last] = [0, count - 1].map(|index| self.times[index]);
        format!("scored {count} {} from t = {first} to {last}{}", self.entry_name, self.describe_restarts())
    }

    fn describe_restarts(&self) -> String {
        match self.replaced_count {
            0 => String::new(),
            count => {
                format!("; where t did not increase, later {} replaced {count} earlier ones", self.entry_name)
            }
        }
    }
}
