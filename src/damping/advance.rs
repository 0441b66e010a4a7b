//! One time step of any length, for hosts that do not resolve the wave.
//!
//! A cell's state gives its wave's age and initial amplitude. The step follows the query's
//! ln U from that age to the final one, and the energy that the wave loses is the heat. A cell
//! with an injected power is first integrated by [`Drive`], and then takes a step of length 0.

use fearless_simd::Simd;

use super::blocks::{BlockJob, Span};
use super::domain::{Domain, mask_invalid};
use super::drive::{CurvePoint, Drive, Wave};
use super::evaluator::{DampingEvaluator, Decay, MAX_TIME};
use super::flags::INJECTED;
use super::linear_wave::Plasma;
use super::lookup::{Lookup, RequestedOutputs};
use super::score::convert_to_score;
use crate::error::require;
use crate::numerics::elementary::{clamp, exp, max, min};
use crate::{Result, StepArrays, StepCells, WaveStates};

/// The maximum ln(U0/U) that a state stores. It keeps U0 finite for a fully damped wave.
pub const MAX_LOG_DECAY: f64 = 200.0;
/// Injection sets `INJECTED` only if the existing U exceeds this fraction of the injected energy.
pub const MIN_EXISTING_ENERGY_RATIO: f64 = 1e-3;
/// A negative energy density within this fraction of nT is a host's rounding error, and counts as 0.
pub const ROUNDING_TOLERANCE: f64 = 1e-12;

/// Below this U/U0 the kinetic score is scaled in proportion to U/U0.
pub const SCORE_FADE_ENERGY_RATIO: f64 = 1e-4;

/// Validates `time_step` and the array lengths, and returns `time_step` clamped to [`MAX_TIME`].
pub fn validate_step<M>(
    count: usize,
    time_step: f64,
    cells: &StepCells<M>,
    states: &WaveStates<M>,
    out: &StepArrays<M>,
) -> Result<f64> {
    let mut step = [time_step];
    let mut valid = [u64::MAX];
    Domain::TIME.sanitize_inputs(&mut step, &mut valid);
    require!(
        valid[0] != 0,
        Input,
        "the time step `time_step` must be finite and not negative, not {time_step}"
    );
    cells.expect_count(count)?;
    states.expect_count(count)?;
    out.expect_count(count)?;
    Ok(step[0].min(MAX_TIME))
}

/// A call of `advance` that has passed [`validate_step`].
pub struct Step<'a, 'b, 'c> {
    pub evaluator: &'a DampingEvaluator,
    pub time_step: f64,
    pub cells: &'a StepCells<'a>,
    pub states: &'a mut WaveStates<'b>,
    pub out: &'a mut StepArrays<'c>,
}

#[derive(Clone)]
pub struct Block<const N: usize> {
    plasma: Plasma<N>,
    /// At the step's end, and at its start.
    lookups: [Lookup<N>; 2],
    ages: [[f64; N]; 2],
    /// U, including `injected_energy`.
    energy: [f64; N],
    /// ln(U0/U).
    decay: [f64; N],
    amplitude: [f64; N],
    /// The age of the existing wave if energy was injected into it, and otherwise 0.
    disturbed_age: [f64; N],
    /// U at the step's start plus all that the step injects. It ends as U or as heat.
    total_energy: [f64; N],
    /// The cells whose integration under an injected power is unfinished.
    drives: [Option<Drive>; N],
    drive_count: usize,
}

impl<const N: usize> Block<N> {
    /// Sets the amplitude of the wave in `cell` from its `initial_energy` U0.
    #[inline(always)]
    fn set_amplitude(&mut self, evaluator: &DampingEvaluator, cell: usize, initial_energy: f64) {
        let field_energy =
            initial_energy / evaluator.compute_energy_to_field_ratio(self.plasma.frequency[cell]);
        self.amplitude[cell] = field_energy.sqrt() * self.plasma.wavenumber[cell]
            / (evaluator.field_scale * self.plasma.density[cell]);
    }

