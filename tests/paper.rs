//! The paper's cases: the built-in models, its own recipe, `reproduce`, and the commands' figures.

#![cfg(feature = "tools")]

#[path = "data/gkeyll/mod.rs"]
mod gkeyll;

use std::path::Path;
use std::process::{Command, Output};

use landau::kinetic::solve;
use landau::network::{Activation, Family, ModelFile};
use landau::plasma::{list_output_times, relative_error};
use landau::tools::dataset::{OptimiserKind, Recipe, Trunk};
use landau::{Case, Engine, Model, Options};

const PAPER_RECIPES: [&str; 2] =
    [include_str!("../models/paper/single-mode.toml"), include_str!("../models/paper/five-mode.toml")];

fn run_command(directory: &Path, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_landau"))
        .current_dir(directory)
        .args(arguments.split(' '))
        .output()
        .unwrap()
}

/// The command's standard output.
fn run_successfully(directory: &Path, arguments: &str) -> String {
    let output = run_command(directory, arguments);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn parse_column(table: &str, name: &str) -> Vec<f64> {
    let index = table.lines().next().unwrap().split(',').position(|header| header == name).unwrap();
    table.lines().skip(1).map(|line| line.split(',').nth(index).unwrap().parse().unwrap()).collect()
}

/// The paper's first recipe with this `trunk` and `t_end`, small enough to train in a second.
fn create_small_recipe(trunk: &str, t_end: f64, final_learning_rate: f64) -> String {
    let mut recipe: toml::Table = PAPER_RECIPES[0].parse().unwrap();
    recipe["tolerance"] = 0.1.into();
    for (section, key, value) in [
        ("problem", "t_end", toml::Value::from(t_end)),
        ("data", "training_runs", 32.into()),
        ("network", "depth", 3.into()),
        ("network", "width", 32.into()),
        ("network", "rank", 32.into()),
        ("network", "trunk", trunk.into()),
        ("training", "steps", 3000.into()),
        ("training", "batch", 32.into()),
        ("training", "time_batch", 32.into()),
        ("training", "learning_rate", 3e-3.into()),
        ("training", "final_learning_rate", final_learning_rate.into()),
    ] {
        recipe[section][key] = value;
    }
    recipe.to_string()
}

#[test]
fn built_in_models_match_gkeyll() {
    let mut compared_count = 0;
    for curve in gkeyll::curves() {
        let Some((name, _)) = curve.name.split_once("_T") else { continue };
        let model = Model::open(name, Options::default()).unwrap();
        let actual = model.predict(Case::at(curve.problem.temperature), &curve.times).unwrap();
        let error = relative_error(&actual, &curve.energy);
        assert!(error <= 1e-4 + curve.own_error, "{}: {error:e}", curve.name);
        compared_count += 1;
    }
    assert_eq!(compared_count, 6);
}

#[test]
fn built_in_models_interpolate_between_training_times_and_temperatures() {
    // The limits are twice the mean errors in `docs/paper.md`.
    for (name, solver_tolerance, max_mean_error) in
        [("single-mode", 1e-6, 1.9e-5), ("five-mode", 2e-5, 1.1e-5)]
    {
        let model = Model::open(name, Options::default()).unwrap();
        let metadata = &model.file().metadata;
        let recipe = format!("{}/models/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(metadata.recipe, std::fs::read_to_string(recipe).unwrap(), "retrain {name}");
        let Family::Temperature(family) = &metadata.problem else { panic!("{name} is over T") };
        let times = list_output_times(family.t_end, 0.002).unwrap();
        let errors = [0.577, 0.815, 1.123, 1.468].map(|temperature| {
            let kinetic =
                solve(&family.create_problem(temperature), solver_tolerance).unwrap().field_energy(&times);
            relative_error(&model.predict(Case::at(temperature), &times).unwrap(), &kinetic)
        });
        println!("{name}: {errors:?}");
        assert!(errors.iter().sum::<f64>() / errors.len() as f64 <= max_mean_error, "{name}: {errors:?}");
    }
}

#[test]
fn paper_recipes_have_published_data_network_and_optimiser() {
    for (text, runs) in PAPER_RECIPES.into_iter().zip([(200, 50), (400, 100)]) {
        let Recipe { data, network, training, .. } = Recipe::parse(text).unwrap();
        assert_eq!(((data.training_runs, data.test_runs), data.output_step), (runs, 0.002));
        let shape = (network.depth, network.width, network.activation, network.trunk);
        assert_eq!(shape, (6, 200, Activation::Tanh, Trunk::ScaledDense));
        assert_eq!(training.optimiser, OptimiserKind::Adam);
    }
}

/// Checks that `recipe` converges and resumes to the same bytes, and leaves its model in `whole.onnx`.
fn check_training(directory: &Path, recipe: &str) {
    std::fs::write(directory.join("recipe.toml"), recipe).unwrap();
    run_successfully(directory, "generate recipe.toml --out data.h5");
    let train =
        |flags: &str| run_successfully(directory, &format!("train recipe.toml --data data.h5 {flags}"));
    let final_error = parse_column(&train("--out whole.onnx --threads 1 --plot loss.svg"), "mean_error")[1];
    let early_error = parse_column(&train("--out resumed.onnx --stop-after 5"), "mean_error")[1];
    assert!(final_error < 0.05 && early_error > 5.0 * final_error, "{early_error} then {final_error}");

    let resumed = run_command(directory, "train recipe.toml --data data.h5 --out resumed.onnx --threads 2");
    assert!(String::from_utf8_lossy(&resumed.stderr).contains("resuming from"));
    let [a, b] = ["whole.onnx", "resumed.onnx"].map(|name| std::fs::read(directory.join(name)).unwrap());
    assert!(a == b, "the two models differ");
    assert_eq!(std::fs::read_dir(directory).unwrap().count(), 5, "no checkpoint is left");
    run_successfully(directory, "check whole.onnx --runs 4 --tolerance 0.1");
}

#[test]
fn dense_trunk_converges_and_resumes_bitwise_identically() {
    check_training(tempfile::tempdir().unwrap().path(), &create_small_recipe("dense", 2.0, 1e-3));
}

#[test]
fn scaled_dense_trunk_fits_weak_oscillating_wave_and_agrees_across_engines() {
    let directory = tempfile::tempdir().unwrap();
    // W is under 1e-4 and has four zeros, so the fit needs the scaling of both W and t.
    let recipe =
        create_small_recipe("scaled-dense", 10.0, 1e-4).replace("amplitude = 0.05", "amplitude = 0.001");
    check_training(directory.path(), &recipe);

    let times = list_output_times(10.0, 0.01).unwrap();
    let [table_energy, ort_energy] = [Engine::Table, Engine::Ort].map(|engine| {
        let options = Options { engine: Some(engine), ..Options::default() };
        let model = Model::open(directory.path().join("whole.onnx"), options).unwrap();
        [0.5, 0.83, 1.5].map(|temperature| model.predict(Case::at(temperature), &times).unwrap()).concat()
    });
    assert!(table_energy.contains(&0.0), "the network is never negative, so the clamp to 0 is not tested");
    let tolerance = 2e-4 * table_energy.iter().copied().fold(0.0, f64::max);
    for (table_value, ort_value) in table_energy.into_iter().zip(ort_energy) {
        assert!((table_value - ort_value).abs() <= tolerance, "table {table_value}, ort {ort_value}");
    }
}

#[test]
fn reproduce_writes_tables_figures_and_index_page() {
    let directory = tempfile::tempdir().unwrap();
    let table = run_successfully(directory.path(), "reproduce --quick --out paper");
    let read = |name: &str| std::fs::read_to_string(directory.path().join("paper").join(name)).unwrap();
    assert_eq!(table, read("tables.csv"));
    assert_eq!(parse_column(&table, "training_runs"), [20.0, 20.0, 20.0, 20.0, 5.0, 20.0, 40.0, 80.0]);
    // With a tenth of the runs and steps, both tables' last rows already beat the paper's.
    let [paper, actual, spline] =
        ["paper_test", "test", "spline_test"].map(|name| parse_column(&table, name));
    for row in [0, 7] {
        assert!(actual[row] < paper[row] / 3.0 && spline[row] < paper[row] / 3.0, "{table}");
    }
    let page = read("index.html");
    assert!(page.contains("preview") && page.contains(&format!("{:.2e}", actual[7])));
    for name in (2..=8).map(|number| format!("figure-{number}.svg")) {
        assert!(page.contains(&name) && read(&name).contains("<polyline"), "{name}");
    }
    assert!(!table.contains("paper_network") && !page.contains("paper's network"));
    check_paper_network_flag(directory.path(), &table);
}

/// Runs `reproduce --paper-network` in `directory`, where a run without the flag has printed `base_table`.
fn check_paper_network_flag(directory: &Path, base_table: &str) {
    let run_reproduce = || {
        let output = run_command(directory, "reproduce --quick --paper-network --out paper");
        let [table, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{log}");
        (table, log)
    };
    let (table, log) = run_reproduce();
    assert!(
        log.contains("paper-five-mode runs") && log.contains("paper-five-mode steps (4 of 4) 40/40"),
        "{log}"
    );
    assert_eq!(table.lines().count(), base_table.lines().count());
    assert!(table.lines().zip(base_table.lines()).all(|(line, base_line)| line.starts_with(base_line)));
    let test_errors = parse_column(&table, "paper_network_test");
    // The error of the initial network, whose W is 0, is 1.
    let training_errors = parse_column(&table, "paper_network_training");
    assert!(test_errors.iter().chain(&training_errors).all(|&error| 0.0 < error && error < 0.95), "{table}");
    let page = std::fs::read_to_string(directory.join("paper/index.html")).unwrap();
    assert!(test_errors.iter().all(|error| page.contains(&format!("<td>{error:.2e}\n"))));

    // Replaces the single-mode model by the checkpoint of a training that was interrupted at step 30.
    let paths = std::fs::read_dir(directory.join("paper")).unwrap().map(|entry| entry.unwrap().path());
    let model_path = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "onnx"))
        .find(|path| path.file_prefix().unwrap() == "paper-single-mode")
        .unwrap();
    let model = ModelFile::open(&model_path).unwrap();
    std::fs::write(directory.join("recipe.toml"), &model.metadata.recipe).unwrap();
    run_successfully(directory, "train recipe.toml --out paper/paper-single-mode --stop-after 30");
    std::fs::write(&model_path, "damaged").unwrap();

    let (resumed_table, log) = run_reproduce();
    assert_eq!(resumed_table, table);
    assert!(std::fs::read(&model_path).unwrap() == model.bytes(), "the resumed model differs");
    assert!(!log.contains("paper-five-mode") && !log.contains(" runs "), "a cached file was rebuilt: {log}");
    let first_progress_line = log.lines().find(|line| line.starts_with("paper-single-mode"));
    assert_eq!(first_progress_line, Some("paper-single-mode steps 31/40"));
}

#[test]
fn commands_write_requested_figures() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    for (command, expected) in [
        ("dispersion --wavenumber 0.35", "damping rate"),
        ("solve --mode 0.5:0.3 --t-end 10 --out own.csv --phase-space f.svg", "0.5:0.3"),
        ("predict five-mode --t-end 40", "five-mode"),
        ("check single-mode --runs 3", "fresh runs"),
        ("check --curve own.csv --mode 0.5:0.3", "own.csv"),
    ] {
        run_successfully(directory, &format!("{command} --plot figure.svg"));
        assert!(
            std::fs::read_to_string(directory.join("figure.svg")).unwrap().contains(expected),
            "{command}"
        );
        let rejected = run_command(directory, &format!("{command} --plot figure.pdf"));
        assert!(
            rejected.stdout.is_empty() && String::from_utf8_lossy(&rejected.stderr).contains(".svg or .png")
        );
    }
    assert!(std::fs::read_to_string(directory.join("f.svg")).unwrap().contains("<image"));
    // A failed check still writes its figure.
    assert!(
        !run_command(directory, "check --curve own.csv --mode 0.5:0.1 --plot wrong.png").status.success()
    );
    assert!(directory.join("wrong.png").exists());
}
