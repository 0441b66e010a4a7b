//! Reads the interface from the Rust sources.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{Attribute, Ident, Item, Token};

use crate::api::{
    Api, Constant, Docs, Field, Function, PRIMITIVES, Parameter, Primitive, Struct, Type, strip_prefix,
};
use crate::{get_stem, list_files};

/// The `repr(C)` structs of the crate, by their Rust names.
type Definitions = HashMap<String, Struct>;

pub fn parse_api(root: &Path) -> Result<Api> {
    let (mut api, mut definitions, mut ffi_items) = (Api::default(), Definitions::new(), Vec::new());
    for path in
        list_files(&root.join("src"), "rs")?.into_iter().filter(|path| !path.ends_with("ffi/generated.rs"))
    {
        let module = get_stem(&path);
        let parent = get_stem(path.parent().unwrap_or(root));
        let file =
            syn::parse_file(&std::fs::read_to_string(&path)?).with_context(|| path.display().to_string())?;
        if module == "flags" {
            add_flags(&mut api, &parent, &file.items)?;
        }
        for item in file.items {
            match item {
                item if parent == "ffi" => ffi_items.push((module.clone(), item)),
                Item::Mod(item) if item.ident == "flags" => {
                    add_flags(&mut api, &parent, &item.content.unwrap_or_default().1)?
                }
                Item::Struct(item) if is_repr_c(&item.attrs) => {
                    definitions.insert(item.ident.to_string(), parse_struct(&item));
                }
                Item::Macro(item) if item.mac.path.is_ident("record") => {
                    definitions.extend(item.mac.parse_body_with(parse_record)?);
                }
                _ => {}
            }
        }
    }
    for (module, item) in ffi_items {
        match item {
            Item::Fn(item) if item.sig.abi.is_some() && is_exported(&item.sig.ident) => {
                api.functions.push(parse_function(&item.to_token_stream().to_string())?);
                api.modules.push(module);
            }
            Item::Type(item) if is_exported(&item.ident) => {
                api.structs.push(resolve_alias(&item, &definitions)?)
            }
            Item::Struct(item) if is_exported(&item.ident) && is_repr_c(&item.attrs) => {
                let item = parse_struct(&item);
                api.structs.push(Struct { cpp_name: item.docs.get_tag("cpp").map(String::from), ..item });
            }
            Item::Struct(item) if is_exported(&item.ident) => {
                api.handles.push(Struct {
                    name: item.ident.to_string(),
                    docs: parse_docs(&item.attrs),
                    ..Struct::default()
                });
            }
            Item::Enum(item) if item.ident == "landau_status" => {
                for variant in item.variants {
                    let value = &variant.discriminant.context("a status needs an explicit value")?.1;
                    let name = variant.ident.to_string().to_shouty_snake_case();
                    api.statuses.push(parse_constant(name, "i32", value, &variant.attrs)?);
                }
            }
            _ => {}
        }
    }
    api.modules.dedup();
    for item in api.structs.iter().chain(&api.handles) {
        ensure!(!item.docs.lines.is_empty(), "`{}` has no doc comment", item.name);
        for field in &item.fields {
            ensure!(!field.docs.lines.is_empty(), "`{}.{}` has no doc comment", item.name, field.name);
        }
    }
    Ok(api)
}

/// Parses an `extern "C"` function. Fails unless it, each parameter and the result are documented.
pub fn parse_function(source: &str) -> Result<Function> {
    let item: syn::ItemFn = syn::parse_str(source)?;
    let (name, docs) = (item.sig.ident.to_string(), parse_docs(&item.attrs));
    ensure!(!docs.lines.is_empty(), "`{name}` has no doc comment");
    let mut tags = docs.tags.iter().filter_map(|(tag, value)| {
        Some((tag.strip_prefix("param[")?.strip_suffix(']')?, value.split_once(' ')?))
    });
    let mut parameters = Vec::new();
    for input in &item.sig.inputs {
        let syn::FnArg::Typed(input) = input else { bail!("`{name}` takes `self`") };
        let parameter = to_text(&input.pat);
        let tag = tags.next().filter(|tag| tag.1.0 == parameter && ["in", "out", "in,out"].contains(&tag.0));
        let (direction, (_, description)) =
            tag.with_context(|| format!("`{name}` has no `@param` for `{parameter}`"))?;
        let ty = parse_type(&to_text(&input.ty));
        parameters.push(Parameter {
            name: parameter,
            ty,
            direction: direction.into(),
            description: description.into(),
        });
    }
    ensure!(tags.next().is_none(), "`{name}` has more `@param` tags than parameters");
    let result = match &item.sig.output {
        syn::ReturnType::Default => None,
        syn::ReturnType::Type(_, ty) => {
            let ty = parse_type(&to_text(ty));
            let status = ty.is_primitive("landau_status").then_some("`LANDAU_OK`, or the kind of error.");
            let description =
                docs.get_tag("return").or(status).with_context(|| format!("`{name}` has no `@return`"))?;
            Some((ty, description.into()))
        }
    };
    Ok(Function { name, docs, parameters, result })
}

