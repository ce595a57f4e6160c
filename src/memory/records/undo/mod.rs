//! The undo history of one work tree: one numbered file per step, containing each file's bytes
//! before and after. An undo replaces the step that it reverses with a new step, so it discards no
//! content.

mod journal;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::project::Project;
use crate::util::text;
use crate::util::time::{DateTime, Utc};

pub(super) use journal::{FileChange, JournalEntry, UndoJournal, read_content};

/// A description includes at most this many characters of a title.
const MAX_TITLE_CHARS: usize = 60;
/// The start of an undo's description.
const UNDO_PREFIX: &str = "undo ";

/// One change that can be undone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct UndoStep {
    pub number: u64,
    pub time: DateTime<Utc>,
    pub description: String,
    pub files: Vec<String>,
    /// For an undo, the number of the step that it reversed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverses: Option<u64>,
    /// In the result of [`undo_step`], the number of the new step that reversed this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reversed_by: Option<u64>,
}

/// Returns the description of a step that changes one record: `add task k3x9q2m "Fix login"`.
pub(crate) fn describe_step(verb: &str, noun: &str, id: &str, title: &str) -> String {
    let title = text::truncate_with_ellipsis(title, MAX_TITLE_CHARS);
    format!("{verb} {noun} {id} \"{title}\"")
}

/// Returns the steps that can be undone, newest first.
pub fn list_undo_steps(project: &Project) -> Result<Vec<UndoStep>> {
    let journal = UndoJournal::new(project);
    let mut steps = Vec::new();
    for (number, _) in journal.list_steps()? {
        steps.extend(
            journal
                .read_step(number)?
                .map(|entry| entry.to_step(number)),
        );
    }
    Ok(steps)
}

/// Returns the step that [`undo_step`] reverses by default: the newest that is not itself an undo.
pub(crate) fn find_latest_change(project: &Project) -> Result<Option<UndoStep>> {
    let latest = UndoJournal::new(project).find_latest_change()?;
    Ok(latest.map(|(number, entry)| entry.to_step(number)))
}

/// Reverses step `number`, or the latest change if it is `None`, and records that as a new step.
/// Fails if a file has changed since, or if `authorize` fails. Front ends call
/// [`crate::memory::tasks::TaskStore::undo_step`], which also restores task assignments.
pub(crate) fn undo_step(
    project: &Project,
    number: Option<u64>,
    authorize: impl FnOnce(&UndoStep) -> Result<()>,
) -> Result<UndoStep> {
    let (journal, _lock) = UndoJournal::open_locked(project)?;
    let (number, mut entry) = match number {
        Some(number) => {
            let entry = journal.read_step(number)?.with_context(|| {
                format!("there is no step {number}; see `vibe-hooks undo --history`")
            })?;
            (number, entry)
        }
        None => journal
            .find_latest_change()?
            .context("there is nothing to undo")?,
    };
    let step = entry.to_step(number);
    authorize(&step)?;
    let mut changed = Vec::new();
    for file in &mut entry.files {
        std::mem::swap(&mut file.before, &mut file.after);
        if read_content(&project.root().join(&file.path))? != file.before {
            changed.push(file.path.as_str());
        }
    }
    ensure!(
        changed.is_empty(),
        "cannot undo step {number} ({}): {} changed since; nothing was undone. \
         `vibe-hooks undo --history` lists the other steps",
        step.description,
        text::format_list(&changed, 5)
    );
    entry.time = Utc::now();
    if step.reverses.is_some() {
        entry.description = step.description.trim_prefix(UNDO_PREFIX).to_owned();
        entry.reverses = None;
    } else {
        entry.description.insert_str(0, UNDO_PREFIX);
        entry.reverses = Some(number);
    }
    let reversed_by = Some(journal.apply_entry(&entry, Some(number))?);
    Ok(UndoStep {
        reversed_by,
        ..step
    })
}

impl JournalEntry {
    fn to_step(&self, number: u64) -> UndoStep {
        UndoStep {
            number,
            time: self.time,
            description: self.description.clone(),
            files: self.files.iter().map(|file| file.path.clone()).collect(),
            reverses: self.reverses,
            reversed_by: None,
        }
    }
}
