//! Matches a noun phrase: a path must contain each of its words as a whole token.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::pattern::{self, CandidatePath};

/// The words of a phrase, case-folded and singular.
#[derive(Debug)]
pub(super) struct NounPhrase(Vec<String>);

impl NounPhrase {
    pub(crate) fn new(words: &[String]) -> Self {
        Self(
            words
                .iter()
                .map(|word| to_singular(&pattern::fold_case(word)).into_owned())
                .collect(),
        )
    }

    pub(crate) fn is_match(&self, candidate: &CandidatePath) -> bool {
        if !self
            .0
            .iter()
            .all(|word| may_contain_word(&candidate.folded, word))
        {
            return false;
        }
        let (path, extension) = split_extension(candidate);
        let names: Vec<_> = pattern::split_components(path)
            .chain([extension])
            .map(tokenize_name)
            .collect();
        let contains_word = |word: &str| names.iter().any(|tokens| has_token_run(tokens, word));
        self.0.iter().all(|word| contains_word(word)) || contains_word(&self.0.concat())
    }

    /// Returns `true` if every path that matches `other` also matches this phrase.
    pub(crate) fn covers_phrase(&self, other: &Self) -> bool {
        self.0.iter().all(|word| other.0.contains(word))
    }
}

/// A fast prefilter that rejects most paths: `path` must contain the first three bytes of `word`.
fn may_contain_word(path: &str, word: &str) -> bool {
    path.contains(word.get(..3).unwrap_or(word))
}

/// Splits off a file's extension, so that `serve.rs` does not match `servers`. `next.js` stays one
/// word.
fn split_extension<'a>(candidate: &CandidatePath<'a>) -> (&'a str, &'a str) {
    let is_extension =
        |parts: &(&str, &str)| !candidate.is_directory && !parts.1.contains('/') && parts.1 != "js";
    let parts = candidate.path.rsplit_once('.').filter(is_extension);
    parts.unwrap_or((candidate.path, ""))
}

/// Returns `true` if one token or a run of adjacent tokens forms `word`: `check_out` matches
/// `checkout`.
fn has_token_run(tokens: &[String], word: &str) -> bool {
    (0..tokens.len()).any(|start| {
        let mut run = String::new();
        tokens[start..].iter().take(6).any(|token| {
            run.push_str(token);
            to_singular(&run) == word
        })
    })
}

/// Splits the file name `name` into words at punctuation, digits and camel case boundaries.
fn tokenize_name(name: &str) -> Vec<String> {
    let chars: Vec<char> = if name.is_ascii() {
        name.chars().collect()
    } else {
        name.nfc().collect()
    };
    let mut tokens = Vec::new();
    for word in chars.split(|character| !character.is_alphanumeric()) {
        let mut start = 0;
        for index in 1..=word.len() {
            let previous = word[index - 1];
            let is_boundary = word.get(index).is_none_or(|character| {
                // `HTTPServer` has two words, and `OAuth` and `APIs` one.
                let ends_acronym = index - start > 1
                    && word
                        .get(index + 2)
                        .is_some_and(|following| following.is_lowercase())
                    && word[index + 1].is_lowercase();
                character.is_numeric() != previous.is_numeric()
                    || character.is_uppercase() && (previous.is_lowercase() || ends_acronym)
            });
            if is_boundary {
                tokens.push(
                    word[start..index]
                        .iter()
                        .flat_map(|character| character.to_lowercase())
                        .collect(),
                );
                start = index;
            }
        }
    }
    tokens
}

/// Normalizes the singular and the plural of an English noun to the same form.
fn to_singular(word: &str) -> Cow<'_, str> {
    let strip_ending = |ending: &str| word.strip_suffix(ending).filter(|stem| stem.len() >= 3);
    let ends_with_sibilant = |stem: &&str| {
        stem.ends_with(['x', 'z'])
            || ["ss", "ch", "sh", "us"]
                .iter()
                .any(|ending| stem.ends_with(ending))
    };
    if word == "news" || word.ends_with("ss") || word.ends_with("us") {
        word.into()
    } else if let Some(stem) = strip_ending("ies").or_else(|| strip_ending("ie")) {
        format!("{stem}y").into()
    } else {
        let stem = strip_ending("es")
            .or_else(|| strip_ending("e"))
            .filter(ends_with_sibilant);
        stem.or_else(|| strip_ending("s")).unwrap_or(word).into()
    }
}
