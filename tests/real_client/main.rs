//! Tests the hooks in the real Claude Code, against a scripted API on loopback.
//!
//! Run with `cargo test --test real_client`. It needs npm, to install the pinned client.

mod client;
#[path = "../support/mod.rs"]
mod support;

mod briefing;
mod change_detection;
mod concurrent_sessions;
#[cfg(unix)]
mod failures;
mod gates;
mod guard;
mod install;
#[cfg(unix)]
mod interactive;
mod mcp;
mod restrictions;
mod review;
mod sessions;
mod shell;
mod skills;
mod split;
mod starter;
mod usage;
mod weakening;
#[cfg(unix)]
mod week;
mod work;
