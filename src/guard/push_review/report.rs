//! The report on a push, and its messages. The messages stay short for a push of any size.

use serde::Serialize;

use crate::git::CommitId;
use crate::git::outgoing::PushedRef;
use crate::guard::scope::PathLock;
use crate::guard::shell::UNKNOWN;
use crate::util::text::{self, format_count};

const MAX_COMMITS: usize = 15;
const MAX_FILES: usize = 20;
const MAX_ITEMS: usize = 8;
const MAX_LINE_LENGTH: usize = 200;
const MAX_NAME_LENGTH: usize = 80;

const REVIEW_GUIDANCE: &str = "Worth reviewing in this diff: logic errors and unhandled failures, \
    security (input, permissions, secrets), tests for what changed, leftover debug code, and \
    changes outside the phase's scope.";

#[derive(Debug, Default, Serialize)]
pub(crate) struct PushReport {
    pub is_pull_request: bool,
    pub remote: String,
    pub updates: Vec<PushedRef>,
    pub deletions: Vec<String>,
    /// Newest first.
    pub commits: Vec<OutgoingCommit>,
    /// If several refs are pushed, one entry for each target branch that moves.
    pub gains: Vec<BranchAdvance>,
    /// The command commits before it pushes, and the report includes that work.
    pub includes_uncommitted: bool,
    /// Why the commit that will be pushed cannot be named yet.
    #[serde(rename = "unsettled")]
    pub unknown_tip_reason: Option<String>,
    /// Why the push may send content that the rest of the report does not cover.
    pub unknown_content: Option<String>,
    /// The script, make target or package script that contains the push.
    pub script: Option<String>,
    /// Relative to the root of the work tree.
    pub files: Vec<String>,
    /// Summed over the commits.
    pub lines_added: usize,
    pub lines_removed: usize,
    pub secrets: Vec<SecretLocation>,
    pub locked: Vec<PathLock>,
    /// The locked files whose changes predate the lock, are someone else's or are already pushed.
    pub exempt_locked: Vec<String>,
    /// The locked files that the commits touch, but leave as the remote has them.
    pub unchanged_locked: Vec<String>,
    pub transcripts: Vec<String>,
    /// What could not be checked, and why.
    pub unchecked: Vec<String>,
    /// The newest commits that have no recorded review.
    pub unreviewed: Vec<CommitId>,
}

#[derive(Debug, Serialize)]
pub(crate) struct OutgoingCommit {
    pub id: CommitId,
    pub subject: String,
}

/// The commits that one branch of the remote gains.
#[derive(Debug, Serialize)]
pub(crate) struct BranchAdvance {
    pub target: String,
    /// Their ids, newest first.
    pub commits: Vec<CommitId>,
}

/// The location of a secret. Its value is never stored.
#[derive(Debug, Serialize)]
pub(crate) struct SecretLocation {
    pub kind: &'static str,
    /// A file, the commit's message, or the command.
    #[serde(rename = "place")]
    pub source: String,
    pub line: usize,
    /// `None` if it is not committed yet.
    pub commit: Option<CommitId>,
}

impl PushReport {
    /// Returns `true` if the push sends no commit, now or after the preceding steps have run.
    pub(crate) fn is_empty_push(&self) -> bool {
        self.commits.is_empty()
            && self.unknown_tip_reason.is_none()
            && self.unknown_content.is_none()
    }

