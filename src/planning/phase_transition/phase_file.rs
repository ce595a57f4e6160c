//! Rewrites the phase file for the next phase. Its name, scope and done-when list change; the locks
//! and all other text are preserved verbatim, so that a transition never removes a lock.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::phases_file::{NextPhase, join_lines};
use crate::phase::{LockEntry, LockTarget, Phase};
use crate::util::markdown;

const SCOPE_PLACEHOLDER: &str = "[to be decided]";

/// Returns the phase file text `current`, rewritten for `next_phase`.
pub(super) fn rewrite_for_phase(current: &str, next_phase: &NextPhase) -> Result<String> {
    let before = Phase::parse(current)?;
    let mut lines: Vec<_> = current.lines().map(str::to_owned).collect();
    replace_items(&mut lines, &before, &next_phase.done_when);
    let name_index = set_labeled_value(&mut lines, "now", &next_phase.name).unwrap_or_else(|| {
        let old = before.name.as_deref().unwrap_or_default();
        let title = lines
            .iter()
            .position(|line| line.starts_with('#') && line.contains(old));
        match title {
            Some(index) => lines[index] = lines[index].replacen(old, &next_phase.name, 1),
            None => lines.insert(0, format!("## Now: {}", next_phase.name)),
        }
        title.unwrap_or(0)
    });
    let scope = next_phase.scope.as_deref();
    match (
        set_labeled_value(&mut lines, "scope", scope.unwrap_or(SCOPE_PLACEHOLDER)),
        scope,
    ) {
        (Some(index), _) => remove_scope_items(&mut lines, index + 1, &before),
        (None, Some(scope)) => lines.insert(name_index + 1, format!("## Scope: {scope}")),
        (None, None) => {}
    }

    let text = join_lines(lines.iter().map(String::as_str), current);
    let after = Phase::parse(&text)?;
    for entry in &before.entries {
        ensure_lock_preserved(entry, &after)?;
    }
    ensure!(
        after.name.is_some() && after.name != before.name,
        "the phase's name would not change; start the next phase by hand"
    );
    Ok(text)
}

/// Fails if the lock `old` is missing from `after`. An "everything else" lock counts as preserved
/// although its exceptions follow the scope.
fn ensure_lock_preserved(old: &LockEntry, after: &Phase) -> Result<()> {
    let locks_everything_else = old.targets == [LockTarget::Everything];
    let follows_scope = |new: &LockEntry| locks_everything_else && new.text == old.text;
    let is_preserved = |new: &LockEntry| {
        (new.effect, &new.targets) == (old.effect, &old.targets)
            && (new.exceptions == old.exceptions || follows_scope(new))
    };
    let hint = if after.entries.iter().any(follows_scope) {
        "name the paths that the next phase may change with --scope"
    } else {
        "move it out of the scope or the done-when list, under `## Do NOT touch:`"
    };
    ensure!(
        after.entries.iter().any(is_preserved),
        "the lock \"{}\" (line {}) would be lost; {hint}",
        old.text,
        old.line
    );
    Ok(())
}

fn replace_items(lines: &mut Vec<String>, phase: &Phase, items: &[String]) {
    let mut first = None;
    for index in phase.done_when.iter().rev().map(|item| item.line - 1) {
        let Some(line) = lines.get_mut(index) else {
            continue;
        };
        // If the item is on its label's line, the label is preserved.
        let value_start = match find_label_value(line, "done when") {
            None if line.starts_with('#') => line.find(':').map(|colon| colon + 1),
            start => start,
        };
        if let Some(end) = value_start {
            line.truncate(line[..end].trim_end().len());
            first = Some(index + 1);
        } else {
            lines.drain(index..find_item_end(lines, index));
            first = Some(index);
        }
    }
    let new = items.iter().map(|item| format!("- [ ] {item}"));
    let heading = lines
        .iter()
        .position(|line| find_label_value(line, "done when").is_some());
    match first.or(heading.map(|index| index + 1)) {
        Some(index) => {
            lines.splice(index..index, new);
        }
        None if items.is_empty() => {}
        None => lines.extend(
            [String::new(), "## Done when:".to_owned()]
                .into_iter()
                .chain(new),
        ),
    }
}

/// Removes the items of the list at `start` that describe the scope of `old`. Otherwise they would
/// apply to the next phase too, and exempt their paths from a lock on everything else.
fn remove_scope_items(lines: &mut Vec<String>, start: usize, old: &Phase) {
    let scope = markdown::split_lowercase_words(old.scope.as_deref().unwrap_or_default());
    let scope: HashSet<_> = scope.iter().collect();
    let mut retained = Vec::new();
    let mut index = start;
    while let Some(line) = lines.get(index) {
        let (end, is_scope) = match get_item_text(line) {
            Some(text) => {
                let end = find_item_end(lines, index);
                let item_words = markdown::split_lowercase_words(text);
                let is_in_scope = item_words.iter().all(|word| scope.contains(word));
                (end, is_in_scope && !may_contain_lock(&lines[index..end]))
            }
            None if line.trim().is_empty() => (index + 1, false),
            None => break,
        };
        if !is_scope {
            retained.extend_from_slice(&lines[index..end]);
        }
        index = end;
    }
    retained.dedup_by(|a, b| a.trim().is_empty() && b.trim().is_empty());
    lines.splice(start..index, retained);
}

