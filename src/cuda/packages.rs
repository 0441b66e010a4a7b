//! The packages from PyPI that `landau install-gpu` installs, and where their libraries are.

use std::path::{Path, PathBuf};

use crate::host::installation::list_private_directories;

/// The last release of ONNX Runtime with no telemetry.
pub const ONNX_RUNTIME_VERSION: &str = "1.28.0";

/// The name of the packages' directory within one of landau's own.
pub const DIRECTORY_NAME: &str = "gpu";

/// A package of NVIDIA's libraries.
pub struct Package {
    /// The requirement for pip.
    pub requirement: &'static str,
    /// The libraries to load, relative to the packages' directory, each after its dependencies.
    pub libraries: &'static [&'static str],
}

/// NVRTC for a CUDA 13 driver and sm_75 or later.
pub const NVRTC_13: Package =
    Package { requirement: "nvidia-cuda-nvrtc==13.5.79", libraries: &["nvidia/cu13/lib/libnvrtc.so.13"] };
/// NVRTC for a CUDA 12 driver, or for sm_70.
pub const NVRTC_12: Package = Package {
    requirement: "nvidia-cuda-nvrtc-cu12==12.9.86",
    libraries: &["nvidia/cuda_nvrtc/lib/libnvrtc.so.12"],
};

/// What ONNX Runtime's CUDA provider loads.
pub const PROVIDER_DEPENDENCIES: [Package; 4] = [
    Package { requirement: "nvidia-cuda-runtime==13.5.76", libraries: &["nvidia/cu13/lib/libcudart.so.13"] },
    Package {
        requirement: "nvidia-cublas==13.11.0.59",
        libraries: &["nvidia/cu13/lib/libcublasLt.so.13", "nvidia/cu13/lib/libcublas.so.13"],
    },
    Package { requirement: "nvidia-curand==10.4.5.76", libraries: &["nvidia/cu13/lib/libcurand.so.10"] },
    Package { requirement: "nvidia-cudnn-cu13==9.30.0.48", libraries: &["nvidia/cudnn/lib/libcudnn.so.9"] },
];

/// The current user's directory for the packages, by the XDG Base Directory Specification.
pub fn get_user_directory() -> Option<PathBuf> {
    let configured_directory = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from);
    let default_directory = std::env::home_dir().map(|home| home.join(".local/share"));
    let data_directory =
        configured_directory.into_iter().chain(default_directory).find(|path| path.is_absolute());
    Some(data_directory?.join("landau").join(DIRECTORY_NAME))
}

/// The file at `relative_path` among the user's packages, or else among those of landau's installation.
pub(crate) fn find_file(relative_path: impl AsRef<Path>) -> Option<PathBuf> {
    let shared_directories = list_private_directories().map(|directory| directory.join(DIRECTORY_NAME));
    let directories = get_user_directory().into_iter().chain(shared_directories);
    directories.map(|directory| directory.join(&relative_path)).find(|path| path.exists())
}
