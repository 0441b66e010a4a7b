//! Validates a host's pointers and strides, and converts them to views. No output may alias another array.

use std::mem::MaybeUninit;

use super::overlap::{Axis, Extent};
use super::{View, ViewMut};
use crate::{Error, Result};

/// The maximum number of arrays in one call.
const MAX_ARRAY_COUNT: usize = 32;

/// An array that the library reads.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawInput<T> {
    /// The first cell's element, or NULL to leave the field out.
    pub data: *const T,
    /// Elements from one cell to the next. It may be negative; 0 repeats one value.
    pub stride: isize,
}

/// An array that the library writes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawOutput<T> {
    /// The first cell's element, or NULL to leave the field out.
    pub data: *mut T,
    /// Elements from one cell to the next. It may be negative, but not 0.
    pub stride: isize,
}

/// The type of a field in a struct of arrays: a view, which is required, or an `Option` of one.
pub trait FieldView: Sized {
    /// The field's C layout.
    type Raw: Copy;

    /// # Safety
    /// As for [`ArrayValidator::create_view`].
    unsafe fn from_raw_field(
        name: &'static str,
        raw: Self::Raw,
        count: usize,
        validator: &mut ArrayValidator,
    ) -> Result<Self>;

    fn check_count(&self, count: usize, name: &str) -> Result<()>;
}

macro_rules! implement_field_view {
    ($view:ident, $raw:ident, is_output: $is_output:literal) => {
        impl<T: Copy, M> FieldView for $view<'_, T, M> {
            type Raw = $raw<T>;

            #[inline(always)]
            unsafe fn from_raw_field(
                name: &'static str,
                raw: $raw<T>,
                count: usize,
                validator: &mut ArrayValidator,
            ) -> Result<Self> {
                let data = validator.add_array(name, raw.data, raw.stride, count, $is_output)?;
                // SAFETY: `data` is valid for `count` elements, and no output of the call aliases another array.
                Ok(unsafe { Self::from_raw(data, raw.stride, count) })
            }

            #[inline(always)]
            fn check_count(&self, count: usize, name: &str) -> Result<()> {
                self.expect_count(count, name)
            }
        }

        impl<T: Copy, M> FieldView for Option<$view<'_, T, M>> {
            type Raw = $raw<T>;

            #[inline(always)]
            unsafe fn from_raw_field(
                name: &'static str,
                raw: $raw<T>,
                count: usize,
                validator: &mut ArrayValidator,
            ) -> Result<Self> {
                if raw.data.is_null() {
                    return Ok(None);
                }
                // SAFETY: the caller guarantees that `raw` is valid for `count` elements.
                unsafe { validator.create_view(name, raw, count) }.map(Some)
            }

            #[inline(always)]
            fn check_count(&self, count: usize, name: &str) -> Result<()> {
                match self {
                    Some(view) => view.expect_count(count, name),
                    None => Ok(()),
                }
            }
        }
    };
}
implement_field_view!(View, RawInput, is_output: false);
implement_field_view!(ViewMut, RawOutput, is_output: true);

#[derive(Clone, Copy)]
struct ValidatedArray {
    name: &'static str,
    extent: Extent,
    is_output: bool,
}

/// The arrays of one call. Each is checked against those that were added before it.
pub struct ArrayValidator {
    arrays: [MaybeUninit<ValidatedArray>; MAX_ARRAY_COUNT],
    /// The number of initialised `arrays`.
    array_count: usize,
    has_output: bool,
}

impl ArrayValidator {
    #[inline(always)]
    pub fn new() -> Self {
        Self { arrays: [const { MaybeUninit::uninit() }; _], array_count: 0, has_output: false }
    }

    /// # Safety
    /// Unless NULL, `raw` must be valid for `count` elements in the view's memory, for the view's lifetime.
    #[inline(always)]
    pub unsafe fn create_view<V: FieldView>(
        &mut self,
        name: &'static str,
        raw: V::Raw,
        count: usize,
    ) -> Result<V> {
        // SAFETY: the two functions have the same contract.
        unsafe { V::from_raw_field(name, raw, count, self) }
    }

