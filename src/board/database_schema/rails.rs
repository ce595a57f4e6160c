//! Parses Rails' `schema.rb` and migrations line by line, as calls with literal arguments.

use super::arguments::{self, ArgumentList, is_word_character, parse_name_list, unquote_literal};
use super::database::{Column, DatabaseModel, KeyKind, Table, TableName, is_same_name};
use super::sql;

/// Calls on `t` that add no column.
const IGNORED_METHODS: [&str; 3] = [
    "check_constraint",
    "exclusion_constraint",
    "remove_check_constraint",
];
const BLOCK_KEYWORDS: [&str; 7] = ["def", "if", "unless", "case", "begin", "while", "class"];

/// The purpose of an open Ruby block.
enum RubyBlock {
    Table(TableName),
    /// The block reverts the migration.
    Down,
    Other,
}

pub(super) fn apply_rails_file(text: &str, database: &mut DatabaseModel) {
    let mut blocks = Vec::new();
    let mut down_depth = 0;
    let lines = arguments::split_logical_lines(text, "#").into_iter();
    let mut lines = lines.flat_map(|(number, line)| {
        expand_brace_block(line)
            .into_iter()
            .map(move |statement| (number, statement))
    });
    while let Some((number, line)) = lines.next() {
        let head = line
            .rsplit_once(" do")
            .filter(|parts| parts.1.is_empty() || parts.1.trim().starts_with('|'));
        let call = head.map_or(&*line, |parts| parts.0);
        let end = call
            .find(|character| !is_word_character(character) && character != '.')
            .unwrap_or(call.len());
        let method = &call[..end];
        let mut arguments = ArgumentList::parse(&call[end..]);
        let mut block = RubyBlock::Other;
        if method == "end" {
            down_depth -= usize::from(matches!(blocks.pop(), Some(RubyBlock::Down)));
        } else if method.ends_with(".down") || (method == "def" && call.ends_with("down")) {
            block = RubyBlock::Down;
        } else if method == "execute" {
            let script = match call.split_once("<<") {
                Some((_, opening)) => {
                    let tag = opening
                        .split(|character| !is_word_character(character))
                        .find(|word| !word.is_empty());
                    let body = lines.by_ref().take_while(|entry| Some(&*entry.1) != tag);
                    body.map(|entry| format!("\n{}", entry.1)).collect()
                }
                None => arguments.get_positional(0).unwrap_or_default(),
            };
            if down_depth == 0 {
                sql::apply_sql(&script, number - 1, database);
            }
        } else if down_depth == 0 {
            match (method.split_once('.'), blocks.last()) {
                (Some((_, method)), Some(RubyBlock::Table(table))) => {
                    apply_table_change(database, table, method, &arguments);
                }
                (None, _) if !arguments.positional.is_empty() => {
                    let table =
                        TableName::from_dotted(&unquote_literal(arguments.positional.remove(0)));
                    block = apply_migration_call(database, table, method, arguments)
                        .map_or(block, RubyBlock::Table);
                }
                _ => {}
            }
        }
        if head.is_some() || BLOCK_KEYWORDS.contains(&method) {
            down_depth += usize::from(matches!(block, RubyBlock::Down));
            blocks.push(block);
        }
    }
}

/// Expands `call { |t| a; b }` to the lines of a `do` block. A hash or a lambda is unchanged.
fn expand_brace_block(line: String) -> Vec<String> {
    let block = line.strip_suffix('}').and_then(|rest| rest.split_once('{'));
    let follows_call = |head: &str| {
        head.trim_end()
            .ends_with(|character| character == ')' || is_word_character(character))
    };
    let Some((head, body)) =
        block.filter(|parts| follows_call(parts.0) && !parts.0.contains("execute"))
    else {
        return vec![line];
    };
    let body = body
        .trim()
        .strip_prefix('|')
        .and_then(|rest| rest.split_once('|'))
        .map_or(body, |parts| parts.1);
    let calls = body.split(';').map(|call| call.trim().to_owned());
    let opening = format!("{} do", head.trim_end());
    [opening]
        .into_iter()
        .chain(calls)
        .chain(["end".to_owned()])
        .collect()
}

