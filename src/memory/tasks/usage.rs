//! A task's tokens and cost. Its file stores the values at completion, for other machines. Locally
//! they are replaced by the ledger's values, which include late replies and new rates.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::{AssignmentHistory, Task, TaskId, TaskStore};
use crate::claude::SessionId;
use crate::memory::records::Record;
use crate::project::Project;
pub(crate) use crate::sessions::usage::TaskUsage;

/// Returns the usage of the sessions for each task, keyed by task id. A front end passes the
/// function in if it needs current values.
pub(crate) type UsageProvider = fn(&Project, &[SessionId]) -> Result<HashMap<TaskId, TaskUsage>>;

impl TaskStore<'_> {
    /// Sets the tokens and cost of `task` from the ledger.
    pub(super) fn update_usage(&self, task: &mut Task) -> Result<()> {
        if let Some(usage) = self.measure_usage([&*task])?.get(&task.id) {
            task.set_usage(usage);
        }
        Ok(())
    }

    /// Like [`TaskStore::update_usage`] for each of `records`. If the ledger cannot be read, the
    /// records retain their stored values, and a warning is returned.
    pub(super) fn refresh_record_usage<'r>(
        &self,
        records: impl IntoIterator<Item = &'r mut Arc<Record<Task>>>,
    ) -> Option<String> {
        let records = Vec::from_iter(records);
        let usage_by_task = match self.measure_usage(records.iter().map(|record| &record.fields)) {
            Ok(usage_by_task) => usage_by_task,
            Err(error) => return Some(format!("tokens and costs may be outdated: {error:#}")),
        };
        for record in records {
            if let Some(usage) = usage_by_task.get(&record.id) {
                Arc::make_mut(record).fields.set_usage(usage);
            }
        }
        None
    }

    fn measure_usage<'t>(
        &self,
        tasks: impl IntoIterator<Item = &'t Task>,
    ) -> Result<HashMap<TaskId, TaskUsage>> {
        let Some(usage_provider) = self.usage_provider else {
            return Ok(HashMap::new());
        };
        // A new clone has no assignments, and a branch may lack the commit that lists a session.
        let mut sessions = BTreeSet::new();
        let mut ids = BTreeSet::new();
        for task in tasks {
            ids.insert(&task.id);
            sessions.extend(task.sessions.iter().filter_map(|id| SessionId::new(id)));
        }
        let history = AssignmentHistory::load(self.project)?;
        let task_assignments = history
            .iter()
            .filter(|assignment| ids.contains(&assignment.task));
        sessions.extend(task_assignments.filter_map(|assignment| assignment.session.clone()));
        if sessions.is_empty() {
            return Ok(HashMap::new());
        }
        usage_provider(self.project, &Vec::from_iter(sessions))
    }
}

impl Task {
    /// Returns the number of tokens that `cost_usd` excludes.
    pub(crate) fn count_unpriced_tokens(&self) -> u64 {
        match self.cost_usd {
            Some(_) => self.unpriced_tokens.unwrap_or(0),
            None => self.tokens.unwrap_or(0),
        }
    }

    fn set_usage(&mut self, usage: &TaskUsage) {
        // A higher count came from an import or another machine, and this ledger lacks it.
        if Some(usage.tokens) >= self.tokens {
            self.tokens = Some(usage.tokens);
            self.cost_usd = usage.cost_usd;
            self.unpriced_tokens = (usage.unpriced_tokens > 0).then_some(usage.unpriced_tokens);
        }
    }
}
