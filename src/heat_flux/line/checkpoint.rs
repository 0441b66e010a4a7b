//! Saves and loads a line closure's state, with the identity of the closure.

use super::LineClosure;
use super::medium::CHAINS;
use crate::Result;
use crate::error::require;
use crate::heat_flux::saved_state::{SavedStateFormat, hash_values};
use crate::heat_flux::validation::{STATE_INTERVAL, check_values};
use crate::host::FpEnvironmentGuard;
use crate::numerics::fallible::try_filled;

const FORMAT_VERSION: u64 = 1;
type Format = SavedStateFormat<10>;

impl LineClosure {
    /// The number of bytes that [`Self::save_state`] returns for `line_count` lines.
    pub fn get_saved_size(&self, line_count: usize) -> usize {
        Format::compute_size(line_count.saturating_mul(self.state_len()))
    }

    /// Returns the state of any number of lines as bytes, for a checkpoint.
    pub fn save_state(&self, state: &[f64]) -> Result<Vec<u8>> {
        let mut bytes = try_filled(0, Format::compute_size(state.len()), "the saved state")?;
        self.save_state_into(state, &mut bytes)?;
        Ok(bytes)
    }

    /// [`Self::save_state`] into `bytes`, whose length must be [`Self::get_saved_size`].
    pub fn save_state_into(&self, state: &[f64], bytes: &mut [u8]) -> Result<()> {
        let _guard = FpEnvironmentGuard::new();
        let format = self.create_format(state.len())?;
        check_values("state", state, STATE_INTERVAL, None)?;
        format.write_state(state, bytes)
    }

    /// Restores `state` from the bytes of [`Self::save_state`]. On an error it writes nothing.
    pub fn load_state(&self, bytes: &[u8], state: &mut [f64]) -> Result<()> {
        let _guard = FpEnvironmentGuard::new();
        self.create_format(state.len())?.read_state(bytes, state)
    }

    fn create_format(&self, state_len: usize) -> Result<Format> {
        require!(
            state_len.is_multiple_of(self.state_len()),
            Input,
            "`state` has {state_len} values; expected a multiple of {}",
            self.state_len()
        );
        let constants = CHAINS
            .iter()
            .flat_map(|chain| chain.couplings.iter().chain(&chain.even_damping).chain(&chain.odd_damping))
            .copied()
            .chain(self.tail.iter().flat_map(|tail| tail.list_weights()));
        let header = [
            ("format version", FORMAT_VERSION),
            ("model hash", hash_values(constants)),
            ("`cell_count`", self.cell_count() as u64),
            ("`cell_widths` hash", hash_values(self.cell_widths.iter().cycle().take(self.cell_count()))),
            ("`lower_boundary`", self.boundaries[0] as u64),
            ("`upper_boundary`", self.boundaries[1] as u64),
            ("`is_magnetized`", self.is_magnetized().into()),
            ("`rank`", self.segment.rank as u64),
            ("`rank_count`", self.segment.rank_count as u64),
            ("`line_count`", (state_len / self.state_len()) as u64),
        ];
        Ok(Format { closure_name: "line closure", signature: *b"LANDAULN", header })
    }
}
