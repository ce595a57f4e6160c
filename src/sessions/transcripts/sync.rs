//! Exchanges sessions with a remote that the user configured.
//!
//! A machine appends only to its own refs, so two versions of a ref differ only in their number of
//! saves and the revision of each. They are merged save by save, without conflict. Fetched objects
//! go to an inbox repository, and are redacted when copied into the store.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::format::{self, RefMap, SAVES_REF_PREFIX, SessionSave, TOMBSTONES_REF_PREFIX};
use super::project_label::{LABELS_REF_PREFIX, ProjectLabel};
use super::store::SessionStore;
use crate::claude::SessionId;
use crate::git::bare::{BareRepository, Id, RefUpdate};
use crate::redact::Redactor;
use crate::util::files;

const REMOTE_KEY: &str = "vibe-hooks.remote";
/// Another machine may push between listing the remote's refs and pushing.
const MAX_PUSH_ATTEMPTS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
enum SyncDirection {
    #[strum(to_string = "pull from")]
    Pull,
    #[strum(to_string = "push to")]
    Push,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Selection {
    OwnProject,
    All,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct SyncReport {
    /// The remote's URL, with credentials redacted.
    pub remote: String,
    pub sent: BTreeSet<SessionId>,
    pub received: BTreeSet<SessionId>,
    /// Sessions that another machine has forgotten, and that were removed locally too.
    pub forgotten: BTreeSet<SessionId>,
    /// Sessions that a pull left on the remote because another project pushed them, or that a push
    /// did not send because they are not known to belong to this project.
    pub skipped: BTreeSet<SessionId>,
}

impl SessionStore<'_> {
    /// Fetches the remote's sessions of this project. `remote` is a URL or an absolute path; `None`
    /// means the stored remote.
    pub(crate) fn pull_sessions(
        &self,
        remote: Option<&str>,
        redactor: &Redactor,
    ) -> Result<SyncReport> {
        self.run_sync(SyncDirection::Pull, remote, redactor, |url, report| {
            let mut remote_refs = self.list_remote_refs(url)?;
            let local_refs = self.list_refs()?;
            let foreign_machines =
                self.read_labels(&ProjectLabel::new(self.project), &remote_refs)?;
            remote_refs.retain(|name, _| {
                let machine = format::get_machine(name).unwrap_or_default();
                let is_skipped =
                    foreign_machines.contains(machine) && !local_refs.contains_key(name);
                if is_skipped {
                    report.skipped.extend(format::parse_ref_session(name));
                }
                !is_skipped
            });
            self.receive_refs(url, &remote_refs, redactor, report)
        })
    }

    /// Like [`SessionStore::pull_sessions`], including the sessions that other projects pushed.
    pub(crate) fn pull_all(&self, remote: Option<&str>, redactor: &Redactor) -> Result<SyncReport> {
        self.run_sync(SyncDirection::Pull, remote, redactor, |url, report| {
            let remote_refs = self.list_remote_refs(url)?;
            self.read_labels(&ProjectLabel::new(self.project), &remote_refs)?;
            self.receive_refs(url, &remote_refs, redactor, report)
        })
    }

    /// Pushes the local sessions and tombstones to `remote`, and nowhere else.
    pub(crate) fn push_sessions(
        &self,
        remote: Option<&str>,
        redactor: &Redactor,
    ) -> Result<SyncReport> {
        self.push_selection(Selection::OwnProject, remote, redactor)
    }

    /// Like [`SessionStore::push_sessions`], including the pulled sessions that may belong to another project.
    pub(crate) fn push_all(&self, remote: Option<&str>, redactor: &Redactor) -> Result<SyncReport> {
        self.push_selection(Selection::All, remote, redactor)
    }

    fn push_selection(
        &self,
        selection: Selection,
        remote: Option<&str>,
        redactor: &Redactor,
    ) -> Result<SyncReport> {
        self.run_sync(SyncDirection::Push, remote, redactor, |url, report| {
            let mut remote_refs = self.list_remote_refs(url)?;
            let mut attempt_count = 1;
            loop {
                let Err(error) = self.send_refs(selection, url, &remote_refs, redactor, report)
                else {
                    return Ok(());
                };
                match self.list_remote_refs(url) {
                    Ok(current_refs)
                        if current_refs != remote_refs && attempt_count < MAX_PUSH_ATTEMPTS =>
                    {
                        remote_refs = current_refs
                    }
                    _ => return Err(error),
                }
                attempt_count += 1;
            }
        })
    }

    pub(super) fn get_inbox_directory(&self) -> PathBuf {
        self.get_local_directory().join("inbox.git")
    }

    fn run_sync(
        &self,
        direction: SyncDirection,
        remote: Option<&str>,
        redactor: &Redactor,
        exchange: impl FnOnce(&str, &mut SyncReport) -> Result<()>,
    ) -> Result<SyncReport> {
        let stored_remote = || self.repository.get_config_value(REMOTE_KEY);
        let url = remote.map(str::to_owned).or_else(stored_remote).context(
            "no remote is named yet; give the URL or path of a private repository for transcripts",
        )?;
        anyhow::ensure!(
            url.contains([':', '/', '\\']),
            "`{url}` is no URL or path; the project's own remotes are never used, so give the URL \
             of a private repository for transcripts"
        );
        let _maintenance_lock = self.wait_for_maintenance_lock()?;
        self.create_if_missing()?;
        let mut report = SyncReport {
            remote: redactor.redact_string(&url),
            ..SyncReport::default()
        };
        let result = exchange(&url, &mut report);
        files::remove_tree(&self.get_inbox_directory())?;
        self.purge_if_due()?;
        self.back_up_saves()?;
        result.with_context(|| format!("cannot {direction} {}", report.remote))?;
        // Pulling from another user's remote must not redirect the next push.
        if direction == SyncDirection::Push || stored_remote().is_none() {
            self.repository.set_config_value(REMOTE_KEY, &url)?;
        }
        if self.repository.needs_packing() {
            self.repository.pack_objects()?;
        }
        Ok(report)
    }

    fn send_refs(
        &self,
        selection: Selection,
        url: &str,
        remote_refs: &RefMap,
        redactor: &Redactor,
        report: &mut SyncReport,
    ) -> Result<()> {
        // The remote refs that will be replaced may contain saves or redactions that are missing
        // locally.
        let mut shared = remote_refs.clone();
        let local_refs = self.list_refs()?;
        shared.retain(|name, _| {
            local_refs.contains_key(name) || name.starts_with(TOMBSTONES_REF_PREFIX)
        });
        self.receive_refs(url, &shared, redactor, report)?;

        let mut local_refs = self.list_refs()?;
        let forgotten = self.list_forgotten()?;
        let machine = self.load_identity()?.get_machine_id();
        let label_commit = format::write_placeholder_commit(&self.repository)?;
        let label = ProjectLabel::new(self.project);
        self.read_labels(&label, remote_refs)?;
        if selection == Selection::OwnProject {
            report.skipped =
                self.exclude_unverified_refs(&mut local_refs, remote_refs, &forgotten)?;
        }
        // The labels go first, so that no pull sees a session without its project.
        let mut updates = label.get_updates(&machine, &local_refs, remote_refs, label_commit);
        // In this order the tombstones go before the saves.
        for name in local_refs
            .keys()
            .chain(remote_refs.keys())
            .collect::<BTreeSet<_>>()
        {
            let local_tip = local_refs.get(name).copied();
            let remote_tip = remote_refs.get(name).copied();
            let new = match format::parse_ref_session(name) {
                _ if name.starts_with(TOMBSTONES_REF_PREFIX) => remote_tip.or(local_tip),
                Some(session) if forgotten.contains(&session) => None,
                _ => local_tip.or(remote_tip),
            };
            if new != remote_tip {
                let name = name.clone();
                updates.push(RefUpdate {
                    name,
                    expected_id: remote_tip,
                    new_id: new,
                });
            }
        }
        self.repository.push_refs(url, &updates)?;
        let sent = updates
            .iter()
            .filter_map(|update| format::parse_ref_session(&update.name));
        report.sent.extend(sent);
        Ok(())
    }

    /// Records the machines that `remote_refs` labels with this project, and returns the other
    /// labeled ones.
    fn read_labels(&self, label: &ProjectLabel, remote_refs: &RefMap) -> Result<BTreeSet<String>> {
        let mut own_machines = label.classify_machines(self.project, remote_refs);
        let foreign_machines = own_machines.extract_if(.., |_, is_own| !*is_own);
        let foreign_machines = foreign_machines.map(|(machine, _)| machine).collect();
        self.add_own_machines(own_machines.into_keys().collect())?;
        Ok(foreign_machines)
    }

    /// Removes from `local_refs` those that would give the remote new saves of a machine that is
    /// not known to be this project's, and returns their sessions. A redaction is still sent.
    fn exclude_unverified_refs(
        &self,
        local_refs: &mut RefMap,
        remote_refs: &RefMap,
        forgotten: &BTreeSet<SessionId>,
    ) -> Result<BTreeSet<SessionId>> {
        let mut changed_refs = local_refs.clone();
        changed_refs.retain(|name, tip| remote_refs.get(name) != Some(&*tip));
        // `receive_refs` has fetched the remote's form of each ref that differs.
        let inbox = BareRepository::new(self.get_inbox_directory());
        let read_time = |repository, tip| {
            anyhow::Ok(
                SessionSave::read_with_parent(repository, tip)?
                    .0
                    .manifest
                    .time,
            )
        };
        let mut skipped = BTreeSet::new();
        for name in self.find_unverified_refs(changed_refs.keys().map(String::as_str))? {
            let session = format::parse_ref_session(name);
            if let Some(session) = session.filter(|session| !forgotten.contains(session)) {
                let local_time = read_time(&self.repository, changed_refs[name])?;
                let remote_tip = remote_refs.get(name);
                let remote_time = remote_tip.and_then(|tip| read_time(&inbox, *tip).ok());
                if remote_time >= Some(local_time) {
                    continue;
                }
                skipped.insert(session);
            }
            local_refs.remove(name);
        }
        Ok(skipped)
    }

    fn receive_refs(
        &self,
        url: &str,
        remote_refs: &RefMap,
        redactor: &Redactor,
        report: &mut SyncReport,
    ) -> Result<()> {
        let local_refs = self.list_refs()?;
        let mut forgotten = self.list_forgotten()?;
        let mut refs_to_fetch = Vec::new();
        for (name, tip) in remote_refs {
            let Some(session) =
                format::parse_ref_session(name).filter(|session| !forgotten.contains(session))
            else {
                continue;
            };
            if name.starts_with(TOMBSTONES_REF_PREFIX) {
                self.write_tombstone(&session)?;
                let suffix = format!("/{session}");
                if local_refs
                    .keys()
                    .any(|local_name| local_name.ends_with(&suffix))
                {
                    report.forgotten.insert(session.clone());
                }
                forgotten.insert(session);
            } else if local_refs.get(name) != Some(tip) {
                refs_to_fetch.push((name.as_str(), session));
            }
        }
        if refs_to_fetch.is_empty() {
            return Ok(());
        }
        files::remove_tree(&self.get_inbox_directory())?;
        let inbox = BareRepository::new(self.get_inbox_directory());
        inbox.create_atomically(|repository| repository.set_alternate(&self.repository))?;
        inbox.fetch_refs(url, refs_to_fetch.iter().map(|(name, _)| *name))?;
        for (name, session) in refs_to_fetch {
            if self.merge_inbox_ref(&inbox, name, &session, redactor)? {
                self.record_usage(&session)?;
                report.received.insert(session);
            }
        }
        Ok(())
    }

    /// Merges the ref `name` of `inbox` into the local ref. Returns `true` if the local ref
    /// changed.
    fn merge_inbox_ref(
        &self,
        inbox: &BareRepository,
        name: &str,
        session: &SessionId,
        redactor: &Redactor,
    ) -> Result<bool> {
        let _lock = self.wait_for_session(session)?;
        let local_saves =
            SessionSave::read_chain(&self.repository, self.repository.resolve_ref(name)?)?;
        let remote_saves = SessionSave::read_chain(inbox, inbox.resolve_ref(name)?)?;
        let merged =
            SessionSave::merge_chains(&local_saves, remote_saves, |mut save, local_save| {
                let ordering = local_save
                    .map(|local_save| save.manifest.revision.cmp(&local_save.manifest.revision));
                match ordering {
                    Some(Ordering::Less) => return Ok(None),
                    // The two sides redacted different text. The remote save, redacted again
                    // locally, supersedes both.
                    Some(Ordering::Equal) => save.manifest.revision += 1,
                    Some(Ordering::Greater) | None => {}
                }
                self.copy_redacted(inbox, &save, redactor).map(Some)
            })?;
        self.replace_chain(name, session, &local_saves, &merged)
    }

    pub(super) fn list_refs(&self) -> Result<RefMap> {
        Ok(filter_session_refs(self.repository.list_refs("refs/*")?))
    }

    fn list_remote_refs(&self, url: &str) -> Result<RefMap> {
        let globs = [SAVES_REF_PREFIX, TOMBSTONES_REF_PREFIX, LABELS_REF_PREFIX]
            .map(|prefix| format!("{prefix}*"));
        let globs = globs.each_ref().map(String::as_str);
        let mut refs = RefMap::from_iter(self.repository.list_remote_refs(url, &globs)?);
        refs.retain(|name, _| {
            name.starts_with(LABELS_REF_PREFIX) || format::parse_ref_session(name).is_some()
        });
        Ok(refs)
    }
}

fn filter_session_refs(refs: Vec<(String, Id)>) -> RefMap {
    let is_session_ref = |(name, _): &(String, Id)| format::parse_ref_session(name).is_some();
    refs.into_iter().filter(is_session_ref).collect()
}
