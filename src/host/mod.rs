//! The contract with a host program: views of its arrays, record declarations, argument validation
//! and the floating-point environment.

mod fp_environment;
pub(crate) mod installation;
mod line_views;
mod overlap;
mod record;
pub(crate) mod single_cell;
mod strided;
mod validation;

pub(crate) use fp_environment::{ForeignCodeGuard, FpEnvironmentGuard};
pub use line_views::{LineView, LineViewMut};
pub use record::FieldValue;
pub(crate) use record::{OutputView, kind, record};
pub use strided::{Device, DeviceStrided, DeviceStridedMut, Host, Strided, StridedMut, View, ViewMut};
pub(crate) use validation::{ArrayValidator, FieldView, RawInput, RawOutput, create_null_error};
