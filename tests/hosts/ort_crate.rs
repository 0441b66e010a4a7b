//! A Rust host that uses the `ort` crate itself. It is a module of `tests/bad_models.rs`, which saves a link.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use landau::network::builtin;
use landau::{Case, Engine, Model, Options};

const ORDER_VARIABLE: &str = "LANDAU_TEST_ORDER";

fn predict_on_ort() -> Vec<f64> {
    let options = Options { engine: Some(Engine::Ort), ..Options::default() };
    Model::open("single-mode", options).unwrap().predict(Case::at(1.2), &[0.0, 10.0]).unwrap()
}

#[test]
fn host_keeps_its_ort_environment_in_either_order() {
    static MESSAGE_COUNT: AtomicUsize = AtomicUsize::new(0);
    let Ok(order) = std::env::var(ORDER_VARIABLE) else {
        // A process has one environment, so each order runs this test in a process of its own.
        for order in ["host-first", "landau-first"] {
            let mut command = std::process::Command::new(std::env::current_exe().unwrap());
            let output = command.arg("ort_crate::").env(ORDER_VARIABLE, order).output().unwrap();
            assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{order}: {output:?}");
        }
        return;
    };
    let earlier = (order == "landau-first").then(predict_on_ort);
    let logger = Arc::new(|_, _: &str, _: &str, _: &str, _: &str| {
        MESSAGE_COUNT.fetch_add(1, Ordering::Relaxed);
    });
    let environment = ort::init().with_telemetry(false).with_logger(logger).build().unwrap();
    let later = predict_on_ort();
    assert!(later[0] > 0.0 && earlier.is_none_or(|earlier| earlier == later));

    let previous_count = MESSAGE_COUNT.load(Ordering::Relaxed);
    let builder = ort::session::Session::builder(&environment);
    builder.unwrap().commit_from_memory(builtin::find_bytes("single-mode").unwrap()).unwrap();
    assert!(MESSAGE_COUNT.load(Ordering::Relaxed) > previous_count);
}
