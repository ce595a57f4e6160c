//! The start and end of a call, a check and a turn. Files are compared at these points, and
//! differences are attributed to calls.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::changes::{ChangeAuthor, ChangeLog, DetectedChange};
use super::journal::{CallId, CallJournal, CallStart, OpenCall, Prediction};
use super::{ChangeDetector, ChangeReport, compute_edit_key};
use crate::claude::SessionId;
use crate::guard::scope::ActiveOverrides;
use crate::guard::scope::approval::Approval;
use crate::project::Hook;
use crate::sessions::activity;
use crate::sessions::activity::stat::{self, FileStat, Timestamp};

/// The interval at which old copies are removed while nothing else changes.
const CLEANUP_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// The longest that the client is expected to take from the end of a tool to the start of its hook.
const MAX_HOOK_DELAY: Duration = Duration::from_secs(2);

/// What the client reports when a call has ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallCompletion {
    /// How long the tool ran, without the time at a permission prompt.
    pub duration: Option<Duration>,
    /// The command is still running.
    pub is_in_background: bool,
}

impl ChangeDetector<'_> {
    /// Records the state just before a call. Returns the roots of the nested projects.
    pub fn begin_call(
        &self,
        call_start: CallStart,
        prediction: &Prediction,
    ) -> Result<Vec<PathBuf>> {
        self.record_visit(call_start.call.session.as_ref())?;
        let mut journal = CallJournal::open(&self.state_directory)?;
        journal.state.remove_superseded_calls(&call_start);
        journal.state.take_prediction(&call_start.call);
        let entry = (call_start.call.clone(), prediction.clone());
        journal.state.predictions.push(entry);
        self.push_call(call_start, &mut journal)?;
        let nested = journal.state.nested_projects.iter();
        Ok(nested.map(|path| self.root.join(path)).collect())
    }

    /// Ends `call` and reports the changes. Returns `None` if `call` is not open in this work tree.
    pub fn end_call(
        &self,
        call: &CallId,
        completion: CallCompletion,
    ) -> Result<Option<ChangeReport>> {
        let earliest_start = completion.duration.map_or(0, |duration| {
            let elapsed = duration.saturating_add(MAX_HOOK_DELAY).as_nanos();
            stat::get_current_time().saturating_sub(elapsed.try_into().unwrap_or(Timestamp::MAX))
        });
        let mut journal = CallJournal::open(&self.state_directory)?;
        let Some(open_call) = journal.state.find_call(call).cloned() else {
            return Ok(None);
        };
        let was_alone = journal.state.has_run_alone(&open_call);
        let end_time = self.compare_if_needed(open_call.start.is_guarded, &mut journal)?;
        journal.state.take_call(call);
        let prediction = journal.state.take_prediction(call);
        if completion.is_in_background && open_call.start.is_guarded {
            journal.state.add_background_session(&call.session);
        }
        if let Some(session) = &call.session {
            let span = (
                open_call.started_at.max(earliest_start).min(end_time),
                end_time,
            );
            activity::record_activity(&self.state_directory, session, span, None)?;
            if was_alone {
                self.record_pending_edits(session, &prediction.edits, open_call.started_at)?;
            }
        }
        for approval in &open_call.start.approvals {
            if let Approval::LockedPath(file) = approval {
                journal.state.approve_resolution(self.format_path(file));
            }
        }
        let author = ChangeAuthor::Session(call.session.clone());
        // A change can predate the tool's start while the permission prompt is open.
        let was_delayed = earliest_start > open_call.started_at;
        let may_be_author = |change: &DetectedChange| {
            let is_earlier = change.changed_at.is_some_and(|time| time < earliest_start);
            !(was_delayed && is_earlier)
                && prediction.may_change(&change.to_absolute_path(&self.root))
        };
        self.finish_call(&open_call, &author, &may_be_author, &mut journal)
            .map(Some)
    }

    /// Runs a check through `run`, and reports the locked files that changed meanwhile.
    pub(crate) fn observe_check<R>(
        &self,
        session: Option<&SessionId>,
        command: &str,
        run: impl FnOnce() -> R,
    ) -> (R, Result<ChangeReport>) {
        if !self.is_guard_enabled() {
            return (run(), Ok(ChangeReport::default()));
        }
        let call_start = CallStart::for_check(session, command);
        let call = call_start.call.clone();
        let begin_result = CallJournal::open(&self.state_directory)
            .and_then(|mut journal| self.push_call(call_start, &mut journal));
        let result = run();
        let report = begin_result.and_then(|()| {
            let mut journal = CallJournal::open(&self.state_directory)?;
            self.compare_with_snapshot(&mut journal)?;
            match journal.state.take_call(&call) {
                Some(open_call) => {
                    let author = ChangeAuthor::Check(command.to_owned());
                    self.finish_call(&open_call, &author, &|_| true, &mut journal)
                }
                None => journal.save().map(|()| ChangeReport::default()),
            }
        });
        (result, report)
    }

    /// Records that a file tool wrote the real path `file`. The guard has already evaluated that
    /// write.
    pub fn record_edit(&self, session: Option<&SessionId>, file: &Path) -> Result<()> {
        let mut journal = CallJournal::open(&self.state_directory)?;
        let key = FileStat::from_path(file).map(|stat| compute_edit_key(file, &stat));
        journal.state.edits.extend(key);
        let path = self.format_path(file);
        // A merge may have stopped since the last comparison, if the user ran it.
        if let Some(checkout) = self.get_project().checkout()
            && checkout.is_operation_in_progress()
        {
            journal.state.resolutions.push(path.clone());
        }
        let timestamp = journal.read_file_clock()?;
        journal.save()?;
        match session {
            Some(session) if !activity::is_data_path(&path) => activity::record_activity(
                &self.state_directory,
                session,
                (timestamp, timestamp),
                Some(path),
            ),
            _ => Ok(()),
        }
    }

    /// Returns, at the end of a turn, the session's unresolved violations and the changes that have
    /// not been reported yet. Paths are absolute unless this work tree is at `current_root`.
    pub(crate) fn report_turn(
        &self,
        session: &SessionId,
        has_background_tasks: bool,
        current_root: &Path,
    ) -> Result<ChangeReport> {
        let mut journal = CallJournal::open(&self.state_directory)?;
        // A script may have left a process running, which no event shows.
        self.compare_if_needed(journal.state.is_guarded, &mut journal)?;
        let state = &mut journal.state;
        state.calls.retain(|OpenCall { start, .. }| {
            start.call.session.as_ref() != Some(session)
                || (start.is_in_subagent && has_background_tasks)
        });
        if !has_background_tasks {
            let background = &mut state.background_sessions;
            background.retain(|other| other.as_ref() != Some(session));
        }
        let is_cleanup_due = stat::is_older(
            state.cleaned_up_at,
            CLEANUP_INTERVAL,
            stat::get_current_time(),
        );
        if is_cleanup_due {
            state.cleaned_up_at = stat::get_current_time();
            state.nested_projects = self.list_nested_projects();
            self.clean_up_other_trees();
        }
        let mut report = ChangeReport::default();
        if is_cleanup_due || !state.is_all_resolved {
            self.update_changes(state, |changes, state| {
                self.drop_reverted_branch_changes(changes);
                for change in &mut changes.entries {
                    let mut candidates = change.candidates.iter();
                    let has_open_candidate =
                        candidates.any(|candidate| state.find_call(&candidate.call).is_some());
                    if change.is_violation_by(Some(session))
                        || !(change.is_reported || has_open_candidate)
                    {
                        report.add_change(change);
                    }
                }
                Ok(())
            })?;
        }
        journal.save()?;
        report.qualify_paths(&self.root, current_root);
        Ok(report)
    }

    fn push_call(&self, call_start: CallStart, journal: &mut CallJournal) -> Result<()> {
        let started_at = self.compare_if_needed(call_start.is_guarded, journal)?;
        let state = &mut journal.state;
        state.is_guarded = call_start.is_guarded;
        if call_start.is_background && call_start.is_guarded {
            state.add_background_session(&call_start.call.session);
        }
        state.calls.push(OpenCall {
            start: call_start,
            started_at,
        });
        journal.save()
    }

    /// Attributes the changes for which the ended `call` is a candidate, and saves `journal`.
    /// `may_be_author` is `false` for a change that the call cannot have made.
    fn finish_call(
        &self,
        call: &OpenCall,
        author: &ChangeAuthor,
        may_be_author: &dyn Fn(&DetectedChange) -> bool,
        journal: &mut CallJournal,
    ) -> Result<ChangeReport> {
        let mut report = ChangeReport::default();
        if call.start.is_guarded && !journal.state.is_all_resolved {
            report = self.update_changes(&mut journal.state, |changes, _| {
                Ok(self.attribute_changes(changes, call, author, may_be_author))
            })?;
        }
        journal.save()?;
        Ok(report)
    }

    fn attribute_changes(
        &self,
        changes: &mut ChangeLog,
        open_call: &OpenCall,
        author: &ChangeAuthor,
        may_be_author: &dyn Fn(&DetectedChange) -> bool,
    ) -> ChangeReport {
        let call = &open_call.start.call;
        let is_paused = self.get_project().is_paused();
        // An override that expired during the call still applies to it.
        let started_at = stat::to_system_time(open_call.started_at);
        let overrides =
            ActiveOverrides::load(self.get_project(), call.session.as_ref(), started_at);
        let is_overridden = |change: &DetectedChange| {
            !change.weakens_rules
                && overrides
                    .as_ref()
                    .is_ok_and(|overrides| overrides.covers_path(&change.path))
        };
        let is_approved = |change: &DetectedChange| {
            open_call
                .start
                .is_change_approved(&change.to_absolute_path(&self.root), change.weakens_rules)
        };
        let mut report = ChangeReport::default();
        changes.entries.retain_mut(|change| {
            let candidate = change
                .candidates
                .iter()
                .find(|candidate| candidate.call == *call)
                .cloned();
            if candidate.is_none() && change.is_reported {
                return true;
            }
            if is_paused || is_overridden(change) || (candidate.is_some() && is_approved(change)) {
                return false;
            }
            let Some(candidate) = candidate else {
                report.add_change(change);
                return true;
            };
            if !may_be_author(change) {
                change.candidates.retain(|other| other.call != *call);
            } else {
                change
                    .candidates
                    .retain(|other| other.call.session != call.session);
                if change.author == ChangeAuthor::Unknown && !candidate.is_overlapped {
                    change.author = author.clone();
                    change.candidates.clear();
                }
            }
            report.add_change(change);
            true
        });
        report
    }

    fn is_guard_enabled(&self) -> bool {
        let project = self.get_project();
        let config = project.get_config();
        !project.is_paused() && config.is_ok_and(|config| config.hooks.is_enabled(Hook::ScopeGuard))
    }

    /// Compares the files if `is_needed`. Returns the current time of the file system's clock.
    fn compare_if_needed(&self, is_needed: bool, journal: &mut CallJournal) -> Result<Timestamp> {
        if !is_needed {
            return journal.read_file_clock();
        }
        self.compare_with_snapshot(journal)?;
        Ok(journal.state.compared_at)
    }
}
