//! The ripple closure. The tests that need the kinetic solver or the trainer need the `tools` feature.

#[cfg(feature = "tools")]
mod coupled;
mod fixture;
#[cfg(feature = "tools")]
mod fluid_host;
mod guards;
mod identities;
mod invalid_input;
mod memory;
