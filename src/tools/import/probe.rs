//! Runs a foreign graph to find its layout, and to refuse one that is not a function W(T, t).

use ndarray::{ArrayView1, Axis};

use super::Layout;
use crate::error::require;
use crate::network::onnx::ModelProto;
use crate::network::runtime::session::{Optimisation, Session, SessionBuilder, Tensor};
use crate::network::{TemperatureFamily, output};
use crate::plasma::{Problem, relative_error};
use crate::tools::kinetic;
use crate::{Case, Error, Model, Result};

/// The operator sets of ONNX Runtime 1.28.
const RUNTIME_OPSETS: std::ops::RangeInclusive<i64> = 7..=26;
/// The first operator set with Unique and GatherElements, which the Cartesian wrapper uses.
const CARTESIAN_OPSET: i64 = 11;
/// The numbers of sampled temperatures and times. Each is recognisable in an output's shape.
const TEMPERATURE_COUNT: usize = 5;
const TIME_COUNT: usize = 7;
/// A relative L2 error below this shows that a network has learned the recipe's problem. It is chosen, not
/// fitted: `tests/hosts/test_imports.py` checks it on a trained network in both input orders.
const TRAINED_ERROR: f64 = 0.3;
/// The change of W with the batch, relative to its largest value, that rounding can explain.
const BATCH_TOLERANCE: f64 = 1e-3;
/// The end time and the solver's tolerance for the run that tests the order of the inputs.
const REFERENCE_T_END: f64 = 10.0;
const REFERENCE_TOLERANCE: f64 = 0.03;

/// A foreign graph with our input and output names, and its own output shape.
pub(super) struct Probe<'a> {
    session: Session,
    family: &'a TemperatureFamily,
    opset: i64,
}

