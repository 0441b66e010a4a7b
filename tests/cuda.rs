//! The CUDA solver and engine against their CPU twins.
//!
//! The kernels run on a simulated device, or on the machine's GPU if `LANDAU_TEST_GPU` is set.
#![cfg(feature = "tools")]

#[path = "cuda/engine.rs"]
mod engine;
#[path = "cuda/rounding.rs"]
mod rounding;
#[path = "cuda/simulator.rs"]
mod simulator;
#[path = "cuda/solver.rs"]
mod solver;
#[path = "cuda/sweep.rs"]
mod sweep;

/// Loads the simulated libraries, which then answer to the real ones' names.
fn choose_device() {
    static CHOSEN: std::sync::Once = std::sync::Once::new();
    CHOSEN.call_once(|| {
        if std::env::var_os("LANDAU_TEST_GPU").is_none() {
            for (directory, name) in simulator::build_libraries().iter().zip(["libcuda.so", "libnvrtc.so"]) {
                // SAFETY: loading these libraries starts nothing.
                std::mem::forget(unsafe { libloading::Library::new(directory.join(name)) }.unwrap());
            }
        }
    });
}
