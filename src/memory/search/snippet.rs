//! Converts a match into a hit: a short snippet, its line number, and the reason for its rank.

use super::SearchHit;
use super::index::{MATCH_END, MATCH_START, PassageMatch};
use super::query::TOKEN_SEPARATOR;
use crate::util::text;

const MAX_SNIPPET_CHARS: usize = 160;
/// The number of characters before the first match that a snippet shows.
const CONTEXT_CHARS: usize = 40;
const MAX_TITLE_CHARS: usize = 120;

/// Builds the hit for `matched`. `has_all_terms` is whether the passage contains every query term.
pub(super) fn build_hit(matched: PassageMatch, has_all_terms: bool) -> SearchHit {
    let before_match = matched
        .body
        .split_once(MATCH_START)
        .map_or("", |(before, _)| before);
    let locator = match matched.line {
        Some(first) => {
            let line = first as usize + before_match.matches('\n').count();
            format!("{}:{line}", matched.locator)
        }
        None => matched.locator,
    };
    let fields = [
        ("title", &matched.title),
        ("labels", &matched.labels),
        ("text", &matched.body),
    ];
    let reasons: Vec<_> = fields
        .iter()
        .filter_map(|(name, text)| describe_matches(name, text))
        .collect();
    let extent = if has_all_terms {
        "all terms"
    } else {
        "part of the query"
    };
    let snippet = extract_snippet(&matched.body, before_match.len());
    SearchHit {
        kind: matched.kind,
        locator,
        title: text::truncate_with_ellipsis(
            &text::to_single_line(&matched.display_name),
            MAX_TITLE_CHARS,
        )
        .into_owned(),
        snippet: if snippet.is_empty() {
            extract_snippet(&matched.title, 0)
        } else {
            snippet
        },
        reason: format!("{extent}: {}", reasons.join("; ")),
        score: matched.score,
    }
}

/// Returns the text of `highlighted` around the byte `offset`.
fn extract_snippet(highlighted: &str, offset: usize) -> String {
    let preceding = highlighted[..offset]
        .char_indices()
        .rev()
        .filter(|(_, c)| *c != TOKEN_SEPARATOR);
    let start = preceding
        .take(CONTEXT_CHARS)
        .last()
        .map_or(0, |(index, _)| index);
    let is_truncated = highlighted[..start].contains(|c| c != TOKEN_SEPARATOR);
    let rest = text::to_single_line(&strip_markers(&highlighted[start..]));
    let rest = if is_truncated {
        format!("…{rest}")
    } else {
        rest
    };
    text::truncate_with_ellipsis(&rest, MAX_SNIPPET_CHARS).into_owned()
}

/// Describes the matches in `field`, such as `retry, retries in text (3 times)`.
fn describe_matches(field: &str, highlighted: &str) -> Option<String> {
    let matches = highlighted
        .split(MATCH_START)
        .skip(1)
        .filter_map(|rest| rest.split(MATCH_END).next());
    let mut words: Vec<_> = matches
        .map(|word| text::to_single_line(&strip_markers(word)).to_lowercase())
        .collect();
    let times = match words.len() {
        0 => return None,
        1 => String::new(),
        count => format!(" ({count} times)"),
    };
    words.sort();
    words.dedup();
    Some(format!(
        "{} in {field}{times}",
        text::truncate_with_ellipsis(&words.join(", "), 60)
    ))
}

fn strip_markers(highlighted: &str) -> String {
    highlighted.replace([MATCH_START, MATCH_END, TOKEN_SEPARATOR], "")
}
