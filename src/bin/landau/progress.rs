//! Progress and messages, on standard error.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::{ProgressBar, ProgressStyle};

/// Prints a line. A write error on standard error is ignored.
pub fn print_status(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

/// A bar on a terminal, and a line for every 5% of the work in a log.
pub struct Progress {
    bar: ProgressBar,
    last_log_step: AtomicU64,
}

impl Progress {
    pub fn new(label: &'static str, completed_count: usize, total_count: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len} {msg} ({eta} left)");
        let bar = ProgressBar::new(total_count as u64)
            .with_style(style.expect("the template is valid"))
            .with_prefix(label)
            .with_position(completed_count as u64);
        Self { bar, last_log_step: AtomicU64::new(0) }
    }

    /// Adds 1 to the completed count.
    pub fn increment(&self) {
        self.bar.inc(1);
        self.report_position(String::new());
    }

    /// Sets the completed count, and the `message` beside it.
    pub fn set_position(&self, completed_count: usize, message: String) {
        self.bar.set_position(completed_count as u64);
        self.report_position(message);
    }

    fn report_position(&self, message: String) {
        let completed_count = self.bar.position();
        let total_count = self.bar.length().unwrap_or(1);
        let log_step = 20 * completed_count / total_count.max(1);
        if !std::io::stderr().is_terminal()
            && self.last_log_step.fetch_max(log_step, Ordering::Relaxed) < log_step
        {
            print_status(
                format!("{} {completed_count}/{total_count} {message}", self.bar.prefix()).trim_end(),
            );
        }
        self.bar.set_message(message);
    }
}
