//! Compares files by identity, whatever the spelling of their paths.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::destination::follow_symlinks;

/// Identifies a regular file. Devices and pipes store no data, and have no identity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileIdentity {
    device: u64,
    inode: u64,
    /// The name of a file that does not exist yet; `inode` is then its directory's.
    new_name: Option<OsString>,
}

impl FileIdentity {
    /// The identity of the file that `path` names, or that writing to `path` would create.
    pub fn from_path(path: &Path) -> Option<Self> {
        if let Ok(metadata) = path.metadata() {
            return Self::from_metadata(&metadata);
        }
        let path = follow_symlinks(path).ok()?;
        let directory = path.parent()?.metadata().ok()?;
        Some(Self {
            device: directory.dev(),
            inode: directory.ino(),
            new_name: Some(path.file_name()?.into()),
        })
    }

    /// The identity of the file that `descriptor` is redirected to.
    pub fn from_descriptor(descriptor: impl AsFd) -> Option<Self> {
        Self::from_metadata(&File::from(descriptor.as_fd().try_clone_to_owned().ok()?).metadata().ok()?)
    }

    fn from_metadata(metadata: &Metadata) -> Option<Self> {
        metadata.is_file().then(|| Self { device: metadata.dev(), inode: metadata.ino(), new_name: None })
    }
}
