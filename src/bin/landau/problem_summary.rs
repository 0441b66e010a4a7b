//! A kinetic problem as one line of text, for titles and logs.

use landau::plasma::{Problem, Species, Wave};

pub fn describe_problem(problem: &Problem) -> String {
    let round_to_3_digits = |x: f64| format!("{x:.2e}").parse().unwrap_or(x);
    let modes: Vec<String> = problem
        .modes
        .iter()
        .map(|mode| format!("{}:{}", round_to_3_digits(mode.wavenumber), round_to_3_digits(mode.amplitude)))
        .collect();
    let wave = if problem.wave == Wave::Travelling { ", travelling" } else { "" };
    let beams = if problem.beam_speed == 0.0 {
        String::new()
    } else {
        format!(", beams at ±{}", problem.beam_speed)
    };
    let mut parts = Vec::from_iter(problem.profile.as_ref().map(|_| "profile".to_string()));
    parts.extend((!modes.is_empty()).then(|| format!("k:A = {}", modes.join(" "))));
    parts.extend(problem.drives.iter().map(|drive| {
        format!(
            "drive {}:{}:{}",
            round_to_3_digits(drive.wavenumber),
            round_to_3_digits(drive.amplitude),
            round_to_3_digits(drive.frequency)
        )
    }));
    if let Species::Ion { temperature_ratio } = problem.species {
        parts.push(format!("ions at Te/Ti = {}", round_to_3_digits(temperature_ratio)));
    }
    format!("{}, T = {}{wave}{beams}", parts.join(", "), round_to_3_digits(problem.temperature))
}
