//! PHASES.md: a user-written `## NAME <marker>` section for each phase. This module changes the
//! markers, appends to a finished phase's section, and preserves the rest.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Tag, TagEnd};

use super::PhaseReadiness;
use crate::memory::tasks;
use crate::phase::PhaseHeading;
use crate::util::time::NaiveDate;
use crate::util::{markdown, text};

const DONE_MARKER: &str = "✅ DONE";
const IN_PROGRESS_MARKER: &str = "🚧 IN PROGRESS";

/// A phase that is about to start, with its scope and goals from the plan.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct NextPhase {
    pub name: String,
    pub scope: Option<String>,
    pub done_when: Vec<String>,
}

pub(super) struct FinishedPhase<'a> {
    pub name: &'a str,
    pub day: NaiveDate,
    pub cost: Option<String>,
    pub readiness: &'a PhaseReadiness,
}

/// A heading with the content up to the next heading.
struct PlanSection<'a> {
    level: HeadingLevel,
    heading: PhaseHeading<'a>,
    /// The byte range of the heading's text.
    heading_range: Range<usize>,
    end: usize,
    /// The first line of the first quotation.
    summary: Option<&'a str>,
    /// The source text of each top-level list item, without nested lists.
    items: Vec<&'a str>,
}

/// Returns the phase `name`, with its `> summary` as scope and its open items as done-when list.
pub(super) fn read_planned_phase(plan: &str, name: &str) -> NextPhase {
    let mut next_phase = NextPhase {
        name: name.to_owned(),
        ..NextPhase::default()
    };
    let sections = parse_sections(plan);
    let mut rest = sections
        .iter()
        .skip_while(|section| !section.is_phase(name));
    let Some(phase_section) = rest.next() else {
        return next_phase;
    };
    next_phase.scope = phase_section.summary.map(str::to_owned);
    next_phase
        .done_when
        .extend(phase_section.list_open_items(true));
    // A subheading with a marker is a separate phase, and plain bullets under `Notes` are not
    // goals.
    for subsection in rest.take_while(|section| {
        section.level > phase_section.level && section.heading.status_marker.is_none()
    }) {
        let lists_goals =
            markdown::split_lowercase_words(subsection.heading.title) == ["done", "when"];
        next_phase
            .done_when
            .extend(subsection.list_open_items(lists_goals));
    }
    next_phase
}

/// Returns the first pending phase or, if there is none, `finished` with its number incremented to
/// the first phase that is not done.
pub(super) fn find_next_phase(plan: &str, finished: &str) -> Option<NextPhase> {
    let sections = parse_sections(plan);
    let is_pending =
        |section: &&PlanSection| section.heading.is_pending() && !section.is_phase(finished);
    let increment_name = || {
        let stem = finished.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &finished[stem.len()..];
        let later = digits.parse::<u32>().ok()?.checked_add(1)?..=u32::MAX;
        let mut names = later.map(|number| format!("{stem}{number:0width$}", width = digits.len()));
        names.find(|name| {
            !sections
                .iter()
                .any(|section| section.heading.is_done() && section.is_phase(name))
        })
    };
    let name = sections
        .iter()
        .find(is_pending)
        .map(|section| text::to_single_line(section.heading.get_name()));
    Some(read_planned_phase(plan, &name.or_else(increment_name)?))
}

/// Returns `plan` with `finished` recorded as done and `next_phase` marked as in progress.
pub(super) fn record_transition(
    plan: &str,
    finished: &FinishedPhase,
    next_phase: &NextPhase,
) -> String {
    let mut text = match plan.trim_end() {
        "" => "# Phases\n".to_owned(),
        content => content.replace("\r\n", "\n") + "\n",
    };
    let scope = finished.readiness.progress.scope.as_deref();
    let end = set_marker(
        &mut text,
        finished.name,
        scope,
        &format!("{DONE_MARKER} ({})", finished.day),
    );
    let record = finished.format_summary().join("\n");
    let (above, below) = text.split_at(end);
    text = format!("{}\n\n{}\n\n{below}", above.trim_end(), record.trim_end());
    set_marker(
        &mut text,
        &next_phase.name,
        next_phase.scope.as_deref(),
        IN_PROGRESS_MARKER,
    );
    join_lines(text.lines(), plan)
}

/// Joins `lines` with the line ending that `original` uses.
pub(super) fn join_lines<'a>(lines: impl Iterator<Item = &'a str>, original: &str) -> String {
    let ending = if original.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let text: String = lines.flat_map(|line| [line, ending]).collect();
    format!("{}{ending}", text.trim_end())
}

/// Sets `marker` on the phase `name`, adding a section if there is none. Returns the section's end
/// offset.
fn set_marker(plan: &mut String, name: &str, scope: Option<&str>, marker: &str) -> usize {
    let Some(section) = parse_sections(plan)
        .into_iter()
        .find(|section| section.is_phase(name))
    else {
        let summary = scope.map(|text| format!("> {text}\n")).unwrap_or_default();
        *plan = format!("{}\n\n## {name} {marker}\n{summary}", plan.trim_end());
        return plan.len();
    };
    let new_heading = section.heading.format_with_marker(marker);
    let heading_range = section.heading_range;
    let end = section.end - heading_range.len() + new_heading.len();
    plan.replace_range(heading_range, &new_heading);
    end
}

