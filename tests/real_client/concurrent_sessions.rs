//! Tests two sessions in one worktree: the second session's conflicting calls are denied until the
//! first exits.

use serde_json::json;

use crate::client::{ClientBuilder, call_bash, call_tool, call_write, reply_text};
use crate::support::{PHASE, Sandbox};

#[test]
fn denies_conflicting_calls_until_other_session_exits() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("Start");
    sandbox.run_cli(["install"]).expect_success();
    let contested_file = sandbox.resolve_path("theirs.py");
    let turns = [
        call_write(&contested_file, "first\n"),
        call_bash("sh -c 'seq 3 | split -l 3 - made-'"),
        reply_text("done"),
    ];
    let mut first = ClientBuilder::new(&sandbox, turns).start_process();
    first.send_prompt("go");

    let build_overwrite_turns = || {
        [
            call_tool("Read", json!({"file_path": contested_file})),
            call_write(&contested_file, "second\n"),
        ]
    };
    let turns = build_overwrite_turns().into_iter().chain([
        call_write(sandbox.resolve_path("mine.py"), "mine\n"),
        call_bash("git add -A && git commit -qm Everything"),
        call_bash("git add -- mine.py && git commit -qm Mine -- mine.py"),
        reply_text("done"),
    ]);
    let second = ClientBuilder::new(&sandbox, turns).run_prompts(["go"]);
    let results = second.get_tool_results();
    let errors: Vec<_> = results.iter().map(|result| result.is_error).collect();
    assert_eq!(errors, [false, true, false, true, false], "{results:#?}");
    assert!(second.get_user_messages().contains("1 other live session"));
    assert!(second.get_request_text().contains("Other live sessions"));
    for expected in ["made-aa, theirs.py", "git commit -m MESSAGE -- mine.py"] {
        assert!(results[3].text.contains(expected), "{}", results[3].text);
    }
    assert_eq!(sandbox.read_file(&contested_file), "first\n");
    assert_eq!(
        sandbox.run_git(["show", "--name-only", "--format="]),
        "mine.py"
    );

    first.kill();
    ClientBuilder::new(
        &sandbox,
        build_overwrite_turns()
            .into_iter()
            .chain([reply_text("done")]),
    )
    .run_prompts(["go"]);
    assert_eq!(sandbox.read_file(&contested_file), "second\n");
}
