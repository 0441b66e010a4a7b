//! Builds the simulated driver and compiler.

use std::path::PathBuf;
use std::process::Command;

/// Builds the simulated `libcuda.so` and `libnvrtc.so`, and returns their directories.
pub fn build_libraries() -> [PathBuf; 2] {
    let directory = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("cuda-simulator");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cuda/simulator.sh");
    assert!(Command::new(script).arg(&directory).status().unwrap().success());
    ["driver", "nvrtc"].map(|name| directory.join(name))
}
