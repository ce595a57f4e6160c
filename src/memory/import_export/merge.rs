//! Writes an import source into a project atomically.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::item::{ImportDiagnostic, ImportItem, ItemOrigin};
use super::links::{self, ReferenceResolver};
use super::manifest::{ImportManifest, ManifestEntry};
use super::portable::PortableRecord;
use super::reconcile::Reconciler;
use super::rewrite::DocumentUpdate;
use super::{
    ExternalTool, ImportOptions, ImportOutcome, ImportReport, ImportSource, ImportedRecord,
    InvalidSourceError,
};
use crate::git::stats;
use crate::memory::notes::Note;
use crate::memory::records::{AccessMode, RecordDocument, RecordKind, RecordSet, Transaction};
use crate::memory::tasks::{Task, TaskStatus, normalize_project_pattern};
use crate::phase::Phase;
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::state_file::{self, StoredState};
use crate::util::text;
use crate::util::time::{DateTime, SubsecRound, TimeDelta, Utc};

/// The state of one import in progress.
struct Importer<'a> {
    project: &'a Project,
    options: ImportOptions,
    transaction: Transaction<'a>,
    redactor: Redactor,
    manifests: BTreeMap<ExternalTool, ImportManifest>,
    report: ImportReport,
    errors: Vec<ImportDiagnostic>,
    warnings: Vec<ImportDiagnostic>,
}

/// Imports `source`. If it is invalid, fails with [`InvalidSourceError`] and writes nothing.
pub(crate) fn import_source(
    project: &Project,
    mut source: ImportSource,
    options: ImportOptions,
    now: DateTime<Utc>,
) -> Result<ImportReport> {
    let mut transaction = Transaction::begin(project)?;
    let mut importer = Importer {
        project,
        options,
        redactor: transaction.get_redactor()?.clone(),
        transaction,
        manifests: BTreeMap::new(),
        report: ImportReport::default(),
        errors: std::mem::take(&mut source.errors),
        warnings: std::mem::take(&mut source.warnings),
    };
    for (tool, metadata) in std::mem::take(&mut source.stores) {
        let mut manifest: ImportManifest =
            state_file::load_state(&tool.get_manifest_path(project))?;
        manifest.metadata.extend(metadata);
        importer.manifests.insert(tool, manifest);
    }
    let tasks = RecordSet::<Task>::load_all(project, AccessMode::ReadWrite)?;
    let notes = RecordSet::<Note>::load_all(project, AccessMode::ReadWrite)?;
    let task_outcomes = importer.reconcile_items(&mut source.tasks, &tasks)?;
    let note_outcomes = importer.reconcile_items(&mut source.notes, &notes)?;

    let task_resolver = ReferenceResolver::new(&tasks, &source.tasks);
    let note_resolver = ReferenceResolver::new(&notes, &source.notes);
    let resolve = |noun: &str, tool, reference: &str| match noun {
        Task::NOUN => task_resolver.resolve_reference(tool, reference),
        _ => note_resolver.resolve_reference(tool, reference),
    };
    importer.resolve_item_links(&mut source.tasks, &resolve);
    importer.resolve_item_links(&mut source.notes, &resolve);
    let dependency_cycles =
        links::report_cycles(&source.tasks, "depends_on", |task| &task.depends_on);
    let supersession_cycles =
        links::report_cycles(&source.notes, "supersedes", |note| &note.supersedes);
    importer
        .errors
        .extend(dependency_cycles.into_iter().chain(supersession_cycles));
    apply_plan_defaults(project, &mut source, now.trunc_subsecs(3));

    if importer.errors.is_empty() {
        importer.stage_items(&source.tasks, task_outcomes, &tasks);
        importer.stage_items(&source.notes, note_outcomes, &notes);
    }
    if options.replace {
        importer.delete_unlisted_tasks(&source.tasks, &tasks)?;
    }
    importer.commit_import(now)
}

