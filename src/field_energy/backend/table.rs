//! The table of a model over T: its trunk, as cubic splines in t. The branch runs once for each T.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use super::FieldEnergyBackend;
use crate::Result;
use crate::field_energy::Case;
use crate::network::table::{check_error, check_value_count, get_network, get_node_counts};
use crate::network::{Head, ModelFile, Net, Network, TemperatureFamily, output};
use crate::numerics::spline::{self, Nodes};
use crate::numerics::vectorised;
use crate::plasma::max_or_nan;

/// Times in one group: a vector of doubles.
const GROUP_SIZE: usize = 8;
/// The number of coefficients that one group may use: those of two intervals.
const STENCIL_WIDTH: usize = 5;
/// Groups whose weights stay in the L1 cache.
const MAX_GROUP_COUNT: usize = 64;
/// Curves whose coefficients are held at once.
const MAX_CURVE_COUNT: usize = 256;
/// Its multiples form a low-discrepancy sequence of test times.
const INVERSE_GOLDEN_RATIO: f64 = 0.618_033_988_75;

/// The compiled form of a model over T.
pub struct CurveTable {
    pub branch: Net,
    pub head: Head,
    pub nodes: Nodes,
    /// By term and coefficient, with a last column of zeros.
    pub trunk: Array2<f32>,
}

/// Consecutive times that share their spline coefficients.
#[derive(Clone, Copy)]
struct TimeGroup {
    first: usize,
    len: usize,
    weights: [[f32; GROUP_SIZE]; STENCIL_WIDTH],
}

pub fn open(
    file: &ModelFile,
    family: &TemperatureFamily,
    _device: usize,
) -> Result<Box<dyn FieldEnergyBackend>> {
    Ok(Box::new(CurveTable::new(file, family)?))
}

impl FieldEnergyBackend for CurveTable {
    fn predict(&self, cases: &[Case], times: &[f64], out: ArrayViewMut2<f64>) -> Result<()> {
        let inputs = Array2::from_shape_fn((cases.len(), 1), |(index, _)| cases[index].temperature as f32);
        self.interpolate_curves(inputs.view(), times, out);
        Ok(())
    }
}

impl CurveTable {
    /// Builds the table and checks it against the network.
    pub fn new(file: &ModelFile, family: &TemperatureFamily) -> Result<Self> {
        let network = get_network(file)?;
        let [node_count] = get_node_counts(&file.metadata.table_nodes, output::FIELD_ENERGY)?;
        let table = Self::new_unchecked(network, family, node_count)?;
        check_error(output::FIELD_ENERGY, table.measure_error(network, family))?;
        Ok(table)
    }

    /// Builds a table of `count` nodes, whatever its error.
    pub fn new_unchecked(network: &Network, family: &TemperatureFamily, count: usize) -> Result<Self> {
        let head = network.get_head(output::FIELD_ENERGY)?.clone();
        let max_width = network.trunk.output_count().max(head.trunk.output_count());
        check_value_count(output::FIELD_ENERGY, count as f64 * max_width as f64)?;
        let nodes = Nodes::from_range(0.0, family.t_end, count);
        let times = Array2::from_shape_fn((count, 1), |(node, _)| nodes.get_coordinate(node as f64) as f32);
        let tau = head.trunk.forward(network.trunk.forward(times.view()).view());
        let mut trunk = Array2::zeros((tau.ncols(), count + 3));
        trunk.slice_mut(s![.., ..-1]).assign(&spline::fit_coefficients(tau.view(), Axis(0)).t());
        Ok(Self { branch: network.branch.clone(), head, nodes, trunk })
    }

