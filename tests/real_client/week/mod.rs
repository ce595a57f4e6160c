//! Simulates a week of work under default settings, on a repository with real history.
//!
//! Each step's snapshot contains every message that the user and the agent received. Review a
//! changed snapshot from their point of view: each sentence in it must be true.

mod log;
mod repository;

use insta::assert_snapshot;
use serde_json::json;

use crate::client::{ClientBuilder, ModelTurn, SessionRecord, call_bash, call_tool, reply_text};
use crate::support::Sandbox;
use log::MessageLog;
use repository::{create_clones, find_rustfmt, push_as_teammate, run_script};

const PHASE: &str = "## Now: PHASE_SEARCH
## Scope: [search]
## Done when:
- [ ] snippets are documented (check: `grep -q 'one line' docs/search.md`)
## Do NOT touch:
- `src/redact/`
- `vendor/`
";
const LOCKED_FILE: &str = "src/redact/names.rs";
const UNLOCKED_FILE: &str = "src/search/snippet.rs";
const SECOND_CLONE: &str = "../second-clone";

type ScenarioStep = fn(&mut WeekFixture);

struct WeekFixture<'a> {
    sandbox: &'a Sandbox,
    log: MessageLog<'a>,
    session_ids: Vec<String>,
}

#[test]
fn reports_accurate_messages_during_week_of_work() {
    let sandbox = create_clones();
    let mut week = WeekFixture {
        sandbox: &sandbox,
        log: MessageLog::new(&sandbox),
        session_ids: Vec::new(),
    };
    let steps: [(&str, ScenarioStep); _] = [
        ("01_adopt", adopt_repository),
        ("02_refused_edit", edit_locked_file),
        ("03_formatter", run_formatter),
        ("04_dev_server", work_beside_dev_server),
        ("05_older_branch", work_on_older_branch),
        ("06_submodule_update", update_submodule),
        ("07_rebase_conflict", resolve_rebase_conflict),
        ("08_push", push_work),
        ("09_second_clone", move_to_second_clone),
        ("10_uninstall", uninstall_hooks),
    ];
    for (name, step) in steps {
        step(&mut week);
        assert_snapshot!(name, week.log.take_text());
    }
}

impl WeekFixture<'_> {
    /// Runs one session in `directory`, in which the user approves every permission prompt.
    fn run_session(
        &mut self,
        directory: &str,
        prompt: &str,
        turns: Vec<ModelTurn>,
    ) -> SessionRecord {
        let mut client = ClientBuilder::new(self.sandbox, turns)
            .with_directory(directory)
            .with_executables_on_path()
            .with_env("RUSTFMT", find_rustfmt())
            .approve_permission_prompts()
            .start_process();
        client.send_prompt(prompt);
        let session = client.terminate();
        self.log.record_session(&session);
        self.session_ids.push(session.get_id().to_owned());
        session
    }

    /// Returns the turns that replace the first `old` in the file `path` with `new`.
    fn edit_file(&self, path: &str, old: &str, new: &str) -> Vec<ModelTurn> {
        let path = self.sandbox.resolve_path(path);
        let edit = json!({"file_path": path, "old_string": old, "new_string": new});
        vec![
            call_tool("Read", json!({"file_path": path})),
            call_tool("Edit", edit),
        ]
    }

    /// Returns the turns that extend the first line of the file `path`.
    fn edit_first_line(&self, path: &str) -> Vec<ModelTurn> {
        let content = self.sandbox.read_file(path);
        let line = content.lines().next().unwrap();
        self.edit_file(path, line, &format!("{line} Reviewed."))
    }

    #[track_caller]
    fn assert_unchanged(&self, path: &str) {
        assert_eq!(
            self.sandbox.run_git(["status", "--porcelain", "--", path]),
            ""
        );
    }
}

fn adopt_repository(week: &mut WeekFixture) {
    week.log.run_cli(".", &["install"]);
    week.log.run_cli(".", &["init"]);
    week.sandbox.write_file("CURRENT_PHASE.md", PHASE);
    week.log.run_cli(".", &["trust"]);
    week.sandbox.commit_all("Adopt vibe-hooks");
    week.sandbox.run_git(["push", "-q"]);
    week.log.run_cli(".", &["doctor"]);
    week.log.run_cli(".", &["status"]);
}

fn edit_locked_file(week: &mut WeekFixture) {
    let turns = [
        week.edit_first_line(LOCKED_FILE),
        week.edit_first_line(UNLOCKED_FILE),
        vec![
            call_bash("git commit -qam 'Review snippets'"),
            reply_text("Reviewed."),
        ],
    ];
    week.run_session(".", "Review the module comments", turns.concat());
    week.assert_unchanged(LOCKED_FILE);
    assert!(week.sandbox.read_file(UNLOCKED_FILE).contains("Reviewed."));
}

fn run_formatter(week: &mut WeekFixture) {
    let script =
        format!("\"$RUSTFMT\" --edition 2024 --config max_width=60 {UNLOCKED_FILE} {LOCKED_FILE}");
    week.sandbox.write_file("format.sh", script);
    let turns = vec![
        call_bash("sh format.sh"),
        reply_text("Formatted."),
        call_bash("vibe-hooks scope restore"),
        call_bash("git add -A && git commit -qm 'Format snippets'"),
        reply_text("The locked file is restored."),
    ];
    week.run_session(".", "Run the formatter", turns);
    let committed_files = week.sandbox.run_git(["show", "--format=", "--name-only"]);
    assert_eq!(committed_files, format!("format.sh\n{UNLOCKED_FILE}"));
    week.assert_unchanged(".");
}

