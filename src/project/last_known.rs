//! The last known rules of a work tree: copies of its phase file and config, which apply on a
//! branch that lacks those files.
//!
//! A missing file counts as deleted on purpose while HEAD names the branch on which it was last
//! seen, and as absent from the branch after a switch or a reset.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{PHASE_DIRECTORIES, PHASE_FILE, Project, config};
use crate::git::Checkout;
use crate::git::ignore::IgnoreMatcher;
use crate::util::files;
use crate::util::state_file::{self, StoredState};

const DIRECTORY_NAME: &str = "rules";
const PHASE_COPY: &str = "phase.md";
const CONFIG_COPY: &str = "config.toml";
const SOURCE_FILE: &str = "source.json";
const MAX_FILE_BYTES: u64 = 4 << 20;
/// The branches that are searched for the rules of a clone in which no hook has seen any.
const DEFAULT_BRANCHES: [&str; 3] = [
    "refs/heads/main",
    "refs/heads/master",
    "refs/remotes/origin/HEAD",
];

/// The origin of the copies. Its file remains after `projects unadopt`, with the default values.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct RulesSource {
    /// The ref or commit that HEAD named; `None` if no rules apply.
    head: Option<String>,
    reflog_length: u64,
    /// The phase file's path relative to the root.
    #[serde(default)]
    phase_path: Option<String>,
    phase_fingerprint: Option<u64>,
    config_fingerprint: Option<u64>,
    /// Whether the user has been notified that the copies apply.
    is_reported: bool,
}

impl StoredState for RulesSource {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl Project {
    /// Returns `true` if the effective phase file or config is a last known copy.
    pub(crate) fn uses_last_known_rules(&self) -> bool {
        self.get_last_known_phase_file().is_some() || self.uses_last_known_config()
    }

    /// Returns `true` if the effective config is a last known copy.
    pub(crate) fn uses_last_known_config(&self) -> bool {
        self.get_config_file()
            .starts_with(self.get_store_directory())
    }

    /// Returns the effective phase file if it is a last known copy.
    pub(crate) fn get_last_known_phase_file(&self) -> Option<&Path> {
        self.phase_file().filter(|path| path.ends_with(PHASE_COPY))
    }

    /// Returns the name of the phase file in force for a message. For a last known copy that is the
    /// original's path and origin, such as `CURRENT_PHASE.md from branch main`.
    pub(crate) fn describe_phase_file(&self) -> Option<String> {
        let Some(copy) = self.get_last_known_phase_file() else {
            let file = self.phase_file()?;
            let path = self.to_relative_path(file);
            return Some(path.unwrap_or_else(|| file.display().to_string()));
        };
        let source = load_source(copy.parent()?);
        let path = source.phase_path.as_deref().unwrap_or(PHASE_FILE);
        let head = source.head.as_deref().unwrap_or_default();
        let origin = if source.head == self.checkout().and_then(Checkout::read_head) {
            "another commit".to_owned()
        } else if let Some(branch) = head.strip_prefix("refs/heads/") {
            format!("branch {branch}")
        } else if head.starts_with("refs/") {
            "the default branch".to_owned()
        } else {
            format!("commit {head:.10}")
        };
        Some(format!("{path} from {origin}"))
    }

    /// Updates the copies from the work tree. If nothing has changed, this only reads.
    pub(crate) fn update_last_known_rules(&self) -> Result<()> {
        let Some(checkout) = self.checkout() else {
            return Ok(());
        };
        let config_file = self.get_config_file();
        if self.uses_last_known_rules() {
            return Ok(());
        }
        if let Some(main_root) = checkout.get_main_root()
            && self
                .phase_file()
                .is_some_and(|path| !path.starts_with(self.root()))
        {
            return self.locate_in_worktree(main_root).update_last_known_rules();
        }
        let current = RulesSource {
            head: checkout.read_head(),
            reflog_length: checkout.get_reflog_length().unwrap_or_default(),
            phase_path: self
                .phase_file()
                .and_then(|path| self.to_relative_path(path)),
            phase_fingerprint: self.phase_file().and_then(get_file_fingerprint),
            config_fingerprint: get_file_fingerprint(&config_file),
            is_reported: false,
        };
        let directory = self.get_rules_directory();
        if load_source(&directory) == current {
            return Ok(());
        }
        state_file::update_state(&directory.join(SOURCE_FILE), |source: &mut RulesSource| {
            let phase = self
                .phase_file()
                .map(|path| files::read_bytes(path, MAX_FILE_BYTES));
            let config = files::read_bytes(&config_file, MAX_FILE_BYTES)?;
            write_copy(&directory.join(PHASE_COPY), phase.transpose()?.flatten())?;
            write_copy(&directory.join(CONFIG_COPY), config)?;
            *source = current;
            Ok(())
        })
    }

