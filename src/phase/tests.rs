//! Tests the parsing of names, checkboxes and lines, and that no input breaks the parser. Complete
//! files with their expected decisions are in `tests/data/phase-files*.jsonl`.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn parse_phase(text: &str) -> Phase {
    Phase::parse(text).unwrap()
}

#[test]
fn parses_name_and_scope_in_any_format() {
    for (text, name, scope) in [
        (
            "## Now: PHASE_MVP02\n## Scope: [a, b]",
            Some("PHASE_MVP02"),
            Some("a, b"),
        ),
        (
            "**Now:** PHASE_A (auth)\n**Scope:** login",
            Some("PHASE_A"),
            Some("login"),
        ),
        (
            "## Now\nSearch\n## Scope\n- a\n- b",
            Some("Search"),
            Some("a, b"),
        ),
        (
            "---\nphase: beta\nscope: \"x\"\n---\n# Title",
            Some("beta"),
            Some("x"),
        ),
        ("# Plan for PHASE_PMF01", Some("PHASE_PMF01"), None),
        ("# Phase 3: team cards", Some("Phase 3: team cards"), None),
        ("", None, None),
    ] {
        let phase = parse_phase(text);
        assert_eq!(
            (phase.name.as_deref(), phase.scope.as_deref()),
            (name, scope),
            "{text}"
        );
    }
}

#[test]
fn ignores_invisible_characters() {
    let clean = parse_phase("## Do NOT touch:\n- billing\n");
    assert_eq!(clean.entries.len(), 1);
    for pasted in [
        "## Do N\u{1}OT touch:\n- billing\n",
        "## Do \u{1b}[1mNOT\u{1b}[0m touch:\n- billing\n\u{1a}",
        "\u{200e}## Do\u{202f}NOT\u{200b} touch:\r- bil\u{ad}ling\n",
    ] {
        assert_eq!(parse_phase(pasted), clean, "{pasted:?}");
    }
}

#[test]
fn parses_item_on_label_line() {
    let items = |text: &str| {
        let items = parse_phase(text).done_when.into_iter();
        Vec::from_iter(items.map(|item| (item.text, item.is_checked, item.check)))
    };
    let login = |is_checked, check: Option<&str>| {
        [("login works".into(), is_checked, check.map(Into::into))]
    };
    assert_eq!(items("## Done when: login works"), login(false, None));
    assert_eq!(items("## Done when: [✓] login works"), login(true, None));
    assert_eq!(
        items("**Done when:** [x] login works (check: `make`)"),
        login(true, Some("make"))
    );
    assert_eq!(
        items("## Done when: all of these hold\n- [x] login works"),
        login(true, None)
    );
}

#[test]
fn parses_checkbox_state_line_and_check() {
    let phase = parse_phase(
        "## Done when:\n- [X] login\n- [ ] expiry (check: `test \"$(cat a)\" = *b*`) soon\n  \
         - [x] nested (Check: make lint)\n\n* [] typed\n## Later\n- [ ] not this",
    );
    let items: Vec<_> = phase
        .done_when
        .iter()
        .map(|item| {
            (
                &*item.text,
                item.line,
                item.is_checked,
                item.check.as_deref(),
            )
        })
        .collect();
    assert_eq!(
        items,
        [
            ("login", 2, true, None),
            ("expiry soon", 3, false, Some("test \"$(cat a)\" = *b*")),
            ("nested", 4, true, Some("make lint")),
            ("typed", 6, false, None),
        ]
    );
}

#[test]
fn parses_check_command_in_any_format() {
    for (item, check) in [
        ("a — check: `x`", Some("x")),
        ("a [Check: `x`]", Some("x")),
        ("a\n  - why\n  - check: `x`", Some("x")),
        ("a (check: `x` passes) in (`lib`)", Some("x")),
        ("a (check: ``test `x` = y``)", Some("test `x` = y")),
        ("a (check: `x`, `y` and `z`)", Some("(x) && (y) && (z)")),
        ("a (check: `x`) (check: `y`)", Some("(x) && (y)")),
        ("It works. Check: `x`", Some("x")),
        ("a\n  check: `x`", Some("x")),
        ("a\ncheck: `x`", Some("x")),
        ("a\n\n  Check: `x`", Some("x")),
        ("a (checks: `x`, `y`)", Some("(x) && (y)")),
        ("a (check: run `x`)", Some("x")),
        ("a\n\nCheck: `x`", None),
        ("CI is green (checks: lint and e2e)", None),
        ("It works. Check: `a.py` has no TODO", None),
        ("a\n  - Check: `x` is green", Some("x")),
        ("health.check: `/up`", None),
        ("health check: `/up`", None),
        ("type-check: `src` is clean", None),
        ("a, check: by hand", None),
        ("a\n  - [ ] b\n    - check: `x`", None),
    ] {
        let phase = parse_phase(&format!("## Done when\n- [x] {item}\n"));
        assert_eq!(phase.done_when[0].check.as_deref(), check, "{item}");
    }
}

