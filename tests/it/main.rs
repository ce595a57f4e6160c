//! Integration tests that run the executables as Claude Code and the user do.

#[path = "../support/mod.rs"]
mod support;

mod adversity;
mod agents;
mod board;
mod bootstrap;
mod cli;
mod fuzz;
mod guard;
mod hooks;
mod layers;
mod mcp;
mod memory;
mod phase;
mod planning;
mod project;
mod public_surface;
mod redact;
mod sessions;
mod setup;
