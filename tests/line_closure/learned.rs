//! The learned closure's identities and safeguards.

use std::f64::consts::TAU;

use landau::heat_flux::line::flags::{EXTRAPOLATED, NONLINEAR};
use landau::heat_flux::line::{Boundary, LineClosure, LineOptions};
use landau::network::ModelFile;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::fixture::{
    ALL_ENDS, CLOSED_ENDS, LEARNED_MODEL, Line, TAIL_LEN, compute_max_abs, compute_relative_difference,
    create_rng,
};

/// The values of a cell before its fields.
const CHAIN_LEN: usize = 8;

/// A periodic line of length 2π, with a random first harmonic of this amplitude in every quantity.
fn create_wave(rng: &mut ChaCha8Rng, cell_count: usize, amplitude: f64) -> Line {
    let mut line = Line::create_uniform(cell_count, TAU, [Boundary::Periodic; 2], false);
    let centres = line.compute_centres();
    let mut create_harmonic = |mean: f64| -> Vec<f64> {
        let phase = rng.random_range(0.0..TAU);
        centres.iter().map(|x| mean + amplitude * (x + phase).cos()).collect()
    };
    line.density = create_harmonic(1.0);
    line.velocity = create_harmonic(0.0);
    line.pressures = vec![create_harmonic(1.0)];
    let fields: Vec<_> = (0..TAIL_LEN).map(|_| create_harmonic(0.0)).collect();
    line.add_learned_tail(|cell, field| fields[field][cell])
}

/// The learned tail's part of a state, or of its rate.
fn extract_fields(state: &[f64]) -> Vec<f64> {
    state.chunks(CHAIN_LEN + TAIL_LEN).flat_map(|cell| &cell[CHAIN_LEN..]).copied().collect()
}

/// The mirror image of [`extract_fields`]' result. Fields at even indices are odd in v.
fn reflect_fields(fields: &[f64]) -> Vec<f64> {
    let cells = fields.chunks(TAIL_LEN).rev();
    cells
        .flat_map(|cell| cell.iter().zip([-1.0, 1.0].iter().cycle()).map(|(value, sign)| value * sign))
        .collect()
}

/// `line`, whose chain is 0, followed by its mirror image.
fn append_mirror_image(line: &Line) -> Line {
    let cell_count = 2 * line.widths.len();
    let mirror = |values: &[f64], sign: f64| {
        values.iter().copied().chain(values.iter().rev().map(|value| sign * value)).collect::<Vec<_>>()
    };
    let fields = extract_fields(&line.state);
    let fields = [fields.clone(), reflect_fields(&fields)].concat();
    let doubled = Line {
        widths: mirror(&line.widths, 1.0),
        density: mirror(&line.density, 1.0),
        velocity: mirror(&line.velocity, -1.0),
        pressures: vec![mirror(&line.pressures[0], 1.0)],
        ..Line::create_uniform(cell_count, 1.0, [Boundary::Periodic; 2], false)
    };
    doubled.add_learned_tail(|cell, field| fields[cell * TAIL_LEN + field])
}

#[test]
fn weak_wave_has_the_linear_heat_flux() {
    let measure_difference = |amplitude: f64| {
        let mut linear = Line::create_uniform(32, TAU, [Boundary::Periodic; 2], false);
        linear.set_ripple(0, amplitude, 1.0);
        let lines = [linear.clone().add_learned_tail(|_, _| 0.0), linear];
        let [actual, expected] = lines.map(|mut line| {
            let closure = line.create_closure();
            line.integrate_rates(&closure, 3.0);
            line.evaluate(&closure).heat_fluxes.remove(0)
        });
        compute_relative_difference(&actual, &expected)
    };
    let differences = [0.3, 1e-3, 1e-7].map(measure_difference);
    assert!(
        differences[0] > 0.01 && differences[1] < differences[0] && differences[2] < 1e-7,
        "{differences:?}"
    );
}

