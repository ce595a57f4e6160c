//! Benchmarks each CLI command.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::table::Iteration;
use super::{PerSize, ResultTable, project};
use crate::measure::TimedJob;
use crate::support::board::BoardProcess;
use crate::support::mock_server::{MockResponse, MockServer};
use crate::support::{PHASE, Sandbox};

const ROUNDS: usize = 8;

/// Each line is a cycle of commands that together leave the project almost unchanged. `ROUND` is
/// replaced with the round number, and `SESSION` with a different session id in each round.
/// `DELETION` waits for the background deletion of worktrees that the previous command started.
const CYCLES: &str = "
    status
    statusline
    completions bash
    install; doctor; uninstall
    doctor --project
    init
    trust
    projects list; projects relink .; projects forget ../gone; projects unadopt
    pause; resume
    config show; config set review require; config get review; config unset review
    log
    replay ../payload.json
    scope show
    scope explain src/billing
    scope check
    scope allow config/prod.yml; scope allow --revoke
    scope restore; scope accept
    phase show
    phase check
    phase next --force; undo
    review show --base main; review done
    task list
    task list --all --json
    task show t000005
    task next
    task conflicts t000005
    task order
    task report --phase
    task add New; undo
    task edit t000007 --waits-for launch; task resolve launch; undo; undo
    task start t000007; task done; undo; undo
    task delete t000007; undo
    task archive; undo
    note list
    note show n000001
    note add New; undo
    note edit n000001 --why Because; undo
    note delete n000001; undo
    note export ../notes
    search webhook
    export -o ../export.json; import ../export.json
    usage
    usage --by task --json
    usage push --dry-run
    board export -o ../board.html
    board open
    board push
    board autostart on; board autostart; board autostart off
    skills list; skills add; skills remove vh-loop
    plan show; plan check 1; plan approve 1 --force; plan reopen 1
    retro daily; retro weekly; retro record ../review.json; retro show; retro history
    run Begin
    new ../new-ROUND --no-launch
    replicate ../paper.pdf --into ../papers-ROUND --no-launch
    replicate fetch ../../paper.pdf; replicate status
    replicate scan src/area2
    intake --dry-run
    split assess 'Add webhook retries to the invoice export'
    sessions list
    sessions show SESSION
    sessions export SESSION
    sessions trace src/area2/part0/file2.py
    sessions import
    sessions push; sessions pull
    sessions redact
    sessions restore SESSION; sessions forget SESSION
    split init Labels --name sROUND --child a=src/area2/ --child b=src/area3/; split status; \
        split claim a docs/; split reunify; split reject; split close; DELETION
    work --task wROUND --agent writer; work status; work reject wROUND; work cancel wROUND; \
        work retry wROUND; work --task wROUND --agent writer; work approve wROUND; work clean
    --help
";

pub(super) fn benchmark_commands(projects: &PerSize<Sandbox>, table: &mut ResultTable) {
    assert_has_cycle(&vibe_hooks::cli::build_command_tree(), "");
    projects.iter().for_each(prepare_project);
    for line in CYCLES.trim().lines() {
        let steps: Vec<_> = line.split(';').map(str::trim).collect();
        let sandboxes = projects.each_ref();
        let _boards = (steps[0] == "board open").then(|| sandboxes.map(BoardProcess::start));
        let _endpoints = (steps[0] == "board push").then(|| sandboxes.map(start_endpoint));
        let labels: Vec<_> = steps.iter().map(|step| format_label(step)).collect();
        table.add_jobs(
            ROUNDS,
            &labels,
            |Iteration {
                 size_index,
                 step_index,
                 round,
             }| { create_job(&projects[size_index], steps[step_index], round) },
        );
    }
}

fn format_label(step: &str) -> String {
    if step == "DELETION" {
        return "Deleting its worktrees, in the background".to_owned();
    }
    let is_name = |word: &&str| {
        word.chars()
            .all(|character| character.is_ascii_lowercase() || character == '-')
    };
    let words: Vec<_> = step.split(' ').take_while(is_name).collect();
    format!("`{}`", words.join(" "))
}

fn create_job(sandbox: &Sandbox, step: &str, round: usize) -> TimedJob<'static> {
    let mut deletion = sandbox.build_deletion_wait_command();
    if step == "DELETION" {
        return TimedJob::new(deletion, "");
    }
    // Wait for background deletion, so that it does not compete with this job for the disk.
    assert!(deletion.status().unwrap().success());
    let line = step.replace("SESSION", &project::format_session_id(round));
    let words = shlex::split(&line.replace("ROUND", &round.to_string())).unwrap();
    let mut command = sandbox.build_product_command("vibe-hooks");
    prepare_command(sandbox, command.args(&words), &words);
    TimedJob::new(
        command,
        sandbox.build_payload("Status", serde_json::json!({})),
    )
}