    /// Returns a summary of the range, its commits and files, and what to review.
    pub(crate) fn format_summary(&self) -> String {
        if let Some(explanation) = self.explain_unknown_content() {
            return explanation;
        }
        let mut lines = Vec::new();
        if let Some(script) = &self.script {
            lines.push(format!("`{}` contains a push.", format_name(script)));
        }
        lines.push(self.format_heading());
        if !self.deletions.is_empty() {
            lines.push(format!(
                "It deletes there: {}",
                format_names(&self.deletions, MAX_ITEMS)
            ));
        }
        if self.is_empty_push() {
            return lines.join("\n");
        }
        let format_commit = |commit: &OutgoingCommit| {
            format!("{} {}", abbreviate_commit_id(&commit.id), commit.subject)
        };
        lines.extend(format_bullets(&self.commits, MAX_COMMITS, format_commit));
        if !self.gains.is_empty() {
            lines.push("By branch:".to_owned());
            lines.extend(format_bullets(
                &self.gains,
                MAX_ITEMS,
                BranchAdvance::format_description,
            ));
        }
        if let Some(reason) = &self.unknown_tip_reason {
            let included = if self.includes_uncommitted {
                " What it would commit is included here."
            } else {
                ""
            };
            lines.push(format!(
                "The final range is not known, because {reason}.{included}"
            ));
        }
        lines.extend(self.describe_files());
        if !self.gains.is_empty() {
            lines.push("`git show COMMIT` shows the changes of each.".to_owned());
        } else if let Some(commit) = self.commits.first() {
            let count = self.commits.len();
            let id = abbreviate_commit_id(&commit.id);
            lines.push(format!("`git log -p -{count} {id}` shows the changes."));
        }
        lines.push(REVIEW_GUIDANCE.to_owned());
        lines.join("\n")
    }

    /// Returns the message for a push whose content is not known yet, or `None` if it is known.
    pub(crate) fn explain_unknown_content(&self) -> Option<String> {
        let reason = text::truncate_with_ellipsis(self.unknown_content.as_ref()?, MAX_LINE_LENGTH);
        Some(match &self.script {
            Some(script) => format!(
                "`{}` contains a push whose content cannot be checked for secrets beforehand: \
                 {reason}.",
                format_name(script)
            ),
            None => format!(
                "The content of this push is not known yet, so it cannot be checked for secrets: \
                 {reason}. Run the other steps first, then push by name in a command of its own."
            ),
        })
    }

    /// Returns the findings that need the user's decision, or `None` if there are none.
    pub(crate) fn format_concerns(&self) -> Option<String> {
        let format_secret = |secret: &SecretLocation| {
            let commit = secret
                .commit
                .as_deref()
                .map_or("not committed yet", abbreviate_commit_id);
            format!(
                "{} in {}, line {} ({commit})",
                secret.kind, secret.source, secret.line
            )
        };
        let format_lock = |lock: &PathLock| format!("{}: {}", lock.path, lock.format_citation());
        let sections = [
            (
                "Possible secrets would be published. A later commit does not take one back; the \
                 commit that adds it has to be rewritten:",
                format_bullets(&self.secrets, MAX_ITEMS, format_secret),
            ),
            (
                "Locked files are changed:",
                format_bullets(&self.locked, MAX_ITEMS, format_lock),
            ),
            (
                "Session transcripts would be published:",
                format_bullets(&self.transcripts, MAX_ITEMS, String::clone),
            ),
            (
                "This could not be checked:",
                format_bullets(&self.unchecked, MAX_ITEMS, String::clone),
            ),
        ];
        let nonempty_sections = sections.iter().filter(|(_, items)| !items.is_empty());
        let formatted_sections =
            nonempty_sections.map(|(title, items)| format!("{title}\n{}", items.join("\n")));
        formatted_sections.reduce(|message, section| format!("{message}\n{section}"))
    }

    /// Returns why `review = "require"` blocks the push, or `None` if it does not.
    pub(crate) fn explain_missing_review(&self) -> Option<String> {
        if let Some(reason) = self
            .unknown_tip_reason
            .as_ref()
            .or(self.unknown_content.as_ref())
        {
            return Some(format!(
                "This project requires a review of the exact commit that is pushed, and {reason}. \
                 Run the other steps first, review the result, record that with \
                 `vibe-hooks review done`, then push by name in a command of its own."
            ));
        }
        let commits: Vec<_> = self
            .unreviewed
            .iter()
            .map(|id| abbreviate_commit_id(id))
            .collect();
        let first = commits.first()?;
        Some(format!(
            "This project requires a review before a push, and none is recorded for {}. Review the \
             changes, run `vibe-hooks review done {first}` with one `--finding \"TEXT\"` for each \
             problem that remains, then push again.",
            text::format_list(&commits, MAX_ITEMS)
        ))
    }

