//! Fuzzes the parsers that have no property test, with seeded mutations of valid input. No input
//! may cause a panic.
//!
//! `FUZZ_SEED` selects different mutations, and `FUZZ_FACTOR` multiplies their number.

use std::fs;
use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;
use serde_json::json;
use vibe_hooks::claude::{ConfigDirectory, Payload, ShellDialect};
use vibe_hooks::git::Checkout;
use vibe_hooks::git::ignore::IgnoreMatcher;
use vibe_hooks::guard::{checks, push_review, shell};
use vibe_hooks::memory::records::values;
use vibe_hooks::memory::search;
use vibe_hooks::project::Project;
use vibe_hooks::project::config::{Config, ConfigLayer};
use vibe_hooks::sessions::usage;

use crate::support::{PHASE, SESSION_ID, Sandbox, get_data_path};

const MUTATION_TOKENS: &str = "\n|\r\n|\0| |\t|é|İ|결|🚧|\u{feff}|\"|'|`|\\|\\ud800|(|)|[|]|{|}|<|>|#|## |- |*|**|!|/|..|:|,|;|$|@|&|-1|0|99999999999999999999|1e999|null|[]|{}";

fn read_env_number(name: &str) -> u64 {
    std::env::var(name).map_or(1, |value| value.parse().unwrap())
}

fn mutate_sample(rng: &mut Rng, sample: &[u8]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    let tokens = Vec::from_iter(MUTATION_TOKENS.split('|'));
    for _ in 0..rng.usize(1..5) {
        let offset = rng.usize(..=bytes.len());
        let span = offset..bytes.len().min(offset + rng.usize(..12));
        let source_offset = rng.usize(..sample.len());
        let replacement = match rng.u8(..8) {
            0 => vec![],
            1 => vec![rng.u8(..); span.len()],
            2 => sample[source_offset..sample.len().min(source_offset + 60)].to_vec(),
            _ => rng.choice(&tokens).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(if rng.bool() { span } else { offset..offset }, replacement);
    }
    if rng.u8(..10) == 0 {
        bytes.truncate(rng.usize(..=bytes.len()));
    }
    bytes
}

#[track_caller]
fn fuzz_bytes(round_count: u64, samples: &[impl AsRef<[u8]>], mut parse: impl FnMut(&[u8])) {
    let mut rng = Rng::with_seed(read_env_number("FUZZ_SEED"));
    for _ in 0..round_count * read_env_number("FUZZ_FACTOR") {
        let sample = samples[rng.usize(..samples.len())].as_ref();
        let input = mutate_sample(&mut rng, sample);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| parse(&input)));
        assert!(outcome.is_ok(), "on {}", input.escape_ascii());
    }
}

#[track_caller]
fn fuzz_text(round_count: u64, samples: &[&str], mut parse: impl FnMut(&str)) {
    fuzz_bytes(round_count, samples, |bytes| {
        parse(&String::from_utf8_lossy(bytes))
    });
}

/// Writes each mutation of `sample` to `path` and runs `command_line`, which may fail but must not
/// crash.
#[track_caller]
fn fuzz_file(sandbox: &Sandbox, path: &str, sample: impl AsRef<[u8]>, command_line: &str) {
    fuzz_bytes(40, &[sample.as_ref()], |bytes| {
        sandbox.write_file(path, bytes);
        let output = sandbox.run_cli(command_line.split(' '));
        std::assert_matches!(output.exit_code, Some(0 | 1), "{output:#?}");
    });
    sandbox.write_file(path, sample);
}

fn read_data_file(path: &str) -> Vec<u8> {
    fs::read(get_data_path(path)).unwrap()
}

#[test]
fn fuzz_payloads() {
    let files = fs::read_dir(get_data_path("payloads")).unwrap();
    let samples = files.map(|entry| fs::read(entry.unwrap().path()).unwrap());
    fuzz_bytes(3000, &Vec::from_iter(samples), |bytes| {
        drop(Payload::parse(bytes))
    });
}

#[test]
fn fuzz_powershell_inline_code_and_push_commands() {
    let sandbox = Sandbox::create_project(PHASE);
    let samples = [
        "$p = 'src\\a.txt'; Set-Content -Path \"$p\" -Value @'\nx\n'@ | Out-File b 2>&1 >> c",
        "cd src; Move-Item -LiteralPath a,b -Destination:c <# x #>; ri -Recurse `\n d/*",
        "python3 -c \"import os; p = os.path.join('a', f'{b}.txt'); open(p, mode='w')\"",
        "node -e 'require(`fs`).writeFileSync(\"a/\" + \"b\", /x/) // c'",
        "sed -i -E -e '1,/a/{s|(x)\\1|&\\n|gw out;y/ab/cd/}' -e '$a\\text' CURRENT_PHASE.md",
        "patch -p1 <<'E'\n--- a/x\t1\n+++ \"b/\\303y\"\n@@ -1,2 +1 @@\n-a\nrename to z\nE",
        "git -c alias.p='!git push' -C . commit -am x && git push -o a --force origin +HEAD:refs/b",
    ];
    fuzz_text(2000, &samples, |command| {
        for dialect in [ShellDialect::Bash, ShellDialect::PowerShell] {
            let start = shell::ShellEnvironment {
                cwd: &sandbox.root,
                user_home: None,
                get_variable: |_| None,
            };
            shell::analyze_command(dialect, command, start);
            push_review::find_git_activity(dialect, command, &sandbox.root, None);
        }
    });
}