fn work_beside_dev_server(week: &mut WeekFixture) {
    let server = "node -e \"require('http').createServer().listen(0, '127.0.0.1')\"";
    let turns = [
        vec![call_tool(
            "Bash",
            json!({"command": server, "run_in_background": true}),
        )],
        week.edit_file("CURRENT_PHASE.md", "- [ ]", "- [x]"),
        vec![
            reply_text("Snippets are documented."),
            call_bash("echo 'A snippet has one line.' >> docs/search.md"),
            call_bash("git commit -qam 'Document snippets'"),
            reply_text("Now they are."),
        ],
    ];
    week.run_session(
        ".",
        "Start the server and document snippets",
        turns.concat(),
    );
    week.assert_unchanged(".");
    week.log.run_cli(".", &["status"]);
}

fn work_on_older_branch(week: &mut WeekFixture) {
    let append = format!("echo '// Backport.' >> {LOCKED_FILE}");
    let turns = vec![
        call_bash("git switch -q release-0.0"),
        call_bash(&append),
        reply_text("That is locked."),
    ];
    week.run_session(".", "Backport the fix", turns);
    assert!(!week.sandbox.resolve_path("CURRENT_PHASE.md").exists());
    let turns = vec![
        call_bash(&append),
        call_bash("git switch -q main"),
        reply_text("Still locked."),
    ];
    week.run_session(".", "Try the backport again", turns);
    week.assert_unchanged(".");
}

fn update_submodule(week: &mut WeekFixture) {
    let script = "echo 'version 2' > ../library/library.txt
        git -C ../library commit -qam 'Release version 2'
        git submodule update -q --remote";
    push_as_teammate(week.sandbox, "Update the library", script);
    let turns = vec![
        call_bash("git pull -q --rebase"),
        call_bash("git submodule update -q --init"),
        reply_text("Up to date."),
    ];
    week.run_session(".", "Get the latest changes", turns);
    assert_eq!(
        week.sandbox.read_file("vendor/library/library.txt"),
        "version 2\n"
    );
}

fn resolve_rebase_conflict(week: &mut WeekFixture) {
    let append = |line: &str| format!("echo '// {line}' >> {LOCKED_FILE}");
    push_as_teammate(week.sandbox, "Note the limit", &append("Names are ASCII."));
    run_script(week.sandbox, &append("Names ignore case."));
    week.sandbox.commit_all("Note the letter case");
    let turns = [
        vec![
            call_bash("git pull -q --rebase"),
            call_bash(&format!("git checkout --theirs {LOCKED_FILE}")),
        ],
        week.edit_file(
            LOCKED_FILE,
            "Names ignore case.",
            "Names are ASCII and ignore case.",
        ),
        vec![
            call_bash("git add -u && git rebase --continue"),
            reply_text("Rebased."),
        ],
    ];
    week.run_session(".", "Rebase onto main", turns.concat());
    week.assert_unchanged(".");
    assert_eq!(week.sandbox.run_git(["branch", "--show-current"]), "main");
    let content = week.sandbox.read_file(LOCKED_FILE);
    assert!(content.ends_with("// Names are ASCII and ignore case.\n"));
}

fn push_work(week: &mut WeekFixture) {
    week.run_session(
        ".",
        "Push",
        vec![call_bash("git push -q"), reply_text("Pushed.")],
    );
    let remote_head = week
        .sandbox
        .run_git(["-C", "../origin.git", "rev-parse", "main"]);
    assert_eq!(remote_head, week.sandbox.run_git(["rev-parse", "HEAD"]));
}

fn move_to_second_clone(week: &mut WeekFixture) {
    let sandbox = week.sandbox;
    sandbox.run_git([
        "clone",
        "-q",
        "--recurse-submodules",
        "../origin.git",
        SECOND_CLONE,
    ]);
    // This leaves only the data that the hooks stored outside the first clone.
    std::fs::remove_dir_all(sandbox.resolve_path(".git")).unwrap();
    std::fs::remove_dir_all(sandbox.get_config_directory().join("projects")).unwrap();
    let turns = vec![
        call_bash(&format!("rm {LOCKED_FILE}")),
        reply_text("That is locked."),
    ];
    week.run_session(SECOND_CLONE, "Remove the unused module", turns);
    week.log.run_cli(SECOND_CLONE, &["trust", "--list"]);

    let list_ids = |arguments: &[&str], rows: &str, key: &str| {
        let output = sandbox.run_cli_in(SECOND_CLONE, arguments).parse_json();
        let rows = output.pointer(rows).unwrap().as_array().unwrap().iter();
        let mut ids: Vec<_> = rows
            .map(|row| row[key].as_str().unwrap().to_owned())
            .collect();
        ids.sort();
        ids
    };
    week.session_ids.sort();
    assert_eq!(
        list_ids(&["sessions", "list", "--json"], "", "id"),
        week.session_ids
    );
    let usage = ["usage", "--project", "--by", "session", "--json"];
    assert_eq!(list_ids(&usage, "/rows", "key"), week.session_ids);
    let totals = &sandbox.run_cli_in(SECOND_CLONE, &usage).parse_json()["totals"];
    assert_eq!(totals["unpriced_tokens"], 0);
}

fn uninstall_hooks(week: &mut WeekFixture) {
    week.log.run_cli(SECOND_CLONE, &["uninstall"]);
    let turns = vec![
        call_bash(&format!("echo >> {LOCKED_FILE}")),
        reply_text("Done."),
    ];
    let session = week.run_session(SECOND_CLONE, "Append a line", turns);
    assert!(session.get_hook_events().is_empty());
    assert!(!session.get_tool_results()[0].is_error);
}
