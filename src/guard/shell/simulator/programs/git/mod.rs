//! Simulates git. Commands that move to another commit (switch, merge, pull) are left to change
//! detection, which does not count the changes of a commit as violations.

mod bulk_operations;
mod clean;
mod removal;
mod repository;
mod worktree;

pub(in crate::guard::shell) use bulk_operations::predict_status;
pub(crate) use bulk_operations::{BulkAction, BulkOperation};

use super::{patch, start_from_words};
use crate::git::Checkout;
use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{CURRENT_BRANCH, GitCall, Invocation, LazyContent};
use crate::project::config::hazards::HazardKind;
use repository::Repository;

const READ_ONLY_SUBCOMMANDS: &[&str] = &[
    "status",
    "log",
    "diff",
    "show",
    "blame",
    "annotate",
    "grep",
    "ls-files",
    "ls-tree",
    "cat-file",
    "rev-parse",
    "rev-list",
    "describe",
    "shortlog",
    "merge-base",
    "name-rev",
    "for-each-ref",
    "show-ref",
    "check-ignore",
    "diff-tree",
    "count-objects",
    "whatchanged",
    "version",
];

pub(super) fn simulate_git(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let Some(git) = call.parse_git_call() else {
        return SimulatedOutcome::default();
    };
    if !is_read_only_call(&git) {
        shell.mark_possible_write();
    }
    if git
        .args
        .first()
        .is_some_and(|arg| arg == "--help" || arg == "-h")
    {
        return SimulatedOutcome::default();
    }
    shell.run_in_subshell(|shell| {
        shell.state.directory.clone_from(&git.directory);
        if let Some(alias) = find_inline_alias(&git) {
            return match alias.strip_prefix('!') {
                Some(script) => shell.run_script_text(script),
                None => {
                    let words = ["git"].into_iter().chain(alias.split_whitespace());
                    start_from_words(
                        shell,
                        &words
                            .chain(git.args.iter().map(|argument| &**argument))
                            .collect::<Vec<_>>(),
                    )
                }
            };
        }
        match git.subcommand {
            "push" => check_force_push(shell, git.args),
            "grep" => return simulate_git_grep(shell, git.args),
            "apply" => patch::simulate_git_apply(shell, git.args),
            "diff" | "show" | "log" | "archive" => {
                let names: &[&str] = if git.subcommand == "archive" {
                    &["-o", "--output"]
                } else {
                    &["--output"]
                };
                let file = ParsedOptions::parse(git.args, names).get_value(names);
                if let Some(file) = file {
                    shell.overwrite_file(file);
                }
            }
            "mv" if !ParsedOptions::parse(git.args, &[]).has_any(&["-n", "--dry-run"]) => {
                let operands = ParsedOptions::parse(git.args, &[]).operands;
                start_from_words(shell, &[&["mv", "--"], &operands[..]].concat());
            }
            _ if !shell.is_tracing => worktree::simulate_worktree_change(shell, &git),
            _ if prints_current_branch(&git) => {
                return SimulatedOutcome::from_output(get_current_branch(shell, &git));
            }
            _ => {}
        }
        SimulatedOutcome::from_output(predict_output(shell, &git))
    })
}

/// Returns `true` if `git stash` with `options` creates a stash.
fn is_stash_push(options: &ParsedOptions) -> bool {
    options.separator_index == Some(0) || matches!(options.operands[..], [] | ["push" | "save", ..])
}

fn is_read_only_call(git: &GitCall) -> bool {
    let first = git.args.first().map_or("", String::as_str);
    let options = ParsedOptions::parse(git.args, &[]);
    let is_listing = |flags: &[&str]| options.operands.is_empty() && options.has_only(flags);
    let is_read_only = match git.subcommand {
        "branch" => is_listing(&["-a", "-r", "-v", "--all", "--list", "--show-current"]),
        "tag" | "remote" => is_listing(&["-l", "--list", "-v"]),
        "stash" | "worktree" => matches!(first, "list" | "show"),
        "config" => matches!(
            first,
            "--get" | "--get-all" | "--list" | "-l" | "get" | "list"
        ),
        "reflog" => first != "expire" && first != "delete",
        other => READ_ONLY_SUBCOMMANDS.contains(&other),
    };
    let is_configured = git
        .options
        .iter()
        .any(|option| option == "-c" || option.starts_with("--exec-path"));
    is_read_only
        && !is_configured
        && !options.has_any(&["--output", "--ext-diff", "-O", "--open-files-in-pager"])
}

/// Returns the `value` of `git -c alias.name=value name`.
fn find_inline_alias<'a>(git: &GitCall<'a>) -> Option<&'a str> {
    let parse_alias_value = |option: &'a String| {
        option
            .strip_prefix("alias.")?
            .strip_prefix(git.subcommand)?
            .strip_prefix('=')
    };
    git.options.iter().find_map(parse_alias_value)
}

