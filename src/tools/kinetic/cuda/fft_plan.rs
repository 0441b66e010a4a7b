//! The passes, tables and tiles of the kernels' Fourier transforms along one axis.

use std::sync::Arc;

use super::kernels::{Axis, MAX_PASSES, Pass, Real};
use crate::Result;
use crate::cuda::{Buffer, Stream, THREADS};
use crate::error::require;
use crate::tools::kinetic::scheme::compute_filter_profile;

/// The lines of a tile span at least this many bytes: one row of shared memory's banks.
const MIN_TILE_WIDTH: usize = 128;
const MAX_RADIX: usize = 16;

/// The transforms of every line along one axis of a run.
pub struct FftPlan<T> {
    points: usize,
    /// The number of complex lines in a tile.
    tile_lines: usize,
    pub tile_count: usize,
    passes: Vec<Pass>,
    twiddles: Vec<[T; 2]>,
}

/// An [`Axis`], with the device memory that it points to.
pub struct DeviceAxis<T> {
    pub axis: Axis<T>,
    _tables: (Buffer<[T; 2]>, Buffer<[i32; 2]>, Buffer<T>),
}

/// The radix of each pass. The first is 8, 12 or 16, and the others are powers of two of similar size.
fn choose_radices(points: usize) -> Vec<usize> {
    let outer_radix = if points.is_multiple_of(3) { 12 } else { points.min(MAX_RADIX) };
    let bit_count = (points / outer_radix).ilog2();
    let inner_count = bit_count.div_ceil(MAX_RADIX.ilog2());
    let inner_radices = (0..inner_count).map(|index| 1 << ((bit_count + index) / inner_count));
    [outer_radix].into_iter().chain(inner_radices).collect()
}

impl<T: Real> FftPlan<T> {
    /// For `line_count` real lines of `points`, on a device whose blocks have `max_shared_bytes`.
    pub fn new(points: usize, line_count: usize, max_shared_bytes: usize) -> Result<Self> {
        let line_bytes = Self::count_line_bytes(points);
        require!(
            line_bytes <= max_shared_bytes,
            Limit,
            "a line of {points} points is over this GPU's limit of {max_shared_bytes} bytes of shared memory: use the CPU"
        );
        // Short lines share a block, so that each thread has a butterfly.
        let mut tile_lines = (MIN_TILE_WIDTH / size_of::<[T; 2]>())
            .max(THREADS * MAX_RADIX / points.next_power_of_two().max(MAX_RADIX));
        // With two blocks on a multiprocessor, one computes while the other waits for memory.
        while tile_lines > 1 && (2 * tile_lines * line_bytes > max_shared_bytes || tile_lines >= line_count) {
            tile_lines /= 2;
        }

        let mut passes = Vec::new();
        let mut twiddles = Vec::new();
        let mut span = points;
        for radix in choose_radices(points) {
            span /= radix;
            passes.push(Pass {
                radix: radix as i32,
                span: span as i32,
                twiddle_offset: twiddles.len() as i32,
            });
            for output in 1..radix {
                twiddles.extend((0..span).map(|j| T::compute_root_of_unity(j * output, radix * span)));
            }
        }
        Ok(Self { points, tile_lines, tile_count: line_count.div_ceil(2 * tile_lines), passes, twiddles })
    }

    /// The shared memory of one complex line, with the padding that makes its pitch odd.
    pub fn count_line_bytes(points: usize) -> usize {
        (points + 1) * size_of::<[T; 2]>()
    }

    /// The shared memory of one tile.
    pub fn count_shared_bytes(&self) -> usize {
        self.tile_lines * Self::count_line_bytes(self.points)
    }

    /// The device memory that [`Self::upload`] allocates.
    pub fn count_device_bytes(&self) -> usize {
        size_of_val(&self.twiddles[..]) + self.points / 2 * (size_of::<[i32; 2]>() + size_of::<T>())
    }

    /// Where the forward transform leaves `harmonic`: its digits, reversed.
    fn locate_harmonic(&self, harmonic: usize) -> i32 {
        let mut quotient = (harmonic % self.points) as i32;
        let mut index = 0;
        for pass in &self.passes {
            index += quotient % pass.radix * pass.span;
            quotient /= pass.radix;
        }
        index
    }

    pub fn upload(&self, stream: &Arc<Stream>) -> Result<DeviceAxis<T>> {
        let points = self.points;
        let indices: Vec<_> =
            (0..points / 2).map(|m| [m, points - m].map(|harmonic| self.locate_harmonic(harmonic))).collect();
        let profile: Vec<_> = compute_filter_profile(points).map(T::from_f64).collect();
        let twiddles = Buffer::upload_in_stream(stream, &self.twiddles)?;
        let indices = Buffer::upload_in_stream(stream, &indices)?;
        let profile = Buffer::upload_in_stream(stream, &profile)?;
        let mut passes = [self.passes[0]; MAX_PASSES];
        passes[..self.passes.len()].copy_from_slice(&self.passes);
        let axis = Axis {
            points: points as i32,
            log_lines: self.tile_lines.ilog2() as i32,
            pitch: points as i32 + 1,
            tile_count: self.tile_count as i32,
            nyquist_index: self.locate_harmonic(points / 2),
            pass_count: self.passes.len() as i32,
            passes,
            normalisation: T::from_f64(0.5 / points as f64),
            twiddles: twiddles.as_pointer(),
            harmonic_indices: indices.as_pointer(),
            filter_profile: profile.as_pointer(),
        };
        Ok(DeviceAxis { axis, _tables: (twiddles, indices, profile) })
    }
}
