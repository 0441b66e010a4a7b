//! One process's shard of a sweep, from `--shard` or from the cluster's launcher.

use std::fmt::{Display, Formatter};
use std::str::FromStr;

use crate::error::require;
use crate::{Error, Result};

/// The maximum shard count of one `--shard` or one launcher.
const MAX_SHARD_COUNT: usize = 1 << 24;

/// The variables in which a launcher describes a process.
struct Launcher {
    rank: &'static str,
    size: &'static str,
    /// The number of ranks on this machine.
    local_size: &'static str,
    /// Whether `srun` may set them, and so an interactive shell may pass them on.
    is_set_by_srun: bool,
}

/// `mpirun` comes first, since it may itself run under Slurm. A batch script that does not call `srun`
/// has SLURM_PROCID and SLURM_NTASKS too, but no step.
const LAUNCHERS: [Launcher; 4] = [
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: "OMPI_COMM_WORLD_SIZE",
        local_size: "OMPI_COMM_WORLD_LOCAL_SIZE",
        is_set_by_srun: false,
    },
    Launcher {
        rank: "MV2_COMM_WORLD_RANK",
        size: "MV2_COMM_WORLD_SIZE",
        local_size: "MV2_COMM_WORLD_LOCAL_SIZE",
        is_set_by_srun: false,
    },
    Launcher { rank: "PMI_RANK", size: "PMI_SIZE", local_size: "MPI_LOCALNRANKS", is_set_by_srun: true },
    Launcher {
        rank: "SLURM_PROCID",
        size: "SLURM_STEP_NUM_TASKS",
        local_size: "SLURM_STEP_TASKS_PER_NODE",
        is_set_by_srun: true,
    },
];

/// The rank variables of launchers that may export no world size.
const RANK_ONLY_VARIABLES: [&str; 4] = ["PALS_RANKID", "ALPS_APP_PE", "PMIX_RANK", "PMI_RANK"];

/// Every `count`th run, from run `index` on. Adjacent runs have similar costs, so the shards are balanced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

/// The launcher's description of this process. It displays as the rank, the size and their source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The rank's shard.
    pub shard: Shard,
    /// The number of ranks on this machine, or 1 if the launcher does not say.
    pub local_rank_count: usize,
    /// Whether the other ranks may not exist, because the variables may be inherited from an interactive shell.
    pub may_be_alone: bool,
    source: String,
}

impl Shard {
    /// Every run.
    pub const ALL_RUNS: Self = Self { index: 0, count: 1 };

    /// Shard `index` of `count`. Shard `count` is shard 0, so an array may count from 0 or from 1.
    pub fn new(index: usize, count: usize) -> Result<Self> {
        require!(
            (1..=MAX_SHARD_COUNT).contains(&count),
            Input,
            "there must be from 1 to {MAX_SHARD_COUNT} shards, not {count}"
        );
        require!(index <= count, Input, "shard index {index} exceeds the shard count {count}");
        Ok(Self { index: index % count, count })
    }

    /// The subset of this shard that is assigned to `rank`.
    pub fn split(self, rank: Self) -> Self {
        Self { index: self.index + self.count * rank.index, count: self.count.saturating_mul(rank.count) }
    }

    /// The elements of `runs` that belong to this shard.
    pub fn select_runs<T>(self, runs: Vec<T>) -> Vec<T> {
        runs.into_iter().skip(self.index).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        let (index, count) =
            numbers.ok_or_else(|| Error::Input(format!("a shard is I/N, such as 3/8, not `{text}`")))?;
        Self::new(index, count)
    }
}

impl Display for Shard {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

impl Launch {
    /// Reads the launcher's variables. `job_shard` is `--shard`: 0/1 overrides the launcher, and any value
    /// stands in for a launcher that exports no world size.
    pub fn detect(job_shard: Option<Shard>) -> Result<Self> {
        Self::from_variables(job_shard, |name| std::env::var(name).ok())
    }

    fn from_single_rank(source: impl Into<String>) -> Self {
        Self { shard: Shard::ALL_RUNS, local_rank_count: 1, may_be_alone: false, source: source.into() }
    }

