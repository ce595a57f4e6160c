//! Backlinks. Tasks and notes store their outgoing links. The incoming links of a task, note,
//! phase, review or session are computed here and never stored.

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::memory::notes::Note;
use crate::memory::records::{AccessMode, RecordKind, RecordSet};
use crate::memory::tasks::{self, Task, TaskDetail, TaskId, TaskStore};
use crate::project::Project;

/// The target of a link. Tasks and notes are identified by their full id, and a review by its
/// commit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LinkTarget<'a> {
    Task(&'a TaskId),
    Note(&'a str),
    Phase(&'a str),
    Review(&'a str),
    Session(&'a str),
}

/// The kind of a [`LinkTarget`].
#[derive(Clone, Copy)]
enum TargetKind {
    Task,
    Note,
    Phase,
    Review,
    Session,
}

/// A task or note at one end of a link.
#[derive(Clone, Copy)]
struct LinkEndpoint<'a> {
    kind: &'static str,
    id: &'a str,
    title: &'a str,
}

/// The references under one front matter key of `source`.
struct LinkList<'a> {
    source: LinkEndpoint<'a>,
    key: &'static str,
    references: &'a [String],
}

/// A task or note that links to the target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Backlink {
    pub kind: &'static str,
    pub id: String,
    pub title: String,
    /// The front matter key that contains the link.
    #[serde(rename = "through")]
    pub key: &'static str,
}

/// A result with the backlinks of its subject.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct WithBacklinks<T> {
    #[serde(flatten)]
    pub subject: T,
    pub linked_from: Vec<Backlink>,
}

/// Both directions of every link between tasks and notes, by the kind and id of each end.
#[derive(Debug, Default)]
pub(crate) struct LinkIndex(FxHashMap<(&'static str, String), RecordLinks>);

/// The outgoing and incoming links of one task or note.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct RecordLinks {
    pub links: Vec<Backlink>,
    pub linked_from: Vec<Backlink>,
}

impl LinkIndex {
    /// Builds the index. `tasks` must include the archive.
    pub(crate) fn load(project: &Project, tasks: &RecordSet<Task>) -> Result<Self> {
        let notes = RecordSet::<Note>::load_unarchived(project, AccessMode::ReadWrite)?;
        let mut index = Self::default();
        for list in iter_link_lists(tasks, &notes, TargetKind::Task) {
            index.insert_links(&list, |reference| {
                let task = &tasks.records()[tasks.find_index(reference)?];
                Some(LinkEndpoint::from_task(task))
            });
        }
        for list in iter_link_lists(tasks, &notes, TargetKind::Note) {
            index.insert_links(&list, |reference| {
                let note = &notes.records()[notes.find_index(reference)?];
                Some(LinkEndpoint::from_note(note))
            });
        }
        Ok(index)
    }

    pub(crate) fn get_links<T: RecordKind>(&self, record: &T) -> RecordLinks {
        let links = self.0.get(&(T::NOUN, record.id().to_owned()));
        links.cloned().unwrap_or_default()
    }

    /// Adds both directions of each link in `list` whose target `resolve` finds.
    fn insert_links<'a>(
        &mut self,
        list: &LinkList,
        resolve: impl Fn(&String) -> Option<LinkEndpoint<'a>>,
    ) {
        for target in list.references.iter().filter_map(resolve) {
            let outgoing = target.to_backlink(list.key);
            self.get_links_mut(list.source).links.push(outgoing);
            let incoming = list.source.to_backlink(list.key);
            self.get_links_mut(target).linked_from.push(incoming);
        }
    }

    fn get_links_mut(&mut self, endpoint: LinkEndpoint) -> &mut RecordLinks {
        let key = (endpoint.kind, endpoint.id.to_owned());
        self.0.entry(key).or_default()
    }
}

impl LinkTarget<'_> {
    fn get_kind(self) -> TargetKind {
        match self {
            Self::Task(_) => TargetKind::Task,
            Self::Note(_) => TargetKind::Note,
            Self::Phase(_) => TargetKind::Phase,
            Self::Review(_) => TargetKind::Review,
            Self::Session(_) => TargetKind::Session,
        }
    }
}

impl<'a> LinkEndpoint<'a> {
    fn from_task(task: &'a Task) -> Self {
        Self {
            kind: Task::NOUN,
            id: &task.id,
            title: &task.title,
        }
    }

