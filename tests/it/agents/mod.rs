//! Tests of the `agents` module.

mod split;
mod worker;
