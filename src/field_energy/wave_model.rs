//! W(t) from a wave model, through its damping query.

use std::f64::consts::TAU;

use ndarray::ArrayViewMut2;

use super::Case;
use crate::damping::WaveModel;
use crate::error::require;
use crate::{Cells, DampingArrays, Result, Strided, flags};

/// The number of times in one query.
const CHUNK_SIZE: usize = 4096;

/// Writes W for each case into a row of `out`, and returns the union of all points' flags.
/// `name` is the model's, for error messages.
pub fn predict_from_query(
    model: &WaveModel,
    name: &str,
    cases: &[Case],
    times: &[f64],
    mut out: ArrayViewMut2<f64>,
) -> Result<u8> {
    // The query uses the host's units. In those, this plasma has ω_p = 1 and λ_D = √T.
    let units = model.evaluator.units;
    let density = units.plasma_frequency(1.0).powi(-2);
    let mut all_flags = 0;
    let mut flags = [0; CHUNK_SIZE];
    for (case, mut curve) in cases.iter().zip(out.outer_iter_mut()) {
        require!(
            case.wavenumber.abs() >= 1e-30 && case.amplitude >= 0.0 && case.temperature > 0.0,
            Input,
            "the model `{name}` needs a positive temperature and one mode with k ≠ 0 and A ≥ 0, not {case:?}"
        );
        let temperature = case.temperature / units.thermal_speed(1.0).powi(2);
        let curve = curve.as_slice_mut().expect("rows are contiguous");
        for (times, curve) in times.chunks(CHUNK_SIZE).zip(curve.chunks_mut(CHUNK_SIZE)) {
            let cells = Cells {
                density: Strided::repeat(&density),
                temperature: Strided::repeat(&temperature),
                wavenumber: Strided::repeat(&case.wavenumber),
                amplitude: Some(Strided::repeat(&case.amplitude)),
                age: Some(times.into()),
            };
            let flags = &mut flags[..times.len()];
            let mut arrays = DampingArrays {
                field_energy_density: Some(curve.into()),
                flags: Some(flags.into()),
                ..Default::default()
            };
            model.query(times.len(), &cells, &mut arrays)?;
            all_flags = flags.iter().fold(all_flags, |all, flag| all | flag);
            let scale = 2.0 * TAU / case.wavenumber.abs() / (density * units.mass());
            curve.iter_mut().for_each(|w| *w *= scale);
        }
        require!(all_flags & flags::INVALID == 0, Input, "{case:?} would overflow the model's arithmetic");
    }
    Ok(all_flags)
}