    fn from_note(note: &'a Note) -> Self {
        Self {
            kind: Note::NOUN,
            id: &note.id,
            title: &note.title,
        }
    }

    fn to_backlink(self, key: &'static str) -> Backlink {
        Backlink {
            kind: self.kind,
            id: self.id.to_owned(),
            title: self.title.to_owned(),
            key,
        }
    }
}

/// Returns the task `reference` with its backlinks.
pub(crate) fn get_task_with_backlinks(
    project: &Project,
    tasks: &TaskStore,
    reference: &str,
) -> Result<WithBacklinks<TaskDetail>> {
    let record_set = tasks.load_all()?;
    let subject = tasks.get_detail_in(&record_set, reference)?;
    let linked_from = find_backlinks_in(
        project,
        &record_set,
        LinkTarget::Task(&subject.view.task.id),
    )?;
    Ok(WithBacklinks {
        subject,
        linked_from,
    })
}

pub(crate) fn find_backlinks(project: &Project, target: LinkTarget) -> Result<Vec<Backlink>> {
    find_backlinks_in(
        project,
        &RecordSet::load_all(project, AccessMode::ReadWrite)?,
        target,
    )
}

fn find_backlinks_in(
    project: &Project,
    tasks: &RecordSet<Task>,
    target: LinkTarget,
) -> Result<Vec<Backlink>> {
    let notes = RecordSet::<Note>::load_unarchived(project, AccessMode::ReadWrite)?;
    let is_target = |reference: &String| match target {
        LinkTarget::Task(id) => resolves_to_id(tasks, reference, id),
        LinkTarget::Note(id) => resolves_to_id(&notes, reference, id),
        LinkTarget::Phase(name) => tasks::is_same_phase(reference, name),
        LinkTarget::Review(id) | LinkTarget::Session(id) => id.starts_with(reference),
    };
    let backlinks = iter_link_lists(tasks, &notes, target.get_kind())
        .filter(|list| list.references.iter().any(is_target))
        .map(|list| list.source.to_backlink(list.key));
    Ok(backlinks.collect())
}

/// Returns every list of links to targets of `kind`, those of tasks first.
fn iter_link_lists<'a>(
    tasks: &'a RecordSet<Task>,
    notes: &'a RecordSet<Note>,
    kind: TargetKind,
) -> impl Iterator<Item = LinkList<'a>> {
    let task_links = tasks
        .records()
        .iter()
        .map(move |task| (LinkEndpoint::from_task(task), list_task_links(task, kind)));
    let note_links = notes
        .records()
        .iter()
        .map(move |note| (LinkEndpoint::from_note(note), list_note_links(note, kind)));
    task_links.chain(note_links).flat_map(|(source, lists)| {
        lists.into_iter().map(move |(key, references)| LinkList {
            source,
            key,
            references,
        })
    })
}

/// Returns the links of `task` to targets of `kind`, by key.
fn list_task_links(task: &Task, kind: TargetKind) -> Vec<(&'static str, &[String])> {
    match kind {
        TargetKind::Task => vec![("depends_on", &task.depends_on), ("related", &task.related)],
        TargetKind::Note => vec![("notes", &task.notes)],
        TargetKind::Phase => vec![
            ("phase", task.phase.as_slice()),
            ("waits_for_phase", task.waits_for_phase.as_slice()),
        ],
        TargetKind::Review => vec![("reviews", &task.reviews)],
        TargetKind::Session => vec![("sessions", &task.sessions)],
    }
}

fn list_note_links(note: &Note, kind: TargetKind) -> Vec<(&'static str, &[String])> {
    match kind {
        TargetKind::Task => vec![("tasks", &note.tasks)],
        TargetKind::Note => vec![("supersedes", &note.supersedes), ("related", &note.related)],
        TargetKind::Phase => vec![("phase", note.phase.as_slice())],
        TargetKind::Review => vec![("reviews", &note.reviews)],
        TargetKind::Session => vec![("sessions", &note.sessions)],
    }
}

fn resolves_to_id<T: RecordKind>(record_set: &RecordSet<T>, reference: &str, id: &str) -> bool {
    record_set
        .find_index(reference)
        .is_some_and(|index| record_set.records()[index].id() == id)
}
