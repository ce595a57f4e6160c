//! Tests redaction: recall and false positives on a generated corpus, and the guarantees about
//! JSON.

pub mod corpus;
mod secret_context;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use vibe_hooks::redact::{Redactor, has_placeholder};

use crate::support;

/// Reads the integer environment variable `name`, or returns `default`. `REDACT_SEED` selects a
/// different corpus and `REDACT_ROUNDS` a larger one.
fn read_env_setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Redacts each of `templates` in every transcript position. Returns the number of cases and the
/// outputs for which `is_failure` returns `true`.
fn run_corpus_cases(
    templates: &[String],
    is_failure: impl Fn(&corpus::CorpusSample, &str, &str) -> bool,
) -> (usize, Vec<String>) {
    let redactor = Redactor::default();
    let mut rng = Rng::with_seed(read_env_setting("REDACT_SEED", 1));
    let mut case_count = 0;
    let mut failures = Vec::new();
    for _ in 0..read_env_setting("REDACT_ROUNDS", 3) {
        for template in templates {
            let sample = corpus::generate_sample(template, &mut rng);
            let mut outcomes = vec![(sample.text.clone(), redactor.redact_string(&sample.text))];
            for line in corpus::embed_in_transcript_lines(&sample.text) {
                let redacted = redact_and_check_idempotence(&redactor, &line.to_string());
                let parsed: Value = serde_json::from_str(&redacted).unwrap();
                assert_eq!(parsed["message"]["usage"], line["message"]["usage"]);
                outcomes.push((line.to_string(), redacted));
            }
            case_count += outcomes.len();
            let failed_outcomes = outcomes
                .into_iter()
                .filter(|(old, new)| is_failure(&sample, old, new));
            failures.extend(failed_outcomes.map(|(_, new)| new));
        }
    }
    (case_count, failures)
}

/// Returns `line` redacted, and asserts that redacting it again changes nothing.
#[track_caller]
fn redact_and_check_idempotence(redactor: &Redactor, line: &str) -> String {
    let redacted = redactor.redact_json_line(line.as_bytes());
    assert_eq!(redactor.redact_json_line(&redacted), redacted, "{line}");
    String::from_utf8(redacted.into_owned()).unwrap()
}

fn create_redactor(patterns: &[&str], environment: &[(&str, &str)]) -> anyhow::Result<Redactor> {
    let patterns: Vec<_> = patterns
        .iter()
        .map(|pattern| (*pattern).to_owned())
        .collect();
    Redactor::new(
        &patterns,
        environment
            .iter()
            .map(|(name, value)| (name.into(), value.into())),
    )
}

fn create_token() -> String {
    format!("ghp_{}", "aB3".repeat(12))
}

