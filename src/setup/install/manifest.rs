//! Edits a file of the client so that `uninstall` can restore it byte for byte.
//!
//! Removing the managed entries is usually enough. The manifest records the rest: whether the file
//! existed, and its original formatting.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{ChangeEffect, InstallChange, InstallTarget, WriteMode};
use crate::claude::ConfigDirectory;
use crate::claude::settings::{self, SettingsDocument, SettingsScope};
use crate::util::files::{self, UnreadableFile};
use crate::util::state_file::{self, StoredState};
use crate::util::{paths, text};

/// The manifest entries, keyed by component, scope and directory.
#[derive(Default, Serialize, Deserialize)]
struct InstallManifest(BTreeMap<String, InstallManifestEntry>);

impl StoredState for InstallManifest {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct InstallManifestEntry {
    file: PathBuf,
    created_file: bool,
    #[serde(rename = "created_folder")]
    created_directory: bool,
    /// The fingerprint of the text that the installation wrote.
    #[serde(rename = "written")]
    written_fingerprint: String,
    /// The original text, unless removing the managed entries reproduces it.
    original: Option<String>,
}

/// The managed entries in one file.
pub(super) struct ManagedSection<'a> {
    target: &'a InstallTarget,
    file: PathBuf,
    key: String,
    remove_entries: fn(&InstallTarget, &SettingsDocument),
}

impl<'a> ManagedSection<'a> {
    pub(super) fn new(
        target: &'a InstallTarget,
        file: PathBuf,
        component: &str,
        remove_entries: fn(&InstallTarget, &SettingsDocument),
    ) -> Self {
        let key = match target.scope {
            SettingsScope::User => format!("{component} user"),
            scope => format!("{component} {scope} {}", target.directory.display()),
        };
        Self {
            target,
            file,
            key,
            remove_entries,
        }
    }

    pub(super) fn file(&self) -> &Path {
        &self.file
    }

    pub(super) fn load_document(&self) -> Result<SettingsDocument> {
        self.parse_document(&settings::read_settings_text(&self.file)?.unwrap_or_default())
    }

    /// Replaces the managed entries with those that `add_entries` adds, unless `is_current` is set.
    pub(super) fn install_entries(
        &self,
        description: &str,
        is_current: bool,
        add_entries: impl Fn(&SettingsDocument) -> Result<()>,
        mode: WriteMode,
    ) -> Result<InstallChange> {
        if is_current {
            return Ok(self.build_change(description, ChangeEffect::Unchanged));
        }
        self.update_manifest(mode, |entries| {
            let current = settings::read_settings_text(&self.file)?;
            let previous = entries.get(&self.key).cloned().unwrap_or_default();
            let original = self.strip_managed_entries(current.as_deref(), &previous)?;
            let document = self.parse_document(original.as_deref().unwrap_or("{}\n"))?;
            add_entries(&document)
                .with_context(|| format!("cannot change {}", self.file.display()))?;
            let text = document.to_string();
            (self.remove_entries)(self.target, &document);
            // If the managed entries were missing, the previous manifest entry describes a file
            // that has been replaced.
            let (effect, previous) = if original == current {
                (ChangeEffect::Added, InstallManifestEntry::default())
            } else {
                (ChangeEffect::Updated, previous)
            };
            let entry = InstallManifestEntry {
                file: self.file.clone(),
                created_file: original.is_none() || previous.created_file,
                created_directory: !self.get_directory().exists() || previous.created_directory,
                written_fingerprint: text::hash_to_hex(&text),
                original: original.filter(|original_text| *original_text != document.to_string()),
            };
            entries.insert(self.key.clone(), entry);
            if mode == WriteMode::Write {
                self.write_text(&text)?;
            }
            Ok(self.build_change(description, effect))
        })
    }

