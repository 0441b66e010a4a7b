//! Heat-flux closures for fluid codes. Each has a directory of its own.

mod all_gather;
mod boundary;
pub mod chain;
pub mod line;
pub mod ripple;
mod saved_state;
mod shared_flags;
pub mod tensor;
mod validation;

pub use all_gather::AllGather;
pub use boundary::Boundary;
// The manual names the ripple closure's calls at this level.
pub use ripple::*;
