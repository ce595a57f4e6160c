//! Tests that Claude Code discovers each skill and offers the model only the model-invocable
//! skills.

use serde_json::json;
use vibe_hooks::setup::skills::ALL_SKILLS;

use crate::client::{ClientBuilder, call_tool, reply_text};
use crate::support::{PHASE, Sandbox};

fn create_project_with_all_skills() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_cli(["install"]).expect_success();
    sandbox.run_cli(["skills", "add"]).expect_success();
    sandbox
}

#[test]
fn lists_each_skill_until_removed() {
    let sandbox = create_project_with_all_skills();
    for is_installed in [true, false] {
        let session = ClientBuilder::new(&sandbox, [reply_text("ok")]).run_prompts(["hello"]);
        let init_event = session
            .events
            .iter()
            .find(|event| event["subtype"] == "init");
        let listed_skills = init_event.unwrap()["skills"].as_array().unwrap();
        for skill in ALL_SKILLS {
            assert_eq!(
                listed_skills.contains(&json!(skill.name)),
                is_installed,
                "{}",
                skill.name
            );
            let is_offered = session.get_request_text().contains(skill.get_summary());
            assert_eq!(
                is_offered,
                is_installed && !skill.is_user_only(),
                "{}",
                skill.name
            );
        }
        sandbox.run_cli(["uninstall"]).expect_success();
        sandbox
            .run_cli(["skills", "remove", "--all"])
            .expect_success();
    }
}

#[test]
fn restricts_push_and_loop_skills_to_user() {
    let sandbox = create_project_with_all_skills();
    let headings = ["# Wrap up and ship", "# The unattended loop"];
    let skill_calls =
        ["cc", "vh-loop", "ss"].map(|name| call_tool("Skill", json!({"skill": name})));
    let client = ClientBuilder::new(&sandbox, skill_calls).with_permissions("default", &["Skill"]);
    let session = client.run_prompts(["go on"]);
    let errors = session
        .get_tool_results()
        .into_iter()
        .map(|result| result.is_error);
    assert_eq!(Vec::from_iter(errors), [true, true, false]);
    assert!(
        headings
            .iter()
            .all(|heading| !session.get_request_text().contains(heading))
    );

    let session = ClientBuilder::new(&sandbox, []).run_prompts(["/cc Add login", "/vh-loop"]);
    let request_text = session.get_request_text();
    assert!(
        headings
            .iter()
            .all(|heading| request_text.contains(heading))
    );
    assert!(request_text.contains("Their words, if any: Add login"));
    let reference_file = sandbox.resolve_path(".claude/skills/vh-loop/references/round.md");
    assert!(request_text.contains(reference_file.to_str().unwrap()));
}
