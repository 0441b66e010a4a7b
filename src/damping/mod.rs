//! The damping of each cell's Langmuir wave: the query, and `advance` for long time steps.
//!
//! Cells are processed in blocks. Every stage is a branch-free loop over a block, which the compiler
//! vectorises. A single cell is a block of size 1, and its results are bit-identical.

mod advance;
pub(crate) mod backend;
mod blocks;
mod domain;
mod drive;
mod evaluator;
mod linear_wave;
mod lookup;
pub(crate) mod old_waves;
pub(crate) mod probe;
mod query;
pub(crate) mod records;
mod score;
pub(crate) mod tables;
mod validity;
mod wave_model;
mod waveform;

pub use records::{
    Advanced, Cell, Cells, Damping, DampingArrays, StepArrays, StepCell, StepCells, WaveState, WaveStates,
};
pub(crate) use wave_model::WaveModel;

/// The bits of a cell's `flags`.
pub mod flags {
    /// The answer rests on nonlinear behaviour outside the trained range.
    pub const EXTRAPOLATED: u8 = 1;
    /// An input is out of its domain, or a result would overflow. The outputs are 0.
    pub const INVALID: u8 = 2;
    /// Energy was injected into a trapped wave. What follows is a model, not a kinetic result.
    pub const INJECTED: u8 = 4;
    /// The thermal or the resonant electrons are too fast for non-relativistic theory. Only set in
    /// units that determine the speed of light.
    pub const RELATIVISTIC: u8 = 8;
}
