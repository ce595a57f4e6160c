//! The summary of a session that lists display, computed from its lines as they are saved.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::claude::transcript::{self, TranscriptItem, TranscriptLine};
use crate::project::Project;
use crate::redact::Redactor;
use crate::sessions::TaskId;
use crate::util::text;
use crate::util::time::{DateTime, TimeDelta, Utc};

const MAX_TITLE_CHARS: usize = 100;
const MAX_EXCERPT_CHARS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionSummary {
    /// The session's name, else the start of its first prompt.
    pub title: String,
    pub is_named: bool,
    #[serde(rename = "started")]
    pub started_at: Option<DateTime<Utc>>,
    #[serde(rename = "updated")]
    pub updated_at: Option<DateTime<Utc>>,
    pub branch: Option<String>,
    pub tasks: Vec<TaskId>,
    /// Abbreviated ids of the commits that the session made.
    pub commits: Vec<String>,
    /// The stored size, before compression.
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SessionCommit {
    /// Possibly abbreviated.
    pub id: String,
    pub subject: String,
}

/// The accumulated state of a session's lines so far.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct SessionDigest {
    pub summary: SessionSummary,
    pub last_prompt: String,
    pub last_answer: String,
    /// The `git commit` calls that have no result yet, with their times.
    #[serde(rename = "committing")]
    pending_commit_calls: Vec<(String, Option<DateTime<Utc>>)>,
}

/// The edits and commits in the lines of one save.
#[derive(Default)]
pub(super) struct SaveActivity {
    pub edited_files: BTreeSet<String>,
    pub commits: Vec<SessionCommit>,
    /// The time spans of `git commit` calls whose output named no commit.
    quiet_commits: Vec<(DateTime<Utc>, DateTime<Utc>)>,
}

impl SessionSummary {
    /// Merges in `other`, another machine's summary of the session.
    pub(super) fn merge_from(&mut self, mut other: Self) {
        let starts_first = other.started_at.is_some() && other.started_at < self.started_at;
        let is_later = other.updated_at > self.updated_at;
        let has_better_title = match (self.is_named, other.is_named) {
            (true, true) => is_later,
            (false, false) => starts_first && !other.title.is_empty() || self.title.is_empty(),
            (_, is_named) => is_named,
        };
        if has_better_title {
            self.title = other.title;
            self.is_named = other.is_named;
        }
        if is_later || self.branch.is_none() {
            self.branch = other.branch.or(self.branch.take());
        }
        self.started_at = self.started_at.into_iter().chain(other.started_at).min();
        self.updated_at = self.updated_at.max(other.updated_at);
        extend_unique(&mut self.tasks, other.tasks.drain(..));
        extend_unique(&mut self.commits, other.commits.drain(..));
        self.bytes += other.bytes;
    }
}

impl SessionDigest {
    /// Updates the digest and `activity` from the redacted lines `bytes` of the session's file
    /// `name`.
    pub(crate) fn process_lines(
        &mut self,
        project: &Project,
        name: &str,
        bytes: &[u8],
        activity: &mut SaveActivity,
    ) {
        let mut branch = None;
        let mut answer = None;
        // A superseded copy gives the title only if the main transcript has none.
        let is_main = name == transcript::MAIN_FILE_NAME
            || (transcript::is_superseded(name) && self.summary.title.is_empty());
        for line in transcript::split_lines(bytes).flat_map(TranscriptLine::parse_all) {
            let summary = &mut self.summary;
            summary.started_at = summary.started_at.into_iter().chain(line.time).min();
            summary.updated_at = summary.updated_at.max(line.time);
            if is_main {
                branch = line.branch.or(branch);
            }
            for item in line.items {
                match item {
                    TranscriptItem::Prompt(prompt) if is_main => {
                        self.record_prompt(&prompt);
                        answer = None;
                    }
                    TranscriptItem::AssistantText(text) if is_main => answer = Some(text),
                    TranscriptItem::Title(title) if is_main => {
                        self.summary.title = build_excerpt(&title, MAX_TITLE_CHARS);
                        self.summary.is_named = true;
                    }
                    TranscriptItem::ToolUse(call) => {
                        let file = call.get_written_file();
                        activity
                            .edited_files
                            .extend(file.map(|path| to_repository_path(project, &path)));
                        if call
                            .get_shell_command()
                            .is_some_and(|command| is_commit_command(&command))
                        {
                            self.pending_commit_calls.push((call.id, line.time));
                        }
                    }
                    TranscriptItem::ToolResult { id, output, .. } => {
                        let calls = &mut self.pending_commit_calls;
                        if let Some(index) = calls.iter().position(|(call, _)| *call == id) {
                            let (_, start) = calls.remove(index);
                            let output = output.map(|encoded| encoded.decode_text());
                            activity.record_commit_call(
                                &output.unwrap_or_default(),
                                start.zip(line.time),
                            );
                        }
                    }
                    _ => {}
                }
            }
        }
        if let Some(branch) = branch
            .map(|encoded| encoded.decode_text())
            .filter(|name| !name.is_empty())
        {
            self.summary.branch = Some(branch);
        }
        if let Some(answer) = answer {
            self.record_answer(&answer.decode_text());
        }
    }

