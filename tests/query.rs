//! The damping query's identities, limits and guards, on every CPU engine.
#![cfg(feature = "tools")]

mod common;

use common::{Random, compute_energy_ratio, create_wave, open_model};
use landau::flags::{EXTRAPOLATED, INVALID};
use landau::network::ModelFile;
use landau::plasma::{find_landau_root, max_or_nan};
use landau::tools::train::encode_stored_tables;
use landau::{Case, Cell, Cells, Damping, DampingArrays, Engine, Model, Options, Units};
use ndarray::{Array2, s};

const ENGINES: [Engine; 2] = [Engine::Table, Engine::Ort];

fn list_outputs(result: Damping) -> [f64; 6] {
    [
        result.damping_rate,
        result.frequency,
        result.wave_energy,
        result.heating_rate,
        result.field_energy_density,
        result.kinetic_score,
    ]
}

/// The array query, with the cells interleaved and the outputs written backwards.
fn query_arrays(model: &Model, cells: &[Cell]) -> Vec<Damping> {
    let inputs = Array2::from(
        cells
            .iter()
            .map(|c| [c.density, c.temperature, c.wavenumber, c.amplitude, c.age])
            .collect::<Vec<_>>(),
    );
    let [density, temperature, wavenumber, amplitude, age] = [0, 1, 2, 3, 4].map(|c| inputs.column(c).into());
    let mut out = Array2::zeros((7, cells.len()));
    let mut flags = vec![0; cells.len()];
    let mut rows = out.outer_iter_mut().map(|row| Some(row.slice_move(s![..;-1]).into()));
    let mut next = || rows.next().unwrap();
    let mut arrays = DampingArrays {
        damping_rate: next(),
        frequency: next(),
        wave_energy: next(),
        heating_rate: next(),
        field_energy_density: next(),
        kinetic_score: next(),
        group_velocity: next(),
        flags: Some((&mut flags).into()),
    };
    let views = Cells { density, temperature, wavenumber, amplitude: Some(amplitude), age: Some(age) };
    model.query(cells.len(), &views, &mut arrays).unwrap();
    drop(rows);
    let result = |(cell, flags)| {
        let [damping_rate, frequency, wave_energy, heating_rate, field_energy_density, kinetic_score] =
            [0, 1, 2, 3, 4, 5].map(|row| out[[row, cells.len() - 1 - cell]]);
        Damping {
            damping_rate,
            frequency,
            wave_energy,
            heating_rate,
            field_energy_density,
            kinetic_score,
            flags,
            group_velocity: out[[6, cells.len() - 1 - cell]],
        }
    };
    flags.into_iter().enumerate().map(result).collect()
}

/// The outputs, with energies over U0 and rates over the linear ω.
fn normalise_outputs(cell: Cell, result: Damping, is_travelling: bool) -> [f64; 6] {
    let omega = find_landau_root(cell.wavenumber).unwrap().frequency;
    let field = (cell.amplitude / cell.wavenumber).powi(2) / 4.0;
    let energy = field * if is_travelling { 1.0 + omega * omega } else { 1.0 };
    let units = [omega, omega, energy, omega * energy, field, 1.0];
    std::array::from_fn(|i| list_outputs(result)[i] / units[i])
}

#[test]
fn small_amplitude_gives_landau_root_without_flags() {
    for engine in ENGINES {
        let model = open_model("damping", engine);
        let mut random = Random::new(1);
        let mut cells: Vec<_> = (0..3000)
            .map(|_| {
                create_wave(random.draw_log_uniform(1e-3, 100.0), 1e-9, random.draw_log_uniform(0.1, 1e3))
            })
            .collect();
        cells.extend([
            create_wave(0.0, 0.0, 0.0),
            create_wave(-0.35, 0.0, 1e300),
            create_wave(1e-200, 0.0, 1.0),
            create_wave(1e-6, 1e-4, 1e9),
        ]);
        for (cell, result) in cells.iter().zip(query_arrays(&model, &cells)) {
            let root = find_landau_root(cell.wavenumber).unwrap();
            assert!((result.damping_rate - root.damping_rate).abs() < 1e-6, "{cell:?} {result:?}");
            assert!((result.frequency - root.frequency).abs() < 1e-6, "{cell:?} {result:?}");
            assert!(result.flags == 0 && result.kinetic_score < 1e-9, "{cell:?} {result:?}");
        }
    }
}

