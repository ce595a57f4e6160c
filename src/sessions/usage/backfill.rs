//! Updates the ledger with sessions that no hook has reported: those that predate installation,
//! were killed, or are still running.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::collect::{self, CollectionResult};
use crate::claude::usage::{self, UsageFile};
use crate::claude::{ConfigDirectory, SessionId};
use crate::util::files::{self, UnreadableFile};

/// Receives the progress of a backfill, in bytes of transcript. `()` ignores it.
pub(crate) trait ProgressListener: Sync {
    fn set_total(&self, _total: u64) {}
    fn add_progress(&self, _bytes: u64) {}
}

impl ProgressListener for () {}

/// A session with unread transcript data.
struct PendingSession {
    session: SessionId,
    sources: Vec<UsageFile>,
    unread_bytes: u64,
}

/// Records the new usage in every transcript on this machine.
pub(crate) fn backfill_all(
    config_directory: &ConfigDirectory,
    progress: &dyn ProgressListener,
) -> Result<CollectionResult> {
    let mut total = CollectionResult::default();
    let sessions = group_transcripts(config_directory, &mut total)?.into_par_iter();
    let lookups = sessions.map(|(session, transcripts)| {
        PendingSession::from_transcripts(config_directory, session, &transcripts)
    });
    let mut pending = Vec::new();
    for lookup in lookups.collect::<Vec<_>>() {
        match lookup {
            Ok(session) => pending.extend(session),
            Err(error) => total.problems.push(error),
        }
    }
    // The largest go first, so that the threads finish together.
    pending.sort_by_key(|session| Reverse(session.unread_bytes));
    progress.set_total(pending.iter().map(|session| session.unread_bytes).sum());
    let results = pending.iter().par_bridge().map(|session| {
        let collected = session.collect_usage(config_directory);
        progress.add_progress(session.unread_bytes);
        collected
    });
    for collected in results.collect::<Result<Vec<_>>>()? {
        total.merge_from(collected);
    }
    Ok(total)
}

/// Records the sessions in the same directory as `transcript`, starting none after `timeout`. This
/// preserves the usage of killed and older sessions before the client deletes their transcripts,
/// even if no report is run.
pub(crate) fn backfill_siblings(
    config_directory: &ConfigDirectory,
    transcript: &Path,
    timeout: Duration,
) -> Result<()> {
    let directory = transcript.parent().unwrap_or(transcript);
    if directory.parent() != Some(&config_directory.get_transcripts_directory()) {
        return Ok(());
    }
    let start = Instant::now();
    let sessions = list_transcripts(directory)?.into_iter();
    for (session, transcript) in sessions.take_while(|_| start.elapsed() < timeout) {
        if let Some(pending) =
            PendingSession::from_transcripts(config_directory, session, &[transcript])?
        {
            pending.collect_usage(config_directory)?;
        }
    }
    Ok(())
}

/// Records the new usage in the transcripts of `sessions`.
pub(super) fn backfill_sessions(
    config_directory: &ConfigDirectory,
    sessions: &[SessionId],
) -> Result<CollectionResult> {
    let mut total = CollectionResult::default();
    if sessions.is_empty() {
        return Ok(total);
    }
    let transcripts = group_transcripts(config_directory, &mut total)?;
    for session in sessions {
        if let Some(paths) = transcripts.get(session)
            && let Some(pending) =
                PendingSession::from_transcripts(config_directory, session.clone(), paths)?
        {
            total.merge_from(pending.collect_usage(config_directory)?);
        }
    }
    Ok(total)
}

/// Returns the main transcripts of each session. A session that entered a worktree can be in two
/// directories.
fn group_transcripts(
    config_directory: &ConfigDirectory,
    total: &mut CollectionResult,
) -> Result<BTreeMap<SessionId, Vec<PathBuf>>> {
    let root = config_directory.get_transcripts_directory();
    let mut sessions = BTreeMap::<_, Vec<_>>::new();
    let entries = match fs::read_dir(&root) {
        Err(error) if files::is_not_found(&error) => return Ok(sessions),
        other => other.with_context(|| UnreadableFile(root.clone()))?,
    };
    for entry in entries {
        let directory = entry.with_context(|| UnreadableFile(root.clone()))?.path();
        match list_transcripts(&directory) {
            Ok(transcripts) => {
                for (session, transcript) in transcripts {
                    sessions.entry(session).or_default().push(transcript);
                }
            }
            Err(error) => total.problems.push(error),
        }
    }
    Ok(sessions)
}

fn list_transcripts(directory: &Path) -> Result<Vec<(SessionId, PathBuf)>> {
    usage::list_transcripts(directory).with_context(|| UnreadableFile(directory.to_owned()))
}

impl PendingSession {
    fn from_transcripts(
        config_directory: &ConfigDirectory,
        session: SessionId,
        transcripts: &[PathBuf],
    ) -> Result<Option<Self>> {
        let mut sources = Vec::new();
        for transcript in transcripts {
            sources.extend(collect::list_sources(transcript)?);
        }
        let unread_bytes = collect::estimate_unread_bytes(config_directory, &session, &sources);
        Ok(unread_bytes.map(|unread_bytes| Self {
            session,
            sources,
            unread_bytes,
        }))
    }

    fn collect_usage(&self, config_directory: &ConfigDirectory) -> Result<CollectionResult> {
        collect::collect_usage(config_directory, &self.session, &self.sources, None)
    }
}
