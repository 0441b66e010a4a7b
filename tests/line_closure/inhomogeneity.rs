//! The `INHOMOGENEOUS` flag.

use std::f64::consts::TAU;

use landau::heat_flux::line::flags::INHOMOGENEOUS;
use landau::heat_flux::line::{Boundary, LineStatus};

use crate::fixture::{ALL_ENDS, Line};
use crate::ranks::run_ranks;

const CELL_COUNT: usize = 130;

/// A wave of h₁ = `amplitude` sin(`harmonic` x) on ρ = 1 + `contrast` cos x, at T = 1 on unequal cells.
fn create_line(
    ends: [Boundary; 2],
    is_magnetized: bool,
    contrast: f64,
    harmonic: f64,
    amplitude: f64,
) -> Line {
    let mut line = Line::create_uniform(CELL_COUNT, TAU, ends, is_magnetized);
    let centres = line.compute_centres();
    line.widths.iter_mut().zip(centres).for_each(|(width, x)| *width *= 1.0 + 0.4 * x.sin());
    let centres = line.compute_centres();
    line.density = centres.iter().map(|x| 1.0 + contrast * x.cos()).collect();
    line.pressures.fill(line.density.clone());
    let stride = 8 * line.pressures.len();
    for (cell, mass) in line.compute_masses().into_iter().enumerate() {
        let face = centres[cell] + 0.5 * line.widths[cell];
        line.state[cell * stride + 4] = amplitude * mass.sqrt() * (harmonic * face).sin();
    }
    line
}

/// Checks `evaluate` and `advance`, on the whole line and on each of three ranks.
fn assert_flags(line: &Line, expected: u32, label: &str) {
    let closure = line.create_closure();
    let mut statuses: Vec<[LineStatus; 2]> =
        run_ranks(line, &[0, 4, 71, CELL_COUNT], |_, mut segment, closure, all_gather| {
            let status = segment.try_evaluate(closure, Some(all_gather)).unwrap().status;
            [status, segment.try_advance(closure, 1e-3, Some(all_gather)).unwrap()]
        });
    statuses.push([line.evaluate(&closure).status, line.clone().advance(&closure, 1e-3)]);
    for status in statuses.as_flattened() {
        assert_eq!(status.flags, expected, "{label}, ends {:?}", line.ends);
    }
}

#[test]
fn only_long_waves_on_profiles_are_flagged() {
    for (ends, is_magnetized) in ALL_ENDS.into_iter().flat_map(|ends| [(ends, false), (ends, true)]) {
        for (label, contrast, harmonic, amplitude, expected) in [
            ("long wave", 0.25, 1.0, 1e-4, INHOMOGENEOUS),
            ("very weak long wave", 0.25, 1.0, 1e-9, INHOMOGENEOUS),
            ("short wave", 0.7, 8.0, 1e-4, 0),
            ("shallow profile", 0.02, 1.0, 1e-4, 0),
            ("uniform density", 0.0, 1.0, 1e-4, 0),
            ("zero state", 0.25, 1.0, 0.0, 0),
            ("rounding error", 0.25, 1.0, 1e-15, 0),
        ] {
            assert_flags(&create_line(ends, is_magnetized, contrast, harmonic, amplitude), expected, label);
        }
    }
}

#[test]
fn collisions_clear_the_flag() {
    for (collision_rate, expected) in [(0.1, INHOMOGENEOUS), (10.0, 0)] {
        let mut line = create_line(ALL_ENDS[0], false, 0.25, 1.0, 1e-4);
        line.collision_rate = Some(vec![collision_rate; CELL_COUNT]);
        assert_flags(&line, expected, &format!("collision_rate {collision_rate}"));
    }
}

#[test]
fn flag_does_not_depend_on_units() {
    for (contrast, expected) in [(0.25, INHOMOGENEOUS), (0.02, 0)] {
        let mut line = create_line(ALL_ENDS[0], false, contrast, 1.0, 1e-4);
        // These multiply m by 1e-10 and T by 1e30.
        line.widths.iter_mut().for_each(|width| *width *= 1e20);
        line.density.iter_mut().for_each(|density| *density *= 1e-30);
        line.state.iter_mut().for_each(|value| *value *= 1e25);
        assert_flags(&line, expected, &format!("contrast {contrast}"));
    }
}
