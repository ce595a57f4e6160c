//! The problems that the stop gate reports, and their messages.

use super::outcome::{CheckOutcome, CheckStatus};
use crate::claude::SessionId;
use crate::guard::change_detection::{ChangeReport, DetectedChange};
use crate::project::Project;
use crate::util::text;

/// A problem that is detected at the end of a turn.
#[derive(Debug)]
pub(crate) struct StopFinding {
    /// A key that is equal for equal findings.
    pub(super) key: String,
    /// The instruction for the agent, or `None` if this finding never blocks a turn.
    pub instruction: Option<String>,
    pub notice: String,
}

impl StopFinding {
    /// Returns one finding for all of a session's unresolved violations, or `None` if `changes` is
    /// empty.
    pub(crate) fn from_violations(changes: Vec<DetectedChange>) -> Option<Self> {
        let key = format!(
            "breach {}",
            changes.iter().map(|change| change.detected_at).max()?
        );
        let report = ChangeReport { changes };
        Some(Self {
            key,
            instruction: report.format_for_model(),
            notice: report.format_for_user()?,
        })
    }

    /// `is_first_run` means that the session has not run its checks before, so the failure may have
    /// come with the files that it started from.
    pub(super) fn from_check(
        project: &Project,
        outcome: &CheckOutcome,
        session: &SessionId,
        is_first_run: bool,
    ) -> Option<Self> {
        let command = text::to_single_line(&outcome.check.command);
        let check = match &outcome.check.item {
            Some(item) => format!(
                "`{command}` of the ticked item \"{}\"",
                text::to_single_line(item)
            ),
            None => format!("`{command}`"),
        };
        let mut instruction = None;
        let (detail, notice) = match &outcome.status {
            CheckStatus::Passed => return None,
            CheckStatus::Untrusted => (
                "untrusted".to_owned(),
                format!("The check {check} was not run. To allow it, run `vibe-hooks trust`."),
            ),
            CheckStatus::Inconclusive { why } => (
                why.clone(),
                format!("The check {check} gave no result: {why}."),
            ),
            CheckStatus::Failed { .. }
                if outcome.check.item.is_none() && project.uses_last_known_config() =>
            {
                (
                    outcome.signature.to_string(),
                    format!(
                        "The check {check} fails. It comes from another branch's config, and may not \
                     apply to this branch."
                    ),
                )
            }
            CheckStatus::Failed { code } if outcome.responsible_sessions.contains(session) => {
                let advice = format_failure_advice(outcome, is_first_run);
                instruction = Some(format!(
                    "The check {check} fails with exit code {code} after this session's changes. \
                     {advice}"
                ));
                (
                    outcome.signature.to_string(),
                    format!("The check {check} still fails."),
                )
            }
            CheckStatus::Failed { .. } => (
                outcome.signature.to_string(),
                format!(
                    "The check {check} fails, but it did so before this session's changes, or \
                     another session changed files too."
                ),
            ),
        };
        let key = format_check_key(&outcome.check.command, &detail);
        Some(Self {
            key,
            instruction,
            notice,
        })
    }
}

/// Returns what the agent should do about the failure `outcome`, followed by its output.
fn format_failure_advice(outcome: &CheckOutcome, is_first_run: bool) -> String {
    let remedy = match outcome.check.item {
        Some(_) => "The item counts as open. Make the check pass, or untick it.",
        None if is_first_run => {
            "The failure may be older than those changes. If they caused it, make it \
             pass. If not, leave it and tell the user."
        }
        None => "Make it pass, or tell the user why it cannot.",
    };
    let output = match outcome.output.as_str() {
        "" => "It printed nothing.".to_owned(),
        output => format!("Its output ends:\n{output}"),
    };
    format!("{remedy}\n{output}")
}

pub(super) fn format_check_key(command: &str, detail: &str) -> String {
    format!("check {} {detail}", text::hash_to_hex(command))
}
