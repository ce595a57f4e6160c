//! Loads all records of one kind, and finds a record by id, alias or id prefix.

use std::cell::OnceCell;

use std::sync::Arc;

use anyhow::{Result, bail};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::cache::RecordCache;
use crate::memory::records::directory::list_entries;
use crate::memory::records::format::{get_file_name, get_file_stem};
use crate::memory::records::id::{encode_id, is_generated_id};
use crate::memory::records::undo::UndoJournal;
use crate::memory::records::{
    ARCHIVE_DIRECTORY, AccessMode, FileProblem, Record, RecordDocument, RecordError, RecordKind,
};
use crate::project::{DATA_DIRECTORY, Project};
use crate::util::text;

#[derive(Debug)]
pub(crate) struct RecordSet<T> {
    /// Sorted by id, without duplicates.
    records: Vec<Arc<Record<T>>>,
    /// The files that could not be used. The other records are unaffected.
    pub problems: Vec<FileProblem>,
    /// The id and path of each older copy that a merge left behind.
    pub(super) stale_copies: Vec<(String, String)>,
    excludes_archive: bool,
    aliases: OnceCell<Vec<(String, usize)>>,
}

impl<T: RecordKind> RecordSet<T> {
    /// Loads the records that are not archived. The cost does not grow with the archive.
    pub(crate) fn load_unarchived(project: &Project, access: AccessMode) -> Result<Self> {
        let mut problems = Vec::new();
        let mut records = read_unarchived(project, access, &mut problems)?;
        if T::HAS_ARCHIVE && !records.is_empty() {
            let duplicate_paths = find_archived_duplicates(project, &records, access)?;
            let duplicates = duplicate_paths
                .iter()
                .map(|path| RecordDocument::open(project, path));
            records.extend(
                duplicates
                    .flatten()
                    .map(|duplicate| Arc::new(duplicate.record)),
            );
        }
        let mut record_set = Self::from_records(records, problems);
        record_set.records.retain(|record| !record.archived);
        record_set.excludes_archive = T::HAS_ARCHIVE;
        Ok(record_set)
    }

    /// Loads every record, including archived ones.
    pub(crate) fn load_all(project: &Project, access: AccessMode) -> Result<Self> {
        let mut problems = Vec::new();
        let mut records = read_unarchived(project, access, &mut problems)?;
        if T::HAS_ARCHIVE {
            let cache = RecordCache::new(project, ARCHIVE_DIRECTORY, access);
            records.extend(cache.read_records(&list_month_directories(project)?, &mut problems)?);
        }
        Ok(Self::from_records(records, problems))
    }

    /// Retains one record per id: the most recently updated, and on a tie the archived one.
    fn from_records(mut records: Vec<Arc<Record<T>>>, mut problems: Vec<FileProblem>) -> Self {
        let rank = |record: &Record<T>| {
            (
                record.updated_at(),
                record.archived,
                get_file_stem(&record.path) == record.id(),
            )
        };
        records.sort_by(|a, b| {
            let by_rank = || rank(b).cmp(&rank(a)).then(a.path.cmp(&b.path));
            a.id().cmp(b.id()).then_with(by_rank)
        });
        let mut stale_copies = Vec::new();
        records.dedup_by(|other, retained| {
            if other.id() != retained.id() {
                return false;
            }
            let path = other.path.clone();
            if get_file_name(&path) == get_file_name(&retained.path) {
                stale_copies.push((retained.id().to_owned(), path));
            } else {
                let message = format!(
                    "{path} has the same id as {}; change its `id`",
                    retained.path
                );
                problems.push(FileProblem { path, message });
            }
            true
        });
        problems.sort();
        Self {
            records,
            problems,
            stale_copies,
            excludes_archive: false,
            aliases: OnceCell::new(),
        }
    }

    pub(crate) fn records(&self) -> &[Arc<Record<T>>] {
        &self.records
    }

    /// Returns the message of each of [`RecordSet::problems`].
    pub(crate) fn list_warnings(&self) -> Vec<String> {
        self.problems
            .iter()
            .map(|problem| problem.message.clone())
            .collect()
    }

    pub(crate) fn excludes_archive(&self) -> bool {
        self.excludes_archive
    }

    /// Returns the record that `reference` identifies, or an error that explains why there is none.
    pub(crate) fn find_record(&self, reference: &str) -> Result<&Record<T>> {
        match (
            &self.find_matches(reference)[..],
            self.find_problem(reference),
        ) {
            ([index], None) => Ok(&self.records[*index]),
            ([index], _) if self.records[*index].id() == reference => Ok(&self.records[*index]),
            (_, Some(problem)) => bail!("{}", problem.message),
            ([], None) => bail!(RecordError::NotFound {
                noun: T::NOUN,
                reference: reference.to_owned()
            }),
            (indices, None) => {
                let ids: Vec<_> = indices
                    .iter()
                    .map(|index| self.records[*index].id())
                    .collect();
                let ids = text::format_list(&ids, 5);
                bail!(
                    "`{reference}` could be {} {ids}; give the whole id",
                    T::NOUN
                )
            }
        }
    }

    /// Returns the index in [`RecordSet::records`] of the only record that matches `reference`.
    pub(crate) fn find_index(&self, reference: &str) -> Option<usize> {
        match self.find_matches(reference)[..] {
            [index] => Some(index),
            _ => None,
        }
    }

