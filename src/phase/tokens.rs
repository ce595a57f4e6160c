//! Splits a block's text into words, paths and punctuation.

use std::borrow::Cow;
use std::ops::Range;

use super::vocabulary as words;
use crate::util::text;

/// The maximum length of a path or a quotation.
const MAX_PATH_LENGTH: usize = 1024;
/// The maximum distance in tokens between a verb and its negation, or a predicate and its subject.
pub(super) const MAX_TOKEN_DISTANCE: usize = 12;

const CONJUNCTIONS: &[&str] = &["and", "or", "nor", "and/or", "plus", "y", "und", "et"];
/// File names that are paths although they have no extension.
#[rustfmt::skip]
const WELL_KNOWN_NAMES: &[&str] = &[
    "Makefile", "Dockerfile", "Containerfile", "Gemfile", "Rakefile", "Procfile", "Jenkinsfile",
    "Vagrantfile", "Justfile", "Pipfile", "Podfile", "LICENSE", "NOTICE", "README", "CHANGELOG",
    "CODEOWNERS", "VERSION", "node_modules",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Word,
    Path,
    /// Code that is not a path: a symbol, a command or a bare name.
    Code,
    /// Text in parentheses, not yet tokenized.
    Parenthetical,
    Comma,
    And,
    Except,
    /// A colon, dash or arrow, which precedes a value or a reason.
    Separator,
    /// The end of a sentence, or a semicolon.
    SentenceEnd,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// For a word, its lower case without apostrophes; otherwise empty.
    pub word: Cow<'a, str>,
    /// The text that this token was split from; `span` is the token's range in it.
    source: &'a str,
    span: Range<usize>,
}

pub(super) fn tokenize_text(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut offset = 0;
    while let Some(first) = source[offset..].chars().next() {
        let (kind, text, length) = read_token(&source[offset..], first);
        if let Some(kind) = kind {
            let word = if kind == TokenKind::Word {
                normalize_word(text)
            } else {
                "".into()
            };
            push_token(
                &mut tokens,
                Token {
                    kind,
                    text,
                    word,
                    source,
                    span: offset..offset + length,
                },
            );
        }
        offset += length;
    }
    tokens
}

/// Returns the display text from the first to the last of `tokens`.
pub(super) fn format_tokens(tokens: &[Token]) -> String {
    let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
        return String::new();
    };
    format_source_text(&first.source[first.span.start..last.span.end])
}

/// Formats `source` for display: on one line, without backticks, and truncated.
pub(super) fn format_source_text(source: &str) -> String {
    text::to_single_line(&text::truncate_with_ellipsis(&source.replace('`', ""), 300))
}

pub(super) fn has_path(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.kind == TokenKind::Path)
}

pub(super) fn starts_with_kind(tokens: &[Token], kind: TokenKind) -> bool {
    tokens.first().is_some_and(|token| token.kind == kind)
}

pub(super) fn starts_with_word(tokens: &[Token], predicate: fn(&str) -> bool) -> bool {
    tokens
        .first()
        .is_some_and(|token| token.is_word_matching(predicate))
}

pub(super) fn has_word(tokens: &[Token], predicate: fn(&str) -> bool) -> bool {
    tokens.iter().any(|token| token.is_word_matching(predicate))
}

/// Returns the number of tokens at the start of `tokens` that satisfy `predicate`.
pub(super) fn count_leading(tokens: &[Token], predicate: impl Fn(&Token) -> bool) -> usize {
    tokens.iter().take_while(|token| predicate(token)).count()
}

/// Returns `tokens` without those at its start that satisfy `predicate`.
pub(super) fn skip_leading<'t, 'a>(
    tokens: &'t [Token<'a>],
    predicate: impl Fn(&Token) -> bool,
) -> &'t [Token<'a>] {
    &tokens[count_leading(tokens, predicate)..]
}

/// Returns `tokens` with each parenthetical replaced by its own tokens, between separators.
pub(super) fn flatten_parentheticals<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut flat = Vec::new();
    for token in tokens {
        if token.kind == TokenKind::Parenthetical {
            let separator = Token {
                kind: TokenKind::Separator,
                ..token.clone()
            };
            flat.push(separator.clone());
            flat.extend(tokenize_text(token.text));
            flat.push(separator);
        } else {
            flat.push(token.clone());
        }
    }
    flat
}

