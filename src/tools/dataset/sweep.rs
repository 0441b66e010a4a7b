//! Runs a recipe's sweep so that it can be stopped at any moment and resumed.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{DataSet, Recipe, Split, build_record, line, store};
use crate::network::Family;
use crate::tools::files;
use crate::tools::kinetic::{Device, Recording, Solver};
use crate::{Error, Result};

/// A sweep, with a file for each finished run in a directory beside its data set.
pub struct Sweep<'a> {
    recipe: &'a Recipe,
    output_path: &'a Path,
    run_directory: PathBuf,
}

impl<'a> Sweep<'a> {
    /// The sweep of `recipe` that ends in the data set `output_path`.
    pub fn new(recipe: &'a Recipe, output_path: &'a Path) -> Self {
        Self {
            recipe,
            output_path,
            run_directory: files::get_working_path(output_path, &recipe.data_key(), "runs"),
        }
    }

    fn get_run_path(&self, split: Split, index: usize) -> PathBuf {
        self.run_directory.join(format!("{}-{index}.h5", split.name()))
    }

    /// Every run of the recipe.
    pub fn list_runs(&self) -> Vec<(Split, usize)> {
        Split::ALL
            .iter()
            .flat_map(|&split| (0..self.recipe.data.count_runs(split)).map(move |i| (split, i)))
            .collect()
    }

    /// Those of `runs` that have no intact file yet.
    pub fn filter_unfinished(&self, mut runs: Vec<(Split, usize)>) -> Vec<(Split, usize)> {
        runs.retain(|&(split, index)| !store::is_record_intact(&self.get_run_path(split, index)));
        runs
    }

    /// Solves and stores `runs`, in order, and calls `on_finished` after each.
    /// Skips a run that another process has stored meanwhile.
    pub fn run(&self, runs: &[(Split, usize)], device: &Device, on_finished: impl Fn() + Sync) -> Result<()> {
        files::check_replaceable(self.output_path)?;
        if runs.is_empty() {
            return Ok(());
        }
        std::fs::create_dir_all(&self.run_directory).map_err(Error::in_file(&self.run_directory))?;
        let times = self.recipe.times()?;
        let needs_moments = matches!(self.recipe.problem, Family::Spectrum(_));
        let recording = if needs_moments { Recording::Full } else { Recording::Field };
        let solver = Solver::new(device, self.recipe.data.accuracy(), recording);
        let run_batch = |batch: &[(Split, usize)]| {
            let unfinished = self.filter_unfinished(batch.to_vec());
            (unfinished.len()..batch.len()).for_each(|_| on_finished());
            if unfinished.is_empty() {
                return Ok(());
            }
            let problems: Vec<_> =
                unfinished.iter().map(|&(split, index)| self.recipe.build_problem(split, index)).collect();
            let solutions = match self.recipe.problem {
                Family::Line(_) => {
                    let runs = unfinished.par_iter().zip(&problems);
                    let tolerance = |split| (split != Split::Training).then_some(self.recipe.data.tolerance);
                    runs.map(|(&(split, _), problem)| line::solve_problem(device, problem, tolerance(split)))
                        .collect()
                }
                _ => solver.solve_all(&problems),
            }?;
            unfinished.par_iter().zip(problems).zip(solutions).try_for_each(
                |((&(split, index), problem), solution)| {
                    let record = build_record(&self.recipe.problem, &problem, &solution, &times);
                    store::write_record(&self.get_run_path(split, index), &record)
                        .map_err(|error| self.diagnose_conflict(error))?;
                    on_finished();
                    Ok(())
                },
            )
        };
        match device.batch_size() {
            1 => runs.chunks(1).par_bridge().try_for_each(run_batch),
            size => runs.chunks(size).try_for_each(run_batch),
        }
    }

    /// Merges the finished runs into the data set, and removes their files once that is on disk.
    pub fn merge(&self) -> Result<()> {
        store::merge_runs(self.output_path, self.recipe, |split, index| {
            store::read_record(&self.get_run_path(split, index))
        })
        .map_err(|error| self.diagnose_conflict(error))?;
        self.remove_run_files()
    }

    /// Merges if every run is finished, and otherwise returns the number that are not.
    ///
    /// It takes no lock, which a cluster's file system may lack and a killed job would leave behind.
    /// Processes that finish together write the same bytes, and one that loses its files to the
    /// other detects that the sweep [is merged](Self::is_merged).
    pub fn merge_if_finished(&self) -> Result<usize> {
        let missing =
            self.list_runs().into_iter().filter(|&(split, index)| !self.get_run_path(split, index).exists());
        match missing.count() {
            0 => match self.filter_unfinished(self.list_runs()).len() {
                0 => self.merge().map(|()| 0),
                corrupt_count => Ok(corrupt_count),
            },
            missing => Ok(missing),
        }
    }

    /// Whether the data set exists and holds this recipe's runs.
    pub fn is_merged(&self) -> bool {
        self.output_path.is_file() && DataSet::open(self.output_path, self.recipe).is_ok()
    }

    /// Removes the run files of a merged sweep. Any other file in their directory stays.
    pub fn remove_run_files(&self) -> Result<()> {
        files::sync_parent_directory(self.output_path)?;
        // After the rename, other processes see no directory, never a partly emptied one.
        let renamed = self.run_directory.with_added_extension(format!("removing-{}", std::process::id()));
        match std::fs::rename(&self.run_directory, &renamed) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            result => result.map_err(Error::in_file(&self.run_directory))?,
        }
        let entries = std::fs::read_dir(&renamed).map_err(Error::in_file(&renamed))?.flatten();
        let entries = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_working_file_name));
        remove_files_concurrently(&entries.map(|entry| entry.path()).collect::<Vec<_>>())?;
        // The data set is complete, so a directory that cannot be removed is not an error.
        let _ = std::fs::remove_dir(&renamed).or_else(|_| std::fs::rename(&renamed, &self.run_directory));
        Ok(())
    }

    /// The error of a process whose files were removed by another.
    pub fn report_conflict(&self) -> Error {
        Error::in_file(self.output_path)(
            "conflict: another process with the same --out removed this sweep's files; \
             run the command again when it has finished",
        )
    }

    fn diagnose_conflict(&self, error: Error) -> Error {
        if self.run_directory.exists() { error } else { self.report_conflict() }
    }
}

/// Each removal waits for the disk or the file server for milliseconds. One at a time, they would be most
/// of a sweep's serial time.
fn remove_files_concurrently(paths: &[PathBuf]) -> Result<()> {
    const THREAD_COUNT: usize = 16;
    let remove_all = || paths.par_iter().try_for_each(|path| files::remove_if_present(path));
    // Under a limit on threads, the current pool does the work.
    match rayon::ThreadPoolBuilder::new().num_threads(THREAD_COUNT).build() {
        Ok(pool) => pool.install(remove_all),
        Err(_) => remove_all(),
    }
}

/// Whether `name` is that of a run file, or of a temporary file that a killed process left.
fn is_working_file_name(name: &str) -> bool {
    let run = name.strip_suffix(".h5").and_then(|stem| stem.split_once('-'));
    name.starts_with(files::TEMPORARY_PREFIX)
        || run.is_some_and(|(group, index)| {
            Split::ALL.iter().any(|split| split.name() == group) && index.parse::<usize>().is_ok()
        })
}
