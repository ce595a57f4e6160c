//! Normalizes text for the index, and converts a user's query into an FTS5 expression.
//!
//! Chinese, Japanese and Korean do not separate words reliably, so each of their characters is
//! stored as its own token and a word is searched as a phrase. That matches a word of any length
//! inside a longer sequence.

use unicode_normalization::UnicodeNormalization;

/// Inserted between two characters so that the tokenizer separates them. Never occurs in stored
/// text.
pub(super) const TOKEN_SEPARATOR: char = '\u{1f}';
/// Further terms are dropped: no real query has more, and each term costs a lookup.
const MAX_TERMS: usize = 32;

const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "are", "at", "did", "do", "does", "for", "how", "in", "is", "it", "not",
    "of", "on", "or", "the", "to", "was", "we", "were", "what", "when", "where", "why", "with",
];

/// Korean particles, longest first. They are suffixed to the preceding noun.
const PARTICLES: &[&str] = &[
    "에서", "으로", "에게", "부터", "까지", "보다", "은", "는", "이", "가", "을", "를", "의", "에",
    "와", "과", "도", "로",
];

/// Returns `text` as it is indexed: NFKC-normalized, with the characters of unspaced scripts
/// separated.
pub(super) fn normalize_for_index(text: &str) -> String {
    let printable = |c: char| if c.is_control() && c != '\n' { ' ' } else { c };
    if text.is_ascii() {
        return text.chars().map(printable).collect();
    }
    let mut separated = String::with_capacity(text.len());
    let mut after_unspaced = false;
    for c in text.nfkc().map(printable) {
        if after_unspaced || is_unspaced(c) {
            separated.push(TOKEN_SEPARATOR);
        }
        after_unspaced = is_unspaced(c);
        separated.push(c);
    }
    separated
}

/// The words and double-quoted phrases of a query.
pub(super) struct QueryTerms(Vec<QueryTerm>);

struct QueryTerm {
    text: String,
    is_quoted: bool,
}

impl QueryTerms {
    /// Returns `None` if `query` has no letter or digit.
    pub(super) fn parse(query: &str) -> Option<Self> {
        let query: String = query.nfkc().collect();
        let mut terms = Vec::new();
        for (position, part) in query.split('"').enumerate() {
            let is_quoted = position % 2 == 1;
            let texts =
                part.split(|c: char| !is_quoted && (c.is_whitespace() || "、。,;".contains(c)));
            let texts = texts.filter(|text| text.contains(char::is_alphanumeric));
            terms.extend(texts.map(|text| QueryTerm {
                text: text.to_lowercase(),
                is_quoted,
            }));
        }
        let is_significant =
            |term: &QueryTerm| term.is_quoted || !STOP_WORDS.contains(&term.text.as_str());
        if terms.iter().any(is_significant) {
            terms.retain(is_significant);
        }
        terms.truncate(MAX_TERMS);
        (!terms.is_empty()).then_some(Self(terms))
    }

    /// Returns an expression that matches text containing every term.
    pub(super) fn to_all_expression(&self) -> String {
        let alternatives = |term: &QueryTerm| match term.strip_particle() {
            Some(noun) => format!("({} OR {})", quote_phrase(&term.text), quote_phrase(noun)),
            None => quote_phrase(&term.text),
        };
        let terms: Vec<_> = self.0.iter().map(alternatives).collect();
        terms.join(" AND ")
    }

    /// Returns an expression that matches any term as a prefix, or two adjacent characters of a
    /// term in an unspaced script.
    pub(super) fn to_any_expression(&self) -> String {
        let mut parts = Vec::new();
        for term in &self.0 {
            let chars: Vec<_> = term.text.chars().collect();
            let is_prefix = !term.is_quoted && chars.len() > 2;
            parts.push(quote_phrase(&term.text) + if is_prefix { "*" } else { "" });
            let pairs = chars
                .windows(2)
                .filter(|pair| is_prefix && pair.iter().all(|c| is_unspaced(*c)));
            parts.extend(
                pairs
                    .take(MAX_TERMS)
                    .map(|pair| quote_phrase(&String::from_iter(pair))),
            );
        }
        parts.join(" OR ")
    }
}

impl QueryTerm {
    fn strip_particle(&self) -> Option<&str> {
        let noun = PARTICLES
            .iter()
            .find_map(|particle| self.text.strip_suffix(particle))?;
        (!self.is_quoted && noun.chars().count() >= 2).then_some(noun)
    }
}

/// Quotes `text` as an FTS5 string, which has no operators. Terms never contain a double quote.
fn quote_phrase(text: &str) -> String {
    format!("\"{}\"", normalize_for_index(text))
}

fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{3005}'..='\u{3007}'      // iteration marks and the ideographic zero
        | '\u{3040}'..='\u{30ff}'    // hiragana and katakana
        | '\u{3400}'..='\u{9fff}'    // Han
        | '\u{ac00}'..='\u{d7a3}'    // Hangul syllables
        | '\u{20000}'..='\u{323af}') // rarer Han
}
