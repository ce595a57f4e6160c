//! The in-memory model of the tables, and the changes that migrations make to them. Names are
//! case-insensitive.

use std::collections::BTreeMap;

use super::{SchemaSource, SourceKind};
use crate::util::text;

const MAX_TABLES: usize = 5000;
const MAX_COLUMNS: usize = 2000;
/// The schemas to which a table belongs when none is named.
const DEFAULT_SCHEMAS: [&str; 3] = ["public", "dbo", "main"];

#[derive(Default)]
pub(super) struct DatabaseModel {
    pub tables: BTreeMap<TableId, Table>,
    pub warnings: Vec<String>,
    source: SchemaSource,
    is_changed: bool,
}

/// A table's name and schema in lower case. The default schema is empty.
pub(super) type TableId = (String, String);

#[derive(Clone, Debug, Default)]
pub(super) struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    pub name: TableName,
    pub source_file: String,
    pub columns: Vec<Column>,
    pub keys: Vec<TableKey>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Column {
    pub name: String,
    pub type_name: String,
    pub is_required: bool,
    pub default: Option<String>,
}

/// A constraint or an index.
#[derive(Clone, Debug)]
pub(super) struct TableKey {
    pub name: Option<String>,
    pub columns: Vec<String>,
    pub kind: KeyKind,
}

#[derive(Clone, Debug)]
pub(super) enum KeyKind {
    Primary,
    Unique,
    /// An index. A partial unique index does not make its column unique.
    Index {
        is_unique: bool,
        is_partial: bool,
    },
    /// A foreign key. With no columns, it references the table's primary key.
    Foreign(TableName, Vec<String>),
}

impl DatabaseModel {
    /// Attributes all following changes and warnings to `source`.
    pub(crate) fn begin_source(&mut self, source: &SchemaSource) {
        (self.source, self.is_changed) = (source.clone(), false);
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.is_changed
    }

    pub(crate) fn add_warning(&mut self, line: usize, message: &str) {
        let message = text::to_single_line(&text::truncate_with_ellipsis(message, 200));
        self.warnings
            .push(format!("{}:{line}: {message}", self.source.path));
    }

    /// Returns the id of the table `name`. A name without a schema also matches a unique table of
    /// that name in another schema.
    pub(crate) fn resolve_table(&self, name: &TableName) -> Option<&TableId> {
        let id = name.to_id();
        let mut candidates = self
            .tables
            .range(id.clone()..)
            .map(|entry| entry.0)
            .take_while(|candidate| candidate.0 == id.0);
        let first = candidates.next()?;
        (*first == id || (name.schema.is_none() && candidates.next().is_none())).then_some(first)
    }

    pub(crate) fn get_table(&self, name: &TableName) -> Option<&Table> {
        self.tables.get(self.resolve_table(name)?)
    }

    /// Returns the table `name` for modification, or `None` if it was created elsewhere, such as by
    /// an extension.
    pub(crate) fn get_table_mut(&mut self, name: &TableName) -> Option<&mut Table> {
        let id = self.resolve_table(name)?.clone();
        self.is_changed = true;
        self.tables.get_mut(&id)
    }

    /// Adds `table`, replacing any table of the same name.
    pub(crate) fn create_table(&mut self, mut table: Table) {
        if self.tables.len() >= MAX_TABLES {
            let name = &table.name.name;
            return self
                .warnings
                .push(format!("`{name}` is past the limit of {MAX_TABLES} tables"));
        }
        table.source_file = self.source.path.clone();
        self.is_changed = true;
        self.tables.insert(table.name.to_id(), table);
    }

    /// Drops the table `name`. A script that is not a migration, such as `reset.sql`, drops only
    /// the tables that it created.
    pub(crate) fn drop_table(&mut self, name: &TableName, cascade: bool) {
        let Some(id) = self.resolve_table(name).cloned() else {
            return;
        };
        if self.source.kind != SourceKind::Migration
            && self.tables[&id].source_file != self.source.path
        {
            return;
        }
        self.tables.remove(&id);
        self.is_changed = true;
        if !cascade {
            return;
        }
        for table in self.tables.values_mut() {
            table
                .keys
                .retain(|key| !matches!(&key.kind, KeyKind::Foreign(referenced, _) if referenced.matches_id(&id)));
        }
    }

    pub(crate) fn rename_table(&mut self, old: &TableName, mut new: TableName) {
        let Some(id) = self.resolve_table(old).cloned() else {
            return;
        };
        let mut table = self.tables.remove(&id).expect("it was just resolved");
        new.schema = new.schema.or(table.name.schema.take());
        table.name = new.clone();
        self.tables.insert(new.to_id(), table);
        self.is_changed = true;
        self.iter_references_mut(&id)
            .for_each(|(referenced, _)| *referenced = new.clone());
    }

