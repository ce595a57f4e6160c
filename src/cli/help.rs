//! The top-level help, with the commands in groups. clap can only list them in one block.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use super::Cli;

const GROUPS: [(&str, &[&str]); 7] = [
    (
        "Start here",
        &["install", "init", "status", "task", "board", "usage"],
    ),
    (
        "Scope and gates",
        &["scope", "phase", "review", "trust", "pause", "resume"],
    ),
    (
        "Memory",
        &["note", "search", "sessions", "undo", "import", "export"],
    ),
    ("Several agents", &["split", "work", "run"]),
    (
        "New projects and planning",
        &["new", "intake", "replicate", "plan", "retro", "skills"],
    ),
    (
        "Upkeep",
        &[
            "doctor",
            "log",
            "replay",
            "config",
            "projects",
            "completions",
            "uninstall",
        ],
    ),
    ("Started by Claude Code", &["statusline", "mcp"]),
];

/// Builds the command-line definition, with its help laid out by [`GROUPS`].
pub(super) fn build_grouped_command() -> Command {
    let command = Cli::command();
    let styles = command.get_styles();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let mut page = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (heading, names) in GROUPS {
        let _ = writeln!(page, "\n{header}{heading}:{header:#}");
        for name in names {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            let about = about.expect("each command in a group exists and has a summary");
            let _ = writeln!(page, "  {literal}{name:<12}{literal:#} {about}");
        }
    }
    let _ = write!(
        page,
        "\n{header}Options:{header:#}\n{{options}}\n\n\
         `vibe-hooks COMMAND --help` describes a command."
    );
    command.help_template(page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_every_command_in_exactly_one_group() {
        let command = build_grouped_command();
        let visible = command
            .get_subcommands()
            .filter(|subcommand| !subcommand.is_hide_set());
        let mut commands: Vec<_> = visible.map(Command::get_name).collect();
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        commands.sort();
        grouped.sort();
        assert_eq!(commands, grouped);
        command.debug_assert();
    }
}
