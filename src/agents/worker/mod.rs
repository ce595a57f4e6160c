//! Workers: agents that take ready tasks from a queue, each in a worktree of its own.
//!
//! The queue stores one [`TaskRun`] for each claimed task, and is the only authority on its
//! assignee. Every change to a run is a compare-and-swap, so a worker that has lost its lease
//! cannot complete the run. An agent's changes are committed on its own branch before they are
//! verified.

mod actions;
mod attempt;
mod categories;
mod lease;
mod main_loop;
mod merge;
mod outcome;
mod policy;
mod prompt;
mod purge;
mod queue;
mod recovery;
mod remote;
mod report;
mod run;
mod secrets;
mod status;
mod workspace;

pub(crate) use actions::apply_run_action;
pub(crate) use main_loop::{
    ExitReason, StopCondition, WorkerEvent, WorkerOptions, WorkerSummary, run_worker,
};
pub(crate) use purge::{purge_session_output, redact_runs};
pub(crate) use report::strip_agent_output;
pub(crate) use run::{RunAction, RunState, TaskRun};
pub(crate) use status::{RunSummary, find_run, list_runs, warn_if_unmerged};
pub(crate) use workspace::clean_worktrees;
