//! Restores a saved session to the client's transcript directory.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::SavedSession;
use super::save::SessionWriter;
use super::store::{self, SessionStore};
use crate::claude::SessionId;
use crate::claude::transcript::{self, ResumeFilter};
use crate::project::Project;
use crate::redact::{self, Redactor};
use crate::util::files;

#[derive(Debug, Serialize)]
pub(crate) struct RestoredSession {
    pub id: SessionId,
    pub transcript: PathBuf,
    pub has_placeholders: bool,
    pub dropped_thinking_blocks: usize,
}

/// Returns the notice for an agent that resumes `session`, if it was restored with placeholders.
pub(crate) fn get_restore_notice(project: &Project, session: &SessionId) -> Result<Option<String>> {
    let note = || {
        format!(
            "This session was restored from a redacted copy. Each `{}...]` in it is a placeholder \
             for a secret, not the real value, and belongs in no file or command.",
            redact::PLACEHOLDER_PREFIX
        )
    };
    Ok(get_flag_path(project, session).try_exists()?.then(note))
}

impl SessionStore<'_> {
    /// Restores the session `id` so that `claude --resume`, run in `directory`, continues it.
    pub(crate) fn restore_session(
        &self,
        id: &SessionId,
        directory: &Path,
    ) -> Result<RestoredSession> {
        let config_directory = self.project.config_directory();
        if let Some(existing) = transcript::find_transcript(config_directory, id) {
            bail!(
                "{} exists and is left as it is; run `claude --resume {id}`, or move it away first",
                existing.display()
            );
        }
        let lock = self.wait_for_session(id)?;
        let redactor = Redactor::default();
        let session = self.load_session(id)?;
        let mut writer = SessionWriter::new(self, id, &redactor, lock)?
            .with_context(|| format!("session {id} was forgotten"))?;
        let last_save = session.saves.iter().map(|save| save.manifest.time).max();
        let mut restored = RestoredSession {
            id: id.clone(),
            transcript: transcript::get_transcript_path(config_directory, directory, id),
            has_placeholders: false,
            dropped_thinking_blocks: 0,
        };
        // The main transcript comes last, so an interrupted restore can simply be repeated.
        for name in session.list_files().into_iter().rev() {
            let path = transcript::resolve_session_file(&restored.transcript, name).with_context(
                || format!("session {id} has a file outside its directory: {name:?}"),
            )?;
            if path.symlink_metadata().is_err() {
                self.restore_file(&session, name, &path, &mut restored)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                writer.skip_restored(name, &path, last_save.unwrap_or_default())?;
            }
        }
        writer.flush_progress()?;
        Ok(restored)
    }

    fn restore_file(
        &self,
        session: &SavedSession,
        name: &str,
        path: &Path,
        restored: &mut RestoredSession,
    ) -> Result<()> {
        let directory = path.parent().unwrap_or(path);
        files::create_private_directory(directory)?;
        let mut temporary_file = BufWriter::new(tempfile::NamedTempFile::new_in(directory)?);
        let mut resumable = ResumeFilter::new(|text| redact::has_placeholder(text));
        session.visit_lines(name, |line| {
            restored.has_placeholders |= redact::has_placeholder(line);
            if !transcript::is_append_only(name) {
                return Ok(temporary_file.write_all(line)?);
            }
            // The client skips a line that contains more than one record.
            for record in transcript::split_records(line) {
                let record = resumable.filter_line(record);
                temporary_file.write_all(&record)?;
                if record.last().is_some_and(|&last| last != b'\n') {
                    temporary_file.write_all(b"\n")?;
                }
            }
            Ok(())
        })?;
        restored.dropped_thinking_blocks += resumable.dropped_block_count;
        if restored.has_placeholders && name == transcript::MAIN_FILE_NAME {
            files::write_private_atomic(&get_flag_path(self.project, &session.id), b"")?;
        }
        let temporary_file = temporary_file
            .into_inner()
            .map_err(|error| error.into_error())?;
        temporary_file.persist_noclobber(path)?;
        Ok(())
    }
}

fn get_flag_path(project: &Project, session: &SessionId) -> PathBuf {
    store::get_local_directory(project).join(format!("restored/{session}"))
}
