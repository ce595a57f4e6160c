//! Finds the changes that were written and committed in a work tree within a period, as opposed to
//! fetched or replayed from older commits.
//!
//! Commit dates are insufficient: they have whole seconds, and a fetched commit may be equally
//! recent. A commit is new if its object was written within the period.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use anyhow::Result;

use super::head::{is_object_id, read_trimmed};
use crate::git::command::{build_git_command, capture_value, write_lines};
use crate::git::{Checkout, CommitId};
use crate::util::files::get_modified_time;

const MAX_COMMITS: &str = "-n1000";
/// How many older commits are compared with a new one to recognize a replay.
const MAX_SOURCE_COMMITS: &str = "-n100";
const LOG_ARGUMENTS: [&str; 6] = [
    "-c",
    "log.showSignature=false",
    "-c",
    "log.follow=false",
    "log",
    "-z",
];
const RAW_FORMAT: [&str; 5] = [
    "--raw",
    "--root",
    "--no-abbrev",
    "--no-renames",
    "--format=%x01%H",
];

/// What one commit did to one path.
#[derive(Clone, Debug)]
pub(super) struct CommittedChange {
    pub commit: CommitId,
    pub path: String,
    /// The object at `path` in the first parent, and in the commit. `None` if there is none.
    pub old_id: Option<String>,
    pub new_id: Option<String>,
}

/// A path that differs between HEAD and a branch that is not checked out.
#[derive(Clone, Debug)]
pub(crate) struct BranchChange {
    /// Relative to the root of the work tree.
    pub path: String,
    pub branch: String,
    /// The object at `path` on the branch; `None` if the branch deletes it.
    pub object_id: Option<String>,
}

/// The commits of a period.
#[derive(Default)]
struct NewCommits {
    /// The commits that may contain changes written in this work tree.
    local: Vec<String>,
    /// All commits that were not fetched, including the results of rebases and cherry-picks.
    unfetched: HashSet<String>,
    /// HEAD's commit before each of `local`. After an amend, that commit is on no branch.
    predecessors: Vec<String>,
}

