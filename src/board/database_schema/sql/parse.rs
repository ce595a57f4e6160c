//! Parses one SQL statement of an unknown dialect.

use sqlparser::ast::helpers::stmt_create_table::CreateTableBuilder;
use sqlparser::ast::{AlterTableOperation, ColumnDef, DataType, Statement};
use sqlparser::dialect::{Dialect, MsSqlDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

const MAX_TOKENS: usize = 30_000;
const MAX_NESTING: usize = 24;
/// Keywords that the parser does not support and the diagram does not need, each with the keywords
/// that may precede it.
const IGNORED_KEYWORDS: [(&[&str], &[&str]); 3] = [
    (&["clustered", "nonclustered"], &["key", "unique", "create"]),
    (&["fulltext", "spatial"], &["create"]),
    (&["only"], &["on"]),
];

/// Parses `text` in the first dialect that accepts it. If none does, a table is parsed column by
/// column, so that an unsupported option does not discard the table.
pub(super) fn parse_statement(text: &str) -> Result<Statement, String> {
    let dialects: [&dyn Dialect; 4] = [
        &PostgreSqlDialect {},
        &MySqlDialect {},
        &SQLiteDialect {},
        &MsSqlDialect {},
    ];
    let mut failure = None;
    let mut partial = None;
    for dialect in dialects {
        let tokens = match tokenize_statement(dialect, text) {
            Ok(tokens) if tokens.len() > MAX_TOKENS => {
                return Err(format!(
                    "it is longer than the limit of {MAX_TOKENS} words and signs"
                ));
            }
            Ok(tokens) => tokens,
            Err(error) => {
                failure.get_or_insert(error);
                continue;
            }
        };
        let mut statement_parser = create_parser(dialect, &tokens);
        let candidate = match statement_parser.parse_statement() {
            Ok(statement)
                if statement_parser.peek_token() == Token::EOF && !is_misparsed(&statement) =>
            {
                return Ok(statement);
            }
            Ok(statement) => Some(statement),
            Err(error) => {
                failure.get_or_insert(error);
                parse_table_leniently(dialect, &tokens).ok()
            }
        };
        partial = partial.or(candidate.filter(|statement| !is_misparsed(statement)));
    }
    partial.ok_or_else(|| match failure {
        Some(ParserError::ParserError(message) | ParserError::TokenizerError(message)) => message,
        Some(ParserError::RecursionLimitExceeded) => format!("it nests deeper than {MAX_NESTING}"),
        None => "its dialect is unknown".to_owned(),
    })
}

fn tokenize_statement(dialect: &dyn Dialect, text: &str) -> Result<Vec<Token>, ParserError> {
    let mut retained = Vec::new();
    for token in Tokenizer::new(dialect, text).tokenize()? {
        let follows = |words: &[&str]| {
            retained
                .last()
                .is_some_and(|previous| is_one_of(previous, words))
        };
        if is_one_of(&token, &["check", "nocheck"]) && follows(&["with"]) {
            retained.pop();
        } else if is_one_of(&token, &["references"]) && follows(&["key"]) {
            // SQL Server allows `FOREIGN KEY REFERENCES` in a column definition.
            if matches!(&retained[..], [.., previous, _] if is_one_of(previous, &["foreign"])) {
                retained.truncate(retained.len() - 2);
            }
            retained.push(token);
        } else if !matches!(token, Token::Whitespace(_))
            && !IGNORED_KEYWORDS
                .iter()
                .any(|rule| is_one_of(&token, rule.0) && follows(rule.1))
        {
            retained.push(token);
        }
    }
    Ok(expand_add_clauses(retained))
}

/// Rewrites SQL Server's `ADD a int, b int` and MySQL's `ADD (a int, b int)` as `ADD a int, ADD b
/// int`.
fn expand_add_clauses(mut tokens: Vec<Token>) -> Vec<Token> {
    const ALTER_KEYWORDS: [&str; 11] = [
        "add",
        "drop",
        "alter",
        "change",
        "modify",
        "rename",
        "set",
        "algorithm",
        "lock",
        "engine",
        "validate",
    ];
    let is_alter = tokens
        .first()
        .is_some_and(|token| is_one_of(token, &["alter"]));
    if !is_alter {
        return tokens;
    }
    let first_add = tokens
        .iter()
        .position(|token| is_one_of(token, &ALTER_KEYWORDS[..1]));
    let Some(add_index) = first_add else {
        return tokens;
    };
    let mut list = tokens.split_off(add_index + 1);
    let skip_count = usize::from(
        list.first()
            .is_some_and(|token| is_one_of(token, &["column"])),
    );
    if let [Token::LParen, inner @ .., Token::RParen] = &list[skip_count..] {
        list = inner.to_vec();
    }
    let mut depth = 0;
    for (index, token) in list.iter().enumerate() {
        depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
        tokens.push(token.clone());
        let has_next_column = matches!(&list[index..], [Token::Comma, name, Token::Word(_), ..] if !is_one_of(name, &ALTER_KEYWORDS));
        if has_next_column && depth == 0 {
            tokens.push(Token::make_keyword("ADD"));
        }
    }
    tokens
}

fn is_one_of(token: &Token, words: &[&str]) -> bool {
    matches!(token, Token::Word(identifier) if identifier.quote_style.is_none()
        && words.iter().any(|word| identifier.value.eq_ignore_ascii_case(word)))
}

fn create_parser<'a>(dialect: &'a dyn Dialect, tokens: &[Token]) -> Parser<'a> {
    Parser::new(dialect)
        .with_recursion_limit(MAX_NESTING)
        .with_tokens(tokens.to_vec())
}

