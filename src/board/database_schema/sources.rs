//! Finds the files that describe the database, and the order in which they apply.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;

use crate::util::paths;

pub(crate) const SCHEMA_EXTENSIONS: &[&str] = &[".sql", ".rb", ".prisma"];

const ROLLBACK_WORDS: [&str; 4] = ["down", "undo", "rollback", "revert"];
const MAX_DEPTH: usize = 10;
/// Directories of third-party code, build output and test data.
const SKIPPED_DIRECTORIES: [&str; 10] = [
    "node_modules",
    "vendor",
    "target",
    "venv",
    "test",
    "tests",
    "spec",
    "__tests__",
    "fixtures",
    "testdata",
];

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct SchemaSource {
    /// Relative to the project's root, with `/` separators.
    pub path: String,
    #[serde(rename = "type")]
    pub kind: SourceKind,
}

/// The kinds of schema file, in the order in which they apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SourceKind {
    #[default]
    Sql,
    Migration,
    Rails,
    Prisma,
}

/// Returns the schema files below `root` that git does not ignore. Symlinks are not followed.
pub(crate) fn list_schema_sources(root: &Path) -> Vec<SchemaSource> {
    let walk = ignore::WalkBuilder::new(root)
        .require_git(false)
        .max_depth(Some(MAX_DEPTH))
        .filter_entry(|entry| {
            entry.depth() == 0
                || !SKIPPED_DIRECTORIES
                    .iter()
                    .any(|name| entry.file_name() == *name)
        })
        .build();
    let files = walk.flatten().filter(|entry| {
        entry
            .file_type()
            .is_some_and(|file_type| file_type.is_file())
    });
    let to_source = |entry: ignore::DirEntry| {
        let path = paths::to_relative_path(root, entry.path())?;
        let kind = classify_source(&path.to_lowercase())?;
        Some(SchemaSource { path, kind })
    };
    let mut sources: Vec<_> = files.filter_map(to_source).collect();
    remove_rollback_counterparts(&mut sources);

    let superseded_prefixes: Vec<_> = sources
        .iter()
        .filter_map(SchemaSource::get_superseded_prefix)
        .collect();
    sources.retain(|source| {
        source.kind != SourceKind::Migration
            || !superseded_prefixes
                .iter()
                .any(|prefix| source.path.starts_with(prefix))
    });
    sources.sort_by_cached_key(|source| (source.kind, build_sort_key(&source.path)));
    sources
}

pub(crate) fn is_migrations_directory(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("migrat") || ["drizzle", "evolutions", "changelog"].contains(&&*name)
}

fn classify_source(path: &str) -> Option<SourceKind> {
    let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.')?;
    let is_in = |suffix: &str| format!("/{directory}").ends_with(suffix);
    let is_numbered = |stem: &str| stem.starts_with(|character: char| character.is_ascii_digit());
    let is_flyway =
        |letter| stem.contains("__") && stem.strip_prefix(letter).is_some_and(is_numbered);
    match extension {
        "prisma" => Some(SourceKind::Prisma),
        "rb" if is_in("/db/migrate") => Some(SourceKind::Migration),
        "rb" if is_in("/db") && stem.ends_with("schema") => Some(SourceKind::Rails),
        "sql" if is_flyway('u') || is_rollback_file(directory, stem) => None,
        "sql" if is_flyway('v') || is_numbered(stem) => Some(SourceKind::Migration),
        "sql" if directory.split('/').any(is_migrations_directory) => Some(SourceKind::Migration),
        "sql" => Some(SourceKind::Sql),
        _ => None,
    }
}

/// Returns `true` if the file reverts a migration, as `3_users.down.sql` and `revert/users.sql` do.
fn is_rollback_file(directory: &str, stem: &str) -> bool {
    let mut last = stem
        .rsplit('.')
        .take(1)
        .chain(directory.rsplit('/').take(1));
    last.any(|word| ROLLBACK_WORDS.contains(&word)) || directory.ends_with("rollbacks")
}

/// Removes `3_users_down.sql` if another file has its number or name, but not
/// `4_add_thumbs_down.sql`.
fn remove_rollback_counterparts(sources: &mut Vec<SchemaSource>) {
    let parse_name = |source: &SchemaSource| {
        let path = source.path.to_lowercase();
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let mut words = name.strip_suffix(".sql")?.split(['_', '-', '.']);
        let step = format!("{directory}/{}", words.next()?);
        Some((
            step,
            words
                .next_back()
                .is_some_and(|word| ROLLBACK_WORDS.contains(&word)),
        ))
    };
    let forward = sources.iter().filter_map(parse_name).filter(|step| !step.1);
    let forward: HashSet<_> = forward.map(|step| step.0).collect();
    sources.retain(|source| {
        parse_name(source).is_none_or(|(step, may_undo)| !(may_undo && forward.contains(&step)))
    });
}

/// Returns a sort key that orders numbers by value, and version 1 before 1.1.
fn build_sort_key(path: &str) -> Vec<(usize, String)> {
    let path = path.to_lowercase();
    let runs = path
        .as_bytes()
        .chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    let key = |run: &[u8]| {
        let text = String::from_utf8_lossy(run);
        match &*text {
            _ if run[0].is_ascii_digit() => {
                let number = text.trim_start_matches('0');
                (number.len(), number.to_owned())
            }
            // More version components follow, which sort after any description.
            "." | "_" => (usize::MAX, String::new()),
            _ => (usize::MAX - 1, text.into_owned()),
        }
    };
    runs.map(key).collect()
}

impl SchemaSource {
    pub(super) fn is_ruby(&self) -> bool {
        self.path.to_lowercase().ends_with(".rb")
    }

    /// If this file is a schema dump, returns the path prefix of the migrations that it supersedes.
    fn get_superseded_prefix(&self) -> Option<String> {
        let (directory, name) = self
            .path
            .split_at(self.path.rfind('/').map_or(0, |index| index + 1));
        let is_dump =
            matches!(self.kind, SourceKind::Rails | SourceKind::Prisma) || name == "structure.sql";
        is_dump.then(|| format!("{directory}migrat"))
    }
}
