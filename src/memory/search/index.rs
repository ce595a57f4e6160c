//! The search index: an SQLite FTS5 table of passages, and the indexed fingerprint of each origin.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};

use super::query::normalize_for_index;
use super::{HitKind, Passage};
use crate::util::files;

/// The markers around each matched word. Indexed text never contains control characters.
pub(super) const MATCH_START: char = '\u{2}';
pub(super) const MATCH_END: char = '\u{3}';

/// The longest path that SQLite opens. With a longer path, the index is built in memory for each
/// search.
const MAX_PATH_BYTES: usize = 504;
/// Part of the file name, so that releases with different layouts never share a file.
pub(super) const VERSION: u32 = 1;

/// Highlighting costs match count times passage length, so a longer body is split into chunks.
const MAX_BODY_BYTES: usize = 64 << 10;

const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS origins (
        source TEXT, key TEXT, stamp TEXT, PRIMARY KEY (source, key)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS passages (
        id INTEGER PRIMARY KEY, source TEXT, key TEXT, kind TEXT, weight REAL,
        locator TEXT, line INTEGER, name TEXT, time INTEGER);
    CREATE INDEX IF NOT EXISTS passages_by_origin ON passages (source, key);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
        title, labels, body, tokenize = 'porter unicode61 remove_diacritics 2');";

/// Selects the best passage of each origin by BM25, weighting the title six times and the labels
/// three times the body. The newer passage wins a tie.
const RANK_SQL: &str = "
    WITH scored AS MATERIALIZED (
        SELECT rowid AS id, -bm25(words, 6, 3, 1) AS score FROM words WHERE words MATCH ?1)
    SELECT id, kind, locator, line, name, max(score * weight) AS best
    FROM scored JOIN passages USING (id)
    WHERE ?2 = '' OR instr(?2, kind)
    GROUP BY source, key ORDER BY best DESC, time DESC, locator LIMIT ?3 OFFSET ?4";

pub(super) struct SearchIndex(Connection);

/// Write access to the origins of one source.
pub(super) struct SourceWriter<'a> {
    connection: &'a Connection,
    source: &'a str,
}

/// A passage that matched. In its three texts, matches are enclosed in [`MATCH_START`] and
/// [`MATCH_END`].
pub(super) struct PassageMatch {
    pub kind: HitKind,
    pub locator: String,
    pub line: Option<u32>,
    pub display_name: String,
    pub score: f64,
    pub title: String,
    pub labels: String,
    pub body: String,
}

impl SearchIndex {
    /// Opens or creates the index at `path`. The caller holds the index's lock.
    pub(super) fn open(path: &Path) -> Result<Self> {
        if path.as_os_str().len() > MAX_PATH_BYTES {
            return Self::create_in_memory();
        }
        files::open_private_file(path, OpenOptions::new().append(true))?;
        Self::from_connection(Connection::open(path)?)
    }

    pub(super) fn create_in_memory() -> Result<Self> {
        Self::from_connection(Connection::open_in_memory()?)
    }

    fn from_connection(connection: Connection) -> Result<Self> {
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    /// Runs `change` on the entries of `source` in one transaction.
    pub(super) fn update_source(
        &mut self,
        source: &str,
        change: impl FnOnce(&SourceWriter) -> Result<()>,
    ) -> Result<()> {
        let transaction = self.0.transaction()?;
        change(&SourceWriter {
            connection: &transaction,
            source,
        })?;
        Ok(transaction.commit()?)
    }

    pub(super) fn find_matches(
        &self,
        expression: &str,
        kinds: &[HitKind],
        offset: u32,
        limit: u32,
    ) -> Result<Vec<PassageMatch>> {
        let kinds: String = kinds.iter().map(|kind| format!("{kind},")).collect();
        let mut highlight_statement = self.0.prepare(
            "SELECT highlight(words, 0, ?3, ?4), highlight(words, 1, ?3, ?4),
                    highlight(words, 2, ?3, ?4) FROM words WHERE words MATCH ?1 AND rowid = ?2",
        )?;
        let mut rank_statement = self.0.prepare(RANK_SQL)?;
        let matches =
            rank_statement.query_and_then(params![expression, kinds, limit, offset], |row| {
                let id: i64 = row.get(0)?;
                let parameters = params![
                    expression,
                    id,
                    MATCH_START.to_string(),
                    MATCH_END.to_string()
                ];
                let (title, labels, body) =
                    highlight_statement.query_row(parameters, |row| row.try_into())?;
                Ok(PassageMatch {
                    kind: row.get::<_, String>(1)?.parse()?,
                    locator: row.get(2)?,
                    line: row.get(3)?,
                    display_name: row.get(4)?,
                    score: row.get(5)?,
                    title,
                    labels,
                    body,
                })
            })?;
        matches.collect()
    }
}

impl SourceWriter<'_> {
    /// Makes the source's entries in the index match `origins`, which are pairs of key and
    /// fingerprint. An origin without a fingerprint is always read.
    pub(super) fn sync_origins(
        &self,
        origins: impl IntoIterator<Item = (impl AsRef<str>, Option<impl AsRef<str>>)>,
        warnings: &mut Vec<String>,
        read: impl Fn(&str) -> Result<Vec<Passage>>,
    ) -> Result<()> {
        let mut indexed = self.list_fingerprints()?;
        for (key, fingerprint) in origins {
            let key = key.as_ref();
            let fingerprint = fingerprint.as_ref().map(AsRef::as_ref);
            match indexed.remove(key) {
                Some(stored) if Some(stored.as_str()) == fingerprint => continue,
                Some(_) => self.remove_origin(key)?,
                None => {}
            }
            match read(key) {
                Ok(passages) => self.add_origin(key, fingerprint.unwrap_or_default(), &passages)?,
                Err(error) => warnings.push(format!("not searched: {error:#}")),
            }
        }
        indexed
            .keys()
            .try_for_each(|deleted_key| self.remove_origin(deleted_key))
    }

