//! How every HDF5 file is opened, created and described.

use std::path::Path;

use hdf5::types::VarLenUnicode;

/// Turns off locking, which NFS and Cray DVS may not support. No file changes once it has its final name.
pub fn configure_file() -> hdf5::FileBuilder {
    let mut builder = hdf5::File::with_options();
    builder.with_fapl(|list| list.file_locking(false));
    builder
}

/// Creates an HDF5 file whose bytes depend on its contents alone, and closes it after `write_contents`.
pub fn create_file(
    path: &Path,
    write_contents: impl FnOnce(&hdf5::File) -> hdf5::Result<()>,
) -> hdf5::Result<()> {
    let file = configure_file().with_fcpl(|list| list.obj_track_times(false)).create(path)?;
    write_contents(&file)?;
    file.close()
}

/// Adds the text attribute `name`.
pub fn write_text_attribute(location: &hdf5::Location, name: &str, text: &str) -> hdf5::Result<()> {
    let text: VarLenUnicode = text.parse().map_err(|_| "the text holds a NUL")?;
    location.new_attr::<VarLenUnicode>().create(name)?.write_scalar(&text)
}
