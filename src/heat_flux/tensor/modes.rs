//! The exact step of each Fourier mode, for four modes at a time.
//!
//! Let n be the direction of k (or of the guide field), e₁ and e₂ an orthonormal basis normal to it, and
//! v = T̄n/(nᵀT̄n). In the basis (v, e₁, e₂), θ splits into the same ∥∥, ∥⊥ and ⊥⊥ parts as it would after
//! whitening by T̄^(−1/2), and the basis is continuous in T̄. Each component drives its own chain.
//!
//! A chain is held as four complex amplitudes zⱼ, with h₀ = Σ Re(rⱼ zⱼ). Adding one real number to every zⱼ
//! changes only h₀, which the host holds. So the state has the seven numbers that remain when Re z₀ is 0.

use std::f64::consts::TAU;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use num_complex::Complex64;

use super::TensorOptions;
use super::poles::{DiagonalChain, POLE_COUNT, SERIES_DEGREE};
use super::symmetric::{COMPONENT_AXES, COMPONENT_COUNT, COMPONENT_INDICES, Tensor};
use super::totals::{ModePowers, TensorStep};
use crate::Result;
use crate::heat_flux::Boundary;
use crate::heat_flux::chain::{Chain, LEVEL_COUNT, LONGITUDINAL, PERPENDICULAR, SHEAR};
use crate::numerics::elementary::{max, sin_cos};
use crate::numerics::{prefetch, with_simd};

pub const CHAINS: [&Chain; 3] = [&LONGITUDINAL, &SHEAR, &PERPENDICULAR];
/// The components in the basis (v, e₁, e₂) that each chain steps.
const CHAIN_COMPONENTS: [std::ops::Range<usize>; 3] = [0..1, 1..3, 3..6];
/// The number of modes in a group, one for each SIMD lane.
pub const GROUP_LEN: usize = 4;
/// The number of state values of a group: (component, real and imaginary part of θ, amplitude, mode).
pub const GROUP_STATE_LEN: usize = COMPONENT_COUNT * 2 * (LEVEL_COUNT - 1) * GROUP_LEN;
/// The τ beyond which every chain has decayed to zero.
const MAX_PHASE: f64 = 1e4;
/// The τ below which a mode counts as undamped in [`ModePowers`], which divides by τ².
const MIN_PHASE: f64 = 1e-100;
/// The number of groups whose [`Rates`] are computed together, so that their long dependency chains overlap.
const BLOCK_GROUP_COUNT: usize = 16;
const BLOCK_LEN: usize = BLOCK_GROUP_COUNT * GROUP_LEN;

type Lanes = [f64; GROUP_LEN];
type BlockLanes = [Lanes; BLOCK_GROUP_COUNT];
type Vector<S> = [f64x4<S>; 3];
/// The real and imaginary parts of a group's six fields.
type Fields<S> = [Tensor<f64x4<S>>; 2];
type ChainState = [[Lanes; LEVEL_COUNT - 1]; 2];

/// Where a mode is in the spectra, and its indices on x, y and z, each from 0 to the axis's period.
#[derive(Clone, Copy)]
pub struct Mode {
    pub offset: usize,
    pub indices: [usize; 3],
}

/// What the step of each mode in a block takes from its indices.
#[repr(align(64))]
struct Rates {
    /// k at first, and then the unit vector n.
    directions: [BlockLanes; 3],
    /// τ = |k| s dt.
    phases: BlockLanes,
    /// exp(−i k·ū dt/2).
    half_advection: [BlockLanes; 2],
    /// The Δθ/θ of a Nyquist mode, and 0 for any other.
    relaxations: BlockLanes,
    /// The mode's factors on |Δθ|² in [`ModePowers`].
    power_weights: [BlockLanes; 2],
}

pub struct ModePropagator {
    chains: Box<[DiagonalChain; 3]>,
    /// The cell counts, mirror images included.
    periods: [usize; 3],
    wavenumber_steps: [f64; 3],
    /// The reciprocal of the product of `periods`.
    normalization: f64,
    guide_direction: Option<[f64; 3]>,
    /// A mode with a nonzero index on a wall's axis or on the fastest axis also stands for its mirror image.
    is_halved: [bool; 3],
}

#[inline(always)]
fn dot<S: Simd>(left: Vector<S>, right: Vector<S>) -> f64x4<S> {
    left[0].mul_add(right[0], left[1].mul_add(right[1], left[2] * right[2]))
}