/// Adds the public constants of a module named `flags`. Modules may share an 8-bit flag, if its value is the
/// same. A 32-bit flag is prefixed with the name of its `owner`.
fn add_flags(api: &mut Api, owner: &str, items: &[Item]) -> Result<()> {
    for item in items {
        let Item::Const(item) = item else { continue };
        if !matches!(item.vis, syn::Visibility::Public(_)) {
            continue;
        }
        let mut flag = parse_constant(item.ident.to_string(), &to_text(&item.ty), &item.expr, &item.attrs)?;
        if flag.primitive.rust == "u32" {
            flag.name = format!("{}_{}", owner.to_shouty_snake_case(), flag.name);
        }
        let summary =
            flag.docs.lines.first_mut().with_context(|| format!("`{}` has no doc comment", flag.name))?;
        summary.insert_str(0, &format!("({}) ", owner.replace('_', " ")));
        if let Some(existing) = api.flags.iter_mut().find(|existing| existing.name == flag.name) {
            ensure!(
                existing.value == flag.value,
                "`{}` is both {} and {}",
                flag.name,
                existing.value,
                flag.value
            );
            existing.docs.lines.extend(flag.docs.lines);
        } else {
            api.flags.push(flag);
        }
    }
    Ok(())
}

fn parse_constant(name: String, ty: &str, value: &syn::Expr, attributes: &[Attribute]) -> Result<Constant> {
    let value = to_text(value).parse().with_context(|| format!("`{name}` must be a decimal literal"))?;
    let primitive =
        find_primitive(ty).with_context(|| format!("`{name}` has the unsupported type `{ty}`"))?;
    Ok(Constant { name, primitive, value, docs: parse_docs(attributes) })
}

/// `type landau_NAME = RustStruct;` exports a struct. The alias's tags apply to it.
fn resolve_alias(alias: &syn::ItemType, definitions: &Definitions) -> Result<Struct> {
    let target = to_text(&alias.ty);
    let (path, argument) = target.trim_end_matches('>').split_once('<').unwrap_or((&target, ""));
    let rust_name = path.rsplit("::").next().unwrap_or(path);
    let mut item =
        definitions.get(rust_name).with_context(|| format!("`{target}` is not `repr(C)`"))?.clone();
    item.name = alias.ident.to_string();
    item.docs.tags = parse_docs(&alias.attrs).tags;
    if item.is_view() {
        item.cpp_name = Some(strip_prefix(&item.name).to_upper_camel_case());
        if let Type::Pointer { target, .. } = &mut item.fields[0].ty {
            **target = parse_type(argument);
        }
    }
    Ok(item)
}

fn parse_struct(item: &syn::ItemStruct) -> Struct {
    let fields = item.fields.iter().map(|field| Field {
        name: to_text(&field.ident),
        ty: parse_type(&to_text(&field.ty)),
        docs: parse_docs(&field.attrs),
        is_required: false,
    });
    let name = item.ident.to_string();
    Struct { cpp_name: Some(name.clone()), name, docs: parse_docs(&item.attrs), fields: fields.collect() }
}

/// The two C structs of a `record!`: the values of one cell, and the arrays of many.
fn parse_record(input: ParseStream) -> syn::Result<[(String, Struct); 2]> {
    let (values, arrays): (syn::ItemStruct, syn::ItemStruct) = (input.parse()?, input.parse()?);
    let raw_name = to_text(&arrays.fields).replace(['(', ')'], "");
    let [mut values, mut arrays] =
        [values, arrays].map(|item| Struct { fields: Vec::new(), ..parse_struct(&item) });
    (values.fields, arrays.fields) = parse_record_fields(input)?;
    Ok([(values.name.clone(), values), (raw_name, arrays)])
}

