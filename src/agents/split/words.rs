//! Matches whole English words, ignoring case, punctuation and common suffixes.

use crate::util::markdown;

/// Stop words, which carry no information about the subject.
#[rustfmt::skip]
const STOP_WORDS: &[&str] = &[
    "a", "an", "the", "and", "or", "of", "to", "in", "on", "at", "by", "for", "from", "with", "as",
    "is", "are", "was", "were", "be", "been", "it", "its", "this", "that", "these", "those", "we",
    "i", "our", "will", "would", "shall", "should", "must", "can", "may", "do", "does", "did",
    "has", "have", "had", "use", "used", "using", "keep", "kept", "all", "any", "each", "every",
    "there", "so", "if", "into", "only", "also", "still", "assume", "assumes", "assuming",
    "assumption", "assumed", "decided", "decision",
];

#[derive(Clone, Debug, Default)]
pub(super) struct TokenizedText {
    tokens: Vec<String>,
    stems: Vec<String>,
}

impl TokenizedText {
    pub(crate) fn from_text(text: &str) -> Self {
        let tokens = markdown::split_lowercase_words(text);
        let stems = tokens.iter().map(|word| stem_word(word)).collect();
        Self { tokens, stems }
    }

    /// Returns the `terms` that occur. `-` separates the words of a term.
    pub(crate) fn find_terms<'a>(&self, terms: &[&'a str]) -> Vec<&'a str> {
        terms
            .iter()
            .copied()
            .filter(|term| self.has_term(term))
            .collect()
    }

    pub(crate) fn has_any_term(&self, terms: &[&str]) -> bool {
        terms.iter().any(|term| self.has_term(term))
    }

    pub(crate) fn has_term(&self, term: &str) -> bool {
        let expected: Vec<_> = term.split('-').map(stem_word).collect();
        self.stems
            .windows(expected.len())
            .any(|window| window == expected)
    }

    /// Returns the stems of the words that are not stop words, in order.
    pub(crate) fn iter_content_stems(&self) -> impl Iterator<Item = &str> {
        let pairs = self.tokens.iter().zip(&self.stems);
        let content = pairs.filter(|(word, _)| !STOP_WORDS.contains(&word.as_str()));
        content.map(|(_, stem)| stem.as_str())
    }
}

/// Returns the stem of `word`, which is the same for `cache`, `caches`, `cached` and `caching`. It
/// is not always a word.
fn stem_word(word: &str) -> String {
    let strip_suffix = |word: &'_ str, suffix| {
        let rest = word.strip_suffix(suffix).filter(|rest| rest.len() >= 3);
        rest.map(str::to_owned)
    };
    if let Some(rest) = strip_suffix(word, "ies").or_else(|| strip_suffix(word, "ied")) {
        return rest + "y";
    }
    let singular = strip_suffix(word, "s").filter(|rest| !rest.ends_with('s'));
    let word = singular.as_deref().unwrap_or(word);
    let stem = ["ing", "ed", "e"]
        .iter()
        .find_map(|suffix| strip_suffix(word, suffix));
    stem.unwrap_or_else(|| word.to_owned())
}

/// Inserts a space at each camel-case boundary: `LoginForm` becomes `Login Form`.
pub(super) fn split_camel_case(path: &str) -> String {
    let mut spaced = String::new();
    for character in path.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced
}

/// Returns `true` if `name` is a snake-case or camel-case identifier of several words.
pub(super) fn is_compound_identifier(name: &str) -> bool {
    name.trim_matches('_').contains('_') || split_camel_case(name).len() > name.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_whole_words_in_any_inflection() {
        let words = TokenizedText::from_text(
            "The AUTHOR builds async Caching,\r\nretries and race conditions",
        );
        assert_eq!(
            words.find_terms(&[
                "auth",
                "ui",
                "sync",
                "cache",
                "retry",
                "race-condition",
                "condition-race"
            ]),
            ["cache", "retry", "race-condition"]
        );
    }
}
