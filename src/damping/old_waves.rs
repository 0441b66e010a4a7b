//! Waves older than a model's last trained age.
//!
//! The built-in `old-waves` model gives ln U over q = γ_L/√A, A and the bounce phase τ = √A ω_p t.
//! In those variables its runs cover arbitrarily small amplitudes and large ages.

use fearless_simd::Simd;

use super::evaluator::Decay;
use crate::network::table::axis::{Axis, NodeDensity, UNIFORM_DENSITY};
use crate::network::table::integral::IntegralTable;
use crate::network::table::stencil::{Points, Workspace};
use crate::network::table::{OutputTable, get_network};
use crate::network::{Family, ModelFile, OldWaveFamily, WaveFamily, output};
use crate::numerics::elementary::{clamp, max, min, smoothstep};
use crate::numerics::storage::{AlignedBytes, ArrayReader, include_tables};
use crate::{Error, Result};

// The five blend constants are calibrated, not fitted by code. `old_wave_energy_matches_kinetic_runs` in
// `tests/accuracy` checks them against long kinetic runs.

/// The wave model's final shift of γ is extrapolated over about this duration, in 1/ω_p.
pub const EXTRAPOLATION_DURATION: f64 = 6.0;
/// The duration of the blend from the wave model to the old-wave model, in 1/ω_p.
pub const BLEND_DURATION: f64 = 12.0;
/// The bounce phases between which the old-wave model replaces linear theory.
pub const TRAPPING_ONSET_PHASES: [f64; 2] = [0.4, 2.0];
/// The width of the interval, at the top of the range of q, from persistent trapping to full damping.
pub const TRAPPING_THRESHOLD_WIDTH: f64 = 0.1;
/// The width of the interval, at the end of the range of τ, over which ln U saturates.
pub const SATURATION_PHASE_WIDTH: f64 = 6.0;
/// The node counts and densities along √q, √A and τ. `table_matches_network` checks them.
const NODE_COUNTS: [usize; 3] = [80, 46, 56];
const NODE_DENSITIES: [NodeDensity; 3] = [[1, 1, 1, 2, 2, 3, 3], UNIFORM_DENSITY, UNIFORM_DENSITY];

pub const MODEL_NAME: &str = "old-waves";
static STORED_TABLE: &AlignedBytes<[u8]> = include_tables!("old-waves");

pub struct OldWaves {
    pub family: OldWaveFamily,
    /// ln(U/U0) over √q, √A and τ.
    pub table: IntegralTable,
    /// The wave model's maximum age, with its margin.
    pub t_end: f64,
    /// A travelling wave traps like a standing one of twice its amplitude.
    pub amplitude_factor: f64,
}

/// A smooth step of `(x − start)/width`, and its derivative in x.
#[inline(always)]
fn evaluate_ramp(x: f64, start: f64, width: f64) -> (f64, f64) {
    let u = clamp((x - start) * (1.0 / width), 0.0, 1.0);
    (smoothstep(u), (6.0 / width) * u * (1.0 - u))
}

/// A function of x ≥ 0 that starts with slope 1 and saturates at `limit`, and its derivative.
#[inline(always)]
fn evaluate_saturation(x: f64, limit: f64) -> (f64, f64) {
    let remainder = 1.0 - min(x * (1.0 / (3.0 * limit)), 1.0);
    (limit * (1.0 - remainder * remainder * remainder), remainder * remainder)
}

/// The family of the old-wave model in `file`, and the axes of its table.
fn read_layout(file: &ModelFile) -> Result<(OldWaveFamily, [Axis; 3])> {
    let Family::OldWave(family) = file.metadata.problem else {
        return Err(Error::Model(format!("the model `{}` is not an old-wave model", file.metadata.name)));
    };
    let ranges =
        [family.scaled_damping_rate.map(f64::sqrt), family.amplitude.map(f64::sqrt), [0.0, family.t_end]];
    Ok((family, std::array::from_fn(|axis| Axis::new(ranges[axis], NODE_COUNTS[axis], NODE_DENSITIES[axis]))))
}

/// Builds the table of the old-wave model in `file`.
pub fn fit_table(file: &ModelFile) -> Result<IntegralTable> {
    let network = get_network(file)?;
    Ok(IntegralTable::fit_head(network, network.get_head(output::LOG_ENERGY)?, read_layout(file)?.1))
}

impl OldWaves {
    /// For the wave model whose range, with its margin, is `padded_family`.
    pub fn new(padded_family: &WaveFamily) -> Result<Self> {
        let file = ModelFile::open(MODEL_NAME)?;
        let (family, axes) = read_layout(&file)?;
        let head = get_network(&file)?.get_head(output::LOG_ENERGY)?;
        let table = ArrayReader::open(STORED_TABLE, &file.checksum)
            .and_then(|mut reader| IntegralTable::read_arrays(&mut reader, head, axes))
            .map_or_else(|| fit_table(&file), Ok)?;
        Ok(Self {
            family,
            table,
            t_end: padded_family.t_end,
            amplitude_factor: 1.0 + padded_family.wave.get_drift_factor(),
        })
    }

    /// The amplitude of the standing wave with the same bounce frequency.
    #[inline(always)]
    pub fn compute_standing_amplitude(&self, amplitude: f64) -> f64 {
        min(amplitude * self.amplitude_factor, 1.0)
    }