/// Sets up the preconditions for one run of the command with the arguments `words`.
fn prepare_command(sandbox: &Sandbox, command: &mut Command, words: &[String]) {
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["sessions", "restore", id] => fs::remove_file(sandbox.get_transcript_path(id)).unwrap(),
        ["work", "--task", id, ..]
            if !sandbox
                .resolve_path(format!(".vibe-hooks/tasks/{id}.md"))
                .exists() =>
        {
            project::add_task(sandbox, id);
        }
        ["board", "open" | "autostart", ..] => {
            // The stubs keep the command from reaching a real browser or service manager.
            let [(path, _), _] =
                ["xdg-open", "systemctl"].map(|program| sandbox.create_stub_program(program));
            command.env("PATH", path);
        }
        ["replicate", verb @ ("fetch" | "status"), ..] => {
            let replication_directory = sandbox.resolve_path("../papers-0/replicating-paper");
            if verb == "fetch" {
                fs::remove_dir_all(replication_directory.join("replication_target")).unwrap();
            }
            command.current_dir(replication_directory);
        }
        ["projects", "forget", directory] => {
            fs::create_dir(sandbox.resolve_path(directory)).unwrap();
            sandbox.run_cli_in(directory, &["init"]).expect_success();
            fs::remove_dir_all(sandbox.resolve_path(directory)).unwrap();
        }
        ["projects", "unadopt"] => {
            command.current_dir(create_branch_without_rules(sandbox));
        }
        ["split", "reject"] => {
            let status = sandbox.run_cli(["split", "status", "--json"]).parse_json();
            let task = status[0]["children"][0]["task"].as_str().unwrap();
            sandbox
                .run_cli(["task", "edit", task, "--status", "done"])
                .expect_success();
        }
        // A file that has not been flushed to disk is much faster to delete, and the files of a
        // real split have been flushed.
        ["split", "close"] => assert!(sandbox.build_command("sync").status().unwrap().success()),
        _ => {}
    }
}

/// Creates a repository in which the last known rules apply, and returns its path.
fn create_branch_without_rules(sandbox: &Sandbox) -> PathBuf {
    let root = sandbox.base.join("unadopted");
    let _ = fs::remove_dir_all(&root);
    sandbox.run_git(["init", "-q", "../unadopted"]);
    sandbox.write_file(root.join("CURRENT_PHASE.md"), PHASE);
    let payload = sandbox.build_edit_payload(root.join("a.py"));
    sandbox.run_hook("scope-guard", &payload).expect_success();
    fs::remove_file(root.join("CURRENT_PHASE.md")).unwrap();
    sandbox.run_git(["-C", "../unadopted", "switch", "-q", "-c", "old"]);
    root
}

fn start_endpoint(sandbox: &Sandbox) -> MockServer {
    let service = MockServer::start();
    service.set_responses("/", [MockResponse::from_body("")]);
    let board_config = format!(
        "board = {{ endpoint = '{}/', projects = ['*'] }}",
        service.url
    );
    project::write_user_config(sandbox, &board_config);
    service
}

fn prepare_project(sandbox: &Sandbox) {
    let review = include_str!("../../../skills/vh-review/references/review.json");
    sandbox.write_file("../review.json", review);
    sandbox.write_file("../paper.pdf", "%PDF-1.4");
    let edit = sandbox.build_edit_payload("src/billing/new.py");
    sandbox.write_file("../payload.json", edit.to_string());
    sandbox.run_git(["init", "-q", "--bare", "../remote.git"]);
    sandbox
        .run_cli(["sessions", "push", "../remote.git"])
        .expect_success();
    sandbox.write_file("docs/planning/01_north_star.md", "# North star\n");
    sandbox.commit_all("Plan");
}

/// Asserts that `command` and all its subcommands appear in `CYCLES`. The MCP server is benchmarked
/// separately.
fn assert_has_cycle(command: &clap::Command, path: &str) {
    if ["mcp", "help"].contains(&path) {
        return;
    }
    let is_timed = CYCLES
        .split([';', '\n'])
        .any(|step| step.trim().starts_with(path));
    assert!(is_timed, "`{path}` is not timed");
    for subcommand in command
        .get_subcommands()
        .filter(|subcommand| !subcommand.is_hide_set())
    {
        assert_has_cycle(
            subcommand,
            format!("{path} {}", subcommand.get_name()).trim(),
        );
    }
}
