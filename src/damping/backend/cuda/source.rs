//! Assembles the kernels' source. Each `.cu` file is the twin of the Rust file of the same name, and
//! takes its constants from here.

use super::tables::{AxisMap, BicubicTable, BranchAxes, IntegralTable, Tables, TricubicTable};
use crate::cuda::spline::{Nodes, create_spline_source};
use crate::cuda::{Source, shared_struct};
use crate::damping::domain::Domain;
use crate::damping::evaluator::{self, DampingEvaluator};
use crate::damping::{advance, drive, old_waves, query, validity, waveform};
use crate::flags;
use crate::network::WaveFamily;
use crate::network::table::{integral, tricubic};
use crate::plasma::{self, response, root_table, transient};

shared_struct! {
    struct Family {
        wavenumber: [f64; 2],
        max_amplitude: f64,
        max_amplitude_per_wavenumber: f64,
        t_end: f64,
    }
}

/// The device functions of one cell, with the constants of `evaluator`.
pub fn create_source(evaluator: &DampingEvaluator) -> Source {
    let range = |domain: Domain| [domain.min, domain.max];
    let family = |WaveFamily { wavenumber, max_amplitude, max_amplitude_per_wavenumber, t_end, .. }| Family {
        wavenumber,
        max_amplitude,
        max_amplitude_per_wavenumber,
        t_end,
    };
    create_spline_source()
        .define::<AxisMap>()
        .define::<BranchAxes>()
        .define::<BicubicTable>()
        .define::<TricubicTable>()
        .define::<IntegralTable>()
        .define::<Tables>()
        .define::<Family>()
        .constant("WEIGHT_SUM", tricubic::WEIGHT_SUM)
        .constant("INTERVAL_WEIGHTS", integral::INTERVAL_WEIGHTS)
        .constant("FAMILY", family(evaluator.family))
        .constant("PADDED_FAMILY", family(evaluator.padded_family))
        .constant("DRIFT", evaluator.drift_factor)
        .constant("EDGE_DAMPING_RATE", evaluator.edge_damping_rate)
        .constant("FIELD_SCALE", evaluator.field_scale)
        .constant("UNIT_PLASMA_FREQUENCY", evaluator.unit_plasma_frequency)
        .constant("UNIT_THERMAL_SPEED", evaluator.unit_thermal_speed)
        .constant("DENSITIES", range(evaluator.density))
        .constant("TEMPERATURES", range(evaluator.temperature))
        .constant("WAVENUMBERS", range(Domain::WAVENUMBER))
        .constant("AMPLITUDES", range(Domain::AMPLITUDE))
        .constant("TIMES", range(Domain::TIME))
        .constant("ENERGIES", range(Domain::ENERGY))
        .constant("MIN_POSITIVE", f64::MIN_POSITIVE)
        .constant("EXTRAPOLATED", flags::EXTRAPOLATED)
        .constant("INVALID", flags::INVALID)
        .constant("INJECTED", flags::INJECTED)
        .constant("RELATIVISTIC", flags::RELATIVISTIC)
        .constant("INVERSE_LIGHT_SPEED", evaluator.inverse_light_speed)
        .constant("MAX_THERMAL_ENERGY_RATIO", validity::MAX_THERMAL_ENERGY_RATIO)
        .constant("MAX_RESONANCE_CORRECTION", validity::MAX_RESONANCE_CORRECTION)
        .constant("ROOT_RANGE", root_table::WAVENUMBER_RANGE)
        .constant("ROOT_TERMS", root_table::TERM_COUNT as i32)
        .constant("PIECE_SHIFT", root_table::PIECE_SHIFT)
        .constant("TRANSIENT_AXES", evaluator.transient.axes.map(Nodes::from))
        .constant("TRANSIENT_RANGE", [transient::MIN_WAVENUMBER, response::MAX_WAVENUMBER])
        .constant("TRANSIENT_END", transient::END_PHASE)
        .constant("HALF_WEIGHT_K4", transient::HALF_WEIGHT_K4)
        .constant("MAX_TIME", evaluator::MAX_TIME)
        .constant("TRAPPING_PHASE", validity::TRAPPING_PHASE)
        .constant("NEGLIGIBLE_RATE", validity::NEGLIGIBLE_RATE)
        .constant("MAX_LINEAR_AMPLITUDES", validity::MAX_LINEAR_AMPLITUDES)
        .constant("RANGE_TOLERANCE_FACTOR", evaluator::RANGE_TOLERANCE_FACTOR)
        .constant("OLD_Q", evaluator.old_waves.family.scaled_damping_rate)
        .constant("OLD_ROOT_AMPLITUDES", evaluator.old_waves.family.amplitude.map(f64::sqrt))
        .constant("OLD_T_END", evaluator.old_waves.family.t_end)
        .constant("AMPLITUDE_FACTOR", evaluator.old_waves.amplitude_factor)
        .constant("EXTRAPOLATION_DURATION", old_waves::EXTRAPOLATION_DURATION)
        .constant("BLEND_DURATION", old_waves::BLEND_DURATION)
        .constant("TRAPPING_ONSET_PHASES", old_waves::TRAPPING_ONSET_PHASES)
        .constant("TRAPPING_THRESHOLD_WIDTH", old_waves::TRAPPING_THRESHOLD_WIDTH)
        .constant("SATURATION_PHASE_WIDTH", old_waves::SATURATION_PHASE_WIDTH)
        .constant("BLEND_AMPLITUDES", waveform::BLEND_AMPLITUDES)
        .constant("BLEND_ENERGY_RATIOS", waveform::BLEND_ENERGY_RATIOS)
        .constant("MAX_SQRT_ENERGY", query::MAX_SQRT_ENERGY)
        .constant("MAX_LOG_DECAY", advance::MAX_LOG_DECAY)
        .constant("MIN_EXISTING_ENERGY_RATIO", advance::MIN_EXISTING_ENERGY_RATIO)
        .constant("ROUNDING_TOLERANCE", advance::ROUNDING_TOLERANCE)
        .constant("MASS", evaluator.units.mass())
        .constant("SCORE_FADE_ENERGY_RATIO", advance::SCORE_FADE_ENERGY_RATIO)
        .constant("GROUP_VELOCITY_SERIES", plasma::GROUP_VELOCITY_SERIES)
        .constant("GROUP_VELOCITY_SERIES_LIMIT", plasma::GROUP_VELOCITY_SERIES_LIMIT)
        .constant("SUBSTEP_TOLERANCE", drive::SUBSTEP_TOLERANCE)
        .constant("SUBSTEP_FACTORS", drive::SUBSTEP_FACTORS)
        .constant("MIN_SUBSTEP_FRACTION", drive::MIN_SUBSTEP_FRACTION)
        .constant("MIN_SUBSTEP_GROWTH", drive::MIN_SUBSTEP_GROWTH)
        .constant("MAX_TURNOVERS", drive::MAX_TURNOVERS)
        .constant("MIN_SECANT_AGE", drive::MIN_SECANT_AGE)
        .constant("MOMENT_SERIES", drive::MOMENT_SERIES)
        .constant("SERIES_LIMIT", drive::SERIES_LIMIT)
        .constant("SUBSTEP_SAFETY_FACTOR", drive::SUBSTEP_SAFETY_FACTOR)
        .constant("MAX_RESIDENCE_TIMES", drive::MAX_RESIDENCE_TIMES)
        .constant("MAX_LOG_TRANSIENT_GAIN", waveform::MAX_LOG_TRANSIENT_GAIN)
        .code(include_str!("elementary.cu"))
        .code(include_str!("tricubic.cu"))
        .code(include_str!("linear_wave.cu"))
        .code(include_str!("old_waves.cu"))
        .code(include_str!("evaluator.cu"))
        .code(include_str!("score.cu"))
        .code(include_str!("validity.cu"))
        .code(include_str!("drive.cu"))
        .code(include_str!("waveform.cu"))
}
