//! The sessions that share a work tree, and which of them owns the changes to a file.
//!
//! A session owns a file if it has changed the file since the file was last committed or restored.
//! Git is queried only for files that another session is known to have written.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::observations::{FileObservation, ObservationLog};
use super::{SessionChanges, messages};
use crate::claude::SessionId;
use crate::git::Checkout;
use crate::guard::shell::BulkOperation;
use crate::memory::records::AccessMode;
use crate::memory::tasks;
use crate::project::Project;
use crate::sessions::activity::{self, ActivityLog, Timestamp};
use crate::sessions::registry::{self, RegistryEntry};
use crate::util::paths;

/// One session's view of the other live sessions in its work tree.
pub(crate) struct ConcurrentSessions<'a> {
    project: &'a Project,
    /// The requesting session, if there is one, is first.
    participants: Vec<Participant>,
    has_requester: bool,
    observations: ObservationLog,
}

struct Participant {
    ids: Vec<SessionId>,
    activities: Vec<ActivityLog>,
    /// The time of the last write to each file by the session's file tools.
    edits: FxHashMap<String, Timestamp>,
}

/// A file, and the time at which each participant last changed it.
struct FileAuthorship {
    path: String,
    change_times: Vec<Option<Timestamp>>,
    /// The time of the last change by any author.
    last_changed_at: Timestamp,
}

impl<'a> ConcurrentSessions<'a> {
    /// Returns `None` if no session other than `requester` is live in the work tree of `project`.
    pub(crate) fn load(
        project: &'a Project,
        requester: Option<&SessionId>,
        now: SystemTime,
    ) -> Result<Option<Self>> {
        let mut others = registry::load_entries(project)?;
        let is_requester = |entry: &RegistryEntry| entry.iter_ids().any(|id| Some(id) == requester);
        let requester_entry = others
            .iter()
            .position(is_requester)
            .map(|index| others.remove(index));
        others.retain(|entry| {
            !is_requester(entry)
                && entry.is_in_work_tree(project)
                && entry.is_live(&project.get_state_directory(), now)
        });
        if others.is_empty() {
            return Ok(None);
        }
        let list_ids = |entry: &RegistryEntry| entry.iter_ids().cloned().collect();
        let requester_ids = requester.map(|session| {
            requester_entry
                .as_ref()
                .map_or(vec![session.clone()], list_ids)
        });
        let has_requester = requester_ids.is_some();
        let id_lists = requester_ids.into_iter().chain(others.iter().map(list_ids));
        let participants = id_lists.map(|ids| Participant::load(project, ids));
        Ok(Some(Self {
            project,
            participants: participants.collect::<Result<_>>()?,
            has_requester,
            observations: ObservationLog::load(project)?,
        }))
    }

    /// Returns the other sessions, each with the files that it owns.
    pub(crate) fn list_other_sessions(&self) -> Result<Vec<SessionChanges>> {
        let uncommitted = self.list_uncommitted(&[self.project.root().to_owned()])?;
        self.group_by_other_session(&self.resolve_owners(uncommitted)?)
    }

