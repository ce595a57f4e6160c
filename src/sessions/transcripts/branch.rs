//! `store = "branch"`: sessions as plain files under `sessions/`, committed on the current branch.
//!
//! Turns still go to the private repository first. The files are written from there just before
//! each commit, so the work tree is never left dirty and a turn costs only its new bytes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::format::SAVE_SUBJECT_PREFIX;
use super::redaction::redact_chunk;
use super::{SavedSession, SessionStore, SubagentDisplay};
use crate::claude::{SessionId, transcript};
use crate::git::Checkout;
use crate::project::session_files::SESSIONS_DIRECTORY;
use crate::project::trust::TrustStore;
use crate::redact::Redactor;
use crate::util::state_file::{self, StoredState};
use crate::util::time::{DateTime, TimeDelta, Utc, to_local_date};
use crate::util::{files, paths};

const COMMIT_INTERVAL: TimeDelta = TimeDelta::hours(1);
/// A longer transcript continues in another file, because git hosts reject files above 50 MB.
const MAX_FILE_BYTES: usize = 32 << 20;

const UNTRUSTED_MESSAGE: &str = "vibe-hooks: [sessions] store = \"branch\" would commit transcripts to this \
    branch. They stay in the private store until you run `vibe-hooks trust`.";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CommitQueue {
    #[serde(rename = "waiting")]
    pending: BTreeSet<SessionId>,
    last_attempt: Option<DateTime<Utc>>,
    /// Set when a session has ended, so that the next commit ignores [`COMMIT_INTERVAL`].
    is_urgent: bool,
    has_asked_for_trust: bool,
}

impl StoredState for CommitQueue {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

enum BranchStoreMode<'a> {
    Disabled,
    Untrusted,
    Enabled(&'a Checkout),
}

impl SessionStore<'_> {
    /// Queues the `saved` sessions, and commits the queue if a commit is due. Returns a message for
    /// the user.
    pub(super) fn commit_to_branch_if_due(
        &self,
        saved: Vec<SessionId>,
        is_end: bool,
    ) -> Result<Option<String>> {
        let checkout = match self.get_branch_store_mode()? {
            BranchStoreMode::Disabled => return Ok(None),
            BranchStoreMode::Enabled(checkout) => checkout,
            BranchStoreMode::Untrusted => {
                return self.update_queue(|queue| {
                    let has_asked = std::mem::replace(&mut queue.has_asked_for_trust, true);
                    Ok((!has_asked).then(|| UNTRUSTED_MESSAGE.to_owned()))
                });
            }
        };
        let now = Utc::now();
        let is_due = self.update_queue(|queue| {
            queue.pending.extend(saved);
            queue.is_urgent |= is_end && !queue.pending.is_empty();
            let is_recent = queue
                .last_attempt
                .is_some_and(|last| (now - last).abs() < COMMIT_INTERVAL);
            let is_due = !queue.pending.is_empty()
                && (queue.is_urgent || !is_recent)
                && checkout.is_ready_to_commit();
            if is_due {
                // Recorded first, so that a commit which fails is not tried again on every turn.
                queue.last_attempt = Some(now);
                queue.is_urgent = false;
            }
            Ok(is_due)
        })?;
        if is_due {
            self.update_queue(|queue| {
                self.commit_sessions(checkout, std::mem::take(&mut queue.pending))
            })?;
        }
        Ok(None)
    }

    /// Adds the `saved` sessions to the next commit.
    pub(super) fn queue_for_branch(&self, saved: Vec<SessionId>) -> Result<()> {
        if saved.is_empty() || !matches!(self.get_branch_store_mode()?, BranchStoreMode::Enabled(_))
        {
            return Ok(());
        }
        self.update_queue(|queue| {
            queue.pending.extend(saved);
            Ok(())
        })
    }

    fn get_branch_store_mode(&self) -> Result<BranchStoreMode<'_>> {
        let requests = self.project.get_config()?.sessions.list_trust_requests();
        if requests.is_empty() {
            return Ok(BranchStoreMode::Disabled);
        }
        let Some(checkout) = self.project.checkout() else {
            return Ok(BranchStoreMode::Disabled);
        };
        let trust = TrustStore::load(self.project)?;
        Ok(
            if requests.iter().all(|request| trust.is_granted(request)) {
                BranchStoreMode::Enabled(checkout)
            } else {
                BranchStoreMode::Untrusted
            },
        )
    }

    fn commit_sessions(
        &self,
        checkout: &Checkout,
        mut sessions: BTreeSet<SessionId>,
    ) -> Result<()> {
        let saved = self.list_session_refs()?;
        sessions.retain(|id| saved.contains_key(id));
        let parts = sessions.iter().flat_map(|id| &saved[id]);
        let unverified_refs = self.find_unverified_refs(parts.map(|(name, _)| name.as_str()))?;
        let mut written = Vec::new();
        let mut ids = Vec::new();
        for id in &sessions {
            let is_verified = saved[id]
                .iter()
                .any(|(name, _)| !unverified_refs.contains(&name.as_str()));
            // A redaction also queues pulled sessions, which may belong to another project.
            if is_verified
                || self
                    .get_branch_path(&self.load_session(id)?, ".jsonl")
                    .exists()
            {
                written.extend(self.write_files(id)?);
                ids.push(id.as_short_str());
            }
        }
        if written.is_empty() {
            return Ok(());
        }
        let message = format!(
            "{SAVE_SUBJECT_PREFIX}{}",
            crate::util::text::format_list(&ids, 3)
        );
        checkout.commit_files(&written, &message, self.project.get_config()?.sessions.sign)
    }

    fn write_files(&self, id: &SessionId) -> Result<Vec<PathBuf>> {
        let session = self.load_session(id)?;
        // A hook may have left the purge of a newly known secret to the next command.
        let redactor = Redactor::from_stored_secrets(self.project)?;
        let mut written = Vec::new();
        let mut write = |suffix: &str, bytes: &[u8]| {
            let path = self.get_branch_path(&session, suffix);
            ensure!(
                paths::resolve_path(&path) == path,
                "cannot write {}: a link leads it elsewhere",
                path.display()
            );
            files::write_atomic(&path, bytes)?;
            written.push(path);
            Ok(())
        };
        let suffix = |part: usize| match part {
            1 => ".jsonl".to_owned(),
            _ => format!(".part{part:03}.jsonl"),
        };
        let mut lines = Vec::new();
        let mut part = 1;
        session.visit_lines(transcript::MAIN_FILE_NAME, |line| {
            if !lines.is_empty() && lines.len() + line.len() > MAX_FILE_BYTES {
                write(&suffix(part), &lines)?;
                lines.clear();
                part += 1;
            }
            lines.extend_from_slice(&redact_chunk(&redactor, transcript::MAIN_FILE_NAME, line));
            Ok(())
        })?;
        write(&suffix(part), &lines)?;
        let page = session
            .read_conversation()?
            .to_markdown(SubagentDisplay::Expanded);
        write(".md", &redactor.redact_bytes(page.as_bytes()))?;
        Ok(written)
    }

    fn get_branch_path(&self, session: &SavedSession, suffix: &str) -> PathBuf {
        let date = to_local_date(session.summary.started_at.unwrap_or_default());
        let name = format!("{date}_{}{suffix}", session.id);
        self.project.root().join(SESSIONS_DIRECTORY).join(name)
    }

    fn update_queue<R>(&self, change: impl FnOnce(&mut CommitQueue) -> Result<R>) -> Result<R> {
        state_file::update_state(
            &self
                .project
                .get_tree_state_directory()
                .join("branch-store.json"),
            change,
        )
    }
}
