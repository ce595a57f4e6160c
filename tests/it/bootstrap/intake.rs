//! Tests `intake`.

use std::fs::{self, File};
use std::io::Write;

use chrono::{TimeDelta, Utc};
use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder};
use serde_json::{Value, json};

use super::create_scaffolded_project;
use crate::setup::install::BuildFixture;
use crate::support::{ProcessOutput, SESSION_ID, Sandbox, get_data_path};

fn run_intake(sandbox: &Sandbox) -> Value {
    sandbox.run_cli(["intake", "--json"]).parse_json()
}

/// Returns `field` of each item in `list`.
fn collect_field<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].as_str().unwrap()).collect()
}

fn write_user_prompts(sandbox: &Sandbox, minutes_ago: i64, prompts: &[&str]) {
    let time = Utc::now() - TimeDelta::minutes(minutes_ago);
    let build_record =
        |text| json!({"type": "user", "timestamp": time, "message": {"content": text}});
    let lines = prompts
        .iter()
        .map(|prompt| build_record(prompt).to_string() + "\n");
    sandbox.write_file(
        sandbox.get_transcript_path(SESSION_ID),
        lines.collect::<String>(),
    );
}

fn create_token() -> String {
    format!("ghp_{}", "aB3".repeat(12))
}

fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Returns a single deflated ZIP entry without a central directory, because the intake reads only
/// the entries.
fn create_zip_entry(name: &str, text: &str) -> Vec<u8> {
    let mut header = b"PK\x03\x04\x14\0\0\0\x08".to_vec();
    header.resize(26, 0);
    header.extend([name.len() as u8, 0, 0, 0]);
    header.extend(name.bytes());
    let mut encoder = DeflateEncoder::new(header, Compression::best());
    encoder.write_all(text.repeat(9).as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn create_tar_archive(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(bytes.len() as u64);
    builder.append_data(&mut header, name, bytes).unwrap();
    builder.into_inner().unwrap()
}

#[test]
fn truncates_maximum_length_name_to_resolve_collision() {
    let sandbox = create_scaffolded_project();
    let name = "x".repeat(251) + ".txt";
    sandbox.write_file(&name, "new");
    sandbox.write_file(format!("data_lake/{name}"), "old");
    run_intake(&sandbox);
    assert_eq!(
        sandbox.read_file(format!("data_lake/{}-2.txt", "x".repeat(249))),
        "new"
    );
}

#[test]
fn commits_original_directory_then_moves() {
    let sandbox = create_scaffolded_project();
    sandbox.write_file("brief.v1.md", "An order book for a bakery.");
    sandbox.write_file("data_lake/Brief.v1.md", "An older one.");
    sandbox.write_file("사진 [1]/-a*.txt", "photo");
    let before = sandbox.snapshot_files();
    let dry_run = sandbox
        .run_cli(["intake", "--dry-run", "--json"])
        .parse_json();
    assert!(sandbox.snapshot_files() == before);

    let report = run_intake(&sandbox);
    assert_eq!(report["moved"], dry_run["moved"]);
    let moved = collect_field(&report["moved"], "to");
    assert_eq!(moved, ["data_lake/brief-2.v1.md", "data_lake/사진 [1]"]);
    assert_eq!(report["verdict"], "work");
    assert_eq!(report["material"], 3);
    assert_eq!(sandbox.run_git(["rev-list", "--count", "HEAD"]), "3");
    assert_eq!(sandbox.run_git(["show", "HEAD~:사진 [1]/-a*.txt"]), "photo");
    assert_eq!(
        sandbox.run_git(["show", "HEAD:data_lake/사진 [1]/-a*.txt"]),
        "photo"
    );
    assert_eq!(sandbox.read_file("data_lake/Brief.v1.md"), "An older one.");
    assert_eq!(sandbox.run_git(["status", "--porcelain"]), "");
}

#[test]
fn only_reports_on_later_runs_without_again_flag() {
    let sandbox = create_scaffolded_project();
    sandbox.write_file("brief.md", "x");
    run_intake(&sandbox);
    let head = sandbox.run_git(["rev-parse", "HEAD"]);
    sandbox.write_file("late.md", "y");
    assert_eq!(run_intake(&sandbox)["unsorted"], json!(["late.md"]));
    assert_eq!(sandbox.run_git(["rev-parse", "HEAD"]), head);
    let output = sandbox.run_cli(["intake", "--again"]);
    assert!(
        output
            .expect_success()
            .contains("late.md -> data_lake/late.md")
    );
}

#[test]
fn never_commits_secret_or_oversized_file() {
    let sandbox = create_scaffolded_project();
    let note = format!("Use\r\n{}\r\n", create_token());
    let text_with_bom = format!("\u{feff}{note}");
    let utf16_bytes = text_with_bom.encode_utf16().flat_map(u16::to_le_bytes);
    let create_zip_with_byte = |offset: usize, value| {
        let mut zip = create_zip_entry("a.txt", "x");
        zip[offset] = value;
        zip
    };
    for (file, bytes) in [
        ("id_ed25519", b"x".to_vec()),
        ("drop/Credentials.JSON", b"{}".to_vec()),
        ("drop/fine.txt", b"fine".to_vec()),
        ("fine.zip", create_zip_entry("a.txt", "fine")),
        ("notes.txt", note.clone().into()),
        ("staged.txt", note.clone().into()),
        ("wide.txt", utf16_bytes.collect()),
        (
            "log.gz",
            compress_gzip(&compress_gzip(note.repeat(9).as_bytes())),
        ),
        ("letter.docx", create_zip_entry("word/document.xml", &note)),
        ("keys.zip", create_zip_entry(".env", "x")),
        ("encrypted.zip", create_zip_with_byte(6, 1)),
        ("lzma.zip", create_zip_with_byte(8, 14)),
        ("flood.zip", create_zip_entry("a.txt", "").repeat(30_000)),
        (
            "fine.tgz",
            compress_gzip(&create_tar_archive("a.txt", b"fine")),
        ),
        (
            "keys.tgz",
            compress_gzip(&create_tar_archive("app/.env", b"x")),
        ),
        (
            "logs.tar",
            create_tar_archive("log.gz", &compress_gzip(note.repeat(9).as_bytes())),
        ),
        (
            "stored.zip",
            [
                &create_zip_with_byte(8, 0)[..18],
                &[4; 1],
                &[0; 11],
                b"BZh9",
            ]
            .concat(),
        ),
        ("sealed.bz2", b"BZh1".to_vec()),
        ("sealed.7z", b"7z\xbc\xaf".to_vec()),
        ("src/main.py", note.clone().into()),
        ("README.md", note.clone().into()),
    ] {
        sandbox.write_file(file, bytes);
    }
    let video = File::create(sandbox.resolve_path("video.mp4")).unwrap();
    video.set_len(26 << 20).unwrap();
    sandbox.run_git(["add", "staged.txt", "README.md"]);

    let report = run_intake(&sandbox);
    assert!(!report.to_string().contains(&create_token()));
    assert_eq!(collect_field(&report["not_committed"], "path").len(), 19);
    let committed = sandbox.run_git(["log", "--format=", "--name-only", "--no-renames", "-2"]);
    let mut committed: Vec<_> = committed
        .lines()
        .filter(|path| !path.contains("origin"))
        .collect();
    committed.retain(|path| !path.contains("fine"));
    assert_eq!(committed, [""; 0]);
    assert_eq!(sandbox.read_file("data_lake/notes.txt"), note);
    // No excluded file is staged. The moved files are ignored; those that were not moved stay
    // visible so that they can be fixed.
    assert_eq!(
        sandbox.run_git(["status", "--porcelain"]),
        " M README.md\n?? src/\n?? staged.txt"
    );
}

#[test]
fn scans_readable_parts_of_corrupt_archive() {
    let sandbox = create_scaffolded_project();
    let mut rng = fastrand::Rng::with_seed(8);
    for number in 0..200 {
        let mut bytes = match number % 2 {
            0 => create_zip_entry("a.txt", "plain words"),
            _ => compress_gzip(b"plain words"),
        };
        let offset = rng.usize(4..bytes.len());
        bytes[offset] = rng.u8(..);
        bytes.truncate(rng.usize(4..=bytes.len()));
        // A secret that follows the corrupt data must still be detected.
        bytes.extend(
            create_zip_entry("b.txt", &format!(" {} ", create_token()))
                .iter()
                .filter(|_| number % 2 == 0),
        );
        sandbox.write_file(format!("drop/{number}"), bytes);
    }
    let report = run_intake(&sandbox);
    let excluded_paths = collect_field(&report["not_committed"], "path");
    for number in 0..200 {
        assert_eq!(
            excluded_paths.contains(&&*format!("data_lake/drop/{number}")),
            number % 2 == 0,
            "{number}"
        );
    }
}

#[test]
fn never_moves_project_source_files() {
    let sandbox = create_scaffolded_project();
    sandbox.write_file("CURRENT_PHASE.md", "## Do NOT touch:\n- `legal/`\n");
    sandbox.write_file("main.py", "open('prices.csv')");
    let unmoved_files = [
        "Makefile",
        "PLAN.md",
        "engine/core.rs",
        "legal/terms.txt",
        "prices.csv",
        "src/a.txt",
    ];
    for file in unmoved_files.iter().chain(&["brief.pdf", "old-prices.csv"]) {
        sandbox.write_file(file, "x");
    }
    let input = json!({"file_path": sandbox.resolve_path("PLAN.md")});
    let call = json!({"type": "tool_use", "name": "Write", "input": input});
    let line = json!({"type": "assistant", "message": {"content": [call]}});
    sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), format!("{line}\n"));
    sandbox.run_git(["init", "-q", "cloned"]);
    sandbox.write_file("cloned/a.txt", "x");

    let report = run_intake(&sandbox);
    assert_eq!(
        collect_field(&report["moved"], "from"),
        ["brief.pdf", "old-prices.csv"]
    );
    assert_eq!(collect_field(&report["not_committed"], "path"), ["cloned/"]);
    for file in unmoved_files {
        assert_eq!(sandbox.run_git(["show", &format!("HEAD:{file}")]), "x");
    }
}