#[test]
fn rates_are_mirror_symmetric_and_walls_are_mirrors() {
    let mut rng = create_rng(40);
    let mut half = create_wave(&mut rng, 21, 0.1);
    half.ends = [Boundary::Wall; 2];
    half.widths.iter_mut().for_each(|width| *width *= rng.random_range(0.8..1.2));
    let whole = append_mirror_image(&half);
    let [half_rates, whole_rates] = [&half, &whole].map(|line| line.evaluate(&line.create_closure()));
    let fields = extract_fields(&whole_rates.state_rate);
    let (lower, upper) = fields.split_at(fields.len() / 2);
    assert!(compute_relative_difference(&reflect_fields(upper), lower) < 1e-12);
    // The two lines take |∂x| from different shifts, each of which is accurate to 6e-4.
    assert!(compute_relative_difference(&extract_fields(&half_rates.state_rate), lower) < 2e-3);
    assert!(
        compute_relative_difference(&half_rates.divergences[0], &whole_rates.divergences[0][..21]) < 1e-12
    );
}

#[test]
fn uniform_flow_only_advects_the_fields() {
    let line = create_wave(&mut create_rng(41), 128, 0.1);
    let boosted = Line { velocity: line.velocity.iter().map(|u| u + 3.0).collect(), ..line.clone() };
    let closure = line.create_closure();
    let [rates, boosted_rates] = [&line, &boosted].map(|line| line.evaluate(&closure));
    assert_eq!(rates.divergences, boosted_rates.divergences);
    // Each field is one harmonic, so its derivative is its value a quarter of the line further on.
    let mut slopes = extract_fields(&line.state);
    slopes.rotate_left(32 * TAIL_LEN);
    // Only the line's total of the last value has a meaning, so it is not advected.
    slopes.iter_mut().skip(TAIL_LEN - 1).step_by(TAIL_LEN).for_each(|slope| *slope = 0.0);
    let expected: Vec<_> = extract_fields(&rates.state_rate)
        .iter()
        .zip(slopes)
        .map(|(rate, slope)| rate - 3.0 * slope)
        .collect();
    assert!(compute_relative_difference(&extract_fields(&boosted_rates.state_rate), &expected) < 2e-5);
}

#[test]
fn rates_do_not_depend_on_the_units() {
    let line = create_wave(&mut create_rng(42), 32, 0.1);
    let (length, speed, density) = (3e-9, 2e6, 7e-11);
    let scale = |values: &[f64], factor: f64| values.iter().map(|value| value * factor).collect::<Vec<_>>();
    let scaled = Line {
        widths: scale(&line.widths, length),
        density: scale(&line.density, density),
        velocity: scale(&line.velocity, speed),
        pressures: vec![scale(&line.pressures[0], density * speed * speed)],
        ..line.clone()
    };
    let [expected, actual] = [&line, &scaled].map(|line| line.evaluate(&line.create_closure()));
    let fields = scale(&extract_fields(&actual.state_rate), length / speed);
    assert!(compute_relative_difference(&fields, &extract_fields(&expected.state_rate)) < 1e-5);
    let flux = scale(&actual.heat_fluxes[0], (density * speed.powi(3)).recip());
    assert!(compute_relative_difference(&flux, &expected.heat_fluxes[0]) < 1e-6);
}

#[test]
fn advance_follows_the_rates_of_evaluate() {
    let mut line = create_wave(&mut create_rng(43), 32, 0.05);
    let mut expected = line.clone();
    let closure = line.create_closure();
    assert_eq!(line.advance(&closure, 0.4).flags & (EXTRAPOLATED | NONLINEAR), 0);
    expected.integrate_rates(&closure, 0.4);
    let difference =
        compute_relative_difference(&extract_fields(&line.state), &extract_fields(&expected.state));
    assert!(difference < 2e-3, "{difference}");
    assert!(compute_relative_difference(&line.pressures[0], &expected.pressures[0]) < 1e-4);
}

