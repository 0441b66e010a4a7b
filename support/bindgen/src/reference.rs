//! Generates the API reference.

use crate::api::{Api, Constant, Function, Struct};
use crate::c::{format_declaration, format_prototype};
use crate::fortran::find_signature;
use crate::{NOTICE, join, wrap_lines};

fn format_row(cells: &[&str]) -> String {
    format!("| {} |\n", join(cells, " | ", |cell| cell.replace('|', "\\|")))
}

fn format_constants(constants: &[Constant]) -> String {
    let rows = join(constants, "", |item| {
        format_row(&[&format!("`LANDAU_{}`", item.name), &item.value.to_string(), &item.docs.lines.join(" ")])
    });
    format!("| name | value | meaning |\n| --- | --- | --- |\n{rows}")
}

fn format_struct(item: &Struct) -> String {
    let cpp = join(&item.cpp_name, "", |name| format!(" In C++ it is `landau::{name}`."));
    let rows = join(&item.fields, "", |field| {
        format_row(&[
            &format!("`{}`", format_declaration(&field.ty, &field.name)),
            &field.docs.lines.join(" "),
        ])
    });
    let table = if rows.is_empty() { rows } else { format!("\n| field | meaning |\n| --- | --- |\n{rows}") };
    format!("### `{}`\n\n{}{cpp}\n{table}", item.name, item.docs.lines.join("\n"))
}

fn format_function(function: &Function, fortran_module: &str) -> String {
    let function = &function.without_abi().unwrap_or(function.clone());
    let prototype = wrap_lines(&(format_prototype(function, &function.name) + ";"), "");
    let parameters = join(&function.parameters, "", |parameter| {
        format!("- `{}` ({}): {}\n", parameter.name, parameter.direction, parameter.description)
    });
    let result = join(&function.result, "", |(_, description)| format!("- Returns: {description}\n"));
    let cpp = join(function.docs.get_tag("cpp"), "", |name| format!("- C++: `landau::{name}`\n"));
    let fortran =
        join(find_signature(fortran_module, &function.name), "", |call| format!("- Fortran: `{call}`\n"));
    let text = function.docs.lines.join("\n");
    format!("### `{}`\n\n{text}\n\n```c\n{prototype}```\n\n{parameters}{result}{cpp}{fortran}", function.name)
}

pub fn generate_page(api: &Api, fortran_module: &str) -> String {
    let functions = join(&api.functions, "\n", |function| format_function(function, fortran_module));
    let types = join(api.handles.iter().chain(&api.structs), "\n", format_struct);
    let (statuses, flags) = (format_constants(&api.statuses), format_constants(&api.flags));
    format!(
        "<!-- {NOTICE} -->
# API reference

Every function, type and constant of `landau.h`, with its C++ and Fortran counterpart.
[embedding.md](embedding.md) has whole programs, and `cargo doc` builds the Rust reference.

In Fortran, each field of a struct of arrays is an array argument, and structs of numbers keep their C names.

## Functions

{functions}
## Types

{types}
## Statuses

{statuses}
## Flags

C++ names them without the prefix, as in `landau::INVALID`.

{flags}"
    )
}
