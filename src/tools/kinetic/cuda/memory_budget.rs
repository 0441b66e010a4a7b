//! Shares the device's memory between batches that run at the same time.

use std::mem::DropGuard;
use std::sync::{Condvar, Mutex, PoisonError};

/// A counting semaphore over bytes.
pub struct MemoryBudget {
    pub total_bytes: usize,
    reserved_bytes: Mutex<usize>,
    released: Condvar,
}

impl MemoryBudget {
    pub fn new(total_bytes: usize) -> Self {
        Self { total_bytes, reserved_bytes: Mutex::new(0), released: Condvar::new() }
    }

    /// Waits until `bytes` are available, and reserves them until the result is dropped.
    ///
    /// The holder must not call rayon, which could give its thread another batch that then waits here.
    pub fn reserve(&self, bytes: usize) -> impl Drop {
        let lock = || self.reserved_bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let reserved = self.released.wait_while(lock(), |reserved| *reserved + bytes > self.total_bytes);
        *reserved.unwrap_or_else(PoisonError::into_inner) += bytes;
        DropGuard::new(bytes, move |bytes| {
            *lock() -= bytes;
            self.released.notify_all();
        })
    }
}
