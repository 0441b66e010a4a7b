//! A language-neutral description of the interface.

use crate::join;

/// A type that every language has.
#[derive(PartialEq)]
pub struct Primitive {
    pub rust: &'static str,
    pub c: &'static str,
    pub fortran: &'static str,
    /// In bytes, on a 64-bit platform.
    pub size: usize,
}

macro_rules! primitives {
    ($($rust:literal $c:literal $fortran:literal $size:literal,)*) => {
        pub const PRIMITIVES: &[Primitive] = &[$(Primitive { rust: $rust, c: $c, fortran: $fortran, size: $size }),*];
    };
}

primitives! {
    "f64" "double" "real(c_double)" 8,
    "u8" "uint8_t" "integer(c_int8_t)" 1,
    "i32" "int32_t" "integer(c_int32_t)" 4,
    "u32" "uint32_t" "integer(c_int32_t)" 4,
    "i64" "int64_t" "integer(c_int64_t)" 8,
    "usize" "size_t" "integer(c_size_t)" 8,
    "isize" "ptrdiff_t" "integer(c_intptr_t)" 8,
    "c_char" "char" "character(kind=c_char)" 1,
    "Complex64" "landau_complex" "complex(c_double_complex)" 16,
    "Void" "void" "integer(c_int8_t)" 1,
    "AllGatherCallback" "landau_all_gather" "type(c_funptr)" 8,
    "ParallelForCallback" "landau_parallel_for" "type(c_funptr)" 8,
    "landau_status" "landau_status" "integer(c_int)" 4,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Primitive(&'static Primitive),
    /// A struct or a handle, by its C name.
    Named(String),
    Pointer {
        target: Box<Type>,
        is_mutable: bool,
        is_array: bool,
    },
    Array(Box<Type>, usize),
}

impl Type {
    pub fn is_primitive(&self, rust_name: &str) -> bool {
        matches!(self, Self::Primitive(primitive) if primitive.rust == rust_name)
    }

    /// The type that a pointer refers to, or else this type.
    pub fn get_target(&self) -> &Self {
        if let Self::Pointer { target, .. } = self { target } else { self }
    }
}

/// A doc comment: its lines of text, then its `@name value` tags.
#[derive(Clone, Default)]
pub struct Docs {
    pub lines: Vec<String>,
    pub tags: Vec<(String, String)>,
}

impl Docs {
    pub fn get_tag(&self, name: &str) -> Option<&str> {
        self.tags.iter().find(|tag| tag.0 == name).map(|tag| tag.1.as_str())
    }

    pub fn format_comment(&self, prefix: &str) -> String {
        join(&self.lines, "", |line| format!("{prefix} {line}").trim_end().to_owned() + "\n")
    }
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub docs: Docs,
    /// Whether a `record!` declares it `Required` or `State`.
    pub is_required: bool,
}

#[derive(Clone, Default)]
pub struct Struct {
    pub name: String,
    /// `None` if C++ has no generated counterpart.
    pub cpp_name: Option<String>,
    pub docs: Docs,
    /// Empty for an opaque handle.
    pub fields: Vec<Field>,
}

impl Struct {
    /// Whether it is a pointer and a stride.
    pub fn is_view(&self) -> bool {
        self.fields.iter().map(|field| &field.name).eq(["data", "stride"])
    }

    /// Whether it holds numbers only, so that C++ and Fortran can share its layout.
    pub fn is_plain(&self) -> bool {
        self.fields.iter().all(|field| match &field.ty {
            Type::Array(element, _) => matches!(**element, Type::Primitive(_)),
            ty => matches!(ty, Type::Primitive(_)),
        })
    }

    /// The value in a `@default FIELD VALUE` tag, if there is one for `field`.
    pub fn get_default(&self, field: &Field) -> Option<&str> {
        let mut defaults = self.docs.tags.iter().filter(|tag| tag.0 == "default");
        defaults.find_map(|tag| tag.1.strip_prefix(&field.name)?.strip_prefix(' '))
    }
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    /// `in`, `out` or `in,out`.
    pub direction: String,
    pub description: String,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub docs: Docs,
    pub parameters: Vec<Parameter>,
    /// The return type and its description.
    pub result: Option<(Type, String)>,
}

impl Function {
    /// For `NAME_abi(abi, ...)`, the function `NAME(...)` that users call.
    pub fn without_abi(&self) -> Option<Self> {
        let name = self.name.strip_suffix("_abi")?.to_owned();
        Some(Self { name, parameters: self.parameters[1..].to_vec(), ..self.clone() })
    }
}

pub struct Constant {
    /// Without the prefix `LANDAU_`.
    pub name: String,
    pub primitive: &'static Primitive,
    pub value: u32,
    pub docs: Docs,
}

#[derive(Default)]
pub struct Api {
    /// The modules of `src/ffi` that export functions.
    pub modules: Vec<String>,
    pub statuses: Vec<Constant>,
    pub flags: Vec<Constant>,
    pub handles: Vec<Struct>,
    pub structs: Vec<Struct>,
    pub functions: Vec<Function>,
}

impl Api {
    pub fn find_struct(&self, ty: &Type) -> Option<&Struct> {
        self.structs.iter().find(|item| matches!(ty, Type::Named(name) if *name == item.name))
    }

    pub fn is_handle(&self, ty: &Type) -> bool {
        self.handles.iter().any(|item| matches!(ty, Type::Named(name) if *name == item.name))
    }

    /// The size and the alignment of `ty`, on a 64-bit platform.
    fn compute_layout(&self, ty: &Type) -> (usize, usize) {
        match ty {
            Type::Primitive(primitive) => (primitive.size, primitive.size.min(8)),
            Type::Pointer { .. } => (8, 8),
            Type::Array(element, length) => {
                let (size, alignment) = self.compute_layout(element);
                (size * length, alignment)
            }
            Type::Named(name) => {
                let item = self.find_struct(ty).unwrap_or_else(|| panic!("src/ffi declares no `{name}`"));
                let (_, size, alignment) = self.compute_offsets(item);
                (size, alignment)
            }
        }
    }

    /// The offsets of the fields, the size and the alignment, by C's rules.
    fn compute_offsets(&self, item: &Struct) -> (Vec<usize>, usize, usize) {
        let (mut offsets, mut end, mut max_alignment) = (Vec::new(), 0_usize, 1);
        for field in &item.fields {
            let (size, alignment) = self.compute_layout(&field.ty);
            end = *offsets.push_mut(end.next_multiple_of(alignment)) + size;
            max_alignment = max_alignment.max(alignment);
        }
        (offsets, end.next_multiple_of(max_alignment), max_alignment)
    }

    /// A condition that holds if the type `name` has the layout of `item`. Rust and C++ assert the same numbers.
    pub fn format_layout_condition(
        &self,
        item: &Struct,
        name: &str,
        size_of: &str,
        offset_of: &str,
    ) -> String {
        let (offsets, size, _) = self.compute_offsets(item);
        let fields = item.fields.iter().zip(offsets);
        let offsets = join(fields, "", |(field, offset)| {
            format!(" && {offset_of}({name}, {}) == {offset}", field.name)
        });
        format!("{size_of} == {size}{offsets}")
    }
}

/// `name` without the prefix `landau_`.
pub fn strip_prefix(name: &str) -> &str {
    name.trim_start_matches("landau_")
}