/// Applies a call whose first argument is `table`. Returns the table to which its block applies.
fn apply_migration_call(
    database: &mut DatabaseModel,
    table: TableName,
    method: &str,
    arguments: ArgumentList,
) -> Option<TableName> {
    match method {
        "create_table" => database.create_table(build_table(table.clone(), &arguments)),
        "create_join_table" => {
            let mut ends = [table.name, arguments.get_positional(0)?];
            ends.sort();
            let table = TableName::from_dotted(
                &arguments
                    .get_unquoted("table_name")
                    .unwrap_or(ends.join("_")),
            );
            let mut join_table = Table::new(table.clone());
            for end in ends {
                let name = format!("{}_id", to_singular(&end));
                join_table.upsert_column(build_column(
                    name,
                    "bigint",
                    &ArgumentList::parse("null: false"),
                ));
            }
            database.create_table(join_table);
            return Some(table);
        }
        "change_table" => {}
        "drop_table" => {
            database.drop_table(&table, true);
            return None;
        }
        "rename_table" => database.rename_table(
            &table,
            TableName::from_dotted(&arguments.get_positional(0)?),
        ),
        _ => {
            let method = match method {
                "rename_column" => "rename",
                "remove_column" | "remove_columns" | "change_column" => method,
                "change_column_null" => "change_null",
                "change_column_default" => "change_default",
                _ if method.starts_with("remove_") || method == "rename_index" => method,
                "add_reference" => "references",
                _ => method.strip_prefix("add_")?,
            };
            apply_table_change(database, &table, method, &arguments);
        }
    }
    Some(table)
}

fn build_table(name: TableName, arguments: &ArgumentList) -> Table {
    let mut table = Table::new(name);
    let key = arguments.get_raw("primary_key");
    let id = arguments.get_raw("id").unwrap_or("bigint");
    let is_composite = key.is_some_and(|key| key.starts_with('['));
    if id != "false" && !is_composite {
        let name = unquote_literal(key.unwrap_or("id"));
        let kind = ArgumentList::parse(id)
            .get_unquoted("type")
            .unwrap_or(unquote_literal(id));
        table.upsert_column(build_column(name, &kind, arguments));
    }
    if id != "false" || key.is_some() {
        table.add_key(None, parse_name_list(key.unwrap_or("id")), KeyKind::Primary);
    }
    table
}

/// Applies a change to the table `name`. `method` is the name that it has inside a `change_table`
/// block.
fn apply_table_change(
    database: &mut DatabaseModel,
    name: &TableName,
    method: &str,
    arguments: &ArgumentList,
) -> Option<()> {
    if method == "rename" {
        database.rename_column(
            name,
            &arguments.get_positional(0)?,
            &arguments.get_positional(1)?,
        );
        return None;
    }
    let table = database.get_table_mut(name)?;
    let names = arguments.positional.iter().copied().map(unquote_literal);
    match method {
        "column" | "change" | "change_column" => add_column(
            table,
            arguments.get_positional(0)?,
            &arguments.get_positional(1)?,
            arguments,
        ),
        "timestamps" => ["created_at", "updated_at"].into_iter().for_each(|name| {
            let is_required = !arguments.has_value("null", "true");
            table.upsert_column(Column {
                is_required,
                ..build_column(name.to_owned(), "datetime", arguments)
            });
        }),
        "references" | "belongs_to" => {
            names.for_each(|name| add_reference(table, &name, arguments))
        }
        "index" => add_index(table, get_columns(arguments)?, arguments),
        "unique_constraint" => table.add_key(
            arguments.get_unquoted("name"),
            get_columns(arguments)?,
            KeyKind::Unique,
        ),
        "foreign_key" => add_foreign_key(table, arguments)?,
        "change_null" => {
            table
                .get_column_mut(&arguments.get_positional(0)?)?
                .is_required = arguments.get_positional(1)? == "false"
        }
        "change_default" => {
            let default = arguments
                .get_raw("to")
                .or(arguments.positional.get(1).copied());
            table.get_column_mut(&arguments.get_positional(0)?)?.default =
                default.and_then(parse_default);
        }
        "rename_index" => {
            table.rename_key(&arguments.get_positional(0)?, &arguments.get_positional(1)?)
        }
        _ if method == "remove" || method.starts_with("remove_") => {
            apply_removal(table, method, arguments)?
        }
        _ if IGNORED_METHODS.contains(&method) => {}
        kind => names.for_each(|name| add_column(table, name, kind, arguments)),
    }
    Some(())
}

