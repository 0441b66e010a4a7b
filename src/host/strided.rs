//! Views of one field of a host's cells, with any stride, in host or device memory.

use std::marker::PhantomData;

use ndarray::{ArrayView1, ArrayViewMut1};

use crate::{Error, Result};

/// Marks a view of memory that the CPU can read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Host;

/// Marks a view of CUDA device memory. Such a view has no method that reads or writes its elements.
///
/// ```compile_fail
/// fn read(view: landau::DeviceStrided) {
///     view.read(0, &mut [0.0]);
/// }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Device;

/// A read-only host array with any stride. It converts from slices, vectors and ndarray views.
pub type Strided<'a, T = f64> = View<'a, T, Host>;
/// A writable host array with any stride. It converts from slices, vectors and ndarray views.
pub type StridedMut<'a, T = f64> = ViewMut<'a, T, Host>;
/// A read-only device array with any stride, from [`View::from_raw`].
pub type DeviceStrided<'a, T = f64> = View<'a, T, Device>;
/// A writable device array with any stride, from [`ViewMut::from_raw`].
pub type DeviceStridedMut<'a, T = f64> = ViewMut<'a, T, Device>;

/// A read-only array with any stride, in the memory `M`: [`Host`] or [`Device`].
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T, M> {
    first: *const T,
    stride: isize,
    /// `None` for one repeated value, which is valid for any number of cells.
    len: Option<usize>,
    borrow: PhantomData<(&'a T, M)>,
}

/// A writable array with any stride, in the memory `M`: [`Host`] or [`Device`].
#[derive(Debug)]
pub struct ViewMut<'a, T, M> {
    first: *mut T,
    stride: isize,
    len: usize,
    borrow: PhantomData<(&'a mut T, M)>,
}

// SAFETY: the view has the access rights of `&[T]`.
unsafe impl<T: Sync, M> Send for View<'_, T, M> {}
// SAFETY: the view has the access rights of `&[T]`.
unsafe impl<T: Sync, M> Sync for View<'_, T, M> {}
// SAFETY: the view has the access rights of `&mut [T]`.
unsafe impl<T: Send, M> Send for ViewMut<'_, T, M> {}

impl<T, M> View<'_, T, M> {
    /// `len` values, `stride` elements apart.
    ///
    /// # Safety
    /// Each must be aligned, readable in the memory `M` and left unchanged for the view's lifetime.
    pub const unsafe fn from_raw(first: *const T, stride: isize, len: usize) -> Self {
        Self { first, stride, len: Some(len), borrow: PhantomData }
    }

    /// The number of values, or `None` for a repeated one.
    pub const fn count(&self) -> Option<usize> {
        self.len
    }

    /// Fails, naming the field, unless the view has `count` values or repeats one.
    #[inline(always)]
    pub fn expect_count(&self, count: usize, name: &str) -> Result<()> {
        expect_count(self.len.unwrap_or(count), count, name)
    }
}

impl<T> DeviceStrided<'_, T> {
    /// The device address of the first value.
    pub(crate) fn address(&self) -> u64 {
        self.first.expose_provenance() as u64
    }

    pub(crate) fn stride(&self) -> isize {
        self.stride
    }
}

impl<'a, T: Copy> Strided<'a, T> {
    /// The same value for every cell.
    pub const fn repeat(value: &'a T) -> Self {
        Self { first: value, stride: 0, len: None, borrow: PhantomData }
    }

    /// Copies the values from `start` on into `out`.
    #[inline(always)]
    pub fn read(&self, start: usize, out: &mut [T]) {
        self.prefetch_ahead(start, out.len());
        self.read_without_prefetch(start, out);
    }

    /// Prefetches values that a loop over blocks of `len` will read soon after those from `start` on.
    #[inline(always)]
    pub(crate) fn prefetch_ahead(&self, start: usize, len: usize) {
        prefetch_ahead(self.first.wrapping_offset(start as isize * self.stride), self.stride, len);
    }

    #[inline(always)]
    pub(crate) fn read_without_prefetch(&self, start: usize, out: &mut [T]) {
        assert!(self.len.is_none_or(|len| start <= len && out.len() <= len - start));
        let first = self.first.wrapping_offset(start as isize * self.stride);
        // SAFETY: the assertion keeps every index inside the view.
        unsafe {
            match self.stride {
                1 => first.copy_to_nonoverlapping(out.as_mut_ptr(), out.len()),
                stride => {
                    out.iter_mut().enumerate().for_each(|(i, out)| *out = *first.offset(i as isize * stride))
                }
            }
        }
    }
}

