//! Parses Prisma models into tables, with their database names.

use std::collections::{BTreeMap, BTreeSet};

use super::SchemaSource;
use super::arguments::{self, ArgumentList};
use super::database::{Column, DatabaseModel, KeyKind, Table, TableName};

struct PrismaModel<'a> {
    source: &'a SchemaSource,
    fields: Vec<PrismaField<'a>>,
    /// Each field's name in the database.
    columns: BTreeMap<&'a str, String>,
    /// The block attributes, which begin with `@@`.
    attributes: PrismaAttributes<'a>,
}

struct PrismaField<'a> {
    name: &'a str,
    type_name: &'a str,
    attributes: PrismaAttributes<'a>,
}

#[derive(Default)]
struct PrismaAttributes<'a>(Vec<(&'a str, ArgumentList<'a>)>);

#[derive(Default)]
struct PrismaSchema<'a> {
    by_name: BTreeMap<&'a str, PrismaModel<'a>>,
    views: BTreeSet<&'a str>,
}

pub(super) fn apply_prisma_files(files: &[(SchemaSource, String)], database: &mut DatabaseModel) {
    let lines: Vec<_> = files
        .iter()
        .map(|file| arguments::split_logical_lines(&file.1, "//"))
        .collect();
    let mut models = PrismaSchema::default();
    for ((source, _), lines) in files.iter().zip(&lines) {
        models.parse_models(source, lines);
    }
    for (name, model) in &models.by_name {
        database.begin_source(model.source);
        database.create_table(models.build_table(name, model));
        for field in model
            .fields
            .iter()
            .filter(|field| field.type_name.ends_with("[]"))
        {
            models
                .build_join_table(name, field)
                .into_iter()
                .for_each(|table| database.create_table(table));
        }
    }
}

impl<'a> PrismaSchema<'a> {
    fn parse_models(&mut self, source: &'a SchemaSource, lines: &'a [(usize, String)]) {
        let mut current_model = None;
        for (_, line) in lines {
            let words = arguments::split_top_level(line.trim_end_matches('{'), ' ');
            match (
                &words[..],
                current_model.and_then(|name| self.by_name.get_mut(name)),
            ) {
                (["model", name], _) if line.ends_with('{') => {
                    let (fields, columns, attributes) = Default::default();
                    self.by_name.insert(
                        name,
                        PrismaModel {
                            source,
                            fields,
                            columns,
                            attributes,
                        },
                    );
                    current_model = Some(*name);
                }
                (["view", name], _) if line.ends_with('{') => drop(self.views.insert(name)),
                (["}"], _) => current_model = None,
                (_, Some(model)) if line.starts_with("@@") => {
                    model.attributes.0.extend(PrismaAttributes::parse(line).0);
                }
                ([name, type_name, ..], Some(model)) => {
                    let attributes = PrismaAttributes::parse(line);
                    model.columns.insert(name, attributes.get_mapped_name(name));
                    model.fields.push(PrismaField {
                        name,
                        type_name,
                        attributes,
                    });
                }
                _ => {}
            }
        }
    }

    fn build_table(&self, name: &str, model: &PrismaModel) -> Table {
        let mut table = Table::new(model.get_table_name(name));
        for field @ PrismaField { attributes, .. } in &model.fields {
            if let Some(other) = self.by_name.get(field.get_base_type()) {
                if let Some(relation) = attributes.get_arguments("relation")
                    && let Some((from, to)) = relation
                        .get_raw("fields")
                        .zip(relation.get_raw("references"))
                {
                    let kind = KeyKind::Foreign(
                        other.get_table_name(field.get_base_type()),
                        other.resolve_columns(to),
                    );
                    table.add_key(
                        relation.get_unquoted("map"),
                        model.resolve_columns(from),
                        kind,
                    );
                }
            } else if !self.views.contains(field.get_base_type()) {
                let name = attributes.get_mapped_name(field.name);
                for (attribute, kind) in [("id", KeyKind::Primary), ("unique", KeyKind::Unique)] {
                    if let Some(key) = attributes.get_arguments(attribute) {
                        table.add_key(key.get_unquoted("map"), vec![name.clone()], kind);
                    }
                }
                table.upsert_column(field.to_column(name));
            }
        }
        for (attribute, arguments) in &model.attributes.0 {
            let kind = match *attribute {
                "id" => KeyKind::Primary,
                "unique" => KeyKind::new_index(true),
                "index" | "fulltext" => KeyKind::new_index(false),
                _ => continue,
            };
            let fields = arguments
                .positional
                .first()
                .copied()
                .or(arguments.get_raw("fields"));
            let name = arguments
                .get_unquoted("map")
                .or(arguments.get_unquoted("name"));
            table.add_key(
                name,
                model.resolve_columns(fields.unwrap_or_default()),
                kind,
            );
        }
        table
    }