#[test]
fn fuzz_dates_lists_config_and_check_output() {
    let samples = [
        "2027-01-02T10:00:00.5+09:00",
        "2 January 2027, 3pm",
        "13/01/2027",
        "7d",
        "a/{b,c}, \"d, e\"",
        "\x1b[31merror\x1b[0m: at a.rs:10:2 in 0.5s\r100%\n3 failed",
        "review = 'require'\n[checks]\ntimeout = '2m'\n[usage.rates.a]\ninput = 1\noutput = 2",
    ];
    let today = chrono::Utc::now().date_naive();
    fuzz_text(3000, &samples, |text| {
        let _ = (
            values::parse_timestamp(text),
            values::parse_date(text),
            values::split_commas(text),
        );
        let period = text.parse::<usage::DateBound>();
        let _ = period.map(|period| (period.get_first_day(today), period.get_last_day(today)));
        checks::extract_excerpt(&checks::normalize_output(text));
        let _ = Config::parse(&[(ConfigLayer::User, text)]);
    });
}

#[test]
fn fuzz_git_index_and_ignore_files() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("src/a/b.log", "");
    sandbox.commit_all("Start");
    let checkout = Checkout::from_root(&sandbox.root);
    let build_index = |version| {
        sandbox.run_git(["update-index", "--index-version", version]);
        fs::read(sandbox.resolve_path(".git/index")).unwrap()
    };
    let rules = b"*.log\n!/src/**/[a-c]?.log \n\\#x\nsrc/a/\n".to_vec();
    for (file, samples) in [
        (".git/index", vec![build_index("2"), build_index("4")]),
        (".gitignore", vec![rules]),
    ] {
        fuzz_bytes(1000, &samples, |bytes| {
            sandbox.write_file(file, bytes);
            let ignore = IgnoreMatcher::new(&sandbox.root, checkout.as_ref());
            ignore.is_tracked("src/a/b.log");
            ignore.find_ignored_prefix("src/a/b.log", false);
        });
        sandbox.write_file(file, &samples[0]);
    }
}

#[test]
fn accepts_any_search_query_without_syntax_error() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(
        "README.md",
        "# 결제 모듈을 迁移\n\nİstanbul café retries, NEAR the end",
    );
    let project = Project::from_root(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    );
    let samples = [
        "결제 \"모듈을 迁移\"",
        "istanbul AND cafe* NOT NEAR(retry) title:x",
    ];
    fuzz_text(200, &samples, |text| {
        let query = serde_json::from_value(json!({"query": format!("end {text}")})).unwrap();
        search::search_project(&project, &query).unwrap();
    });
}

#[test]
fn fuzz_transcripts() {
    let sandbox = Sandbox::create_project(PHASE);
    let sample = read_data_file("transcripts/subagent/f36cc355-3fb5-4fe8-9e06-f67ce300f705.jsonl");
    let lines = sample.split(|&byte| byte == b'\n');
    let lines = Vec::from_iter(lines.filter(|line| (1..4000).contains(&line.len())));
    let mut transcript = Vec::new();
    fuzz_bytes(1500, &lines, |line| {
        transcript.extend([line, b"\n"].concat())
    });
    sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), transcript);
    let stop_payload = sandbox.build_payload("Stop", json!({}));
    for hook in ["transcript-saver", "token-collector"] {
        assert!(
            !sandbox
                .run_hook(hook, &stop_payload)
                .get_user_message()
                .contains("internal")
        );
    }
    sandbox.run_cli(["usage", "--by", "model"]).expect_success();
    sandbox.run_cli(["search", "file"]).expect_success();
    fs::remove_file(sandbox.get_transcript_path(SESSION_ID)).unwrap();
    for command in ["show", "export", "restore"] {
        sandbox
            .run_cli(["sessions", command, SESSION_ID])
            .expect_success();
    }
}

#[test]
fn fuzz_import_files() {
    let sandbox = Sandbox::create_project(PHASE);
    let command_line = "import --dry-run";
    for (path, sample) in [
        ("vibe-harness/kanban.json", "peers/vibe-harness/kanban.json"),
        (".clauxton/tasks.yml", "peers/clauxton/tasks.yml"),
    ] {
        fuzz_file(&sandbox, path, read_data_file(sample), command_line);
    }
    for sample in ["peers/clauxton/import.yml", "formats/export-1.json"] {
        fuzz_file(
            &sandbox,
            "in",
            read_data_file(sample),
            "import in --dry-run",
        );
    }
}

#[test]
fn fuzz_documents() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("Start");
    let plan = "## PHASE_MVP02 🚧 IN PROGRESS\n> a\n\n## PHASE_PMF01 ⏳ PENDING\n> b\n- c\n";
    let next_command = "phase next --force --dry-run";
    fuzz_file(&sandbox, "PHASES.md", plan, next_command);
    fuzz_file(&sandbox, "CURRENT_PHASE.md", PHASE, next_command);
    let links =
        "# Über\n[a](b%20c.md#über) [d]: <e>\nSee `PHASES.md` § \"Plan\", section 2.\n## [1.0.0]";
    fuzz_file(&sandbox, "README.md", links, "doctor --project");
}