    /// Returns the notice that the last known rules apply, once per switch. First updates the
    /// copies with what was committed after a hook last recorded the rules.
    pub(crate) fn take_last_known_rules_notice(&self) -> Result<Option<String>> {
        let Some(directory) = self.find_applicable_rules() else {
            return Ok(None);
        };
        if load_source(&directory).is_reported {
            return Ok(None);
        }
        state_file::update_state(&directory.join(SOURCE_FILE), |source: &mut RulesSource| {
            if std::mem::replace(&mut source.is_reported, true) {
                return Ok(None);
            }
            let head = source.head.as_deref().unwrap_or_default();
            let phase_path = self.copy_committed_rules(head, &directory)?;
            source.phase_path = phase_path.or(source.phase_path.take());
            let missing = match self.get_last_known_phase_file() {
                Some(_) => "phase file",
                None => "config",
            };
            Ok(Some(format!(
                "vibe-hooks: this branch has no {missing}, so the last known rules still apply. \
                 `vibe-hooks projects unadopt` drops them."
            )))
        })
    }

    /// Deletes the last known rules of all work trees.
    pub(crate) fn drop_last_known_rules(&self) -> Result<()> {
        let tree_directory = self.get_tree_state_directory();
        let others = tree_directory.with_file_name("").read_dir();
        let others = others
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        for tree in others.chain([tree_directory]) {
            clear_rules(&tree.join(DIRECTORY_NAME))?;
        }
        Ok(())
    }

    /// Handles the start of a session at or below this root, which is in no project. Drops the
    /// copies of rules that the user has deleted. If this is the root of a clone in which no hook
    /// has recorded rules, copies those of the default branch.
    pub(crate) fn reconcile_missing_rules(&self) -> Result<()> {
        let Some(checkout) = self.checkout() else {
            return Ok(());
        };
        let directory = self.get_rules_directory();
        if directory.join(SOURCE_FILE).exists() {
            return clear_rules(&directory);
        }
        if !self.get_path_in_checkout().is_empty() {
            return Ok(());
        }
        let head = checkout.read_head().unwrap_or_default();
        let main_directory = self.get_main_rules_directory();
        if DEFAULT_BRANCHES.contains(&&*head) || main_directory.exists() {
            return Ok(());
        }
        let revisions = ["HEAD"].into_iter().chain(DEFAULT_BRANCHES);
        let revision = checkout.find_revision_with_file(revisions, &self.list_phase_paths());
        let Some(revision) = revision.filter(|revision| *revision != "HEAD") else {
            return Ok(());
        };
        state_file::update_state(&directory.join(SOURCE_FILE), |source: &mut RulesSource| {
            source.phase_path = self.copy_committed_rules(revision, &directory)?;
            source.head = Some(revision.to_owned());
            Ok(())
        })
    }

    /// Uses the last known phase file if the project has none. Returns `false` if no last known
    /// rules apply.
    pub(super) fn apply_last_known_phase_file(&mut self) -> bool {
        if self.phase_file.is_some() {
            return false;
        }
        let Some(directory) = self.find_applicable_rules() else {
            return false;
        };
        self.phase_file = Some(directory.join(PHASE_COPY)).filter(|path| path.exists());
        true
    }

    /// Returns the last known config for a project that has none. A branch that tracks a phase
    /// file has its own rules, so the config of another branch does not apply there.
    pub(super) fn find_last_known_config(&self) -> Option<PathBuf> {
        self.checkout()?;
        let own_phase_file = self.phase_file().filter(|path| !path.ends_with(PHASE_COPY));
        if own_phase_file.is_some() && !self.get_rules_directory().join(CONFIG_COPY).exists() {
            return None;
        }
        let copy = self.find_applicable_rules()?.join(CONFIG_COPY);
        let relative_path = own_phase_file.and_then(|path| self.to_relative_path(path));
        let ignore = IgnoreMatcher::new(self.root(), self.checkout());
        let is_tracked = relative_path.and_then(|path| ignore.is_tracked(&path)) == Some(true);
        (!is_tracked && copy.exists()).then_some(copy)
    }

