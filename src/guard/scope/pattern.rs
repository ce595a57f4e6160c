//! Matches a path or glob, one segment at a time.
//!
//! Letter case and Unicode normalization are ignored, unless the file system treats the two
//! spellings as different files.

use std::borrow::Cow;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::util::glob::SegmentGlob;

/// Bit `n` is set if the first `n` segments match the path components consumed so far.
type MatchState = u128;
const MAX_SEGMENTS: usize = 120;

#[derive(Debug)]
pub(super) struct PathPattern {
    segments: Vec<PatternSegment>,
    pub anchor: PatternAnchor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum PatternAnchor {
    /// The pattern starts at the root.
    Root,
    /// The pattern starts in any directory.
    Anywhere,
    /// The pattern starts in any directory and matches only a directory.
    AnyDirectory,
    /// The pattern matches the name of any directory or file, with or without an extension.
    AnyStem,
}

#[derive(Debug)]
struct PatternSegment {
    original: String,
    /// `original` after [`fold_case`].
    folded: SegmentGlob,
    /// If `false`, wildcard characters match only themselves.
    is_glob: bool,
}

/// A path to be matched.
pub(super) struct CandidatePath<'a> {
    pub path: &'a str,
    pub folded: Cow<'a, str>,
    pub is_directory: bool,
}

impl<'a> CandidatePath<'a> {
    pub(crate) fn new(path: &'a str, is_directory: bool) -> Self {
        Self {
            path,
            folded: fold_case(path),
            is_directory,
        }
    }
}

impl PathPattern {
    /// If `is_literal` is set, wildcard characters in `path` match only themselves.
    pub(crate) fn new(path: &str, anchor: PatternAnchor, is_literal: bool) -> Self {
        let create_segment = |name: &str| PatternSegment {
            original: name.to_owned(),
            folded: SegmentGlob::new(fold_case(name).into_owned()),
            is_glob: !is_literal && is_glob(name),
        };
        let mut segments: Vec<_> = split_components(path)
            .take(MAX_SEGMENTS)
            .map(create_segment)
            .collect();
        // `a/*` and `a/**` match the same files as `a/`.
        while segments.len() > 1
            && segments
                .pop_if(|segment| segment.is_bare_wildcard())
                .is_some()
        {}
        Self { segments, anchor }
    }

    pub(crate) fn to_path_string(&self) -> String {
        let names: Vec<_> = self
            .segments
            .iter()
            .map(|segment| &*segment.original)
            .collect();
        names.join("/")
    }

    /// Returns `true` if `candidate` or one of its ancestors matches. The component at
    /// `explicit_depth`, if set, must be matched by more than a bare wildcard.
    pub(crate) fn is_match(
        &self,
        candidate: &CandidatePath,
        explicit_depth: Option<usize>,
        root: &Path,
    ) -> bool {
        self.run_matcher(candidate, explicit_depth, root).is_none()
    }

    /// Returns `true` if a path below `directory` could match.
    pub(crate) fn may_match_below(
        &self,
        directory: &CandidatePath,
        explicit_depth: Option<usize>,
        root: &Path,
    ) -> bool {
        self.run_matcher(directory, explicit_depth, root) != Some(0)
    }

