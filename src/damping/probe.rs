//! Measures the error of a wave model's tables against its network.

use ndarray::{Array1, Array2};

use super::lookup::Lookup;
use super::tables::warp_branch_inputs;
use crate::Result;
use crate::error::require;
use crate::network::table::OutputTable;
use crate::network::table::stencil::{Points, Workspace};
use crate::network::{Network, WaveFamily};
use crate::numerics::with_simd;
use crate::plasma::{Root, max_or_nan};

/// The number of points in a probe.
const N: usize = 128;
/// The root of x⁴ = x + 1. Multiples of its inverse powers form a low-discrepancy sequence in a cube.
const SEQUENCE_BASE: f64 = 1.220_744_084_605_76;
/// The weight of an error in the margin, where results are flagged or blended out. It is 1 elsewhere.
const MARGIN_ERROR_WEIGHT: f32 = 0.4;

/// The network's outputs at quasi-random points of its range.
pub struct Probe {
    reference: Box<Lookup<N>>,
    /// U/U0, up to 1, which turns an error in ln U into one in U.
    energy_ratios: Array1<f32>,
    /// The weight of each point's error.
    weights: Array1<f32>,
}

/// The weight of a table's error at a point, which is 0 where the table is never read.
pub fn compute_error_weight(family: &WaveFamily, k: f64, amplitude: f64, t: f64) -> f32 {
    let is_in_trained_range = (family.wavenumber[0]..=family.wavenumber[1]).contains(&k)
        && amplitude <= family.get_amplitude_limit(k)
        && t <= family.t_end;
    let is_used = amplitude <= family.with_margin().get_amplitude_limit(k);
    if is_in_trained_range { 1.0 } else { MARGIN_ERROR_WEIGHT * f32::from(is_used) }
}

impl Probe {
    /// Probes of different `index` have different points.
    pub fn new(network: &Network, family: &WaveFamily, index: usize) -> Result<Self> {
        let padded_family = family.with_margin();
        let mut reference = Box::new(Lookup::ZERO);
        let mut points = [[0.0; 3]; N];
        for cell in 0..N {
            let [u, v, w] =
                [1, 2, 3].map(|power| (0.5 + (index * N + cell) as f64 / SEQUENCE_BASE.powi(power)).fract());
            // Chebyshev spacing: a table's error peaks at the edges of its range.
            let [u, v, w] = [u, v, w].map(|x| 0.5 - 0.5 * (std::f64::consts::PI * x).cos());
            let k = padded_family.wavenumber[0]
                * (padded_family.wavenumber[1] / padded_family.wavenumber[0]).powf(u);
            points[cell] = [k, padded_family.get_amplitude_limit(k) * v, padded_family.t_end * w];
            [reference.k[cell], reference.amplitude[cell], reference.single_t[cell]] =
                points[cell].map(|x| x as f32);
            reference.t[cell] = points[cell][2];
        }
        let branch = Array2::from_shape_fn((N, 2), |(cell, column)| points[cell][column] as f32);
        let trunk = Array2::from_shape_fn((N, 1), |(cell, _)| reference.single_t[cell]);
        let hidden = network.compute_hidden_layers(branch.view(), trunk.view());
        for (name, values) in reference.list_outputs() {
            let head = network.get_head(name)?;
            require!(
                head.gate.is_none_or(|gate| gate.column == 1),
                Model,
                "the gate of `{name}` is not on the amplitude"
            );
            head.evaluate_pairs(branch.view(), &hidden).assign_to(&mut values[..]);
        }
        let log_energy = |cell: usize| {
            f64::from(reference.log_energy_shift[cell])
                - 2.0 * Root::from_wavenumber(points[cell][0]).damping_rate * reference.t[cell]
        };
        let energy_ratios = Array1::from_shape_fn(N, |cell| log_energy(cell).min(0.0).exp() as f32);
        let weights = Array1::from_shape_fn(N, |cell| {
            let [k, amplitude, t] = points[cell];
            compute_error_weight(family, k, amplitude, t)
        });
        Ok(Self { reference, energy_ratios, weights })
    }

    /// The maximum error of the table of output `name`, relative to U0, W(0), ω_p or 1.
    pub fn measure_error(&self, name: &str, table: &impl OutputTable) -> f64 {
        let mut reference = self.reference.clone();
        let [root_k, root_a] = warp_branch_inputs(&reference);
        let mut values = [0.0; N];
        let mut workspace = Workspace::ZERO;
        let points = Points { branch: [&root_k, &root_a], t: &self.reference.t };
        let rates = with_simd!(|simd| {
            table.evaluate(simd, points, &mut workspace, &mut values);
            table.evaluate_rates(simd, points, &mut workspace)
        });
        let (_, expected) = reference
            .list_outputs()
            .into_iter()
            .find(|(output_name, _)| *output_name == name)
            .expect("a known output");
        let error = |cell: usize| {
            let value_error = (values[cell] - expected[cell]).abs();
            let errors = if let Some(rates) = &rates {
                [
                    value_error * self.energy_ratios[cell],
                    (rates[cell] - self.reference.damping_rate_shift[cell]).abs(),
                ]
            } else {
                [value_error; 2]
            };
            errors.map(|error| f64::from(self.weights[cell] * error))
        };
        max_or_nan((0..N).flat_map(error))
    }
}
