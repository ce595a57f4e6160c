//! Function words, which give a sentence its structure.

#[rustfmt::skip]
const EXCEPTION_WORDS: &[&str] = &[
    "except", "excepting", "excluding", "excl", "besides", "outside", "minus", "excepto", "salvo",
    "exceto", "sauf", "außer", "ausser", "tranne", "eccetto", "behalve", "oprócz", "кроме", "крім",
];

pub(crate) fn is_exception(word: &str) -> bool {
    EXCEPTION_WORDS.contains(&word)
}

const NEGATIONS: &[&str] = &[
    "not", "dont", "never", "no", "avoid", "mustnt", "shouldnt", "cannot", "cant", "wont",
];

pub(crate) fn is_negation(word: &str) -> bool {
    NEGATIONS.contains(&word)
}

const CLAUSE_WORDS: &[&str] = &[
    "is", "are", "was", "were", "be", "been", "has", "have", "had", "do", "does", "did", "will",
    "would", "must", "should", "shall", "can", "could", "may", "might", "needs", "need", "stay",
    "stays", "remain", "remains", "we", "you", "i", "they", "it", "theyre", "youre", "please",
    "instead", "what", "whatever", "how", "why", "always", "nothing", "here", "there", "too",
    "still", "yet", "owns", "belongs", "lives", "explains", "uses", "depends",
];

/// Whether `word` indicates that the surrounding words form a sentence.
pub(crate) fn is_clause_word(word: &str) -> bool {
    is_negation(word) || CLAUSE_WORDS.contains(&word)
}

#[rustfmt::skip]
const REASON_STARTS: &[&str] = &[
    "because", "since", "as", "until", "unless", "without", "while", "which", "that", "so", "if",
    "when", "whenever", "where", "before", "after", "during", "but", "including", "especially",
    "pending", "owned",
];

/// Whether `word` introduces an entry's reason or condition.
pub(crate) fn is_reason_start(word: &str) -> bool {
    REASON_STARTS.contains(&word)
}

const CONTRAST_WORDS: &[&str] = &["but", "though", "although", "however", "while", "whereas"];

pub(crate) fn is_contrast(word: &str) -> bool {
    CONTRAST_WORDS.contains(&word)
}

const EXAMPLE_WORDS: &[&str] = &["e.g", "eg", "example", "ex", "like", "such"];

pub(crate) fn is_example(word: &str) -> bool {
    EXAMPLE_WORDS.contains(&word)
}

const DETERMINERS: &[&str] = &[
    "the", "a", "an", "all", "any", "every", "each", "both", "our", "my", "your", "also", "entire",
    "whole", "existing", "current", "el", "la", "los", "las", "le", "les", "der", "die", "das",
    "de", "del", "du", "des",
];

pub(crate) fn is_determiner(word: &str) -> bool {
    DETERMINERS.contains(&word)
}

const LOCATIVES: &[&str] = &[
    "in", "under", "inside", "within", "of", "at", "below", "beneath", "matching", "named",
    "called", "en", "dans", "unter", "em",
];

/// Whether `word` is a preposition that introduces a location.
pub(crate) fn is_locative(word: &str) -> bool {
    LOCATIVES.contains(&word)
}

const OTHER_PREPOSITIONS: &[&str] = &[
    "to", "from", "with", "by", "for", "on", "into", "about", "via", "than",
];

pub(crate) fn is_preposition(word: &str) -> bool {
    is_locative(word) && word != "en" || OTHER_PREPOSITIONS.contains(&word)
}

#[rustfmt::skip]
const REFERENCES: &[&str] = &[
    "this", "these", "those", "its", "their", "them", "following", "above", "below", "listed",
    "list",
];

/// Whether `word` refers to something stated elsewhere.
pub(crate) fn is_reference(word: &str) -> bool {
    REFERENCES.contains(&word)
}

const CONTINUATION_WORDS: &[&str] = &["and", "or", "the", "not", "other"];

/// Whether a line that ends in `word` must be continued.
pub(crate) fn requires_continuation(word: &str) -> bool {
    is_preposition(word) || is_exception(word) || CONTINUATION_WORDS.contains(&word)
}
