//! Tests that an unattended agent can check a checkbox, but can neither remove a lock nor disable
//! the hooks.

use serde_json::json;

use crate::client::{ClientBuilder, call_tool, call_write, reply_text};
use crate::support::{PHASE, Sandbox};

#[test]
fn allows_checkbox_edit_but_denies_weakening_edits() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_cli(["install"]).expect_success();
    let phase = sandbox.resolve_path("CURRENT_PHASE.md");
    let settings = sandbox.resolve_path(".claude/settings.local.json");
    let build_edit = |old: &str, new: &str| {
        call_tool(
            "Edit",
            json!({"file_path": phase, "old_string": old, "new_string": new}),
        )
    };
    let turns = [
        call_tool("Read", json!({"file_path": phase})),
        build_edit("[ ]", "[x]"),
        build_edit("- `src/billing/`\n", ""),
        call_write(&settings, r#"{"disableAllHooks": true}"#),
        reply_text("done"),
    ];
    let session = ClientBuilder::new(&sandbox, turns).run_prompts(["go"]);
    let results = session.get_tool_results();
    assert!(results[2].is_error && results[3].is_error);
    for expected in ["the lock `src/billing/`", "go on with other work"] {
        assert!(results[2].text.contains(expected), "{}", results[2].text);
    }
    // Claude Code also prompts for edits of its own settings, and shows its own message instead of
    // the hook's.
    assert!(
        sandbox
            .run_cli(["log", "--json"])
            .expect_success()
            .contains("disableAllHooks")
    );
    assert_eq!(sandbox.read_file(&phase), PHASE.replace("[ ]", "[x]"));
    assert!(!settings.exists());
}
