//! The boundary conditions of the closures.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// The boundary condition at one end of a line or axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Boundary {
    /// The other end.
    Periodic = 0,
    /// A wall that reflects particles. No heat crosses it.
    Wall = 1,
    /// More plasma, into which perturbations leave.
    Open = 2,
}

impl Boundary {
    /// Every boundary, indexed by its discriminant.
    pub const ALL: [Self; 3] = [Self::Periodic, Self::Wall, Self::Open];
    const NAMES: [&str; 3] = ["periodic", "wall", "open"];

    /// Returns the boundary called `name`. The error message names the argument.
    pub fn parse_argument(argument_name: &str, name: &str) -> Result<Self> {
        let index = Self::NAMES.iter().position(|&known| known == name);
        index.map(|index| Self::ALL[index]).ok_or_else(|| {
            Error::Input(format!("`{argument_name}` is {name:?}; expected one of {:?}", Self::NAMES))
        })
    }
}

impl fmt::Display for Boundary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(Self::NAMES[*self as usize])
    }
}

impl FromStr for Boundary {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::parse_argument("boundary", name)
    }
}
