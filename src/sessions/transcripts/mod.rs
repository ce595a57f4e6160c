//! Saved sessions: redacted transcripts, stored in a dedicated bare repository.
//!
//! Every operation is a method of [`SessionStore`], except for the three that session-start calls,
//! which never open the repository. Call [`SessionStore::save_live_sessions`] first to include the
//! latest lines of live sessions.

mod backup;
mod branch;
mod conversation;
mod forks;
mod format;
mod hand_off;
mod html;
mod import;
mod list;
mod live;
mod machines;
mod markdown;
mod owner;
mod project_label;
mod purge;
mod read;
mod redaction;
mod repair;
mod restore;
mod retroactive;
mod save;
mod secret_hashes;
mod store;
mod summary;
mod sync;
mod trace;

use std::time::Duration;

pub(crate) use conversation::{Conversation, ConversationEntry, EntryKind};
pub(crate) use format::SAVE_SUBJECT_PREFIX;
pub(crate) use hand_off::load_hand_off;
pub(crate) use list::SessionListEntry;
pub(crate) use live::{SaveRequest, register_live_session};
pub(crate) use markdown::SubagentDisplay;
pub(crate) use owner::SessionLocation;
pub(crate) use read::SavedSession;
pub(crate) use restore::get_restore_notice;
pub(crate) use retroactive::learn_live_secrets;
pub(crate) use store::SessionStore;
pub(crate) use summary::SessionSummary;
pub(crate) use sync::SyncReport;

/// How long a command waits for another process to release a lock.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