impl<'a> Token<'a> {
    pub(crate) fn is_word_matching(&self, predicate: fn(&str) -> bool) -> bool {
        self.kind == TokenKind::Word && predicate(&self.word)
    }

    pub(crate) fn is_any_of(&self, words: &[&str]) -> bool {
        words.contains(&&*self.word)
    }

    /// Returns all the text after this token.
    pub(crate) fn get_following_text(&self) -> &'a str {
        self.source[self.span.end..].trim()
    }

    pub(crate) fn get_preceding_text(&self) -> &'a str {
        self.source[..self.span.start].trim()
    }

    pub(crate) fn source(&self) -> &'a str {
        self.source
    }

    fn is_quoted(&self) -> bool {
        self.span.len() != self.text.len()
    }

    fn extend_to(&mut self, last: &Self, kind: TokenKind, word: &'static str) {
        self.span.end = last.span.end;
        self.kind = kind;
        self.text = &self.source[self.span.clone()];
        self.word = word.into();
    }
}

/// Returns the kind, text and length of the token at the start of `rest`.
fn read_token(rest: &str, first: char) -> (Option<TokenKind>, &str, usize) {
    let (first_text, after) = rest.split_at(first.len_utf8());
    let read_enclosed = |close: char| {
        let end = after
            .char_indices()
            .take(MAX_PATH_LENGTH)
            .find(|(_, character)| *character == close)?
            .0;
        Some((
            after[..end].trim(),
            first_text.len() + end + close.len_utf8(),
        ))
    };
    let kind = match first {
        '`' => match read_enclosed('`') {
            Some((code, length)) if is_path(code, true) => {
                return (Some(TokenKind::Path), code, length);
            }
            Some((code, length)) => return (Some(TokenKind::Code), code, length),
            None => None,
        },
        '"' | '\'' | '“' | '‘' | '「' | '«' => {
            let close = match first {
                '“' => '”',
                '‘' => '’',
                '「' => '」',
                '«' => '»',
                same => same,
            };
            match read_enclosed(close)
                .filter(|(text, _)| !text.contains('`') && is_path(text, true))
            {
                Some((path, length)) => return (Some(TokenKind::Path), path, length),
                None => None,
            }
        }
        '(' | '（'
            if !read_enclosed(')').is_some_and(|(_, length)| rest[length..].starts_with('/')) =>
        {
            let mut depth = 1;
            let close = after.char_indices().find(|(_, character)| {
                depth += i32::from(matches!(character, '(' | '（'))
                    - i32::from(matches!(character, ')' | '）'));
                depth == 0
            });
            let (end, length) = close.map_or((after.len(), after.len()), |(index, character)| {
                (index, index + character.len_utf8())
            });
            return (
                Some(TokenKind::Parenthetical),
                &after[..end],
                first_text.len() + length,
            );
        }
        ',' | '，' | '、' | '|' | '·' => Some(TokenKind::Comma),
        ':' | '：' | '—' | '→' | '←' | '⇒' => Some(TokenKind::Separator),
        ';' | '；' | '。' => Some(TokenKind::SentenceEnd),
        '.' | '!' | '?' if after.chars().next().is_none_or(char::is_whitespace) => {
            Some(TokenKind::SentenceEnd)
        }
        _ if first.is_whitespace()
            || !first.is_ascii() && !first.is_alphanumeric() && first != '–' =>
        {
            None
        }
        _ => return read_bare_token(rest),
    };
    (kind, first_text, first_text.len())
}

