//! Applies the table-defining statements of PostgreSQL, MySQL, SQLite and SQL Server scripts.

mod parse;
mod script;
mod tables;

use std::sync::LazyLock;
use std::thread;

use regex::bytes::Regex;

use super::database::{DatabaseModel, TableName};

/// A large stack, because the parse tree of `a + b + ...` is as deep as the sum is long, and is
/// traversed recursively.
const STACK_BYTES: usize = 512 << 20;

/// Matches a DDL statement from its first word. In a block, a condition may precede it.
static DDL_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let source = concat!(
        r"(?:^|\b(?:begin|then|else) )((?:create (?:or replace )?",
        r"(?:(?:unlogged|unique|fulltext|spatial|(?:non)?clustered) )*|alter |drop |rename )(?:table|index)\b)",
    );
    compile_pattern(&source.replace(' ', r"(?:\s|--[^\n]*\n|/\*[^*]*\*/)+"))
});
/// Matches changes that do not affect the diagram. The parser does not support some of them.
static IGNORED_DDL_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(concat!(
        r"^alter\s+(?:table|index)\s+(?:only\s+)?\S+\s+(?:owner\s+to|enable|disable|attach|replica",
        r"|cluster\s+on|(?:no)?check\s+constraint|convert\s+to|engine|comment|set\s*\(",
        r"|alter\s+column\s+\S+\s+(?:add\s+generated|drop\s+identity|set\s+stor|set\s+stat))",
    ))
});
static SET_SCHEMA_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"^alter\s+table\s+(?:if\s+exists\s+)?(\S+)\s+set\s+schema\s+(\S+)")
});

/// Matches `sp_rename`, the procedure through which SQL Server renames objects.
static SP_RENAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let argument = r"\s*(?:@\w+\s*=\s*)?N?'([^']*)'\s*";
    compile_pattern(&format!(
        r"^(?:exec(?:ute)?\s+)?(?:\w+\.)?sp_rename{argument},{argument}(?:,{argument})?"
    ))
});

fn compile_pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("the pattern is valid")
}

/// Applies `script` to `database`. `line_offset` is the number of lines in the file before the
/// script.
pub(super) fn apply_sql(script: &str, line_offset: usize, database: &mut DatabaseModel) {
    let is_complete = thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder
            .spawn_scoped(scope, || apply_script(script, line_offset, database))
            .is_ok_and(|handle| handle.join().is_ok())
    });
    if !is_complete {
        database.add_warning(1, "the reader failed; part of this file may be left out");
    }
}

fn apply_script(text: &str, line_offset: usize, database: &mut DatabaseModel) {
    let script = script::split_statements(text);
    if let Some(line) = script.unclosed_quote_line {
        database.add_warning(
            line_offset + line,
            "a quote is never closed, so the rest is left out",
        );
    }
    for (line, statement) in script.statements {
        let line = line_offset + line;
        apply_sp_rename(statement, database);
        let Some(body) = script::extract_block_body(statement) else {
            let ddl = find_ddl(statement).filter(|ddl| ddl.len() == statement.len());
            ddl.into_iter()
                .for_each(|ddl| apply_statement(line, ddl, database));
            continue;
        };
        for (offset, inner) in script::split_statements(body).statements {
            find_ddl(inner)
                .into_iter()
                .for_each(|ddl| apply_statement(line + offset - 1, ddl, database));
        }
    }
}

fn apply_sp_rename(statement: &str, database: &mut DatabaseModel) -> Option<()> {
    let captures = SP_RENAME_PATTERN.captures(statement.as_bytes())?;
    let [old, new, kind] = [1, 2, 3].map(|index| {
        let text = captures
            .get(index)
            .map_or(&b""[..], |capture| capture.as_bytes());
        String::from_utf8_lossy(text).replace(['[', ']'], "")
    });
    let table = TableName::from_dotted(&old);
    if !kind.eq_ignore_ascii_case("column") && database.get_table(&table).is_some() {
        database.rename_table(&table, TableName::from_dotted(&new));
        return Some(());
    }
    let (table, member) = old.rsplit_once('.')?;
    if kind.eq_ignore_ascii_case("index") {
        database
            .get_table_mut(&TableName::from_dotted(table))?
            .rename_key(member, &new)
    } else {
        database.rename_column(&TableName::from_dotted(table), member, &new)
    }
    Some(())
}

fn find_ddl(statement: &str) -> Option<&str> {
    Some(&statement[DDL_PATTERN.captures(statement.as_bytes())?.get(1)?.start()..])
}

fn apply_statement(line: usize, statement: &str, database: &mut DatabaseModel) {
    if let Some(captures) = SET_SCHEMA_PATTERN.captures(statement.as_bytes()) {
        let [table, schema] =
            [1, 2].map(|index| String::from_utf8_lossy(&captures[index]).replace('"', ""));
        let old = TableName::from_dotted(&table);
        let new = TableName {
            schema: Some(schema),
            ..old.clone()
        };
        return database.rename_table(&old, new);
    }
    match parse::parse_statement(statement) {
        Ok(statement) => tables::apply_parsed_statement(statement, database),
        Err(_) if IGNORED_DDL_PATTERN.is_match(statement.as_bytes()) => {}
        Err(cause) => database.add_warning(line, &format!("this statement is left out: {cause}")),
    }
}
