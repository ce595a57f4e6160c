//! Compares the files with the snapshot, and updates the snapshot.

mod attribution;
mod editor_saves;
mod scan;
mod stashes;
mod suspension;
mod user_edits;
use std::fs::OpenOptions;

use anyhow::{Context, Result};

pub(crate) use scan::EXEMPT_NAMES;
pub(crate) use user_edits::record_user_edits;

use scan::{ScanMode, TreeScanner};

use super::changes::ChangeLog;
use super::content::copies::{self, CopyStore};
use super::content::snapshot::{RuleFileRecord, Snapshot, SnapshotDifference, read_snapshot};
use super::journal::{CallJournal, JournalState};
use super::{ChangeDetector, SNAPSHOT_FILE};
use crate::git::Checkout;
use crate::git::ignore::is_ignore_file;
use crate::guard::scope::{Scope, weakening};
use crate::phase::{self, Phase};
use crate::project::{PHASE_FILE, Project};
use crate::sessions::activity::stat::{self, Timestamp, decode_path};
use crate::util::checksummed;
use crate::util::files::{self, UnreadableFile};

/// Each nested project is compared before and after every call.
const MAX_NESTED_PROJECTS: usize = 16;
/// The copies file is rebuilt when this many of its bytes are unused.
const MAX_UNUSED_BYTES: u64 = 32 << 20;

