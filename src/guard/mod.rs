//! Scope enforcement: what is locked, what a call would change, what it did change, and which checks
//! must pass.

pub mod change_detection;
pub mod checks;
pub(crate) mod concurrent_sessions;
pub mod hook_log;
pub mod push_review;
pub mod scope;
pub mod shell;
