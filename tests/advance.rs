//! Long time steps: conservation, agreement with the query, mixing and injection.
#![cfg(feature = "tools")]

mod common;

use std::f64::consts::TAU;

use common::{Random, compute_energy_ratio, compute_mean_and_max, create_wave, open_model};
use landau::flags::{INJECTED, INVALID, RELATIVISTIC};
use landau::plasma::find_landau_root;
use landau::{
    Advanced, Cell, Engine, Model, Options, StepArrays, StepCell, StepCells, Strided, Units, WaveState,
    WaveStates,
};

fn create_step_cell(wavenumber: f64, injected_energy: f64) -> StepCell {
    StepCell { density: 1.0, temperature: 1.0, wavenumber, injected_energy, injected_power: 0.0 }
}

fn create_driven_cell(wavenumber: f64, injected_power: f64) -> StepCell {
    StepCell { injected_power, ..create_step_cell(wavenumber, 0.0) }
}

/// The state after `duration` in `step_count` equal steps.
fn advance_in_steps(
    model: &Model,
    cell: StepCell,
    mut state: WaveState,
    duration: f64,
    step_count: u32,
) -> WaveState {
    for _ in 0..step_count {
        model.advance_cell(duration / f64::from(step_count), cell, &mut state).unwrap();
    }
    state
}

fn list_fields(state: WaveState) -> [f64; 3] {
    [state.energy, state.weighted_age, state.weighted_decay]
}

/// Excites the wave of `cell` and advances it to its age in `step_count` steps. Returns the state and the heat.
fn advance_to_age(model: &Model, cell: Cell, step_count: usize) -> (WaveState, f64) {
    let initial_energy = model.damping(Cell { age: 0.0, ..cell }).unwrap().wave_energy;
    let mut state = WaveState::default();
    let mut heat = 0.0;
    for step in 0..step_count {
        let plasma = create_step_cell(cell.wavenumber, if step == 0 { initial_energy } else { 0.0 });
        heat += model.advance_cell(cell.age / step_count as f64, plasma, &mut state).unwrap().heat;
    }
    (state, heat)
}

#[test]
fn energy_is_conserved_for_random_steps_and_plasmas() {
    let model = open_model("damping", Engine::Table);
    let mut random = Random::new(1);
    for _ in 0..300 {
        let mut state = WaveState::default();
        let mut injected = 0.0;
        let mut heat = 0.0;
        for step in 0..40 {
            let cell = StepCell {
                density: random.draw_log_uniform(0.3, 3.0),
                temperature: random.draw_log_uniform(0.3, 3.0),
                wavenumber: random.draw_log_uniform(0.05, 0.8),
                injected_energy: if step % 7 == 0 { random.draw_log_uniform(1e-9, 0.1) } else { 0.0 },
                injected_power: if step % 5 == 1 { random.draw_log_uniform(1e-15, 1e-4) } else { 0.0 },
            };
            let time_step = TAU * random.draw_log_uniform(1e-3, if step % 2 == 0 { 1e9 } else { 3.0 });
            let result = model.advance_cell(time_step, cell, &mut state).unwrap();
            injected += cell.injected_energy + cell.injected_power * time_step;
            heat += result.heat;
            assert!((state.energy + heat - injected).abs() <= 1e-14 * injected);
            assert!(heat >= -1e-14 * injected && result.flags & INVALID == 0, "{heat} {result:?}");
            assert!(list_fields(state).iter().all(|x| *x >= 0.0 && x.is_finite()), "{state:?}");
        }
    }
}

#[test]
fn advance_matches_query_for_any_step_count() {
    for (name, engine, max_step_count) in
        [("damping", Engine::Table, 1000), ("travelling", Engine::Table, 1000), ("damping", Engine::Ort, 3)]
    {
        let model = open_model(name, engine);
        let mut random = Random::new(2);
        let mut errors = Vec::new();
        for cell in
            (0..400).map(|i| if i % 2 == 0 { random.draw_any_wave() } else { random.draw_trained_wave(1.0) })
        {
            let expected = model.damping(cell).unwrap().wave_energy;
            let floor = 1e-30 * (cell.amplitude / cell.wavenumber).powi(2);
            for step_count in [1, max_step_count] {
                let error =
                    (advance_to_age(&model, cell, step_count).0.energy - expected).abs() / (expected + floor);
                assert!(error <= 1.6e-5, "{name} on {engine}, {cell:?} in {step_count} steps: {error}");
                errors.push(error);
            }
        }
        println!("{name} on {engine}: {:.1e}", compute_mean_and_max(errors).1);
    }
}

