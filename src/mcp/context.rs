//! The state that one tool call runs with.

use std::path::Path;

use anyhow::Result;

use crate::claude::ConfigDirectory;
use crate::memory::notes::NoteStore;
use crate::memory::tasks::{Actor, TaskStore};
use crate::project::Project;
use crate::sessions::usage;
use crate::util::time::{DateTime, Utc};

/// The project, actor and time of a tool call.
pub(super) struct ToolContext {
    pub project: Project,
    pub actor: Actor,
    pub now: DateTime<Utc>,
}

impl ToolContext {
    /// Loads the project that contains `directory`. Each call does so, so that changes to the
    /// config or phase file take effect.
    pub(crate) fn load(config_directory: &ConfigDirectory, directory: &Path) -> Result<Self> {
        Ok(Self {
            project: Project::require_containing(config_directory, directory)?,
            actor: Actor::from_env(),
            now: Utc::now(),
        })
    }

    pub(crate) fn open_tasks(&self) -> TaskStore<'_> {
        TaskStore::new(&self.project, self.actor.clone(), self.now)
            .with_usage_provider(usage::measure_task_usage)
    }

    pub(crate) fn open_notes(&self) -> Result<NoteStore<'_>> {
        let session = self.actor.resolve_current_session(&self.project)?.session;
        Ok(NoteStore::new(&self.project, session, self.now))
    }
}