    /// The maximum difference from the network, relative to the maximum W.
    pub fn measure_error(&self, network: &Network, family: &TemperatureFamily) -> f64 {
        let [min, max] = family.temperature;
        let inputs = Array2::from_shape_fn((5, 1), |(i, _)| (min + (max - min) * i as f64 / 4.0) as f32);
        let times = Array2::from_shape_fn((256, 1), |(j, _)| {
            (family.t_end * (j as f64 * INVERSE_GOLDEN_RATIO).fract()) as f32
        });
        // Where the network is negative the table gives 0, as W is a square.
        let expected = network.evaluate_grid(&self.head, inputs.view(), times.view());
        let expected = expected.mapv(|w| if w < 0.0 { 0.0 } else { f64::from(w) });
        let mut actual = Array2::zeros(expected.dim());
        self.interpolate_curves(
            inputs.view(),
            &times.iter().map(|&t| t.into()).collect::<Vec<_>>(),
            actual.view_mut(),
        );
        let compute_max_norm = |values: &Array2<f64>| max_or_nan(values.iter().map(|x| x.abs()));
        compute_max_norm(&(actual - &expected)) / compute_max_norm(&expected).max(1e-300)
    }

    /// W for each row of `inputs` at each of `times`, into contiguous rows of `out`.
    fn interpolate_curves(&self, inputs: ArrayView2<f32>, times: &[f64], mut out: ArrayViewMut2<f64>) {
        for (inputs, mut out) in inputs
            .axis_chunks_iter(Axis(0), MAX_CURVE_COUNT)
            .zip(out.axis_chunks_iter_mut(Axis(0), MAX_CURVE_COUNT))
        {
            let coefficients = self.head.branch.forward(self.branch.forward(inputs).view()).dot(&self.trunk);
            let coefficients = coefficients.as_standard_layout();
            let mut groups = Vec::with_capacity(MAX_GROUP_COUNT);
            let mut start = 0;
            while start < times.len() {
                let count = vectorised!(self.group_times(&times[start..], &mut groups));
                for (c, mut out) in coefficients.outer_iter().zip(out.outer_iter_mut()) {
                    let (c, out) = c.to_slice().zip(out.as_slice_mut()).expect("rows are contiguous");
                    vectorised!(evaluate_curve(&groups, c, &mut out[start..start + count]));
                }
                start += count;
            }
        }
    }

    /// Replaces `groups` by those of the first times, and returns the number of times in them.
    #[inline(always)]
    fn group_times(&self, times: &[f64], groups: &mut Vec<TimeGroup>) -> usize {
        groups.clear();
        for (count, &t) in times.iter().enumerate() {
            let (first, u) = self.nodes.locate_interval(t);
            let first = first as usize;
            if !groups.last().is_some_and(|g: &TimeGroup| {
                g.len < GROUP_SIZE && first.wrapping_sub(g.first) <= STENCIL_WIDTH - 4
            }) {
                if groups.len() == MAX_GROUP_COUNT {
                    return count;
                }
                groups.push(TimeGroup { first, len: 0, weights: [[0.0; GROUP_SIZE]; STENCIL_WIDTH] });
            }
            let group = groups.last_mut().expect("a group exists or was just pushed");
            for (row, weight) in
                group.weights[first - group.first..].iter_mut().zip(spline::compute_weights(u))
            {
                row[group.len] = weight;
            }
            group.len += 1;
        }
        times.len()
    }
}

/// Evaluates one curve from its spline `coefficients`, at the times of `groups`.
#[inline(always)]
fn evaluate_curve(groups: &[TimeGroup], coefficients: &[f32], out: &mut [f64]) {
    let mut start = 0;
    for group in groups {
        let mut sums = [0f32; GROUP_SIZE];
        for (weights, c) in group.weights.iter().zip(&coefficients[group.first..group.first + STENCIL_WIDTH])
        {
            for lane in 0..GROUP_SIZE {
                sums[lane] = weights[lane].mul_add(*c, sums[lane]);
            }
        }
        let mut values = [0.0; GROUP_SIZE];
        for lane in 0..GROUP_SIZE {
            values[lane] = f64::from(if sums[lane] > 0.0 { sums[lane] } else { 0.0 });
        }
        // A whole vector is faster to store, and the next group overwrites the unused lanes.
        match out[start..].first_chunk_mut() {
            Some(chunk) => *chunk = values,
            None => out[start..start + group.len].copy_from_slice(&values[..group.len]),
        }
        start += group.len;
    }
}
