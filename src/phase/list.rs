//! Parses the targets of a list such as `` `a/`, billing and `c/` except `c/d` ``.

use super::exception::{add_exception, may_overlap};
use super::member::{self, ListMember, is_file, parse_path};
use super::tokens::{self, Token, TokenKind};
use super::{LockTarget, vocabulary as words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ListStyle {
    /// Many entries on one line, as after a heading's colon.
    Inline,
    /// One bullet, in which what follows a path is its reason.
    Bullet,
    /// Part of a sentence, where only paths count.
    Sentence,
}

/// Parses the list members at the start of `tokens`. Returns them with the remaining tokens.
pub(super) fn parse_list<'t, 'a>(
    tokens: &'t [Token<'a>],
    style: ListStyle,
) -> (Vec<ListMember>, &'t [Token<'a>]) {
    let mut parser = ListParser {
        style,
        members: Vec::new(),
        rest: tokens,
        last_member_tokens: tokens,
        conjunction: None,
        is_in_exceptions: false,
    };
    while parser.parse_segment() {}
    (parser.members, parser.rest)
}

struct ListParser<'t, 'a> {
    style: ListStyle,
    members: Vec<ListMember>,
    rest: &'t [Token<'a>],
    /// The tokens from the last member on. Its text is extended from these when exceptions follow.
    last_member_tokens: &'t [Token<'a>],
    /// The kind of the token before the current segment.
    conjunction: Option<TokenKind>,
    is_in_exceptions: bool,
}

impl ListParser<'_, '_> {
    /// Parses the next member or exception, and the conjunction after it. Returns `false` at the
    /// end of the list.
    fn parse_segment(&mut self) -> bool {
        let rest = self.rest;
        let segment = &rest[..get_segment_length(rest)];
        let (member, consumed_count) = match parse_qualified_member(segment) {
            Some((member, count)) => (Some(member), count),
            None => (None, segment.len()),
        };
        match member {
            _ if segment.is_empty() => {}
            member if self.is_exception(member.as_ref()) => {
                add_exception(&mut self.members, member, segment);
                self.extend_last_text(consumed_count);
            }
            Some(member) if self.is_reason(&member) => return false,
            Some(member) => self.add_member(member, segment, &rest[consumed_count..]),
            None if self.members.is_empty() || self.style != ListStyle::Inline => return false,
            None => self.members.push(ListMember {
                text: tokens::format_tokens(segment),
                ..ListMember::default()
            }),
        }
        self.rest = &rest[consumed_count..];
        self.skip_conjunction(segment.len(), consumed_count)
    }

    fn is_exception(&self, member: Option<&ListMember>) -> bool {
        self.is_in_exceptions
            && (self.conjunction == Some(TokenKind::Except)
                || is_exception_continued(&self.members, member, self.conjunction, self.style))
    }

    /// Whether `member` is the reason for a bullet's path, as in "`a/`, legacy code".
    fn is_reason(&self, member: &ListMember) -> bool {
        matches!(member.target, Some(LockTarget::Words(_)))
            && self.style == ListStyle::Bullet
            && self.conjunction == Some(TokenKind::Comma)
            && self.members.last().is_some_and(ListMember::is_path)
    }

    /// Extends the last member's text over the next `token_count` tokens, which are an exception.
    fn extend_last_text(&mut self, token_count: usize) {
        let length = self.last_member_tokens.len() - self.rest.len() + token_count;
        if length < 64
            && let Some(last) = self.members.last_mut()
        {
            last.text = tokens::format_tokens(&self.last_member_tokens[..length]);
        }
    }

    fn add_member(&mut self, mut member: ListMember, segment: &[Token], after: &[Token]) {
        let is_words = matches!(member.target, Some(LockTarget::Words(_)));
        if is_words && self.style == ListStyle::Sentence || is_narrowed(&member, segment, after) {
            member.target = None;
        }
        if member.is_partial
            && self.style != ListStyle::Inline
            && segment[0].kind != TokenKind::Path
        {
            // In "`A` and `B` in `c.py`", all are parts of the file.
            let last_path = self.members.iter().rposition(ListMember::has_path_syntax);
            self.members
                .truncate(last_path.map_or(0, |index| index + 1));
        }
        self.is_in_exceptions = false;
        self.last_member_tokens = self.rest;
        self.members.push(member);
    }

