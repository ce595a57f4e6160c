//! Applies each parsed statement to the tables.

use sqlparser::ast::{
    AlterColumnOperation, AlterIndexOperation, AlterTableOperation, ColumnDef, ColumnOption,
    ColumnOptionDef, CreateIndex, CreateTable, CreateTableLikeKind, DataType, Expr,
    ForeignKeyConstraint, Ident, IndexColumn, MySQLColumnPosition, ObjectName, ObjectType,
    RenameTableNameKind, Statement, TableConstraint,
};

use crate::board::database_schema::database::{
    Column, DatabaseModel, KeyKind, Table, TableName, is_same_name,
};

pub(super) fn apply_parsed_statement(statement: Statement, database: &mut DatabaseModel) {
    match statement {
        Statement::CreateTable(table) => apply_create_table(table, database),
        Statement::AlterTable(change) => {
            let mut table = to_table_name(&change.name);
            for operation in change.operations {
                apply_alter_operation(&mut table, operation, database);
            }
        }
        Statement::RenameTable(renames) => {
            for rename in renames {
                database.rename_table(
                    &to_table_name(&rename.old_name),
                    to_table_name(&rename.new_name),
                );
            }
        }
        Statement::CreateIndex(index) => apply_create_index(index, database),
        Statement::AlterIndex {
            name: old,
            operation,
        } => {
            let AlterIndexOperation::RenameIndex { index_name } = operation;
            let old = to_table_name(&old).name;
            if let Some(table) = database.find_table_by_index(&old) {
                table.rename_key(&old, &to_table_name(&index_name).name);
            }
        }
        Statement::Drop {
            object_type,
            names,
            cascade,
            table,
            ..
        } => {
            for dropped in names.iter().map(to_table_name) {
                let indexed_table = match (object_type, &table) {
                    (ObjectType::Index, Some(table)) => {
                        database.get_table_mut(&to_table_name(table))
                    }
                    (ObjectType::Index, None) => database.find_table_by_index(&dropped.name),
                    _ => {
                        database.drop_table(&dropped, cascade);
                        None
                    }
                };
                if let Some(table) = indexed_table {
                    table.drop_key(&dropped.name);
                }
            }
        }
        _ => {}
    }
}

fn apply_create_index(index: CreateIndex, database: &mut DatabaseModel) {
    let Some(table) = database.get_table_mut(&to_table_name(&index.table_name)) else {
        return;
    };
    let columns = list_index_columns(&index.columns);
    let default_name = || format!("{}_{}_idx", table.name.name, columns.join("_"));
    let index_name = index
        .name
        .map_or_else(default_name, |name| to_table_name(&name).name);
    let is_unique = index.unique;
    let is_partial = index.predicate.is_some();
    table.add_key(
        Some(index_name),
        columns,
        KeyKind::Index {
            is_unique,
            is_partial,
        },
    );
}

fn apply_create_table(mut statement: CreateTable, database: &mut DatabaseModel) {
    let mut table = Table::new(to_table_name(&statement.name));
    let exists = database.tables.contains_key(&table.name.to_id());
    // A partition belongs to a table that already exists.
    if (statement.if_not_exists && exists) || statement.partition_of.is_some() {
        return;
    }
    let like = statement.like.map(|like_kind| match like_kind {
        CreateTableLikeKind::Parenthesized(like) | CreateTableLikeKind::Plain(like) => like.name,
    });
    let templates = like
        .into_iter()
        .chain(statement.inherits.into_iter().flatten());
    let mut templates = Vec::from_iter(templates.map(|name| to_table_name(&name)));
    // The parser treats `(LIKE other INCLUDING ALL)` as a column.
    let is_like = |column: &mut ColumnDef| {
        column.name.quote_style.is_none() && is_same_name(&column.name.value, "like")
    };
    let like_columns = statement.columns.extract_if(.., is_like);
    templates.extend(
        like_columns
            .map(|column| TableName::from_dotted(&column.data_type.to_string().replace('"', ""))),
    );
    for template in templates.iter().filter_map(|name| database.get_table(name)) {
        template
            .columns
            .iter()
            .for_each(|column| table.upsert_column(column.clone()));
    }
    statement
        .columns
        .into_iter()
        .for_each(|column| define_column(&mut table, column, None));
    statement
        .constraints
        .into_iter()
        .for_each(|constraint| add_constraint(&mut table, constraint));
    database.create_table(table);
}