/// Reads the unquoted word or path at the start of `rest`.
fn read_bare_token(rest: &str) -> (Option<TokenKind>, &str, usize) {
    let mut brace_depth = 0;
    let mut is_pathlike = false;
    let mut previous = '/';
    let end = rest.char_indices().find(|&(index, character)| {
        brace_depth += i32::from(character == '{') - i32::from(character == '}');
        is_pathlike |= matches!(character, '.' | '/');
        let after = &rest[index + character.len_utf8()..];
        let is_boundary = match character {
            ',' => brace_depth <= 0,
            ' ' => brace_depth <= 0 || previous != ',',
            '(' => previous != '/' && !after.starts_with(')'),
            ':' => !is_pathlike && previous != ':' && !after.starts_with([':', '/', '\\']),
            '`' | ';' | '—' | '→' | '←' | '，' | '、' | '：' | '；' | '。' | '（' => {
                true
            }
            _ => character.is_whitespace(),
        };
        previous = character;
        is_boundary && index > 0
    });
    let raw_text = &rest[..end.map_or(rest.len(), |(index, _)| index)];
    let text = raw_text.trim_end_matches(['.', ':', '!', '?', '"', '\'', '”', '’', '…']);
    if !text.contains(|character: char| character.is_alphanumeric() || character == '*') {
        let kind = match raw_text {
            "&" | "+" | "/" => Some(TokenKind::And),
            "-" | "--" | "---" | "–" | "->" | "<-" | "<--" | "=>" | "=" | "#" | "//" => {
                Some(TokenKind::Separator)
            }
            _ => None,
        };
        return (kind, raw_text, raw_text.len());
    }
    let is_abbreviation = ["e.g", "i.e", "cf", "excl", "incl"]
        .iter()
        .any(|abbreviation| text.eq_ignore_ascii_case(abbreviation));
    if is_abbreviation {
        return (Some(TokenKind::Word), text, raw_text.len());
    }
    let kind = match text {
        _ if is_path(text, false) => TokenKind::Path,
        _ if text.ends_with("()") || text.contains("::") => TokenKind::Code,
        _ => TokenKind::Word,
    };
    (Some(kind), text, text.len())
}

/// Appends `token` to `tokens`, merging it with the preceding tokens if they form one expression.
fn push_token<'a>(tokens: &mut Vec<Token<'a>>, mut token: Token<'a>) {
    if let Some(last) = tokens.last_mut() {
        let merged = match (&*last.word, &*token.word) {
            ("other", "than")
            | ("apart" | "aside", "from")
            | ("but", "not")
            | ("save", "for")
            | ("exception", "of") => Some((TokenKind::Except, "")),
            (_, "for" | "of") if last.kind == TokenKind::Except => Some((TokenKind::Except, "")),
            ("off", "limits") => Some((TokenKind::Word, "off-limits")),
            ("read", "only") => Some((TokenKind::Word, "read-only")),
            ("hands", "off") => Some((TokenKind::Word, "hands-off")),
            ("as", "is") => Some((TokenKind::Word, "as-is")),
            ("well", "as") => Some((TokenKind::And, "")),
            _ => None,
        };
        if let Some((kind, word)) = merged {
            last.extend_to(&token, kind, word);
            let prefix_count = match last.text.split(' ').next() {
                Some("exception") => 2,
                Some("well") => 1,
                _ => 0,
            };
            let index = tokens.len() - 1;
            tokens.drain(index.saturating_sub(prefix_count)..index);
            return;
        }
        if token.word == "but" && last.is_word_matching(words::is_everything) {
            token.kind = TokenKind::Except;
        }
    }
    if let Some(start) = find_spaced_path_start(tokens, &token) {
        tokens.truncate(start + 1);
        return tokens[start].extend_to(&token, TokenKind::Path, "");
    }
    // "Everything in `src/` but `src/auth/`"
    if token.kind == TokenKind::Path
        && let [before @ .., but] = &mut tokens[..]
        && but.word == "but"
    {
        let clause = before.iter().rev().take(MAX_TOKEN_DISTANCE);
        let mut clause = clause.take_while(|previous| {
            !matches!(previous.kind, TokenKind::SentenceEnd | TokenKind::Comma)
        });
        if clause.any(|previous| {
            previous.is_word_matching(words::is_everything) || previous.word == "all"
        }) {
            but.kind = TokenKind::Except;
        }
    }
    if token.is_word_matching(words::is_exception) {
        token.kind = TokenKind::Except;
    } else if token.is_any_of(CONJUNCTIONS) {
        token.kind = TokenKind::And;
    }
    tokens.push(token);
}

