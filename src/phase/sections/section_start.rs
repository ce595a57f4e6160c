//! Recognizes the lines that open a section without being a known heading.

use crate::phase::block::{Block, BlockKind};
use crate::phase::label::{self, SectionTopic};
use crate::phase::tokens::{self, Token};
use crate::phase::{list, modality, vocabulary as words};

/// Words that may follow "Do not touch" in a heading without being its object.
const HEADING_TRAILERS: &[&str] = &[
    "zone", "zones", "rules", "ever", "yet", "now", "directly", "manually",
];

/// Parses the topic and the value of a line such as `Do NOT touch: a, b`.
pub(super) fn parse_labeled_line<'a>(
    tokens: &[Token<'a>],
    bold_length: usize,
) -> Option<(SectionTopic, &'a str)> {
    let source = tokens.first()?.source();
    let head = tokens
        .iter()
        .take_while(|token| token.kind != tokens::TokenKind::Path);
    let separators = head
        .filter(|token| token.kind == tokens::TokenKind::Separator)
        .take(2);
    let splits = separators.map(|token| {
        (
            token.get_preceding_text(),
            token.get_following_text(),
            matches!(token.text, ":" | "："),
        )
    });
    let bold_split = source
        .split_at_checked(bold_length)
        .filter(|(label, _)| !label.is_empty());
    let bold_split = bold_split.map(|(label, value)| (label, value.trim(), false));
    let (topic, value) = splits
        .chain(bold_split)
        .find_map(|(label, value, is_colon)| {
            // After a dash there may be a qualifier instead: "Do not touch - owned by ops".
            let is_value = is_colon
                || tokens::starts_with_kind(&tokens::tokenize_text(value), tokens::TokenKind::Path);
            let label = label.rsplit(". ").next().unwrap_or(label);
            if !is_value || label.contains('`') {
                return None;
            }
            Some((label::classify_label(label)?, value))
        })?;
    let is_title = topic == SectionTopic::Name
        && matches!(label::classify_label(value), Some(SectionTopic::Lock(_)));
    (!value.is_empty() && topic != SectionTopic::Other && !is_title).then_some((topic, value))
}

/// Returns the words after the verb in `## Do NOT touch billing`, unless they only introduce the
/// list.
pub(super) fn get_heading_object<'a>(tokens: &[Token<'a>]) -> &'a str {
    let Some(index) = modality::find_prohibition(tokens) else {
        return "";
    };
    let is_name = |token: &Token| {
        token.is_word_matching(|word| {
            !words::is_reference(word)
                && !words::is_preposition(word)
                && !words::is_reason_start(word)
                && !words::is_filler(word)
                && !words::is_everything(word)
                && !HEADING_TRAILERS.contains(&word)
        })
    };
    let is_object = tokens[..index].iter().all(|token| {
        token.is_word_matching(words::is_clause_word) || token.is_word_matching(words::is_edit)
    }) && tokens.get(index).is_some_and(is_name);
    if is_object {
        tokens[index - 1].get_following_text()
    } else {
        ""
    }
}

/// Whether an unmarked `sentence` introduces the list below it: "Do not touch these files."
pub(super) fn is_list_introduction(sentence: &str) -> bool {
    let tokens = tokens::tokenize_text(sentence);
    tokens
        .iter()
        .any(|token| token.is_any_of(&["these", "following", "below"]))
        || modality::find_prohibition(&tokens).is_some_and(|end| {
            tokens
                .get(end)
                .is_none_or(|token| token.kind == tokens::TokenKind::Parenthetical)
        })
}

/// Whether a line without a bullet is a path, optionally followed by a reason.
pub(super) fn is_path_line(block: &Block) -> bool {
    matches!(block.kind, BlockKind::Text { .. })
        && list::is_bare_path(&tokens::tokenize_text(&block.text))
}

/// Whether a line starts like `title: …` in front matter.
pub(super) fn is_front_matter_key(tokens: &[Token]) -> bool {
    matches!(tokens, [key, colon, ..] if key.kind == tokens::TokenKind::Word && colon.text == ":")
}
