//! An MCP tool: a definition derived from its argument types, and a handler function.

use anyhow::{Context, Result};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::context::ToolContext;

pub(super) struct McpTool {
    pub name: &'static str,
    /// The only prose that the model receives, since the schema's descriptions are removed.
    pub description: &'static str,
    pub is_read_only: bool,
    pub input_schema: fn() -> InputSchema,
    pub handler: fn(&ToolContext, ToolArguments) -> Result<String>,
}

/// A tool's input schema.
pub(super) struct InputSchema(JsonObject);

pub(super) struct ToolArguments(pub JsonObject);

impl McpTool {
    pub(crate) fn build_definition(&self) -> rmcp::model::Tool {
        let tool = rmcp::model::Tool::new(self.name, self.description, (self.input_schema)().0);
        if self.is_read_only {
            tool.with_annotations(ToolAnnotations::new().read_only(true))
        } else {
            tool
        }
    }
}

impl InputSchema {
    pub(crate) fn from_type<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|options| {
            options.inline_subschemas = true;
            options.meta_schema = None;
        });
        let generator = settings
            .with_transform(RecursiveTransform(strip_schema))
            .into_generator();
        Self(std::mem::take(
            generator.into_root_schema_for::<T>().ensure_object(),
        ))
    }

    /// Adds an optional argument of the JSON type `kind`, to be read with
    /// [`ToolArguments::take_optional`].
    pub(crate) fn with_argument(mut self, name: &str, kind: &str) -> Self {
        let properties = self.0.entry("properties").or_insert(json!({}));
        properties[name] = json!({ "type": kind });
        self
    }

    /// Omits the arguments `names` from the definition. They are still accepted.
    pub(crate) fn without_arguments(mut self, names: &[&str]) -> Self {
        if let Some(Value::Object(properties)) = self.0.get_mut("properties") {
            properties.retain(|name, _| !names.contains(&name.as_str()));
        }
        self
    }

    pub(crate) fn with_offset(self) -> Self {
        self.with_argument("offset", "integer")
    }
}

/// Removes the schema keywords that use context without informing the model.
fn strip_schema(schema: &mut Schema) {
    for key in [
        "title",
        "description",
        "default",
        "format",
        "minimum",
        "additionalProperties",
    ] {
        schema.remove(key);
    }
    for key in ["type", "enum"] {
        if let Some(Value::Array(values)) = schema.get_mut(key) {
            values.retain(|value| !value.is_null() && value != "null");
        }
    }
    if let Some(kind) = schema.get_mut("type")
        && let Some([only]) = kind.as_array().map(Vec::as_slice)
    {
        *kind = only.clone();
    }
}

impl ToolArguments {
    /// Removes and returns the optional argument `name`.
    pub(crate) fn take_optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.shift_remove(name).unwrap_or_default();
        serde_json::from_value(value).with_context(|| format!("bad `{name}`"))
    }

    pub(crate) fn take_offset(&mut self) -> Result<usize> {
        Ok(self.take_optional("offset")?.unwrap_or(0))
    }

    /// Deserializes the arguments that have not been taken.
    pub(crate) fn parse_remaining<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_value(Value::Object(self.0)).context("bad arguments")
    }
}
