//! Parses a phase file with an unresolved merge conflict. Until it is resolved, the locks and
//! done-when items of both sides apply.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::{LockEntry, LockTarget, Phase};

#[derive(Clone, Copy, PartialEq, Eq)]
enum ConflictRegion {
    Common,
    Ours,
    /// The common ancestor's lines, as `diff3` shows them.
    Base,
    Theirs,
}

/// Parses each side separately with `parse`, because a heading on one side would capture the list
/// of the other. `conflict_line` is the line on which the first conflict starts.
pub(super) fn parse_conflicted(
    text: &str,
    conflict_line: usize,
    parse: fn(&str) -> Result<Phase>,
) -> Result<Phase> {
    let parse_side = |region| {
        let (line_numbers, lines): (Vec<_>, Vec<_>) = select_side(text, region).unzip();
        let mut phase = parse(&lines.join("\n"))?;
        let entries = phase.entries.iter_mut().map(|entry| &mut entry.line);
        for line in entries.chain(phase.done_when.iter_mut().map(|item| &mut item.line)) {
            *line = line_numbers
                .get(line.saturating_sub(1))
                .map_or(conflict_line, |number| *number);
        }
        anyhow::Ok(phase)
    };
    let mut merged = parse_side(ConflictRegion::Ours)?;
    let mut theirs = parse_side(ConflictRegion::Theirs)?;
    // If both branches add to an `Only touch` list, both additions are allowed.
    let is_allowlist = |entry: &LockEntry| {
        entry.targets == [LockTarget::Everything] && !entry.exceptions.is_empty()
    };
    if let Some(ours) = merged.entries.iter_mut().find(|entry| is_allowlist(entry))
        && let Some(index) = theirs
            .entries
            .iter()
            .position(|entry| is_allowlist(entry) && entry.effect == ours.effect)
    {
        ours.exceptions
            .extend(theirs.entries.remove(index).exceptions);
    }
    let mut visited = FxHashSet::default();
    merged.entries.extend(theirs.entries);
    merged.entries.retain(|entry| visited.insert(entry.clone()));
    merged.entries.sort_by_key(|entry| entry.line);
    merged.done_when.extend(theirs.done_when);
    merged.done_when.sort_by_key(|item| item.line);
    merged.done_when.dedup();
    Ok(Phase {
        name: merged.name.or(theirs.name),
        scope: merged.scope.or(theirs.scope),
        conflict_line: Some(conflict_line),
        ..merged
    })
}

/// Returns the numbered lines of `text` with every conflict resolved to `selected_side`.
fn select_side(text: &str, selected_side: ConflictRegion) -> impl Iterator<Item = (usize, &str)> {
    let mut region = ConflictRegion::Common;
    (1..).zip(text.lines()).filter(move |(_, line)| {
        region = match (region, line.split(' ').next().unwrap_or_default()) {
            (ConflictRegion::Common, "<<<<<<<") => ConflictRegion::Ours,
            (ConflictRegion::Ours, "|||||||") => ConflictRegion::Base,
            (ConflictRegion::Ours | ConflictRegion::Base, "=======") => ConflictRegion::Theirs,
            (ConflictRegion::Ours | ConflictRegion::Base | ConflictRegion::Theirs, ">>>>>>>") => {
                ConflictRegion::Common
            }
            _ => return region == ConflictRegion::Common || region == selected_side,
        };
        false
    })
}
