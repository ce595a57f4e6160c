//! Tests the `config` command.

use serde_json::json;

use crate::support::{PHASE, Sandbox};

const CONFIG_FILE: &str = ".vibe-hooks/config.toml";

/// Runs `config` with `args` on a file that contains `before`. `expected` is the new file content,
/// or a substring of the error.
#[track_caller]
fn assert_config_edit(before: &str, args: &[&str], expected: Result<&str, &str>) {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file(CONFIG_FILE, before);
    let output = sandbox.run_cli([&["config"], args].concat());
    match expected {
        Ok(_) => drop(output.expect_success()),
        Err(cause) => assert!(output.expect_failure().contains(cause), "{output:?}"),
    }
    assert_eq!(sandbox.read_file(CONFIG_FILE), expected.unwrap_or(before));
}

#[test]
fn preserves_comments_key_spelling_and_line_endings_on_set() {
    let disable_args = ["set", "hooks.stop-gate", "False"];
    assert_config_edit("", &disable_args, Ok("[hooks]\nstop_gate = false\n"));
    assert_config_edit(
        "# top\r\n[Hooks]\r\n# why\r\nStop-Gate = true # note\r\n",
        &disable_args,
        Ok("# top\r\n[Hooks]\r\n# why\r\nStop-Gate = false # note\r\n"),
    );
    assert_config_edit(
        "hooks.stop_gate = 3\n",
        &disable_args,
        Ok("hooks.stop_gate = false\n"),
    );
}

#[test]
fn parses_value_according_to_setting_type() {
    assert_config_edit(
        "",
        &["set", "review", "require"],
        Ok("review = \"require\"\n"),
    );
    for (values, expected_list) in [
        (&["cargo test"][..], r#"["cargo test"]"#),
        (&["true"], r#"["true"]"#),
        (&["a", "b"], r#"["a", "b"]"#),
        (&["['a']"], "['a']"),
    ] {
        let args = [&["set", "checks.commands"], values].concat();
        assert_config_edit(
            "",
            &args,
            Ok(&format!("[checks]\ncommands = {expected_list}\n")),
        );
    }
}

#[test]
fn rejects_invalid_change_without_writing() {
    assert_config_edit("# a\n", &["set", "review", "requir"], Err("`require`"));
    assert_config_edit(
        "# a\n",
        &["set", "hooks.gaurd", "false"],
        Err("not a setting"),
    );
    assert_config_edit("# a\n", &["set", "usage.x", "1"], Err("only in the user's"));
    assert_config_edit("# a\n", &["set", "hooks..", "1"], Err("not a key"));
    assert_config_edit("[hooks\n", &["set", "review", "advise"], Err("line 1"));
    assert_config_edit(
        "version = 9\n",
        &["set", "review", "advise"],
        Err("upgrade"),
    );
    assert_config_edit(
        "version = 9\nreview = 'x'\n",
        &["unset", "review"],
        Err("upgrade"),
    );
}

#[test]
fn removes_only_the_key_on_unset() {
    let unset_args = ["unset", "hooks.gaurd"];
    assert_config_edit(
        "[hooks]\n# why\n  gaurd = 1\n# end\n",
        &unset_args,
        Ok("[hooks]\n# why\n# end\n"),
    );
    assert_config_edit("hooks.gaurd = [\n1] # note\n", &unset_args, Ok("# note\n"));
    assert_config_edit("hooks = { gaurd = 1 }\n", &unset_args, Ok("hooks = {}\n"));
    assert_config_edit("# none\n", &unset_args, Ok("# none\n"));
}

#[test]
fn reports_source_of_each_setting() {
    let sandbox = Sandbox::create_project(PHASE);
    let run_config = |args: &str| sandbox.run_cli(format!("config {args}").split(' '));
    for change in [
        "set --user review require",
        "set --user hooks.stop_gate false",
        "set hooks.stop_gate true",
        "set --user redact.patterns a",
        "set redact.patterns b",
    ] {
        run_config(change).expect_success();
    }
    let report = run_config("--json").parse_json();
    for (key, value, sources) in [
        ("review", json!("require"), json!(["user"])),
        ("hooks.stop_gate", json!(true), json!(["project"])),
        ("hooks.scope_guard", json!(true), json!(["default"])),
        (
            "redact.patterns",
            json!(["a", "b"]),
            json!(["user", "project"]),
        ),
    ] {
        let setting = json!({"key": key, "value": value, "sources": sources});
        assert!(
            report["settings"].as_array().unwrap().contains(&setting),
            "{key}"
        );
    }
    assert_eq!(run_config("get Review").expect_success(), "require\n");
    assert_eq!(
        run_config("get --user hooks.stop-gate").expect_success(),
        "false\n"
    );
    assert!(
        run_config("get nothing")
            .expect_failure()
            .contains("not a setting")
    );
}

#[test]
fn detects_invalid_redact_pattern_in_set_and_doctor() {
    let sandbox = Sandbox::create_project(PHASE);
    let output = sandbox.run_cli(["config", "set", "redact.patterns", "*_SECRET"]);
    assert!(output.expect_failure().contains("cannot use `*_SECRET`"));
    sandbox.write_file(".vibe-hooks/config.toml", "redact.patterns = ['(']");
    assert!(
        sandbox
            .run_cli(["doctor"])
            .stdout
            .contains("cannot use `(`")
    );
}

#[test]
fn suggests_working_fix_when_set_fails() {
    let sandbox = Sandbox::create_project(PHASE);
    let run_set = |args: &[&str]| sandbox.run_cli([&["config", "set"], args].concat());
    assert!(
        run_set(&["stop_gate", "false"])
            .expect_failure()
            .contains("lists them")
    );
    let partial_output = run_set(&["--user", "usage.rates.mine.input", "3"]);
    assert!(
        partial_output
            .expect_failure()
            .contains("set `usage.rates.mine` as a whole")
    );
    run_set(&["--user", "usage.rates.mine", "{ input = 3, output = 4 }"]).expect_success();
}

#[test]
fn detects_unknown_time_zone_in_set_and_doctor() {
    let sandbox = Sandbox::create_project(PHASE);
    let output = sandbox.run_cli(["config", "set", "--user", "usage.timezone", "Europe/Berln"]);
    assert!(output.expect_failure().contains("such as Europe/Berlin"));
    let file = sandbox
        .get_config_directory()
        .join("vibe-hooks/config.toml");
    sandbox.write_file(file, "usage.timezone = 'Europe/Berln'");
    assert!(
        sandbox
            .run_cli(["doctor"])
            .stdout
            .contains("usage.timezone")
    );
}

#[test]
fn reverts_project_config_change_on_undo() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_cli(["task", "add", "Stays"]).expect_success();
    sandbox
        .run_cli(["config", "set", "review", "require"])
        .expect_success();
    assert!(
        sandbox
            .run_cli(["undo"])
            .expect_success()
            .contains("set review")
    );
    assert_eq!(
        sandbox
            .run_cli(["config", "get", "review"])
            .expect_success(),
        "advise\n"
    );
    assert!(
        sandbox
            .run_cli(["task", "list"])
            .expect_success()
            .contains("Stays")
    );
}