    /// Returns the approval prompt for changing the real paths `written` and deleting `removed`.
    /// After an approval, a session is asked about a file again only if another session has changed
    /// it since.
    pub(crate) fn check_changes(
        &self,
        written: &[PathBuf],
        removed: &[PathBuf],
        access: AccessMode,
    ) -> Result<Option<String>> {
        let now = activity::get_current_time();
        let mut observations = Vec::new();
        let is_contested = |file: &FileAuthorship| {
            file.change_times
                .iter()
                .skip(1)
                .any(|time| *time > file.change_times[0])
        };
        let mut candidates = written.iter().chain(removed).cloned().collect::<Vec<_>>();
        candidates.retain(|file| {
            let authorship = self
                .project
                .to_relative_path(file)
                .map(|path| self.find_authorship(path));
            file.is_dir() || authorship.is_some_and(|authorship| is_contested(&authorship))
        });
        let uncommitted = self.list_uncommitted(&candidates)?;
        let names = candidates
            .iter()
            .filter_map(|file| self.project.to_relative_path(file));
        let clean_paths = names.filter(|path| !uncommitted.contains(path));
        observations.extend(clean_paths.map(|path| (path, FileObservation::for_clean_file(now))));

        let mut contested_files = self.resolve_owners(uncommitted)?;
        contested_files.retain(is_contested);
        for file in &contested_files {
            let last_author_index = file
                .change_times
                .iter()
                .position(|time| *time == Some(file.last_changed_at));
            if let Some(index) = last_author_index {
                let author = &self.participants[index].ids[0];
                let observation = FileObservation::for_write(author, file.last_changed_at);
                observations.push((file.path.clone(), observation));
            }
        }
        let names = removed
            .iter()
            .filter_map(|file| self.project.to_relative_path(file));
        observations.extend(names.map(|path| {
            (
                path,
                FileObservation::for_removal(&self.participants[0].ids[0], now),
            )
        }));
        if access == AccessMode::ReadWrite {
            ObservationLog::record_all(self.project, observations)?;
        }
        Ok(messages::format_conflict_prompt(
            &self.group_by_other_session(&contested_files)?,
        ))
    }

    /// Returns the approval prompt for `operation` if it affects another session's uncommitted
    /// changes.
    pub(crate) fn check_bulk_operation(&self, operation: &BulkOperation) -> Result<Option<String>> {
        let names = operation
            .files
            .iter()
            .filter_map(|file| self.project.to_relative_path(file));
        let files = self.resolve_owners(names.collect())?;
        let is_exclusively_owned = |file: &&FileAuthorship| {
            file.change_times[0].is_some() && file.change_times.iter().flatten().count() == 1
        };
        let owned_files = files.iter().filter(is_exclusively_owned);
        let owned_paths: Vec<_> = owned_files
            .map(|file| self.project.root().join(&file.path))
            .collect();
        Ok(messages::format_bulk_operation_prompt(
            operation,
            &self.group_by_other_session(&files)?,
            &owned_paths,
        ))
    }

    /// Returns the files at or below `search_paths` that have uncommitted changes.
    fn list_uncommitted(&self, search_paths: &[PathBuf]) -> Result<BTreeSet<String>> {
        if search_paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        let Some(checkout) = self.project.checkout() else {
            return Ok(BTreeSet::new());
        };
        let to_checkout_path = |path: &PathBuf| paths::to_relative_path(&checkout.root, path);
        let names: Vec<_> = search_paths.iter().filter_map(to_checkout_path).collect();
        let status = checkout.get_status_for_paths(&names)?.into_iter();
        let files = status.filter_map(|file| {
            self.project
                .to_relative_path(&checkout.root.join(file.path))
        });
        Ok(files.collect())
    }

    /// Returns the owners of each of the uncommitted `files`.
    fn resolve_owners(&self, files: BTreeSet<String>) -> Result<Vec<FileAuthorship>> {
        let mut files: Vec<_> = files
            .into_iter()
            .map(|path| self.find_authorship(path))
            .collect();
        // A change that is not the file's last change may have been committed since.
        let find_overwritten_time = |file: &FileAuthorship| {
            file.change_times
                .iter()
                .flatten()
                .copied()
                .min()
                .filter(|time| *time < file.last_changed_at)
        };
        if let Some(since) = files.iter().filter_map(find_overwritten_time).min()
            && let Some(checkout) = self.project.checkout()
        {
            let commit_times = checkout.get_commit_times_since(since)?;
            for file in &mut files {
                let commit_time = commit_times.get(&self.to_checkout_path(checkout, &file.path));
                let is_committed = |time: &mut Timestamp| {
                    *time < file.last_changed_at
                        && commit_time.is_some_and(|committed_at| committed_at >= time)
                };
                for change_time in &mut file.change_times {
                    change_time.take_if(is_committed);
                }
            }
        }
        Ok(files)
    }

