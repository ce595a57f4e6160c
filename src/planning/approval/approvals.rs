//! The record of what the user approved. It is committed, so it applies in every clone.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::memory::records::Transaction;
use crate::project::{APPROVALS_FILE, Project};
use crate::util::time::{DateTime, Utc};
use crate::util::{state_file, text};

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ApprovalFile {
    /// Keyed by a stage's name or a design's path.
    #[serde(rename = "papers")]
    pub documents: BTreeMap<String, Approval>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Approval {
    #[serde(rename = "at")]
    pub approved_at: DateTime<Utc>,
    /// The fingerprint of the document; `None` if it did not exist.
    pub fingerprint: Option<String>,
    /// The combined fingerprint of the preceding stages.
    #[serde(rename = "basis")]
    pub upstream_fingerprint: String,
    /// Why the stage does not apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "skipped")]
    pub skip_reason: Option<String>,
}

impl ApprovalFile {
    pub(super) fn load(project: &Project) -> Result<Self> {
        let approvals =
            state_file::read_shared_file(&project.root().join(get_approvals_path()), VERSION)?;
        Ok(approvals.unwrap_or_default())
    }

    pub(super) fn save(&self, transaction: &mut Transaction) -> Result<()> {
        transaction.write_file(
            &get_approvals_path(),
            state_file::serialize_shared_file(self, VERSION)?,
        )
    }
}

/// Hashes `text` without trailing whitespace, which an editor or git may change.
pub(super) fn compute_fingerprint(text: &str) -> String {
    let lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
    text::hash_to_hex(lines.join("\n"))
}

fn get_approvals_path() -> PathBuf {
    PathBuf::from(APPROVALS_FILE)
}