#[test]
fn preserves_entry_text_and_line() {
    let phase = parse_phase(
        "## Do NOT touch: billing, mailers other than password reset\n\n- `a/` - frozen\n\
         - No new dependencies\n- None\n<!-- SCOPE_LOCK_BEGIN -->\nb/\n<!-- SCOPE_LOCK_END -->",
    );
    let entries: Vec<_> = phase
        .entries
        .iter()
        .map(|entry| (&*entry.text, entry.line, entry.targets.len()))
        .collect();
    assert_eq!(
        entries,
        [
            ("billing", 1, 1),
            ("mailers other than password reset", 1, 1),
            ("a/", 3, 1),
            ("No new dependencies", 4, 0),
            ("b/", 7, 1),
        ]
    );
}

#[test]
fn rejects_text_over_limit_with_cause() {
    let locks = |body: String| format!("## Do not touch\n{body}");
    for (text, cause) in [
        ("a".repeat(MAX_BYTES as usize + 1), "larger than"),
        (">".repeat(MAX_NESTING_DEPTH + 1) + " a", "nested"),
        (locks("- a/\n".repeat(MAX_ENTRIES + 1)), "entries"),
        (
            locks("- a/\n".repeat(400) + &"- except a/b\n".repeat(400)),
            "exceptions",
        ),
        ("#\0 \0a\0".to_owned(), "UTF-8"),
    ] {
        let error = Phase::parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// A quadratic algorithm would take minutes on these inputs.
#[test]
fn parses_repeated_fragment_in_linear_time() {
    for fragment in [
        "(",
        "a/ ",
        "a, ",
        "a/ x, ",
        "not ",
        "`",
        "[",
        "{",
        "a. ",
        "a except ",
        "*a ",
        "' ",
        "a/b (",
        "A ",
    ] {
        let text = format!("## Do not touch: {0}\n- {0}\n\n{0}", fragment.repeat(3000));
        assert!(Phase::parse(&text).is_ok(), "{fragment}");
    }
}

const FRAGMENTS: &str = "\n|\n|\n\n|\n- |\n  - |\n1. |\n## |\n# |\n---\n|\n```\n|\n> |    | | | |`|**|_|~~|(|)|[|]|](|{|}|,|:|.|;|—|\\|\
    !|\"|<!--|-->|<del>|<!-- SCOPE_LOCK_BEGIN -->|<!-- SCOPE_LOCK_END -->|Do not touch|Only touch|\
    Done when|Now:|Scope:|[x] |(check: | except | other than | with the exception of | and |everything| else | in |\
    without asking|leave | alone|src/a|b.rs|*.md|billing|é|İ|정산|🚫|、|（";

fn generate_texts() -> impl Strategy<Value = String> {
    let mut fragments: Vec<_> = FRAGMENTS.split('|').collect();
    fragments.extend(["|", "\n|a|b|\n|-|-|\n|"]);
    prop::collection::vec(prop::sample::select(fragments), 0..60)
        .prop_map(|selection| selection.concat())
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn parses_any_text_with_valid_line_numbers(text in generate_texts(), is_list: bool) {
        let text = if is_list { format!("## Do not touch\n- {text}") } else { text };
        let phase = parse_phase(&text);
        let lines = phase.entries.iter().map(|entry| entry.line).chain(phase.done_when.iter().map(|item| item.line));
        for line in lines {
            prop_assert!((1..=text.lines().count()).contains(&line));
        }
        prop_assert_eq!(parse_phase(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), phase);
    }

    #[test]
    fn keeps_locks_of_both_conflict_sides(ours in generate_texts(), theirs in generate_texts()) {
        let [ours, theirs] = [ours, theirs].map(|side| format!("## Do not touch\n- {side}"));
        let text = format!("<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> topic\n");
        let merged = parse_phase(&text).entries;
        prop_assert!(merged.iter().all(|entry| (1..=text.lines().count()).contains(&entry.line)));
        for entry in [ours, theirs].iter().flat_map(|side| parse_phase(side).entries) {
            prop_assert!(merged.iter().any(|merged_entry| merged_entry.targets == entry.targets), "{entry:?}");
        }
    }
}
