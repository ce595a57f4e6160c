//! Applies the "except" of a list to the members before it.

use super::member::{ListMember, is_file};
use super::tokens::{self, Token};
use super::{LockTarget, vocabulary as words};

/// The number of preceding list members to which an exception can apply.
const MAX_EXCEPTION_DISTANCE: usize = 8;

/// Words that refer to what the file lists as allowed: "everything except the files listed above".
const LIST_REFERENCES: &[&str] = &[
    "list", "listed", "above", "below", "scope", "these", "those",
];

/// Applies `exception`, which was parsed from `segment`, to the last of `members`, and to the
/// preceding ones that it may overlap.
pub(super) fn add_exception(
    members: &mut [ListMember],
    exception: Option<ListMember>,
    segment: &[Token],
) {
    let Some((last, preceding)) = members.split_last_mut() else {
        return;
    };
    let is_everything = last.is_everything();
    let is_single_file = matches!(&last.target, Some(LockTarget::Path(path)) if is_file(path) && !path.contains('*'));
    let is_phrase_with = |predicate: fn(&str) -> bool| {
        !tokens::has_path(segment) && tokens::has_word(segment, predicate)
    };
    let exception = exception.filter(|member| !member.is_everything());
    match exception.and_then(|member| member.target) {
        _ if is_everything && is_phrase_with(|word| LIST_REFERENCES.contains(&word)) => {
            last.is_catch_all = true
        }
        _ if is_everything && is_phrase_with(words::is_project) => last.target = None,
        _ if is_phrase_with(|word| word == "new") => last.is_existing_only = true,
        Some(LockTarget::Words(_)) if is_single_file => last.is_partial = true,
        Some(exception) => {
            add_to_overlapping(preceding, &exception);
            last.exceptions.push(exception);
        }
        None if is_everything => {
            if last.exceptions.is_empty() {
                last.target = None;
            }
        }
        // Only the user can decide whether a change is the kind that "except to fix typos" means.
        None => last.is_partial = true,
    }
}

/// Adds `exception`, if it is a path with a directory, to the last `members` that it may overlap.
fn add_to_overlapping(members: &mut [ListMember], exception: &LockTarget) {
    if !matches!(exception, LockTarget::Path(path) if path.contains('/')) {
        return;
    }
    for member in members.iter_mut().rev().take(MAX_EXCEPTION_DISTANCE) {
        if let Some(target @ LockTarget::Path(_)) = &member.target
            && may_overlap(target, exception)
        {
            member.exceptions.push(exception.clone());
        }
    }
}

/// Whether `exception` could exclude anything from `target`.
pub(super) fn may_overlap(target: &LockTarget, exception: &LockTarget) -> bool {
    let (LockTarget::Path(target), LockTarget::Path(exception)) = (target, exception) else {
        return true;
    };
    let get_first_component = |path: &str| {
        path.trim_start_matches(['.', '/'])
            .split('/')
            .next()
            .unwrap_or_default()
            .to_lowercase()
    };
    !exception.trim_end_matches('/').contains('/') && !is_file(target)
        || get_first_component(target).contains('*')
        || get_first_component(exception).contains('*')
        || get_first_component(target) == get_first_component(exception)
}
