//! Tests of the line closure. `--nocapture` prints the errors that docs/line-closure.md reports.

mod collisions;
mod dispersion;
mod fixture;
mod fluid_host;
mod geometry;
mod inhomogeneity;
mod interface;
mod kinetic_reference;
mod learned;
mod learned_accuracy;
mod ranks;
mod stability;
mod waves;