    /// Removes the managed entries. Returns `None` if there were none.
    pub(super) fn uninstall_entries(
        &self,
        description: &str,
        mode: WriteMode,
    ) -> Result<Option<InstallChange>> {
        let change = self.update_manifest(mode, |entries| {
            let current = settings::read_settings_text(&self.file)?;
            let entry = entries.remove(&self.key).unwrap_or_default();
            let original = self.strip_managed_entries(current.as_deref(), &entry)?;
            if original == current {
                return Ok(None);
            }
            match (mode, original) {
                (WriteMode::DryRun, _) => {}
                (WriteMode::Write, Some(text)) => self.write_text(&text)?,
                (WriteMode::Write, None) => {
                    files::remove_file_if_exists(&paths::resolve_path(&self.file))?;
                    if entry.created_directory {
                        remove_if_empty(self.get_directory());
                    }
                }
            }
            Ok(Some(self.build_change(description, ChangeEffect::Removed)))
        })?;
        if mode == WriteMode::Write {
            remove_manifest_if_empty(&self.target.config_directory)?;
        }
        Ok(change)
    }

    /// Returns `current` without the managed entries, or `None` if the file would not exist.
    fn strip_managed_entries(
        &self,
        current: Option<&str>,
        entry: &InstallManifestEntry,
    ) -> Result<Option<String>> {
        let Some(current) = current else {
            return Ok(None);
        };
        if entry.original.is_some() && entry.written_fingerprint == text::hash_to_hex(current) {
            return Ok(entry.original.clone());
        }
        let document = self.parse_document(current)?;
        (self.remove_entries)(self.target, &document);
        let text = document.to_string();
        let had_only_managed_entries = document.is_empty() && text != current;
        if entry.created_file && had_only_managed_entries {
            return Ok(None);
        }
        Ok(Some(text))
    }

    fn update_manifest<T>(
        &self,
        mode: WriteMode,
        change: impl FnOnce(&mut BTreeMap<String, InstallManifestEntry>) -> Result<T>,
    ) -> Result<T> {
        let path = get_manifest_path(&self.target.config_directory);
        match mode {
            WriteMode::DryRun => change(&mut state_file::load_state::<InstallManifest>(&path)?.0),
            WriteMode::Write => {
                state_file::update_state(&path, |manifest: &mut InstallManifest| {
                    change(&mut manifest.0)
                })
            }
        }
    }

    fn write_text(&self, text: &str) -> Result<()> {
        // Create the file as private, because the client later stores credentials in it.
        if self.target.scope != SettingsScope::Project && self.file.symlink_metadata().is_err() {
            files::write_private_atomic(&self.file, text.as_bytes())
        } else {
            files::write_atomic(&self.file, text.as_bytes())
        }
    }

    fn parse_document(&self, text: &str) -> Result<SettingsDocument> {
        SettingsDocument::parse(text).with_context(|| UnreadableFile(self.file.clone()))
    }

    fn get_directory(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    fn build_change(&self, description: &str, effect: ChangeEffect) -> InstallChange {
        InstallChange {
            description: description.to_owned(),
            path: self.file.clone(),
            effect,
        }
    }
}

/// Returns every file that contains an installation made on this machine.
pub(super) fn list_installed_files(config_directory: &ConfigDirectory) -> Result<Vec<PathBuf>> {
    let entries =
        state_file::load_state::<InstallManifest>(&get_manifest_path(config_directory))?.0;
    Ok(entries.into_values().map(|entry| entry.file).collect())
}

/// Removes `directory` if it is empty. Errors are ignored.
pub(super) fn remove_if_empty(directory: &Path) {
    let _ = fs::remove_dir(directory);
}

fn remove_manifest_if_empty(config_directory: &ConfigDirectory) -> Result<()> {
    if list_installed_files(config_directory)?.is_empty() {
        let file = get_manifest_path(config_directory);
        files::remove_file_if_exists(&file)?;
        files::remove_file_if_exists(&file.with_added_extension("lock"))?;
        remove_if_empty(&config_directory.get_data_directory());
    }
    Ok(())
}

fn get_manifest_path(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.get_data_directory().join("installed.json")
}
