//! Classifies a heading or label by the kind of content that it introduces.

use super::tokens::{self, Token, TokenKind};
use super::{LockEffect, modality, vocabulary as words};

/// A longer text is a sentence, regardless of its words.
const MAX_LABEL_BYTES: usize = 200;

const EXAMPLE_LABELS: &[&str] = &["example", "examples", "e.g", "template", "sample", "format"];
#[rustfmt::skip]
const EXCEPTION_LABELS: &[&str] = &[
    "exception", "exceptions", "except", "excluding", "excepto", "sauf", "außer",
];
const OTHER_PHASE_ADJECTIVES: &[&str] = &[
    "previous", "former", "old", "archived", "next", "last", "future",
];
const FILE_NOUNS: &[&str] = &["files", "paths", "folders", "directories"];
/// The verbs that accompany a lock adjective, as in "Leave untouched".
const LOCK_VERBS: &[&str] = &["leave", "keep", "stay", "remain", "reference"];
#[rustfmt::skip]
const GENERIC_WORDS: &[&str] = &[
    "file", "files", "path", "paths", "folder", "folders", "directories", "dirs", "area", "areas",
    "zone", "zones", "code", "modules", "things", "list", "what", "to", "you", "we", "i", "the",
    "these", "this", "following", "are", "is", "be", "must", "may", "can", "should", "will", "do",
    "please", "for", "in", "of", "phase", "task", "sprint", "now", "here", "strictly", "currently",
    "an",
];
#[rustfmt::skip]
const OTHER_TOPICS: &[&str] = &[
    "notes", "tasks", "todo", "steps", "plan", "context", "background", "reference", "references",
    "goal", "goals", "verification", "verify", "how", "implementation", "next", "progress", "log",
    "questions", "deliverables", "related", "links",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SectionTopic {
    Name,
    Scope,
    DoneWhen,
    Lock(LockEffect),
    /// A list that may contain actions, so that only its paths are locks.
    Forbidden,
    /// An exhaustive list of what may be changed.
    OnlyAllowed,
    /// A non-exhaustive list of what may be changed.
    Allowed,
    /// Exceptions to the preceding list.
    Exceptions,
    /// An example, or another phase. Its content is ignored.
    Ignored,
    Other,
}

impl SectionTopic {
    pub(crate) fn is_lock(self) -> bool {
        matches!(self, Self::Lock(_))
    }

    /// Whether the section's entries restrict what may be changed.
    pub(crate) fn is_restriction(self) -> bool {
        matches!(self, Self::Lock(_) | Self::OnlyAllowed)
    }

    /// Whether the section lists locked or allowed targets.
    pub(crate) fn is_target_list(self) -> bool {
        self.is_restriction() || self == Self::Allowed
    }

    /// Whether each bullet of the section is an entry rather than prose.
    pub(crate) fn has_entry_bullets(self) -> bool {
        self.is_restriction() || matches!(self, Self::Forbidden | Self::Exceptions)
    }
}

/// Returns the topic of `label`, or `None` if it could be any name, such as that of a team.
pub(super) fn classify_label(label: &str) -> Option<SectionTopic> {
    if label.len() > MAX_LABEL_BYTES {
        return None;
    }
    let normalized = normalize_label(label);
    let tokens = tokens::tokenize_text(&normalized);
    let head = collect_head_words(&tokens)?;
    let flat_tokens = tokens::flatten_parentheticals(&tokens);
    let parsed = ParsedLabel {
        keywords: head
            .iter()
            .copied()
            .filter(|word| !is_generic(word))
            .collect(),
        head,
        has_path: tokens::has_path(&tokens),
        has_number: label.contains(char::is_numeric),
        is_prohibition: modality::find_prohibition(&flat_tokens).is_some()
            || words::has_foreign_prohibition(&normalized),
        effect: if modality::requires_consent(&flat_tokens) {
            LockEffect::Ask
        } else {
            LockEffect::Deny
        },
        flat_tokens: &flat_tokens,
    };
    // The first rule that matches decides.
    parsed
        .match_ignored()
        .or_else(|| parsed.match_prohibition())
        .or_else(|| parsed.match_phase_field())
        .or_else(|| parsed.match_lock())
        .or_else(|| parsed.match_allowed())
        .or_else(|| parsed.match_other_topic())
}

/// Returns the words of a label before its first parenthetical or separator, or `None` if `tokens`
/// contain no word or path.
fn collect_head_words<'a>(tokens: &'a [Token]) -> Option<Vec<&'a str>> {
    let is_name =
        |token: &Token| token.word.contains(char::is_alphabetic) || token.kind == TokenKind::Path;
    let start = tokens.iter().position(is_name)?;
    let head = tokens[start..]
        .iter()
        .take_while(|token| !matches!(token.kind, TokenKind::Parenthetical | TokenKind::Separator));
    Some(
        head.filter(|token| is_name(token))
            .map(|token| &*token.word)
            .collect(),
    )
}

