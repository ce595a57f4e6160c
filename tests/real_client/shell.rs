//! Tests that Claude Code applies the guard's decision before a shell call.

use crate::client::{ClientBuilder, call_bash, reply_text};
use crate::support::{PHASE, Sandbox};

fn create_installed_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("config/prod.yml", "pool: 10\n");
    sandbox.commit_all("Start");
    sandbox.run_cli(["install"]).expect_success();
    sandbox
}

#[test]
fn denies_shell_write_to_locked_file_unless_paused() {
    let sandbox = create_installed_project();
    let run_session = || {
        let locked_write = call_bash("for f in config/*.yml; do echo 'pool: 20' > \"$f\"; done");
        let turns = [
            locked_write,
            call_bash("cp config/prod.yml copy.yml"),
            reply_text("done"),
        ];
        ClientBuilder::new(&sandbox, turns).run_prompts(["go"])
    };
    let results = run_session().get_tool_results();
    assert!(results[0].is_error && results[0].text.contains("config/prod.yml"));
    assert_eq!(sandbox.read_file("config/prod.yml"), "pool: 10\n");
    assert_eq!(sandbox.read_file("copy.yml"), "pool: 10\n");

    sandbox.run_cli(["pause"]).expect_success();
    run_session();
    assert_eq!(sandbox.read_file("config/prod.yml"), "pool: 20\n");
}

#[test]
fn denies_hazard_and_weakening_but_allows_new_lock_when_unattended() {
    let sandbox = create_installed_project();
    let turns = [
        call_bash("echo made > server.key"),
        call_bash("vibe-hooks pause"),
        call_bash("echo '- `db/`' >> CURRENT_PHASE.md"),
        call_bash("echo 1 > config/prod.yml"),
        reply_text("done"),
    ];
    let results = ClientBuilder::new(&sandbox, turns)
        .with_executables_on_path()
        .run_prompts(["go"])
        .get_tool_results();
    assert!(results[0].is_error && results[0].text.contains("hazards.private_keys"));
    assert!(!sandbox.resolve_path("server.key").exists());
    assert!(results[1].is_error && results[1].text.contains("Only the user"));
    assert!(sandbox.read_file("CURRENT_PHASE.md").ends_with("- `db/`\n"));
    assert_eq!(sandbox.read_file("config/prod.yml"), "pool: 10\n");
}
