//! Imports another framework's DeepONet as a landau model.

mod probe;
mod wrapper;

use std::path::Path;

use crate::error::require;
use crate::network::onnx::{GraphProto, ModelProto, ValueInfoProto};
use crate::network::{Family, Metadata, ModelFile, TemperatureFamily, file, tensors};
use crate::{Error, Model, Options, Result};
use probe::Probe;
use wrapper::wrap_model;

/// How the words in the names of branch inputs, and of trunk inputs, start. DeepXDE has `x_func` and `x_loc`.
const BRANCH_PREFIXES: [&str; 3] = ["branch", "temperature", "func"];
const TRUNK_PREFIXES: [&str; 3] = ["trunk", "time", "loc"];

/// How a foreign network joins its n branch rows and m trunk rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Row by row: n = m values.
    Paired,
    /// Cartesian product: n × m values.
    Cartesian,
}

/// A self-contained model from the export at `path`, whose inputs are T and t, and whose output is W.
/// T is the first input unless their names say otherwise. It runs the graph in ONNX Runtime to check it.
pub fn import_model(path: &Path, metadata: &Metadata) -> Result<(ModelFile, Layout)> {
    let Family::Temperature(family) = &metadata.problem else {
        return Err(Error::Input(format!(
            "a foreign network gives W from T and t, so its recipe needs kind = \"temperature\", which `{}` lacks",
            metadata.name
        )));
    };
    let (foreign, _) = file::read_model(path)?;
    require!(
        !foreign.metadata_props.iter().any(|entry| entry.key() == file::VERSION_KEY),
        Input,
        "{} is a landau model already",
        path.display()
    );
    convert_model(foreign, family, metadata).map_err(file::add_path_context(path))
}

fn convert_model(
    mut foreign: ModelProto,
    family: &TemperatureFamily,
    metadata: &Metadata,
) -> Result<(ModelFile, Layout)> {
    tensors::validate_tensors(&mut foreign)?;
    let input_names = order_inputs(foreign.graph.as_mut().ok_or_else(file::create_no_graph_error)?)?;
    let probe = Probe::load(&wrap_model(foreign.clone(), None)?, family)?;
    let layout = probe.find_layout()?;
    let file = ModelFile::attach_metadata(wrap_model(foreign, Some(layout))?, metadata, None)?;
    probe.check_input_order(layout)?;
    probe::check_dependence(&Model::from_file(file.clone(), Options::default())?, family, &input_names)?;
    Ok((file, layout))
}

/// Leaves `graph` with the branch's input and then the trunk's, and returns their names.
fn order_inputs(graph: &mut GraphProto) -> Result<[String; 2]> {
    let weights: std::collections::HashSet<_> =
        graph.initializer.iter().map(|tensor| tensor.name()).collect();
    graph.input.retain(|input| !weights.contains(input.name()));
    let list_names =
        |values: &[ValueInfoProto]| values.iter().map(|value| value.name()).collect::<Vec<_>>().join(", ");
    require!(
        graph.input.len() == 2,
        Model,
        "its inputs are [{}]: export it with two inputs, the branch's T and the trunk's t, and use both",
        list_names(&graph.input)
    );
    require!(
        graph.output.len() == 1,
        Model,
        "its outputs are [{}]: export it with one output, W",
        list_names(&graph.output)
    );
    graph.input.sort_by_key(|input| rank_input_name(input.name()));
    Ok([0, 1].map(|index| graph.input[index].name().into()))
}

/// −1 for a name that means the branch's input, 1 for one that means the trunk's, and otherwise 0.
fn rank_input_name(name: &str) -> i8 {
    let has_word = |symbol: &str, prefixes: [&str; 3]| {
        name.split(|character: char| !character.is_alphabetic()).any(|word| {
            word == symbol || prefixes.iter().any(|prefix| word.to_lowercase().starts_with(prefix))
        })
    };
    i8::from(has_word("t", TRUNK_PREFIXES)) - i8::from(has_word("T", BRANCH_PREFIXES))
}
