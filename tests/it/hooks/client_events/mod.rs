//! Tests hook registration, and Claude Code's events for failures, interrupts and background work.
#![cfg(unix)]

mod messages;
mod registration;