#[inline(always)]
fn multiply_vector<S: Simd>(tensor: &Tensor<f64x4<S>>, vector: Vector<S>) -> Vector<S> {
    let mut product = vector;
    for row in 0..3 {
        let [x, y, z] = COMPONENT_INDICES[row];
        product[row] = dot([tensor[x], tensor[y], tensor[z]], vector);
    }
    product
}

#[inline(always)]
fn scale_vector<S: Simd>([x, y, z]: Vector<S>, factor: f64x4<S>) -> Vector<S> {
    [x * factor, y * factor, z * factor]
}

#[inline(always)]
fn load_vector<S: Simd, const N: usize>(simd: S, values: &[BlockLanes; N], group: usize) -> [f64x4<S>; N] {
    let mut vector = [f64x4::splat(simd, 0.0); N];
    for index in 0..N {
        vector[index] = f64x4::load_array(simd, values[index][group]);
    }
    vector
}

/// Whether `modes` is a whole group with consecutive offsets. Offsets always increase.
#[inline(always)]
fn is_contiguous(modes: &[Mode]) -> bool {
    matches!(modes, [first, _, _, last] if last.offset == first.offset + GROUP_LEN - 1)
}

/// Reads the fields of a group's `modes`. Any further lanes are zero.
#[inline(always)]
fn load_fields<S: Simd>(
    simd: S,
    modes: &[Mode],
    spectra: &[Complex64],
    component_stride: usize,
) -> Fields<S> {
    let mut fields = [[f64x4::splat(simd, 0.0); COMPONENT_COUNT]; 2];
    let is_contiguous = is_contiguous(modes);
    for component in 0..COMPONENT_COUNT {
        let spectrum = &spectra[component * component_stride..];
        prefetch(spectrum.as_ptr().wrapping_add(modes[0].offset + 2 * GROUP_LEN));
        let mut gathered;
        let values = if is_contiguous {
            &spectrum[modes[0].offset..][..GROUP_LEN]
        } else {
            gathered = [Complex64::ZERO; GROUP_LEN];
            gathered.iter_mut().zip(modes).for_each(|(value, mode)| *value = spectrum[mode.offset]);
            &gathered
        };
        let low = f64x4::load_array(simd, [values[0].re, values[0].im, values[1].re, values[1].im]);
        let high = f64x4::load_array(simd, [values[2].re, values[2].im, values[3].re, values[3].im]);
        (fields[0][component], fields[1][component]) = low.deinterleave(high);
    }
    fields
}

#[inline(always)]
fn store_fields<S: Simd>(
    fields: &Fields<S>,
    modes: &[Mode],
    spectra: &mut [Complex64],
    component_stride: usize,
) {
    let is_contiguous = is_contiguous(modes);
    for component in 0..COMPONENT_COUNT {
        let spectrum = &mut spectra[component * component_stride..];
        let (low, high) = fields[0][component].interleave(fields[1][component]);
        let parts = [low.to_array(), high.to_array()];
        let parts = parts.as_flattened().as_chunks::<2>().0;
        if is_contiguous {
            for (value, &[re, im]) in spectrum[modes[0].offset..][..GROUP_LEN].iter_mut().zip(parts) {
                *value = Complex64::new(re, im);
            }
        } else {
            for (mode, &[re, im]) in modes.iter().zip(parts) {
                spectrum[mode.offset] = Complex64::new(re, im);
            }
        }
    }
}

/// M X Mᵀ, for the matrix M with the given rows.
#[inline(always)]
fn transform_tensor<S: Simd>(rows: &[Vector<S>; 3], tensor: &Tensor<f64x4<S>>) -> Tensor<f64x4<S>> {
    let products = [
        multiply_vector(tensor, rows[0]),
        multiply_vector(tensor, rows[1]),
        multiply_vector(tensor, rows[2]),
    ];
    let mut result = *tensor;
    for component in 0..COMPONENT_COUNT {
        let (row, column) = COMPONENT_AXES[component];
        result[component] = dot(rows[row], products[column]);
    }
    result
}

/// The complex product.
#[inline(always)]
fn multiply<S: Simd>([re, im]: [f64x4<S>; 2], [cos, sin]: [f64x4<S>; 2]) -> [f64x4<S>; 2] {
    [re.mul_add(cos, -(im * sin)), re.mul_add(sin, im * cos)]
}

/// The basis of a group's modes.
struct Frame<S: Simd> {
    /// The rows that take a tensor from x, y, z to (v, e₁, e₂).
    to_local: [Vector<S>; 3],
    to_global: [Vector<S>; 3],
}

