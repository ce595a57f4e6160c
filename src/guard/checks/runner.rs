//! Lists and runs the commands that verify a project's work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::outcome::{Check, CheckOutcome, CheckStatus};
use super::output;
use super::results::CheckResults;
use crate::claude::{self, SessionId};
use crate::guard::change_detection::ChangeDetector;
use crate::phase::Phase;
use crate::project::Project;
use crate::project::trust::{TrustRequest, TrustStore};
use crate::sessions::activity::{self, Timestamp, TreeState};
use crate::util::process::Cancellation;
use crate::util::{process, text};

/// Terminates a check when this process exits, also if it is killed.
pub(super) const CANCEL_ON_EXIT: Cancellation = Cancellation {
    should_stop: &|| false,
    lock: None,
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum RerunPolicy<'a> {
    Always,
    /// Reruns only if the files differ from those of the last run, or `last_edited_at` is after
    /// that run.
    IfChanged {
        tree: &'a TreeState,
        last_edited_at: Option<Timestamp>,
    },
}

/// Returns the checks that must pass now: those in the config and those of checked done-when items.
pub(crate) fn list_required_checks(project: &Project) -> Result<Vec<Check>> {
    // The items of a last known phase file were checked for the work on another branch.
    let has_phase_file = project.get_last_known_phase_file().is_none();
    list_checks(project, |is_checked| is_checked && has_phase_file)
}

/// Returns the commands that only unchecked items name.
pub(super) fn list_unchecked_item_commands(
    project: &Project,
    required: &[Check],
) -> Result<Vec<String>> {
    let commands = list_checks(project, |is_checked| !is_checked)?
        .into_iter()
        .map(|check| check.command);
    Ok(commands
        .filter(|command| required.iter().all(|check| check.command != *command))
        .collect())
}

/// Returns the commands and settings of `project` that take effect only once they are trusted.
pub(crate) fn list_trust_requests(project: &Project) -> Result<BTreeSet<TrustRequest>> {
    let commands = list_checks(project, |_| true)?
        .into_iter()
        .map(|check| TrustRequest::Command(check.command));
    let config = project.get_config()?;
    let settings = config
        .sessions
        .list_trust_requests()
        .into_iter()
        .chain(config.work.list_trust_requests());
    Ok(commands.chain(settings).collect())
}

/// Returns the requests of [`list_trust_requests`] that are not trusted yet.
pub(crate) fn list_untrusted_requests(project: &Project) -> Result<BTreeSet<TrustRequest>> {
    let mut requests = list_trust_requests(project)?;
    let trust = TrustStore::load(project)?;
    requests.retain(|request| !trust.is_granted(request));
    Ok(requests)
}

/// Returns the message for the user about the `untrusted` requests, or `None` if there are none.
pub(crate) fn format_trust_advice(untrusted: &BTreeSet<TrustRequest>) -> Option<String> {
    let quote_request = |request: &TrustRequest| format!("`{request}`");
    let request_list = text::to_single_line(&text::format_list(
        &Vec::from_iter(untrusted.iter().map(quote_request)),
        3,
    ));
    (!untrusted.is_empty())
        .then(|| format!("without effect until you run `vibe-hooks trust`: {request_list}"))
}

/// Runs the trusted `checks` sequentially in the project's root, and records their results. Returns
/// one outcome per check, in the same order.
pub(crate) fn run_checks(
    project: &Project,
    checks: &[Check],
    rerun: RerunPolicy,
) -> Result<Vec<CheckOutcome>> {
    let trust = TrustStore::load(project)?;
    let timeout = project.get_config()?.checks.timeout;
    let mut results = CheckResults::load(project)?;
    let trusted_checks: Vec<_> = checks
        .iter()
        .filter(|check| check.is_trusted(&trust))
        .collect();
    let is_due = |check: &&&Check| match rerun {
        RerunPolicy::Always => true,
        RerunPolicy::IfChanged {
            tree,
            last_edited_at,
        } => !results.is_current(&check.command, tree, last_edited_at, timeout),
    };
    let due_checks: Vec<_> = trusted_checks.iter().filter(is_due).collect();
    let mut locked_changes = BTreeMap::new();
    if !due_checks.is_empty() {
        let current_tree;
        let tree_before = match rerun {
            RerunPolicy::IfChanged { tree, .. } => tree,
            RerunPolicy::Always => {
                current_tree = TreeState::scan_project(project)?;
                &current_tree
            }
        };
        let started_at = activity::get_current_time();
        let session = claude::env::get_session_id();
        let mut runs = Vec::new();
        for check in due_checks {
            let (run, message) = check.execute_observed(project, session.as_ref(), timeout);
            runs.push((&check.command, run));
            locked_changes.insert(&check.command, message);
        }
        // Scan again, so that the checks' own writes do not make them due.
        let tree_after = TreeState::scan_project(project)?;
        results = CheckResults::update_stored(project, |results| {
            for (command, (status, output)) in runs {
                results.record_run(project, command, status, &output, tree_before, started_at)?;
            }
            for check in &trusted_checks {
                results.mark_current(&check.command, &tree_after, timeout);
            }
            Ok(())
        })?;
    }
    let build_outcome = |check: &Check| {
        let recorded = if check.is_trusted(&trust) {
            results.get_outcome(check)
        } else {
            None
        };
        CheckOutcome {
            locked_changes: locked_changes.get(&check.command).cloned().flatten(),
            ..recorded.unwrap_or_else(|| CheckOutcome::new_untrusted(check))
        }
    };
    Ok(checks.iter().map(build_outcome).collect())
}

