//! The command on machines that lack part of CUDA, with the real compiler, and with little memory.
#![cfg(feature = "tools")]

#[path = "cuda/simulator.rs"]
mod simulator;

use std::path::{Path, PathBuf};
use std::process::Command;

use landau::plasma::relative_error;

const SOLVE: &str = "solve --mode 0.5:0.01 --t-end 2 --device cuda";
const SOLVE_IN_DOUBLE: &str = "solve --mode 0.5:0.01 --t-end 2 --tolerance 1e-7 --device cuda";
const PREDICT_WAVE: &str = "predict damping --mode 0.5:0.01 --t-end 2 --engine cuda";
const PREDICT_CURVE: &str = "predict single-mode --t-end 2 --engine cuda";

fn build_command(arguments: &str, libraries: &[&PathBuf]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_landau"));
    command.args(arguments.split(' ')).env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap());
    // This hides any packages from the user's own `landau install-gpu`.
    command.env("XDG_DATA_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// Expects a failure with no results, no panic, and `expected_message` on standard error.
fn assert_fails(command: &mut Command, expected_message: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && output.stdout.is_empty(), "{command:?}: {output:?}");
    assert!(message.contains(expected_message) && !message.contains("panicked"), "{command:?}: {message}");
}

/// Whether the system has one of these libraries, which a test then cannot hide.
fn is_installed(names: &[&str]) -> bool {
    // SAFETY: loading NVIDIA's libraries starts nothing.
    names.iter().any(|name| unsafe { libloading::Library::new(*name) }.is_ok())
}

#[test]
fn error_names_missing_cuda_component() {
    let [driver, nvrtc] = &simulator::build_libraries();
    for arguments in [SOLVE, PREDICT_WAVE, PREDICT_CURVE] {
        if !is_installed(&["libcuda.so", "libcuda.so.1"]) {
            assert_fails(&mut build_command(arguments, &[nvrtc]), "install NVIDIA's driver");
        }
        if !is_installed(&[
            "libnvrtc.so",
            "libnvrtc.so.13",
            "libnvrtc.so.12",
            "/usr/local/cuda/lib64/libnvrtc.so",
        ]) {
            assert_fails(&mut build_command(arguments, &[driver]), "run `landau install-gpu`");
        }
        assert_fails(
            build_command(arguments, &[driver, nvrtc]).env("SIMULATED_DEVICES", "0"),
            "install an NVIDIA GPU",
        );
    }
    let cpu_runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/libonnxruntime.so");
    let mut command = build_command("predict single-mode --t-end 2 --engine ort-cuda", &[]);
    assert_fails(command.env("ORT_DYLIB_PATH", cpu_runtime), "onnxruntime-gpu");
}

#[test]
fn nvrtc_compiles_every_kernel_for_sm_80_and_sm_90() {
    let [driver, _] = &simulator::build_libraries();
    let nvrtc = &Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/nvrtc/nvidia/cu13/lib");
    assert!(nvrtc.exists(), "NVRTC is missing: run `make nvrtc`");
    let build_for_architecture = |architecture, arguments| {
        let mut command = build_command(arguments, &[driver, nvrtc]);
        command.env("SIMULATED_ARCHITECTURE", architecture);
        command
    };
    // The simulated driver checks a cubin's architecture and finds each kernel in it, but cannot run one.
    for architecture in ["80", "90"] {
        for arguments in [SOLVE, SOLVE_IN_DOUBLE, PREDICT_WAVE, PREDICT_CURVE] {
            assert_fails(
                &mut build_for_architecture(architecture, arguments),
                "launch a kernel (CUDA_ERROR_NOT_SUPPORTED",
            );
        }
    }
    assert_fails(&mut build_for_architecture("61", SOLVE), "the minimum architecture is sm_70");
    // NVRTC 13 supports neither a V100 nor a CUDA 12 driver.
    assert_fails(&mut build_for_architecture("70", SOLVE), "does not support sm_70");
    assert_fails(
        build_for_architecture("90", PREDICT_WAVE).env("SIMULATED_DRIVER_VERSION", "12040"),
        "does not support sm_90 with a CUDA 12 driver",
    );
    assert_fails(
        build_for_architecture("90", PREDICT_WAVE).env("SIMULATED_DRIVER_VERSION", "11080"),
        "CUDA 12 or later",
    );
}

