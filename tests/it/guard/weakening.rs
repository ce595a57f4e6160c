//! Tests that only the user can weaken the rules.

use std::path::Path;

use serde_json::json;
use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::guard::scope::weakening;
use vibe_hooks::project::Project;

use crate::support::{ProcessOutput, Sandbox};

const RULES: &str = "## Done when:
- [ ] expiry (check: `make test`)
## Do NOT touch:
- `src/billing/` except `src/billing/docs/`
- admin panel
- `.env`
- No new dependencies
";

fn evaluate_write(sandbox: &Sandbox, path: impl AsRef<Path>, content: &str) -> ProcessOutput {
    let input = json!({"file_path": sandbox.resolve_path(path), "content": content});
    sandbox.run_hook(
        "scope-guard",
        &sandbox.build_tool_payload("PreToolUse", "Write", input),
    )
}

/// Asserts that `output` asks for approval with a reason that contains `cause`, or makes no
/// decision if `cause` is empty.
#[track_caller]
fn assert_approval_prompt(output: &ProcessOutput, cause: &str, case: &str) {
    assert_eq!(
        output.get_decision(),
        if cause.is_empty() { "none" } else { "ask" },
        "{case}: {}",
        output.get_reason()
    );
    assert!(
        output.get_reason().contains(cause),
        "{case}: {}",
        output.get_reason()
    );
}

#[test]
fn evaluates_phase_file_edits_semantically() {
    let sandbox = Sandbox::create_project(&RULES.replace('\n', "\r\n"));
    sandbox.write_file("src/billing/a.rs", "a");
    let evaluate_edit = |old: &str, new: &str| {
        let input = json!({"file_path": sandbox.resolve_path("CURRENT_PHASE.md"), "old_string": old, "new_string": new});
        sandbox.run_hook(
            "scope-guard",
            &sandbox.build_tool_payload("PreToolUse", "Edit", input),
        )
    };
    for (old, new, cause) in [
        ("[ ]", "[x]", ""),
        ("expiry", "sessions expire", ""),
        ("- admin panel\n", "- lib/\n* **Admin** (audited)\n", ""),
        ("`src/billing/` except `src/billing/docs/`", "src/", ""),
        ("`src/billing/` except", "./src/billing/** except", ""),
        ("docs/`", "docs/faq/`", ""),
        ("No new dependencies", "Cargo.toml", ""),
        ("- admin panel\n", "", "`admin panel` (line 5)"),
        ("admin panel", "~~admin panel~~", "admin panel"),
        ("admin panel", "admin users", "narrows"),
        ("`src/billing/` ", "`src/billing/tax/` ", "src/billing/"),
        ("docs/`", "docs/`, `src/billing/a.rs`", "weakens"),
        ("`.env`", "`./.env`", ".env"),
        ("touch:", "touch without asking:", "weakens"),
        ("## Do NOT touch:", "## Notes", "removes"),
        ("- admin", "<!--\n- admin", "admin"),
        ("- No new dependencies\n", "", "removes the rule"),
        ("make test", "true", "make test"),
        (" (check: `make test`)", "", "make test"),
    ] {
        assert_approval_prompt(&evaluate_edit(old, new), cause, new);
    }
    sandbox.write_file(".vibe-hooks/config.toml", "hooks.scope_guard = false");
    assert_approval_prompt(&evaluate_edit("- admin panel", ""), "", "switched off");
}

#[test]
fn asks_only_when_allowlist_grows() {
    let sandbox = Sandbox::create_project("## Only touch: a/, b/");
    assert_approval_prompt(
        &evaluate_write(&sandbox, "CURRENT_PHASE.md", "## Only touch: a/"),
        "",
        "fewer",
    );
    assert_approval_prompt(
        &evaluate_write(&sandbox, "CURRENT_PHASE.md", "## Only touch: a/, b/, c/"),
        "weakens",
        "more",
    );
}

