//! Gkeyll's curves, as the README beside them lists them.

use landau::plasma::{Mode, Problem};

pub struct Curve {
    pub name: &'static str,
    pub problem: Problem,
    pub own_error: f64,
    pub times: Vec<f64>,
    pub energy: Vec<f64>,
}

pub fn curves() -> Vec<Curve> {
    let rows = include_str!("README.md").lines().filter(|line| line.contains(" × "));
    let curves: Vec<Curve> =
        rows.map(|row| curve(&row.split('|').map(str::trim).collect::<Vec<_>>())).collect();
    assert_eq!(curves.len(), 8);
    curves
}

fn curve(row: &[&'static str]) -> Curve {
    let (name, number) = (row[1], |text: &str| text.parse::<f64>().unwrap());
    let path = format!("{}/tests/data/gkeyll/{name}.csv", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let pairs = text.lines().skip(1).map(|line| line.split_once(',').unwrap());
    let (times, energy): (Vec<f64>, Vec<f64>) = pairs.map(|(t, w)| (number(t), number(w))).unzip();
    let (case, last) = name.split_once('_').unwrap();
    let (modes, temperature) = match case {
        "single-mode" => (vec![(0.35, 0.05)], number(&last[1..])),
        "five-mode" => {
            (vec![(0.4, 0.1), (0.35, 0.05), (0.25, 0.025), (0.5, 0.25), (0.7, 0.5)], number(&last[1..]))
        }
        k => (vec![(number(&k[1..]), number(&last[1..]))], 1.0),
    };
    let modes: Vec<Mode> = modes.into_iter().map(|(k, amplitude)| Mode::new(k, amplitude)).collect();
    let problem = Problem { temperature, ..Problem::new(modes, times[times.len() - 1]) };
    Curve { name, problem, own_error: number(row[4]), times, energy }
}
