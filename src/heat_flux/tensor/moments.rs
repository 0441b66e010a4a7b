//! A strided view of a host's ten conserved moments.

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::Result;
use crate::error::require;
use crate::numerics::prefetch;

pub const MOMENT_COUNT: usize = 10;

/// The cells of a host's array, each with ρ, ρu, then P + ρuu as xx, xy, xz, yy, yz, zz.
///
/// `strides` count elements along x, y, z and the components, and may be negative.
#[derive(Debug)]
pub struct Moments<'a> {
    first: *mut f64,
    shape: [usize; 3],
    strides: [isize; 4],
    /// The order in which cells are visited, from the slowest axis to the fastest.
    axis_order: [usize; 3],
    lifetime: PhantomData<&'a mut [f64]>,
}

// SAFETY: the view is an exclusive borrow of doubles.
unsafe impl Send for Moments<'_> {}
// SAFETY: a shared reference writes only through the unsafe `add_to_stress`.
unsafe impl Sync for Moments<'_> {}

/// The lowest and highest offset of an element of a view that is not empty. Fails if elements overlap.
fn compute_extent(shape: [usize; 3], strides: [isize; 4]) -> Result<[i128; 2]> {
    let mut axes = [0, 1, 2, 3].map(|axis| (*shape.get(axis).unwrap_or(&MOMENT_COUNT), strides[axis]));
    axes.sort_unstable_by_key(|(_, stride)| stride.unsigned_abs());
    let mut extent = [0i128; 2];
    for (len, stride) in axes.into_iter().filter(|&(len, _)| len > 1) {
        require!(
            (stride as i128).abs() > extent[1] - extent[0],
            Input,
            "`strides` is {strides:?} for `shape` {shape:?}; each must exceed the span of the smaller ones, so that no elements overlap"
        );
        extent[usize::from(stride > 0)] += (len as i128 - 1) * stride as i128;
        require!(
            extent[1] - extent[0] < (isize::MAX / 8) as i128,
            Limit,
            "`strides` is {strides:?} for `shape` {shape:?}, which exceeds the address space"
        );
    }
    Ok(extent)
}

impl<'a> Moments<'a> {
    /// A view of an array of shape (x, y, z, 10) in C order.
    pub fn from_interleaved(values: &'a mut [f64], shape: [usize; 3]) -> Result<Self> {
        let expected = shape.into_iter().fold(MOMENT_COUNT, usize::saturating_mul);
        require!(
            values.len() == expected,
            Input,
            "`moments` has {} values; expected {expected} for `shape` {shape:?}",
            values.len()
        );
        let strides = [shape[1].saturating_mul(shape[2]), shape[2], 1]
            .map(|cells| cells.saturating_mul(MOMENT_COUNT) as isize);
        Self::from_strided(values, 0, shape, [strides[0], strides[1], strides[2], 1])
    }

    /// A view of `values` in which the first cell's density is at `offset`.
    pub fn from_strided(
        values: &'a mut [f64],
        offset: usize,
        shape: [usize; 3],
        strides: [isize; 4],
    ) -> Result<Self> {
        if !shape.contains(&0) {
            let [min, max] = compute_extent(shape, strides)?.map(|bound| bound + offset as i128);
            require!(
                min >= 0 && max < values.len() as i128,
                Input,
                "`offset` {offset}, `shape` {shape:?} and `strides` {strides:?} span indices {min} to {max}, but `moments` has {} values",
                values.len()
            );
        }
        // SAFETY: every element lies in `values`, which is borrowed exclusively for 'a.
        unsafe { Self::from_raw(values.as_mut_ptr().wrapping_add(offset), shape, strides) }
    }

    /// A view in which `first` points at the first cell's density.
    ///
    /// # Safety
    /// Every element must be valid for reads and writes for `'a`, and nothing else may access it meanwhile.
    pub unsafe fn from_raw(first: *mut f64, shape: [usize; 3], strides: [isize; 4]) -> Result<Self> {
        if !shape.contains(&0) {
            require!(
                !first.is_null() && first.is_aligned(),
                Input,
                "`moments` is {first:?}; it must be aligned and not null"
            );
            compute_extent(shape, strides)?;
        }
        Ok(Self { first, shape, strides, axis_order: [0, 1, 2], lifetime: PhantomData })
    }

