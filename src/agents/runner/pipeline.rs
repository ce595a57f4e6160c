//! The steps that every job and every queued task goes through: the agent, then `scope check`, then
//! the checks. An [`AgentWorkspace`] supplies what depends on where the agent works.

use std::path::Path;

use super::AgentOutput;
use super::verify::{IgnoredLockSnapshot, ViolationMap};
use crate::git::Checkout;
use crate::guard::checks::{CheckOutcome, CheckSuite};
use crate::project::Project;
use crate::util::process::Cancellation;
use crate::util::text;

pub(crate) struct AgentPipeline<'a> {
    /// The user's project, whose locks apply to the agent.
    pub project: &'a Project,
    /// The work tree in which the agent runs; `None` outside a git repository.
    pub checkout: Option<&'a Checkout>,
    pub suite: &'a CheckSuite,
    /// The directory in which the checks run.
    pub check_directory: &'a Path,
    pub cancellation: Cancellation<'a>,
}

/// The directory in which an agent works.
pub(crate) trait AgentWorkspace {
    /// The reason for which the workspace ends the pipeline early.
    type Error: From<anyhow::Error>;

    fn run_agent(&mut self) -> Result<AgentOutput, Self::Error>;

    /// Prepares the agent's work for the checks and returns its changes, or `None` if changes
    /// cannot be detected.
    fn collect_changes(
        &mut self,
        output: &AgentOutput,
    ) -> Result<Option<AgentChanges>, Self::Error>;
}

pub(crate) struct AgentChanges {
    /// Paths relative to the work tree's root.
    pub files: Vec<String>,
    pub violations: ViolationMap,
}

pub(crate) struct PipelineReport {
    pub output: AgentOutput,
    /// `None` if changes cannot be detected.
    pub changed_files: Option<Vec<String>>,
    pub violations: ViolationMap,
    /// Empty if the agent failed, violated the scope or changed nothing.
    pub checks: Vec<CheckOutcome>,
}

impl AgentPipeline<'_> {
    pub(crate) fn run<W: AgentWorkspace>(
        &self,
        workspace: &mut W,
    ) -> Result<PipelineReport, W::Error> {
        let ignored_locks = match self.checkout {
            Some(checkout) => Some(IgnoredLockSnapshot::capture_state(self.project, checkout)?),
            None => None,
        };
        let output = workspace.run_agent()?;
        let (changed_files, mut violations) = match workspace.collect_changes(&output)? {
            Some(changes) => (Some(changes.files), changes.violations),
            None => (None, ViolationMap::new()),
        };
        if let Some(ignored_locks) = ignored_locks {
            violations.extend(ignored_locks.find_violations()?);
        }
        let is_unchanged = changed_files.as_ref().is_some_and(Vec::is_empty);
        let checks = if output.failure.is_some() || !violations.is_empty() || is_unchanged {
            Vec::new()
        } else {
            self.suite
                .run_until_failure(self.check_directory, self.cancellation)
        };
        Ok(PipelineReport {
            output,
            changed_files,
            violations,
            checks,
        })
    }
}

impl PipelineReport {
    /// Returns the failure message for the scope violations, or `None` if there are none.
    pub(crate) fn format_scope_failure(&self) -> Option<String> {
        if self.violations.is_empty() {
            return None;
        }
        let messages = Vec::from_iter(self.violations.values());
        Some(format!("out of scope: {}", text::format_list(&messages, 5)))
    }
}
