//! A closure's state as bytes, with a format version and the identity of the closure.
//!
//! The bytes are little-endian 64-bit words: the signature, the header, the state's doubles, and a
//! checksum of all that precedes it.

use std::borrow::Borrow;

use crate::Result;
use crate::error::require;

const WORD_SIZE: usize = 8;
type Word = [u8; WORD_SIZE];

/// FNV-1a over the words' bytes.
fn hash_words(words: impl Iterator<Item = Word>) -> u64 {
    words
        .flatten()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Returns a hash of the bits of `values`, for a header.
pub fn hash_values(values: impl Iterator<Item = impl Borrow<f64>>) -> u64 {
    hash_words(values.map(|value| value.borrow().to_le_bytes()))
}

/// What identifies the saved states of one closure. `N` is the number of words in the header.
pub struct SavedStateFormat<const N: usize> {
    /// The kind of closure, for error messages.
    pub closure_name: &'static str,
    pub signature: Word,
    /// The name and value of each word that must match. The first is the format version.
    pub header: [(&'static str, u64); N],
}

impl<const N: usize> SavedStateFormat<N> {
    /// Returns the number of bytes that a state of `state_len` values is saved in.
    pub fn compute_size(state_len: usize) -> usize {
        state_len.saturating_add(N + 2).saturating_mul(WORD_SIZE)
    }

    /// Saves `state` into `bytes`, which must have exactly the size for it.
    pub fn write_state(&self, state: &[f64], bytes: &mut [u8]) -> Result<()> {
        let size = Self::compute_size(state.len());
        require!(bytes.len() == size, Input, "`bytes` has length {}; expected {size}", bytes.len());
        let contents = [self.signature]
            .into_iter()
            .chain(self.header.map(|(_, value)| value.to_le_bytes()))
            .chain(state.iter().map(|value| value.to_le_bytes()));
        let checksum = hash_words(contents.clone()).to_le_bytes();
        for (slot, word) in bytes.as_chunks_mut().0.iter_mut().zip(contents.chain([checksum])) {
            *slot = word;
        }
        Ok(())
    }

    /// Restores `state` from `bytes`. On an error it writes nothing.
    pub fn read_state(&self, bytes: &[u8], state: &mut [f64]) -> Result<()> {
        let closure_name = self.closure_name;
        require!(
            bytes.starts_with(&self.signature),
            Input,
            "`bytes` is not a saved state of a {closure_name}"
        );
        let (words, _) = bytes.as_chunks::<WORD_SIZE>();
        for ((name, expected), word) in self.header.into_iter().zip(&words[1..]) {
            let actual = u64::from_le_bytes(*word);
            require!(actual == expected, Input, "the saved state has {name} = {actual}; expected {expected}");
        }
        let size = Self::compute_size(state.len());
        require!(bytes.len() == size, Input, "the saved state has {} bytes; expected {size}", bytes.len());
        let (contents, checksum) = words.split_at(words.len() - 1);
        require!(
            hash_words(contents.iter().copied()).to_le_bytes() == checksum[0],
            Input,
            "the saved state is corrupt: its checksum does not match"
        );
        for (value, word) in state.iter_mut().zip(&contents[1 + N..]) {
            *value = f64::from_le_bytes(*word);
        }
        Ok(())
    }
}
