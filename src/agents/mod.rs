//! Running agents: one job, a queue of tasks, or a directive that is split among several agents.

mod record_paths;
pub(crate) mod runner;
pub mod split;
pub(crate) mod worker;
