//! HDF5 files: one for each finished run, and the data set that merges them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use hdf5::types::VarLenUnicode;
use ndarray::{ArrayD, ArrayView, Axis, Dimension};
use sha2::{Digest, Sha256};

use super::runs::describe_array;
use super::{Recipe, Record, Split};
use crate::error::require;
use crate::tools::files::hdf5_file::{configure_file, create_file, write_text_attribute};
use crate::tools::files::replace_file;
use crate::{Error, Result};

/// The version of the data set format that this library writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The attribute that holds the SHA-256 of an array's values, as little-endian f64 in row-major order.
const CHECKSUM_ATTRIBUTE: &str = "sha256";

/// A recipe's kinetic runs, in memory.
pub struct DataSet {
    /// The times of every run's samples.
    pub times: Vec<f64>,
    splits: [Record; 3],
}

impl DataSet {
    /// Reads the data set at `path`, which must hold the runs of `recipe`.
    pub fn open(path: &Path, recipe: &Recipe) -> Result<Self> {
        std::fs::File::open(path).map_err(Error::in_file(path))?;
        let describe_corruption =
            |cause: hdf5::Error| Error::in_file(path)(format!("not a landau data set, or damaged ({cause})"));
        let file = configure_file().open(path).map_err(describe_corruption)?;
        let version: u32 =
            file.attr("format_version").and_then(|a| a.read_scalar()).map_err(describe_corruption)?;
        require!(
            version <= FORMAT_VERSION,
            Input,
            "{}: the data set has format version {version}, and needs a newer landau",
            path.display()
        );
        let text: VarLenUnicode =
            file.attr("recipe").and_then(|a| a.read_scalar()).map_err(describe_corruption)?;
        let stored = Recipe::parse(&text).map_err(Error::in_file(path))?;
        require!(
            stored.problem == recipe.problem && stored.data == recipe.data,
            Input,
            "{}: its runs come from another [problem] or [data] than this recipe's: {}",
            path.display(),
            stored.data_key()
        );
        let mut splits = [const { Record::new() }; 3];
        for split in Split::ALL {
            splits[split as usize] =
                file.group(split.name()).and_then(|group| read_group(&group)).map_err(describe_corruption)?;
            for (name, values) in &splits[split as usize] {
                let is_complete = values.shape().first() == Some(&recipe.data.count_runs(split))
                    && values.iter().all(|x| x.is_finite());
                require!(
                    is_complete,
                    Input,
                    "{}: /{}/{name} lacks runs or is not finite",
                    path.display(),
                    split.name()
                );
            }
        }
        Ok(Self { times: read_array(&file, "t").map_err(describe_corruption)?.into_iter().collect(), splits })
    }

    /// The array of this name, with a first axis over the runs of `split`.
    pub fn get_array<D: Dimension>(&self, split: Split, name: &str) -> Result<ArrayView<'_, f64, D>> {
        let array = self.splits[split as usize].get(name).and_then(|a| a.view().into_dimensionality().ok());
        array.ok_or_else(|| Error::Input(format!("the data set lacks /{}/{name}", split.name())))
    }

    /// The number of runs in a split.
    pub fn count_runs(&self, split: Split) -> usize {
        self.splits[split as usize].values().next().map_or(0, |array| array.len_of(Axis(0)))
    }

    /// The same data set with at most `runs` runs of each split, in the order of [`Split::ALL`].
    pub fn take_runs(&self, runs: [usize; 3]) -> Self {
        let splits = Split::ALL.map(|split| {
            let slice = ndarray::Slice::from(..runs[split as usize].min(self.count_runs(split)));
            let arrays = self.splits[split as usize].iter();
            arrays.map(|(name, array)| (name.clone(), array.slice_axis(Axis(0), slice).to_owned())).collect()
        });
        Self { times: self.times.clone(), splits }
    }
}

fn hash_values<'a>(hasher: &mut Sha256, values: impl IntoIterator<Item = &'a f64>) {
    values.into_iter().for_each(|value| hasher.update(value.to_le_bytes()));
}

fn compute_checksum<'a>(values: impl IntoIterator<Item = &'a f64>) -> String {
    let mut hasher = Sha256::new();
    hash_values(&mut hasher, values);
    hex::encode(hasher.finalize())
}

