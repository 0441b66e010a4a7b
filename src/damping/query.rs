//! The damping query.

use fearless_simd::Simd;

use super::blocks::{BlockJob, Span};
use super::domain::{Domain, mask_invalid};
use super::evaluator::{DampingEvaluator, MAX_TIME};
use super::linear_wave::Plasma;
use super::lookup::{Lookup, RequestedOutputs};
use super::score::convert_to_score;
use super::waveform::WaveformInputs;
use crate::numerics::elementary::{exp, max, min};
use crate::plasma::compute_group_velocity;
use crate::{Cells, DampingArrays};

/// The maximum square root of a wave's energy density. Above it the heating rate could overflow.
pub const MAX_SQRT_ENERGY: f64 = 1e90;

/// A query whose arrays have been validated.
pub struct Query<'a, 'b> {
    pub evaluator: &'a DampingEvaluator,
    pub cells: &'a Cells<'a>,
    pub out: &'a mut DampingArrays<'b>,
}

impl Query<'_, '_> {
    #[inline(always)]
    fn needs_energy(&self) -> bool {
        let out = &self.out;
        out.wave_energy.is_some() || out.heating_rate.is_some() || out.field_energy_density.is_some()
    }
}

#[derive(Clone)]
pub struct Block<const N: usize> {
    plasma: Plasma<N>,
    lookup: Lookup<N>,
    amplitude: [f64; N],
    t: [f64; N],
}

impl BlockJob for Query<'_, '_> {
    type Block<const N: usize> = Block<N>;

    #[inline(always)]
    fn create_block<const N: usize>() -> Block<N> {
        Block { plasma: Plasma::ZERO, lookup: Lookup::ZERO, amplitude: [0.0; N], t: [0.0; N] }
    }

    #[inline(always)]
    fn get_requested_outputs(&self) -> Option<RequestedOutputs> {
        let field_energy = self.out.field_energy_density.is_some();
        self.cells.amplitude.map(|_| RequestedOutputs {
            energy: self.needs_energy(),
            frequency: field_energy || self.out.frequency.is_some(),
            field_energy,
            linear_error: self.out.kinetic_score.is_some(),
        })
    }

    #[inline(always)]
    fn get_lookups<const N: usize>(block: &mut Block<N>) -> &mut [Lookup<N>] {
        std::slice::from_mut(&mut block.lookup)
    }

    #[inline(always)]
    fn prepare<const N: usize>(&self, span: Span, Block { plasma, lookup, amplitude, t }: &mut Block<N>) {
        let evaluator = self.evaluator;
        let cells = self.cells;
        evaluator.read_plasma(span, [cells.density, cells.temperature, cells.wavenumber], plasma);
        span.read(cells.amplitude, amplitude);
        Domain::AMPLITUDE.sanitize_inputs(amplitude, &mut plasma.valid);
        span.read(cells.age, t);
        Domain::TIME.sanitize_inputs(t, &mut plasma.valid);
        span.prefetch::<N>(cells.amplitude);
        let field_scale = evaluator.field_scale;
        let drift = evaluator.drift_factor;
        for cell in 0..N {
            t[cell] = min(t[cell], MAX_TIME) * plasma.plasma_frequency[cell];
            let scaled_amplitude =
                field_scale * plasma.density[cell] * amplitude[cell] * (1.0 + drift * plasma.frequency[cell]);
            let is_representable =
                (scaled_amplitude < MAX_SQRT_ENERGY * plasma.wavenumber[cell]) | (amplitude[cell] == 0.0);
            plasma.valid[cell] &= u64::from(is_representable).wrapping_neg();
            amplitude[cell] = mask_invalid(amplitude[cell], plasma.valid[cell]);
        }
        evaluator.prepare_lookup_inputs(&plasma.k, amplitude, t, lookup);
        span.prefetch::<N>(cells.age);
        if self.out.field_energy_density.is_some() {
            evaluator.set_waveform_thresholds(plasma, t, lookup);
        }
    }

    #[inline(always)]
    fn finish<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        span: Span,
        Block { plasma, lookup, amplitude, t }: &mut Block<N>,
    ) {
        let evaluator = self.evaluator;
        let needs_energy = self.needs_energy();
        let out = &mut *self.out;
        let decay = evaluator.compute_decay(simd, plasma, amplitude, t, lookup);
        // Computes a field for the block and writes it, if the host passed its array.
        macro_rules! write_output {
            ($field:ident, $cell:ident => $value:expr) => {
                if out.$field.is_some() {
                    let mut values = [0.0; N];
                    for $cell in 0..N {
                        values[$cell] = mask_invalid($value, plasma.valid[$cell]);
                    }
                    span.write(out.$field.as_mut(), &values);
                }
            };
        }
        write_output!(damping_rate, cell => decay.rate[cell] * plasma.plasma_frequency[cell]);
        write_output!(group_velocity, cell => plasma.thermal_velocity[cell]
            * compute_group_velocity(plasma.k[cell], plasma.frequency[cell], plasma.damping_rate[cell]));
        write_output!(kinetic_score, cell => convert_to_score(evaluator.estimate_early_error(plasma.k[cell], lookup.linear_error[cell])));
        if out.flags.is_some() {
            span.write(out.flags.as_mut(), &evaluator.compute_flags(plasma, amplitude, t));
        }
        if !needs_energy && out.frequency.is_none() {
            return;
        }

        let mut frequency = plasma.frequency;
        for cell in 0..N {
            frequency[cell] += evaluator.scale_frequency_shift(plasma.k[cell], lookup.frequency_shift[cell]);
        }
        write_output!(frequency, cell => frequency[cell] * plasma.plasma_frequency[cell]);
        if !needs_energy {
            return;
        }

        let field_scale = evaluator.field_scale;
        let mut initial_field_energy = [0.0; N];
        let mut envelope = [0.0; N];
        let mut energy = [0.0; N];
        for cell in 0..N {
            envelope[cell] = exp(0.5 * decay.log_energy[cell]);
        }
        for cell in 0..N {
            let field_amplitude = field_scale * plasma.density[cell] * amplitude[cell]
                / max(plasma.wavenumber[cell], f64::MIN_POSITIVE);
            initial_field_energy[cell] = field_amplitude * field_amplitude;
            energy[cell] = initial_field_energy[cell]
                * evaluator.compute_energy_to_field_ratio(plasma.frequency[cell])
                * envelope[cell]
                * envelope[cell];
        }
        write_output!(wave_energy, cell => energy[cell]);
        write_output!(heating_rate, cell => 2.0 * (decay.rate[cell] * plasma.plasma_frequency[cell]) * energy[cell]);
        if out.field_energy_density.is_some() {
            let waves = WaveformInputs {
                plasma,
                amplitude,
                t,
                log_energy: &decay.log_energy,
                envelope: &envelope,
                frequency: &frequency,
            };
            let ratio = evaluator.compute_field_energy_ratio(waves, lookup);
            write_output!(field_energy_density, cell => initial_field_energy[cell] * ratio[cell]);
        }
    }
}
