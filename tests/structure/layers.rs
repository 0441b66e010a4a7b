//! The library's modules depend on each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::module_graph::{ModulePath, Reference, collect_references, get_module_path};

/// The top-level modules. Each may use only those before it.
const LAYERS: [&str; 12] = [
    "error",
    "numerics",
    "host",
    "plasma",
    "cuda",
    "network",
    "damping",
    "field_energy",
    "heat_flux",
    "model",
    "ffi",
    "tools",
];
/// The layers whose children are independent components, even where one is a single file.
const COMPOSITE_LAYERS: [&str; 2] = ["heat_flux", "tools"];

/// The text of each library file, by its path relative to `src`. Cargo keeps `src/bin` on top.
fn read_sources() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    let mut pending = vec![root.clone()];
    while let Some(path) = pending.pop() {
        if path.is_dir() && path != root.join("bin") {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let file = path.strip_prefix(&root).unwrap().to_str().unwrap();
            sources.insert(file.into(), std::fs::read_to_string(&path).unwrap());
        }
    }
    sources
}

/// A message for each dependency against the order of [`LAYERS`], or on a cycle between siblings.
fn find_violations(sources: &BTreeMap<String, String>) -> BTreeSet<String> {
    let get_rank =
        |path: &[String]| LAYERS.iter().position(|layer| path.first().is_some_and(|first| first == layer));
    let is_composite =
        |path: &[String]| matches!(path, [layer] if COMPOSITE_LAYERS.contains(&layer.as_str()));
    let modules: BTreeSet<_> = sources.keys().map(|file| get_module_path(file)).collect();
    let is_component = |path: &[String]| {
        let is_directory = modules.iter().any(|module| module.len() > path.len() && module.starts_with(path));
        is_directory || (modules.contains(path) && is_composite(&path[..path.len() - 1]))
    };

    let mut violations = BTreeSet::new();
    for module in modules.iter().filter(|module| !module.is_empty() && get_rank(module).is_none()) {
        violations.insert(format!("`{}` is not listed in LAYERS", module[0]));
    }
    let mut edges = BTreeMap::new();
    for Reference { file, module, target } in collect_references(sources) {
        let Some(rank) = get_rank(&module) else { continue };
        let description = format!("src/{file} uses `{}`", target.join("::"));
        let depth = module.iter().zip(&target).take_while(|(own, other)| own == other).count();
        if target
            .split_last()
            .is_some_and(|(last, parent)| last == "*" && (parent.is_empty() || is_composite(parent)))
        {
            violations.insert(format!("{description}, a glob that hides its dependencies"));
        } else if get_rank(&target).is_none_or(|target_rank| target_rank > rank) {
            violations.insert(format!("{description}, which is not in a layer below `{}`", module[0]));
        } else if depth > 0
            && let (Some(from), Some(to)) = (module.get(..=depth), target.get(..=depth))
            && is_component(from)
            && is_component(to)
        {
            edges.entry((from.to_vec(), to.to_vec())).or_insert(description);
        }
    }
    for ((from, to), description) in &edges {
        if collect_reachable(&edges, to).contains(from) {
            violations.insert(format!("{description}, which is part of a cycle"));
        }
    }
    violations
}

fn collect_reachable<'a>(
    edges: &'a BTreeMap<(ModulePath, ModulePath), String>,
    start: &'a ModulePath,
) -> BTreeSet<&'a ModulePath> {
    let mut reachable = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        if reachable.insert(module) {
            pending.extend(edges.keys().filter(|(from, _)| from == module).map(|(_, to)| to));
        }
    }
    reachable
}

#[test]
fn dependencies_follow_the_layers() {
    let violations = find_violations(&read_sources());
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn injected_violations_are_reported() {
    let mut sources = read_sources();
    let cases = [
        ("numerics/a.rs", "use crate::{Result, Model as Facade};", "`model::Model`, which is not in a layer"),
        ("host/a.rs", "fn f() { crate::Units::SI; }", "`plasma::units::Units::SI`, which is not in a layer"),
        (
            "damping/a.rs",
            "use super::super::field_energy::Case;",
            "`field_energy::Case`, which is not in a layer",
        ),
        ("plasma/a.rs", "mod b { use super::super::super::cuda; }", "`cuda`, which is not in a layer"),
        ("cuda/a.rs", "macro_rules! m { () => { $crate::ffi::f() } }", "`ffi::f`, which is not in a layer"),
        ("network/a.rs", "use crate::*;", "`*`, a glob"),
        ("heat_flux/a/mod.rs", "use super::b::B;", "`heat_flux::b::B`, which is part of a cycle"),
        (
            "heat_flux/b/d.rs",
            "use crate::heat_flux; type B = heat_flux::c::C;",
            "`heat_flux::c::C`, which is part of a cycle",
        ),
        ("heat_flux/c.rs", "use super::{a::{self}};", "`heat_flux::a`, which is part of a cycle"),
        ("tools/a.rs", "use crate::kinetic::Solver;", "`tools::kinetic::Solver`, which is part of a cycle"),
        ("tools/kinetic/a.rs", "use super::super::a;", "`tools::a`, which is part of a cycle"),
    ];
    sources.extend(cases.map(|(file, text, _)| (file.into(), text.into())));
    sources.insert("unlisted.rs".into(), String::new());
    sources
        .insert("plasma/valid.rs".into(), "/// [`crate::Model`]\nconst A: &str = \"crate::Model\";".into());
    let violations = find_violations(&sources);
    for (file, _, expected) in cases {
        let expected = format!("src/{file} uses {expected}");
        assert!(violations.iter().any(|actual| actual.starts_with(&expected)), "{expected}: {violations:#?}");
    }
    assert!(violations.contains("`unlisted` is not listed in LAYERS"));
    assert!(!violations.iter().any(|actual| actual.contains("valid.rs")), "{violations:#?}");
}