    pub(crate) fn rename_column(&mut self, table: &TableName, old: &str, new: &str) {
        let rename = |name: &mut String| {
            if is_same_name(name, old) {
                *name = new.to_owned();
            }
        };
        let Some(table) = self.get_table_mut(table) else {
            return;
        };
        if !is_same_name(old, new) && table.get_column_mut(old).is_some() {
            table.drop_column(new);
        }
        table
            .columns
            .iter_mut()
            .for_each(|column| rename(&mut column.name));
        table
            .keys
            .iter_mut()
            .flat_map(|key| &mut key.columns)
            .for_each(rename);
        let id = table.name.to_id();
        self.iter_references_mut(&id)
            .flat_map(|reference| reference.1)
            .for_each(rename);
    }

    /// Returns the table that has the index `index`.
    pub(crate) fn find_table_by_index(&mut self, index: &str) -> Option<&mut Table> {
        let mut tables = self.tables.values_mut();
        let table = tables.find(|table| table.keys.iter().any(|key| key.is_named(index)))?;
        self.is_changed = true;
        Some(table)
    }

    fn iter_references_mut(
        &mut self,
        id: &TableId,
    ) -> impl Iterator<Item = (&mut TableName, &mut Vec<String>)> {
        let keys = self.tables.values_mut().flat_map(|table| &mut table.keys);
        keys.filter_map(move |key| match &mut key.kind {
            KeyKind::Foreign(referenced, columns) if referenced.matches_id(id) => {
                Some((referenced, columns))
            }
            _ => None,
        })
    }
}

impl Table {
    pub(crate) fn new(name: TableName) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    pub(crate) fn get_column_mut(&mut self, name: &str) -> Option<&mut Column> {
        self.columns
            .iter_mut()
            .find(|column| is_same_name(&column.name, name))
    }

    /// Adds `column`, or replaces the column of the same name.
    pub(crate) fn upsert_column(&mut self, column: Column) {
        if let Some(old) = self.get_column_mut(&column.name) {
            *old = column;
        } else if self.columns.len() < MAX_COLUMNS {
            self.columns.push(column);
        }
    }

    pub(crate) fn drop_column(&mut self, name: &str) {
        self.columns
            .retain(|column| !is_same_name(&column.name, name));
        self.keys
            .retain(|key| !key.columns.iter().any(|column| is_same_name(column, name)));
    }

    /// Adds a key, replacing any key of the same name and kind.
    pub(crate) fn add_key(&mut self, name: Option<String>, columns: Vec<String>, kind: KeyKind) {
        let is_replaced = |key: &TableKey| {
            let is_same_kind = std::mem::discriminant(&key.kind) == std::mem::discriminant(&kind);
            let has_same_name = name.as_ref().is_some_and(|name| key.is_named(name));
            is_same_kind && (has_same_name || matches!(kind, KeyKind::Primary))
        };
        self.keys.retain(|key| !is_replaced(key));
        if self.keys.len() < MAX_COLUMNS {
            self.keys.push(TableKey {
                name,
                columns,
                kind,
            });
        }
    }

    pub(crate) fn drop_key(&mut self, name: &str) {
        self.keys.retain(|key| !key.is_named(name));
    }

    pub(crate) fn rename_key(&mut self, old: &str, new: &str) {
        for key in self.keys.iter_mut().filter(|key| key.is_named(old)) {
            key.name = Some(new.to_owned());
        }
    }

    pub(crate) fn get_primary_key(&self) -> &[String] {
        let key = self
            .keys
            .iter()
            .find(|key| matches!(key.kind, KeyKind::Primary));
        key.map_or(&[], |key| &key.columns)
    }
}

impl TableKey {
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name
            .as_ref()
            .is_some_and(|key_name| is_same_name(key_name, name))
    }
}

impl KeyKind {
    pub(crate) fn new_index(is_unique: bool) -> Self {
        Self::Index {
            is_unique,
            is_partial: false,
        }
    }
}

impl TableName {
    /// Parses `table` or `schema.table`.
    pub(crate) fn from_dotted(text: &str) -> Self {
        let (schema, name) = text
            .split_once('.')
            .map_or((None, text), |parts| (Some(parts.0), parts.1));
        Self {
            schema: schema.map(str::to_owned),
            name: name.to_owned(),
        }
    }

    pub(crate) fn to_id(&self) -> TableId {
        let schema = self.schema.as_deref().map(str::to_ascii_lowercase);
        let schema = schema.filter(|schema| !DEFAULT_SCHEMAS.contains(&schema.as_str()));
        (self.name.to_ascii_lowercase(), schema.unwrap_or_default())
    }

    fn matches_id(&self, id: &TableId) -> bool {
        is_same_name(&self.name, &id.0) && (self.schema.is_none() || self.to_id() == *id)
    }
}

pub(super) fn is_same_name(left: &str, right: &str) -> bool {
    left.eq_ignore_ascii_case(right)
}
