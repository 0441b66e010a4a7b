//! The tensor closure's checkpoints.

use super::TensorClosure;
use super::modes::{CHAINS, GROUP_STATE_LEN};
use crate::Result;
use crate::error::require;
use crate::heat_flux::saved_state::{SavedStateFormat, hash_values};
use crate::heat_flux::validation::{STATE_INTERVAL, check_values};
use crate::host::FpEnvironmentGuard;
use crate::numerics::fallible::try_filled;

const FORMAT_VERSION: u64 = 1;
type Format = SavedStateFormat<12>;

impl TensorClosure {
    /// The number of bytes that [`Self::save_state`] returns for a state of `state_len` values.
    pub fn get_saved_size(&self, state_len: usize) -> usize {
        Format::compute_size(state_len)
    }

    /// Returns the whole state, or that of one rank's modes, as bytes for a checkpoint.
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
            state_len.is_multiple_of(GROUP_STATE_LEN),
            Input,
            "`state` has {state_len} values; expected a multiple of {GROUP_STATE_LEN}"
        );
        let options = &self.options;
        let constants = CHAINS
            .iter()
            .flat_map(|chain| chain.couplings.iter().chain(&chain.even_damping).chain(&chain.odd_damping));
        let header = [
            ("format version", FORMAT_VERSION),
            ("model hash", hash_values(constants)),
            ("`shape[0]`", options.shape[0] as u64),
            ("`shape[1]`", options.shape[1] as u64),
            ("`shape[2]`", options.shape[2] as u64),
            ("`lengths` hash", hash_values(options.lengths.iter())),
            ("`boundaries[0]`", options.boundaries[0] as u64),
            ("`boundaries[1]`", options.boundaries[1] as u64),
            ("`boundaries[2]`", options.boundaries[2] as u64),
            ("`guide_field` hash", hash_values(options.compute_guide_direction().unwrap_or_default().iter())),
            ("`is_column_major`", options.is_column_major.into()),
            ("`state` length", state_len as u64),
        ];
        Ok(Format { signature: *b"LANDAUTN", closure_name: "tensor closure", header })
    }
}
