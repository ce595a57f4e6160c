//! Words for changing a file, and for whether a change is allowed.

#[rustfmt::skip]
const EDIT_WORDS: &[&str] = &[
    "touch", "touched", "touching", "modify", "modified", "modifying", "modification",
    "modifications", "edit", "edits", "edited", "editing", "hand-edit", "change", "changes",
    "changed", "changing", "alter", "altered", "altering", "rewrite", "overwrite", "overwritten",
    "update", "updated", "write",
];

/// Whether `word` is any form of a verb or noun for changing a file.
pub(crate) fn is_edit(word: &str) -> bool {
    let word = word.split('/').next().unwrap_or(word);
    EDIT_WORDS.contains(&word)
}

#[rustfmt::skip]
const FILE_VERBS: &[&str] = &[
    "delete", "deleted", "remove", "removed", "rename", "renamed", "move", "moved", "create", "add",
    "read", "open", "refactor", "reformat", "regenerate", "replace", "commit", "run", "stage",
];

/// Whether `word` is a verb that accompanies an edit verb, as in "do not delete, rename or edit".
pub(crate) fn is_file_verb(word: &str) -> bool {
    FILE_VERBS.contains(&word)
}

#[rustfmt::skip]
const IMPERATIVES: &[&str] = &[
    "use", "see", "put", "add", "ask", "keep", "leave", "edit", "modify", "touch", "change",
    "update", "write", "read", "run", "create", "make", "prefer", "follow", "check", "regenerate",
    "refer", "look", "work", "go", "talk", "tell", "contact", "extend", "implement", "fix",
    "record", "move", "copy", "call", "place", "consult", "reuse", "cf", "ver", "voir", "siehe",
    "usa", "usar",
];

/// Whether `word` is a verb that can start an instruction.
pub(crate) fn is_imperative(word: &str) -> bool {
    IMPERATIVES.contains(&word)
}

#[rustfmt::skip]
const LOCKED_ADJECTIVES: &[&str] = &[
    "locked", "frozen", "protected", "off-limits", "read-only", "readonly", "hands-off",
    "untouchable", "untouched", "unchanged", "unmodified", "immutable", "as-is", "alone",
];

/// Whether `word` is an adjective for what may not be changed. Two-word adjectives are hyphenated.
pub(crate) fn is_locked(word: &str) -> bool {
    LOCKED_ADJECTIVES.contains(&word)
}

#[rustfmt::skip]
const PERMITTED_ADJECTIVES: &[&str] = &[
    "fine", "ok", "okay", "free", "safe", "allowed", "permitted", "editable", "unlocked",
    "unfrozen", "lifted", "yours", "ours", "writable",
];

pub(crate) fn is_permitted(word: &str) -> bool {
    PERMITTED_ADJECTIVES.contains(&word)
}

#[rustfmt::skip]
const CONSENT_WORDS: &[&str] = &[
    "ask", "asking", "asked", "approval", "approved", "approves", "permission", "confirmation",
    "confirming", "checking", "consulting", "discussing", "discussion", "sign-off", "signoff",
    "consent", "told", "instructed", "requested", "preguntar", "perguntar", "demander", "rückfrage",
    "rücksprache",
];

/// Whether `word` refers to obtaining consent.
pub(crate) fn is_consent(word: &str) -> bool {
    CONSENT_WORDS.contains(&word)
}
