//! Decides whether a turn may end. The client lets a hook block a turn indefinitely, so this module
//! enforces the limits: once per distinct finding, and three times per prompt.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use super::findings::StopFinding;

use super::baseline;
use super::findings::format_check_key;
use super::outcome::{Check, CheckOutcome, CheckStatus};
use super::results::CheckResults;
use super::runner::{self, RerunPolicy};
use crate::claude::SessionId;
use crate::project::Project;
use crate::project::trust::TrustStore;
use crate::sessions::activity::{self, ActivityLog, Timestamp, TreeState};
use crate::util::files::FileLock;
use crate::util::state_file::{self, StoredState};
use crate::util::text;

const MAX_BLOCKS_PER_PROMPT: u32 = 3;
/// How long background agents can defer checks that are due.
const MAX_DEFERRAL: Duration = Duration::from_secs(10 * 60);
const MAX_STORED_KEYS: usize = 200;

/// The decision for the findings of one stop.
#[derive(Debug, Default)]
pub(crate) struct StopDecision {
    /// The reasons for blocking the turn. Empty if the turn may end.
    pub instructions: Vec<String>,
    /// The messages for the user.
    pub notices: Vec<String>,
}

/// The gate of one session, at one stop.
pub(crate) struct StopGate<'a> {
    project: &'a Project,
    session: Option<&'a SessionId>,
    stored_state: GateState,
    state: GateState,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct GateState {
    prompt: Option<String>,
    #[serde(rename = "holds")]
    block_count: u32,
    /// The last stop was blocked, so this stop must check the result.
    #[serde(rename = "holding")]
    is_blocking: bool,
    /// The keys of the findings that have blocked a turn, and of those reported to the user.
    #[serde(rename = "held_for")]
    blocking_keys: Vec<String>,
    #[serde(rename = "told")]
    reported_keys: Vec<String>,
    /// The length of the session's activity log, and the time, when all its checks last ran.
    #[serde(rename = "checked_progress")]
    checked_log_length: u64,
    checked_at: Timestamp,
    /// When background agents first deferred the checks. `None` after a stop without any.
    #[serde(default)]
    deferred_since: Option<SystemTime>,
    /// The fingerprint of the last message about unfinished tasks.
    #[serde(rename = "tasks")]
    tasks_fingerprint: String,
}

impl StoredState for GateState {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl GateState {
    /// Makes the next finding about the check `command` count as new.
    fn reset_check(&mut self, command: &str) {
        let prefix = format_check_key(command, "");
        self.blocking_keys.retain(|key| !key.starts_with(&prefix));
        self.reported_keys.retain(|key| !key.starts_with(&prefix));
    }
}

impl<'a> StopGate<'a> {
    /// Locks the session's current stop. Returns `None` if another installation's gate is handling
    /// it.
    pub(crate) fn try_lock(
        project: &Project,
        session: Option<&SessionId>,
    ) -> Result<Option<FileLock>> {
        FileLock::acquire_with_timeout(
            &get_state_path(project, session).with_extension("busy"),
            Duration::ZERO,
        )
    }

    pub(crate) fn load(project: &'a Project, session: Option<&'a SessionId>) -> Result<Self> {
        let stored_state: GateState = state_file::load_state(&get_state_path(project, session))?;
        Ok(Self {
            project,
            session,
            state: stored_state.clone(),
            stored_state,
        })
    }

    /// Returns `true` if the session has been active since its checks last ran. This costs one
    /// `stat`.
    pub(crate) fn are_checks_due(&self) -> bool {
        self.session.is_some_and(|session| {
            self.state.is_blocking
                || ActivityLog::get_log_length(self.project, session)
                    != self.state.checked_log_length
        })
    }

    /// Returns `true` if the checks must wait, because background agents may be halfway through
    /// their edits. They wait for at most [`MAX_DEFERRAL`].
    pub(crate) fn defer_checks(&mut self, has_running_agents: bool, now: SystemTime) -> bool {
        if !has_running_agents {
            self.state.deferred_since = None;
            return false;
        }
        if !self.are_checks_due() {
            return false;
        }
        let start = *self.state.deferred_since.get_or_insert(now);
        now.duration_since(start)
            .is_ok_and(|elapsed| elapsed < MAX_DEFERRAL)
    }

    /// Runs the checks if the session has changed files since they last ran.
    pub(crate) fn run_checks(&mut self) -> Result<Vec<StopFinding>> {
        let project = self.project;
        let Some(session) = self.session else {
            return Ok(Vec::new());
        };
        let checks = runner::list_required_checks(project)?;
        self.withdraw_unchecked_items(&checks)?;
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let trust = TrustStore::load(project)?;
        let trusted_count = checks
            .iter()
            .filter(|check| check.is_trusted(&trust))
            .count();
        let log_length = ActivityLog::get_log_length(project, session);
        let started_at = activity::get_current_time();
        let is_first_run = self.state.checked_at == 0;
        let outcomes = if trusted_count == 0 {
            checks.iter().map(CheckOutcome::new_untrusted).collect()
        } else {
            self.run_checks_if_changed(session, &checks)?
        };
        // An untrusted check stays due, so that it runs as soon as it is trusted.
        if trusted_count == checks.len() {
            self.state.checked_log_length = log_length;
            self.state.checked_at = started_at;
        }
        // A failure that recurs after a pass is a new finding.
        for outcome in outcomes
            .iter()
            .filter(|outcome| outcome.status == CheckStatus::Passed)
        {
            self.state.reset_check(&outcome.check.command);
        }
        let mut findings = Vec::new();
        for outcome in outcomes {
            findings.extend(StopFinding::from_check(
                project,
                &outcome,
                session,
                is_first_run,
            ));
            findings.extend(outcome.locked_changes.map(|notice| StopFinding {
                // Each run's changes are new, so the key has the time of the run.
                key: format_check_key(&outcome.check.command, &format!("changes {started_at}")),
                instruction: None,
                notice,
            }));
        }
        Ok(findings)
    }

