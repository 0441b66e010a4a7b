//! Assembles a kernel's source. Its structs and constants are generated from Rust's, so they cannot differ.

use super::{Pointer, THREADS};

/// A type that CUDA C has too, with the same layout, and for which every bit pattern is valid.
///
/// # Safety
/// Every bit pattern must be a valid value, and [`Self::format_declaration`] must name a CUDA type of the
/// same layout.
pub unsafe trait DeviceRepr: Copy + Send + Sync {
    /// Declares `name` to be of this type.
    fn format_declaration(name: &str) -> String;

    /// The value, as an initialiser.
    fn format_literal(&self) -> String;

    /// The definition that a struct needs before its first use.
    fn format_definition() -> String {
        String::new()
    }
}

macro_rules! implement_for_numbers {
    ($($rust:ty = $c:literal $suffix:literal,)*) => {$(
        // SAFETY: every bit pattern is a valid number, and the CUDA type has the same size.
        unsafe impl DeviceRepr for $rust {
            fn format_declaration(name: &str) -> String {
                format!("{} {name}", $c)
            }

            fn format_literal(&self) -> String {
                format!("{self:?}{}", $suffix)
            }
        }
    )*};
}

implement_for_numbers! {
    f32 = "float" "f",
    f64 = "double" "",
    u8 = "unsigned char" "",
    i32 = "int" "",
    u32 = "unsigned" "u",
    i64 = "long long" "ll",
    u64 = "unsigned long long" "ull",
}

// SAFETY: it is a transparent `u64`, as a device pointer is, and the host never dereferences it.
unsafe impl<T: DeviceRepr> DeviceRepr for Pointer<T> {
    fn format_declaration(name: &str) -> String {
        T::format_declaration(&format!("(*{name})"))
    }

    fn format_literal(&self) -> String {
        format!("({}){}", Self::format_declaration(""), self.0.format_literal())
    }
}

// SAFETY: an array has the layout of its elements in both languages.
unsafe impl<T: DeviceRepr, const N: usize> DeviceRepr for [T; N] {
    fn format_declaration(name: &str) -> String {
        T::format_declaration(&format!("{name}[{N}]"))
    }

    fn format_literal(&self) -> String {
        format!("{{{}}}", self.each_ref().map(T::format_literal).join(", "))
    }
}

/// Defines structs for both languages. [`Source::define`] writes one out for the kernels.
macro_rules! shared_struct {
    ($($(#[$doc:meta])* $visibility:vis struct $name:ident $(<$parameter:ident>)? {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        $visibility struct $name $(<$parameter>)? {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        // SAFETY: the struct is `repr(C)`, and each field is `DeviceRepr`.
        unsafe impl $(<$parameter: $crate::cuda::DeviceRepr>)? $crate::cuda::DeviceRepr for $name $(<$parameter>)? {
            fn format_declaration(name: &str) -> String {
                format!("{} {name}", stringify!($name))
            }

            fn format_literal(&self) -> String {
                format!("{{{}}}", [$($crate::cuda::DeviceRepr::format_literal(&self.$field)),*].join(", "))
            }

            fn format_definition() -> String {
                let fields = [$(<$type as $crate::cuda::DeviceRepr>::format_declaration(stringify!($field))),*].join("; ");
                let name = stringify!($name);
                let size = size_of::<Self>();
                format!("struct {name} {{ {fields}; }};\nstatic_assert(sizeof({name}) == {size});\n")
            }
        }
    )*};
}
pub(crate) use shared_struct;

/// The text of one module.
pub struct Source(String);

impl Source {
    pub fn new() -> Self {
        Self(String::new()).constant("THREADS", THREADS as i32).code(include_str!("prelude.cu"))
    }

    /// Adds a struct of [`shared_struct`].
    pub fn define<T: DeviceRepr>(self) -> Self {
        self.code(&T::format_definition())
    }

    /// Adds a constant, which must be finite.
    pub fn constant<T: DeviceRepr>(self, name: &str, value: T) -> Self {
        self.code(&format!(
            "__device__ constexpr {} = {};\n",
            T::format_declaration(name),
            value.format_literal()
        ))
    }

    pub fn code(mut self, code: &str) -> Self {
        self.0.push_str(code);
        self
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}