    /// Returns the directory of the copies that apply: this work tree's, else the main checkout's.
    fn find_applicable_rules(&self) -> Option<PathBuf> {
        let checkout = self.checkout()?;
        let directory = self.get_rules_directory();
        if load_source(&directory).applies_to(checkout) {
            return Some(directory);
        }
        let main_checkout = Checkout::from_root(checkout.get_main_root()?)?;
        let directory = self.get_main_rules_directory();
        let source = load_source(&directory);
        source.applies_to(&main_checkout).then_some(directory)
    }

    /// Replaces the copies in `directory` with the files that `revision` has, except a copy that
    /// a command has edited. Returns the phase file's path relative to the root, if there is one.
    fn copy_committed_rules(&self, revision: &str, directory: &Path) -> Result<Option<String>> {
        let Some(checkout) = self.checkout() else {
            return Ok(None);
        };
        let read = |path: &String| checkout.read_file_at_revision(revision, path);
        let phase_paths = self.list_phase_paths();
        let read_with_path =
            |path: &String| Some((self.strip_checkout_prefix(path)?.to_owned(), read(path)?));
        let (phase_path, phase) = phase_paths.iter().find_map(read_with_path).unzip();
        let config = read(&to_git_path(&config::get_config_path(
            self.get_path_in_checkout(),
        )));
        let recorded_time = files::get_modified_time(&directory.join(SOURCE_FILE));
        for (name, text) in [(PHASE_COPY, phase), (CONFIG_COPY, config)] {
            let path = directory.join(name);
            let is_edited = files::get_modified_time(&path) > recorded_time;
            if let Some(text) = text
                && !is_edited
            {
                write_copy(&path, Some(text.into_bytes()))?;
            }
        }
        Ok(phase_path)
    }

    /// Returns the possible paths of the phase file, relative to the root of the work tree.
    fn list_phase_paths(&self) -> [String; 3] {
        let root = self.get_path_in_checkout();
        PHASE_DIRECTORIES.map(|directory| to_git_path(&root.join(directory).join(PHASE_FILE)))
    }

    fn get_main_rules_directory(&self) -> PathBuf {
        self.get_state_directory()
            .join("trees/main")
            .join(DIRECTORY_NAME)
    }

    fn get_rules_directory(&self) -> PathBuf {
        self.get_tree_state_directory().join(DIRECTORY_NAME)
    }
}

impl RulesSource {
    fn applies_to(&self, checkout: &Checkout) -> bool {
        self.head.is_some()
            && (self.head != checkout.read_head()
                || checkout.may_have_moved_since(self.reflog_length))
    }
}

/// An unreadable file counts as missing. The next update reports the cause.
fn load_source(directory: &Path) -> RulesSource {
    state_file::load_state(&directory.join(SOURCE_FILE)).unwrap_or_default()
}

fn clear_rules(directory: &Path) -> Result<()> {
    state_file::update_state(&directory.join(SOURCE_FILE), |source: &mut RulesSource| {
        *source = RulesSource::default();
        files::remove_file_if_exists(&directory.join(PHASE_COPY))?;
        files::remove_file_if_exists(&directory.join(CONFIG_COPY))
    })
}

/// Writes `content` to `path` unless it is there already. `None` removes the file.
fn write_copy(path: &Path, content: Option<Vec<u8>>) -> Result<()> {
    if files::read_bytes(path, MAX_FILE_BYTES).is_ok_and(|current| current == content) {
        return Ok(());
    }
    match content {
        Some(bytes) => files::write_private_atomic(path, &bytes),
        None => files::remove_file_if_exists(path),
    }
}

/// Returns the fingerprint of `path` even if it was just modified, so that two consecutive calls
/// agree.
fn get_file_fingerprint(path: &Path) -> Option<u64> {
    let later = SystemTime::now() + Duration::from_secs(24 * 60 * 60);
    files::compute_fingerprint(&path.metadata().ok()?, later)
}

fn to_git_path(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
