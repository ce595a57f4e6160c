//! Parses decisions and assumptions, and detects contradictions between them.
//!
//! The comparison is purely lexical. It finds mutually exclusive choices, negations and different
//! numbers for the same subject. Other contradictions are left to the review.

use std::collections::BTreeSet;
use std::fmt;

use crate::agents::split::words::TokenizedText;
use crate::util::{markdown, text};

/// Each entry lists mutually exclusive alternatives, and each alternative lists its terms.
const EXCLUSIVE_CHOICES: [&[&[&str]]; 9] = [
    &[&["redis"], &["memcached"]],
    &[
        &["sql", "postgres", "postgresql", "mysql", "sqlite"],
        &["nosql", "mongodb", "dynamodb"],
    ],
    &[&["postgres", "postgresql"], &["mysql"], &["sqlite"]],
    &[
        &["sync", "synchronous", "synchronously"],
        &["async", "asynchronous", "asynchronously"],
    ],
    &[&["rest", "restful"], &["graphql"], &["grpc"]],
    &[
        &["jwt"],
        &[
            "session-cookie",
            "cookie-based",
            "session-based",
            "server-side-session",
            "server-session",
            "use-session",
        ],
    ],
    &[&["utc"], &["local-time"]],
    &[&["snake-case"], &["camelcase", "camel-case"]],
    &[&["npm"], &["yarn"], &["pnpm"]],
];
/// Words that negate the rest of a clause. `t` is the last token of "isn't" and "won't".
const NEGATIONS: [&str; 9] = [
    "not", "no", "never", "t", "cannot", "without", "avoid", "nobody", "nothing",
];
const AUXILIARIES: [&str; 8] = [
    "isn", "aren", "don", "doesn", "won", "wasn", "shouldn", "longer",
];
/// A statement is truncated to this many characters.
const MAX_LENGTH: usize = 1000;

#[derive(Clone, Debug)]
pub(in crate::agents::split) struct Statement {
    pub text: String,
    pub is_assumption: bool,
    clauses: Vec<Clause>,
    /// For each entry of [`EXCLUSIVE_CHOICES`], the index of the chosen alternative if there is
    /// exactly one.
    choices: Vec<Option<usize>>,
}

#[derive(Clone, Debug)]
struct Clause {
    words: BTreeSet<String>,
    numbers: BTreeSet<String>,
    /// The first negated word.
    negated_word: Option<String>,
}

impl Statement {
    /// Parses each line of the note `text` as one statement.
    pub(crate) fn parse_note(text: &str, tags: &[String]) -> Vec<Self> {
        let is_tagged = TokenizedText::from_text(&tags.join(" ")).has_term("assumption");
        let lines = text
            .lines()
            .map(strip_line_markers)
            .filter(|line| !line.is_empty());
        lines
            .map(|line| Self::new(line, is_tagged || starts_with_assumption(line)))
            .collect()
    }

    /// Parses the statements that `report` lists under or after a label such as `Decisions:` or `##
    /// Assumptions`.
    pub(crate) fn parse_report(report: &str) -> Vec<Self> {
        let mut statements = Vec::new();
        let mut section_kind = None;
        for line in report.lines().filter(|line| !line.trim().is_empty()) {
            let is_item = line.trim_start().starts_with(|character: char| {
                "-+".contains(character) || character.is_ascii_digit()
            }) || line.trim_start().starts_with("* ");
            let (label, rest) = line.split_once(':').unwrap_or((line, ""));
            let kind = match markdown::split_lowercase_words(label).join(" ").as_str() {
                "decision" | "decisions" | "decisions made" | "decided" => Some(false),
                "assumption" | "assumptions" | "assumptions made" | "assumed" => Some(true),
                _ => None,
            };
            if kind.is_some() || !is_item {
                section_kind = kind;
            }
            let text = strip_line_markers(if kind.is_some() { rest } else { line });
            if let Some(is_assumption) =
                section_kind.or(starts_with_assumption(text).then_some(true))
                && !text.is_empty()
            {
                statements.push(Self::new(text, is_assumption));
            }
        }
        statements
    }

