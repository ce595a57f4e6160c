//! Converts the `blocked` status of other formats, which has no native equivalent, into an awaited
//! event.

use serde_json::{Map, Value};

use super::item::ImportItem;
use crate::memory::tasks::Task;

/// Replaces a `blocked` status in `mapping` with `todo`. Returns `true` if it did.
pub(super) fn clear_blocked_status(mapping: &mut Map<String, Value>) -> bool {
    let is_blocked = |status: &str| status.trim().eq_ignore_ascii_case("blocked");
    for (key, value) in mapping {
        if key.trim().eq_ignore_ascii_case("status") && value.as_str().is_some_and(is_blocked) {
            *value = "todo".into();
            return true;
        }
    }
    false
}

/// Makes `item` wait for the event `unblock NAME`, where the name is its old id or its title.
pub(super) fn add_unblock_event(item: &mut ImportItem<Task>) {
    let name = item.old_id.as_ref().unwrap_or(&item.fields.title);
    item.fields.waits_for.push(format!("unblock {name}"));
}
