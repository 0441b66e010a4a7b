//! Generates `landau.f90`, around the hand-written procedures in `src/ffi/*.f90`.

use crate::api::{Api, Field, Function, Parameter, Struct, Type, strip_prefix};
use crate::{NOTICE, join};

fn format_type(api: &Api, ty: &Type) -> String {
    match (ty, api.find_struct(ty)) {
        (Type::Primitive(primitive), _) => primitive.fortran.into(),
        (Type::Array(element, _), _) => format_type(api, element),
        (_, Some(item)) if item.is_view() => "type(c_view)".into(),
        (_, Some(item)) if item.is_plain() => format!("type({})", item.name),
        (_, Some(item)) => format!("type(c_{})", strip_prefix(&item.name)),
        (_, None) => "type(c_ptr)".into(),
    }
}

fn format_struct(api: &Api, item: &Struct) -> String {
    let fields = join(&item.fields, "", |field| {
        let shape = if let Type::Array(_, length) = field.ty { format!("({length})") } else { String::new() };
        let has_default = item.is_plain() && !field.is_required;
        let default = join(has_default.then(|| item.get_default(field).unwrap_or("0")), "", |value| {
            format!(" = {value}")
        });
        format!("    {} :: {}{shape}{default}\n", format_type(api, &field.ty), field.name)
    });
    let heading = if item.is_plain() {
        format!("{}  type, bind(c), public :: {}", item.docs.format_comment("  !>"), item.name)
    } else {
        format!("  type, bind(c) :: c_{}", strip_prefix(&item.name))
    };
    format!("{heading}\n{fields}  end type\n")
}

/// Declares a dummy argument of a C function.
fn format_dummy(api: &Api, Parameter { name, ty, .. }: &Parameter) -> String {
    match ty {
        Type::Pointer { target, is_mutable, is_array }
            if *is_array || !(api.is_handle(target) || target.is_primitive("Void")) =>
        {
            let shape = if *is_array || target.is_primitive("c_char") { "(*)" } else { "" };
            let intent = if *is_mutable { "inout" } else { "in" };
            format!("{}, intent({intent}) :: {name}{shape}", format_type(api, target))
        }
        _ => format!("{}, value :: {name}", format_type(api, ty)),
    }
}

fn format_interface(api: &Api, function: &Function) -> String {
    let (prefix, kind) = match &function.result {
        None => (String::new(), "subroutine"),
        Some((ty, _)) => {
            let is_pure =
                !ty.is_primitive("landau_status") && function.parameters.iter().all(|p| p.direction == "in");
            (format!("{}{} ", if is_pure { "pure " } else { "" }, format_type(api, ty)), "function")
        }
    };
    let names = join(&function.parameters, ", ", |parameter| parameter.name.clone());
    let dummies =
        join(&function.parameters, "", |parameter| format!("      {}\n", format_dummy(api, parameter)));
    let (name, short_name) = (&function.name, strip_prefix(&function.name));
    format!(
        "    {prefix}{kind} c_{short_name}({names}) bind(c, name='{name}')\n      import\n{dummies}    end {kind}\n"
    )
}

/// The parts of a public procedure that calls one C function.
#[derive(Default)]
struct Wrapper<'a> {
    dummies: Vec<&'a str>,
    optional_dummies: Vec<&'a str>,
    declarations: Vec<String>,
    statements: Vec<String>,
    arguments: Vec<String>,
}

impl<'a> Wrapper<'a> {
    /// Makes each field of a struct of views an assumed-shape dummy array.
    fn add_array(&mut self, api: &Api, parameter: &str, field: &'a Field) -> Option<()> {
        let (view, name) = (api.find_struct(&field.ty)?, &field.name);
        let Type::Pointer { target, is_mutable, .. } = &view.fields[0].ty else { return None };
        let (element, intent) = (format_type(api, target), if *is_mutable { "inout" } else { "in" });
        let optional = if field.is_required { "" } else { ", optional" };
        self.declarations.push(format!("{element}, intent({intent}), target{optional} :: {name}(:)"));
        self.statements.push(format!(
            "call view_{}(sizes, '{name}', {name}, {parameter}%{name})",
            strip_prefix(&view.name)
        ));
        if field.is_required { &mut self.dummies } else { &mut self.optional_dummies }.push(name);
        Some(())
    }

    /// Returns `None` for a parameter that has no automatic Fortran form.
    fn add_parameter(&mut self, api: &'a Api, function: &Function, parameter: &'a Parameter) -> Option<()> {
        let Parameter { name, ty, .. } = parameter;
        let (target, mut argument) = (ty.get_target(), name.clone());
        let intent = if parameter.direction == "in" { "in" } else { "inout" };
        match (ty, target, api.find_struct(target)) {
            (Type::Pointer { is_array: true, .. }, ..) | (_, Type::Pointer { .. }, _) => return None,
            _ if target.is_primitive("Void") || target.is_primitive("c_char") => return None,
            _ if name == "count" => argument = "sizes%count".into(),
            (.., Some(item)) if !item.is_plain() => {
                item.fields.iter().try_for_each(|field| self.add_array(api, name, field))?;
                self.declarations.push(format!("{} :: {name}", format_type(api, target)));
            }
            (_, Type::Named(handle), None) => {
                self.dummies.push(name);
                self.declarations.push(format!("type({handle}), intent({intent}) :: {name}"));
                argument += "%handle";
                if function.name.ends_with("_free") {
                    self.statements.push(format!("{argument} = c_null_ptr"));
                }
            }
            _ => {
                self.dummies.push(name);
                self.declarations.push(format!("{}, intent({intent}) :: {name}", format_type(api, target)));
            }
        }
        self.arguments.push(argument);
        Some(())
    }
}

