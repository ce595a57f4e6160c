//! Comparing the changed files of one work tree with its revisions.

use std::cell::{Cell, LazyCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use super::objects::{self, ContentDigest, TreeEntries, TreeEntry};
use super::{ContentOrigin, PathState, PathTransition, RevisionSet};
use crate::git::Checkout;
use crate::util::paths;

/// How many copies are passed through git's filters, which takes a process for each.
const MAX_FILTERED_COPIES: usize = 16;

struct TransitionMatcher<'a> {
    checkout: &'a Checkout,
    revisions: &'a RevisionSet,
    /// The trees of `revisions.current` that exist.
    current: Vec<TreeEntries>,
    previous: TreeEntries,
    /// What an unfinished operation has stashed.
    autostash: TreeEntries,
    /// For each path, the objects that were written and committed within the period.
    authored: HashMap<String, Vec<Option<String>>>,
    digests: HashMap<String, ContentDigest>,
    /// The ids of the files whose bytes match no blob, but might after conversion.
    filtered_ids: HashMap<String, String>,
    filtered_copy_count: Cell<usize>,
}

impl Checkout {
    /// Returns the origin of each of `transitions`, which happened in this work tree since `since`.
    pub(super) fn match_transitions(
        &self,
        transitions: &[&PathTransition],
        revisions: &RevisionSet,
        since: SystemTime,
    ) -> Result<Vec<ContentOrigin>> {
        let names: Vec<_> = transitions
            .iter()
            .map(|transition| self.get_tree_path(transition))
            .collect();
        let paths: Vec<_> = names.iter().map(String::as_str).collect();
        let matcher =
            TransitionMatcher::from_transitions(self, transitions, &paths, revisions, since)?;
        let mut unmerged = HashSet::new();
        if self.is_any_modified_since(&["index"], since) {
            unmerged = self.select_unmerged(&paths)?;
        }
        let sparse = LazyCell::new(|| self.select_sparse(&paths).unwrap_or_default());
        let find_origin = |(transition, path): (&&PathTransition, &&str)| {
            let is_checked_out = matcher.is_checked_out(transition, path)
                || (transition.after == PathState::Absent && sparse.contains(*path));
            if unmerged.contains(*path) {
                let is_new = !revisions.was_operation_in_progress || revisions.has_head_moved;
                if is_new || is_checked_out {
                    return ContentOrigin::MergeConflict;
                }
            }
            let is_from_commits = if is_checked_out {
                matcher.was_committed(transition, path)
            } else {
                matcher.is_carried_over(transition, path)
            };
            if is_from_commits && !matcher.is_authored(transition, path) {
                ContentOrigin::ExistingCommits
            } else {
                ContentOrigin::Other
            }
        };
        Ok(transitions.iter().zip(&paths).map(find_origin).collect())
    }

    /// Returns the path in git's trees that accounts for `transition`. For a file that vanished
    /// when its submodule was removed or deinitialized, that is the submodule's path.
    fn get_tree_path(&self, transition: &PathTransition) -> String {
        let path = paths::to_relative_path(&self.root, transition.path).unwrap_or_default();
        let modules = self.git_directory.join("modules");
        if transition.after != PathState::Absent || !modules.exists() {
            return path;
        }
        let mut directories = Path::new(&path).ancestors();
        match directories.find(|directory| modules.join(directory).join("HEAD").is_file()) {
            Some(submodule) => submodule.to_string_lossy().into_owned(),
            None => path,
        }
    }
}

impl<'a> TransitionMatcher<'a> {
    fn from_transitions(
        checkout: &'a Checkout,
        transitions: &[&PathTransition],
        paths: &[&str],
        revisions: &'a RevisionSet,
        since: SystemTime,
    ) -> Result<Self> {
        let read_tree = |revision: &String| checkout.read_tree(revision, paths);
        let current: Vec<_> = revisions.current.iter().filter_map(read_tree).collect();
        let mut previous = current.first().cloned();
        let mut authored = HashMap::<_, Vec<_>>::new();
        if revisions.has_head_moved {
            previous = revisions.previous.as_ref().and_then(read_tree);
        }
        if revisions.has_head_moved || checkout.may_have_switched_since(since) {
            let relevant: HashSet<_> = paths.iter().collect();
            let is_relevant = |path: &str| relevant.contains(&path);
            let previous = revisions.previous.as_deref();
            for change in checkout.list_authored_changes(since, previous, &is_relevant)? {
                authored.entry(change.path).or_default().push(change.new_id);
            }
        }
        let autostash = checkout
            .read_autostash()
            .and_then(|id| checkout.read_tree(&id, paths));
        let trees = current.iter().chain(&previous).chain(&autostash);
        let entries = trees.flat_map(TreeEntries::values);
        let blobs = entries.filter(|entry| !entry.is_gitlink());
        let ids = blobs.map(|entry| &entry.id);
        let digests = checkout.digest_blobs(ids.chain(authored.values().flatten().flatten()))?;
        let mut matcher = Self {
            checkout,
            revisions,
            current,
            previous: previous.unwrap_or_default(),
            autostash: autostash.unwrap_or_default(),
            authored,
            digests,
            filtered_ids: HashMap::new(),
            filtered_copy_count: Cell::new(0),
        };
        let unmatched = transitions.iter().zip(paths);
        let unmatched =
            unmatched.filter(|(transition, path)| matcher.may_be_filtered(transition, path));
        let unmatched: Vec<_> = unmatched.map(|(_, path)| *path).collect();
        matcher.filtered_ids = checkout.hash_files(&unmatched).unwrap_or_default();
        Ok(matcher)
    }

