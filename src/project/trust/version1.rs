//! Reads version 1 of the trust store, which had a file per project path and stored each setting
//! as its display text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{MAX_FILE_BYTES, TrustRequest, TrustStore, TrustedSetting};
use crate::claude::ConfigDirectory;
use crate::project::{Project, compute_path_key};
use crate::util::state_file::{self, StoredState};
use crate::util::{files, text};

#[derive(Default, Serialize, Deserialize)]
struct TrustFile {
    /// The project's main root.
    #[serde(default)]
    project: String,
    granted: Vec<Version1Entry>,
    #[serde(default)]
    trees: BTreeMap<String, Vec<Version1Entry>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Version1Entry {
    Command(String),
    Setting(String),
}

impl StoredState for TrustFile {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = false;
}

/// Returns the path of the file for the project whose main root was `root`.
pub(crate) fn get_path(config_directory: &ConfigDirectory, root: &Path) -> PathBuf {
    let name = format!("{}.json", compute_path_key(root));
    get_directory(config_directory).join(name)
}

/// Returns the main roots that the readable files name.
pub(crate) fn list_roots(config_directory: &ConfigDirectory) -> Vec<String> {
    let entries = get_directory(config_directory)
        .read_dir()
        .into_iter()
        .flatten();
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        })
        .filter_map(|path| state_file::load_state::<TrustFile>(&path).ok())
        .map(|file| file.project)
        .collect()
}

fn get_directory(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.get_data_directory().join("trust")
}

/// Converts the trust that was recorded for the path `root`, which is or was that of `project`.
pub(super) fn load_trust(project: &Project, root: &Path) -> Result<TrustStore> {
    let TrustFile {
        granted, mut trees, ..
    } = state_file::load_state(&get_path(project.config_directory(), root))?;
    if trees.is_empty() && !granted.is_empty() {
        trees.insert(root.display().to_string(), granted);
    }
    let mut trust = TrustStore::default();
    for (tree, entries) in trees {
        let roots = [Path::new(&tree), project.root()];
        let requests = entries.into_iter().filter_map(|entry| match entry {
            Version1Entry::Command(line) => Some(TrustRequest::Command(line)),
            Version1Entry::Setting(text) => {
                let setting = parse_setting(&text).map(TrustRequest::Setting);
                setting.or_else(|| convert_file_entry(&text, roots))
            }
        });
        let requests = BTreeSet::from_iter(requests);
        trust.trees.insert(tree, requests);
    }
    Ok(trust)
}

fn parse_setting(text: &str) -> Option<TrustedSetting> {
    match text {
        r#"sessions.store = "branch""# => Some(TrustedSetting::BranchStore),
        "sessions.sign = true" => Some(TrustedSetting::SignSessions),
        r#"work.on_pass = "merge""# => Some(TrustedSetting::MergeOnPass),
        _ => {
            let category = text.strip_circumfix("work: merge `", "` tasks without review")?;
            Some(TrustedSetting::MergeCategory(category.to_owned()))
        }
    }
}

/// Pins a file by SHA-256 if one of `roots` has it with the XXH3 hash that `text` records.
fn convert_file_entry(text: &str, roots: [&Path; 2]) -> Option<TrustRequest> {
    let (path, hash) = text
        .strip_circumfix("agents load ", ")")?
        .rsplit_once(" (")?;
    roots.into_iter().find_map(|root| {
        let content = files::read_bytes(&root.join(path), MAX_FILE_BYTES).ok()??;
        (text::hash_to_hex(&content) == hash).then(|| TrustRequest::from_file(path, &content))
    })
}