impl ChangeDetector<'_> {
    /// Compares the files with the snapshot. The open calls are the candidate causes of any
    /// difference.
    pub(crate) fn compare_with_snapshot(&self, journal: &mut CallJournal) -> Result<()> {
        let path = self.state_directory.join(SNAPSHOT_FILE);
        let bytes = read_snapshot(&self.state_directory)?;
        let snapshot =
            Snapshot::from_bytes(&bytes).with_context(|| UnreadableFile(path.clone()))?;
        let stale_directories = snapshot
            .as_ref()
            .map(|snapshot| snapshot.list_stale_directories(&self.root));
        let is_current = !journal.state.needs_scan
            && stale_directories.as_ref().is_some_and(Vec::is_empty)
            && snapshot.as_ref().is_some_and(|snapshot| {
                snapshot.are_rule_files_unchanged()
                    && !needs_new_copies(snapshot.copies_created_at, snapshot.copies_unused_bytes)
            });
        let checkout = Checkout::find_containing(&self.root);
        let stashes = match &checkout {
            Some(checkout) => self.record_new_stashes(checkout, &mut journal.state)?,
            None => None,
        };
        if !is_current {
            let updated_snapshot = self.scan_for_changes(
                snapshot,
                stale_directories.unwrap_or_default(),
                &mut journal.state,
            )?;
            let file = files::open_private_file(&path, OpenOptions::new().write(true))?;
            checksummed::write_frame(&file, &updated_snapshot, Snapshot::VERSION, bytes.len())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        journal.state.compared_at = journal.read_file_clock()?;
        let state = &mut journal.state;
        state.edits.clear();
        // The scan needed the stashes that have been dropped since the last comparison.
        if let Some(stashes) = stashes {
            state.stashes = stashes;
        }
        if let Some(checkout) = checkout {
            let head = checkout.read_head_state(state.head.as_ref());
            if !head.is_operation_in_progress {
                state.resolutions.clear();
            }
            state.head = Some(head);
        }
        Ok(())
    }

    fn scan_for_changes<'a>(
        &'a self,
        previous_snapshot: Option<Snapshot<'a>>,
        stale_directories: Vec<Vec<u8>>,
        state: &mut JournalState,
    ) -> Result<Snapshot<'a>> {
        let project = self.get_project();
        let is_first = previous_snapshot.is_none();
        let mut snapshot = previous_snapshot.unwrap_or_default();
        let copies = self.open_copies(snapshot.copies_unused_bytes, state)?;
        let directories = std::mem::take(&mut snapshot.directories);
        let mut scanner = TreeScanner::new(&self.root, directories, copies);

        // Changes are evaluated against the previous rules, because the call may have changed the
        // rules.
        let phase = Phase::parse(&snapshot.phase)?;
        let scope = Scope::new(project, &phase).with_stored_claims()?;
        scanner.scan_stale_directories(stale_directories, &scope)?;
        for file in &mut snapshot.rule_files {
            scanner.scan_rule_file(file, ScanMode::Compare);
        }
        let mut differences = std::mem::take(&mut scanner.differences);
        let has_ignore_change = differences
            .iter()
            .any(|difference| is_ignore_file(&difference.file));
        if has_ignore_change {
            remove_unignored_files(&mut differences, state.compared_at);
        }
        let has_rule_change = differences.iter().any(|difference| !difference.is_locked);
        self.record_differences(differences, &scope, &scanner.copies, state)?;

        if !is_first {
            self.record_branch_changes(&scope, state)?;
        }

        let is_recopy_due = is_first
            || needs_new_copies(snapshot.copies_created_at, scanner.copies.unused_bytes)
            || scanner.could_copy_more();
        let should_recopy = is_recopy_due && self.prepare_recopy(&scanner.copies)?;
        if should_recopy || is_first || has_rule_change || has_ignore_change {
            let mut mode = ScanMode::Adopt;
            if should_recopy {
                mode = ScanMode::Recopy;
                scanner.copies.clear()?;
                snapshot.copies_created_at = stat::get_current_time();
            }
            let new_phase = self.reload_rules(&mut snapshot, &mut scanner, mode);
            // While the phase file is unreadable, the last readable version applies.
            let new_phase = new_phase.as_ref().unwrap_or(&phase);
            if should_recopy || is_first || has_ignore_change || new_phase.entries != phase.entries
            {
                scanner.scan_all(&Scope::new(project, new_phase).with_stored_claims()?, mode)?;
                let late_differences = std::mem::take(&mut scanner.differences);
                self.record_differences(late_differences, &scope, &scanner.copies, state)?;
            }
        }
        if is_first || state.needs_scan {
            state.nested_projects = self.list_nested_projects();
        }
        // A process that may write the copies has to add the ones that are missing.
        state.needs_scan = !scanner.copies.is_writable();
        snapshot.copies_unused_bytes = scanner.copies.unused_bytes;
        snapshot.directories = scanner.directories.into_values().collect();
        Ok(snapshot)
    }

    /// Moves the copies to their expected directory if necessary, and opens them.
    fn open_copies(&self, unused_bytes: u64, state: &JournalState) -> Result<CopyStore> {
        let directory = self.relocate_copies()?;
        if state.needs_scan {
            self.clean_up_other_trees();
        }
        Ok(CopyStore::open(&directory, unused_bytes))
    }

    /// Extracts the previous content that recorded changes need from `copies`. Returns `true` if
    /// `copies` can then be cleared.
    fn prepare_recopy(&self, copies: &CopyStore) -> Result<bool> {
        if !copies.is_writable() {
            return Ok(false);
        }
        let changes = ChangeLog::load(&self.state_directory)?;
        Ok(changes.extract_previous_content(copies).is_ok())
    }

    /// Updates the rule files and the phase in `snapshot`. Returns the phase, or `None` if the phase
    /// file is unreadable.
    fn reload_rules(
        &self,
        snapshot: &mut Snapshot,
        scanner: &mut TreeScanner,
        mode: ScanMode,
    ) -> Option<Phase> {
        self.add_missing_rule_files(&mut snapshot.rule_files);
        for file in &mut snapshot.rule_files {
            scanner.scan_rule_file(file, mode);
        }
        let (text, phase) = self.read_phase()?;
        snapshot.phase = text.into();
        Some(phase)
    }

    /// Returns the projects below this one that have a phase file in its repository.
    pub(crate) fn list_nested_projects(&self) -> Vec<String> {
        let project = self.get_project();
        let Some(checkout) = project.checkout() else {
            return Vec::new();
        };
        let files = checkout.find_files_by_name(PHASE_FILE).unwrap_or_default();
        let find_root = |file: &String| {
            let nested = Project::find_containing_resolved(
                self.config_directory,
                checkout.root.join(file).parent()?,
            )?;
            project
                .to_relative_path(nested.root())
                .filter(|path| !path.is_empty())
        };
        let mut roots: Vec<_> = files.iter().filter_map(find_root).collect();
        roots.sort_unstable();
        roots.dedup();
        roots.truncate(MAX_NESTED_PROJECTS);
        roots
    }

    fn read_phase(&self) -> Option<(String, Phase)> {
        let file = self.get_project().phase_file();
        let text = file.map_or(Ok(None), |file| files::read_text(file, phase::MAX_BYTES));
        let text = text.ok()?.unwrap_or_default();
        Phase::parse(&text).ok().map(|phase| (text, phase))
    }

    /// Adds the project's rule files that are not yet in `rule_files`.
    fn add_missing_rule_files(&self, rule_files: &mut Vec<RuleFileRecord>) {
        let project = self.get_project();
        let exclude_file = project
            .checkout()
            .map(|checkout| checkout.common_directory.join("info/exclude"));
        for path in weakening::list_rule_files(project)
            .into_iter()
            .chain(exclude_file)
        {
            if !rule_files
                .iter()
                .any(|file| decode_path(&file.path) == path)
            {
                rule_files.push(RuleFileRecord::new_absent(path));
            }
        }
    }
}

/// Removes the files that seem new only because they are no longer ignored.
fn remove_unignored_files(differences: &mut Vec<SnapshotDifference>, compared_at: Timestamp) {
    differences.retain(|difference| {
        let is_old = difference
            .stat
            .is_some_and(|stat| stat.changed_at < compared_at);
        difference.before.is_some() || !is_old
    });
}

fn needs_new_copies(created_at: Timestamp, unused_bytes: u64) -> bool {
    unused_bytes > MAX_UNUSED_BYTES
        || (unused_bytes > 0
            && stat::is_older(created_at, copies::MAX_AGE, stat::get_current_time()))
}
