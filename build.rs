//! Generates the ONNX message types and the list of built-in models, and compiles the C++ bridge.

use std::error::Error;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=support/proto");
    let schema = protox::compile(["onnx-ml.proto"], ["support/proto"])?;
    prost_build::Config::new().disable_comments(["."]).compile_fds(schema)?;

    let format_entry =
        |path: &PathBuf| format!("({:?}, include_bytes!({path:?})),", path.file_stem().unwrap_or_default());
    let models: String = list_files("models", ".onnx")?.iter().map(format_entry).collect();
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("models.rs"), format!("[{models}]"))?;

    for path in ["src/ffi/generated.rs", "include/landau.h", "include/landau/bridge.hpp"] {
        println!("cargo::rerun-if-changed={path}");
    }
    cxx_build::bridge("src/ffi/generated.rs")
        .include("include")
        .std("c++17")
        // GCC's unique symbols cannot be made local in liblandau.a.
        .flag_if_supported("-fno-gnu-unique")
        .compile("landau_bridge");
    Ok(())
}

/// The files of a directory whose names have this suffix, in order.
fn list_files(directory: &str, suffix: &str) -> std::io::Result<Vec<PathBuf>> {
    println!("cargo::rerun-if-changed={directory}");
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(std::path::absolute(directory)?)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.to_string_lossy().ends_with(suffix));
    paths.sort();
    Ok(paths)
}