    /// The same cells, visited in `axis_order`. Axes of length 1 move to the front, which lengthens the rows.
    pub(super) fn reorder_axes(&self, mut axis_order: [usize; 3]) -> Moments<'_> {
        axis_order.sort_by_key(|&axis| self.shape[axis] != 1);
        Moments { axis_order, lifetime: PhantomData, ..*self }
    }

    /// The cell counts along x, y and z.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The address of the lowest element, and the number of doubles from it through the highest.
    pub(crate) fn compute_span(&self) -> Result<(*const f64, usize)> {
        if self.shape.contains(&0) {
            return Ok((self.first, 0));
        }
        let [min, max] = compute_extent(self.shape, self.strides)?;
        Ok((self.first.wrapping_offset(min as isize), (max - min + 1) as usize))
    }

    pub(super) fn cell_count(&self) -> usize {
        self.shape.into_iter().fold(1, usize::saturating_mul)
    }

    /// The x, y and z indices of the cell that is visited at `flat_index`.
    pub(super) fn unravel_index(&self, mut flat_index: usize) -> [usize; 3] {
        let mut indices = [0; 3];
        for axis in self.axis_order.into_iter().rev() {
            indices[axis] = flat_index % self.shape[axis];
            flat_index /= self.shape[axis];
        }
        indices
    }

    /// The step in memory between the cells of a row.
    fn get_cell_stride(&self) -> isize {
        self.strides[self.axis_order[2]]
    }

    /// Splits `cells` at the ends of rows. Each run has its positions in `cells`, and its first cell's address.
    #[inline(always)]
    fn split_runs(&self, cells: Range<usize>) -> impl Iterator<Item = (Range<usize>, *mut f64)> {
        assert!(cells.end <= self.cell_count());
        let [(_, plane_stride), (row_count, row_stride), (row_len, cell_stride)] =
            self.axis_order.map(|axis| (self.shape[axis], self.strides[axis]));
        let mut position = 0;
        std::iter::from_fn(move || {
            let start = position;
            (start < cells.len()).then(|| {
                let row = (cells.start + start) / row_len;
                let column = (cells.start + start) % row_len;
                let offset =
                    (row / row_count) as isize * plane_stride + (row % row_count) as isize * row_stride;
                position = cells.len().min(start + row_len - column);
                (start..position, self.first.wrapping_offset(offset + column as isize * cell_stride))
            })
        })
    }

    /// Copies `cells` to the start of `values`.
    #[inline(always)]
    pub(super) fn read_cells<S: Simd, const N: usize>(
        &self,
        simd: S,
        cells: Range<usize>,
        values: &mut [[f64; N]; MOMENT_COUNT],
    ) {
        let cell_stride = self.get_cell_stride();
        let component_stride = self.strides[3];
        for (mut positions, mut cell) in self.split_runs(cells) {
            // The two usual layouts move four cells at a time.
            while positions.len() >= 4 && (cell_stride == 1 || component_stride == 1) {
                let lanes = positions.start..positions.start + 4;
                let get_address = |index: usize, component: usize| {
                    cell.wrapping_offset(index as isize * cell_stride + component as isize * component_stride)
                };
                for component in (0..MOMENT_COUNT).step_by(2) {
                    let (even, odd) = if cell_stride == 1 {
                        prefetch(get_address(N, component + positions.start / 4 % 2));
                        // SAFETY: these are consecutive values of one component in four cells of the run.
                        unsafe {
                            (
                                f64x4::load_array(simd, *get_address(0, component).cast()),
                                f64x4::load_array(simd, *get_address(0, component + 1).cast()),
                            )
                        }
                    } else {
                        prefetch(get_address(N, 4 * component));
                        // SAFETY: these are two consecutive components of a cell of the run.
                        let read_pair = |index: usize| unsafe {
                            *get_address(index, 0).add(component).cast::<[f64; 2]>()
                        };
                        let [a, b, c, d] = [read_pair(0), read_pair(1), read_pair(2), read_pair(3)];
                        f64x4::load_array(simd, [a[0], a[1], b[0], b[1]])
                            .deinterleave(f64x4::load_array(simd, [c[0], c[1], d[0], d[1]]))
                    };
                    even.store_slice(&mut values[component][lanes.clone()]);
                    odd.store_slice(&mut values[component + 1][lanes.clone()]);
                }
                cell = get_address(4, 0);
                positions.start += 4;
            }
            for position in positions {
                for component in 0..MOMENT_COUNT {
                    // SAFETY: `cell` is a cell of the view, and so has ten valid components.
                    values[component][position] =
                        unsafe { *cell.offset(component as isize * component_stride) };
                }
                cell = cell.wrapping_offset(cell_stride);
            }
        }
    }

    /// Adds `changes` to the last six components of `cells`.
    ///
    /// # Safety
    /// No other thread may access `cells` meanwhile.
    #[inline(always)]
    pub(super) unsafe fn add_to_stress<const N: usize>(&self, cells: Range<usize>, changes: &[[f64; N]; 6]) {
        let cell_stride = self.get_cell_stride();
        let component_stride = self.strides[3];
        for (positions, first) in self.split_runs(cells) {
            // Constant strides let the compiler vectorise the two usual layouts.
            // SAFETY: these are the strides of the run, and this thread has exclusive access to its cells.
            unsafe {
                match [cell_stride, component_stride] {
                    [1, _] => (0..6).for_each(|component| {
                        add_to_run(
                            first,
                            [1, component_stride],
                            positions.clone(),
                            component..component + 1,
                            changes,
                        )
                    }),
                    [_, 1] => add_to_run(first, [cell_stride, 1], positions, 0..6, changes),
                    strides => add_to_run(first, strides, positions, 0..6, changes),
                }
            }
        }
    }
}

/// Adds `components` of `changes` to the stress of a run of cells that starts at `first`.
///
/// # Safety
/// The run must have these strides and a cell for each of `positions`, and nothing else may access it.
#[inline(always)]
unsafe fn add_to_run<const N: usize>(
    first: *mut f64,
    [cell_stride, component_stride]: [isize; 2],
    positions: Range<usize>,
    components: Range<usize>,
    changes: &[[f64; N]; 6],
) {
    assert!(positions.end <= N);
    for (index, position) in positions.enumerate() {
        for component in components.clone() {
            let offset = index as isize * cell_stride + (4 + component) as isize * component_stride;
            // SAFETY: the caller gives exclusive access to this element.
            unsafe { *first.offset(offset) += changes[component][position] };
        }
    }
}
