//! The closures' only communication between ranks.

use crate::Result;

/// The host's all-gather: it sends the first slice to every rank, and fills the second with every rank's
/// message in rank order, as `MPI_Allgather` does.
pub type AllGather<'a> = dyn Fn(&[f64], &mut [f64]) -> Result<()> + Sync + 'a;
