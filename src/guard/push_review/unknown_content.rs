//! Decides whether the content of a push can be known before its command runs.

use std::path::{Path, PathBuf};

use crate::git::Checkout;
use crate::git::ignore::{IgnoreMatcher, is_ignore_file};
use crate::git::outgoing::UncommittedSelection;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::{GitCall, Invocation, UNKNOWN};
use crate::util::{paths, text};

/// Release tools and git front ends whose purpose includes creating commits.
const COMMITTING_PROGRAMS: &[&str] = &[
    "bump2version",
    "bumpversion",
    "bump-my-version",
    "bumpp",
    "cargo-release",
    "commit-and-tag-version",
    "cz",
    "git-cz",
    "git-filter-repo",
    "np",
    "release-it",
    "semantic-release",
    "standard-version",
    "tbump",
    "aider",
];
const COMMITTING_SUBCOMMANDS: &[(&[&str], &[&str])] = &[
    (&["npm", "pnpm", "yarn", "bun", "lerna"], &["version"]),
    (&["cargo"], &["release"]),
    (&["mvn", "mvnw"], &["release:prepare"]),
    (&["jj"], &["commit", "new", "describe", "squash"]),
    (&["gt"], &["create", "modify"]),
];

/// A change to the work tree that precedes a `git add` or `git commit` in the same command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum PrecedingWrite {
    File(PathBuf),
    /// `program` may write any file. `script` is the outermost script that runs it.
    AnyFile {
        program: String,
        script: Option<String>,
    },
}

impl PrecedingWrite {
    /// Returns why the content is not known, if this write can change what `work` selects.
    /// The pathspecs of `work` are relative to `directory`. `push_script` contains the push.
    pub(crate) fn explain_overlap(
        &self,
        checkout: &Checkout,
        ignore: &IgnoreMatcher,
        directory: &Path,
        work: &UncommittedSelection,
        push_script: Option<&str>,
    ) -> Option<String> {
        let file = match self {
            Self::File(file) => file,
            Self::AnyFile { program, script } => {
                // Name the step that appears next to the push in the source text.
                let step = script.as_deref().filter(|name| Some(*name) != push_script);
                let writer = match step.unwrap_or(program) {
                    name if name == ">" || name.contains(UNKNOWN) => "the command".to_owned(),
                    name => format!("`{}`", text::to_single_line(name)),
                };
                return Some(format!("{writer} may write files that are then committed"));
            }
        };
        let path = paths::to_relative_path(&checkout.root, file)?;
        if is_ignore_file(file) && work.includes_untracked {
            return Some(format!("the command changes {path} before `git add`"));
        }
        let is_candidate = if work.includes_untracked {
            work.includes_ignored || ignore.find_ignored_prefix(&path, false).is_none()
        } else {
            ignore.is_tracked(&path) == Some(true)
        };
        let may_match = |pathspec: &String| {
            pathspec.starts_with(':')
                || pathspec.contains(['*', '?', '['])
                || file.starts_with(paths::resolve_path(&directory.join(pathspec)))
        };
        if !is_candidate || !work.pathspecs.iter().any(may_match) {
            return None;
        }
        let path = text::to_single_line(&path).replace(UNKNOWN, "*");
        Some(format!("the command writes {path} and then commits it"))
    }
}

/// Returns the name of the command, such as `npm version`, if `invocation` is a tool other than
/// git that creates commits.
pub(super) fn find_committing_tool(invocation: &Invocation) -> Option<String> {
    let program = invocation.program.split('@').next()?;
    let options = ParsedOptions::parse(&invocation.args, &[]);
    if options.has_any(&[
        "-h",
        "--help",
        "--version",
        "--dry-run",
        "--no-git-tag-version",
        "--no-commit",
    ]) {
        return None;
    }
    if COMMITTING_PROGRAMS.contains(&program) {
        return Some(program.to_owned());
    }
    let subcommand = options.operands.first()?;
    let is_committing = COMMITTING_SUBCOMMANDS
        .iter()
        .any(|(programs, names)| programs.contains(&program) && names.contains(subcommand));
    is_committing.then(|| format!("{program} {subcommand}"))
}

/// Returns `true` if `git` creates commits whose content is in no existing commit and not staged.
pub(super) fn creates_unknown_commits(git: &GitCall) -> bool {
    let options =
        ParsedOptions::parse(git.args, &["-m", "--message", "-P", "--prefix", "-X", "-s"]);
    if options.has_any(&["--abort", "--quit", "-h", "--help"]) {
        return false;
    }
    match git.subcommand {
        "am" | "revert" | "commit-tree" | "fast-import" | "filter-branch" | "filter-repo" => true,
        "subtree" => options
            .operands
            .first()
            .is_some_and(|action| matches!(*action, "add" | "merge" | "pull")),
        "rebase" | "cherry-pick" if options.has_any(&["--continue", "--skip"]) => true,
        "rebase" if options.has_any(&["-x", "--exec"]) => true,
        "merge" | "cherry-pick" => options.operands.iter().any(|name| name.contains(UNKNOWN)),
        _ => false,
    }
}

/// Returns `true` if `git` may put content into the index that is not in the work tree now.
pub(super) fn stages_unknown_content(git: &GitCall) -> bool {
    let options = ParsedOptions::parse(git.args, &["-b", "-B", "-s", "--source", "--orphan"]);
    match git.subcommand {
        "update-index" | "read-tree" => true,
        "apply" => options.has_any(&["--index", "--cached", "-3", "--3way"]),
        "stash" => options
            .operands
            .first()
            .is_some_and(|action| matches!(*action, "pop" | "apply" | "branch")),
        "restore" => options.has_any(&["-s", "--source"]) && options.has_any(&["-S", "--staged"]),
        "checkout" => match (options.separator_index, &options.operands[..]) {
            (Some(0), _) | (_, ["HEAD", ..]) => false,
            (_, operands) => operands.len() > 1,
        },
        _ => false,
    }
}

/// Returns `true` if `git` may write content into the work tree that is in no outgoing commit, or
/// may expose ignored files by removing a `.gitignore`.
pub(super) fn writes_unknown_content(git: &GitCall) -> bool {
    let options = ParsedOptions::parse(git.args, &["-s", "--source"]);
    match git.subcommand {
        "apply" => !options.has_any(&["--check", "--stat", "--numstat"]),
        "restore" => options.has_any(&["-s", "--source"]),
        "switch" => options.has_any(&["--orphan"]),
        "rm" if !options.has_any(&["--cached"]) => options.operands.iter().any(|pathspec| {
            matches!(*pathspec, "." | "*" | ":/") || is_ignore_file(Path::new(pathspec))
        }),
        "format-patch" | "bundle" | "merge-file" | "checkout-index" => true,
        _ => false,
    }
}
