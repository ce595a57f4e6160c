//! A program invocation, after wrappers, nested shells and expansions have been resolved.

use std::path::PathBuf;

use super::UNKNOWN;

/// The options of `git commit` that take a value.
pub(crate) const COMMIT_VALUE_OPTIONS: &[&str] = &[
    "-m",
    "-F",
    "-C",
    "-c",
    "-t",
    "-u?",
    "-S?",
    "--message",
    "--file",
    "--author",
    "--date",
    "--reuse-message",
    "--reedit-message",
    "--fixup",
    "--squash",
    "--template",
    "--cleanup",
    "--trailer",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Invocation {
    /// The program's name, without its directory or `.exe`.
    pub program: String,
    /// A part that is only known at run time is [`UNKNOWN`].
    pub args: Vec<String>,
    /// The working directory, or `None` after a `cd` that cannot be resolved.
    pub directory: Option<PathBuf>,
    /// The variables that are set for this one program, as in `A=1 make` or `env A=1 make`.
    pub env: Vec<(String, String)>,
}

/// An invocation of git, split into global options, subcommand and arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitCall<'a> {
    /// Where git looks for its repository, after `-C`, `--work-tree` and `--git-dir`.
    pub directory: Option<PathBuf>,
    /// The options before the subcommand, such as `-c a.b=c`.
    pub options: &'a [String],
    pub subcommand: &'a str,
    pub args: &'a [String],
}

impl Invocation {
    /// Returns `None` unless the program is git and has a subcommand.
    pub fn parse_git_call(&self) -> Option<GitCall<'_>> {
        const VALUE_OPTIONS: [&str; 7] = [
            "-C",
            "-c",
            "--git-dir",
            "--work-tree",
            "--namespace",
            "--config-env",
            "--attr-source",
        ];
        if self.program != "git" {
            return None;
        }
        let mut directory = self.directory.clone();
        let mut git_dir = self.get_variable("GIT_DIR");
        let mut work_tree = self.get_variable("GIT_WORK_TREE");
        let mut index = 0;
        while let Some(option) = self.args.get(index).filter(|arg| arg.starts_with('-')) {
            let (name, value) = if VALUE_OPTIONS.contains(&option.as_str()) {
                index += 1;
                (option.as_str(), self.args.get(index)?.as_str())
            } else {
                option.split_once('=').unwrap_or((option, ""))
            };
            match name {
                "-C" => directory = resolve_directory(directory, value),
                "--git-dir" => git_dir = Some(value),
                "--work-tree" => work_tree = Some(value),
                _ => {}
            }
            index += 1;
        }
        let git_dir_parent = git_dir.map(|path| {
            path.trim_end_matches('/')
                .strip_suffix(".git")
                .unwrap_or(path)
        });
        Some(GitCall {
            subcommand: self.args.get(index)?,
            directory: work_tree
                .or(git_dir_parent)
                .into_iter()
                .fold(directory, resolve_directory),
            options: &self.args[..index],
            args: &self.args[index + 1..],
        })
    }

    /// Returns `true` if an argument equals one of `words`.
    pub(super) fn has_any_argument(&self, words: &[&str]) -> bool {
        self.args
            .iter()
            .any(|argument| words.contains(&argument.as_str()))
    }

    pub(super) fn get_variable(&self, name: &str) -> Option<&str> {
        let assignment = self
            .env
            .iter()
            .rfind(|(assigned_name, _)| assigned_name == name);
        assignment.map(|(_, value)| value.as_str())
    }
}

fn resolve_directory(base_directory: Option<PathBuf>, directory: &str) -> Option<PathBuf> {
    let resolved_path: PathBuf = base_directory
        .unwrap_or_default()
        .join(directory)
        .components()
        .collect();
    (resolved_path.is_absolute() && !directory.contains(UNKNOWN)).then_some(resolved_path)
}
