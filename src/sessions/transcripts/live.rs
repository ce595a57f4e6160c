//! Tracks sessions whose transcripts may still grow. Each has a small file that names its
//! transcript, so that the next process saves its late lines, or all of it if the session was
//! killed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::save::SessionWriter;
use super::secret_hashes::SecretHashes;
use super::store::{self, SessionStore};
use super::{LOCK_TIMEOUT, hand_off};

use crate::claude::{SessionId, transcript};

use crate::project::{Hook, Project};
use crate::redact::Redactor;
use crate::sessions::registry::{ClientStatus, MAX_IDLE_TIME};
use crate::util::files;
use crate::util::state_file::{self, StoredState};

/// The client writes its last lines moments after the last hook.
const LATE_WRITE_GRACE_PERIOD: Duration = Duration::from_secs(60);
/// After this long without a new line, other processes save a session even if its client appears to
/// run.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// Short so that a hook does not delay the client. Anything left unsaved is saved later.
const HOOK_LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// A hook's request to save its session.
pub(crate) struct SaveRequest<'a> {
    pub session: &'a SessionId,
    pub transcript: &'a Path,
    pub client_pid: Option<u32>,
    pub is_end: bool,
    /// The turn's answer, which may not be on disk yet.
    pub last_answer: Option<&'a str>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct LiveSession {
    transcript: PathBuf,
    client_pid: Option<u32>,
    has_ended: bool,
    #[serde(rename = "clues")]
    secret_hashes: SecretHashes,
}

#[derive(PartialEq)]
enum SaveOutcome {
    Saved,
    Unchanged,
    /// Another process holds the session's lock.
    Locked,
}

impl StoredState for LiveSession {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Records that `session` has started, so that it is saved even if it is killed before any Stop.
/// Must be called in the session's own environment.
pub(crate) fn register_live_session(
    project: &Project,
    session: &SessionId,
    transcript: &Path,
    client_pid: Option<u32>,
) -> Result<()> {
    if !is_saving_enabled(project)? {
        return Ok(());
    }
    let live_session = LiveSession {
        transcript: transcript.to_owned(),
        client_pid,
        has_ended: false,
        secret_hashes: SecretHashes::from_redactor(&Redactor::new(&[], std::env::vars_os())?),
    };
    live_session.merge_and_store(project, session)?;
    Ok(())
}

impl SessionStore<'_> {
    /// Runs the transcript-saver hook. Returns a message for the user.
    ///
    /// If anything was saved, calls `take_secret_notice` with the stored secrets, and appends the
    /// result to the message.
    pub(crate) fn save_from_hook(
        &self,
        request: &SaveRequest,
        redactor: &Redactor,
        take_secret_notice: impl FnOnce(&Project, &Redactor) -> Result<Option<String>>,
    ) -> Result<Option<String>> {
        let live_session = LiveSession {
            transcript: request.transcript.to_owned(),
            client_pid: request.client_pid,
            has_ended: request.is_end,
            secret_hashes: SecretHashes::from_redactor(redactor),
        };
        let live_session = live_session.merge_and_store(self.project, request.session)?;
        let own_result = self.save_live_session(
            request.session,
            &live_session,
            Some(request),
            redactor,
            HOOK_LOCK_TIMEOUT,
        );
        let others_result = self.save_other_sessions(Some(request.session), redactor);
        let mut saved = others_result?;
        if own_result? == SaveOutcome::Saved {
            saved.push(request.session.clone());
        }
        if saved.is_empty() {
            return self.commit_to_branch_if_due(saved, request.is_end);
        }
        let known = Redactor::from_stored_secrets(self.project)?;
        self.purge_new_secrets(redactor, &known)?;
        self.start_packing()?;
        let branch_notice = self.commit_to_branch_if_due(saved, request.is_end)?;
        let secret_notice = take_secret_notice(self.project, &known)?;
        let notices = branch_notice.into_iter().chain(secret_notice);
        Ok(notices.reduce(|first, second| format!("{first}\n{second}")))
    }

    /// Saves what live and killed sessions have written since their last save.
    pub(crate) fn save_live_sessions(&self, redactor: &Redactor) -> Result<()> {
        if self.project.is_store_read_only() {
            // Inside the client's sandbox. The hooks save each session when its turn ends.
            return Ok(());
        }
        let mut outcome = self.sync_backup();
        if is_saving_enabled(self.project)? {
            let saved = self.save_other_sessions(None, redactor);
            outcome = outcome.and(saved.and_then(|saved| self.queue_for_branch(saved)));
        }
        outcome = outcome.and(self.purge_known_secrets(redactor));
        outcome = outcome.and(self.finish_purge());
        outcome.and(self.back_up_saves())
    }

