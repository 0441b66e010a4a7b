//! The crate's layers, its generated interfaces, and its guarantees to a Rust host.

#[cfg(target_arch = "x86_64")]
mod fp_environment;
mod generated_files;
mod layers;
mod module_graph;
