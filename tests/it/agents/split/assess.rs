use serde_json::{Value, json};

use crate::support::{ProcessOutput, Sandbox};

const LARGE_DIRECTIVE: &str = "Add JWT login with bcrypt and route middleware";

fn run_assess(sandbox: &Sandbox, args: &[&str]) -> Value {
    sandbox
        .run_cli([&["split", "assess", "--json"], args].concat())
        .parse_json()
}

#[test]
fn executes_small_change_and_splits_large_change_in_any_directory() {
    let sandbox = Sandbox::create_empty();
    let before = sandbox.snapshot_files();
    assert_eq!(
        run_assess(&sandbox, &["Fix typo in README"])["decision"],
        "execute"
    );
    assert_eq!(
        run_assess(&sandbox, &[LARGE_DIRECTIVE])["decision"],
        "split"
    );
    assert_eq!(
        run_assess(&sandbox, &[LARGE_DIRECTIVE, "--threshold", "8.5"])["decision"],
        "execute"
    );
    let output = sandbox.run_cli(["split", "assess", LARGE_DIRECTIVE]);
    for step in [
        "the pattern authentication",
        "(1 + 2) × (1 + 0.5 × 3) = 7.5",
        "8.5, above the threshold of 4",
    ] {
        assert!(output.expect_success().contains(step), "{output:#?}");
    }
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn reports_stack_likely_files_and_permissions() {
    let sandbox = super::create_project();
    sandbox.write_file("package.json", r#"{"dependencies": {"react": "19"}}"#);
    sandbox.write_file("ui/LoginForm.tsx", "");
    sandbox.write_file("api/util.py", "def check_token(): pass");
    sandbox.write_file("build/login.js", "");
    sandbox.write_file(".gitignore", "build/");
    let settings = json!({"permissions": {"allow": ["Bash(npm:*)", "Bash(git *)"], "deny": ["Bash(git commit *)"]}});
    sandbox.write_file(
        sandbox.get_config_directory().join("settings.json"),
        settings.to_string(),
    );

    let assessment = run_assess(
        &sandbox,
        &[&format!(
            "{LARGE_DIRECTIVE} in store.py, with check_token, on Postgres"
        )],
    );
    assert_eq!(assessment["stack"], json!(["Node.js", "react"]));
    let paths: Vec<_> = assessment["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| &file["path"])
        .collect();
    assert_eq!(paths, ["api/store.py", "api/util.py", "ui/LoginForm.tsx"]);
    for (rule, is_granted) in [
        ("Edit", false),
        ("Bash(npm *)", true),
        ("Bash(psql *)", false),
        ("Bash(cat api/new.py ui/new.py)", false),
        ("Bash(git add *)", true),
        ("Bash(git commit *)", false),
    ] {
        let mut permissions = assessment["permissions"].as_array().unwrap().iter();
        assert_eq!(
            permissions
                .find(|permission| permission["rule"] == rule)
                .unwrap()["granted"],
            is_granted,
            "{rule}"
        );
    }
}

#[test]
fn normalizes_stdin_directive_and_rejects_invalid_input() {
    let sandbox = Sandbox::create_empty();
    let assess_stdin = |text: String| {
        ProcessOutput::run_with_stdin(
            sandbox
                .build_product_command("vibe-hooks")
                .args(["split", "assess", "--json", "-"]),
            text,
        )
    };
    assert_eq!(
        assess_stdin(format!("\u{feff}{}\r\n", LARGE_DIRECTIVE.to_uppercase())).parse_json()["complexity"],
        7.5
    );
    assert!(
        assess_stdin(" \n".to_owned())
            .expect_failure()
            .contains("is empty")
    );
    assert!(
        assess_stdin("word ".repeat(20_000))
            .expect_failure()
            .contains("64 KiB")
    );
    assert!(
        sandbox
            .run_cli(["split", "assess", "x", "--threshold", "NaN"])
            .expect_failure()
            .contains("number")
    );
}
