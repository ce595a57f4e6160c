//! Tests of the `project` module.

mod discovery;
mod formats;
mod identity;
