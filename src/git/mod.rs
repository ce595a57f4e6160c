//! All access to git.
//!
//! [`Checkout`] discovers a repository without spawning a process. All other operations on the
//! user's repository use the `git` command, because libgit2 misreads sparse, split-index and
//! partial clones. libgit2 reads only this tool's own [`bare`] repository.

pub(crate) mod activity;
pub(crate) mod bare;
pub(crate) mod branches;
mod checkout;
mod child;
mod command;
mod commit;
mod commit_id;
mod config_file;
mod earlier_state;
mod exclude;
pub(crate) mod history;
pub mod ignore;
mod integration;
pub(crate) mod listing;
pub(crate) mod outgoing;
pub(crate) mod period;
mod reflog;
pub(crate) mod remote_refs;
pub(crate) mod revision;
pub(crate) mod stats;
pub(crate) mod upstream;
pub(crate) mod worktree;

pub use checkout::Checkout;
pub(crate) use commit_id::CommitId;