#[test]
fn decides_whether_to_work_wait_or_ask() {
    let sandbox = create_scaffolded_project();
    let automated_prompts = [
        "[vibe-hooks] Run it",
        "/clear",
        "<task-notification>x</task-notification>",
    ];
    write_user_prompts(&sandbox, 1, &automated_prompts);
    let report = run_intake(&sandbox);
    assert_eq!(report["user"]["messages"], 0);
    assert_eq!(report["verdict"], "ask");

    write_user_prompts(&sandbox, 10, &["An order book", "for bakers"]);
    let report = run_intake(&sandbox);
    assert_eq!(report["verdict"], "wait");
    assert_eq!(report["user"]["words"], 5);
    assert!(report["check_again_at"].is_string());

    write_user_prompts(&sandbox, 61, &["An order book"]);
    let text = sandbox.run_cli(["intake"]);
    assert!(text.expect_success().contains("1 message (3 words)"));
    assert!(text.expect_success().contains("Verdict: work"));
}

#[test]
fn waits_and_stays_pending_without_material() {
    let sandbox = Sandbox::create_empty();
    BuildFixture::create_in_cargo_bin(&sandbox)
        .run_cli("new --no-launch")
        .expect_success();
    let run_project_intake = || {
        let mut command = sandbox.build_product_command("vibe-hooks");
        command.current_dir(sandbox.resolve_path("untitled-project"));
        ProcessOutput::run_command(command.args(["intake", "--json"])).parse_json()
    };
    let report = run_project_intake();
    assert_eq!(
        (&report["verdict"], &report["commits"]),
        (&json!("wait"), &json!([]))
    );
    sandbox.write_file("untitled-project/brief.md", "x");
    assert_eq!(
        collect_field(&run_project_intake()["moved"], "from"),
        ["brief.md"]
    );
}

