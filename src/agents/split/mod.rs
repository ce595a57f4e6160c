//! Splits one task among two or three agents, and merges their results.
//!
//! Each child has a task, a branch, a worktree and a claim on files. Its changes are read from git
//! and verified by the project's checks, never taken from its own report alone.

pub(crate) mod assess;
mod claims;
mod close;
mod conflicts;
mod evidence;
mod init;
mod instructions;
mod model;
mod record_sync;
mod reject;
mod report;
mod reunify;
mod status;
mod words;

pub(crate) use claims::extend_claims;
pub(crate) use close::{CleanupReport, close_split};
pub(crate) use conflicts::SplitConflict;
pub(crate) use init::{ChildSpec, CreatedSplit, SplitPlan, create_split};
pub use model::redact_splits;
pub(crate) use model::{MergeReadiness, Split, SplitChild, SplitIntent, SplitParent, SplitState};
pub(crate) use reject::reject_split;
pub(crate) use report::ReunifyReport;
pub(crate) use reunify::{ReunifyOptions, reunify_split};
pub(crate) use status::{ChildStatus, SplitStatus, get_split_status, list_splits};
