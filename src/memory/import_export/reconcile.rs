//! Matches each imported item to a record of the project, and decides whether it is written.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::item::{ImportDiagnostic, ImportItem, ItemOrigin};
use super::manifest::ImportManifest;
use super::portable::PortableRecord;
use super::{ExternalTool, ImportOptions, ImportOutcome};
use crate::memory::records::{Record, RecordDocument, RecordSet, compute_revision, encode_id};
use crate::project::Project;
use crate::redact::Redactor;

pub(super) struct Reconciler<'a, T> {
    project: &'a Project,
    record_set: &'a RecordSet<T>,
    manifests: &'a BTreeMap<ExternalTool, ImportManifest>,
    redactor: &'a Redactor,
    options: ImportOptions,
    /// The ids assigned so far.
    assigned_ids: HashSet<String>,
    /// For each key of a store, the content hash and id of every record with that key.
    records_by_key: HashMap<(ExternalTool, String), Vec<(String, String)>>,
    /// The project's records, keyed by lowercase title.
    records_by_title: HashMap<String, VecDeque<&'a Record<T>>>,
    pub warnings: Vec<ImportDiagnostic>,
    pub errors: Vec<ImportDiagnostic>,
}

impl<'a, T: PortableRecord> Reconciler<'a, T> {
    pub(crate) fn new(
        project: &'a Project,
        record_set: &'a RecordSet<T>,
        manifests: &'a BTreeMap<ExternalTool, ImportManifest>,
        redactor: &'a Redactor,
        options: ImportOptions,
    ) -> Self {
        let mut records_by_title: HashMap<_, VecDeque<_>> = HashMap::new();
        for record in record_set.records() {
            records_by_title
                .entry(redactor.redact_string(record.title()).to_lowercase())
                .or_default()
                .push_back(&**record);
        }
        Self {
            project,
            record_set,
            manifests,
            redactor,
            options,
            assigned_ids: HashSet::new(),
            records_by_key: HashMap::new(),
            records_by_title,
            warnings: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Assigns `item` its id in this project, and returns its outcome.
    pub(crate) fn reconcile_item(&mut self, item: &mut ImportItem<T>) -> Result<ImportOutcome> {
        let (id, outcome) = match item.origin {
            ItemOrigin::Export(_) => self.reconcile_exported(item),
            ItemOrigin::Store { .. } => self.reconcile_stored(item),
            ItemOrigin::Plan => self.reconcile_planned(item)?,
        };
        self.assigned_ids.insert(id.clone());
        item.fields.set_id(id);
        Ok(outcome)
    }

    /// Reconciles an item from a native export. The most recently updated copy wins.
    fn reconcile_exported(&mut self, item: &ImportItem<T>) -> (String, ImportOutcome) {
        let Some(id) = item.old_id.as_ref().map(|id| id.to_lowercase()) else {
            return (self.generate_id(), ImportOutcome::Added);
        };
        if self.assigned_ids.contains(&id) {
            let message = format!("the id `{id}` occurs twice");
            self.errors
                .push(item.location.create_diagnostic("id", message));
        }
        let Some(existing) = self.record_set.get(&id) else {
            return (id, ImportOutcome::Added);
        };
        let is_unmodified = match &item.origin {
            ItemOrigin::Export(Some((_, text))) => compute_revision(text) == existing.revision,
            _ => false,
        };
        if self.options.replace || is_unmodified || item.fields.updated_at() > existing.updated_at()
        {
            return (id, ImportOutcome::Updated);
        }
        self.warn_skipped(item, &id, "has changed here since the export");
        (id, ImportOutcome::Skipped)
    }

    /// Reconciles an item from another tool. A record that changed there is reimported, unless it
    /// also changed locally.
    fn reconcile_stored(&mut self, item: &mut ImportItem<T>) -> (String, ImportOutcome) {
        let ItemOrigin::Store {
            tool,
            key,
            content_hash,
        } = &mut item.origin
        else {
            unreachable!("the caller has matched the origin")
        };
        let tool = *tool;
        let first_key = key.clone();
        let duplicates = self.records_by_key.entry((tool, key.clone())).or_default();
        if let Some((_, id)) = duplicates
            .iter()
            .find(|duplicate| duplicate.0 == *content_hash)
        {
            return (id.clone(), ImportOutcome::Skipped);
        }
        if !duplicates.is_empty() {
            *key = format!("{key} #{}", duplicates.len() + 1);
        }
        let key = key.clone();
        let content_hash = content_hash.clone();
        let (id, outcome) = match self.manifests[&tool].records.get(&key) {
            None => self.derive_id(&key, item),
            Some(imported) => {
                let outcome = match self.record_set.get(&imported.id) {
                    None if self.options.replace => ImportOutcome::Added,
                    _ if self.options.replace => ImportOutcome::Updated,
                    Some(existing)
                        if imported.content_hash != content_hash
                            && imported.revision == existing.revision =>
                    {
                        ImportOutcome::Updated
                    }
                    Some(_) if imported.content_hash != content_hash => {
                        self.warn_skipped(item, &imported.id, "has changed both here and there");
                        ImportOutcome::Skipped
                    }
                    _ => ImportOutcome::Skipped,
                };
                (imported.id.clone(), outcome)
            }
        };
        let duplicates = self.records_by_key.entry((tool, first_key)).or_default();
        duplicates.push((content_hash, id.clone()));
        (id, outcome)
    }

    /// Derives the id from `key`, so that two clones that import one store write the same files.
    fn derive_id(&self, key: &str, item: &ImportItem<T>) -> (String, ImportOutcome) {
        let ids = (0..).map(|seed| encode_id(xxh3_64_with_seed(key.as_bytes(), seed)));
        for id in ids.filter(|id| !self.assigned_ids.contains(id)) {
            match self.record_set.get(&id) {
                None => return (id, ImportOutcome::Added),
                Some(existing) if existing.aliases() == item.fields.aliases() => {
                    return (id, ImportOutcome::Skipped);
                }
                Some(_) => {}
            }
        }
        unreachable!("the seeds do not end")
    }

    /// Reconciles an item from a plan, which has no native ids and is matched by title. A done
    /// task's title may be reused for other work, which is detected by a different description.
    fn reconcile_planned(&mut self, item: &ImportItem<T>) -> Result<(String, ImportOutcome)> {
        // An earlier import has stored the texts without their secrets.
        let redactor = self.redactor;
        let is_same_text = |stored: &str, new: &str| {
            redactor.redact_string(stored.trim()) == redactor.redact_string(new.trim())
        };
        let title = redactor.redact_string(item.fields.title()).to_lowercase();
        let candidates = self.records_by_title.entry(title).or_default();
        // Drop matched candidates, to avoid quadratic time when many tasks have the same title.
        while candidates
            .pop_front_if(|record| self.assigned_ids.contains(record.id()))
            .is_some()
        {}
        for existing in candidates
            .iter()
            .filter(|record| !self.assigned_ids.contains(record.id()))
        {
            let text = RecordDocument::<T>::open(self.project, &existing.path)?.body;
            let has_same_intro = is_same_text(text.get_intro(), item.get_part(None));
            if has_same_intro || !existing.can_be_archived() {
                let id = existing.id().to_owned();
                let differs = |(section, item_text): &(_, String)| {
                    !is_same_text(text.get_part(*section), item_text)
                };
                if !has_same_intro || item.parts.iter().any(differs) {
                    self.warn_skipped(item, &id, "has this title and another text");
                }
                return Ok((id, ImportOutcome::Skipped));
            }
        }
        Ok((self.generate_id(), ImportOutcome::Added))
    }

    fn generate_id(&self) -> String {
        let mut ids = std::iter::repeat_with(|| self.record_set.generate_id());
        ids.find(|id| !self.assigned_ids.contains(id))
            .unwrap_or_default()
    }

    fn warn_skipped(&mut self, item: &ImportItem<T>, id: &str, reason: &str) {
        let message = format!("{} {id} {reason}, so it is left as it is", T::NOUN);
        self.warnings
            .push(item.location.create_diagnostic("", message));
    }
}