    fn new(text: &str, is_assumption: bool) -> Self {
        let text =
            text::truncate_with_ellipsis(&text::to_single_line(text), MAX_LENGTH).into_owned();
        let mut normalized = text
            .to_lowercase()
            .replace("the rest", "")
            .replace("at rest", "");
        for contrast in [" instead of ", " rather than ", " rejected "] {
            normalized = normalized.replace(contrast, "; not ");
        }
        for separator in [". ", ", ", " but ", " because ", " and "] {
            normalized = normalized.replace(separator, ";");
        }
        let mut clauses = Vec::new();
        let mut affirmed = String::new();
        for clause in normalized.split(';') {
            let mut words = markdown::split_lowercase_words(clause);
            words.retain(|word| !AUXILIARIES.contains(&word.as_str()));
            let negation_index = words
                .iter()
                .position(|word| NEGATIONS.contains(&word.as_str()));
            let before = words[..negation_index.unwrap_or(words.len())].join(" ");
            let after = negation_index.map(|index| words[index + 1..].join(" "));
            let clause = Clause::new(&before, after.as_deref());
            // "Redis is not used" negates its subject.
            if after.is_none_or(|rest| {
                TokenizedText::from_text(&rest)
                    .iter_content_stems()
                    .next()
                    .is_some()
            }) {
                affirmed = format!("{affirmed} {before}");
            }
            clauses.push(clause);
        }
        let affirmed = TokenizedText::from_text(&affirmed);
        let find_choice = |alternatives: &[&[&str]]| {
            let mut matches =
                (0..alternatives.len()).filter(|index| affirmed.has_any_term(alternatives[*index]));
            let choice = matches.next()?;
            matches.next().is_none().then_some(choice)
        };
        Self {
            choices: EXCLUSIVE_CHOICES.map(find_choice).into(),
            text,
            is_assumption,
            clauses,
        }
    }

    pub(crate) fn is_contradicted_by(&self, other: &Self) -> bool {
        let mut choices = self.choices.iter().zip(&other.choices);
        let is_conflicting = |left: &Clause, right: &Clause| {
            left.is_negation_of(right)
                || right.is_negation_of(left)
                || left.has_conflicting_number(right)
        };
        choices.any(|(left, right)| left.is_some() && right.is_some() && left != right)
            || self.clauses.iter().any(|left| {
                other
                    .clauses
                    .iter()
                    .any(|right| is_conflicting(left, right))
            })
    }

    /// Returns the `files` that the statement names and assumes to be unchanged.
    pub(crate) fn filter_assumed_unchanged<'a>(
        &self,
        files: &'a [String],
    ) -> impl Iterator<Item = &'a String> {
        let words = TokenizedText::from_text(&self.text);
        let assumes_unchanged = words.has_any_term(&[
            "unchanged",
            "untouched",
            "unmodified",
            "stay-as",
            "stay-the-same",
        ]) || words
            .has_any_term(&["change", "touch", "modify", "modified", "edit"])
            && self
                .clauses
                .iter()
                .any(|clause| clause.negated_word.is_some());
        let names = self
            .text
            .split(|character: char| character.is_whitespace() || "`'\",;()".contains(character));
        let names = names.map(|name| name.trim_end_matches('.'));
        let names: Vec<_> = names
            .filter(|name| assumes_unchanged && name.contains(['.', '/']))
            .collect();
        files.iter().filter(move |path| {
            let is_match = |name: &&str| {
                crate::memory::tasks::matches_file(name, path)
                    || path.ends_with(&format!("/{name}"))
            };
            names.iter().any(is_match)
        })
    }
}

impl Clause {
    /// `after` is the text after the negation, if the clause has one.
    fn new(before: &str, after: Option<&str>) -> Self {
        let is_negated = after.is_some();
        let before = TokenizedText::from_text(before);
        let after = TokenizedText::from_text(after.unwrap_or_default());
        let stems = normalize_durations(
            before
                .iter_content_stems()
                .chain(after.iter_content_stems()),
        )
        .into_iter();
        let (numbers, words) =
            stems.partition(|stem| stem.starts_with(|character: char| character.is_ascii_digit()));
        let negated_word = after
            .iter_content_stems()
            .next()
            .or(before.iter_content_stems().last());
        Self {
            words,
            numbers,
            negated_word: if is_negated {
                negated_word.map(str::to_owned)
            } else {
                None
            },
        }
    }