/// Gives the items of a plan the defaults that `task add` and `note add` set.
fn apply_plan_defaults(project: &Project, source: &mut ImportSource, now: DateTime<Utc>) {
    let user_name = stats::get_config_value(project.root(), "user.name");
    let phase = Phase::load(project).ok().and_then(|phase| phase.name);
    let normalize_file = |file: &mut String| *file = normalize_project_pattern(project, file);
    let is_planned = |origin: &ItemOrigin| matches!(origin, ItemOrigin::Plan);
    let tasks = source
        .tasks
        .iter_mut()
        .filter(|item| is_planned(&item.origin));
    // Age breaks ties in every sort, so the creation times preserve the order of the file.
    for (ImportItem { fields: task, .. }, index_from_end) in tasks.rev().zip(0..) {
        let is_deferred = task.status == TaskStatus::Backlog || task.waits_for_phase.is_some();
        if task.phase.is_none() && !is_deferred {
            task.phase.clone_from(&phase);
        }
        task.files.iter_mut().for_each(normalize_file);
        task.created_by = task.created_by.take().or(user_name.clone());
        task.created_at
            .get_or_insert(now - TimeDelta::milliseconds(index_from_end));
        task.updated_at.get_or_insert(now);
        let is_started = task.status == TaskStatus::InProgress;
        task.started_at = task.started_at.or(is_started.then_some(now));
        task.completed_at = task.completed_at.or(task.is_done().then_some(now));
    }
    for ImportItem { fields: note, .. } in source
        .notes
        .iter_mut()
        .filter(|item| is_planned(&item.origin))
    {
        note.files.iter_mut().for_each(normalize_file);
        note.phase = note.phase.take().or(phase.clone());
        note.created_by = note.created_by.take().or(user_name.clone());
        note.created_at.get_or_insert(now);
        note.updated_at.get_or_insert(now);
    }
}

