//! Tests that every command and flag mentioned in the skills, the docs or the source code exists.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clap::{Arg, Command};
use pulldown_cmark::{Event, Tag, TagEnd};
use regex::Regex;
use vibe_hooks::cli;
use vibe_hooks::util::markdown;

/// Flags of the hooks, git, gh and Claude Code that a page mentions without their program.
const EXTERNAL_FLAGS: &str = "--vibe-hooks --mirror --delete --head --resume --no-verify";
/// The page that documents the command lines of other programs.
const EXTERNAL_COMMANDS_PAGE: &str = "shell.md";

#[test]
fn references_only_existing_commands_and_flags_in_skills_and_docs() {
    let tree = build_command_tree();
    let mut errors = Vec::new();
    let pages = find_files(
        &["README.md", "CHANGELOG.md", "docs", "skills", "src"],
        "md",
    );
    assert!(pages.len() > 40);
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let page_errors = validate_page(&tree, &text, page.ends_with(EXTERNAL_COMMANDS_PAGE));
        errors.extend(
            page_errors
                .iter()
                .map(|error| format!("{}: {error}", page.display())),
        );
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
fn references_only_existing_commands_and_flags_in_messages() {
    let tree = build_command_tree();
    let mut errors = Vec::new();
    let line_continuation = Regex::new(r"\\\n *|\n *//[/!]?").unwrap();
    let quoted_command = Regex::new("`(vibe-hooks [^`\n]*)`").unwrap();
    for file in find_files(&["src"], "rs") {
        let source = fs::read_to_string(&file).unwrap();
        for captures in quoted_command.captures_iter(&line_continuation.replace_all(&source, "")) {
            let line_errors = validate_shell_line(&tree, &captures[1].replace("\\\"", "\""));
            errors.extend(
                line_errors
                    .iter()
                    .map(|error| format!("{}: {error}", file.display())),
            );
        }
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
fn distinguishes_valid_from_invalid_command_references() {
    for (page, is_valid) in [
        ("`vibe-hooks task add \"a --b\" --json | jq --raw`", true),
        ("`vibe-hooks new NAME -- --model opus`", true),
        (
            "`task add|list`, `git log --stat` and task's `--depends-on ID`",
            true,
        ),
        ("`vibe-hooks tusk`", false),
        ("`vibe-hooks task finish ID`", false),
        ("`task add|finish`", false),
        ("`vibe-hooks task next -z 3`", false),
        ("`intake --full`", false),
        ("Run intake with `--depends-on`.", false),
        (
            "```sh\ncd x && vibe-hooks init \\\n  [--again] # no\n```",
            false,
        ),
    ] {
        assert_eq!(
            validate_page(&build_command_tree(), page, false).is_empty(),
            is_valid,
            "{page}"
        );
    }
}

fn build_command_tree() -> Command {
    let mut tree = cli::build_command_tree();
    tree.build();
    tree
}

fn find_files(search_paths: &[&str], extension: &str) -> Vec<PathBuf> {
    let repository_root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = search_paths
        .iter()
        .flat_map(|path| walkdir::WalkDir::new(repository_root.join(path)));
    let paths = entries.flatten().map(|entry| entry.into_path());
    paths
        .filter(|path| path.extension().is_some_and(|actual| actual == extension))
        .collect()
}

/// Returns an error for each unknown command or flag in `page`. In prose, a command may omit
/// `vibe-hooks`, and a flag may omit its command. Such a flag must belong to a command that the
/// page mentions.
fn validate_page(tree: &Command, page: &str, is_external_commands_page: bool) -> Vec<String> {
    let words: BTreeSet<_> = markdown::split_lowercase_words(page).into_iter().collect();
    let is_known = |flag: &str| {
        let mut mentioned_commands = tree
            .get_subcommands()
            .filter(|command| words.contains(command.get_name()));
        EXTERNAL_FLAGS
            .split(' ')
            .any(|external_flag| external_flag == flag)
            || mentioned_commands.any(|command| has_flag_in_subtree(command, flag))
    };
    let mut errors = Vec::new();
    let mut block = None::<String>;
    for event in markdown::create_parser(page) {
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(_)), _) => block = Some(String::new()),
            (Event::Text(text), Some(block)) => block.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => {
                let script = block.take().unwrap().replace("\\\n", " ");
                errors.extend(
                    script
                        .lines()
                        .flat_map(|line| validate_shell_line(tree, line)),
                );
            }
            (Event::Code(code), _) => {
                let words = split_words(&code);
                let first = words.first().map_or("", String::as_str);
                if is_external_commands_page || code.contains("vibe-hooks ") {
                    errors.extend(validate_shell_line(tree, &code));
                } else if tree.find_subcommand(first).is_some() {
                    errors.extend(find_argument_error(tree, &words));
                } else if first.starts_with("--") {
                    let unknown_flags = words
                        .iter()
                        .flat_map(|word| extract_flags(word))
                        .filter(|flag| !is_known(flag));
                    errors.extend(unknown_flags.map(|flag| format!("no command here has {flag}")));
                }
            }
            _ => {}
        }
    }
    errors
}

