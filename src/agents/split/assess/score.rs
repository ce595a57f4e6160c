//! The score of a directive: `(1 + systems) × (1 + 0.5 × modifiers)`.

use serde::Serialize;

use super::keywords::{
    AREAS, BUG_FIX, MIGRATION_VERBS, MODIFIERS, PATTERNS, PROJECT_WIDE_KEYWORDS, TECHNOLOGIES,
    VAGUE_KEYWORDS, WorkPattern,
};
use crate::agents::split::conflicts::is_source;
use crate::agents::split::words::TokenizedText;
use crate::util::text;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ComplexityScore {
    pub complexity: f64,
    /// The complexity plus 1 for validating the result. This value is compared with the threshold.
    pub effective: f64,
    pub systems: f64,
    pub modifiers: Vec<Modifier>,
    pub pattern: Option<&'static str>,
    /// How well the pattern fits, from 0 to 1.
    pub confidence: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Modifier {
    pub name: &'static str,
    /// The keywords that matched; empty if only the pattern implies the modifier.
    pub words: Vec<&'static str>,
}

impl ComplexityScore {
    /// Returns the score of `directive` and its derivation. `named_files` are the files that it
    /// names.
    pub(super) fn from_directive(directive: &str, named_files: &[&str]) -> (Self, Vec<String>) {
        let source_count = named_files.iter().filter(|path| is_source(path)).count();
        // A path such as `api/auth.py` gives the location of the work, not its subject.
        let prose = directive.split_whitespace();
        let prose: Vec<_> = prose
            .filter(|word| super::files::extract_file_names(word).is_empty())
            .collect();
        let words = &TokenizedText::from_text(&prose.join(" "));

        let matches = PATTERNS.iter().filter_map(|pattern| {
            Some((pattern, pattern.compute_confidence(words, source_count)?))
        });
        let best_match = matches.min_by_key(|(_, percent)| std::cmp::Reverse(*percent));
        let (systems, reason) = estimate_system_count(best_match, words, source_count);
        let (systems, reason) = estimate_breadth(&prose.join(" "), words)
            .filter(|estimate| {
                let is_size_neutral = |name| ["refactor", "database_migration"].contains(&name);
                best_match.is_none_or(|best_match| is_size_neutral(best_match.0.name))
                    && source_count == 0
                    && estimate.0 > systems
            })
            .unwrap_or((systems, reason));
        let mut steps = vec![format!("systems: {systems}, {reason}")];

        let mut modifiers = Vec::new();
        for (name, list) in MODIFIERS {
            let words = words.find_terms(list);
            let source = match &words[..] {
                [] if best_match
                    .is_some_and(|best_match| best_match.0.modifiers.contains(&name)) =>
                {
                    "the pattern".into()
                }
                [] => continue,
                words => format!("\"{}\"", words.join("\", \"")),
            };
            steps.push(format!("modifier {name}, from {source}"));
            modifiers.push(Modifier { name, words });
        }
        let count = modifiers.len();
        let tenths = ((1.0 + systems) * (1.0 + 0.5 * count as f64) * 10.0)
            .round()
            .min(1000.0);
        let complexity = tenths / 10.0;
        steps.push(format!(
            "complexity: (1 + {systems}) × (1 + 0.5 × {count}) = {complexity}"
        ));
        let score = Self {
            complexity,
            effective: (tenths + 10.0) / 10.0,
            systems,
            modifiers,
            pattern: best_match.map(|best_match| best_match.0.name),
            confidence: best_match.map(|best_match| best_match.1 as f64 / 100.0),
        };
        (score, steps)
    }
}

fn estimate_system_count(
    best_match: Option<(&WorkPattern, usize)>,
    words: &TokenizedText,
    source_count: usize,
) -> (f64, String) {
    let estimate_from_files = || {
        (
            source_count as f64,
            format!(
                "since it names {}",
                text::format_count(source_count, "source file")
            ),
        )
    };
    match best_match {
        Some((pattern, _)) if source_count > 1 && source_count as f64 > pattern.systems => {
            estimate_from_files()
        }
        Some((pattern, percent)) => {
            let reason = format!("from the pattern {} ({percent}% sure)", pattern.name);
            (pattern.systems, reason)
        }
        None if source_count == 1 => estimate_from_files(),
        None => {
            let areas = AREAS.iter().filter(|(_, list)| words.has_any_term(list));
            let areas: Vec<_> = areas.map(|(name, _)| *name).collect();
            let reason = if areas.is_empty() {
                "since no pattern fits and it names no part of a system".to_owned()
            } else {
                format!("since no pattern fits and it touches {}", areas.join(", "))
            };
            (areas.len().clamp(1, 6) as f64, reason)
        }
    }
}

/// Estimates the system count of a directive whose form, regardless of its subject, implies broad
/// work.
fn estimate_breadth(prose: &str, words: &TokenizedText) -> Option<(f64, String)> {
    let part_count = prose
        .replace(", and ", ", ")
        .replace(" and ", ", ")
        .split(", ")
        .count();
    if part_count >= 4 && words.has_any_term(&["build", "implement", "create"]) {
        return Some((
            part_count.min(6) as f64,
            format!("since it lists {part_count} parts"),
        ));
    }
    if words.has_any_term(MIGRATION_VERBS)
        && words.has_term("from")
        && words.find_terms(TECHNOLOGIES).len() >= 2
    {
        return Some((
            3.0,
            "since it moves from one technology to another".to_owned(),
        ));
    }
    let is_project_wide = PROJECT_WIDE_KEYWORDS
        .iter()
        .all(|list| words.has_any_term(list));
    is_project_wide.then(|| (3.0, "since it is about the whole of something".to_owned()))
}

impl WorkPattern {
    /// Returns the confidence in percent, or `None` if it is too low to count as a match.
    fn compute_confidence(&self, words: &TokenizedText, source_count: usize) -> Option<usize> {
        let match_counts: Vec<_> = self
            .components
            .iter()
            .map(|component| words.find_terms(component).len())
            .collect();
        let matched_count = match_counts.iter().filter(|count| **count > 0).count();
        let is_fix = self.name == BUG_FIX;
        let points_if = |condition: bool, points| if condition { points } else { 0 };
        let percent = 55
            + 5 * match_counts.iter().sum::<usize>().min(4)
            + 8 * matched_count
            + points_if(matched_count == match_counts.len(), 5)
            + points_if(words.has_any_term(TECHNOLOGIES), 5)
            + points_if(is_fix && source_count > 0, 15)
            - points_if(words.has_any_term(VAGUE_KEYWORDS), 15);
        let minimum_percent = if is_fix { 65 } else { 80 };
        (words.has_any_term(self.required_keywords) && percent >= minimum_percent)
            .then_some(percent.min(98))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case has a directive, its expected pattern and its expected complexity.
    const CASES: &[(&str, Option<&str>, f64)] = &[
        ("Fix typo in README", None, 2.0),
        ("Rewrite the entire backend in Rust", None, 4.0),
        ("Migrate from MySQL to Postgres", None, 4.0),
        ("Switch the UI from Angular to React", None, 4.0),
        ("Build a cart, a till, receipts and a dashboard", None, 5.0),
        (
            "Add user authentication with OAuth",
            Some("authentication"),
            7.5,
        ),
        ("Show the author name in the build guide", None, 2.0),
        ("Fix the typo in the password reset email", None, 3.0),
        (
            "Rename function load in util.py",
            Some("simple_refactor"),
            2.0,
        ),
        (
            "Rename function load in a.py, b.py and c.py",
            Some("simple_refactor"),
            4.0,
        ),
        ("Fix the crash in src/auth/token.rs", Some("bug_fix"), 2.3),
        ("Replace the YAML parser library", Some("refactor"), 2.0),
        (
            "Add JWT login with bcrypt and route middleware",
            Some("authentication"),
            7.5,
        ),
        (
            "Add a form in React with an API endpoint and a Postgres table",
            Some("full_stack_crud"),
            6.0,
        ),
        (
            "Integrate Stripe payment webhook with retry",
            Some("external_integration"),
            12.5,
        ),
        (
            "Cache totals in Redis with a TTL, p95 under 200 ms",
            Some("performance_optimization"),
            10.0,
        ),
        (
            "Add a column and backfill it in a migration",
            Some("database_migration"),
            3.0,
        ),
        (
            "Deprecate the v1 endpoints and move clients to v2",
            Some("breaking_api_change"),
            4.5,
        ),
        (
            "Stream metrics from the server to a dashboard and the CLI",
            None,
            6.0,
        ),
    ];

    #[test]
    fn scores_directives_by_formula() {
        for &(directive, pattern, complexity) in CASES {
            for directive in [directive.to_owned(), directive.replace(' ', " \r\n")] {
                let named_files =
                    crate::agents::split::assess::files::extract_file_names(&directive);
                let (score, _) = ComplexityScore::from_directive(&directive, &named_files);
                assert_eq!(
                    (score.pattern, score.complexity),
                    (pattern, complexity),
                    "{directive}"
                );
            }
        }
    }
}