#[test]
fn linear_wave_decays_at_local_landau_rate() {
    let model = open_model("damping", Engine::Table);
    let mut state = WaveState { energy: 1e-20, ..Default::default() };
    let mut exponent = 0.0;
    for step in 0..200 {
        let density = 2.0 - f64::from(step) / 200.0;
        let temperature = 1.0 + f64::from(step) / 200.0;
        let rate =
            find_landau_root(0.2 * (temperature / density).sqrt()).unwrap().damping_rate * density.sqrt();
        exponent += 2.0 * rate * 10.0;
        model
            .advance_cell(10.0, StepCell { density, temperature, ..create_step_cell(0.2, 0.0) }, &mut state)
            .unwrap();
    }
    assert!(exponent > 1.0 && ((state.energy / 1e-20).ln() + exponent).abs() < 1e-3);
}

#[test]
fn advance_damps_trapped_wave_when_temperature_rises() {
    let model = open_model("damping", Engine::Table);
    let (mut state, _) = advance_to_age(&model, create_wave(0.1, 0.01, 1e6), 1);
    let initial = state.energy;
    for step in 0..=100 {
        let temperature = 1.0 + 8.0 * f64::from(step) / 100.0;
        model.advance_cell(1e4, StepCell { temperature, ..create_step_cell(0.1, 0.0) }, &mut state).unwrap();
    }
    let expected = compute_energy_ratio(&model, create_wave(0.3, 0.01, 1e6));
    assert!(
        expected < 0.5 && (state.energy / initial / expected - 1.0).abs() < 0.2,
        "{} {expected}",
        state.energy / initial
    );
}

#[test]
fn mixed_states_are_valid_and_damped_wave_has_no_weight() {
    let model = open_model("damping", Engine::Table);
    let mut random = Random::new(3);
    let mix = |a: WaveState, b: WaveState, weight: f64| {
        let [energy, weighted_age, weighted_decay] =
            std::array::from_fn(|i| weight * list_fields(a)[i] + (1.0 - weight) * list_fields(b)[i]);
        WaveState { energy, weighted_age, weighted_decay }
    };
    for _ in 0..3000 {
        let mut state = mix(
            advance_to_age(&model, random.draw_any_wave(), 1).0,
            advance_to_age(&model, random.draw_any_wave(), 1).0,
            random.draw_uniform(0.0, 1.0),
        );
        let initial = state.energy;
        let result = model
            .advance_cell(
                random.draw_log_uniform(1e-3, 1e9),
                create_step_cell(random.draw_log_uniform(0.01, 2.0), 0.0),
                &mut state,
            )
            .unwrap();
        assert!(
            result.flags & INVALID == 0
                && (state.energy + result.heat - initial).abs() <= 1e-15 * (initial + state.energy) / 2.0
        );
        assert!(list_fields(state).iter().all(|x| *x >= 0.0 && x.is_finite()), "{state:?}");
    }
    let (mut damped, _) = advance_to_age(&model, create_wave(0.7, 0.1, 100.0), 1);
    let mut empty = WaveState::default();
    let [reused, fresh] = [&mut damped, &mut empty]
        .map(|state| model.advance_cell(5.0, create_step_cell(0.7, 1e-4), state).unwrap());
    assert!((reused.heat / fresh.heat - 1.0).abs() < 1e-6 && reused.flags == 0);
}

#[test]
fn only_injection_into_a_trapped_wave_is_flagged() {
    let model = open_model("damping", Engine::Table);
    for (cell, flags) in [
        (create_wave(0.3, 0.1, 30.0), INJECTED),
        (create_wave(0.3, 1e-6, 30.0), 0),
        (create_wave(0.01, 1e-3, 1e6), 0),
    ] {
        let (mut state, _) = advance_to_age(&model, cell, 1);
        assert_eq!(
            model.advance_cell(1.0, create_step_cell(cell.wavenumber, 0.0), &mut state).unwrap().flags,
            0
        );
        assert_eq!(
            model
                .advance_cell(1.0, create_step_cell(cell.wavenumber, 0.1 * state.energy), &mut state)
                .unwrap()
                .flags,
            flags
        );
    }
}