    /// Returns the problem of an unreadable file that may match `reference`.
    pub(crate) fn find_problem(&self, reference: &str) -> Option<&FileProblem> {
        let prefix = normalize_reference(reference);
        if prefix.is_empty() {
            return None;
        }
        let is_match = |problem: &&FileProblem| {
            get_file_stem(&problem.path)
                .to_lowercase()
                .starts_with(&prefix)
        };
        self.problems.iter().find(is_match)
    }

    /// Returns a random id that no record in the set has. There are about seven billion ids.
    pub(crate) fn generate_id(&self) -> String {
        loop {
            let id = encode_id(uuid::Uuid::new_v4().as_u64_pair().1);
            if self.find_matches(&id).is_empty() {
                return id;
            }
        }
    }

    /// Returns the record whose full id is `id`.
    pub(crate) fn get(&self, id: &str) -> Option<&Record<T>> {
        let index = self.records.binary_search_by(|record| record.id().cmp(id));
        Some(&self.records[index.ok()?])
    }

    /// Returns the indices of the records that match `reference`. A full id takes precedence over
    /// an alias, and an alias over an id prefix.
    fn find_matches(&self, reference: &str) -> Vec<usize> {
        let normalized = normalize_reference(reference);
        let first = self
            .records
            .partition_point(|record| record.id() < normalized.as_str());
        if self
            .records
            .get(first)
            .is_some_and(|record| record.id() == normalized)
        {
            return vec![first];
        }
        let aliases = self.aliases.get_or_init(|| self.index_aliases());
        let candidates = aliases[aliases.partition_point(|alias| alias.0 < normalized)..].iter();
        let alias_matches: Vec<_> = candidates
            .take_while(|alias| alias.0 == normalized)
            .map(|alias| alias.1)
            .collect();
        if !alias_matches.is_empty() || normalized.is_empty() {
            return alias_matches;
        }
        let has_prefix = |index: &usize| self.records[*index].id().starts_with(&normalized);
        // Among user-chosen ids, `fix-1` may be both a full archived id and a prefix of `fix-10`.
        let is_safe =
            |index: &usize| !self.excludes_archive || is_generated_id(self.records[*index].id());
        (first..self.records.len())
            .take_while(has_prefix)
            .filter(is_safe)
            .collect()
    }

    /// Returns each normalized alias with the index of its record, sorted.
    fn index_aliases(&self) -> Vec<(String, usize)> {
        let mut aliases = Vec::new();
        for (index, record) in self.records.iter().enumerate() {
            for alias in record.aliases() {
                aliases.push((normalize_reference(alias), index));
            }
        }
        aliases.sort();
        aliases.dedup();
        aliases
    }
}

fn normalize_reference(reference: &str) -> String {
    reference.trim().trim_start_matches('#').to_lowercase()
}

fn read_unarchived<T: RecordKind>(
    project: &Project,
    access: AccessMode,
    problems: &mut Vec<FileProblem>,
) -> Result<Vec<Arc<Record<T>>>> {
    if access == AccessMode::ReadWrite {
        UndoJournal::resolve_pending(project)?;
    }
    let directory = format!("{DATA_DIRECTORY}/{}", T::DIRECTORY);
    RecordCache::new(project, T::DIRECTORY, access).read_records(&[directory], problems)
}

/// Returns the archive's month directories, relative to the project's root.
fn list_month_directories(project: &Project) -> Result<Vec<String>> {
    let entries = list_entries(&project.get_data_directory().join(ARCHIVE_DIRECTORY))?;
    let to_path = |entry: &std::fs::DirEntry| {
        format!(
            "{DATA_DIRECTORY}/{ARCHIVE_DIRECTORY}/{}",
            entry.file_name().display()
        )
    };
    Ok(entries.iter().map(to_path).collect())
}

/// Returns the paths of archived files that have the same name as a file in `unarchived`. The
/// archive is listed again only if one of its directories or the set of unarchived names changed.
fn find_archived_duplicates<T>(
    project: &Project,
    unarchived: &[Arc<Record<T>>],
    access: AccessMode,
) -> Result<Vec<String>> {
    let months = list_month_directories(project)?;
    if months.is_empty() {
        return Ok(Vec::new());
    }
    let cache = RecordCache::new(project, "twins", access);
    let fingerprint_month =
        |month: &String| cache.compute_fingerprint(&project.root().join(month).metadata().ok()?);
    let names = unarchived
        .iter()
        .map(|record| Some(xxh3_64(record.path.as_bytes())));
    let mut parts = months.iter().map(fingerprint_month).chain(names);
    let cache_key = parts.try_fold(0_u64, |sum, part| Some(sum.wrapping_add(part?)));
    if let Some((stored_key, duplicates)) = cache.load::<(u64, Vec<String>)>()
        && Some(stored_key) == cache_key
    {
        return Ok(duplicates);
    }
    let names: FxHashSet<_> = unarchived
        .iter()
        .map(|record| get_file_name(&record.path))
        .collect();
    let mut duplicates = Vec::new();
    for month in &months {
        for entry in list_entries(&project.root().join(month))? {
            let duplicate = entry
                .file_name()
                .to_str()
                .and_then(|name| names.get(name).copied());
            duplicates.extend(duplicate.map(|name| format!("{month}/{name}")));
        }
    }
    if let Some(cache_key) = cache_key {
        cache.store(&(cache_key, &duplicates));
    }
    Ok(duplicates)
}
