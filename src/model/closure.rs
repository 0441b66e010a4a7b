//! The heat-flux closures' constructors from an open [`Model`].

use super::Model;
use crate::Result;
use crate::heat_flux::ripple::Closure;

impl Closure {
    /// The linear closure with the nonlinear correction of a model such as `closure`, in its units.
    pub fn learned(model: &Model) -> Result<Self> {
        Self::from_file(model.file(), model.units())
    }
}
