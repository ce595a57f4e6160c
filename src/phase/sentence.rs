//! Parses a line into the entries of a bullet, or the paths that its sentences lock.

use super::line::{LineContext, ParsedLine};
use super::list::{self, ListStyle};
use super::member::ListMember;
use super::modality::requires_consent;
use super::predicate::{is_allow_predicate, parse_allowed_targets};
use super::statement::parse_statement;
use super::tokens::{self, Token, TokenKind};
use super::{LockTarget, vocabulary as words};

pub(super) fn parse_line(tokens: &[Token], context: LineContext) -> ParsedLine {
    let mut parsed = ParsedLine::default();
    let mut is_listing = true;
    let sentences = tokens.split_inclusive(|token| token.kind == TokenKind::SentenceEnd);
    for (index, sentence) in sentences.enumerate() {
        let ends_in_semicolon = sentence
            .last()
            .is_some_and(|token| matches!(token.text, ";" | "；"));
        let clause = match sentence {
            [clause @ .., last] if last.kind == TokenKind::SentenceEnd => clause,
            _ => sentence,
        };
        let previous_count = parsed.locked.len();
        let is_list_open = match select_list_style(clause, context, is_listing) {
            Some(style) => !parse_entry(clause, style, &mut parsed),
            None => false,
        };
        if parsed.locked.len() == previous_count {
            parse_statement(clause, context, &mut parsed);
        }
        if index > 0
            && tokens::starts_with_kind(clause, TokenKind::Except)
            && let Some(last) = parsed.locked.last_mut()
        {
            last.apply_qualifiers(clause);
        }
        if requires_consent(&tokens::flatten_parentheticals(clause)) {
            for member in &mut parsed.locked[previous_count..] {
                member.is_partial = true;
            }
        }
        is_listing = ends_in_semicolon && is_list_open;
    }
    parsed
}

/// Returns the style in which `clause` lists entries, or `None` if it is prose. `is_listing` is set
/// if the clause starts its line or continues a list.
fn select_list_style(
    clause: &[Token],
    context: LineContext,
    is_listing: bool,
) -> Option<ListStyle> {
    match context {
        LineContext::Entry(style) => (is_listing || list::is_bare_path(clause)).then_some(style),
        LineContext::Paragraph => {
            let is_list = is_listing && is_enumeration(clause)
                || list::is_bare_path(clause) && !has_verb(clause);
            is_list.then_some(ListStyle::Inline)
        }
        LineContext::Elsewhere => None,
    }
}

/// Parses `clause` as an entry into `parsed`. Returns `true` if a reason follows its targets.
fn parse_entry(clause: &[Token], style: ListStyle, parsed: &mut ParsedLine) -> bool {
    if let Some((locked, allowed)) = split_at_contrast(clause) {
        parse_entry(locked, style, parsed);
        parsed.allowed.extend(parse_allowed_targets(allowed));
        return true;
    }
    let (mut members, mut rest) = list::parse_list(clause, style);
    // In "`a/`, `b/` is fine", the singular verb applies to the last member only.
    if members.len() > 1 && is_allow_predicate(rest) && rest[0].word == "is" {
        parsed
            .allowed
            .extend(members.pop().and_then(|member| member.target));
        rest = &[];
    }
    if is_allow_predicate(rest) || members.len() == 1 && has_allowing_parenthetical(clause) {
        let paths = members.into_iter().filter(ListMember::is_path);
        parsed
            .allowed
            .extend(paths.filter_map(|member| member.target));
        return true;
    }
    if !members.iter().any(ListMember::is_path) {
        match resolve_title(members, clause, rest, style) {
            Some(resolved) => members = resolved,
            None => return true,
        }
    } else if tokens::starts_with_kind(clause, TokenKind::Word)
        && tokens::starts_with_word(rest, words::is_clause_word)
    {
        // "Tests in `t/` must keep passing" is a sentence, though it starts like an entry.
        return true;
    }
    if members.len() > 1 {
        members = members
            .into_iter()
            .flat_map(|member| resolve_parenthetical_path(member, clause))
            .collect();
    }
    if let Some(last) = members.last_mut() {
        last.apply_qualifiers(rest);
        if last.is_partial && !rest.is_empty() {
            last.text = format!("{} {}", last.text, tokens::format_tokens(rest));
        }
    }
    parsed.allowed.extend(parse_allowing_comments(clause));
    parsed.locked.extend(members);
    !rest.is_empty()
}

/// Splits "`a/`, but `b/` is fine" into the locked and the allowed part.
fn split_at_contrast<'t, 'a>(
    clause: &'t [Token<'a>],
) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    let index = clause
        .iter()
        .position(|token| token.is_word_matching(words::is_contrast))?;
    let has_comma = clause[..index].last()?.kind == TokenKind::Comma;
    let locked = &clause[..index - usize::from(has_comma)];
    let allowed = &clause[index + 1..];
    let (_, predicate) = list::parse_list(allowed, ListStyle::Inline);
    is_allow_predicate(predicate).then_some((locked, allowed))
}

/// Whether the first parenthetical of `clause` lifts the lock, as in "`a/` (unlocked)".
fn has_allowing_parenthetical(clause: &[Token]) -> bool {
    let parenthetical = clause
        .iter()
        .find(|token| token.kind == TokenKind::Parenthetical);
    parenthetical.is_some_and(|token| is_allow_predicate(&tokens::tokenize_text(token.text)))
}

