//! Prevents secrets in an agent's commits from reaching the remote of a shared queue.

use crate::git::outgoing::{CommitRange, PatchCoverage, PatchEvent};
use crate::git::{Checkout, CommitId};
use crate::guard::push_review;
use crate::redact::Redactor;
use crate::util::text;

/// Returns why `commit` must not be pushed to a remote at `tip`. Like review-gate, it scans every
/// commit in between, because a secret removed by a later commit is still pushed.
pub(super) fn find_push_blocker(
    checkout: &Checkout,
    redactor: &Redactor,
    tip: &CommitId,
    commit: &CommitId,
) -> Option<String> {
    let range = CommitRange {
        tips: vec![commit.clone()],
        excluded: vec![tip.clone()],
    };
    let mut first_finding = None;
    let coverage = checkout.visit_range(&range, &mut |chunk| {
        let is_binary = matches!(
            chunk,
            PatchEvent::AddedLines {
                is_binary: true,
                ..
            }
        );
        let (location, text) = match chunk {
            _ if first_finding.is_some() => return,
            PatchEvent::Commit { message, .. } => ("a commit message", message.as_bytes()),
            PatchEvent::AddedLines { path, text, .. } => (path, text),
            PatchEvent::ChangedFile(_) | PatchEvent::RemovedLine => return,
        };
        let matches = if is_binary {
            push_review::find_secrets_in_binary(redactor, text)
        } else {
            redactor.find_secrets(text)
        };
        first_finding = matches
            .first()
            .map(|secret| format!("has a secret ({}) in {location}", secret.kind));
    });
    let finding = match (first_finding, coverage) {
        (Some(secret), _) => secret,
        (None, Ok(PatchCoverage::Complete)) => return None,
        (None, Ok(PatchCoverage::Partial)) => "is too large to be checked for secrets".to_owned(),
        (None, Err(error)) => format!("cannot be checked for secrets ({error:#})"),
    };
    Some(text::to_single_line(&redactor.redact_string(&format!(
        "its work {finding}, so it was not pushed; approving pushes the branch with all of its history"
    ))))
}
