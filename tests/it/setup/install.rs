//! Tests `install`, `uninstall` and `init`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use vibe_hooks::project::Hook;

use crate::support::{PHASE, ProcessOutput, Sandbox, get_data_path, get_executable_path};

const UNMANAGED_SETTINGS: &str = r#"{
    "note": "결제 \u00e9",
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "x": 1.50, "hooks": [{"type": "command", "command": "python3 scope-guard"}]}
        ],
        "SessionStart": [{"hooks": [
            {"type": "command", "command": "/opt/other/session-start", "args": []},
            {"type": "command", "command": ".claude/hooks/scope-guard"}
        ]}]
    }
}
"#;

/// A copy of `vibe-hooks` and its hook executables, in a directory of the sandbox.
pub struct BuildFixture<'a> {
    sandbox: &'a Sandbox,
    pub directory: PathBuf,
}

impl<'a> BuildFixture<'a> {
    pub fn create_in(sandbox: &'a Sandbox, relative_directory: &str) -> Self {
        let directory = sandbox
            .base
            .join(relative_directory.split('/').collect::<PathBuf>());
        fs::create_dir_all(&directory).unwrap();
        for name in Hook::ALL
            .iter()
            .map(|hook| hook.as_str())
            .chain(["vibe-hooks"])
        {
            let source = get_executable_path(name);
            let destination = directory.join(source.file_name().unwrap());
            if fs::hard_link(&source, &destination).is_err() {
                fs::copy(source, destination).unwrap();
            }
        }
        Self { sandbox, directory }
    }

    /// Creates the build in the directory that `cargo install` uses.
    pub fn create_in_cargo_bin(sandbox: &'a Sandbox) -> Self {
        Self::create_in(sandbox, "home/.cargo/bin")
    }

    pub fn get_executable_path(&self, name: &str) -> PathBuf {
        self.directory
            .join(get_executable_path(name).file_name().unwrap())
    }

    /// Runs this build's `vibe-hooks` with the space-separated `args`, with the build directory on
    /// PATH.
    pub fn run_cli(&self, args: &str) -> ProcessOutput {
        let inherited_path = std::env::var_os("PATH").unwrap();
        let path = [self.directory.clone()]
            .into_iter()
            .chain(std::env::split_paths(&inherited_path));
        let mut command = self
            .sandbox
            .build_command(self.get_executable_path("vibe-hooks"));
        command.env("PATH", std::env::join_paths(path).unwrap());
        if !self.directory.join("claude").exists() {
            command.envs([crate::support::CLIENT_VERSION_VARIABLE]);
        }
        ProcessOutput::run_command(command.args(args.split(' ')))
    }
}

pub fn get_settings_path(sandbox: &Sandbox) -> PathBuf {
    sandbox.get_config_directory().join("settings.json")
}

pub fn read_json(sandbox: &Sandbox, file: impl AsRef<Path>) -> Value {
    serde_json::from_str(sandbox.read_file(file).trim_start_matches('\u{feff}')).unwrap()
}

pub fn update_settings(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) {
    let mut settings = read_json(sandbox, get_settings_path(sandbox));
    change(&mut settings);
    sandbox.write_file(get_settings_path(sandbox), format!("{settings:#}"));
}

/// Returns every path in `sandbox`, with the content of the files that are not executables.
fn snapshot_text_files(sandbox: &Sandbox) -> Vec<(PathBuf, Option<String>)> {
    let entries = walkdir::WalkDir::new(&sandbox.base).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    let is_small = |path: &Path| {
        path.metadata()
            .is_ok_and(|metadata| metadata.len() < 100_000)
    };
    let read_text = |path: &Path| is_small(path).then(|| fs::read_to_string(path).ok())?;
    paths.map(|path| (path.clone(), read_text(&path))).collect()
}

/// Returns the command that the client starts for `handler`, in exec form or in shell form.
pub fn create_handler_command(sandbox: &Sandbox, handler: &Value) -> std::process::Command {
    let program = handler["command"].as_str().unwrap();
    let Some(args) = handler["args"].as_array() else {
        let mut shell = sandbox.build_command("/bin/sh");
        shell.args(["-c", program]);
        return shell;
    };
    let mut command = sandbox.build_command(program);
    command.args(args.iter().map(|arg| arg.as_str().unwrap()));
    command
}