struct ParsedLabel<'a> {
    flat_tokens: &'a [Token<'a>],
    head: Vec<&'a str>,
    /// The words of `head` that are not generic.
    keywords: Vec<&'a str>,
    has_path: bool,
    has_number: bool,
    is_prohibition: bool,
    /// The effect of the locks, if the label introduces any.
    effect: LockEffect,
}

impl ParsedLabel<'_> {
    /// Matches "Example", "Previous phase" and "No longer locked".
    fn match_ignored(&self) -> Option<SectionTopic> {
        let is_example = matches!(self.keywords[..], [word] if EXAMPLE_LABELS.contains(&word))
            || self.head.first() == Some(&"example") && !self.has_path;
        let is_other_phase = matches!(self.head[..], [first, "phase" | "phases" | "locks", ..] if OTHER_PHASE_ADJECTIVES.contains(&first));
        let is_inactive_lock = self.is_about_locks()
            && (matches!(self.head[..], ["previously" | "formerly", ..])
                || self.has_any_word(&["example", "longer", "lifted"]));
        (is_example || is_other_phase || is_inactive_lock).then_some(SectionTopic::Ignored)
    }

    /// Matches "Do not touch" and "Do not touch anything except".
    fn match_prohibition(&self) -> Option<SectionTopic> {
        if !self.is_prohibition || self.head.first() == Some(&"why") {
            return None;
        }
        let last = self
            .flat_tokens
            .iter()
            .rfind(|token| !token.is_word_matching(is_generic));
        if last.is_some_and(|token| token.kind == TokenKind::Except) {
            Some(SectionTopic::OnlyAllowed)
        } else {
            Some(SectionTopic::Lock(self.effect))
        }
    }

    /// Matches "Now", "Scope" and "Done when".
    fn match_phase_field(&self) -> Option<SectionTopic> {
        match (&self.head[..], &self.keywords[..]) {
            (["now" | "phase"] | ["current", "phase"], _) if !self.has_number => {
                Some(SectionTopic::Name)
            }
            (["scope"], _) => Some(SectionTopic::Scope),
            (
                ["done", "when" | "criteria" | "if" | "means"]
                | ["definition", "of", "done"]
                | ["acceptance"]
                | ["complete", "when"],
                _,
            )
            | (
                _,
                ["acceptance" | "exit" | "success" | "completion", "criteria"] | ["done", "when"],
            ) => Some(SectionTopic::DoneWhen),
            _ => None,
        }
    }

    /// Matches "Scope lock", "Forbidden", "Frozen until launch" and "Ask before editing".
    fn match_lock(&self) -> Option<SectionTopic> {
        let lock = Some(SectionTopic::Lock(self.effect));
        match self.keywords[..] {
            ["scope", "lock" | "locks"] | ["locks"] | ["keep", "out"] | ["no", "go"] => lock,
            ["forbidden" | "restricted" | "prohibited"] => {
                if self.head.iter().any(|word| FILE_NOUNS.contains(word)) {
                    lock
                } else {
                    Some(SectionTopic::Forbidden)
                }
            }
            _ if self.has_only_lock_keywords() => lock,
            ["ask", "first"] => Some(SectionTopic::Lock(LockEffect::Ask)),
            _ if self.effect == LockEffect::Ask
                && self.keywords.iter().any(|word| is_change(word)) =>
            {
                lock
            }
            _ => None,
        }
    }

    /// Matches "Only touch", "Exceptions", "Editable" and "In scope".
    fn match_allowed(&self) -> Option<SectionTopic> {
        let keywords = &self.keywords[..];
        let is_allowed = |word: &&str| is_change(word) || words::is_permitted(word);
        if self.has_any_word(&["only"])
            && keywords.iter().any(is_allowed)
            && keywords
                .iter()
                .all(|word| is_allowed(word) || *word == "only")
        {
            return Some(SectionTopic::OnlyAllowed);
        }
        if matches!(keywords, [word] if EXCEPTION_LABELS.contains(word)) {
            return Some(SectionTopic::Exceptions);
        }
        let is_permission = !keywords.is_empty() && keywords.iter().all(is_allowed)
            || matches!(self.head[..], ["in", "scope"] | ["files", "in", "scope"])
            || self.has_any_word(&["instead"])
            || modality::find_permission(self.flat_tokens).is_some()
            || keywords
                .last()
                .is_some_and(|word| words::is_permitted(word));
        is_permission.then_some(SectionTopic::Allowed)
    }

    /// Matches "Out of scope", "Notes" and other labels that end the preceding list.
    fn match_other_topic(&self) -> Option<SectionTopic> {
        let is_out_of_scope = matches!(
            self.head[..],
            ["out", "of", "scope", ..] | ["not", "in", "scope"] | ["non", "goals"]
        );
        let is_other = is_out_of_scope
            || self
                .keywords
                .first()
                .is_some_and(|word| is_other_topic(word));
        is_other.then_some(SectionTopic::Other)
    }

    /// Whether the keywords, up to any reason, say only that something is locked.
    fn has_only_lock_keywords(&self) -> bool {
        let mut before_reason = self
            .keywords
            .iter()
            .take_while(|word| !words::is_reason_start(word) && **word != "by");
        self.is_about_locks()
            && self
                .keywords
                .first()
                .is_some_and(|word| !words::is_reason_start(word))
            && before_reason.all(|word| words::is_locked(word) || LOCK_VERBS.contains(word))
    }

    fn is_about_locks(&self) -> bool {
        self.is_prohibition || self.keywords.iter().any(|word| words::is_locked(word))
    }

    fn has_any_word(&self, candidates: &[&str]) -> bool {
        self.flat_tokens
            .iter()
            .any(|token| token.is_any_of(candidates))
    }
}

fn is_change(word: &str) -> bool {
    words::is_edit(word) || matches!(word, "work" | "create")
}

/// Converts `label` to lower case, with `do_not_touch`, `doNotTouch` and `DO-NOT-TOUCH` as three
/// words.
fn normalize_label(label: &str) -> String {
    let mut normalized = String::with_capacity(label.len());
    let mut previous = ' ';
    for character in label.chars() {
        if previous.is_ascii_lowercase() && character.is_ascii_uppercase() {
            normalized.push(' ');
        }
        match character {
            '_' | '-' if previous.is_alphanumeric() => normalized.push(' '),
            _ => normalized.extend(character.to_lowercase()),
        }
        previous = character;
    }
    normalized
}

/// Whether `word` can occur in any label without changing its topic.
fn is_generic(word: &str) -> bool {
    GENERIC_WORDS.contains(&word)
}

fn is_other_topic(word: &str) -> bool {
    words::is_comment_label(word) && !matches!(word, "warning" | "important")
        || words::is_imperative(word) && !matches!(word, "leave" | "keep" | "ask")
        || OTHER_TOPICS.contains(&word)
}
