//! The closure's DeepONet: from a spectrum to each wave's (ν, a, b) over age.

use ndarray::{Array2, Array3, s};

use super::history::create_age_nodes;
use crate::Result;
use crate::network::{Layer, Net, Network, SpectrumFamily};
use crate::plasma::family::spectrum::{INPUT_COUNT, OUTPUT_BOUNDS, OUTPUT_NAMES};

/// A closure model, with its trunk evaluated at the history's ages.
pub(super) struct Operator {
    pub family: SpectrumFamily,
    branch: Net,
    /// For each output, the branch's last layer, and τ by term and age.
    heads: Vec<(Layer, Array2<f32>)>,
}

impl Operator {
    pub fn new(family: &SpectrumFamily, network: &Network) -> Result<Self> {
        let nodes = create_age_nodes(family.t_end);
        let ages =
            Array2::from_shape_fn((nodes.count, 1), |(i, _)| nodes.get_coordinate(i as f64).powi(2) as f32);
        let trunk = network.trunk.forward(ages.view());
        let prepare_head = |name: &&str| {
            network
                .get_head(name)
                .map(|head| (head.branch.clone(), head.trunk.forward(trunk.view()).reversed_axes()))
        };
        let heads = OUTPUT_NAMES.iter().map(prepare_head).collect::<Result<_>>()?;
        Ok(Self { family: family.clone(), branch: network.branch.clone(), heads })
    }

    /// The outputs by branch input, age and output, each within its bounds.
    pub fn evaluate_curves(&self, inputs: Vec<[f32; INPUT_COUNT]>) -> Array3<f32> {
        let row_count = inputs.len();
        let hidden = self.branch.forward(Array2::from(inputs).view());
        let mut curves =
            Array3::zeros((row_count, create_age_nodes(self.family.t_end).count, OUTPUT_NAMES.len()));
        for (output, (layer, trunk)) in self.heads.iter().enumerate() {
            let values = layer.forward(hidden.view()).dot(trunk);
            let [min, max] = OUTPUT_BOUNDS[output];
            curves.slice_mut(s![.., .., output]).zip_mut_with(&values, |c, value| *c = value.clamp(min, max));
        }
        curves
    }
}
