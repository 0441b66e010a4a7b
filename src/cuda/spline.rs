//! The device twin of [`spline`], for kernels that interpolate tables.

use super::{Source, shared_struct};
use crate::numerics::spline;

shared_struct! {
    pub struct Nodes {
        first: f64,
        density: f64,
        count: i64,
    }
}

impl From<spline::Nodes> for Nodes {
    fn from(nodes: spline::Nodes) -> Self {
        Self { first: nodes.first, density: nodes.density, count: nodes.count as i64 }
    }
}

/// A source that starts with the spline functions.
pub fn create_spline_source() -> Source {
    Source::new().define::<Nodes>().code(include_str!("spline.cu"))
}