/// Runs the guard that the settings `file` registers on an edit of a locked file. `search_path`
/// overrides PATH.
fn run_guard(
    sandbox: &Sandbox,
    file: impl AsRef<Path>,
    search_path: Option<String>,
) -> ProcessOutput {
    let guard = &read_json(sandbox, file)["hooks"]["PreToolUse"][0]["hooks"][0];
    let mut command = create_handler_command(sandbox, guard);
    command.envs(search_path.map(|value| ("PATH", value)));
    let payload = sandbox.build_edit_payload("src/billing/a.rs");
    ProcessOutput::run_with_stdin(&mut command, payload.to_string())
}

#[test]
fn restores_files_byte_for_byte_on_uninstall() {
    let crlf = format!("\u{feff}{}", UNMANAGED_SETTINGS.replace('\n', "\r\n"));
    let tabs = UNMANAGED_SETTINGS.replace("    ", "\t");
    let texts = [
        UNMANAGED_SETTINGS,
        &crlf,
        &tabs,
        "",
        "{}",
        " { \n\n } ",
        r#"{"hooks":{}}"#,
        r#"{"a":1,"hooks":{"Stop":[],"PreToolUse":[{"hooks":[]}]}}"#,
        r#"{"hooks":{"Stop":[]},"hooks":{}}"#,
    ];
    let sandbox = Sandbox::create_empty();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    let moved_build = BuildFixture::create_in(&sandbox, "home/.local/bin");
    for text in [None].into_iter().chain(texts.map(Some)) {
        text.inspect(|text| sandbox.write_file(get_settings_path(&sandbox), text));
        let before = snapshot_text_files(&sandbox);
        build.run_cli("install").expect_success();
        let installed_settings = sandbox.read_file(get_settings_path(&sandbox));
        assert!(
            build
                .run_cli("install")
                .expect_success()
                .contains("Already up to date")
        );
        assert_eq!(
            sandbox.read_file(get_settings_path(&sandbox)),
            installed_settings
        );
        moved_build
            .run_cli("install --statusline --mcp")
            .expect_success();
        let hooks = read_json(&sandbox, get_settings_path(&sandbox))["hooks"].to_string();
        assert_eq!(hooks.matches("stop-gate").count(), 1, "{text:?}");
        assert!(!hooks.contains(".cargo"));
        build.run_cli("uninstall").expect_success();
        assert_eq!(snapshot_text_files(&sandbox), before);
    }
}

#[test]
fn preserves_unmanaged_hooks_and_file_formatting() {
    let sandbox = Sandbox::create_empty();
    let file = get_settings_path(&sandbox);
    sandbox.write_file(
        &file,
        format!("\u{feff}{}", UNMANAGED_SETTINGS.replace('\n', "\r\n")),
    );
    let before = read_json(&sandbox, &file);
    BuildFixture::create_in_cargo_bin(&sandbox)
        .run_cli("install")
        .expect_success();
    let text = sandbox.read_file(&file);
    let after = read_json(&sandbox, &file);
    for event in ["PreToolUse", "SessionStart"] {
        assert_eq!(after["hooks"][event][0], before["hooks"][event][0]);
    }
    assert!(text.starts_with('\u{feff}') && text.contains(r"결제 \u00e9") && text.contains("1.50"));
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
}

#[test]
fn removes_only_managed_hooks_after_external_changes() {
    let sandbox = Sandbox::create_empty();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install").expect_success();
    let unmanaged_handler = json!({"type": "command", "command": "notify"});
    update_settings(&sandbox, |settings| {
        settings["model"] = "opus".into();
        let handlers = settings["hooks"]["Stop"][0]["hooks"].as_array_mut();
        handlers.unwrap().insert(1, unmanaged_handler.clone());
    });
    build.run_cli("uninstall").expect_success();
    assert_eq!(
        read_json(&sandbox, get_settings_path(&sandbox)),
        json!({"hooks": {"Stop": [{"hooks": [unmanaged_handler]}]}, "model": "opus"})
    );
    assert!(
        build
            .run_cli("uninstall")
            .expect_success()
            .contains("Nothing is installed")
    );
}

