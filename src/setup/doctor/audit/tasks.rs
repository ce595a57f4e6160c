//! Finds stale tasks, broken links between records, and finished items in a manual queue file.

use std::collections::BTreeSet;

use anyhow::Result;
use pulldown_cmark::{Event, Tag, TagEnd};

use super::{AuditContext, AuditReport, FindingKind, LineIndex};
use crate::memory::notes::Note;
use crate::memory::records::{AccessMode, RecordSet};
use crate::memory::tasks::Task;
use crate::util::time::to_local_date;
use crate::util::{markdown, text};

/// The number of days a task can be active without changes, or overdue, before it is stale.
const STALE_AFTER_DAYS: i64 = 14;

pub(super) fn check_records(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    let tasks = RecordSet::<Task>::load_all(context.project, AccessMode::ReadOnly)?;
    let notes = RecordSet::<Note>::load_all(context.project, AccessMode::ReadOnly)?;
    for problem in tasks.problems.iter().chain(&notes.problems) {
        audit.add_finding(FindingKind::Unreadable, &problem.message, "repair the file");
    }
    let mut check_links = |file: &str, task_links: &[&[String]], note_links: &[&[String]]| {
        let missing_tasks = task_links.iter().copied().flatten();
        let missing_tasks = missing_tasks.filter(|id| tasks.find_index(id).is_none());
        let missing_notes = note_links.iter().copied().flatten();
        let missing_notes = missing_notes.filter(|id| notes.find_index(id).is_none());
        let missing = missing_tasks.map(|id| ("task", id));
        for (noun, id) in missing.chain(missing_notes.map(|id| ("note", id))) {
            let problem = format!("{file} links to the {noun} {id}, which does not exist");
            audit.add_finding(
                FindingKind::DanglingLink,
                problem,
                "correct or remove that id",
            );
        }
    };
    let iter_open_tasks = || tasks.records().iter().filter(|task| !task.is_done());
    for task in iter_open_tasks() {
        check_links(
            &task.path,
            &[&task.depends_on, &task.related],
            &[&task.notes],
        );
    }
    for note in notes.records() {
        check_links(
            &note.path,
            &[&note.tasks],
            &[&note.supersedes, &note.related],
        );
    }
    for task in iter_open_tasks() {
        check_age(task, context, audit);
    }
    Ok(())
}

fn check_age(task: &Task, AuditContext { now, .. }: &AuditContext, audit: &mut AuditReport) {
    let id = &task.id;
    let title = text::truncate_with_ellipsis(&task.title, 60);
    let last_change = task.updated_at.max(task.started_at).or(task.created_at);
    let idle_days = last_change.map_or(0, |timestamp| (*now - timestamp).num_days());
    let today = to_local_date(*now);
    let overdue_days = task.due.map_or(0, |due| (today - due).num_days());
    if task.is_active() && idle_days >= STALE_AFTER_DAYS {
        let status = task.status;
        audit.add_finding(
            FindingKind::StaleTask,
            format!("task {id} ({title}) is {status} and has not changed for {idle_days} days"),
            format!("finish it, or put it back with `vibe-hooks task edit {id} --status todo`"),
        );
    } else if overdue_days >= STALE_AFTER_DAYS {
        audit.add_finding(
            FindingKind::StaleTask,
            format!("task {id} ({title}) was due {overdue_days} days ago"),
            format!("finish it, or move the day with `vibe-hooks task edit {id} --due DATE`"),
        );
    }
}

/// Reports finished items in `queue.md`. It lists pending work, so an agent would repeat them.
pub(super) fn check_queue_file(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    let Some(file) = context.find_file_ignoring_case("queue.md") else {
        return Ok(());
    };
    let text = context.read_file(file)?;
    let lines = LineIndex::from_text(&text);
    let mut finished = BTreeSet::new();
    let mut depth = 0_usize;
    let mut is_code = false;
    for (event, range) in markdown::create_parser(&text).into_offset_iter() {
        let is_done_marker = match event {
            Event::Start(Tag::Item) => {
                depth += 1;
                false
            }
            Event::End(TagEnd::Item) => {
                depth -= 1;
                false
            }
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                is_code = !is_code;
                false
            }
            Event::TaskListMarker(is_checked) => is_checked,
            Event::Start(Tag::Strikethrough) => depth > 0,
            Event::Text(content) if !is_code => {
                let has_done_word = || {
                    content
                        .split(|character: char| !character.is_alphabetic())
                        .any(|word| word == "DONE")
                };
                content.contains(['✓', '✔', '✅', '☑']) || (depth > 0 && has_done_word())
            }
            _ => false,
        };
        if is_done_marker {
            finished.insert(lines.get_line_number(range.start));
        }
    }
    let source_lines: Vec<_> = text.lines().collect();
    for line in finished {
        let item = text::truncate_with_ellipsis(source_lines[line - 1].trim(), 60);
        audit.add_finding(
            FindingKind::FinishedInQueue,
            format!("{file}:{line} is finished but still in the queue: {item}"),
            "delete it there, and say what was done in the log or the task's report",
        );
    }
    Ok(())
}