    /// Returns the outcomes of `checks`, or none if `session` has changed no file since they last ran.
    fn run_checks_if_changed(
        &self,
        session: &SessionId,
        checks: &[Check],
    ) -> Result<Vec<CheckOutcome>> {
        let project = self.project;
        let activity = ActivityLog::load(project, session)?;
        let tree = TreeState::scan_project(project)?;
        let since = if self.state.is_blocking {
            0
        } else {
            self.state.checked_at
        };
        if !activity
            .iter_changes(&tree)
            .any(|(_, timestamp)| timestamp > since)
        {
            return Ok(Vec::new());
        }
        let rerun = RerunPolicy::IfChanged {
            tree: &tree,
            last_edited_at: activity.get_last_edit_time(),
        };
        let previous = CheckResults::load(project)?;
        let mut outcomes = runner::run_checks(project, checks, rerun)?;
        if self.state.checked_at == 0 && !self.state.is_blocking {
            // Without a baseline the cause is unknown, and the failure blocks the turn.
            let _ = baseline::exclude_preexisting_failures(
                project,
                session,
                &activity,
                &tree,
                &previous,
                &mut outcomes,
            );
        }
        Ok(outcomes)
    }

    /// If the agent responded to a block by unchecking an item, checking it again is a new claim.
    fn withdraw_unchecked_items(&mut self, required: &[Check]) -> Result<()> {
        if !self.state.is_blocking {
            return Ok(());
        }
        let commands = runner::list_unchecked_item_commands(self.project, required)?;
        for command in &commands {
            self.state.reset_check(command);
        }
        if !commands.is_empty() {
            CheckResults::update_stored(self.project, |results| {
                results.mark_withdrawn(&commands);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Blocks the turn for new `findings`, within the limits, and reports the others to the user
    /// once.
    pub(crate) fn evaluate_findings(
        &mut self,
        findings: Vec<StopFinding>,
        prompt: Option<&str>,
    ) -> StopDecision {
        let state = &mut self.state;
        if findings.is_empty() {
            state.is_blocking = false;
            return StopDecision::default();
        }
        // Without prompt ids, a turn that was allowed to end marks the end of a prompt.
        if state.prompt.as_deref() != prompt || (prompt.is_none() && !state.is_blocking) {
            state.prompt = prompt.map(str::to_owned);
            state.block_count = 0;
        }
        let is_new = |finding: &StopFinding| {
            finding.instruction.is_some() && !state.blocking_keys.contains(&finding.key)
        };
        state.is_blocking =
            state.block_count < MAX_BLOCKS_PER_PROMPT && findings.iter().any(is_new);
        state.block_count += u32::from(state.is_blocking);
        let mut decision = StopDecision::default();
        for StopFinding {
            key,
            instruction,
            notice,
        } in findings
        {
            if state.is_blocking
                && let Some(instruction) = instruction
            {
                if insert_key(&mut state.blocking_keys, key) {
                    decision.instructions.push(instruction);
                }
            } else if insert_key(&mut state.reported_keys, key) {
                decision.notices.push(notice);
            }
        }
        decision
    }

    /// Stores `summary`, which describes the unfinished tasks. Returns `true` if it differs from
    /// the last summary.
    pub(crate) fn update_task_summary(&mut self, summary: &str) -> bool {
        let key = if summary.is_empty() {
            String::new()
        } else {
            text::hash_to_hex(summary)
        };
        std::mem::replace(&mut self.state.tasks_fingerprint, key) != self.state.tasks_fingerprint
    }

    /// Saves the state. A turn may be blocked only after this succeeds, because the limits depend
    /// on it.
    pub(crate) fn save(self) -> Result<()> {
        if self.state == self.stored_state {
            return Ok(());
        }
        let path = get_state_path(self.project, self.session);
        if self.stored_state == GateState::default() {
            activity::remove_old_files(&path.with_file_name(""));
        }
        state_file::update_state(&path, |state| {
            *state = self.state;
            Ok(())
        })
    }
}

/// Adds `key` to `keys`. Returns `false` if it was already present.
fn insert_key(keys: &mut Vec<String>, key: String) -> bool {
    let is_new = !keys.contains(&key);
    if is_new {
        keys.insert(0, key);
        keys.truncate(MAX_STORED_KEYS);
    }
    is_new
}

fn get_state_path(project: &Project, session: Option<&SessionId>) -> PathBuf {
    let name = session.map_or("no session", SessionId::as_str);
    project.get_tree_state_directory().join("gates").join(name)
}
