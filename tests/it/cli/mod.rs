//! Tests of the `cli` module.

mod command_line;
mod manual;