#[test]
fn tables_agree_with_onnx_runtime() {
    for (name, range) in [("damping", 1.0), ("travelling", 0.5)] {
        let mut random = Random::new(2);
        let cells: Vec<_> = (0..200_000).map(|_| random.draw_trained_wave(range)).collect();
        let [table, ort] = ENGINES.map(|engine| query_arrays(&open_model(name, engine), &cells));
        let mut difference = [0f64; 6];
        let mut scale = [0f64; 6];
        for ((&cell, table), ort) in cells.iter().zip(table).zip(ort) {
            assert_eq!((table.flags, ort.flags), (0, 0));
            let energy_scale = (cell.amplitude / cell.wavenumber).powi(2);
            for (i, unit) in [1.0, 1.0, energy_scale, energy_scale, energy_scale, 1.0].into_iter().enumerate()
            {
                difference[i] =
                    max_or_nan([difference[i], (list_outputs(table)[i] - list_outputs(ort)[i]).abs() / unit]);
                scale[i] = max_or_nan([scale[i], list_outputs(ort)[i].abs() / unit]);
            }
        }
        let relative_errors: Vec<f64> = difference.iter().zip(scale).map(|(d, s)| d / s).collect();
        println!("{name}: {relative_errors:.6?}");
        assert!(relative_errors.iter().all(|&error| error <= 2e-4), "{name}: {relative_errors:?}");
    }
}

