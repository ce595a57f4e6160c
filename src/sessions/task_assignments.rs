//! Current and past task assignments. This is local state: all work trees share it, and it is never
//! replicated.
//!
//! `held.json` contains the active assignments, so that a hook reads little. An assignment that
//! ends is appended to `holds.jsonl`, which is used to attribute tokens to tasks.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::git::Checkout;
use crate::project::Project;
use crate::project::repositories::RepositoryRegistry;
use crate::redact::Redactor;
use crate::sessions::TaskId;
use crate::util::state_file::{self, StoredState};
use crate::util::time::{DateTime, Utc};
use crate::util::{files, jsonl};

const VERSION: u32 = 1;
/// The coarsest timestamp resolution among file systems.
const COARSEST_TIME_RESOLUTION: Duration = Duration::from_secs(2);
/// About four million assignments.
const MAX_HISTORY_BYTES: u64 = 1 << 30;

/// One interval in which a session or the user had a task in progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub task: TaskId,
    /// The task's title and phase at the time, which remain available after its file is deleted.
    pub title: String,
    pub phase: Option<String>,
    /// `None` means the user.
    pub session: Option<SessionId>,
    pub client_pid: Option<u32>,
    /// The project's root in the work tree where the task was started.
    #[serde(rename = "tree")]
    pub work_tree: String,
    pub from: DateTime<Utc>,
    pub until: Option<DateTime<Utc>>,
}

/// All current and past assignments, oldest first.
#[derive(Debug, Default)]
pub struct AssignmentHistory {
    assignments: Vec<Assignment>,
    by_session: FxHashMap<SessionId, Vec<usize>>,
}

/// The active assignments: at most one per task, and one per session or user.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ActiveAssignments {
    #[serde(rename = "holds")]
    pub entries: Vec<Assignment>,
    #[serde(skip)]
    ended: Vec<Assignment>,
}

#[derive(Serialize, Deserialize)]
struct HistoryLine {
    version: u32,
    #[serde(rename = "hold")]
    assignment: Option<Assignment>,
}

impl StoredState for ActiveAssignments {
    const VERSION: u32 = VERSION;
    const IS_DISPOSABLE: bool = true;
}

impl AssignmentHistory {
    /// Applies `redactor` to the task titles of the current and past assignments.
    pub(crate) fn redact_titles(project: &Project, redactor: &Redactor) -> Result<()> {
        ActiveAssignments::update(project, |active| {
            for assignment in &mut active.entries {
                assignment.title = redactor.redact_string(&assignment.title);
            }
            let path = get_history_path(project);
            let history = files::read_bytes(&path, MAX_HISTORY_BYTES)?.unwrap_or_default();
            let lines = history.split_inclusive(|byte| *byte == b'\n');
            let redacted: Vec<_> = lines.map(|line| redactor.redact_json_line(line)).collect();
            let redacted = redacted.concat();
            if redacted != history {
                files::write_private_atomic(&path, &redacted)?;
            }
            Ok(())
        })
    }

    pub fn load(project: &Project) -> Result<Self> {
        Self::load_since(project, DateTime::UNIX_EPOCH)
    }

    /// Loads at least the assignments that cover `time` or later. The history file is read only if
    /// an assignment has ended since `time`.
    pub(crate) fn load_since(project: &Project, time: DateTime<Utc>) -> Result<Self> {
        // In this order, an assignment that ends concurrently is read twice instead of being
        // missed.
        let mut assignments = ActiveAssignments::load(project)?.entries;
        let file = get_history_path(project);
        let is_older = files::get_modified_time(&file).is_some_and(|modified| {
            DateTime::<Utc>::from(modified + COARSEST_TIME_RESOLUTION) < time
        });
        if !is_older {
            let get_version = |line: &HistoryLine| line.version;
            let lines = jsonl::read_records(&file, MAX_HISTORY_BYTES, VERSION, get_version)?;
            assignments.extend(lines.into_iter().filter_map(|line| line.assignment));
        }
        assignments.sort_by_key(|assignment| (assignment.from, assignment.until.is_none()));
        assignments.dedup_by(|a, b| (a.from, &a.task, &a.session) == (b.from, &b.task, &b.session));
        let mut by_session = FxHashMap::<_, Vec<_>>::default();
        for (index, assignment) in assignments.iter().enumerate() {
            if let Some(session) = &assignment.session {
                by_session.entry(session.clone()).or_default().push(index);
            }
        }
        Ok(Self {
            assignments,
            by_session,
        })
    }

    /// Returns the assignment that `session` had at `time`.
    pub fn find_assignment_at(
        &self,
        session: &SessionId,
        time: DateTime<Utc>,
    ) -> Option<&Assignment> {
        let covers = |assignment: &&Assignment| {
            assignment.from <= time && assignment.until.is_none_or(|until| time < until)
        };
        self.iter_by_session(session).rev().find(covers)
    }