    /// Saves the live sessions except `hook_session`. If that is set, running sessions are left to
    /// their own hooks.
    fn save_other_sessions(
        &self,
        hook_session: Option<&SessionId>,
        redactor: &Redactor,
    ) -> Result<Vec<SessionId>> {
        let mut saved = Vec::new();
        let mut outcome = Ok(());
        let timeout = hook_session.map_or(LOCK_TIMEOUT, |_| Duration::ZERO);
        for entry in fs::read_dir(get_live_directory(self.project))
            .into_iter()
            .flatten()
        {
            let path = entry?.path();
            let name = path.file_name().and_then(|name| name.to_str());
            let session = name.and_then(|name| SessionId::new(name.strip_suffix(".json")?));
            let Some(session) = session.filter(|session| Some(session) != hook_session) else {
                continue;
            };
            let mut live_session: LiveSession = state_file::load_state(&path)?;
            let status = ClientStatus::from_pid(
                &self.project.get_state_directory(),
                live_session.client_pid,
            );
            let idle = get_idle_time(&live_session.transcript).min(get_idle_time(&path));
            if hook_session.is_some()
                && !live_session.has_ended
                && status == ClientStatus::Running
                && idle < IDLE_TIMEOUT
            {
                continue;
            }
            if !live_session.transcript.exists() {
                let moved = transcript::find_transcript(self.project.config_directory(), &session);
                live_session.transcript = moved.unwrap_or(live_session.transcript);
            }
            let is_finished = live_session.has_ended || status == ClientStatus::Exited;
            // An expired session is no longer tracked. Its next hook registers it again.
            let max_idle_time = if is_finished {
                LATE_WRITE_GRACE_PERIOD
            } else {
                MAX_IDLE_TIME
            };
            let is_expired = idle > max_idle_time;
            match self.save_live_session(&session, &live_session, None, redactor, timeout) {
                Ok(SaveOutcome::Saved) => saved.push(session),
                Ok(SaveOutcome::Unchanged) if is_expired => {
                    files::remove_file_if_exists(&path)?;
                    files::remove_file_if_exists(&path.with_added_extension("lock"))?;
                }
                Ok(SaveOutcome::Unchanged | SaveOutcome::Locked) => {}
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome.map(|()| saved)
    }

    fn save_live_session(
        &self,
        session: &SessionId,
        live_session: &LiveSession,
        request: Option<&SaveRequest>,
        redactor: &Redactor,
        timeout: Duration,
    ) -> Result<SaveOutcome> {
        if !live_session.transcript.is_file() {
            return Ok(SaveOutcome::Unchanged);
        }
        let Some(lock) = self.lock_session(session, timeout)? else {
            return Ok(SaveOutcome::Locked);
        };
        let Some(mut writer) = SessionWriter::new(self, session, redactor, lock)? else {
            return Ok(SaveOutcome::Unchanged);
        };
        writer.set_secret_hashes(&live_session.secret_hashes);
        let has_corrupt_predecessor =
            request.is_some_and(|request| writer.check_tip_corruption(request.client_pid));
        // Between the first save and the last, a session's own hook lists no directory.
        let is_full_scan = writer.is_first_save() || request.is_none_or(|request| request.is_end);
        let is_new = if is_full_scan {
            writer.read_nested_env_files();
            writer.save_transcript(&live_session.transcript)?
        } else {
            writer.save_with_siblings(&live_session.transcript, Vec::new())?
        };
        let last_answer = request.and_then(|request| request.last_answer);
        if let Some(answer) = last_answer {
            let answer = writer.get_redactor().redact_string(answer);
            writer.get_digest_mut().record_answer(&answer);
        }
        if is_new || last_answer.is_some() {
            hand_off::save_hand_off(self.project, session, writer.get_digest_mut())?;
        }
        ensure!(
            !has_corrupt_predecessor,
            "an earlier save of this session is damaged; `vibe-hooks sessions import` mends it"
        );
        Ok(if is_new {
            SaveOutcome::Saved
        } else {
            SaveOutcome::Unchanged
        })
    }

    pub(super) fn start_packing(&self) -> Result<()> {
        if self.repository.needs_packing()
            && let Some(lock) = self.lock_maintenance(Duration::ZERO)?
        {
            self.repository.start_packing(lock.as_file())?;
        }
        Ok(())
    }
}

impl LiveSession {
    /// Stores `self` merged with the secret hashes of previous runs, whose last lines may be
    /// unsaved, and returns the result.
    fn merge_and_store(mut self, project: &Project, session: &SessionId) -> Result<Self> {
        let path = get_live_session_path(project, session);
        let previous: Self = state_file::load_state(&path)?;
        self.secret_hashes = self.secret_hashes.into_union(&previous.secret_hashes);
        if previous != self {
            state_file::update_state(&path, |stored: &mut Self| {
                stored.clone_from(&self);
                Ok(())
            })?;
        }
        Ok(self)
    }
}

/// Returns the hashes of the secrets in the environment of `session`, while it is tracked.
pub(super) fn load_secret_hashes(project: &Project, session: &SessionId) -> Result<SecretHashes> {
    Ok(
        state_file::load_state::<LiveSession>(&get_live_session_path(project, session))?
            .secret_hashes,
    )
}

fn is_saving_enabled(project: &Project) -> Result<bool> {
    Ok(!project.is_paused()
        && project
            .get_config()?
            .hooks
            .is_enabled(Hook::TranscriptSaver))
}

fn get_live_session_path(project: &Project, session: &SessionId) -> PathBuf {
    get_live_directory(project).join(format!("{session}.json"))
}

fn get_live_directory(project: &Project) -> PathBuf {
    store::get_local_directory(project).join("live")
}

/// Returns the time since `path` was modified, or `Duration::MAX` if it does not exist.
fn get_idle_time(path: &Path) -> Duration {
    files::get_modified_time(path).map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default())
}
