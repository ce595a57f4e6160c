//! Evaluates a call of the `vibe-hooks` CLI.
//!
//! Arguments are parsed by the CLI's own command tree, so the guard and the CLI cannot disagree
//! about which command runs. A test requires every command of that tree to be in [`COMMANDS`].

use std::path::PathBuf;

use clap::{ArgMatches, Command};

use crate::claude::hook_registration;
use crate::guard::shell::{Invocation, UNKNOWN};

/// Builds the CLI's command tree. It is passed in because `cli` depends on `hooks`.
pub(crate) type CommandTree = fn() -> Command;

/// The rule files that a privileged command rewrites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RuleFiles {
    None,
    Phase,
    Config,
    ClientSettings,
}

/// The guard's classification of a call of the CLI.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum CommandClass {
    ReadOnly,
    Ordinary,
    /// `scope restore` with these path arguments.
    Restore(Vec<PathBuf>),
    /// Only the user may run it. `description` names the command and its effect.
    Privileged {
        description: String,
        rule_files: RuleFiles,
    },
}

#[derive(Clone, Copy)]
enum CommandPolicy {
    ReadOnly,
    Ordinary,
    Restore,
    Privileged(PrivilegeCondition, &'static str, RuleFiles),
}

/// Selects the calls of a command that are privileged. Strings are clap's argument ids.
#[derive(Clone, Copy)]
enum PrivilegeCondition {
    Always,
    With(&'static str),
    Without(&'static str),
    /// The argument has this value, in any letter case.
    Equals(&'static str, &'static str),
}

/// The policy of each command. An entry also applies to the subcommands that have no entry.
#[rustfmt::skip]
const COMMANDS: &[(&str, CommandPolicy)] = {
    use PrivilegeCondition::{Always, Equals, With, Without};
    use CommandPolicy::{Ordinary, Privileged, ReadOnly, Restore};
    use RuleFiles::{ClientSettings, Config, None, Phase};
    const COMMITS_SESSIONS: CommandPolicy =
        Privileged(With("commit_sessions"), "commits transcripts on the user's behalf", Config);
    const TRUSTS_DIRECTORY: CommandPolicy =
        Privileged(With("trust_folder"), "trusts a folder on the user's behalf", None);
    &[
        ("board", Ordinary),
        ("completions", ReadOnly),
        ("config", ReadOnly),
        ("config set", Privileged(Always, "changes the settings of the hooks", Config)),
        ("config unset", Privileged(Always, "changes the settings of the hooks", Config)),
        ("doctor", ReadOnly),
        ("export", Ordinary),
        ("import", Ordinary),
        ("init", Ordinary),
        ("install", Ordinary),
        ("intake", Ordinary),
        ("log", ReadOnly),
        ("mcp", Ordinary),
        ("new", COMMITS_SESSIONS),
        ("new", TRUSTS_DIRECTORY),
        ("note", Ordinary),
        ("pause", Privileged(Always, "switches the hooks off", None)),
        ("phase", Ordinary),
        ("phase next", Privileged(Always, "replaces the phase and its locks", Phase)),
        ("phase show", ReadOnly),
        ("plan", Ordinary),
        ("plan approve", Privileged(Always, "approves a plan or design on the user's behalf", None)),
        ("projects", Ordinary),
        ("projects forget", Privileged(Always, "deletes the saved sessions and trust of a project", None)),
        ("projects relink", Privileged(Always, "gives this project another one's trust and sessions", None)),
        ("projects unadopt", Privileged(Always, "drops the last known rules", None)),
        ("replay", ReadOnly),
        ("replicate", COMMITS_SESSIONS),
        ("replicate", TRUSTS_DIRECTORY),
        ("resume", Ordinary),
        ("retro", Ordinary),
        ("review", Ordinary),
        ("run", Ordinary),
        ("scope", ReadOnly),
        ("scope accept", Privileged(Always, "keeps a change to a locked file", None)),
        ("scope allow", Privileged(Without("revoke"), "lifts a lock", None)),
        ("scope restore", Restore),
        ("search", Ordinary),
        ("sessions", Ordinary),
        ("sessions forget", Privileged(Always, "deletes saved sessions", None)),
        ("sessions push", Privileged(Always, "sends transcripts to a remote", None)),
        ("skills", Ordinary),
        ("split", Ordinary),
        ("split claim", Privileged(Always, "lets a child change more files", None)),
        ("split close", Privileged(Always, "ends a split and the claims of its children", None)),
        ("split reunify", Privileged(With("accept"), "merges despite a conflict", None)),
        ("status", ReadOnly),
        ("statusline", Ordinary),
        ("task", Ordinary),
        ("task resolve", Privileged(Equals("event", "consent"), "lets a replication run foreign code", None)),
        ("trust", Privileged(With("revoke"), "stops the checks from running", None)),
        ("trust", Privileged(Without("list"), "lets the repository run commands", None)),
        ("undo", Ordinary),
        ("uninstall", Privileged(Always, "removes the hooks", ClientSettings)),
        ("usage", Ordinary),
        ("work", Ordinary),
        ("work approve", Privileged(Always, "approves work on the user's behalf", None)),
        ("work clean", Privileged(Always, "deletes worktrees with their ignored files", None)),
    ]
};

/// Classifies each call of the CLI among `invocations`. The tree is built only if there is one.
pub(super) fn classify_invocations(
    invocations: &[Invocation],
    build_tree: CommandTree,
) -> Vec<(&Invocation, CommandClass)> {
    let mut tree = None;
    invocations
        .iter()
        .filter(|invocation| invocation.program == hook_registration::CLI_NAME)
        .map(|invocation| {
            let tree = tree.get_or_insert_with(build_tree);
            (
                invocation,
                classify_arguments(tree, build_tree, &invocation.args),
            )
        })
        .collect()
}

fn classify_arguments(
    tree: &mut Command,
    build_tree: CommandTree,
    arguments: &[String],
) -> CommandClass {
    let argv =
        || std::iter::once(hook_registration::CLI_NAME).chain(arguments.iter().map(String::as_str));
    match tree.try_get_matches_from_mut(argv()) {
        Ok(matches) => classify_matches(&matches),
        Err(error) if error.use_stderr() && argv().any(|word| word.contains(UNKNOWN)) => {
            // A tree that has already parsed arguments no longer propagates a setting to its
            // subcommands.
            let partial = build_tree()
                .ignore_errors(true)
                .try_get_matches_from(argv());
            classify_incomplete(&get_subcommand(&partial.unwrap_or_default()).0)
        }
        // The CLI prints its help or a usage error.
        Err(_) => CommandClass::ReadOnly,
    }
}

fn classify_matches(matches: &ArgMatches) -> CommandClass {
    let (name, arguments) = get_subcommand(matches);
    if is_on_command_line(arguments, "dry_run") {
        return CommandClass::Ordinary;
    }
    let applies = |policy: &CommandPolicy| match policy {
        CommandPolicy::Privileged(condition, ..) => condition.is_met(arguments),
        _ => true,
    };
    match find_policies(&name).find(applies) {
        Some(CommandPolicy::Privileged(condition, effect, rule_files)) => {
            CommandClass::Privileged {
                description: format!("`vibe-hooks {name}{}` {effect}", condition.format_suffix()),
                rule_files,
            }
        }
        Some(CommandPolicy::Restore) if !is_on_command_line(arguments, "list") => {
            let paths = arguments.get_raw("paths").into_iter().flatten();
            CommandClass::Restore(paths.map(PathBuf::from).collect())
        }
        Some(CommandPolicy::ReadOnly | CommandPolicy::Restore) => CommandClass::ReadOnly,
        Some(CommandPolicy::Ordinary) | None => CommandClass::Ordinary,
    }
}

/// Classifies a call that parses only up to the command `name`, because the shell computes the
/// next argument.
fn classify_incomplete(name: &str) -> CommandClass {
    let may_be_privileged = COMMANDS.iter().any(|(command, policy)| {
        matches!(policy, CommandPolicy::Privileged(..)) && is_within(command, name)
    });
    if !may_be_privileged {
        return CommandClass::Ordinary;
    }
    let command = format!("vibe-hooks {name}");
    CommandClass::Privileged {
        description: format!(
            "`{}` has computed arguments, which may select a command that loosens the rules",
            command.trim_end()
        ),
        rule_files: RuleFiles::None,
    }
}

/// Returns the full name of the innermost subcommand, such as `scope allow`, and its arguments.
fn get_subcommand(mut matches: &ArgMatches) -> (String, &ArgMatches) {
    let mut names = Vec::new();
    while let Some((name, arguments)) = matches.subcommand() {
        names.push(name);
        matches = arguments;
    }
    (names.join(" "), matches)
}

/// Returns the policies of the command `name`, or else those of its nearest parent in the table.
fn find_policies(name: &str) -> impl Iterator<Item = CommandPolicy> {
    let nearest = COMMANDS
        .iter()
        .map(|(command, _)| *command)
        .filter(|command| is_within(name, command))
        .max_by_key(|command| command.len());
    COMMANDS
        .iter()
        .filter(move |(command, _)| Some(*command) == nearest)
        .map(|(_, policy)| *policy)
}

/// Returns `true` if `command` is `parent` or one of its subcommands. The empty name is the root.
fn is_within(command: &str, parent: &str) -> bool {
    let mut words = command.split(' ');
    parent
        .split_whitespace()
        .all(|word| words.next() == Some(word))
}

fn is_on_command_line(arguments: &ArgMatches, id: &str) -> bool {
    arguments.try_contains_id(id).unwrap_or(false)
        && arguments.value_source(id) == Some(clap::parser::ValueSource::CommandLine)
}

impl PrivilegeCondition {
    fn is_met(self, arguments: &ArgMatches) -> bool {
        match self {
            Self::Always => true,
            Self::With(id) => is_on_command_line(arguments, id),
            Self::Without(id) => !is_on_command_line(arguments, id),
            Self::Equals(id, expected) => {
                let mut values = arguments.try_get_raw(id).into_iter().flatten().flatten();
                values.any(|value| {
                    let value = value.to_string_lossy();
                    value.trim().eq_ignore_ascii_case(expected) || value.contains(UNKNOWN)
                })
            }
        }
    }

    /// Returns the option or value that makes the command privileged, for a message.
    fn format_suffix(self) -> String {
        match self {
            Self::With(id) => format!(" --{}", id.replace('_', "-")),
            Self::Equals(_, value) => format!(" {value}"),
            Self::Always | Self::Without(_) => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::build_command_tree;

    #[test]
    fn defines_policy_for_every_command() {
        for command in build_command_tree().get_subcommands() {
            let name = command.get_name();
            assert!(find_policies(name).next().is_some(), "{name}");
        }
    }

    #[test]
    fn references_existing_command_and_argument_in_every_policy() {
        let tree = build_command_tree();
        for (name, policy) in COMMANDS {
            let mut words = name.split(' ');
            let command = words.try_fold(&tree, |parent, word| parent.find_subcommand(word));
            let command = command.unwrap_or_else(|| panic!("no command {name}"));
            if let CommandPolicy::Privileged(
                PrivilegeCondition::With(id)
                | PrivilegeCondition::Without(id)
                | PrivilegeCondition::Equals(id, _),
                ..,
            ) = policy
            {
                let mut arguments = command.get_arguments();
                assert!(arguments.any(|arg| arg.get_id() == id), "{name} {id}");
            }
        }
    }
}