    /// Advances to the next segment, after `consumed_count` of the current one's `segment_length`
    /// tokens were parsed. Returns `false` at the end of the list.
    fn skip_conjunction(&mut self, segment_length: usize, consumed_count: usize) -> bool {
        let Some(next) = self.rest.first().map(|token| token.kind) else {
            return false;
        };
        match next {
            TokenKind::Path if consumed_count > 0 && consumed_count < segment_length => {
                self.conjunction = Some(TokenKind::And);
                true
            }
            TokenKind::Except if self.members.is_empty() => false,
            TokenKind::Comma | TokenKind::And | TokenKind::Except
                if consumed_count == segment_length =>
            {
                self.is_in_exceptions |= next == TokenKind::Except;
                // The "and" of ", and" does not replace the comma.
                if segment_length > 0 || next != TokenKind::And {
                    self.conjunction = Some(next);
                }
                self.rest = &self.rest[1..];
                true
            }
            _ => self.style == ListStyle::Inline && !self.members.is_empty() && self.skip_reason(),
        }
    }

    /// Skips a reason, which on one line ends at the comma before the next path. Returns `false` if
    /// no path follows.
    fn skip_reason(&mut self) -> bool {
        let rest = self.rest;
        let comma_index = rest
            .windows(2)
            .position(|pair| pair[0].kind == TokenKind::Comma && pair[1].kind == TokenKind::Path);
        match comma_index {
            Some(index)
                if !tokens::has_path(&rest[..index]) && is_bare_path(&rest[index + 1..]) =>
            {
                self.rest = &rest[index..];
                true
            }
            _ => false,
        }
    }
}

/// Like [`member::parse_member`], and applies the qualifiers in the member's parentheticals.
fn parse_qualified_member(segment: &[Token]) -> Option<(ListMember, usize)> {
    let (mut member, consumed_count) = member::parse_member(segment)?;
    for token in &segment[..consumed_count] {
        if token.kind == TokenKind::Parenthetical && !token.text.contains(['(', '（']) {
            member.apply_qualifiers(&tokens::tokenize_text(token.text));
        }
    }
    Some((member, consumed_count))
}

/// Whether `tokens` start with a path that is not the subject of a sentence.
pub(super) fn is_bare_path(tokens: &[Token]) -> bool {
    tokens
        .first()
        .is_some_and(|first| first.kind == TokenKind::Path)
        && tokens
            .get(1)
            .is_none_or(|next| next.kind != TokenKind::Word)
}

/// Returns the targets of the list members at the start of `tokens`.
pub(super) fn parse_targets(tokens: &[Token], style: ListStyle) -> Vec<LockTarget> {
    let targets = parse_list(tokens, style)
        .0
        .into_iter()
        .filter_map(|member| member.target);
    targets
        .filter(|target| *target != LockTarget::Everything)
        .collect()
}

/// Returns every path among `tokens`.
pub(super) fn collect_paths(tokens: &[Token]) -> Vec<LockTarget> {
    let paths = tokens.iter().filter(|token| token.kind == TokenKind::Path);
    paths
        .filter_map(|token| parse_path(token.text))
        .map(LockTarget::Path)
        .collect()
}

impl ListMember {
    /// Applies the qualifiers in `comment`, a reason or a parenthetical, to this member.
    pub(crate) fn apply_qualifiers(&mut self, comment: &[Token]) {
        let comment = tokens::skip_leading(comment, |token| {
            matches!(token.kind, TokenKind::Separator | TokenKind::Comma)
        });
        let is_file_path = matches!(&self.target, Some(LockTarget::Path(path)) if is_file(path));
        self.is_partial |= is_file_path && is_about_file_part(comment);
        self.is_existing_only |=
            !is_prose(comment) && comment.iter().take(2).any(|token| token.word == "existing");
        if let Some(index) = find_exception_word(comment) {
            self.apply_exceptions(comment, index);
        } else if comment
            .iter()
            .any(|token| words::has_trailing_exception(token.text))
        {
            self.exceptions.extend(collect_paths(comment));
        }
    }

    /// Applies the exceptions that follow the word at `index` of `comment`.
    fn apply_exceptions(&mut self, comment: &[Token], index: usize) {
        let style = if index == 0 {
            ListStyle::Bullet
        } else {
            ListStyle::Sentence
        };
        let exceptions = parse_targets(&comment[index + 1..], style);
        let has_path = exceptions
            .iter()
            .any(|target| matches!(target, LockTarget::Path(_)));
        if !has_path
            && comment[index..]
                .iter()
                .take(5)
                .any(|token| token.word == "new")
        {
            self.is_existing_only = true;
        } else {
            self.is_partial |= exceptions.is_empty() && index == 0;
            self.exceptions.extend(exceptions);
        }
    }
}

