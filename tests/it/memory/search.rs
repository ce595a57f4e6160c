//! Tests the `search` command.

use std::fs;

use serde_json::{Value, json};

use crate::support::{PHASE, SESSION_ID, Sandbox};

fn search_hits(sandbox: &Sandbox, query: &str) -> Vec<Value> {
    let results = sandbox
        .run_cli(["search", "--json", "--", query])
        .parse_json();
    results.as_array().unwrap().clone()
}

fn search_locators(sandbox: &Sandbox, query: &str) -> Vec<String> {
    let get_locator = |hit: &Value| hit["locator"].as_str().unwrap().to_owned();
    search_hits(sandbox, query)
        .iter()
        .map(get_locator)
        .collect()
}

fn save_session(sandbox: &Sandbox, prompt: &str) {
    let line = json!({"type": "user", "uuid": "u1", "timestamp": "2027-01-01T10:00:00Z", "message": {"role": "user", "content": prompt}});
    sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), format!("{line}\n"));
    let end_payload = sandbox.build_payload("SessionEnd", json!({"reason": "other"}));
    sandbox
        .run_hook("transcript-saver", &end_payload)
        .expect_success();
}

#[test]
fn finds_every_kind_by_stem_with_locator_snippet_and_reason() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox
        .run_cli(["task", "add", "Retrying payments", "--status", "done"])
        .expect_success();
    sandbox.run_cli(["task", "archive"]).expect_success();
    sandbox
        .run_cli(["task", "add", "Other", "--description", "It retries twice."])
        .expect_success();
    sandbox
        .run_cli(["note", "add", "Backoff", "--why", "a retry storm"])
        .expect_success();
    sandbox.write_file(
        "docs/ops.md",
        "# Ops\n\nIntro.\n\n## Failures\n\nFirst line.\nJobs are retried.\n",
    );
    sandbox.commit_all("Add a retry");
    save_session(&sandbox, "why so many retries?");

    let hits = search_hits(&sandbox, "retry");
    let mut kinds: Vec<_> = hits
        .iter()
        .map(|hit| hit["kind"].as_str().unwrap())
        .collect();
    kinds.sort_unstable();
    assert_eq!(
        kinds,
        ["archive", "commit", "doc", "note", "session", "task"]
    );
    let doc = hits.iter().find(|hit| hit["kind"] == "doc").unwrap();
    assert_eq!(
        (&doc["locator"], &doc["title"]),
        (&json!("docs/ops.md:8"), &json!("Failures"))
    );
    assert!(
        doc["snippet"]
            .as_str()
            .unwrap()
            .ends_with("Jobs are retried.")
    );
    assert_eq!(doc["why"], "all terms: retried in text");
    assert_eq!(
        sandbox
            .run_cli(["search", "retry", "--kind", "note", "--json"])
            .parse_json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn ranks_title_above_body_and_all_terms_above_partial_match() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("a.md", "# Other\nThe cache is mentioned here.\n");
    sandbox.write_file("b.md", "# Cache\nHow eviction works in it.\n");
    assert_eq!(search_locators(&sandbox, "cache"), ["b.md:1", "a.md:2"]);
    assert_eq!(
        search_locators(&sandbox, "what is the cache eviction"),
        ["b.md:1"]
    );
    assert_eq!(search_locators(&sandbox, "evict zebra"), ["b.md:2"]);
    assert!(search_locators(&sandbox, "\"eviction cache\"").is_empty());
}

#[test]
fn finds_cjk_text_and_punctuation() {
    let sandbox = Sandbox::create_project(PHASE);
    for (file, text) in [
        ("ko.md", "결제모듈을 수정했습니다"),
        ("zh.md", "昨天数据库迁移失败了"),
        ("ja.md", "サーバーの設定を確認します"),
        ("code.md", "call user_import::run() in C++, café"),
    ] {
        sandbox.write_file(file, text);
    }
    for (query, file) in [
        ("결제", "ko.md"),
        ("모듈이", "ko.md"),
        ("\u{1106}\u{1169}\u{1103}\u{1172}\u{11af}", "ko.md"),
        ("迁移", "zh.md"),
        ("库", "zh.md"),
        ("数据库的迁移", "zh.md"),
        ("設定", "ja.md"),
        ("ｻｰﾊﾞｰ", "ja.md"),
        ("user_import::run()", "code.md"),
        ("CAFE", "code.md"),
        ("c++ NOT (\"call", "code.md"),
    ] {
        assert_eq!(
            search_locators(&sandbox, query).first(),
            Some(&format!("{file}:1")),
            "{query}"
        );
    }
    assert_eq!(
        search_hits(&sandbox, "迁移")[0]["snippet"],
        "昨天数据库迁移失败了"
    );
    for query in ["", "\"", "* ^ - :", "移迁"] {
        assert!(search_hits(&sandbox, query).is_empty(), "{query}");
    }
}

#[test]
fn updates_index_after_edits_branch_switches_and_corruption() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("a.md", "apple");
    sandbox.commit_all("Start");
    sandbox.run_git(["switch", "-qc", "side"]);
    sandbox
        .run_cli(["task", "add", "Pick mangoes"])
        .expect_success();
    sandbox.commit_all("Plan the mango harvest");
    assert_eq!(search_hits(&sandbox, "mango").len(), 2);
    sandbox.run_git(["switch", "-q", "main"]);
    assert!(search_hits(&sandbox, "mango").is_empty());
    sandbox.write_file("a.md", "mango");
    assert_eq!(search_locators(&sandbox, "mango"), ["a.md:1"]);
    assert!(search_hits(&sandbox, "apple").is_empty());

    for entry in sandbox
        .resolve_path(".git/vibe-hooks/index")
        .read_dir()
        .unwrap()
    {
        fs::write(
            entry.unwrap().path(),
            "not a database, however long one looks at it",
        )
        .unwrap();
    }
    assert_eq!(search_locators(&sandbox, "mango"), ["a.md:1"]);
}

#[test]
fn excludes_ignored_documents_except_private_directory() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".gitignore", "private/\nnode_modules/\n");
    for file in [
        "private/plan.md",
        "node_modules/x/README.md",
        "nested/README.md",
    ] {
        sandbox.write_file(file, "walrus");
    }
    sandbox.run_git(["init", "-q", "nested"]);
    assert_eq!(search_locators(&sandbox, "walrus"), ["private/plan.md:1"]);
}

#[test]
fn removes_forgotten_session_from_index() {
    let sandbox = Sandbox::create_project(PHASE);
    save_session(&sandbox, "the walrus plan");
    assert_eq!(
        search_locators(&sandbox, "walrus"),
        [format!("session#{SESSION_ID}")]
    );
    sandbox
        .run_cli(["sessions", "forget", SESSION_ID])
        .expect_success();
    assert!(search_hits(&sandbox, "walrus").is_empty());
    let git_directory = sandbox.resolve_path(".git");
    for (path, bytes) in sandbox
        .snapshot_files()
        .iter()
        .filter(|(path, _)| path.starts_with(&git_directory))
    {
        assert!(
            memchr::memmem::find(bytes, b"walrus").is_none(),
            "{}",
            path.display()
        );
    }
}

#[test]
fn returns_one_hit_with_correct_line_for_long_section() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("log.md", "filler words\n".repeat(20_000) + "the needle\n");
    assert_eq!(search_locators(&sandbox, "needle"), ["log.md:20001"]);
    assert_eq!(search_locators(&sandbox, "filler").len(), 1);
}
