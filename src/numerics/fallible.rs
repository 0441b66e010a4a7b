//! Allocation that fails with an error. Use it for every size that a host controls, because the standard
//! collections abort the process when memory runs out.

use crate::{Error, Result};

/// The bytes that must remain available after a large allocation, for the small infallible ones that follow.
const HEADROOM: usize = 1 << 20;
/// The size in bytes from which an allocation counts as large.
const LARGE_ALLOCATION: usize = 1 << 14;

fn create_allocation_error(bytes: usize, purpose: &str) -> Error {
    Error::Limit(format!("out of memory: cannot allocate {bytes} bytes for {purpose}"))
}

/// Fails unless `bytes` can be allocated now. Call it just before library code that allocates infallibly.
///
/// The memory is released again, so another thread can still take it first.
pub(crate) fn check_available(bytes: usize, purpose: &str) -> Result<()> {
    if bytes >= LARGE_ALLOCATION {
        let mut probe = Vec::<u8>::new();
        probe
            .try_reserve_exact(bytes.saturating_add(HEADROOM))
            .map_err(|_| create_allocation_error(bytes, purpose))?;
        // The optimiser would otherwise remove the unused allocation, and assume that it succeeded.
        std::hint::black_box(&mut probe);
    }
    Ok(())
}

/// Makes `vector` hold `capacity` elements without reallocating.
fn try_reserve<T>(vector: &mut Vec<T>, capacity: usize, purpose: &str) -> Result<()> {
    if capacity <= vector.capacity() {
        return Ok(());
    }
    let bytes = capacity.saturating_mul(size_of::<T>());
    check_available(bytes, purpose)?;
    vector.try_reserve_exact(capacity - vector.len()).map_err(|_| create_allocation_error(bytes, purpose))
}

/// An empty vector that holds `capacity` elements without reallocating. `purpose` names it in the error.
pub(crate) fn try_with_capacity<T>(capacity: usize, purpose: &str) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    try_reserve(&mut vector, capacity, purpose)?;
    Ok(vector)
}

/// `vector.resize(length, T::default())`. `purpose` names it in the error.
pub(crate) fn try_resize<T: Clone + Default>(
    vector: &mut Vec<T>,
    length: usize,
    purpose: &str,
) -> Result<()> {
    try_reserve(vector, length, purpose)?;
    vector.resize(length, T::default());
    Ok(())
}

/// `vec![value; length]`. `purpose` names it in the error.
pub(crate) fn try_filled<T: Clone>(value: T, length: usize, purpose: &str) -> Result<Vec<T>> {
    let mut vector = try_with_capacity(length, purpose)?;
    vector.resize(length, value);
    Ok(vector)
}
