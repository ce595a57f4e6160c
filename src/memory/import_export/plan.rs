//! Reads a plan: a list of new tasks and notes that a user or an agent wrote. Every error is
//! reported.

use anyhow::{Result, ensure};

use super::blocked_status;
use super::item::{ImportItem, ItemOrigin};
use super::portable::PortableRecord;
use super::source::{ImportSource, SourceEntry, SourceFile};
use crate::memory::records::MAX_TITLE_LENGTH;
use crate::memory::tasks::Task;

pub(super) fn read_file(file: &SourceFile, source: &mut ImportSource) -> Result<()> {
    let tasks = source.collect_entries(file, "tasks")?;
    let notes = source.collect_entries(file, "notes")?;
    ensure!(
        tasks.len() + notes.len() + source.errors.len() > 0,
        "the plan lists no tasks; write `tasks:` and under it `- title: ...` for each"
    );
    let allowed_keys = [
        "tasks",
        "notes",
        "version",
        "project",
        "project_name",
        "mode",
    ];
    for (key, _, lines) in file
        .iter_entries()
        .filter(|entry| !allowed_keys.contains(&&*entry.0))
    {
        let location = file.create_location("at the top".to_owned(), lines);
        let message = format!("`{key}` is neither `tasks` nor `notes`; is it indented enough?");
        source.errors.push(location.create_diagnostic("", message));
    }
    for entry in tasks {
        let mut mapping = entry.mapping.clone();
        let is_blocked = blocked_status::clear_blocked_status(&mut mapping);
        let mapping = &mapping;
        let mut task: ImportItem<Task> = source.read_planned_item(SourceEntry { mapping, ..entry });
        if is_blocked {
            blocked_status::add_unblock_event(&mut task);
        }
        source.tasks.push(task);
    }
    for entry in notes {
        let note = source.read_planned_item(entry);
        source.notes.push(note);
    }
    Ok(())
}

impl ImportSource {
    fn read_planned_item<T: PortableRecord>(&mut self, entry: SourceEntry) -> ImportItem<T> {
        let (mut item, unused) = ImportItem::<T>::from_mapping(
            entry.mapping,
            entry.lines,
            ItemOrigin::Plan,
            entry.location,
        );
        let location = &item.location;
        let title = item.fields.title();
        let has_bad_title = unused
            .iter()
            .any(|entry| T::resolve_key(&entry.key) == "title");
        if title.is_empty() && !has_bad_title {
            let message = format!("the {} has no `title`", T::NOUN);
            self.errors.push(location.create_diagnostic("", message));
        } else if title.chars().count() > MAX_TITLE_LENGTH {
            let message = format!("the title is longer than {MAX_TITLE_LENGTH} characters");
            self.errors
                .push(location.create_diagnostic("title", message));
        }
        self.errors
            .extend(unused.iter().map(|entry| match &entry.error {
                Some(error) => location.create_diagnostic(&entry.key, error),
                None => location.create_diagnostic(
                    &entry.key,
                    format!("a {} has no field `{}`", T::NOUN, entry.key),
                ),
            }));
        item.fields.normalize_lists();
        if let Some(id) = item.old_id.clone() {
            item.fields.add_alias(id);
        }
        item
    }
}
