//! Updates the index. Each source lists its origins (a file, a commit, a session) with a
//! fingerprint, and only the origins whose fingerprint has changed are read.

use anyhow::Result;

use super::index::{SearchIndex, SourceWriter};
use super::{HitKind, Passage, documents};
use crate::memory::notes::{Note, REVISIT_SECTION, WHY_SECTION};
use crate::memory::records::{self, AccessMode, RecordDocument, RecordSet};
use crate::memory::tasks::Task;
use crate::project::Project;
use crate::redact::Redactor;
use crate::sessions::transcripts::{ConversationEntry, EntryKind, SessionStore};

/// The key of the origin whose fingerprint is the last indexed commit.
const TIP_KEY: &str = "tip";

type SourceIndexer = fn(&SourceWriter, &Project, &mut Vec<String>) -> Result<()>;

const SOURCES: [(&str, &[HitKind], SourceIndexer); 5] = [
    ("tasks", &[HitKind::Task, HitKind::Archive], index_tasks),
    ("notes", &[HitKind::Note], index_notes),
    ("documents", &[HitKind::Doc], documents::index_documents),
    ("commits", &[HitKind::Commit], index_commits),
    ("sessions", &[HitKind::Session], index_sessions),
];

/// Refreshes the sources of `kinds`, or all if it is empty. Returns a warning for each unreadable
/// origin.
pub(super) fn refresh_index(
    index: &mut SearchIndex,
    project: &Project,
    kinds: &[HitKind],
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for (name, source_kinds, indexer) in SOURCES {
        if kinds.is_empty() || source_kinds.iter().any(|kind| kinds.contains(kind)) {
            index.update_source(name, |writer| indexer(writer, project, &mut warnings))?;
        }
    }
    Ok(warnings)
}

fn index_tasks(writer: &SourceWriter, project: &Project, warnings: &mut Vec<String>) -> Result<()> {
    index_records(writer, project, warnings, build_task_passage)
}

fn build_task_passage(document: &RecordDocument<Task>) -> Passage {
    let task = &document.record;
    let kind = if task.archived {
        HitKind::Archive
    } else {
        HitKind::Task
    };
    let labels = [
        &task.tags,
        &task.files,
        task.category.as_slice(),
        task.phase.as_slice(),
        &task.waits_for,
    ];
    let mut body = document.body.as_str().to_owned();
    for item in &task.review_items {
        body += &format!("\n{}", item.text);
    }
    build_passage(kind, &task.fields, &task.title, labels.concat(), body)
}

fn index_notes(writer: &SourceWriter, project: &Project, warnings: &mut Vec<String>) -> Result<()> {
    index_records(writer, project, warnings, build_note_passage)
}

fn build_note_passage(document: &RecordDocument<Note>) -> Passage {
    let note = &document.record;
    let body = &document.body;
    let note_labels = [
        note.kind.to_string(),
        body.get_section(WHY_SECTION).to_owned(),
    ];
    let labels = [&note_labels[..], &note.tags, &note.files].concat();
    let parts = [
        body.get_intro(),
        body.get_section(REVISIT_SECTION),
        &body.get_sections_except(&[WHY_SECTION, REVISIT_SECTION]),
    ];
    build_passage(
        HitKind::Note,
        &note.fields,
        &note.title,
        labels,
        parts.join("\n"),
    )
}

fn index_records<T: records::RecordKind>(
    writer: &SourceWriter,
    project: &Project,
    warnings: &mut Vec<String>,
    to_passage: impl Fn(&RecordDocument<T>) -> Passage,
) -> Result<()> {
    let record_set = RecordSet::<T>::load_all(project, AccessMode::ReadWrite)?;
    warnings.extend(
        record_set
            .problems
            .iter()
            .map(|problem| format!("not searched: {}", problem.message)),
    );
    let origins = record_set
        .records()
        .iter()
        .map(|record| (&record.path, Some(&record.revision)));
    writer.sync_origins(origins, warnings, |path| {
        Ok(vec![to_passage(&RecordDocument::open(project, path)?)])
    })
}

