//! The context and the result of parsing one line.

use super::LockTarget;
use super::list::ListStyle;
use super::member::ListMember;

#[derive(Debug, Default)]
pub(super) struct ParsedLine {
    pub locked: Vec<ListMember>,
    /// The targets that the line allows to be changed.
    pub allowed: Vec<LockTarget>,
    /// The members of an exhaustive list of what may be changed.
    pub only_allowed: Vec<ListMember>,
}

/// The context of a line, which determines how explicit it must be to lock something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineContext {
    /// One or more entries of a list of locks.
    Entry(ListStyle),
    /// A paragraph in a section of locks.
    Paragraph,
    Elsewhere,
}

impl ParsedLine {
    pub(crate) fn is_empty(&self) -> bool {
        self.locked.is_empty() && self.allowed.is_empty() && self.only_allowed.is_empty()
    }
}