    /// Returns the sessions that changed `path`, as far as that is known without git.
    fn find_authorship(&self, path: String) -> FileAuthorship {
        let (last_changed_at, exists) = activity::get_last_change(&self.project.root().join(&path));
        let edits = self
            .participants
            .iter()
            .map(|participant| participant.edits.get(&path).copied());
        let mut change_times: Vec<_> = edits.collect();
        let observation = self.observations.files.get(&path);
        let observed_author = observation
            .filter(|observation| !(observation.is_removal && exists))
            .and_then(|observation| {
                let is_author = |participant: &Participant| {
                    participant
                        .ids
                        .iter()
                        .any(|id| Some(id) == observation.author.as_ref())
                };
                Some((self.participants.iter().position(is_author)?, observation))
            });
        if let Some((author_index, observation)) = observed_author {
            // A deleted file has only its directory's time, which any sibling's change advances.
            let time = if observation.is_removal {
                last_changed_at.max(observation.observed_at)
            } else {
                observation.observed_at
            };
            change_times[author_index] = change_times[author_index].max(Some(time));
        }
        if change_times
            .iter()
            .all(|time| *time < Some(last_changed_at))
        {
            // If two calls were running at that time, the shorter call is the more likely author.
            let calls = self.participants.iter().enumerate();
            let calls = calls.filter_map(|(index, participant)| {
                Some((participant.get_call_duration_at(last_changed_at)?, index))
            });
            if let Some((_, author_index)) = calls.min() {
                change_times[author_index] = Some(last_changed_at);
            }
        }
        let clean_at = observation.map_or(0, |observation| observation.clean_at);
        for time in &mut change_times {
            time.take_if(|changed_at| *changed_at <= clean_at || activity::is_data_path(&path));
        }
        FileAuthorship {
            path,
            change_times,
            last_changed_at,
        }
    }

    fn group_by_other_session(
        &self,
        authorships: &[FileAuthorship],
    ) -> Result<Vec<SessionChanges>> {
        let others = self.participants.iter().enumerate();
        let summarize_session = |(index, participant): (usize, &Participant)| {
            let files = authorships
                .iter()
                .filter(|file| file.change_times[index].is_some());
            let assignment = tasks::get_current_assignment(self.project, &participant.ids[0])?;
            Ok(SessionChanges {
                session: participant.ids[0].clone(),
                task: assignment
                    .map(|assignment| format!("{} {}", assignment.task, assignment.title)),
                files: files.map(|file| file.path.clone()).collect(),
            })
        };
        others
            .skip(self.has_requester.into())
            .map(summarize_session)
            .collect()
    }

    fn to_checkout_path(&self, checkout: &Checkout, path: &str) -> String {
        let file = self.project.root().join(Path::new(path));
        paths::to_relative_path(&checkout.root, &file).unwrap_or_default()
    }
}

impl Participant {
    fn load(project: &Project, ids: Vec<SessionId>) -> Result<Self> {
        let activities = ids.iter().map(|id| ActivityLog::load(project, id));
        let activities: Vec<_> = activities.collect::<Result<_>>()?;
        let mut edits = FxHashMap::<String, Timestamp>::default();
        for (path, timestamp) in activities.iter().flat_map(ActivityLog::edits) {
            let last = edits.entry(path.clone()).or_default();
            *last = (*last).max(*timestamp);
        }
        Ok(Self {
            ids,
            activities,
            edits,
        })
    }

    /// Returns the duration of the session's call that was running at `time`, if any.
    fn get_call_duration_at(&self, time: Timestamp) -> Option<Timestamp> {
        self.activities
            .iter()
            .find_map(|activity| activity.get_call_duration_at(time))
    }
}