    /// Returns `None` for a match, and otherwise the state after the last component.
    fn run_matcher(
        &self,
        candidate: &CandidatePath,
        explicit_depth: Option<usize>,
        root: &Path,
    ) -> Option<MatchState> {
        let accept_bit: MatchState = 1 << self.segments.len();
        let restart_bit = MatchState::from(self.anchor != PatternAnchor::Root);
        let mut state = self.skip_empty_matches(1);
        let mut names = split_components(&candidate.folded).enumerate().peekable();
        while let Some((depth, name)) = names.next() {
            let is_file = names.peek().is_none() && !candidate.is_directory;
            let name = match name.split_once('.') {
                Some((stem, _)) if is_file && self.anchor == PatternAnchor::AnyStem => stem,
                _ => name,
            };
            let is_strict = explicit_depth == Some(depth);
            // The pattern cannot restart after the component that must be matched explicitly.
            let mut next_state =
                if explicit_depth.is_some_and(|explicit_depth| depth >= explicit_depth) {
                    0
                } else {
                    restart_bit
                };
            for (index, segment) in self.segments.iter().enumerate() {
                if state & 1 << index != 0 && !(is_strict && segment.is_bare_wildcard()) {
                    if segment.is_recursive_wildcard() {
                        next_state |= 1 << index;
                    } else if segment.is_match(name) {
                        next_state |= 1 << (index + 1);
                    }
                }
            }
            state = self.skip_empty_matches(next_state);
            let can_accept = explicit_depth.is_none_or(|explicit_depth| depth >= explicit_depth)
                && !(is_file && self.anchor == PatternAnchor::AnyDirectory);
            if state & accept_bit != 0
                && can_accept
                && self.is_same_file_on_disk(candidate.path, depth, root)
            {
                return None;
            }
            state &= !accept_bit;
            if state == 0 {
                break;
            }
        }
        (!self.segments.is_empty()).then_some(state)
    }

    fn skip_empty_matches(&self, mut state: MatchState) -> MatchState {
        for (index, segment) in self.segments.iter().enumerate() {
            if state & 1 << index != 0 && segment.is_recursive_wildcard() {
                state |= 1 << (index + 1);
            }
        }
        state
    }

    /// Checks a match that ends at `depth`. Returns `false` if it relies on case or Unicode
    /// folding, the path exists as the entry spells it, and the file system treats the two as
    /// different files.
    fn is_same_file_on_disk(&self, path: &str, depth: usize, root: &Path) -> bool {
        if self.anchor == PatternAnchor::AnyStem
            || self.segments.iter().any(|segment| segment.is_glob)
        {
            return true;
        }
        let start = (depth + 1).saturating_sub(self.segments.len());
        let path_names = split_components(path).take(depth + 1);
        let pattern_names = self.segments.iter().map(|segment| &*segment.original);
        if path_names.clone().skip(start).eq(pattern_names.clone()) {
            return true;
        }
        let join = |names: &mut dyn Iterator<Item = &str>| {
            names.fold(root.to_owned(), |path, name| path.join(name))
        };
        let Ok(pattern_metadata) =
            join(&mut path_names.clone().take(start).chain(pattern_names)).metadata()
        else {
            return true;
        };
        join(&mut path_names.clone())
            .metadata()
            .is_ok_and(|path_metadata| is_same_file(&pattern_metadata, &path_metadata))
    }
}

impl PatternSegment {
    fn is_bare_wildcard(&self) -> bool {
        self.is_glob && self.folded.as_str().bytes().all(|byte| byte == b'*')
    }

    fn is_recursive_wildcard(&self) -> bool {
        self.folded.as_str() == "**"
    }

    fn is_match(&self, name: &str) -> bool {
        self.folded.as_str() == name || self.is_glob && self.folded.is_match(name)
    }
}

#[cfg(unix)]
fn is_same_file(left: &std::fs::Metadata, right: &std::fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (left.dev(), left.ino()) == (right.dev(), right.ino())
}

#[cfg(not(unix))]
fn is_same_file(_: &std::fs::Metadata, _: &std::fs::Metadata) -> bool {
    true
}

pub(super) fn split_components(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// Returns `true` if the segment `name` has wildcards. A route parameter such as `[id]` or
/// `[...slug]` is literal.
pub(super) fn is_glob(name: &str) -> bool {
    let is_range = |class: &[u8]| matches!(class, [b'[', _, b'-', _, ..] | [b'[', b'!', ..]);
    name.contains(['*', '?'])
        || name.contains('[') && (!name.starts_with('[') || is_range(name.as_bytes()))
}

/// Normalizes `text` to lowercase and to Unicode NFC.
pub(super) fn fold_case(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        text.nfc().flat_map(char::to_lowercase).collect()
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_ascii_lowercase().into()
    } else {
        text.into()
    }
}
