//! Tests that the ignore rule matcher agrees with `git check-ignore`.

use std::collections::BTreeSet;

use serde_json::json;
use vibe_hooks::git::Checkout;
use vibe_hooks::git::ignore::IgnoreMatcher;

use crate::support::{ProcessOutput, Sandbox};

/// The names of directories and files. Each is valid on Linux.
const NAMES: &[&str] = &[
    "a", "b", "ab", "A", "a.log", "Icon", "Icon\r", "a ", " a", "a b", "{a,b}", "[a]", "#a", "!a",
    "é", "1", "-", "a\t", "*", "\\",
];
#[rustfmt::skip]
const PATTERN_COMPONENTS: &[&str] = &[
    "a", "b", "ab", "A", "*", "**", "***", "a*", "*b", "*.log", "?", "??", "a?", "[ab]", "[!a]",
    "[^a]*", "[a-b]", "[b-a]", "[]a]", "[a-]", "[a", "[[:digit:]]", "[[:upper:]]", "[[:nope:]]",
    r"\[a]", "{a,b}", "Icon", "Icon\r", "Icon?", "a b", r"a\ ", " a", r"\#a", r"\!a", "é", r"\*",
    r"\\", "a\t", "*a*b*", "**b",
];
const LINE_ENDINGS: &[&str] = &["\n", "\n", "\r\n", "  \n", "/\n", "/ \r\n", "\\\n"];

fn generate_rules(random: &mut fastrand::Rng) -> String {
    let mut text = String::new();
    for _ in 0..random.usize(1..5) {
        text += random.choice(["", "", "", "/", "!", "!/", "#"]).unwrap();
        let component_count = random.choice([1, 1, 1, 2, 2, 3]).unwrap();
        let components: Vec<_> = (0..component_count)
            .map(|_| *random.choice(PATTERN_COMPONENTS).unwrap())
            .collect();
        text += &components.join("/");
        text += random.choice(LINE_ENDINGS).unwrap();
    }
    text
}

/// Returns the subset of `paths` that `git check-ignore` reports.
fn run_check_ignore(sandbox: &Sandbox, paths: &[String]) -> BTreeSet<String> {
    let mut command = sandbox.build_command("git");
    command.args(["check-ignore", "--no-index", "-z", "--stdin"]);
    let output = ProcessOutput::run_with_stdin(&mut command, paths.join("\0") + "\0");
    assert!(matches!(output.exit_code, Some(0 | 1)), "{output:?}");
    output
        .stdout
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

#[cfg(target_os = "linux")]
#[test]
fn matches_same_files_as_git_for_random_rules() {
    let sandbox = Sandbox::create_project("");
    // This process reads the developer's global git config, so the repository config overrides it.
    sandbox.run_git(["config", "core.excludesFile", "../global-ignore"]);
    sandbox.run_git(["config", "core.ignoreCase", "false"]);
    let mut paths = Vec::new();
    for first in NAMES {
        for second in NAMES {
            paths.push(format!("{first}/{second}"));
            paths.push(format!("a/{first}/{second}"));
            paths.push(format!("{first}/b/a/{second}"));
        }
    }
    let checkout = Checkout::from_root(&sandbox.root).unwrap();
    let mut random = fastrand::Rng::with_seed(15);
    let mut ignored_count = 0;
    for _ in 0..150 {
        let files = [
            ".gitignore",
            "a/.gitignore",
            ".git/info/exclude",
            "../global-ignore",
        ];
        let rules = files.map(|file| (file, generate_rules(&mut random)));
        for (file, text) in &rules {
            sandbox.write_file(file, text);
        }
        let expected = run_check_ignore(&sandbox, &paths);
        let ignore = IgnoreMatcher::new(&sandbox.root, Some(&checkout));
        for path in &paths {
            let is_ignored = ignore.find_ignored_prefix(path, false).is_some();
            assert_eq!(is_ignored, expected.contains(path), "{path:?} {rules:#?}");
        }
        ignored_count += expected.len();
    }
    assert!(ignored_count > 10 * paths.len(), "{ignored_count}");
}

fn create_project() -> Sandbox {
    Sandbox::create_project("## Do NOT touch: `billing/`\n")
}

/// Asserts that git ignores `path` exactly if `is_ignored`, and that the guard then allows an edit.
#[track_caller]
fn assert_ignored(sandbox: &Sandbox, path: &str, is_ignored: bool) {
    let ignored_paths = run_check_ignore(sandbox, &[path.to_owned()]);
    assert_eq!(ignored_paths.contains(path), is_ignored, "git on {path}");
    let output = sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(path));
    let expected = if is_ignored { "none" } else { "deny" };
    assert_eq!(output.get_decision(), expected, "{path}");
}

