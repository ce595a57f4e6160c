//! Resolves entries to the files that they lock, and explains why a path is locked or free.

use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::pattern::CandidatePath;
use super::rule::{self, Rule};
use super::{PathLock, Scope};
use crate::phase::{LockEntry, LockTarget, Phase};
use crate::project::Project;
use crate::util::files::get_modified_time;
use crate::util::state_file::{self, StoredState};

/// The search for a phrase's first match stops after this many files, and treats the phrase as
/// enforced.
const MAX_SEARCHED_FILES: usize = 100_000;
/// The number of shallowest directories whose modification times invalidate the cache.
const MAX_TRACKED_DIRECTORIES: usize = 64;
/// How long a cached "matches no file" stays valid while the tracked directories are unchanged.
const CACHE_TTL: Duration = Duration::from_secs(3600);

/// An entry with the files that it locks.
#[derive(Debug, Serialize)]
pub(crate) struct ResolvedEntry {
    #[serde(flatten)]
    pub entry: LockEntry,
    #[serde(rename = "enforced")]
    pub is_enforced: bool,
    pub status: EntryStatus,
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EntryStatus {
    LocksFiles,
    /// A path that has no file yet. Creating one is refused.
    NoFileYet,
    /// Not enforced: a phrase that matches no path.
    MatchesNoFile,
    /// Not enforced: the entry names nothing that could be a file.
    NamesNoPath,
}

#[derive(Debug, Serialize)]
pub(crate) struct LockExplanation {
    pub path: String,
    /// `None` if the path is free.
    pub lock: Option<PathLock>,
    /// The reason, in one or two sentences.
    pub reason: String,
}

impl Scope {
    /// Returns every entry with the files that it locks, ignoring overrides.
    pub(crate) fn resolve_entries(&self) -> Vec<ResolvedEntry> {
        let mut files = vec![Vec::new(); self.rules.len()];
        let _ = self.walk_files("", |path| {
            let file = CandidatePath::new(path, false);
            for (rule, files) in self.rules.iter().zip(&mut files) {
                if self.is_locked_by(rule, &file, &|| self.is_existing(path)) {
                    files.push(path.to_owned());
                }
            }
            ControlFlow::Continue(())
        });
        let resolve_entry = |(rule, mut files): (&Rule, Vec<String>)| {
            files.sort_unstable();
            let status = match &rule.entry {
                _ if !files.is_empty() => EntryStatus::LocksFiles,
                entry if entry.targets.is_empty() => EntryStatus::NamesNoPath,
                entry if is_phrase(entry) => EntryStatus::MatchesNoFile,
                _ => EntryStatus::NoFileYet,
            };
            let is_enforced = matches!(status, EntryStatus::LocksFiles | EntryStatus::NoFileYet);
            ResolvedEntry {
                entry: rule.entry.clone(),
                is_enforced,
                status,
                files,
            }
        };
        self.rules.iter().zip(files).map(resolve_entry).collect()
    }

    /// Returns the lock on the file `path`, or on the files in the directory `path`, with the
    /// reason.
    pub(crate) fn explain_path(&self, path: &str) -> LockExplanation {
        let is_directory = self.project.root().join(path).is_dir();
        let lock = if is_directory {
            self.find_directory_lock(path)
        } else {
            self.find_lock(path)
        };
        let name = if path.is_empty() { "the project" } else { path };
        let reason = match &lock {
            Some(lock) if is_directory => {
                format!("{name} holds locked files. {}", lock.format_explanation())
            }
            Some(lock) => lock.format_explanation(),
            None if is_directory => format!("{name} holds no locked file."),
            None => format!("{name} is free: {}.", self.explain_unlocked_path(path)),
        };
        LockExplanation {
            path: path.to_owned(),
            lock,
            reason,
        }
    }

