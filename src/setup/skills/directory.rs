//! Adds skills to a directory that the client reads, and removes them.
//!
//! A file is replaced or removed only if it is unmodified, and one edited file protects its whole
//! skill. An interrupted change is detected as outdated, so the next one completes it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use walkdir::WalkDir;

use super::Skill;
use super::manifest::{self, SkillManifest};
use crate::claude::{ConfigDirectory, skills};
use crate::util::files::{self, UnreadableFile};
use crate::util::paths;

/// Far larger than any built-in file, so a file above this size has been edited.
const MAX_BYTES: u64 = 1 << 20;

/// The user's or a project's skills directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SkillDirectory(PathBuf);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum SkillState {
    Absent,
    Current,
    /// Written by an earlier release, or missing a file.
    Outdated,
    /// Written by a later release.
    Newer,
    Edited,
    /// A skill or command that vibe-hooks did not write has the same name.
    #[serde(rename = "foreign")]
    #[strum(serialize = "foreign")]
    Unmanaged,
}

/// The result of inspecting one skill's directory.
struct SkillInspection {
    state: SkillState,
    /// The files that are unchanged since vibe-hooks wrote them.
    managed_files: Vec<String>,
}

impl SkillDirectory {
    pub(crate) fn from_config_directory(config_directory: &ConfigDirectory) -> Self {
        Self(skills::get_user_skills_directory(config_directory))
    }

    pub(crate) fn from_project_root(root: &Path) -> Self {
        Self(skills::get_project_skills_directory(root))
    }

    pub(crate) fn as_path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn get_skill_path(&self, skill: &Skill) -> PathBuf {
        self.0.join(skill.name)
    }

    pub(crate) fn read_state(&self, skill: &Skill) -> Result<SkillState> {
        Ok(self.inspect_skill(skill)?.state)
    }

    /// Writes `skill` if it [needs writing](SkillState::needs_writing). Returns its previous state.
    pub(crate) fn add_skill(&self, skill: &Skill) -> Result<SkillState> {
        let SkillInspection {
            state,
            managed_files,
        } = self.inspect_skill(skill)?;
        if state.needs_writing() {
            let directory = self.get_skill_path(skill);
            let manifest = SkillManifest::from_skill(skill);
            if state == SkillState::Absent {
                manifest.save(&directory)?;
            }
            for (path, text) in skill.files {
                files::write_atomic(&directory.join(path), text.as_bytes())?;
            }
            for path in managed_files
                .iter()
                .filter(|path| skill.get_file_text(path).is_none())
            {
                self.remove_file(&directory.join(path))?;
            }
            manifest.save(&directory)?;
        }
        Ok(state)
    }

    /// Removes `skill` if it [is managed](SkillState::is_managed). Returns its previous state.
    pub(crate) fn remove_skill(&self, skill: &Skill) -> Result<SkillState> {
        let SkillInspection {
            state,
            managed_files,
        } = self.inspect_skill(skill)?;
        if state.is_managed() {
            for path in managed_files
                .iter()
                .map(String::as_str)
                .chain([manifest::MANIFEST_FILE])
            {
                self.remove_file(&self.get_skill_path(skill).join(path))?;
            }
        }
        Ok(state)
    }

    fn inspect_skill(&self, skill: &Skill) -> Result<SkillInspection> {
        let without_files = |state| {
            Ok(SkillInspection {
                state,
                managed_files: vec![],
            })
        };
        let directory = self.get_skill_path(skill);
        let Some(fingerprints) = read_fingerprints(&directory)? else {
            return without_files(SkillState::Unmanaged);
        };
        let Some(manifest) = SkillManifest::load(&directory) else {
            let is_managed_path =
                |path| path == manifest::MANIFEST_FILE || skill.get_file_text(path).is_some();
            let is_taken = fingerprints.keys().map(String::as_str).any(is_managed_path);
            let hides_command = skills::get_command_file(&self.0, skill.name).exists();
            if is_taken || hides_command {
                return without_files(SkillState::Unmanaged);
            }
            return without_files(SkillState::Absent);
        };
        if manifest.is_from_later_release() {
            return without_files(SkillState::Newer);
        }
        let current_files = SkillManifest::from_skill(skill).files;
        let mut managed_files = Vec::new();
        for (path, fingerprint) in &fingerprints {
            match [manifest.files.get(path), current_files.get(path)] {
                [None, None] => {}
                expected if expected.contains(&Some(fingerprint)) => {
                    managed_files.push(path.clone())
                }
                _ => return without_files(SkillState::Edited),
            }
        }
        let is_up_to_date = |(path, expected)| fingerprints.get(path) == Some(expected);
        let state = if manifest.files == current_files && current_files.iter().all(is_up_to_date) {
            SkillState::Current
        } else {
            SkillState::Outdated
        };
        Ok(SkillInspection {
            state,
            managed_files,
        })
    }

    /// Removes `file`, and then its parent directories that became empty.
    fn remove_file(&self, file: &Path) -> Result<()> {
        files::remove_file_if_exists(file)?;
        let ancestors = file.ancestors().skip(1);
        let _ = ancestors
            .take_while(|directory| directory.starts_with(&self.0))
            .try_for_each(fs::remove_dir);
        Ok(())
    }
}

/// Returns the fingerprint of each file in `directory`, which is empty for an unreadable or
/// oversized file. Returns `None` if `directory` is not a plain directory or contains a symlink,
/// through which a write could reach any file.
fn read_fingerprints(directory: &Path) -> Result<Option<BTreeMap<String, String>>> {
    let mut fingerprints = BTreeMap::new();
    match directory.symlink_metadata() {
        Err(error) if files::is_not_found(&error) => return Ok(Some(fingerprints)),
        Ok(metadata) if !metadata.is_dir() => return Ok(None),
        other => other.with_context(|| UnreadableFile(directory.to_owned()))?,
    };
    for entry in WalkDir::new(directory).max_depth(2) {
        let entry = entry.with_context(|| UnreadableFile(directory.to_owned()))?;
        if entry.path_is_symlink() {
            return Ok(None);
        }
        if let Some(path) = paths::to_relative_path(directory, entry.path())
            && !entry.file_type().is_dir()
        {
            let text = files::read_text(entry.path(), MAX_BYTES).ok().flatten();
            fingerprints.insert(
                path,
                text.as_deref()
                    .map(manifest::compute_fingerprint)
                    .unwrap_or_default(),
            );
        }
    }
    Ok(Some(fingerprints))
}

impl SkillState {
    pub(crate) fn needs_writing(self) -> bool {
        matches!(self, Self::Absent | Self::Outdated)
    }

    /// Returns `true` if the skill is installed and unmodified, so it can be replaced or removed
    /// safely.
    pub(crate) fn is_managed(self) -> bool {
        matches!(self, Self::Current | Self::Outdated)
    }

    /// Returns why a skill in this state is left unchanged, or `None` if it is not.
    pub(crate) fn get_skip_reason(self) -> Option<&'static str> {
        match self {
            Self::Absent | Self::Current | Self::Outdated => None,
            Self::Newer => Some("a later vibe-hooks wrote it"),
            Self::Edited => Some("it has been edited"),
            Self::Unmanaged => Some("a skill or command that is not ours has this name"),
        }
    }
}
