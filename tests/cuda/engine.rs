//! The engines, on arrays in the host's memory. `device_arrays.cpp` tests the rest.

use landau::network::{Family, ModelFile, builtin, output};
use landau::plasma::max_or_nan;
use landau::{
    Case, Cells, DampingArrays, Engine, Model, Options, StepArrays, StepCells, Strided, Units, WaveStates,
    flags,
};
use ndarray::{Array1, Array2, ArrayView1, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::rounding::{MAX_ROUNDING_RATIO, RoundingAllowance, evaluate_in_double};

/// The maximum difference between a GPU engine and its CPU counterpart, relative to each output's scale.
const TOLERANCE: f64 = 2e-5;
/// The same for a cell with an injected power, in which rounding can change the choice of substeps.
/// A trapped wave can magnify that, so 0.5% of these cells need only have the same U plus heat.
const DRIVEN_TOLERANCE: f64 = 1e-3;
/// More cells than one transfer holds, and not a multiple of the block size.
const CELL_COUNT: usize = 70_001;

const OUTPUT_NAMES: [&str; 7] = [
    "damping_rate",
    "frequency",
    "wave_energy",
    "heating_rate",
    "field_energy_density",
    "kinetic_score",
    "group_velocity",
];

const CUDA_AND_TABLE: [Engine; 2] = [Engine::Cuda, Engine::Table];

fn open_models(name: &str, engines: [Engine; 2], units: Units) -> [Model; 2] {
    crate::choose_device();
    engines.map(|engine| Model::open(name, Options { engine: Some(engine), units, device: 0 }).unwrap())
}

fn list_builtin_models(predicate: fn(&Family) -> bool) -> Vec<&'static str> {
    let names = builtin::list_names().into_iter();
    let names: Vec<_> =
        names.filter(|name| predicate(&ModelFile::open(name).unwrap().metadata.problem)).collect();
    assert!(!names.is_empty());
    names
}

/// Rows of n, T, k, A and age: in range, beyond each edge, old, extreme and invalid.
fn generate_cells(units: Units, count: usize) -> Array2<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    let mut cells = Array2::zeros((count, 5));
    for (index, mut cell) in cells.outer_iter_mut().enumerate() {
        let mut draw_log_uniform = |min: f64, max: f64| min * (max / min).powf(rng.random());
        let [k, amplitude, t] = match index % 4 {
            0 | 1 => [draw_log_uniform(0.2, 1.0), draw_log_uniform(1e-3, 0.5), draw_log_uniform(0.5, 70.0)],
            2 => [draw_log_uniform(0.1, 0.6), draw_log_uniform(1e-5, 0.6), draw_log_uniform(30.0, 400.0)],
            _ => [draw_log_uniform(1e-3, 1e2), draw_log_uniform(1e-7, 3.0), draw_log_uniform(1e-3, 100.0)],
        };
        let k = if index % 97 == 0 { draw_log_uniform(1e-9, 1e30) } else { k };
        let density = draw_log_uniform(1e-3, 1e6);
        let temperature = draw_log_uniform(1e-2, 1e2);
        let temperature = if index % 7 == 0 { 300.0 * temperature } else { temperature };
        let omega = units.plasma_frequency(density);
        let wavenumber =
            k * omega / units.thermal_speed(temperature) * if index % 3 == 0 { -1.0 } else { 1.0 };
        cell.assign(&ArrayView1::from(&[density, temperature, wavenumber, amplitude, t / omega]));
        if index % 13 == 0 {
            cell[index % 5] = [0.0, -0.0, -1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY][index / 5 % 6];
        }
    }
    cells
}

/// The seven outputs by cell, and the flags. They are written backwards, into interleaved rows.
fn query_arrays(model: &Model, cells: &Array2<f64>, is_linear: bool) -> (Array2<f64>, Vec<u8>) {
    let mut results = Array2::from_elem((cells.nrows(), 7), f64::NAN);
    let mut flags = vec![0xff; cells.nrows()];
    let field = |column| Strided::from(cells.column(column));
    let cells = Cells {
        density: field(0),
        temperature: field(1),
        wavenumber: field(2),
        amplitude: (!is_linear).then(|| field(3)),
        age: (!is_linear).then(|| field(4)),
    };
    let mut reversed = results.slice_mut(s![..;-1, ..]);
    let mut columns = reversed.columns_mut().into_iter().map(Into::into);
    let mut out = DampingArrays {
        damping_rate: columns.next(),
        frequency: columns.next(),
        wave_energy: columns.next(),
        heating_rate: columns.next(),
        field_energy_density: columns.next(),
        kinetic_score: columns.next(),
        group_velocity: columns.next(),
        flags: Some((&mut flags).into()),
    };
    model.query(out.flags.as_ref().unwrap().count(), &cells, &mut out).unwrap();
    (results.slice_move(s![..;-1, ..]), flags)
}