    /// Sets the amplitude and the ages in `cell` to those of `drive`'s proposed substep.
    #[inline(always)]
    fn propose_substep(&mut self, evaluator: &DampingEvaluator, cell: usize, drive: Drive) {
        let (initial_energy, [start, end]) = drive.get_lookup_point();
        self.set_amplitude(evaluator, cell, initial_energy);
        self.ages[0][cell] = min(end, MAX_TIME);
        self.ages[1][cell] = min(start, MAX_TIME);
        self.drives[cell] = Some(drive);
    }

    /// Replaces the step in `cell` by one of length 0 from `wave`, the result of its drive.
    #[inline(always)]
    fn complete_drive(&mut self, evaluator: &DampingEvaluator, cell: usize, wave: Wave) {
        let age = min(wave.age, MAX_TIME);
        self.set_amplitude(evaluator, cell, wave.compute_initial_energy());
        self.ages[0][cell] = age;
        self.ages[1][cell] = age;
        self.energy[cell] = wave.energy;
        self.decay[cell] = wave.decay;
        self.disturbed_age[cell] = max(self.disturbed_age[cell], age);
        self.drives[cell] = None;
        self.drive_count -= 1;
    }

    #[inline(always)]
    fn prepare_lookups(&mut self, evaluator: &DampingEvaluator) {
        for (ages, lookup) in self.ages.iter().zip(&mut self.lookups) {
            evaluator.prepare_lookup_inputs(&self.plasma.k, &self.amplitude, ages, lookup);
        }
    }

    /// The decay at the step's end and at its start, from the lookups' results.
    #[inline(always)]
    fn compute_decays<S: Simd>(&self, simd: S, evaluator: &DampingEvaluator) -> [Decay<N>; 2] {
        [
            evaluator.compute_decay(simd, &self.plasma, &self.amplitude, &self.ages[0], &self.lookups[0]),
            evaluator.compute_decay(simd, &self.plasma, &self.amplitude, &self.ages[1], &self.lookups[1]),
        ]
    }
}