    /// Whether only git's conversion can tell if the file matches one of its blobs.
    fn may_be_filtered(&self, transition: &PathTransition, path: &str) -> bool {
        let PathState::File(hash) = transition.after else {
            return false;
        };
        let entries = self.current.iter().filter_map(|tree| tree.get(path));
        let digests = entries.filter_map(|entry| self.digests.get(&entry.id));
        let digests: Vec<_> = digests.collect();
        !digests.is_empty()
            && digests
                .iter()
                .all(|digest| Some(digest.hash) != hash && digest.lfs_id.is_none())
    }

    /// Whether `path` now has the content of one of the current revisions.
    fn is_checked_out(&self, transition: &PathTransition, path: &str) -> bool {
        self.current.iter().any(|tree| {
            let entry = tree.get(path);
            let is_mode_change = transition.before == transition.after;
            self.matches_after(transition, path, entry)
                && !(is_mode_change && entry == self.previous.get(path))
                && !(transition.rejected_ids).contains(&entry.map(|entry| entry.id.clone()))
        })
    }

    fn matches_after(
        &self,
        transition: &PathTransition,
        path: &str,
        entry: Option<&TreeEntry>,
    ) -> bool {
        let Some(entry) = entry else {
            return transition.after == PathState::Absent;
        };
        let digest = self.digests.get(&entry.id);
        match transition.after {
            // A submodule that is not initialized is an empty directory.
            PathState::Absent => entry.is_gitlink() && self.checkout.root.join(path).exists(),
            PathState::Directory => entry.is_gitlink(),
            PathState::Special => false,
            PathState::Symlink(hash) => digest.is_some_and(|digest| digest.hash == hash),
            PathState::File(hash) => digest.is_some_and(|digest| {
                let is_lfs_object = |id: &String| {
                    objects::compute_lfs_id(transition.path).is_ok_and(|actual| actual == *id)
                };
                Some(digest.hash) == hash
                    || self.filtered_ids.get(path) == Some(&entry.id)
                    || digest.lfs_id.as_ref().is_some_and(is_lfs_object)
            }),
        }
    }

    /// Whether the previous content of `path` is also in git, so that nothing was lost.
    fn was_committed(&self, transition: &PathTransition, path: &str) -> bool {
        let previous = self.previous.get(path);
        let is_tracked = self.current.iter().any(|tree| tree.contains_key(path));
        if transition.before == PathState::Absent
            || self.revisions.is_previous_unknown
            || (self.revisions.was_operation_in_progress && is_tracked)
            || previous.is_some_and(TreeEntry::is_gitlink)
        {
            return true;
        }
        let entries = previous.into_iter().chain(self.autostash.get(path));
        let authored = self.authored.get(path).into_iter().flatten().flatten();
        let ids: Vec<_> = entries.map(|entry| &entry.id).chain(authored).collect();
        // Git refuses to overwrite uncommitted content when it updates a path.
        let was_updated = || self.current.iter().any(|tree| tree.get(path) != previous);
        self.matches_before(transition, path, &ids)
            .unwrap_or_else(was_updated)
    }

    /// Whether the previous content is one of the blobs `ids`; `None` if that cannot be determined.
    fn matches_before(
        &self,
        transition: &PathTransition,
        path: &str,
        ids: &[&String],
    ) -> Option<bool> {
        let hash = match transition.before {
            _ if ids.is_empty() => return Some(false),
            PathState::File(hash) => hash?,
            PathState::Symlink(hash) => hash,
            PathState::Absent | PathState::Directory | PathState::Special => return Some(false),
        };
        let mut digests = ids.iter().filter_map(|id| self.digests.get(*id));
        if digests.any(|digest| digest.hash == hash) {
            return Some(true);
        }
        self.filtered_copy_count.update(|count| count + 1);
        if self.filtered_copy_count.get() > MAX_FILTERED_COPIES {
            return None;
        }
        let content = (transition.read_before)()?;
        let id = self.checkout.hash_content(path, &content).ok()?;
        Some(ids.contains(&&id))
    }

    /// Whether uncommitted changes were merged onto a new HEAD, as an autostash does.
    fn is_carried_over(&self, transition: &PathTransition, path: &str) -> bool {
        let compare_patches = || {
            let get_digest = |tree: &TreeEntries| self.digests.get(&tree.get(path)?.id);
            let base = get_digest(&self.previous)?;
            let head = get_digest(self.current.first()?)?;
            let patch = head.line_sum.wrapping_sub(base.line_sum);
            let was_unmodified = transition.before == PathState::File(Some(base.hash));
            if patch == 0 || was_unmodified || !matches!(transition.after, PathState::File(_)) {
                return None;
            }
            let before = ContentDigest::from_reader(&(transition.read_before)()?[..]).ok()?;
            let after = ContentDigest::from_file(transition.path).ok()?;
            Some(after.line_sum.wrapping_sub(before.line_sum) == patch)
        };
        compare_patches().unwrap_or(false)
    }

    /// Whether a new commit has content that `path` did not have before the period.
    fn is_authored(&self, transition: &PathTransition, path: &str) -> bool {
        let mut ids = self.authored.get(path).into_iter().flatten();
        ids.any(|id| match id {
            Some(id) => self.matches_before(transition, path, &[id]) != Some(true),
            None => transition.before != PathState::Absent,
        })
    }
}