/// The tables round identically on both devices. ONNX Runtime's providers sum in different orders.
fn measure_allowance(model: &Model) -> RoundingAllowance {
    if model.engine() == Engine::Ort {
        RoundingAllowance::measure(model.file())
    } else {
        RoundingAllowance::default()
    }
}

fn check_query([gpu, cpu]: &[Model; 2], count: usize) {
    let allowance = measure_allowance(cpu);
    // The difference over its tolerance, the difference and the cell, for each output.
    let mut worst_cases = [(0.0, 0.0, 0); 7];
    let cells = generate_cells(cpu.units(), count);
    let mut initial_cells = cells.clone();
    initial_cells.column_mut(4).fill(0.0);
    let initial = query_arrays(cpu, &initial_cells, false).0;
    for is_linear in [false, true] {
        let (actual, actual_flags) = query_arrays(gpu, &cells, is_linear);
        let (expected, expected_flags) = query_arrays(cpu, &cells, is_linear);
        assert_eq!(actual_flags, expected_flags);
        assert!(
            is_linear
                || [0, flags::EXTRAPOLATED, flags::INVALID].iter().all(|flag| expected_flags.contains(flag))
        );
        assert_eq!(expected_flags.contains(&flags::RELATIVISTIC), cpu.units().light_speed().is_some());
        for (index, (actual, expected)) in actual.outer_iter().zip(expected.outer_iter()).enumerate() {
            let rate = expected[1].max(expected[0]);
            let energy = initial[[index, 2]];
            let age = cells[[index, 4]] * cpu.units().plasma_frequency(cells[[index, 0]]);
            let allowances = allowance.propagate_to_query(if age.is_finite() { age.abs() } else { 0.0 });
            for (output, scale) in
                [rate, rate, expected[2], rate * expected[2], energy, 1.0, expected[6].abs()]
                    .into_iter()
                    .enumerate()
            {
                // A fully damped wave's energy is compared relative to its initial energy.
                let scale = scale + 1e-6 * energy * [0.0, 0.0, 1.0, rate, 0.0, 0.0, 0.0][output];
                let difference = if actual[output] == expected[output] {
                    0.0
                } else {
                    (actual[output] - expected[output]).abs() / scale
                };
                let ratio = (difference / (TOLERANCE + allowances[output])).abs();
                if ratio.total_cmp(&worst_cases[output].0).is_gt() {
                    worst_cases[output] = (ratio, difference, index);
                }
            }
        }
    }
    let name = &cpu.file().metadata.name;
    for (output, (ratio, difference, index)) in OUTPUT_NAMES.iter().zip(worst_cases) {
        let cell = cells.row(index);
        println!(
            "{name} on {}: `{output}` differs by {difference:.1e}, {ratio:.2} of its tolerance, at {cell:.4e}",
            gpu.engine()
        );
    }
    assert!(
        worst_cases.iter().all(|&(ratio, ..)| ratio <= 1.0),
        "`{name}` on {} exceeds a tolerance",
        gpu.engine()
    );
}

/// Advances `state`, whose rows are U, its weighted age and decay, the heat and the score.
fn advance_arrays(
    model: &Model,
    step: f64,
    cells: &Array2<f64>,
    injected: &Array1<f64>,
    power: Option<&Array1<f64>>,
    state: &mut Array2<f64>,
) -> Vec<u8> {
    let count = cells.nrows();
    let mut flags = vec![0xff; cells.nrows()];
    let [density, temperature, wavenumber] = [0, 1, 2].map(|column| cells.column(column).into());
    let cells = StepCells {
        density,
        temperature,
        wavenumber,
        injected_energy: Some(injected.view().into()),
        injected_power: power.map(|power| power.view().into()),
    };
    let mut columns = state.columns_mut().into_iter().map(Into::into);
    let [energy, weighted_age, weighted_decay] = [(); 3].map(|()| columns.next().unwrap());
    let mut out =
        StepArrays { heat: columns.next(), kinetic_score: columns.next(), flags: Some((&mut flags).into()) };
    model
        .advance(count, step, &cells, &mut WaveStates { energy, weighted_age, weighted_decay }, &mut out)
        .unwrap();
    flags
}

