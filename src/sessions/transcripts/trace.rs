//! Finds the sessions that produced a commit or a file. A rebase or squash changes a commit's id,
//! so its subject and its lines count as evidence too.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::summary::{SessionCommit, to_repository_path};
use super::{SavedSession, SessionStore, SessionSummary};
use crate::claude::SessionId;
use crate::claude::transcript::{self, TranscriptItem, TranscriptLine};
use crate::git::history::Commit;
use crate::util::paths;
use crate::util::time::TimeDelta;

/// Shorter lines, such as `}` and `else:`, are in every commit.
const MIN_DISTINCTIVE_LINE_BYTES: usize = 8;

#[derive(Debug, Serialize)]
pub(crate) struct TraceMatch {
    pub id: SessionId,
    pub evidence: TraceEvidence,
    #[serde(flatten)]
    pub summary: SessionSummary,
}

/// The reason that a session matches, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TraceEvidence {
    #[strum(to_string = "made the commit")]
    MadeCommit,
    #[strum(to_string = "made it before a rebase or squash")]
    #[serde(rename = "made_earlier_form")]
    MadeRewrittenCommit,
    #[strum(to_string = "wrote its lines")]
    WroteLines,
    #[strum(to_string = "edited the file")]
    EditedFile,
    #[strum(to_string = "committed a change to it")]
    CommittedFile,
}

type AddedLines = BTreeMap<String, Vec<String>>;

impl SessionStore<'_> {
    /// Returns the sessions that produced `target`: a file relative to `directory`, else a
    /// revision, else a deleted file or an unreachable commit.
    pub(crate) fn trace_target(&self, target: &str, directory: &Path) -> Result<Vec<TraceMatch>> {
        let file = paths::resolve_path(&directory.join(target));
        if let Some(checkout) = self.project.checkout()
            && !file.exists()
            && let Some(commit) = checkout.find_commit(target)?
        {
            // A partial clone may lack the blobs, which leaves only the id and the subject as
            // evidence.
            let added = checkout.get_added_lines(&commit.id).unwrap_or_default();
            return self.find_matching_sessions(|session| {
                self.find_commit_evidence(session, &commit, &added)
            });
        }
        let name = to_repository_path(self.project, &file.to_string_lossy());
        let checkout = self
            .project
            .checkout()
            .filter(|checkout| file.starts_with(&checkout.root));
        let pathspec = if name.is_empty() { "." } else { &name };
        let commits = checkout
            .map(|checkout| checkout.list_file_commits(pathspec))
            .transpose();
        let commits = commits.with_context(|| format!("cannot read the history of {target}"))?;
        self.find_matching_sessions(|session| {
            let is_session_commit = |commit| session.match_commit(commit, false).is_some();
            Ok(
                if session
                    .iter_edited_files()
                    .any(|path| Path::new(path).starts_with(&name))
                {
                    Some(TraceEvidence::EditedFile)
                } else if commits.iter().flatten().any(is_session_commit) {
                    Some(TraceEvidence::CommittedFile)
                } else {
                    let is_target = |commit: &SessionCommit| is_same_id(&commit.id, target);
                    session
                        .iter_commits()
                        .any(is_target)
                        .then_some(TraceEvidence::MadeCommit)
                },
            )
        })
    }

    fn find_matching_sessions(
        &self,
        find_evidence: impl Fn(&SavedSession) -> Result<Option<TraceEvidence>>,
    ) -> Result<Vec<TraceMatch>> {
        let mut matches = Vec::new();
        for (id, refs) in self.list_session_refs()? {
            let session = self.assemble_session(&id, &refs)?;
            if let Some(evidence) = find_evidence(&session)? {
                let summary = session.summary;
                matches.push(TraceMatch {
                    id,
                    evidence,
                    summary,
                });
            }
        }
        matches.sort_by_key(|entry| (entry.evidence, std::cmp::Reverse(entry.summary.updated_at)));
        Ok(matches)
    }

    fn find_commit_evidence(
        &self,
        session: &SavedSession,
        commit: &Commit,
        added: &AddedLines,
    ) -> Result<Option<TraceEvidence>> {
        let shares_files = session
            .iter_edited_files()
            .any(|file| added.contains_key(file));
        if let Some(evidence) = session.match_commit(commit, shares_files) {
            return Ok(Some(evidence));
        }
        let began_before =
            session.summary.started_at <= Some(commit.commit_time + TimeDelta::seconds(1));
        let wrote = shares_files && began_before && self.has_written_lines(session, added)?;
        Ok(wrote.then_some(TraceEvidence::WroteLines))
    }

    /// Returns whether, in some file, the lines that `session` wrote and the `added` lines have at
    /// least half of either set in common.
    fn has_written_lines(&self, session: &SavedSession, added: &AddedLines) -> Result<bool> {
        let mut written = AddedLines::new();
        let edited = session.iter_edited_files().map(String::as_str).collect();
        for name in session
            .list_files()
            .into_iter()
            .filter(|name| transcript::is_append_only(name))
        {
            session.visit_lines(name, |line| {
                for item in TranscriptLine::parse_all(line).flat_map(|line| line.items) {
                    if let TranscriptItem::ToolUse(call) = item
                        && let Some(file) = call.get_written_file()
                        && let Some(file) = find_saved_name(&file, &edited)
                        && added.contains_key(&file)
                    {
                        written
                            .entry(file)
                            .or_default()
                            .extend(call.list_written_lines());
                    }
                }
                Ok(())
            })?;
        }
        Ok(written.iter().any(|(file, written)| {
            let written = select_distinctive_lines(written);
            let added = select_distinctive_lines(&added[file]);
            let common_count = written.intersection(&added).count();
            common_count > 0 && common_count * 2 >= written.len().min(added.len())
        }))
    }
}