#[test]
fn stored_tables_match_fresh_ones() {
    let [mut file, old_wave_file] = ["damping", "old-waves"].map(|name| ModelFile::open(name).unwrap());
    // Rounding differs between processors, so only the headers and the sizes are exact.
    for (name, expected) in encode_stored_tables(&file, &old_wave_file).unwrap() {
        let actual = std::fs::read(format!("{}/models/{name}.tables", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let header_size = 64 + usize::from(expected[0]);
        let is_current = actual.len() == expected.len() && actual[..header_size] == expected[..header_size];
        assert!(is_current, "models/{name}.tables is stale: run `make tables`");
    }
    // A new name changes the checksum, so this model's tables are fitted when it is opened.
    file.metadata.name = "renamed".into();
    let renamed = ModelFile::new(file.network.as_ref().unwrap(), &file.metadata).unwrap();
    let mut random = Random::new(8);
    let cells: Vec<_> = (0..20_000).map(|_| random.draw_trained_wave(1.0)).collect();
    let [stored, fresh] = [Model::new(), Model::from_file(renamed, Options::default())]
        .map(|model| query_arrays(&model.unwrap(), &cells));
    for ((&cell, stored), fresh) in cells.iter().zip(stored).zip(fresh) {
        let [stored, fresh] = [stored, fresh].map(|result| normalise_outputs(cell, result, false));
        assert!(
            stored.iter().zip(fresh).all(|(a, b)| (a - b).abs() < 5e-5),
            "{cell:?}: {stored:?} {fresh:?}"
        );
    }
}

#[test]
fn output_does_not_depend_on_other_requested_outputs() {
    let model = open_model("damping", Engine::Table);
    let mut random = Random::new(9);
    for cell in
        (0..2000).map(|i| if i % 2 == 0 { random.draw_any_wave() } else { random.draw_trained_wave(1.0) })
    {
        let expected = model.damping(cell).unwrap().damping_rate;
        for count in [1, 64] {
            let mut rates = vec![0.0; count];
            let mut out = DampingArrays { damping_rate: Some((&mut rates).into()), ..Default::default() };
            model.query(count, &cell.as_cells(), &mut out).unwrap();
            assert_eq!(rates, vec![expected; count], "{cell:?}");
        }
    }
}

#[test]
fn energy_decays_at_twice_the_damping_rate() {
    for (name, engine) in
        [("damping", Engine::Table), ("damping", Engine::Ort), ("travelling", Engine::Table)]
    {
        let model = open_model(name, engine);
        let mut random = Random::new(3);
        for cell in
            (0..1500).map(|i| if i % 2 == 0 { random.draw_any_wave() } else { random.draw_trained_wave(1.0) })
        {
            let query_after = |t: f64| model.damping(Cell { age: cell.age + t, ..cell }).unwrap();
            let [a, b, c] = [query_after(0.0), query_after(0.1), query_after(0.2)];
            assert_eq!(a.heating_rate, 2.0 * a.damping_rate * a.wave_energy);
            if c.wave_energy > 1e-250 {
                let simpson = (a.damping_rate + 4.0 * b.damping_rate + c.damping_rate) / 6.0;
                let measured = (a.wave_energy / c.wave_energy).ln() / 0.4;
                assert!(
                    (measured - simpson).abs() < 2e-4,
                    "{name} on {engine}, {cell:?}: {measured} {simpson}"
                );
            }
        }
    }
}

#[test]
fn initial_energy_equals_perturbation_energy() {
    for (name, is_travelling) in [("damping", false), ("travelling", true)] {
        let model = open_model(name, Engine::Table);
        let mut random = Random::new(4);
        for cell in (0..2000).map(|_| Cell { age: 0.0, ..random.draw_any_wave() }) {
            let [_, _, energy, _, field, _] =
                normalise_outputs(cell, model.damping(cell).unwrap(), is_travelling);
            assert!(
                (energy - 1.0).abs() < 2e-5 && (field - 1.0).abs() < 5e-3,
                "{name} {cell:?}: {energy} {field}"
            );
        }
    }
}

#[test]
fn outputs_are_finite_and_energy_is_bounded() {
    for (name, is_travelling) in [("damping", false), ("travelling", true)] {
        let model = open_model(name, Engine::Table);
        let mut random = Random::new(5);
        let cells: Vec<_> = (0..100_000).map(|_| random.draw_any_wave()).collect();
        for (&cell, result) in cells.iter().zip(query_arrays(&model, &cells)) {
            let [rate, frequency, energy, _, field, score] = normalise_outputs(cell, result, is_travelling);
            let is_bounded =
                rate.abs() < 30.0 && (0.5..1.3).contains(&frequency) && (0.0..1.001).contains(&energy);
            // The field energy cannot exceed the initial energy of the perturbation.
            let max_field = if is_travelling {
                1.0 + find_landau_root(cell.wavenumber).unwrap().frequency.powi(2)
            } else {
                1.0
            };
            assert!(
                is_bounded && (0.0..1.01 * max_field).contains(&field) && (0.0..1.0).contains(&score),
                "{name} {cell:?} {result:?}"
            );
        }
    }
}

#[test]
fn outputs_are_continuous_across_range_boundaries() {
    let model = open_model("damping", Engine::Table);
    let mut random = Random::new(6);
    for _ in 0..300 {
        let base = create_wave(
            random.draw_uniform(0.15, 1.1),
            random.draw_log_uniform(1e-5, 0.6),
            random.draw_uniform(0.0, 90.0),
        );
        let edges = ([1.0 / 64.0, 0.03, 0.192, 0.2, 1.0, 1.04, 32.0, 64.0]
            .map(|k| create_wave(k, base.amplitude, base.age / (1.0 + k)))
            .into_iter())
        .chain([5e-5, 3e-4, 0.5, 0.515, base.wavenumber].map(|amplitude| Cell { amplitude, ..base }))
        .chain(
            [60.0, 62.0, 74.0, 70.0 / base.amplitude.sqrt(), 7.0 / base.wavenumber]
                .map(|age| Cell { age, ..base }),
        );
        for cell in edges {
            let [below, above] = [1.0 - 1e-9, 1.0 + 1e-9].map(|factor| {
                let shifted_cell =
                    create_wave(cell.wavenumber * factor, cell.amplitude * factor, cell.age * factor);
                normalise_outputs(shifted_cell, model.damping(shifted_cell).unwrap(), false)
            });
            assert!(
                below.iter().zip(above).all(|(a, b)| (a - b).abs() < 1e-4),
                "{cell:?}: {below:?} {above:?}"
            );
        }
    }
}

#[test]
fn flags_mark_extrapolated_cells_only() {
    let model = open_model("damping", Engine::Table);
    for cell in [
        create_wave(0.35, 0.4, 10.0),
        create_wave(0.1, 0.08, 10.0),
        create_wave(2.0, 0.4, 1.0),
        create_wave(0.38, 0.12, 200.0),
        create_wave(0.28, 0.002, 580.0),
    ] {
        assert_eq!(model.damping(cell).unwrap().flags, EXTRAPOLATED, "{cell:?}");
    }
    for cell in [
        create_wave(0.2, 0.2, 60.0),
        create_wave(1.0, 0.5, 60.0),
        create_wave(0.5, 1e-4, 1e6),
        create_wave(0.05, 1e-3, 1e9),
        create_wave(3.0, 1e-2, 100.0),
    ] {
        assert_eq!(model.damping(cell).unwrap().flags, 0, "{cell:?}");
    }
}

#[test]
fn trapped_wave_saturates_and_damped_wave_does_not_regrow() {
    let model = open_model("damping", Engine::Table);
    assert!(compute_energy_ratio(&model, create_wave(0.38, 0.12, 1e12)) > 0.05);
    assert!(compute_energy_ratio(&model, create_wave(0.2, 0.1, 1e12)) > 0.5);
    assert_eq!(model.damping(create_wave(0.3, 0.05, 1e12)).unwrap().damping_rate, 0.0);
    for age in [100.0, 1e3, 1e12] {
        assert!(compute_energy_ratio(&model, create_wave(0.6, 0.02, age)) < 1e-12);
    }
}

#[test]
fn invalid_cell_is_flagged_and_affects_no_other() {
    let valid_cell = create_wave(0.4, 0.1, 20.0);
    let mut invalid = vec![
        create_wave(0.0, 0.1, 1.0),
        create_wave(1e-300, 0.1, 1.0),
        create_wave(0.4, -0.1, 1.0),
        create_wave(0.4, 0.1, -1.0),
    ];
    for value in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e300] {
        invalid.extend([Cell { density: value, ..valid_cell }, Cell { temperature: value, ..valid_cell }]);
    }
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        invalid.extend([
            create_wave(value, 0.1, 1.0),
            create_wave(0.4, value, 1.0),
            create_wave(0.4, 0.1, value),
        ]);
    }
    let cells: Vec<_> = invalid.iter().flat_map(|&invalid| [invalid, valid_cell, valid_cell]).collect();
    for model in ENGINES.map(|engine| open_model("damping", engine)) {
        let expected = model.damping(valid_cell).unwrap();
        for (cells, results) in cells.chunks(3).zip(query_arrays(&model, &cells).chunks(3)) {
            assert_eq!(
                results,
                [Damping { flags: INVALID, ..Default::default() }, expected, expected],
                "{:?}",
                cells[0]
            );
        }
    }
}