impl<T, M> ViewMut<'_, T, M> {
    /// `len` elements, `stride` elements apart.
    ///
    /// # Safety
    /// Each must be aligned, distinct, writable in the memory `M` and unaliased for the view's lifetime.
    pub const unsafe fn from_raw(first: *mut T, stride: isize, len: usize) -> Self {
        Self { first, stride, len, borrow: PhantomData }
    }

    /// The number of elements.
    pub const fn count(&self) -> usize {
        self.len
    }

    /// Fails, naming the field, unless the view has `count` elements.
    #[inline(always)]
    pub fn expect_count(&self, count: usize, name: &str) -> Result<()> {
        expect_count(self.len, count, name)
    }

    /// The same elements, with a shorter lifetime.
    pub(crate) fn reborrow(&mut self) -> ViewMut<'_, T, M> {
        ViewMut { borrow: PhantomData, ..*self }
    }

    /// The same elements, read-only.
    #[inline(always)]
    pub fn view(&self) -> View<'_, T, M> {
        View { first: self.first, stride: self.stride, len: Some(self.len), borrow: PhantomData }
    }
}

impl<'a, T: Copy> StridedMut<'a, T> {
    /// An array of one element, for one cell.
    pub const fn one(element: &'a mut T) -> Self {
        Self { first: element, stride: 1, len: 1, borrow: PhantomData }
    }

    /// Copies `values` to the elements from `start` on.
    #[inline(always)]
    pub fn write(&mut self, start: usize, values: &[T]) {
        assert!(start <= self.len && values.len() <= self.len - start);
        let first = self.first.wrapping_offset(start as isize * self.stride);
        prefetch_ahead(first, self.stride, values.len());
        // SAFETY: the assertion keeps every index inside the view.
        unsafe {
            match self.stride {
                1 => first.copy_from_nonoverlapping(values.as_ptr(), values.len()),
                stride => values
                    .iter()
                    .enumerate()
                    .for_each(|(i, value)| *first.offset(i as isize * stride) = *value),
            }
        }
    }
}

/// Prefetches the third block after this one, since main memory is slower than two blocks' work. Blocks
/// are copied in bursts, between which the processor's own prefetcher loses the access pattern.
#[inline(always)]
fn prefetch_ahead<T>(first: *const T, stride: isize, len: usize) {
    if len > 1 {
        let cells_per_cache_line = if stride == 1 { 64 / size_of::<T>() } else { 1 };
        for cell in (3 * len..4 * len).step_by(cells_per_cache_line) {
            crate::numerics::prefetch(first.wrapping_offset((cell as isize).wrapping_mul(stride)));
        }
    }
}

#[inline(always)]
fn expect_count(len: usize, count: usize, name: &str) -> Result<()> {
    if len == count { Ok(()) } else { Err(create_count_error(len, count, name)) }
}

#[cold]
fn create_count_error(len: usize, count: usize, name: &str) -> Error {
    Error::Input(format!("`{name}` has {len} values for {count} cells"))
}

impl<'a, T> From<ArrayView1<'a, T>> for Strided<'a, T> {
    fn from(view: ArrayView1<'a, T>) -> Self {
        Self { first: view.as_ptr(), stride: view.strides()[0], len: Some(view.len()), borrow: PhantomData }
    }
}

impl<'a, T, S: AsRef<[T]> + ?Sized> From<&'a S> for Strided<'a, T> {
    fn from(values: &'a S) -> Self {
        ArrayView1::from(values.as_ref()).into()
    }
}

impl<'a, T> From<ArrayViewMut1<'a, T>> for StridedMut<'a, T> {
    fn from(mut view: ArrayViewMut1<'a, T>) -> Self {
        Self { first: view.as_mut_ptr(), stride: view.strides()[0], len: view.len(), borrow: PhantomData }
    }
}

impl<'a, T, S: AsMut<[T]> + ?Sized> From<&'a mut S> for StridedMut<'a, T> {
    fn from(values: &'a mut S) -> Self {
        ArrayViewMut1::from(values.as_mut()).into()
    }
}
