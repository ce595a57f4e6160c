//! The context of one delivery of an event to a hook.

use std::cell::{OnceCell, RefCell};
use std::path::Path;

use anyhow::Result;

use crate::claude::{self, ConfigDirectory, HookEvent, Payload};
use crate::memory::records::AccessMode;
use crate::project::{Hook, Project, inventory};
use crate::sessions::transcripts::SessionLocation;
use crate::util::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookMode {
    Live,
    /// The hook writes nothing, runs no check, and records an explanation.
    Replay,
}

pub struct HookCall<'a> {
    pub hook: Hook,
    pub payload: &'a Payload,
    pub config_directory: &'a ConfigDirectory,
    mode: HookMode,
    project: OnceCell<Option<Project>>,
    log_project: RefCell<Option<Project>>,
    explanation: RefCell<Vec<String>>,
    notices: RefCell<Vec<String>>,
}

impl<'a> HookCall<'a> {
    pub fn new(
        hook: Hook,
        payload: &'a Payload,
        config_directory: &'a ConfigDirectory,
        mode: HookMode,
    ) -> Self {
        Self {
            hook,
            payload,
            config_directory,
            mode,
            project: OnceCell::new(),
            log_project: RefCell::default(),
            explanation: RefCell::default(),
            notices: RefCell::default(),
        }
    }

    pub(crate) fn is_replay(&self) -> bool {
        self.mode == HookMode::Replay
    }

    /// Returns whether the hook's reads may refresh their caches.
    pub(crate) fn get_access_mode(&self) -> AccessMode {
        match self.mode {
            HookMode::Live => AccessMode::ReadWrite,
            HookMode::Replay => AccessMode::ReadOnly,
        }
    }

    /// Returns the project of the session's working directory, or else of its start directory.
    pub(crate) fn get_project(&self) -> Option<&Project> {
        let find_project = || {
            Project::find_containing(self.config_directory, &self.payload.cwd).or_else(|| {
                let start = claude::env::get_start_directory()
                    .filter(|directory| *directory != self.payload.cwd)?;
                Project::find_containing(self.config_directory, &start)
            })
        };
        self.project.get_or_init(find_project).as_ref()
    }

    /// Caches `project` for [`HookCall::get_project`] if the session is working in its root.
    pub(super) fn cache_project(&self, project: &Project) {
        if project.root() == self.payload.cwd {
            self.project.get_or_init(|| Some(project.clone()));
        }
    }

    /// Describes where the session whose transcript is `transcript` started and is now.
    pub(crate) fn locate_session<'s>(&'s self, transcript: &'s Path) -> SessionLocation<'s> {
        SessionLocation {
            config_directory: self.config_directory,
            transcript,
            start_directory: claude::env::get_start_directory(),
            current_directory: &self.payload.cwd,
            current_project: self.get_project(),
        }
    }

    /// Returns the session's project, if there is one and this hook is enabled there.
    pub(crate) fn get_active_project(&self) -> Result<Option<&Project>> {
        let Some(project) = self.get_project() else {
            self.add_explanation(|| format!("{} is in no project", self.payload.cwd.display()));
            return Ok(None);
        };
        Ok(self.is_active_in(project)?.then_some(project))
    }

    /// Returns `true` if this hook is neither paused nor disabled in `project`.
    pub(crate) fn is_active_in(&self, project: &Project) -> Result<bool> {
        if project.is_paused() {
            self.add_explanation(|| "the project is paused".to_owned());
            return Ok(false);
        }
        let is_enabled = project.get_config()?.hooks.is_enabled(self.hook);
        if !is_enabled {
            self.add_explanation(|| "config switches this hook off".to_owned());
        }
        if is_enabled && !self.is_replay() {
            // The call can be decided without these records, and session-start reports a failure.
            let _ = self.record_project(project);
        }
        Ok(is_enabled)
    }

    /// Records the identity and the rules of `project`, and queues any notice about them for the
    /// user.
    pub(super) fn record_project(&self, project: &Project) -> Result<()> {
        let shows_messages = matches!(
            self.payload.event,
            HookEvent::SessionStart(_)
                | HookEvent::BeforeTool(_)
                | HookEvent::AfterTool(_)
                | HookEvent::Stop { .. }
        );
        if !project.uses_last_known_rules() {
            project.update_last_known_rules()?;
        } else if shows_messages {
            let notice = project.take_last_known_rules_notice()?;
            self.notices.borrow_mut().extend(notice);
        }
        if project.is_identity_recorded() {
            return Ok(());
        }
        project.record_identity()?;
        if let Some(predecessor) = inventory::find_predecessor(project)? {
            let id = predecessor.id.as_str();
            let path = text::to_single_line(predecessor.paths.last().map_or(id, String::as_str));
            self.notices.borrow_mut().push(format!(
                "vibe-hooks: if this is the project that was at {path}, `vibe-hooks projects \
                 relink {id}` brings back its saved sessions, trust and usage."
            ));
        }
        Ok(())
    }

    /// Logs the response in `project` instead of the session's project.
    pub(crate) fn set_log_project(&self, project: &Project) {
        self.log_project.replace(Some(project.clone()));
    }

    pub(super) fn get_log_project(&self) -> Option<Project> {
        let log_project = self.log_project.borrow().clone();
        log_project.or_else(|| self.get_project().cloned())
    }

    /// Adds a line to the output of `replay`. A live hook does not call `build_line`.
    pub(crate) fn add_explanation(&self, build_line: impl FnOnce() -> String) {
        if self.is_replay() {
            let line = build_line();
            self.explanation.borrow_mut().push(line);
        }
    }

    /// Returns the messages for the user that arose outside the hook's own handler.
    pub(crate) fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }

    pub(crate) fn into_explanation(self) -> Vec<String> {
        self.explanation.into_inner()
    }
}
