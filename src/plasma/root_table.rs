//! The Landau root as piecewise polynomials, for the cost of a few multiplications.

use std::borrow::Cow;
use std::f64::consts::PI;

use super::Root;
use super::dispersion::compute_group_velocity;
use crate::numerics::elementary::{clamp, exp, min};
use crate::numerics::storage::{AlignedBytes, ArrayReader, include_tables};

/// The table spans these kλ_D. Below it γ underflows and ω − 1 is ∝ k².
pub(crate) const WAVENUMBER_RANGE: [f64; 2] = [1.0 / 64.0, (1 << 20) as f64];
/// A piece is the doubles that share their bits above this one: 16 to an octave.
pub(crate) const PIECE_SHIFT: u32 = 48;
pub(crate) const TERM_COUNT: usize = 6;

const FIRST_PIECE: u64 = WAVENUMBER_RANGE[0].to_bits() >> PIECE_SHIFT;
const PIECE_COUNT: usize = ((WAVENUMBER_RANGE[1].to_bits() >> PIECE_SHIFT) - FIRST_PIECE + 1) as usize;

/// The name of the stored table's file, and its key.
pub(crate) const STORED_NAME: &str = "landau-root";
static STORED_TABLE: &AlignedBytes<[u8]> = include_tables!("landau-root");

/// ω, ln γ, and the real and imaginary parts of the residue.
pub(crate) type Row = [f64; 4];

/// Gives ω and γ to 2e-7 ω_p up to kλ_D = 100, and to 2e-9 of ω beyond.
pub(crate) struct RootTable {
    /// For each of [`PIECE_COUNT`] pieces, the coefficients of powers of the position in it, from −½ to ½.
    pub pieces: Cow<'static, [[Row; TERM_COUNT]]>,
}

fn compute_exact_row(k: f64) -> Row {
    let root = Root::from_wavenumber(k);
    [root.frequency, root.log_damping_rate, root.residue.re, root.residue.im]
}

impl RootTable {
    pub fn new() -> Self {
        let pieces = ArrayReader::open(STORED_TABLE, STORED_NAME)
            .and_then(|mut reader| reader.read_array(PIECE_COUNT));
        pieces.map_or_else(Self::fit_roots, |pieces| Self { pieces })
    }

    pub fn fit_roots() -> Self {
        let nodes: [f64; TERM_COUNT] =
            std::array::from_fn(|j| 0.5 * (PI * (j as f64 + 0.5) / TERM_COUNT as f64).cos());
        let piece = |index: u64| {
            let [low, high] = [index, index + 1].map(|i| f64::from_bits(i << PIECE_SHIFT));
            let mut c = nodes.map(|u| compute_exact_row(low + (u + 0.5) * (high - low)));
            // Björck and Pereyra: divided differences, then Newton's form multiplied out.
            for order in 1..TERM_COUNT {
                for j in (order..TERM_COUNT).rev() {
                    c[j] = std::array::from_fn(|f| (c[j][f] - c[j - 1][f]) / (nodes[j] - nodes[j - order]));
                }
            }
            for order in (0..TERM_COUNT - 1).rev() {
                for j in order..TERM_COUNT - 1 {
                    c[j] = std::array::from_fn(|f| c[j][f] - nodes[order] * c[j + 1][f]);
                }
            }
            c
        };
        Self { pieces: (FIRST_PIECE..).take(PIECE_COUNT).map(piece).collect() }
    }

    /// The row for k ≥ 0, the argument of [`compute_frequency`], [`compute_damping_rate`] and [`compute_residue`].
    #[inline(always)]
    pub fn interpolate_row(&self, k: f64) -> Row {
        let mut rows = [Row::default()];
        self.interpolate_rows(&[k], &mut rows);
        rows[0]
    }

