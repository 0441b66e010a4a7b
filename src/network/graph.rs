//! A [`Network`] as an ONNX graph, and back.

use std::collections::HashMap;

use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use super::onnx::tensor_proto::DataType;
use super::onnx::{self, AttributeProto, GraphProto, NodeProto, TensorProto, ValueInfoProto};
use super::{Activation, Gate, Head, Layer, Net, Network, Warp};
use crate::error::require;
use crate::{Error, Result};

/// The names of the two inputs.
pub(crate) const INPUT_NAMES: [&str; 2] = ["branch", "trunk"];
/// The ONNX operator set that the graph uses.
pub(crate) const OPSET: i64 = 17;

/// A network without its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Architecture {
    branch: NetArchitecture,
    trunk: NetArchitecture,
    heads: Vec<(String, Option<Gate>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct NetArchitecture {
    warps: Vec<Warp>,
    activations: Vec<Activation>,
}

impl Architecture {
    pub fn from_network(network: &Network) -> Self {
        let describe_net = |net: &Net| NetArchitecture {
            warps: net.warps.clone(),
            activations: net.layers.iter().map(|layer| layer.activation).collect(),
        };
        Self {
            branch: describe_net(&network.branch),
            trunk: describe_net(&network.trunk),
            heads: network.heads.iter().map(|head| (head.name.clone(), head.gate)).collect(),
        }
    }

    /// Takes the weights from `graph`, which must be exactly the graph of the resulting network.
    pub fn load_network(&self, graph: &GraphProto) -> Result<Network> {
        let tensors: HashMap<&str, &TensorProto> = graph.initializer.iter().map(|t| (t.name(), t)).collect();
        let load_layer = |name: &str, inputs: usize, activation: Activation| -> Result<Layer> {
            let [weights, bias] = ["weights", "bias"].map(|part| format!("{name}.{part}"));
            let get_tensor =
                |name: &str| tensors.get(name).ok_or_else(|| Error::Model(format!("`{name}` is missing")));
            let outputs = get_tensor(&bias)?.raw_data().len() / 4;
            let mut values = Vec::new();
            for (name, shape) in
                [(weights, vec![inputs as i64, outputs as i64]), (bias, vec![outputs as i64])]
            {
                let tensor = get_tensor(&name)?;
                let is_complete = tensor.raw_data().len() as i64 == 4 * shape.iter().product::<i64>();
                require!(
                    outputs > 0 && tensor.dims == shape && is_complete,
                    Model,
                    "`{name}` has the wrong shape: {:?} in {} bytes, where {shape:?} is expected",
                    tensor.dims,
                    tensor.raw_data().len()
                );
                values.extend(tensor.raw_data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
            }
            let weights =
                Array2::from_shape_vec((inputs + 1, outputs), values).expect("the shapes were checked");
            Ok(Layer { weights, activation })
        };
        let load_net = |name: &str, stack: &NetArchitecture| -> Result<Net> {
            let mut net = Net { warps: stack.warps.clone(), layers: Vec::new() };
            for (index, &activation) in stack.activations.iter().enumerate() {
                net.layers.push(load_layer(&format!("{name}.{index}"), net.output_count(), activation)?);
            }
            Ok(net)
        };
        let branch = load_net(INPUT_NAMES[0], &self.branch)?;
        let trunk = load_net(INPUT_NAMES[1], &self.trunk)?;
        let mut heads = Vec::new();
        for (name, gate) in &self.heads {
            let b = load_layer(&format!("{name}.branch"), branch.output_count(), Activation::Identity)?;
            let tau = load_layer(&format!("{name}.trunk"), trunk.output_count(), Activation::Identity)?;
            require!(
                b.output_count() == tau.output_count(),
                Model,
                "the branch and trunk of `{name}` differ in shape: {} and {} columns",
                b.output_count(),
                tau.output_count()
            );
            let is_valid = |gate: Gate| gate.column < branch.warps.len() && (1e-9..1e9).contains(&gate.scale);
            require!(gate.is_none_or(is_valid), Model, "the gate of `{name}` is damaged: {gate:?}");
            heads.push(Head { name: name.clone(), branch: b, trunk: tau, gate: *gate });
        }
        let network = Network { branch, trunk, heads };
        let expected = build_graph(&network);
        require!(
            (&graph.node, &graph.initializer, &graph.input, &graph.output)
                == (&expected.node, &expected.initializer, &expected.input, &expected.output),
            Model,
            "the graph is not the network that its metadata describes: it was edited or damaged"
        );
        Ok(network)
    }
}

/// The graph of `network`: paired rows in, and a column for each head out.
pub(crate) fn build_graph(network: &Network) -> GraphProto {
    let mut graph = Builder(GraphProto { name: Some("deeponet".into()), ..Default::default() });
    let branch = graph.add_net(INPUT_NAMES[0], &network.branch);
    let trunk = graph.add_net(INPUT_NAMES[1], &network.trunk);
    let axis = graph.add_integer("columns", 1);
    for Head { name, branch: b, trunk: tau, gate } in &network.heads {
        let mut b = graph.add_layer(&format!("{name}.branch"), &branch, b);
        if let Some(gate) = gate {
            let x = graph.add_column(&format!("{name}.gate.input"), INPUT_NAMES[0], gate.column);
            let square = graph.add_node("Mul", &[&x, &x], format!("{name}.gate.square"));
            let scale = graph.add_floats(format!("{name}.gate.scale"), vec![1], [gate.scale * gate.scale]);
            let sum = graph.add_node("Add", &[&square, &scale], format!("{name}.gate.sum"));
            let factor = graph.add_node("Div", &[&square, &sum], format!("{name}.gate"));
            b = graph.add_node("Mul", &[&b, &factor], format!("{name}.branch.gated"));
        }
        let tau = graph.add_layer(&format!("{name}.trunk"), &trunk, tau);
        let terms = graph.add_node("Mul", &[&b, &tau], format!("{name}.terms"));
        graph.add_node("ReduceSum", &[&terms, &axis], name.clone());
        graph.0.output.push(declare_matrix(name, 1));
    }
    graph.0
}

pub(crate) struct Builder(pub GraphProto);

impl Builder {
    pub fn add_node(&mut self, operator: &str, inputs: &[&str], output: String) -> String {
        let along_columns = create_integer_attribute("axis", 1);
        self.0.node.push(NodeProto {
            op_type: Some(operator.into()),
            input: inputs.iter().map(|&name| name.into()).collect(),
            output: vec![output.clone()],
            attribute: matches!(operator, "Gather" | "Concat").then_some(along_columns).into_iter().collect(),
            ..Default::default()
        });
        output
    }

    pub fn add_tensor(&mut self, name: String, dims: Vec<i64>, kind: DataType, bytes: Vec<u8>) -> String {
        self.0.initializer.push(TensorProto {
            name: Some(name.clone()),
            dims,
            data_type: Some(kind.into()),
            raw_data: Some(bytes),
            ..Default::default()
        });
        name
    }

    pub fn add_floats(
        &mut self,
        name: String,
        dims: Vec<i64>,
        values: impl IntoIterator<Item = f32>,
    ) -> String {
        self.add_tensor(name, dims, DataType::Float, values.into_iter().flat_map(f32::to_le_bytes).collect())
    }

    pub fn add_integer(&mut self, name: &str, value: usize) -> String {
        self.add_tensor(name.into(), vec![1], DataType::Int64, (value as i64).to_le_bytes().into())
    }

    pub fn add_column(&mut self, name: &str, input: &str, column: usize) -> String {
        let index = self.add_integer(&format!("{name}.index"), column);
        self.add_node("Gather", &[input, &index], name.into())
    }

    fn add_net(&mut self, name: &str, net: &Net) -> String {
        self.0.input.push(declare_matrix(name, net.warps.len()));
        let mut x = name.to_owned();
        if net.warps.iter().any(|&warp| warp != Warp::Linear) {
            let mut columns = Vec::new();
            for (index, warp) in net.warps.iter().enumerate() {
                let column = self.add_column(&format!("{name}.input{index}"), name, index);
                columns.push(match warp {
                    Warp::Linear => column,
                    Warp::Sqrt => self.add_node("Sqrt", &[&column], format!("{column}.warped")),
                    Warp::Log => self.add_node("Log", &[&column], format!("{column}.warped")),
                });
            }
            let columns: Vec<&str> = columns.iter().map(String::as_str).collect();
            x = self.add_node("Concat", &columns, format!("{name}.warped"));
        }
        net.layers
            .iter()
            .enumerate()
            .fold(x, |x, (index, layer)| self.add_layer(&format!("{name}.{index}"), &x, layer))
    }

    fn add_layer(&mut self, name: &str, input: &str, layer: &Layer) -> String {
        let rows = layer.input_count() as i64;
        let columns = layer.output_count() as i64;
        let matrix = layer.weights.slice(s![..-1, ..]);
        let weights = self.add_floats(format!("{name}.weights"), vec![rows, columns], matrix.iter().copied());
        let bias = self.add_floats(
            format!("{name}.bias"),
            vec![columns],
            layer.weights.row(layer.input_count()).to_vec(),
        );
        let z = self.add_node("Gemm", &[input, &weights, &bias], name.into());
        let output = format!("{name}.activated");
        match layer.activation {
            Activation::Identity => z,
            Activation::Tanh => self.add_node("Tanh", &[&z], output),
            Activation::Sin => self.add_node("Sin", &[&z], output),
            Activation::Silu => {
                let sigmoid = self.add_node("Sigmoid", &[&z], format!("{name}.sigmoid"));
                self.add_node("Mul", &[&z, &sigmoid], output)
            }
        }
    }
}

pub(crate) fn create_integer_attribute(name: &str, value: i64) -> AttributeProto {
    AttributeProto {
        name: Some(name.into()),
        r#type: Some(onnx::attribute_proto::AttributeType::Int.into()),
        i: Some(value),
        ..Default::default()
    }
}

/// Declares a float tensor of any number of rows.
pub(crate) fn declare_matrix(name: &str, columns: usize) -> ValueInfoProto {
    use onnx::tensor_shape_proto::{Dimension, dimension::Value};
    let dim = [Value::DimParam("rows".into()), Value::DimValue(columns as i64)]
        .map(|value| Dimension { value: Some(value), denotation: None });
    let tensor = onnx::type_proto::Tensor {
        elem_type: Some(DataType::Float.into()),
        shape: Some(onnx::TensorShapeProto { dim: dim.into() }),
    };
    ValueInfoProto {
        name: Some(name.into()),
        r#type: Some(onnx::TypeProto {
            value: Some(onnx::type_proto::Value::TensorType(tensor)),
            denotation: None,
        }),
        ..Default::default()
    }
}