impl SavedSession<'_> {
    fn iter_edited_files(&self) -> impl Iterator<Item = &String> {
        self.saves
            .iter()
            .flat_map(|save| &save.manifest.edited_files)
    }

    fn iter_commits(&self) -> impl Iterator<Item = &SessionCommit> {
        self.saves.iter().flat_map(|save| &save.manifest.commits)
    }

    /// Returns the evidence that the session made `commit`, or a commit that was rewritten into it.
    /// Subjects such as "Fix typo" recur, so a subject counts only with a matching author date or a
    /// shared file.
    fn match_commit(&self, commit: &Commit, shares_files: bool) -> Option<TraceEvidence> {
        if self
            .iter_commits()
            .any(|recorded| is_same_id(&recorded.id, &commit.id))
        {
            return Some(TraceEvidence::MadeCommit);
        }
        let started = self.summary.started_at? - TimeDelta::seconds(1);
        let is_authored_in_session =
            (started..=self.summary.updated_at?).contains(&commit.author_time);
        let is_predecessor = |recorded: &SessionCommit| {
            // A squash commit lists the original subjects, often as bullets.
            let mut body = commit.message.lines().skip(1);
            let is_listed =
                |line: &str| line.trim_start_matches([' ', '*', '-']) == recorded.subject;
            (recorded.subject == commit.get_subject() && (is_authored_in_session || shares_files))
                || (!recorded.subject.is_empty() && body.any(is_listed))
        };
        (started <= commit.commit_time && self.iter_commits().any(is_predecessor))
            .then_some(TraceEvidence::MadeRewrittenCommit)
    }
}

/// Returns the entry of `edited` that names `file`. The session may have run in another work tree
/// or clone, so the match is by suffix and not by the local root.
fn find_saved_name(file: &str, edited: &HashSet<&str>) -> Option<String> {
    let file = file.replace('\\', "/");
    let suffixes = file
        .match_indices('/')
        .map(|(offset, _)| &file[offset + 1..]);
    let mut names = [file.as_str()].into_iter().chain(suffixes);
    names.find(|name| edited.contains(name)).map(str::to_owned)
}

/// Returns whether two possibly abbreviated ids identify the same commit.
fn is_same_id(a: &str, b: &str) -> bool {
    a.len().min(b.len()) >= 7 && (a.starts_with(b) || b.starts_with(a))
}

/// Returns the lines that are long enough to identify their author, or all lines if none is.
fn select_distinctive_lines(lines: &[String]) -> HashSet<&str> {
    let lines = lines
        .iter()
        .map(|line| line.trim())
        .filter(|line| !line.is_empty());
    let (long, short): (HashSet<_>, _) =
        lines.partition(|line| line.len() >= MIN_DISTINCTIVE_LINE_BYTES);
    if long.is_empty() { short } else { long }
}