#[test]
fn reports_invalid_settings_without_writing() {
    let sandbox = Sandbox::create_empty();
    let deeply_nested = "[".repeat(100_000);
    for (command, text, cause) in [
        ("install", "{\n// mine\n}", "line 2 column 1"),
        ("install", "{\"a\": 1,\n}", "trailing comma at line 2"),
        ("install", "[]", "line 1 must be an object"),
        ("install", "{\n\n\"cleanupPeriodDays\": 0}", "line 3"),
        ("install", r#"{"hooks": {"Stop": {}}}"#, "`hooks.Stop`"),
        ("install", &format!("{{\"a\": {deeply_nested}"), "line 1"),
        (
            "install",
            &format!("{{\"a\": {deeply_nested}{}}}", "]".repeat(100_000)),
            "line 1",
        ),
        ("uninstall", "{\n// mine\n}", "line 2"),
    ] {
        sandbox.write_file(get_settings_path(&sandbox), text);
        let before = sandbox.snapshot_files();
        let output = sandbox.run_cli([command]);
        assert!(output.expect_failure().contains(cause), "{output:?}");
        assert!(output.stderr.contains("settings.json") && sandbox.snapshot_files() == before);
    }
}

#[test]
fn writes_nothing_on_dry_run() {
    let sandbox = Sandbox::create_empty();
    for (command, verb) in [("install", "Would install"), ("uninstall", "Would remove")] {
        let before = snapshot_text_files(&sandbox);
        let output = sandbox.run_cli([command, "--dry-run"]);
        assert_eq!(
            output.expect_success().matches(verb).count(),
            3,
            "{output:?}"
        );
        assert_eq!(snapshot_text_files(&sandbox), before);
        sandbox.run_cli([command]).expect_success();
    }
}

#[test]
fn retains_hook_copies_without_build_directory_until_last_uninstall() {
    let sandbox = Sandbox::create_project(PHASE);
    let build = BuildFixture::create_in(&sandbox, "checkout/target/release");
    build.run_cli("install").expect_success();
    build.run_cli("install --scope local").expect_success();
    fs::remove_dir_all(sandbox.base.join("checkout")).unwrap();
    assert_eq!(
        run_guard(&sandbox, get_settings_path(&sandbox), None).get_decision(),
        "deny"
    );

    let copy_directory = sandbox.get_config_directory().join("vibe-hooks/bin");
    let mut command = sandbox.build_product_command("vibe-hooks");
    ProcessOutput::run_command(command.current_dir(&sandbox.base).arg("uninstall"))
        .expect_success();
    assert_eq!(
        run_guard(&sandbox, ".claude/settings.local.json", None).get_decision(),
        "deny"
    );
    sandbox
        .run_cli(["config", "set", "--user", "review", "require"])
        .expect_success();
    sandbox
        .run_cli(["uninstall", "--scope", "local"])
        .expect_success();
    assert!(!copy_directory.exists() && !sandbox.resolve_path(".claude").exists());
    assert!(copy_directory.with_file_name("config.toml").exists());
}

#[test]
fn reports_and_replaces_outdated_copies() {
    let sandbox = crate::setup::doctor::create_healthy_project();
    BuildFixture::create_in(&sandbox, "v1")
        .run_cli("install")
        .expect_success();
    fs::remove_dir_all(sandbox.base.join("v1")).unwrap();
    let upgrade = BuildFixture::create_in_cargo_bin(&sandbox);
    assert!(!upgrade.run_cli("status").stderr.contains("earlier build"));

    let copy_directory = sandbox.get_config_directory().join("vibe-hooks/bin");
    let copy = copy_directory.join(
        upgrade
            .get_executable_path("vibe-hooks")
            .file_name()
            .unwrap(),
    );
    let copy = fs::File::options().write(true).open(copy).unwrap();
    copy.set_modified(std::time::UNIX_EPOCH).unwrap();
    drop(copy);
    assert!(upgrade.run_cli("status").stderr.contains("earlier build"));
    assert!(upgrade.run_cli("doctor").stdout.contains("earlier build"));
    upgrade.run_cli("install").expect_success();
    assert!(!copy_directory.exists());
    upgrade.run_cli("doctor").expect_success();
}

#[test]
fn rejects_incomplete_build() {
    let sandbox = Sandbox::create_empty();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    fs::remove_file(build.get_executable_path("stop-gate")).unwrap();
    assert!(
        build
            .run_cli("install")
            .expect_failure()
            .contains("stop-gate")
    );
    assert!(!get_settings_path(&sandbox).exists());
}

#[test]
fn installs_into_custom_config_directory_with_special_characters() {
    let sandbox = Sandbox::create_project(PHASE);
    let name = if cfg!(unix) {
        r#"my "con\fig" it's $x"#
    } else {
        "it's my config"
    };
    let directory = sandbox.base.join(name);
    let mut command = sandbox.build_product_command("vibe-hooks");
    command.env("CLAUDE_CONFIG_DIR", &directory);
    ProcessOutput::run_command(command.args(["install", "--mcp", "--statusline"])).expect_success();
    assert_eq!(
        sandbox.get_config_directory().read_dir().unwrap().count(),
        0
    );
    assert!(directory.join(".claude.json").exists() && !sandbox.home.join(".claude.json").exists());

    let file = directory.join("settings.json");
    assert_eq!(run_guard(&sandbox, &file, None).get_decision(), "deny");
    let status_line = &read_json(&sandbox, &file)["statusLine"]["command"];
    let words = shlex::split(status_line.as_str().unwrap()).unwrap();
    assert!(Path::new(&words[0]).is_file() && words[1] == "statusline");
}

#[cfg(unix)]
#[test]
fn preserves_settings_symlink_and_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = Sandbox::create_empty();
    let link = get_settings_path(&sandbox);
    let target = sandbox.base.join("dotfiles.json");
    sandbox.write_file(&target, UNMANAGED_SETTINGS);
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    for (command, is_installed) in [("install", true), ("uninstall", false)] {
        build.run_cli(command).expect_success();
        assert_eq!(
            sandbox.read_file(&target).contains("stop-gate"),
            is_installed
        );
        assert!(link.is_symlink());
        assert_eq!(
            target.metadata().unwrap().permissions().mode() & 0o777,
            0o640
        );
    }
}