    pub(crate) fn iter_by_session(
        &self,
        session: &SessionId,
    ) -> impl DoubleEndedIterator<Item = &Assignment> + use<'_> {
        let indices = self.by_session.get(session).into_iter().flatten();
        indices.map(|index| &self.assignments[*index])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Assignment> {
        self.assignments.iter()
    }

    pub fn iter_by_task(&self, id: &TaskId) -> impl DoubleEndedIterator<Item = &Assignment> {
        self.assignments
            .iter()
            .filter(move |assignment| assignment.task == *id)
    }
}

impl Assignment {
    pub(crate) fn is_in_work_tree(&self, project: &Project) -> bool {
        is_same_work_tree(project, &self.work_tree)
    }

    /// Returns whether the task was started in another work tree that still exists.
    pub(crate) fn is_in_other_work_tree(&self, project: &Project) -> bool {
        !self.is_in_work_tree(project) && std::path::Path::new(&self.work_tree).exists()
    }

    /// Returns `session 1a2b3c4d` or `the user`.
    pub(crate) fn format_assignee(&self) -> String {
        let session = self.session.as_ref();
        session.map_or("the user".to_owned(), |session| {
            format!("session {}", session.as_short_str())
        })
    }
}

impl ActiveAssignments {
    pub(crate) fn load(project: &Project) -> Result<Self> {
        state_file::load_state(&get_active_path(project))
    }

    /// Applies `change` to the assignments under their lock. Nothing is written if `change` fails.
    pub(crate) fn update<R>(
        project: &Project,
        change: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        state_file::update_state(&get_active_path(project), |active: &mut Self| {
            let result = change(active)?;
            append_to_history(project, std::mem::take(&mut active.ended))?;
            Ok(result)
        })
    }

    pub(crate) fn find_by_task(&self, id: &TaskId) -> Option<&Assignment> {
        self.entries
            .iter()
            .find(|assignment| assignment.task == *id)
    }

    pub(crate) fn find_by_assignee(&self, session: Option<&SessionId>) -> Option<&Assignment> {
        self.entries
            .iter()
            .find(|assignment| assignment.session.as_ref() == session)
    }

    /// Starts `assignment`, and ends any other assignment of the same task or assignee.
    pub(crate) fn start_assignment(&mut self, assignment: Assignment) {
        self.end_assignments(assignment.from, |other| {
            other.task == assignment.task || other.session == assignment.session
        });
        self.entries.push(assignment);
    }

    pub(crate) fn end_assignments(
        &mut self,
        now: DateTime<Utc>,
        predicate: impl Fn(&Assignment) -> bool,
    ) {
        let ended = self
            .entries
            .extract_if(.., |assignment| predicate(assignment));
        self.ended.extend(ended.map(|assignment| Assignment {
            until: Some(now),
            ..assignment
        }));
    }
}

/// Returns whether `root` is the root of `project` in this work tree, or was before a rename.
pub(crate) fn is_same_work_tree(project: &Project, root: &str) -> bool {
    if project.root().to_string_lossy() == root {
        return true;
    }
    // Linked worktrees are not in the registry, so their assignments need no registry read.
    let is_linked = |checkout: Checkout| checkout.git_directory != checkout.common_directory;
    if project.root() != project.get_main_root()
        || Checkout::find_containing(root.as_ref()).is_some_and(is_linked)
    {
        return false;
    }
    let repositories = RepositoryRegistry::load(project.config_directory()).unwrap_or_default();
    let mut records = repositories.iter_roots();
    records.any(|record| record.path == root && record.project == project.get_id())
}

fn append_to_history(project: &Project, assignments: Vec<Assignment>) -> Result<()> {
    if assignments.is_empty() {
        return Ok(());
    }
    let mut bytes = Vec::new();
    for assignment in assignments.into_iter().map(Some) {
        // Each entry starts with a newline, so that a line truncated by a crash does not corrupt
        // the next.
        bytes.push(b'\n');
        serde_json::to_writer(
            &mut bytes,
            &HistoryLine {
                version: VERSION,
                assignment,
            },
        )?;
    }
    let path = get_history_path(project);
    let mut file = files::open_private_file(&path, OpenOptions::new().append(true))?;
    file.write_all(&bytes)
        .with_context(|| format!("cannot write {}", path.display()))
}

fn get_active_path(project: &Project) -> PathBuf {
    project.find_record_state_directory().join("held.json")
}

fn get_history_path(project: &Project) -> PathBuf {
    project.find_record_state_directory().join("holds.jsonl")
}