    /// [`Self::interpolate_row`] for a block.
    #[inline(always)]
    pub fn interpolate_rows<const N: usize>(&self, k: &[f64; N], rows: &mut [Row; N]) {
        let pieces: &[_; PIECE_COUNT] = self.pieces.first_chunk().expect("the table has every piece");
        let mut indices = [0; N];
        let mut positions = [0.0; N];
        let mut beyond_count = 0;
        for cell in 0..N {
            let bits = clamp(k[cell], WAVENUMBER_RANGE[0], WAVENUMBER_RANGE[1]).to_bits();
            indices[cell] = (bits >> PIECE_SHIFT) - FIRST_PIECE;
            positions[cell] = f64::from_bits((bits << (64 - PIECE_SHIFT) >> 12) | 1f64.to_bits()) - 1.5;
            beyond_count += u64::from(k[cell] > WAVENUMBER_RANGE[1]);
        }
        for cell in 0..N {
            // SAFETY: k was clamped to the range of the pieces, and `clamp` returns a bound for a NaN.
            let piece = unsafe { pieces.get_unchecked(indices[cell] as usize) };
            let mut sum = piece[TERM_COUNT - 1];
            for term in piece[..TERM_COUNT - 1].iter().rev() {
                for f in 0..4 {
                    sum[f] = sum[f].mul_add(positions[cell], term[f]);
                }
            }
            rows[cell] = sum;
        }
        if beyond_count > 0 {
            std::hint::cold_path();
            for cell in (0..N).filter(|&cell| k[cell] > WAVENUMBER_RANGE[1]) {
                rows[cell] = compute_exact_row(k[cell]);
            }
        }
    }

    /// The kλ_D at which [`compute_frequency`] equals `target` ≥ 1, by Newton's method from the Bohm-Gross value.
    pub fn find_wavenumber(&self, target: f64) -> f64 {
        const MAX_ITERATIONS: usize = 16;
        let mut k = ((target - 1.0) * (target + 1.0) / 3.0).sqrt();
        for _ in 0..MAX_ITERATIONS {
            let row = self.interpolate_row(k);
            let omega = compute_frequency(&row, k);
            if (omega - target).abs() <= 4.0 * f64::EPSILON * target {
                break;
            }
            k -= (omega - target) / compute_group_velocity(k, omega, compute_damping_rate(&row));
        }
        k
    }
}

/// 1 inside the table, and (k/k_min)² below it.
#[inline(always)]
fn compute_long_wave_factor(k: f64) -> f64 {
    let ratio = min(k * (1.0 / WAVENUMBER_RANGE[0]), 1.0);
    ratio * ratio
}

#[inline(always)]
pub(crate) fn compute_frequency(row: &Row, k: f64) -> f64 {
    (row[0] - 1.0).mul_add(compute_long_wave_factor(k), 1.0)
}

#[inline(always)]
pub(crate) fn compute_damping_rate(row: &Row) -> f64 {
    exp(row[1])
}

#[inline(always)]
pub(crate) fn compute_residue(row: &Row, k: f64) -> [f64; 2] {
    [(row[2] - 0.5).mul_add(compute_long_wave_factor(k), 0.5), row[3]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_matches_exact_root() {
        let table = RootTable::new();
        for k in (0..6000).map(|step| 1e-4 * 1.0041_f64.powi(step)).chain([0.0]) {
            let exact = Root::from_wavenumber(k);
            let row = table.interpolate_row(k);
            let tolerance = (2e-9 * exact.frequency).max(2e-7);
            assert!((compute_frequency(&row, k) - exact.frequency).abs() < tolerance, "ω at {k}");
            let error = (compute_damping_rate(&row) - exact.damping_rate).abs();
            assert!(error < tolerance && error < 1e-5 * exact.damping_rate + 1e-300, "γ at {k}");
        }
    }

    #[test]
    fn find_wavenumber_inverts_frequency() {
        let table = RootTable::new();
        for excess in (-150..500).map(|step| 10_f64.powf(0.1 * f64::from(step))).chain([0.0]) {
            let k = table.find_wavenumber(1.0 + excess);
            let error = compute_frequency(&table.interpolate_row(k), k) / (1.0 + excess) - 1.0;
            assert!(k >= 0.0 && error.abs() < 1e-12, "ω − 1 = {excess}: k = {k}, error {error}");
        }
    }
}
