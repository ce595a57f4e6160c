//! The final tables in display form: keys as flags on columns, and foreign keys as relationships.

use serde::Serialize;

use super::database::{self, DatabaseModel, KeyKind, TableId, TableKey, TableName, is_same_name};

#[derive(Debug, Default, Serialize)]
pub(super) struct SchemaDiagram {
    tables: Vec<DiagramTable>,
    relationships: Vec<Relationship>,
}

#[derive(Debug, Serialize)]
struct DiagramTable {
    name: String,
    schema: Option<String>,
    source_file: String,
    columns: Vec<DiagramColumn>,
    indexes: Vec<DiagramIndex>,
}

#[derive(Debug, Serialize)]
struct DiagramColumn {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(rename = "pk")]
    is_primary_key: bool,
    #[serde(rename = "fk")]
    foreign_key: Option<String>,
    #[serde(rename = "nullable")]
    is_nullable: bool,
    #[serde(rename = "unique")]
    is_unique: bool,
    default: Option<String>,
}

#[derive(Debug, Serialize)]
struct DiagramIndex {
    name: Option<String>,
    columns: Vec<String>,
    #[serde(rename = "unique")]
    is_unique: bool,
}

#[derive(Debug, PartialEq, Serialize)]
struct Relationship {
    from_table: String,
    from_column: String,
    to_table: String,
    to_column: String,
}

impl SchemaDiagram {
    pub(crate) fn from_database(database: &DatabaseModel) -> Self {
        let mut diagram = Self::default();
        for (id, table) in &database.tables {
            let name = format_table_label(database, id);
            let mut columns: Vec<_> = table
                .columns
                .iter()
                .map(|column| build_column(table, column))
                .collect();
            let mut relationships = Vec::new();
            for key in &table.keys {
                let KeyKind::Foreign(referenced, to_columns) = &key.kind else {
                    continue;
                };
                let (to_table, to_columns) = resolve_reference(database, referenced, to_columns);
                for (from, to_column) in key.columns.iter().zip(to_columns) {
                    let Some(from_column) = columns
                        .iter_mut()
                        .find(|column| is_same_name(&column.name, from))
                    else {
                        continue;
                    };
                    from_column.foreign_key = Some(format!("{to_table}({to_column})"));
                    let relationship = Relationship {
                        from_table: name.clone(),
                        from_column: from_column.name.clone(),
                        to_table: to_table.clone(),
                        to_column,
                    };
                    if database.resolve_table(referenced).is_some()
                        && !relationships.contains(&relationship)
                    {
                        relationships.push(relationship);
                    }
                }
            }
            diagram.relationships.extend(relationships);
            diagram.tables.push(DiagramTable {
                name,
                schema: table.name.schema.clone(),
                source_file: table.source_file.clone(),
                columns,
                indexes: table.keys.iter().filter_map(build_index).collect(),
            });
        }
        diagram
    }
}

/// Returns the table's name, qualified if another schema has a table of the same name.
fn format_table_label(database: &DatabaseModel, id: &TableId) -> String {
    let candidates = database.tables.range((id.0.clone(), String::new())..);
    let is_ambiguous = candidates
        .take_while(|entry| entry.0.0 == id.0)
        .nth(1)
        .is_some();
    let name = &database.tables[id].name;
    if is_ambiguous {
        format_qualified_name(name)
    } else {
        name.name.clone()
    }
}

fn format_qualified_name(TableName { schema, name }: &TableName) -> String {
    schema
        .as_ref()
        .map_or(name.clone(), |schema| format!("{schema}.{name}"))
}

/// Returns the table and the columns that a foreign key references, as spelled in that table.
fn resolve_reference(
    database: &DatabaseModel,
    referenced: &TableName,
    columns: &[String],
) -> (String, Vec<String>) {
    let Some(id) = database.resolve_table(referenced) else {
        let columns = if columns.is_empty() {
            vec!["id".to_owned()]
        } else {
            columns.to_vec()
        };
        return (format_qualified_name(referenced), columns);
    };
    let table = &database.tables[id];
    let get_spelling = |name: &String| {
        let column = table
            .columns
            .iter()
            .find(|column| is_same_name(&column.name, name));
        column.map_or(name, |column| &column.name).clone()
    };
    let columns = if columns.is_empty() {
        table.get_primary_key()
    } else {
        columns
    };
    (
        format_table_label(database, id),
        columns.iter().map(get_spelling).collect(),
    )
}

fn build_column(table: &database::Table, build_column: &database::Column) -> DiagramColumn {
    let is_primary_key = table
        .get_primary_key()
        .iter()
        .any(|name| is_same_name(name, &build_column.name));
    let makes_unique = |key: &TableKey| {
        matches!(
            key.kind,
            KeyKind::Unique
                | KeyKind::Index {
                    is_unique: true,
                    is_partial: false
                }
        ) && matches!(&key.columns[..], [only] if is_same_name(only, &build_column.name))
    };
    DiagramColumn {
        name: build_column.name.clone(),
        type_name: build_column.type_name.clone(),
        is_primary_key,
        foreign_key: None,
        is_nullable: !is_primary_key && !build_column.is_required,
        is_unique: table.keys.iter().any(makes_unique),
        default: build_column.default.clone(),
    }
}

/// Converts `key` to an index. A unique constraint on one column is only a flag on that column.
fn build_index(key: &TableKey) -> Option<DiagramIndex> {
    let is_unique = match key.kind {
        KeyKind::Index { is_unique, .. } => is_unique,
        KeyKind::Unique if key.columns.len() > 1 => true,
        _ => return None,
    };
    Some(DiagramIndex {
        name: key.name.clone(),
        columns: key.columns.clone(),
        is_unique,
    })
}
