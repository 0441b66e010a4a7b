//! Generates both sides of the cxx bridge, and the C++ records.

use std::path::PathBuf;

use crate::api::{Api, Struct, Type, strip_prefix};
use crate::c::{format_declaration, format_prototype};
use crate::{NOTICE, get_stem, join};

fn format_rust_type(ty: &Type) -> String {
    match ty {
        Type::Primitive(primitive) => primitive.rust.into(),
        Type::Named(name) => name.clone(),
        Type::Pointer { target, is_mutable, .. } => {
            format!("*{} {}", if *is_mutable { "mut" } else { "const" }, format_rust_type(target))
        }
        Type::Array(element, length) => format!("[{}; {length}]", format_rust_type(element)),
    }
}

pub fn generate_rust_bridge(api: &Api, abi: u32) -> String {
    let imports = join(&api.modules, ", ", |module| format!("{module}::*"));
    let structs =
        api.structs.iter().map(|item| &*item.name).chain(["landau_status"]).map(|name| (name, "Trivial"));
    let types: Vec<_> = structs.chain(api.handles.iter().map(|item| (&*item.name, "Opaque"))).collect();
    let aliases = join(&types, "", |(name, _)| format!("        type {name} = super::{name};\n"));
    let extern_types =
        join(&types, "", |(name, kind)| format!("declare_extern_type!({name}, {name:?}, {kind});\n"));
    let functions = join(&api.functions, "", |function| {
        let parameters =
            join(&function.parameters, ", ", |p| format!("{}: {}", p.name, format_rust_type(&p.ty)));
        let result = join(&function.result, "", |(ty, _)| format!(" -> {}", format_rust_type(ty)));
        let name = &function.name;
        format!(
            "        #[cxx_name = {:?}]\n        unsafe fn {name}({parameters}){result};\n",
            strip_prefix(name)
        )
    });
    let assertions = join(&api.structs, "", |item @ Struct { name, .. }| {
        let condition =
            api.format_layout_condition(item, name, &format!("size_of::<{name}>()"), "offset_of!");
        format!("    assert!({condition}, \"the layout of `{name}` has changed: run `make header`\");\n")
    });
    format!(
        r#"//! {NOTICE}

use super::{{{imports}}};

pub const LANDAU_ABI: u32 = {abi};

#[cxx::bridge(namespace = "landau::bridge")]
#[allow(unused_unsafe, clippy::missing_safety_doc, clippy::too_many_arguments)]
mod bridge {{
    extern "C++" {{
        include!("landau/bridge.hpp");
        type Void = super::Void;
    }}

    #[namespace = ""]
    extern "C++" {{
{aliases}    }}

    extern "Rust" {{
{functions}    }}
}}

macro_rules! declare_extern_type {{
    ($rust:ty, $cpp:literal, $kind:ident) => {{
        // SAFETY: landau.h declares the type from the same source, and both sides assert its layout.
        unsafe impl cxx::ExternType for $rust {{
            type Id = cxx::type_id!($cpp);
            type Kind = cxx::kind::$kind;
        }}
    }};
}}
declare_extern_type!(Void, "landau::bridge::Void", Opaque);
{extern_types}
#[cfg(target_pointer_width = "64")]
const _: () = {{
    use std::mem::offset_of;
{assertions}}};
"#
    )
}

fn format_header(summary: &str, guard: &str, body: &str) -> String {
    format!(
        "// {summary}\n// {NOTICE}\n// clang-format off\n#ifndef {guard}\n#define {guard}\n\n{body}\n#endif\n"
    )
}

fn format_layout_assertion(api: &Api, item: &Struct, name: &str) -> String {
    let condition = api.format_layout_condition(item, name, &format!("sizeof({name})"), "offsetof");
    format!("static_assert(sizeof(void *) != 8 || ({condition}));\n")
}

pub fn generate_umbrella_header(headers: &[PathBuf]) -> String {
    let includes = join(headers, "", |path| format!("#include \"landau/{}.hpp\"\n", get_stem(path)));
    format_header(
        "landau: kinetic Landau damping for fluid plasma codes. The C++17 interface.",
        "LANDAU_HPP",
        &includes,
    )
}

pub fn generate_bridge_header(api: &Api) -> String {
    let functions = join(&api.functions, "", |function| {
        format_prototype(function, strip_prefix(&function.name)).replace("(void)", "()") + " noexcept;\n"
    });
    let assertions = join(&api.structs, "", |item| format_layout_assertion(api, item, &item.name));
    format_header(
        "The library's C++ entry points. Only the types of landau.h cross this boundary. Include <landau.hpp>.",
        "LANDAU_BRIDGE_HPP",
        &format!(
            "#include \"../landau.h\"\n\nnamespace landau::bridge {{\n\nusing Void = void;\n\n{functions}\n\
             {assertions}\n}} // namespace landau::bridge\n"
        ),
    )
}

fn format_record(api: &Api, item: &Struct, name: &str) -> String {
    let fields = join(&item.fields, "", |field| {
        let declaration = match api.find_struct(&field.ty).and_then(|view| view.cpp_name.as_ref()) {
            Some(view) => format!("{view} {}", field.name),
            None => {
                format_declaration(&field.ty, &field.name).replace("landau_complex", "std::complex<double>")
            }
        };
        // With an initialiser on every member, a shorter positional list draws no warning.
        let default = item.get_default(field).unwrap_or_default();
        format!("{}  {declaration}{{{default}}};\n", field.docs.format_comment("  ///"))
    });
    let method = join(item.docs.get_tag("cpp_method"), "", |method| format!("\n  {method}\n"));
    format!("{}struct {name} {{\n{fields}{method}}};\n", item.docs.format_comment("///"))
}

/// A plain record is reinterpreted. A record of views is converted, with its sizes checked.
fn format_conversion(api: &Api, item: &Struct, name: &str) -> String {
    let c_name = &item.name;
    if item.is_plain() {
        let casts = join(["const ", ""], "", |qualifier| {
            let target = format!("{qualifier}{c_name} *");
            format!(
                "inline {target}to_c({qualifier}{name} *record) {{ return reinterpret_cast<{target}>(record); }}\n"
            )
        });
        return format_layout_assertion(api, item, name) + &casts;
    }
    let fields = join(&item.fields, ", ", |field| match &field.ty {
        Type::Named(view) => format!("to_c<{view}>(views.{0}, count, \"{0}\")", field.name),
        _ => format!("views.{}", field.name),
    });
    format!("inline {c_name} to_c(const {name} &views, std::size_t count) {{\n  return {{{fields}}};\n}}\n")
}

pub fn generate_records_header(api: &Api) -> String {
    let flags = join(&api.flags, "", |flag| {
        let comment = flag.docs.format_comment("///");
        format!("{comment}inline constexpr std::{} {1} = LANDAU_{1};\n", flag.primitive.c, flag.name)
    });
    let items = api.structs.iter().filter(|item| !item.is_view());
    let items = items.filter_map(|item| Some((item, item.cpp_name.as_deref()?)));
    let records = join(items.clone(), "\n", |(item, name)| format_record(api, item, name));
    let conversions = join(items, "\n", |(item, name)| format_conversion(api, item, name));
    format_header(
        "The flags and records of the C++ interface. Include <landau.hpp>.",
        "LANDAU_RECORDS_HPP",
        &format!(
            "#include <complex>\n\n#include \"view.hpp\"\n\nnamespace landau {{\n\n{flags}\n{records}\n\
             namespace detail {{\n\n{conversions}\n}} // namespace detail\n}} // namespace landau\n"
        ),
    )
}