/// Parses `label { fields }`, into the fields as values and as arrays.
fn parse_record_fields(input: ParseStream) -> syn::Result<(Vec<Field>, Vec<Field>)> {
    let (content, mut values, mut arrays);
    (values, arrays) = (Vec::new(), Vec::new());
    input.parse::<Ident>()?;
    syn::braced!(content in input);
    while !content.is_empty() {
        if content.parse::<Option<Token![@]>>()?.is_some() {
            let swapped = parse_record_fields(&content)?;
            values.extend(swapped.0);
            arrays.extend(swapped.1.into_iter().rev());
            continue;
        }
        let field = content.call(syn::Field::parse_named)?;
        content.parse::<Token![,]>()?;
        let ty = to_text(&field.ty);
        let (kind, element) =
            ty.trim_end_matches('>').split_once('<').ok_or(content.error("expected `Kind<T>`"))?;
        let view = match (kind, element) {
            ("Required" | "Optional", "f64") => "landau_input",
            ("State" | "Output", "f64") => "landau_output",
            ("Output", "u8") => "landau_flag_output",
            _ => return Err(content.error(format!("`{ty}` has no C view type"))),
        };
        let (name, docs) = (to_text(&field.ident), parse_docs(&field.attrs));
        let value = Field { name, ty: parse_type(element), docs, is_required: kind == "Required" };
        let mut array = Field {
            ty: parse_type(view),
            is_required: matches!(kind, "Required" | "State"),
            ..value.clone()
        };
        if let (Some(line), true) = (array.docs.lines.last_mut(), array.is_required) {
            line.push_str(" Required.");
        }
        values.push(value);
        arrays.push(array);
    }
    Ok((values, arrays))
}

/// Parses a Rust type that is written without spaces.
fn parse_type(text: &str) -> Type {
    for (prefix, is_mutable, is_array) in
        [("*const", false, false), ("*mut", true, false), ("Array<", false, true), ("ArrayMut<", true, true)]
    {
        if let Some(target) = text.strip_prefix(prefix) {
            return Type::Pointer {
                target: parse_type(target.trim_end_matches('>')).into(),
                is_mutable,
                is_array,
            };
        }
    }
    if let Some((element, length)) = text.trim_matches(['[', ']']).split_once(';')
        && let Ok(length) = length.parse()
    {
        return Type::Array(parse_type(element).into(), length);
    }
    find_primitive(text).map_or(Type::Named(text.into()), Type::Primitive)
}

fn parse_docs(attributes: &[Attribute]) -> Docs {
    let mut docs = Docs::default();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
        let syn::Meta::NameValue(meta) = &attribute.meta else { continue };
        let Ok(literal) = syn::parse2::<syn::LitStr>(meta.value.to_token_stream()) else { continue };
        let line = remove_links(literal.value().trim());
        match (line.strip_prefix('@').and_then(|tag| tag.split_once(' ')), docs.tags.last_mut()) {
            (Some((name, value)), _) => docs.tags.push((name.into(), value.into())),
            (None, Some((_, value))) => *value += &format!(" {line}"),
            (None, None) => docs.lines.push(line),
        }
    }
    docs.lines.pop_if(|line| line.is_empty());
    docs
}

/// Converts rustdoc's ``[`name`]`` and ``[`name`](path)`` to `` `name` ``.
fn remove_links(text: &str) -> String {
    let Some((before, after)) = text.split_once("`]") else { return text.into() };
    let after = after.strip_prefix('(').and_then(|link| link.split_once(')')).map_or(after, |(_, rest)| rest);
    format!("{}`{}", before.replace("[`", "`"), remove_links(after))
}

fn find_primitive(rust_name: &str) -> Option<&'static Primitive> {
    PRIMITIVES.iter().find(|primitive| primitive.rust == rust_name)
}

fn is_exported(name: &Ident) -> bool {
    name.to_string().starts_with("landau_")
}

fn is_repr_c(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| to_text(&attribute.meta) == "repr(C)")
}

fn to_text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(' ', "")
}
