//! Parses one member of a list into a path, a noun phrase or no target.

use super::tokens::{self, Token, TokenKind};
use super::{LockTarget, vocabulary as words};

/// A noun phrase with more words than this, excluding fillers, is a description.
const MAX_PHRASE_WORDS: usize = 4;

/// Nouns that mean "everything" without further words: "all other files".
const BROAD_NOUNS: &[&str] = &["file", "files", "code", "all"];
/// The nouns that a phrase for "everything" may contain.
#[rustfmt::skip]
const GENERIC_NOUNS: &[&str] = &[
    "file", "files", "code", "folder", "folders", "directory", "directories",
];
/// After "not", these words mean what the file does not allow: "anything not listed".
const LISTING_WORDS: &[&str] = &["listed", "mentioned", "named", "scope", "list"];
/// Imperatives that start an instruction even in a phrase of two words.
const UNAMBIGUOUS_IMPERATIVES: &[&str] = &["see", "ask", "use", "keep", "leave"];
/// The words that join "anything" or "related" to a topic: "anything touching billing".
const TOPIC_CONNECTIVES: &[&str] = &["to", "for", "with", "touching", "involving"];

/// One member of a list.
#[derive(Clone, Debug, Default)]
pub(super) struct ListMember {
    pub text: String,
    pub target: Option<LockTarget>,
    pub exceptions: Vec<LockTarget>,
    /// Only a part of the target, or only some changes to it, are meant.
    pub is_partial: bool,
    pub is_existing_only: bool,
    /// The member means everything that the file does not list as allowed, as in "all other files".
    pub is_catch_all: bool,
}

impl ListMember {
    pub(crate) fn from_target(target: Option<LockTarget>) -> Self {
        Self {
            target,
            ..Self::default()
        }
    }

    pub(crate) fn is_path(&self) -> bool {
        matches!(self.target, Some(LockTarget::Path(_)))
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.target == Some(LockTarget::Everything)
    }

    /// Returns the directory that this member names, if it names exactly one directory.
    pub(crate) fn get_directory(&self) -> Option<&str> {
        match &self.target {
            Some(LockTarget::Path(path))
                if path.contains('/') && !is_file(path) && self.exceptions.is_empty() =>
            {
                Some(path.trim_end_matches(['/', '*']))
            }
            _ => None,
        }
    }

    pub(crate) fn has_path_syntax(&self) -> bool {
        matches!(&self.target, Some(LockTarget::Path(path)) if path.contains(['/', '.', '*']))
    }
}

/// Parses `segment` as a list member. Returns it with the number of consumed tokens, or `None` if
/// `segment` is a sentence or a rule.
pub(super) fn parse_member(segment: &[Token]) -> Option<(ListMember, usize)> {
    let path_index = segment
        .iter()
        .position(|token| token.kind == TokenKind::Path);
    let (mut member, consumed_count) = match path_index {
        Some(index) => parse_path_member(segment, index)?,
        None => (parse_phrase_member(segment)?, segment.len()),
    };
    let consumed = &segment[..consumed_count];
    member.is_existing_only = tokens::has_word(consumed, |word| word == "existing");
    member.is_catch_all |= tokens::has_word(consumed, words::is_other);
    let last = consumed
        .iter()
        .rposition(|token| token.kind != TokenKind::Parenthetical)?;
    member.text = tokens::format_tokens(&consumed[..=last]);
    Some((member, consumed_count))
}

fn parse_path_member(segment: &[Token], path_index: usize) -> Option<(ListMember, usize)> {
    let prefix = &segment[..path_index];
    let descriptor_count = prefix.iter().filter(|token| is_descriptor(token)).count();
    let is_located = tokens::has_word(prefix, words::is_locative);
    let max_descriptor_count = if is_located { 6 } else { 2 };
    if is_sentence_prefix(prefix) || descriptor_count > max_descriptor_count {
        return None;
    }
    let path_text = segment[path_index].text;
    let mut path = parse_path(path_text);
    let (_, has_location_suffix) = tokens::strip_location_suffix(path_text);
    // "The retry loop in `a.py`"
    let is_part_of_file = descriptor_count > 0
        && is_located
        && path
            .as_deref()
            .is_some_and(|path| is_file(path) && !path.contains('*'));

    let mut rest = &segment[path_index + 1..];
    // "`.sql` files"
    if rest.first().is_some_and(|token| token.word == "files")
        && let Some(name) = &mut path
        && name.starts_with('.')
        && !name.contains('/')
    {
        name.insert(0, '*');
    }
    rest = skip_fillers(rest);
    // "`*.sql` files in `db/`"
    if let Some(name) = &mut path
        && let Some(directory) = parse_containing_directory(rest)
    {
        *name = format!("{}/**/{name}", directory.trim_end_matches('/'));
        rest = skip_fillers(&rest[2..]);
    }
    let mut member = ListMember::from_target(path.map(LockTarget::Path));
    member.is_partial = has_location_suffix || is_part_of_file;
    Some((member, segment.len() - rest.len()))
}

/// Whether `prefix`, the tokens before a path, starts a sentence rather than a noun phrase.
fn is_sentence_prefix(prefix: &[Token]) -> bool {
    let has_edit_word = tokens::has_word(prefix, words::is_edit);
    let is_prose = |token: &Token| {
        let is_change_to = token.word == "to" && has_edit_word;
        token.is_word_matching(words::is_clause_word)
            || token.is_word_matching(words::is_example)
            || token.is_word_matching(words::is_preposition)
                && !token.is_word_matching(words::is_locative)
                && !is_change_to
    };
    tokens::starts_with_word(prefix, words::is_imperative) || prefix.iter().any(is_prose)
}