#[test]
fn redacts_every_secret_kind_in_every_transcript_position() {
    let tokens = corpus::TOKENS
        .iter()
        .map(|template| format!("use «{template}» for it"));
    let in_context = corpus::CONTEXTUAL_SECRETS
        .iter()
        .map(|template| (*template).to_owned());
    let templates: Vec<_> = tokens.chain(in_context).collect();
    let (count, missed) = run_corpus_cases(&templates, |sample, _, redacted| {
        sample
            .secret_parts
            .iter()
            .any(|part| redacted.contains(part))
    });
    println!(
        "{} templates: {} of {count} missed",
        templates.len(),
        missed.len()
    );
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn preserves_non_secrets() {
    let templates: Vec<_> = corpus::NON_SECRETS
        .iter()
        .map(|template| (*template).to_owned())
        .collect();
    let (count, changed) =
        run_corpus_cases(&templates, |_, original, redacted| original != redacted);
    println!(
        "{} templates: {} of {count} changed",
        templates.len(),
        changed.len()
    );
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn preserves_name_and_attributes_of_session_cookie() {
    let header = format!("Set-Cookie: sid={}; Path=/; HttpOnly", "aB3".repeat(8));

    assert_eq!(
        Redactor::default().redact_string(&header),
        "Set-Cookie: sid=[REDACTED:credential]; Path=/; HttpOnly"
    );
}

#[test]
fn preserves_real_transcripts_byte_for_byte() {
    let files = walkdir::WalkDir::new(support::get_data_path("transcripts")).into_iter();
    for file in files
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
    {
        for line in fs::read(file.path())
            .unwrap()
            .split_inclusive(|&byte| byte == b'\n')
        {
            let redacted = Redactor::default().redact_json_line(line);
            assert!(
                matches!(redacted, Cow::Borrowed(_)),
                "{}",
                file.path().display()
            );
        }
    }
}

#[test]
fn replaces_only_the_secret() {
    let low_entropy_token = format!("ghp_{}", "a".repeat(36));
    for (line, expected) in [
        (
            format!(r#"{{"a" : "x\n{low_entropy_token}\u00e9"}}"#),
            r#"{"a" : "x\n[REDACTED:github-token]\u00e9"}"#,
        ),
        (
            format!(r#""\u001b[32m{low_entropy_token}\ud83d""#),
            r#""\u001b[32m[REDACTED:github-token]\ud83d""#,
        ),
        (
            format!(r#"{{"cut":"off {low_entropy_token}"#),
            r#"{"cut":"off [REDACTED:github-token]"#,
        ),
        (
            format!(r#""TOKEN={low_entropy_token}""#),
            r#""TOKEN=[REDACTED:github-token]""#,
        ),
        (
            r#"{"password":"a\"b\\","n":1}"#.into(),
            r#"{"password":"[REDACTED:password]","n":1}"#,
        ),
        (
            r#"{"password":493817,"n":1}"#.into(),
            r#"{"password":"[REDACTED:password]","n":1}"#,
        ),
        (
            r#"{"a":"Enter password:","b":"c"}"#.into(),
            r#"{"a":"Enter password:","b":"c"}"#,
        ),
        (
            r#""ftp:\/\/me:s3cret9@host""#.into(),
            r#""ftp:\/\/me:[REDACTED:password]@host""#,
        ),
    ] {
        assert_eq!(
            redact_and_check_idempotence(&Redactor::default(), &line),
            expected
        );
    }
}

#[test]
fn redacts_private_key_split_across_array_elements() {
    let key = corpus::generate_sample(
        "{begin}\n«{b64}\n{b64}\n{b12}»\n{end}",
        &mut Rng::with_seed(1),
    );
    let lines: Vec<_> = key.text.lines().map(|line| format!("+{line}")).collect();
    let redacted =
        redact_and_check_idempotence(&Redactor::default(), &json!({"lines": lines}).to_string());
    assert!(
        !key.secret_parts.iter().any(|part| redacted.contains(part)),
        "{redacted}"
    );
    assert_eq!(
        serde_json::from_str::<Value>(&redacted).unwrap()["lines"][4],
        lines[4]
    );
}

#[test]
fn redacts_thinking_block_and_preserves_signature() {
    let signature = format!("Eq4B/AKIA{}+zz==", "A1".repeat(8));
    let block = json!({"type": "thinking", "thinking": create_token(), "signature": signature});
    let redacted = redact_and_check_idempotence(&Redactor::default(), &block.to_string());
    let redacted: Value = serde_json::from_str(&redacted).unwrap();
    assert!(has_placeholder(redacted["thinking"].as_str().unwrap()));
    assert_eq!(redacted["signature"], signature);
}

#[test]
fn redacts_values_of_sensitive_environment_variables_anywhere() {
    let environment = [
        ("SHOP_API_KEY", "plainwords"),
        ("db_password", "q\"u\\bote d"),
        ("ODD_TOKEN", "assistant"),
        ("TOKEN_FILE", "tokens.txt"),
        ("PWD", "/home/me/app"),
        ("USE_AUTH", "true"),
    ];
    let redactor = create_redactor(&[], &environment).unwrap();
    let nested = json!(["q\"u\\bote d"]).to_string();
    let line =
        json!({"role": "assistant", "a": nested, "b": "plainwords tokens.txt /home/me/app true"});
    let expected = json!({
        "role": "assistant",
        "a": r#"["[REDACTED:environment-value]"]"#,
        "b": "[REDACTED:environment-value] tokens.txt /home/me/app true",
    });
    assert_eq!(
        redact_and_check_idempotence(&redactor, &line.to_string()),
        expected.to_string()
    );
    assert_eq!(
        redactor.redact_string("q\"u\\bote d"),
        "[REDACTED:environment-value]"
    );
}

#[test]
fn matches_user_patterns_through_escapes_and_preserves_ids() {
    let redactor = create_redactor(
        &[r"\b[0-9a-f]{8}\b", r#"pin "(?<secret>\d+)""#, r"CORP\\n\w+"],
        &[],
    )
    .unwrap();
    let uuid = "0123abcd-0000-4000-8000-000000000000";
    let nested = json!("pin \"12\"").to_string();
    let line =
        json!({"uuid": uuid, "n": 12345678, "a": "x\n0123abcd", "b": nested, "c": r"CORP\nina"});
    let expected = json!({
        "uuid": uuid,
        "n": 12345678,
        "a": "x\n[REDACTED:user-pattern]",
        "b": json!("pin \"[REDACTED:user-pattern]\"").to_string(),
        "c": "[REDACTED:user-pattern]",
    });
    assert_eq!(
        redact_and_check_idempotence(&redactor, &line.to_string()),
        expected.to_string()
    );
}

#[test]
fn rejects_invalid_pattern() {
    for (pattern, cause) in [("(", "unclosed group"), ("a*", "matches empty text")] {
        let error = format!("{:#}", create_redactor(&[pattern], &[]).unwrap_err());
        assert!(
            error.contains(cause) && error.contains("[redact]"),
            "{error}"
        );
    }
}

/// If `REDACT_SOURCES` names a directory, prints the matches in its text files, each redacted as
/// one JSON string. Otherwise the sample is the redaction module's own source, which contains many
/// of the keywords that the rules match.
#[test]
fn has_low_false_positive_rate_on_source_code() {
    let default_directory = concat!(env!("CARGO_MANIFEST_DIR"), "/src/redact");
    let directories = std::env::var_os("REDACT_SOURCES").unwrap_or(default_directory.into());
    let mut line_count = 0;
    let mut counts_by_kind = BTreeMap::<_, usize>::new();
    for file in std::env::split_paths(&directories).flat_map(walkdir::WalkDir::new) {
        let path = file.unwrap().into_path();
        let Ok(text) = fs::read_to_string(&path) else {
            continue;
        };
        line_count += text.lines().count();
        let json = json!(text).to_string();
        for secret in Redactor::default().find_secrets(json.as_bytes()) {
            let start = json.floor_char_boundary(secret.range.start.saturating_sub(40));
            let matched_text = &json[secret.range.clone()];
            println!(
                "{}: {}«{matched_text:.40}»",
                path.display(),
                &json[start..secret.range.start]
            );
            *counts_by_kind.entry(secret.kind).or_default() += 1;
        }
    }
    println!("{line_count} lines: {counts_by_kind:?}");
    assert!(counts_by_kind.values().sum::<usize>() * 1000 < line_count);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn keeps_any_line_valid_and_is_idempotent(
        picks in prop::collection::vec(prop::collection::vec(0..30_usize, 0..12), 3),
        cut in any::<prop::sample::Index>(),
    ) {
        let key = corpus::generate_sample("{begin}|{b64}|{end}", &mut Rng::with_seed(1)).text;
        let fixed = "password|TOKEN|=|: |\"|'|\\|\\\\|\n| |é|😀|a1B2c3D4|://|@|:|,|Bearer |\\u00|n| is |\
            [REDACTED:|]|mysql -p|12345|\u{8}";
        let fragments = format!("{fixed}|{key}|{}", create_token());
        let fragments: Vec<_> = fragments.split('|').collect();
        let texts: Vec<String> = picks.iter().map(|indices| indices.iter().map(|&index| fragments[index]).collect()).collect();
        let line = json!({&texts[0]: [texts[1], json!(texts[2]).to_string()]}).to_string();
        for redactor in [Redactor::default(), create_redactor(&["D4.", "n.n"], &[("A_KEY", "12345:é")]).unwrap()] {
            serde_json::from_str::<Value>(&redact_and_check_idempotence(&redactor, &line)).unwrap();
            let truncated = redactor.redact_json_line(&line.as_bytes()[..cut.index(line.len())]);
            prop_assert_eq!(&redactor.redact_json_line(&truncated), &truncated);
            let plain = redactor.redact_string(&texts[1]);
            prop_assert_eq!(redactor.redact_string(&plain), plain);
        }
    }
}
