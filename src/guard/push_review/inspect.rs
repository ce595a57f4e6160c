//! Scans everything that a push would send.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::locks::{self, CommitsByFile};
use super::report::{BranchAdvance, OutgoingCommit, PushReport, SecretLocation};
use super::{PendingPush, record};
use crate::claude::SessionId;
use crate::claude::transcript::TranscriptLine;
use crate::git::ignore::{IgnoreMatcher, is_ignore_file};
use crate::git::outgoing::{
    BRANCH_REF_PREFIX, CommitRange, GitSettings, OutgoingPush, PatchCoverage, PatchEvent,
    PushDestination, RefChange,
};
use crate::git::{Checkout, CommitId};
use crate::guard::scope::Scope;
use crate::guard::shell::UNKNOWN;
use crate::memory::records;
use crate::project::{Project, session_files};
use crate::redact::{Redactor, SecretMatch};
use crate::sessions::transcripts;
use crate::util::{paths, text};

/// The maximum number of secrets in a report.
const MAX_SECRETS: usize = 1000;
/// The number of leading lines that are inspected to recognize a transcript.
const TRANSCRIPT_PROBE_LINES: usize = 20;

/// Returns what `push` would send, and the parts that need the user's review. This writes nothing.
pub(crate) fn inspect_push(
    project: &Project,
    push: &PendingPush,
    session: Option<&SessionId>,
    environment: impl IntoIterator<Item = (OsString, OsString)>,
    now: SystemTime,
) -> Result<PushReport> {
    let checkout = Checkout::find_containing(&paths::resolve_path(&push.directory))
        .with_context(|| format!("{} is in no git repository", push.directory.display()))?;
    let settings = GitSettings::load(&checkout, &push.config_overrides)?;
    let outgoing =
        checkout.resolve_outgoing_push(&push.destination, &settings, &push.preceding_steps.refs)?;
    let mut scan = PushScan::default();
    let environment = Vec::from_iter(environment);
    scan.redactor = Redactor::for_project(project, environment.clone()).or_else(|error| {
        scan.record_unchecked("what your config asks for", &format!("{error:#}"));
        Redactor::new(&[], environment)
    })?;
    if let Some(session) = session {
        scan.redactor =
            transcripts::learn_live_secrets(&scan.redactor, project.config_directory(), session);
    }
    if scan
        .scan_outgoing(&checkout, push, &outgoing)?
        .contains(&PatchCoverage::Partial)
    {
        scan.record_unchecked("all of the changes", "they are too large or unreadable");
    }
    match Scope::load(project, session, now) {
        Ok(scope) => {
            let files =
                locks::partition_locked_files(project, &scope, &checkout, &outgoing, &scan.files)?;
            scan.report.locked = files.violations;
            scan.report.unchanged_locked = files.unchanged;
            scan.report.exempt_locked = files.exempt;
        }
        Err(error) => scan.record_unchecked("the locks", &format!("{error:#}")),
    }

    // A review of the newest commit of a branch covers its ancestors.
    let ids = scan.report.commits.iter().map(|commit| &commit.id);
    let mut tip_commits: Vec<_> = ids
        .filter(|id| !scan.parents.contains(*id))
        .cloned()
        .collect();
    if outgoing.subtree.is_some() && !tip_commits.is_empty() {
        // The commits of a subtree are not each other's parents.
        tip_commits.clone_from(&outgoing.range.tips);
    }

    Ok(PushReport {
        unreviewed: record::filter_unreviewed(project, tip_commits)?,
        unknown_tip_reason: explain_unknown_tip(push, &outgoing),
        unknown_content: explain_unknown_content(&checkout, push, &outgoing)?,
        script: push
            .script
            .as_ref()
            .map(|name| scan.redactor.redact_string(name)),
        is_pull_request: matches!(push.destination, PushDestination::PullRequest { .. }),
        remote: scan.redactor.redact_string(&outgoing.remote),
        updates: outgoing.updates,
        deletions: outgoing.deletions,
        files: scan.files.into_keys().collect(),
        transcripts: scan.transcripts.into_iter().collect(),
        ..scan.report
    })
}

/// Returns why the commit that `push` sends cannot be named yet.
fn explain_unknown_tip(push: &PendingPush, outgoing: &OutgoingPush) -> Option<String> {
    if outgoing.updates.is_empty() {
        return None;
    }
    if let Some(command) = &push.preceding_steps.tip_changed_by {
        return Some(format!("`{command}` runs first in the same command"));
    }
    let name = outgoing.unresolved.first()?;
    if name.contains(UNKNOWN) {
        return Some("the shell works out the name of what is pushed".to_owned());
    }
    Some(format!("`{name}` does not exist yet"))
}

