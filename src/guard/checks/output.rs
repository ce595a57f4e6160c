//! Processes a check's output: the excerpt to display, and the hashes that identify a failure.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64;

use crate::util::text;

const MAX_EXCERPT_LINES: usize = 40;
const MAX_EXCERPT_CHARS: usize = 3000;
const MAX_LINE_CHARS: usize = 300;
/// The number of error lines before the tail that are also displayed, because summaries often
/// displace them.
const MAX_LEADING_ERROR_LINES: usize = 8;
const MAX_ERROR_LINES: usize = 2000;
const ERROR_MARKERS: [&str; 9] = [
    "fail", "error", "panic", "not ok", "assert", "expect", "✗", "✕", "×",
];
const TASK_RUNNER_PREFIXES: [&str; 6] = [
    "make: ",
    "make[",
    "npm err",
    "elifecycle",
    "error command failed",
    "error: recipe",
];
const TIME_UNITS: [&str; 7] = ["s", "ms", "us", "ns", "sec", "seconds", "milliseconds"];

/// Returns `output` without ANSI colors, and with only the last state of each progress line.
pub fn normalize_output(output: &str) -> String {
    let stripped = anstream::adapter::strip_str(output).to_string();
    let lines = stripped
        .lines()
        .filter_map(|line| line.trim_end().rsplit('\r').next());
    lines
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

/// Returns the last lines of `output`, preceded by the first error lines before them.
pub fn extract_excerpt(output: &str) -> String {
    let lines: Vec<_> = output
        .lines()
        .map(|line| text::truncate_with_ellipsis(line, MAX_LINE_CHARS))
        .collect();
    let mut char_count = 0;
    let tail_lines = lines
        .iter()
        .rev()
        .take(MAX_EXCERPT_LINES)
        .take_while(|line| {
            char_count += line.chars().count() + 1;
            char_count <= MAX_EXCERPT_CHARS
        });
    let (head, tail) = lines.split_at(lines.len() - tail_lines.count());
    let error_lines = head
        .iter()
        .map(AsRef::as_ref)
        .filter(|line| is_error_line(line));
    let mut excerpt: Vec<&str> = error_lines.take(MAX_LEADING_ERROR_LINES).collect();
    excerpt.extend((!head.is_empty()).then_some("[…]"));
    excerpt.extend(tail.iter().map(AsRef::as_ref));
    excerpt.join("\n")
}

/// Returns one hash per error in `output`, independent of order, timing and progress lines. The set
/// includes `code`, so it is never empty.
pub(super) fn hash_errors(output: &str, code: i32) -> BTreeSet<u64> {
    let has_error_line = output
        .lines()
        .any(|line| is_error_line(line) && !is_task_runner_line(line));
    let lines = output
        .lines()
        .filter(|line| !has_error_line || is_error_line(line));
    let hashes = lines
        .take(MAX_ERROR_LINES)
        .map(|line| xxh3_64(strip_volatile_numbers(line).as_bytes()));
    hashes.chain([code.unsigned_abs().into()]).collect()
}

/// Returns `true` if `line` is a task runner's generic message that its command failed.
fn is_task_runner_line(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    TASK_RUNNER_PREFIXES
        .iter()
        .any(|prefix| line.starts_with(prefix))
}

fn is_error_line(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    // A passing test may have "error" in its name.
    let is_success_line = line.ends_with(" ok")
        || line.contains(" passed  ")
        || ["ok ", "✓", "✔", "--- pass", "=== run"]
            .iter()
            .any(|prefix| line.starts_with(prefix));
    !is_success_line && ERROR_MARKERS.iter().any(|word| line.contains(word))
}

/// Returns the words of `line` without the numbers that vary between runs: times, addresses, ids,
/// line numbers and counts. A small standalone integer is probably a value, and is retained.
fn strip_volatile_numbers(line: &str) -> String {
    let line = line.to_lowercase();
    let is_summary_line = ["passed", "passing", " failed", "failures=", "errors"]
        .iter()
        .any(|marker| line.contains(marker));
    let words: Vec<_> = line.split_whitespace().collect();
    let mut stable_parts = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let trimmed = word
            .trim_matches(|character: char| character.is_ascii_punctuation() && character != '%');
        let unit = words
            .get(index + 1)
            .map(|next_word| next_word.trim_end_matches([',', '.', ')']));
        let is_value = trimmed.len() <= 3
            && trimmed.parse::<u16>().is_ok()
            && !is_summary_line
            && !unit.is_some_and(|unit| TIME_UNITS.contains(&unit))
            && !words[..index].ends_with(&["line"]);
        let parts =
            trimmed.split(|character: char| !character.is_alphanumeric() && character != '_');
        let is_stable = |part: &&str| {
            is_value || !part.starts_with(|character: char| character.is_ascii_digit())
        };
        stable_parts.extend(parts.filter(|part| !part.is_empty()).filter(is_stable));
    }
    stable_parts.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignores_volatile_output_when_comparing_failures() {
        for (left, right, is_same) in [
            ("Compiling x\ntest a ... FAILED", "test a ... FAILED", true),
            ("a FAILED\nb FAILED", "b FAILED\na FAILED", true),
            (
                "1 failed, 5 passed in 0.12s",
                "1 failed, 6 passed in 3.40s",
                true,
            ),
            (
                "thread 'a' (4121) panicked at a.rs:10:5",
                "thread 'a' (977123) panicked at a.rs:12:5",
                true,
            ),
            ("FAIL a (12 ms)", "FAIL a (7 ms)", true),
            ("a FAILED", "a FAILED\ntest on_error ... ok", true),
            ("test_1 FAILED", "test_2 FAILED", false),
            ("expected 1, got 2", "expected 1, got 3", false),
            ("no luck", "wrong colour", false),
            (
                "a: TODO\nmake: *** Error 1",
                "b: TODO\nmake: *** Error 1",
                false,
            ),
        ] {
            assert_eq!(
                hash_errors(left, 1) == hash_errors(right, 1),
                is_same,
                "{left} / {right}"
            );
        }
    }

    #[test]
    fn prepends_leading_error_lines_to_output_tail() {
        let output = format!(
            "\x1b[31merror: the cause\x1b[0m\n{}1%\r100%\r\n",
            "noise\n".repeat(500)
        );
        let excerpt = extract_excerpt(&normalize_output(&output));
        assert!(
            excerpt.starts_with("error: the cause\n[…]\nnoise\n"),
            "{excerpt}"
        );
        assert!(excerpt.ends_with("noise\n100%"));
        assert_eq!(excerpt.lines().count(), MAX_EXCERPT_LINES + 2);
    }
}
