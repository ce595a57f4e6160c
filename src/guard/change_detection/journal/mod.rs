//! The calls in progress in a work tree. The journal file is also the lock of the change detector.

mod v1;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::JOURNAL_FILE;
use super::own_edits::PendingEdit;
use crate::claude::SessionId;
use crate::git::CommitId;
use crate::git::worktree::provenance::HeadState;
use crate::guard::scope::approval::Approval;
use crate::sessions::activity::stat::{self, Timestamp};
use crate::sessions::registry::ClientStatus;
use crate::util::checksummed;
use crate::util::files::{self, FileLock, UnreadableFile};
use crate::util::paths;

const VERSION: u8 = 3;
const MAX_BYTES: u64 = 64 << 20;
/// A refused or killed call has no end event. After this time, which covers the client's command
/// timeout and a permission prompt, it no longer counts as overlapping other sessions' calls.
const MAX_CALL_DURATION: Duration = Duration::from_secs(15 * 60);
const OPEN_CALL_TTL: Duration = Duration::from_secs(24 * 60 * 60);
/// The maximum number of stored calls, edits and sessions with background jobs, each.
const MAX_LIST_LENGTH: usize = 128;

/// The identifier of a tool call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallId {
    pub session: Option<SessionId>,
    pub id: String,
}

/// The start of a call that may write files whose paths are not known in advance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallStart {
    pub call: CallId,
    pub client_pid: Option<u32>,
    pub prompt: Option<String>,
    pub is_in_subagent: bool,
    /// The call leaves a job running when it returns.
    pub is_background: bool,
    /// What the user was asked to permit. If the call runs at all, the answer was yes.
    pub approvals: Vec<Approval>,
    /// `false` if scope-guard is off, and only the call's time span is needed, for stop-gate.
    pub is_guarded: bool,
}