fn check_force_push(shell: &mut ShellSimulator, args: &[String]) {
    let options = ParsedOptions::parse(args, &["-o", "--push-option", "--repo", "--receive-pack"]);
    let has_plus = options
        .operands
        .iter()
        .any(|refspec| refspec.starts_with('+'));
    // Both `--force` and a `+` refspec also disable the check of `--force-with-lease`.
    if (has_plus || options.has_any(&["-f", "--force", "--mirror"]))
        && !options.has_any(&["-n", "--dry-run"])
    {
        let description = "force-pushes without a lease, which can drop other people's commits \
            (--force-with-lease would not)";
        shell.record_hazard(HazardKind::ForcePush, description);
    }
}

/// Simulates `git grep` as `grep -r`, which approximates the files that it lists.
fn simulate_git_grep(shell: &mut ShellSimulator, args: &[String]) -> SimulatedOutcome {
    let separator_index = args.iter().position(|arg| arg == "--");
    let (search, pathspecs) = args.split_at(separator_index.unwrap_or(args.len()));
    let to_grep_argument = |path: &String| {
        if path.starts_with('*') {
            format!("--include={path}")
        } else {
            path.clone()
        }
    };
    let paths: Vec<_> = pathspecs.iter().skip(1).map(to_grep_argument).collect();
    let argv = [&["grep".to_owned(), "-r".to_owned()], search, &paths].concat();
    if pathspecs.iter().any(|path| path.starts_with(':')) {
        return SimulatedOutcome::default();
    }
    super::start_program(shell, &argv, &[])
}

fn prints_current_branch(git: &GitCall) -> bool {
    matches!(
        (git.subcommand, git.args.join(" ").as_str()),
        ("branch", "--show-current")
            | ("rev-parse", "--abbrev-ref HEAD")
            | ("symbolic-ref", "--short HEAD")
    )
}

/// Returns the name of the current branch, or [`CURRENT_BRANCH`] if the command has changed it.
fn get_current_branch(shell: &ShellSimulator, git: &GitCall) -> LazyContent {
    let mut previous_calls = shell
        .invocations
        .iter()
        .filter_map(Invocation::parse_git_call);
    if previous_calls.any(|call| matches!(call.subcommand, "switch" | "checkout")) {
        return LazyContent::from_text(CURRENT_BRANCH);
    }
    let directory = git.directory.clone();
    let budget = std::rc::Rc::clone(&shell.budget);
    LazyContent::derive_from(&shell.budget, Vec::new(), move |_| {
        if !budget.try_consume(AnalysisLimit::GitQueries, 1) {
            return None;
        }
        let branch = Checkout::find_containing(&directory?)?.get_current_branch();
        Some(branch.unwrap_or_else(|| CURRENT_BRANCH.to_owned()) + "\n")
    })
}

/// Returns the output of `git` if it lists files, and unknown content otherwise.
fn predict_output(shell: &ShellSimulator, git: &GitCall) -> LazyContent {
    if !matches!(git.subcommand, "ls-files" | "diff" | "show" | "rev-parse") {
        return LazyContent::new_unknown();
    }
    let Some(directory) = git.directory.clone() else {
        return LazyContent::new_unknown();
    };
    let subcommand = git.subcommand.to_owned();
    let args = git.args.to_vec();
    let budget = std::rc::Rc::clone(&shell.budget);
    LazyContent::derive_from(&shell.budget, Vec::new(), move |_| {
        let repository = Repository::from_directory(&directory, &budget)?;
        let options = ParsedOptions::parse(&args, &[]);
        let paths = match subcommand.as_str() {
            "rev-parse" => {
                return (args == ["--show-toplevel"]).then(|| repository.format_toplevel());
            }
            "ls-files" if options.has_only(&["-z"]) => {
                let pathspecs = if options.operands.is_empty() {
                    &["."][..]
                } else {
                    &options.operands
                };
                let files = repository.select_files(repository.list_tracked_files()?, pathspecs)?;
                files
                    .iter()
                    .map(|path| repository.to_display_path(path))
                    .collect()
            }
            "diff" | "show"
                if options.has_only(&["-z", "-R", "--name-only", "--binary", "--no-color"]) =>
            {
                repository.list_diff_files(&options, subcommand == "show")?
            }
            _ => return None,
        };
        let terminator = if options.has_any(&["-z"]) { "\0" } else { "\n" };
        let is_patch = subcommand != "ls-files" && !options.has_any(&["--name-only"]);
        let format_entry = |path: &String| {
            if is_patch {
                patch::format_diff_header(path)
            } else {
                format!("{path}{terminator}")
            }
        };
        Some(paths.iter().map(format_entry).collect())
    })
}
