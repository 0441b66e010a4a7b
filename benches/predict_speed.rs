//! Prints the best time, in seconds, of the paper's inference test on each model that is named:
//! 100 temperatures at 20,001 times, on one core. `benches/inference_speed.py` compares it with ONNX Runtime.

use std::time::Instant;

use landau::{Case, Model, Options};

fn main() -> landau::Result<()> {
    let cases: Vec<Case> = (0..100).map(|i| Case::at(0.5 + f64::from(i) / 99.0)).collect();
    for name in std::env::args().skip(1) {
        let model = Model::open(name, Options::default())?;
        let t_end = model.file().metadata.problem.t_end();
        let times: Vec<f64> = (0..=20_000).map(|j| t_end * f64::from(j) / 20_000.0).collect();
        let mut energy = vec![0.0; cases.len() * times.len()];
        let mut best = f64::MAX;
        for _ in 0..100 {
            let start = Instant::now();
            model.predict_into(&cases, &times, std::hint::black_box(&mut energy))?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{best}");
    }
    Ok(())
}
