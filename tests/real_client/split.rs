//! Tests a split from init to merge. One child runs as a separate session, the other as a subagent.

use std::path::PathBuf;

use crate::client::{ClientBuilder, call_agent, call_bash, call_write, reply_text};
use crate::support::{PHASE, Sandbox};

#[test]
fn runs_split_from_init_to_merge() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "checks.commands = ['cat api/new.py ui/new.py']",
    );
    sandbox.commit_all("Start");
    sandbox.run_cli(["install"]).expect_success();
    sandbox.run_cli(["trust"]).expect_success();
    let init = call_bash("vibe-hooks split init 'Print labels' --child api=api/ --child ui=ui/");
    ClientBuilder::new(&sandbox, [init, reply_text("done")])
        .with_executables_on_path()
        .run_prompts(["split it"]);

    let status = sandbox.run_cli(["split", "status", "--json"]).parse_json();
    let [(api, api_turns), (ui, ui_turns)] = [0, 1].map(|index| {
        let get_field = |name: &str| status[0]["children"][index][name].as_str().unwrap();
        let directory = PathBuf::from(get_field("worktree"));
        let task = get_field("task");
        let label = get_field("label");
        let bash_in_worktree =
            |command: &str| call_bash(&format!("cd {} && {command}", directory.display()));
        let turns = [
            bash_in_worktree(&format!("vibe-hooks task start {task}")),
            call_write(directory.join("shared.py"), "no\n"),
            call_write(directory.join(label).join("new.py"), "yes\n"),
            bash_in_worktree("git add -A && git commit -qm Part"),
            bash_in_worktree(&format!("vibe-hooks task done {task} --report 'Built it.'")),
            reply_text("done"),
        ];
        (directory, turns)
    });
    let child = ClientBuilder::new(&sandbox, api_turns)
        .with_directory(&api)
        .with_executables_on_path()
        .run_prompts(["go"]);
    assert!(
        child
            .get_request_text()
            .contains("belongs to the child api")
    );

    let merge = || call_bash("vibe-hooks split reunify --merge");
    let parent = ClientBuilder::new(
        &sandbox,
        [
            merge(),
            call_agent("the ui part"),
            merge(),
            reply_text("done"),
        ],
    )
    .with_subagent("the ui part", ui_turns)
    .with_args([format!("--add-dir={}", ui.display())])
    .with_executables_on_path()
    .run_prompts(["finish it"]);
    for results in [
        child.get_tool_results(),
        parent.get_subagent_tool_results("the ui part"),
    ] {
        let errors: Vec<_> = results.iter().map(|result| result.is_error).collect();
        assert_eq!(errors, [false, true, false, false, false], "{results:#?}");
        assert!(results[1].text.contains("the claim of"));
    }
    let results = parent.get_tool_results();
    assert!(
        results[0].text.contains("ui has not finished"),
        "{results:#?}"
    );
    assert!(
        results[2].text.contains("Merged print-labels into main"),
        "{results:#?}"
    );
    assert!(
        !parent.get_user_messages().contains("breach"),
        "{}",
        parent.get_user_messages()
    );
    assert_eq!(
        sandbox.read_file("api/new.py") + &sandbox.read_file("ui/new.py"),
        "yes\nyes\n"
    );
    assert_eq!(sandbox.run_git(["branch"]), "* main");
    assert!(!api.exists() && !ui.exists() && !sandbox.resolve_path("shared.py").exists());
}
