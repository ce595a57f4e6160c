//! Tests of the `sessions` module.

mod transcripts;
mod usage;
