//! Declares a record's fields once, for Rust, C, C++, Fortran, the GPU and the command line.

use super::ViewMut;

/// The view type for each kind of field in a `record!`.
pub mod kind {
    use crate::host::{View, ViewMut};

    pub type Required<'a, T, M> = View<'a, T, M>;
    pub type Optional<'a, T, M> = Option<View<'a, T, M>>;
    pub type State<'a, T, M> = ViewMut<'a, T, M>;
    pub type Output<'a, T, M> = Option<ViewMut<'a, T, M>>;
}

/// The value of one field of an output record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldValue {
    /// A physical quantity.
    Real(f64),
    /// Bits from [`flags`](crate::flags).
    Flags(u8),
}

/// The array of one output field, or `None` if the caller omitted it.
pub enum OutputView<'a, M> {
    Real(Option<ViewMut<'a, f64, M>>),
    Flags(Option<ViewMut<'a, u8, M>>),
}

macro_rules! convert_to_variants {
    ($($element:ty => $variant:ident),*) => {$(
        impl From<$element> for FieldValue {
            fn from(value: $element) -> Self {
                Self::$variant(value)
            }
        }

        impl<'a, M> From<Option<ViewMut<'a, $element, M>>> for OutputView<'a, M> {
            fn from(view: Option<ViewMut<'a, $element, M>>) -> Self {
                Self::$variant(view)
            }
        }
    )*};
}
convert_to_variants!(f64 => Real, u8 => Flags);

