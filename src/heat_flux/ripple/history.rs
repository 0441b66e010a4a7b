//! The history: a plain array of finite doubles that holds everything that the closure needs from the initial state.
//!
//! Every later release must read this layout. Version 1 is
//!
//! | entries | contents |
//! | --- | --- |
//! | 0 to 3 | a signature, the version, the array's length, and a checksum of all after it |
//! | 4 to 7 | n, p, v_th and ω_p |
//! | 8 to 10 | the age limit, the waves' energy over p/2, and the initial flags |
//! | then, for each wave | k, the limiter's ceiling, and (ν, a, b) for each cubic B-spline in √(ω_p t) |
//!
//! The age limit of a learned history is positive: it is the last trained ω_p t. That of a linear history
//! is minus the ω_p t from which its waves trap, or 0 for no limit.

use super::background::{Scales, require_bounded};
use super::flags;
use super::weight::CorrectionWeight;
use crate::Result;
use crate::error::require;
use crate::numerics::spline::{self, Nodes};
use crate::numerics::vectorised;
use crate::plasma::family::spectrum::MAX_WAVES;

/// The version of the history that this library writes, and the newest that it reads.
pub const HISTORY_VERSION: u32 = 1;
/// The maximum number of doubles in a history.
pub const MAX_HISTORY_LENGTH: usize = HEADER_LENGTH + MAX_WAVES * WAVE_LENGTH;

/// "LNDH" in ASCII.
const SIGNATURE: f64 = 0x4c4e_4448 as f64;
const PREAMBLE_LENGTH: usize = 4;
const HEADER_LENGTH: usize = 11;
const AGE_NODE_COUNT: usize = 96;
const WAVE_LENGTH: usize = 2 + 3 * (AGE_NODE_COUNT + 2);

/// The nodes in √(ω_p t), which are densest in the initial transient.
#[inline(always)]
pub(super) fn create_age_nodes(t_end: f64) -> Nodes {
    Nodes::from_range(0.0, t_end.sqrt(), AGE_NODE_COUNT)
}

/// A history that has been validated, or is about to be written.
pub(super) struct History<'a> {
    pub scales: Scales,
    /// The last trained ω_p t, or 0 for the linear closure.
    pub t_end: f64,
    /// The ω_p t from which trapping invalidates the linear closure. A learned history has none.
    pub trapping_age: Option<f64>,
    /// The mean of ε0 E² + m n u² at the start, over p.
    pub wave_energy: f64,
    pub flags: u8,
    /// The waves' entries, one after another.
    pub waves: &'a [f64],
}

/// One wave of a history.
pub(super) struct Wave<'a> {
    /// In the host's units.
    pub wavenumber: f64,
    pub ceiling: f64,
    splines: &'a [[f64; 3]],
}

/// An integer under 2⁵², so that a round trip through text preserves it.
fn compute_checksum(values: &[f64]) -> f64 {
    // Each half of a value is weighted by an odd number that depends on its index.
    let sum = vectorised!(values.iter().zip(0u32..).fold(0u64, |sum, (value, index)| {
        let (low, high) = (value.to_bits() & 0xffff_ffff, value.to_bits() >> 32);
        sum.wrapping_add(low * u64::from(4 * index + 1)).wrapping_add(high * u64::from(4 * index + 0x1_0003))
    }));
    (sum & ((1 << 52) - 1)) as f64
}

impl<'a> History<'a> {
    pub fn to_values(&self) -> Vec<f64> {
        let Scales { density, pressure, speed, frequency } = self.scales;
        let age_limit = self.trapping_age.map_or(self.t_end, |age| -age);
        let header = [density, pressure, speed, frequency, age_limit, self.wave_energy, self.flags.into()];
        let body = [&header[..], self.waves].concat();
        let preamble = [
            SIGNATURE,
            HISTORY_VERSION.into(),
            (PREAMBLE_LENGTH + body.len()) as f64,
            compute_checksum(&body),
        ];
        [&preamble[..], &body].concat()
    }

    /// Reads the history at the front of `values`.
    pub fn from_values(values: &'a [f64]) -> Result<Self> {
        let has_value =
            |index: usize, value: f64| values.get(index).is_some_and(|x| x.to_bits() == value.to_bits());
        require!(has_value(0, SIGNATURE), Input, "`history` is damaged, or did not come from `start`");
        require!(
            values.len() >= HEADER_LENGTH,
            Input,
            "`history` is truncated: it has {} values",
            values.len()
        );
        require!(
            has_value(1, HISTORY_VERSION.into()),
            Input,
            "`history` has format version {}, and this library reads up to {HISTORY_VERSION}: it is damaged, or needs a newer landau",
            values[1]
        );
        let length = (0..=MAX_WAVES)
            .map(|waves| HEADER_LENGTH + waves * WAVE_LENGTH)
            .find(|&length| has_value(2, length as f64));
        let length = length.ok_or_else(|| {
            crate::Error::Input(format!("`history` is damaged: its length entry is {}", values[2]))
        })?;
        require!(
            values.len() >= length,
            Input,
            "`history` is truncated: it has {} of its {length} values",
            values.len()
        );
        let body = &values[PREAMBLE_LENGTH..length];
        require!(
            has_value(3, compute_checksum(body)),
            Input,
            "`history` is damaged: it does not match its checksum"
        );
        Ok(Self {
            scales: Scales { density: body[0], pressure: body[1], speed: body[2], frequency: body[3] },
            t_end: body[4].max(0.0),
            trapping_age: (body[4] < 0.0).then_some(-body[4]),
            wave_energy: body[5],
            flags: body[6] as u8,
            waves: &values[HEADER_LENGTH..length],
        })
    }

    pub fn is_learned(&self) -> bool {
        self.t_end > 0.0
    }

    pub fn iter_waves(&self) -> impl Iterator<Item = Wave<'a>> + use<'a> {
        self.waves.as_chunks::<WAVE_LENGTH>().0.iter().map(|wave| Wave {
            wavenumber: wave[0],
            ceiling: wave[1],
            splines: wave[2..].as_chunks().0,
        })
    }

    /// ω_p t at the host's time `t`, and the correction's weight and flags at that age.
    pub fn assess_age(&self, t: f64) -> Result<(f64, CorrectionWeight)> {
        require_bounded("`t`", t)?;
        require!(t >= 0.0, Input, "`t` counts from `start` and must be at least 0, not {t:e}");
        let age = t * self.scales.frequency;
        let is_trapped = self.trapping_age.is_some_and(|limit| age > limit);
        let weight = CorrectionWeight {
            value: 1.0,
            flags: self.flags | if is_trapped { flags::LARGE_AMPLITUDE } else { 0 },
        };
        Ok((age, if self.waves.is_empty() { weight } else { weight.fade_by_age(age, self.t_end) }))
    }
}

impl Wave<'_> {
    /// (ν, a, b) in Debye units.
    pub fn interpolate_correction(&self, age: f64, t_end: f64) -> [f64; 3] {
        let (first, fraction) = create_age_nodes(t_end).locate_interval(age.sqrt());
        let terms = self.splines[first as usize..].iter().zip(spline::compute_weights(fraction));
        terms
            .fold([0.0; 3], |sum, (spline, weight)| [0, 1, 2].map(|i| sum[i] + f64::from(weight) * spline[i]))
    }
}