    pub(crate) fn record_answer(&mut self, answer: &str) {
        self.last_answer = build_excerpt(answer, MAX_EXCERPT_CHARS);
    }

    fn record_prompt(&mut self, prompt: &str) {
        let summary = &mut self.summary;
        // A command such as `/model` is uninformative, so it is the title only until a prompt
        // follows.
        let is_uninformative = |title: &str| {
            title.is_empty()
                || title.starts_with('!')
                || title.starts_with('/') && !title.contains(' ')
        };
        if !summary.is_named && is_uninformative(&summary.title) {
            summary.title = build_excerpt(prompt, MAX_TITLE_CHARS);
        }
        if !is_uninformative(prompt) {
            self.last_prompt = build_excerpt(prompt, MAX_EXCERPT_CHARS);
            self.last_answer.clear();
        }
    }
}

impl SaveActivity {
    /// Adds the commits whose output was suppressed, found through the reflog. Without a reflog,
    /// those commits are omitted.
    pub(crate) fn find_quiet_commits(&mut self, project: &Project, redactor: &Redactor) {
        if self.quiet_commits.is_empty() {
            return;
        }
        let Some(checkout) = project.checkout() else {
            return;
        };
        let local_commits = checkout.list_reflog_commits().unwrap_or_default();
        for commit in local_commits.iter().rev() {
            // Git timestamps have a resolution of one second.
            let committed_at = commit.commit_time;
            let second = TimeDelta::seconds(1);
            let mut calls = self.quiet_commits.iter();
            let is_recorded = self
                .commits
                .iter()
                .any(|recorded| commit.id.starts_with(&recorded.id));
            if !is_recorded
                && calls.any(|&(start, end)| start < committed_at + second && committed_at <= end)
            {
                let id = commit.id.to_string();
                let subject = redactor.redact_string(commit.get_subject());
                self.commits.push(SessionCommit { id, subject });
            }
        }
    }

    fn record_commit_call(&mut self, output: &str, span: Option<(DateTime<Utc>, DateTime<Utc>)>) {
        let previous_count = self.commits.len();
        self.commits
            .extend(output.lines().filter_map(parse_commit_line));
        if self.commits.len() == previous_count {
            self.quiet_commits.extend(span);
        }
    }
}

/// Returns `file` relative to the root of its work tree. A path outside the repository is
/// unchanged.
pub(super) fn to_repository_path(project: &Project, file: &str) -> String {
    let checkout = project.checkout();
    let root = checkout.map_or(project.root(), |checkout| &checkout.root);
    let mut roots =
        std::iter::once(root).chain(checkout.and_then(|checkout| checkout.get_main_root()));
    match roots.find_map(|root| Path::new(file).strip_prefix(root).ok()) {
        Some(relative) => {
            let relative = relative
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            transcript::strip_worktree_prefix(&relative).to_owned()
        }
        None => file.to_owned(),
    }
}

pub(super) fn extend_unique<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

fn is_commit_command(command: &str) -> bool {
    let after_git = command.split_once("git").map_or("", |(_, rest)| rest);
    let mut words = after_git.split(|c: char| c.is_whitespace() || c == ';');
    words.any(|word| matches!(word, "commit" | "cherry-pick" | "revert"))
}

/// Parses the commit in a line such as `[main (root-commit) 1a2b3c4] Subject`.
fn parse_commit_line(line: &str) -> Option<SessionCommit> {
    let (head, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_branch, id) = head.rsplit_once(' ')?;
    let is_id = id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| SessionCommit {
        id: id.to_owned(),
        subject: subject.to_owned(),
    })
}

/// Returns the start of `text` on one line. It is truncated between words, because half of a secret
/// would not match a pattern that is added later.
fn build_excerpt(text: &str, limit: usize) -> String {
    let line = text::to_single_line(&text::truncate_with_ellipsis(text, limit * 4));
    let short = text::truncate_with_ellipsis(&line, limit);
    match short.strip_suffix('…') {
        Some(truncated) => {
            let is_in_word = |c: char| c.is_ascii_graphic();
            format!("{}…", truncated.trim_end_matches(is_in_word).trim_end())
        }
        None => short.into_owned(),
    }
}
