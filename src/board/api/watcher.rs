//! Watches the file system to detect that a view is out of date, whichever process made the change.
//!
//! Only source data is watched. Caches are not, since a read refreshes them and every change causes
//! a read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use notify::event::ModifyKind;
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use serde::Serialize;

use super::{ProjectCatalog, ProjectTab};
use crate::board::database_schema;
use crate::project::{DATA_DIRECTORY, PHASE_DIRECTORIES, Project};
use crate::util::paths;
use Topic::*;

/// Changes are reported after `DEBOUNCE_INTERVAL` without events, or after `MAX_DEBOUNCE_DELAY` of
/// continuous events.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(30);
const MAX_DEBOUNCE_DELAY: Duration = Duration::from_millis(500);
/// How often to check for directories that do not exist yet.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const SCHEMA_DIRECTORIES: [&str; 8] = [
    "",
    "db",
    "sql",
    "prisma",
    "migrations",
    "db/migrate",
    "db/migrations",
    "supabase/migrations",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Topic {
    Tasks,
    Notes,
    Phase,
    Feed,
    Sessions,
    Usage,
    Runtime,
    Schema,
    Projects,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct ChangeEvent {
    /// `None` for the list of projects.
    pub project: Option<String>,
    pub topics: BTreeSet<Topic>,
}

pub(crate) struct BoardWatcher {
    projects: ProjectCatalog,
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    rules: Vec<WatchRule>,
    watched: BTreeSet<PathBuf>,
    pending: BTreeMap<Option<String>, BTreeSet<Topic>>,
    warnings: Vec<String>,
}

/// Maps the files in one directory to their topics.
struct WatchRule {
    project: Option<String>,
    directory: PathBuf,
    filter: FileFilter,
    topics: &'static [Topic],
}

enum FileFilter {
    /// Everything below the directory, at any depth.
    Recursive,
    /// The direct children of the directory whose names end with one of these suffixes.
    Suffixes(&'static [&'static str]),
}

impl BoardWatcher {
    /// Starts watching. Every change after this returns is detected.
    pub(crate) fn start_watching(projects: ProjectCatalog) -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let config = notify::Config::default()
            .with_event_kinds(EventKindMask::CORE)
            .with_follow_symlinks(false);
        let mut board_watcher = Self {
            projects,
            watcher: RecommendedWatcher::new(sender, config).context("cannot watch for changes")?,
            events,
            rules: Vec::new(),
            watched: BTreeSet::new(),
            pending: BTreeMap::new(),
            warnings: Vec::new(),
        };
        board_watcher.rebuild_rules();
        board_watcher.pending.clear();
        Ok(board_watcher)
    }

    /// Waits up to about one second for changes, and returns them.
    pub(crate) fn wait_for_changes(&mut self) -> Vec<ChangeEvent> {
        let mut timeout = POLL_INTERVAL;
        let mut first_event_at = None;
        while let Ok(event) = self.events.recv_timeout(timeout) {
            match event {
                Ok(event) => self.handle_event(&event),
                Err(error) => self
                    .warnings
                    .push(format!("a change may be missed: {error}")),
            }
            timeout = DEBOUNCE_INTERVAL;
            if first_event_at.get_or_insert_with(Instant::now).elapsed() > MAX_DEBOUNCE_DELAY {
                break;
            }
        }
        let mut topics = self.pending.values().flatten();
        if topics.any(|topic| matches!(topic, Topic::Projects | Schema)) {
            self.rebuild_rules();
        } else {
            self.watch_new_directories();
        }
        let pending = std::mem::take(&mut self.pending).into_iter();
        pending
            .map(|(project, topics)| ChangeEvent { project, topics })
            .collect()
    }

    /// Returns and clears the warnings about paths that could not be watched.
    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn handle_event(&mut self, event: &Event) {
        if matches!(
            event.kind,
            EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
        ) {
            // A directory that a checkout replaces is a new directory, which must be watched again.
            for path in event.paths.iter().filter(|path| self.watched.remove(*path)) {
                let _ = self.watcher.unwatch(path);
            }
        }
        for rule in &self.rules {
            if event.need_rescan() || event.paths.iter().any(|path| rule.matches_path(path)) {
                self.pending
                    .entry(rule.project.clone())
                    .or_default()
                    .extend(rule.topics);
            }
        }
    }

    fn rebuild_rules(&mut self) {
        self.rules = vec![WatchRule {
            project: None,
            directory: paths::resolve_path(&self.projects.config_directory.get_data_directory()),
            filter: FileFilter::Suffixes(&["projects.json"]),
            topics: &[Topic::Projects],
        }];
        // An unreadable project list is reported by its route.
        for tab in self.projects.list_tabs().unwrap_or_default() {
            self.rules.extend(build_rules(&tab));
        }
        self.watch_new_directories();
    }

    fn watch_new_directories(&mut self) {
        let mut new_directories = BTreeSet::new();
        for rule in &self.rules {
            let directory = &rule.directory;
            if !self.watched.contains(directory) && directory.is_dir() {
                let mode = match rule.filter {
                    FileFilter::Recursive => RecursiveMode::Recursive,
                    FileFilter::Suffixes(_) => RecursiveMode::NonRecursive,
                };
                if let Err(error) = self.watcher.watch(directory, mode) {
                    self.warnings.push(format!(
                        "changes in {} will not show by themselves: {error}",
                        directory.display()
                    ));
                }
                self.watched.insert(directory.clone());
                new_directories.insert(directory);
            }
            if new_directories.contains(directory) {
                self.pending
                    .entry(rule.project.clone())
                    .or_default()
                    .extend(rule.topics);
            }
        }
    }
}