impl FinishedPhase<'_> {
    fn format_summary(&self) -> Vec<String> {
        let progress = &self.readiness.progress;
        let tasks = text::format_count(progress.done_task_count, "task");
        let cost = self.cost.as_deref().unwrap_or("unknown");
        let mut lines = vec![
            format!("Finished on {}: {tasks} done, cost {cost}.", self.day),
            String::new(),
        ];
        let met = progress.done_when.iter().filter(|goal| goal.is_done);
        lines.extend(met.map(|goal| format!("- [x] {}", goal.item.text)));
        lines.extend(
            self.readiness
                .issues
                .iter()
                .map(|issue| format!("- Left open: {issue}")),
        );
        lines
    }
}

impl PlanSection<'_> {
    /// Returns whether this is the section of the phase `name`. A `#` heading without a marker is
    /// the document's title.
    fn is_phase(&self, name: &str) -> bool {
        let names = self.heading.list_names();
        (self.level > HeadingLevel::H1 || self.heading.status_marker.is_some())
            && names
                .iter()
                .any(|candidate| tasks::is_same_phase(candidate, name))
    }

    /// Returns the unchecked items and, if `include_plain`, those without a checkbox, each as one
    /// line.
    fn list_open_items(&self, include_plain: bool) -> impl Iterator<Item = String> {
        self.items.iter().filter_map(move |item| {
            let lines = item
                .lines()
                .map(str::trim)
                .take_while(|line| !line.is_empty());
            let item = lines.collect::<Vec<_>>().join(" ");
            let (_bullet, item) = item.split_once([' ', '\t'])?;
            match markdown::parse_checkbox(item.trim_start()) {
                Some((is_checked, rest)) => (!is_checked).then(|| rest.trim().to_owned()),
                None => include_plain.then(|| item.trim().to_owned()),
            }
        })
    }
}

fn parse_sections(plan: &str) -> Vec<PlanSection<'_>> {
    let mut sections: Vec<PlanSection> = Vec::new();
    let mut depth = 0;
    let mut item = 0..0;
    let mut events = markdown::create_parser(plan).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let tag = match event {
            Event::Start(tag) => tag,
            Event::End(_) => {
                depth -= 1;
                continue;
            }
            _ => continue,
        };
        match (tag, depth, sections.last_mut()) {
            (Tag::Heading { level, .. }, 0, previous) => {
                if let Some(previous) = previous {
                    previous.end = range.start;
                }
                let is_inside = |(event, _): &_| !matches!(event, Event::End(TagEnd::Heading(_)));
                let spans = events.by_ref().take_while(is_inside).map(|(_, span)| span);
                let combined_span = spans.reduce(|a, b| a.start..a.end.max(b.end));
                let heading_range = combined_span.unwrap_or_default();
                sections.push(PlanSection {
                    level,
                    heading: PhaseHeading::parse(&plan[heading_range.clone()]),
                    heading_range,
                    end: plan.len(),
                    summary: None,
                    items: Vec::new(),
                });
                continue;
            }
            (Tag::BlockQuote(_), 0, Some(section)) => {
                let line = plan[range].lines().next().unwrap_or_default();
                section
                    .summary
                    .get_or_insert(line.trim_start_matches(['>', ' ']).trim());
            }
            (Tag::Item, 1, Some(section)) => {
                item = range;
                section.items.push(&plan[item.clone()]);
            }
            (Tag::List(_) | Tag::CodeBlock(_), 2, Some(section)) if item.contains(&range.start) => {
                item.end = range.start;
                section.items.pop();
                section.items.push(&plan[item.clone()]);
            }
            _ => {}
        }
        depth += 1;
    }
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_first_pending_phase_or_next_number() {
        for (plan, finished, next) in [
            ("", "PHASE_MVP09", Some("PHASE_MVP10")),
            ("", "Phase 3", Some("Phase 4")),
            ("", "Launch", None),
            (
                "## PHASE_MVP01 🚧 IN PROGRESS\r\n## PHASE_PMF01 ⏳ PENDING\r\n",
                "PHASE_MVP01",
                Some("PHASE_PMF01"),
            ),
            (
                "## ⏳ PHASE_PMF01: pricing",
                "PHASE_MVP01",
                Some("PHASE_PMF01"),
            ),
            ("## P0 Spending report ✅ DONE", "P1", Some("P2")),
            ("## P2 ✅ DONE\n## P3 ✅ DONE", "P1", Some("P4")),
            ("### Public beta (pending)", "Alpha", Some("Public beta")),
            ("```\n## PHASE_X9 ⏳ PENDING\n```", "MVP1", Some("MVP2")),
        ] {
            assert_eq!(
                find_next_phase(plan, finished)
                    .map(|phase| phase.name)
                    .as_deref(),
                next,
                "{plan}"
            );
        }
    }

    #[test]
    fn reads_scope_and_open_items_of_planned_phase() {
        let next_phase = read_planned_phase(
            "## PHASE_PMF01 ⏳ PENDING\n> pricing\n- [ ] a\n- [x] b\n- [✓] e\n* c\n  - d\n",
            "pmf01",
        );
        assert_eq!(next_phase.scope.as_deref(), Some("pricing"));
        assert_eq!(next_phase.done_when, ["a", "c"]);
    }

    #[test]
    fn includes_items_under_subheadings() {
        let plan = "## P2 ⏳\n#42 first\n### Done when:\n1. a\n   b\n### Notes\n- c\n- [ ] d\n\
            ### P2b ⏳\n- [ ] e\n## P3\n- [ ] f\n";
        assert_eq!(read_planned_phase(plan, "P2").done_when, ["a b", "d"]);
    }
}
