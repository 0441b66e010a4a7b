use std::io::Write;
use std::sync::Mutex;

use crate::options::DeviceFlags;
use crate::paths::ReportDirectory;
use crate::progress::{Progress, print_status};
use crate::reproduce::{Effort, format_csv, reproduce_paper};

/// Reproduce the paper's tables and figures from fresh runs, and print the tables
#[derive(clap::Args)]
pub struct Arguments {
    /// The output directory; its index.html shows everything
    #[arg(long, value_name = "DIR")]
    out: ReportDirectory,
    /// A preview in seconds: a tenth of the runs and steps, on coarse grids
    #[arg(long)]
    quick: bool,
    /// Also train the paper's own 6 × 200 network, and add its errors to the tables; run it again to resume
    #[arg(long)]
    paper_network: bool,
    #[command(flatten)]
    device: DeviceFlags,
}

pub fn run(Arguments { out, quick, paper_network, device }: Arguments) -> anyhow::Result<()> {
    let current = Mutex::new(None::<(&str, Progress)>);
    let progress = |label: &'static str, completed_count: usize, total_count: usize| {
        let mut current = current.lock().expect("the mutex is not poisoned");
        current.take_if(|(current_label, _)| *current_label != label);
        current
            .get_or_insert_with(|| (label, Progress::new(label, completed_count, total_count)))
            .1
            .set_position(completed_count, String::new());
    };
    let effort = if quick { Effort::Quick } else { Effort::Full };
    let rows = reproduce_paper(&out, effort, paper_network, &device.open()?, &progress)?;
    drop(current);
    print_status(format_args!("open {}", out.join("index.html").display()));
    Ok(std::io::stdout().write_all(format_csv(&rows).as_bytes())?)
}