#[test]
fn undamped_long_waves_have_zero_score() {
    let model = open_model("damping", Engine::Table);
    for (k, energy) in [(0.0, 0.0), (1e-8, 0.0), (1e-8, 1e-3), (0.05, 1e-6)] {
        let mut state = WaveState { energy, ..Default::default() };
        assert_eq!(
            model.advance_cell(1e9, create_step_cell(k, 0.0), &mut state).unwrap(),
            Advanced::default()
        );
        assert_eq!(state.energy, energy);
    }
}

#[test]
fn invalid_cell_keeps_its_state() {
    let model = open_model("damping", Engine::Table);
    let (valid_state, _) = advance_to_age(&model, create_wave(0.3, 0.1, 10.0), 1);
    for (cell, initial) in [
        (StepCell { density: -1.0, ..create_step_cell(0.3, 1.0) }, valid_state),
        (create_step_cell(f64::NAN, 0.0), valid_state),
        (create_step_cell(0.0, 0.0), valid_state),
        (create_step_cell(0.3, -1.0), valid_state),
        (create_driven_cell(0.3, -1.0), valid_state),
        (create_driven_cell(0.3, f64::NAN), valid_state),
        (create_driven_cell(0.3, 1e200), valid_state),
        (create_driven_cell(0.0, 1.0), WaveState::default()),
        (create_step_cell(0.3, 0.0), WaveState { energy: -1e-9, ..valid_state }),
        (create_step_cell(0.3, 0.0), WaveState { weighted_age: f64::INFINITY, ..valid_state }),
    ] {
        let mut state = initial;
        assert_eq!(
            model.advance_cell(1.0, cell, &mut state).unwrap(),
            Advanced { flags: INVALID, ..Default::default() }
        );
        assert_eq!(state, initial);
    }
    for step in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(
            model
                .advance_cell(step, create_step_cell(0.3, 0.0), &mut WaveState::default())
                .unwrap_err()
                .to_string()
                .contains("time step")
        );
    }
}

const ELECTRON_VOLT: f64 = 1.602_176_634e-19;

fn open_in_units(name: &str, units: Units) -> Model {
    Model::open(name, Options { units, ..Default::default() }).unwrap()
}

/// A cell at 5 cm⁻³ and `electron_volts`, with kλ_D = `k`, in `units` of which 1 eV is `electron_volt`.
fn create_cell(units: Units, electron_volt: f64, electron_volts: f64, k: f64) -> StepCell {
    let density = if units.mass() > 1e-29 { 5.0 } else { 5e6 };
    let temperature = electron_volts * electron_volt;
    let wavenumber = k * units.plasma_frequency(density) / units.thermal_speed(temperature);
    StepCell { density, temperature, wavenumber, ..Default::default() }
}

#[test]
fn score_reports_trapping_during_a_long_step() {
    let cell = create_cell(Units::SI_EV, 1.0, 10.0, 0.2);
    let pressure = cell.density * cell.temperature * ELECTRON_VOLT;
    for name in ["damping", "travelling"] {
        let model = open_in_units(name, Units::SI_EV);
        let compute_score = |energy: f64, step_count: u32| {
            let mut state = WaveState { energy, ..Default::default() };
            let scores = (0..step_count).map(|_| {
                model.advance_cell(1.0 / f64::from(step_count), cell, &mut state).unwrap().kinetic_score
            });
            (scores.last().unwrap(), state.energy / energy)
        };
        // Linear theory keeps 1e-6 of the energy after 1 s.
        let (score, energy_ratio) = compute_score(1e-5 * pressure, 1);
        assert!(energy_ratio > 0.98 && score > 0.65, "{name}: {score} {energy_ratio}");
        assert!((compute_score(1e-5 * pressure, 1000).0 - score).abs() < 1e-5);
        assert!(compute_score(1e-25 * pressure, 1).0 < 1e-9);
    }
}

