//! The lazily evaluated text of a pipe or a file. Most text is never evaluated: `find | wc -l`
//! walks no directory, and `sed -i` is simulated only if the file's content is needed.

use std::cell::LazyCell;
use std::path::Path;
use std::rc::Rc;

use super::UNKNOWN;
use super::limits::{AnalysisBudget, AnalysisLimit};
use crate::util::files;

const MAX_BYTES: usize = 1 << 20;
/// The maximum derivation depth. Evaluating a text recurses once per level.
const MAX_DERIVATION_DEPTH: usize = 100;

/// Follows [`UNKNOWN`] in a word that came from the network, so that the marker survives variable
/// assignment.
pub(super) const DOWNLOAD_MARKER: char = '\u{e000}';

type TextThunk = Box<dyn FnOnce() -> Option<String>>;

#[derive(Clone, Default)]
pub struct LazyContent {
    text: Option<Rc<LazyCell<Option<String>, TextThunk>>>,
    derivation_depth: usize,
    pub(super) is_downloaded: bool,
    git_source: Option<GitSource>,
}

/// Where git takes the content of a file from when it restores that file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum GitSource {
    Index,
    /// A revision as it was typed, such as `HEAD~1`.
    Revision(String),
}

impl LazyContent {
    /// Returns `None` unless a git command restores the file under its own path.
    pub(crate) fn get_git_source(&self) -> Option<&GitSource> {
        self.git_source.as_ref()
    }

    pub(super) fn from_git(git_source: Option<GitSource>) -> Self {
        Self {
            git_source,
            ..Self::default()
        }
    }

    /// Returns the text if all of it is known.
    pub fn get_exact_text(&self) -> Option<&str> {
        self.get_text().filter(|text| !text.contains(UNKNOWN))
    }

    /// Evaluates and returns the text, which may contain [`UNKNOWN`].
    pub(super) fn get_text(&self) -> Option<&str> {
        LazyCell::force(self.text.as_ref()?).as_deref()
    }

    pub(super) fn new_unknown() -> Self {
        Self::default()
    }

    pub(super) fn from_text(text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            is_downloaded: text.contains(DOWNLOAD_MARKER),
            text: Some(Rc::new(LazyCell::new(Box::new(|| Some(text))))),
            ..Self::default()
        }
    }

    /// Returns unknown content that keeps the `is_downloaded` flag of `self`.
    pub(super) fn to_unknown(&self) -> Self {
        Self {
            is_downloaded: self.is_downloaded,
            ..Self::default()
        }
    }

    /// Returns content that applies `transform` to the texts of `inputs`. It is unknown if any
    /// input is unknown.
    pub(super) fn derive_from(
        budget: &Rc<AnalysisBudget>,
        inputs: Vec<Self>,
        transform: impl FnOnce(&[&str]) -> Option<String> + 'static,
    ) -> Self {
        let derivation_depth = inputs
            .iter()
            .map(|input| input.derivation_depth + 1)
            .max()
            .unwrap_or(0);
        let is_downloaded = inputs.iter().any(|input| input.is_downloaded);
        let budget = Rc::clone(budget);
        let thunk: TextThunk = Box::new(move || {
            let texts: Vec<_> = inputs.iter().map(Self::get_text).collect::<Option<_>>()?;
            let size: usize = texts.iter().map(|text| text.len()).sum();
            if !budget.try_consume(AnalysisLimit::Text, size) {
                return None;
            }
            let text = transform(&texts).filter(|text| text.len() <= MAX_BYTES)?;
            let growth = text.len().saturating_sub(size);
            budget
                .try_consume(AnalysisLimit::Text, growth)
                .then_some(text)
        });
        Self {
            text: (derivation_depth <= MAX_DERIVATION_DEPTH).then(|| Rc::new(LazyCell::new(thunk))),
            derivation_depth,
            is_downloaded,
            git_source: None,
        }
    }

    pub(super) fn concatenate_parts(budget: &Rc<AnalysisBudget>, mut parts: Vec<Self>) -> Self {
        match parts.len() {
            1 => parts.remove(0),
            _ => Self::derive_from(budget, parts, |texts| Some(texts.concat())),
        }
    }

    /// Returns the text as the result of a command substitution.
    pub(super) fn to_word(&self) -> String {
        match self.get_text() {
            Some(text) => text.trim_end_matches('\n').to_owned(),
            None if self.is_downloaded => [UNKNOWN, DOWNLOAD_MARKER].iter().collect(),
            None => UNKNOWN.into(),
        }
    }
}

/// Reads the text file `path`. Returns `None` if it is unreadable, or exceeds `MAX_BYTES` or
/// `budget`.
pub(super) fn read_text_file(path: &Path, budget: &AnalysisBudget) -> Option<String> {
    if !budget.try_consume(AnalysisLimit::Text, 0) {
        return None;
    }
    let bytes = files::read_bytes(path, MAX_BYTES as u64).ok()??;
    budget.try_consume(AnalysisLimit::Text, bytes.len());
    String::from_utf8(bytes).ok()
}

/// Concatenates `items`, each followed by a newline.
pub(super) fn join_lines(items: impl IntoIterator<Item: AsRef<str>>) -> String {
    let append = |text: String, item: &str| text + item + "\n";
    let items = items.into_iter();
    items.fold(String::new(), |text, item| append(text, item.as_ref()))
}