    /// Returns `true` if `other` affirms the word that this clause negates, and shares most of its
    /// other words.
    fn is_negation_of(&self, other: &Self) -> bool {
        let shared_count = self.words.intersection(&other.words).count();
        let is_affirmed =
            |word: &String| other.words.contains(word) || other.numbers.contains(word);
        other.negated_word.is_none()
            && self.negated_word.as_ref().is_some_and(is_affirmed)
            && shared_count * 3 >= self.words.len() * 2
    }

    fn has_conflicting_number(&self, other: &Self) -> bool {
        let is_quantity = |clause: &Self| {
            clause.negated_word.is_none() && !clause.numbers.is_empty() && clause.words.len() >= 2
        };
        is_quantity(self)
            && is_quantity(other)
            && self.numbers.is_disjoint(&other.numbers)
            && (self.words.is_subset(&other.words) || other.words.is_subset(&self.words))
    }
}

/// Returns `stems` with each duration converted to seconds, so that minutes are comparable with
/// hours.
fn normalize_durations<'a>(stems: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut normalized: Vec<String> = Vec::new();
    for stem in stems {
        // Stemming removes the last letter of "minute".
        let unit = if stem == "minut" { "min" } else { stem };
        let number = normalized
            .last()
            .filter(|token| token.parse::<u32>().is_ok());
        let duration = match number {
            Some(number) if unit.len() > 2 => {
                humantime::parse_duration(&format!("{number}{unit}")).ok()
            }
            _ => None,
        };
        match duration {
            Some(duration) => {
                *normalized.last_mut().expect("it is the number") =
                    format!("{}s", duration.as_secs_f64())
            }
            None => normalized.push(stem.to_owned()),
        }
    }
    normalized
}

fn strip_line_markers(line: &str) -> &str {
    line.trim_start_matches(|character: char| {
        character.is_whitespace() || "-*+#".contains(character)
    })
    .trim_end()
}

fn starts_with_assumption(line: &str) -> bool {
    let opening: Vec<_> = line.split_whitespace().take(2).collect();
    TokenizedText::from_text(&opening.join(" ")).has_any_term(&["assume", "assumption"])
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", text::truncate_with_ellipsis(&self.text, 200))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_only_mutually_exclusive_statements() {
        for (first_text, second_text, expected) in [
            ("Keep drafts in Redis", "Keep the spool in Memcached", true),
            ("Calls are sync", "Calls are ASYNC", true),
            ("Calls are async", "The queue is async", false),
            ("Redis instead of Memcached", "Use Memcached", true),
            ("Redis instead of Memcached", "Use Redis", false),
            ("Redis, not Memcached", "Redis rather than Memcached", false),
            ("Redis is not used", "Use Memcached", false),
            ("Redis is not used", "Keep drafts in Redis", true),
            ("Use GraphQL", "The rest can wait", false),
            ("Use PostgreSQL", "Write plain SQL", false),
            (
                "Printer is not shared",
                "Printer shared between sheds",
                true,
            ),
            ("The printer isn't shared", "We share the printer", true),
            ("Printer is not shared", "Printer is not shared", false),
            ("A label is not a page", "Print a receipt", false),
            ("Tokens are not cached on disk", "Fonts are cached", false),
            ("Paper width 62 mm", "The paper width is 80 mm", true),
            ("Tokens last 15 minutes", "Tokens last 1 hour", true),
            ("Tokens last 60 minutes", "Tokens last 1 hour", false),
            ("Paper width 62 mm", "Paper height 80 mm", false),
        ] {
            let first = Statement::new(first_text, false);
            let second = Statement::new(second_text, false);
            assert_eq!(
                (
                    first.is_contradicted_by(&second),
                    second.is_contradicted_by(&first)
                ),
                (expected, expected),
                "{first_text} / {second_text}"
            );
        }
    }

    #[test]
    fn parses_report_sections_by_label() {
        let report = "Built it.\r\n**Decisions Made:**\r\n- One\r\n\r\n## ASSUMPTIONS\r\n* Two\r\n\
            **Verification:**\r\n- Ran it\r\nDecision: three\r\nI assume four\r\n";
        let statements = Statement::parse_report(report);
        let statements: Vec<_> = statements
            .iter()
            .map(|statement| (statement.text.as_str(), statement.is_assumption))
            .collect();
        assert_eq!(
            statements,
            [
                ("One", false),
                ("Two", true),
                ("three", false),
                ("I assume four", true)
            ]
        );
    }
}
