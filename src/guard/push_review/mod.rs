//! Shows the agent what a push would send, and records reviews.

mod command;
mod inspect;
mod locks;
mod preceding_steps;
mod record;
mod report;
mod unknown_content;

use std::path::PathBuf;

pub use command::find_git_activity;
pub(crate) use inspect::{find_secrets_in_binary, inspect_push};
pub(crate) use locks::record_lock_times;
pub(crate) use record::record_review;

use crate::git::outgoing::PushDestination;
use preceding_steps::PrecedingSteps;

/// A `git push` or a `gh pr create` that has not run yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingPush {
    pub directory: PathBuf,
    pub destination: PushDestination,
    pub is_dry_run: bool,
    /// The script, make target or package script that contains the push.
    pub script: Option<String>,
    /// The `key=value` pairs passed to `git -c`.
    config_overrides: Vec<String>,
    preceding_steps: PrecedingSteps,
}

impl PendingPush {
    /// Creates a push that runs in `directory` with no preceding steps.
    pub fn new(directory: PathBuf, destination: PushDestination) -> Self {
        Self {
            directory,
            destination,
            is_dry_run: false,
            script: None,
            config_overrides: Vec::new(),
            preceding_steps: PrecedingSteps::default(),
        }
    }
}