/// Returns why `push` may send content that does not exist yet or that `outgoing` does not cover.
fn explain_unknown_content(
    checkout: &Checkout,
    push: &PendingPush,
    outgoing: &OutgoingPush,
) -> Result<Option<String>> {
    let preceding_steps = &push.preceding_steps;
    if outgoing.updates.is_empty() {
        return Ok(None);
    }
    if preceding_steps.unknown_reason.is_some() {
        return Ok(preceding_steps.unknown_reason.clone());
    }
    let ignore = IgnoreMatcher::new(&checkout.root, Some(checkout));
    for selection in preceding_steps.committed.iter().flatten() {
        let mut writes = preceding_steps.writes[..selection.write_count].iter();
        let reason = writes.find_map(|write| {
            write.explain_overlap(
                checkout,
                &ignore,
                &selection.directory,
                &selection.work,
                push.script.as_deref(),
            )
        });
        if reason.is_some() {
            return Ok(reason);
        }
    }
    let mut selections = preceding_steps.committed.iter().flatten();
    let has_switch = preceding_steps
        .refs
        .iter()
        .any(|change| matches!(change, RefChange::Switch(_)));
    if has_switch && selections.any(|selection| selection.work.includes_untracked) {
        for commit in outgoing
            .updates
            .iter()
            .filter_map(|update| update.commit.as_ref())
        {
            let paths = checkout
                .list_differing_files("HEAD", commit)
                .unwrap_or_default();
            if paths.iter().any(|path| is_ignore_file(Path::new(path))) {
                let reason = "`git add` runs on a branch that has other ignore rules";
                return Ok(Some(reason.to_owned()));
            }
        }
    }
    for name in &outgoing.unresolved {
        let pattern = name
            .trim_prefix(BRANCH_REF_PREFIX)
            .trim_prefix("refs/tags/");
        let pattern = pattern.replace(UNKNOWN, "*");
        if name.contains(UNKNOWN) && checkout.has_commits_outside(&outgoing.range, &pattern)? {
            let reason = "the shell computes the name of the pushed branch or tag";
            return Ok(Some(reason.to_owned()));
        }
    }
    Ok(None)
}

#[derive(Default)]
struct PushScan {
    redactor: Redactor,
    report: PushReport,
    /// The commit that is being read; `None` for work that is not committed yet.
    commit: Option<CommitId>,
    parents: HashSet<CommitId>,
    files: CommitsByFile,
    transcripts: BTreeSet<String>,
    /// The uncommitted additions visited so far. Staged work is visited again in the work tree.
    visited_uncommitted: HashSet<String>,
}

impl PushScan {
    fn scan_outgoing(
        &mut self,
        checkout: &Checkout,
        push: &PendingPush,
        outgoing: &OutgoingPush,
    ) -> Result<Vec<PatchCoverage>> {
        let mut coverage = Vec::new();
        if !outgoing.updates.is_empty() {
            for message in &push.preceding_steps.messages {
                self.scan_for_secrets("the command", 1, message.as_bytes());
            }
        }
        if !outgoing.updates.is_empty()
            && let Some(committed) = &push.preceding_steps.committed
        {
            self.report.includes_uncommitted = true;
            let visit = &mut |event: PatchEvent| self.scan_event(event);
            coverage.push(checkout.visit_staged(visit)?);
            for selection in committed {
                let directory = &selection.directory;
                coverage.push(checkout.visit_uncommitted(directory, &selection.work, visit)?);
            }
        }
        let subtree = outgoing.subtree.as_deref();
        let visit = &mut |event: PatchEvent| self.scan_event(event);
        coverage.push(checkout.visit_range_below(&outgoing.range, subtree, visit)?);
        for (target, range) in &outgoing.gains {
            coverage.push(self.scan_branch_advance(checkout, target, range)?);
        }
        self.scan_tag_messages(checkout, outgoing)?;
        Ok(coverage)
    }

    /// Records that the branch `target` gains `range`, and reads the commits that are not read yet.
    fn scan_branch_advance(
        &mut self,
        checkout: &Checkout,
        target: &str,
        range: &CommitRange,
    ) -> Result<PatchCoverage> {
        let commits = checkout.list_commit_ids(range)?;
        let visited = self.report.commits.iter().map(|commit| commit.id.clone());
        let visited: HashSet<_> = visited.collect();
        let mut coverage = PatchCoverage::Complete;
        if commits.iter().any(|id| !visited.contains(id)) {
            let mut is_visited = false;
            coverage = checkout.visit_range(range, &mut |event: PatchEvent| {
                if let PatchEvent::Commit { id, .. } = &event {
                    is_visited = visited.contains(*id);
                }
                if !is_visited {
                    self.scan_event(event);
                }
            })?;
        }
        self.report.gains.push(BranchAdvance {
            target: target.to_owned(),
            commits,
        });
        Ok(coverage)
    }

