//! Imports transcripts that no hook has saved.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::SessionStore;
use super::save::SessionWriter;
use crate::claude::SessionId;
use crate::claude::transcript::{self, TranscriptLine};
use crate::project::Project;
use crate::project::repositories::RepositoryRegistry;
use crate::redact::Redactor;
use crate::util::files::UnreadableFile;
use crate::util::time::{DateTime, Utc};

#[derive(Debug, Default)]
pub(crate) struct SessionImportReport {
    /// The sessions that changed.
    pub sessions: Vec<SessionId>,
    /// One error for each file in an input directory that is not a session's transcript.
    pub skipped: Vec<anyhow::Error>,
}

impl SessionStore<'_> {
    /// Returns the client's transcripts of this project, its subdirectories, its worktrees and its
    /// previous roots.
    pub(crate) fn find_project_transcripts(&self) -> Result<Vec<PathBuf>> {
        let project = self.project;
        let repositories = RepositoryRegistry::load(project.config_directory())?;
        let recorded = repositories.iter_roots();
        let past_roots = recorded.filter(|root| root.project == project.get_id());
        let mut roots = vec![project.root().to_owned(), project.get_main_root()];
        roots.extend(past_roots.map(|root| PathBuf::from(&root.path)));
        let root_names: Vec<_> = roots
            .iter()
            .map(|root| transcript::encode_directory_name(root))
            .collect();
        let is_owned = |cwd: &Path, timestamp: Option<DateTime<Utc>>, is_root_name: bool| {
            let recorded = timestamp.and_then(|timestamp| repositories.find_root(cwd, timestamp));
            match recorded {
                Some(root) if root.project != project.get_id() => false,
                _ if let Some(owner) =
                    Project::find_containing(project.config_directory(), cwd)
                    && cwd.exists() =>
                {
                    owner.get_id() == project.get_id()
                        || (owner.is_identity_recorded()
                            && recorded.is_some_and(|root| owner.get_main_root() == root.path))
                }
                Some(_) => true,
                None => !cwd.exists() && (is_root_name || cwd.starts_with(project.get_main_root())),
            }
        };

        let mut paths = Vec::new();
        let directories = fs::read_dir(project.config_directory().get_transcripts_directory());
        for directory in directories.into_iter().flatten() {
            let directory = directory?;
            let name = directory.file_name().to_string_lossy().into_owned();
            let is_within = |root: &PathBuf| transcript::is_within_directory(&name, root);
            if !roots.iter().any(is_within) || !directory.path().is_dir() {
                continue;
            }
            let is_root_name = root_names.contains(&name);
            // `/a/b-c` and `/a/b/c` map to the same directory, so only the transcript identifies
            // its project.
            for path in list_transcripts(&directory.path())? {
                let start = read_header(&path, |line| Some((line.cwd?.decode_text(), line.time)))?;
                let is_included = match start {
                    Some((cwd, timestamp)) => is_owned(cwd.as_ref(), timestamp, is_root_name),
                    None => is_root_name,
                };
                if is_included && self.find_session(&path).is_ok() {
                    paths.push(path);
                }
            }
        }
        Ok(paths)
    }

    /// Saves the transcripts at `paths`, which may be directories, and repairs corrupt sessions. If
    /// a file cannot be saved, the error is returned after the other files are saved.
    pub(crate) fn import_transcripts(
        &self,
        paths: &[PathBuf],
        redactor: &Redactor,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<SessionImportReport> {
        let mut imported = SessionImportReport::default();
        let mut outcome = Ok(());
        let mut transcripts = Vec::new();
        for path in paths {
            ensure!(path.exists(), "there is no file {}", path.display());
            if !path.is_dir() {
                match self.find_session(path) {
                    Ok(transcript) => transcripts.push(transcript),
                    Err(error) => outcome = outcome.and(Err(error)),
                }
                continue;
            }
            for file in list_transcripts(path)? {
                match self.find_session(&file) {
                    Ok(transcript) => transcripts.push(transcript),
                    Err(error) => imported.skipped.push(error),
                }
            }
        }
        transcripts.sort();
        transcripts.dedup();
        imported.sessions = self.repair_refs(&transcripts, redactor)?;

        let mut redactor = redactor.clone();
        let mut siblings_by_directory = HashMap::new();
        for (index, (session, main)) in transcripts.iter().enumerate() {
            progress(index, transcripts.len());
            let directory = main.parent().unwrap_or(main);
            let siblings = siblings_by_directory
                .entry(directory)
                .or_insert_with(|| transcript::list_siblings(directory));
            let siblings = siblings.remove(session).unwrap_or_default();
            match self.import_session(session, main, siblings, &redactor) {
                Ok(true) => {
                    imported.sessions.push(session.clone());
                    redactor.reload_secrets(self.project)?;
                }
                Ok(false) => {}
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        self.purge_known_secrets(&redactor)?;
        if self.repository.needs_packing() {
            let _maintenance_lock = self.wait_for_maintenance_lock()?;
            self.repository.pack_objects()?;
        }
        imported.sessions.sort();
        imported.sessions.dedup();
        outcome.map(|()| imported)
    }

    /// Returns `true` if there was anything new to save.
    fn import_session(
        &self,
        session: &SessionId,
        main: &Path,
        siblings: Vec<(String, PathBuf)>,
        redactor: &Redactor,
    ) -> Result<bool> {
        let lock = self.wait_for_session(session)?;
        let Some(mut writer) = SessionWriter::new(self, session, redactor, lock)? else {
            return Ok(false);
        };
        let is_new = writer.save_with_siblings(main, siblings)?;
        drop(writer);
        if is_new && !self.is_client_transcript(main) {
            self.record_usage(session)?;
        }
        Ok(is_new)
    }

    /// Returns the session to which the transcript `path` belongs, and the path of its main one.
    fn find_session(&self, path: &Path) -> Result<(SessionId, PathBuf)> {
        let names_no_session = || {
            format!(
                "{} is not a Claude Code transcript: it names no session",
                path.display()
            )
        };
        let main = transcript::find_main_transcript(path).with_context(|| {
            format!(
                "{} is a subagent's transcript, and that of its session is not beside it",
                path.display()
            )
        })?;
        let session = if main != path || self.is_client_transcript(path) {
            // The client also leaves files that are empty or hold only summaries.
            let has_content = |line: TranscriptLine| {
                let is_message = line.time.is_some() || line.cwd.is_some();
                (is_message || !line.items.is_empty()).then_some(())
            };
            read_header(path, has_content)?.and_then(|()| transcript::get_session_id(&main))
        } else {
            read_header(path, |line| SessionId::new(&line.session?.decode_text()))?
        };
        Ok((session.with_context(names_no_session)?, main))
    }

    fn is_client_transcript(&self, path: &Path) -> bool {
        path.starts_with(self.project.config_directory().get_transcripts_directory())
    }
}

/// Lists the transcripts in `directory`: main ones, superseded ones and those of subagents.
fn list_transcripts(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).with_context(|| UnreadableFile(directory.to_owned()))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| transcript::is_transcript(path) && path.is_file());
    paths.sort();
    Ok(paths)
}

fn read_header<T>(path: &Path, extract: impl Fn(TranscriptLine) -> Option<T>) -> Result<Option<T>> {
    transcript::find_in_header(path, extract).with_context(|| UnreadableFile(path.to_owned()))
}
