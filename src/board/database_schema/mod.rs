//! A project's database schema, read from its files. No database is contacted and nothing is run.
//!
//! Each parser applies one file to a [`DatabaseModel`], as a real database would. A statement that
//! cannot be parsed is skipped with a warning.

mod arguments;
mod database;
mod diagram;
mod prisma;
mod rails;
mod sources;
mod sql;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

pub(crate) use sources::{
    SCHEMA_EXTENSIONS, SchemaSource, SourceKind, is_migrations_directory, list_schema_sources,
};

use crate::util::files;
use database::DatabaseModel;
use diagram::SchemaDiagram;

const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_WARNINGS: usize = 50;

#[derive(Debug, Serialize)]
pub struct DatabaseSchema {
    #[serde(flatten)]
    diagram: SchemaDiagram,
    /// The files that affect a table, in the order in which they were applied.
    files: Vec<SchemaSource>,
    warnings: Vec<String>,
}

pub fn read_schema(root: &Path) -> DatabaseSchema {
    let mut database = DatabaseModel::default();
    let mut files = Vec::new();
    let mut models = Vec::new();
    for source in list_schema_sources(root) {
        let text = match read_lossy_text(&root.join(&source.path)) {
            Ok(text) => text,
            Err(error) => {
                let path = &source.path;
                let cause = error.root_cause();
                database
                    .warnings
                    .push(format!("{path} is left out: {cause}"));
                continue;
            }
        };
        database.begin_source(&source);
        if source.kind == SourceKind::Prisma {
            // Models refer to each other across files, so they are applied together.
            models.push((source.clone(), text));
        } else if source.is_ruby() {
            rails::apply_rails_file(&text, &mut database);
        } else {
            sql::apply_sql(&text, 0, &mut database);
        }
        if source.kind == SourceKind::Prisma || database.is_changed() {
            files.push(source);
        }
    }
    prisma::apply_prisma_files(&models, &mut database);

    let mut warnings = std::mem::take(&mut database.warnings);
    if let omitted_count @ 1.. = warnings.len().saturating_sub(MAX_WARNINGS) {
        warnings.truncate(MAX_WARNINGS);
        warnings.push(format!("and {omitted_count} more"));
    }
    DatabaseSchema {
        diagram: SchemaDiagram::from_database(&database),
        files,
        warnings,
    }
}

/// Reads `path` with lossy decoding, because dumps may contain binary data and comments in legacy
/// encodings.
fn read_lossy_text(path: &Path) -> Result<String> {
    let bytes = files::read_bytes(path, MAX_FILE_BYTES)?.context("it is gone")?;
    Ok(encoding_rs::UTF_8
        .decode(&bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}