fn check_advance([gpu, cpu]: &[Model; 2], count: usize) {
    // A step takes the difference of ln U at two ages.
    let tolerance = TOLERANCE + 2.0 * measure_allowance(cpu).log_energy;
    let mut cells = generate_cells(cpu.units(), count);
    cells.column_mut(4).fill(0.0);
    let mut initial = query_arrays(cpu, &cells, false).0.column(2).to_owned();
    initial.slice_mut(s![..;101]).fill(-1.0);
    let mut state = Array2::zeros((count, 5));
    let mut seen_flags = 0;
    // Each step has a length, and the multiples of U0 that it injects as energy and as power.
    let steps = [
        (0.02, 1.0, 0.0),
        (0.3, 0.0, 0.0),
        (0.0, 0.0, 0.0),
        (1.0, 0.2, 0.0),
        (30.0, 0.0, 0.0),
        (0.01, 0.1, 0.5),
        (3.0, 0.0, 2.0),
    ];
    for (step, injected_fraction, driven_fraction) in steps {
        let step = step / cpu.units().plasma_frequency(1.0);
        let injected = &initial * injected_fraction;
        let power = (driven_fraction > 0.0).then(|| {
            Array1::from_shape_fn(count, |index| {
                if index % 5 == 0 { initial[index] * driven_fraction / step } else { 0.0 }
            })
        });
        for field in 0..3 {
            state.slice_mut(s![field..;89, field]).fill(-1e-40);
        }
        let mut actual = state.clone();
        let flags = advance_arrays(gpu, step, &cells, &injected, power.as_ref(), &mut actual);
        let expected_flags = advance_arrays(cpu, step, &cells, &injected, power.as_ref(), &mut state);
        seen_flags = flags.iter().fold(seen_flags, |seen_flags, flag| seen_flags | flag);
        assert!(step > 0.0 || actual.column(3).iter().all(|&heat| heat == 0.0));
        let mut outlier_count = 0;
        for (index, (actual, expected)) in actual.outer_iter().zip(state.outer_iter()).enumerate() {
            let energy = expected[0].abs() + expected[3].abs() + 1e-6 * initial[index].abs();
            let scales = [energy, energy + expected[1].abs(), energy + expected[2].abs(), energy, 1.0];
            let agrees_within = |tolerance: f64| {
                flags[index] == expected_flags[index]
                    && (0..5)
                        .all(|output| (actual[output] - expected[output]).abs() <= tolerance * scales[output])
            };
            let agrees = if power.as_ref().is_some_and(|power| power[index] > 0.0) {
                outlier_count += usize::from(!agrees_within(DRIVEN_TOLERANCE));
                (actual[0] + actual[3] - expected[0] - expected[3]).abs() <= 1e-14 * energy
            } else {
                agrees_within(tolerance)
            };
            assert!(agrees, "cell {index} after a step of {step}: {actual:e} against {expected:e}");
        }
        assert!(outlier_count <= count / 1000, "{outlier_count} driven cells differ after a step of {step}");
    }
    let relativistic = cpu.units().light_speed().map_or(0, |_| flags::RELATIVISTIC);
    assert_eq!(seen_flags, flags::EXTRAPOLATED | flags::INVALID | flags::INJECTED | relativistic);
}

fn check_predict(models: &[Model; 2]) {
    let (cases, t_end): (Vec<Case>, f64) = match &models[1].file().metadata.problem {
        Family::Temperature(family) => {
            let [min, max] = family.temperature;
            ((0..=12).map(|i| Case::at(min + (max - min) * f64::from(i) / 12.0)).collect(), family.t_end)
        }
        _ => (vec![Case { temperature: 1.2, wavenumber: 0.4, amplitude: 0.1 }], 50.0),
    };
    // Out of order, with both ends, and more than one transfer holds.
    let mut times: Vec<f64> =
        (0..CELL_COUNT).map(|j| t_end * (j as f64 * 0.618_033_988_75).fract()).collect();
    times.push(t_end);
    let [actual, expected] = models.each_ref().map(|model| {
        let mut energy = vec![f64::NAN; cases.len() * times.len()];
        model.predict_into(&cases, &times, &mut energy).unwrap();
        energy
    });
    for (actual, expected) in actual.chunks(times.len()).zip(expected.chunks(times.len())) {
        let max_error = max_or_nan(actual.iter().zip(expected).map(|(a, b)| (a - b).abs() / expected[0]));
        assert!(max_error <= TOLERANCE, "{}: {max_error:e}", models[0].file().metadata.name);
    }
}

fn check_every_model(engines: [Engine; 2], count: usize) {
    for name in list_builtin_models(|family| matches!(family, Family::Wave(_))) {
        let models = open_models(name, engines, Units::NORMALISED);
        check_query(&models, count);
        check_advance(&models, count);
        check_predict(&models);
    }
    for name in list_builtin_models(|family| matches!(family, Family::Temperature(_))) {
        check_predict(&open_models(name, engines, Units::NORMALISED));
    }
}

