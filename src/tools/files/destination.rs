//! Resolves an output path to the file, device or descriptor that it names.

use std::fs::{File, Metadata};
use std::io::{Error, ErrorKind, Result, Seek, SeekFrom};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Linux's limit on the symbolic links in one lookup.
const MAX_SYMLINK_COUNT: usize = 40;

/// What an output path names.
pub enum Destination {
    /// A regular file, which is replaced atomically.
    Regular {
        /// An absolute path with no symbolic link.
        path: PathBuf,
        /// `None` if the file does not exist yet.
        metadata: Option<Metadata>,
    },
    /// A device, a pipe or a descriptor, which is appended to.
    Stream(Stream),
}

/// An output that cannot be replaced.
pub enum Stream {
    /// A duplicate of one of this process's descriptors. It shares the original's offset, so that later
    /// writes to the original follow ours.
    Descriptor(File),
    /// A device, a named pipe or another process's descriptor. Opening a pipe waits for its reader.
    Path(PathBuf),
}

impl Destination {
    /// Fails if `path` names a directory, a read-only file or a descriptor that is not open for writing.
    pub fn resolve(path: &Path) -> Result<Self> {
        let path = follow_symlinks(path)?;
        if let Some(descriptor) = parse_own_descriptor(&path) {
            return Ok(Self::Stream(Stream::Descriptor(duplicate_for_writing(descriptor)?)));
        }
        let metadata = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound && !is_descriptor_path(&path) => {
                return Ok(Self::Regular { path, metadata: None });
            }
            metadata => metadata?,
        };
        if metadata.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        if !metadata.is_file() || is_descriptor_path(&path) {
            return Ok(Self::Stream(Stream::Path(path)));
        }
        // A rename ignores the file's permissions, and root ignores them on opening too.
        if metadata.permissions().readonly() {
            return Err(Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
        match File::options().write(true).open(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(Self::Regular { path, metadata: Some(metadata) }),
        }
    }
}

impl Stream {
    /// Opens the stream at its end.
    pub fn open(self) -> Result<File> {
        match self {
            Self::Path(path) => File::options().append(true).open(path),
            Self::Descriptor(mut file) => {
                if file.metadata()?.is_file() {
                    file.seek(SeekFrom::End(0))?;
                }
                Ok(file)
            }
        }
    }
}

/// Like `canonicalize`, but the file need not exist, and a descriptor path is not followed to its file.
pub fn follow_symlinks(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_SYMLINK_COUNT {
        // `file_name` would drop a trailing slash.
        let name = path.file_name().filter(|name| path.as_os_str().as_bytes().ends_with(name.as_bytes()));
        let (Some(parent), Some(name)) = (path.parent(), name) else {
            return Err(ErrorKind::IsADirectory.into());
        };
        let directory = parent.canonicalize()?;
        path = directory.join(name);
        if is_descriptor_path(&path) || !path.is_symlink() {
            return Ok(path);
        }
        path = directory.join(path.read_link()?);
    }
    Err(Error::from_raw_os_error(libc::ELOOP))
}

/// Whether a resolved path is `/proc/PID/fd/N`, `/proc/PID/task/TID/fd/N` or `/dev/fd/N`.
fn is_descriptor_path(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || path.starts_with("/proc") && path.parent().is_some_and(|directory| directory.ends_with("fd"))
}

fn parse_own_descriptor(path: &Path) -> Option<RawFd> {
    let is_own = || {
        path.starts_with("/dev/fd")
            || Path::new("/proc/self").canonicalize().is_ok_and(|process| path.starts_with(process))
    };
    path.file_name()?.to_str()?.parse().ok().filter(|_| is_descriptor_path(path) && is_own())
}

fn duplicate_for_writing(descriptor: RawFd) -> Result<File> {
    // SAFETY: `F_DUPFD_CLOEXEC` accesses no memory, and fails if `descriptor` is not open.
    let duplicate = unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) };
    if duplicate < 0 {
        return Err(Error::last_os_error());
    }
    // SAFETY: `duplicate` is open and has no other owner.
    let file = unsafe { File::from_raw_fd(duplicate) };
    // SAFETY: `F_GETFL` only reads the status flags of an open descriptor.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) } & libc::O_ACCMODE == libc::O_RDONLY {
        return Err(Error::other(format!("descriptor {descriptor} is read-only")));
    }
    Ok(file)
}