    fn scan_tag_messages(&mut self, checkout: &Checkout, outgoing: &OutgoingPush) -> Result<()> {
        if outgoing.tags.is_empty() && !outgoing.follows_tags {
            return Ok(());
        }
        let names: HashSet<_> = outgoing.tags.iter().collect();
        let commits = self.report.commits.iter().map(|commit| commit.id.clone());
        let tips = outgoing.range.tips.iter().cloned();
        let commits: HashSet<_> = commits.chain(tips).collect();
        for tag in checkout.list_annotated_tags()? {
            if names.contains(&tag.name) || outgoing.follows_tags && commits.contains(&tag.commit) {
                self.commit = Some(tag.commit);
                let location = format!("the message of tag {}", tag.name);
                self.scan_for_secrets(&location, 1, tag.message.as_bytes());
            }
        }
        Ok(())
    }

    fn scan_event(&mut self, event: PatchEvent) {
        match event {
            PatchEvent::Commit {
                id,
                parents,
                message,
            } => {
                self.commit = Some(CommitId::new(id));
                self.parents.extend(parents.into_iter().map(CommitId::new));
                self.scan_for_secrets("the commit message", 1, message.as_bytes());
                let subject = self
                    .redactor
                    .redact_string(message.lines().next().unwrap_or(""));
                self.report.commits.push(OutgoingCommit {
                    id: CommitId::new(id),
                    subject: text::to_single_line(&subject),
                });
            }
            PatchEvent::ChangedFile(path) => {
                let commits = self.files.entry(path.to_owned()).or_default();
                if commits.last() != Some(&self.commit) {
                    commits.push(self.commit.clone());
                }
            }
            PatchEvent::AddedLines {
                path,
                line,
                text,
                is_binary: true,
            } => {
                let secrets = find_secrets_in_binary(&self.redactor, text);
                self.record_secrets(path, line, text, secrets);
            }
            PatchEvent::RemovedLine => self.report.lines_removed += 1,
            PatchEvent::AddedLines {
                path,
                line,
                text,
                is_binary: false,
            } => {
                let key = || format!("{path}:{line}:{}", text::hash_to_hex(text));
                if self.commit.is_none() && !self.visited_uncommitted.insert(key()) {
                    return;
                }
                self.report.lines_added += text.split_inclusive(|&byte| byte == b'\n').count();
                self.scan_for_secrets(path, line, text);
                if is_transcript(path, text) {
                    self.transcripts.insert(path.to_owned());
                }
            }
        }
    }

    fn scan_for_secrets(&mut self, location: &str, line: usize, text: &[u8]) {
        // A value that may be a test fixture is redacted in a task or a note, so it counts there.
        let secrets = if records::is_record_path(location.as_ref()) {
            self.redactor.find_probable_secrets(text)
        } else {
            self.redactor.find_secrets(text)
        };
        self.record_secrets(location, line, text, secrets);
    }

    /// Adds `secrets`, whose ranges refer to `text`. `line` is the number of its first line.
    fn record_secrets(
        &mut self,
        location: &str,
        mut line: usize,
        text: &[u8],
        secrets: Vec<SecretMatch>,
    ) {
        let remaining_capacity = MAX_SECRETS - self.report.secrets.len();
        let mut counted_offset = 0;
        for secret in secrets.into_iter().take(remaining_capacity) {
            line += memchr::memchr_iter(b'\n', &text[counted_offset..secret.range.start]).count();
            counted_offset = secret.range.start;
            self.report.secrets.push(SecretLocation {
                kind: secret.kind,
                source: location.to_owned(),
                line,
                commit: self.commit.clone(),
            });
        }
    }

    fn record_unchecked(&mut self, subject: &str, reason: &str) {
        self.report.unchecked.push(format!("{subject}: {reason}"));
    }
}

/// Like [`Redactor::find_secrets`], without the rules that match a key name, as in `password=...`. Those
/// rules match the string tables of compiled code by chance.
pub(crate) fn find_secrets_in_binary(redactor: &Redactor, text: &[u8]) -> Vec<SecretMatch> {
    let mut secrets = redactor.find_secrets(text);
    secrets.retain(|secret| !matches!(secret.kind, "password" | "credential"));
    secrets
}

/// Returns `true` if `text` is a session transcript under any name, or `path` is the readable copy
/// in the branch store.
fn is_transcript(path: &str, text: &[u8]) -> bool {
    let mut lines = text
        .split(|&byte| byte == b'\n')
        .take(TRANSCRIPT_PROBE_LINES);
    let is_session_line = |line: &[u8]| {
        line.starts_with(b"{")
            && TranscriptLine::parse(line)
                .is_some_and(|parsed| parsed.session.is_some() && parsed.cwd.is_some())
    };
    session_files::is_session_file(path) || lines.any(is_session_line)
}
