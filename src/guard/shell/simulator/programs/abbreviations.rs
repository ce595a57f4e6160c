//! Long options that are abbreviated to a unique prefix, as GNU programs and git allow.

use crate::guard::shell::Invocation;

/// Returns the long options of `program` that affect the analysis, and those that share a prefix
/// with one of them.
fn get_long_options(program: &str, subcommand: &str) -> &'static [&'static str] {
    match (program, subcommand) {
        ("sed" | "gsed", _) => &[
            "--in-place",
            "--expression",
            "--file",
            "--follow-symlinks",
            "--quiet",
            "--silent",
            "--separate",
            "--regexp-extended",
            "--null-data",
        ],
        ("rm" | "chmod" | "chown" | "chgrp", _) => &["--recursive", "--reference", "--force"],
        ("cp" | "mv" | "ln" | "install", _) => &[
            "--recursive",
            "--archive",
            "--force",
            "--no-clobber",
            "--no-target-directory",
            "--target-directory",
            "--symbolic",
            "--suffix",
        ],
        ("tee" | "sort" | "shuf" | "iconv", _) => &["--append", "--output"],
        ("tar", _) => &[
            "--extract",
            "--create",
            "--file",
            "--directory",
            "--strip-components",
            "--remove-files",
        ],
        ("git", "reset") => &["--hard", "--soft", "--mixed", "--merge", "--keep"],
        ("git", "clean") => &["--force", "--dry-run", "--exclude"],
        ("git", "checkout" | "switch" | "restore") => &[
            "--force",
            "--force-create",
            "--discard-changes",
            "--detach",
            "--source",
            "--staged",
            "--worktree",
            "--patch",
        ],
        ("git", "push") => &[
            "--force",
            "--force-with-lease",
            "--force-if-includes",
            "--follow-tags",
            "--mirror",
            "--all",
            "--tags",
            "--delete",
            "--dry-run",
        ],
        ("git", "add" | "commit") => &[
            "--all",
            "--allow-empty",
            "--amend",
            "--force",
            "--file",
            "--update",
        ],
        _ => &[],
    }
}

/// Replaces each abbreviated long option of `invocation`, such as `--in-pl`, with its full name.
pub(super) fn expand_abbreviations(invocation: &mut Invocation) {
    let subcommand = invocation.parse_git_call().map_or("", |git| git.subcommand);
    let long_options = get_long_options(&invocation.program, subcommand);
    let arguments = invocation.args.iter_mut();
    for argument in arguments.take_while(|argument| *argument != "--") {
        let name = argument.split('=').next().unwrap_or_default();
        if !name.starts_with("--") {
            continue;
        }
        let mut matches = long_options
            .iter()
            .filter(|option| option.starts_with(name));
        if let Some(option) = matches.next()
            && matches.next().is_none()
        {
            argument.replace_range(..name.len(), option);
        }
    }
}
