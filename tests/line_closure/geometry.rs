//! Unequal cells, mirror fields, ends and units.

use std::f64::consts::TAU;

use landau::heat_flux::line::Boundary;

use crate::fixture::{
    ALL_ENDS, CLOSED_ENDS, Line, add_scaled, compute_max_abs, compute_relative_difference, create_rng,
};

/// T⊥ streams freely, so its exact solution is known on any grid.
#[test]
fn unequal_cells_match_exact_free_streaming() {
    let count = 96;
    let mut line = Line::create_uniform(count, TAU, [Boundary::Periodic; 2], true);
    for (cell, width) in line.widths.iter_mut().enumerate() {
        *width *= 1.0 + 0.7 * (TAU * cell as f64 / count as f64).sin();
    }
    line.set_ripple(1, 1e-3, 1.0);
    let closure = line.create_closure();
    for step in 1..=10 {
        line.integrate_rates(&closure, 0.5);
        let decay = (-0.5 * (0.5 * f64::from(step)).powi(2)).exp();
        let cells = line.compute_centres().into_iter().zip(&line.pressures[1]);
        let error = compute_max_abs(cells.map(|(x, pressure)| (pressure - 1.0) / 1e-3 - decay * x.cos()));
        assert!(error < 2e-3, "step {step}: {error}");
    }
}

/// With the state h = √m g, continuity turns ∂t g = −u ∂x g into ∂t h = −√m (u ∂x g + ½ g ∂x u) at uniform ρ.
#[test]
fn state_is_advected_on_unequal_cells() {
    let count = 128;
    let mut line = Line::create_uniform(count, TAU, [Boundary::Periodic; 2], false);
    for (cell, width) in line.widths.iter_mut().enumerate() {
        *width *= 1.0 + 0.5 * (TAU * cell as f64 / count as f64).sin();
    }
    let centres = line.compute_centres();
    let mut expected = vec![0.0; line.state.len()];
    for (cell, &centre) in centres.iter().enumerate() {
        let width = line.widths[cell];
        let face_width = 0.5 * (width + line.widths[(cell + 1) % count]);
        for (level, x, mass) in [(2, centre, width), (5, centre + 0.5 * width, face_width)] {
            line.state[8 * cell + level] = mass.sqrt() * x.sin();
            expected[8 * cell + level] = -mass.sqrt() * ((0.5 + x.cos()) * x.cos() - 0.5 * x.sin().powi(2));
        }
    }
    let closure = line.create_closure();
    let rates_at_rest = line.evaluate(&closure).state_rate;
    line.velocity = centres.iter().map(|x| 0.5 + x.cos()).collect();
    let advection = add_scaled(&line.evaluate(&closure).state_rate, -1.0, &rates_at_rest);
    let difference = compute_relative_difference(&advection, &expected);
    assert!(difference < 2e-3, "{difference}");
}

/// Both calls must solve the same equations, with every option and at every kind of end.
#[test]
fn short_steps_converge_to_the_rates_of_evaluate() {
    let mut rng = create_rng(2);
    for case in 0..60 {
        let mut line = Line::create_random(&mut rng, 13, ALL_ENDS[case % 5], case % 2 == 1);
        line.state.iter_mut().for_each(|value| *value *= 0.01);
        let closure = line.create_closure();
        // This clears the unused values of the state.
        line.advance(&closure, 1e-3);
        let start = line.get_unknowns();
        let expected = line.compute_rates(&closure, &start);
        let dt = 1e-4 / line.evaluate(&closure).status.max_rate;
        line.advance(&closure, dt);
        let actual: Vec<f64> =
            add_scaled(&line.get_unknowns(), -1.0, &start).iter().map(|change| change / dt).collect();
        let split = start.len() - line.state.len();
        for range in [0..split, split..start.len()] {
            let difference = compute_relative_difference(&actual[range.clone()], &expected[range]);
            assert!(difference < 5e-3, "case {case}: {difference}");
        }
    }
}

/// A bi-Maxwellian in a mirror field is a kinetic equilibrium if T∥ and (1/T⊥ − 1/T∥)|B| are uniform.
#[test]
fn mirror_equilibrium_is_steady() {
    let mut line = Line::create_uniform(48, TAU, [Boundary::Periodic; 2], true);
    let field: Vec<f64> = line.compute_centres().iter().map(|x| 2.0 + x.cos()).collect();
    let temperature: Vec<f64> = field.iter().map(|field| 1.0 / (1.0 - 0.6 / field)).collect();
    line.density.clone_from(&temperature);
    line.pressures = vec![temperature.clone(), temperature.iter().map(|t| t * t).collect()];
    line.magnetic_field = Some(field);
    let closure = line.create_closure();
    assert!(compute_max_abs(line.evaluate(&closure).state_rate) < 1e-12);
    let initial = line.pressures.concat();
    for dt in [1e-2, 1.0, 1e2, 1e9].repeat(25) {
        line.advance(&closure, dt);
    }
    assert!(compute_relative_difference(&line.pressures.concat(), &initial) < 1e-11);
}