fn may_contain_lock(lines: &[String]) -> bool {
    !Phase::parse(&lines.join("\n")).is_ok_and(|phase| phase.entries.is_empty())
}

/// Returns the text after the bullet or number of a list item.
fn get_item_text(line: &str) -> Option<&str> {
    let (marker, text) = line.trim_start().split_once([' ', '\t'])?;
    let number = marker.strip_suffix(['.', ')']).map(str::parse::<u32>);
    (["-", "*", "+"].contains(&marker) || matches!(number, Some(Ok(_)))).then_some(text)
}

/// Returns the end index of the item at `index`, including the lines indented below it.
fn find_item_end(lines: &[String], index: usize) -> usize {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let below = lines.iter().enumerate().skip(index + 1);
    let non_blank = below.filter(|(_, line)| !line.trim().is_empty());
    let nested = non_blank.take_while(|(_, line)| indent(line) > indent(&lines[index]));
    nested.last().map_or(index, |(last, _)| last) + 1
}

/// Sets the value of the line labeled `label`, and returns the value's line index. Under a heading
/// without an inline value, the first paragraph is the value.
fn set_labeled_value(lines: &mut Vec<String>, label: &str, value: &str) -> Option<usize> {
    let (index, start) = lines
        .iter()
        .enumerate()
        .find_map(|(index, line)| Some((index, find_label_value(line, label)?)))?;
    if lines[index][start..].trim().is_empty() && lines[index].starts_with('#') {
        let blank_count = lines[index + 1..]
            .iter()
            .take_while(|line| line.trim().is_empty())
            .count();
        let first = index + 1 + blank_count;
        let is_text = |line: &&String| !line.trim().is_empty() && !line.starts_with('#');
        let length = lines[first..].iter().take_while(is_text).count();
        lines.splice(first..first + length, [value.to_owned()]);
        return Some(first);
    }
    lines[index] = format!("{} {value}", lines[index][..start].trim_end());
    Some(index)
}

/// Returns the offset of the value, if `line` has `label` as a heading or before a colon.
fn find_label_value(line: &str, label: &str) -> Option<usize> {
    let words = line.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (prefix, rest) = words.split_at_checked(label.len())?;
    if !prefix.eq_ignore_ascii_case(label) {
        return None;
    }
    let value = rest.trim_start_matches(['*', '_', ' ', ':']);
    let has_colon = rest[..rest.len() - value.len()].contains(':');
    (has_colon || (value.is_empty() && line.starts_with('#'))).then(|| line.len() - value.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewrites_only_name_scope_and_items() {
        let next_phase = NextPhase {
            name: "PHASE_MVP03".to_owned(),
            scope: Some("pricing".to_owned()),
            done_when: vec!["plans".to_owned()],
        };
        for (before, after) in [
            (
                "## Now: PHASE_MVP02\r\n## Scope: [auth]\r\n## Done when:\r\n- [x] a\r\n  more\r\n- [x] b\r\n## Do NOT touch: billing\r\n",
                "## Now: PHASE_MVP03\r\n## Scope: pricing\r\n## Done when:\r\n- [ ] plans\r\n## Do NOT touch: billing\r\n",
            ),
            (
                "# PHASE_MVP02\n\n## Scope\n\n- auth\n- users\n\n## Do not touch\n- `db/`\n",
                "# PHASE_MVP03\n\n## Scope\n\npricing\n\n## Do not touch\n- `db/`\n\n## Done when:\n- [ ] plans\n",
            ),
            (
                "## Now: P2\n## Scope: auth\n- `billing/`\n  and more\n- Never edit `gen/`.\n## Done when\n- [x] a\n\n  more\n\n## Do NOT touch: `db/`\n",
                "## Now: PHASE_MVP03\n## Scope: pricing\n- Never edit `gen/`.\n## Done when\n- [ ] plans\n\n## Do NOT touch: `db/`\n",
            ),
            (
                "**Now:** P2\n\n**Scope:**\n1. auth\n\n2. users\n\n**Done when:**\n- [x] auth\n",
                "**Now:** PHASE_MVP03\n\n**Scope:** pricing\n\n**Done when:**\n- [ ] plans\n",
            ),
            (
                "## Now: P2\n## Scope: a\n## Done when: [x] login works\n",
                "## Now: PHASE_MVP03\n## Scope: pricing\n## Done when:\n- [ ] plans\n",
            ),
            (
                "## Now\nP2\n## Done when\n- [x] a\n",
                "## Now\nPHASE_MVP03\n## Scope: pricing\n## Done when\n- [ ] plans\n",
            ),
            (
                "- Now: P2\n- Scope: auth\n- Owner: Ann\n\n## Done when\n- [x] a\n",
                "- Now: PHASE_MVP03\n- Scope: pricing\n- Owner: Ann\n\n## Done when\n- [ ] plans\n",
            ),
        ] {
            assert_eq!(rewrite_for_phase(before, &next_phase).unwrap(), after);
        }
    }
}
