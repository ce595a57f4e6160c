//! One heading, bullet, row or line of the phase file, as users type it.

use super::vocabulary;
use crate::util::markdown;

/// The placeholder for a struck-out entry in a block's text.
pub(super) const STRIKETHROUGH_MARKER: &str = "\u{1}";

/// A line this long that ends in the middle of a sentence was wrapped.
const MIN_WRAPPED_LINE_LENGTH: usize = 60;

#[derive(Debug)]
pub(super) struct Block {
    pub kind: BlockKind,
    pub line: usize,
    pub text: String,
    /// The number of bold bytes at the start of the text.
    pub bold_length: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum BlockKind {
    Heading(usize),
    /// A line of a paragraph, joined with the lines that it was wrapped onto.
    Text {
        is_paragraph_start: bool,
    },
    Item {
        depth: usize,
        is_checked: Option<bool>,
    },
    /// A further paragraph of a list item.
    ItemParagraph {
        depth: usize,
    },
    Row {
        cells: Vec<String>,
        is_header: bool,
    },
    /// A line of a code block without a programming language.
    Code,
    /// A line of a `SCOPE_LOCK` block.
    Pattern,
    ThematicBreak,
}

impl Block {
    pub(crate) fn new(kind: BlockKind, line: usize, text: &str) -> Self {
        let text = text.to_owned();
        Self {
            kind,
            line,
            text,
            bold_length: 0,
        }
    }

    /// Parses markers that users type but Markdown does not define, such as `•` or `##Title`.
    pub(crate) fn with_typed_marker(mut self) -> Self {
        let text = self.text.trim();
        let title = text.trim_start_matches('#');
        let mut rest = text;
        if matches!(self.kind, BlockKind::Text { .. }) {
            if text.len() - title.len() >= 2 {
                self.kind = BlockKind::Heading(text.len() - title.len());
                rest = title;
            } else if let Some(item) = strip_bullet(text) {
                self.kind = BlockKind::Item {
                    depth: 0,
                    is_checked: None,
                };
                rest = item;
            }
        }
        if let BlockKind::Item { is_checked, .. } = &mut self.kind
            && let Some((checkbox_state, remainder)) = markdown::parse_checkbox(rest)
        {
            *is_checked = Some(checkbox_state);
            rest = remainder;
        }
        let after_strikethrough = rest
            .trim()
            .strip_prefix(STRIKETHROUGH_MARKER)
            .and_then(|remainder| remainder.strip_prefix(','));
        self.text = after_strikethrough.unwrap_or(rest).trim().to_owned();
        self
    }

    /// Whether this block is a bullet, a table row or a line of a code block.
    pub(crate) fn is_list_element(&self) -> bool {
        matches!(
            self.kind,
            BlockKind::Item { .. } | BlockKind::Row { .. } | BlockKind::Code | BlockKind::Pattern
        )
    }

    /// Whether `next`, the following line of the same paragraph, continues this line.
    pub(crate) fn is_continued_by(&self, next: &Self, is_indented: bool) -> bool {
        let text = self.text.trim_end();
        let next_text = next.text.trim();
        let label = next_text.split_once(':').map(|(label, _)| label);
        let is_label = label.is_some_and(|label| {
            next.bold_length > 0
                || label == "check"
                || !label.contains('`') && label.starts_with(char::is_uppercase) && label.len() < 30
        });
        if is_label || next_text.starts_with("##") || strip_bullet(next_text).is_some() {
            return false;
        }
        let last_word = text.rsplit(' ').next().unwrap_or_default();
        let is_prose =
            text.len() >= MIN_WRAPPED_LINE_LENGTH && !text.ends_with(['.', ':', '/', ')']);
        is_indented && !text.ends_with(':')
            || text.ends_with(',')
            || vocabulary::requires_continuation(last_word)
            || is_prose
                && next_text.starts_with(char::is_alphabetic)
                && !next_text
                    .split(' ')
                    .next()
                    .unwrap_or_default()
                    .contains('/')
    }
}

pub(super) fn strip_bullet(text: &str) -> Option<&str> {
    let strip_spaced_marker = || text.strip_prefix(['*', '+', '–', '—'])?.strip_prefix(' ');
    let strip_dash = || {
        text.strip_prefix('-')
            .filter(|rest| !rest.starts_with(['-', '>']))
    };
    let strip_number = || {
        let is_digit = |character: char| character.is_ascii_digit();
        let rest = text.strip_prefix(is_digit)?.trim_start_matches(is_digit);
        rest.strip_prefix(['.', ')'])?.strip_prefix(' ')
    };
    text.strip_prefix(['•', '◦', '▪', '·', '・', '●'])
        .or_else(strip_spaced_marker)
        .or_else(strip_dash)
        .or_else(strip_number)
}
