//! Tests that on a branch without rule files, a new rule file is compared with the last known
//! rules.

use super::assert_decision;
use crate::support::{PHASE, Sandbox};

#[test]
fn asks_when_new_rule_file_weakens_last_known_rules() {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q", "-b", "main"]);
    sandbox.commit_all("Start");
    sandbox.run_git(["branch", "older"]);
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.write_file(".vibe-hooks/config.toml", "review = 'require'\n");
    sandbox.commit_all("Adopt");
    let session_start = serde_json::json!({"source": "startup"});
    sandbox
        .run_hook(
            "session-start",
            &sandbox.build_payload("SessionStart", session_start),
        )
        .expect_success();
    assert_decision(&sandbox, "deny", &["touch src/billing/tax.rs"]);
    sandbox.run_git(["switch", "-q", "older"]);

    let weakening = [
        "echo '## Now: anything' > CURRENT_PHASE.md",
        "mkdir -p .vibe-hooks && echo > .vibe-hooks/config.toml",
    ];
    assert_decision(&sandbox, "ask", &weakening);
    let same_rules = format!("cat > CURRENT_PHASE.md <<'END'\n{PHASE}END");
    assert_decision(&sandbox, "none", &[&same_rules]);
}