    /// # Safety
    /// Unless NULL, `data` must be valid for `length` reads during `'a`.
    pub unsafe fn create_slice<'a, T>(
        &mut self,
        name: &'static str,
        data: *const T,
        length: usize,
    ) -> Result<&'a [T]> {
        let data = self.add_array(name, data, 1, length, false)?;
        // SAFETY: `data` is aligned, valid for `length` reads, and aliases no output.
        Ok(unsafe { std::slice::from_raw_parts(data, length) })
    }

    /// # Safety
    /// Unless NULL, `data` must be valid for `length` writes during `'a`.
    pub unsafe fn create_slice_mut<'a, T>(
        &mut self,
        name: &'static str,
        data: *mut T,
        length: usize,
    ) -> Result<&'a mut [T]> {
        let data = self.add_array(name, data, 1, length, true)?;
        // SAFETY: `data` is aligned, valid for `length` writes, and aliases no other array.
        Ok(unsafe { std::slice::from_raw_parts_mut(data, length) })
    }

    /// Returns `data`, or a dangling pointer for an empty array.
    #[inline(always)]
    fn add_array<T>(
        &mut self,
        name: &'static str,
        data: *const T,
        stride: isize,
        count: usize,
        is_output: bool,
    ) -> Result<*mut T> {
        self.add_batch(name, data, [1, count], [0, stride], is_output)
    }

    /// Validates `line_count` lines of `count` elements. Returns `data`, or a dangling pointer if there are none.
    #[inline(always)]
    pub fn add_batch<T>(
        &mut self,
        name: &'static str,
        data: *const T,
        [line_count, count]: [usize; 2],
        [line_stride, stride]: [isize; 2],
        is_output: bool,
    ) -> Result<*mut T> {
        if is_output && stride == 0 && !data.is_null() {
            return Err(create_array_error(name, "has stride 0; only an input may repeat one element"));
        }
        if count == 0 || line_count == 0 {
            return Ok(std::ptr::dangling_mut());
        }
        if data.is_null() {
            return Err(create_null_error(name));
        }
        if !data.is_aligned() {
            return Err(create_array_error(name, "is not aligned for its element type"));
        }
        let size = size_of::<T>();
        let compute_extent = || {
            let axes = [Axis::new(line_stride, line_count, size)?, Axis::new(stride, count, size)?];
            let [line_span, span] = axes.map(Axis::get_span);
            let low = data.addr().checked_sub(if line_stride < 0 { line_span } else { 0 })?;
            let low = low.checked_sub(if stride < 0 { span } else { 0 })?;
            let high = low.checked_add(line_span)?.checked_add(span)?.checked_add(size)?;
            (high <= isize::MAX as usize).then_some(Extent { low, high, size, axes })
        };
        let extent = compute_extent()
            .ok_or_else(|| create_range_error(name, [line_count, count], [line_stride, stride]))?;
        if is_output && line_count > 1 && (line_stride == 0 || extent.overlaps_itself()) {
            let problem =
                format!("has lines that overlap, with stride {stride} and line stride {line_stride}");
            return Err(create_array_error(name, &problem));
        }
        self.has_output |= is_output;
        if self.has_output {
            // SAFETY: the first `array_count` arrays are initialised.
            for other in unsafe { self.arrays[..self.array_count].assume_init_ref() } {
                if (is_output || other.is_output) && extent.overlaps(&other.extent) {
                    let (output, other) = if is_output { (name, other.name) } else { (other.name, name) };
                    return Err(create_alias_error(output, other));
                }
            }
        }
        self.arrays[self.array_count].write(ValidatedArray { name, extent, is_output });
        self.array_count += 1;
        Ok(data.cast_mut())
    }
}

/// The error for a required pointer that is NULL.
#[cold]
pub fn create_null_error(name: &str) -> Error {
    create_array_error(name, "is NULL; it is required")
}

#[cold]
fn create_array_error(name: &str, problem: &str) -> Error {
    Error::Input(format!("`{name}` {problem}"))
}

#[cold]
fn create_range_error(
    name: &str,
    [line_count, count]: [usize; 2],
    [line_stride, stride]: [isize; 2],
) -> Error {
    let lines = if line_count > 1 {
        format!(", in {line_count} lines of stride {line_stride},")
    } else {
        String::new()
    };
    Error::Input(format!("`{name}` with stride {stride} and count {count}{lines} exceeds the address space"))
}

#[cold]
fn create_alias_error(output: &str, other: &str) -> Error {
    Error::Input(format!("output `{output}` overlaps `{other}`; output arrays must not alias"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn add_array_rejects_exactly_the_aliased_outputs() {
        let memory = [0.0; 200];
        let get_pointer = |offset: isize| memory.as_ptr().wrapping_offset(100 + offset);
        let strides = (-7..=7).flat_map(|input| (-7..=7).map(move |output| (input, output)));
        for (input_stride, output_stride) in strides.filter(|&(_, output)| output != 0) {
            for (count, offset) in [1, 2, 5, 9].into_iter().flat_map(|n| (-30..=30).map(move |o| (n, o))) {
                let is_aliased =
                    (0..count).any(|i| (0..count).any(|j| i * input_stride == offset + j * output_stride));
                let input = (get_pointer(0), input_stride, false);
                let output = (get_pointer(offset), output_stride, true);
                for arrays in [[input, output], [output, input]] {
                    let mut validator = ArrayValidator::new();
                    let is_rejected = arrays.into_iter().any(|(data, stride, is_output)| {
                        validator.add_array("field", data, stride, count as usize, is_output).is_err()
                    });
                    assert_eq!(
                        is_rejected, is_aliased,
                        "count {count}, {input_stride}, {output_stride}, {offset}"
                    );
                }
            }
        }
    }

    #[test]
    fn add_batch_rejects_exactly_the_aliased_outputs() {
        let memory = [0.0; 400];
        let get_pointer = |offset: isize| memory.as_ptr().wrapping_offset(200 + offset);
        let values = [-9, -4, -1, 0, 1, 2, 3, 6, 8, 12];
        let strides = values.into_iter().flat_map(|line_stride| values.map(|stride| [line_stride, stride]));
        let list_offsets = |[line_stride, stride]: [isize; 2], count: isize| -> Vec<isize> {
            (0..3).flat_map(|line| (0..count).map(move |cell| line * line_stride + cell * stride)).collect()
        };
        for input_strides in strides.clone() {
            for output_strides in strides.clone() {
                let inputs = list_offsets(input_strides, 4);
                let outputs = list_offsets(output_strides, 5);
                let has_duplicate = (0..outputs.len()).any(|i| outputs[..i].contains(&outputs[i]));
                for offset in -40..=40 {
                    let is_aliased = outputs.iter().any(|output| inputs.contains(&(offset + output)));
                    let mut validator = ArrayValidator::new();
                    validator.add_batch("input", get_pointer(0), [3, 4], input_strides, false).unwrap();
                    let result =
                        validator.add_batch("output", get_pointer(offset), [3, 5], output_strides, true);
                    assert_eq!(
                        result.is_err(),
                        has_duplicate || is_aliased,
                        "{input_strides:?}, {output_strides:?}, {offset}"
                    );
                }
            }
        }
    }
}
