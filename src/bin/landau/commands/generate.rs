use std::collections::HashSet;
use std::path::Path;

use landau::kinetic::Device;
use landau::tools::dataset::{Launch, Recipe, Shard, Sweep};
use landau::tools::files::FileIdentity;

use crate::options::DeviceFlags;
use crate::paths::{InputPath, ResumableOutputPath};
use crate::progress::{Progress, print_status};

/// Run a recipe's kinetic sweep into an HDF5 file; run it again to resume
///
/// Under mpirun or srun each rank takes a shard of the runs. The last process to finish merges them.
#[derive(clap::Args)]
pub struct Arguments {
    /// The recipe, a TOML file
    recipe: InputPath,
    /// The data set to write
    #[arg(long, value_name = "FILE")]
    out: ResumableOutputPath,
    /// Run shard I of N, in a job array; I may count from 0 or from 1, and 0/1 overrides the launcher
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    device: DeviceFlags,
}

pub fn run(Arguments { recipe, out, shard, device }: Arguments) -> anyhow::Result<()> {
    let recipe = Recipe::open(&recipe)?;
    let launch = Launch::detect(shard)?;
    print_status(format_args!(
        "{launch}{}",
        shard.map_or(String::new(), |shard| format!(", in shard {shard}"))
    ));
    limit_thread_count(launch.local_rank_count);
    let job_shard = shard.unwrap_or(Shard::ALL_RUNS);
    let rank_shard = job_shard.split(launch.shard);
    let required_shard = if launch.may_be_alone { job_shard } else { rank_shard };
    generate_shard(&recipe, &out, required_shard, rank_shard, &device.open()?)
}

/// Generates the data set `out` in this process alone.
pub fn generate(recipe: &Recipe, out: &Path, device: &Device) -> anyhow::Result<()> {
    generate_shard(recipe, out, Shard::ALL_RUNS, Shard::ALL_RUNS, device)
}

/// Keeps the ranks on a machine from each starting a thread for every core.
fn limit_thread_count(local_rank_count: usize) {
    // SAFETY: `sysconf` takes no pointer and has no side effect.
    let core_count = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize;
    let available_count = std::thread::available_parallelism().map_or(1, usize::from);
    // It fails if `--threads` has created the pool already, which takes precedence.
    let _ = rayon::ThreadPoolBuilder::new()
        .num_threads(available_count.min(core_count.div_ceil(local_rank_count)))
        .build_global();
}

/// Finishes the runs of `shard`, beginning with its subset `priority_shard`, which no other process takes.
fn generate_shard(
    recipe: &Recipe,
    out: &Path,
    shard: Shard,
    priority_shard: Shard,
    device: &Device,
) -> anyhow::Result<()> {
    let sweep = Sweep::new(recipe, out);
    let initial_identity = FileIdentity::from_path(out);
    let shard_runs = shard.select_runs(sweep.list_runs());
    let run_count = shard_runs.len();
    let mut runs = sweep.filter_unfinished(shard_runs);
    // Checked second, because a merge writes the data set before it removes the run files.
    let is_shared = priority_shard != Shard::ALL_RUNS;
    if is_shared && sweep.is_merged() {
        print_status(format_args!("{} holds these runs already", out.display()));
        return Ok(());
    }
    if runs.len() < run_count {
        print_status(format_args!("resuming: {} of {run_count} runs are finished", run_count - runs.len()));
    }
    let priority_runs: HashSet<_> = priority_shard.select_runs(sweep.list_runs()).into_iter().collect();
    runs.sort_by_key(|run| !priority_runs.contains(run));

    let progress = Progress::new("runs", run_count - runs.len(), run_count);
    let result = sweep.run(&runs, device, || progress.increment()).and_then(|()| sweep.merge_if_finished());
    // A data set from before this command began must not hide its failure.
    let is_merged_by_another =
        || (is_shared || FileIdentity::from_path(out) != initial_identity) && sweep.is_merged();
    match result {
        Ok(0) => {}
        _ if is_merged_by_another() => {
            sweep.remove_run_files()?;
            print_status(format_args!("another process has written {}", out.display()));
        }
        Ok(_) if shard == Shard::ALL_RUNS => return Err(sweep.report_conflict().into()),
        Ok(remaining_count) => print_status(format_args!(
            "this shard is finished, and {remaining_count} runs remain in other shards: the last to finish writes {}",
            out.display()
        )),
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
