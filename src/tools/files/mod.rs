//! Writes files so that a failure or an interruption leaves the earlier file intact.
//!
//! A symbolic link is followed, even a dangling one. A read-only file is refused. A device, a pipe or a
//! descriptor path such as `/dev/stdout` is appended to.

mod destination;
pub(crate) mod hdf5_file;
mod identity;

use std::fmt::Display;
use std::fs::{File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::{Error, Result};
use destination::{Destination, follow_symlinks};
pub use identity::FileIdentity;

/// The start of every temporary file's name.
pub(crate) const TEMPORARY_PREFIX: &str = ".landau-";
const NOT_REGULAR: &str = "this output must be a regular file, not a device, pipe or descriptor";

/// The temporary files that are being written.
fn lock_temporary_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every temporary file, and blocks the creation of others. For a process that is about to exit.
pub fn remove_temporary_files() {
    let paths = lock_temporary_paths();
    for path in paths.iter() {
        let _ = std::fs::remove_file(path);
    }
    std::mem::forget(paths);
}

/// Creates a temporary file in the directory of `target`, which is absolute.
fn create_temporary_file(target: &Path) -> std::io::Result<NamedTempFile> {
    let mut paths = lock_temporary_paths();
    // Unlike `tempfile_in`, `make_in` keeps the temporary name out of the error.
    let file = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .suffix(".part")
        .make_in(target.with_file_name(""), |path| File::create_new(path))?;
    paths.retain(|path| path.exists());
    paths.push(file.path().to_owned());
    Ok(file)
}

/// Fails now, before any long computation, if `path` could not be written later.
pub fn check_writable(path: &Path) -> Result<()> {
    match Destination::resolve(path).map_err(Error::in_file(path))? {
        Destination::Regular { path: target, .. } => {
            create_temporary_file(&target).map(drop).map_err(Error::in_file(path))
        }
        Destination::Stream(_) => Ok(()),
    }
}

/// Like [`check_writable`], but also refuses a device, a pipe or a descriptor.
pub fn check_replaceable(path: &Path) -> Result<()> {
    match Destination::resolve(path).map_err(Error::in_file(path))? {
        Destination::Regular { .. } => check_writable(path),
        Destination::Stream(_) => Err(Error::in_file(path)(NOT_REGULAR)),
    }
}

/// Lets `write` fill a file at a temporary path, and then renames that to the regular file `path`.
pub fn replace_file<E: Display>(path: &Path, write: impl FnOnce(&Path) -> Result<(), E>) -> Result<()> {
    write_destination(path, |_, temporary_path| match temporary_path {
        Some(temporary_path) => write(temporary_path).map_err(|error| error.to_string()),
        None => Err(NOT_REGULAR.into()),
    })
}

/// Lets `write` fill the output `path`. A regular file is replaced only if `write` succeeds.
pub fn write_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    write_destination(path, |mut file, _| write(&mut file))
}

/// Writes `bytes` to `path` through [`write_with`].
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |writer| writer.write_all(bytes.as_ref()))
}

/// Calls `write` with an open stream, or with a temporary file and its path.
fn write_destination<E: Display>(
    path: &Path,
    write: impl FnOnce(&File, Option<&Path>) -> Result<(), E>,
) -> Result<()> {
    let add_path = Error::in_file::<std::io::Error>(path);
    match Destination::resolve(path).map_err(&add_path)? {
        Destination::Stream(stream) => {
            write(&stream.open().map_err(add_path)?, None).map_err(Error::in_file(path))
        }
        Destination::Regular { path: target, metadata } => {
            let temporary = create_temporary_file(&target).map_err(&add_path)?;
            let file = temporary.as_file();
            // Set first, so that the successor of a private file is never readable by others.
            if let Some(metadata) = metadata {
                let permissions = Permissions::from_mode(metadata.permissions().mode() & 0o777);
                file.set_permissions(permissions).map_err(&add_path)?;
            }
            write(file, Some(temporary.path())).map_err(Error::in_file(path))?;
            file.sync_all().map_err(&add_path)?;
            temporary.persist(target).map(drop).map_err(|failure| add_path(failure.error))
        }
    }
}

/// Makes the rename that wrote `path` durable. Call it before deleting the files that `path` was made from.
pub fn sync_parent_directory(path: &Path) -> Result<()> {
    let result = follow_symlinks(path).and_then(|target| File::open(target.with_file_name(""))?.sync_all());
    match result.as_ref().map_err(std::io::Error::kind) {
        // Some network file systems cannot sync a directory, and a write-only one cannot be opened.
        Err(ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::PermissionDenied) => Ok(()),
        _ => result.map_err(Error::in_file(path)),
    }
}

/// Removes a working file, unless another process has removed it already.
pub fn remove_if_present(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.map_err(Error::in_file(path)),
    }
}

/// Creates the directory `path` and its parents, following a dangling symbolic link.
pub fn create_directory(path: &Path) -> Result<()> {
    let target = follow_symlinks(path.components().as_path()).unwrap_or_else(|_| path.to_owned());
    std::fs::create_dir_all(target).map_err(Error::in_file(path))
}

/// `OUTPUT.HASH.EXTENSION`: a working file that only a computation with the same `key` resumes from.
pub fn get_working_path(output: &Path, key: &str, extension: &str) -> PathBuf {
    output.with_added_extension(format!("{}.{extension}", hex::encode(&Sha256::digest(key)[..6])))
}
