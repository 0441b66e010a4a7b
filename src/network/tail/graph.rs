//! The line closure's network as an ONNX graph, and back.

use ndarray::{Array2, arr2};

use super::{
    ABSORBER_COUNT, FIELD_COUNT, HEAT_FLUX_FACTOR, MIN_SQUARED_MAGNITUDE, TailMatrices, TailWeights,
    WEIGHT_COUNT,
};
use crate::Result;
use crate::error::require;
use crate::network::graph::{Builder, declare_matrix};
use crate::network::onnx::GraphProto;
use crate::network::onnx::tensor_proto::DataType;

/// The graph's inputs, with their numbers of columns: h, ∂x h, (N, U, S), and H of the output `outflows`.
const INPUTS: [(&str, usize); 4] = [
    ("fields", FIELD_COUNT),
    ("field_gradients", FIELD_COUNT),
    ("fluid_gradients", 3),
    ("transformed_outflows", ABSORBER_COUNT),
];
/// The graph's first initializer. It holds every weight, and then [`TailMatrices::CONSTANTS`].
const WEIGHTS_NAME: &str = "weights";

/// Adds nodes under generated names.
struct Expressions(Builder);

impl Expressions {
    fn create_name(&self, prefix: &str) -> String {
        format!("{prefix}.{}", self.0.0.node.len() + self.0.0.initializer.len())
    }

    fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        let name = self.create_name(operator);
        self.0.add_node(operator, inputs, name)
    }

    fn add_constant(&mut self, value: f64) -> String {
        let name = self.create_name("constant");
        self.0.add_floats(name, vec![1], [value as f32])
    }

    fn add_column(&mut self, input: &str, column: usize) -> String {
        let name = self.create_name("column");
        self.0.add_column(&name, input, column)
    }

    /// The matrix of the weights at `indices`, transposed so that it multiplies rows.
    fn add_matrix(&mut self, indices: &Array2<usize>) -> String {
        let name = self.create_name("indices");
        let shape = vec![indices.ncols() as i64, indices.nrows() as i64];
        let bytes = indices.t().iter().flat_map(|&index| (index as i64).to_le_bytes()).collect();
        let indices = self.0.add_tensor(name, shape, DataType::Int64, bytes);
        let entries = self.apply("Gather", &[WEIGHTS_NAME, &indices]);
        let name = self.create_name("axis");
        let axis = self.0.add_integer(&name, 0);
        self.apply("Squeeze", &[&entries, &axis])
    }

    fn multiply_by_matrix(&mut self, input: &str, indices: &Array2<usize>) -> String {
        let matrix = self.add_matrix(indices);
        self.apply("MatMul", &[input, &matrix])
    }

    /// The sums of the squares of `input`'s columns, each scaled by a row of the weights at `indices`.
    fn add_squared_norms(&mut self, input: &str, indices: &Array2<usize>) -> String {
        let scales = self.add_matrix(indices);
        let [input, scales] = [input, &scales].map(|name| self.apply("Mul", &[name, name]));
        self.apply("MatMul", &[&input, &scales])
    }

    /// `first` plus the product of each pair.
    fn add_products(&mut self, first: &str, pairs: &[[&str; 2]]) -> String {
        pairs.iter().fold(first.into(), |sum, pair| {
            let product = self.apply("Mul", pair);
            self.apply("Add", &[&sum, &product])
        })
    }

    fn add_output(&mut self, name: &str, value: &str, column_count: usize) {
        self.0.add_node("Identity", &[value], name.into());
        self.0.0.output.push(declare_matrix(name, column_count));
    }
}