    fn from_variables(
        job_shard: Option<Shard>,
        get_variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        if job_shard == Some(Shard::ALL_RUNS) {
            return Ok(Self::from_single_rank("--shard 0/1 overrides any launcher"));
        }
        for launcher in LAUNCHERS {
            let (Some(rank), Some(size)) = (get_variable(launcher.rank), get_variable(launcher.size)) else {
                continue;
            };
            let source = format!("{}={rank}, {}={size}", launcher.rank, launcher.size);
            let numbers = rank.parse().ok().zip(size.parse().ok()).filter(|(rank, size)| rank < size);
            let (index, count) = numbers.ok_or_else(|| {
                Error::Input(format!("the launcher's rank must be an integer below its size: {source}"))
            })?;
            let shard = Shard::new(index, count)?;
            // Only task 0 of `srun --pty` runs the shell. Its variables reach every command and job started
            // there, and SLURM_PTY_PORT reaches real steps too, so their rank 0 looks the same.
            let task_counts = get_variable("SLURM_NTASKS").zip(get_variable("SLURM_STEP_NUM_TASKS"));
            let is_inherited = get_variable("SLURM_PTY_PORT").is_some()
                || task_counts.is_some_and(|(job, step)| job != step);
            if launcher.is_set_by_srun && is_inherited && index == 0 && count > 1 {
                let source =
                    source + "; these may be inherited, so this rank also runs whatever the others leave";
                return Ok(Self { shard, local_rank_count: 1, may_be_alone: true, source });
            }
            // Slurm lists every machine, as in "4(x2),3". The first has the most.
            let local_size = get_variable(launcher.local_size)
                .and_then(|list| list.split(['(', ',']).next()?.parse().ok());
            return Ok(Self {
                shard,
                local_rank_count: local_size.unwrap_or(1).max(1),
                may_be_alone: false,
                source,
            });
        }
        let Some((name, rank)) =
            RANK_ONLY_VARIABLES.into_iter().find_map(|name| Some((name, get_variable(name)?)))
        else {
            return Ok(Self::from_single_rank("no launcher's variables are set"));
        };
        require!(
            job_shard.is_some(),
            Input,
            "{name}={rank} is set, but the launcher exports no world size: give each of N ranks \
             `--shard ${name}/N`, or give a single process `--shard 0/1`"
        );
        Ok(Self::from_single_rank(format!("{name}={rank} has no world size")))
    }
}

impl Display for Launch {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        write!(formatter, "rank {} of {} ({})", self.shard.index, self.shard.count, self.source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect_launch(variables: &[(&str, &str)]) -> Result<Launch> {
        Launch::from_variables(None, |name| {
            variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into())
        })
    }

    #[test]
    fn split_assigns_each_run_once_in_mpi_job_arrays() {
        for (first, job_count) in [(0, 1), (0, 3), (1, 3), (1, 40)] {
            let mut selected_runs = Vec::new();
            for job in first..first + job_count {
                // The jobs need not have the same number of ranks.
                let shard = Shard::new(job, job_count).unwrap();
                let rank_count = 1 + job % 3;
                for rank in 0..rank_count {
                    selected_runs.extend(
                        shard.split(Shard::new(rank, rank_count).unwrap()).select_runs((0..29).collect()),
                    );
                }
            }
            selected_runs.sort();
            assert_eq!(selected_runs, (0..29).collect::<Vec<_>>());
        }
    }

    #[test]
    fn detect_splits_sweep_only_under_a_launcher() {
        let script = [("SLURM_PROCID", "0"), ("SLURM_NTASKS", "8")];
        assert_eq!(detect_launch(&script).unwrap().shard, Shard::ALL_RUNS);
        let step =
            [("SLURM_PROCID", "5"), ("SLURM_STEP_NUM_TASKS", "11"), ("SLURM_STEP_TASKS_PER_NODE", "4(x2),3")];
        let launch = detect_launch(&step).unwrap();
        assert_eq!((launch.shard, launch.local_rank_count), ("5/11".parse().unwrap(), 4));
        let nested = [&step[..], &[("PMI_RANK", "1"), ("PMI_SIZE", "2")]].concat();
        assert_eq!(detect_launch(&nested).unwrap().shard, "1/2".parse().unwrap());
        assert!(detect_launch(&[("PMI_RANK", "2"), ("PMI_SIZE", "2")]).is_err());
    }
}
