//! Moves material into `data_lake/`. The moves are journaled first, so that the next run completes
//! an interrupted one.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::bootstrap::{DATA_LAKE, ProjectOrigin};
use crate::git::{Checkout, CommitId};
use crate::project::Project;
use crate::util::state_file::{self, StoredState};
use crate::util::{files, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileMove {
    pub from: String,
    pub to: String,
}

#[derive(Default)]
pub(super) struct CompletedMoves {
    pub moves: Vec<FileMove>,
    pub commit: Option<CommitId>,
}

#[derive(Default, Serialize, Deserialize)]
struct MoveJournal(Option<Vec<FileMove>>);

impl StoredState for MoveJournal {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Assigns an unused name in `data_lake/` to each of the top-level `entries`.
pub(super) fn plan_moves(root: &Path, entries: &[String]) -> Result<Vec<FileMove>> {
    let data_lake = root.join(DATA_LAKE);
    ensure!(
        entries.is_empty()
            || data_lake
                .symlink_metadata()
                .map_or(true, |metadata| metadata.is_dir()),
        "{} is a file or a symlink, not a directory; move it out of the way",
        data_lake.display()
    );
    let existing = fs::read_dir(&data_lake).into_iter().flatten().flatten();
    let existing = existing.map(|entry| entry.file_name().to_string_lossy().to_lowercase());
    let mut used_names: HashSet<_> = existing.collect();
    let plan_move = |from: &String| {
        let name = text::find_available_name_with(
            from,
            |number| append_number(from, number),
            |candidate| used_names.insert(candidate.to_lowercase()),
        );
        FileMove {
            from: from.clone(),
            to: format!("{DATA_LAKE}/{name}"),
        }
    };
    Ok(entries.iter().map(plan_move).collect())
}

/// Returns `name` with `number` inserted before its extension, truncated to the file system's name
/// limit.
fn append_number(name: &str, number: u32) -> String {
    const MAX_NAME_BYTES: usize = 255;
    let mut dots = name.match_indices('.').map(|(index, _)| index);
    let dot = dots.find(|index| name.len() - index < MAX_NAME_BYTES / 2);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let suffix = format!("-{number}{extension}");
    let stem_length = stem.floor_char_boundary(MAX_NAME_BYTES - suffix.len());
    format!("{}{suffix}", &stem[..stem_length])
}

pub(super) fn journal_moves(project: &Project, moves: &[FileMove]) -> Result<()> {
    state_file::update_state(&get_journal_path(project), |journal: &mut MoveJournal| {
        journal.0 = Some(moves.to_vec());
        Ok(())
    })
}

/// Performs the journaled moves and commits them. A file is committed at its new path only if it
/// was committed at its old one.
pub(super) fn complete_moves(project: &Project, checkout: &Checkout) -> Result<CompletedMoves> {
    let MoveJournal(Some(moves)) = state_file::load_state(&get_journal_path(project))? else {
        return Ok(CompletedMoves::default());
    };
    let root = project.root();
    let exists = |path: &str| root.join(path).symlink_metadata().is_ok();
    for FileMove { from, to } in moves
        .iter()
        .filter(|file_move| exists(&file_move.from) && !exists(&file_move.to))
    {
        fs::create_dir_all(root.join(DATA_LAKE))
            .and_then(|()| fs::rename(root.join(from), root.join(to)))
            .with_context(|| {
                format!("cannot move {from} to {to}; move it yourself, then run this again")
            })?;
    }
    let mut paths = vec![ProjectOrigin::FILE.to_owned()];
    let committed = checkout
        .resolve_commit("HEAD")
        .map(|head| checkout.list_files_in_commit(&head));
    let completed = map_destinations(moves.iter().filter(|file_move| !exists(&file_move.from)));
    for path in committed.transpose()?.unwrap_or_default() {
        if let Some(moved) = get_moved_path(&path, &completed) {
            paths.extend([path, moved]);
        }
    }
    let message = if moves.is_empty() {
        "Complete the intake"
    } else {
        "Move the dropped material into data_lake"
    };
    let commit = checkout.commit_snapshot(&paths, message)?;
    files::remove_file_if_exists(&get_journal_path(project))?;
    Ok(CompletedMoves { moves, commit })
}

pub(super) fn map_destinations<'a>(
    moves: impl IntoIterator<Item = &'a FileMove>,
) -> BTreeMap<&'a str, &'a str> {
    moves
        .into_iter()
        .map(|file_move| (&*file_move.from, &*file_move.to))
        .collect()
}

/// Returns the location of `path` after the moves, or `None` if it is not moved.
pub(super) fn get_moved_path(path: &str, destinations: &BTreeMap<&str, &str>) -> Option<String> {
    let (top_level, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    Some(format!("{}{rest}", destinations.get(top_level)?))
}

fn get_journal_path(project: &Project) -> PathBuf {
    project.get_tree_state_directory().join("intake.json")
}