#[test]
fn results_are_bit_identical_for_any_batch_size() {
    for model in ENGINES.map(|engine| open_model("damping", engine)) {
        let mut random = Random::new(7);
        let cells: Vec<_> = (0..2300)
            .map(|i| if i < 1000 { random.draw_trained_wave(1.0) } else { random.draw_any_wave() })
            .collect();
        let expected = query_arrays(&model, &cells);
        for batch_size in [1, 13, 70] {
            let actual: Vec<_> =
                cells.chunks(batch_size).flat_map(|cells| query_arrays(&model, cells)).collect();
            assert!(actual == expected, "{} in batches of {batch_size}", model.engine());
        }
    }
}

#[test]
fn every_unit_system_gives_the_same_physics() {
    // 1e18 m⁻³ at 10 eV, from the formulary: ω_p = 56.41 √n s⁻¹ and λ_D = 7434 √(T/n) m.
    let omega = 56.414_602e9;
    let debye = 7_433.942e-9 * 10_f64.sqrt();
    let pressure = 1.602_176_634;
    let expected = open_model("damping", Engine::Table).damping(create_wave(0.4, 0.1, 25.0)).unwrap();
    let host = Units::custom(2.0, 3.0, 5.0).unwrap();
    for (units, density, temperature, omega, debye, pressure) in [
        (Units::SI_EV, 1e18, 10.0, omega, debye, pressure),
        (Units::SI, 1e18, 1.602_176_634e-18, omega, debye, pressure),
        (Units::CGS, 1e12, 1.602_176_634e-11, omega, 100.0 * debye, 10.0 * pressure),
        (Units::NORMALISED, 4.0, 9.0, 2.0, 1.5, 36.0),
        (host, 15.0, 12.0, 2.0, 1.0, 180.0),
    ] {
        let model = Model::open("damping", Options { units, ..Default::default() }).unwrap();
        let actual = model
            .damping(Cell {
                density,
                temperature,
                wavenumber: 0.4 / debye,
                amplitude: 0.1,
                age: 25.0 / omega,
            })
            .unwrap();
        let scales = [omega, omega, pressure, omega * pressure, pressure, 1.0];
        for ((actual, expected), scale) in
            list_outputs(actual).into_iter().zip(list_outputs(expected)).zip(scales)
        {
            assert!((actual / (expected * scale) - 1.0).abs() < 1e-3, "{units:?}: {actual} {expected}");
        }
        let case = Case { temperature: 2.0, wavenumber: 0.3, amplitude: 0.1 };
        let energy_scale = model.predict(case, &[0.0]).unwrap()[0];
        assert!((energy_scale / (std::f64::consts::PI / 0.3 / 9.0) - 1.0).abs() < 5e-3, "{units:?}");
    }
}

#[test]
fn unsupported_calls_and_out_of_range_inputs_are_rejected() {
    let get_message = |result: landau::Result<Vec<f64>>| result.unwrap_err().to_string();
    let single_mode = open_model("single-mode", Engine::Table);
    assert!(
        single_mode.damping(create_wave(0.3, 0.1, 1.0)).unwrap_err().to_string().contains("no damping rates")
    );
    assert!(get_message(single_mode.predict(Case::at(2.0), &[1.0])).contains("0.5 to 1.5"));
    assert!(get_message(single_mode.predict(Case::at(1.0), &[21.0])).contains("up to 20"));
    assert!(
        get_message(open_model("damping", Engine::Table).predict(Case::at(1.0), &[1.0])).contains("one mode")
    );

    let cell = create_wave(0.3, 0.1, 1.0);
    let mut short_array = [0.0; 2];
    let mut out = DampingArrays { frequency: Some((&mut short_array).into()), ..Default::default() };
    let error = Model::new().unwrap().query(3, &cell.as_cells(), &mut out).unwrap_err();
    assert_eq!(error.to_string(), "`frequency` has 2 values for 3 cells");
}
