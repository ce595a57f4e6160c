//! A check, and the outcome of running it.

use std::collections::BTreeSet;
use std::process::ExitStatus;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::util::text;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Check {
    pub command: String,
    /// The done-when item that the check verifies, or `None` for a check from the config.
    pub item: Option<String>,
}

/// The status of a check. It displays as the end of a sentence about the check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase", tag = "status")]
pub(crate) enum CheckStatus {
    #[strum(to_string = "passed")]
    Passed,
    #[strum(to_string = "failed with exit code {code}")]
    Failed { code: i32 },
    /// The check produced no result: it could not start, crashed or timed out.
    #[strum(to_string = "gave no verdict: {why}")]
    #[serde(rename = "broken")]
    Inconclusive { why: String },
    /// The check was not run, because `vibe-hooks trust` has not recorded it.
    #[strum(to_string = "was not run; `vibe-hooks trust` allows it")]
    Untrusted,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct CheckOutcome {
    #[serde(flatten)]
    pub check: Check,
    #[serde(flatten)]
    pub status: CheckStatus,
    /// An excerpt of the output. Empty if the check passed.
    pub output: String,
    /// The message for the user if this run changed locked files, or could not be observed.
    #[serde(skip)]
    pub locked_changes: Option<String>,
    /// The sessions to which the failure is attributed.
    #[serde(skip)]
    pub responsible_sessions: BTreeSet<SessionId>,
    /// A hash that is equal for two runs that fail in the same way.
    #[serde(skip)]
    pub signature: u64,
}

impl CheckStatus {
    pub(super) fn from_exit_status(exit: Option<ExitStatus>, timeout: Duration) -> Self {
        let why = match exit.map(|status| status.code()) {
            Some(Some(0)) => return Self::Passed,
            // The shell's exit codes for a program that it cannot run, and for a program killed by
            // a signal.
            Some(Some(126 | 127 | 9009)) => "its program cannot be found or run".to_owned(),
            Some(Some(129..=159) | None) => "it crashed or was killed".to_owned(),
            Some(Some(code)) => return Self::Failed { code },
            None => format!(
                "it passed its time limit of {}",
                humantime::format_duration(timeout)
            ),
        };
        Self::Inconclusive { why }
    }
}

impl CheckOutcome {
    /// Returns a clause that describes the failure, or `None` if the check passed.
    pub(crate) fn describe_failure(&self) -> Option<String> {
        let command = text::to_single_line(&self.check.command);
        (self.status != CheckStatus::Passed)
            .then(|| format!("the check `{command}` {}", self.status))
    }

    pub(super) fn new_untrusted(check: &Check) -> Self {
        Self {
            check: check.clone(),
            status: CheckStatus::Untrusted,
            output: String::new(),
            locked_changes: None,
            responsible_sessions: BTreeSet::new(),
            signature: 0,
        }
    }
}