impl<S: Simd> Frame<S> {
    #[inline(always)]
    fn new(simd: S, direction: Vector<S>, temperature: &Tensor<f64x4<S>>) -> Self {
        // The branchless orthonormal basis of Duff and others (2017).
        let [x, y, z] = direction;
        let one = f64x4::splat(simd, 1.0);
        let sign = one.copysign(z);
        let factor = -one / (sign + z);
        let product = x * y * factor;
        let first = [one + sign * x * x * factor, sign * product, -(sign * x)];
        let second = [product, sign + y * y * factor, -y];
        let image = multiply_vector(temperature, direction);
        let inverse = one / dot(direction, image).max(f64::MIN_POSITIVE);
        let parallel = [image[0] * inverse, image[1] * inverse, image[2] * inverse];
        let overlaps = [dot(first, parallel), dot(second, parallel)];
        let mut frame = Self { to_local: [direction; 3], to_global: [direction; 3] };
        for axis in 0..3 {
            frame.to_local[1][axis] = first[axis] - overlaps[0] * direction[axis];
            frame.to_local[2][axis] = second[axis] - overlaps[1] * direction[axis];
            frame.to_global[axis] = [parallel[axis], first[axis], second[axis]];
        }
        frame
    }
}

/// exp(λⱼ τ) − 1, by scaling and squaring. `max_phase` is the largest τ in `phase`.
#[inline(always)]
fn compute_increments<S: Simd>(
    chain: &DiagonalChain,
    phase: f64x4<S>,
    max_phase: f64,
) -> [[f64x4<S>; 2]; POLE_COUNT] {
    let squaring_count = u32::BITS - ((max_phase / chain.max_series_phase) as u32).leading_zeros();
    let phase = phase * (1.0 / f64::from(1u32 << squaring_count));
    let mut increments = [[phase; 2]; POLE_COUNT];
    for pole in 0..POLE_COUNT {
        increments[pole] = chain.series[SERIES_DEGREE - 1][pole].load(phase.simd);
    }
    for coefficients in chain.series[..SERIES_DEGREE - 1].iter().rev() {
        for ([re, im], coefficient) in increments.iter_mut().zip(coefficients) {
            let coefficient = coefficient.load(phase.simd);
            (*re, *im) = (re.mul_add(phase, coefficient[0]), im.mul_add(phase, coefficient[1]));
        }
    }
    for [re, im] in &mut increments {
        (*re, *im) = (*re * phase, *im * phase);
    }
    for _ in 0..squaring_count {
        for [re, im] in &mut increments {
            // (1 + z)² − 1 = z (z + 2).
            let sum = *re + 2.0;
            (*re, *im) = (re.mul_sub(sum, *im * *im), *im * (sum + *re));
        }
    }
    increments
}

/// One chain's step for a group's modes.
struct ChainStep<S: Simd> {
    /// exp(λⱼ τ).
    factors: [[f64x4<S>; 2]; POLE_COUNT],
    /// rⱼ (exp(λⱼ τ) − 1) − d rⱼ, whose product with z is the tail's contribution to Δh₀.
    tail_response: [[f64x4<S>; 2]; POLE_COUNT],
    /// d, the Δh₀ for h₀ = 1 and no tail.
    self_response: f64x4<S>,
    /// The chain starts from h₀ = θ + feedback Δθ. Any feedback of at least (max g − 1)/2 makes a step of
    /// any length passive, although a cell's θ really changes by g Δθ.
    feedback: f64x4<S>,
    /// 1/(1 − feedback d).
    feedback_gain: f64x4<S>,
}

impl<S: Simd> ChainStep<S> {
    #[inline(always)]
    fn new(simd: S, chain: &DiagonalChain, increments: [[f64x4<S>; 2]; POLE_COUNT], max_gain: f64) -> Self {
        let one = f64x4::splat(simd, 1.0);
        let mut factors = increments;
        let mut tail_response = increments;
        let mut self_response = f64x4::splat(simd, 0.0);
        for pole in 0..POLE_COUNT {
            let residue = chain.residues[pole].load(simd);
            tail_response[pole] = multiply(increments[pole], residue);
            factors[pole][0] += one;
            self_response += tail_response[pole][0];
        }
        for pole in 0..POLE_COUNT {
            let residue = chain.residues[pole].load(simd);
            tail_response[pole][0] = residue[0].mul_add(-self_response, tail_response[pole][0]);
            tail_response[pole][1] = residue[1].mul_add(-self_response, tail_response[pole][1]);
        }
        // It rises to max g − 1 for a long step, so that the hottest cell does not overshoot T̄.
        let feedback = (one + (-self_response).min(1.0)) * (0.5 * (max_gain - 1.0));
        Self {
            factors,
            tail_response,
            self_response,
            feedback,
            feedback_gain: one / (one - feedback * self_response),
        }
    }

