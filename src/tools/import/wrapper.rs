//! Wraps a foreign graph in one with landau's inputs and output.

use super::Layout;
use crate::error::require;
use crate::network::graph::{Builder, INPUT_NAMES, create_integer_attribute, declare_matrix};
use crate::network::onnx::tensor_proto::DataType;
use crate::network::onnx::tensor_shape_proto::dimension;
use crate::network::onnx::{GraphProto, ModelProto, ValueInfoProto, type_proto};
use crate::network::{file, output};
use crate::{Error, Result};

/// Prevents collisions between the foreign graph's names and the wrapper's.
const NAME_PREFIX: &str = "imported/";
/// The first ONNX version whose initializers need not also be inputs.
const MIN_IR_VERSION: i64 = 4;
/// The last ONNX version that ONNX Runtime 1.28 reads. Later ones only add types, which it refuses by name.
const MAX_IR_VERSION: i64 = 13;

/// Gives `model` our inputs and output. With no `layout`, the output keeps the foreign graph's shape.
pub(super) fn wrap_model(mut model: ModelProto, layout: Option<Layout>) -> Result<ModelProto> {
    let mut foreign = model.graph.take().ok_or_else(file::create_no_graph_error)?;
    let types = [get_column_type(&foreign.input[0], "T")?, get_column_type(&foreign.input[1], "t")?];
    prefix_names(&mut foreign);

    let mut graph = Builder(GraphProto { name: Some("deeponet".into()), ..Default::default() });
    graph.0.input = INPUT_NAMES.map(|name| declare_matrix(name, 1)).into();
    graph.0.output.push(declare_matrix(output::FIELD_ENERGY, 1));
    let mut sources = INPUT_NAMES.map(String::from);
    if layout == Some(Layout::Cartesian) {
        // Only the distinct branch rows go in, so that a curve costs one row of the product.
        sources[0] = graph.add_node("Unique", &[INPUT_NAMES[0]], "distinct".into());
        let unique = graph.0.node.last_mut().expect("it was just added");
        unique.attribute.push(create_integer_attribute("axis", 0));
        unique.output.extend(["distinct.first".into(), "distinct.index".into()]);
    }
    for ((source, input), data_type) in sources.iter().zip(&foreign.input).zip(types) {
        add_cast(&mut graph, source, input.name(), data_type);
    }
    // The declared shapes are dropped: they may fix the row counts of the export's example.
    graph.0.node.append(&mut foreign.node);
    graph.0.initializer.append(&mut foreign.initializer);
    graph.0.sparse_initializer = foreign.sparse_initializer;

    let mut values = add_cast(&mut graph, foreign.output[0].name(), "values", DataType::Float);
    if layout == Some(Layout::Cartesian) {
        // 0 keeps a dimension, so this only drops a trailing 1.
        let product = add_reshape(&mut graph, &values, "product", [0, 0]);
        let index = add_reshape(&mut graph, "distinct.index", "product.index", [1, -1]);
        values = graph.add_node("GatherElements", &[&product, &index], "paired".into());
    }
    if layout.is_some() {
        add_reshape(&mut graph, &values, output::FIELD_ENERGY, [-1, 1]);
    } else {
        graph.add_node("Identity", &[&values], output::FIELD_ENERGY.into());
        graph.0.input.iter_mut().chain(&mut graph.0.output).for_each(remove_shape);
    }
    let ir_version = Some(model.ir_version().clamp(MIN_IR_VERSION, MAX_IR_VERSION));
    Ok(ModelProto { graph: Some(graph.0), ir_version, ..model })
}

fn remove_shape(value: &mut ValueInfoProto) {
    if let Some(type_proto::Value::TensorType(tensor)) = value.r#type.as_mut().and_then(|t| t.value.as_mut())
    {
        tensor.shape = None;
    }
}

/// The type of an input, which must be one column of f32 or f64.
fn get_column_type(input: &ValueInfoProto, quantity: &str) -> Result<DataType> {
    let name = input.name();
    let Some(type_proto::Value::TensorType(tensor)) = input.r#type.as_ref().and_then(|t| t.value.as_ref())
    else {
        return Err(Error::Model(format!("the input `{name}` is not a tensor")));
    };
    if let Some(shape) = &tensor.shape {
        let size = |dimension: &Option<dimension::Value>| match dimension {
            Some(dimension::Value::DimValue(size)) => size.to_string(),
            _ => "n".into(),
        };
        let sizes: Vec<String> = shape.dim.iter().map(|dimension| size(&dimension.value)).collect();
        require!(
            sizes.len() == 2 && ["1", "n"].contains(&sizes[1].as_str()),
            Model,
            "the input `{name}` has the wrong shape: [{}], where {quantity} needs [n, 1]",
            sizes.join(", ")
        );
    }
    let data_type = DataType::try_from(tensor.elem_type()).unwrap_or(DataType::Undefined);
    require!(
        matches!(data_type, DataType::Float | DataType::Double),
        Model,
        "the input `{name}` is {}, not f32 or f64",
        data_type.as_str_name()
    );
    Ok(data_type)
}

fn add_cast(graph: &mut Builder, input: &str, output: &str, data_type: DataType) -> String {
    let output = graph.add_node("Cast", &[input], output.into());
    graph
        .0
        .node
        .last_mut()
        .expect("it was just added")
        .attribute
        .push(create_integer_attribute("to", data_type as i64));
    output
}

fn add_reshape(graph: &mut Builder, input: &str, output: &str, shape: [i64; 2]) -> String {
    let bytes = shape.iter().flat_map(|size| size.to_le_bytes()).collect();
    let shape = graph.add_tensor(format!("{output}.shape"), vec![2], DataType::Int64, bytes);
    graph.add_node("Reshape", &[input, &shape], output.into())
}

/// Puts every value's name under the prefix [`NAME_PREFIX`]. An empty name denotes an omitted argument.
fn prefix_names(graph: &mut GraphProto) {
    let add_prefix = |name: &mut String| {
        if !name.is_empty() {
            name.insert_str(0, NAME_PREFIX);
        }
    };
    let declared = graph.input.iter_mut().chain(&mut graph.output).chain(&mut graph.value_info);
    declared.flat_map(|value| &mut value.name).for_each(add_prefix);
    let sparse = graph.sparse_initializer.iter_mut().flat_map(|sparse| &mut sparse.values);
    graph.initializer.iter_mut().chain(sparse).flat_map(|tensor| &mut tensor.name).for_each(add_prefix);
    for node in &mut graph.node {
        node.input.iter_mut().chain(&mut node.output).for_each(add_prefix);
        node.attribute
            .iter_mut()
            .flat_map(|attribute| attribute.g.iter_mut().chain(&mut attribute.graphs))
            .for_each(prefix_names);
    }
}
