//! The messages of annotated tags.

use anyhow::Result;

use crate::git::{Checkout, CommitId};

pub(crate) struct AnnotatedTag {
    /// The name without `refs/tags/`.
    pub name: String,
    pub commit: CommitId,
    pub message: String,
}

impl Checkout {
    pub(crate) fn list_annotated_tags(&self) -> Result<Vec<AnnotatedTag>> {
        let format = "--format=%(refname:lstrip=2) %(*objectname) %(contents)%00";
        let entries = self.query_fields(["for-each-ref", format, "refs/tags"])?;
        let parse_entry = |entry: &String| {
            let (name, remainder) = entry.trim_start_matches('\n').split_once(' ')?;
            let (commit, message) = remainder.split_once(' ')?;
            // A lightweight tag has no object to dereference.
            (!commit.is_empty()).then(|| AnnotatedTag {
                name: name.to_owned(),
                commit: CommitId::new(commit),
                message: message.to_owned(),
            })
        };
        Ok(entries.iter().filter_map(parse_entry).collect())
    }
}