    /// Steps one real chain with Re z₀ = 0 in place, and returns Δθ.
    #[inline(always)]
    fn advance_chain(
        &self,
        chain: &DiagonalChain,
        field: f64x4<S>,
        amplitudes: &mut [[f64x4<S>; 2]; POLE_COUNT],
    ) -> f64x4<S> {
        let mut change = self.self_response * field;
        let mut shift = field;
        // The imaginary parts have their own sums, which shortens the dependency chains.
        let mut imaginary_change = f64x4::splat(field.simd, 0.0);
        let mut imaginary_shift = imaginary_change;
        for pole in 0..POLE_COUNT {
            let [re, im] = amplitudes[pole];
            let residue = chain.residues[pole].load(field.simd);
            if pole > 0 {
                change = re.mul_add(self.tail_response[pole][0], change);
                shift = re.mul_add(-residue[0], shift);
            }
            imaginary_change = im.mul_add(self.tail_response[pole][1], imaginary_change);
            imaginary_shift = im.mul_add(residue[1], imaginary_shift);
        }
        change = (change - imaginary_change) * self.feedback_gain;
        shift = self.feedback.mul_add(change, shift + imaginary_shift);
        for pole in 0..POLE_COUNT {
            amplitudes[pole] =
                multiply([amplitudes[pole][0] + shift, amplitudes[pole][1]], self.factors[pole]);
        }
        change
    }
}

impl ModePropagator {
    pub fn new(options: &TensorOptions) -> Result<Self> {
        let has_wall = options.boundaries.map(|boundary| boundary == Boundary::Wall);
        let image_counts = has_wall.map(|has_wall| 1 + usize::from(has_wall));
        let last_axis = options.get_axis_order().into_iter().rfind(|&axis| options.shape[axis] > 1);
        let periods = [0, 1, 2].map(|axis| options.shape[axis] * image_counts[axis]);
        Ok(Self {
            chains: Box::new([
                DiagonalChain::new(CHAINS[0])?,
                DiagonalChain::new(CHAINS[1])?,
                DiagonalChain::new(CHAINS[2])?,
            ]),
            periods,
            normalization: 1.0 / periods.iter().map(|&period| period as f64).product::<f64>(),
            wavenumber_steps: [0, 1, 2].map(|axis| TAU / (options.lengths[axis] * image_counts[axis] as f64)),
            guide_direction: options.compute_guide_direction(),
            is_halved: [0, 1, 2].map(|axis| has_wall[axis] || Some(axis) == last_axis),
        })
    }

    /// Steps `state`, and replaces θ in `spectra` by Δθ over the cell count, ready for an inverse FFT that is
    /// not normalised. `get_next_mode` is called `mode_count` times.
    #[inline(always)]
    pub fn advance_modes(
        &self,
        step: &TensorStep,
        mode_count: usize,
        mut get_next_mode: impl FnMut() -> Mode,
        spectra: &mut [Complex64],
        component_stride: usize,
        state: &mut [f64],
    ) -> ModePowers {
        let mut powers = [0.0; 2];
        let mut modes = [Mode { offset: 0, indices: [0; 3] }; BLOCK_LEN];
        for (block, states) in state.as_chunks_mut().0.chunks_mut(BLOCK_GROUP_COUNT).enumerate() {
            let modes = &mut modes[..BLOCK_LEN.min(mode_count - block * BLOCK_LEN)];
            modes.fill_with(&mut get_next_mode);
            let sums = self.advance_block(step, modes, spectra, component_stride, states);
            powers = [0, 1].map(|index| powers[index] + sums[index]);
        }
        powers
    }