/// Reads an array, and verifies its checksum if it has one.
fn read_array(group: &hdf5::Group, name: &str) -> hdf5::Result<ArrayD<f64>> {
    let dataset = group.dataset(name)?;
    let array = dataset.read_dyn()?;
    if dataset.attr_names()?.iter().any(|name| name == CHECKSUM_ATTRIBUTE) {
        let expected: VarLenUnicode = dataset.attr(CHECKSUM_ATTRIBUTE)?.read_scalar()?;
        if expected.as_str() != compute_checksum(&array) {
            return Err(
                format!("{} does not match its `{CHECKSUM_ATTRIBUTE}` attribute", dataset.name()).into()
            );
        }
    }
    Ok(array)
}

fn read_group(group: &hdf5::Group) -> hdf5::Result<Record> {
    group
        .member_names()?
        .into_iter()
        .map(|name| read_array(group, &name).map(|array| (name, array)))
        .collect()
}

/// Writes a run or a checkpoint: an HDF5 file, followed by the SHA-256 of its bytes, which HDF5 ignores.
pub(crate) fn write_record(path: &Path, record: &Record) -> Result<()> {
    replace_file(path, |temporary_path| -> Result<(), Box<dyn std::error::Error>> {
        create_file(temporary_path, |file| {
            record.iter().try_for_each(|(name, array)| {
                file.new_dataset_builder().with_data(&array.as_standard_layout()).create(&**name).map(drop)
            })
        })?;
        let checksum = Sha256::digest(std::fs::read(temporary_path)?);
        Ok(std::fs::File::options().append(true).open(temporary_path)?.write_all(&checksum)?)
    })
}

/// Whether `path` holds exactly the bytes that [`write_record`] wrote.
pub(super) fn is_record_intact(path: &Path) -> bool {
    let bytes = std::fs::read(path).unwrap_or_default();
    bytes
        .split_last_chunk::<32>()
        .is_some_and(|(contents, checksum)| Sha256::digest(contents)[..] == *checksum)
}

pub(crate) fn read_record(path: &Path) -> hdf5::Result<Record> {
    if !is_record_intact(path) {
        return Err(format!("{} is missing or does not match its checksum", path.display()).into());
    }
    read_group(&*configure_file().open(path)?)
}

/// Writes the data set of `recipe`, holding one run in memory at a time.
pub(super) fn merge_runs(
    path: &Path,
    recipe: &Recipe,
    read_run: impl Fn(Split, usize) -> hdf5::Result<Record>,
) -> Result<()> {
    let times = recipe.times()?;
    let write_contents = |file: &hdf5::File| {
        file.new_attr::<u32>().create("format_version")?.write_scalar(&FORMAT_VERSION)?;
        write_text_attribute(
            file,
            "description",
            "1D1V Vlasov-Poisson runs from landau, with n = e = m = epsilon_0 = 1",
        )?;
        write_text_attribute(file, "recipe", &recipe.text)?;
        let t = file.new_dataset_builder().with_data(&times).create("t")?;
        write_text_attribute(&t, "description", "time, in inverse plasma frequencies")?;
        write_text_attribute(&t, CHECKSUM_ATTRIBUTE, &compute_checksum(&times))?;
        for split in Split::ALL {
            let group = file.create_group_builder().obj_track_times(false).create(split.name())?;
            let mut datasets = BTreeMap::new();
            for index in 0..recipe.data.count_runs(split) {
                for (name, array) in read_run(split, index)? {
                    if index == 0 {
                        let shape = [&[recipe.data.count_runs(split)], array.shape()].concat();
                        let dataset = group.new_dataset::<f64>().shape(shape).create(&*name)?;
                        write_text_attribute(&dataset, "description", describe_array(&name))?;
                        datasets.insert(name.clone(), (dataset, Sha256::new()));
                    }
                    let array: ArrayD<f64> = array.insert_axis(Axis(0));
                    let mut slab = vec![hdf5::SliceOrIndex::from(..); array.ndim()];
                    slab[0] = (index..index + 1).into();
                    let (dataset, hasher) =
                        datasets.get_mut(&name).ok_or("the runs hold different arrays")?;
                    hash_values(hasher, &array);
                    dataset.write_slice(&array.as_standard_layout(), hdf5::Hyperslab::from(slab))?;
                }
            }
            for (dataset, hasher) in datasets.into_values() {
                write_text_attribute(&dataset, CHECKSUM_ATTRIBUTE, &hex::encode(hasher.finalize()))?;
            }
        }
        Ok(())
    };
    replace_file(path, |temporary_path| create_file(temporary_path, write_contents))
}