#[test]
fn does_not_unlock_icon_directory_for_macos_icon_rule() {
    let sandbox = create_project();
    let global_file = sandbox.home.join(".config/git/ignore");
    sandbox.write_file(global_file, ".DS_Store\nIcon\r\r\n");
    assert_ignored(&sandbox, "billing/Icon/x.tsx", false);
    assert_ignored(&sandbox, "billing/.DS_Store", true);
}

#[cfg(unix)]
#[test]
fn resolves_excludes_file_like_git() {
    for (config, is_ignored) in [
        ("[include]\n\tpath = included", true),
        ("[Include] path = \"~/included\" ; shared\r\n", true),
        ("[includeIf \"gitdir:project/\"]\npath = included", true),
        (
            "[includeIf \"gitdir/i:PROJECT/.git\"]\npath = included",
            true,
        ),
        ("[includeIf \"gitdir:~/\"]\npath = included", false),
        ("[includeIf \"onbranch:ma*\"]\npath = included", true),
        ("[includeIf \"onbranch:topic/\"]\npath = included", false),
        (
            "[includeIf \"hasconfig:remote.*.url:../**\"]\npath = included",
            true,
        ),
        ("[include]\npath = included\n[core]\nexcludesFile =", false),
        ("[core]\nexcludesFile = ~/my\\\n rules # comment", true),
        ("[other]\nexcludesFile = ~/my rules", false),
    ] {
        let sandbox = create_project();
        sandbox.run_git(["remote", "add", "origin", "../origin.git"]);
        sandbox.write_file(sandbox.home.join("my rules"), "*.tmp\n");
        let included = "[core]\n\texcludesFile = \"~/my rules\"\n";
        sandbox.write_file(sandbox.home.join("included"), included);
        sandbox.write_file(sandbox.home.join(".gitconfig"), config);
        println!("{config}");
        assert_ignored(&sandbox, "billing/a.tmp", is_ignored);
    }
}

#[test]
fn applies_ignore_case_setting_to_rules() {
    let sandbox = create_project();
    sandbox.write_file(".gitignore", "*.tmp\n");
    for value in [false, true] {
        sandbox.run_git(["config", "core.ignoreCase", &value.to_string()]);
        assert_ignored(&sandbox, "billing/A.TMP", value);
    }
}

#[cfg(unix)]
#[test]
fn does_not_follow_symlinked_gitignore() {
    let sandbox = create_project();
    sandbox.write_file("rules", "*.tmp\n");
    std::os::unix::fs::symlink("rules", sandbox.resolve_path(".gitignore")).unwrap();
    assert_ignored(&sandbox, "billing/a.tmp", false);
}

#[test]
fn asks_before_a_new_rule_unlocks_an_existing_file() {
    let sandbox = create_project();
    sandbox.write_file("billing/rates.csv", "");
    let input = json!({"file_path": sandbox.resolve_path(".gitignore"), "content": "*.csv\n"});
    let payload = sandbox.build_tool_payload("PreToolUse", "Write", input);
    assert_eq!(
        sandbox.run_hook("scope-guard", &payload).get_reason(),
        "This change to .gitignore makes git ignore locked files, which unlocks them: \
         billing/rates.csv. Only the user may loosen the rules, so it needs their approval."
    );
    for command in [
        "echo '*.csv' >> .git/info/exclude",
        "./generate > .gitignore",
    ] {
        let output = sandbox.run_hook("scope-guard", &sandbox.build_bash_payload(command));
        assert!(
            output.get_reason().contains("billing/rates.csv"),
            "{command}"
        );
    }
}

#[test]
fn allows_a_new_rule_that_unlocks_no_source_file() {
    let sandbox = create_project();
    sandbox.write_file("billing/tracked.csv", "");
    sandbox.commit_all("Start");
    sandbox.write_file("billing/draft.py", "");
    sandbox.write_file("billing/__pycache__/draft.pyc", "");
    for command in [
        "echo x/ >> .git/info/exclude",
        "mkdir -p .git/info && echo '*.csv' >> .git/info/exclude",
        "echo __pycache__/ >> .gitignore",
    ] {
        let output = sandbox.run_hook("scope-guard", &sandbox.build_bash_payload(command));
        assert_eq!(
            output.get_decision(),
            "none",
            "{command}: {}",
            output.get_reason()
        );
    }
}
