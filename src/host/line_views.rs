//! Two-dimensional strided views: one field on a batch of lines.

use std::marker::PhantomData;

use ndarray::{ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2};

use super::{Strided, StridedMut};
use crate::Result;
use crate::error::require;

/// One field on a batch of lines, read-only. It converts from a two-dimensional ndarray view of lines
/// by cells, and from any one-dimensional array, in which the lines then follow each other.
#[derive(Clone, Copy, Debug)]
pub struct LineView<'a>(Layout<'a, Strided<'a>>);

/// One field on a batch of lines, writable. It converts as [`LineView`] does.
#[derive(Debug)]
pub struct LineViewMut<'a>(Layout<'a, StridedMut<'a>>);

#[derive(Clone, Copy, Debug)]
enum Layout<'a, V> {
    Consecutive(V),
    Matrix(Matrix<'a>),
}

#[derive(Clone, Copy, Debug)]
struct Matrix<'a> {
    first: *mut f64,
    shape: [usize; 2],
    strides: [isize; 2],
    borrow: PhantomData<&'a f64>,
}

// SAFETY: a `Matrix` is private to a view, which writes only through `&mut self` and only to elements
// that it borrows exclusively. So the views cross threads as `&[f64]` and `&mut [f64]` do.
unsafe impl Send for Matrix<'_> {}
// SAFETY: shared access to either view only reads.
unsafe impl Sync for Matrix<'_> {}

impl Matrix<'_> {
    fn get_line_start(&self, line_index: usize) -> *mut f64 {
        assert!(line_index < self.shape[0]);
        self.first.wrapping_offset(line_index as isize * self.strides[0])
    }
}

impl LineView<'_> {
    /// A view of `shape[0]` lines of `shape[1]` values, with `strides` in elements.
    ///
    /// # Safety
    /// Each element must be aligned, readable and unchanged for the view's lifetime.
    pub const unsafe fn from_raw(first: *const f64, shape: [usize; 2], strides: [isize; 2]) -> Self {
        Self(Layout::Matrix(Matrix { first: first.cast_mut(), shape, strides, borrow: PhantomData }))
    }

    pub(crate) fn check_shape(&self, name: &str, line_count: usize, value_count: usize) -> Result<()> {
        match self.0 {
            Layout::Consecutive(view) => {
                let Some(actual) = view.count() else { return Ok(()) };
                require!(
                    Some(actual) == line_count.checked_mul(value_count),
                    Input,
                    "`{name}` has {actual} values; expected {value_count} for each line, \
                     with `line_count` = {line_count}"
                );
            }
            Layout::Matrix(Matrix { shape, .. }) => {
                let expected = [line_count, value_count];
                require!(shape == expected, Input, "`{name}` has shape {shape:?}; expected {expected:?}");
            }
        }
        Ok(())
    }

    /// Copies one line into `values`, which has the line's length.
    pub(crate) fn read_line(&self, line_index: usize, values: &mut [f64]) {
        match self.0 {
            Layout::Consecutive(view) => view.read(line_index * values.len(), values),
            Layout::Matrix(matrix) => {
                let start = matrix.get_line_start(line_index);
                // SAFETY: the line lies inside the matrix, whose elements are readable.
                unsafe { Strided::from_raw(start, matrix.strides[1], matrix.shape[1]) }.read(0, values);
            }
        }
    }
}

impl LineViewMut<'_> {
    /// A view of `shape[0]` lines of `shape[1]` values, with `strides` in elements.
    ///
    /// # Safety
    /// Each element must be aligned, distinct, writable and used by nothing else for the view's lifetime.
    pub const unsafe fn from_raw(first: *mut f64, shape: [usize; 2], strides: [isize; 2]) -> Self {
        Self(Layout::Matrix(Matrix { first, shape, strides, borrow: PhantomData }))
    }

    pub(crate) fn as_view(&self) -> LineView<'_> {
        LineView(match &self.0 {
            Layout::Consecutive(view) => Layout::Consecutive(view.view()),
            Layout::Matrix(matrix) => Layout::Matrix(*matrix),
        })
    }

    /// Copies `values`, which has the line's length, into one line.
    pub(crate) fn write_line(&mut self, line_index: usize, values: &[f64]) {
        match &mut self.0 {
            Layout::Consecutive(view) => view.write(line_index * values.len(), values),
            Layout::Matrix(matrix) => {
                let start = matrix.get_line_start(line_index);
                // SAFETY: the line lies inside the matrix, whose elements `self` borrows exclusively.
                unsafe { StridedMut::from_raw(start, matrix.strides[1], matrix.shape[1]) }.write(0, values);
            }
        }
    }
}

impl<'a> From<Strided<'a>> for LineView<'a> {
    fn from(view: Strided<'a>) -> Self {
        Self(Layout::Consecutive(view))
    }
}

impl<'a, S: AsRef<[f64]> + ?Sized> From<&'a S> for LineView<'a> {
    fn from(values: &'a S) -> Self {
        Strided::from(values).into()
    }
}

impl<'a> From<ArrayView1<'a, f64>> for LineView<'a> {
    fn from(view: ArrayView1<'a, f64>) -> Self {
        Strided::from(view).into()
    }
}

impl<'a> From<ArrayView2<'a, f64>> for LineView<'a> {
    fn from(view: ArrayView2<'a, f64>) -> Self {
        // SAFETY: `view` borrows these elements for `'a`.
        unsafe { Self::from_raw(view.as_ptr(), view.dim().into(), [view.strides()[0], view.strides()[1]]) }
    }
}

impl<'a> From<StridedMut<'a>> for LineViewMut<'a> {
    fn from(view: StridedMut<'a>) -> Self {
        Self(Layout::Consecutive(view))
    }
}

impl<'a, S: AsMut<[f64]> + ?Sized> From<&'a mut S> for LineViewMut<'a> {
    fn from(values: &'a mut S) -> Self {
        StridedMut::from(values).into()
    }
}

impl<'a> From<ArrayViewMut1<'a, f64>> for LineViewMut<'a> {
    fn from(view: ArrayViewMut1<'a, f64>) -> Self {
        StridedMut::from(view).into()
    }
}

impl<'a> From<ArrayViewMut2<'a, f64>> for LineViewMut<'a> {
    fn from(mut view: ArrayViewMut2<'a, f64>) -> Self {
        // SAFETY: `view` borrows these distinct elements exclusively for `'a`.
        unsafe {
            Self::from_raw(view.as_mut_ptr(), view.dim().into(), [view.strides()[0], view.strides()[1]])
        }
    }
}
