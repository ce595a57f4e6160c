//! Glob matching. Compiling a glob would dominate a hook's run time, so common patterns are matched
//! directly, and the others are compiled on first use.

use std::cell::OnceCell;

pub(crate) use globset::GlobSet;
use globset::{Glob, GlobBuilder, GlobMatcher};

/// A glob for one path component, with `*`, `?` and character classes.
#[derive(Debug)]
pub(crate) struct SegmentGlob {
    pattern: String,
    /// Contains `None` if the pattern is invalid.
    matcher: OnceCell<Option<Box<GlobMatcher>>>,
}

impl SegmentGlob {
    pub(crate) fn new(pattern: String) -> Self {
        Self {
            pattern,
            matcher: OnceCell::new(),
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.pattern
    }

    /// Returns `true` if `name` matches. An invalid pattern matches nothing.
    pub(crate) fn is_match(&self, name: &str) -> bool {
        if !may_match_glob(&self.pattern, name) {
            return false;
        }
        if !self.pattern.contains('[') {
            return true;
        }
        let compile = || Some(Box::new(Glob::new(&self.pattern).ok()?.compile_matcher()));
        let matcher = self.matcher.get_or_init(compile).as_ref();
        matcher.is_some_and(|matcher| matcher.is_match(name))
    }
}

/// A shell pattern, as in `case` and `find -name`: `*` also matches `/`, a backslash escapes, and
/// braces are literal.
#[derive(Debug)]
pub(crate) struct ShellGlob(MatchStrategy);

#[derive(Debug)]
enum MatchStrategy {
    /// The literal text between the asterisks.
    Literals(Vec<String>),
    Compiled(Box<Glob>, OnceCell<Box<GlobMatcher>>),
}

impl ShellGlob {
    /// Returns `None` if `pattern` is invalid.
    pub(crate) fn parse(pattern: &str) -> Option<Self> {
        if let Some(literals) = split_at_asterisks(pattern) {
            return Some(Self(MatchStrategy::Literals(literals)));
        }
        let escaped = pattern.replace('{', r"\{").replace('}', r"\}");
        let glob = GlobBuilder::new(&escaped).backslash_escape(true).build();
        let strategy = MatchStrategy::Compiled(Box::new(glob.ok()?), OnceCell::new());
        Some(Self(strategy))
    }

    /// Returns `true` if the first match compiles the pattern.
    pub(crate) fn needs_compilation(&self) -> bool {
        matches!(self.0, MatchStrategy::Compiled(..))
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        match &self.0 {
            MatchStrategy::Literals(literals) => matches_literals(literals, text),
            MatchStrategy::Compiled(glob, matcher) => {
                let matcher = matcher.get_or_init(|| Box::new(glob.compile_matcher()));
                matcher.is_match(text)
            }
        }
    }
}

/// Returns the unescaped text between the asterisks of `pattern`, or `None` if `pattern` has
/// another wildcard.
fn split_at_asterisks(pattern: &str) -> Option<Vec<String>> {
    let mut literals = vec![String::new()];
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '*' => literals.push(String::new()),
            '?' | '[' => return None,
            '\\' => literals.last_mut()?.extend(characters.next()),
            _ => literals.last_mut()?.push(character),
        }
    }
    Some(literals)
}

/// Returns `true` if `text` consists of `literals` in order, with any text between them.
fn matches_literals(literals: &[String], text: &str) -> bool {
    let [first, middle @ .., last] = literals else {
        return literals == [text];
    };
    let Some(mut remaining) = text.strip_circumfix(first.as_str(), last.as_str()) else {
        return false;
    };
    for literal in middle {
        let Some((_, after)) = remaining.split_once(literal.as_str()) else {
            return false;
        };
        remaining = after;
    }
    true
}

/// Compiles `patterns`, which are constants, into one matcher for whole paths. Only `**` matches a
/// `/`, and a brace set may have an empty alternative.
pub(crate) fn compile_path_globs(patterns: &[&'static str]) -> GlobSet {
    let globs = patterns.iter().map(|pattern| {
        let mut builder = GlobBuilder::new(pattern);
        builder.literal_separator(true).empty_alternates(true);
        builder.build().expect("the built-in glob is valid")
    });
    GlobSet::new(globs).expect("the built-in globs are valid")
}

/// Returns `true` if `name` could match `glob`, a single glob segment. The result is exact unless
/// `glob` has a character class, which is treated as `?`.
pub(crate) fn may_match_glob(mut glob: &str, mut name: &str) -> bool {
    let mut last_star = None;
    loop {
        let mut glob_chars = glob.chars();
        let mut name_chars = name.chars();
        match (glob_chars.next(), name_chars.next()) {
            (None, None) => return true,
            (Some('*'), _) => {
                glob = glob_chars.as_str();
                last_star = Some((glob, name));
            }
            (Some('['), Some(_)) if let Some((_, rest)) = glob.split_once(']') => {
                (glob, name) = (rest, name_chars.as_str());
            }
            (Some(glob_char), Some(name_char)) if glob_char == name_char || glob_char == '?' => {
                (glob, name) = (glob_chars.as_str(), name_chars.as_str())
            }
            _ => {
                let Some((after_star, skipped)) = last_star else {
                    return false;
                };
                let mut skipped = skipped.chars();
                if skipped.next().is_none() {
                    return false;
                }
                (glob, name) = (after_star, skipped.as_str());
                last_star = Some((glob, name));
            }
        }
    }
}

/// Expands the brace sets in `glob`. Returns `None` if that yields more than `limit` globs.
pub(crate) fn expand_braces(glob: &str, limit: usize) -> Option<Vec<String>> {
    let mut expanded = Vec::new();
    let mut pending = vec![glob.to_owned()];
    while let Some(glob) = pending.pop() {
        let innermost = glob.split_once('}').and_then(|(head, after)| {
            let (before, set) = head.rsplit_once('{')?;
            set.contains(',').then_some((before, set, after))
        });
        let Some((before, set, after)) = innermost else {
            expanded.push(glob);
            continue;
        };
        if expanded.len() + pending.len() + set.split(',').count() > limit {
            return None;
        }
        pending.extend(
            set.split(',')
                .map(|alternative| [before, alternative.trim(), after].concat()),
        );
    }
    Some(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_path_segment() {
        for (pattern, name, expected) in [
            ("*.rs", "main.rs", true),
            ("?.rs", "ab.rs", false),
            ("v[0-9].sql", "v3.sql", true),
            ("v[0-9].sql", "vx.sql", false),
        ] {
            let glob = SegmentGlob::new(pattern.to_owned());
            assert_eq!(glob.is_match(name), expected, "{pattern} {name}");
        }
    }

    #[test]
    fn matches_shell_pattern() {
        for (pattern, text, expected) in [
            ("a*c*e", "ab/cd/e", true),
            ("a*a", "a", false),
            (r"a\*", "a*", true),
            (r"a\*", "ab", false),
            ("{a,b}?", "{a,b}c", true),
            ("{a,b}?", "ac", false),
        ] {
            let glob = ShellGlob::parse(pattern).unwrap();
            assert_eq!(glob.is_match(text), expected, "{pattern} {text}");
        }
    }
}