    #[inline(never)]
    fn advance_block(
        &self,
        step: &TensorStep,
        modes: &[Mode],
        spectra: &mut [Complex64],
        component_stride: usize,
        states: &mut [[f64; GROUP_STATE_LEN]],
    ) -> ModePowers {
        with_simd!(|simd| {
            let zero = f64x4::splat(simd, 0.0);
            let mut temperature = [zero; COMPONENT_COUNT];
            for component in 0..COMPONENT_COUNT {
                temperature[component] = f64x4::splat(simd, step.temperature[component]);
            }
            let rates = self.compute_rates(simd, step, &temperature, modes);
            let mut powers = [zero; 2];
            for (group, (modes, state)) in modes.chunks(GROUP_LEN).zip(states).enumerate() {
                let mut fields = load_fields(simd, modes, spectra, component_stride);
                let states = state.as_chunks_mut().0.as_chunks_mut().0.as_chunks_mut().0;
                let power = self.advance_group(step, &temperature, &rates, group, &mut fields, states);
                for index in 0..2 {
                    powers[index] += power * f64x4::load_array(simd, rates.power_weights[index][group]);
                }
                store_fields(&fields, modes, spectra, component_stride);
            }
            [powers[0].to_array().iter().sum(), powers[1].to_array().iter().sum()]
        })
    }

    /// |k| s, with the square averaged over both signs of each Nyquist wavenumber.
    #[cold]
    fn compute_nyquist_rate(&self, step: &TensorStep, mode: &Mode, wavevector: [f64; 3]) -> f64 {
        let is_nyquist = [0, 1, 2].map(|axis| 2 * mode.indices[axis] == self.periods[axis]);
        let mut squared_rate = 0.0;
        let mut squared_speed = if self.guide_direction.is_some() { 0.0 } else { 1.0 };
        for row in 0..3 {
            for column in 0..3 {
                let mut metric = step.temperature[COMPONENT_INDICES[row][column]];
                if let Some(direction) = self.guide_direction {
                    squared_speed += direction[row] * metric * direction[column];
                    metric = direction[row] * direction[column];
                }
                if row == column || !(is_nyquist[row] || is_nyquist[column]) {
                    squared_rate += wavevector[row] * metric * wavevector[column];
                }
            }
        }
        (squared_rate * squared_speed).max(0.0).sqrt()
    }

    #[inline(always)]
    fn compute_rates<S: Simd>(
        &self,
        simd: S,
        step: &TensorStep,
        temperature: &Tensor<f64x4<S>>,
        modes: &[Mode],
    ) -> Rates {
        let zeros = [[0.0; GROUP_LEN]; BLOCK_GROUP_COUNT];
        let mut rates = Rates {
            directions: [zeros; 3],
            phases: zeros,
            half_advection: [zeros; 2],
            relaxations: zeros,
            power_weights: [zeros; 2],
        };
        // The sign of a Nyquist wavenumber is undefined, so such a mode has no direction. Its chains get k = 0,
        // and θ relaxes at the rate |k| s instead.
        let mut nyquist_phases = zeros;
        for (lane, mode) in modes.iter().enumerate().take(BLOCK_LEN) {
            let mut is_nyquist = false;
            let mut multiplicity = 1;
            let mut wavevector = [0.0; 3];
            for axis in 0..3 {
                let index = mode.indices[axis] as i64;
                let period = self.periods[axis] as i64;
                is_nyquist |= 2 * index == period;
                wavevector[axis] = self.wavenumber_steps[axis]
                    * (if 2 * index > period { index - period } else { index }) as f64;
                multiplicity <<= u32::from(self.is_halved[axis] & (index > 0));
            }
            rates.power_weights[0].as_flattened_mut()[lane] = f64::from(multiplicity);
            if is_nyquist {
                let phase = self.compute_nyquist_rate(step, mode, wavevector) * step.dt;
                nyquist_phases.as_flattened_mut()[lane] = phase;
                rates.relaxations.as_flattened_mut()[lane] = (-phase).exp_m1() / step.max_gain;
            } else {
                (0..3).for_each(|axis| rates.directions[axis].as_flattened_mut()[lane] = wavevector[axis]);
            }
        }
        let zero = f64x4::splat(simd, 0.0);
        let one = f64x4::splat(simd, 1.0);
        let velocity = [one * step.velocity[0], one * step.velocity[1], one * step.velocity[2]];
        let group_count = modes.len().div_ceil(GROUP_LEN).min(BLOCK_GROUP_COUNT);
        let mut angles = zeros;
        for group in 0..group_count {
            let wavevector = load_vector(simd, &rates.directions, group);
            let (direction, effective_wavevector) = if let Some([x, y, z]) = self.guide_direction {
                let direction = [one * x, one * y, one * z];
                (direction, scale_vector(direction, dot(direction, wavevector)))
            } else {
                let wavenumber = dot(wavevector, wavevector).sqrt();
                // k = 0 gets the direction z.
                let is_zero = wavenumber.simd_eq(zero);
                let [x, y, z] = scale_vector(wavevector, one / is_zero.select(one, wavenumber));
                ([x, y, is_zero.select(one, z)], wavevector)
            };
            let squared_rate = dot(effective_wavevector, multiply_vector(temperature, effective_wavevector));
            let phase = (squared_rate.max(0.0).sqrt() * step.dt).min(MAX_PHASE);
            (0..3).for_each(|axis| rates.directions[axis][group] = direction[axis].to_array());
            rates.phases[group] = phase.to_array();
            angles[group] = (dot(wavevector, velocity) * (-0.5 * step.dt)).to_array();
        }
        for lane in 0..group_count * GROUP_LEN {
            let phase =
                max(rates.phases.as_flattened()[lane] + nyquist_phases.as_flattened()[lane], MIN_PHASE);
            rates.power_weights[1].as_flattened_mut()[lane] =
                rates.power_weights[0].as_flattened()[lane] / (phase * phase);
            // Normalising keeps the error of `sin_cos` from amplifying modes that a guide field leaves undamped.
            let (sin, cos) = sin_cos(angles.as_flattened()[lane]);
            let correction = (cos * cos + sin * sin).mul_add(-0.5, 1.5);
            rates.half_advection[0].as_flattened_mut()[lane] = cos * correction;
            rates.half_advection[1].as_flattened_mut()[lane] = sin * correction;
        }
        rates
    }