impl WatchRule {
    fn matches_path(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match self.filter {
            _ if path == self.directory => true,
            FileFilter::Recursive => {
                path.starts_with(&self.directory)
                    && !name.ends_with(".lock")
                    && !name.ends_with(".tmp")
            }
            FileFilter::Suffixes(suffixes) => {
                path.parent() == Some(&self.directory)
                    && suffixes.iter().any(|suffix| name.ends_with(suffix))
            }
        }
    }
}

/// A directory to watch, the files in it that matter, and the topics that they affect.
type WatchTarget = (PathBuf, FileFilter, &'static [Topic]);

fn build_rules(tab: &ProjectTab) -> Vec<WatchRule> {
    let mut targets = list_project_targets(&tab.project);
    targets.extend(list_state_targets(&tab.project));
    let rules = targets
        .into_iter()
        .map(|(directory, filter, topics)| WatchRule {
            project: Some(tab.key.clone()),
            directory: paths::resolve_path(&directory),
            filter,
            topics,
        });
    rules.collect()
}

/// Returns the targets among the project's own files: records, phase files and schemas.
fn list_project_targets(project: &Project) -> Vec<WatchTarget> {
    use FileFilter::{Recursive, Suffixes};
    const TASK_TOPICS: &[Topic] = &[Tasks, Phase, Runtime];
    let root = project.root();
    let data = project.get_data_directory();
    let mut targets: Vec<WatchTarget> = vec![
        (data.join("tasks"), Recursive, TASK_TOPICS),
        (data.join("archive"), Recursive, TASK_TOPICS),
        (data.join("notes"), Recursive, &[Notes]),
        // Watching for the directories' creation avoids a poll delay after the first task or note.
        (
            root.to_owned(),
            Suffixes(&[DATA_DIRECTORY]),
            &[Tasks, Notes],
        ),
        (
            data,
            Suffixes(&["tasks", "archive", "notes"]),
            &[Tasks, Notes],
        ),
    ];
    let mut phase_directories =
        Vec::from_iter(PHASE_DIRECTORIES.iter().map(|name| root.join(name)));
    // The phase file may be inherited from outside the root.
    if let Some(file) = project.phase_file() {
        phase_directories.extend(paths::resolve_path(file).parent().map(Path::to_owned));
    }
    for directory in phase_directories {
        targets.push((
            directory,
            Suffixes(&["PHASE.md", "PHASES.md"]),
            &[Phase, Tasks],
        ));
    }
    for (directory, filter) in list_schema_directories(root) {
        targets.push((directory, filter, &[Schema]));
    }
    targets
}

/// Returns the targets among the state that is stored outside the project.
fn list_state_targets(project: &Project) -> Vec<WatchTarget> {
    use FileFilter::{Recursive, Suffixes};
    let state = project.get_state_directory();
    let record_state = project.find_record_state_directory();
    let tree_state = project.get_tree_state_directory();
    let session_refs = project.get_store_directory().join("sessions.git/refs");
    let user_data = project.config_directory().get_data_directory();
    vec![
        (state.clone(), Suffixes(&["decisions.jsonl"]), &[Feed]),
        (record_state, Suffixes(&["held.json"]), &[Tasks]),
        (state.join("work"), Suffixes(&[".json"]), &[Runtime]),
        (state.join("splits"), Recursive, &[Runtime]),
        (state, Suffixes(&["lifts.json", "paused"]), &[Phase]),
        (tree_state.clone(), Suffixes(&["checks.json"]), &[Phase]),
        (
            tree_state.join("watch"),
            Suffixes(&["changes.json"]),
            &[Phase],
        ),
        (session_refs, Recursive, &[Sessions]),
        (
            user_data.join("usage/ledger"),
            Suffixes(&[".ledger"]),
            &[Usage],
        ),
    ]
}

/// Returns the directories that contain schema files, and those likely to contain a project's first
/// one.
fn list_schema_directories(root: &Path) -> Vec<(PathBuf, FileFilter)> {
    let source_paths = database_schema::list_schema_sources(root)
        .into_iter()
        .map(|source| source.path);
    let source_directories =
        source_paths.map(|path| path.rsplit_once('/').unwrap_or_default().0.to_owned());
    let mut directories = BTreeMap::new();
    for directory in source_directories.chain(SCHEMA_DIRECTORIES.map(str::to_owned)) {
        // Some tools put each migration in its own directory.
        let names = Vec::from_iter(directory.split('/'));
        match names
            .iter()
            .position(|name| database_schema::is_migrations_directory(name))
        {
            Some(index) => {
                directories.insert(root.join(names[..=index].join("/")), FileFilter::Recursive)
            }
            None => directories.insert(
                root.join(directory),
                FileFilter::Suffixes(database_schema::SCHEMA_EXTENSIONS),
            ),
        };
    }
    directories.into_iter().collect()
}
