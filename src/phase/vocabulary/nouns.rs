//! Words for what an entry covers.

#[rustfmt::skip]
const FILLER_STEMS: &[&str] = &[
    "panel", "module", "code", "codebase", "file", "folder", "directory", "directorie", "dir",
    "tree", "logic", "system", "subsystem", "layer", "area", "section", "feature", "flow", "stuff",
    "thing", "package", "crate", "component", "implementation", "functionality", "internal",
    "related", "content", "path", "módulo", "modulo", "modul", "carpeta", "dossier", "ordner",
    "모듈", "폴더", "модуль",
];

/// Whether `word` is a generic noun for an area of code, which the area's paths need not contain.
pub(crate) fn is_filler(word: &str) -> bool {
    let singular = word.trim_suffix('s');
    FILLER_STEMS.contains(&singular)
}

const EVERYTHING_WORDS: &[&str] = &["everything", "anything", "anywhere"];

pub(crate) fn is_everything(word: &str) -> bool {
    EVERYTHING_WORDS.contains(&word)
}

const REMAINDER_WORDS: &[&str] = &["else", "other", "others", "rest", "remaining"];

pub(crate) fn is_other(word: &str) -> bool {
    REMAINDER_WORDS.contains(&word)
}

#[rustfmt::skip]
const PROJECT_NOUNS: &[&str] = &[
    "repo", "repository", "project", "workspace", "worktree", "codebase", "phase", "task", "ticket",
    "sprint",
];

pub(crate) fn is_project(word: &str) -> bool {
    PROJECT_NOUNS.contains(&word)
}

#[rustfmt::skip]
const FILE_PART_STEMS: &[&str] = &[
    "line", "function", "method", "clas", "classe", "signature", "block", "section", "struct",
    "enum", "constant", "field", "fn", "def", "func",
];

/// Whether `word` is a noun for a part of a file.
pub(crate) fn is_file_part(word: &str) -> bool {
    let singular = word.trim_suffix('s');
    FILE_PART_STEMS.contains(&singular)
}

const EMPTY_LIST_WORDS: &[&str] = &[
    "none", "nothing", "n/a", "na", "nil", "null", "tbd", "tba", "todo", "empty", "etc", "nada",
    "ninguno", "nenhum", "aucun", "rien", "keine", "nichts", "нет", "없음", "なし", "无", "無",
];

/// Whether `word` is an entry that means that the list is empty.
pub(crate) fn is_none(word: &str) -> bool {
    EMPTY_LIST_WORDS.contains(&word)
}

#[rustfmt::skip]
const COMMENT_LABELS: &[&str] = &[
    "note", "nb", "why", "reason", "reasons", "rationale", "owner", "owners", "tip", "hint", "see",
    "status", "updated", "contact", "warning", "important",
];

/// Whether `word` is a label that introduces a comment rather than an entry.
pub(crate) fn is_comment_label(word: &str) -> bool {
    COMMENT_LABELS.contains(&word)
}