/// Returns the paths that the comments at the end of `clause` allow: "`a/` - `a/b` is fine".
fn parse_allowing_comments(clause: &[Token]) -> Vec<LockTarget> {
    let tail = tokens::flatten_parentheticals(&clause[clause.len().saturating_sub(64)..]);
    let parts = tail.split(|token| {
        matches!(token.kind, TokenKind::Separator | TokenKind::SentenceEnd) || token.word == "but"
    });
    parts.skip(1).flat_map(parse_allowed_targets).collect()
}

/// Resolves `members`, which contain no path. In "Billing: `src/pay/`" and "Billing (`src/pay/`)",
/// they only title the paths. `rest` is the part of `clause` after them. Returns `None` if `clause`
/// is a comment or a sentence.
fn resolve_title(
    members: Vec<ListMember>,
    clause: &[Token],
    rest: &[Token],
    style: ListStyle,
) -> Option<Vec<ListMember>> {
    let value = find_title_value(rest);
    if value.is_some() && tokens::starts_with_word(clause, words::is_comment_label) {
        return None;
    }
    let parenthetical = match &clause[..clause.len() - rest.len()] {
        [.., last] if last.kind == TokenKind::Parenthetical && members.len() == 1 => {
            Some(tokens::tokenize_text(last.text))
        }
        _ => None,
    };
    let has_colon = rest.first().is_some_and(|token| token.text == ":");
    let mut candidates = [value, parenthetical.as_deref()].into_iter().flatten();
    let titled = candidates
        .find_map(|candidate| parse_titled_members(&members, candidate, style, has_colon));
    let members = titled.unwrap_or(members);

    let is_sentence =
        !members.iter().any(ListMember::is_path) && starts_with_predicate(rest) && has_verb(rest);
    let is_description =
        style == ListStyle::Bullet && members.iter().all(|member| member.target.is_none());
    (!is_sentence && !is_description).then_some(members)
}

/// Returns the tokens after the separator that ends a title. `rest` starts with the title's
/// remaining words.
fn find_title_value<'t, 'a>(rest: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let is_title_word = |word: &str| {
        !(words::is_imperative(word)
            || words::is_negation(word)
            || words::is_example(word)
            || words::is_permitted(word)
            || matches!(word, "instead" | "may" | "can"))
    };
    let length = tokens::count_leading(rest, |token| token.is_word_matching(is_title_word));
    let (separator, value) = rest[length..].split_first()?;
    (separator.kind == TokenKind::Separator && (length == 0 || separator.text == ":"))
        .then_some(value)
}

/// Parses `value` as the members that `title` stands for: paths or, after a colon, several names.
fn parse_titled_members(
    title: &[ListMember],
    value: &[Token],
    style: ListStyle,
    has_colon: bool,
) -> Option<Vec<ListMember>> {
    if title.iter().any(ListMember::is_everything) {
        return None;
    }
    let (mut members, rest) = list::parse_list(value, style);
    let is_path_list = members.iter().any(ListMember::is_path) && !starts_with_predicate(rest);
    let is_group = has_colon
        && members.len() > 1
        && rest.is_empty()
        && members.iter().all(|member| member.target.is_some());
    if title.first().is_some_and(|first| first.is_existing_only) {
        for member in &mut members {
            member.is_existing_only = true;
        }
    }
    (is_path_list || is_group).then_some(members)
}

/// Whether `rest`, the tokens after a list, make that list the subject of a sentence.
fn starts_with_predicate(rest: &[Token]) -> bool {
    tokens::starts_with_word(rest, |word| !words::is_reason_start(word))
}

/// Replaces `member` with the path in its parenthetical: in a list of several members, "billing
/// (`src/pay/`)" means that path.
fn resolve_parenthetical_path(member: ListMember, clause: &[Token]) -> Vec<ListMember> {
    if matches!(member.target, Some(LockTarget::Words(_))) && clause.len() < 256 {
        let parentheticals = clause.iter().filter(|token| {
            token.kind == TokenKind::Parenthetical
                && token.get_preceding_text().ends_with(&member.text)
        });
        for parenthetical in parentheticals {
            let tokens = tokens::tokenize_text(parenthetical.text);
            if list::is_bare_path(&tokens) {
                return list::parse_list(&tokens, ListStyle::Sentence).0;
            }
        }
    }
    vec![member]
}

/// Whether a paragraph's clause is a list of names, not prose.
fn is_enumeration(clause: &[Token]) -> bool {
    let ends_in_stop = clause
        .last()
        .is_some_and(|token| token.get_following_text().starts_with(['.', '!']));
    let has_multiple_members = clause.iter().any(|token| {
        matches!(
            token.kind,
            TokenKind::Comma | TokenKind::And | TokenKind::Path | TokenKind::Except
        )
    });
    let is_subject = starts_with_predicate(list::parse_list(clause, ListStyle::Bullet).1);
    !has_verb(clause) && !is_subject && (has_multiple_members || !ends_in_stop || clause.len() <= 3)
}

/// Whether the words before any reason make a sentence.
fn has_verb(clause: &[Token]) -> bool {
    let mut head = clause.iter().take_while(|token| {
        token.kind != TokenKind::Separator && !token.is_word_matching(words::is_reason_start)
    });
    head.any(|token| token.is_word_matching(words::is_clause_word) && token.word != "not")
}