    /// Replaces θ in `fields` by the normalised Δθ, and returns |Δθ|².
    #[inline(always)]
    fn advance_group<S: Simd>(
        &self,
        step: &TensorStep,
        temperature: &Tensor<f64x4<S>>,
        rates: &Rates,
        group: usize,
        fields: &mut Fields<S>,
        states: &mut [ChainState],
    ) -> f64x4<S> {
        let simd = temperature[0].simd;
        let zero = f64x4::splat(simd, 0.0);
        let frame = Frame::new(simd, load_vector(simd, &rates.directions, group), temperature);
        let phase = f64x4::load_array(simd, rates.phases[group]);
        let max_phase = phase.reduce_max();
        // The mean flow advects the tail for dt/2 before and after the chain's step.
        let half_advection = load_vector(simd, &rates.half_advection, group);
        let advection = multiply(half_advection, half_advection);
        let input_factor = [half_advection[0] * self.normalization, half_advection[1] * -self.normalization];
        let mut local =
            [transform_tensor(&frame.to_local, &fields[0]), transform_tensor(&frame.to_local, &fields[1])];
        for (chain_index, chain) in self.chains.iter().enumerate() {
            let chain_step =
                ChainStep::new(simd, chain, compute_increments(chain, phase, max_phase), step.max_gain);
            for component in CHAIN_COMPONENTS[chain_index].clone() {
                let state = &mut states[component];
                for offset in (0..size_of::<ChainState>()).step_by(64) {
                    prefetch(state.as_ptr().wrapping_byte_add(8 * GROUP_STATE_LEN + offset));
                }
                let mut values = multiply([local[0][component], local[1][component]], input_factor);
                let mut amplitudes = [[[zero; 2]; POLE_COUNT]; 2];
                for part in 0..2 {
                    for level in 1..LEVEL_COUNT {
                        amplitudes[part][level / 2][level % 2] =
                            f64x4::load_array(simd, state[part][level - 1]);
                    }
                    values[part] = chain_step.advance_chain(chain, values[part], &mut amplitudes[part]);
                    for pole in 1..POLE_COUNT {
                        let gauge = amplitudes[part][0][0];
                        amplitudes[part][pole][0] -= gauge;
                    }
                }
                for level in 1..LEVEL_COUNT {
                    let [re, im] = multiply(
                        [amplitudes[0][level / 2][level % 2], amplitudes[1][level / 2][level % 2]],
                        advection,
                    );
                    state[0][level - 1] = re.to_array();
                    state[1][level - 1] = im.to_array();
                }
                [local[0][component], local[1][component]] = multiply(values, half_advection);
            }
        }
        let relaxation = f64x4::load_array(simd, rates.relaxations[group]) * self.normalization;
        let mut powers = [zero; 2];
        for part in 0..2 {
            let changes = transform_tensor(&frame.to_global, &local[part]);
            for component in 0..COMPONENT_COUNT {
                let change = relaxation.mul_add(fields[part][component], changes[component]);
                powers[part] = change.mul_add(change, powers[part]);
                fields[part][component] = change;
            }
        }
        powers[0] + powers[1]
    }
}