#[cfg(unix)]
#[test]
fn writes_portable_project_scope_that_is_silent_without_executables() {
    let sandbox = Sandbox::create_project(PHASE);
    let build = BuildFixture::create_in(&sandbox, "some where");
    build
        .run_cli("install --scope project --mcp")
        .expect_success();
    let file = ".claude/settings.json";
    for file in [file, ".mcp.json"] {
        assert!(
            !sandbox
                .read_file(file)
                .contains(sandbox.base.to_str().unwrap())
        );
    }
    // Another tool's scope-guard comes first on PATH.
    let other_directory = sandbox.base.join("other");
    fs::create_dir(&other_directory).unwrap();
    for name in ["sh", "scope-guard"] {
        std::os::unix::fs::symlink(which::which("sh").unwrap(), other_directory.join(name))
            .unwrap();
    }
    let output = run_guard(&sandbox, file, Some(other_directory.display().to_string()));
    assert_eq!((output.expect_success(), &*output.stderr), ("", ""));
    let path = format!(
        "{}:{}",
        other_directory.display(),
        build.directory.display()
    );
    assert_eq!(run_guard(&sandbox, file, Some(path)).get_decision(), "deny");

    build.run_cli("uninstall --scope project").expect_success();
    assert!(
        !sandbox.resolve_path(".claude").exists() && !sandbox.resolve_path(".mcp.json").exists()
    );
}

#[test]
fn writes_settings_identical_to_example_file() {
    let sandbox = Sandbox::create_empty();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install").expect_success();
    let directory = json!(build.directory.join("")).to_string();
    let actual = sandbox
        .read_file(get_settings_path(&sandbox))
        .replace(".exe", "");
    assert_eq!(
        actual.replace(directory.trim_matches('"'), "/home/you/.cargo/bin/"),
        include_str!("../../../hooks.json.example")
    );
}

#[test]
fn never_replaces_or_shadows_custom_status_line() {
    let sandbox = Sandbox::create_project(PHASE);
    let custom_status_line =
        json!({"type": "command", "command": "vibe-hooks statusline | lolcat"});
    sandbox.write_file(
        get_settings_path(&sandbox),
        json!({"statusLine": custom_status_line}).to_string(),
    );
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    for scope in ["user", "local"] {
        let output = build.run_cli(&format!("install --statusline --scope {scope}"));
        assert!(output.stderr.contains("your own status line"), "{output:?}");
    }
    assert!(
        !sandbox
            .read_file(".claude/settings.local.json")
            .contains("statusLine")
    );
    build
        .run_cli("install --statusline --scope project")
        .expect_failure();
    build.run_cli("uninstall").expect_success();
    assert_eq!(
        read_json(&sandbox, get_settings_path(&sandbox))["statusLine"],
        custom_status_line
    );
}

