//! `paper.json`: the paper that a project replicates, and the replication's status.
//!
//! Its keys are cleanvibe's, in which `version` is the paper's version. The file's own version is
//! `format`.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::util::files::{self, UnreadableFile};
use crate::util::{state_file, text};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 4 << 20;
pub(super) const FINDINGS_FILE: &str = "FINDINGS.md";
/// The prefix of the report's status line.
const STATUS_PREFIX: &str = "**Status:**";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Paper {
    format: u32,
    pub source: String,
    /// The reference by which the paper is fetched again.
    pub(super) reference: Option<String>,
    /// The fingerprint of the content, if the paper was supplied as a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fingerprint: Option<String>,
    pub title: String,
    pub authors: Vec<String>,
    pub published: Option<String>,
    pub url: Option<String>,
    pub summary: Option<String>,
    pub status: ReplicationStatus,
    /// Service-specific keys, and any that the user has added.
    #[serde(flatten)]
    pub(super) other: Map<String, Value>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum ReplicationStatus {
    #[default]
    InProgress,
    Replicated,
    PartlyReplicated,
    Failed,
    InsufficientHardware,
}

impl Paper {
    pub(crate) const FILE: &str = "paper.json";

    pub(super) fn new(source: &str, title: &str) -> Self {
        Self {
            format: FORMAT_VERSION,
            source: source.to_owned(),
            title: text::truncate_with_ellipsis(&text::to_single_line(title), 500).into_owned(),
            ..Self::default()
        }
    }

    pub(super) fn load(root: &Path) -> Result<Option<Self>> {
        Ok(read_paper_file(root)?.map(|(paper, _)| paper))
    }

    pub(crate) fn load_required(root: &Path) -> Result<Self> {
        Self::load(root)?.context("paper.json is gone")
    }

    /// Sets `status` in `paper.json` and in the report. Returns `true` if the report has a status
    /// line.
    pub(crate) fn set_status(root: &Path, status: ReplicationStatus) -> Result<bool> {
        let (_, mut keys) = read_paper_file(root)?.context("paper.json is gone")?;
        let report = files::read_text(&root.join(FINDINGS_FILE), MAX_BYTES)?.unwrap_or_default();
        keys.insert("status".into(), status.to_string().into());
        files::write_atomic(
            &root.join(Self::FILE),
            state_file::to_pretty_json(&keys)?.as_bytes(),
        )?;

        let is_status = |line: &&str| {
            let normalized = line.replace(['*', '_'], "").to_lowercase();
            normalized.trim_start().starts_with("status:")
        };
        let mut lines = Vec::from_iter(report.split_inclusive('\n'));
        let Some(line) = lines.iter_mut().find(|line| is_status(line)) else {
            return Ok(false);
        };
        let new_line = format!("{STATUS_PREFIX} {status}{}", &line[line.trim_end().len()..]);
        *line = &new_line;
        files::write_atomic(&root.join(FINDINGS_FILE), lines.concat().as_bytes())?;
        Ok(true)
    }

    /// Returns the paper's reference, falling back on the keys that cleanvibe writes.
    pub(super) fn get_reference(&self) -> Option<String> {
        let get_legacy_reference =
            |key, prefix| Some(format!("{prefix}:{}", self.other.get(key)?.as_str()?));
        self.reference
            .clone()
            .or(get_legacy_reference("id_with_version", "arXiv"))
            .or(get_legacy_reference("paper_id", "clawrxiv"))
    }

    pub(super) fn is_same_paper(&self, other: &Self) -> bool {
        let get_identity = |paper: &Self| paper.get_reference().or(paper.fingerprint.clone());
        get_identity(self).is_some_and(|identity| Some(identity) == get_identity(other))
    }
}

/// Returns the parsed paper, and the raw keys of the file.
fn read_paper_file(root: &Path) -> Result<Option<(Paper, Map<String, Value>)>> {
    let path = root.join(Paper::FILE);
    let parse = |text: String| {
        let keys: Map<_, _> = state_file::parse_json(&text)?;
        let format = keys.get("format").map(u32::deserialize).transpose()?;
        state_file::check_version(format.unwrap_or(0), FORMAT_VERSION)?;
        anyhow::Ok((state_file::parse_json(&text)?, keys))
    };
    let parsed = files::read_text(&path, MAX_BYTES)?.map(parse).transpose();
    parsed.with_context(|| UnreadableFile(path))
}