/// `count` equally spaced values, both ends included.
fn sample_range([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    (0..count).map(|index| (low + (high - low) * index as f64 / (count - 1) as f64).min(high)).collect()
}

impl<'a> Probe<'a> {
    pub fn load(model: &ModelProto, family: &'a TemperatureFamily) -> Result<Self> {
        let opset = model.opset_import.iter().find(|set| matches!(set.domain(), "" | "ai.onnx"));
        let opset = opset.map_or(0, |set| set.version());
        let bytes = prost::Message::encode_to_vec(model);
        let session = SessionBuilder::for_cpu()?.load_model(&bytes, Optimisation::Basic).map_err(|cause| {
            let newest = RUNTIME_OPSETS.end();
            Error::Model(if !RUNTIME_OPSETS.contains(&opset) {
                format!("it has operator set {opset}: export it with `opset_version` from {CARTESIAN_OPSET} to {newest}")
            } else if let Some(operator) = cause.find_unimplemented_operator() {
                format!(
                    "ONNX Runtime cannot compute `{operator}` in this graph's precision: export the network in f32, such as by `model.float()`, or replace that operator"
                )
            } else {
                format!("ONNX Runtime cannot load it ({cause}): export it with standard ONNX operators only")
            })
        })?;
        Ok(Self { session, family, opset })
    }

    fn run(&self, branch: &[f64], trunk: &[f64]) -> Result<Tensor> {
        let inputs = [branch, trunk].map(|x| ArrayView1::from(x).mapv(|x| x as f32).insert_axis(Axis(1)));
        let inputs = inputs.each_ref().map(|input| input.view());
        Ok(self.session.run(inputs, &[output::FIELD_ENERGY])?.remove(0))
    }

    /// The layout that the output's shape shows, since exports seldom declare it.
    pub fn find_layout(&self) -> Result<Layout> {
        let temperatures = sample_range(self.family.temperature, TEMPERATURE_COUNT);
        let times = sample_range([0.0, self.family.t_end], TIME_COUNT);
        let paired = self.run(&temperatures, &times[..TEMPERATURE_COUNT]).map_err(|cause| {
            Error::Model(format!(
                "it fails on {TEMPERATURE_COUNT} rows ({cause}): export it with dynamic row counts, by `dynamic_axes` or `dynamic_shapes`"
            ))
        })?;
        if paired.values.len() == TEMPERATURE_COUNT {
            return Ok(Layout::Paired);
        }
        let name_size = |&size: &i64| match size as usize {
            TEMPERATURE_COUNT => "n".into(),
            TIME_COUNT => "m".into(),
            size => size.to_string(),
        };
        let shape = self.run(&temperatures, &times).unwrap_or(paired).shape;
        let shape = shape.iter().map(name_size).collect::<Vec<_>>().join(", ");
        require!(
            !matches!(shape.as_str(), "m, n" | "m, n, 1"),
            Model,
            "its output has the shape [{shape}] for n values of T and m of t: export its inputs in the order branch (T), trunk (t), and its output as [n, m]"
        );
        require!(
            matches!(shape.as_str(), "n, m" | "n, m, 1"),
            Model,
            "its output has the shape [{shape}] for n = {TEMPERATURE_COUNT} values of T: export W alone, as [n, 1] for paired rows or [n, m] for m values of t"
        );
        require!(
            self.opset >= CARTESIAN_OPSET,
            Model,
            "it has operator set {}: export a Cartesian network with `opset_version` {CARTESIAN_OPSET} or later",
            self.opset
        );
        Ok(Layout::Cartesian)
    }

    /// Fails if the graph follows a kinetic run only when T and t are exchanged.
    pub fn check_input_order(&self, layout: Layout) -> Result<()> {
        let [low, high] = self.family.temperature;
        let problem = Problem {
            t_end: self.family.t_end.min(REFERENCE_T_END),
            ..self.family.create_problem(low.midpoint(high))
        };
        // A problem beyond the solver's limits gives no evidence about the order.
        let Ok(solution) = kinetic::solve(&problem, REFERENCE_TOLERANCE) else { return Ok(()) };
        let times = sample_range([0.0, problem.t_end], 41);
        let expected = solution.field_energy(&times);
        let temperatures = vec![problem.temperature; if layout == Layout::Paired { times.len() } else { 1 }];
        let measure_error = |first: &[f64], second: &[f64]| {
            let values = self.run(first, second).map_or(Vec::new(), |output| output.values);
            let values: Vec<f64> = values.into_iter().map(f64::from).collect();
            let is_valid = values.len() == expected.len() && values.iter().all(|value| value.is_finite());
            if is_valid { relative_error(&values, &expected) } else { f64::INFINITY }
        };
        let error = measure_error(&temperatures, &times);
        let exchanged_error = measure_error(&times, &temperatures);
        require!(
            exchanged_error >= TRAINED_ERROR.min(0.5 * error),
            Model,
            "its inputs are in the wrong order: its error against a kinetic run is {error:.2}, and {exchanged_error:.2} with T and t exchanged. Name the input for T `branch` and the one for t `trunk`"
        );
        Ok(())
    }
}

/// Fails unless the model's W is finite, varies with both T and t, and does not depend on the other rows.
pub(super) fn check_dependence(
    model: &Model,
    family: &TemperatureFamily,
    input_names: &[String; 2],
) -> Result<()> {
    let times = sample_range([0.0, family.t_end], TIME_COUNT);
    // Each value has a run of its own, so that equal values are equal in every bit.
    let mut single_values = Vec::new();
    let mut batch_values = Vec::new();
    for temperature in sample_range(family.temperature, TEMPERATURE_COUNT) {
        batch_values.extend(model.predict(Case::at(temperature), &times)?);
        for &time in &times {
            single_values.extend(model.predict(Case::at(temperature), &[time])?);
        }
    }
    let scale = single_values.iter().fold(0.0, |scale, value| value.abs().max(scale));
    require!(
        single_values.iter().zip(&batch_values).all(|(a, b)| (a - b).abs() <= BATCH_TOLERANCE * scale),
        Model,
        "its output for one T and t depends on the other rows, or is random: export it after `model.eval()`, with constant scaling"
    );
    let (curves, _) = single_values.as_chunks::<TIME_COUNT>();
    let varies = [
        curves.iter().any(|curve| curve != &curves[0]),
        curves.iter().any(|curve| curve.iter().any(|&value| value != curve[0])),
    ];
    for ((varies, quantity), name) in varies.into_iter().zip(["T", "t"]).zip(input_names) {
        require!(
            varies,
            Model,
            "its output is the same at every {quantity}, so it ignores the input `{name}`: export a network that uses both inputs"
        );
    }
    Ok(())
}
