//! The DeepONet and its forward pass.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::numerics::elementary::{sigmoid, sin_cos};
use crate::numerics::vectorised;

/// The function that follows a layer's affine map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    /// None.
    Identity,
    /// tanh x.
    Tanh,
    /// x/(1 + e⁻ˣ).
    Silu,
    /// sin x.
    Sin,
}

impl Activation {
    /// Applies the function in place.
    pub fn apply(self, values: &mut [f32]) {
        #[inline(always)]
        fn map_in_place(values: &mut [f32], function: impl Fn(f32) -> f32) {
            for x in values {
                *x = function(*x);
            }
        }
        vectorised!(match self {
            Self::Identity => {}
            Self::Tanh => map_in_place(
                values,
                #[inline(always)]
                |x| sigmoid(2.0 * x).mul_add(2.0, -1.0)
            ),
            Self::Silu => map_in_place(
                values,
                #[inline(always)]
                |x| x * sigmoid(x)
            ),
            Self::Sin => map_in_place(
                values,
                #[inline(always)]
                |x| sin_cos(x.into()).0 as f32
            ),
        });
    }
}

/// A dense layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// A row for each input and a last row of biases; a column for each output.
    pub weights: Array2<f32>,
    /// The function applied after the affine map.
    pub activation: Activation,
}

impl Layer {
    /// A layer with no activation.
    pub fn linear(weights: Array2<f32>) -> Self {
        Self { weights, activation: Activation::Identity }
    }

    /// The number of inputs.
    pub fn input_count(&self) -> usize {
        self.weights.nrows() - 1
    }

    /// The number of outputs.
    pub fn output_count(&self) -> usize {
        self.weights.ncols()
    }

    /// The affine map of each row of `x`.
    pub fn apply_affine(&self, x: ArrayView2<f32>) -> Array2<f32> {
        let mut y = Array2::zeros((x.nrows(), self.output_count()));
        y.assign(&self.weights.row(self.input_count()));
        ndarray::linalg::general_mat_mul(1.0, &x, &self.weights.slice(s![..-1, ..]), 1.0, &mut y);
        y
    }

    /// The layer's output for each row of `x`.
    pub fn forward(&self, x: ArrayView2<f32>) -> Array2<f32> {
        let mut y = self.apply_affine(x);
        self.activation.apply(y.as_slice_mut().expect("a new array is contiguous"));
        y
    }
}

/// How a physical input is transformed before the first layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Warp {
    /// x.
    Linear,
    /// √x.
    Sqrt,
    /// ln x.
    Log,
}

impl Warp {
    /// The transformed value.
    pub fn apply(self, x: f32) -> f32 {
        match self {
            Self::Linear => x,
            Self::Sqrt => x.sqrt(),
            Self::Log => x.ln(),
        }
    }

    /// The input whose transformed value is `y`.
    pub fn invert(self, y: f64) -> f64 {
        match self {
            Self::Linear => y,
            Self::Sqrt => y * y,
            Self::Log => y.exp(),
        }
    }
}

/// The hidden layers of the branch or of the trunk.
#[derive(Clone, Debug, PartialEq)]
pub struct Net {
    /// One for each input column.
    pub warps: Vec<Warp>,
    /// The layers in order. The first also centres and scales the inputs.
    pub layers: Vec<Layer>,
}

impl Net {
    /// The inputs after their warps.
    pub fn warp_inputs(warps: &[Warp], inputs: ArrayView2<f32>) -> Array2<f32> {
        Array2::from_shape_fn(inputs.dim(), |(row, column)| warps[column].apply(inputs[[row, column]]))
    }

    /// The last hidden layer for each row of physical inputs.
    pub fn forward(&self, inputs: ArrayView2<f32>) -> Array2<f32> {
        self.layers.iter().fold(Self::warp_inputs(&self.warps, inputs), |x, layer| layer.forward(x.view()))
    }

