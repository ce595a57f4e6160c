//! Automatic checks for what a stage's document or a design is missing.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::stages::PlanningStage;
use crate::util::{files, markdown, text};

const MAX_STORIES: usize = 12;

/// Matches a remote script, style, font or image that the page loads. Hyperlinks are allowed.
static REMOTE_RESOURCE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let loads = r#"\bsrc(?:set)?\s*=|<link\b[^<>]*\bhref\s*=|url\(|\bimport\s*\(?|\bimport\b[^;<>\n]*\bfrom"#;
    let pattern = format!(r#"(?i-u)(?:{loads})\s*["']?((?:https?:)?//[^/\s"')]+)"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

pub(super) fn is_html_file(file: &str) -> bool {
    let file = file.to_lowercase();
    file.ends_with(".html") || file.ends_with(".htm")
}

pub(super) fn find_gaps(stage: Option<&PlanningStage>, file: &str, text: &str) -> Vec<String> {
    let conflict = files::ensure_no_conflict_markers(text).err();
    let mut gaps = Vec::from_iter(conflict.map(|error| error.to_string()));
    match stage {
        Some(stage) if !is_html_file(file) => check_markdown(stage, text, &mut gaps),
        _ => check_html(text, &mut gaps),
    }
    if stage.is_some_and(|stage| stage.name == "stories") {
        check_stories(text, &mut gaps);
    }
    gaps
}

fn check_markdown(stage: &PlanningStage, text: &str, gaps: &mut Vec<String>) {
    let headings = markdown::extract_headings(text);
    let is_missing = |section: &&&str| {
        let section = markdown::split_lowercase_words(section);
        let mut headings = headings
            .iter()
            .map(|heading| markdown::split_lowercase_words(heading));
        !headings.any(|heading| heading.windows(section.len()).any(|words| words == section))
    };
    let missing = stage.sections.iter().filter(is_missing);
    gaps.extend(missing.map(|section| format!("it has no heading \"{section}\"")));
    let word_count = markdown::split_lowercase_words(text).len();
    if let Some(limit) = stage.max_words.filter(|limit| word_count > *limit) {
        gaps.push(format!(
            "it has {word_count} words, and the limit is {limit}"
        ));
    }
}

fn check_stories(text: &str, gaps: &mut Vec<String>) {
    let words = || text.split(|c: char| !c.is_alphabetic());
    let has = |keyword| words().any(|word| word.eq_ignore_ascii_case(keyword));
    // A lowercase "given" is in the middle of a sentence, and starts no story.
    let stories = words()
        .filter(|word| ["Given", "GIVEN"].contains(word))
        .count();
    if !["given", "when", "then"].into_iter().all(has) {
        gaps.push("it has no story in the form Given, When, Then".to_owned());
    } else if stories > MAX_STORIES {
        gaps.push(format!(
            "it has {stories} stories, and the limit is {MAX_STORIES}"
        ));
    }
}

fn check_html(html: &str, gaps: &mut Vec<String>) {
    if let Some(captures) = REMOTE_RESOURCE_PATTERN.captures(html.as_bytes()) {
        let host = text::to_single_line(&String::from_utf8_lossy(&captures[1]));
        let host = text::truncate_with_ellipsis(&host, 80);
        gaps.push(format!("it loads from {host}, so it does not work offline"));
    }
    let html = html.to_lowercase();
    let requirements = [
        ("viewport", "it has no viewport tag for phones"),
        ("color-scheme", "it has no dark theme (`color-scheme`)"),
        (":root", "it keeps no tokens in `:root`"),
    ];
    let unmet = requirements
        .iter()
        .filter(|(marker, _)| !html.contains(marker));
    gaps.extend(unmet.map(|(_, gap)| (*gap).to_owned()));
}
