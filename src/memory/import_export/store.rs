//! Code shared by the readers of other tools' stores. They accept anything those tools or their
//! agents wrote: a value that fits no native field is preserved, never rejected.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::ExternalTool;
use super::item::{ImportItem, ItemOrigin};
use super::portable::PortableRecord;
use super::source::{ImportSource, SourceEntry, SourceFile};
use crate::memory::notes::Note;
use crate::memory::records::values::normalize_key;
use crate::memory::tasks::Task;
use crate::redact::Redactor;
use crate::util::text;

/// Returns the keys of `file`, and of the records in its `lists`, that are not among
/// `known_keys`.
pub(super) fn find_unknown_keys(
    file: &SourceFile,
    lists: &[&str],
    known_keys: &[&str],
) -> Vec<String> {
    let records = lists.iter().flat_map(|list| file.list_records(list));
    let mappings = records.chain(file.value.as_object());
    let keys = BTreeSet::from_iter(mappings.flat_map(Map::keys));
    let is_known = |key: &str| known_keys.contains(&normalize_key(key).as_str());
    keys.into_iter()
        .filter(|key| !is_known(key))
        .cloned()
        .collect()
}

impl ImportSource {
    /// Warns of the result of [`find_unknown_keys`], except for native fields.
    pub(super) fn warn_of_unknown_keys(
        &mut self,
        file: &SourceFile,
        lists: &[&str],
        known_keys: &[&str],
    ) {
        let mut keys = find_unknown_keys(file, lists, known_keys);
        keys.retain(|key| !is_field::<Task>(key) && !is_field::<Note>(key));
        if !keys.is_empty() {
            let location = file.create_location("unknown keys".to_owned(), None);
            let message = format!(
                "{}; kept under `imported`, with no effect",
                text::format_list(&keys, 10)
            );
            self.warnings.push(location.create_diagnostic("", message));
        }
    }

    pub(super) fn read_stored_item<T: PortableRecord>(
        &mut self,
        tool: ExternalTool,
        entry: SourceEntry,
    ) -> ImportItem<T> {
        let SourceEntry {
            mapping,
            lines,
            location,
        } = entry;
        let (mut item, unused) =
            ImportItem::<T>::from_mapping(mapping, lines, ItemOrigin::Plan, location);
        for unused in unused {
            if let Some(error) = unused.error {
                let message = format!("{error:#}; it is kept under `imported`");
                self.warnings
                    .push(item.location.create_diagnostic(&unused.key, message));
            }
            item.preserve_value(&unused.key, unused.value);
        }
        let old_id = item.old_id.clone().unwrap_or_default();
        // Both tools reuse the id of a deleted record.
        let created_at = mapping.get("created_at").and_then(Value::as_str);
        let created_at = created_at.filter(|timestamp| !timestamp.is_empty() && !old_id.is_empty());
        // The key is committed verbatim, so it must not contain a secret. Only the built-in rules
        // apply, because the key must be the same in every clone.
        let title = || Redactor::default().redact_string(item.fields.title());
        let discriminator = created_at.map_or_else(title, str::to_owned);
        item.origin = ItemOrigin::Store {
            tool,
            key: format!("{} {old_id} {discriminator}", T::NOUN),
            content_hash: text::hash_to_hex(serde_json::to_vec(mapping).unwrap_or_default()),
        };
        if item.fields.title().is_empty() {
            let title = format!("Untitled {} {old_id}", T::NOUN);
            item.fields.set_title(text::to_single_line(&title));
        }
        if !old_id.is_empty() {
            item.fields.add_alias(old_id);
        }
        item
    }

    /// Returns the map for the values of `tool` that belong to no task or note.
    pub(super) fn get_metadata_mut(&mut self, tool: ExternalTool) -> &mut Map<String, Value> {
        let existing = self.stores.iter().position(|store| store.0 == tool);
        let index = existing.unwrap_or_else(|| {
            self.stores.push((tool, Map::new()));
            self.stores.len() - 1
        });
        &mut self.stores[index].1
    }

    /// Preserves the top-level values of `file`, except for the lists of records and the counters.
    pub(super) fn preserve_metadata(&mut self, tool: ExternalTool, file: &SourceFile) {
        let excluded_keys = [
            "tasks",
            "decisions",
            "entries",
            "version",
            "next_id",
            "exported_at",
        ];
        let metadata = file
            .iter_entries()
            .filter(|entry| !excluded_keys.contains(&&*entry.0));
        let metadata = metadata.map(|(key, value, _)| (key, value.clone()));
        self.get_metadata_mut(tool)
            .extend(metadata.filter(|entry| !entry.1.is_null()));
    }
}

fn is_field<T: PortableRecord>(key: &str) -> bool {
    let key = T::resolve_key(key);
    let fields = serde_json::to_value(T::default()).unwrap_or_default();
    fields.get(&key).is_some() || T::PARTS.iter().any(|(part, _)| *part == key)
}