    /// Returns the fingerprint of every indexed origin, by key.
    pub(super) fn list_fingerprints(&self) -> Result<HashMap<String, String>> {
        let sql = "SELECT key, stamp FROM origins WHERE source = ?1";
        let mut select = self.connection.prepare_cached(sql)?;
        let rows = select.query_map([self.source], |row| row.try_into())?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub(super) fn get_fingerprint(&self, key: &str) -> Result<Option<String>> {
        let sql = "SELECT stamp FROM origins WHERE source = ?1 AND key = ?2";
        let fingerprint = self
            .connection
            .query_row(sql, [self.source, key], |row| row.get(0));
        Ok(fingerprint.optional()?)
    }

    pub(super) fn remove_origin(&self, key: &str) -> Result<()> {
        for sql in [
            "DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE source = ?1 AND key = ?2)",
            "DELETE FROM passages WHERE source = ?1 AND key = ?2",
            "DELETE FROM origins WHERE source = ?1 AND key = ?2",
        ] {
            self.execute_cached(sql, [self.source, key])?;
        }
        Ok(())
    }

    /// Adds an origin that is not in the index.
    pub(super) fn add_origin(
        &self,
        key: &str,
        fingerprint: &str,
        passages: &[Passage],
    ) -> Result<()> {
        self.execute_cached(
            "INSERT INTO origins VALUES (?1, ?2, ?3)",
            [self.source, key, fingerprint],
        )?;
        for passage in passages {
            let mut line = passage.line;
            for body in split_chunks(&passage.body) {
                self.add_chunk(key, passage, line, body)?;
                line = line.map(|start| start + body.matches('\n').count() as u32);
            }
        }
        Ok(())
    }

    fn add_chunk(&self, key: &str, passage: &Passage, line: Option<u32>, body: &str) -> Result<()> {
        let Passage {
            kind,
            locator,
            display_name,
            time,
            ..
        } = passage;
        self.execute_cached(
            "INSERT INTO passages VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            params![
                self.source,
                key,
                kind.to_string(),
                kind.get_weight(),
                locator,
                line,
                display_name,
                time
            ],
        )?;
        self.execute_cached(
            "INSERT INTO words (rowid, title, labels, body) VALUES (last_insert_rowid(), ?1, ?2, ?3)",
            [&passage.title, &passage.labels, body].map(normalize_for_index),
        )
    }

    fn execute_cached(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<()> {
        self.connection.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }
}

/// Splits `body` into one or more chunks, at a line end if possible and otherwise at a space.
fn split_chunks(mut body: &str) -> Vec<&str> {
    let mut chunks = Vec::new();
    while body.len() > MAX_BODY_BYTES {
        let prefix = &body[..body.floor_char_boundary(MAX_BODY_BYTES)];
        let end = prefix.rfind('\n').or_else(|| prefix.rfind(' '));
        let (chunk, rest) = body.split_at(end.map_or(prefix.len(), |offset| offset + 1));
        chunks.push(chunk);
        body = rest;
    }
    chunks.push(body);
    chunks
}

/// Returns whether `error` reports a corrupt index file.
pub(super) fn is_corruption_error(error: &anyhow::Error) -> bool {
    let code = error
        .downcast_ref()
        .and_then(rusqlite::Error::sqlite_error_code);
    matches!(
        code,
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    )
}