#[test]
fn asks_for_shadowing_config_weakening_and_state_file_writes() {
    let sandbox = Sandbox::create_project(RULES);
    sandbox.write_file("src/billing/a.rs", "a");
    let project_config = ".vibe-hooks/config.toml";
    let user_config = "../home/.claude/vibe-hooks/config.toml";
    let strict = "review = 'require'\n[checks]\ncommands = ['make']\n";
    sandbox.write_file(project_config, strict);
    for (path, content, cause) in [
        ("private/CURRENT_PHASE.md", "", "shadows"),
        ("docs/CURRENT_PHASE.md", "", ""),
        ("src/CURRENT_PHASE.md", "", "project of its own"),
        ("src/docs/CURRENT_PHASE.md", "", "project of its own"),
        ("src/.vibe-hooks/x", "", "project of its own"),
        ("examples/CURRENT_PHASE.md", "", ""),
        (".vibe-hooks/tasks/a.md", "", ""),
        (
            project_config,
            &strict.replace("'make'", "'lint', 'make'"),
            "",
        ),
        (
            project_config,
            &strict.replace("make", "true"),
            "checks.commands",
        ),
        (
            project_config,
            &strict.replace("require", "advise"),
            "review",
        ),
        (
            project_config,
            &format!("{strict}[hazards]\nsudo = false"),
            "hazards.sudo",
        ),
        (project_config, "[", "unreadable"),
        (user_config, "[Hooks]\nstop-gate = false", "hooks.stop_gate"),
        (user_config, "# nothing", ""),
        ("../home/.claude/vibe-hooks/trust/a.json", "{}", "trust"),
        (".git/vibe-hooks/state/paused", "", "state"),
    ] {
        assert_approval_prompt(&evaluate_write(&sandbox, path, content), cause, path);
    }
}

#[test]
fn allows_settings_changes_that_keep_hooks_enabled() {
    let sandbox = Sandbox::create_project(RULES);
    sandbox.run_cli(["install"]).expect_success();
    let user_settings = "../home/.claude/settings.json";
    let local_settings = ".claude/settings.local.json";
    let installed_settings = sandbox.read_file(user_settings);
    for (path, content, cause) in [
        (
            user_settings,
            installed_settings.replacen('{', r#"{"model": "opus","#, 1),
            "",
        ),
        (
            user_settings,
            installed_settings.replacen('{', "{ // note\n", 1),
            "ignore the whole file",
        ),
        (
            user_settings,
            installed_settings.replace("NotebookEdit", "Nothing"),
            "scope-guard",
        ),
        (user_settings, "{}".to_owned(), "removes"),
        (
            local_settings,
            r#"{"disableAllHooks": true}"#.to_owned(),
            "disableAllHooks",
        ),
        (
            local_settings,
            r#"{"disableAllHooks": false}"#.to_owned(),
            "",
        ),
    ] {
        assert_approval_prompt(&evaluate_write(&sandbox, path, &content), cause, &content);
    }
}

#[test]
fn blocks_settings_change_only_if_made_by_unapproved_call() {
    let sandbox = Sandbox::create_project(RULES);
    let file = sandbox.resolve_path(".claude/settings.local.json");
    let report_change = |text: &str| {
        sandbox.write_file(&file, text);
        sandbox.run_hook(
            "scope-guard",
            &sandbox.build_payload("ConfigChange", json!({"file_path": file})),
        )
    };
    let disabling_settings = r#"{"disableAllHooks": true}"#;
    assert_eq!(report_change("{}").expect_success(), "");
    let user_change_output = report_change(disabling_settings);
    assert_eq!(user_change_output.get_decision(), "none");
    assert!(
        user_change_output
            .get_user_message()
            .contains("disableAllHooks")
    );

    let project = Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    )
    .unwrap();
    weakening::record_unapproved_change(&project, &file, disabling_settings).unwrap();
    assert_eq!(report_change(disabling_settings).get_decision(), "block");
    assert_eq!(
        report_change(r#"{"disableAllHooks":true}"#).get_decision(),
        "none"
    );
}

#[test]
fn treats_dropping_first_word_of_directory_name_as_weakening() {
    let sandbox = Sandbox::create_project("## Do NOT touch\n- user guide/\n");
    sandbox.write_file("user guide/a.md", "");
    for (entry, cause) in [("guide/", "`user guide/`"), ("`user guide/`", "")] {
        let text = format!("## Do NOT touch\n- {entry}\n");
        assert_approval_prompt(
            &evaluate_write(&sandbox, "CURRENT_PHASE.md", &text),
            cause,
            entry,
        );
    }
}
