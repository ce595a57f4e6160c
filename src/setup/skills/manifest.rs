//! The manifest of the files written to a skill's directory. It is committed with the skill, so
//! every clone can distinguish an outdated copy from an edited one.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::Skill;
use crate::util::{files, state_file, text};

pub(super) const MANIFEST_FILE: &str = ".vibe-hooks.json";
const VERSION: u32 = 1;
const RELEASE: &str = env!("CARGO_PKG_VERSION");
const MAX_BYTES: u64 = 64 << 10;

#[derive(Serialize, Deserialize)]
pub(super) struct SkillManifest {
    version: u32,
    #[serde(default)]
    release: String,
    /// The fingerprint of each file.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
}

impl SkillManifest {
    pub(super) fn from_skill(skill: &Skill) -> Self {
        let entry = |(path, text): &(&str, &str)| ((*path).to_owned(), compute_fingerprint(text));
        Self {
            version: VERSION,
            release: RELEASE.to_owned(),
            files: skill.files.iter().map(entry).collect(),
        }
    }

    /// Returns `None` if the manifest is missing or corrupt. In both cases the skill counts as
    /// unmanaged.
    pub(super) fn load(directory: &Path) -> Option<Self> {
        let text = files::read_text(&directory.join(MANIFEST_FILE), MAX_BYTES).ok()??;
        serde_json::from_str(&text).ok()
    }

    pub(super) fn save(&self, directory: &Path) -> Result<()> {
        files::write_atomic(
            &directory.join(MANIFEST_FILE),
            state_file::to_pretty_json(self)?.as_bytes(),
        )
    }

    pub(super) fn is_from_later_release(&self) -> bool {
        let current = Version::parse(RELEASE).expect("Cargo requires a semantic version");
        self.version > VERSION
            || Version::parse(&self.release).is_ok_and(|release| release > current)
    }
}

/// Returns a hash of `text` that ignores line endings, which git may convert on checkout.
pub(super) fn compute_fingerprint(text: &str) -> String {
    text::hash_to_hex(text.replace("\r\n", "\n"))
}
