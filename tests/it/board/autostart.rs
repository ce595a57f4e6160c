//! Tests `board autostart`. PATH contains only a stub, so no real service manager can be reached.

use std::fs;
use std::path::PathBuf;

use crate::support::{ProcessOutput, Sandbox, get_data_path};

struct AutostartFixture {
    sandbox: Sandbox,
    bin_directory: PathBuf,
    call_log: PathBuf,
}

impl AutostartFixture {
    fn with_service_manager(program: &str) -> Self {
        let sandbox = Sandbox::create_empty();
        let (bin_directory, call_log) = sandbox.create_stub_program(program);
        Self {
            sandbox,
            bin_directory,
            call_log,
        }
    }

    fn run_cli(&self, command_line: &str) -> ProcessOutput {
        let mut command = self.sandbox.build_product_command("vibe-hooks");
        let path = format!("{}:/no/50% \"<such>\"", self.bin_directory.display());
        ProcessOutput::run_command(
            command
                .args(command_line.split(' '))
                .env("PATH", path)
                .env("USERNAME", "me"),
        )
    }

    fn take_calls(&self) -> String {
        let calls = fs::read_to_string(&self.call_log).unwrap_or_default();
        fs::write(&self.call_log, "").unwrap();
        calls
    }
}

#[test]
fn registers_with_each_service_manager_until_uninstall() {
    for (program, expected_content, start_args, stop_args) in [
        (
            "systemctl",
            r#":/no/50%% \"<such>\"""#,
            "--user enable --now",
            "--user disable --now",
        ),
        (
            "launchctl",
            r#"50% "&lt;such&gt;"</string>"#,
            "bootstrap gui/",
            "bootout gui/",
        ),
        (
            "schtasks",
            "<LogonTrigger><UserId>me<",
            "/Run /TN",
            "/Delete /F /TN",
        ),
    ] {
        let fixture = AutostartFixture::with_service_manager(program);
        fixture
            .run_cli("board autostart on --dry-run")
            .expect_success();
        fixture.run_cli("uninstall").expect_success();
        assert_eq!(fixture.take_calls(), "");

        fixture
            .run_cli("board autostart on --port 5000")
            .expect_success();
        assert!(fixture.take_calls().contains(start_args));
        let status = fixture.run_cli("board autostart --json").parse_json();
        let file = PathBuf::from(status["login"]["file"].as_str().unwrap());
        assert!(file.starts_with(&fixture.sandbox.home));
        let text = encoding_rs::UTF_8
            .decode(&fs::read(&file).unwrap())
            .0
            .into_owned();
        let copy = fixture
            .sandbox
            .get_config_directory()
            .join("vibe-hooks/bin/vibe-hooks");
        for expected in [
            expected_content,
            copy.to_str().unwrap(),
            "--no-open",
            "--port=5000",
        ] {
            assert!(text.contains(expected), "{expected} in {text}");
        }

        fixture.run_cli("uninstall --scope local").expect_success();
        assert!(
            fixture
                .run_cli("uninstall --dry-run")
                .expect_success()
                .contains("start at login")
        );
        assert!(file.exists() && copy.exists() && fixture.take_calls().is_empty());
        fixture.run_cli("uninstall").expect_success();
        assert!(fixture.take_calls().contains(stop_args));
        assert!(!file.exists() && !copy.exists());
        assert_eq!(
            fixture.run_cli("board autostart --json").parse_json()["enabled"],
            false
        );
    }
}

#[test]
fn leaves_no_files_when_service_manager_fails_or_is_missing() {
    let fixture = AutostartFixture::with_service_manager("systemctl");
    let program = fixture.bin_directory.join("systemctl");
    fixture
        .sandbox
        .write_file(&program, "#!/bin/sh\necho no bus; exit 1\n");
    assert!(
        fixture
            .run_cli("board autostart on")
            .expect_failure()
            .contains("no bus")
    );
    let unit = fixture
        .sandbox
        .home
        .join(".config/systemd/user/vibe-hooks-board.service");
    assert!(
        !unit.exists()
            && fixture
                .run_cli("board autostart")
                .expect_success()
                .starts_with("Off")
    );

    fs::remove_file(program).unwrap();
    assert!(
        fixture
            .run_cli("board autostart on")
            .expect_failure()
            .contains("is on PATH")
    );
}

#[test]
fn disables_autostart_from_manifest_format_v1() {
    let fixture = AutostartFixture::with_service_manager("systemctl");
    let manifest_file = fixture
        .sandbox
        .get_config_directory()
        .join("vibe-hooks/login.json");
    fixture.sandbox.write_file(
        &manifest_file,
        fs::read(get_data_path("formats/login-1.json")).unwrap(),
    );
    fixture.run_cli("board autostart off").expect_success();
    assert!(fixture.take_calls().contains("disable") && !manifest_file.exists());
}