/// A project's checks, fixed before an agent starts so that the agent cannot change the list.
#[derive(Clone, Debug)]
pub(crate) struct CheckSuite {
    checks: Vec<Check>,
    timeout: Duration,
}

impl CheckSuite {
    /// Loads the required checks of `project`. Fails if one is not trusted.
    pub(crate) fn load(project: &Project) -> Result<Self> {
        let checks = list_required_checks(project)?;
        let trust = TrustStore::load(project)?;
        for check in &checks {
            ensure!(
                check.is_trusted(&trust),
                "the check `{}` is not trusted; read it, then run `vibe-hooks trust`",
                text::to_single_line(&check.command)
            );
        }
        let timeout = project.get_config()?.checks.timeout;
        Ok(Self { checks, timeout })
    }

    /// Appends the checks of `other` that `self` does not have.
    #[must_use]
    pub(crate) fn merge_with(mut self, mut other: Self) -> Self {
        other
            .checks
            .retain(|check| self.iter_commands().all(|command| command != check.command));
        self.checks.extend(other.checks);
        self
    }

    pub(crate) fn iter_commands(&self) -> impl Iterator<Item = &str> {
        self.checks.iter().map(|check| check.command.as_str())
    }

    /// Runs the checks in `directory`, up to the first that does not pass. Nothing is recorded.
    pub(crate) fn run_until_failure(
        &self,
        directory: &Path,
        cancellation: Cancellation,
    ) -> Vec<CheckOutcome> {
        let mut outcomes = Vec::new();
        for check in &self.checks {
            let (status, output) = check.execute_command(directory, self.timeout, cancellation);
            let has_passed = status == CheckStatus::Passed;
            outcomes.push(CheckOutcome {
                status,
                output: if has_passed {
                    String::new()
                } else {
                    output::extract_excerpt(&output)
                },
                ..CheckOutcome::new_untrusted(check)
            });
            if !has_passed {
                break;
            }
        }
        outcomes
    }
}

impl Check {
    pub(super) fn is_trusted(&self, trust: &TrustStore) -> bool {
        trust.is_granted(&TrustRequest::Command(self.command.clone()))
    }

    /// Runs the check in `project`. Also returns a message if it changed locked files.
    fn execute_observed(
        &self,
        project: &Project,
        session: Option<&SessionId>,
        timeout: Duration,
    ) -> ((CheckStatus, String), Option<String>) {
        let execute = || self.execute_command(project.root(), timeout, CANCEL_ON_EXIT);
        let (run, report) =
            ChangeDetector::from_project(project).observe_check(session, &self.command, execute);
        let message = match report {
            Ok(report) => report.format_for_user(),
            Err(error) => {
                let command = text::to_single_line(&self.command);
                Some(format!(
                    "Cannot tell whether the check `{command}` changed locked files: {error:#}"
                ))
            }
        };
        (run, message)
    }

    fn execute_command(
        &self,
        directory: &Path,
        timeout: Duration,
        cancellation: Cancellation,
    ) -> (CheckStatus, String) {
        let mut command = process::build_shell_command(&self.command);
        command.current_dir(directory).env("NO_COLOR", "1");
        match process::run_with_cancellation(command, Stdio::null(), timeout, Some(cancellation)) {
            Ok(finished) => (
                CheckStatus::from_exit_status(finished.status, timeout),
                output::normalize_output(&finished.output),
            ),
            Err(error) => (
                CheckStatus::Inconclusive {
                    why: format!("{error:#}"),
                },
                String::new(),
            ),
        }
    }
}

/// Returns each command once, with its item if it has one. `includes_item` receives an item's
/// checkbox state.
fn list_checks(project: &Project, includes_item: impl Fn(bool) -> bool) -> Result<Vec<Check>> {
    let configured = project
        .get_config()?
        .checks
        .commands
        .iter()
        .map(|command| (command.clone(), None));
    let phase = Phase::load(project)?;
    let items = std::iter::chain(phase.done_when, phase.other_checked_items)
        .filter(|item| includes_item(item.is_checked));
    let mut checks = Vec::<Check>::new();
    let mut indexes = BTreeMap::<String, usize>::new();
    for (command, item) in
        configured.chain(items.filter_map(|item| Some((item.check?, Some(item.text)))))
    {
        let command = command.trim().to_owned();
        match indexes.get(&command) {
            Some(&index) => checks[index].item = checks[index].item.take().or(item),
            None if command.is_empty() => {}
            None => {
                indexes.insert(command.clone(), checks.len());
                checks.push(Check { command, item });
            }
        }
    }
    Ok(checks)
}
