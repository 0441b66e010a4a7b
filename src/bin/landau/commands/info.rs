use std::f64::consts::TAU;

use anyhow::{bail, ensure};
use landau::heat_flux::{Closure, Line};
use landau::network::{Family, ModelFile, builtin};
use landau::{Boundary, Case, Engine, LineClosure, LineInputs, LineOptions, Model, Options};

use crate::output::Output;
use crate::paths::ModelPath;

/// Print a model's metadata, which engines run it here, and why the others do not
#[derive(clap::Args)]
pub struct Arguments {
    /// A file, or a built-in name
    #[arg(default_value = builtin::DEFAULT)]
    model: ModelPath,
    /// Print only the recipe that rebuilds the model
    #[arg(long)]
    recipe: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(Arguments { model, recipe, output }: Arguments) -> anyhow::Result<()> {
    let file = ModelFile::open(model)?;
    let metadata = &file.metadata;
    if recipe {
        return output.write(|sink| Ok(sink.write_all(metadata.recipe.as_bytes())?));
    }
    let mut rows = vec![
        ("name".to_owned(), metadata.name.clone()),
        ("format_version".into(), file.format_version.to_string()),
        ("features_version".into(), file.features_version.to_string()),
        ("sha256".into(), file.compute_sha256()),
    ];
    if let serde_json::Value::Object(problem) = serde_json::json!(metadata.problem) {
        rows.extend(problem.into_iter().map(|(key, value)| {
            (format!("problem.{key}"), value.as_str().map_or(value.to_string(), Into::into))
        }));
    }
    rows.push(("branch_inputs".into(), metadata.problem.list_branch_inputs().join(" ")));
    if let Some(network) = &file.network {
        rows.push((
            "outputs".into(),
            network.heads.iter().map(|head| &*head.name).collect::<Vec<_>>().join(" "),
        ));
    }
    rows.push((
        "test_error".into(),
        metadata.test_error.map_or("not measured".into(), |error| error.to_string()),
    ));
    rows.push(("tolerance".into(), format!("{:e}", metadata.tolerance)));
    for engine in Engine::ALL {
        rows.push((
            format!("engine.{engine}"),
            try_engine(&file, engine)
                .map_or_else(|cause| format!("unavailable: {cause}"), |()| "works".into()),
        ));
    }
    rows.push(("built_in_models".into(), builtin::list_names().join(" ")));
    rows.push(("library_version".into(), env!("CARGO_PKG_VERSION").into()));

    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["key", "value"])?;
    for (key, value) in rows {
        table.write_record([key, escape_cell(&value)])?;
    }
    output.write(|sink| Ok(sink.write_all(&table.into_inner()?)?))
}

/// Opens the model on `engine`, and makes a call inside its trained range.
fn try_engine(file: &ModelFile, engine: Engine) -> anyhow::Result<()> {
    let model = Model::from_file(file.clone(), Options { engine: Some(engine), ..Default::default() })?;
    let midpoint = |[min, max]: [f64; 2]| min.midpoint(max);
    let times = [0.0, 0.5 * file.metadata.problem.t_end()];
    let values = match &file.metadata.problem {
        Family::Temperature(family) => model.predict(Case::at(midpoint(family.temperature)), &times)?,
        Family::Wave(family) => {
            let wavenumber = midpoint(family.wavenumber);
            let amplitude = 0.5 * family.get_amplitude_limit(wavenumber);
            model.predict(Case { temperature: 1.0, wavenumber, amplitude }, &times)?
        }
        Family::Spectrum(family) => {
            let wavenumber = midpoint(family.wavenumber);
            let amplitude = 0.5 * family.max_amplitude.min(family.max_displacement * wavenumber);
            let density: Vec<f64> =
                (0..16).map(|i| 1.0 + amplitude * (TAU * f64::from(i) / 16.0).cos()).collect();
            let velocity = vec![0.0; density.len()];
            Closure::learned(&model)?.start(&Line::new(TAU / wavenumber, &density, &velocity, &density))?
        }
        Family::Line(_) => {
            let options =
                LineOptions { model: Some(file), ..LineOptions::new(8, &[1.0], Boundary::Periodic) };
            let closure = LineClosure::new(&options)?;
            let mut pressure = vec![1.0, 1.1, 1.2, 1.1, 1.0, 0.9, 0.8, 0.9];
            let mut inputs = LineInputs::new_mut(&[1.0; 8], &[0.0; 8], &mut pressure);
            closure.advance(1.0, &mut inputs, &mut closure.create_state(1)?)?;
            pressure
        }
        Family::OldWave(_) => bail!("an old-wave model serves no call: wave models use the built-in one"),
    };
    ensure!(values.iter().all(|value| value.is_finite()), "a test call returned a NaN or an infinity");
    Ok(())
}

/// Keeps metadata from being interpreted as a terminal control sequence or a spreadsheet formula.
fn escape_cell(value: &str) -> String {
    let prefix = if value.starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{prefix}{}", value.replace(char::is_control, " "))
}
