//! Access to the lanes of a value that holds one run in each.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

use crate::numerics::real::Real;

pub trait RunLanes: Real {
    const LANE_COUNT: usize;

    /// A value whose lane `i` is `get_value(i)`.
    fn create_lanes(self, get_value: impl FnMut(usize) -> f64) -> Self;
    fn get_lane(self, lane: usize) -> f64;
}

impl RunLanes for f64 {
    const LANE_COUNT: usize = 1;

    fn create_lanes(self, mut get_value: impl FnMut(usize) -> f64) -> Self {
        get_value(0)
    }

    fn get_lane(self, _: usize) -> f64 {
        self
    }
}

impl<S: Simd> RunLanes for f32x8<S> {
    const LANE_COUNT: usize = 8;

    #[inline(always)]
    fn create_lanes(self, mut get_value: impl FnMut(usize) -> f64) -> Self {
        Self::from_fn(self.token(), |lane| get_value(lane) as f32)
    }

    #[inline(always)]
    fn get_lane(self, lane: usize) -> f64 {
        f64::from(self[lane])
    }
}
