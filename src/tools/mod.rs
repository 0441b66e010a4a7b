//! What makes and judges models. A host needs none of it.

#[cfg(feature = "tools")]
pub mod check;
#[cfg(feature = "tools")]
pub mod dataset;
#[cfg(feature = "tools")]
pub mod files;
#[cfg(feature = "tools")]
pub mod fluid;
#[cfg(feature = "tools")]
pub mod import;
pub mod kinetic;
#[cfg(feature = "tools")]
pub mod line_fluid;
pub mod options;
pub mod regression;
#[cfg(feature = "tools")]
pub mod text;
#[cfg(feature = "tools")]
pub mod train;