/// What the analysis of a shell command says about its writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prediction {
    /// The only real paths at or below which the command can write; `None` if it may write others.
    pub writable_paths: Option<Vec<PathBuf>>,
    pub edits: Vec<PendingEdit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    pub start: CallStart,
    pub started_at: Timestamp,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct JournalState {
    pub calls: Vec<OpenCall>,
    /// The time of the last comparison. `head` is the state of HEAD at that time.
    pub compared_at: Timestamp,
    pub head: Option<HeadState>,
    /// The writes of the client's file tools since then, as hashes of path and fingerprint.
    pub edits: Vec<u64>,
    /// The sessions that may have a job running between their calls.
    pub background_sessions: Vec<Option<SessionId>>,
    /// All recorded changes are resolved, so the change log need not be read.
    pub is_all_resolved: bool,
    /// The time at which old copies were last removed.
    pub cleaned_up_at: Timestamp,
    /// The locked files that the user has agreed to change while a merge or rebase is unfinished.
    pub resolutions: Vec<String>,
    /// The nested projects, as relative paths. A build can write to them without naming them.
    pub nested_projects: Vec<String>,
    /// Whether scope-guard was on at the latest call.
    pub is_guarded: bool,
    /// The next comparison must scan even if no file has changed.
    pub needs_scan: bool,
    /// The predictions for the open calls.
    pub predictions: Vec<(CallId, Prediction)>,
    /// The stashes that existed at the last comparison.
    pub stashes: Vec<StashRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StashRecord {
    pub commit: CommitId,
    /// The stash was created while no call was open, and contains no violation.
    pub is_by_user: bool,
}

pub(crate) struct CallJournal {
    lock: FileLock,
    len: usize,
    pub state: JournalState,
}

impl CallJournal {
    pub(crate) fn open(directory: &Path) -> Result<Self> {
        let path = directory.join(JOURNAL_FILE);
        let lock = FileLock::acquire(&path)?;
        let mut bytes = Vec::with_capacity(1024);
        lock.as_file().take(u64::MAX).read_to_end(&mut bytes)?;
        let state = JournalState::from_bytes(&bytes).context(UnreadableFile(path))?;
        Ok(Self {
            lock,
            len: bytes.len(),
            state,
        })
    }

    /// Reads the state without creating or locking the file. A write in progress reads as empty.
    pub(crate) fn read_state(directory: &Path) -> Result<JournalState> {
        let path = directory.join(JOURNAL_FILE);
        let bytes = files::read_bytes(&path, MAX_BYTES)?.unwrap_or_default();
        JournalState::from_bytes(&bytes).context(UnreadableFile(path))
    }

    pub(crate) fn save(&mut self) -> Result<()> {
        let state = &mut self.state;
        truncate_to_newest(&mut state.calls);
        let calls = &state.calls;
        let is_open = |id: &CallId| calls.iter().any(|call| call.start.call == *id);
        state.predictions.retain(|(id, _)| is_open(id));
        truncate_to_newest(&mut state.edits);
        truncate_to_newest(&mut state.background_sessions);
        truncate_to_newest(&mut state.resolutions);
        checksummed::write_frame(self.lock.as_file(), state, VERSION, self.len)
            .context("cannot record the call")
    }

    /// Returns the current time of the file system's clock, which lags behind the system clock.
    /// Linux makes it exact for a file that is written again after its timestamp has been read.
    #[cfg(unix)]
    pub(crate) fn read_file_clock(&self) -> Result<Timestamp> {
        let touch_and_stat = || {
            checksummed::touch_file(self.lock.as_file())?;
            self.lock.as_file().metadata()?.modified()
        };
        touch_and_stat()?;
        Ok(stat::to_timestamp(touch_and_stat()?))
    }

    #[cfg(not(unix))]
    pub(crate) fn read_file_clock(&self) -> Result<Timestamp> {
        Ok(stat::get_current_time())
    }
}

impl CallStart {
    pub(super) fn for_check(session: Option<&SessionId>, command: &str) -> Self {
        Self {
            call: CallId {
                session: session.cloned(),
                id: format!("check {} {command}", std::process::id()),
            },
            client_pid: Some(std::process::id()),
            prompt: None,
            is_in_subagent: false,
            is_background: false,
            approvals: Vec::new(),
            is_guarded: true,
        }
    }

    /// Returns `true` if the user approved this change to the absolute path `file`.
    pub(super) fn is_change_approved(&self, file: &Path, weakens_rules: bool) -> bool {
        // A rule file is tracked through its symlinks, and an approval names the real path.
        let covers = |approval: &Approval| {
            approval.permits_change(file, weakens_rules)
                || (weakens_rules && approval.permits_change(&paths::resolve_path(file), true))
        };
        self.approvals.iter().any(covers)
    }
}

impl Prediction {
    /// Returns `false` if the command cannot have changed the absolute `file`. Names are compared
    /// instead of paths, because a conditional `cd` makes the directory of a write uncertain.
    pub(super) fn may_change(&self, file: &Path) -> bool {
        let Some(writable_paths) = &self.writable_paths else {
            return true;
        };
        let real_file = paths::resolve_path(file);
        let is_match = |path: &PathBuf| {
            let mut names = file.iter().chain(&real_file);
            path.file_name()
                .is_none_or(|expected| names.any(|name| name.eq_ignore_ascii_case(expected)))
        };
        writable_paths.iter().any(is_match)
    }
}

impl JournalState {
    /// Returns the default state if `bytes` are empty or corrupt.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let state = match checksummed::decode_frame(bytes, VERSION)? {
            Some((1, body)) => postcard::take_from_bytes::<v1::JournalStateV1>(body)
                .ok()
                .map(|(state, _)| state.into()),
            // Version 3 appends two lists. A scan fills that of the stashes.
            Some((2, body)) => postcard::from_bytes(&[body, &[0, 0]].concat())
                .ok()
                .map(|state| Self {
                    needs_scan: true,
                    ..state
                }),
            Some((_, body)) => postcard::from_bytes(body).ok(),
            None => None,
        };
        Ok(state.unwrap_or_default())
    }

    pub(crate) fn find_call(&self, call: &CallId) -> Option<&OpenCall> {
        self.calls
            .iter()
            .find(|open_call| open_call.start.call == *call)
    }

    pub(crate) fn add_background_session(&mut self, session: &Option<SessionId>) {
        if !self.background_sessions.contains(session) {
            self.background_sessions.push(session.clone());
        }
    }

    /// Lets `path` change until the unfinished merge or rebase ends, if there is one.
    pub(crate) fn approve_resolution(&mut self, path: String) {
        if (self.head.as_ref()).is_some_and(|head| head.is_operation_in_progress) {
            self.resolutions.push(path);
        }
    }

    pub(crate) fn take_call(&mut self, call: &CallId) -> Option<OpenCall> {
        let index = self
            .calls
            .iter()
            .position(|open_call| open_call.start.call == *call)?;
        Some(self.calls.remove(index))
    }

    /// Returns `true` if no call has started or ended since `call` started, and no other session has
    /// an open call.
    pub(crate) fn has_run_alone(&self, call: &OpenCall) -> bool {
        let is_same_session =
            |other: &OpenCall| other.start.call.session == call.start.call.session;
        self.compared_at == call.started_at
            && self.edits.is_empty()
            && self.calls.iter().all(is_same_session)
    }

    pub(crate) fn take_prediction(&mut self, call: &CallId) -> Prediction {
        let index = self.predictions.iter().position(|(id, _)| id == call);
        index.map_or_default(|index| self.predictions.remove(index).1)
    }

    /// Removes the calls that must have ended before `next`: a previous delivery of `next` itself,
    /// and the main agent's calls for a previous prompt.
    pub(crate) fn remove_superseded_calls(&mut self, next: &CallStart) {
        let now = stat::get_current_time();
        self.calls.retain(|OpenCall { start, started_at }| {
            let is_same_agent = start.call.session == next.call.session
                && !start.is_in_subagent
                && !next.is_in_subagent;
            start.call != next.call
                && !(is_same_agent && start.prompt != next.prompt)
                && !stat::is_older(*started_at, OPEN_CALL_TTL, now)
        });
    }
}

impl OpenCall {
    pub(crate) fn may_be_running(&self, state_directory: &Path, now: Timestamp) -> bool {
        !stat::is_older(self.started_at, MAX_CALL_DURATION, now)
            && ClientStatus::from_pid(state_directory, self.start.client_pid)
                != ClientStatus::Exited
    }
}

fn truncate_to_newest<T>(items: &mut Vec<T>) {
    items.drain(..items.len().saturating_sub(MAX_LIST_LENGTH));
}
