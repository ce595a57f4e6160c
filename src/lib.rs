//! The library behind the vibe-hooks executables.
//!
//! The modules are listed from the top layer down, and each imports only from the modules below it.
//! The product's interface is its executables and files, so nothing here is a stable Rust API.

#![warn(unreachable_pub)]

// Front ends: parse, call, print.
pub mod cli;

pub mod hooks;

pub mod mcp;

pub mod board;

// Features: no printing.
pub mod bootstrap;

pub mod setup;

pub mod agents;

pub mod planning;

pub mod guard;

pub mod memory;

pub mod sessions;

// Libraries.
pub mod phase;
pub mod redact;

// Foundations.
pub mod project;

pub mod claude;

pub mod git;

pub mod util;