fn format_wrapper(api: &Api, function: &Function) -> Option<String> {
    let mut wrapper = Wrapper::default();
    function.parameters.iter().try_for_each(|parameter| wrapper.add_parameter(api, function, parameter))?;
    let Wrapper { mut dummies, mut optional_dummies, declarations: mut body, statements, arguments } =
        wrapper;
    // A new field follows every existing argument, so that positional calls keep their meaning.
    let order: Vec<_> = function.docs.get_tag("fortran_order").unwrap_or_default().split(' ').collect();
    optional_dummies.sort_by_key(|name| order.iter().position(|other| other == name).unwrap_or(usize::MAX));
    dummies.extend(optional_dummies);
    let signature = format!("{}({})", function.name, dummies.join(", "));
    let call = format!("c_{}({})", strip_prefix(&function.name), arguments.join(", "));
    let heading = match &function.result {
        None => {
            body.extend([format!("call {call}")].into_iter().chain(statements));
            format!("subroutine {signature}")
        }
        Some((ty, _)) if ty.is_primitive("landau_status") => {
            if statements.is_empty() {
                body.push(format!("status = {call}"));
            } else {
                body.extend(["type(array_sizes) :: sizes".into()].into_iter().chain(statements));
                body.extend([
                    "status = sizes%status".into(),
                    format!("if (status == LANDAU_OK) status = {call}"),
                ]);
            }
            format!("integer function {signature} result(status)")
        }
        // The length is explicit, because gfortran keeps a deferred one in a variable that threads share.
        Some((ty, _)) if ty.get_target().is_primitive("c_char") => {
            body.extend([
                format!("character(len=strlen({call})) :: text"),
                format!("call copy_text({call}, text)"),
            ]);
            format!("pure function {signature} result(text)")
        }
        Some((ty, _)) => {
            body.push(format!("{} = {call}", function.name));
            format!("pure {} function {signature}", format_type(api, ty))
        }
    };
    let kind = if function.result.is_some() { "function" } else { "subroutine" };
    let body = join(body, "", |line| format!("    {line}\n"));
    Some(format!("{}  {heading}\n{body}  end {kind}\n", function.docs.format_comment("  !>")))
}

/// The name and dummy arguments of the procedure `name`, if `source` defines it.
pub fn find_signature(source: &str, name: &str) -> Option<String> {
    let start = ["function", "subroutine"]
        .iter()
        .find_map(|kind| Some(source.find(&format!("{kind} {name}("))? + kind.len()))?;
    let signature = source[start..].split_inclusive(')').next()?;
    Some(join(signature.split_whitespace().filter(|&word| word != "&"), " ", String::from))
}

/// Each of `fragments` has declarations, then a line `contains`, then procedures.
pub fn generate_module(api: &Api, abi: u32, fragments: &[String]) -> String {
    let fragments = fragments
        .iter()
        .map(|text| text.split_once("\ncontains\n").expect("a fragment has a line `contains`"));
    let declarations = join(fragments.clone(), "\n", |parts| parts.0.into());
    let mut procedures = join(fragments, "", |parts| parts.1.into());
    let mut exports = String::new();
    for function in &api.functions {
        let public = function.without_abi();
        let name = &public.as_ref().unwrap_or(function).name;
        if public.is_none() && find_signature(&procedures, name).is_none() {
            procedures += &join(format_wrapper(api, function), "", |wrapper| format!("\n{wrapper}"));
        }
        exports += &join(find_signature(&procedures, name), "", |_| format!("  public :: {name}\n"));
    }
    let statuses = join(&api.statuses, "", |item| {
        format!("  integer, parameter, public :: LANDAU_{} = {}\n", item.name, item.value)
    });
    let flags = join(&api.flags, "", |flag| {
        let (ty, bit) = (flag.primitive.fortran, flag.value.trailing_zeros());
        let kind = ty.trim_start_matches("integer(").trim_end_matches(')');
        format!("  {ty}, parameter, public :: LANDAU_{} = ibset(0_{kind}, {bit})\n", flag.name)
    });
    let handles = join(&api.handles, "\n", |item| {
        let comment = item.docs.format_comment("  !>");
        format!(
            "{comment}  type, public :: {}\n    type(c_ptr) :: handle = c_null_ptr\n  end type\n",
            item.name
        )
    });
    let structs =
        join(api.structs.iter().filter(|item| !item.is_view()), "\n", |item| format_struct(api, item));
    let interfaces = join(&api.functions, "\n", |function| format_interface(api, function));
    format!(
        "! landau: kinetic Landau damping for fluid plasma codes. The Fortran 2008 interface.
! Compile this file with your own compiler, and link liblandau. landau.h describes every quantity.
!
! Each function that can fail returns LANDAU_OK, or a status whose cause landau_last_error() names.
! An array may be any section, such as state(irho, :), and is not copied. An input of size 1, such as
! [k0], repeats its value. An output must not overlap another argument.
!
! {NOTICE}
module landau
  use, intrinsic :: iso_c_binding
  implicit none
  private

{exports}
  integer(c_int32_t), parameter, public :: LANDAU_ABI = {abi}

{statuses}
  ! Test a flag with iand(flags, LANDAU_INVALID) /= 0. The highest is the sign bit.
{flags}
  ! C's {{pointer, stride}}.
  type, bind(c) :: c_view
    type(c_ptr) :: data = c_null_ptr
    integer(c_intptr_t) :: stride = 0
  end type

{handles}
{structs}
{declarations}
  interface
{interfaces}  end interface

contains
{procedures}
end module
"
    )
}