    /// Builds the implicit join table that Prisma creates when both ends of a relation are lists.
    fn build_join_table(&self, name: &str, field: &PrismaField) -> Option<Table> {
        let is_other_end = |candidate: &PrismaField| {
            candidate.type_name.strip_suffix("[]") == Some(name)
                && candidate.get_relation_name() == field.get_relation_name()
                && !std::ptr::addr_eq(candidate, field)
        };
        if name > field.get_base_type() {
            return None;
        }
        let other = self.by_name.get(field.get_base_type())?;
        other
            .fields
            .iter()
            .find(|candidate| is_other_end(candidate))?;
        let label = field
            .get_relation_name()
            .unwrap_or(format!("{name}To{}", field.get_base_type()));
        let mut table = Table::new(TableName::from_dotted(&format!("_{label}")));
        for (column, name) in [("A", name), ("B", field.get_base_type())] {
            let model = &self.by_name[name];
            let id = model
                .fields
                .iter()
                .find(|candidate| candidate.attributes.get_arguments("id").is_some())?;
            table.upsert_column(Column {
                default: None,
                ..id.to_column(column.to_owned())
            });
            let kind = KeyKind::Foreign(model.get_table_name(name), Vec::new());
            table.add_key(None, vec![column.to_owned()], kind);
        }
        table.add_key(None, vec!["A".to_owned(), "B".to_owned()], KeyKind::Primary);
        Some(table)
    }
}

impl PrismaModel<'_> {
    fn get_table_name(&self, name: &str) -> TableName {
        TableName {
            schema: self
                .attributes
                .get_arguments("schema")
                .and_then(|arguments| arguments.get_positional(0)),
            name: self.attributes.get_mapped_name(name),
        }
    }

    /// Returns the column names for a list of fields such as `[title(sort: Desc), authorId]`.
    fn resolve_columns(&self, fields: &str) -> Vec<String> {
        let resolve_column = |field: String| {
            let field = field.split('(').next().unwrap_or_default();
            self.columns.get(field).cloned().unwrap_or(field.to_owned())
        };
        arguments::parse_name_list(fields)
            .into_iter()
            .map(resolve_column)
            .collect()
    }
}

impl PrismaField<'_> {
    fn get_base_type(&self) -> &str {
        self.type_name.trim_end_matches(['?', '[', ']'])
    }

    fn get_relation_name(&self) -> Option<String> {
        let relation = self.attributes.get_arguments("relation")?;
        relation.get_positional(0).or(relation.get_unquoted("name"))
    }

    fn to_column(&self, name: String) -> Column {
        let default = self.attributes.get_arguments("default");
        Column {
            name,
            type_name: self.type_name.trim_end_matches('?').to_owned(),
            is_required: !self.type_name.ends_with('?'),
            default: default
                .and_then(|arguments| Some((*arguments.positional.first()?).to_owned())),
        }
    }
}

impl<'a> PrismaAttributes<'a> {
    fn parse(line: &'a str) -> Self {
        let parse_attribute = |text: &'a str| {
            let (name, rest) = text.split_at(text.find('(').unwrap_or(text.len()));
            (name.trim(), ArgumentList::parse(rest))
        };
        let parts = arguments::split_top_level(line, '@').into_iter();
        Self(
            parts
                .skip(usize::from(!line.starts_with('@')))
                .map(parse_attribute)
                .collect(),
        )
    }

    fn get_arguments(&self, name: &str) -> Option<&ArgumentList<'a>> {
        self.0
            .iter()
            .find(|attribute| attribute.0 == name)
            .map(|attribute| &attribute.1)
    }

    fn get_mapped_name(&self, name: &str) -> String {
        let map = self.get_arguments("map").and_then(|arguments| {
            arguments
                .get_positional(0)
                .or(arguments.get_unquoted("name"))
        });
        map.unwrap_or(name.to_owned())
    }
}
