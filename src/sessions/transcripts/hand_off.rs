//! What the next session is told about the last one. It is written at save time, so that
//! session-start reads two small files: the clone's own, and the one beside the backup that all
//! clones share.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::store;
use super::summary::SessionDigest;
use crate::claude::SessionId;
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::files::FileLock;
use crate::util::text;
use crate::util::time::{DateTime, Utc};

/// Where the last session stopped. It displays as one short paragraph, and is redacted.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct HandOff {
    pub session: SessionId,
    pub updated: Option<DateTime<Utc>>,
    pub last_prompt: String,
    pub last_answer: String,
}

/// Returns the hand-off of the most recently saved session, unless that session is `current`.
pub(crate) fn load_hand_off(
    project: &Project,
    current: Option<&SessionId>,
) -> Result<Option<HandOff>> {
    let read = |path: PathBuf| store::read_cache::<HandOff>(&File::open(path).ok()?);
    let candidates = [get_shared_path(project), get_hand_off_path(project)].into_iter();
    let last = candidates.filter_map(read).max_by_key(|last| last.updated);
    Ok(last.filter(|last| Some(&last.session) != current))
}

/// Replaces the hand-off, unless the stored one is from a later session or `digest` has no prompt.
pub(super) fn save_hand_off(
    project: &Project,
    session: &SessionId,
    digest: &SessionDigest,
) -> Result<()> {
    if digest.last_prompt.is_empty() {
        return Ok(());
    }
    let hand_off = HandOff {
        session: session.clone(),
        updated: digest.summary.updated_at,
        last_prompt: digest.last_prompt.clone(),
        last_answer: digest.last_answer.clone(),
    };
    hand_off.save(project)
}

impl HandOff {
    /// Stores this hand-off again, redacted, after a purge has removed it with the other caches.
    pub(super) fn save_redacted(mut self, project: &Project, redactor: &Redactor) -> Result<()> {
        self.last_prompt = redactor.redact_string(&self.last_prompt);
        self.last_answer = redactor.redact_string(&self.last_answer);
        self.save(project)
    }

    fn save(&self, project: &Project) -> Result<()> {
        // The config directory may be read-only, and the backup reports any other cause.
        let _ = self.write_unless_outdated(&get_shared_path(project));
        self.write_unless_outdated(&get_hand_off_path(project))
    }

    fn write_unless_outdated(&self, path: &Path) -> Result<()> {
        let lock = FileLock::acquire(path)?;
        if store::read_cache::<Self>(lock.as_file()).is_some_and(|last| last.updated > self.updated)
        {
            return Ok(());
        }
        store::write_cache(&lock, self)
    }
}

impl fmt::Display for HandOff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.session.as_short_str();
        write!(f, "The last session ({id}")?;
        if let Some(updated) = self.updated {
            write!(f, ", {}", updated.date_naive())?;
        }
        write!(f, ") was last asked: \"{}\"", self.last_prompt)?;
        if !self.last_answer.is_empty() {
            write!(f, " It answered: \"{}\"", self.last_answer)?;
        }
        write!(f, " `vibe-hooks sessions show {id}` has the rest.")
    }
}

/// Projects that share a repository share the store, but each has its own hand-off.
fn get_hand_off_path(project: &Project) -> PathBuf {
    let directory = project
        .get_path_in_checkout()
        .as_os_str()
        .as_encoded_bytes();
    store::get_project_cache_path(
        project,
        &format!("hand-off-{}", text::hash_to_hex(directory)),
    )
}

/// Returns the copy among the backup's caches, which a purge deletes as it does the clone's.
fn get_shared_path(project: &Project) -> PathBuf {
    let own_file = get_hand_off_path(project);
    let relative_path = own_file.strip_prefix(project.get_store_directory());
    let backup_directory = project
        .get_repository_id()
        .get_directory(project.config_directory());
    backup_directory.join(relative_path.expect("the cache file is in the store"))
}
