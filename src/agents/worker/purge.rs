//! Removing agent output from the runs that this clone has stored.

use anyhow::Result;

use super::queue::{self, QueueFile};
use super::{RunState, TaskRun};
use crate::claude::SessionId;
use crate::memory::tasks::workers;
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::state_file;

/// Applies `redactor` to the text of every stored run.
pub(crate) fn redact_runs(project: &Project, redactor: &Redactor) -> Result<()> {
    edit_runs(project, |run| {
        let texts = [&mut run.title, &mut run.summary, &mut run.report].into_iter();
        for text in texts.chain(&mut run.reason).chain(&mut run.log) {
            *text = redactor.redact_string(text);
        }
    })
}

/// Deletes the log, the last message and the failure reason of the runs that `session` worked on.
pub(crate) fn purge_session_output(project: &Project, session: &SessionId) -> Result<()> {
    edit_runs(project, |run| {
        if !has_session(project, run, session) {
            return;
        }
        run.summary.clear();
        run.log = None;
        if run.is_failed || run.state == RunState::Queued {
            run.reason = Some("its last attempt failed".to_owned());
        }
    })
}

fn has_session(project: &Project, run: &TaskRun, session: &SessionId) -> bool {
    let task = workers::open_task(project, &run.task_id).ok().flatten();
    let recorded = task.iter().flat_map(|task| &task.record.sessions);
    let mut sessions = recorded.chain(&run.unrecorded_usage.sessions);
    sessions.any(|id| id == session.as_str())
}

fn edit_runs(project: &Project, edit: impl Fn(&mut TaskRun)) -> Result<()> {
    for file in queue::list_queue_files(project) {
        let _lock = queue::lock_queue_file(&file)?;
        state_file::update_state(&file, |queue: &mut QueueFile| {
            queue.runs.values_mut().for_each(&edit);
            Ok(())
        })?;
    }
    Ok(())
}