#[test]
fn install_gpu_makes_the_cuda_engine_start() {
    let [driver, nvrtc] = &simulator::build_libraries();
    let real_nvrtc = &Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/nvrtc/nvidia/cu13/lib");
    let directory = tempfile::tempdir().unwrap();
    // A mock of `python3 -m pip`, which installs the simulated NVRTC as version 12, or fails.
    let mock_pip = r#"
import os, pathlib, shutil, sys
target = pathlib.Path(sys.argv[sys.argv.index("--target") + 1], "nvidia/cuda_nvrtc/lib")
target.mkdir(parents=True)
shutil.copy(os.environ["MOCK_LIBRARY"], target / "libnvrtc.so.12")
"#;
    std::fs::write(directory.path().join("pip.py"), mock_pip).unwrap();
    let build_for_user = |arguments, libraries: &[&PathBuf]| {
        let mut command = build_command(arguments, libraries);
        command.env_remove("XDG_DATA_HOME").env("HOME", directory.path()).env("PYTHONPATH", directory.path());
        command
    };
    for _ in 0..2 {
        let mut command = build_for_user("install-gpu", &[]);
        let output = command.env("MOCK_LIBRARY", nvrtc.join("libnvrtc.so")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert_fails(&mut build_for_user("install-gpu", &[]), "is unchanged");
    assert_eq!(directory.path().join(".local/share/landau").read_dir().unwrap().count(), 1);

    // NVRTC 13 is first on the loader's path, and is skipped since it does not support sm_70.
    let mut command = build_for_user("info single-mode", &[driver, real_nvrtc]);
    let report =
        String::from_utf8(command.env("SIMULATED_ARCHITECTURE", "70").output().unwrap().stdout).unwrap();
    assert!(report.contains("engine.cuda,works"), "{report}");
    let provider_row = report.lines().find(|line| line.starts_with("engine.ort-cuda")).unwrap();
    assert!(provider_row.contains("`landau install-gpu`"), "{provider_row}");
}

#[test]
fn local_rank_selects_the_device_unless_one_is_named() {
    let [driver, nvrtc] = &simulator::build_libraries();
    for (arguments, variable, local_rank, expected_device) in [
        (SOLVE, "OMPI_COMM_WORLD_LOCAL_RANK", "3", "3"),
        (SOLVE, "SLURM_LOCALID", "6", "2"),
        (PREDICT_CURVE, "MPI_LOCALRANKID", "1", "1"),
        (&format!("{SOLVE}:0"), "PALS_LOCAL_RANKID", "2", "0"),
        (&format!("{PREDICT_CURVE} --gpu 0"), "SLURM_LOCALID", "2", "0"),
    ] {
        let mut command = build_command(arguments, &[driver, nvrtc]);
        command.env("SIMULATED_DEVICES", "4").env("SIMULATED_EXPECTED_DEVICE", expected_device);
        let output = command.env(variable, local_rank).output().unwrap();
        assert!(output.status.success(), "{arguments} with {variable} = {local_rank}: {output:?}");
    }
}

#[test]
fn sweep_batches_fit_device_memory() {
    let [driver, nvrtc] = &simulator::build_libraries();
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("recipe.toml"), include_str!("cuda/recipe.toml")).unwrap();
    let generate = |device: &str, memory: &str| {
        let arguments = format!("generate recipe.toml --out {device}-{memory}.h5 --device {device}");
        let mut command = build_command(&arguments, &[driver, nvrtc]);
        command.current_dir(&directory).env("SIMULATED_MEMORY", memory);
        command
    };
    let generate_energies = |device: &str, memory: &str| -> Vec<f64> {
        let output = generate(device, memory).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let file = hdf5::File::open(directory.path().join(format!("{device}-{memory}.h5"))).unwrap();
        file.dataset("training/field_energy").unwrap().read_raw().unwrap()
    };
    // Each of the twelve runs needs over 3000 bytes, and the simulated driver fails an allocation beyond its memory.
    let limited_memory_energies = generate_energies("cuda", "20000");
    assert_eq!(limited_memory_energies, generate_energies("cuda", "1000000000"));
    assert!(relative_error(&limited_memory_energies, &generate_energies("cpu", "0")) < 1e-5);
    assert_fails(&mut generate("cuda", "3000"), "of the GPU's memory");
}