    /// The decay at any ages, from the model's `shifts` at those ages, clamped to `t_end`.
    /// A cell with t ≤ `t_end` gets exactly the wave model's result.
    #[inline(always)]
    pub fn compute_decay<S: Simd, const N: usize>(
        &self,
        simd: S,
        damping_rate: &[f64; N],
        amplitude: &[f64; N],
        t: &[f64; N],
        shifts: &Decay<N>,
    ) -> Decay<N> {
        let [min_q, max_q] = self.family.scaled_damping_rate;
        let [min_root_a, max_root_a] = [self.family.amplitude[0].sqrt(), self.family.amplitude[1].sqrt()];
        let saturation_start = self.family.t_end - SATURATION_PHASE_WIDTH;
        let mut bounce_frequency = [0.0; N];
        let mut q = [0.0; N];
        let mut phase = [0.0; N];
        let mut phase_rate = [0.0; N];
        let mut root_q = [0.0; N];
        let mut root_a = [0.0; N];
        for cell in 0..N {
            bounce_frequency[cell] = self.compute_standing_amplitude(amplitude[cell]).sqrt();
            q[cell] = damping_rate[cell] / (bounce_frequency[cell] + 1e-150);
            root_q[cell] = (clamp(q[cell], min_q, max_q) as f32).sqrt();
            root_a[cell] = clamp(bounce_frequency[cell], min_root_a, max_root_a) as f32;
            let tau = bounce_frequency[cell] * t[cell];
            let (saturated_phase, slope) =
                evaluate_saturation(max(tau - saturation_start, 0.0), SATURATION_PHASE_WIDTH);
            (phase[cell], phase_rate[cell]) =
                (min(tau, saturation_start) + saturated_phase, slope * bounce_frequency[cell]);
        }
        let mut values = [0.0; N];
        let mut slopes = [0.0; N];
        let points = Points { branch: [&root_q, &root_a], t: &phase };
        let mut workspace = Workspace::ZERO;
        self.table.evaluate_with_rates(simd, points, &mut workspace, Some(&mut values), &mut slopes);

        let mut decay = *shifts;
        for cell in 0..N {
            let rate = damping_rate[cell];
            let t = t[cell];
            let (extrapolated_time, extrapolation_slope) =
                evaluate_saturation(max(t - self.t_end, 0.0), EXTRAPOLATION_DURATION);
            let extrapolated_log_energy =
                (shifts.log_energy[cell] - 2.0 * shifts.rate[cell] * extrapolated_time) - 2.0 * rate * t;
            let extrapolated_rate = shifts.rate[cell] * extrapolation_slope + rate;

            // Below `min_q`, the energy lost to trapping is proportional to q. A large-amplitude wave
            // also keeps the loss of its first bounce period, which does not vanish with q.
            let q_ratio = min(q[cell] * (1.0 / min_q), 1.0);
            let trapped_log_energy = q_ratio * min(f64::from(values[cell]), 0.0)
                + (1.0 - q_ratio) * min(shifts.log_energy[cell], 0.0);
            let trapped_rate =
                if values[cell] < 0.0 { q_ratio * f64::from(slopes[cell]) * phase_rate[cell] } else { 0.0 };

            let threshold_weight = smoothstep((max_q - q[cell]) * (1.0 / TRAPPING_THRESHOLD_WIDTH));
            let (age_weight, age_weight_slope) = evaluate_ramp(t, self.t_end, BLEND_DURATION);
            let (onset_weight, onset_weight_slope) = evaluate_ramp(
                bounce_frequency[cell] * t,
                TRAPPING_ONSET_PHASES[0],
                TRAPPING_ONSET_PHASES[1] - TRAPPING_ONSET_PHASES[0],
            );
            let weight = threshold_weight * age_weight * onset_weight;
            let weight_slope = threshold_weight
                * (age_weight_slope * onset_weight
                    + age_weight * onset_weight_slope * bounce_frequency[cell]);
            decay.old_wave_weight[cell] = weight;
            decay.log_energy[cell] = (1.0 - weight) * extrapolated_log_energy + weight * trapped_log_energy;
            decay.rate[cell] = (1.0 - weight) * extrapolated_rate + weight * trapped_rate
                - 0.5 * weight_slope * (trapped_log_energy - extrapolated_log_energy);
        }
        decay
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn table_matches_network() {
        let network = ModelFile::open(MODEL_NAME).unwrap().network.unwrap();
        let Family::Wave(wave) = ModelFile::open("damping").unwrap().metadata.problem else { panic!() };
        let OldWaves { family, table, .. } = OldWaves::new(&wave).unwrap();
        let mut workspace = Workspace::ZERO;
        for point in 0..500 {
            let [u, v, w] = [0.819, 0.671, 0.55].map(|step| (f64::from(point) * step).fract());
            let interpolate = |[min, max]: [f64; 2], x: f64| min + (max - min) * x;
            let q = interpolate(family.scaled_damping_rate, u);
            let a = interpolate(family.amplitude, v);
            let tau = family.t_end * w;
            let mut actual = [0.0];
            fearless_simd::dispatch!(fearless_simd::Level::new(), simd => table.evaluate(simd, Points { branch: [&[q.sqrt() as f32], &[a.sqrt() as f32]], t: &[tau] }, &mut workspace, &mut actual));
            let expected = network.evaluate_pairs(
                &network.heads[0],
                array![[q as f32, a as f32]].view(),
                array![[tau as f32]].view(),
            );
            assert!(
                (actual[0] - expected[0]).abs() < 0.02,
                "q = {q}, A = {a}, τ = {tau}: {actual:?} {expected}"
            );
        }
    }
}