fn apply_alter_operation(
    target: &mut TableName,
    operation: AlterTableOperation,
    database: &mut DatabaseModel,
) -> Option<()> {
    use AlterTableOperation::*;
    if let Some((old, new)) = get_renamed_column(&operation) {
        database.rename_column(target, &old.value, &new.value);
    }
    let table = database.get_table_mut(target)?;
    match operation {
        RenameTable {
            table_name: RenameTableNameKind::To(new) | RenameTableNameKind::As(new),
        } => {
            database.rename_table(target, to_table_name(&new));
            target.name = to_table_name(&new).name;
        }
        AddColumn {
            if_not_exists,
            column_def,
            column_position,
            ..
        } if !if_not_exists || table.get_column_mut(&column_def.name.value).is_none() => {
            define_column(table, column_def, column_position);
        }
        ChangeColumn {
            new_name: name,
            data_type,
            options,
            column_position,
            ..
        }
        | ModifyColumn {
            col_name: name,
            data_type,
            options,
            column_position,
        } => define_column(
            table,
            build_column_definition(name, data_type, options),
            column_position,
        ),
        AlterColumn { column_name, op } => {
            alter_column(table.get_column_mut(&column_name.value)?, op)
        }
        DropColumn { column_names, .. } => column_names
            .iter()
            .for_each(|column| table.drop_column(&column.value)),
        AddConstraint { constraint, .. } => add_constraint(table, constraint),
        RenameConstraint { old_name, new_name } => {
            table.rename_key(&old_name.value, &new_name.value)
        }
        DropConstraint { name, .. } | DropIndex { name } => table.drop_key(&name.value),
        DropForeignKey { name, .. } => drop_foreign_key(table, &name.value),
        DropPrimaryKey { .. } => table
            .keys
            .retain(|key| !matches!(key.kind, KeyKind::Primary)),
        _ => {}
    }
    Some(())
}

/// Returns the old and the new name of the column that `operation` renames.
fn get_renamed_column(operation: &AlterTableOperation) -> Option<(&Ident, &Ident)> {
    match operation {
        AlterTableOperation::RenameColumn {
            old_column_name,
            new_column_name,
        } => Some((old_column_name, new_column_name)),
        AlterTableOperation::ChangeColumn {
            old_name, new_name, ..
        } => Some((old_name, new_name)),
        _ => None,
    }
}

fn build_column_definition(
    name: Ident,
    data_type: DataType,
    options: Vec<ColumnOption>,
) -> ColumnDef {
    let options = options
        .into_iter()
        .map(|option| ColumnOptionDef { name: None, option });
    ColumnDef {
        name,
        data_type,
        options: options.collect(),
    }
}

fn alter_column(column: &mut Column, operation: AlterColumnOperation) {
    match operation {
        AlterColumnOperation::SetNotNull => column.is_required = true,
        AlterColumnOperation::DropNotNull => column.is_required = false,
        AlterColumnOperation::SetDefault { value } => column.default = Some(value.to_string()),
        AlterColumnOperation::DropDefault => column.default = None,
        AlterColumnOperation::SetDataType { data_type, .. } => {
            column.type_name = data_type.to_string()
        }
        _ => {}
    }
}

fn drop_foreign_key(table: &mut Table, name: &str) {
    // MySQL numbers the foreign keys that have no name.
    let number = name
        .rsplit_once("_ibfk_")
        .and_then(|parts| parts.1.parse().ok());
    let mut foreign_key_count = 0;
    let is_named = table.keys.iter().any(|key| key.is_named(name));
    table.keys.retain(|key| {
        let is_foreign = matches!(key.kind, KeyKind::Foreign(..));
        foreign_key_count += usize::from(is_foreign);
        !is_foreign || !(key.is_named(name) || (!is_named && number == Some(foreign_key_count)))
    });
}