fn build_passage(
    kind: HitKind,
    record: &impl records::RecordKind,
    title: &str,
    mut labels: Vec<String>,
    body: String,
) -> Passage {
    labels.push(record.id().to_owned());
    labels.extend_from_slice(record.aliases());
    Passage {
        kind,
        locator: format!("{kind}#{}", record.id()),
        line: None,
        display_name: title.to_owned(),
        time: record.updated_at().map_or(0, |time| time.timestamp()),
        title: title.to_owned(),
        labels: labels.join(" "),
        body,
    }
}

/// Indexes the history of HEAD. After a switch or rebase, only the commits that differ are updated.
fn index_commits(writer: &SourceWriter, project: &Project, _: &mut Vec<String>) -> Result<()> {
    let head = project
        .checkout()
        .and_then(|checkout| Some((checkout, checkout.resolve_commit("HEAD")?)));
    let mut tip = writer.get_fingerprint(TIP_KEY)?;
    if tip.as_deref() == head.as_ref().map(|(_, id)| id.as_str()) {
        return Ok(());
    }
    let range = tip.as_ref().zip(head.as_ref());
    match range
        .and_then(|(tip, (checkout, head))| checkout.list_commits(tip, Some(head.as_str())).ok())
    {
        Some(unreachable) => unreachable
            .iter()
            .try_for_each(|commit| writer.remove_origin(&commit.id))?,
        None => {
            writer
                .list_fingerprints()?
                .keys()
                .try_for_each(|key| writer.remove_origin(key))?;
            tip = None;
        }
    }
    let Some((checkout, head)) = head else {
        return Ok(());
    };
    for commit in checkout.list_commits(&head, tip.as_deref())? {
        let (subject, body) = commit
            .message
            .split_once('\n')
            .unwrap_or((&commit.message, ""));
        let passage = Passage {
            kind: HitKind::Commit,
            locator: format!("commit#{:.12}", commit.id),
            line: None,
            display_name: subject.to_owned(),
            time: commit.commit_time.timestamp(),
            title: subject.to_owned(),
            labels: String::new(),
            body: body.to_owned(),
        };
        writer.add_origin(&commit.id, "", &[passage])?;
    }
    writer.remove_origin(TIP_KEY)?;
    writer.add_origin(TIP_KEY, &head, &[])
}

/// Indexes one passage per exchange: a prompt and the entries that follow it.
fn index_sessions(
    writer: &SourceWriter,
    project: &Project,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let store = SessionStore::new(project);
    let redactor = Redactor::for_project(project, std::env::vars_os());
    if let Err(error) = redactor.and_then(|redactor| store.save_live_sessions(&redactor)) {
        warnings.push(format!(
            "a session's latest lines may be missing: {error:#}"
        ));
    }
    let versions = store.list_versions()?;
    let origins = versions
        .iter()
        .map(|(id, version)| (id.as_str(), Some(version)));
    writer.sync_origins(origins, warnings, |id| {
        let id = id.to_owned().try_into().map_err(anyhow::Error::msg)?;
        let conversation = store.load_session(&id)?.read_conversation()?;
        let summary = &conversation.summary;
        let entries = &conversation.entries;
        let exchanges = entries.chunk_by(|_, next| !matches!(next.kind, EntryKind::Prompt { .. }));
        let passage = |(position, exchange): (usize, &[ConversationEntry])| Passage {
            kind: HitKind::Session,
            locator: format!("session#{id}"),
            line: None,
            display_name: summary.title.clone(),
            time: exchange[0].time.map_or(0, |time| time.timestamp()),
            title: if position == 0 {
                summary.title.clone()
            } else {
                String::new()
            },
            labels: String::new(),
            body: concatenate_entries(exchange),
        };
        Ok(exchanges.enumerate().map(passage).collect())
    })
}

fn concatenate_entries(entries: &[ConversationEntry]) -> String {
    let line = |entry: &ConversationEntry| match &entry.kind {
        EntryKind::Prompt { text } | EntryKind::Answer { text } => format!("{text}\n"),
        EntryKind::Tool { summary, .. } => format!("{summary}\n"),
        EntryKind::Subagent {
            description,
            entries,
        } => format!("{description}\n{}", concatenate_entries(entries)),
        EntryKind::Compaction => String::new(),
    };
    entries.iter().map(line).collect()
}
