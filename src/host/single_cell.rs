//! A shortcut through validation for arrays of one cell, where it would take as long as the query.
//!
//! It only accepts. Whatever it does not accept goes to [`ArrayValidator`](super::ArrayValidator), which
//! names the fault.

use super::validation::{RawInput, RawOutput};
use super::{View, ViewMut};

/// The index of the 8-byte word that holds a field's element, or 0 for an absent field.
pub type WordIndex = usize;

/// The type of a field in a struct of arrays, as a view of one cell.
pub trait SingleCellView<Raw>: Sized {
    /// Returns `None` unless `raw` is certainly valid by itself.
    fn find_word(raw: Raw) -> Option<WordIndex>;

    /// # Safety
    /// `raw` must pass [`Self::find_word`], be null or valid for one element, and pass [`are_disjoint`].
    unsafe fn from_checked(raw: Raw) -> Self;
}

macro_rules! implement_single_cell_view {
    ($view:ident, $raw:ident, is_output: $is_output:literal) => {
        impl<T: Copy, M> SingleCellView<$raw<T>> for $view<'_, T, M> {
            #[inline(always)]
            fn find_word(raw: $raw<T>) -> Option<WordIndex> {
                const { assert!(size_of::<T>() == align_of::<T>() && size_of::<T>() <= 8) };
                let word = raw.data.addr() / 8;
                let is_in_range = (raw.data.addr() | raw.stride.unsigned_abs()) < usize::MAX >> 8;
                (word != 0 && raw.data.is_aligned() && is_in_range && !($is_output && raw.stride == 0))
                    .then_some(word)
            }

            #[inline(always)]
            unsafe fn from_checked(raw: $raw<T>) -> Self {
                // SAFETY: `raw` is aligned and valid for one element, and no output aliases another array.
                unsafe { Self::from_raw(raw.data, raw.stride, 1) }
            }
        }

        impl<T: Copy, M> SingleCellView<$raw<T>> for Option<$view<'_, T, M>> {
            #[inline(always)]
            fn find_word(raw: $raw<T>) -> Option<WordIndex> {
                if raw.data.is_null() { Some(0) } else { $view::<T, M>::find_word(raw) }
            }

            #[inline(always)]
            unsafe fn from_checked(raw: $raw<T>) -> Self {
                // SAFETY: the two functions have the same contract.
                if raw.data.is_null() { None } else { Some(unsafe { $view::from_checked(raw) }) }
            }
        }
    };
}
implement_single_cell_view!(View, RawInput, is_output: false);
implement_single_cell_view!(ViewMut, RawOutput, is_output: true);

/// Whether every output that is present has a word to itself, among `outputs` and `others`.
#[inline(always)]
pub fn are_disjoint<const M: usize, const N: usize>(outputs: [WordIndex; M], others: [WordIndex; N]) -> bool {
    let mut has_conflict = false;
    for index in 0..M {
        if outputs[index] != 0 {
            for other in others {
                has_conflict |= other == outputs[index];
            }
            for earlier in 0..index {
                has_conflict |= outputs[earlier] == outputs[index];
            }
        }
    }
    !has_conflict
}