#[test]
fn score_matches_quadrature_of_linear_error_over_late_ages() {
    let model = open_model("damping", Engine::Table);
    let mut random = Random::new(4);
    let mut errors = Vec::new();
    while errors.len() < 200 {
        let cell = create_wave(
            random.draw_uniform(0.16, 0.35),
            random.draw_log_uniform(1e-7, 0.02),
            random.draw_log_uniform(300.0, 1e6),
        );
        if compute_energy_ratio(&model, cell) < 1e-2 {
            continue;
        }
        let rate = find_landau_root(cell.wavenumber).unwrap().damping_rate;
        let mut squared_error = 0.0;
        let mut squared_norm = 0.0;
        for age in (0..400).map(|index| cell.age * (f64::from(index) + 0.5) / 400.0) {
            let energy = compute_energy_ratio(&model, Cell { age, ..cell });
            squared_error += (energy - (-2.0 * rate * age).exp()).powi(2);
            squared_norm += energy * energy;
        }
        let expected = (squared_error / (squared_error + squared_norm)).sqrt();
        let energy = model.damping(Cell { age: 0.0, ..cell }).unwrap().wave_energy;
        let result = model.advance_cell(
            cell.age,
            create_step_cell(cell.wavenumber, energy),
            &mut WaveState::default(),
        );
        errors.push((result.unwrap().kinetic_score - expected).abs());
    }
    let (mean, max_error) = compute_mean_and_max(errors);
    println!("score against quadrature: {mean:.1e}, {max_error:.1e}");
    assert!(mean < 0.02 && max_error < 0.3);
}

#[test]
fn rounding_level_negatives_count_as_zero() {
    for (units, electron_volt) in
        [(Units::NORMALISED, 0.1), (Units::SI_EV, 1.0), (Units::CGS, 1e7 * ELECTRON_VOLT)]
    {
        let model = open_in_units("damping", units);
        let cell = create_cell(units, electron_volt, 10.0, 0.3);
        let pressure = cell.density * cell.temperature * units.temperature_unit();
        // The values are the three state fields, `injected_energy` and `injected_power` times the step.
        let advance = |[energy, weighted_age, weighted_decay, injected_energy, driven_energy]: [f64; 5]| {
            let mut state = WaveState { energy, weighted_age, weighted_decay };
            let time_step = 2.0 / units.plasma_frequency(cell.density);
            let cell = StepCell { injected_energy, injected_power: driven_energy / time_step, ..cell };
            (model.advance_cell(time_step, cell, &mut state).unwrap(), state)
        };
        for index in 0..5 {
            let advance_with = |value: f64| {
                let mut values = [1e-4 * pressure; 5];
                values[index] = value;
                advance(values)
            };
            let expected = advance_with(0.0);
            assert!(expected.0.flags & INVALID == 0 && expected.1.energy > 0.0);
            for value in [-0.0, -5e-324, -1e-40, -0.9e-12 * pressure] {
                assert_eq!(advance_with(value), expected, "field {index} = {value:e}");
            }
            assert_eq!(advance_with(-1e-11 * pressure).0.flags, INVALID, "field {index}");
        }
    }
}

#[test]
fn relativistic_cells_are_flagged_where_units_determine_light_speed() {
    let rounded_si = Units::custom(-1.6e-19, 9.11e-31, 8.85e-12).unwrap();
    for (units, electron_volt, flag) in [
        (Units::SI, ELECTRON_VOLT, RELATIVISTIC),
        (Units::SI_EV, 1.0, RELATIVISTIC),
        (Units::CGS, 1e7 * ELECTRON_VOLT, RELATIVISTIC),
        (rounded_si, ELECTRON_VOLT, RELATIVISTIC),
        (Units::NORMALISED, 1.0, 0),
        (Units::custom(2.0, 3.0, 5.0).unwrap(), 1.0, 0),
    ] {
        let model = open_in_units("damping", units);
        for (electron_volts, k, expected) in [
            // 10 J, as when a host passes eV under `si`.
            (10.0 / ELECTRON_VOLT, 1e9, flag),
            (5e4, 0.3, flag),
            (5.2e3, 0.01, flag),
            (5.0e3, 0.5, 0),
            // ω/k = 0.5c: the resonant electrons are relativistic, and the thermal ones are not.
            (3e3, 0.16, flag),
            (1e3, 0.3, 0),
            (10.0, 0.15, 0),
            // ω/k > c with γ = 0.
            (10.0, 1e-3, 0),
            (3e3, 0.05, 0),
            (10.0, 0.0, 0),
        ] {
            let cell = create_cell(units, electron_volt, electron_volts, k);
            let StepCell { density, temperature, wavenumber, .. } = cell;
            let query =
                model.damping(Cell { density, temperature, wavenumber, ..Default::default() }).unwrap();
            let step = model.advance_cell(1.0, cell, &mut WaveState::default()).unwrap();
            assert_eq!(
                [query.flags, step.flags],
                [expected; 2],
                "{electron_volts} eV, kλ_D = {k}, {units:?}"
            );
        }
    }
}

