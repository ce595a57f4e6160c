//! Tests of the `guard` module.

pub mod change_detection;
mod checks;
mod concurrent_sessions;
mod hook_log;
mod ignore_rules;
mod push_review;
mod scope;
mod shell;
mod weakening;
