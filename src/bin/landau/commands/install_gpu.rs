use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use landau::cuda::packages::{self, NVRTC_12, NVRTC_13, ONNX_RUNTIME_VERSION, PROVIDER_DEPENDENCIES};

use crate::progress::print_status;

/// Download from PyPI, with pip, the libraries that the GPU solver and engines need besides NVIDIA's driver
#[derive(clap::Args)]
pub struct Arguments {
    /// Install for every user of the landau in this prefix [default: for the current user]
    #[arg(long, value_name = "DIR")]
    prefix: Option<OsString>,
    /// Install only NVRTC, which is all that the solver and the `cuda` engine need
    #[arg(long)]
    without_ort: bool,
}

pub fn run(Arguments { prefix, without_ort }: Arguments) -> anyhow::Result<()> {
    let directory = match prefix {
        Some(prefix) => Path::new(&prefix).join("lib/landau").join(packages::DIRECTORY_NAME),
        None => packages::get_user_directory().context("the user has no home directory: pass `--prefix`")?,
    };
    // Both versions, since a cluster's login node does not have the GPUs or the driver of its compute nodes.
    let mut requirements = vec![NVRTC_13.requirement, NVRTC_12.requirement];
    let runtime_requirement = format!("onnxruntime-gpu=={ONNX_RUNTIME_VERSION}");
    if !without_ort {
        requirements.push(&runtime_requirement);
        requirements.extend(PROVIDER_DEPENDENCIES.map(|package| package.requirement));
    }

    let parent = directory.parent().expect("the directory's path has several components");
    let staging_directory = std::fs::create_dir_all(parent)
        .and_then(|()| tempfile::Builder::new().prefix(".install-gpu-").tempdir_in(parent))
        .with_context(|| format!("cannot write to {}", parent.display()))?;
    let new_directory = staging_directory.path().join("new");
    let status = Command::new("python3")
        .args(["-m", "pip", "install", "--no-deps", "--no-compile", "--only-binary", ":all:"])
        // Only the shared libraries are used, so the wheels need not suit this Python.
        .args(["--python-version", "3.11", "--target"])
        .arg(&new_directory)
        .args(requirements)
        .stdout(std::io::stderr())
        .status()
        .context("cannot run `python3`: install Python with pip")?;
    ensure!(status.success(), "`python3 -m pip` failed ({status}), and {} is unchanged", directory.display());

    if directory.exists() {
        std::fs::rename(&directory, staging_directory.path().join("old"))
            .with_context(|| format!("cannot replace {}", directory.display()))?;
    }
    std::fs::rename(new_directory, &directory)
        .with_context(|| format!("cannot create {}", directory.display()))?;
    print_status(format_args!("installed in {}; `landau info` tests each engine", directory.display()));
    Ok(())
}