/// Returns the index at which an unquoted path with spaces, such as `docs/User Guide.md`, starts if
/// `last` ends one.
fn find_spaced_path_start(tokens: &[Token], last: &Token) -> Option<usize> {
    let is_capital = |text: &str| text.starts_with(char::is_uppercase);
    let is_name = |token: &&Token| {
        token.is_word_matching(|word| {
            !(words::is_clause_word(word)
                || words::is_preposition(word)
                || words::is_determiner(word)
                || words::is_imperative(word)
                || words::is_reason_start(word)
                || words::is_file_part(word)
                || words::is_filler(word)
                || words::is_edit(word)
                || word == "only")
        })
    };
    if last.is_quoted()
        || !(last.kind == TokenKind::Path || is_capital(last.text) && is_name(&last))
    {
        return None;
    }
    let name_count = tokens.iter().rev().take(3).take_while(is_name).count();
    let index = tokens.len() - name_count;
    let incomplete_path_index = index.checked_sub(1).filter(|path_index| {
        let first = &tokens[*path_index];
        let name = first.text.rsplit('/').next().unwrap_or_default();
        first.kind == TokenKind::Path
            && !first.is_quoted()
            && first.text.len() < MAX_PATH_LENGTH
            && first.text.contains('/')
            && !name.is_empty()
            && !name.contains(['.', '*'])
            && first.text.split('/').next() != last.text.split('/').next()
            && last.span.start - tokens[tokens.len() - 1].span.end == 1
            && (last.kind == TokenKind::Path || is_capital(name))
    });
    let is_title = name_count > 0
        && last.kind == TokenKind::Path
        && is_capital(last.text)
        && tokens[index..].iter().all(|token| is_capital(token.text));
    incomplete_path_index.or(is_title.then_some(index))
}

fn normalize_word(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return text.into();
    }
    let text = text.trim_matches(['*', '[', ']', ')']).to_lowercase();
    text.replace(['\'', '’'], "").into()
}

/// Whether `text` has the syntax of a path, a glob or a file name.
fn is_path(text: &str, is_quoted: bool) -> bool {
    let is_other = text.len() > MAX_PATH_LENGTH
        || text.contains("://")
        || text.contains(" -") && !text.contains(" - ")
        || text.contains(['=', '"', '|', ';'])
        || text.starts_with("GET ")
        || text.starts_with("POST ");
    if is_other {
        return false;
    }
    let (file, _) = strip_location_suffix(text);
    if let Some((first, rest)) = file.split_once(['/', '\\']) {
        let is_upper =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_uppercase());
        let is_alternative = is_upper(first) && is_upper(rest)
            || ["and/or", "n/a", "w/o", "w/"]
                .iter()
                .any(|abbreviation| file.eq_ignore_ascii_case(abbreviation))
            || words::is_edit(&normalize_word(first))
                && (words::is_edit(&normalize_word(rest))
                    || words::is_file_verb(&normalize_word(rest)));
        return is_quoted || !is_alternative;
    }
    let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
    let has_extension = extension.starts_with(|character: char| {
        character.is_ascii_alphabetic() || matches!(character, '*' | '{' | '[')
    }) && extension.is_ascii()
        && !extension.contains('(')
        && (!extension.contains(' ') || extension.starts_with('{'));
    let is_well_known = WELL_KNOWN_NAMES.contains(&file);
    let is_glob = file.contains('*')
        && (is_quoted || !file.starts_with("**") && !file.ends_with("**") && file != "*");
    has_extension || is_well_known || is_glob
}

/// Strips the line range or symbol from `text`, as in `app.py:10-40` or `app.py#L10`. Also returns
/// whether there was one.
pub(super) fn strip_location_suffix(text: &str) -> (&str, bool) {
    let after_dot = text.find('.').unwrap_or(text.len());
    match text[after_dot..].find([':', '#']) {
        Some(index) => (&text[..after_dot + index], true),
        None => match text.rsplit_once(':') {
            Some((file, lines))
                if lines.starts_with(|character: char| character.is_ascii_digit()) =>
            {
                (file, true)
            }
            _ => (text, false),
        },
    }
}