/// Whether `token`, which precedes a path, narrows its meaning.
fn is_descriptor(token: &Token) -> bool {
    !token.is_word_matching(|word| is_function_word(word) || is_area_noun(word))
}

fn is_function_word(word: &str) -> bool {
    words::is_determiner(word)
        || words::is_everything(word)
        || words::is_other(word)
        || words::is_locative(word)
}

fn is_area_noun(word: &str) -> bool {
    words::is_filler(word) && !words::is_file_part(word)
}

fn is_vague(word: &str) -> bool {
    is_function_word(word) || words::is_filler(word)
}

fn skip_fillers<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    tokens::skip_leading(tokens, |token| {
        token.kind == TokenKind::Parenthetical || token.is_word_matching(is_area_noun)
    })
}

/// Parses the directory of "in `db/`" at the start of `tokens`.
fn parse_containing_directory(tokens: &[Token]) -> Option<String> {
    let [preposition, directory, ..] = tokens else {
        return None;
    };
    if !preposition.is_word_matching(words::is_locative) || directory.kind != TokenKind::Path {
        return None;
    }
    parse_path(directory.text).filter(|path| !is_file(path))
}

fn parse_phrase_member(segment: &[Token]) -> Option<ListMember> {
    let phrase: Vec<_> = segment
        .iter()
        .filter(|token| token.kind != TokenKind::Parenthetical)
        .collect();
    if phrase.is_empty() {
        return None;
    }
    if let Some(member) = match_everything(&phrase) {
        return Some(member);
    }
    if is_sentence(&phrase) {
        return None;
    }
    Some(ListMember::from_target(parse_phrase_target(
        &collect_content_words(&phrase),
    )))
}

/// Matches "anything not listed above" and "all other files in this repository".
fn match_everything(phrase: &[&Token]) -> Option<ListMember> {
    let is_broad = phrase.iter().any(|token| {
        token.is_word_matching(words::is_everything)
            || token.is_word_matching(words::is_other)
            || token.is_any_of(BROAD_NOUNS)
    });
    if !is_broad {
        return None;
    }
    let is_unlisted = phrase[0].is_word_matching(is_vague)
        && phrase.iter().any(|token| token.word == "not")
        && phrase.iter().any(|token| token.is_any_of(LISTING_WORDS));
    let is_generic = |word: &str| {
        word == "this"
            || words::is_project(word)
            || is_function_word(word)
            || GENERIC_NOUNS.contains(&word)
    };
    let is_everything = is_unlisted
        || phrase
            .iter()
            .all(|token| token.is_word_matching(is_generic));
    is_everything.then(|| ListMember {
        target: Some(LockTarget::Everything),
        is_catch_all: is_unlisted,
        ..ListMember::default()
    })
}

/// Whether the non-empty `phrase` is an instruction, an example or a clause.
fn is_sentence(phrase: &[&Token]) -> bool {
    let first = phrase[0];
    let is_instruction = first.is_word_matching(words::is_imperative)
        && (phrase.len() > 2 || first.is_any_of(UNAMBIGUOUS_IMPERATIVES));
    is_instruction
        || first.is_word_matching(words::is_example)
        || phrase
            .iter()
            .any(|token| token.is_word_matching(words::is_clause_word))
}

/// Returns the words of `phrase` that identify its subject. A filler counts only if there is no
/// other word, as in "the components".
fn collect_content_words<'t, 'a>(phrase: &[&'t Token<'a>]) -> Vec<&'t Token<'a>> {
    let has_topic = phrase
        .iter()
        .any(|token| token.is_word_matching(words::is_everything) || token.word == "related");
    let mut content = phrase.to_vec();
    content.retain(|token| {
        !(token.is_word_matching(is_vague) || has_topic && token.is_any_of(TOPIC_CONNECTIVES))
    });
    if content.is_empty()
        && let Some(&last) = phrase.last()
        && last.is_word_matching(words::is_filler)
    {
        content.push(last);
    }
    content
}

/// Returns the target that the `content` words name, or `None` if they are a description.
fn parse_phrase_target(content: &[&Token]) -> Option<LockTarget> {
    let is_descriptive = |token: &&Token| {
        token.is_word_matching(|word| {
            words::is_reference(word) && word != "list"
                || words::is_none(word)
                || words::is_preposition(word)
        }) || token.text.contains(['<', '{', '(', ':', '=', ' '])
    };
    if content.len() > MAX_PHRASE_WORDS
        || content.iter().any(is_descriptive)
        || content.last()?.is_word_matching(words::is_locked)
    {
        return None;
    }
    if let [name] = content
        && name.kind == TokenKind::Code
    {
        return parse_path(name.text).map(LockTarget::Path);
    }
    let parts: Vec<_> = content
        .iter()
        .map(|token| token.text.trim_end_matches("'s"))
        .flat_map(|text| text.split(|character: char| !character.is_alphanumeric()))
        .filter(|part| !part.is_empty() && *part != "related")
        .map(str::to_lowercase)
        .collect();
    (!parts.is_empty()).then_some(LockTarget::Words(parts))
}

/// Normalizes `text` to a path. Returns `None` for a placeholder or a path outside the project.
pub(super) fn parse_path(text: &str) -> Option<String> {
    let path = tokens::strip_location_suffix(text).0.replace('\\', "/");
    let is_outside_project =
        path.starts_with("../") || path.starts_with("~/") || path.starts_with("$HOME");
    let is_placeholder = path.contains('<') || path.contains("{{") || path.contains("path/to/");
    (!is_outside_project && !is_placeholder && !path.is_empty()).then_some(path)
}

pub(super) fn is_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.trim_start_matches('.').contains('.') || name.ends_with("file")
}
