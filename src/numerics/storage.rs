//! The files that hold precomputed tables, which are compiled into the library. `make tables` rebuilds them.
//!
//! The tables borrow these bytes, so opening the default model copies nothing and all processes on a node
//! share the pages. A file is a sequence of arrays. Each is a `u64` byte count and then its elements, both
//! padded with zeros to a multiple of [`ALIGNMENT`]. The first array is [`LAYOUT_VERSION`] and a key, which
//! identifies what the tables were built from.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};

/// Raised when the meaning of the arrays changes. The library ignores a file of another version.
const LAYOUT_VERSION: u32 = 1;
const ALIGNMENT: usize = align_of::<CacheLine>();

/// Bytes that are aligned to a cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct AlignedBytes<T: ?Sized>(pub T);

pub type CacheLine = AlignedBytes<[u8; 64]>;

// SAFETY: it is 64 bytes with no padding, and every bit pattern is valid.
unsafe impl Zeroable for CacheLine {}
// SAFETY: as above.
unsafe impl Pod for CacheLine {}

/// Includes `models/NAME.tables`, as a `&'static AlignedBytes<[u8]>`.
macro_rules! include_tables {
    ($name:literal) => {
        &$crate::numerics::storage::AlignedBytes(*include_bytes!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/models/",
            $name,
            ".tables"
        )))
    };
}
pub(crate) use include_tables;

fn format_header(key: &str) -> String {
    format!("landau tables {LAYOUT_VERSION} {key}")
}

/// Builds a file.
#[cfg(feature = "tools")]
pub struct ArrayWriter(pub Vec<u8>);

#[cfg(feature = "tools")]
impl ArrayWriter {
    pub fn new(key: &str) -> Self {
        let mut writer = Self(Vec::new());
        writer.write_array(format_header(key).as_bytes());
        writer
    }

    pub fn write_array<T: Pod>(&mut self, values: &[T]) {
        for bytes in [&(size_of_val(values) as u64).to_ne_bytes()[..], bytemuck::cast_slice(values)] {
            self.0.extend_from_slice(bytes);
            self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
        }
    }
}

/// The arrays of a file that have not been read yet.
pub struct ArrayReader(&'static [u8]);

impl ArrayReader {
    /// Returns `None` unless `bytes` were written with this `key`.
    pub fn open(bytes: &'static AlignedBytes<[u8]>, key: &str) -> Option<Self> {
        let mut reader = Self(&bytes.0);
        let header = format_header(key);
        (*reader.read_array::<u8>(header.len())? == *header.as_bytes()).then_some(reader)
    }

    /// The next array, or `None` unless it has `length` elements.
    pub fn read_array<T: Pod>(&mut self, length: usize) -> Option<Cow<'static, [T]>> {
        let (byte_count, remainder) = (self.0.first_chunk()?, self.0.get(ALIGNMENT..)?);
        let expected_count = length * size_of::<T>();
        let (bytes, remainder) = remainder.split_at_checked(expected_count.next_multiple_of(ALIGNMENT))?;
        self.0 = remainder;
        (u64::from_ne_bytes(*byte_count) == expected_count as u64)
            .then(|| Cow::Borrowed(bytemuck::cast_slice(&bytes[..expected_count])))
    }
}