#[test]
fn mirror_terms_conserve_the_magnetic_moment() {
    let mut rng = create_rng(3);
    for case in 0..20 {
        let line = Line::create_random(&mut rng, 24, CLOSED_ENDS[case % 2], true);
        let rates = line.evaluate(&line.create_closure());
        let cells =
            line.compute_volumes().into_iter().zip(line.magnetic_field.unwrap()).zip(&rates.divergences[1]);
        let terms: Vec<f64> =
            cells.map(|((volume, field), divergence)| volume * divergence / field).collect();
        assert!(terms.iter().sum::<f64>().abs() <= 1e-13 * compute_max_abs(terms), "case {case}");
    }
}

#[test]
fn isothermal_line_is_steady_for_any_density() {
    let mut rng = create_rng(4);
    for case in 0..20 {
        let mut line = Line::create_random(&mut rng, 21, ALL_ENDS[case % 5], case % 2 == 1);
        line.pressures.fill(line.density.iter().map(|density| 2.0 * density).collect());
        line.state.fill(0.0);
        let closure = line.create_closure();
        let rates = line.evaluate(&closure);
        assert_eq!(compute_max_abs(rates.state_rate.into_iter().chain(rates.divergences.concat())), 0.0);
        let initial = line.clone();
        for dt in [0.0, 1e-300, 0.1, 1e300] {
            line.advance(&closure, dt);
            assert_eq!(line, initial, "case {case}, dt = {dt}");
        }
    }
}

/// With ρ and u fixed, the packet is heat alone. A wall shows that the measure detects a reflection.
#[test]
fn heat_packet_leaves_by_an_open_end() {
    for (boundary, expected) in [(Boundary::Open, 0.0..0.01), (Boundary::Wall, 0.1..1.0)] {
        let mut long_line = Line::create_uniform(1200, 1200.0, [Boundary::Wall; 2], true);
        let packet: Vec<f64> = long_line
            .compute_centres()
            .iter()
            .map(|x| 1e-4 * (-0.5 * ((x - 620.0) / 6.0).powi(2)).exp())
            .collect();
        long_line.pressures.fill(packet.iter().map(|change| 1.0 + change).collect());
        let mut line = Line { ends: [boundary; 2], ..long_line.extract_segment(560..640) };
        let closures = [line.create_closure(), long_line.create_closure()];
        let mut reflected = 0.0_f64;
        for _ in 0..200 {
            line.advance(&closures[0], 0.5);
            long_line.advance(&closures[1], 0.5);
            for (actual, expected) in line.pressures.iter().zip(&long_line.pressures) {
                reflected =
                    reflected.max(add_scaled(actual, -1.0, &expected[560..]).iter().map(|d| d * d).sum());
            }
        }
        reflected /= packet.iter().map(|change| change * change).sum::<f64>();
        println!("heat packet, {boundary} end: reflected energy {reflected:.1e}");
        assert!(expected.contains(&reflected), "{boundary}: {reflected}");
    }
}

#[test]
fn results_scale_with_the_units() {
    let mut rng = create_rng(5);
    // The units of density, speed and length: electrons in SI, and a galaxy cluster in CGS.
    for (case, [density, speed, length]) in
        [[9e-12, 4e6, 1e-5], [2e-27, 1e8, 3e22]].repeat(5).into_iter().enumerate()
    {
        let mut line = Line::create_random(&mut rng, 20, ALL_ENDS[case % 5], case % 3 == 0);
        line.state.fill(0.0);
        let mut scaled = line.clone();
        let arrays =
            [(&mut scaled.widths, length), (&mut scaled.density, density), (&mut scaled.velocity, speed)];
        let pressures = scaled.pressures.iter_mut().map(|values| (values, density * speed * speed));
        let collision_rate = scaled.collision_rate.iter_mut().map(|values| (values, speed / length));
        for (values, unit) in arrays.into_iter().chain(pressures).chain(collision_rate) {
            values.iter_mut().for_each(|value| *value *= unit);
        }
        for dt in [0.1, 0.3, 5.0] {
            line.advance(&line.create_closure(), dt);
            scaled.advance(&scaled.create_closure(), dt * length / speed);
        }
        let actual: Vec<f64> =
            scaled.pressures.concat().iter().map(|p| p / (density * speed * speed)).collect();
        assert!(compute_relative_difference(&actual, &line.pressures.concat()) < 1e-11, "case {case}");
    }
}