/// Applies `remove` or a `remove_*` method. An unknown one is ignored.
fn apply_removal(table: &mut Table, method: &str, arguments: &ArgumentList) -> Option<()> {
    let names = arguments.positional.iter().copied().map(unquote_literal);
    match method {
        "remove_column" => table.drop_column(&arguments.get_positional(0)?),
        "remove" | "remove_columns" => names.for_each(|name| table.drop_column(&name)),
        "remove_timestamps" => ["created_at", "updated_at"]
            .iter()
            .for_each(|name| table.drop_column(name)),
        "remove_reference" | "remove_references" | "remove_belongs_to" => {
            let name = arguments.get_positional(0)?;
            table.drop_column(&format!("{name}_id"));
            if arguments.has_value("polymorphic", "true") {
                table.drop_column(&format!("{name}_type"));
            }
        }
        "remove_index" | "remove_foreign_key" if arguments.get_raw("name").is_some() => {
            table.drop_key(&arguments.get_unquoted("name")?);
        }
        "remove_index" => {
            let columns = get_columns(arguments)?;
            table
                .keys
                .retain(|key| !matches!(key.kind, KeyKind::Index { .. }) || key.columns != columns);
        }
        "remove_foreign_key" => {
            table
                .keys
                .retain(|key| match (&key.kind, arguments.get_raw("column")) {
                    (KeyKind::Foreign(..), Some(column)) => key.columns != parse_name_list(column),
                    (KeyKind::Foreign(to, _), None) => arguments
                        .get_positional(0)
                        .is_none_or(|name| !is_same_name(&to.name, &name)),
                    _ => true,
                })
        }
        _ => {}
    }
    Some(())
}

/// Returns the columns in the first positional argument, or else in `column:`.
fn get_columns(arguments: &ArgumentList) -> Option<Vec<String>> {
    let first = arguments.positional.first().copied();
    first.or(arguments.get_raw("column")).map(parse_name_list)
}

fn add_foreign_key(table: &mut Table, arguments: &ArgumentList) -> Option<()> {
    let to = TableName::from_dotted(&arguments.get_positional(0)?);
    let from = arguments.get_raw("column").map(parse_name_list);
    let from = from.unwrap_or_else(|| vec![format!("{}_id", find_reference_stem(table, &to.name))]);
    let kind = KeyKind::Foreign(
        to,
        arguments
            .get_raw("primary_key")
            .map(parse_name_list)
            .unwrap_or_default(),
    );
    table.add_key(arguments.get_unquoted("name"), from, kind);
    Some(())
}

fn add_column(table: &mut Table, name: String, kind: &str, arguments: &ArgumentList) {
    if kind == "primary_key" || arguments.has_value("primary_key", "true") {
        table.add_key(None, vec![name.clone()], KeyKind::Primary);
    }
    if let Some(index) = arguments.get_raw("index").filter(|value| *value != "false") {
        add_index(table, vec![name.clone()], &ArgumentList::parse(index));
    }
    table.upsert_column(build_column(
        name,
        if kind == "primary_key" {
            "bigint"
        } else {
            kind
        },
        arguments,
    ));
}