impl BlockJob for Step<'_, '_, '_> {
    type Block<const N: usize> = Block<N>;

    #[inline(always)]
    fn create_block<const N: usize>() -> Block<N> {
        let zero = [0.0; N];
        let plasma = Plasma::ZERO;
        let lookups = [Lookup::ZERO; 2];
        Block {
            plasma,
            lookups,
            ages: [zero; 2],
            energy: zero,
            decay: zero,
            amplitude: zero,
            disturbed_age: zero,
            total_energy: zero,
            drives: [const { None }; N],
            drive_count: 0,
        }
    }

    #[inline(always)]
    fn get_requested_outputs(&self) -> Option<RequestedOutputs> {
        Some(RequestedOutputs {
            energy: true,
            linear_error: self.out.kinetic_score.is_some(),
            ..RequestedOutputs::default()
        })
    }

    #[inline(always)]
    fn get_lookups<const N: usize>(block: &mut Block<N>) -> &mut [Lookup<N>] {
        &mut block.lookups
    }

    #[inline(always)]
    fn prepare<const N: usize>(&self, span: Span, block: &mut Block<N>) {
        let Block { plasma, ages: [end, start], energy, decay, disturbed_age, total_energy, .. } = block;
        let evaluator = self.evaluator;
        let cells = self.cells;
        let states = &self.states;
        evaluator.read_plasma(span, [cells.density, cells.temperature, cells.wavenumber], plasma);
        let mut injected = [0.0; N];
        let mut power = [0.0; N];
        let fields = [
            (Some(states.energy.view()), Domain::ENERGY, &mut *energy),
            (Some(states.weighted_age.view()), Domain::TIME, &mut *start),
            (Some(states.weighted_decay.view()), Domain::TIME, &mut *decay),
            (cells.injected_energy, Domain::ENERGY, &mut injected),
        ];
        for (field, domain, block) in fields {
            span.read(field, block);
            domain.with_negatives().sanitize_inputs(block, &mut plasma.valid);
        }
        if cells.injected_power.is_some() {
            span.read(cells.injected_power, &mut power);
            Domain::ENERGY.with_negatives().sanitize_inputs(&mut power, &mut plasma.valid);
        }
        span.prefetch::<N>(cells.injected_energy);
        span.prefetch::<N>(cells.injected_power);
        let tolerance_scale = ROUNDING_TOLERANCE * evaluator.units.mass();
        for cell in 0..N {
            let tolerance = tolerance_scale * plasma.density[cell] * plasma.thermal_velocity[cell].powi(2);
            // Rounding errors in `weighted_age` grow with the ages that the host's steps produce.
            let age_scale = clamp(self.time_step * plasma.plasma_frequency[cell], 1.0, MAX_TIME);
            let driven_energy = power[cell] * self.time_step;
            let min_energy = min(min(energy[cell], decay[cell]), min(injected[cell], driven_energy));
            let is_valid = (min_energy >= -tolerance)
                & (start[cell] >= -tolerance * age_scale)
                & (driven_energy <= Domain::ENERGY.max);
            plasma.valid[cell] &= u64::from(is_valid).wrapping_neg();
            for field in [&mut *energy, &mut *start, &mut *decay, &mut injected, &mut power] {
                field[cell] = max(field[cell], 0.0);
            }
        }
        for cell in 0..N {
            let existing_energy = energy[cell];
            energy[cell] += injected[cell];
            total_energy[cell] = energy[cell] + power[cell] * self.time_step;
            plasma.valid[cell] &=
                u64::from((plasma.wavenumber[cell] > 0.0) | (total_energy[cell] == 0.0)).wrapping_neg();
            // Injected energy has no age and has not decayed, so it dilutes both.
            let inverse_energy = 1.0 / max(energy[cell], 1e-300);
            start[cell] = min(start[cell], MAX_TIME * energy[cell]) * inverse_energy;
            decay[cell] = min(decay[cell], MAX_LOG_DECAY * energy[cell]) * inverse_energy;
            end[cell] = min(start[cell] + self.time_step * plasma.plasma_frequency[cell], MAX_TIME);
            let is_disturbed =
                (injected[cell] > 0.0) & (existing_energy > MIN_EXISTING_ENERGY_RATIO * injected[cell]);
            disturbed_age[cell] =
                if is_disturbed { start[cell] * energy[cell] / max(existing_energy, 1e-300) } else { 0.0 };
        }
        for cell in 0..N {
            block.set_amplitude(evaluator, cell, block.energy[cell] * exp(block.decay[cell]));
        }
        if cells.injected_power.is_some() {
            for cell in 0..span.len {
                let plasma_frequency = block.plasma.plasma_frequency[cell];
                let duration = min(self.time_step * plasma_frequency, MAX_TIME);
                if power[cell] > 0.0 && duration > 0.0 && block.plasma.valid[cell] != 0 {
                    let wave = Wave {
                        energy: block.energy[cell],
                        age: block.ages[1][cell],
                        decay: block.decay[cell],
                    };
                    let drive = Drive::new(
                        wave,
                        power[cell] / plasma_frequency,
                        block.plasma.damping_rate[cell],
                        duration,
                    );
                    block.propose_substep(evaluator, cell, drive);
                    block.drive_count += 1;
                }
            }
        }
        block.prepare_lookups(evaluator);
    }

    #[inline(always)]
    fn is_iterating<const N: usize>(block: &Block<N>) -> bool {
        block.drive_count > 0
    }

    #[inline(always)]
    fn iterate<S: Simd, const N: usize>(&self, simd: S, block: &mut Block<N>) {
        let [end, start] = block.compute_decays(simd, self.evaluator);
        for cell in 0..N {
            let Some(mut drive) = block.drives[cell] else { continue };
            let get_point = |decay: &Decay<N>| CurvePoint {
                log_energy: decay.log_energy[cell],
                rate: decay.rate[cell],
                old_wave_weight: decay.old_wave_weight[cell],
            };
            if drive.try_substep(get_point(&start), get_point(&end)) {
                block.complete_drive(self.evaluator, cell, drive.wave);
            } else {
                block.propose_substep(self.evaluator, cell, drive);
            }
        }
        block.prepare_lookups(self.evaluator);
    }

    #[inline(always)]
    fn finish<S: Simd, const N: usize>(&mut self, simd: S, span: Span, block: &mut Block<N>) {
        let [end, start] = block.compute_decays(simd, self.evaluator);
        let Block { plasma, lookups, ages, energy, decay, amplitude, disturbed_age, total_energy, .. } =
            block;
        let evaluator = self.evaluator;
        let states = &mut *self.states;
        let out = &mut *self.out;
        let mut change = [0.0; N];
        for cell in 0..N {
            let curve_change = end.log_energy[cell] - start.log_energy[cell];
            // If γ_L has risen, a trapped wave must trap more resonant electrons. Its U relaxes to that
            // of a wave that always had this γ_L, no faster than the Landau rate.
            let log_excess = curve_change - decay[cell] - end.log_energy[cell];
            let linear_decay = 2.0 * plasma.damping_rate[cell] * (ages[0][cell] - ages[1][cell]);
            change[cell] = curve_change - end.old_wave_weight[cell] * max(min(log_excess, linear_decay), 0.0);
        }

        let mut fields = [&mut states.energy, &mut states.weighted_age, &mut states.weighted_decay];
        let mut state = [[0.0; N]; 3];
        let mut heat = [0.0; N];
        for (field, block) in fields.iter().zip(&mut state) {
            span.read(Some(field.view()), block);
        }
        for cell in 0..N {
            // U cannot exceed U0.
            let change = min(change[cell], decay[cell]);
            let final_energy = energy[cell] * exp(change);
            let new_state = [
                final_energy,
                final_energy * ages[0][cell],
                final_energy * min(decay[cell] - change, MAX_LOG_DECAY),
            ];
            let valid = plasma.valid[cell];
            for field in 0..3 {
                state[field][cell] = f64::from_bits(
                    (new_state[field].to_bits() & valid) | (state[field][cell].to_bits() & !valid),
                );
            }
            heat[cell] = mask_invalid(total_energy[cell] - final_energy, valid);
        }
        for (field, block) in fields.iter_mut().zip(&state) {
            span.write(Some(&mut **field), block);
        }
        span.write(out.heat.as_mut(), &heat);

        if out.kinetic_score.is_some() {
            let mut late_error = [0.0; N];
            if ages[0].iter().any(|&age| age > evaluator.padded_family.t_end) {
                for cell in 0..N {
                    late_error[cell] = evaluator.estimate_late_error(
                        plasma.damping_rate[cell],
                        ages[0][cell],
                        end.log_energy[cell],
                    );
                }
            }
            let mut score = [0.0; N];
            for cell in 0..N {
                // A fully damped wave needs no kinetic treatment.
                let fade_factor = min(exp(change[cell] - decay[cell]) * (1.0 / SCORE_FADE_ENERGY_RATIO), 1.0);
                let early_error =
                    evaluator.estimate_early_error(plasma.k[cell], lookups[0].linear_error[cell]);
                score[cell] = mask_invalid(
                    fade_factor * convert_to_score(max(early_error, late_error[cell])),
                    plasma.valid[cell],
                );
            }
            span.write(out.kinetic_score.as_mut(), &score);
        }
        if out.flags.is_some() {
            let mut flags = evaluator.compute_flags(plasma, amplitude, &ages[0]);
            if self.cells.injected_energy.is_some() || self.cells.injected_power.is_some() {
                for cell in 0..N {
                    let is_trapped =
                        evaluator.is_trapped(plasma.damping_rate[cell], amplitude[cell], disturbed_age[cell]);
                    flags[cell] |= INJECTED * u8::from(is_trapped & (plasma.valid[cell] != 0));
                }
            }
            span.write(out.flags.as_mut(), &flags);
        }
    }
}
