//! The steps of a command that change what a later push in the same command sends.

use std::path::{Path, PathBuf};

use super::unknown_content::PrecedingWrite;
use crate::git::outgoing::{BRANCH_REF_PREFIX, RefChange, UncommittedSelection};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::{COMMIT_VALUE_OPTIONS, GitCall, UNKNOWN};
use crate::util::files;

const MAX_MESSAGE_BYTES: u64 = 1 << 20;

/// The subcommands that [`PrecedingSteps::apply_git_call`] accepts.
pub(super) const SUBCOMMANDS: &[&str] = &[
    "add",
    "stage",
    "commit",
    "checkout",
    "switch",
    "tag",
    "branch",
    "update-ref",
    "fetch",
    "merge",
    "cherry-pick",
    "rebase",
    "pull",
    "revert",
    "reset",
    "am",
];

/// The options that take a value.
const MERGE_VALUE_OPTIONS: &[&str] = &[
    "-m",
    "-F",
    "-s",
    "-X",
    "--message",
    "--file",
    "--strategy",
    "--strategy-option",
    "--onto",
];
const SWITCH_VALUE_OPTIONS: &[&str] = &[
    "-b",
    "-B",
    "-c",
    "-C",
    "--create",
    "--force-create",
    "--orphan",
];
const TAG_VALUE_OPTIONS: &[&str] = &[
    "-m",
    "-F",
    "-u",
    "--message",
    "--file",
    "--local-user",
    "--cleanup",
];
/// With these options, `git tag` and `git branch` create no ref.
const NON_CREATING_OPTIONS: &[&str] = &[
    "-d",
    "-D",
    "-l",
    "-v",
    "-r",
    "--delete",
    "--list",
    "--verify",
    "--contains",
    "--merged",
    "--no-merged",
    "--points-at",
    "--set-upstream-to",
    "--unset-upstream",
    "--edit-description",
];

/// The work that one `git add` or `git commit` takes from the work tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct WorkSelection {
    /// The directory that the pathspecs of `work` are relative to.
    pub directory: PathBuf,
    pub work: UncommittedSelection,
    /// The number of elements of [`PrecedingSteps::writes`] that precede this selection.
    pub write_count: usize,
}

/// What the same command does to the repository before it pushes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct PrecedingSteps {
    pub refs: Vec<RefChange>,
    /// What `git add` has staged so far.
    staged: Vec<WorkSelection>,
    /// What a commit takes from the work tree; `None` if nothing is committed.
    pub committed: Option<Vec<WorkSelection>>,
    pub writes: Vec<PrecedingWrite>,
    /// The first git command that stages content which is not in the work tree now.
    pub unknown_stager: Option<String>,
    /// Why the content of the new commits is not known, regardless of `writes`.
    pub unknown_reason: Option<String>,
    /// The whole command if it commits or tags, then the messages that it does not contain.
    pub messages: Vec<String>,
    /// The first command that changes which commit is pushed.
    pub tip_changed_by: Option<String>,
}

impl PrecedingSteps {
    /// Records that the command `name` creates commits whose content cannot be known.
    pub(crate) fn record_unknown_commits(&mut self, name: &str) {
        self.tip_changed_by.get_or_insert_with(|| name.to_owned());
        let reason = format!("`{name}` may create commits first");
        self.unknown_reason.get_or_insert(reason);
    }

    /// Applies `git`, which runs in `directory` after `writes`. `command` is the whole command.
    pub(crate) fn apply_git_call(
        &mut self,
        git: &GitCall,
        directory: &Path,
        command: &str,
        writes: &[PrecedingWrite],
    ) {
        let subcommand = git.subcommand;
        let args = git.args;
        self.writes.extend_from_slice(&writes[self.writes.len()..]);
        let select = |work| WorkSelection {
            directory: directory.to_owned(),
            work,
            write_count: writes.len(),
        };
        match subcommand {
            "add" | "stage" => {
                let args = ParsedOptions::parse(args, &[]);
                self.staged.push(select(UncommittedSelection {
                    pathspecs: list_pathspecs(&args),
                    includes_untracked: !args.has_any(&["-u", "--update"]),
                    includes_ignored: args.has_any(&["-f", "--force"]),
                }));
            }
            _ if subcommand == "commit" || subcommand == "merge" && args == ["--continue"] => {
                let args = ParsedOptions::parse(args, COMMIT_VALUE_OPTIONS);
                let committed = self.committed.get_or_insert_default();
                committed.append(&mut self.staged);
                if args.has_any(&["-a", "--all"]) || !args.operands.is_empty() {
                    committed.push(select(UncommittedSelection {
                        pathspecs: list_pathspecs(&args),
                        ..UncommittedSelection::default()
                    }));
                }
                if let Some(stager) = &self.unknown_stager {
                    let reason = format!("`{stager}` stages files that are then committed");
                    self.unknown_reason.get_or_insert(reason);
                }
                self.record_messages(&args, directory, command);
                self.tip_changed_by
                    .get_or_insert(format!("git {subcommand}"));
            }
            "checkout" | "switch" => {
                self.record_switch(&ParsedOptions::parse(args, SWITCH_VALUE_OPTIONS), directory)
            }
            "tag" => {
                self.record_messages(
                    &ParsedOptions::parse(args, TAG_VALUE_OPTIONS),
                    directory,
                    command,
                );
                self.record_ref_command(subcommand, args);
            }
            "branch" | "update-ref" => self.record_ref_command(subcommand, args),
            "fetch" => self.record_fetch(args),
            _ => self.record_merge(subcommand, args),
        }
    }