#[test]
fn closure_fades_into_the_linear_one_outside_its_range() {
    let mut rng = create_rng(44);
    let mut linear = Line::create_uniform(32, TAU, [Boundary::Periodic; 2], false);
    linear.set_ripple(0, 0.2, 1.0);
    linear.advance(&linear.create_closure(), 0.3);
    let expected = linear.evaluate(&linear.create_closure());
    for amplitude in [1e3, 1e100] {
        let mut line = linear.clone().add_learned_tail(|_, _| amplitude * rng.random_range(-1.0..1.0));
        let closure = line.create_closure();
        let actual = line.evaluate(&closure);
        assert_eq!(actual.heat_fluxes, expected.heat_fluxes);
        assert_eq!(actual.status.flags, EXTRAPOLATED | NONLINEAR);
        line.advance(&closure, 1.0);
        let heat_fluxes = extract_fields(&line.state).into_iter().step_by(TAIL_LEN);
        assert!(compute_max_abs(heat_fluxes) < 0.1 * amplitude);
    }

    let mut line = linear.clone().add_learned_tail(|_, _| 0.01);
    assert_ne!(line.advance(&line.create_closure(), 1e4).flags & EXTRAPOLATED, 0);
    linear.advance(&linear.create_closure(), 1e4);
    assert_eq!((&line.pressures, compute_max_abs(extract_fields(&line.state))), (&linear.pressures, 0.0));
}

#[test]
fn any_step_conserves_energy_and_keeps_pressure_positive() {
    let mut rng = create_rng(45);
    for case in 0..200 {
        let amplitude = [0.0, 0.03, 1.0, 100.0][case % 4];
        let mut line = Line::create_random(&mut rng, 4 + case % 37, CLOSED_ENDS[case % 2], case % 3 == 0)
            .add_learned_tail(|_, _| amplitude * rng.random_range(-1.0..1.0));
        let closure = line.create_closure();
        let energy = line.integrate_energy(&line.pressures);
        let rates = line.evaluate(&closure);
        assert!(
            line.integrate_energy(&rates.divergences).abs() < 1e-13 * energy * rates.status.max_rate,
            "case {case}"
        );
        for _ in 0..3 {
            line.advance(&closure, 10.0_f64.powf(rng.random_range(-4.0..3.0)));
            assert!(line.pressures.iter().flatten().all(|&pressure| pressure > 0.0), "case {case}");
            assert!((line.integrate_energy(&line.pressures) / energy - 1.0).abs() < 1e-13, "case {case}");
        }
    }
}

#[test]
fn ripple_relaxes_on_a_density_profile_with_any_ends() {
    for (case, ends) in ALL_ENDS.into_iter().cycle().take(25).enumerate() {
        let mut line = Line::create_uniform(48, TAU, ends, false);
        let contrast: f64 = [1.0, 1.2, 2.0, 4.0, 10.0][case / 5];
        line.set_ripple(0, 0.02, 3.0);
        line.density = line.compute_centres().iter().map(|x| contrast.powf(0.5 * x.cos())).collect();
        line.pressures[0].iter_mut().zip(&line.density).for_each(|(pressure, density)| *pressure *= density);
        let [actual, expected] = [line.clone().add_learned_tail(|_, _| 0.0), line].map(|mut line| {
            let closure = line.create_closure();
            for _ in 0..300 {
                line.advance(&closure, 0.4);
            }
            line.pressures.remove(0)
        });
        let difference = compute_relative_difference(&actual, &expected);
        assert!(difference < 2e-3, "ends {ends:?}, contrast {contrast}: {difference}");
    }
}

#[test]
fn saved_state_names_its_model() {
    let line = create_wave(&mut create_rng(46), 8, 0.1);
    let closure = line.create_closure();
    let bytes = closure.save_state(&line.state).unwrap();
    let mut state = closure.create_state(1).unwrap();
    closure.load_state(&bytes, &mut state).unwrap();
    assert_eq!(state, line.state);

    let mut weights = *LEARNED_MODEL.tail.clone().unwrap();
    weights.couplings[3] += 0.01;
    let other_model = ModelFile::from_tail(&weights, &LEARNED_MODEL.metadata).unwrap();
    assert_eq!(other_model.tail.as_deref(), Some(&weights));
    for model in [None, Some(&other_model)] {
        let other = LineClosure::new(&LineOptions { model, ..line.get_options() }).unwrap();
        let message = other.load_state(&bytes, &mut other.create_state(1).unwrap()).unwrap_err().to_string();
        assert!(message.contains("model hash"), "{message}");
    }
}