#[test]
fn updates_mcp_and_status_line_on_reinstall_and_preserves_client_state() {
    let sandbox = Sandbox::create_project(PHASE);
    let file = sandbox.get_config_directory().join(".claude.json");
    let state = r#"{"numStartups": 3, "mcpServers": {"other": {"command": "x"}}}"#;
    sandbox.write_file(&file, state);
    BuildFixture::create_in_cargo_bin(&sandbox)
        .run_cli("install --mcp --statusline")
        .expect_success();
    let moved_build = BuildFixture::create_in(&sandbox, "home/.local/bin");
    moved_build.run_cli("install").expect_success();
    moved_build
        .run_cli("install --mcp --scope local")
        .expect_success();

    let servers = read_json(&sandbox, &file);
    let expected_server = json!({"type": "stdio", "command": moved_build.get_executable_path("vibe-hooks"), "args": ["mcp"]});
    assert_eq!(servers["mcpServers"]["vibe-hooks"], expected_server);
    let project = sandbox.root.to_str().unwrap().replace('\\', "/");
    assert_eq!(
        servers["projects"][project]["mcpServers"]["vibe-hooks"],
        expected_server
    );
    let status_line = &read_json(&sandbox, get_settings_path(&sandbox))["statusLine"];
    assert!(status_line.to_string().contains(".local"));

    moved_build
        .run_cli("uninstall --scope local")
        .expect_success();
    moved_build.run_cli("uninstall").expect_success();
    assert_eq!(sandbox.read_file(&file), state);
}

#[test]
fn reads_install_manifest_format_v1() {
    let sandbox = Sandbox::create_empty();
    let directory = sandbox.get_config_directory();
    let read_fixture = |name| fs::read(get_data_path("formats/install-v1").join(name)).unwrap();
    sandbox.write_file(get_settings_path(&sandbox), read_fixture("settings.json"));
    sandbox.write_file(
        directory.join("vibe-hooks/installed.json"),
        read_fixture("installed.json"),
    );
    sandbox.run_cli(["uninstall"]).expect_success();
    assert_eq!(
        sandbox.read_file(get_settings_path(&sandbox)),
        r#"{"hooks":{}}"#
    );
}

#[test]
fn creates_missing_files_at_repository_root_on_init() {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q"]);
    sandbox.write_file("src/billing/a.rs", "");
    let mut command = sandbox.build_product_command("vibe-hooks");
    ProcessOutput::run_command(command.current_dir(sandbox.resolve_path("src")).arg("init"))
        .expect_success();
    assert!(sandbox.resolve_path("CURRENT_PHASE.md").exists());
    let edit = sandbox.build_edit_payload("src/billing/a.rs");
    assert_eq!(sandbox.run_hook("scope-guard", &edit).expect_success(), "");

    fs::remove_file(sandbox.resolve_path("CURRENT_PHASE.md")).unwrap();
    sandbox.write_file("docs/CURRENT_PHASE.md", PHASE);
    sandbox.write_file(".vibe-hooks/config.toml", "# mine");
    let before = sandbox.snapshot_files();
    assert_eq!(
        sandbox
            .run_cli(["init"])
            .expect_success()
            .matches("Kept")
            .count(),
        2
    );
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn requires_explicit_directory_for_init_in_nested_repository() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_git(["init", "-q", "inner"]);
    let before = sandbox.snapshot_files();
    let mut init = sandbox.build_product_command("vibe-hooks");
    let output = ProcessOutput::run_command(
        init.args(["init", "--full"])
            .current_dir(sandbox.resolve_path("inner")),
    );
    assert!(output.expect_failure().contains("name the directory"));
    assert_eq!(sandbox.snapshot_files(), before);
}

#[cfg(unix)]
#[test]
fn requires_explicit_directory_for_init_in_home_directory() {
    let sandbox = Sandbox::create_empty();
    let run_init = |args: &[&str]| {
        let mut command = sandbox.build_product_command("vibe-hooks");
        ProcessOutput::run_command(command.env("HOME", &sandbox.root).args(args))
    };
    assert!(run_init(&["init"]).stderr.contains("is your home"));
    assert!(!sandbox.resolve_path("CURRENT_PHASE.md").exists());
    run_init(&["init", "."]).expect_success();
    assert!(sandbox.resolve_path("CURRENT_PHASE.md").exists());
}