    /// Returns the lines of the summary about the changed files and the locked ones among them.
    fn describe_files(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.files.is_empty() {
            if !self.commits.is_empty() && self.unknown_tip_reason.is_none() {
                lines.push("The commits have no changes of their own.".to_owned());
            }
            return lines;
        }
        lines.push(format!(
            "{} changed, +{} -{}: {}",
            format_count(self.files.len(), "file"),
            self.lines_added,
            self.lines_removed,
            format_names(&self.files, MAX_FILES)
        ));
        if !self.exempt_locked.is_empty() {
            lines.push(format!(
                "Changes to these locked files predate the lock, are someone else's or are \
                 already on a remote: {}",
                format_names(&self.exempt_locked, MAX_ITEMS)
            ));
        }
        if !self.unchanged_locked.is_empty() {
            lines.push(format!(
                "The commits touch these locked files, but leave them as the remote has them: {}",
                format_names(&self.unchanged_locked, MAX_ITEMS)
            ));
        }
        if self.locked.is_empty()
            && self.exempt_locked.is_empty()
            && self.unchanged_locked.is_empty()
            && self.unchecked.is_empty()
        {
            lines.push("No locked file is touched.".to_owned());
        }
        lines
    }

    fn format_heading(&self) -> String {
        let format_update = |update: &PushedRef| {
            if update.source == update.target {
                update.source.clone()
            } else {
                format!("{} -> {}", update.source, update.target)
            }
        };
        let updates: Vec<_> = self.updates.iter().map(format_update).collect();
        let updates = match format_names(&updates, MAX_ITEMS).replace(UNKNOWN, "?") {
            empty_list if empty_list.is_empty() => empty_list,
            list => format!(" ({list})"),
        };
        let commits = format_count(self.commits.len(), "commit");
        let commits = match self.commits.len() {
            0 if self.includes_uncommitted => "what this command commits".to_owned(),
            0 if self.unknown_tip_reason.is_some() => {
                "whatever the earlier steps leave unpushed".to_owned()
            }
            _ if self.includes_uncommitted => format!("{commits}, and what this command commits"),
            _ => commits,
        };
        let remote = format_name(&self.remote);
        if self.is_pull_request {
            format!("The pull request{updates} holds {commits}.")
        } else {
            format!("The push to {remote}{updates} sends {commits}.")
        }
    }
}

impl BranchAdvance {
    fn format_description(&self) -> String {
        let target = format_name(&self.target);
        if self.commits.is_empty() {
            return format!("{target} gains no commits of its own");
        }
        let ids: Vec<_> = self
            .commits
            .iter()
            .map(|id| abbreviate_commit_id(id))
            .collect();
        let count = format_count(ids.len(), "commit");
        format!(
            "{target} gains {count}: {}",
            text::format_list(&ids, MAX_ITEMS)
        )
    }
}

fn format_bullets<T>(items: &[T], limit: usize, describe: impl Fn(&T) -> String) -> Vec<String> {
    let lines = items.iter().take(limit).map(describe);
    let rest = (items.len() > limit).then(|| format!("and {} more", items.len() - limit));
    let format_bullet = |line: String| {
        format!(
            "- {}",
            text::truncate_with_ellipsis(&text::to_single_line(&line), MAX_LINE_LENGTH)
        )
    };
    lines.chain(rest).map(format_bullet).collect()
}

fn format_name(name: &str) -> String {
    text::to_single_line(&text::truncate_with_ellipsis(name, MAX_NAME_LENGTH)).replace(UNKNOWN, "?")
}

fn format_names(names: &[String], limit: usize) -> String {
    let names: Vec<_> = names
        .iter()
        .map(|name| text::truncate_with_ellipsis(name, MAX_NAME_LENGTH))
        .collect();
    text::to_single_line(&text::format_list(&names, limit))
}

pub(super) fn abbreviate_commit_id(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}
