//! What ports refer to by name.

use expr::Syntax;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::Text;
use crate::{Json, Name};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    pub description: Option<String>,
    /// Its value until something is assigned.
    #[serde(default)]
    pub default: Json,
    #[serde(default)]
    pub scope: VariableScope,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum VariableScope {
    /// Each flow has its own value.
    #[default]
    Flow,
    /// There is one durable value.
    Application,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageType {
    pub format: Format,
    pub description: Option<String>,
    /// The encoding of a body that has no byte order mark, charset or XML declaration. UTF-8 if left out.
    pub encoding: Option<String>,
    /// The schema that every publish of this type must satisfy.
    pub schema: Option<String>,
    /// Prefixes for paths. The prefix `""` sets the default namespace.
    #[serde(default)]
    pub namespaces: IndexMap<String, String>,
    /// Values read from the body, for `{{Promoted.Name}}`.
    #[serde(default, deserialize_with = "promotions")]
    #[schemars(with = "IndexMap<String, Short<Promotion>>")]
    pub promotions: IndexMap<Name, Promotion>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Xml,
    Json,
    Csv,
    Txt,
    Binary,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Promotion {
    /// XPath, or JSONPath if it starts with `$`.
    pub path: String,
    /// Yield a list even for one match or none.
    #[serde(default)]
    pub list: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Schema {
    #[serde(rename = "type")]
    pub kind: SchemaKind,
    pub description: Option<String>,
    /// Where `code` is read from, relative to the YAML file.
    pub file: Option<String>,
    pub code: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SchemaKind {
    Xsd,
    JsonSchema,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Function {
    pub description: Option<String>,
    /// Where `code` is read from, relative to the YAML file.
    pub file: Option<String>,
    /// JavaScript that defines a function of this name.
    pub code: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Map {
    pub language: Language,
    pub description: Option<String>,
    /// The Message Type that it reads.
    pub source: Option<String>,
    /// The Message Type that it writes. An `xslt` map without one is a file for others to include or read.
    pub target: Option<String>,
    /// Where `code` is read from, relative to the YAML file.
    pub file: Option<String>,
    pub code: String,
    /// Templates that the map gets as an `xsl:param`, or as `$name` in jq.
    #[serde(default)]
    pub bindings: IndexMap<String, Text>,
    /// When a template writes CSV, put an apostrophe before a value that a spreadsheet would run. On if left out.
    pub guard_formulas: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Xslt,
    Jq,
    Template,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pipeline {
    pub description: Option<String>,
    /// In running order.
    #[serde(default)]
    pub components: Vec<Plugin>,
}

/// An adapter or a pipeline component. Its own typed config reads the settings.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Plugin {
    /// Which one.
    #[serde(rename = "use")]
    pub kind: String,
    #[serde(flatten)]
    pub settings: serde_json::Map<String, Json>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendPortGroup {
    pub description: Option<String>,
    /// A message that matches goes to every member, whatever the member's own subscription.
    pub subscription: Text,
    pub ports: Vec<String>,
}

impl Format {
    pub fn syntax(self) -> Option<Syntax> {
        match self {
            Format::Xml => Some(Syntax::Xml),
            Format::Json => Some(Syntax::Json),
            Format::Csv | Format::Txt | Format::Binary => None,
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Format::Xml => "xml",
            Format::Json => "json",
            Format::Csv => "csv",
            Format::Txt => "txt",
            Format::Binary => "bin",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Format::Xml => "application/xml",
            Format::Json => "application/json",
            Format::Csv => "text/csv",
            Format::Txt => "text/plain",
            Format::Binary => "application/octet-stream",
        }
    }
}

/// A value that may be written as just its first key: `Id: /id` for `Id: { path: /id }`.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the schema")]
pub(super) enum Short<T> {
    Key(String),
    Full(T),
}

/// Reads what [`Short`] describes. An untagged enum would lose the errors of the full form.
pub(super) fn expand<T: serde::de::DeserializeOwned, E: serde::de::Error>(value: Json, key: &str) -> Result<T, E> {
    let full = if value.is_string() { serde_json::json!({ key: value }) } else { value };
    serde_json::from_value(full).map_err(E::custom)
}

fn promotions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IndexMap<Name, Promotion>, D::Error> {
    #[derive(Deserialize)]
    struct Written(#[serde(deserialize_with = "promotion")] Promotion);

    fn promotion<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Promotion, D::Error> {
        expand(Json::deserialize(deserializer)?, "path")
    }

    let written = IndexMap::<Name, Written>::deserialize(deserializer)?;
    Ok(written.into_iter().map(|(name, Written(promotion))| (name, promotion)).collect())
}
