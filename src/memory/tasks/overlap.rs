//! Determines whether two paths, directories or globs can match the same file.
//!
//! The files need not exist yet, so two globs are compared with each other and not with the disk.
//! Glob libraries only match a pattern against a path.

use std::collections::BTreeMap;
use std::path::Path;

use crate::project::Project;
use crate::util::glob::expand_braces;
use crate::util::paths::resolve_path;

/// The limit on brace expansion. Above it, the braces are treated as matching any path.
const MAX_ALTERNATIVES: usize = 64;

/// The patterns of many tasks, indexed so that a lookup visits only ancestor and descendant
/// directories.
#[derive(Default)]
pub(super) struct PatternIndex<'a> {
    /// Task indices, keyed by the pattern's wildcard-free leading directories and then by the
    /// pattern.
    by_base: BTreeMap<String, BTreeMap<&'a str, Vec<usize>>>,
}

/// The overlapping patterns of a query and one indexed task.
#[derive(Default)]
pub(super) struct PatternOverlap<'a, 'b> {
    pub query_patterns: Vec<&'b str>,
    pub task_patterns: Vec<&'a str>,
}

impl<'a> PatternIndex<'a> {
    pub(crate) fn insert(&mut self, task: usize, patterns: &'a [String]) {
        for pattern in patterns {
            let patterns = self.by_base.entry(get_literal_prefix(pattern)).or_default();
            patterns.entry(pattern).or_default().push(task);
        }
    }

    /// Returns each indexed pattern that overlaps `pattern`, with its tasks.
    pub(crate) fn find_overlapping_patterns(&self, pattern: &str) -> Vec<(&'a str, &[usize])> {
        let base = get_literal_prefix(pattern);
        let prefixes = base.match_indices('/').map(|(offset, _)| &base[..=offset]);
        let ancestors = std::iter::once("")
            .chain(prefixes)
            .filter(|prefix| *prefix != base);
        let following = self.by_base.range(base.clone()..);
        let descendants = following
            .take_while(|entry| entry.0.starts_with(&base))
            .map(|entry| entry.1);
        let related = ancestors
            .filter_map(|prefix| self.by_base.get(prefix))
            .chain(descendants);
        let matching = related
            .flatten()
            .filter(|entry| patterns_overlap(pattern, entry.0));
        matching
            .map(|(other, tasks)| (*other, &tasks[..]))
            .collect()
    }

    /// Returns the tasks that overlap `patterns`, keyed by task index.
    pub(crate) fn find_overlapping_tasks<'b>(
        &self,
        patterns: &'b [String],
    ) -> BTreeMap<usize, PatternOverlap<'a, 'b>> {
        let mut overlaps_by_task = BTreeMap::<_, PatternOverlap>::new();
        for query_pattern in patterns {
            for (task_pattern, tasks) in self.find_overlapping_patterns(query_pattern) {
                for task in tasks {
                    let shared = overlaps_by_task.entry(*task).or_default();
                    if shared.query_patterns.last() != Some(&query_pattern.as_str()) {
                        shared.query_patterns.push(query_pattern);
                    }
                    if !shared.task_patterns.contains(&task_pattern) {
                        shared.task_patterns.push(task_pattern);
                    }
                }
            }
        }
        overlaps_by_task
    }
}

/// Returns `pattern` with `/` separators and no leading `./`.
pub(crate) fn normalize_pattern(pattern: &str) -> String {
    let pattern = pattern.trim().replace('\\', "/");
    match pattern.trim_start_matches("./") {
        "" | "." => "**".to_owned(),
        rest => rest.to_owned(),
    }
}

/// Like [`normalize_pattern`], but makes an absolute path inside `project` relative to its root.
pub(crate) fn normalize_project_pattern(project: &Project, pattern: &str) -> String {
    let absolute = Some(Path::new(pattern.trim())).filter(|path| path.is_absolute());
    match absolute.and_then(|path| project.to_relative_path(&resolve_path(path))) {
        Some(path) if !path.is_empty() && normalize_pattern(pattern).ends_with('/') => path + "/",
        Some(path) => normalize_pattern(&path),
        None => normalize_pattern(pattern),
    }
}