/// The graph of the equation in [`super`], with one row for each cell.
pub fn build_graph(weights: &TailWeights<f32>) -> GraphProto {
    let input = INPUTS.iter().map(|&(name, column_count)| declare_matrix(name, column_count)).collect();
    let mut graph =
        Expressions(Builder(GraphProto { name: Some("line_closure".into()), input, ..Default::default() }));
    let constants = TailMatrices::<usize>::CONSTANTS;
    let values = weights.as_array().iter().copied().chain(constants.map(|value| value as f32));
    graph.0.add_floats(WEIGHTS_NAME.into(), vec![1, (WEIGHT_COUNT + constants.len()) as i64], values);
    let indices = TailWeights::from_fn(|index| index);
    let matrices = TailMatrices::new(&indices, |value| {
        WEIGHT_COUNT + constants.iter().take_while(|&&constant| constant != value).count()
    });
    let [fields, field_gradients, fluid_gradients, transformed_outflows] = INPUTS.map(|(name, _)| name);

    let one = graph.add_constant(1.0);
    let norms = graph.add_squared_norms(fields, &arr2(&indices.scales));
    let denominators = graph.apply("Add", &[&norms, &one]);
    let features = graph.apply("Div", &[&norms, &denominators]);
    let gates = graph.multiply_by_matrix(&features, &arr2(&indices.mixing));
    let projections = graph.multiply_by_matrix(fields, &matrices.projection);
    let gated = graph.apply("Mul", &[&gates, &projections]);
    let kick_inputs = graph.apply("Concat", &[fields, &gated]);
    let kick = graph.multiply_by_matrix(&kick_inputs, &matrices.kick);
    let damping = graph.multiply_by_matrix(fields, &matrices.damping);
    let limits = graph.multiply_by_matrix(&features, &matrices.limiter);
    let dissipation = graph.add_products(&damping, &[[&limits, fields]]);

    let [density, velocity, speed] = [0, 1, 2].map(|column| graph.add_column(fluid_gradients, column));
    let [first_field, first_gradient] = [fields, field_gradients].map(|input| graph.add_column(input, 0));
    let force = graph.apply("Sum", &[&density, &speed, &speed]);
    let heating = graph.add_products(&first_gradient, &[[&first_field, &force], [&first_field, &speed]]);
    let factor = graph.add_constant(0.5 * HEAT_FLUX_FACTOR);
    let heating = graph.apply("Mul", &[&heating, &factor]);
    let gradients = graph.apply("Concat", &[&force, &speed, &heating]);
    let squared_magnitude = graph.add_squared_norms(&gradients, &arr2(&[indices.gradient_norm]));
    let floor = graph.add_constant(MIN_SQUARED_MAGNITUDE);
    let squared_magnitude = graph.apply("Add", &[&squared_magnitude, &floor]);
    let magnitude = graph.apply("Sqrt", &[&squared_magnitude]);

    let compression = graph.multiply_by_matrix(&kick, &matrices.speed);
    let growth = graph.apply("Sub", &[&density, &speed]);
    let negated_speed = graph.apply("Neg", &[&speed]);
    let flux = graph.add_products(
        field_gradients,
        &[[&growth, fields], [&heating, &kick], [&negated_speed, &compression]],
    );
    let streaming = graph.multiply_by_matrix(&flux, &matrices.speed);
    let source = (0..FIELD_COUNT).map(|field| if field == 0 { HEAT_FLUX_FACTOR as f32 } else { 0.0 });
    let source = graph.0.add_floats("source".into(), vec![FIELD_COUNT as i64], source);
    let terms = [[&*force, &kick], [&heating, fields], [&speed, &source], [&magnitude, &dissipation]];
    let local_losses = graph.add_products(&streaming, &terms);
    let absorption = graph.multiply_by_matrix(transformed_outflows, &matrices.absorbers.t().to_owned());
    let losses = graph.apply("Add", &[&local_losses, &absorption]);
    graph.add_output("losses", &losses, FIELD_COUNT);

    let frame_change = graph.apply("Add", &[&heating, &velocity]);
    let frame_change = graph.apply("Neg", &[&frame_change]);
    let slopes = graph.add_products(&flux, &[[&frame_change, &kick]]);
    let outflows = graph.multiply_by_matrix(&slopes, &matrices.absorbers);
    graph.add_output("outflows", &outflows, ABSORBER_COUNT);
    graph.0.0
}

/// Takes the weights from `graph`, which must be exactly their graph.
pub fn read_weights(graph: &GraphProto) -> Result<TailWeights<f32>> {
    let bytes = graph.initializer.first().map_or(&[][..], |tensor| tensor.raw_data());
    let values = bytes.as_chunks().0;
    let weights =
        TailWeights::from_fn(|index| values.get(index).map_or(0.0, |&bytes| f32::from_le_bytes(bytes)));
    require!(
        *graph == build_graph(&weights),
        Model,
        "the graph is not the line closure's network: it was edited or damaged"
    );
    Ok(weights)
}