fn add_reference(table: &mut Table, name: &str, arguments: &ArgumentList) {
    let id = format!("{name}_id");
    let mut columns = Vec::new();
    if arguments.has_value("polymorphic", "true") {
        columns.push(format!("{name}_type"));
        table.upsert_column(build_column(format!("{name}_type"), "string", arguments));
    }
    columns.push(id.clone());
    table.upsert_column(build_column(
        id.clone(),
        &arguments.get_unquoted("type").unwrap_or("bigint".into()),
        arguments,
    ));
    if !arguments.has_value("index", "false") {
        add_index(
            table,
            columns,
            &ArgumentList::parse(arguments.get_raw("index").unwrap_or_default()),
        );
    }
    if let Some(key) = arguments
        .get_raw("foreign_key")
        .filter(|value| *value != "false")
    {
        let to = ArgumentList::parse(key)
            .get_unquoted("to_table")
            .unwrap_or(to_plural(name));
        table.add_key(
            None,
            vec![id],
            KeyKind::Foreign(TableName::from_dotted(&to), Vec::new()),
        );
    }
}

fn add_index(table: &mut Table, columns: Vec<String>, arguments: &ArgumentList) {
    let default_name = format!("index_{}_on_{}", table.name.name, columns.join("_and_"));
    let kind = KeyKind::Index {
        is_unique: arguments.has_value("unique", "true"),
        is_partial: arguments.get_raw("where").is_some(),
    };
    table.add_key(
        Some(arguments.get_unquoted("name").unwrap_or(default_name)),
        columns,
        kind,
    );
}

fn build_column(name: String, kind: &str, arguments: &ArgumentList) -> Column {
    let kind = arguments
        .get_unquoted("enum_type")
        .unwrap_or(kind.to_owned());
    Column {
        name,
        type_name: if arguments.has_value("array", "true") {
            kind + "[]"
        } else {
            kind
        },
        is_required: arguments.has_value("null", "false"),
        default: arguments.get_raw("default").and_then(parse_default),
    }
}

/// Parses a column's default. `-> { "now()" }` is an SQL expression.
fn parse_default(value: &str) -> Option<String> {
    match value.strip_prefix("->") {
        Some(block) => Some(unquote_literal(
            arguments::strip_brackets(block.trim(), ['{']).trim(),
        )),
        None => (value != "nil").then(|| value.to_owned()),
    }
}

/// Returns the singular of `referenced_table` for which `table` has an id column. Singularizing is
/// less reliable than pluralizing, so it is the fallback.
fn find_reference_stem(table: &Table, referenced_table: &str) -> String {
    let mut stems = table
        .columns
        .iter()
        .filter_map(|column| column.name.strip_suffix("_id"));
    let matching =
        stems.find(|stem| to_plural(stem) == referenced_table || *stem == referenced_table);
    matching.map_or_else(|| to_singular(referenced_table), str::to_owned)
}

/// Pairs of singular and plural suffixes. The first match applies.
const INFLECTIONS: [(&str, &str); 17] = [
    ("person", "people"),
    ("child", "children"),
    ("woman", "women"),
    ("medium", "media"),
    ("ysis", "yses"),
    ("quiz", "quizzes"),
    ("ay", "ays"),
    ("ey", "eys"),
    ("oy", "oys"),
    ("y", "ies"),
    ("ss", "sses"),
    ("us", "uses"),
    ("ias", "iases"),
    ("x", "xes"),
    ("ch", "ches"),
    ("sh", "shes"),
    ("", "s"),
];

fn to_plural(word: &str) -> String {
    let inflect = |(singular, plural): &(&str, &str)| {
        Some(format!("{}{plural}", word.strip_suffix(singular)?))
    };
    INFLECTIONS
        .iter()
        .find_map(inflect)
        .unwrap_or(word.to_owned())
}

fn to_singular(word: &str) -> String {
    let inflect = |(singular, plural): &(&str, &str)| {
        Some(format!("{}{singular}", word.strip_suffix(plural)?))
    };
    INFLECTIONS
        .iter()
        .find_map(inflect)
        .unwrap_or(word.to_owned())
}