/// Returns whether the path, directory or glob `pattern` matches the literal path `file`.
pub(crate) fn matches_file(pattern: &str, file: &str) -> bool {
    let pattern = normalize_pattern(pattern);
    // NUL is in no pattern, so only a wildcard matches it.
    let literal = || file.replace(['*', '?', '[', '{'], "\0");
    contains_path(&pattern, file) || (has_wildcard(&pattern) && globs_overlap(&pattern, &literal()))
}

fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

fn get_literal_prefix(pattern: &str) -> String {
    let pattern = normalize_pattern(pattern);
    let literal_segments = pattern
        .split('/')
        .filter(|segment| !segment.is_empty())
        .take_while(|segment| !has_wildcard(segment));
    literal_segments.flat_map(|name| [name, "/"]).collect()
}

/// Returns whether some file could match both patterns.
pub(crate) fn patterns_overlap(a: &str, b: &str) -> bool {
    if a == b {
        return true;
    }
    let a = normalize_pattern(a);
    let b = normalize_pattern(b);
    contains_path(&a, &b) || contains_path(&b, &a) || globs_overlap(&a, &b)
}

/// Returns whether `inner` is `outer` or is below it. Both are compared literally, as `app/[id]`
/// requires.
fn contains_path(outer: &str, inner: &str) -> bool {
    let rest = inner.strip_prefix(outer.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn globs_overlap(a: &str, b: &str) -> bool {
    let to_recursive_glob = |glob: &str| {
        let fixed = glob
            .split('{')
            .next()
            .and_then(|prefix| prefix.rsplit_once('/'));
        vec![fixed.map_or("**".to_owned(), |(directory, _)| format!("{directory}/**"))]
    };
    let [a, b] = [a, b].map(|glob| {
        expand_braces(glob, MAX_ALTERNATIVES).unwrap_or_else(|| to_recursive_glob(glob))
    });
    let paths_overlap = |a, b| {
        sequences_overlap(
            &split_segments(a),
            &split_segments(b),
            |segment| *segment == "**",
            segments_overlap,
        )
    };
    a.iter().any(|a| b.iter().any(|b| paths_overlap(a, b)))
}

/// Splits `pattern` into path segments. A glob without a directory matches at any depth, and a
/// directory matches everything below it.
fn split_segments(pattern: &str) -> Vec<&str> {
    let leading_wildcard = (pattern.contains('*') && !pattern.contains('/')).then_some("**");
    let names = pattern.split('/').filter(|segment| !segment.is_empty());
    let trailing_wildcard = pattern.ends_with('/').then_some("**");
    leading_wildcard
        .into_iter()
        .chain(names)
        .chain(trailing_wildcard)
        .collect()
}

/// Returns whether some name matches both segments, each tokenized into `*`, `?`, classes and
/// single characters.
fn segments_overlap(a: &&str, b: &&str) -> bool {
    let token_matches = |token: &str, other: &str| match token
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(class) => other.parse().ok().is_none_or(|c| is_in_class(class, c)),
        None => token == "?" || token == other,
    };
    a == b
        || sequences_overlap(
            &tokenize_segment(a),
            &tokenize_segment(b),
            |token| *token == "*",
            |a, b| token_matches(a, b) || token_matches(b, a),
        )
}

fn tokenize_segment(mut name: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = name.chars().next() {
        let class_end = (first == '[').then(|| name.find(']')).flatten();
        let (token, rest) = name.split_at(class_end.map_or(first.len_utf8(), |offset| offset + 1));
        tokens.push(token);
        name = rest;
    }
    tokens
}

fn is_in_class(class: &str, c: char) -> bool {
    let members = class.strip_prefix(['!', '^']);
    let characters: Vec<_> = members.unwrap_or(class).chars().collect();
    let in_range = |window: &[char]| window[1] == '-' && (window[0]..=window[2]).contains(&c);
    (characters.contains(&c) || characters.windows(3).any(in_range)) != members.is_some()
}

/// Returns whether some sequence matches both `a` and `b`, where a star matches any number of
/// items.
fn sequences_overlap<T>(
    a: &[T],
    b: &[T],
    is_star: impl Fn(&T) -> bool,
    items_overlap: impl Fn(&T, &T) -> bool,
) -> bool {
    // `row[j]`: the part of `a` so far and the first `j` items of `b` can match the same text.
    let mut row = vec![false; b.len() + 1];
    row[0] = true;
    for i in 0..=a.len() {
        let mut next = vec![false; b.len() + 1];
        for j in 0..=b.len() {
            if !row[j] {
                continue;
            }
            let x = a.get(i);
            let y = b.get(j);
            if x.is_some_and(&is_star) || y.is_some_and(&is_star) {
                next[j] = true;
                if y.is_some() {
                    row[j + 1] = true;
                }
            } else if x.zip(y).is_some_and(|(x, y)| items_overlap(x, y)) {
                next[j + 1] = true;
            }
        }
        if i < a.len() {
            row = next;
        }
    }
    row[b.len()]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Returns whether `a` and `b` overlap according to the index, and asserts that the result is
    /// symmetric.
    fn check_overlap(a: &str, b: &str) -> bool {
        let [forward, reverse] = [(a, b), (b, a)].map(|(indexed, query)| {
            let patterns = [indexed.to_owned()];
            let mut index = PatternIndex::default();
            index.insert(0, &patterns);
            !index.find_overlapping_patterns(query).is_empty()
        });
        assert_eq!(forward, reverse, "{a} {b}");
        forward
    }

    #[test]
    fn treats_excess_alternatives_as_whole_directory() {
        let many = format!("src/{}x.rs", "{a,b,c,d}/".repeat(5));
        assert!(check_overlap(&many, "src/a/a/a/a/a/x.rs") && !check_overlap(&many, "docs/a"));
    }

    #[test]
    fn detects_overlap_when_a_file_could_match_both() {
        for (a, b, expected) in [
            ("src/a.rs", "./src\\a.rs", true),
            ("src/a.rs", "src/b.rs", false),
            ("src", "src/auth/a.rs", true),
            ("src/auth", "src/author.rs", false),
            ("src/", "**/*.rs", true),
            ("*.rs", "src/deep/a.rs", true),
            ("src/*.rs", "src/deep/a.rs", false),
            ("src/**/*.rs", "src/auth/*", true),
            ("src/**/*.rs", "src/**/*.ts", false),
            ("src/a*", "src/*b", true),
            ("src/{a,b}.rs", "src/b.*", true),
            ("src/{a,b}.rs", "src/c.rs", false),
            ("v[0-9].sql", "v3.sql", true),
            ("v[!0-9].sql", "v3.sql", false),
            ("app/[id]/", "app/[id]/page.tsx", true),
            ("**/*.rs", "README.md", false),
        ] {
            assert_eq!(check_overlap(a, b), expected, "{a} {b}");
        }
    }

    #[test]
    fn treats_file_path_as_literal() {
        assert!(matches_file("app/*/page.tsx", "app/[id]/page.tsx"));
        assert!(matches_file("app/[id]", "app/[id]/page.tsx"));
        assert!(!matches_file("app/d/*", "app/[id]/page.tsx"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn agrees_with_globset_on_literal_paths(
            glob in "(\\*\\*/|[ab]\\*?/){1,2}[ab?]{0,2}\\*?\\.x",
            path in "([ab]{1,2}/){1,2}[ab]{1,2}\\.x",
        ) {
            let matcher = globset::GlobBuilder::new(&glob).literal_separator(true).build();
            prop_assert_eq!(check_overlap(&glob, &path), matcher.unwrap().compile_matcher().is_match(&path));
        }
    }
}
