//! Parsing helpers for Markdown documents.

pub(crate) mod compose;
mod html;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub(crate) use html::to_html;

/// Creates a parser with the Markdown extensions that git hosts render.
pub fn create_parser(text: &str) -> Parser<'_> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    Parser::new_ext(text, options)
}

/// Returns the text of each heading, without its markup.
pub(crate) fn extract_headings(text: &str) -> Vec<String> {
    let mut headings = Vec::new();
    let mut current_heading = None::<String>;
    for event in create_parser(text) {
        match (event, &mut current_heading) {
            (Event::Start(Tag::Heading { .. }), _) => current_heading = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(heading)) => heading.push_str(&text),
            (Event::End(TagEnd::Heading(_)), _) => headings.extend(current_heading.take()),
            _ => {}
        }
    }
    headings
}

/// Parses the checkbox at the start of `item`. Returns whether it is checked, and the text after
/// it. Also accepts `[]` and `[✓]`, and `[~]` or `[-]` as unchecked. `[x]/page.tsx` is a path.
pub(crate) fn parse_checkbox(item: &str) -> Option<(bool, &str)> {
    let (marker, after) = item.strip_prefix('[')?.split_once(']')?;
    match marker.trim() {
        _ if after.starts_with('/') => None,
        "x" | "X" | "✓" | "✔" => Some((true, after)),
        "" | "~" | "-" => Some((false, after)),
        _ => None,
    }
}

/// Returns the words of `text` in lower case, for comparisons that ignore punctuation and spacing.
pub fn split_lowercase_words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}
