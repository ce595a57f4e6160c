//! What is recorded about sessions: which are live, the files they change, transcripts, token usage
//! and task assignments.

pub(crate) mod activity;
pub(crate) mod hook_log_files;
pub mod registry;
pub(crate) mod task_assignments;
mod task_id;
pub mod transcripts;
pub mod usage;

pub use task_id::TaskId;
