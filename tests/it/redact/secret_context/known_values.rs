//! Tests that a value that was redacted once, or is in an env file, is redacted everywhere.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::origins::save_and_export;
use super::*;
use crate::support::ProcessOutput;

fn build_password_assignment_records() -> String {
    build_bash_records(
        "cat ../other/settings",
        &format!("DB_PASSWORD={PASSWORD}\n"),
    )
}

#[test]
fn redacts_later_occurrences_in_any_form() {
    let sandbox = create_project();
    save_turn(&sandbox, SESSION_ID, &build_password_assignment_records());
    let later_records = [
        build_prompt(PASSWORD),
        build_assistant_record(&format!("It is `{PASSWORD}`.")),
        build_bash_records(
            "make",
            &format!("ValueError: bad login ('app', '{PASSWORD}')"),
        ),
        build_bash_records(
            "grep -r marmot",
            &PASSWORD.replace("marmot", "\x1b[31mmarmot\x1b[m"),
        ),
        build_assistant_record("In base64: UXVpZXQtbWFybW90LTUy"),
    ];

    save_turn(&sandbox, SESSION_ID, &later_records.concat());

    let exported = export_session(&sandbox, SESSION_ID);
    assert_eq!(
        exported.matches("[REDACTED:known-secret]").count(),
        later_records.len()
    );
    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn redacts_base64_at_every_alignment() {
    for password in [PASSWORD, "marmot52"] {
        let users = ["admin", "app", "user"];
        let encoded = users.map(|user| BASE64.encode(format!("{user}:{password}")));
        let records = build_bash_records("cat .env", &format!("DB_PASSWORD={password}"))
            + &build_assistant_record(&encoded.join(" "));

        let exported = save_and_export(&records);

        let count = exported.matches("[REDACTED:known-secret]").count();
        assert_eq!(count, users.len(), "{exported}");
    }
}

#[test]
fn redacts_form_encoded_value() {
    let sandbox = create_project();
    sandbox.write_file(".env", "DB_PASSWORD='quiet marmot&52'");

    save_turn(
        &sandbox,
        SESSION_ID,
        &build_assistant_record("u=a&p=quiet+marmot%2652"),
    );

    assert_not_stored(&sandbox, "quiet+marmot%2652");
}

#[test]
fn does_not_remember_value_after_prose_label() {
    let prompt = build_prompt("Compare zxcvbn4, Keystore2 and argon2id.");
    let response =
        build_assistant_record("Password: zxcvbn4\nThe secret is Keystore2\npassword: argon2id");

    let exported = save_and_export(&format!("{prompt}{response}"));

    assert!(exported.starts_with(&prompt), "{exported}");
}

#[test]
fn remembers_value_with_strong_evidence() {
    for (text, value) in [
        ("My password is Bv6tRk1Jm8Qa3Uy0", "Bv6tRk1Jm8Qa3Uy0"),
        ("Password: Summer2027!", "Summer2027!"),
        ("db:\n  password: marmot52\n", "marmot52"),
        ("Config{Password: \"marmot52\"}", "marmot52"),
    ] {
        let records = build_prompt(text) + &build_assistant_record(&format!("Trying {value} now."));

        let exported = save_and_export(&records);

        assert!(!exported.contains(value), "{exported}");
    }
}

#[test]
fn redact_command_detects_secret_from_client_transcript() {
    let sandbox = create_project();
    // The saved assignment contains a placeholder, so only the client's transcript identifies the
    // value as a secret.
    let user_config = sandbox.get_config_directory().join("vibe-hooks");
    save_turn(&sandbox, SESSION_ID, &build_password_assignment_records());
    for entry in walkdir::WalkDir::new(user_config) {
        let entry = entry.unwrap();
        if entry.file_name() == "known-secrets.json" {
            std::fs::remove_file(entry.path()).unwrap();
        }
    }
    save_turn(&sandbox, SESSION_ID, &build_assistant_record(PASSWORD));
    assert!(export_session(&sandbox, SESSION_ID).contains(PASSWORD));

    sandbox.run_cli(["sessions", "redact"]).expect_success();

    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn redacts_value_in_later_session() {
    let sandbox = create_project();
    save_turn(&sandbox, SESSION_ID, &build_password_assignment_records());

    save_turn(
        &sandbox,
        OTHER_SESSION,
        &build_prompt(&format!("try {PASSWORD}")),
    );

    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn purges_occurrences_saved_before_secret_was_detected() {
    let sandbox = create_project();
    let initial_records =
        build_prompt(&format!("try {PASSWORD}")) + &build_assistant_record("Trying.");
    save_turn(&sandbox, OTHER_SESSION, &initial_records);
    save_turn(&sandbox, SESSION_ID, &initial_records);
    sandbox.run_cli(["search", "try"]).expect_success();

    save_turn(&sandbox, SESSION_ID, &build_password_assignment_records());

    assert_not_stored(&sandbox, PASSWORD);
    let expected = initial_records.replace(PASSWORD, "[REDACTED:known-secret]");
    assert_eq!(export_session(&sandbox, OTHER_SESSION), expected);
}

#[test]
fn preserves_handoff_after_purge() {
    let sandbox = create_project();
    save_turn(
        &sandbox,
        SESSION_ID,
        &build_prompt(&format!("try {PASSWORD}")),
    );
    save_turn(&sandbox, SESSION_ID, &build_password_assignment_records());
    let fields = json!({"session_id": OTHER_SESSION, "source": "startup"});

    let briefing = sandbox.run_hook(
        "session-start",
        &sandbox.build_payload("SessionStart", fields),
    );

    let briefing = briefing.get_model_context();
    assert!(
        briefing.contains(r#"was last asked: "try [REDACTED:known-secret]""#),
        "{briefing}"
    );
}

#[test]
fn command_purges_session_too_large_for_hook() {
    let sandbox = create_project();
    let padding = build_assistant_record(&"0".repeat(1 << 20)).repeat(17);
    save_turn(
        &sandbox,
        OTHER_SESSION,
        &(build_prompt(PASSWORD) + &padding),
    );
    save_turn(&sandbox, SESSION_ID, &build_password_assignment_records());

    sandbox.run_cli(["sessions", "list"]).expect_success();

    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn redacts_values_of_env_files_that_session_never_read() {
    for (path, content) in [
        (".env", format!("DB_PASSWORD={PASSWORD}")),
        (
            ".env.local",
            format!("\u{feff}export SMTP_PASS='{PASSWORD}' # mail\r\n"),
        ),
        (
            "apps/api/.env",
            format!("DATABASE_URL=postgres://app:{PASSWORD}@db/app"),
        ),
        ("config/master.key", PASSWORD.to_owned()),
    ] {
        let sandbox = create_project();
        sandbox.write_file(path, content);

        save_turn(
            &sandbox,
            SESSION_ID,
            &build_assistant_record(&format!("Found {PASSWORD}.")),
        );

        assert_not_stored(&sandbox, PASSWORD);
    }
}

#[cfg(unix)]
#[test]
fn finds_env_file_added_after_search_was_cached() {
    let sandbox = create_project();
    for index in 0..70 {
        sandbox.write_file(format!("apps/app{index}/main.c"), "");
    }
    sandbox.run_cli(["task", "add", "First"]).expect_success();
    for entry in walkdir::WalkDir::new(&sandbox.root).max_depth(3) {
        let file = std::fs::File::open(entry.unwrap().path()).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    sandbox.run_cli(["task", "add", "Second"]).expect_success();
    let mut files = sandbox.snapshot_files().into_iter();
    assert!(files.any(|(path, _)| path.ends_with("env-files.json")));
    sandbox.write_file("apps/app7/.env", format!("DB_PASSWORD={PASSWORD}"));

    let task = sandbox
        .run_cli(["task", "add", PASSWORD, "--json"])
        .parse_json();

    assert_eq!(task["title"], "[REDACTED:known-secret]");
}

#[test]
fn remembers_value_after_env_file_is_rotated() {
    let sandbox = create_project();
    sandbox.write_file(".env", format!("DB_PASSWORD={PASSWORD}"));
    save_turn(&sandbox, SESSION_ID, &build_prompt("Rotate it."));
    sandbox.write_file(".env", "DB_PASSWORD=");

    save_turn(
        &sandbox,
        SESSION_ID,
        &build_assistant_record(&format!("It was {PASSWORD}.")),
    );

    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn keeps_ordinary_values_of_env_files() {
    let sandbox = create_project();
    let env_file = "DB_PASSWORD=postgres\nNODE_ENV=development\nPORT=3000\nADMIN_PASSWORD=admin123\n\
        JWT_SECRET=changeme\nMYSQL_USER=bookshop\nMYSQL_PASSWORD=bookshop\nREGION=eu-west-1\n\
        MODEL=claude-haiku-4-5-20251001\nAUTH_DOMAIN=shop.example.com\nCACHE_KEY=products_v2\n\
        REDIS_PASSWORD=redis7pw\nAPI_URL=http://localhost:8080/v1\nTOKEN_TTL=3600000000\n";
    sandbox.write_file(".env", env_file);
    sandbox.write_file(".env.example", "REDIS_PASSWORD=redis7pw\n");
    save_turn(
        &sandbox,
        OTHER_SESSION,
        &build_bash_records("cat .env", env_file),
    );
    let values = env_file
        .lines()
        .filter_map(|line| Some(line.split_once('=')?.1));
    let response = build_assistant_record(&values.collect::<Vec<_>>().join(" and "));

    save_turn(&sandbox, SESSION_ID, &response);

    assert_eq!(export_session(&sandbox, SESSION_ID), response);
}

#[test]
fn keeps_common_word_from_process_environment() {
    let sandbox = create_project();
    let response = build_assistant_record("Start postgres first.");
    append_text(&sandbox.get_transcript_path(SESSION_ID), &response);
    let mut hook = sandbox.build_product_command("transcript-saver");
    hook.env("PGPASSWORD", "postgres");

    ProcessOutput::run_with_stdin(
        &mut hook,
        sandbox.build_payload("Stop", json!({})).to_string(),
    )
    .expect_success();

    assert_eq!(export_session(&sandbox, SESSION_ID), response);
}

#[test]
fn redacts_fragment_of_previously_detected_private_key() {
    let sandbox = create_project();
    let template = "{begin}\n«{b64}\n{b64}\n{b64}»\n{end}";
    let key = crate::redact::corpus::generate_sample(template, &mut fastrand::Rng::with_seed(1));
    save_turn(&sandbox, SESSION_ID, &build_prompt(&key.text));

    save_turn(
        &sandbox,
        SESSION_ID,
        &build_bash_records("sed -n 3p k", &key.secret_parts[1]),
    );

    assert_not_stored(&sandbox, &key.secret_parts[1]);
}

/// Commits a file that contains [`PASSWORD`], and returns review-gate's output for a push of that
/// commit.
fn review_push_of_password(sandbox: &Sandbox) -> ProcessOutput {
    sandbox.write_file(".gitignore", ".env\n");
    sandbox.write_file("deploy.sh", format!("connect app {PASSWORD}\n"));
    sandbox.commit_all("Add a deploy script");
    sandbox.run_git(["init", "-q", "--bare", "../remote.git"]);
    sandbox.run_git(["remote", "add", "origin", "../remote.git"]);
    sandbox.run_hook(
        "review-gate",
        &sandbox.build_bash_payload("git push origin main"),
    )
}

#[test]
fn push_review_reports_value_of_env_file() {
    let sandbox = create_project();
    sandbox.write_file("api/.env", format!("DB_PASSWORD={PASSWORD}"));

    let reason = review_push_of_password(&sandbox).get_reason();

    assert!(reason.contains("known-secret"), "{reason}");
}

#[test]
fn push_review_ignores_value_that_may_be_test_fixture() {
    let sandbox = create_project();
    let fixture = format!("login(password='{PASSWORD}')");
    save_turn(
        &sandbox,
        SESSION_ID,
        &build_bash_records("cat test.py", &fixture),
    );

    let output = review_push_of_password(&sandbox);

    assert!(
        !output.expect_success().contains("known-secret"),
        "{output:#?}"
    );
}
