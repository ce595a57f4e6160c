use serde_json::{Value, json};

use super::views::record_session;
use super::{collect_field, start_board};
use crate::support::board::BoardProcess;
use crate::support::mock_server::{MockResponse, MockServer};
use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox};

fn parse_embedded_snapshot(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"id="snapshot">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn configure_sharing(sandbox: &Sandbox, service: &MockServer, extra_config: &str) {
    let config = format!("[board]\nendpoint = '{}/in'\n{extra_config}", service.url);
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/config.toml"),
        config,
    );
}

#[test]
fn exports_self_contained_page_with_server_responses() {
    let (board, sandbox) = start_board();
    let id = board.add_task(
        json!({"title": "</script><!-- <script>", "status": "done", "report": "**Done**"}),
    );
    board.expect_status(201, "POST", "notes", json!({"title": "Why", "tasks": [id]}));
    sandbox.write_file("schema.sql", "CREATE TABLE users (id int, password text);");
    record_session(&sandbox);
    sandbox
        .run_cli(["board", "export", "--transcripts"])
        .expect_success();

    let page = sandbox.read_file("board.html");
    assert!(page.contains("default-src 'none'") && !page.contains(r#""assets/"#));
    assert!(!page.contains(&board.token));
    let snapshot = parse_embedded_snapshot(&page);
    let routes = snapshot["routes"].as_object().unwrap();
    assert!(routes.contains_key(&format!("project/tasks/{id}")));
    assert!(routes.contains_key(&format!("project/sessions/{SESSION_ID}")));
    for (route, response) in routes.iter().filter(|entry| entry.0 != "projects") {
        assert_eq!(
            *response,
            board.get_json(&format!("/api/{route}")),
            "{route}"
        );
    }
}

#[test]
fn export_omits_transcripts_secrets_and_other_projects_by_default() {
    let (board, sandbox) = start_board();
    let secret = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6");
    board.add_task(json!({"title": "Rotate", "description": secret}));
    record_session(&sandbox);
    sandbox.write_file(sandbox.base.join("other/CURRENT_PHASE.md"), PHASE);
    board.expect_status(
        201,
        "POST",
        "/api/projects",
        json!({"root": sandbox.base.join("other")}),
    );
    let export = |extra_args: &[&str]| {
        sandbox
            .run_cli(["board", "export", "--json"].iter().chain(extra_args))
            .parse_json()
    };

    let prompt =
        board.get_json(&format!("sessions/{SESSION_ID}"))["entries"][0]["text"].to_string();
    let default_export = export(&[]);
    let full_export = export(&["--all", "--transcripts"]);
    assert!(
        full_export.to_string().contains(&prompt) && !full_export.to_string().contains(&secret)
    );
    for private_text in [
        &prompt,
        "project/feed",
        "project/sessions",
        sandbox.base.to_str().unwrap(),
    ] {
        assert!(
            !default_export.to_string().contains(private_text),
            "{private_text}"
        );
    }
    let keys = |snapshot: &Value| collect_field(&snapshot["routes"]["projects"], "key");
    assert_eq!(keys(&default_export), json!(["project"]));
    assert_eq!(keys(&full_export), json!(["other", "project"]));
    assert_eq!(keys(&export(&["--project", "../other"])), json!(["other"]));
}

#[test]
fn overwrites_only_previous_snapshot() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("board.html", "mine");
    let export =
        |extra_args: &[&str]| sandbox.run_cli(["board", "export"].iter().chain(extra_args));
    for extra_args in [&[][..], &["-o", "board.html"]] {
        assert!(
            export(extra_args)
                .expect_failure()
                .contains("not an earlier snapshot")
        );
    }
    assert_eq!(sandbox.read_file("board.html"), "mine");
    export(&["-o", "new.html"]).expect_success();
    export(&["-o", "new.html"]).expect_success();
}

#[test]
fn posts_snapshot_after_changes_and_retries_until_accepted() {
    let sandbox = Sandbox::create_project(PHASE);
    let service = MockServer::start();
    configure_sharing(
        &sandbox,
        &service,
        "projects = ['project']\ntoken_env = 'DASH'",
    );
    let unavailable_response = || MockResponse::from_status(503).with_header("Retry-After", "0");
    service.set_responses(
        "/in",
        [
            unavailable_response(),
            unavailable_response(),
            unavailable_response(),
            unavailable_response(),
            MockResponse::from_body(""),
        ],
    );
    let mut command = sandbox.build_product_command("vibe-hooks");
    let board = BoardProcess::from_command(
        command
            .args(["board", "-p0", "--no-open"])
            .env("DASH", "open"),
    );
    for _ in 0..5 {
        assert_eq!(
            service.wait_for_request().headers["authorization"],
            "Bearer open"
        );
    }

    board.add_task(json!({"title": "News"}));
    let snapshot: Value = serde_json::from_str(&service.wait_for_request().body).unwrap();
    assert_eq!(
        snapshot["routes"]["project/cards"]["tasks"][0]["title"],
        "News"
    );
    assert!(snapshot["routes"]["project/sessions"].is_null());
}

#[test]
fn reads_push_settings_only_from_user_config() {
    let sandbox = Sandbox::create_project(PHASE);
    let service = MockServer::start();
    service.set_responses("/in", [MockResponse::from_body("")]);
    let push = |extra_args: &[&str]| {
        ProcessOutput::run_command(
            sandbox
                .build_product_command("vibe-hooks")
                .args(["board", "push"])
                .args(extra_args),
        )
    };
    let project_config = format!("[board]\nendpoint = '{}/in'\nprojects = ['*']", service.url);
    sandbox.write_file(".vibe-hooks/config.toml", project_config);
    assert!(push(&[]).expect_failure().contains("no endpoint is set"));
    for (settings, cause) in [
        ("", "no project is shared"),
        ("projects = ['shop']", "no project `shop`"),
        ("projects = ['*']\ntoken_env = 'DASH'", "DASH"),
    ] {
        configure_sharing(&sandbox, &service, settings);
        assert!(push(&[]).expect_failure().contains(cause), "{cause}");
    }
    configure_sharing(&sandbox, &service, "projects = ['*']");
    let revision = push(&["--dry-run"]).parse_json()["revision"].to_string();
    assert!(service.take_requests().is_empty());
    push(&[]).expect_success();
    assert!(service.wait_for_request().body.contains(&revision));
}
