//! Generates `landau.h`.

use crate::api::{Api, Function, Struct, Type};
use crate::{NOTICE, join};

pub fn format_declaration(ty: &Type, name: &str) -> String {
    match ty {
        Type::Primitive(primitive) => format!("{} {name}", primitive.c),
        Type::Named(type_name) => format!("{type_name} {name}"),
        Type::Pointer { target, is_mutable, .. } => {
            format!(
                "{}{}",
                if *is_mutable { "" } else { "const " },
                format_declaration(target, &format!("*{name}"))
            )
        }
        Type::Array(element, length) => format_declaration(element, &format!("{name}[{length}]")),
    }
}

pub fn format_prototype(function: &Function, name: &str) -> String {
    let parameters =
        join(&function.parameters, ", ", |parameter| format_declaration(&parameter.ty, &parameter.name));
    let call = format!("{name}({})", if parameters.is_empty() { "void" } else { &parameters });
    function.result.as_ref().map_or(format!("void {call}"), |(ty, _)| format_declaration(ty, &call))
}

fn format_comment(lines: &[String], indent: &str) -> String {
    match lines {
        [line] => format!("{indent}/** {line} */\n"),
        _ => {
            let body = join(lines, "\n", |line| format!("{indent} * {line}").trim_end().into());
            format!("{indent}/**\n{body}\n{indent} */\n")
        }
    }
}

fn format_function(function: &Function, mut lines: Vec<String>, specifiers: &str) -> String {
    lines.push(String::new());
    lines.extend(
        function.parameters.iter().map(|p| format!("@param[{}] {} {}", p.direction, p.name, p.description)),
    );
    lines.extend(function.result.iter().map(|(_, description)| format!("@return {description}")));
    format!("{}{specifiers}{}", format_comment(&lines, ""), format_prototype(function, &function.name))
}

fn format_struct(item: &Struct) -> String {
    let fields = join(&item.fields, "", |field| {
        format!(
            "{}  {};\n",
            format_comment(&field.docs.lines, "  "),
            format_declaration(&field.ty, &field.name)
        )
    });
    format!("{}typedef struct {1} {{\n{fields}}} {1};\n", format_comment(&item.docs.lines, ""), item.name)
}

pub fn generate_header(api: &Api, abi: u32) -> String {
    let flags = join(&api.flags, "", |flag| {
        format!("{}#define LANDAU_{} {}\n", format_comment(&flag.docs.lines, ""), flag.name, flag.value)
    });
    let statuses = join(&api.statuses, ",\n", |status| {
        format!("{}  LANDAU_{} = {}", format_comment(&status.docs.lines, "  "), status.name, status.value)
    });
    let handles = join(&api.handles, "\n", |item| {
        format!("{}typedef struct {1} {1};\n", format_comment(&item.docs.lines, ""), item.name)
    });
    let structs = join(&api.structs, "\n", format_struct);
    let functions = join(&api.functions, "\n", |function| {
        let Some(wrapper) = function.without_abi() else {
            return format_function(function, function.docs.lines.clone(), "") + ";\n";
        };
        let arguments = join(&wrapper.parameters, ", ", |parameter| parameter.name.clone());
        format!(
            "{};\n\n{} {{\n  return {}(LANDAU_ABI, {arguments});\n}}\n",
            format_function(
                function,
                vec![format!("Implements `{}`, after checking `abi`.", wrapper.name)],
                ""
            ),
            format_function(&wrapper, wrapper.docs.lines.clone(), "static inline "),
            function.name
        )
    });
    format!(
        r#"/* landau: kinetic Landau damping for fluid plasma codes. The C99 interface.
 *
 * Each field of many cells is {{pointer, stride in elements}}. A stride may be negative. An input with
 * stride 0 repeats one value, and NULL leaves an optional field out. An output with stride 0, or one
 * that overlaps another field, is an error.
 *
 * {NOTICE}
 */
#ifndef LANDAU_H
#define LANDAU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/** The version of these structs and functions, and of the shared library's name. */
#define LANDAU_ABI {abi}

/* The bits of `flags`. */
{flags}
/** What a call that can fail returns. After a failure, `landau_last_error` names the cause. */
typedef enum landau_status {{
{statuses}
}} landau_status;

/** Has the layout of C's double complex. */
typedef struct landau_complex {{
  double re;
  double im;
}} landau_complex;

/** The host's MPI_Allgather of `count` doubles from each rank. It returns 0 on success. */
typedef int (*landau_all_gather)(const double *send, double *receive, size_t count, void *context);

/** A part of the library's work, which any thread may run. */
typedef void (*landau_task)(size_t task_index, void *task_context);

/** The host's parallel loop. It calls `task` for each index below `task_count`, and returns when all have finished. */
typedef void (*landau_parallel_for)(size_t task_count, landau_task task, void *task_context, void *context);

{handles}
{structs}
{functions}
#ifdef __cplusplus
}}
#endif

#endif
"#
    )
}

/// One line for each declaration that a compiled host depends on.
pub fn list_abi_declarations(api: &Api) -> Vec<String> {
    let constants =
        api.statuses.iter().chain(&api.flags).map(|item| format!("LANDAU_{} = {}", item.name, item.value));
    let structs = api.structs.iter().map(|item| {
        format!(
            "{} {{ {} }}",
            item.name,
            join(&item.fields, "; ", |field| format_declaration(&field.ty, &field.name))
        )
    });
    let functions = api.functions.iter().map(|function| format_prototype(function, &function.name));
    constants.chain(structs).chain(functions).collect()
}
