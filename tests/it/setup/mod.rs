//! Tests of the `setup` module.

mod audit;
mod config_editing;
pub mod doctor;
pub mod install;
mod skills;
