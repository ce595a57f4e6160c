//! Recognizes the words after a path that lock or allow it: "is frozen", "is fine to change".

use super::line::LineContext;
use super::list::{self, ListStyle};
use super::member::ListMember;
use super::modality::{find_permission, find_prohibition};
use super::tokens::{self, Token, TokenKind};
use super::{LockTarget, vocabulary as words};

/// The words that may occur between a path and the adjective that locks it.
#[rustfmt::skip]
const LOCK_CONNECTIVES: &[&str] = &[
    "is", "are", "must", "should", "stay", "stays", "remain", "remains", "be", "to", "all", "both",
    "now", "also", "still", "strictly", "kept", "left", "leave", "it", "them", "considered",
    "completely",
];
/// The connectives that make a description an instruction.
const OBLIGATION_WORDS: &[&str] = &["must", "should", "stay", "stays", "leave"];
/// Words that lock a path only in a section of locks.
const OWNERSHIP_WORDS: &[&str] = &["generated", "owned", "belongs", "belong", "vendored"];
/// Lock adjectives that, outside a section of locks, may only describe the path.
#[rustfmt::skip]
const DESCRIPTIVE_ADJECTIVES: &[&str] = &[
    "unchanged", "untouched", "unmodified", "protected", "immutable",
];
/// Words that may follow a lock predicate without giving it another object.
const LOCK_TRAILERS: &[&str] = &[
    "it", "them", "this", "these", "for", "in", "directly", "manually", "under", "either", "here",
    "now",
];
/// The words that may occur between a path and the adjective that allows it.
const ALLOW_CONNECTIVES: &[&str] = &[
    "is", "are", "now", "you", "still", "was", "stays", "remains",
];
/// Words that may follow an allow predicate without giving it another object.
const ALLOW_TRAILERS: &[&str] = &["it", "this", "them", "freely", "now", "as", "if"];

/// Whether `predicate`, the words after a path, says that the path must not change.
pub(super) fn is_lock_predicate(predicate: &[Token], context: LineContext) -> bool {
    let own_length = tokens::count_leading(predicate, |token| token.kind != TokenKind::Path);
    let own_tokens = &predicate[..own_length];
    let has_adjective = find_lock_adjective(own_tokens, context).is_some_and(|index| {
        context != LineContext::Elsewhere || is_predicate_end(&predicate[index + 1..])
    });
    // "No changes" beside a path reports on it.
    has_adjective
        || find_prohibition(own_tokens).is_some_and(|end| {
            is_predicate_end(&predicate[end..]) && own_tokens[end - 1].word != "changes"
        })
}

/// Returns the index of the adjective in a `predicate` such as "must stay unchanged".
fn find_lock_adjective(predicate: &[Token], context: LineContext) -> Option<usize> {
    let index = tokens::count_leading(predicate, |token| {
        token.kind == TokenKind::Separator || token.is_any_of(LOCK_CONNECTIVES)
    });
    let adjective = predicate.get(index)?;
    let is_lock = if adjective.is_any_of(OWNERSHIP_WORDS) {
        context != LineContext::Elsewhere
    } else if adjective.is_any_of(DESCRIPTIVE_ADJECTIVES) && context == LineContext::Elsewhere {
        predicate[..index]
            .iter()
            .any(|token| token.is_any_of(OBLIGATION_WORDS))
    } else {
        words::is_locked(&adjective.word)
    };
    is_lock.then_some(index)
}

/// Whether `rest`, the tokens after a lock predicate, add neither an object nor a condition.
fn is_predicate_end(rest: &[Token]) -> bool {
    let Some(next) = rest.first() else {
        return true;
    };
    let second_word = rest.get(1).map_or("", |token| &*token.word);
    !matches!(
        next.kind,
        TokenKind::Word | TokenKind::Code | TokenKind::Path
    ) || next.is_word_matching(words::is_reason_start) && !next.is_any_of(&["when", "if", "after"])
        || next.is_any_of(LOCK_TRAILERS)
        || matches!((&*next.word, second_word), ("by", "hand") | ("at", "all"))
}

/// Returns the paths that `clause` allows to be changed.
pub(super) fn parse_allowed_targets(clause: &[Token]) -> Vec<LockTarget> {
    if let Some(index) = find_permission(clause) {
        return list::parse_targets(&clause[index..], ListStyle::Sentence);
    }
    let clause = tokens::skip_leading(clause, |token| {
        token.kind == TokenKind::Comma || token.is_any_of(&["but", "only", "however"])
    });
    let (members, rest) = list::parse_list(clause, ListStyle::Sentence);
    if !is_allow_predicate(rest) {
        return Vec::new();
    }
    let paths = members.into_iter().filter(ListMember::is_path);
    paths.filter_map(|member| member.target).collect()
}

/// Whether `predicate`, the words after a path, says that the path may be changed.
pub(super) fn is_allow_predicate(predicate: &[Token]) -> bool {
    let rest = tokens::skip_leading(predicate, |token| {
        token.kind == TokenKind::Separator || token.is_any_of(ALLOW_CONNECTIVES)
    });
    let get_word = |index: usize| rest.get(index).map_or("", |token| &*token.word);
    let has_no_object = |index: usize| {
        rest.get(index).is_none_or(|token| {
            !matches!(
                token.kind,
                TokenKind::Word | TokenKind::Path | TokenKind::Code
            ) || token.is_any_of(ALLOW_TRAILERS)
        })
    };
    match (get_word(0), get_word(1)) {
        ("no", "longer") => words::is_locked(get_word(2)),
        ("not", second) => words::is_locked(second),
        ("unlocked" | "unfrozen" | "lifted", _) | ("fair", "game") => true,
        (first, _) if words::is_permitted(first) && has_no_object(1) => true,
        ("may" | "can", _) | (_, "to") => find_permission(rest).is_some_and(has_no_object),
        _ => false,
    }
}