/// Whether `comment` starts with a sentence.
fn is_prose(comment: &[Token]) -> bool {
    let length = tokens::count_leading(comment, |token| {
        !matches!(
            token.kind,
            TokenKind::Separator | TokenKind::SentenceEnd | TokenKind::Parenthetical
        )
    });
    tokens::has_word(&comment[..length], |word| {
        words::is_clause_word(word) || words::is_imperative(word) || words::is_preposition(word)
    })
}

/// Whether `comment` names a part of a file: "lines 10-40", "L10", "the `save` method".
fn is_about_file_part(comment: &[Token]) -> bool {
    let starts_with_digit =
        |text: &str| text.starts_with(|character: char| character.is_ascii_digit());
    let mut content = comment.iter().filter(|token| {
        !token.is_word_matching(words::is_determiner) && !token.is_any_of(&["only", "s", "just"])
    });
    let Some(first) = content.next() else {
        return false;
    };
    let second = content.next();
    if let Some(second) = second
        && first.is_any_of(&["line", "lines"])
    {
        return starts_with_digit(second.text);
    }
    let is_range = first.word.strip_prefix('l').is_some_and(starts_with_digit);
    let is_symbol = first.kind == TokenKind::Code && !first.text.contains(' ');
    let is_named_part = second.is_some_and(|second| {
        first.is_word_matching(words::is_file_part) || second.is_word_matching(words::is_file_part)
    });
    is_range || !is_prose(comment) && (is_symbol || is_named_part)
}

/// Returns the index of the "except" or "not" that introduces the exceptions in `comment`.
fn find_exception_word(comment: &[Token]) -> Option<usize> {
    if let [first, rest @ ..] = comment
        && first.word == "not"
        && is_bare_path(rest)
    {
        return Some(0);
    }
    let index = comment
        .iter()
        .position(|token| token.kind == TokenKind::Except)?;
    let is_applicable = index == 0
        || !tokens::has_path(&comment[..index])
            && !comment[index].text.eq_ignore_ascii_case("outside");
    is_applicable.then_some(index)
}

fn get_segment_length(tokens: &[Token]) -> usize {
    let is_boundary = |(index, token): &(usize, &Token)| match token.kind {
        TokenKind::Word => *index > 0 && words::is_reason_start(&token.word),
        TokenKind::Path => *index > 0 && tokens[index - 1].kind == TokenKind::Path && *index > 1,
        TokenKind::Code | TokenKind::Parenthetical => false,
        _ => true,
    };
    tokens
        .iter()
        .enumerate()
        .find(is_boundary)
        .map_or(tokens.len(), |(index, _)| {
            index + usize::from(tokens[index].kind == TokenKind::Path)
        })
}

/// Whether "files" or "anything" only starts a description, as in "anything that calls the bank".
fn is_narrowed(member: &ListMember, segment: &[Token], after: &[Token]) -> bool {
    let is_excepted = !member.exceptions.is_empty()
        || after
            .iter()
            .take(2)
            .any(|token| token.kind == TokenKind::Except);
    let is_described = after
        .first()
        .is_some_and(|token| token.is_any_of(&["that", "which", "where", "owned"]));
    let is_standalone = after.is_empty()
        && matches!(segment, [word] if word.is_word_matching(words::is_everything));
    member.is_everything()
        && (is_described || !(is_excepted || member.is_catch_all || is_standalone))
}

/// Whether the member after an exception is another exception, and not the list's next lock.
fn is_exception_continued(
    list: &[ListMember],
    next: Option<&ListMember>,
    conjunction: Option<TokenKind>,
    style: ListStyle,
) -> bool {
    let Some((last, next)) = list
        .last()
        .zip(next.and_then(|member| member.target.as_ref()))
    else {
        return false;
    };
    let is_close = conjunction == Some(TokenKind::And) || style != ListStyle::Inline;
    let was_name = matches!(last.exceptions.last(), Some(LockTarget::Path(path)) if !path.trim_end_matches('/').contains('/'));
    match (&last.target, next) {
        (Some(LockTarget::Everything), _) => true,
        (Some(LockTarget::Path(_)), LockTarget::Path(path))
            if !path.trim_end_matches('/').contains('/') =>
        {
            was_name && (is_close || is_file(path))
        }
        (Some(target @ LockTarget::Path(_)), LockTarget::Path(_)) => may_overlap(target, next),
        (_, LockTarget::Words(_)) => {
            is_close && matches!(last.exceptions.last(), Some(LockTarget::Words(_)))
        }
        _ => is_close,
    }
}