impl Checkout {
    /// Returns the changes to paths selected by `is_relevant` that were committed since `since`
    /// and remain on a branch that is not checked out. `previous` is HEAD's commit at `since`.
    pub(crate) fn list_new_branch_changes(
        &self,
        since: SystemTime,
        previous: Option<&str>,
        is_relevant: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<BranchChange>> {
        let authored = self.list_authored_changes(since, previous, is_relevant)?;
        let mut changes = Vec::new();
        for group in authored.chunk_by(|left, right| left.commit == right.commit) {
            let paths: Vec<_> = group.iter().map(|change| change.path.as_str()).collect();
            changes.extend(self.list_branch_changes(&group[0].commit, &paths)?);
        }
        Ok(changes)
    }

    /// Returns those of `paths` that differ between HEAD and a branch that contains `commit` and is
    /// checked out nowhere. A branch in another work tree is that work tree's concern.
    pub(crate) fn list_branch_changes(
        &self,
        commit: &str,
        paths: &[&str],
    ) -> Result<Vec<BranchChange>> {
        let format = "--format=%(refname:short) %(worktreepath)";
        let arguments = ["for-each-ref", format, "--contains", commit];
        let output = self.query_text([&arguments[..], &["refs/heads", "refs/remotes"]].concat())?;
        let branches: Vec<_> = output
            .lines()
            .filter_map(|line| line.split_once(' '))
            .collect();
        let is_checked_out = branches.iter().any(|(_, worktree)| !worktree.is_empty());
        let Some((branch, _)) = branches.first() else {
            return Ok(Vec::new());
        };
        if is_checked_out {
            return Ok(Vec::new());
        }
        let head_tree = self.read_tree("HEAD", paths).unwrap_or_default();
        let branch_tree = self.read_tree(branch, paths).unwrap_or_default();
        let differing = paths
            .iter()
            .filter(|path| head_tree.get(**path) != branch_tree.get(**path));
        let changes = differing.map(|path| BranchChange {
            path: (*path).to_owned(),
            branch: (*branch).to_owned(),
            object_id: branch_tree.get(*path).map(|entry| entry.id.clone()),
        });
        Ok(changes.collect())
    }

    /// Returns the changes to paths selected by `is_relevant` that were committed in this work tree
    /// since `since` and repeat no older commit. `previous` is HEAD's commit at `since`.
    pub(super) fn list_authored_changes(
        &self,
        since: SystemTime,
        previous: Option<&str>,
        is_relevant: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<CommittedChange>> {
        let commits = self.find_new_commits(since)?;
        if commits.local.is_empty() {
            return Ok(Vec::new());
        }
        // For a merge, `-c` lists only the paths that differ from every parent.
        let mut arguments = [&LOG_ARGUMENTS[..], &RAW_FORMAT, &["--no-walk", "-c"]].concat();
        arguments.extend(commits.local.iter().map(String::as_str));
        let mut changes = parse_raw_log(&self.query_fields_for_paths(&arguments, &[])?);
        changes.retain(|change| is_relevant(&change.path));
        let mut authored = Vec::new();
        for group in changes.chunk_by(|left, right| left.commit == right.commit) {
            authored.extend(self.exclude_replays(group, &commits, previous)?);
        }
        Ok(authored)
    }

    /// Returns what the commits that `git log ARGUMENTS` selects do to `paths`, compared with their
    /// first parents. The result may cover more than `paths`.
    pub(super) fn list_committed_changes(
        &self,
        arguments: &[&str],
        paths: &[&str],
    ) -> Result<Vec<CommittedChange>> {
        let merges = ["--diff-merges=first-parent"];
        let arguments = [&LOG_ARGUMENTS[..], &RAW_FORMAT, &merges, arguments].concat();
        Ok(parse_raw_log(
            &self.query_fields_for_paths(&arguments, paths)?,
        ))
    }

    /// Returns those of `changes`, which belong to one commit, that do not repeat what one or more
    /// older commits outside its history did. A merge, squash, pick or rebase repeats them.
    fn exclude_replays(
        &self,
        changes: &[CommittedChange],
        commits: &NewCommits,
        previous: Option<&str>,
    ) -> Result<Vec<CommittedChange>> {
        let commit = &changes[0].commit;
        let history = format!("^{commit}^");
        let options = ["--ignore-missing", "--no-merges", "--full-history"];
        let tips = ["--branches", "--remotes", "ORIG_HEAD", "FETCH_HEAD"];
        let mut arguments = [&LOG_ARGUMENTS[..], &RAW_FORMAT, &options, &tips].concat();
        arguments.extend([MAX_SOURCE_COMMITS, commit.as_str(), &history]);
        arguments.extend(previous);
        arguments.extend(commits.predecessors.iter().map(String::as_str));
        let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
        let log = parse_raw_log(&self.query_fields_for_paths(&arguments, &paths)?);

        let mut sources: HashMap<_, _> = paths.iter().map(|path| (*path, Vec::new())).collect();
        for source in &log {
            if !commits.unfetched.contains(source.commit.as_str())
                && let Some(path_sources) = sources.get_mut(source.path.as_str())
            {
                path_sources.push(source);
            }
        }
        let has_sources = |change: &&CommittedChange| !sources[change.path.as_str()].is_empty();
        let compared = changes.iter().filter(has_sources);
        let compared = compared.chain(sources.values().flatten().copied());
        let ids = compared.flat_map(|change| change.old_id.iter().chain(&change.new_id));
        let digests = self.digest_blobs(ids)?;
        let get_line_sum = |id: &Option<String>| {
            let digest = id.as_ref().and_then(|id| digests.get(id));
            digest.map_or(0, |digest| digest.line_sum)
        };
        let is_replay = |change: &CommittedChange| {
            let sources = &sources[change.path.as_str()];
            let patch = get_line_sum(&change.new_id).wrapping_sub(get_line_sum(&change.old_id));
            let bases = sources.iter().map(|source| get_line_sum(&source.old_id));
            let bases: HashSet<_> = bases.collect();
            sources.iter().any(|source| {
                let base = get_line_sum(&source.new_id).wrapping_sub(patch);
                source.new_id == change.new_id || (patch != 0 && bases.contains(&base))
            })
        };
        let authored = changes.iter().filter(|change| !is_replay(change));
        Ok(authored.cloned().collect())
    }

    fn find_new_commits(&self, since: SystemTime) -> Result<NewCommits> {
        let mut commits = NewCommits::default();
        let fetch_head = read_trimmed(&self.git_directory.join("FETCH_HEAD")).unwrap_or_default();
        let fetched = fetch_head
            .lines()
            .filter_map(|line| line.split('\t').next());
        let exclusions = fetched.filter(|id| is_object_id(id));
        let mut command = build_git_command(&self.root);
        command.args(["rev-list", "--timestamp", "--ignore-missing", MAX_COMMITS]);
        command.args(["HEAD", "ORIG_HEAD", "--branches", "--stdin"]);
        command.stdin(write_lines(exclusions.map(|id| format!("^{id}")))?);
        for line in capture_value(&mut command)?.lines() {
            if let Some((seconds, id)) = line.split_once(' ')
                && self.is_commit_new(id, seconds, since)
            {
                commits.local.push(id.to_owned());
            }
        }
        commits.unfetched.extend(commits.local.iter().cloned());

        // A reflog narrows this to the commits of this work tree, even if they were pushed and
        // fetched again or are on no branch any more.
        let options = ["-g", MAX_COMMITS, "--format=%H %ct %gs", "HEAD", "--"];
        let reflog = self.query_fields([&LOG_ARGUMENTS[..], &options].concat());
        let reflog = reflog.unwrap_or_default();
        if reflog.is_empty() {
            return Ok(commits);
        }
        commits.local.clear();
        let mut entries = reflog.iter().map(|entry| entry.splitn(3, ' ')).peekable();
        while let Some(mut entry) = entries.next() {
            if let (Some(id), Some(seconds), Some(message)) =
                (entry.next(), entry.next(), entry.next())
                && is_commit_from_work_tree(message)
                && self.is_commit_new(id, seconds, since)
            {
                commits.local.push(id.to_owned());
                commits.unfetched.insert(id.to_owned());
                let predecessor = entries.peek().and_then(|entry| entry.clone().next());
                commits.predecessors.extend(predecessor.map(str::to_owned));
            }
        }
        Ok(commits)
    }

    /// Whether the commit `id`, dated `commit_seconds`, entered the repository since `since`.
    fn is_commit_new(&self, id: &str, commit_seconds: &str, since: SystemTime) -> bool {
        let objects = self.common_directory.join("objects");
        let (directory, name) = id.split_at_checked(2).unwrap_or_default();
        if let Some(modified_time) = get_modified_time(&objects.join(directory).join(name)) {
            return modified_time >= since;
        }
        // `git gc` may have packed it already.
        let since_epoch = since.duration_since(SystemTime::UNIX_EPOCH);
        commit_seconds.parse().unwrap_or(0) >= since_epoch.unwrap_or_default().as_secs()
            && get_modified_time(&objects.join("pack")).is_some_and(|packed| packed >= since)
    }
}

/// Whether the reflog `message` is that of a commit whose content git did not compute by merging.
fn is_commit_from_work_tree(message: &str) -> bool {
    let action = message.split(':').next().unwrap_or_default();
    matches!(action.split(' ').next(), Some("commit" | "revert" | "am"))
        || action.ends_with("(continue)")
}

/// Parses the NUL-separated `fields` of a log in [`RAW_FORMAT`].
fn parse_raw_log(fields: &[String]) -> Vec<CommittedChange> {
    let parse_id = |id: &str| id.contains(|digit| digit != '0').then(|| id.to_owned());
    let mut changes = Vec::new();
    let mut commit = "";
    let mut fields = fields.iter();
    while let Some(field) = fields.next() {
        let field = field.trim_start();
        if let Some(id) = field.strip_prefix('\x01') {
            commit = id;
            continue;
        }
        // One colon for each parent; then the modes, and the ids, of the parents and the result.
        let parent_count = field.bytes().take_while(|byte| *byte == b':').count();
        let ids: Vec<_> = field.split(' ').skip(parent_count + 1).collect();
        if parent_count > 0
            && ids.len() > parent_count
            && let Some(path) = fields.next()
        {
            changes.push(CommittedChange {
                commit: CommitId::new(commit),
                path: path.clone(),
                old_id: parse_id(ids[0]),
                new_id: parse_id(ids[parent_count]),
            });
        }
    }
    changes
}