/// Validates each `vibe-hooks` invocation in the shell line `line`, and returns the errors.
fn validate_shell_line(tree: &Command, line: &str) -> Vec<String> {
    let words = split_words(line);
    let commands = words.split(|word| ["|", "&&", "||", ";", "$", "run:"].contains(&word.as_str()));
    let invocations = commands.filter_map(|command| {
        let program_index = command.iter().position(|word| !word.contains('='))?;
        (command[program_index] == "vibe-hooks").then(|| &command[program_index + 1..])
    });
    invocations
        .filter_map(|arguments| find_argument_error(tree, arguments))
        .collect()
}

fn find_argument_error(command: &Command, words: &[String]) -> Option<String> {
    let (word, rest) = words.split_first().filter(|(word, _)| *word != "--")?;
    let name = command.get_bin_name().unwrap_or("vibe-hooks");
    let mut takes_value = false;
    for flag in extract_flags(word) {
        match find_option(command, flag) {
            Some(argument) => {
                takes_value = argument.get_action().takes_values() && !word.contains('=')
            }
            None => return Some(format!("`{name}` has no {flag}")),
        }
    }
    if takes_value && extract_flags(rest.first()?).next().is_none() {
        return find_argument_error(command, &rest[1..]);
    }
    if !command.has_subcommands() || word.starts_with('-') {
        return find_argument_error(command, rest);
    }
    let has_operands = command.get_positionals().next().is_some();
    word.split('|')
        .find_map(|word| match command.find_subcommand(word) {
            Some(subcommand) => find_argument_error(subcommand, rest),
            None if has_operands || word.starts_with('[') => find_argument_error(command, rest),
            // A word that does not start with a lowercase letter is a placeholder.
            None if !word.starts_with(char::is_lowercase) => None,
            None => Some(format!("`{name}` has no command {word}")),
        })
}

fn split_words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

/// Returns the flags in `word`, which may look like `[--user|--project]` or `--week=last`.
fn extract_flags(word: &str) -> impl Iterator<Item = &str> {
    let parts = word.split(['=', '{']).next().unwrap_or(word).split('|');
    parts
        .map(|part| part.trim_matches(['[', ']', ',', ';']))
        .filter(|part| {
            part.starts_with('-')
                && part
                    .trim_start_matches('-')
                    .starts_with(char::is_alphabetic)
        })
}

fn find_option<'a>(command: &'a Command, flag: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|argument| {
        let long_names = argument
            .get_long()
            .into_iter()
            .chain(argument.get_all_aliases().unwrap_or_default());
        let short_flag = argument.get_short().map(|letter| format!("-{letter}"));
        long_names
            .map(|name| format!("--{name}"))
            .chain(short_flag)
            .any(|candidate| candidate == flag)
    })
}

fn has_flag_in_subtree(command: &Command, flag: &str) -> bool {
    find_option(command, flag).is_some()
        || command
            .get_subcommands()
            .any(|subcommand| has_flag_in_subtree(subcommand, flag))
}