    fn explain_unlocked_path(&self, path: &str) -> String {
        let file = CandidatePath::new(path, false);
        let root = self.project.root();
        let mut rules = self.rules.iter().filter(|rule| {
            rule.targets
                .iter()
                .any(|matcher| matcher.is_match(&file, None, root))
        });
        let Some(rule) = rules
            .clone()
            .find(|rule| !rule.is_excepted(&file, root))
            .or_else(|| rules.next())
        else {
            return "no entry names it".to_owned();
        };
        let entry = PathLock::new(&self.project, path, rule).format_citation();
        if rule.is_excepted(&file, root) {
            format!("{entry} leaves it out")
        } else if self.overrides.covers_path(path) {
            format!("the user has lifted {entry} for it; `vibe-hooks scope show` says until when")
        } else if rule::get_workflow_file_name(path).is_some() {
            format!("{entry} does not lock phase, plan, task and note files")
        } else if let Some(part) = self.ignore.find_ignored_prefix(path, false) {
            format!("git ignores {part}, and {entry} does not name that")
        } else {
            format!("{entry} is about existing files only")
        }
    }
}

/// Returns, for each entry of `phase`, whether it locks anything. This is cheap in a tree of any
/// size: only noun phrases need a file search, and its result is cached if `may_write` is set.
pub fn list_enforcement_flags(project: &Project, phase: &Phase, may_write: bool) -> Vec<bool> {
    let phrases: Vec<_> = phase
        .entries
        .iter()
        .filter(|entry| is_phrase(entry))
        .cloned()
        .collect();
    let mut first_matches = Vec::new().into_iter();
    if !phrases.is_empty() {
        let scope = Scope::new(
            project,
            &Phase {
                entries: phrases,
                ..Phase::default()
            },
        );
        let file = project.get_tree_state_directory().join("phrases.json");
        let cached = state_file::load_state::<PhraseSearch>(&file)
            .ok()
            .filter(|search| search.is_valid_for(&scope));
        let search = cached.unwrap_or_else(|| {
            let search = PhraseSearch::search_files(&scope);
            if may_write {
                // A failed cache write only makes the next call slower.
                let _ = state_file::update_state(&file, |stored: &mut PhraseSearch| {
                    stored.clone_from(&search);
                    Ok(())
                });
            }
            search
        });
        first_matches = search.first_matches.into_iter();
    }
    let is_enforced = |entry: &LockEntry| {
        if is_phrase(entry) {
            first_matches.next().flatten().is_some()
        } else {
            !entry.targets.is_empty()
        }
    };
    phase.entries.iter().map(is_enforced).collect()
}

fn is_phrase(entry: &LockEntry) -> bool {
    matches!(entry.targets[..], [LockTarget::Words(_)])
}

/// The cached result of searching for the first file that matches each phrase.
#[derive(Clone, Default, Serialize, Deserialize)]
struct PhraseSearch {
    #[serde(rename = "rules")]
    rules_fingerprint: String,
    #[serde(rename = "at")]
    searched_at: Option<SystemTime>,
    #[serde(rename = "witnesses")]
    first_matches: Vec<Option<String>>,
    #[serde(rename = "folders")]
    directory_times: Vec<(String, Option<SystemTime>)>,
}

impl StoredState for PhraseSearch {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl PhraseSearch {
    fn search_files(scope: &Scope) -> Self {
        let mut first_matches = vec![None; scope.rules.len()];
        let mut directory_times = Vec::new();
        let mut file_count = 0;
        let record_directory = |directory: &str| {
            if directory_times.len() < MAX_TRACKED_DIRECTORIES {
                directory_times.push((
                    directory.to_owned(),
                    get_modified_time(&scope.project.root().join(directory)),
                ));
            }
        };
        let _ = scope.walk_files_and_directories("", record_directory, |path| {
            file_count += 1;
            let file = CandidatePath::new(path, false);
            for (rule, first_match) in scope.rules.iter().zip(&mut first_matches) {
                if first_match.is_none()
                    && (file_count > MAX_SEARCHED_FILES
                        || scope.is_locked_by(rule, &file, &|| true))
                {
                    *first_match = Some(path.to_owned());
                }
            }
            if first_matches.contains(&None) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        if !first_matches.contains(&None) {
            directory_times.clear();
        }
        Self {
            rules_fingerprint: scope.compute_fingerprint(),
            searched_at: Some(SystemTime::now()),
            first_matches,
            directory_times,
        }
    }

    fn is_valid_for(&self, scope: &Scope) -> bool {
        let root = scope.project.root();
        let is_fresh = || {
            self.searched_at
                .and_then(|searched_at| searched_at.elapsed().ok())
                .is_some_and(|age| age < CACHE_TTL)
        };
        self.rules_fingerprint == scope.compute_fingerprint()
            && self
                .first_matches
                .iter()
                .flatten()
                .all(|file| root.join(file).symlink_metadata().is_ok())
            && (self.directory_times.is_empty() || is_fresh())
            && self
                .directory_times
                .iter()
                .all(|(directory, time)| get_modified_time(&root.join(directory)) == *time)
    }
}
