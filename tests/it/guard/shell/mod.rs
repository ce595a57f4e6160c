//! Tests the guard that runs before a shell or MCP call. Commands are only evaluated as strings;
//! none is run.

mod analysis;
mod cases;
mod data_loss;
mod fixture;
mod guard;
mod hazards;
mod last_known_rules;
mod limits;

use crate::support::Sandbox;

/// Asserts that the guard's decision on each of `commands` is `expected`. `@ROOT` in a command is
/// replaced with the project root.
#[track_caller]
fn assert_decision(sandbox: &Sandbox, expected: &str, commands: &[&str]) {
    let mismatches: Vec<_> = commands
        .iter()
        .filter(|command| get_decision(sandbox, command) != expected)
        .collect();
    assert!(mismatches.is_empty(), "not {expected}: {mismatches:#?}");
}

fn get_decision(sandbox: &Sandbox, command: &str) -> String {
    let root = sandbox.root.to_str().unwrap().replace('\\', "/");
    let payload = sandbox.build_bash_payload(&command.replace("@ROOT", &root));
    sandbox.run_hook("scope-guard", &payload).get_decision()
}