/// Returns `true` if MySQL's `KEY by_name (name)` was parsed as a column named `KEY`, as other
/// dialects do.
fn is_misparsed(statement: &Statement) -> bool {
    let is_index = |column: &ColumnDef| {
        let name = Token::make_word(&column.name.value, column.name.quote_style);
        is_one_of(&name, &["key", "index", "fulltext", "spatial"])
            && matches!(&column.data_type, DataType::Custom(name, columns)
                if !columns.is_empty() || ["key", "index"].contains(&&*name.to_string().to_lowercase()))
    };
    match statement {
        Statement::CreateTable(table) => table.columns.iter().any(is_index),
        Statement::AlterTable(change) => change.operations.iter().any(
            |operation| matches!(operation, AlterTableOperation::AddColumn { column_def, .. } if is_index(column_def)),
        ),
        _ => false,
    }
}

/// Parses `CREATE TABLE` with each column and constraint parsed separately, ignoring unsupported
/// trailing options.
fn parse_table_leniently(
    dialect: &dyn Dialect,
    tokens: &[Token],
) -> Result<Statement, ParserError> {
    let mut head = create_parser(dialect, tokens);
    head.expect_keywords(&[Keyword::CREATE, Keyword::TABLE])?;
    let if_not_exists = head.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]);
    let table = CreateTableBuilder::new(head.parse_object_name(false)?);
    head.expect_token(&Token::LParen)?;

    let mut definitions = Vec::new();
    let mut definition = Vec::new();
    let mut depth = 0;
    loop {
        match head.next_token().token {
            Token::EOF => return head.expected(")", head.peek_token()),
            Token::RParen if depth == 0 => break,
            Token::Comma if depth == 0 => definitions.push(std::mem::take(&mut definition)),
            token => {
                depth += i32::from(token == Token::LParen) - i32::from(token == Token::RParen);
                definition.push(token);
            }
        }
    }
    definitions.push(definition);
    let mut columns = Vec::new();
    let mut constraints = Vec::new();
    for definition in definitions
        .iter()
        .filter(|definition| !definition.is_empty())
    {
        let mut parser = create_parser(dialect, definition);
        match parser.parse_optional_table_constraint() {
            Ok(Some(constraint)) => constraints.push(constraint),
            Ok(None) => columns.push(parser.parse_column_def()?),
            // The diagram does not show CHECK constraints.
            Err(_) if definition.iter().any(|token| is_one_of(token, &["check"])) => {}
            Err(error) => return Err(error),
        }
    }
    let table = table
        .if_not_exists(if_not_exists)
        .columns(columns)
        .constraints(constraints);
    Ok(table.build().into())
}