impl Importer<'_> {
    fn reconcile_items<T: PortableRecord>(
        &mut self,
        items: &mut [ImportItem<T>],
        record_set: &RecordSet<T>,
    ) -> Result<Vec<ImportOutcome>> {
        let mut reconciler = Reconciler::new(
            self.project,
            record_set,
            &self.manifests,
            &self.redactor,
            self.options,
        );
        let outcomes = items
            .iter_mut()
            .map(|item| reconciler.reconcile_item(item))
            .collect();
        self.errors.append(&mut reconciler.errors);
        self.warnings.append(&mut reconciler.warnings);
        outcomes
    }

    /// Resolves the links of `items`. An unresolved link is an error in a plan, and a warning in
    /// another tool's store.
    fn resolve_item_links<T: PortableRecord>(
        &mut self,
        items: &mut [ImportItem<T>],
        resolve: links::ResolveFn,
    ) {
        for item in items {
            let diagnostics = links::resolve_links(item, resolve);
            match item.origin {
                ItemOrigin::Plan => self.errors.extend(diagnostics),
                _ => self.warnings.extend(diagnostics),
            }
        }
    }

    fn stage_items<T: PortableRecord>(
        &mut self,
        items: &[ImportItem<T>],
        outcomes: Vec<ImportOutcome>,
        record_set: &RecordSet<T>,
    ) {
        let project = self.project;
        let pending = items.iter().zip(outcomes).map(|(item, outcome)| {
            (outcome != ImportOutcome::Skipped).then(|| (item, record_set.get(item.fields.id())))
        });
        let rewrites = Vec::from_iter(pending).into_par_iter().map(|entry| {
            entry.map_or(Ok(None), |(item, before)| {
                DocumentUpdate::from_item(project, item, before)
            })
        });
        for (item, rewrite) in items.iter().zip(rewrites.collect::<Vec<_>>()) {
            let outcome = rewrite.and_then(|rewrite| match rewrite {
                Some(rewrite) => self.stage_document(item, *rewrite, record_set),
                None => Ok(ImportOutcome::Skipped),
            });
            let outcome = outcome.unwrap_or_else(|error| {
                self.errors.push(item.location.create_diagnostic("", error));
                ImportOutcome::Skipped
            });
            match outcome {
                ImportOutcome::Added => self.report.added_count += 1,
                ImportOutcome::Updated => self.report.updated_count += 1,
                ImportOutcome::Skipped => self.report.skipped_count += 1,
            }
            self.report.records.push(ImportedRecord {
                kind: T::NOUN,
                id: item.fields.id().to_owned(),
                old_id: item
                    .old_id
                    .clone()
                    .filter(|old_id| old_id != item.fields.id()),
                title: item.fields.title().to_owned(),
                outcome,
            });
        }
    }

    fn stage_document<T: PortableRecord>(
        &mut self,
        item: &ImportItem<T>,
        DocumentUpdate {
            mut document,
            replaced,
        }: DocumentUpdate<T>,
        record_set: &RecordSet<T>,
    ) -> Result<ImportOutcome> {
        if let Some(existing) = replaced {
            self.transaction.delete_record(&existing, record_set)?;
        }
        self.transaction.save_record(&mut document, record_set)?;
        let after = &document.record;
        if let ItemOrigin::Store {
            tool,
            key,
            content_hash,
        } = &item.origin
        {
            let entry = ManifestEntry {
                id: after.id().to_owned(),
                content_hash: content_hash.clone(),
                revision: after.revision.clone(),
            };
            self.manifests
                .entry(*tool)
                .or_default()
                .records
                .insert(key.clone(), entry);
        }
        Ok(match record_set.get(item.fields.id()) {
            None => ImportOutcome::Added,
            Some(before) if before == after => ImportOutcome::Skipped,
            Some(_) => ImportOutcome::Updated,
        })
    }

    fn delete_unlisted_tasks(
        &mut self,
        items: &[ImportItem<Task>],
        record_set: &RecordSet<Task>,
    ) -> Result<()> {
        let retained_ids: HashSet<_> = items.iter().map(|item| &item.fields.id).collect();
        for record in record_set
            .records()
            .iter()
            .filter(|record| !retained_ids.contains(&record.id))
        {
            let document = RecordDocument::open(self.project, &record.path)?;
            self.transaction.delete_record(&document, record_set)?;
            self.report.deleted_count += 1;
        }
        Ok(())
    }

    fn commit_import(mut self, now: DateTime<Utc>) -> Result<ImportReport> {
        for record in &mut self.report.records {
            for text in record.old_id.iter_mut().chain([&mut record.title]) {
                *text = self.redactor.redact_string(text);
            }
        }
        let to_messages = |mut diagnostics: Vec<ImportDiagnostic>| {
            diagnostics.sort_by(ImportDiagnostic::compare_location);
            let format_diagnostic = |diagnostic: &ImportDiagnostic| {
                self.redactor.redact_string(&diagnostic.to_string())
            };
            diagnostics.iter().map(format_diagnostic).collect()
        };
        if !self.errors.is_empty() {
            bail!(InvalidSourceError(to_messages(self.errors)));
        }
        for (tool, manifest) in &mut self.manifests {
            for value in manifest.metadata.values_mut() {
                self.redactor.redact_strings("", value);
            }
            let file = tool.get_manifest_path(self.project);
            self.transaction.write_file(
                &file,
                state_file::serialize_shared_file(manifest, ImportManifest::VERSION)?,
            )?;
        }
        if !self.options.dry_run {
            let count = text::format_count(
                self.report.added_count + self.report.updated_count,
                "record",
            );
            self.transaction.commit(&format!("import {count}"), now)?;
        }
        Ok(ImportReport {
            dry_run: self.options.dry_run,
            warnings: to_messages(self.warnings),
            ..self.report
        })
    }
}