    /// Records the branches that `git fetch` with `args` updates from the local repository.
    fn record_fetch(&mut self, args: &[String]) {
        for refspec in list_local_refspecs(args) {
            if let Some((source, target)) = refspec.split_once(':') {
                let source = source.trim_start_matches('+');
                self.record_ref_update(BRANCH_REF_PREFIX, target, source, true);
            }
        }
    }

    /// Records the revisions that `subcommand`, such as `merge` or `rebase`, brings into HEAD.
    fn record_merge(&mut self, subcommand: &str, args: &[String]) {
        let revisions = match subcommand {
            "pull" => list_local_refspecs(args),
            "revert" | "am" => Vec::new(),
            _ => ParsedOptions::parse(args, MERGE_VALUE_OPTIONS).operands,
        };
        let range_ends = revisions
            .iter()
            .filter_map(|revision| revision.rsplit("..").next());
        self.refs
            .extend(range_ends.map(|revision| RefChange::Merge(revision.to_owned())));
        self.tip_changed_by
            .get_or_insert(format!("git {subcommand}"));
    }

    /// Records the text that may become the message of a commit or tag with the options `args`.
    fn record_messages(&mut self, args: &ParsedOptions, directory: &Path, command: &str) {
        if self.messages.is_empty() {
            self.messages.push(command.to_owned());
        }
        let expanded = args.get_values(&["-m", "--message"]).into_iter();
        let expanded = expanded.filter(|message| !command.contains(message));
        self.messages.extend(expanded.map(str::to_owned));
        if let Some(name) = args.get_value(&["-F", "--file"])
            && let Ok(Some(message)) = files::read_text(&directory.join(name), MAX_MESSAGE_BYTES)
        {
            self.messages.push(message);
        }
    }

    fn record_switch(&mut self, args: &ParsedOptions, directory: &Path) {
        let target = match args.operands[..] {
            [name]
                if args.separator_index.is_none()
                    && !directory.join(name).is_file()
                    && name != "." =>
            {
                Some(name)
            }
            _ => None,
        };
        let new_branch = args.get_value(SWITCH_VALUE_OPTIONS);
        if let Some(branch) = new_branch {
            self.record_ref_update(
                BRANCH_REF_PREFIX,
                branch,
                target.unwrap_or("HEAD"),
                args.has_any(&["-B", "-C", "--force-create"]),
            );
        }
        self.refs.extend(
            new_branch
                .or(target)
                .map(|branch| RefChange::Switch(format_ref_name(branch))),
        );
    }

    /// Records the ref that `git tag`, `git branch` or `git update-ref` creates or updates.
    fn record_ref_command(&mut self, subcommand: &str, args: &[String]) {
        let is_branch = subcommand == "branch";
        let args = ParsedOptions::parse(args, if is_branch { &[] } else { TAG_VALUE_OPTIONS });
        let prefix = match subcommand {
            "tag" => "refs/tags/",
            "branch" => BRANCH_REF_PREFIX,
            _ => "",
        };
        let is_forced = subcommand == "update-ref" || args.has_any(&["-f", "--force", "-M", "-C"]);
        match args.operands[..] {
            _ if args.has_any(NON_CREATING_OPTIONS) || is_branch && args.has_any(&["-u"]) => {}
            [old, new]
                if is_branch && args.has_any(&["-m", "-M", "-c", "-C", "--move", "--copy"]) =>
            {
                self.record_ref_update(prefix, new, old, is_forced)
            }
            [name] => self.record_ref_update(prefix, name, "HEAD", is_forced),
            [name, revision, ..] => self.record_ref_update(prefix, name, revision, is_forced),
            [] => {}
        }
    }

    fn record_ref_update(&mut self, prefix: &str, name: &str, revision: &str, is_forced: bool) {
        let prefix = if name.starts_with("refs/") {
            ""
        } else {
            prefix
        };
        self.refs.push(RefChange::Set {
            name: format_ref_name(&format!("{prefix}{name}")),
            revision: revision.to_owned(),
            is_forced,
        });
    }
}

/// Returns `name` with `…` for each part that the shell computes.
fn format_ref_name(name: &str) -> String {
    name.replace(UNKNOWN, "…")
}

/// Returns the refspecs that a fetch or pull takes from the local repository. A remote's commits
/// need no review.
fn list_local_refspecs(args: &[String]) -> Vec<&str> {
    match &ParsedOptions::parse(args, MERGE_VALUE_OPTIONS).operands[..] {
        [".", refspecs @ ..] => refspecs.to_vec(),
        _ => Vec::new(),
    }
}

/// Returns the pathspecs in `args`, or the whole work tree if there is none or one is unknown.
fn list_pathspecs(args: &ParsedOptions) -> Vec<String> {
    if args.operands.is_empty()
        || args
            .operands
            .iter()
            .any(|operand| operand.contains(UNKNOWN))
    {
        return vec![":/".to_owned()];
    }
    args.operands
        .iter()
        .map(|operand| (*operand).to_owned())
        .collect()
}