    /// This net followed by `last`, without the units that `last` does not depend on.
    pub fn append_and_prune(&self, last: &Layer) -> Self {
        let mut layers = [&self.layers[..], std::slice::from_ref(last)].concat();
        for index in (1..layers.len()).rev() {
            let weights = &layers[index].weights;
            let used_units: Vec<usize> = (0..weights.nrows() - 1)
                .filter(|&unit| weights.row(unit).iter().any(|&w| w != 0.0))
                .collect();
            layers[index].weights =
                weights.select(Axis(0), &[&used_units[..], &[weights.nrows() - 1]].concat());
            layers[index - 1].weights = layers[index - 1].weights.select(Axis(1), &used_units);
        }
        Self { warps: self.warps.clone(), layers }
    }

    /// The width of the last hidden layer.
    pub fn output_count(&self) -> usize {
        self.layers.last().map_or(self.warps.len(), Layer::output_count)
    }
}

/// The factor x²/(x² + scale²) of one branch input, which makes an output vanish with that input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    /// The branch input's column.
    pub column: usize,
    /// The input at which the factor is ½.
    pub scale: f32,
}

impl Gate {
    /// The factor.
    #[inline(always)]
    pub fn evaluate(&self, x: f32) -> f32 {
        x * x / x.mul_add(x, self.scale * self.scale)
    }
}

/// One output, Σₖ bₖ τₖ, with b and τ linear in the last hidden layers of the branch and trunk.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    /// The output's name in the ONNX file.
    pub name: String,
    /// Gives b.
    pub branch: Layer,
    /// Gives τ.
    pub trunk: Layer,
    /// Multiplies the output, if present.
    pub gate: Option<Gate>,
}

/// A DeepONet (Lu et al., 2021) with several outputs, in single precision.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    /// Encodes the initial state.
    pub branch: Net,
    /// Encodes time.
    pub trunk: Net,
    /// The outputs.
    pub heads: Vec<Head>,
}

impl Network {
    /// The output of this name.
    pub fn get_head(&self, name: &str) -> crate::Result<&Head> {
        let head = self.heads.iter().find(|head| head.name == name);
        head.ok_or_else(|| crate::Error::Model(format!("the model has no output `{name}`")))
    }

    /// `head` for every row of `branch` (the result's rows) at every row of `trunk` (its columns).
    pub fn evaluate_grid(&self, head: &Head, branch: ArrayView2<f32>, trunk: ArrayView2<f32>) -> Array2<f32> {
        let (b, tau) = head.compute_factors(branch, &self.compute_hidden_layers(branch, trunk));
        b.dot(&tau.t())
    }

    /// `head` for paired rows of `branch` and `trunk`, as the ONNX graph gives it.
    pub fn evaluate_pairs(
        &self,
        head: &Head,
        branch: ArrayView2<f32>,
        trunk: ArrayView2<f32>,
    ) -> Array1<f32> {
        head.evaluate_pairs(branch, &self.compute_hidden_layers(branch, trunk))
    }

    /// The last hidden layers of the branch and of the trunk, which all heads share.
    pub(crate) fn compute_hidden_layers(
        &self,
        branch: ArrayView2<f32>,
        trunk: ArrayView2<f32>,
    ) -> [Array2<f32>; 2] {
        [self.branch.forward(branch), self.trunk.forward(trunk)]
    }
}

impl Head {
    /// The output for paired rows of the `hidden` layers, which come from the inputs `branch`.
    pub(crate) fn evaluate_pairs(&self, branch: ArrayView2<f32>, hidden: &[Array2<f32>; 2]) -> Array1<f32> {
        let (b, tau) = self.compute_factors(branch, hidden);
        (b * tau).sum_axis(Axis(1))
    }

    /// b, gate included, and τ.
    fn compute_factors(
        &self,
        branch: ArrayView2<f32>,
        hidden: &[Array2<f32>; 2],
    ) -> (Array2<f32>, Array2<f32>) {
        let mut b = self.branch.forward(hidden[0].view());
        if let Some(gate) = self.gate {
            b *= &branch.column(gate.column).mapv(|x| gate.evaluate(x)).insert_axis(Axis(1));
        }
        (b, self.trunk.forward(hidden[1].view()))
    }
}