#[test]
fn cuda_agrees_with_the_tables() {
    check_every_model(CUDA_AND_TABLE, CELL_COUNT);
}

#[test]
#[ignore = "needs a GPU and onnxruntime-gpu; `make gpu-check` runs it"]
fn ort_cuda_agrees_with_ort() {
    check_every_model([Engine::OrtCuda, Engine::Ort], 4000);
}

#[test]
#[ignore = "needs a GPU and onnxruntime-gpu; `make gpu-check` runs it"]
fn ort_cuda_rounds_no_worse_than_ort() {
    // Where W is the network's own output, both engines are compared with double precision.
    let wave = Case { temperature: 1.0, wavenumber: 0.3125, amplitude: 0.125 };
    let wave_inputs = [wave.wavenumber as f32, wave.amplitude as f32];
    let temperature_input = [1.25];
    for (name, case, inputs, output_name) in [
        ("damping", wave, &wave_inputs[..], output::FIELD_ENERGY_RATIO),
        ("travelling", wave, &wave_inputs[..], output::FIELD_ENERGY_RATIO),
        ("single-mode", Case::at(1.25), &temperature_input[..], output::FIELD_ENERGY),
        ("five-mode", Case::at(1.25), &temperature_input[..], output::FIELD_ENERGY),
    ] {
        let models = open_models(name, [Engine::OrtCuda, Engine::Ort], Units::NORMALISED);
        let network = models[0].file().network.as_ref().unwrap();
        let times = Array2::from_shape_fn((5120, 1), |(index, _)| index as f32 / 256.0);
        let branch = Array2::from_shape_fn((times.len(), inputs.len()), |(_, column)| inputs[column]);
        let expected =
            evaluate_in_double(network, network.get_head(output_name).unwrap(), branch.view(), times.view());
        // W(0) = π A²/k³ in a box of one wavelength.
        let scale = if case == wave {
            std::f64::consts::PI * wave.amplitude.powi(2) / wave.wavenumber.powi(3)
        } else {
            1.0
        };
        let [gpu_error, cpu_error] = models.each_ref().map(|model| {
            let actual = model.predict(case, &times.iter().map(|&t| t.into()).collect::<Vec<_>>()).unwrap();
            let errors = actual
                .iter()
                .zip(&expected)
                .map(|(actual, expected)| (actual / scale).max(0.0) - expected.max(0.0));
            max_or_nan(errors.map(f64::abs)) / expected[0]
        });
        println!(
            "{name} against double precision: {gpu_error:.1e} of W(0) on ort-cuda, {cpu_error:.1e} on ort"
        );
        assert!(cpu_error < TOLERANCE && gpu_error <= MAX_ROUNDING_RATIO * cpu_error);
    }
}

#[test]
fn cuda_agrees_in_physical_units() {
    let models = open_models("damping", CUDA_AND_TABLE, Units::SI_EV);
    check_query(&models, 4000);
    check_advance(&models, 4000);
}

#[test]
fn results_are_bit_identical_for_any_batch_and_thread() {
    let [gpu, _] = open_models("damping", CUDA_AND_TABLE, Units::NORMALISED);
    let cells = generate_cells(gpu.units(), 1200);
    let expected = query_arrays(&gpu, &cells, false).0;
    std::thread::scope(|scope| {
        for range in [0..0, 0..1, 1..300, 300..1200] {
            let gpu = &gpu;
            let cells = cells.slice(s![range.clone(), ..]).to_owned();
            let expected = expected.slice(s![range, ..]);
            scope.spawn(move || assert_eq!(query_arrays(gpu, &cells, false).0, expected));
        }
    });
}

#[test]
fn cuda_rejects_model_without_tables() {
    crate::choose_device();
    let error = Model::open("closure", Options { engine: Some(Engine::Cuda), ..Options::default() });
    assert!(error.err().unwrap().to_string().contains("use `table`"));
}

#[test]
#[ignore = "a benchmark; `make gpu-check` runs it"]
fn benchmark_host_arrays() {
    let cells = generate_cells(Units::NORMALISED, 200_000);
    for engines in [CUDA_AND_TABLE, [Engine::OrtCuda, Engine::Ort]] {
        for model in open_models("damping", engines, Units::NORMALISED) {
            let time_query = |_| {
                let start_time = std::time::Instant::now();
                std::hint::black_box(query_arrays(&model, &cells, false));
                1e9 * start_time.elapsed().as_secs_f64() / cells.nrows() as f64
            };
            let mut times: Vec<f64> = (0..5).map(time_query).collect();
            times.sort_by(f64::total_cmp);
            println!("all outputs on {}: {times:.1?} ns per cell", model.engine());
        }
    }
}
