//! Tests the board server through the real executable.

#[cfg(target_os = "linux")]
mod autostart;
mod database_schema;
mod editing;
mod security;
mod sharing;
mod views;

use serde_json::Value;

use crate::support::board::BoardProcess;
use crate::support::{PHASE, Sandbox};

/// Starts a board in a new project. The board comes first in the tuple, so that it stops before its
/// directories are deleted.
fn start_board() -> (BoardProcess, Sandbox) {
    let sandbox = Sandbox::create_project(PHASE);
    (BoardProcess::start(&sandbox), sandbox)
}

/// Returns an array with the value of `field` for each of `items`.
fn collect_field(items: &Value, field: &str) -> Value {
    let items = items.as_array().unwrap().iter();
    items.map(|item| item[field].clone()).collect()
}

#[cfg(target_os = "linux")]
fn wait_until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let sleep = || std::thread::sleep(std::time::Duration::from_millis(20));
    let result = (0..3000).find_map(|_| poll().or_else(|| (sleep(), None).1));
    result.expect("it did not happen within a minute")
}
