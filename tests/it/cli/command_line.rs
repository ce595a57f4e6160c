//! Tests behavior that is common to the whole command line.

use crate::support::{ProcessOutput, Sandbox};

#[test]
fn lists_common_commands_first_and_fits_help_in_80_columns() {
    let output = Sandbox::create_empty().run_cli(["--help"]);
    let first_section = output.expect_success().split("\n\n").nth(2).unwrap();
    assert!(
        first_section.starts_with("Start here:\n  install "),
        "{first_section}"
    );
    assert!(
        output
            .expect_success()
            .lines()
            .all(|line| line.chars().count() <= 80)
    );
}

#[test]
fn exits_2_with_suggestion_on_usage_error() {
    let output = Sandbox::create_empty().run_cli(["taks"]);
    assert_eq!(output.exit_code, Some(2));
    assert!(output.stderr.contains("'task'"), "{output:#?}");
}

#[test]
fn disables_color_when_no_color_is_set() {
    let sandbox = Sandbox::create_empty();
    for args in [&["--help"][..], &["task", "list"]] {
        let is_colored = |variables: &[&str]| {
            let mut command = sandbox.build_product_command("vibe-hooks");
            let output = ProcessOutput::run_command(
                command
                    .args(args)
                    .envs(variables.iter().map(|name| (name, "1"))),
            );
            (output.stdout + &output.stderr).contains('\x1b')
        };
        assert!(!is_colored(&[]), "a pipe gets none");
        assert!(is_colored(&["CLICOLOR_FORCE"]));
        assert!(!is_colored(&["CLICOLOR_FORCE", "NO_COLOR"]));
    }
}

#[test]
fn includes_commands_and_flags_in_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let output = Sandbox::create_empty().run_cli(["completions", shell]);
        assert!(
            output.expect_success().contains("sessions")
                && output.expect_success().contains("dry-run")
        );
    }
}

#[cfg(unix)]
#[test]
fn completes_subcommands_and_flags_in_bash() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file(
        "../script",
        sandbox.run_cli(["completions", "bash"]).expect_success(),
    );
    let completion_script = r#"source ../script; COMP_WORDS=("$0" "$@"); COMP_CWORD=$#
        _vibe__hooks "$0" "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[@]}""#;
    for (input, expected) in [
        ("sco", "scope"),
        ("scope rest", "restore"),
        ("task add --dep", "--depends-on"),
        ("task list --status in", "in_progress"),
    ] {
        let mut bash = sandbox.build_command("bash");
        bash.args(["-c", completion_script, "vibe-hooks"]);
        assert_eq!(
            ProcessOutput::run_command(bash.args(input.split(' ')))
                .expect_success()
                .trim(),
            expected
        );
    }
}

#[test]
fn provides_help_for_every_argument() {
    let mut commands = vec![vibe_hooks::cli::build_command_tree()];
    while let Some(command) = commands.pop() {
        for argument in command.get_arguments() {
            assert!(
                argument.get_help().is_some(),
                "{command} {}",
                argument.get_id()
            );
        }
        commands.extend(command.get_subcommands().cloned());
    }
}