fn define_column(table: &mut Table, definition: ColumnDef, position: Option<MySQLColumnPosition>) {
    let mut column = Column {
        name: definition.name.value,
        type_name: definition.data_type.to_string(),
        ..Column::default()
    };
    for ColumnOptionDef { name, option } in definition.options {
        let key_columns = vec![column.name.clone()];
        match option {
            ColumnOption::NotNull => column.is_required = true,
            ColumnOption::Default(value) => column.default = Some(value.to_string()),
            ColumnOption::PrimaryKey(_) => {
                add_named_key(table, name, key_columns, KeyKind::Primary)
            }
            ColumnOption::Unique(_) => add_named_key(table, name, key_columns, KeyKind::Unique),
            ColumnOption::ForeignKey(key) => {
                add_named_key(table, name, key_columns, to_foreign_key(&key))
            }
            _ => {}
        }
    }
    column.default.take_if(|default| default == "NULL");
    if let Some(position) = position {
        table
            .columns
            .retain(|existing| !is_same_name(&existing.name, &column.name));
        let insert_index = match position {
            MySQLColumnPosition::First => Some(0),
            MySQLColumnPosition::After(other) => table
                .columns
                .iter()
                .position(|existing| is_same_name(&existing.name, &other.value))
                .map(|index| index + 1),
        };
        table
            .columns
            .insert(insert_index.unwrap_or(table.columns.len()), column);
    } else {
        table.upsert_column(column);
    }
}

fn add_constraint(table: &mut Table, constraint: TableConstraint) {
    match constraint {
        TableConstraint::PrimaryKey(key) => add_named_key(
            table,
            key.name,
            list_index_columns(&key.columns),
            KeyKind::Primary,
        ),
        TableConstraint::Unique(key) => add_named_key(
            table,
            key.index_name.or(key.name),
            list_index_columns(&key.columns),
            KeyKind::Unique,
        ),
        TableConstraint::ForeignKey(key) => add_named_key(
            table,
            key.name.clone(),
            list_column_names(&key.columns),
            to_foreign_key(&key),
        ),
        TableConstraint::Index(index) => add_named_key(
            table,
            index.name,
            list_index_columns(&index.columns),
            KeyKind::new_index(false),
        ),
        TableConstraint::FulltextOrSpatial(index) => {
            add_named_key(
                table,
                index.opt_index_name,
                list_index_columns(&index.columns),
                KeyKind::new_index(false),
            );
        }
        TableConstraint::PrimaryKeyUsingIndex(definition) => {
            let index = table
                .keys
                .iter()
                .find(|key| key.is_named(&definition.index_name.value));
            let columns = index.map(|key| key.columns.clone()).unwrap_or_default();
            table.drop_key(&definition.index_name.value);
            add_named_key(table, definition.name, columns, KeyKind::Primary);
        }
        _ => {}
    }
}

/// Adds a key. An unnamed key gets PostgreSQL's default name, by which a later migration drops it.
fn add_named_key(table: &mut Table, name: Option<Ident>, columns: Vec<String>, kind: KeyKind) {
    let suffix = match kind {
        KeyKind::Primary => "pkey".to_owned(),
        KeyKind::Unique => format!("{}_key", columns.join("_")),
        KeyKind::Index { .. } => format!("{}_idx", columns.join("_")),
        KeyKind::Foreign(..) => format!("{}_fkey", columns.join("_")),
    };
    let name = name.map_or_else(
        || format!("{}_{suffix}", table.name.name),
        |identifier| identifier.value,
    );
    table.add_key(Some(name), columns, kind);
}

fn to_foreign_key(key: &ForeignKeyConstraint) -> KeyKind {
    KeyKind::Foreign(
        to_table_name(&key.foreign_table),
        list_column_names(&key.referred_columns),
    )
}

fn list_index_columns(columns: &[IndexColumn]) -> Vec<String> {
    let format_column = |column: &IndexColumn| match &column.column.expr {
        Expr::Identifier(name) => name.value.clone(),
        // In MySQL, `name(10)` is the first ten characters of a column.
        Expr::Function(function)
            if function
                .args
                .to_string()
                .trim_matches(['(', ')'])
                .parse::<u32>()
                .is_ok() =>
        {
            to_table_name(&function.name).name
        }
        expression => expression.to_string(),
    };
    columns.iter().map(format_column).collect()
}

fn list_column_names(columns: &[Ident]) -> Vec<String> {
    columns.iter().map(|column| column.value.clone()).collect()
}

fn to_table_name(name: &ObjectName) -> TableName {
    let mut parts = name
        .0
        .iter()
        .rev()
        .filter_map(|part| Some(part.as_ident()?.value.clone()));
    TableName {
        name: parts.next().unwrap_or_default(),
        schema: parts.next(),
    }
}
