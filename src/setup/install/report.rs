//! The changes that an installation makes, or would make in a dry run.

use std::path::PathBuf;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WriteMode {
    Write,
    DryRun,
}

impl WriteMode {
    pub(crate) fn from_dry_run(is_dry_run: bool) -> Self {
        if is_dry_run {
            Self::DryRun
        } else {
            Self::Write
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct InstallReport {
    pub changes: Vec<InstallChange>,
    /// Notices for the user, one sentence each.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct InstallChange {
    #[serde(rename = "what")]
    pub description: String,
    pub path: PathBuf,
    pub effect: ChangeEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChangeEffect {
    Added,
    Updated,
    Unchanged,
    Removed,
}