/// Declares three structs from one list of fields: the values of one cell, views of many cells, and
/// the C layout of those views. `src/damping/records.rs` has examples. Run `make header` after a change.
///
/// The fields of `inputs` are `Required<T>` or `Optional<T>`. Those of `outputs` are `Output<T>`, which
/// is optional, or `State<T>`, which is required and is read too. A new field goes last, because C, C++
/// and Fortran initialise by position. Two fields in `@swapped_in_arrays { }` have the reverse order in
/// every form but the values of one cell.
macro_rules! record {
    (
        $(#[$record_meta:meta])* pub struct $record:ident;
        $(#[$arrays_meta:meta])* pub struct $arrays:ident($raw:ident);
        $direction:ident {
            $($(#[$meta:meta])* $field:ident: $kind:ident<$type:ty>,)*
            $(
                @swapped_in_arrays {
                    $(#[$first_meta:meta])* $first:ident: $first_kind:ident<$first_type:ty>,
                    $(#[$second_meta:meta])* $second:ident: $second_kind:ident<$second_type:ty>,
                }
                $($(#[$tail_meta:meta])* $tail:ident: $tail_kind:ident<$tail_type:ty>,)*
            )?
        }
    ) => {
        $(#[$record_meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C)]
        pub struct $record {
            $($(#[$meta])* pub $field: $type,)*
            $(
                $(#[$first_meta])* pub $first: $first_type,
                $(#[$second_meta])* pub $second: $second_type,
                $($(#[$tail_meta])* pub $tail: $tail_type,)*
            )?
        }

        $crate::host::record!(@arrays $direction $record $raw $(#[$arrays_meta])* $arrays {
            $($(#[$meta])* $field $kind $type,)*
            $(
                $(#[$second_meta])* $second $second_kind $second_type,
                $(#[$first_meta])* $first $first_kind $first_type,
                $($(#[$tail_meta])* $tail $tail_kind $tail_type,)*
            )?
        });
    };

    (@arrays $direction:ident $record:ident $raw:ident $(#[$arrays_meta:meta])* $arrays:ident {
        $($(#[$meta:meta])* $field:ident $kind:ident $type:ty,)*
    }) => {
        $(#[$arrays_meta])*
        #[derive(Debug)]
        pub struct $arrays<'a, M = $crate::host::Host> {
            $($(#[$meta])* pub $field: $crate::host::kind::$kind<'a, $type, M>,)*
        }

        #[repr(C)]
        pub struct $raw {
            $(pub $field: <$crate::host::kind::$kind<'static, $type, ()> as $crate::host::FieldView>::Raw,)*
        }

        impl $record {
            /// The names of the fields, in the order of the C struct of arrays and of a table's columns.
            pub const FIELD_NAMES: [&str; [$(stringify!($field)),*].len()] = [$(stringify!($field)),*];
        }

        impl<M> $arrays<'_, M> {
            /// Fails, naming the field, unless every array has `count` values.
            #[inline(always)]
            pub(crate) fn expect_count(&self, count: usize) -> $crate::Result<()> {
                $($crate::host::FieldView::check_count(&self.$field, count, stringify!($field))?;)*
                Ok(())
            }
        }

        impl $raw {
            /// Each field's word, or `None` unless each is certainly a valid array of one cell by itself.
            #[inline(always)]
            pub(crate) fn find_words(&self) -> Option<[usize; $record::FIELD_NAMES.len()]> {
                use $crate::host::{Host, kind, single_cell::SingleCellView};
                Some([$(<kind::$kind<$type, Host> as SingleCellView<_>>::find_word(self.$field)?,)*])
            }

            /// Views of one cell, without validation.
            ///
            /// # Safety
            /// As for `SingleCellView::from_checked`, for each field.
            #[inline(always)]
            pub(crate) unsafe fn create_single_cell_views<'a>(&self) -> $arrays<'a> {
                use $crate::host::single_cell::SingleCellView;
                // SAFETY: the two functions have the same contract.
                unsafe { $arrays { $($field: SingleCellView::from_checked(self.$field),)* } }
            }

            /// Validates each array, and returns views of `count` cells.
            ///
            /// # Safety
            /// As for `ArrayValidator::create_view`, for each field.
            #[inline(always)]
            pub(crate) unsafe fn create_views<'a, M>(
                &self,
                count: usize,
                validator: &mut $crate::host::ArrayValidator,
            ) -> $crate::Result<$arrays<'a, M>> {
                // SAFETY: the caller guarantees that each non-null field is valid for `count` cells.
                unsafe { Ok($arrays { $($field: validator.create_view(stringify!($field), self.$field, count)?,)* }) }
            }
        }

        $crate::host::record!(@$direction $record $arrays { $($field $type,)* });
    };

    (@inputs $record:ident $arrays:ident { $($field:ident $type:ty,)* }) => {
        impl $record {
            /// The cell as arrays that repeat it.
            #[inline]
            pub fn as_cells(&self) -> $arrays<'_> {
                $arrays { $($field: $crate::host::Strided::repeat(&self.$field).into(),)* }
            }
        }

        impl<'a, M: Copy> $arrays<'a, M> {
            pub(crate) fn list_fields(
                &self,
            ) -> [(&'static str, Option<$crate::host::View<'a, f64, M>>); $record::FIELD_NAMES.len()] {
                [$((stringify!($field), self.$field.into()),)*]
            }
        }
    };

    (@outputs $record:ident $arrays:ident { $($field:ident $type:ty,)* }) => {
        impl $record {
            /// The fields as arrays of one element each.
            #[inline]
            pub fn as_arrays(&mut self) -> $arrays<'_> {
                $arrays { $($field: $crate::host::StridedMut::one(&mut self.$field).into(),)* }
            }

            /// The fields of a slice of records, as strided arrays.
            pub fn slice_as_arrays(records: &mut [Self]) -> $arrays<'_> {
                let first = records.as_mut_ptr();
                let count = records.len();
                $arrays {$($field: {
                    const { assert!(size_of::<Self>().is_multiple_of(size_of::<$type>())) };
                    let data = first.wrapping_byte_add(std::mem::offset_of!(Self, $field)).cast::<$type>();
                    let stride = (size_of::<Self>() / size_of::<$type>()) as isize;
                    // SAFETY: the view covers one field of each record, and borrows `records` exclusively.
                    unsafe { $crate::host::StridedMut::from_raw(data, stride, count) }.into()
                },)*}
            }

            /// The values of the fields, in the order of [`Self::FIELD_NAMES`].
            #[inline]
            pub fn to_values(&self) -> [$crate::host::FieldValue; Self::FIELD_NAMES.len()] {
                [$(self.$field.into(),)*]
            }
        }

        impl<M> $arrays<'_, M> {
            pub(crate) fn list_fields(
                &mut self,
            ) -> [(&'static str, $crate::host::OutputView<'_, M>); $record::FIELD_NAMES.len()] {
                [$((
                    stringify!($field),
                    Option::<&mut $crate::host::ViewMut<$type, M>>::from(&mut self.$field)
                        .map($crate::host::ViewMut::reborrow)
                        .into(),
                ),)*]
            }
        }
    };
}
pub(crate) use record;
