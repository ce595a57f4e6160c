//! Parses YAML into JSON values, with the line number of every key and item.
//!
//! Deserializing with serde would lose the line numbers, and would turn the title `1.10` into the
//! number 1.1.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Map, Number, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::values::normalize_key;

const MAX_DEPTH: usize = 32;
pub(crate) const MAX_ITEMS: usize = 200_000;
/// The keys whose values are free text.
const PROSE_KEYS: &[&str] = &["title", "name", "description", "text", "why"];
/// The keys by which a plan item references another, possibly by title. At the top level they
/// contain ids.
const LINK_KEYS: &[&str] = &["depends_on", "related", "supersedes", "notes", "tasks"];

/// The line on which a value starts, and the lines of its keys or items in order.
#[derive(Clone, Debug, Default)]
pub struct LineTree {
    pub line: usize,
    pub children: Vec<LineTree>,
}

/// Parses one YAML document, whose first line is line `first_line` of its file.
pub fn parse_document(text: &str, first_line: usize) -> Result<(Value, LineTree)> {
    let to_file_line = |line: usize| line + first_line - 1;
    let text_after = |end: Option<usize>| {
        end.and_then(|offset| text.get(offset..))
            .unwrap_or_default()
    };
    let mut reader = EventReader(&mut Parser::new_from_str(text).map(|event| match event {
        Ok((event, span)) => Ok((
            event,
            to_file_line(span.start.line()),
            text_after(span.end.byte_offset()),
        )),
        Err(error) => {
            let line = to_file_line(error.marker().line());
            Err(anyhow!("bad YAML at line {line}: {}", error.info()))
        }
    }));
    let document = reader.read_node(0, false)?.unwrap_or_default();
    let second = reader
        .read_node(0, false)?
        .filter(|(value, _)| !value.is_null());
    ensure!(
        second.is_none(),
        "the text contains more than one YAML document"
    );
    Ok(document)
}

/// Returns the first line of `rest` if it starts like ` #4 in login`. YAML treats that as a
/// comment, but in `title: Fix bug #4 in login` it is part of the title.
fn find_issue_number_suffix(rest: &str) -> Option<&str> {
    let number = rest.strip_prefix(" #")?;
    if !number.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    rest.lines().next().map(str::trim_end)
}

/// An event, its line number, and the text after the event.
type LocatedEvent<'text> = (Event<'text>, usize, &'text str);

struct EventReader<'a, 'text>(&'a mut dyn Iterator<Item = Result<LocatedEvent<'text>>>);

impl EventReader<'_, '_> {
    /// Returns the next value, or `None` at the end of the enclosing list, mapping or text.
    fn read_node(&mut self, depth: usize, is_prose: bool) -> Result<Option<(Value, LineTree)>> {
        ensure!(
            depth <= MAX_DEPTH,
            "the YAML nests deeper than {MAX_DEPTH} levels"
        );
        while let Some((event, line, rest)) = self.0.next().transpose()? {
            let (value, children) = match event {
                Event::Scalar {
                    value,
                    style: ScalarStyle::Plain { .. },
                    ..
                } => {
                    let scalar = match find_issue_number_suffix(rest) {
                        Some(suffix) if is_prose && !value.is_empty() => {
                            format!("{value}{suffix}").into()
                        }
                        _ => parse_plain_scalar(&value),
                    };
                    (scalar, Vec::new())
                }
                Event::Scalar { value, .. } => (value.into(), Vec::new()),
                Event::SequenceStart { .. } => {
                    let items =
                        std::iter::from_fn(|| self.read_node(depth + 1, is_prose).transpose());
                    let (items, children): (Vec<_>, _) =
                        items.take(MAX_ITEMS + 1).collect::<Result<_>>()?;
                    ensure!(
                        items.len() <= MAX_ITEMS,
                        "the list at line {line} has more than the limit of {MAX_ITEMS} items"
                    );
                    (Value::Array(items), children)
                }
                Event::MappingStart { .. } => self.read_mapping(depth)?,
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                Event::Alias { .. } | Event::UnresolvedAlias { .. } => {
                    bail!("line {line} has a YAML alias; write the value out")
                }
                _ => continue,
            };
            return Ok(Some((value, LineTree { line, children })));
        }
        Ok(None)
    }

    fn read_mapping(&mut self, depth: usize) -> Result<(Value, Vec<LineTree>)> {
        let mut mapping = Map::new();
        let mut lines = Vec::new();
        let mut visited_keys = BTreeSet::new();
        while let Some((key, LineTree { line, .. })) = self.read_node(depth + 1, false)? {
            let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
            let is_new = visited_keys.insert(if depth == 0 {
                normalize_key(&key)
            } else {
                key.clone()
            });
            ensure!(is_new, "line {line} sets `{key}` a second time");
            let is_among = |keys: &[&str]| {
                keys.iter()
                    .any(|candidate| key.eq_ignore_ascii_case(candidate))
            };
            let is_prose = is_among(PROSE_KEYS) || (depth > 0 && is_among(LINK_KEYS));
            let (value, LineTree { children, .. }) =
                self.read_node(depth + 1, is_prose)?.unwrap_or_default();
            mapping.insert(key, value);
            lines.push(LineTree { line, children });
        }
        Ok((Value::Object(mapping), lines))
    }
}

/// Parses an unquoted scalar. The result is a number only if that number formats as `text`.
fn parse_plain_scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" => true.into(),
        "false" => false.into(),
        _ => {
            let integer = text.parse::<i128>().ok().and_then(Number::from_i128);
            let number = integer.or_else(|| Number::from_f64(text.parse().ok()?));
            let number = number.filter(|number| number.to_string() == text);
            number.map_or_else(|| text.into(), Value::Number)
        }
    }
}