#[test]
fn find_wavenumber_inverts_the_landau_root() {
    let model = open_in_units("damping", Units::SI_EV);
    let plasma_frequency = Units::SI_EV.plasma_frequency(5e6);
    for k in (0..200).map(|step| 0.02 * 1.05_f64.powi(step)) {
        let cell = create_cell(Units::SI_EV, 1.0, 10.0, k);
        let frequency = find_landau_root(k).unwrap().frequency * plasma_frequency;
        let actual = model.find_wavenumber(cell.density, cell.temperature, frequency).unwrap();
        assert!((actual / cell.wavenumber - 1.0).abs() < 1e-6, "kλ_D = {k}: {actual}");
    }
    assert_eq!(model.find_wavenumber(5e6, 10.0, plasma_frequency).unwrap(), 0.0);
    for ([density, temperature, frequency], expected) in [
        ([5e6, 10.0, 0.999 * plasma_frequency], "below the plasma frequency"),
        ([5e6, 10.0, f64::NAN], "`frequency`"),
        ([5e6, 10.0, f64::INFINITY], "`frequency`"),
        ([0.0, 10.0, 1e6], "`density`"),
        ([5e6, -1.0, 1e6], "`temperature`"),
    ] {
        let message = model.find_wavenumber(density, temperature, frequency).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn weak_drive_matches_the_linear_solution_at_any_step() {
    let model = open_in_units("travelling", Units::SI_EV);
    let mut errors = Vec::new();
    for k in [0.05, 0.17, 0.2, 0.3, 0.5, 1.0, 5.0] {
        let cell = StepCell { injected_power: 1e-50, ..create_cell(Units::SI_EV, 1.0, 10.0, k) };
        let loss_rate =
            2.0 * find_landau_root(k).unwrap().damping_rate * Units::SI_EV.plasma_frequency(cell.density);
        for duration in [1e-7, 1e-4, 0.1, 10.0] {
            let expected = -(-loss_rate * duration).exp_m1() * cell.injected_power / loss_rate;
            for step_count in [1, 10, 1000] {
                let actual =
                    advance_in_steps(&model, cell, WaveState::default(), duration, step_count).energy;
                errors.push(actual / expected - 1.0);
            }
        }
    }
    let max_error = compute_mean_and_max(errors).1;
    println!("weak drive against P(1 − exp(−2γt))/2γ: {max_error:.1e}");
    assert!(max_error < 8e-9);
}

/// Fails unless the median, the 95th percentile and the maximum of `errors` are within `limits`.
fn check_quantiles(label: &str, mut errors: Vec<f64>, limits: [f64; 3]) {
    assert!(errors.iter().all(|error| error.is_finite()), "{label}");
    errors.sort_by(f64::total_cmp);
    let quantiles = [50, 95, 100].map(|percent| errors[(errors.len() - 1) * percent / 100]);
    println!("{label}: {}", quantiles.map(|error| format!("{error:.1e}")).join(", "));
    assert!(quantiles.iter().zip(limits).all(|(error, limit)| *error <= limit), "{label}: {quantiles:?}");
}

/// A driven cell, its initial state and a duration, with amplitudes from linear to strongly trapped.
fn draw_driven_case(model: &Model, random: &mut Random, max_duration: f64) -> (StepCell, WaveState, f64) {
    let k = random.draw_uniform(0.18, 0.6);
    let duration = random.draw_log_uniform(1.0, max_duration);
    let lifetime = duration.min(0.5 / find_landau_root(k).unwrap().damping_rate);
    let energy = model.damping(create_wave(k, random.draw_log_uniform(1e-4, 0.1), 0.0)).unwrap().wave_energy;
    let initial_wave = create_wave(k, random.draw_log_uniform(1e-4, 0.1), random.draw_log_uniform(1.0, 1e4));
    let state = if random.draw_uniform(0.0, 1.0) < 0.5 {
        WaveState::default()
    } else {
        advance_to_age(model, initial_wave, 1).0
    };
    (create_driven_cell(k, energy / lifetime), state, duration)
}

#[test]
fn driven_energy_is_independent_of_step_count() {
    for (name, limits) in [("damping", [6e-6, 8e-4, 8e-3]), ("travelling", [1.2e-5, 1e-3, 0.8])] {
        let model = open_model(name, Engine::Table);
        let mut random = Random::new(5);
        let mut errors = Vec::new();
        for _ in 0..300 {
            let (cell, state, duration) = draw_driven_case(&model, &mut random, 1e6);
            let [expected, coarse @ ..] = [1000, 1, 7]
                .map(|step_count| advance_in_steps(&model, cell, state, duration, step_count).energy);
            errors.extend(coarse.map(|energy| energy / expected - 1.0).map(f64::abs));
        }
        check_quantiles(&format!("{name}, 1 or 7 driven steps against 1000"), errors, limits);
    }
}

#[test]
fn injected_power_is_the_limit_of_frequent_injected_energy() {
    const STEP_COUNT: u32 = 10_000;
    let model = open_model("damping", Engine::Table);
    let mut random = Random::new(6);
    let errors = (0..100).map(|_| {
        let (cell, state, duration) = draw_driven_case(&model, &mut random, 1e3);
        let injected_energy = cell.injected_power * duration / f64::from(STEP_COUNT);
        let mut expected = advance_in_steps(
            &model,
            create_step_cell(cell.wavenumber, 0.5 * injected_energy),
            state,
            duration / f64::from(STEP_COUNT),
            1,
        );
        let remaining_duration = duration * (1.0 - 1.0 / f64::from(STEP_COUNT));
        expected = advance_in_steps(
            &model,
            create_step_cell(cell.wavenumber, injected_energy),
            expected,
            remaining_duration,
            STEP_COUNT - 1,
        );
        // The injections at both ends have half the weight, as in the trapezoidal rule.
        let expected = expected.energy + 0.5 * injected_energy;
        (advance_in_steps(&model, cell, state, duration, 1).energy / expected - 1.0).abs()
    });
    check_quantiles("one driven step against 10,000 injections", errors.collect(), [2e-5, 3.2e-4, 4.4e-2]);
}

#[test]
fn vanishing_power_gives_the_undriven_step() {
    let model = open_model("damping", Engine::Table);
    let mut random = Random::new(7);
    for _ in 0..500 {
        let cell = Cell { age: random.draw_log_uniform(1.0, 100.0), ..random.draw_trained_wave(1.0) };
        let state = advance_to_age(&model, cell, 1).0;
        let duration = random.draw_log_uniform(1e-3, 1e6);
        let [actual, expected] = [1e-60, 0.0].map(|power| {
            advance_in_steps(&model, create_driven_cell(cell.wavenumber, power), state, duration, 1).energy
        });
        assert!(
            (actual - expected).abs() <= 2e-5 * expected + 1e-50,
            "{cell:?} {duration}: {actual} {expected}"
        );
    }
}

#[test]
fn driven_wave_is_flagged_once_trapped() {
    let model = open_model("damping", Engine::Table);
    for (power, expected) in [(1e-12, 0), (1e-5, INJECTED)] {
        let result =
            model.advance_cell(1e3, create_driven_cell(0.3, power), &mut WaveState::default()).unwrap();
        assert_eq!(result.flags & INJECTED, expected);
    }
}

#[test]
fn driven_step_is_finite_for_extreme_inputs() {
    let model = open_model("travelling", Engine::Table);
    let mut random = Random::new(8);
    for _ in 0..3000 {
        let cell = StepCell {
            density: random.draw_log_uniform(1e-40, 1e40),
            temperature: random.draw_log_uniform(1e-40, 1e40),
            ..create_driven_cell(1.0, random.draw_log_uniform(1e-320, 1e60))
        };
        let k = if random.draw_uniform(0.0, 1.0) < 0.5 {
            random.draw_uniform(0.05, 1.0)
        } else {
            random.draw_log_uniform(1e-20, 1e15)
        };
        let cell = StepCell { wavenumber: k * (cell.density / cell.temperature).sqrt(), ..cell };
        let energy = random.draw_log_uniform(1e-320, 1e90);
        let mut state = WaveState {
            energy,
            weighted_age: energy * random.draw_log_uniform(1e-9, 1e90),
            weighted_decay: energy * random.draw_log_uniform(1e-9, 200.0),
        };
        let time_step = random.draw_log_uniform(1e-200, 1e120);
        let total = energy + cell.injected_power * time_step.min(1e100);
        let result = model.advance_cell(time_step, cell, &mut state).unwrap();
        let is_conserved = (state.energy + result.heat - total).abs() <= 1e-15 * (total + state.energy);
        let is_finite =
            list_fields(state).iter().chain([&result.kinetic_score]).all(|x| *x >= 0.0 && x.is_finite());
        assert!(is_finite && (is_conserved || total > 1e100), "{cell:?} {time_step:e}: {state:?} {result:?}");
    }
}

#[test]
fn driven_and_undriven_cells_are_bit_identical_in_any_batch() {
    for engine in [Engine::Table, Engine::Ort] {
        let model = open_model("damping", engine);
        let mut random = Random::new(9);
        let cases: Vec<_> = (0..77)
            .map(|index| {
                let (cell, state, _) = draw_driven_case(&model, &mut random, 1e3);
                (if index % 3 == 0 { cell } else { create_driven_cell(cell.wavenumber, 0.0) }, state)
            })
            .collect();
        let wavenumber: Vec<_> = cases.iter().map(|(cell, _)| cell.wavenumber).collect();
        let power: Vec<_> = cases.iter().map(|(cell, _)| cell.injected_power).collect();
        for injected_power in [Some(Strided::from(&power)), None] {
            let mut state: [Vec<_>; 3] = std::array::from_fn(|field| {
                cases.iter().map(|(_, state)| list_fields(*state)[field]).collect()
            });
            let [energy, weighted_age, weighted_decay] = state.each_mut().map(Into::into);
            let cells = StepCells {
                density: Strided::repeat(&1.0),
                temperature: Strided::repeat(&1.0),
                wavenumber: (&wavenumber).into(),
                injected_energy: None,
                injected_power,
            };
            let mut states = WaveStates { energy, weighted_age, weighted_decay };
            model.advance(cases.len(), 80.0, &cells, &mut states, &mut StepArrays::default()).unwrap();
            for (index, &(cell, initial_state)) in cases.iter().enumerate() {
                let cell =
                    if injected_power.is_some() { cell } else { create_driven_cell(cell.wavenumber, 0.0) };
                let expected = list_fields(advance_in_steps(&model, cell, initial_state, 80.0, 1));
                assert_eq!(state.each_ref().map(|field| field[index]), expected, "{engine}, cell {index}");
            }
        }
    }
}

#[test]
fn group_velocity_is_the_derivative_of_the_landau_frequency() {
    let model = open_in_units("damping", Units::SI_EV);
    let thermal_speed = Units::SI_EV.thermal_speed(10.0);
    let errors = (0..2000).map(|step| 3e-3 * 1.012_f64.powi(step)).map(|k| {
        let sample = |offset: f64| find_landau_root(k * (1.0 + 1e-3 * offset)).unwrap().frequency;
        let expected = (8.0 * (sample(1.0) - sample(-1.0)) - sample(2.0) + sample(-2.0)) / (12e-3 * k);
        let StepCell { density, temperature, wavenumber, .. } = create_cell(Units::SI_EV, 1.0, 10.0, k);
        let [forward, backward] = [wavenumber, -wavenumber].map(|wavenumber| {
            model
                .damping(Cell { density, temperature, wavenumber, ..Default::default() })
                .unwrap()
                .group_velocity
        });
        assert_eq!(backward, -forward);
        forward / (expected * thermal_speed) - 1.0
    });
    let max_error = compute_mean_and_max(errors).1;
    println!("group velocity against finite differences: {max_error:.1e}");
    assert!(max_error < 7e-8);
    assert_eq!(
        model.damping(Cell { density: 1e6, temperature: 1.0, ..Default::default() }).unwrap().group_velocity,
        0.0
    );
}
