//! Tests of the `planning` module.

mod approval;
mod phase_transition;
mod retro;