#[test]
fn resumes_run_interrupted_between_moves() {
    let sandbox = create_scaffolded_project();
    sandbox.write_file("a.txt", "a");
    sandbox.write_file("b.txt", "b");
    sandbox.commit_all("Take in the folder as it was found");
    fs::rename(
        sandbox.resolve_path("a.txt"),
        sandbox.resolve_path("data_lake/a.txt"),
    )
    .unwrap();
    let config_directory = vibe_hooks::claude::ConfigDirectory::new(sandbox.get_config_directory());
    let project = vibe_hooks::project::Project::from_root(&config_directory, &sandbox.root);
    let journal = sandbox.read_file(get_data_path("formats/intake-1.json"));
    sandbox.write_file(
        project.get_tree_state_directory().join("intake.json"),
        journal,
    );

    assert_eq!(
        collect_field(&run_intake(&sandbox)["moved"], "from"),
        ["a.txt", "b.txt"]
    );
    assert_eq!(sandbox.run_git(["show", "HEAD:data_lake/b.txt"]), "b");
    assert_eq!(sandbox.run_git(["status", "--porcelain"]), "");
}

#[test]
fn fails_before_any_change_when_preconditions_are_not_met() {
    let sandbox = create_scaffolded_project();
    sandbox.write_file("brief.md", "x");
    sandbox.run_git(["checkout", "-q", "--detach"]);
    assert!(
        sandbox
            .run_cli(["intake"])
            .expect_failure()
            .contains("no branch")
    );
    sandbox.run_git(["checkout", "-q", "main"]);
    fs::remove_dir_all(sandbox.resolve_path("data_lake")).unwrap();
    sandbox.write_file("data_lake", "a file");
    assert!(
        sandbox
            .run_cli(["intake"])
            .expect_failure()
            .contains("not a directory")
    );
    assert_eq!(sandbox.run_git(["rev-list", "--count", "HEAD"]), "1");
    assert!(sandbox.resolve_path("brief.md").exists());
}

#[test]
fn excludes_password_exports_and_moves_saved_page_with_assets() {
    let sandbox = create_scaffolded_project();
    sandbox.write_file(
        "logins.csv",
        "\u{feff}name,url,\"Password\"\r\nbank,b.test,otter\r\n",
    );
    sandbox.write_file("github-recovery-codes.txt", "abcde-12345");
    sandbox.write_file("Article.html", "<p>");
    sandbox.write_file("Article_files/a.js", "");
    run_intake(&sandbox);
    assert_eq!(
        sandbox.run_git(["ls-files", "*Article*", "*.csv", "*.txt"]),
        "data_lake/Article.html\ndata_lake/Article_files/a.js"
    );
}

#[test]
fn treats_edited_readme_as_material() {
    let sandbox = create_scaffolded_project();
    sandbox.write_file("README.md", "Build a site for my bakery");
    assert_eq!(run_intake(&sandbox)["verdict"], "work");
}
