//! Resolves the references in an import source to native ids, and detects cycles among them.

use std::collections::HashMap;

use super::ExternalTool;
use super::item::{ImportDiagnostic, ImportItem, ItemOrigin};
use super::portable::PortableRecord;
use crate::memory::records::{self, RecordSet, values};
use crate::util::text;

/// Maps names to ids, among the records of one kind.
pub(super) struct ReferenceResolver<'a, T> {
    record_set: &'a RecordSet<T>,
    /// Old ids are valid only within the store or file that defines them.
    old_ids: HashMap<(Option<ExternalTool>, String), Vec<String>>,
    new_titles: HashMap<String, Vec<String>>,
    existing_titles: HashMap<String, Vec<String>>,
    /// clauxton's bulk files refer to their own tasks by the numbers that clauxton would assign.
    ids_by_number: HashMap<String, String>,
}

/// Resolves a reference to a task or note. The arguments are the noun, the source's tool and the
/// reference.
pub(super) type ResolveFn<'a> =
    &'a dyn Fn(&str, Option<ExternalTool>, &str) -> Result<String, String>;

impl<'a, T: PortableRecord> ReferenceResolver<'a, T> {
    pub(crate) fn new(record_set: &'a RecordSet<T>, items: &[ImportItem<T>]) -> Self {
        let mut resolver = Self {
            record_set,
            old_ids: HashMap::new(),
            new_titles: HashMap::new(),
            existing_titles: HashMap::new(),
            ids_by_number: HashMap::new(),
        };
        let aliases = record_set
            .records()
            .iter()
            .flat_map(|record| record.aliases());
        let numbered_count = aliases.filter(|alias| alias.starts_with("TASK-")).count();
        for (item, number) in items.iter().zip(numbered_count + 1..) {
            let id = item.fields.id();
            if let Some(old_id) = &item.old_id {
                add_name(
                    &mut resolver.old_ids,
                    (item.get_tool(), normalize_name(old_id)),
                    id,
                );
            }
            add_name(
                &mut resolver.new_titles,
                normalize_name(item.fields.title()),
                id,
            );
            resolver
                .ids_by_number
                .insert(format!("task-{number:03}"), id.to_owned());
        }
        for record in record_set.records() {
            add_name(
                &mut resolver.existing_titles,
                normalize_name(record.title()),
                record.id(),
            );
        }
        resolver
    }

    /// Returns the id that `reference` resolves to, or a message that explains why there is none.
    pub(crate) fn resolve_reference(
        &self,
        tool: Option<ExternalTool>,
        reference: &str,
    ) -> Result<String, String> {
        let name = normalize_name(reference);
        let noun = T::NOUN;
        let require_unique = |ids: &Vec<String>| match &ids[..] {
            [id] => Ok(id.clone()),
            _ => Err(format!(
                "`{reference}` could be {} {noun}s; give the one that is meant an `id`",
                ids.len()
            )),
        };
        let old_id_matches = self.old_ids.get(&(tool, name.clone()));
        if tool.is_some() {
            let unknown = || format!("`{reference}` names no {noun} there");
            return old_id_matches.map(|ids| ids[0].clone()).ok_or_else(unknown);
        }
        let named_ids = old_id_matches
            .or_else(|| self.new_titles.get(&name))
            .or_else(|| self.existing_titles.get(&name));
        if let Some(ids) = named_ids {
            return require_unique(ids);
        }
        if let Ok(record) = self.record_set.find_record(reference) {
            return Ok(record.id().to_owned());
        }
        match self.ids_by_number.get(&name) {
            Some(id) => Ok(id.clone()),
            None => Err(format!(
                "`{reference}` is neither the title nor the id of a {noun}"
            )),
        }
    }
}

/// Rewrites the links of `item` to ids. An unresolved link is left unchanged, and a diagnostic is
/// returned for it.
pub(super) fn resolve_links<T: PortableRecord>(
    item: &mut ImportItem<T>,
    resolve: ResolveFn,
) -> Vec<ImportDiagnostic> {
    let tool = item.get_tool();
    let mut diagnostics = Vec::new();
    if matches!(item.origin, ItemOrigin::Export(_)) {
        return diagnostics;
    }
    for (key, noun, references) in item.fields.get_links_mut() {
        // In `depends_on: Design, then build`, one title has been split at its comma.
        if references.len() > 1
            && let Ok(id) = resolve(noun, tool, &references.join(", "))
        {
            *references = vec![id];
            continue;
        }
        for reference in references.iter_mut() {
            match resolve(noun, tool, reference) {
                Ok(id) => *reference = id,
                Err(reason) => diagnostics.push(
                    item.location
                        .create_diagnostic(key, format!("in `{key}`, {reason}")),
                ),
            }
        }
        values::remove_duplicates(references);
    }
    diagnostics
}

/// Returns a diagnostic for each cycle that the links under `key` form among the items of a plan.
pub(super) fn report_cycles<T: PortableRecord>(
    items: &[ImportItem<T>],
    key: &str,
    links: fn(&T) -> &[String],
) -> Vec<ImportDiagnostic> {
    let indices: HashMap<_, _> = items.iter().map(|item| item.fields.id()).zip(0..).collect();
    let planned = items.iter().zip(0..);
    let planned = planned.filter(|entry| matches!(entry.0.origin, ItemOrigin::Plan));
    let edges = planned.flat_map(|(item, index)| {
        let linked = links(&item.fields)
            .iter()
            .filter_map(|id| indices.get(id.as_str()));
        linked.map(move |other| (index, *other))
    });
    let to_diagnostic = |mut set: Vec<usize>| {
        set.sort();
        let title = |index: &usize| format!("\"{}\"", items[*index].fields.title());
        let titles = text::format_list(&Vec::from_iter(set.iter().map(title)), 10);
        let message = format!("in `{key}`, a cycle runs through {titles}");
        items[set[0]].location.create_diagnostic(key, message)
    };
    records::find_cycles(edges)
        .into_iter()
        .map(to_diagnostic)
        .collect()
}

fn add_name<K: Eq + std::hash::Hash>(names: &mut HashMap<K, Vec<String>>, name: K, id: &str) {
    let ids = names.entry(name).or_default();
    if ids.last().is_none_or(|last| last != id) {
        ids.push(id.to_owned());
    }
}

fn normalize_name(name: &str) -> String {
    let name = text::to_single_line(name.trim_start_matches('#')).to_lowercase();
    unicode_normalization::UnicodeNormalization::nfc(name.chars()).collect()
}
