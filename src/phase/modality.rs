//! Detects the words with which a sentence prohibits, permits or requires asking the user.

use super::tokens::{self, MAX_TOKEN_DISTANCE, Token, TokenKind};
use super::vocabulary as words;

/// Before a negation, these words make it a condition or a report: "if you do not edit".
const CONDITION_WORDS: &[&str] = &["if", "when", "did", "does", "why", "whether", "could"];
/// The words that may occur between a negation and its verbs.
#[rustfmt::skip]
const VERB_CONNECTIVES: &[&str] = &[
    "to", "be", "ever", "manually", "directly", "hand", "make", "any", "allowed", "otherwise",
    "further",
];
/// The words that may occur between "may" or "free" and its verb.
const PERMISSION_CONNECTIVES: &[&str] = &["to", "be", "still", "also", "freely"];
/// The words that make consent a condition, before and after the consent word.
const BEFORE_CONSENT_WORDS: &[&str] = &[
    "without", "unless", "requires", "require", "needs", "need", "sin", "sem", "sans", "ohne",
];
const AFTER_CONSENT_WORDS: &[&str] = &["first", "before", "required"];

/// Returns the index after the verbs of "do not edit or delete", if `tokens` contain such a
/// prohibition.
pub(super) fn find_prohibition(tokens: &[Token]) -> Option<usize> {
    (0..tokens.len())
        .filter(|index| tokens[*index].is_word_matching(words::is_negation))
        .find_map(|index| match_prohibition(tokens, index))
}

/// Returns the index after the verbs that the negation at `index` prohibits.
fn match_prohibition(tokens: &[Token], index: usize) -> Option<usize> {
    if has_preceding_word(&tokens[..index], 4, CONDITION_WORDS) {
        return None;
    }
    let is_verb = |token: &Token| {
        token.is_word_matching(words::is_edit) || token.is_word_matching(words::is_file_verb)
    };
    let following = &tokens[index + 1..tokens.len().min(index + 1 + MAX_TOKEN_DISTANCE)];
    let chain_length = tokens::count_leading(following, |token| {
        matches!(token.kind, TokenKind::Comma | TokenKind::And)
            || token.is_any_of(VERB_CONNECTIVES)
            || is_verb(token)
    });
    let chain = &following[..chain_length];
    let verb = chain
        .iter()
        .find(|token| token.is_word_matching(words::is_edit))?;
    let is_report = verb.word.ends_with("ed") && !chain.iter().any(|token| token.word == "be");
    let end = index + 2 + chain.iter().rposition(is_verb)?;
    let is_about_content = verb.word == "write"
        && tokens.get(end).is_some_and(|token| {
            token.kind == TokenKind::Word && !token.is_any_of(&["to", "in", "into"])
        });
    (!is_report && !is_about_content && chain[0].kind != TokenKind::Comma).then_some(end)
}

/// Returns the index after the verb of "you may edit" or "feel free to change".
pub(super) fn find_permission(tokens: &[Token]) -> Option<usize> {
    let is_modal = |token: &Token| {
        token.is_any_of(&["may", "can"]) || token.is_word_matching(words::is_permitted)
    };
    let index = tokens
        .iter()
        .take(5)
        .take_while(|token| {
            !token.is_word_matching(words::is_negation) && token.kind != TokenKind::Path
        })
        .position(is_modal)?;
    let connective_count = tokens::count_leading(&tokens[index + 1..], |token| {
        token.is_any_of(PERMISSION_CONNECTIVES)
    });
    tokens
        .get(index + 1 + connective_count)?
        .is_word_matching(words::is_edit)
        .then_some(index + 2 + connective_count)
}

/// Whether `tokens` make a change depend on consent: "without asking", "ask before editing".
pub(super) fn requires_consent(tokens: &[Token]) -> bool {
    (0..tokens.len())
        .filter(|index| tokens[*index].is_word_matching(words::is_consent))
        .any(|index| {
            let mut following = tokens[index + 1..].iter().take(3);
            has_preceding_word(&tokens[..index], 5, BEFORE_CONSENT_WORDS)
                || following.any(|token| token.is_any_of(AFTER_CONSENT_WORDS))
        })
}

/// Whether one of `candidates` is among the last `max_distance` consecutive words of `preceding`.
fn has_preceding_word(preceding: &[Token], max_distance: usize, candidates: &[&str]) -> bool {
    let nearest = preceding.iter().rev().take(max_distance);
    nearest
        .take_while(|token| token.kind == TokenKind::Word)
        .any(|token| token.is_any_of(candidates))
}
