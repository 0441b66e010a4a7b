//! Tests of the tensor closure. `--nocapture` prints the errors that docs/tensor-closure.md reports.

mod contrast;
mod distributed;
mod fixture;
mod geometry;
mod interface;
mod linear_host;
mod stability;
mod waves;
